//! What a vault that has never synced takes from its remote: the branch, and the kind of hash.

use std::fs;
use std::path::Path;
use std::time::Duration;

use lore_engine::{Code, Error, Result};

use super::{Git, Repository};

pub(crate) const DEFAULT_BRANCH: &str = "main";

fn branches_at(git: &Git, url: &str) -> Result<String> {
    git.line(&["ls-remote", "--symref", "--", url, "HEAD", "refs/heads/*"])
}

/// `sha1` or `sha256`.
fn hash_of(git: &Git) -> Result<String> {
    git.line(&["rev-parse", "--show-object-format"])
}

/// `main` if it is listed, and else the default branch, or the only one.
fn usual_among(listed: &str) -> &str {
    let branches = Vec::from_iter(listed.lines().filter_map(|line| Some(line.split_once("\trefs/heads/")?.1)));
    let default = listed.lines().find_map(|line| line.strip_prefix("ref: refs/heads/")?.strip_suffix("\tHEAD"));
    let only = branches.first().copied().filter(|_| branches.len() == 1);
    default.or(only).filter(|_| !branches.contains(&DEFAULT_BRANCH)).unwrap_or(DEFAULT_BRANCH)
}

pub(crate) fn usual_branch_at(folder: &Path, url: &str, deadline: Option<Duration>) -> Result<String> {
    Ok(usual_among(&branches_at(&Git::at(folder).within(deadline), url)?).into())
}

impl Repository {
    /// Fits a repository that holds nothing yet to its remote. `may_change_branch` if the user has named none.
    pub(crate) fn fitted(self, root: &Path, may_change_branch: bool, deadline: Option<Duration>) -> Result<Self> {
        let Some(url) = self.url().filter(|_| !self.folder.join("index").exists()) else { return Ok(self) };
        if !self.git.line(&["for-each-ref", "--count=1"])?.is_empty() {
            return Ok(self);
        }
        let listed = branches_at(&self.git.clone().within(deadline), &self.remote)?;
        let branch =
            if may_change_branch && self.branch == DEFAULT_BRANCH { usual_among(&listed) } else { &self.branch };
        let hash = self.hash_at(root, url, &listed, deadline)?;
        if hash != hash_of(&self.git)? && self.folder == root.join(".git") {
            self.start_again(root, &hash, branch)?;
        }
        let fitted = Self::of_or_new(root, &self.remote, branch)?;
        fitted.settle_on_branch(root).map(|()| fitted)
    }

    /// Git cannot push from one kind of hash to another.
    pub(crate) fn refuse_other_hash(&self, root: &Path, url: &str, deadline: Option<Duration>) -> Result<()> {
        let (ours, listed) = (hash_of(&self.git)?, branches_at(&self.git.clone().within(deadline), url)?);
        let theirs = self.hash_at(root, url, &listed, deadline)?;
        if ours == theirs || !self.folder.join("index").exists() {
            return Ok(());
        }
        let cause = format!("{url} uses {theirs}, and the vault's repository uses {ours}");
        Err(Error::new(
            Code::Conflict,
            cause,
            format!("Nothing is changed. Make the remote with --object-format={ours}"),
        ))
    }

    /// `listed` are its branches. If it has none, only a clone shows its kind of hash.
    fn hash_at(&self, root: &Path, url: &str, listed: &str, deadline: Option<Duration>) -> Result<String> {
        if let Some(digits) = listed.lines().find(|line| !line.starts_with("ref:")).and_then(|line| line.find('\t')) {
            return Ok(if digits == 64 { "sha256" } else { "sha1" }.into());
        }
        let copy = self.folder.join("lore-probe");
        let _ = fs::remove_dir_all(&copy);
        let cloned =
            Git::at(root).within(deadline).run(&["clone", "--quiet", "--bare", "--", url, &copy.to_string_lossy()]);
        // A plain clone lacks this repository's own settings, such as its key.
        let git = if cloned.is_ok() { Git::at(root).with("GIT_DIR", &copy) } else { self.git.clone() };
        let hash = hash_of(&git);
        let _ = fs::remove_dir_all(&copy);
        hash
    }

    /// Git changes no repository's hash, so this makes it a new one, with the settings and hooks that it had.
    fn start_again(&self, root: &Path, hash: &str, branch: &str) -> Result<()> {
        let config = self.folder.join("config").to_string_lossy().into_owned();
        for change in [["--remove-section", "extensions"], ["--unset", "core.repositoryformatversion"]] {
            // It may have neither. The temporary folder is outside the repository, which is not whole meanwhile.
            let _ = Git::at(&std::env::temp_dir()).run(&[&["config", "--file", &config], &change[..]].concat());
        }
        ["reftable", "refs"].iter().for_each(|folder| _ = fs::remove_dir_all(self.folder.join(folder)));
        fs::remove_file(self.folder.join("HEAD")).map_err(|error| Error::storage("write", &self.folder, &error))?;
        Git::at(root).run(&["init", "--quiet", "--object-format", hash, "--initial-branch", branch, "."]).map(drop)
    }
}
