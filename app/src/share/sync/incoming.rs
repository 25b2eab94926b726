//! Takes the remote's segments into the log, checking all of them before any is stored.

use std::collections::HashSet;

use lore_engine::log::{Intake, MAX_SEGMENT_BYTES, Pool};
use lore_engine::text::{counted, names};
use lore_engine::{Code, Error, Hash, Result};
use lore_projections::segments::{self, FOLDER};

use super::settings::format_in;
use super::{Commits, attachments, migrated_apart};
use crate::git::{FileChange, Git, TreeEntry};
use crate::settings::VAULT_FORMAT;
use crate::vault::Writer;

/// What a round knows of the two logs.
#[derive(Default)]
pub(super) struct Exchange {
    pub received: usize,
    pub has_news: bool,
    /// The transactions that the remote lacks.
    pub unshared: HashSet<Hash>,
    /// Lore 0.6 wrote the remote's tip, so it has no log to explain its pages.
    pub has_no_log: bool,
    /// A segment there that cannot be read, and may be what explains them.
    pub damaged: Option<String>,
}

pub(super) fn damaged(what: &str) -> Error {
    let next_step = "Sync the device that last pushed, which repairs it. If that device is gone, revert the commit that did the damage";
    Error::new(
        Code::ValidationFailed,
        format!("the remote's log is not whole: {what}. Nothing here is lost"),
        next_step,
    )
}

pub(super) fn take_in(
    vault: &mut Writer,
    git: &Git,
    commits: &Commits,
    remote_changes: &[FileChange],
) -> Result<Exchange> {
    let listed =
        commits.tip.as_ref().map(|tip| git.files(tip, &[FOLDER, "lore.yaml"])).transpose()?.unwrap_or_default();
    let (settings, theirs): (Vec<_>, Vec<_>) = listed.into_iter().partition(|(path, _)| path == "lore.yaml");
    let on_disk = segments::list(&vault.disk)?;
    let is_wanted = |(path, _): &&(String, TreeEntry)| {
        path.ends_with(".seg") && names::folder(path) == FOLDER && !on_disk.contains_key(path)
    };
    let wanted: Vec<_> = theirs.iter().filter(is_wanted).collect();
    let is_familiar = commits.base == commits.tip && !theirs.is_empty();
    let settings = settings.first().map(|(_, entry)| entry).filter(|_| !is_familiar);
    let mut contents = git.contents(wanted.iter().map(|(_, entry)| Some(entry)).chain([settings]))?;
    let format = format_in(contents.pop().flatten().as_deref()).unwrap_or(VAULT_FORMAT.into());
    if format > VAULT_FORMAT.into() {
        return Err(Error::newer_format("the remote's vault"));
    }
    let has_no_log = format < VAULT_FORMAT.into();
    // The first sync after a migration finds such a remote too, but has all that it holds.
    if has_no_log && commits.base != commits.tip {
        return Err(Error::new(
            Code::MigrationRequired,
            "the remote has commits by Lore 0.6 that this vault lacks",
            "Get it with `lore vault clone` into a new folder, run `lore migrate apply` and `lore vault sync` there, and then sync here again",
        ));
    }
    let files: Vec<(&str, Vec<u8>)> =
        wanted.iter().map(|(path, _)| path.as_str()).zip(contents.into_iter().flatten()).collect();

    let mut exchange = Exchange { has_no_log, ..Exchange::default() };
    let (mut pool, mut whole) = (Pool::default(), HashSet::new());
    for (path, bytes) in &files {
        match bytes.len() <= MAX_SEGMENT_BYTES && segments::add_to(&mut pool, path, bytes) {
            true => _ = whole.insert(*path),
            false => exchange.damaged = Some(path.to_string()),
        }
    }
    let mut shared: HashSet<Hash> = pool.transactions().collect();
    let parted = migrated_apart::Parted::of(vault, git, commits, remote_changes)?;
    let shares_a_segment = theirs.iter().any(|(path, _)| on_disk.contains_key(path));
    let intake = admit(vault, &pool, shares_a_segment, exchange.damaged.as_deref())?;
    shared.retain(|id| intake.held.contains(id));
    (exchange.received, exchange.has_news) = (intake.added.len(), intake.has_news());
    if intake.has_news() {
        attachments::keep_both(vault, &intake.added)?;
        vault.merge(&intake)?;
        parted.drop_outgrown(vault)?;
        vault.log.commit()?;
    }

    for (path, bytes) in &files {
        keep_segment(vault, path, bytes, whole.contains(path))?;
    }
    // Another device packed or purged these, or the history was rewritten. What only they held is written again.
    let mut has_removed = false;
    for change in remote_changes.iter().filter(|change| change.new.is_none() && on_disk.contains_key(&change.path)) {
        if vault.with_segments(|segments| segments.is_known(&change.path))? {
            vault.disk.remove(&change.path)?;
            has_removed = true;
        }
    }
    if exchange.has_news || has_removed || !files.is_empty() {
        vault.findings.clear();
        vault.refresh()?;
    }
    let theirs: HashSet<&String> = theirs.iter().map(|(path, _)| path).collect();
    for path in segments::list(&vault.disk)?.keys().filter(|path| !theirs.contains(path)) {
        let mut pool = Pool::default();
        segments::read_into(&mut pool, &vault.disk, path)?;
        exchange.unshared.extend(pool.transactions().filter(|id| !shared.contains(id)));
    }
    Ok(exchange)
}

/// Stages the pool's transactions, or refuses all of them.
fn admit(vault: &mut Writer, pool: &Pool, is_related: bool, damaged_segment: Option<&str>) -> Result<Intake> {
    let intake = if is_related { vault.log.take_in(pool)? } else { vault.take_in(pool)? };
    if intake.newer > 0 {
        return Err(Error::newer_format("part of the remote's log"));
    }
    if intake.incomplete > 0 {
        let lacking = format!("{} follow one that it lacks", counted(intake.incomplete, "transaction"));
        return Err(damaged(&damaged_segment.map_or(lacking, |path| format!("{path} is damaged"))));
    }
    if !is_related && intake.held.is_empty() && intake.unrelated > 0 {
        let next_step = "Give this vault a remote of its own, or get that one with `lore vault clone`";
        return Err(Error::new(Code::Conflict, "the remote holds another vault", next_step));
    }
    Ok(intake)
}

/// Stores a segment of the remote's as it is, if all of it is in the log and none of it is purged.
fn keep_segment(vault: &Writer, path: &str, bytes: &[u8], is_whole: bool) -> Result<()> {
    let mut pool = Pool::default();
    pool.add(bytes);
    match (is_whole, pool.is_within(&vault.log)?) {
        _ if pool.is_tainted(&vault.log)? => Ok(()),
        (true, true) => vault.disk.write_durably(path, bytes),
        (is_whole, _) => {
            let fault = if is_whole { "belongs to another vault" } else { "is damaged" };
            vault.context.notice(format!("The remote's {path} {fault}, and is left out. Git history keeps it."));
            Ok(())
        }
    }
}
