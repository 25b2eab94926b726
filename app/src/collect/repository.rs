//! Reads git repositories through gix, so that no program of theirs is run.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use gix::{ObjectId, Repository};
use lore_engine::{Error, Result};

use super::real_path;

/// A file's mode, in octal, and its blob.
pub(super) type TrackedFile = (String, ObjectId);

fn failed(error: impl Display) -> Error {
    Error::invalid(format!("the repository cannot be read: {error}"), "Check it with `git status`")
}

/// The repository around `given`, and the real path of its top.
pub(super) fn open(given: &Path) -> Result<(Repository, PathBuf)> {
    let not_one = || {
        Error::invalid(
            format!("{} is not in a git working tree", given.display()),
            "Use --kind directory for a plain folder",
        )
    };
    let repository = gix::discover(real_path(given)?).map_err(|_| not_one())?;
    let top = real_path(repository.workdir().ok_or_else(not_one)?)?;
    Ok((repository, top))
}

pub(super) fn head(repository: &Repository) -> Result<String> {
    let no_commit = |_| Error::invalid("the repository has no commit yet", "Commit first, or use --kind directory");
    Ok(repository.head_id().map_err(no_commit)?.to_string())
}

pub(super) fn tracked_files(repository: &Repository) -> Result<Vec<String>> {
    let index = repository.index_or_empty().map_err(failed)?;
    let mut paths: Vec<String> = index.entries().iter().map(|entry| entry.path(&index).to_string()).collect();
    // A file in conflict is listed once for each side.
    paths.dedup();
    Ok(paths)
}

/// Every file of a commit, by path.
pub(super) fn files_at(repository: &Repository, revision: &str) -> Result<BTreeMap<String, TrackedFile>> {
    let unknown = |_| {
        Error::invalid(
            format!("the repository has no revision `{revision}`"),
            "Give --revision one that `git log` shows",
        )
    };
    let tree = repository
        .rev_parse_single(revision)
        .map_err(unknown)?
        .object()
        .map_err(failed)?
        .peel_to_tree()
        .map_err(failed)?;
    let files = tree.traverse().breadthfirst.files().map_err(failed)?.into_iter().filter(|entry| !entry.mode.is_tree());
    Ok(files.map(|entry| (entry.filepath.to_string(), (format!("{:06o}", entry.mode.value()), entry.oid))).collect())
}

/// As `git diff` shows it, a submodule's content is the commit that it is at.
pub(super) fn content(repository: &Repository, (mode, id): &TrackedFile) -> Result<Vec<u8>> {
    match mode.as_str() {
        "160000" => Ok(format!("Subproject commit {id}\n").into()),
        _ => Ok(repository.find_blob(*id).map_err(failed)?.take_data()),
    }
}
