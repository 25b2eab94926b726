//! Finds what people did to another copy of `wiki/`, such as on a git host's web page.

use std::collections::HashSet;

use lore_engine::events::PageId;
use lore_engine::hand_edit::HandEdit;
use lore_engine::state::RevisionRef;
use lore_engine::text::{decode, names};
use lore_engine::{Hash, Result, VaultLog};

use super::renames::pair_renames;
use super::scan::{Held, Scan, is_loss, objection};

/// `files` are those that differ from ours, each with its bytes there if it has any. That copy has every transaction
/// of `log` but the `unshared` ones, so whatever the rest do not explain is an edit.
pub fn edits_elsewhere(
    log: &VaultLog,
    files: Vec<(String, Option<Vec<u8>>)>,
    unshared: &HashSet<Hash>,
) -> Result<Scan> {
    let (mut scan, mut missing) = (Scan::default(), Vec::new());
    for (path, bytes) in files.into_iter().filter(|(path, _)| names::stays_in_wiki(path) && !names::is_generated(path))
    {
        let content = bytes.as_ref().map(Hash::of);
        let is_stale = content.map_or(Ok(false), |content| log.predates_purge(content, bytes.as_deref()))?;
        let bytes = bytes.map(|bytes| log.without_purged_secrets(&bytes));
        let base = match names::is_markdown(&path) {
            _ if is_stale => continue,
            // That copy may not have had the purge yet, and so may keep the page under its old name.
            _ if content.is_none() && log.has_purges() && path.contains("xxx") => continue,
            true => match page_there(log, &path, bytes.as_deref(), unshared)? {
                There::Explained => continue,
                There::EditOf(base) => base,
            },
            false if is_attachment_explained(log, &path, content, unshared)? => continue,
            false => None,
        };
        match (base, bytes) {
            (Some((page, revision)), None) => missing.push((path, page, revision)),
            (base, bytes) => match bytes.as_deref().map_or(Ok(None), |bytes| objection(log, &path, bytes))? {
                Some(reason) => scan.held.push(Held { path, reason }),
                None => scan.edits.push(HandEdit::new(base, path, bytes)),
            },
        }
    }
    pair_renames(log, &mut missing, &mut scan.edits)?;
    // Bytes that the log has, at a path that it never had, are such a page's old name.
    let is_old_name = |edit: &HandEdit| {
        let is_known = |bytes| log.holds_blob(Hash::of(bytes)).unwrap_or(false);
        log.has_purges()
            && edit.base.is_none()
            && names::is_markdown(&edit.path)
            && edit.bytes.as_ref().is_some_and(is_known)
    };
    scan.edits.retain(|edit| !is_old_name(edit));
    match is_loss(missing.len(), log.totals()?.pages as usize) {
        true => scan.lost = missing.len(),
        false => scan
            .edits
            .extend(missing.into_iter().map(|(path, page, base)| HandEdit::new(Some((page, base)), path, None))),
    }
    Ok(scan)
}

enum There {
    Explained,
    /// `None` for a new page.
    EditOf(Option<(PageId, RevisionRef)>),
}

fn page_there(log: &VaultLog, path: &str, bytes: Option<&[u8]>, unshared: &HashSet<Hash>) -> Result<There> {
    let (content, is_shared) = (bytes.map(Hash::of), |id: Hash| !unshared.contains(&id));
    let (mut showing, mut ours) = (Vec::new(), Vec::new());
    for page in log.pages_ever_at(path)? {
        let (shared, own): (Vec<_>, Vec<_>) =
            log.revisions(page)?.into_iter().partition(|revision| is_shared(revision.at.id));
        if let Some(last) = shared.last().filter(|last| last.content.is_some())
            && log.outcome(last)?.path == path
        {
            showing.push((page, *last));
        }
        ours.extend(own.into_iter().map(|revision| (page, revision)));
    }
    // One of our own with these bytes is this very edit, taken in by a sync that did not finish.
    let is_known = showing.iter().chain(&ours).any(|(_, revision)| revision.content == content);
    Ok(match (showing.pop(), content) {
        _ if is_known || is_git_merge(log, &ours, bytes.unwrap_or_default(), is_shared)? => There::Explained,
        (None, None) => There::Explained,

        (base, _) => There::EditOf(base),
    })
}

fn is_attachment_explained(
    log: &VaultLog,
    path: &str,
    content: Option<Hash>,
    unshared: &HashSet<Hash>,
) -> Result<bool> {
    let is_expected = content == log.attachment_without(path, &Vec::from_iter(unshared.iter().copied()))?;
    Ok(match content {
        _ if is_expected => true,
        // One of our own with these bytes is this very edit, taken in by a sync that did not finish.
        Some(_) => log.attachment_history(path)?.iter().any(|(id, had)| *had == content && unshared.contains(id)),
        None => log.attachment(path)?.is_none(),
    })
}

/// Whether `bytes` are only git's interleaving of two revisions that one of `settled` has merged by their blocks.
pub(super) fn is_git_merge(
    log: &VaultLog,
    settled: &[(PageId, RevisionRef)],
    bytes: &[u8],
    may_be_side: impl Fn(Hash) -> bool,
) -> Result<bool> {
    let lines_of = |bytes: &[u8]| decode(bytes).unwrap_or_default().lines().map(String::from).collect::<HashSet<_>>();
    for (page, revision) in settled {
        let bases = Vec::from_iter(log.outcome(revision)?.base.into_iter().filter(|base| may_be_side(*base)));
        let mut sides = Vec::new();
        for base in bases.iter().take_while(|_| bases.len() > 1) {
            let content = log.revision_ref(*page, *base)?.and_then(|side| side.content);
            sides.extend(content.map(|content| log.blob(content)).transpose()?.map(|side| lines_of(&side)));
        }
        let lines = if sides.len() > 1 { lines_of(bytes) } else { continue };
        // Git keeps what no side changed, so if any of that is missing, a person removed it.
        let mut unchanged = sides[0].iter().filter(|line| sides.iter().all(|side| side.contains(*line)));
        if lines.iter().all(|line| sides.iter().any(|side| side.contains(line)))
            && unchanged.all(|line| lines.contains(line))
            && !sides.iter().any(|side| lines.is_subset(side))
        {
            return Ok(true);
        }
    }
    Ok(false)
}
