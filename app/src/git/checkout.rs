//! Reads a repository that is a source. It may be a stranger's, so none of the programs that it names is run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use lore_engine::{Error, Result};

use super::{Git, Id, TreeEntry};

/// A setting with one of these in its name can make a fetch run a program.
const RUNS_A_PROGRAM: [&str; 7] = ["command", "uploadpack", "helper", "askpass", "gitproxy", "protocol.", ".vcs"];

pub(crate) struct Checkout {
    pub git: Git,
    /// Its real path.
    pub top: PathBuf,
}

impl Checkout {
    /// The repository around `real`, which has no links in it.
    pub(crate) fn around(real: &Path) -> Result<Self> {
        let Some((top, _)) = super::repository_of(real) else {
            let cause = format!("{} is not in a git working tree", real.display());
            return Err(Error::invalid(cause, "Use --kind directory for a plain folder"));
        };
        let git = Git::at(top).set("core.fsmonitor=false").set("core.hooksPath=/dev/null");
        // This is also where git refuses another user's repository, unless `safe.directory` has it.
        let found = git.run(&["rev-parse", "--git-dir"]);
        let unreadable = |error: Error| {
            Error::invalid(format!("the repository cannot be read: {}", error.cause), "Check it with `git status`")
        };
        found.map_err(unreadable)?;
        let settings = git.line(&["config", "--list", "--name-only", "--show-scope"]).map_err(unreadable)?;
        let mut own = settings.lines().filter(|line| line.starts_with("local") || line.starts_with("worktree"));
        // A blobless clone fetches what it lacks.
        let may_fetch = !own.any(|name| RUNS_A_PROGRAM.iter().any(|sign| name.contains(sign)));
        Ok(Self { git: if may_fetch { git } else { git.with("GIT_ALLOW_PROTOCOL", "") }, top: top.into() })
    }

    pub(crate) fn head(&self) -> Result<Id> {
        let no_commit = |_| Error::invalid("the repository has no commit yet", "Commit first, or use --kind directory");
        self.git.line(&["rev-parse", "--verify", "HEAD"]).map_err(no_commit)
    }

    pub(crate) fn tracked_files(&self) -> Result<Vec<String>> {
        let mut paths = self.git.tracked(&[])?;
        // A file in conflict is listed once for each side.
        paths.dedup();
        Ok(paths)
    }

    /// Every file, link and submodule of a commit, by path.
    pub(crate) fn files_at(&self, revision: &str) -> Result<BTreeMap<String, TreeEntry>> {
        let unknown = |_| {
            let cause = format!("the repository has no revision `{revision}`");
            Error::invalid(cause, "Give --revision one that `git log` shows")
        };
        let id = self.git.line(&["rev-parse", "--verify", "--end-of-options", revision]).map_err(unknown)?;
        Ok(self.git.entries(&id, &[]).map_err(unknown)?.into_iter().collect())
    }

    /// As `git diff` shows it, a submodule's content is the commit that it is at.
    pub(crate) fn contents(&self, entries: &[Option<&TreeEntry>]) -> Result<Vec<Option<Vec<u8>>>> {
        let is_blob = |entry: &&TreeEntry| entry.mode != "160000";
        let blobs = self.git.blobs(entries.iter().map(|entry| entry.filter(is_blob)).collect()).map_err(|error| {
            let cause = format!("the repository lacks the content of a file: {}", error.cause);
            Error::invalid(cause, "In a partial clone, run `git diff` on those commits once, to fetch it")
        })?;
        let of_submodule = |entry: &TreeEntry| format!("Subproject commit {}\n", entry.id).into_bytes();
        Ok(blobs.into_iter().zip(entries).map(|(blob, entry)| blob.or(entry.map(of_submodule))).collect())
    }
}
