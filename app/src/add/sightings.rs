//! Which sources this device has read, and in what folders. It tells a deleted file from one on a drive that is not
//! mounted, and from one that only another device ever had. It holds no names.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use lore_engine::{Result, SourceId, small_id};
use lore_projections::disk::Disk;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::following::{identity_of, is_bare};
use crate::vault::Snapshot;

const PATH: &str = ".lore/followed/seen.json";

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Sightings {
    sources: FxHashSet<u64>,
    /// The identity of each folder above a source, and whether a drive was mounted there.
    folders: FxHashMap<u64, (u64, bool)>,
}

/// Why a source's file is not at its path.
#[derive(PartialEq)]
pub(crate) enum Absence {
    Deleted,
    /// This folder is not the one that it was.
    OutOfSight(PathBuf),
    NeverHere,
}

fn key(folder: &Path) -> u64 {
    small_id(folder.as_os_str().as_encoded_bytes())
}

fn is_mount_point(folder: &Path) -> bool {
    #[cfg(unix)]
    let drive = |path: &Path| fs::metadata(path).ok().map(|found| std::os::unix::fs::MetadataExt::dev(&found));
    #[cfg(not(unix))]
    let drive = |path: &Path| fs::metadata(path).ok().map(drop);
    drive(folder).is_some_and(|own| folder.parent().and_then(drive) != Some(own))
}

impl Sightings {
    pub(crate) fn read(disk: &Disk) -> Self {
        disk.read(PATH).ok().flatten().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
    }

    /// A disk that refuses it is no failure: a source that it lacks is only never pruned.
    pub(super) fn note(root: &Path, files: &[(PathBuf, SourceId)]) {
        if files.is_empty() {
            return;
        }
        let (disk, mut visited) = (Disk::new(root), HashSet::new());
        let mut all = Self::read(&disk);
        for (path, source) in files {
            all.sources.insert(small_id(source.as_bytes()));
            for folder in path.ancestors().skip(1).take_while(|folder| visited.insert(*folder)) {
                all.folders.insert(key(folder), (identity_of(folder), is_mount_point(folder)));
            }
        }
        if let Ok(bytes) = serde_json::to_vec(&all) {
            let _ = disk.write(PATH, &bytes);
        }
    }

    /// Of a source that is not at `path`.
    pub(crate) fn absence(&self, vault: &Snapshot, source: &SourceId, path: &Path) -> Result<Absence> {
        let is_another = |folder: &&Path| match self.folders.get(&key(folder)) {
            Some((_, true)) => !is_mount_point(folder),
            Some((identity, false)) => identity_of(folder) != *identity && is_bare(folder),
            None => false,
        };
        if let Some(folder) = path.ancestors().skip(1).find(is_another) {
            return Ok(Absence::OutOfSight(folder.into()));
        }
        let mut was_here =
            self.sources.contains(&small_id(source.as_bytes())) || vault.device()?.binding(source)?.is_some();
        if !was_here && let Some(first) = vault.log.source_history(source)?.first() {
            was_here = vault.log.headline(first.id)?.device == vault.device_id;
        }
        Ok(if was_here { Absence::Deleted } else { Absence::NeverHere })
    }
}
