//! Adding sources, looking at them, and taking them back.

use std::collections::BTreeSet;

use lore_engine::decide::sources::{self, Collected};
use lore_engine::events::Mark;
use lore_engine::log::Draft;
use lore_engine::provenance::flags_of;
use lore_engine::state::Source;
use lore_engine::{Code, Error, Result, VaultLog};
use lore_projections::disk::Disk;
use lore_projections::records::{Latest, Manifest, RunRecord, SourceRecord};
use serde::Serialize;

use super::review::ReviewItem;
use super::vault::Vault;
use super::{Appended, Preview};
use crate::collect::{self, Gates, Kind};
use crate::context::Context;

pub(crate) struct AddRequest {
    pub input: String,
    pub kind: Option<Kind>,
    pub title: Option<String>,
    pub allow_sensitive: bool,
}

#[derive(Serialize)]
pub(crate) struct Added {
    pub source: SourceRecord,
    pub snapshot: Manifest,
    pub source_created: bool,
    pub snapshot_created: bool,
}

#[derive(Serialize)]
pub(crate) struct Shown {
    pub source: SourceRecord,
    pub latest: Latest,
    pub withdrawn: bool,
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

pub(crate) fn add(context: &Context, request: AddRequest) -> Result<Appended<Added>> {
    let gates = Gates::of(&Disk::new(&context.find_vault()?), request.allow_sensitive)?;
    let mut collected = collect::collect(request.kind, &request.input, &gates)?;
    if let Some(title) = request.title {
        if title.trim().is_empty() {
            return Err(Error::invalid("--title is empty", "Give a title, or leave the flag out"));
        }
        gates.refuse_secrets(&title, "the title")?;
        collected.title = title;
    }
    store(context, &collected.source_id(), collected)
}

pub(crate) fn sync(context: &Context, id: &str, allow_sensitive: bool) -> Result<Appended<Added>> {
    // The vault is closed again before the source is read, which may be slow.
    let (source, root) =
        Vault::open_quickly(context).and_then(|vault| Ok((vault.log.find_source(id)?, vault.root())))?;
    if !source.is_active() {
        let next_step = format!("Run `lore source restore {}` first", source.id());
        return Err(Error::new(Code::Conflict, format!("source {} is tombstoned", source.id()), next_step));
    }
    match collect::collect_again(source.first(), &Gates::of(&Disk::new(&root), allow_sensitive)?)? {
        Some(collected) => store(context, source.id(), collected),
        None => {
            let (snapshot, source) = (source.latest().into(), (&source).into());
            Ok(Appended {
                reply: Added { source, snapshot, source_created: false, snapshot_created: false },
                transaction: None,
            })
        }
    }
}

fn store(context: &Context, id: &str, collected: Collected) -> Result<Appended<Added>> {
    let mut vault = Vault::open_quickly(context)?;
    let mut draft = Draft::new(vault.stamp()?, "source", "");
    let captured = sources::capture(&vault.log, id, collected, &mut draft)?;
    let verb = if captured.source_created { "Added" } else { "Synced" };
    draft.summary = format!("{verb} {}", captured.capture.title);
    let transaction = (!draft.events.is_empty()).then(|| vault.append(draft)).transpose()?;
    let source = vault.log.find_source(id)?;
    if !source.is_active() {
        context.notice(format!("This source is tombstoned. To use it again, run `lore source restore {id}`."));
    }
    if captured.capture.text.is_none() {
        context.notice("This source has no text, so it is stored but cannot be searched or compiled.");
    }
    let (source_created, snapshot_created) = (captured.source_created, captured.snapshot_created);
    let reply = Added { snapshot: source.latest().into(), source: (&source).into(), source_created, snapshot_created };
    Ok(Appended { reply, transaction })
}

pub(crate) fn list(context: &Context) -> Result<Vec<SourceRecord>> {
    Ok(Vault::open(context)?.log.sources()?.iter().map(Into::into).collect())
}

fn shown(source: &Source) -> Shown {
    Shown { source: source.into(), latest: source.into(), withdrawn: source.is_withdrawn() }
}

pub(crate) fn show(context: &Context, id: &str) -> Result<Shown> {
    Ok(shown(&Vault::open(context)?.log.find_source(id)?))
}

pub(crate) fn history(context: &Context, id: &str) -> Result<History> {
    let vault = Vault::open(context)?;
    let source = vault.log.find_source(id)?;
    let compilations = vault.log.compilations_of(source.id())?.iter().map(Into::into).collect();
    Ok(History { shown: shown(&source), snapshots: source.snapshots.iter().map(Into::into).collect(), compilations })
}

pub(crate) fn impact(context: &Context, id: &str) -> Result<Impact> {
    let vault = Vault::open(context)?;
    impact_of(&vault.log, vault.log.find_source(id)?.id())
}

fn impact_of(log: &VaultLog, source: &str) -> Result<Impact> {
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
    let mut vault = Vault::open(context)?;
    let source = vault.log.find_source(id)?;
    let transaction =
        sources::mark(&vault.log, &source, mark, vault.stamp()?)?.map(|draft| vault.append(draft)).transpose()?;
    if mark == Mark::Restored && source.is_withdrawn() {
        context.notice("Restoring brings no text back. Compile the source again, or undo its withdrawal.");
    }
    Ok(Appended { reply: (&vault.log.find_source(source.id())?).into(), transaction })
}

pub(crate) fn withdraw(context: &Context, id: &str, dry_run: bool) -> Result<Appended<Withdrawal>> {
    let mut vault = Vault::open(context)?;
    let source = vault.log.find_source(id)?;
    let (id, previous_impact) = (source.id(), impact_of(&vault.log, source.id())?);
    let twins = vault.log.twins_of(&source)?;
    let describe = |vault: &mut Vault, changes: &[lore_engine::provenance::PageChange], preview| {
        let mut review = Vec::new();
        for page in vault.log.pages_ever_fed_by(id)?.into_iter().filter_map(|page| vault.log.page(page).transpose()) {
            review.extend(flags_of(&vault.log, &page?)?.into_iter().map(ReviewItem::from));
        }
        review.sort_by(|a, b| a.path.cmp(&b.path));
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
