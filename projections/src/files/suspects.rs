//! Which files under `wiki/` may have changed, going by their stamps alone.

use std::collections::BTreeMap;

use lore_engine::Result;
use lore_engine::text::names;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::manifest::{FileStat, MANIFEST, Written};
use super::tally::{TALLY, Tally, share_of};
use super::{Files, vouching};
use crate::disk::Disk;

/// A path, its stamp, and whether it is a plain file.
pub(super) type Found = (String, Option<FileStat>, bool);

/// What is under `wiki/`, in brief.
#[derive(Serialize, Deserialize)]
pub(super) struct Glance {
    /// As in a [`Tally`].
    sum: u64,
    not_markdown: Vec<Found>,
}

impl Glance {
    pub(super) fn of(found: &[Found]) -> Self {
        let (markdown, others): (Vec<_>, Vec<_>) = found.iter().partition(|(path, ..)| names::is_markdown(path));
        let sum = markdown.iter().map(|(path, stamp, _)| share_of(path, *stamp)).fold(0, u64::wrapping_add);
        Self { sum, not_markdown: others.into_iter().cloned().collect() }
    }
}

pub(super) fn walk(disk: &Disk, mut look: impl FnMut(&std::fs::Metadata)) -> Result<Vec<Found>> {
    let mut found = Vec::new();
    disk.visit("wiki", |path, file| {
        look(&file);
        found.push((path, FileStat::of(&file), file.is_file()));
    })?;
    Ok(found)
}

pub(super) struct Suspects {
    /// What is on the disk, by path, with whether it is a plain file.
    pub files: BTreeMap<String, bool>,
    /// What was written at those paths, and at the paths that now hold nothing.
    pub manifest: BTreeMap<String, Written>,
    /// How many pages were looked for.
    pub page_count: usize,
}

impl Suspects {
    fn of(found: Vec<Found>, mut written: FxHashMap<String, Written>) -> Self {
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
    pub(super) fn suspects(&mut self) -> Result<Suspects> {
        let stored = self.cache.rows.get(&TALLY, [])?;
        if let Some(suspects) = self.among_attachments(stored, vouching::ask(self.disk))? {
            return Ok(suspects);
        }
        let found = walk(self.disk, |_| ())?;
        if let Some(suspects) = self.among_attachments(stored, Some(Glance::of(&found)))? {
            return Ok(suspects);
        }
        let (mut written, mut tally) = (FxHashMap::default(), Tally::default());
        self.cache.rows.each(&MANIFEST, "wiki/", |_, row| {
            tally.count(&row, 1);
            written.insert(row.path.clone(), row);
        })?;
        if stored != Some(tally) {
            self.cache.rows.put(&TALLY, [], &tally)?;
        }
        Ok(Suspects::of(found, written))
    }

    /// `None` unless all the Markdown is as it was written, and no attachment is missing.
    fn among_attachments(&self, tally: Option<Tally>, glance: Option<Glance>) -> Result<Option<Suspects>> {
        let agree = |(tally, glance): &(Tally, Glance)| tally.sum == glance.sum && tally.unstamped == 0;
        let Some((tally, glance)) = tally.zip(glance).filter(agree) else { return Ok(None) };
        let mut written = FxHashMap::default();
        for (path, ..) in &glance.not_markdown {
            written.extend(self.cache.rows.get(&MANIFEST, path)?.map(|row| (path.clone(), row)));
        }
        Ok((written.len() as u64 == tally.attachments).then(|| Suspects::of(glance.not_markdown, written)))
    }
}
