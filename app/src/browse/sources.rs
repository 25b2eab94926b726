//! Sources: the list, one with the pages that it feeds, its lines, and what withdrawing it would do.

use lore_engine::events::Mark;
use lore_engine::provenance::changes_of;
use lore_engine::state::Source;
use lore_engine::text::{Locator, names, shorten};
use lore_engine::{Error, Result, SourceId};
use serde::Serialize;

use super::diffs::{self, PageDiff};
use super::{FirstOf, PageName};
use crate::context::Context;
use crate::find::review::ReviewItem;
use crate::find::sources::{self, SourceHistory};
use crate::vault::Snapshot;

const LINES_AROUND: usize = 2;
const MAX_LINES: usize = 300;
const MAX_LINE_CHARS: usize = 4000;

#[derive(Serialize)]
pub struct SourceRow {
    source_id: SourceId,
    title: String,
    kind: String,
    state: &'static str,
    snapshots: usize,
    updated_at: String,
}

#[derive(Serialize)]
pub struct SourceView {
    #[serde(flatten)]
    history: SourceHistory,
    /// Each with how many of its blocks the source supports.
    pages: Vec<(PageName, usize)>,
}

#[derive(Serialize)]
pub struct LinesView {
    /// Each line's number, its text, and whether it is quoted.
    lines: Vec<(usize, String, bool)>,
    has_more: bool,
}

#[derive(Serialize)]
pub struct Foreseen {
    removed: usize,
    diffs: FirstOf<PageDiff>,
    review: Vec<ReviewItem>,
    twins: Vec<SourceId>,
}

/// Those whose title, address or id holds `text`, newest first.
pub fn list(context: &Context, text: &str, limit: usize) -> Result<FirstOf<SourceRow>> {
    let (vault, text) = (Snapshot::open(context)?, names::fold(text.trim()));
    let mut sources = vault.log.sources()?;
    sources.retain(|source| {
        [&*source.first().title, &source.first().uri, source.id()].iter().any(|name| names::fold(name).contains(&text))
    });
    sources.sort_by_key(|source| std::cmp::Reverse(source.updated_at));
    let row = |source: &Source| {
        let state = match source.mark {
            Some(Mark::Withdrawn) => "withdrawn",
            Some(_) => "tombstoned",
            None if vault.log.is_compiled(source.id(), &source.latest().snapshot)? => "compiled",
            None => "uncompiled",
        };
        let first = source.first().clone();
        let (snapshots, updated_at) = (source.snapshots.len(), source.updated_at.to_string());
        Ok(SourceRow { source_id: first.source, title: first.title, kind: first.kind, state, snapshots, updated_at })
    };
    Ok(FirstOf { items: sources.iter().take(limit).map(row).collect::<Result<_>>()?, total: sources.len() })
}

pub fn source(context: &Context, id: &str) -> Result<SourceView> {
    let vault = Snapshot::open(context)?;
    let (source, mut pages) = (vault.log.find_source(id)?, Vec::new());
    for page in sources::impact_of(&vault.log, source.id())?.wiki_pages {
        pages.extend(vault.log.listing_at(&page.path)?.map(|listing| (listing.into(), page.blocks)));
    }
    Ok(SourceView { history: sources::history_of(&vault.log, &source)?, pages })
}

/// The lines that `locator` names with a few around them, or else the snapshot's start.
pub fn lines(context: &Context, id: &str, snapshot: &str, locator: Option<&str>) -> Result<LinesView> {
    let vault = Snapshot::open(context)?;
    let text = crate::find::sources::text_of(&vault.log, vault.log.find_source(id)?.find_snapshot(snapshot)?)?;
    let quoted =
        locator.map(Locator::parse).transpose().map_err(|cause| Error::invalid(cause, "Give one such as line:1-2"))?;
    let shown = quoted
        .map_or(1..=usize::MAX, |at| at.first.saturating_sub(LINES_AROUND)..=at.last.saturating_add(LINES_AROUND));
    let mut lines = (1..).zip(text.lines()).filter(|(number, _)| shown.contains(number)).map(|(number, line)| {
        let line = if line.chars().nth(MAX_LINE_CHARS).is_some() { shorten(line, MAX_LINE_CHARS) } else { line.into() };
        (number, line, quoted.is_some_and(|at| (at.first..=at.last).contains(&number)))
    });
    Ok(LinesView { lines: lines.by_ref().take(MAX_LINES).collect(), has_more: lines.next().is_some() })
}

/// The withdrawal is staged and never committed.
pub fn withdrawal(context: &Context, id: &str) -> Result<Foreseen> {
    let mut vault = Snapshot::open(context)?;
    let source = vault.log.find_source(id)?;
    let staged = lore_decide::sources::mark(&vault.log, &source, Mark::Withdrawn, vault.stamp()?)?
        .map(|draft| vault.stage(draft));
    let changes = staged.map(|id| changes_of(&vault.log, id?)).transpose()?.unwrap_or_default();
    Ok(Foreseen {
        removed: changes.iter().filter(|change| change.after.is_none()).count(),
        diffs: diffs::of(&vault.log, &changes)?,
        review: sources::flags_on_pages_of(&vault.log, source.id())?,
        twins: vault.log.twins_of(&source)?,
    })
}
