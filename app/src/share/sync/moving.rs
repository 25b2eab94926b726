//! `vault move`: takes the vault to a new remote, and leaves the old git history behind with all that was purged.

use lore_engine::log::Pool;
use lore_engine::{Code, Error, Result};
use lore_projections::disk::Disk;
use lore_projections::segments;

use super::remotes::RemoteBranch;
use super::{Commits, KNOWLEDGE, LOCK, SETTINGS, Synced, outgoing, ready_repository, round, sync};
use crate::context::Context;
use crate::git::{Repository, address};
use crate::reply::Appended;
use crate::vault::{Lock, Snapshot, Writer, check_format};

/// The first device finds the new remote empty. Each other one finds the vault there, and joins it.
pub fn move_to(
    context: &Context,
    target: &RemoteBranch,
    url: &str,
    allow_sensitive: bool,
    accepts_loss: bool,
) -> Result<Appended<Synced>> {
    let (url, disk) = (address::checked_url(url)?, Disk::new(&context.find_vault()?));
    check_format(&disk)?;
    let lock = Lock::wait_at(&disk, LOCK, &context.operation)?;
    let repository = Repository::of_or_new(disk.root(), &target.remote, &target.branch(disk.root()))?;
    repository.settle_on_branch(disk.root())?;
    if let [first, ..] = &repository.other_work()?[..] {
        let cause = format!("the vault's repository has {first}, which would keep the old history or be lost with it");
        return Err(Error::new(Code::Conflict, cause, "Delete it with git, then run the command again"));
    }
    let ours = [&SETTINGS[..], &KNOWLEDGE].concat();
    if !accepts_loss && repository.commits_beside(&ours)? > 1 {
        let cause = "the vault's repository has the history of other files too, which would be lost";
        return Err(Error::new(Code::Conflict, cause, "Clone it elsewhere to keep that, then add --yes"));
    }
    repository.refuse_other_hash(disk.root(), &url, context.timeout)?;
    refuse_unless_new(context, &repository, &url)?;
    if !allow_sensitive {
        let vault = Snapshot::open_at(context, disk.root())?;
        let all = vault.log.entries(usize::MAX)?.into_iter().map(|entry| entry.position.id);
        outgoing::refuse_secret_sources(&vault, all)?;
    }

    if let Some(old) = repository.url().filter(|old| *old != url).map(address::without_credentials) {
        // What only the old remote has must come along. Nothing is pushed there.
        if let Err(error) = repository.fetch(context.timeout) {
            if !accepts_loss {
                let next_step = "Nothing is changed. If that remote is gone for good, add --yes".into();
                return Err(Error { next_step, ..error });
            }
        } else {
            let repository = ready_repository(&disk, target, lock.was_abandoned)?;
            round(
                &mut Writer::open_at(context, disk.root())?,
                &repository,
                &Commits::of(&repository)?,
                allow_sensitive,
            )?;
        }
        context.notice(format!(
            "{old} still holds the old history. Run this command on each other device, and then delete that remote."
        ));
    }
    repository.set_url(&url)?;
    repository.drop_history(&ours)?;
    drop(lock);
    sync(context, target, allow_sensitive)
}

fn refuse_unless_new(context: &Context, repository: &Repository, url: &str) -> Result<()> {
    if repository.is_empty_at(url, context.timeout)? {
        return Ok(());
    }
    let refusal = |what: &str| {
        let next_step = "Give a new, empty repository, or the one that another device has moved to";
        Error::new(Code::Conflict, format!("{url} {what}"), next_step)
    };
    let git = &repository.git;
    let tip = repository.visit(url, context.timeout)?.ok_or_else(|| refusal("is not empty"))?;
    if repository.commits()?.iter().flatten().any(|known| git.merge_base(known, &tip).is_some()) {
        return Err(refusal("has this vault's present history"));
    }
    let (files, mut pool) = (git.files(&tip, &[segments::FOLDER])?, Pool::default());
    for segment in git.contents(files.iter().map(|(_, entry)| Some(entry)))?.into_iter().flatten() {
        pool.add(&segment);
    }
    if pool.is_of(&Snapshot::open(context)?.log)? {
        Ok(())
    } else {
        Err(refusal("holds something other than this vault"))
    }
}
