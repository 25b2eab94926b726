//! `vault sync`: git carries the segments, the log merges them, and the files are rendered from the result.
//!
//! The vault is locked while a round reconciles it with one commit of the remote, and never during a transfer.

pub(super) mod attachments;
mod incoming;
mod migrated_apart;
pub mod moving;
mod outgoing;
pub mod remotes;
pub(super) mod settings;
mod too_large;

use std::time::Duration;

use lore_engine::{Code, Error, Hash, Result};
use lore_projections::disk::Disk;
use lore_projections::reports::{Audit, Validation};
use serde::Serialize;
use serde_json::json;

use self::remotes::{GitState, RemoteBranch};
use crate::context::Context;
use crate::context::clock::{now, random_number};
use crate::git::{self, FileChange, Id, Refusal, Repository, address};
use crate::reply::Appended;
use crate::vault::{Lock, Writer, check_format};

const LOCK: &str = ".lore/sync.lock";
/// How often a push may lose a race to another device.
const MAX_ROUNDS: u64 = 12;
const SETTINGS: [&str; 5] = ["lore.yaml", ".gitignore", ".gitattributes", ".loreignore", "schema"];
const KNOWLEDGE: [&str; 3] = ["wiki", "raw/sources", lore_projections::segments::FOLDER];
const DEVICE_FILES: [&str; 3] = [".lore", "log/events.redb", "log/device"];

/// Whose a path in the repository is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Owner {
    Settings,
    Log,
    /// It must never travel.
    Device,
    /// Such as a README. It is kept as the remote has it.
    User,
}

