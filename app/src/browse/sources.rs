//! Sources: the list, one with the pages that it feeds, and what withdrawing it would do.

use lore_engine::Result;
use lore_engine::SourceId;
use lore_engine::events::Mark;
use lore_engine::provenance::changes_of;
use lore_engine::state::Source;
use lore_engine::text::names;
use serde::Serialize;

use super::diffs::{self, DiffLimits, PageDiff};
use super::remedies;
use super::titles::{self, Titled};
use super::{FirstOf, PageName};
use crate::context::Context;
use crate::find::sources::{self, SourceHistory};
use crate::vault::Snapshot;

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
    title: String,
    has_text: bool,
    to_compile: Option<Vec<String>>,
}

#[derive(Serialize)]
pub struct Foreseen {
    removed: usize,
    diffs: FirstOf<PageDiff>,
    flags: usize,
    twins: Vec<Titled>,
}

/// Those whose title, address or id holds `text`, newest first.
pub fn list(context: &Context, text: &str, limit: usize) -> Result<FirstOf<SourceRow>> {
    let (vault, text) = (Snapshot::open(context)?, names::fold(text.trim()));
    let mut sources = vault.log.sources()?;
    if !text.is_empty() {
        let titles = sources.iter().map(|source| titles::of_source(&vault.log, source)).collect::<Result<Vec<_>>>()?;
        let holds = |(source, (title, _)): &(Source, Titled)| {
            [title.as_str(), &source.first().uri, source.id()].iter().any(|name| names::fold(name).contains(&text))
        };
        sources = sources.into_iter().zip(titles).filter(holds).map(|(source, _)| source).collect();
    }
    sources.sort_by_key(|source| std::cmp::Reverse(source.updated_at));
    let row = |source: &Source| {
        let state = match source.mark {
            Some(Mark::Withdrawn) => "withdrawn",
            Some(_) => "tombstoned",
            None if vault.log.is_compiled(source.id(), &source.latest().snapshot)? => "compiled",
            None => "uncompiled",
        };
        let ((title, source_id), kind) = (titles::of_source(&vault.log, source)?, source.first().kind.clone());
        let (snapshots, updated_at) = (source.snapshots.len(), source.updated_at.to_string());
        Ok(SourceRow { source_id, title, kind, state, snapshots, updated_at })
    };
    Ok(FirstOf { items: sources.iter().take(limit).map(row).collect::<Result<_>>()?, total: sources.len() })
}

pub fn source(context: &Context, id: &str) -> Result<SourceView> {
    let vault = Snapshot::open(context)?;
    let (source, mut pages) = (vault.log.find_source(id)?, Vec::new());
    for page in sources::impact_of(&vault.log, source.id())?.wiki_pages {
        pages.extend(vault.log.listing_at(&page.path)?.map(|listing| (listing.into(), page.blocks)));
    }
    Ok(SourceView {
        history: sources::history_of(&vault.log, &source)?,
        title: titles::of_source(&vault.log, &source)?.0,
        has_text: source.latest().text.is_some(),
        to_compile: remedies::to_compile(&vault, &source)?,
        pages,
    })
}

/// The withdrawal is staged and never committed.
pub fn withdrawal(context: &Context, id: &str, limits: DiffLimits) -> Result<Foreseen> {
    let mut vault = Snapshot::open(context)?;
    let source = vault.log.find_source(id)?;
    let staged = lore_decide::sources::mark(&vault.log, &source, Mark::Withdrawn, vault.stamp()?)?
        .map(|draft| vault.stage(draft));
    let changes = staged.map(|id| changes_of(&vault.log, id?)).transpose()?.unwrap_or_default();
    Ok(Foreseen {
        removed: changes.iter().filter(|change| change.after.is_none()).count(),
        diffs: diffs::of(&vault.log, &changes, None, limits)?,
        flags: sources::flags_on_pages_of(&vault.log, source.id())?.len(),
        twins: vault
            .log
            .twins_of(&source)?
            .iter()
            .map(|id| titles::of_source_id(&vault.log, id))
            .collect::<Result<_>>()?,
    })
}
