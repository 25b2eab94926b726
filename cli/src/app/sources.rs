//! Looking at sources, and taking them back.

use std::collections::BTreeSet;

use lore_engine::decide::sources;
use lore_engine::events::Mark;
use lore_engine::provenance::flags_of;
use lore_engine::state::Source;
use lore_engine::text::{Lines, parts, quote_at};
use lore_engine::{Error, Result, VaultLog};
use lore_projections::records::{Latest, Manifest, RunRecord, SourceRecord};
use serde::Serialize;

use super::review::ReviewItem;
use super::vault::Vault;
use super::{Appended, Preview, packet};
use crate::context::Context;

#[derive(Serialize)]
pub(crate) struct Shown {
    pub source: SourceRecord,
    pub latest: Latest,
    pub withdrawn: bool,
    pub coverage: Coverage,
}

/// How much of the latest snapshot is compiled.
#[derive(Serialize)]
pub(crate) struct Coverage {
    pub parts: usize,
    pub compiled_parts: usize,
    lines: usize,
    compiled_lines: usize,
    complete: bool,
}

#[derive(Serialize)]
pub(crate) struct Text {
    source: SourceRecord,
    snapshot_id: String,
    withdrawn: bool,
    content: String,
}

#[derive(Serialize)]
pub(crate) struct History {
    #[serde(flatten)]
    pub shown: Shown,
    pub snapshots: Vec<Manifest>,
    pub compilations: Vec<RunRecord>,
}

#[derive(Serialize)]
pub(crate) struct Impact {
    pub source_id: String,
    pub wiki_pages: Vec<FedPage>,
    pub compilation_runs: Vec<String>,
}

#[derive(Serialize)]
pub(crate) struct FedPage {
    pub path: String,
    pub evidence_ids: Vec<String>,
    /// How many of its blocks the source supports.
    pub blocks: usize,
}

#[derive(Serialize)]
pub(crate) struct Withdrawal {
    pub source: SourceRecord,
    rolled_back_runs: Vec<String>,
    previous_impact: Impact,
    pub removed_pages: Vec<String>,
    pub changed_pages: Vec<String>,
    pub review: Vec<ReviewItem>,
    /// The ids of active sources with the same content.
    pub twins: Vec<String>,
    #[serde(flatten)]
    pub preview: Preview,
}

pub(crate) fn list(context: &Context) -> Result<Vec<SourceRecord>> {
    Ok(Vault::open(context)?.log.sources()?.iter().map(Into::into).collect())
}

fn shown(log: &VaultLog, source: &Source) -> Result<Shown> {
    let text = source.latest().text.map(|text| log.text(text)).transpose()?.unwrap_or_default();
    let (all, done) = (parts(&text), log.compiled_parts(source.id(), &source.latest().snapshot)?);
    let (complete, lines) = (log.is_compiled(source.id(), &source.latest().snapshot)?, text.lines().count());
    let left: Vec<_> = all.iter().filter(|part| !done.iter().flatten().any(|done| done.index == part.index)).collect();
    let (compiled_parts, compiled_lines) = match (complete, all.is_empty()) {
        (true, _) => (all.len().max(1), lines),
        (false, true) => (0, 0),
        // A very long line spans parts, and is compiled only when all of them are.
        (false, false) => (
            all.len() - left.len(),
            lines - left.iter().flat_map(|part| part.first_line..=part.last_line).collect::<BTreeSet<_>>().len(),
        ),
    };
    let coverage = Coverage { parts: all.len().max(1), compiled_parts, lines, compiled_lines, complete };
    Ok(Shown { source: source.into(), latest: source.into(), withdrawn: source.is_withdrawn(), coverage })
}

pub(crate) fn show(context: &Context, id: &str) -> Result<Shown> {
    let vault = Vault::open(context)?;
    shown(&vault.log, &vault.log.find_source(id)?)
}

/// The text of a snapshot, the latest by default, or the lines of it that `locator` names.
pub(crate) fn read(context: &Context, id: &str, snapshot: Option<&str>, locator: Option<&str>) -> Result<Text> {
    let vault = Vault::open(context)?;
    let source = vault.log.find_source(id)?;
    let capture = snapshot.map_or(Ok(source.latest()), |snapshot| source.find_snapshot(snapshot))?;
    let text = packet::text_of(&vault.log, capture)?;
    let content = match locator {
        None => text,
        Some(locator) => quote_at(&text, &Lines::of(&text), locator)
            .map_err(|cause| Error::invalid(cause, "Give lines that the source has, such as line:1-1"))?
            .into(),
    };
    let (snapshot_id, withdrawn) = (capture.snapshot.clone(), source.is_withdrawn());
    Ok(Text { source: (&source).into(), snapshot_id, withdrawn, content })
}

