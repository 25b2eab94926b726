//! What earlier ingests of a source gave, which a new one replaces. What an agent compiled from it stays.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};

use lore_engine::events::{Action, AppliedRun, BlockId, BlockKind, by_block};
use lore_engine::log::Stamp;
use lore_engine::page::{self, Document, Piece, citations, match_key, prose};
use lore_engine::settle::removed_by_others;
use lore_engine::state::{Compilation, Liveness, Page};
use lore_engine::text::{counted, is_a_near_repeat, words};
use lore_engine::{Hash, Result, SourceId, TransactionKind, VaultDraft, VaultLog};

use super::join::pieces_of;
use crate::compile::{Change, ChangeAction, Concept, Stale, body};
use crate::edit::PageEdit;
use crate::merge;

fn is_an_ingest(log: &VaultLog, compilation: &Compilation) -> Result<bool> {
    Ok(!compilation.rolled_back && log.headline(compilation.position.id)?.kind == TransactionKind::Ingest)
}

/// The run that last ingested the source, unless that was taken back.
pub fn last_ingested(log: &VaultLog, source: &SourceId) -> Result<Option<AppliedRun>> {
    // It is nearly always among the last few, of what may be thousands.
    for limit in [8, usize::MAX] {
        for compilation in log.last_compilations_of(source, limit)?.into_iter().rev() {
            if is_an_ingest(log, &compilation)? {
                return Ok(Some(compilation.run));
            }
        }
    }
    Ok(None)
}

/// The blocks that show, that an ingest of `source` wrote, and that nothing else supports.
pub(super) fn stale_blocks(log: &VaultLog, source: &SourceId) -> Result<Stale> {
    let (mut stale, mut kinds) = (Stale::new(), HashMap::new());
    if last_ingested(log, source)?.is_none() {
        return Ok(stale);
    }
    for id in log.pages_ever_fed_by(source)? {
        let page = log.known_page(id)?;
        let mut revisions = Vec::new();
        for member in log.with_kin([id])? {
            revisions.extend(log.revisions(member)?);
        }
        let mut own = by_block(&page.supports);
        own.retain(|_, all| {
            let mut alive = all.iter().filter(|one| one.ground.keeps_alive()).peekable();
            alive.peek().is_some() && alive.all(|one| one.ground.source() == Some(source))
        });
        for block in own.into_keys() {
            let Some(adder) = revisions.iter().rfind(|revision| revision.adds(block)) else { continue };
            if let Entry::Vacant(unknown) = kinds.entry(adder.at.id) {
                unknown.insert(log.headline(adder.at.id)?.kind);
            }
            // In format 5 a merge of pages gave the blocks that it moved new ids.
            if matches!(kinds[&adder.at.id], TransactionKind::Ingest | TransactionKind::MergePages) {
                stale.entry(id).or_default().insert(block);
            }
        }
    }
    Ok(stale)
}

/// The body of `page` without what a new ingest of `source` replaces, which a compiler must not take for known.
pub fn lasting_text(log: &VaultLog, page: &Page, source: &SourceId) -> Result<String> {
    let Some(revision) = &page.revision else { return Ok(String::new()) };
    let stale = stale_blocks(log, source)?.remove(&page.id).unwrap_or_default();
    let mut pieces = page::pieces(revision, &log.text(revision.text)?);
    pieces.retain(|piece| !piece.kind.is_front_matter() && !stale.contains(&piece.id));
    Ok(Document::join(&pieces))
}

/// What someone removed from a shared page, or reworded there, does not come back with a new snapshot. A quotation that
/// nearly repeats another source's is left out too.
pub(super) fn leave_out_removed(
    log: &VaultLog,
    source: &SourceId,
    stale: &Stale,
    changes: &mut Vec<Change>,
) -> Result<()> {
    let fed: HashSet<_> = log.pages_ever_fed_by(source)?.into_iter().collect();
    for change in changes.iter_mut().filter(|change| change.action == ChangeAction::Append) {
        let Some(page) = log.page_at(&change.target.path)? else { continue };
        let mut pieces = pieces_of(change);
        let count = pieces.len();
        if fed.contains(&page.id) {
            let removed = removed_by_others(log, page.id, source)?;
            pieces.retain(|piece| !removed.contains(&match_key(piece)));
        }
        if !change.sections.is_empty() && pieces.iter().any(|piece| piece.kind == BlockKind::ListItem) {
            leave_out_repeats(log, &page, stale.get(&page.id), &mut pieces)?;
        }
        if pieces.len() < count {
            let has_blocks = |at: usize| pieces.get(at + 1).is_some_and(|below| below.kind != BlockKind::Heading);
            let bare = (0..pieces.len()).filter(|at| pieces[*at].kind == BlockKind::Heading && !has_blocks(*at));
            bare.rev().collect::<Vec<_>>().into_iter().for_each(|at| _ = pieces.remove(at));
            pieces.iter_mut().for_each(|piece| piece.gap = None);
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

fn leave_out_repeats(
    log: &VaultLog,
    page: &Page,
    stale: Option<&HashSet<BlockId>>,
    pieces: &mut Vec<Piece>,
) -> Result<()> {
    let Some(revision) = &page.revision else { return Ok(()) };
    // An item opens with the link to its source, and a definition ends in it.
    let said = |piece: &Piece| {
        let quotation = piece.text.split_once("]]: ").map_or(&*piece.text, |(_, quotation)| quotation);
        words(&prose(quotation.lines().next().unwrap_or_default()))
    };
    let mut known = page::pieces(revision, &log.text(revision.text)?);
    known.retain(|piece| !piece.kind.is_front_matter() && stale.is_none_or(|stale| !stale.contains(&piece.id)));
    let known: Vec<_> = known.iter().map(said).collect();
    pieces.retain(|piece| {
        let own = said(piece);
        piece.kind != BlockKind::ListItem || !known.iter().any(|other| is_a_near_repeat(&own, other))
    });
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
