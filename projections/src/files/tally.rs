//! One number for the stamps of all the Markdown under `wiki/`. While the disk gives the manifest's, no row need be read.

use std::hash::{DefaultHasher, Hash, Hasher};

use lore_engine::Result;
use lore_engine::log::Table;
use lore_engine::text::names;
use serde::{Deserialize, Serialize};

use super::Files;
use super::manifest::{FileStat, MANIFEST, Written};

pub(super) const TALLY: Table<Tally> = Table::new(b'T');

/// What the manifest has for `wiki/`, summed up.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Tally {
    pub sum: u64,
    /// How many files are not Markdown. People keep others among them, so these are looked up one by one.
    pub attachments: u64,
    pub unstamped: u64,
    page_bytes: u64,
}

pub(super) fn share_of(path: &str, stamp: Option<FileStat>) -> u64 {
    let mut hasher = DefaultHasher::new();
    (path, stamp).hash(&mut hasher);
    hasher.finish()
}

impl Tally {
    /// `times` is 1 for a row that comes, and -1 for one that goes.
    pub(super) fn count(&mut self, Written { path, stamp, .. }: &Written, times: i64) {
        let add = |total: &mut u64, amount: u64| *total = total.wrapping_add(amount.wrapping_mul(times as u64));
        if !names::is_markdown(path) {
            return add(&mut self.attachments, 1);
        }
        add(&mut self.sum, share_of(path, *stamp));
        add(&mut self.unstamped, stamp.is_none().into());
        add(&mut self.page_bytes, stamp.filter(|_| !names::is_generated(path)).map_or(0, |stamp| stamp.bytes));
    }
}

impl Files<'_> {
    /// Every change to the manifest comes through here, so that the tally follows it.
    pub(super) fn set_written(&mut self, path: &str, now: Option<&Written>) -> Result<()> {
        let rows = &mut self.cache.rows;
        if path.starts_with("wiki/")
            && let Some(mut tally) = rows.get(&TALLY, [])?
        {
            rows.get(&MANIFEST, path)?.iter().for_each(|before| tally.count(before, -1));
            now.iter().for_each(|now| tally.count(now, 1));
            rows.put(&TALLY, [], &tally)?;
        }
        let Some(now) = now else {
            rows.remove(&MANIFEST, path);
            return Ok(());
        };
        rows.put(&MANIFEST, path, now)
    }

    /// The size of the pages' files, if the manifest knows it.
    pub fn page_bytes(&self) -> Result<Option<u64>> {
        Ok(self.cache.rows.get(&TALLY, [])?.filter(|tally| tally.unstamped == 0).map(|tally| tally.page_bytes))
    }
}