impl Owner {
    fn of(path: &str) -> Self {
        let under =
            |path: &str, top: &str| path.strip_prefix(top).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
        let is_plain = !(path.contains("/.") || cfg!(windows) && path.contains(['\\', ':']));
        match () {
            () if DEVICE_FILES.iter().any(|top| under(&path.to_lowercase(), top)) => Self::Device,
            () if is_plain && SETTINGS.iter().any(|top| under(path, top)) => Self::Settings,
            () if is_plain && KNOWLEDGE.iter().any(|top| under(path, top)) => Self::Log,
            () => Self::User,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum SyncAction {
    UpToDate,
    Pushed,
    FastForwarded,
    Merged,
}

#[derive(Serialize)]
pub struct Synced {
    #[serde(flatten)]
    pub state: GitState,
    pub action: SyncAction,
    /// How many transactions came in, and how many went out.
    pub received: usize,
    pub sent: usize,
    /// How many flags `review list` has.
    pub review: usize,
    validation: Validation,
    audit: Audit,
}

/// Where the branch stands, here and on the remote.
struct Commits {
    head: Option<Id>,
    tip: Option<Id>,
    /// What they have in common, if they have anything.
    base: Option<Id>,
}

impl Commits {
    fn of(repository: &Repository) -> Result<Self> {
        let [head, tip] = repository.commits()?;
        let base = head.as_ref().zip(tip.as_ref()).and_then(|(head, tip)| repository.git.merge_base(head, tip));
        Ok(Self { head, tip, base })
    }
}

/// What one round made of the remote's tip.
struct Round {
    to_push: Option<Id>,
    has_taken: bool,
    received: usize,
    sent: usize,
    review: usize,
    transaction: Option<Hash>,
    /// Files that differ from what was committed for them.
    withheld: Vec<String>,
    audit: Audit,
}

pub fn sync(context: &Context, target: &RemoteBranch, allow_sensitive: bool) -> Result<Appended<Synced>> {
    let disk = Disk::new(&context.find_vault()?);
    check_format(&disk)?;
    let lock = Lock::wait_at(&disk, LOCK, &context.operation)?;
    let repository = ready_repository(&disk, target, lock.was_abandoned)?;
    let repository = repository.fitted(disk.root(), target.branch.is_none(), context.timeout)?;
    repository.fetch(context.timeout)?;
    let (mut has_taken, mut received, mut transaction) = (false, 0, None);
    for number in 1.. {
        let commits = Commits::of(&repository)?;
        let round = round(&mut Writer::open_at(context, disk.root())?, &repository, &commits, allow_sensitive)?;
        (has_taken, received, transaction) =
            (has_taken || round.has_taken, received + round.received, round.transaction.or(transaction));
        let push = |commit: &Id| repository.push(commit, commits.tip.as_deref(), context.timeout);
        if let Some(Err(refusal)) = round.to_push.as_ref().map(push) {
            let refusal = match refusal {
                Refusal::Other(error) => error,
                Refusal::TooLarge(paths, error) => {
                    too_large::leave_out(context, &disk, &paths, error)?;
                    continue;
                }
            };
            // Devices that lost the same race must not all come back at once.
            std::thread::sleep(Duration::from_millis(random_number()? % (40 * number)));
            match repository.fetch(context.timeout).and_then(|()| repository.commits()) {
                Ok([_, tip]) if tip != commits.tip && number < MAX_ROUNDS => continue,
                _ => return Err(refusal),
            }
        }
        if has_taken || round.to_push.is_some() {
            repository.pack_if_due();
        }
        let action = match (has_taken, round.to_push.is_some()) {
            (false, false) => SyncAction::UpToDate,
            (false, true) => SyncAction::Pushed,
            (true, false) => SyncAction::FastForwarded,
            (true, true) => SyncAction::Merged,
        };
        let Round { sent, review, withheld, audit, .. } = round;
        let (state, validation) = (GitState::in_step(disk.root(), &repository, withheld), audit.validation.clone());
        return Ok(Appended {
            reply: Synced { state, action, received, sent, review, validation, audit },
            transaction,
        });
    }
    Err(Error::internal("sync ran out of rounds"))
}

fn ready_repository(disk: &Disk, target: &RemoteBranch, was_killed: bool) -> Result<Repository> {
    let repository =
        target.repository(disk.root())?.filter(|repository| repository.url().is_some()).ok_or_else(|| {
            let next_step = format!("Run `lore vault remote add {} <url>`", target.remote);
            Error::new(Code::VaultNotFound, format!("the vault has no remote named {}", target.remote), next_step)
        })?;
    repository.url().into_iter().chain(repository.push_url()).try_for_each(address::refuse_credentials)?;
    if git::is_mid_merge(disk.root()) {
        return Err(Error::new(
            Code::Conflict,
            "a git merge or rebase is unfinished in the vault",
            "Abort it; sync merges by itself",
        ));
    }
    if was_killed {
        repository.clear_stale_locks();
    }
    repository.settle_on_branch(disk.root())?;
    let tracked = repository.git.tracked(&DEVICE_FILES)?;
    if !tracked.is_empty() {
        let next_step = format!("Run `git rm -r --cached --ignore-unmatch {}` in the vault", DEVICE_FILES.join(" "));
        let error = Error::new(Code::ValidationFailed, "git tracks files that belong to this device alone", next_step);
        return Err(error.with_details(json!({"tracked_paths": tracked})));
    }
    Ok(repository)
}

fn round(vault: &mut Writer, repository: &Repository, commits: &Commits, allow_sensitive: bool) -> Result<Round> {
    vault.refuse_if_newer()?;
    let (git, Commits { head, tip, base }) = (&repository.git, commits);
    let (parent, to_restore) = users_files(vault, repository, commits)?;
    let (head_before, remote_changes) =
        (vault.log.head()?, if tip.is_some() { git.changes(base.as_deref(), tip.as_deref())? } else { Vec::new() });
    let mut exchange = incoming::take_in(vault, git, commits, &remote_changes)?;
    let has_new_settings = settings::merge(vault, git, &remote_changes, base.is_some())?;
    let staged = outgoing::stage(vault, &repository.adding(), tip.as_deref(), &mut exchange)?;
    let audit = outgoing::check(vault, &staged, &exchange, allow_sensitive)?;

    // What the user has staged of their own files stays staged, and out of the commit.
    let baseline = parent.as_ref().or(head.as_ref());
    let apart = if baseline == tip.as_ref() { None } else { Some(git.staged_changes(baseline.map(String::as_str))?) };
    let is_users = |change: &&FileChange| Owner::of(&change.path) == Owner::User;
    let exceptions: Vec<_> = apart
        .as_ref()
        .unwrap_or(&staged.changes)
        .iter()
        .filter(is_users)
        .map(|change| (change.path.clone(), change.old.clone()))
        .collect();
    let has_news = parent != *tip || !staged.changes.iter().all(|change| is_users(&change));
    let message = format!("chore(lore): sync {}", now());
    let to_push = has_news.then(|| repository.commit(parent.as_deref(), &exceptions, &message)).transpose()?;
    if let Some(commit) = to_push.as_ref().or(tip.as_ref()).filter(|commit| Some(*commit) != head.as_ref()) {
        (!to_restore.is_empty())
            .then(|| git.restore(commit, &to_restore.iter().map(String::as_str).collect::<Vec<_>>()))
            .transpose()?;
        repository.move_branch(commit)?;
    }
    Ok(Round {
        to_push,
        has_taken: exchange.has_news || has_new_settings || !to_restore.is_empty(),
        received: exchange.received,
        sent: exchange.unshared.len(),
        review: lore_engine::provenance::all_flags(&vault.log)?.len(),
        transaction: vault.log.head()?.filter(|head| Some(*head) != head_before),
        withheld: staged.withheld,
        audit,
    })
}

/// The parent for the commit, and the user's own files that the remote has changed.
///
/// The parent is the remote's tip, so that history from before a purge is never sent again. Only commits that hold
/// files of the user's, or that are the first to go to a new remote, are built upon instead.
fn users_files(
    vault: &Writer,
    repository: &Repository,
    Commits { head, tip, base }: &Commits,
) -> Result<(Option<Id>, Vec<String>)> {
    let (git, may_keep_history) = (&repository.git, !vault.log.has_purges() && (tip.is_none() || base == tip));
    if tip.is_none() {
        return Ok((head.clone().filter(|_| may_keep_history), Vec::new()));
    }
    let users = |from: &Option<Id>, to: &Option<Id>| {
        let paths = git.changes(from.as_deref(), to.as_deref())?.into_iter().map(|change| change.path);
        Ok::<Vec<_>, Error>(paths.filter(|path| Owner::of(path) == Owner::User).collect())
    };
    let differing = users(head, tip)?;
    if differing.is_empty() {
        return Ok((tip.clone(), differing));
    }
    let committed_here = users(base, head)?.into_iter().find(|path| differing.contains(path));
    if committed_here.is_some() && may_keep_history {
        return Ok((head.clone(), Vec::new()));
    }
    match committed_here.or(git.changed_paths(&[])?.into_iter().find(|path| differing.contains(path))) {
        None => Ok((tip.clone(), differing)),
        Some(path) => Err(Error::new(
            Code::Conflict,
            format!("{path} is not one of the vault's files, and your version of it is not the remote's"),
            "Pull and push it with git, or move it out of the vault; then sync again",
        )),
    }
}
