//! The repository whose top is the vault: its remotes, its one branch, and the commits that sync makes on it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use lore_engine::{Code, Error, Result};

use super::{Git, Id, SYNC_BRANCH, TreeEntry, address};

/// In the git folder, for a tree that is not the index's.
pub(super) const SPARE_INDEX: &str = "lore-index";

pub(crate) struct Repository {
    pub git: Git,
    pub remote: String,
    pub branch: String,
    pub(super) folder: PathBuf,
    settings: BTreeMap<String, String>,
}

impl Repository {
    /// `None` unless the vault is the top of a repository. One around it is someone else's.
    pub(crate) fn of(root: &Path, remote: &str, branch: &str) -> Result<Option<Self>> {
        address::check_name(remote, "remote").and(address::check_name(branch, "branch"))?;
        let Some(folder) = super::git_folder(root).filter(|_| root.join(".git").exists()) else { return Ok(None) };
        // Git checks whose a repository is only when it finds it by itself.
        Git::at(root).run(&["rev-parse", "--git-dir"])?;
        // Named outright, since git would pass over a broken one and find the repository around it.
        let git = Git::at(root).with("GIT_DIR", &folder).with("GIT_WORK_TREE", root);
        // A key with no value is on.
        let setting = |field: &String| {
            let (key, value) = field.split_once('\n').unwrap_or((field, "true"));
            (key.to_owned(), value.to_owned())
        };
        let settings = git.fields(&["config", "--list", "-z"])?.iter().map(setting).collect();
        Ok(Some(Self { git, remote: remote.into(), branch: branch.into(), folder, settings }))
    }

    pub(crate) fn of_or_new(root: &Path, remote: &str, branch: &str) -> Result<Self> {
        if Self::of(root, remote, branch)?.is_none() {
            Git::at(root).run(&["init", "--quiet", "--initial-branch", branch, "."])?;
        }
        Self::of(root, remote, branch)?.ok_or_else(|| Error::internal("a new repository is not there"))
    }

    /// Line ends stay as they are, which a vault from Lore 0.6 has no attributes to ask for.
    pub(crate) fn clone_into(
        folder: &Path,
        url: &str,
        remote: &str,
        branch: &str,
        deadline: Option<Duration>,
    ) -> Result<()> {
        let args = [
            "clone",
            "--quiet",
            "-c",
            "core.autocrlf=false",
            "--single-branch",
            "--origin",
            remote,
            "--branch",
            branch,
        ];
        Git::at(folder).within(deadline).run(&[&args[..], &["--", url, "."]].concat()).map(drop)
    }

    /// Each one's name and URL.
    pub(crate) fn remotes(&self) -> impl Iterator<Item = (&str, &str)> {
        self.settings
            .iter()
            .filter_map(|(key, url)| Some((key.strip_prefix("remote.")?.strip_suffix(".url")?, url.as_str())))
    }

    pub(crate) fn url(&self) -> Option<&str> {
        self.remotes().find(|(name, _)| *name == self.remote).map(|(_, url)| url)
    }

    pub(crate) fn push_url(&self) -> Option<&str> {
        self.settings.get(&format!("remote.{}.pushurl", self.remote)).map(String::as_str)
    }

    pub(crate) fn set_url(&self, url: &str) -> Result<()> {
        self.git
            .run(&["remote", if self.url().is_some() { "set-url" } else { "add" }, "--", &self.remote, url])
            .map(drop)
    }

    pub(super) fn local_ref(&self) -> String {
        format!("refs/heads/{}", self.branch)
    }

    fn remote_ref(&self) -> String {
        format!("refs/remotes/{}/{}", self.remote, self.branch)
    }

    /// The branch's commit here, and on the remote as last fetched.
    pub(crate) fn commits(&self) -> Result<[Option<Id>; 2]> {
        let names = [self.local_ref(), self.remote_ref()];
        let listed = self.git.line(&["for-each-ref", "--format=%(refname) %(objectname)", &names[0], &names[1]])?;
        Ok(names
            .map(|name| listed.lines().find_map(|line| line.strip_prefix(&name)?.strip_prefix(' ').map(String::from))))
    }

    /// Refuses to work on any other branch, and remembers this one. A repository with no commit is moved to it.
    pub(crate) fn settle_on_branch(&self, root: &Path) -> Result<()> {
        if super::branch(root).as_ref() != Some(&self.branch) {
            if self.git.run(&["rev-parse", "--verify", "--quiet", "HEAD"]).is_ok() {
                let next_step = format!("Run `git switch {}` in the vault, or pass --branch", self.branch);
                return Err(Error::new(
                    Code::Conflict,
                    format!("the vault is not on the branch {}", self.branch),
                    next_step,
                ));
            }
            self.git.run(&["symbolic-ref", "HEAD", &self.local_ref()])?;
        }
        if super::sync_branch(root).as_ref() != Some(&self.branch) {
            let path = self.folder.join(SYNC_BRANCH);
            fs::write(&path, &self.branch).map_err(|error| Error::storage("write", &path, &error))?;
        }
        for (key, value) in [("remote", self.remote.clone()), ("merge", self.local_ref())] {
            let key = format!("branch.{}.{key}", self.branch);
            (!self.settings.contains_key(&key)).then(|| self.git.run(&["config", &key, &value])).transpose()?;
        }
        Ok(())
    }

