//! What earlier ingests of a source gave, which a new one replaces. What an agent compiled from it stays.

use std::collections::HashSet;

use lore_engine::events::{Action, AppliedRun, Support, VaultEvent, by_block};
use lore_engine::log::Stamp;
use lore_engine::page::{Document, citations, match_key};
use lore_engine::settle::History;
use lore_engine::state::{Compilation, Liveness, Page};
use lore_engine::text::counted;
use lore_engine::{Hash, Result, SourceId, TransactionKind, VaultDraft, VaultLog};

use super::join::pieces_of;
use crate::compile::{Change, ChangeAction, Concept, Stale, body};
use crate::edit::PageEdit;
use crate::merge;

fn ingests_of(log: &VaultLog, source: &SourceId) -> Result<Vec<Compilation>> {
    let mut ingests = Vec::new();
    for compilation in log.compilations_of(source)?.into_iter().filter(|compilation| !compilation.rolled_back) {
        if log.entry(compilation.position.id)?.kind == TransactionKind::Ingest {
            ingests.push(compilation);
        }
    }
    Ok(ingests)
}

/// The run that last ingested the source, unless that was taken back.
pub fn last_ingested(log: &VaultLog, source: &SourceId) -> Result<Option<AppliedRun>> {
    Ok(ingests_of(log, source)?.pop().map(|last| last.run))
}

/// The blocks that show, that an ingest of `source` wrote, and that nothing else supports.
pub(super) fn stale_blocks(log: &VaultLog, source: &SourceId) -> Result<Stale> {
    let (mut stale, mut grounds) = (Stale::new(), Vec::new());
    for ingest in ingests_of(log, source)? {
        for event in &log.transaction(ingest.position.id)?.body.events {
            if let VaultEvent::PageWritten(write) = event {
                grounds.extend(write.supports.iter().map(|support| support.ground.clone()));
                let blocks = write.supports.iter().flat_map(|support| &support.blocks);
                stale.entry(log.home_of(write.outcome.page)?.id).or_default().extend(blocks);
            }
        }
    }
    // In format 5 a merge of pages gave the blocks that it moved new ids, and the supports that they had.
    for entry in log.source_history(source)?.into_iter().filter(|_| !grounds.is_empty()).map(|at| log.entry(at.id)) {
        let Some(merge) = Some(entry?).filter(|entry| entry.kind == TransactionKind::MergePages) else { continue };
        for event in &log.transaction(merge.position.id)?.body.events {
            if let VaultEvent::PageWritten(write) = event {
                let moved = write.supports.iter().filter(|support| grounds.contains(&support.ground));
                stale
                    .entry(log.home_of(write.outcome.page)?.id)
                    .or_default()
                    .extend(moved.flat_map(|support| &support.blocks));
            }
        }
    }
    for (page, blocks) in &mut stale {
        let page = log.known_page(*page)?;
        let supports = by_block(&page.supports);
        blocks.retain(|block| {
            let alive = |all: &Vec<&Support>| {
                all.iter().all(|one| !one.ground.keeps_alive() || one.ground.source() == Some(source))
            };
            supports.get(block).is_some_and(alive)
        });
    }
    stale.retain(|_, blocks| !blocks.is_empty());
    Ok(stale)
}

/// The body of `page` without what a new ingest of `source` replaces, which a compiler must not take for known.
pub fn lasting_text(log: &VaultLog, page: &Page, source: &SourceId) -> Result<String> {
    let Some(revision) = &page.revision else { return Ok(String::new()) };
    let stale = stale_blocks(log, source)?.remove(&page.id).unwrap_or_default();
    let mut pieces = Document::of(revision, &log.text(revision.text)?).pieces;
    pieces.retain(|piece| !piece.kind.is_front_matter() && !stale.contains(&piece.id));
    Ok(Document::join(&pieces))
}

/// What someone removed from a shared page, or reworded there, does not come back with a new snapshot.
pub(super) fn leave_out_removed(log: &VaultLog, source: &SourceId, changes: &mut Vec<Change>) -> Result<()> {
    let fed: HashSet<_> = log.pages_ever_fed_by(source)?.into_iter().collect();
    for change in changes.iter_mut().filter(|change| change.action == ChangeAction::Append && !fed.is_empty()) {
        let Some(page) = log.page_at(&change.target.path)?.filter(|page| fed.contains(&page.id)) else { continue };
        let (removed, mut pieces) = (
            History::load(log, &Liveness::now(log), page.id)?
                .removed_by(|write| write.source.as_deref() != Some(source))?,
            pieces_of(change),
        );
        let count = pieces.len();
        pieces.retain(|piece| !removed.contains(&match_key(piece)));
        if pieces.len() < count {
            let cited: HashSet<&str> = pieces.iter().flat_map(|piece| citations::labels(&piece.text)).collect();
            let evidence = change.concept.lore.evidence.get_or_insert_default();
            evidence.retain(|item| item.id.as_deref().is_none_or(|id| cited.contains(id)));
            change.concept.body = Document::join(&pieces);
            change.concept.description = None;
            if evidence.is_empty() || !pieces.iter().any(|piece| piece.kind.is_content()) {
                change.target.path.clear();
            }
        }
    }
    changes.retain(|change| !change.target.path.is_empty());
    Ok(())
}

/// Drops `stale` from pages that the source now gives nothing. A page with no other content goes.
pub(super) fn take_back(log: &VaultLog, source: &SourceId, stale: Stale, draft: &mut VaultDraft) -> Result<()> {
    for (page, blocks) in stale {
        let mut edit = PageEdit::open(log, draft, log.known_page(page)?)?;
        edit.source = Some((source.into(), Liveness::now(log).withdrawals(source)?));
        body::drop_stale(&mut edit, &blocks, &Concept::default(), &[]);
        body::drop_bare_headings(&mut edit, &blocks);
        if !edit.new.pieces.iter().any(|piece| piece.kind.is_content()) {
            edit.delete(draft, Action::Delete);
        } else if !edit.removed().is_empty() {
            edit.compose(log, draft, Action::Update, &[])?;
        }
    }
    Ok(())
}

/// The settlements that take out the links to any page that `ingest`, which is staged, removed.
pub fn unlink_gone(log: &VaultLog, ingest: Hash, stamp: Stamp) -> Result<Option<VaultDraft>> {
    let mut draft = merge::merge(log, &[ingest], stamp)?;
    draft
        .iter_mut()
        .for_each(|draft| draft.summary = format!("Took dead links out of {}", counted(draft.events.len(), "page")));
    Ok(draft)
}
