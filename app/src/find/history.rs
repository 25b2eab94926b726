//! Reading the log: its entries, one transaction, and the files at any point.

use std::collections::BTreeSet;
use std::path::Path;

use lore_engine::events::VaultEvent;
use lore_engine::log::{Event, Position, Transaction};
use lore_engine::provenance::{changes_of, unified_diff};
use lore_engine::state::Entry;
use lore_engine::{Error, Hash, Result, SourceId, TransactionKind, VaultLog};
use lore_projections::disk::Disk;
use lore_projections::files;
use serde::Serialize;
use serde_json::{Map, Value};

use super::wiki::{find_page_by_name, no_page, past_path};
use crate::context::Context;
use crate::vault::Snapshot;
use crate::vault::outputs::refuse_unless_new_folder;

#[derive(Default)]
pub struct LogRequest {
    /// 0 for all.
    pub limit: usize,
    pub page: Option<String>,
    pub source: Option<String>,
    pub actor: Option<String>,
    /// Read the device log instead.
    pub device: bool,
}

#[derive(Serialize)]
pub struct LogEntry {
    pub id: Hash,
    pub parents: Vec<Hash>,
    pub kind: TransactionKind,
    pub time: String,
    pub actor: String,
    pub summary: String,
    pub pages: BTreeSet<String>,
    pub sources: BTreeSet<SourceId>,
    pub undone: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub batch: Option<u64>,
}

#[derive(Serialize)]
pub struct TransactionDetail {
    #[serde(flatten)]
    pub entry: LogEntry,
    events: Vec<Value>,
    pub diff: String,
}

#[derive(Serialize)]
pub struct Replayed {
    pub at: Hash,
    pub files_written: usize,
}

impl LogEntry {
    pub(crate) fn of(log: &VaultLog, entry: Entry) -> Result<Self> {
        let Entry { position: Position { id, .. }, parents, time, actor, batch, kind, summary, paths, sources, .. } =
            entry;
        Ok(Self {
            id,
            parents,
            kind,
            time: time.to_string(),
            actor,
            summary,
            pages: paths,
            sources,
            undone: log.is_undone(id)?,
            batch,
        })
    }

    fn of_device<E>(Transaction { id, header, body }: Transaction<E>) -> Self {
        let (kind, time, actor, summary) = (body.kind, header.time.to_string(), body.actor, body.summary);
        Self {
            id,
            parents: header.parents,
            kind,
            time,
            actor,
            summary,
            pages: [].into(),
            sources: [].into(),
            undone: false,
            batch: None,
        }
    }
}

/// Each event as it is stored, with its kind beside its fields.
pub fn events(log: &VaultLog, transaction: &Transaction<VaultEvent>) -> Result<Vec<Value>> {
    let flattened = |event| {
        let tagged: Map<String, Value> = serde_json::from_value(serde_json::to_value(event)?)?;
        let (kind, mut fields) = tagged.into_iter().next().unwrap_or_default();
        fields["event"] = kind.into();
        Ok(fields)
    };
    let stored = transaction.body.events.iter().map(|event| event.to_stored(log)).collect::<Result<Vec<_>>>()?;
    stored.into_iter().map(flattened).collect::<serde_json::Result<_>>().map_err(Error::internal)
}

/// Newest first.
pub fn log(context: &Context, request: LogRequest) -> Result<Vec<LogEntry>> {
    let vault = Snapshot::open(context)?;
    let limit = if request.limit == 0 { usize::MAX } else { request.limit };
    if request.device {
        let device = vault.device()?;
        return (0..device.len())
            .rev()
            .take(limit)
            .map(|index| device.arrived(index).map(LogEntry::of_device))
            .collect();
    }
    entries(&vault, request, limit)
}

pub(crate) fn entries(vault: &Snapshot, request: LogRequest, limit: usize) -> Result<Vec<LogEntry>> {
    let of_page = request.page.map(|page| page_history(vault, &page)).transpose()?;
    let of_source = request.source.map(|source| source_history(&vault.log, &source)).transpose()?;
    let to_read = if request.actor.is_some() { usize::MAX } else { limit };
    let mut entries: Vec<Entry> = match [of_page, of_source].into_iter().flatten().reduce(|a, b| &a & &b) {
        Some(positions) => {
            positions.iter().rev().take(to_read).map(|position| vault.log.entry(position.id)).collect::<Result<_>>()?
        }
        None => vault.log.entries(to_read)?,
    };
    entries.retain(|entry| request.actor.as_ref().is_none_or(|actor| *actor == entry.actor));
    entries.into_iter().take(limit).map(|entry| LogEntry::of(&vault.log, entry)).collect()
}

/// The history of every page that was ever at this path, through their renames.
fn page_history(vault: &Snapshot, given: &str) -> Result<BTreeSet<Position>> {
    let path = past_path(vault, given)?;
    let mut pages = vault.log.pages_ever_at(&path)?;
    if pages.is_empty() {
        pages.push(find_page_by_name(vault, given).map_err(|_| no_page(given))?.id);
    }
    let revisions = pages.into_iter().map(|page| vault.log.revisions(page)).collect::<Result<Vec<_>>>()?;
    Ok(revisions.into_iter().flatten().map(|revision| revision.at).collect())
}

/// A source whose adding was undone still has a history, under its full id.
fn source_history(log: &VaultLog, given: &str) -> Result<BTreeSet<Position>> {
    match log.source_history(&SourceId::new(given))? {
        none if none.is_empty() => Ok(log.source_history(log.find_source(given)?.id())?.into_iter().collect()),
        history => Ok(history.into_iter().collect()),
    }
}

pub fn show(context: &Context, id: &str) -> Result<TransactionDetail> {
    let vault = Snapshot::open(context)?;
    let (log, id) = (&vault.log, vault.log.find_transaction(id)?);
    let diff = unified_diff(log, &changes_of(log, id)?)?;
    Ok(TransactionDetail {
        entry: LogEntry::of(log, log.entry(id)?)?,
        events: events(log, &*log.transaction(id)?)?,
        diff,
    })
}

pub fn replay(context: &Context, at: &str, output: &Path) -> Result<Replayed> {
    let mut vault = Snapshot::open(context)?;
    let heads = vault.log.find_point(at)?;
    refuse_unless_new_folder(&vault, output)?;
    let files_written = vault.log.as_of(&heads, |then| files::export(then, &Disk::new(output)))?;
    Ok(Replayed { at: heads.first().copied().unwrap_or_default(), files_written })
}