    /// For after a sync that was killed. Its git may have died with it, or may be finishing.
    pub(crate) fn clear_stale_locks(&self) {
        let names =
            ["index", "HEAD", "config", "packed-refs", "reftable/tables.list", &self.local_ref(), &self.remote_ref()]
                .map(String::from);
        let locks = names.map(|name| self.folder.join(name + ".lock"));
        for _ in (0..100).take_while(|_| locks.iter().any(|lock| lock.exists())) {
            std::thread::sleep(Duration::from_millis(20));
        }
        locks.iter().for_each(|lock| _ = fs::remove_file(lock));
    }

    pub(crate) fn fetch(&self, deadline: Option<Duration>) -> Result<()> {
        // A pattern, since naming a branch that the remote lacks is an error that only its wording tells apart.
        let refspec = format!("+{}*:{}*", self.local_ref(), self.remote_ref());
        let args = ["fetch", "--quiet", "--prune", "--no-tags", "--no-recurse-submodules", &self.remote, &refspec];
        self.git.clone().within(deadline).run(&args).map(drop)
    }

    /// Commits the index, with `exceptions` in place of what it has for their paths.
    pub(crate) fn commit(
        &self,
        parent: Option<&str>,
        exceptions: &[(String, Option<TreeEntry>)],
        message: &str,
    ) -> Result<Id> {
        let (mut git, copy) = (self.git.clone(), self.folder.join(SPARE_INDEX));
        if !exceptions.is_empty() {
            let _ = fs::remove_file(copy.with_extension("lock"));
            fs::copy(self.folder.join("index"), &copy).map_err(|error| Error::storage("write", &copy, &error))?;
            git = git.with("GIT_INDEX_FILE", &copy);
            git.set_entries(exceptions)?;
        }
        let tree = git.line(&["write-tree"])?;
        let _ = fs::remove_file(copy);
        self.commit_tree(&tree, parent, message)
    }

    pub(super) fn commit_tree<'a>(
        &self,
        tree: &str,
        parents: impl IntoIterator<Item = &'a str>,
        message: &str,
    ) -> Result<Id> {
        let mut git = self.git.clone();
        for (key, fallback, variables) in [
            ("user.name", "lore", ["GIT_AUTHOR_NAME", "GIT_COMMITTER_NAME"]),
            ("user.email", "lore@localhost", ["GIT_AUTHOR_EMAIL", "GIT_COMMITTER_EMAIL"]),
        ] {
            let unset = variables
                .into_iter()
                .filter(|name| !self.settings.contains_key(key) && std::env::var_os(name).is_none());
            git = unset.fold(git, |git, name| git.with(name, fallback));
        }
        let mut args = vec!["commit-tree", "-m", message];
        args.extend(parents.into_iter().flat_map(|parent| ["-p", parent]));
        let is_on = |value: &&String| ["true", "yes", "on", "1"].contains(&&*value.to_lowercase());
        args.extend(self.settings.get("commit.gpgsign").filter(is_on).map(|_| "-S"));
        git.line(&[&args[..], &[tree]].concat())
    }

    /// What a first sync adds goes straight into one pack, and not into a file for each object.
    pub(crate) fn adding(&self) -> Git {
        let git = self.git.clone();
        if self.folder.join("index").exists() { git } else { git.set("core.bigFileThreshold=1") }
    }

    /// Each sync stores the folders' listings whole, so git's own limit of 6,700 loose objects is too late.
    pub(crate) fn pack_if_due(&self) {
        let git = self.git.clone().set("gc.autoDetach=false");
        let git = if self.settings.contains_key("gc.auto") { git } else { git.set("gc.auto=256") };
        // It only saves room.
        let _ = git.run(&["gc", "--auto", "--quiet"]);
    }

    pub(crate) fn move_branch(&self, commit: &str) -> Result<()> {
        self.git.run(&["update-ref", "-m", "lore sync", &self.local_ref(), commit]).map(drop)
    }

    /// How many commits are only in the first, and how many only in the second.
    pub(crate) fn count_apart(&self, [here, there]: &[Option<Id>; 2]) -> Result<[usize; 2]> {
        let only = |within: &Option<Id>, outside: &Option<Id>| {
            let Some(within) = within else { return Ok(0) };
            let range = outside.as_ref().map_or(within.clone(), |outside| format!("{outside}..{within}"));
            self.git.line(&["rev-list", "--count", &range]).map(|count| count.parse().unwrap_or(0))
        };
        Ok([only(here, there)?, only(there, here)?])
    }
}
