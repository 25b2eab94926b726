//! Writes out the blocks that show, in the bytes that their writes gave them.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::showing::{Showing, Shown};
use super::{History, fields, guests};
use crate::events::{Link, Revision, Syntax};
use crate::page::links::Retarget;
use crate::page::{Document, Listed, MAX_PAGE_BYTES, Piece, citations};
use crate::state::rebased;
use crate::text::names;
use crate::{Error, Result, VaultDraft, VaultLog};

pub(super) fn render(log: &VaultLog, history: &History, shown: &Shown, draft: &mut VaultDraft) -> Result<Revision> {
    let supports = shown.supports_for(shown.blocks.iter().map(|block| (block.piece.id, &block.piece.twins[..])));
    let listed = Listed::of(&supports);
    let defined: HashSet<&str> =
        shown.blocks.iter().filter_map(|block| citations::defined(&block.piece.text)).collect();

    let relabelled = guests::footnote_labels(history, &shown.blocks, &listed.evidence);
    let (mut pieces, dead_links) = (Vec::new(), history.dead_links()?);
    for (n, block) in shown.blocks.iter().enumerate() {
        let gap = n.checked_sub(1).map_or(Ok(None), |above| gap_between(history, &shown.blocks[above], block))?;
        let mut piece = Piece { gap, ..block.piece.clone() };
        let written = &history.writes[block.home];
        let (read, was) = (written.last_of_run, &written.event.outcome.path);
        let evidence = history.writes[read].revision()?.map_or(&[][..], |revision| &revision.fields.evidence);
        let meant = |label: &str| evidence.iter().find(|item| item.id.eq_ignore_ascii_case(label));
        if !piece.kind.is_front_matter() {
            // An ordinary footnote whose definition went would dangle.
            let home = &history.document(read)?.pieces;
            let was_defined = |label: &str| home.iter().any(|piece| citations::defined(&piece.text) == Some(label));
            let stays = |label: &str| meant(label).is_some() || defined.contains(label) || !was_defined(label);
            let now = |label: &str| match relabelled.get(&(written.page(), label.to_owned())) {
                Some(new) if meant(label).is_none() => new.clone(),
                _ => label.to_owned(),
            };
            piece.text = citations::rewrite(&piece.text, |label| stays(label).then(|| now(label)));
            if let Some(label) = citations::defined(&piece.text) {
                piece.text = piece.text.replacen(label, &now(label), 1);
            }
        }
        if !dead_links.is_empty() && piece.holds_links() && piece.text.contains("[[") {
            let is_dead = |link: &Link| link.syntax == Syntax::Wiki && dead_links.contains(&link.target);
            piece.rewrite_links(|link| is_dead(link).then_some(Retarget::Unlink));
        }
        if history.has_guests() || names::folder(was) != names::folder(history.path()) {
            piece.retarget_links(|link| Ok(moved_link(log, history, link, was)?.map(Retarget::To)))?;
        }
        listed.mark(&mut piece, meant);
        pieces.push(piece);
    }
    compose(log, &mut Document { front: fields::front_matter(history)?, pieces }, history.path(), &listed, draft)
}

/// Writes `document` out as a blob of `draft`.
pub fn compose(
    log: &VaultLog,
    document: &mut Document,
    path: &str,
    listed: &Listed,
    draft: &mut VaultDraft,
) -> Result<Revision> {
    let mut captures = HashMap::new();
    for source in listed.evidence.iter().map(|item| &item.source_id).collect::<BTreeSet<_>>() {
        // This reads even the snapshots that are undone, since this draft may be the one that brings the source back.
        let known = log.source_facts(source)?.captures.into_iter().map(|(_, capture)| capture);
        captures.extend(
            known
                .chain(draft.snapshot_of(source).cloned())
                .map(|capture| ((source.clone(), capture.snapshot.clone()), capture)),
        );
    }
    let (text, revision) = document
        .compose(path, &listed.evidence, |item| captures.get(&(item.source_id.clone(), item.snapshot_id.clone())));
    if text.len() > MAX_PAGE_BYTES {
        return Err(Error::invalid("the page would be larger than 16 MiB", "Spread its text over several pages"));
    }
    draft.add_blob(text);
    Ok(revision)
}

/// The whitespace that stood between two blocks when a write last had them next to each other.
fn gap_between(history: &History, above: &Showing, below: &Showing) -> Result<Option<String>> {
    let last_live = history.writes.iter().rposition(|write| write.live && write.page() == history.page);
    for write in last_live.into_iter().chain([below.home, above.home]) {
        if let [.., upper, lower] = history.down_to(write, below.piece.id)?
            && upper.id == above.piece.id
        {
            return Ok(lower.gap.clone());
        }
    }
    Ok(None)
}

/// Keeps a link true that was written in another folder, or that leads to a page which is now part of this one.
fn moved_link(log: &VaultLog, history: &History, link: &Link, was: &str) -> Result<Option<String>> {
    let is = history.path();
    if history.has_guests()
        && let Some(target) = log.moved_target(was, link)?.or(log.resolve(was, link)?)
        && let Some(target) = log.listing_at(&target)?
        && history.family.home_of(target.id) == history.page
        && (target.id != history.page || log.moved_target(was, link)?.is_some())
    {
        return log.target_for(link, was, is, is);
    }
    let Some(target) = rebased(link, was, is) else { return Ok(None) };
    // A file's name alone finds it from any folder.
    let is_by_name = !link.target.contains('/')
        && log.resolve(was, link)?.is_some_and(|path| names::folder(&path) != names::folder(was));
    Ok((!is_by_name).then_some(target))
}
