//! Pushes a commit within the host's limits: in pieces if it is large, and naming any file that is too large by itself.
//!
//! The pieces are commits with more and more of the files. They go to a tag of their own, so the branch never
//! shows half a vault, and the last commit follows them, so git does not send their files again.

use std::fs;
use std::time::Duration;

use lore_engine::{Error, Result};

use super::repository::SPARE_INDEX;
use super::{FileChange, Id, Repository};

/// GitHub takes 2 GiB in one push.
const PIECE_BYTES: u64 = 1 << 30;
/// Some hosts take only branches and tags, and an empty repository makes its first branch the default.
const UPLOAD: &str = "refs/tags/lore-upload";
/// How git, GitHub, GitLab and web servers refuse a push for its size, and a file for its own.
const LARGE_PUSH: [&str; 3] = ["pack exceeds maximum allowed size", "http 413", "returned error: 413"];
/// GitHub may refuse a large push with no more than this.
const CUT_OFF: [&str; 1] = ["hung up unexpectedly"];
const LARGE_FILE: [&str; 5] = ["file size limit", "large files", "which exceed the", "larger than", "too large"];

pub(crate) enum Refusal {
    /// With the files that are to blame, if they are known.
    TooLarge(Vec<String>, Error),
    Other(Error),
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

fn says(error: &Error, signs: &[&str]) -> bool {
    signs.iter().any(|sign| error.cause.to_lowercase().contains(sign))
}

impl Repository {
    /// Never forced, so it fails if the remote has moved. `tip` is what it has, if it has the branch.
    pub(crate) fn push(&self, commit: &str, tip: Option<&str>, deadline: Option<Duration>) -> Result<(), Refusal> {
        let git = self.git.clone().within(deadline);
        let send =
            |refspec: String| git.run(&["push", "--quiet", "--no-follow-tags", &self.remote, &refspec]).map(drop);
        let to_branch = |commit: &str| send(format!("{commit}:{}", self.local_ref()));
        let is_about_size = |error: &Error| says(error, &LARGE_PUSH) || says(error, &LARGE_FILE);
        // Later pushes are seldom large, and are not weighed unless they are refused.
        let is_heavy =
            || self.weighed(tip, commit).is_ok_and(|files| files.iter().map(|file| file.1).sum::<u64>() > PIECE_BYTES);
        match tip.map(|_| to_branch(commit)) {
            Some(Err(error)) if says(&error, &CUT_OFF) && is_heavy() => {}
            Some(sent) if !sent.as_ref().is_err_and(is_about_size) => return Ok(sent?),
            _ => {}
        }
        let parent = self.git.line(&["rev-parse", "--verify", "--quiet", &format!("{commit}^")]).ok();
        // Earlier commits that the remote lacks go along with the last piece.
        let history = parent.as_deref().filter(|parent| Some(*parent) != tip);
        let files = self.weighed(tip, commit)?;
        let (mut base, mut rest, mut limit) = (tip.map(String::from), &files[..], PIECE_BYTES);
        let sent = loop {
            let totals = rest.iter().scan(0, |total, (_, bytes)| {
                *total += bytes;
                Some(*total)
            });
            let count = totals.take_while(|total| *total <= limit).count().max(1).min(rest.len());
            let (piece, later) = rest.split_at(count);
            let next = match later.is_empty() {
                true if base.as_deref() == tip => commit.into(),
                true => self.piece(base.as_deref(), history, piece)?,
                false => self.piece(base.as_deref(), None, piece)?,
            };
            match if later.is_empty() { to_branch(&next) } else { send(format!("+{next}:{UPLOAD}")) } {
                Ok(()) if later.is_empty() => break Ok(next),
                Ok(()) => (base, rest) = (Some(next), later),
                Err(error) if says(&error, &LARGE_PUSH) && count > 1 => {
                    limit = piece.iter().map(|(_, bytes)| bytes).sum::<u64>().saturating_sub(1) / 2;
                }
                Err(error) if is_about_size(&error) => {
                    let is_alone = history.is_none() || !later.is_empty();
                    break Err(Refusal::TooLarge(blamed(&files, if is_alone { piece } else { &[] }, &error), error));
                }
                Err(error) => break Err(error.into()),
            }
        };
        if base.as_deref() != tip {
            // It holds nothing that the branch will not.
            let _ = send(format!(":{UPLOAD}"));
        }
        // A commit that stayed here would be sent whole with every later one.
        match sent.as_ref().ok().or(parent.as_ref()) {
            Some(kept) => self.move_branch(kept)?,
            None => _ = self.git.run(&["update-ref", "-d", &self.local_ref()])?,
        }
        sent.map(drop)
    }

    /// What `commit` changes, each with its size.
    fn weighed(&self, parent: Option<&str>, commit: &str) -> Result<Vec<(FileChange, u64)>> {
        let changes = self.git.changes(parent, Some(commit))?;
        let ids: String = changes.iter().flat_map(|change| &change.new).map(|new| format!("{}\n", new.id)).collect();
        let listed = self.git.feed(&["cat-file", "--batch-check=%(objectsize)"], ids.as_bytes())?;
        let mut sizes = str::from_utf8(&listed).unwrap_or_default().lines().map(|size| size.parse().unwrap_or(0));
        let weigh = |change: FileChange| {
            let bytes = change.new.as_ref().and_then(|_| sizes.next()).unwrap_or(0);
            (change, bytes)
        };
        Ok(changes.into_iter().map(weigh).collect())
    }

    fn piece(&self, base: Option<&str>, history: Option<&str>, files: &[(FileChange, u64)]) -> Result<Id> {
        let index = self.folder.join(SPARE_INDEX);
        [index.with_extension("lock"), index.clone()].iter().for_each(|stale| _ = fs::remove_file(stale));
        let git = self.git.clone().with("GIT_INDEX_FILE", &index);
        git.run(&["read-tree", base.unwrap_or("--empty")])?;
        git.set_entries(&Vec::from_iter(files.iter().map(|(change, _)| (change.path.clone(), change.new.clone()))))?;
        let tree = git.line(&["write-tree"])?;
        let _ = fs::remove_file(index);
        self.commit_tree(&tree, history.into_iter().chain(base), "chore(lore): sync a part")
    }
}

/// The files that the host names, by path or by id, or else the largest of those that were `sent`.
fn blamed(files: &[(FileChange, u64)], sent: &[(FileChange, u64)], error: &Error) -> Vec<String> {
    let is_named = |FileChange { path, new, .. }: &FileChange| {
        new.as_ref().is_some_and(|new| error.cause.contains(&new.id) || error.cause.contains(path))
    };
    let named = Vec::from_iter(files.iter().filter(|(change, _)| is_named(change)));
    let largest = sent.iter().max_by_key(|(_, bytes)| bytes).filter(|_| named.is_empty());
    named.into_iter().chain(largest).map(|(change, _)| change.path.clone()).collect()
}
