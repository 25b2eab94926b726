//! One hand edit as a write: which blocks it keeps, and what stands behind the new ones.

use lore_engine::events::{
    Action, Attachment, BlockId, Evidence, Ground, PageId, Quote, Revision, Support, VaultEvent, by_block,
};
use lore_engine::hand_edit::{HandEdit, Saved};
use lore_engine::log::{Draft, Origin, Stamp};
use lore_engine::page::{Document, Piece, citations};
use lore_engine::settle::History;
use lore_engine::state::{Liveness, RevisionRef, standing_after};
use lore_engine::text::{decode, names, words};
use lore_engine::{Hash, Result, TransactionKind, VaultDraft, VaultLog};

use super::base::{Base, ELSEWHERE};
use super::returning::PastBlocks;
use crate::edit::PageEdit;

/// Returns `None` if the file is the revision that it was read from. Otherwise the page may need settling afterwards.
pub(super) fn draft(
    log: &VaultLog,
    edit: &HandEdit,
    found: Base,
    known: &mut PastBlocks,
    stamp: Stamp,
) -> Result<Option<VaultDraft>> {
    let HandEdit { path, bytes, .. } = edit;
    let base = match found {
        Base::Gone(page, revision) | Base::Earlier(page, revision) => Some((page, revision)),
        Base::AsGiven | Base::Apart(_) => edit.base,
    };
    let verb = match (base, bytes) {
        (_, None) => "Deleted",
        (None, _) if names::is_markdown(path) => "Wrote",
        _ => "Edited",
    };
    let place = if edit.saved == Saved::AnyTime { "" } else { ELSEWHERE };
    let mut draft = Draft::new(stamp, TransactionKind::Edit, format!("{verb} {path} by hand{place}"));
    draft.origin = Origin::HandEdit;
    if !names::is_markdown(path) {
        let content = bytes.as_deref().map(|bytes| draft.add_blob(bytes));
        draft.events.push(VaultEvent::FileAttached(Attachment { path: path.clone(), content, imported_as: None }));
        crate::canvas::describe(log, path, bytes.as_deref(), &mut draft)?;
        return Ok(Some(draft));
    }
    let liveness = Liveness::now(log);
    let mut edit = match (found, &base) {
        (Base::Apart(page), _) => PageEdit::begin(log, &draft, page, path)?,
        (_, None) => PageEdit::create(log, &draft, path)?,
        (_, Some((page, earlier))) => match log.known_page(*page)? {
            page if page.at == earlier.at => PageEdit::open(log, &draft, page)?,
            page => PageEdit::open_earlier(log, &draft, earlier, supports_then(log, &liveness, page.id, earlier)?)?,
        },
    };
    edit.path.clone_from(path);
    match bytes {
        Some(bytes) => rewrite(log, &liveness, edit, bytes, known, &mut draft)?,
        None => edit.delete(&mut draft, Action::Delete),
    }
    Ok((!draft.events.is_empty()).then_some(draft))
}

fn rewrite(
    log: &VaultLog,
    liveness: &Liveness,
    mut edit: PageEdit,
    bytes: &[u8],
    known: &mut PastBlocks,
    draft: &mut VaultDraft,
) -> Result<()> {
    let content = draft.add_blob(bytes);
    if let Some(same) = edit.before.revision.clone().filter(|before| before.content == content) {
        if edit.path != edit.before.path {
            edit.record(draft, Action::Rename, Some(same));
        }
        return Ok(());
    }
    let text = decode(bytes).unwrap_or_default();
    let earlier = log.revisions(edit.before.id)?.into_iter().rfind(|earlier| earlier.content == Some(content));
    let (document, mut revision) =
        match earlier.as_ref().map(|earlier| log.outcome(earlier)).transpose()?.and_then(|then| then.revision) {
            Some(revision) => (Document::of(&revision, &text), revision),
            None => crate::saved::read(log, &edit, &text)?,
        };
    (revision.content, revision.text) = (content, draft.add_blob(text.as_bytes()));

    edit.new.front = document.front;
    edit.replace_all(document.pieces, true);
    support_new_blocks(log, liveness, &mut edit, &revision.fields.evidence, known)?;
    keep_listed_evidence(liveness, &mut edit, &revision)?;
    for (block, piece) in revision.blocks.iter_mut().zip(&edit.new.pieces) {
        (block.id, block.twins) = (piece.id, piece.twins.clone());
    }
    let action = if earlier.is_some() { Action::Revert } else { Action::Edit };
    edit.record(draft, action, Some(revision));
    Ok(())
}

/// What stood behind the blocks of an earlier revision, and still does.
pub(crate) fn supports_then(
    log: &VaultLog,
    liveness: &Liveness,
    page: PageId,
    earlier: &RevisionRef,
) -> Result<Vec<Support>> {
    let blocks = log.outcome(earlier)?.revision.into_iter().flat_map(|revision| revision.blocks).map(|block| block.id);
    let writes = History::load(log, liveness, page)?.writes.into_iter().filter(|write| write.at <= earlier.at);
    // Those that have ended stay too, so that a rewording of withdrawn words is known for one.
    Ok(standing_after(&[], blocks, &Vec::from_iter(writes.flat_map(|write| write.event.supports))))
}

