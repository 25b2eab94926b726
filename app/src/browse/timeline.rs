//! The history: the log's entries, and what one of them changed.

use std::collections::BTreeSet;

use lore_decide::undo::can_be_undone;
use lore_engine::provenance::changes_of;
use lore_engine::state::Entry;
use lore_engine::{Hash, Result, TransactionKind, VaultLog};
use serde::Serialize;

use super::FirstOf;
use super::diffs::{self, DiffLimits, PageDiff};
use super::titles::{self, Titled};
use crate::context::Context;
use crate::find::history::{self, LogRequest};
use crate::find::wiki::vault_path;
use crate::vault::Snapshot;

/// The actors to choose from are those of this many of the newest entries.
const ENTRIES_FOR_ACTORS: usize = 5000;

#[derive(Serialize)]
pub struct Timeline {
    entries: Vec<TimelineRow>,
    has_more: bool,
    actors: BTreeSet<String>,
}

#[derive(Serialize)]
struct TimelineRow {
    id: Hash,
    kind: TransactionKind,
    time: String,
    actor: String,
    summary: String,
    undone: bool,
    page_count: usize,
}

impl TimelineRow {
    fn of(log: &VaultLog, entry: Entry) -> Result<Self> {
        let (id, summary) = (entry.position.id, titles::of_entry(log, &entry)?);
        let Entry { kind, time, actor, pages, .. } = entry;
        Ok(Self {
            id,
            kind,
            time: time.to_string(),
            actor,
            summary,
            undone: log.is_undone(id)?,
            page_count: pages.len(),
        })
    }
}

#[derive(Serialize)]
pub struct ChangeView {
    sources: FirstOf<Titled>,
    diffs: FirstOf<PageDiff>,
    can_be_undone: bool,
    entry: TimelineRow,
}

/// A source may be given by its title.
pub fn timeline(context: &Context, mut request: LogRequest) -> Result<Timeline> {
    let (vault, limit) = (Snapshot::open(context)?, request.limit);
    let log = &vault.log;
    if let Some(source) = request.source.as_deref().map(|name| log.source_called(name)).transpose()?.flatten() {
        request.source = Some(source.id().to_string());
    }
    let entries = history::entries(&vault, request, limit + 1)?;
    let row = |entry: &history::LogEntry| TimelineRow::of(log, log.entry(entry.id)?);
    Ok(Timeline {
        has_more: entries.len() > limit,
        entries: entries.iter().take(limit).map(row).collect::<Result<_>>()?,
        actors: log.entries(ENTRIES_FOR_ACTORS)?.into_iter().map(|entry| entry.actor).collect(),
    })
}

/// With `page`, that page's diff comes first.
pub fn change(context: &Context, id: &str, page: Option<&str>, limits: DiffLimits) -> Result<ChangeView> {
    let vault = Snapshot::open(context)?;
    let (log, id) = (&vault.log, vault.log.find_transaction(id)?);
    let (entry, mut changes) = (log.entry(id)?, changes_of(log, id)?);
    if let Some(page) = page {
        let pages = log.pages_ever_at(&vault_path(vault.disk.root(), page)?)?;
        changes.sort_by_key(|change| !pages.contains(&change.page));
    }
    Ok(ChangeView {
        sources: FirstOf::shown(entry.sources.iter().collect(), limits.pages, |id| titles::of_source_id(log, id))?,
        diffs: diffs::of(log, &changes, Some(id), limits)?,
        can_be_undone: can_be_undone(&entry) && !log.is_undone(id)?,
        entry: TimelineRow::of(log, entry)?,
    })
}
