//! Which files an ingest has dealt with as they are now, so that `refresh` need not read them. It holds no names.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use lore_engine::log::Cursor;
use lore_engine::{Result, SourceId, Timestamp, TransactionKind, small_id};
use lore_projections::checks::Checks;
use lore_projections::disk::Disk;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use crate::add::sightings::Sightings;
use crate::context::clock::now;
use crate::vault::Snapshot;

pub(super) const PATH: &str = ".lore/followed/stamps.json";

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Stamps {
    /// Of the files that are sources.
    pub sources: FxHashSet<u64>,
    /// Of the other files, and of the folders that were out of sight and had no source left.
    pub others: FxHashSet<u64>,
    /// The last `refresh` found nothing missing.
    pub is_settled: bool,
    /// The files that were ingested before anything was followed are followed too.
    pub has_adopted: bool,
    /// When the oldest of these files was read.
    pub since: Option<Timestamp>,
    cursor: Cursor,
    /// The sources that were read since these were, each with its file.
    #[serde(skip)]
    pub read: Vec<(PathBuf, SourceId)>,
    /// Likewise, those that were fetched from an address.
    #[serde(skip)]
    pub fetched: Vec<SourceId>,
}

/// A hash of a file's path, size and times. `None` if it is gone, or so new that a further change might leave them the same.
pub(super) fn stamp_of(path: &Path) -> Option<u64> {
    let file = fs::symlink_metadata(path).ok()?;
    let modified = file.modified().ok()?;
    let since_1970 = modified.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    let tick = if since_1970.subsec_nanos() == 0 { Duration::from_secs(2) } else { Duration::from_millis(20) };
    // A program that copies a file may keep its size and its time, but not this.
    #[cfg(unix)]
    let changed = {
        use std::os::unix::fs::MetadataExt;
        [file.ctime(), file.ctime_nsec()]
    };
    #[cfg(not(unix))]
    let changed = [0i64; 2];
    let numbers = [file.len() as i64, since_1970.as_nanos() as i64, changed[0], changed[1]].map(i64::to_le_bytes);
    let is_racy = modified.elapsed().is_ok_and(|age| age < tick);
    (!is_racy).then(|| small_id(&[path.as_os_str().as_encoded_bytes(), numbers.as_flattened()].concat()))
}

impl Stamps {
    /// None count if anything has been taken back or brought back since they were written. They also lapse in half the
    /// time that makes a source stale, so that a followed file is read again before then.
    pub(super) fn read(vault: &Snapshot) -> Result<Self> {
        use TransactionKind::{Purge, Recover, Restore, Rollback, Undo, Withdraw};
        let stored = vault.disk.read(PATH)?.and_then(|bytes| serde_json::from_slice::<Self>(&bytes).ok());
        let (log, stamps) = (&vault.log, stored.unwrap_or_default());
        let oldest = now().days_before(vault.profile().unwrap_or_default().audit.stale_source_after_days.div_ceil(2));
        let mut are_valid = log.has_passed(stamps.cursor)? && stamps.since >= Some(oldest);
        for index in stamps.cursor.count..log.len() {
            are_valid = are_valid
                && stamps.count() > 0
                && !matches!(
                    log.entry(log.header(index)?.0)?.kind,
                    Undo | Rollback | Withdraw | Restore | Purge | Recover
                );
        }
        Ok(if are_valid { stamps } else { Self { has_adopted: stamps.has_adopted, ..Self::default() } })
    }

    pub(super) fn count(&self) -> usize {
        self.sources.len() + self.others.len()
    }

    /// They only save time, so a disk that refuses them is no failure.
    pub(super) fn write(self, root: &Path, cursor: Cursor) {
        Sightings::note(root, &self.read);
        let (disk, now) = (Disk::new(root), now());
        Checks::note(&disk, self.read.iter().map(|(_, source)| source).chain(&self.fetched), now);
        if let Ok(bytes) = serde_json::to_vec(&Self { cursor, since: self.since.or(Some(now)), ..self }) {
            let _ = disk.write(PATH, &bytes);
        }
    }
}
