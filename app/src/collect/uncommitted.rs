//! The work in a repository that is not committed yet, or that just was, as a diff that is safe to show an agent.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use lore_engine::text::decode;
use lore_engine::{Error, Result, secrets};
use serde::Serialize;

use super::{Gates, diff, read_limited, real_path};
use crate::git::Checkout;

const JUST_NOW: Duration = Duration::from_secs(3600);
const MAX_DIFF_BYTES: usize = 512 << 10;
/// A larger file is not compared, however little of it changed.
const MAX_FILE_BYTES: usize = 4 << 20;

#[derive(Default, Serialize)]
pub struct Uncommitted {
    pub repository: PathBuf,
    #[serde(skip_serializing_if = "Option::is_none")]
    revision: Option<String>,
    /// Present if the work is committed: the commit that the diff starts from.
    #[serde(skip_serializing_if = "Option::is_none")]
    base: Option<String>,
    changed_paths: Vec<String>,
    pub eligible_paths: Vec<String>,
    pub excluded_paths: Vec<String>,
    diff: String,
    pub truncated: bool,
}

enum Patch {
    Shown(String),
    Withheld,
    TooLarge,
}

/// Changes against HEAD, and the untracked files that git does not ignore. If no tracked file has any, also the
/// commits of the last hour.
pub(crate) fn uncommitted(given: &Path, gates: &Gates, is_hidden: impl Fn(&str) -> bool) -> Result<Uncommitted> {
    let repository = real_path(given).and_then(|real| Checkout::around(&real)).map_err(|error| {
        Error::invalid(error.cause, "Give a repository, or propose a lesson whose origin is `task_summary`")
    })?;
    let (revision, git, top) = (repository.head().ok(), &repository.git, repository.top.clone());
    let mut committed = revision.as_ref().map(|head| repository.files_at(head)).transpose()?.unwrap_or_default();
    let mut work = Uncommitted { changed_paths: git.changed_paths(&[])?, revision, ..Uncommitted::default() };
    if work.changed_paths.iter().all(|path| !committed.contains_key(path)) {
        let recent = git.just_committed(SystemTime::now() - JUST_NOW, None)?;
        if let Some(base) = &recent.base {
            committed = repository.files_at(base)?;
        }
        work.changed_paths =
            BTreeSet::from_iter(work.changed_paths.into_iter().chain(recent.paths)).into_iter().collect();
        work.base = recent.base;
    }
    let mut rules = gates.rules_within(&top);
    for path in &work.changed_paths {
        let patch = match is_hidden(path) || rules.reason_to_ignore(path)?.is_some() {
            true => Patch::Withheld,
            false => {
                let old = repository.contents(&[committed.get(path)])?.pop().flatten();
                patch(&top, path, old.as_deref())
            }
        };
        match patch {
            Patch::Shown(patch) if work.diff.len() + patch.len() <= MAX_DIFF_BYTES => {
                work.diff += &patch;
                work.eligible_paths.push(path.clone());
            }
            patch => {
                work.truncated |= !matches!(patch, Patch::Withheld);
                work.excluded_paths.push(path.clone());
            }
        }
    }
    Ok(Uncommitted { repository: top, ..work })
}

fn patch(top: &Path, path: &str, old: Option<&[u8]>) -> Patch {
    let file = top.join(path);
    let new = match file.symlink_metadata() {
        Err(_) => None,
        Ok(found) if !found.is_file() || dunce::canonicalize(&file).is_ok_and(|real| real != file) => {
            return Patch::Withheld;
        }
        Ok(found) if found.len() > MAX_FILE_BYTES as u64 => return Patch::TooLarge,
        Ok(_) => match read_limited(&file, MAX_FILE_BYTES) {
            Ok(bytes) if old.is_some() || decode(&bytes).is_some() => Some(bytes),
            _ => return Patch::Withheld,
        },
    };
    if old.is_some_and(|old| old.len() > MAX_FILE_BYTES) {
        return Patch::TooLarge;
    }
    let patch = format!("diff --git a/{path} b/{path}\n{}", diff::body(path, old, new.as_deref()));
    if secrets::kinds(&patch).is_empty() { Patch::Shown(patch) } else { Patch::Withheld }
}
