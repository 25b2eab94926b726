//! Git around the vault. What every command must know is read from its files here; the rest runs the user's `git`.

pub(crate) mod address;
mod checkout;
mod history;
mod objects;
mod program;
mod pushing;
mod recent;
mod remote;
mod repository;

use std::fs;
use std::path::{Path, PathBuf};

pub(crate) use self::checkout::Checkout;
pub(crate) use self::objects::{FileChange, Id, TreeEntry};
pub(crate) use self::program::Git;
pub(crate) use self::pushing::Refusal;
pub(crate) use self::remote::{DEFAULT_BRANCH, usual_branch_at};
pub(crate) use self::repository::Repository;

/// In the git folder: the branch that the vault syncs on.
const SYNC_BRANCH: &str = "lore-branch";

fn git_folder(root: &Path) -> Option<PathBuf> {
    let (folder, dot_git) =
        root.ancestors().map(|folder| (folder, folder.join(".git"))).find(|(_, path)| path.exists())?;
    // In a worktree or a submodule, `.git` is a file that points at the folder.
    match fs::read_to_string(&dot_git) {
        Ok(pointer) => Some(folder.join(pointer.strip_prefix("gitdir:")?.trim())),
        Err(_) => Some(dot_git),
    }
}

/// The top of the repository that `folder` is in, and its name. A worktree has the name of the one that it belongs to.
pub(crate) fn repository_of(folder: &Path) -> Option<(&Path, String)> {
    let (top, git) = (folder.ancestors().find(|above| above.join(".git").exists())?, git_folder(folder)?);
    let shared = fs::read_to_string(git.join("commondir"))
        .ok()
        .and_then(|shared| dunce::canonicalize(git.join(shared.trim())).ok());
    let named = shared
        .as_deref()
        .and_then(|shared| if shared.file_name()?.to_str()?.starts_with('.') { shared.parent() } else { Some(shared) });
    let name = named.unwrap_or(top).file_name()?.to_string_lossy();
    Some((top, name.strip_suffix(".git").filter(|name| !name.is_empty()).unwrap_or(&name).into()))
}

/// Whether git is changing the files of the repository that `folder` is in, as in a checkout.
pub(crate) fn is_at_work(folder: &Path) -> bool {
    git_folder(folder).is_some_and(|git| git.join("index.lock").exists())
}

/// Whether a merge or a rebase has stopped halfway, so that the files are nobody's edit.
pub(crate) fn is_mid_merge(root: &Path) -> bool {
    let signs = ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply"];
    // With reftables, only its message shows a cherry-pick or a revert.
    let has_a_message = |git: &Path| git.join("reftable").exists() && git.join("MERGE_MSG").exists();
    git_folder(root).is_some_and(|git| signs.iter().any(|sign| git.join(sign).exists()) || has_a_message(&git))
}

/// The branch that is checked out, even if it has no commit yet.
fn branch(root: &Path) -> Option<String> {
    let folder = git_folder(root)?;
    let head = fs::read_to_string(folder.join("HEAD")).ok()?;
    match head.trim().strip_prefix("ref: refs/heads/")? {
        // With reftables HEAD is a stub that names this, and only git can say more.
        ".invalid" => Git::at(root).line(&["symbolic-ref", "--quiet", "--short", "HEAD"]).ok(),
        name => Some(name.into()),
    }
}

/// The branch that the vault's own repository last synced on.
pub(crate) fn sync_branch(root: &Path) -> Option<String> {
    let git = git_folder(root).filter(|_| root.join(".git").exists())?;
    fs::read_to_string(git.join(SYNC_BRANCH)).ok().map(|name| name.trim().into())
}

/// Whether the files are those of another branch or an old commit, and so nobody's edit.
pub(crate) fn is_off_branch(root: &Path) -> bool {
    match sync_branch(root) {
        Some(synced) => branch(root) != Some(synced),
        // A submodule is always on a commit, and its `.git` is a file.
        None => root.join(".git/HEAD").is_file() && branch(root).is_none(),
    }
}

/// The commit that is checked out, if there is one.
pub(crate) fn head(root: &Path) -> Option<String> {
    let git = git_folder(root)?;
    let head = fs::read_to_string(git.join("HEAD")).ok()?;
    let Some(branch) = head.trim().strip_prefix("ref: ") else { return Some(head.trim().into()) };
    if branch == "refs/heads/.invalid" {
        return Git::at(root).line(&["rev-parse", "--verify", "--quiet", "HEAD"]).ok();
    }
    let shared = git.join(fs::read_to_string(git.join("commondir")).unwrap_or_default().trim());
    let packed = || {
        let refs = fs::read_to_string(shared.join("packed-refs")).ok()?;
        refs.lines().find_map(|line| line.split_once(' ').filter(|(_, name)| *name == branch)).map(|(id, _)| id.into())
    };
    fs::read_to_string(shared.join(branch)).ok().map(|id| id.trim().into()).or_else(packed)
}
