//! What this device follows: each folder, glob, file and address that was ingested here, and each file that a fact cites.

use std::fs;
use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use lore_engine::events::{Belonging, DeviceEvent, Follow, Followed};
use lore_engine::log::Draft;
use lore_engine::{Result, TransactionKind};

use crate::vault::Snapshot;

/// The paths that one follow is about.
pub(crate) struct Reach {
    pub top: PathBuf,
    glob: Option<GlobMatcher>,
    /// Of a folder, when it was ingested.
    identity: Option<u64>,
}

/// What tells a folder from another at the same path. It is 0 where the system does not say.
pub(crate) fn identity_of(folder: &Path) -> u64 {
    #[cfg(unix)]
    return fs::metadata(folder).map_or(0, |found| std::os::unix::fs::MetadataExt::ino(&found));
    #[cfg(not(unix))]
    return u64::from(folder.is_file());
}

/// Whether it is there, with nothing in it but what a file manager may leave.
pub(super) fn is_bare(folder: &Path) -> bool {
    let is_hidden = |entry: fs::DirEntry| entry.file_name().as_encoded_bytes().starts_with(b".");
    fs::read_dir(folder).is_ok_and(|entries| entries.flatten().all(is_hidden))
}

impl Reach {
    /// `None` for an address or a cited file.
    pub(crate) fn of(follow: &Follow) -> Option<Self> {
        let (glob, identity) = match &follow.what {
            Followed::Folder { pattern, identity } => {
                let glob =
                    pattern.as_ref().and_then(|pattern| GlobBuilder::new(pattern).literal_separator(true).build().ok());
                (glob.map(|glob| glob.compile_matcher()), Some(*identity))
            }
            Followed::File(_) => (None, None),
            Followed::Address(_) | Followed::Cited(_) => return None,
        };
        Some(Self { top: follow.place.clone().into(), glob, identity })
    }

    pub(crate) fn covers(&self, path: &Path) -> bool {
        path.strip_prefix(&self.top).is_ok_and(|within| self.glob.as_ref().is_none_or(|glob| glob.is_match(within)))
    }

    /// False if its folder is gone or cannot be read, or if an empty one stands in its place, as under a drive that is not mounted.
    pub(crate) fn is_in_sight(&self) -> bool {
        let Some(identity) = self.identity else { return self.top.parent().is_some_and(Path::is_dir) };
        fs::read_dir(&self.top).is_ok() && (identity_of(&self.top) == identity || !is_bare(&self.top))
    }

    /// Whether a file that is not at `path` has really gone from there.
    pub(crate) fn has_lost(&self, path: &Path) -> bool {
        self.covers(path) && self.is_in_sight()
    }
}

fn is_in_force(vault: &Snapshot, follow: &Follow) -> Result<bool> {
    Ok(follow.is_on && !follow.since.map_or(Ok(false), |since| vault.log.is_undone(since))?)
}

/// A single file is followed wherever it has moved to.
pub(crate) fn in_force(vault: &Snapshot) -> Result<Vec<Follow>> {
    let (device, mut follows) = (vault.device()?, Vec::new());
    for follow in device.followed()? {
        if is_in_force(vault, &follow)? {
            let bound = follow.source().map(|source| device.binding(source)).transpose()?.flatten();
            follows.push(Follow { place: bound.map_or(follow.place, |bound| bound.input), ..follow });
        }
    }
    Ok(follows)
}

pub(crate) fn reaches(vault: &Snapshot) -> Result<Vec<Reach>> {
    Ok(in_force(vault)?.iter().filter_map(Reach::of).collect())
}

/// Stages those that are new, or that have other options than before.
pub(crate) fn stage(vault: &mut Snapshot, follows: impl IntoIterator<Item = Follow>) -> Result<()> {
    let mut draft = Draft::new(vault.stamp()?, TransactionKind::Follow, "Changed what is followed");
    for mut follow in follows {
        let known = vault.device()?.follow(&follow.key())?;
        // Undoing a later ingest of the same folder does not end what the first began.
        if let Some(known) = &known
            && is_in_force(vault, known)?
        {
            follow.since = known.since;
            if follow.project == Belonging::ByRepository {
                follow.project = known.project.clone();
            }
        }
        draft.events.extend((known.as_ref() != Some(&follow)).then_some(DeviceEvent::Followed(follow)));
    }
    if draft.events.is_empty() { Ok(()) } else { vault.stage_here(draft) }
}
