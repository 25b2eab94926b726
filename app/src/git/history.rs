//! Leaving a remote, and all history, behind.

use std::fs;
use std::time::Duration;

use lore_engine::Result;

use super::{Id, Repository};

/// Where the branch of a remote is kept while it is only being looked at.
const VISITOR: &str = "refs/lore/visitor";

impl Repository {
    /// Whether the remote at `url` has no branch or tag at all.
    pub(crate) fn is_empty_at(&self, url: &str, deadline: Option<Duration>) -> Result<bool> {
        Ok(self.git.clone().within(deadline).line(&["ls-remote", "--", url])?.is_empty())
    }

    /// The tip of our branch at `url`, if it has that branch.
    pub(crate) fn visit(&self, url: &str, deadline: Option<Duration>) -> Result<Option<Id>> {
        let (git, branch) = (self.git.clone().within(deadline), format!("refs/heads/{}", self.branch));
        if git.line(&["ls-remote", "--", url, &branch])?.is_empty() {
            return Ok(None);
        }
        git.run(&["fetch", "--quiet", "--no-tags", "--", url, &format!("+{branch}:{VISITOR}")])?;
        let tip = git.line(&["rev-parse", VISITOR])?;
        git.run(&["update-ref", "-d", VISITOR]).map(|_| Some(tip))
    }

    fn references(&self) -> Result<Vec<String>> {
        Ok(self.git.line(&["for-each-ref", "--format=%(refname)"])?.lines().map(String::from).collect())
    }

    /// The user's other branches, their tags and their stash.
    pub(crate) fn other_work(&self) -> Result<Vec<String>> {
        let (own, mut references) = (format!("refs/heads/{}", self.branch), self.references()?);
        references.retain(|name| ![&own, VISITOR].contains(&name.as_str()) && !name.starts_with("refs/remotes/"));
        Ok(references)
    }

    /// How many commits changed anything but `ours`.
    pub(crate) fn commits_beside(&self, ours: &[&str]) -> Result<usize> {
        let [Some(head), _] = self.commits()? else { return Ok(0) };
        let others: Vec<String> = ours.iter().map(|path| format!(":(exclude){path}")).collect();
        let words = ["rev-list", &head, "--", "."].into_iter().chain(others.iter().map(String::as_str));
        Ok(self.git.line(&words.collect::<Vec<_>>())?.lines().count())
    }

    /// Removes every commit and what only they hold. The settings, the hooks and the user's own files stay.
    /// `ours` are the paths that the next sync adds again.
    pub(crate) fn drop_history(&self, ours: &[&str]) -> Result<()> {
        let [head, _] = self.commits()?;
        // What the user has only staged stays so.
        let is_theirs = |path: &str| !ours.contains(&path.split('/').next().unwrap_or(path));
        let staged = self.git.staged_changes(head.as_deref())?.into_iter().filter(|change| is_theirs(&change.path));
        let as_committed: Vec<_> = staged.map(|change| (change.path, change.old)).collect();
        let deletions: String = self.references()?.iter().map(|name| format!("delete {name}\n")).collect();
        self.git.feed(&["update-ref", "--no-deref", "--stdin"], deletions.as_bytes())?;
        self.git.set_entries(&Vec::from_iter(self.git.tracked(ours)?.into_iter().map(|path| (path, None))))?;
        let is_new = |path: &String| as_committed.iter().any(|(staged, old)| staged == path && old.is_none());
        if !self.git.tracked(&[])?.iter().all(is_new) {
            self.move_branch(&self.commit(None, &as_committed, "chore(lore): start a new history")?)?;
        }
        for name in ["ORIG_HEAD", "FETCH_HEAD"] {
            let _ = fs::remove_file(self.folder.join(name));
        }
        self.git.run(&["reflog", "expire", "--expire=now", "--all"])?;
        self.git.run(&["gc", "--quiet", "--prune=now"]).map(drop)
    }
}