pub(crate) fn history(context: &Context, id: &str) -> Result<History> {
    let vault = Vault::open(context)?;
    history_of(&vault.log, &vault.log.find_source(id)?)
}

pub(super) fn history_of(log: &VaultLog, source: &Source) -> Result<History> {
    let compilations = log.compilations_of(source.id())?.iter().map(Into::into).collect();
    Ok(History {
        shown: shown(log, source)?,
        snapshots: source.snapshots.iter().map(Into::into).collect(),
        compilations,
    })
}

pub(crate) fn impact(context: &Context, id: &str) -> Result<Impact> {
    let vault = Vault::open(context)?;
    impact_of(&vault.log, vault.log.find_source(id)?.id())
}

pub(super) fn impact_of(log: &VaultLog, source: &str) -> Result<Impact> {
    let mut wiki_pages = Vec::new();
    for page in log.pages_ever_fed_by(source)?.into_iter().filter_map(|id| log.page(id).transpose()) {
        let page = page?;
        let own = page
            .supports
            .iter()
            .filter(|support| support.ground.keeps_alive() && support.ground.source() == Some(source));
        let blocks = own.flat_map(|support| &support.blocks).collect::<BTreeSet<_>>().len();
        let evidence = page.revision.into_iter().flat_map(|revision| revision.fields.evidence);
        let evidence_ids: Vec<String> = evidence.filter(|item| item.source_id == source).map(|item| item.id).collect();
        wiki_pages.extend((blocks > 0 || !evidence_ids.is_empty()).then_some(FedPage {
            path: page.path,
            evidence_ids,
            blocks,
        }));
    }
    wiki_pages.sort_by(|a, b| a.path.cmp(&b.path));
    let applied = log.compilations_of(source)?.into_iter().filter(|compilation| !compilation.rolled_back);
    Ok(Impact {
        source_id: source.into(),
        wiki_pages,
        compilation_runs: applied.map(|compilation| compilation.run.run).collect(),
    })
}

/// Tombstones or restores a source. Neither changes a page.
pub(crate) fn mark(context: &Context, id: &str, mark: Mark) -> Result<Appended<SourceRecord>> {
    mark_in(&mut Vault::open(context)?, id, mark)
}

pub(super) fn mark_in(vault: &mut Vault, id: &str, mark: Mark) -> Result<Appended<SourceRecord>> {
    let source = vault.log.find_source(id)?;
    let transaction =
        sources::mark(&vault.log, &source, mark, vault.stamp()?)?.map(|draft| vault.append(draft)).transpose()?;
    if mark == Mark::Restored && source.is_withdrawn() {
        vault.context.notice("Restoring brings no text back. Compile the source again, or undo its withdrawal.");
    }
    Ok(Appended { reply: (&vault.log.find_source(source.id())?).into(), transaction })
}

/// The open flags on every page that `source` has fed.
pub(super) fn flags_on_pages_of(log: &VaultLog, source: &str) -> Result<Vec<ReviewItem>> {
    let mut review = Vec::new();
    for page in log.pages_ever_fed_by(source)?.into_iter().filter_map(|page| log.page(page).transpose()) {
        review.extend(flags_of(log, &page?)?.into_iter().map(ReviewItem::from));
    }
    review.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(review)
}

pub(crate) fn withdraw(context: &Context, id: &str, dry_run: bool) -> Result<Appended<Withdrawal>> {
    let mut vault = Vault::open(context)?;
    let source = vault.log.find_source(id)?;
    let (id, previous_impact) = (source.id(), impact_of(&vault.log, source.id())?);
    let twins = vault.log.twins_of(&source)?;
    let describe = |vault: &mut Vault, changes: &[lore_engine::provenance::PageChange], preview| {
        let review = flags_on_pages_of(&vault.log, id)?;
        let paths = |gone| {
            changes
                .iter()
                .filter(|change| change.after.is_none() == gone)
                .map(|change| change.path().to_owned())
                .collect()
        };
        Ok(Withdrawal {
            source: (&vault.log.find_source(id)?).into(),
            rolled_back_runs: previous_impact.compilation_runs.iter().rev().cloned().collect(),
            previous_impact,
            removed_pages: paths(true),
            changed_pages: paths(false),
            review,
            twins,
            preview,
        })
    };
    match sources::mark(&vault.log, &source, Mark::Withdrawn, vault.stamp()?)? {
        Some(draft) => vault.conclude(draft, dry_run, describe),
        None => Ok(Appended {
            reply: describe(&mut vault, &[], Preview { dry_run, diff: dry_run.then(String::new) })?,
            transaction: None,
        }),
    }
}
