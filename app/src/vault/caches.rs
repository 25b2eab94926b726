//! The projections that catch up when they are read: the search index, inbound links, counts and usage figures.
//!
//! A reader stores what it has caught up if nobody is in the way. Otherwise the work lasts as long as its snapshot.

use std::path::Path;

use lore_engine::state::Page;
use lore_engine::text::names;
use lore_engine::{Code, Result};
use lore_projections::disk::Disk;
use lore_projections::files::{Difference, Files};
use lore_projections::links::{self, Links};
use lore_projections::reports::{Census, Inspection};
use lore_projections::usage::{self, UsageFigures};
use lore_projections::{Cache, Projection};
use lore_retrieval::{Finder, Meaning};

use super::layout::SEARCH;
use super::scrub::is_scrubbed_for;
use super::{CACHE, Device, Lock, Snapshot};
use crate::context::Context;

impl Snapshot<'_> {
    pub(crate) fn find<T>(&self, read: impl Fn(&Finder) -> Result<T>) -> Result<T> {
        self.disk.refuse_links(SEARCH)?;
        let lock = || {
            let lock = Lock::of_index_if_free(&Disk::new(self.disk.root()), &self.context.operation);
            lock.filter(|_| self.may_store())
        };
        let vectors = self.vectors();
        let meaning = vectors.as_ref().map(|vectors| vectors as &dyn Meaning);
        self.index.borrow_mut().with(&self.log, lock, |segments| read(&Finder { log: &self.log, segments, meaning }))
    }

    pub(crate) fn catch_up_index(context: &Context, root: &Path) -> Result<()> {
        Snapshot::last_commit(context, root)?.find(|_| Ok(()))
    }

    /// The other pages that link to `page`, by path.
    pub(crate) fn inbound(&self, page: &Page) -> Result<Vec<Page>> {
        let read = |cache: &mut Cache| {
            let mut links = Links(cache);
            links.catch_up(&self.log)?;
            links.inbound(&self.log, page)
        };
        let is_behind = self.cache.borrow().cursor(links::NAME).ok().flatten() != Some(self.log.cursor()?);
        if is_behind && let Some(inbound) = self.if_free(|disk| in_stored_cache(disk, read))? {
            return Ok(inbound);
        }
        self.in_own_cache(read)
    }

    pub(crate) fn usage<T>(&self, read: impl Fn(&UsageFigures) -> Result<T>) -> Result<T> {
        let read = |cache: &mut Cache, device: &Device| {
            let mut usage = UsageFigures(cache);
            usage.catch_up(device)?;
            read(&usage)
        };
        let stored = |disk: &Disk| {
            Device::open(self, disk).and_then(|device| in_stored_cache(disk, |cache| read(cache, &device)))
        };
        let device = self.device()?;
        let is_behind = self.cache.borrow().cursor(usage::NAME).ok().flatten() != Some(device.cursor()?);
        if is_behind && let Some(figures) = self.if_free(stored)? {
            return Ok(figures);
        }
        self.in_own_cache(|cache| read(cache, device))
    }

    /// The files under `raw/` that are missing or were edited.
    pub(crate) fn raw_differences(&self) -> Result<Vec<Difference>> {
        self.in_own_cache(|cache| Files::new(&self.disk, cache)?.raw_differences(&self.log))
    }

    pub(crate) fn census(&self, inspection: &Inspection) -> Result<Census> {
        let census = self.in_own_cache(|cache| Census::take(cache, inspection))?;
        if census.is_worth_storing() {
            self.if_free(|disk| in_stored_cache(disk, |cache| census.store(cache, inspection)))?;
        }
        Ok(census)
    }

    /// The size of the pages' files.
    pub(crate) fn page_bytes(&self) -> Result<u64> {
        if let Some(bytes) = self.in_own_cache(|cache| Files::new(&self.disk, cache)?.page_bytes())? {
            return Ok(bytes);
        }
        let sizes = self.disk.gather("wiki", |bytes: &mut u64, path, file| {
            *bytes += if names::is_markdown(path) && !names::is_generated(path) { file.len() } else { 0 }
        })?;
        Ok(sizes.into_iter().sum())
    }

    fn in_own_cache<T>(&self, read: impl Fn(&mut Cache) -> Result<T>) -> Result<T> {
        let path = self.disk.path(CACHE);
        match read(&mut self.cache.borrow_mut()) {
            Err(error) if error.damaged_file.as_ref() == Some(&path) => {
                self.if_free(|disk| disk.remove(CACHE))?;
                read(&mut Cache::empty(&path))
            }
            outcome => outcome,
        }
    }

    /// Does `work` under the vault's lock if that can be had at once. `None` if it cannot, or the disk refuses the work.
    pub(super) fn if_free<T>(&self, work: impl FnOnce(&Disk) -> Result<T>) -> Result<Option<T>> {
        let disk = Disk::new(self.disk.root());
        let Some(_lock) = Lock::if_free(&disk, &self.context.operation).filter(|_| self.may_store()) else {
            return Ok(None);
        };
        match work(&disk) {
            Err(error) if error.code == Code::StorageError || error.damaged_file == Some(disk.path(CACHE)) => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    /// Nothing may be stored that was only staged, or that a purge has taken out since the snapshot was opened.
    fn may_store(&self) -> bool {
        !self.is_rewound && !self.log.has_staged() && is_scrubbed_for(&self.disk, &self.log).unwrap_or(false)
    }
}

fn in_stored_cache<T>(disk: &Disk, read: impl FnOnce(&mut Cache) -> Result<T>) -> Result<T> {
    let mut cache = Cache::open(&disk.path(CACHE))?;
    let value = read(&mut cache)?;
    cache.commit().map(|()| value)
}
