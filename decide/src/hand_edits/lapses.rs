//! Takes back what was recorded as a hand edit, and turns out to have been none.

use std::collections::HashSet;

use lore_engine::events::{PageId, VaultEvent};
use lore_engine::hand_edit::HandEdit;
use lore_engine::log::{Draft, Origin, Stamp};
use lore_engine::page::{Document, match_key};
use lore_engine::settle::settle;
use lore_engine::state::{Liveness, RevisionRef};
use lore_engine::text::{counted, decode};
use lore_engine::{Hash, Result, TransactionKind, VaultDraft, VaultLog};

use super::base::Version;
use crate::merge::pages_reached;

/// Undoes this device's last edit of the page, if `edit` brings back all that it removed: the file was missing or
/// half written, or a block was on the clipboard. The blocks are then the same ones as before, on every device.
pub(super) fn take_back(log: &VaultLog, edit: &HandEdit, stamp: Stamp) -> Result<Option<(VaultDraft, PageId)>> {
    let pages = match edit.base {
        Some((page, _)) => vec![page],
        None => log.pages_ever_at(&edit.path)?,
    };
    for page in pages {
        let history = log.revisions(page)?;
        for (index, revision) in history.iter().enumerate().skip(1).rev() {
            if is_edit_of(log, revision, stamp.device)? {
                if is_lapse(log, &history[index - 1], revision, edit)? {
                    let summary = format!("Put back by hand what {} had lost", edit.path);
                    return Ok(Some((undo(log, vec![revision.at.id], summary, stamp)?, page)));
                }
                break;
            }
        }
    }
    Ok(None)
}

fn is_edit_of(log: &VaultLog, revision: &RevisionRef, device: u64) -> Result<bool> {
    let entry = log.entry(revision.at.id)?;
    Ok(entry.origin == Origin::HandEdit && entry.device == device && entry.undoes.is_empty())
}

fn is_lapse(log: &VaultLog, before: &RevisionRef, last: &RevisionRef, edit: &HandEdit) -> Result<bool> {
    let VaultEvent::PageWritten(write) = log.page_event(last)? else { return Ok(false) };
    let is_plain = write.outcome.base == [before.at.id] && write.renamed_from.is_none();
    if !is_plain || write.removed().next().is_none() || log.is_undone(last.at.id)? {
        return Ok(false);
    }
    let bytes = edit.bytes.as_deref().unwrap_or_default();
    let Some(left) = &write.outcome.revision else {
        let is_gone = log.known_page(write.outcome.page)?.revision.is_none();
        return Ok(is_gone && Version::of(bytes).descends_from(&Version::at(log, before)?));
    };
    let Some(whole) = log.outcome(before)?.revision else { return Ok(false) };
    let saved: HashSet<String> =
        Document::read(&decode(bytes).unwrap_or_default()).0.pieces.iter().map(match_key).collect();
    let (removed, added) = (HashSet::<_>::from_iter(write.removed()), write.added.iter().map(|added| added.block));
    let added: HashSet<_> = added.collect();
    let (whole, left) = (Document::of(&whole, &log.text(whole.text)?), Document::of(left, &log.text(left.text)?));
    Ok(whole.pieces.iter().all(|piece| !removed.contains(&piece.id) || saved.contains(&match_key(piece)))
        && left.pieces.iter().all(|piece| !added.contains(&piece.id) || !saved.contains(&match_key(piece))))
}

/// A file syncer may bring a page before the segment that explains it, and the page then passes for a hand edit.
/// This undoes the edits of this device that say exactly what a command among `arrived` does.
pub fn take_back_echoes(log: &VaultLog, arrived: &[Hash], stamp: Stamp) -> Result<Option<VaultDraft>> {
    let mut echoes = Vec::new();
    for id in arrived.iter().take_while(|_| log.has_diverged().unwrap_or(false)) {
        let transaction = log.transaction(*id)?;
        for event in &transaction.body.events {
            let Some(outcome) = event.outcome() else { continue };
            let is_rename = matches!(event, VaultEvent::PageWritten(write) if write.renamed_from.is_some());
            let (content, mut alike) = (outcome.revision.as_ref().map(|revision| revision.content), Vec::new());
            if transaction.body.origin != Origin::HandEdit {
                alike.extend(log.revisions(outcome.page)?.into_iter().filter(|revision| revision.content == content));
            }
            // To a syncer a rename is one file that goes and another that comes.
            for page in log.pages_ever_at(&outcome.path)?.into_iter().filter(|_| is_rename) {
                let echo = if page == outcome.page { None } else { content };
                alike.extend(log.revisions(page)?.into_iter().filter(|revision| revision.content == echo));
            }
            for same in alike {
                let is_ours = !arrived.contains(&same.at.id) && is_edit_of(log, &same, stamp.device)?;
                if is_ours && !log.is_undone(same.at.id)? && !log.follows(*id, same.at.id)? {
                    echoes.push(same.at.id);
                }
            }
        }
    }
    echoes.sort();
    echoes.dedup();
    if echoes.is_empty() {
        return Ok(None);
    }
    let summary = format!("Took back {} that came from another device", counted(echoes.len(), "hand edit"));
    let mut draft = undo(log, echoes, summary, stamp)?;
    draft.origin = Origin::Settlement;
    Ok(Some(draft))
}

fn undo(log: &VaultLog, transactions: Vec<Hash>, summary: String, stamp: Stamp) -> Result<VaultDraft> {
    let mut draft = Draft::new(stamp, TransactionKind::Undo, summary);
    draft.origin = Origin::HandEdit;
    let (liveness, pages) = (Liveness::after_undoing(log, &transactions, true), pages_reached(log, &transactions)?);
    draft.events.push(VaultEvent::Undone { transactions, keeps_sources: true });
    settle(log, &liveness, pages, &mut draft).map(|()| draft)
}
