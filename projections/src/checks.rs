//! When this device last read each source. The log has no event for a reading that found no change.

use lore_engine::{SourceId, Timestamp, small_id};
use rustc_hash::FxHashMap;

use crate::disk::Disk;

const PATH: &str = ".lore/checked";

/// It holds no names. Losing it only makes old sources look stale until they are next synced.
pub struct Checks(FxHashMap<u64, Timestamp>);

impl Checks {
    pub fn read(disk: &Disk) -> Self {
        Self(disk.read(PATH).ok().flatten().and_then(|bytes| rmp_serde::from_slice(&bytes).ok()).unwrap_or_default())
    }

    pub fn last_of(&self, source: &SourceId) -> Option<Timestamp> {
        self.0.get(&small_id(source.as_bytes())).copied()
    }

    pub fn newest(&self) -> Option<Timestamp> {
        self.0.values().max().copied()
    }

    /// A disk that refuses it is no failure of the sync.
    pub fn note<'a>(disk: &Disk, sources: impl IntoIterator<Item = &'a SourceId>, now: Timestamp) {
        let mut sources = sources.into_iter().peekable();
        if sources.peek().is_none() {
            return;
        }
        let Self(mut all) = Self::read(disk);
        all.extend(sources.map(|source| (small_id(source.as_bytes()), now)));
        if let Ok(bytes) = rmp_serde::to_vec(&all) {
            let _ = disk.write(PATH, &bytes);
        }
    }
}
