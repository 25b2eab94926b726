//! The history: the log's entries, and what one of them changed.

use std::collections::BTreeSet;

use lore_decide::undo::can_be_undone;
use lore_engine::provenance::changes_of;
use lore_engine::state::{Entry, Listing, Source};
use lore_engine::text::names;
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
    /// The titles of the page and the source that the filters were taken to mean.
    about: Vec<String>,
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

/// A page or a source may be given by a part of its title.
pub fn timeline(context: &Context, mut request: LogRequest) -> Result<Timeline> {
    let (vault, limit, mut about) = (Snapshot::open(context)?, request.limit, Vec::new());
    let log = &vault.log;
    if let Some(page) = request.page.as_deref().map(|name| page_meant(log, name)).transpose()?.flatten() {
        request.page = Some(page.path);
        about.push(page.title);
    }
    if let Some(source) = request.source.as_deref().map(|name| source_meant(log, name)).transpose()?.flatten() {
        request.source = Some(source.id().to_string());
        about.push(titles::of_source(log, &source)?.0);
    }
    let entries = history::entries(&vault, request, limit + 1)?;
    let row = |entry: &history::LogEntry| TimelineRow::of(log, log.entry(entry.id)?);
    Ok(Timeline {
        about,
        has_more: entries.len() > limit,
        entries: entries.iter().take(limit).map(row).collect::<Result<_>>()?,
        actors: log.entries(ENTRIES_FOR_ACTORS)?.into_iter().map(|entry| entry.actor).collect(),
    })
}

fn page_meant(log: &VaultLog, name: &str) -> Result<Option<Listing>> {
    // A page that is gone can be named by its path.
    if names::is_markdown(name) {
        return log.listing_at(name);
    }
    match log.page_called(name)? {
        Some(path) => log.listing_at(&path),
        None => Ok(shortest_with(name, log.listings()?, |page| &page.title)),
    }
}

fn source_meant(log: &VaultLog, name: &str) -> Result<Option<Source>> {
    match log.find_source(name).ok().map_or_else(|| log.source_called(name), |source| Ok(Some(source)))? {
        None => Ok(shortest_with(name, log.sources()?, |source| &source.name)),
        named => Ok(named),
    }
}

fn shortest_with<T>(part: &str, all: Vec<T>, title: impl Fn(&T) -> &String) -> Option<T> {
    let part = names::fold(part);
    all.into_iter().filter(|item| names::fold(title(item)).contains(&part)).min_by_key(|item| title(item).len())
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
