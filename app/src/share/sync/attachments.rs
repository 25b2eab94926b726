//! Pictures cannot be merged, so two that devices gave one name are both kept.

use std::collections::{BTreeSet, HashSet};

use lore_engine::hand_edit::HandEdit;
use lore_engine::text::names;
use lore_engine::{Hash, Result};
use lore_projections::files::objection;

use crate::vault::Writer;

/// Runs once `arrived` is staged, while the disk still has this device's files.
pub(crate) fn keep_both(vault: &mut Writer, arrived: &[Hash]) -> Result<()> {
    let mut paths = BTreeSet::new();
    for id in arrived {
        paths.extend(vault.log.entry(*id)?.attachments);
    }
    let arrived = arrived.iter().copied().collect();
    for path in paths {
        let Some(hidden) = hidden_version(vault, &path, &arrived)? else { continue };
        if vault.log.attachment(&path)?.is_some() {
            keep_beside(vault, &path, &hidden)?;
        } else {
            vault.context.notice(format!("One device deleted {path} while another changed it, so it stays."));
            vault.stage_own_edits(&[HandEdit::new(None, path, Some(hidden))])?;
        }
    }
    Ok(())
}

/// Stages the files that were dropped into `wiki/`, and that no sync has taken in.
pub(crate) fn take_in_dropped(vault: &mut Writer) -> Result<()> {
    let mut edits = Vec::new();
    for (path, file) in vault.disk.walk("wiki")? {
        if file.is_file()
            && !names::is_markdown(&path)
            && !path.ends_with('~')
            && vault.log.attachment(&path)?.is_none()
        {
            let bytes = vault.disk.read(&path)?.unwrap_or_default();
            match objection(&vault.log, &path, &bytes)? {
                Some(reason) => vault.context.notice(format!("{path} is left out: {reason}.")),
                None => edits.push(HandEdit::new(None, path, Some(bytes))),
            }
        }
    }
    vault.stage_own_edits(&edits)
}

/// Whichever of our file and theirs will not be at `path`, if they wrote or deleted it without sight of what we did.
fn hidden_version(vault: &Writer, path: &str, arrived: &HashSet<Hash>) -> Result<Option<Vec<u8>>> {
    let log = &vault.log;
    let (new, known): (Vec<_>, Vec<_>) =
        log.attachment_history(path)?.into_iter().partition(|(id, _)| arrived.contains(id));
    let theirs = log.attachment_without(path, &known.iter().map(|(id, _)| *id).collect::<Vec<_>>())?;
    let is_file = vault.disk.path(path).symlink_metadata().is_ok_and(|file| file.is_file());
    let bytes = if is_file { vault.disk.read(path)? } else { None };
    let ours = bytes.as_ref().map(Hash::of);
    let is_unseen = match (known.iter().rfind(|(_, content)| *content == ours), new.last()) {
        (Some((our_write, _)), Some((their_write, _))) => !log.follows(*their_write, *our_write)?,
        _ => ours.is_some() && theirs.is_some(),
    };
    let is_stale = match ours {
        Some(ours) => new.iter().any(|(_, had)| *had == Some(ours)) || log.predates_purge(ours, bytes.as_deref())?,
        None => false,
    };
    match is_unseen && !is_stale {
        true if log.attachment(path)? == ours => theirs.map(|theirs| log.blob(theirs)).transpose(),
        true => Ok(bytes),
        false => Ok(None),
    }
}

fn keep_beside(vault: &Writer, path: &str, bytes: &[u8]) -> Result<()> {
    let content = Hash::of(bytes);
    let copy = place_beside(vault, path, content)?;
    if !vault.log.ever_attached(&copy, content)? {
        vault.disk.write_durably(&copy, bytes)?;
    }
    // A file that the log never had would otherwise pass for an edit of the one that arrived.
    if !vault.log.ever_attached(path, content)? {
        vault.disk.remove(path)?;
    }
    vault.context.notice(format!(
        "Two devices put different files at {path}. One of them is now {copy}; check the pages that show it."
    ));
    Ok(())
}

/// The first numbered name that is free, or that another device or a stopped sync gave to `content`.
fn place_beside(vault: &Writer, path: &str, content: Hash) -> Result<String> {
    let mut number = 2;
    loop {
        let place = names::numbered(path, number);
        let is_free = vault.log.attachment(&place)?.is_none() && vault.disk.metadata(&place)?.is_none();
        let has_it = vault.disk.path(&place).is_file() && vault.disk.read(&place)?.map(Hash::of) == Some(content);
        if is_free || has_it || vault.log.ever_attached(&place, content)? {
            return Ok(place);
        }
        number += 1;
    }
}
