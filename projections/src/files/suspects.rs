//! Which files under `wiki/` may have changed, going by their stamps alone.

use std::collections::BTreeMap;

use lore_engine::text::names;
use lore_engine::{Result, VaultLog};
use rustc_hash::FxHashMap;

use super::Files;
use super::glance::{Found, Glance, found};
use super::manifest::{MANIFEST, Written};
use super::tally::{TALLY, Tally, share_of};

pub(super) struct Suspects {
    /// What is on the disk, by path, with whether it is a plain file.
    pub files: BTreeMap<String, bool>,
    /// What was written at those paths, and at the paths that now hold nothing.
    pub manifest: BTreeMap<String, Written>,
    /// How many pages were looked for.
    pub page_count: usize,
}

impl Suspects {
    fn of(found: impl Iterator<Item = Found>, mut written: FxHashMap<String, Written>) -> Self {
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
    pub(super) fn suspects(&mut self, glance: &Glance) -> Result<Suspects> {
        if let Some(suspects) = self.suspects_in(glance)? {
            return Ok(suspects);
        }
        let on_disk = self.disk.gather("wiki", |all: &mut Vec<_>, path, file| all.push(found(path, &file)))?;
        let (mut written, mut tally) = (FxHashMap::default(), Tally::default());
        self.cache.rows.each(&MANIFEST, "wiki/", |_, row| {
            tally.count(&row, 1);
            written.insert(row.path.clone(), row);
        })?;
        if self.cache.rows.get(&TALLY, [])? != Some(tally) {
            self.cache.rows.put(&TALLY, [], &tally)?;
        }
        Ok(Suspects::of(on_disk.into_iter().flatten(), written))
    }

    /// `None` unless the tally shows that all the files which `glance` does not name are as they were written.
    fn suspects_in(&self, glance: &Glance) -> Result<Option<Suspects>> {
        let Some(mut tally) = self.cache.rows.get(&TALLY, [])? else { return Ok(None) };
        let newest = if tally.sum == glance.sum && tally.unstamped == 0 { &[][..] } else { &glance.newest };
        let (named, mut written) = (glance.not_markdown.iter().chain(newest), FxHashMap::default());
        for (path, ..) in named.clone() {
            written.extend(self.cache.rows.get(&MANIFEST, path)?.map(|row| (path.clone(), row)));
        }
        written.values().for_each(|row| tally.count(row, -1));
        let rest = newest.iter().map(|(path, stamp, _)| share_of(path, *stamp)).fold(glance.sum, u64::wrapping_sub);
        let is_the_rest_as_written = tally.sum == rest && tally.unstamped == 0 && tally.attachments == 0;
        Ok(is_the_rest_as_written.then(|| Suspects::of(named.cloned(), written)))
    }

    /// Whether a scan would find nothing.
    pub fn are_untouched(&self, log: &VaultLog, glance: &Glance) -> Result<bool> {
        let Some(suspects) = self.suspects_in(glance)? else { return Ok(false) };
        for path in suspects.files.keys() {
            if names::is_markdown(path) || log.attachment(path)?.is_some() {
                return Ok(false);
            }
        }
        Ok(suspects.manifest.is_empty() && self.dirty.is_empty())
    }
}
