//! A summary of each transaction, in the agreed order.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::key;
use crate::events::{PageId, VaultEvent};
use crate::log::{Origin, Position, Store, Table, Transaction};
use crate::{Code, Error, Hash, Result, SourceId, Timestamp, TransactionKind, VaultLog};

const ENTRIES: Table<Entry> = Table::new(b'h');
const BY_SOURCE: Table<Position> = Table::new(b'H');
/// The transactions that `wiki/log.md` lists.
const JOURNAL: Table<Position> = Table::new(b'j');
/// Only of long entries. That of an import names every page, and would be slow to read for its time alone.
const HEADLINES: Table<Headline> = Table::new(b'J');
const LONG_ENTRY_ITEMS: usize = 64;
const HEADLINE_PATHS: usize = 10;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    pub position: Position,
    pub parents: Vec<Hash>,
    pub time: Timestamp,
    pub device: u64,
    pub actor: String,
    pub origin: Origin,
    pub batch: Option<u64>,
    pub kind: TransactionKind,
    pub summary: String,
    pub pages: BTreeSet<PageId>,
    pub paths: BTreeSet<String>,
    pub attachments: BTreeSet<String>,
    pub sources: BTreeSet<SourceId>,
    pub undoes: Vec<Hash>,
}

/// An entry with only its first few paths, and none of its other lists.
#[derive(Serialize, Deserialize)]
pub struct Headline {
    pub position: Position,
    pub time: Timestamp,
    pub device: u64,
    pub actor: String,
    pub origin: Origin,
    pub kind: TransactionKind,
    pub summary: String,
    pub first_paths: Vec<String>,
    pub more_paths: usize,
}

impl From<Entry> for Headline {
    fn from(Entry { position, time, device, actor, origin, kind, summary, paths, .. }: Entry) -> Self {
        let more_paths = paths.len().saturating_sub(HEADLINE_PATHS);
        let first_paths = paths.into_iter().take(HEADLINE_PATHS).collect();
        Self { position, time, device, actor, origin, kind, summary, first_paths, more_paths }
    }
}

pub(super) fn record(state: &mut Store, transaction: &Transaction<VaultEvent>) -> Result<()> {
    let Transaction { header, body, .. } = transaction;
    let mut entry = Entry {
        position: transaction.position(),
        parents: header.parents.clone(),
        time: header.time,
        device: header.device,
        actor: body.actor.clone(),
        origin: body.origin,
        batch: body.batch,
        kind: body.kind.clone(),
        summary: body.summary.clone(),
        pages: BTreeSet::new(),
        paths: BTreeSet::new(),
        attachments: BTreeSet::new(),
        sources: BTreeSet::new(),
        undoes: Vec::new(),
    };
    let mut in_journal = false;
    for event in &body.events {
        entry.sources.extend(event.sources().into_iter().cloned());
        entry.pages.extend(event.outcome().map(|outcome| outcome.page));
        entry.paths.extend(event.outcome().map(|outcome| outcome.path.clone()));
        match event {
            VaultEvent::PageWritten(write) => entry.paths.extend(write.renamed_from.clone()),
            VaultEvent::VaultCreated { .. } | VaultEvent::RunApplied(_) => in_journal = true,
            VaultEvent::FileAttached(attachment) => _ = entry.attachments.insert(attachment.path.clone()),
            VaultEvent::Undone { transactions, .. } => entry.undoes.extend(transactions),
            _ => {}
        }
    }
    for undone in &entry.undoes {
        if let Some(undone) = state.position(*undone)?.map(|at| state.get(&ENTRIES, at.key())).transpose()?.flatten() {
            undone.sources.iter().try_for_each(|source| super::sources::moved(state, source))?;
            entry.sources.extend(undone.sources);
            entry.attachments.extend(undone.attachments);
        }
    }
    let order = entry.position.key();
    for source in &entry.sources {
        state.put(&BY_SOURCE, key([source.as_bytes(), &order]), &entry.position)?;
    }
    if in_journal || !entry.pages.is_empty() {
        state.put(&JOURNAL, &order, &entry.position)?;
    }
    state.put(&ENTRIES, &order, &entry)?;
    let is_long = entry.paths.len() + entry.sources.len() + entry.attachments.len() > LONG_ENTRY_ITEMS;
    if is_long { state.put(&HEADLINES, entry.position.id, &entry.into()) } else { Ok(()) }
}

impl VaultLog {
    pub fn entry(&self, id: Hash) -> Result<Entry> {
        let missing = || self.store.damaged(format!("transaction {} has no entry", id.short()));
        self.store.get(&ENTRIES, self.position(id)?.ok_or_else(missing)?.key())?.ok_or_else(missing)
    }

    pub fn headline(&self, id: Hash) -> Result<Headline> {
        self.store.get(&HEADLINES, id)?.map_or_else(|| self.entry(id).map(Headline::from), Ok)
    }

    /// The newest `limit` entries, newest first.
    pub fn entries(&self, limit: usize) -> Result<Vec<Entry>> {
        Ok(self.store.last(&ENTRIES, [], limit)?.into_iter().rev().collect())
    }

    /// The newest `limit` entries that concern the wiki, newest first.
    pub fn journal(&self, limit: usize) -> Result<Vec<Headline>> {
        self.store.last(&JOURNAL, [], limit)?.iter().rev().map(|position| self.headline(position.id)).collect()
    }

    /// The transactions that name `source`, oldest first.
    pub fn source_history(&self, source: &SourceId) -> Result<Vec<Position>> {
        self.store.scan(&BY_SOURCE, key([source.as_bytes()]))
    }

    /// The transaction named by its id, a unique prefix of that, or the id of the run that it applied.
    pub fn find_transaction(&self, name: &str) -> Result<Hash> {
        let mut ids = self.ids_starting(name)?;
        if name.starts_with("run_") {
            ids.extend(self.compilations_starting(name)?.iter().map(|compilation| compilation.position.id));
        }
        let missing = Error::new(
            Code::TransactionNotFound,
            format!("no transaction or applied run has the id `{name}`"),
            "Run `lore log` to see the ids",
        );
        only_match(name, ids, missing)
    }

    /// The heads of a point: a transaction, a run, or everything up to a time.
    pub fn find_point(&self, name: &str) -> Result<Vec<Hash>> {
        // Eight digits are both a compact date and a prefix of an id; a time must show its hyphens.
        let Some(time) = Timestamp::parse(name).filter(|_| name.contains('-')) else {
            let next_step = "Give an id from `lore log`, or a time such as 2026-01-31T09:00:00Z".into();
            let found = self.find_transaction(name);
            return found.map(|id| vec![id]).map_err(|error| {
                if error.code == Code::TransactionNotFound { Error { next_step, ..error } } else { error }
            });
        };
        let earlier = self.entries(usize::MAX)?.into_iter().filter(|entry| entry.time <= time);
        let heads: Vec<Hash> = earlier.map(|entry| entry.position.id).collect();
        if heads.is_empty() {
            return Err(Error::invalid(
                format!("the vault did not exist at {time}"),
                "Run `lore log` to see its times",
            ));
        }
        Ok(heads)
    }
}

/// The one thing that an id prefix matched.
pub(super) fn only_match<T>(prefix: &str, mut matches: Vec<T>, missing: Error) -> Result<T> {
    match matches.len() {
        _ if prefix.is_empty() => Err(missing),
        0 | 1 => matches.pop().ok_or(missing),
        count => Err(Error::invalid(format!("{count} ids start with `{prefix}`"), "Give more of the id")),
    }
}
