//! The history: the log's entries, and what one of them changed.

use std::collections::BTreeSet;

use lore_engine::provenance::changes_of;
use lore_engine::{Result, SourceId};
use serde::Serialize;

use super::FirstOf;
use super::diffs::{self, PageDiff};
use crate::context::Context;
use crate::find::history::{self, LogEntry, LogRequest};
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

/// An entry without its lists, which can have thousands of items.
#[derive(Serialize)]
pub(crate) struct TimelineRow {
    #[serde(flatten)]
    entry: LogEntry,
    page_count: usize,
}

impl From<LogEntry> for TimelineRow {
    fn from(entry: LogEntry) -> Self {
        Self { page_count: entry.pages.len(), entry: LogEntry { pages: [].into(), sources: [].into(), ..entry } }
    }
}

#[derive(Serialize)]
pub struct ChangeView {
    /// Each one's title and id.
    sources: FirstOf<(String, SourceId)>,
    diffs: FirstOf<PageDiff>,
    entry: TimelineRow,
}

pub fn timeline(context: &Context, request: LogRequest) -> Result<Timeline> {
    let (vault, limit) = (Snapshot::open(context)?, request.limit);
    let entries = history::entries(&vault, request, limit + 1)?;
    let actors = vault.log.entries(ENTRIES_FOR_ACTORS)?.into_iter().map(|entry| entry.actor).collect();
    Ok(Timeline {
        has_more: entries.len() > limit,
        entries: entries.into_iter().take(limit).map(Into::into).collect(),
        actors,
    })
}

/// With `page`, that page's diff comes first.
pub fn change(context: &Context, id: &str, page: Option<&str>) -> Result<ChangeView> {
    let vault = Snapshot::open(context)?;
    let (log, id) = (&vault.log, vault.log.find_transaction(id)?);
    let (entry, mut changes) = (LogEntry::of(log, log.entry(id)?)?, changes_of(log, id)?);
    if let Some(page) = page {
        let pages = log.pages_ever_at(&vault_path(vault.disk.root(), page)?)?;
        changes.sort_by_key(|change| !pages.contains(&change.page));
    }
    let mut sources = FirstOf { items: Vec::new(), total: entry.sources.len() };
    for id in entry.sources.iter().take(10) {
        sources.items.extend(log.source(id)?.map(|source| (source.first().title.clone(), id.clone())));
    }
    Ok(ChangeView { sources, diffs: diffs::of(log, &changes)?, entry: entry.into() })
}
