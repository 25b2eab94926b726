//! Which files under `wiki/` may have changed, going by their stamps alone.

use std::collections::BTreeMap;

use lore_engine::Result;

use rustc_hash::FxHashMap;

use super::Files;
use super::manifest::{FileStat, MANIFEST, Written};
use crate::both;

pub(super) struct Suspects {
    /// What is on the disk, by path, with whether it is a plain file.
    pub files: BTreeMap<String, bool>,
    /// What was written at those paths, and at the paths that now hold nothing.
    pub manifest: BTreeMap<String, Written>,
    /// How many pages were looked for.
    pub page_count: usize,
}

impl Suspects {
    fn of(found: Vec<(String, Option<FileStat>, bool)>, mut written: FxHashMap<String, Written>) -> Self {
        let (mut files, page_count) =
            (BTreeMap::new(), written.values().filter(|written| written.page.is_some()).count());
        for (path, stamp, is_file) in found {
            match written.get(&path).is_some_and(|written| stamp.is_some() && written.stamp == stamp) {
                true => _ = written.remove(&path),
                false => _ = files.insert(path, is_file),
            }
        }
        Self { files, manifest: written.into_iter().collect(), page_count }
    }
}

impl Files<'_> {
    pub(super) fn suspects(&self) -> Result<Suspects> {
        let (rows, mut found, mut written) = (&self.cache.rows, Vec::new(), FxHashMap::default());
        let (read, walked) = both(
            || rows.each(&MANIFEST, "wiki/", |_, row| _ = written.insert(row.path.clone(), row)),
            || self.disk.visit("wiki", |path, file| found.push((path, FileStat::of(&file), file.is_file()))),
        );
        read.and(walked).map(|()| Suspects::of(found, written))
    }
}