/// A new block is the person's own, unless the wiki has had it before or its file says where it came from.
fn support_new_blocks(
    log: &VaultLog,
    liveness: &Liveness,
    edit: &mut PageEdit,
    listed: &[Evidence],
    known: &mut PastBlocks,
) -> Result<()> {
    let (added, mut authored, mut returned) = (edit.added_blocks(), Vec::new(), Vec::new());
    for piece in edit.new.pieces.clone().into_iter().filter(|piece| added.contains(&piece.id)) {
        let mut supports = Vec::new();
        if let Some(past) = known.find(log, edit.before.id, &piece, listed)? {
            if past.standing.iter().any(|support| support.ground.keeps_alive()) {
                supports.clone_from(&past.standing);
            } else if !citations::labels(&piece.text).is_empty() {
                // It still says that it is the source's, so it goes where the rest of that went.
                supports.clone_from(&past.ended);
            } else {
                for ended in &past.ended {
                    let sources = ended.ground.source().into_iter().cloned().collect();
                    edit.support(vec![piece.id], Ground::Rewording { sources }, ended.outlived.clone());
                }
            }
        }
        if supports.is_empty() {
            supports = quotes_ahead_of_the_log(log, liveness, edit, &piece, listed)?;
        }
        if supports.is_empty() {
            supports = ended_supports_of_its_words(liveness, edit, &piece)?;
        }
        if supports.is_empty() {
            for origin in known.cited_elsewhere(log, edit.before.id, &piece, listed)? {
                let sources = origin.ground.source().into_iter().cloned().collect();
                edit.support(vec![piece.id], Ground::Rewording { sources }, origin.outlived);
            }
            authored.push(piece.id)
        } else {
            returned.push(piece.id)
        }
        supports.into_iter().for_each(|support| edit.support(vec![piece.id], support.ground, support.outlived));
    }
    edit.forget_rewordings(|block| returned.contains(&block));
    if !authored.is_empty() {
        edit.support(authored, Ground::Author, Vec::new());
    }
    Ok(())
}

/// A stale buffer may add a word to a block that has been withdrawn since. That brings nothing back.
fn ended_supports_of_its_words(liveness: &Liveness, edit: &PageEdit, piece: &Piece) -> Result<Vec<Support>> {
    let Some(old) = edit.predecessor_of(piece.id) else { return Ok(Vec::new()) };
    let ([old_words, new_words], mut ended) = ([old, piece].map(|piece| words(&piece.text)), Vec::new());
    if old_words.is_subset(&new_words) && 2 * new_words.len() <= 3 * old_words.len() {
        for support in edit.before.supports.iter().filter(|it| it.blocks.contains(&old.id) && it.ground.keeps_alive()) {
            if !liveness.has_ended(support)? {
                return Ok(Vec::new());
            }
            ended.push(support.clone());
        }
    }
    Ok(ended)
}

/// A file syncer may bring a page before the segment with its source. No person types such a footnote,
/// so a block that cites such an item was written by lore, on another device.
fn quotes_ahead_of_the_log(
    log: &VaultLog,
    liveness: &Liveness,
    edit: &PageEdit,
    piece: &Piece,
    listed: &[Evidence],
) -> Result<Vec<Support>> {
    let listed_before = edit.before.revision.as_ref().map_or(&[][..], |old| &old.fields.evidence);
    let (labels, mut supports) = (citations::labels(&piece.text), Vec::new());
    for item in listed.iter().filter(|item| labels.contains(&item.id.as_str()) && !listed_before.contains(item)) {
        if !log.ever_captured(&item.source_id, &item.snapshot_id)? {
            let ground = Ground::Quote(Quote { evidence: item.clone(), span: None });
            supports.push(Support { blocks: Vec::new(), ground, outlived: liveness.withdrawals(&item.source_id)? });
        }
    }
    Ok(supports)
}

/// Evidence that the file lists stays with the blocks that now cite it, or that took the place of those that did.
pub(crate) fn keep_listed_evidence(liveness: &Liveness, edit: &mut PageEdit, revision: &Revision) -> Result<()> {
    let (added, standing) = (edit.added_blocks(), edit.standing());
    let ties = by_block(&standing);
    for evidence in &revision.fields.evidence {
        let is_it =
            |support: &&Support| support.ground.quote().is_some_and(|quote| quote.evidence.place() == evidence.place());
        let before: Vec<&Support> = edit.before.supports.iter().filter(is_it).collect();
        let citing = edit.new.pieces.iter().filter(|piece| added.contains(&piece.id));
        let citing = citing.filter(|piece| citations::labels(&piece.text).contains(&evidence.id.as_str()));
        let mut blocks: Vec<BlockId> = citing.map(|piece| piece.id).collect();
        let successors: Vec<BlockId> = before.iter().flat_map(|support| edit.successors_of(&support.blocks)).collect();
        blocks.extend(&successors);
        blocks.sort_unstable();
        blocks.dedup();
        blocks.retain(|block| !ties.get(block).is_some_and(|ties| ties.iter().any(is_it)));

        // A person may have copied these words: they cite the source, or came with a whole page that does.
        let is_copy = |piece: &&Piece| match edit.before.revision {
            Some(_) => blocks.contains(&piece.id) && !successors.contains(&piece.id),
            None => piece.kind.is_content() && !ties.get(&piece.id).is_some_and(|ties| ties.iter().any(is_it)),
        };
        let copied: Vec<BlockId> = edit.new.pieces.iter().filter(is_copy).map(|piece| piece.id).collect();
        let since = before.first().map(|support| support.outlived.clone()).unwrap_or_default();
        let listed_before = edit.before.revision.iter().any(|old| old.fields.evidence.contains(evidence));
        if !blocks.is_empty() || !(listed_before || standing.iter().any(|support| is_it(&support))) {
            let span = before.first().and_then(|support| support.ground.quote()?.span);
            let outlived: Vec<Hash> = liveness.withdrawals(&evidence.source_id)?;
            edit.support(blocks, Ground::Mention(Quote { evidence: evidence.clone(), span }), outlived);
        }
        if !copied.is_empty() {
            edit.support(copied, Ground::Rewording { sources: vec![evidence.source_id.clone()] }, since);
        }
    }
    Ok(())
}
