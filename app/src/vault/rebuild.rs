//! Makes every projection again: the files on one thread, and the state and the index on others.

use lore_engine::Result;
use lore_projections::disk::Disk;
use lore_projections::links::Links;
use lore_projections::reports::Census;
use lore_projections::search::Index;
use lore_projections::segments::Which;
use lore_projections::usage::UsageFigures;
use lore_projections::{Projection, both};

use super::catch_up::read_log;
use super::layout::SEARCH;
use super::lock::INDEX_LOCK;
use super::refresh::Rewrite;
use super::{Writer, awaits_scrub};

impl Writer<'_> {
    pub(crate) fn rebuild(&mut self) -> Result<()> {
        // The stored state is nearly always right, so the rest is made from it while it is being checked.
        match self.rebuild_projections() {
            Ok(true) => return Ok(()),
            Err(error) if error.damaged_file.is_none() => return Err(error),
            _ => {}
        }
        self.cache.get_mut().discard();
        self.log.discard();
        self.log.refold()?;
        self.log.commit()?;
        self.healing_cache(Self::rebuild_projections).map(drop)
    }

    /// Returns whether the stored state is what a replay gives.
    fn rebuild_projections(&mut self) -> Result<bool> {
        self.take_in_segments(Which::All)?;
        if awaits_scrub(&self.disk, &self.log)? {
            self.refresh()?;
        }
        self.disk.refuse_links(SEARCH)?;
        let _readers_store_no_index = self.lock.and(&self.disk, INDEX_LOCK, &self.context.operation)?;
        let root = self.root();
        // One after the other, since each needs much memory.
        let replay_and_index = move || {
            let disk = Disk::read_only(&root);
            let mut log = read_log(&disk)?;
            if !log.replays_to_its_state()? {
                return Ok(false);
            }
            Index::empty(disk.path(SEARCH)).rebuild(&log).map(|()| true)
        };
        let (is_right, rest) = both(replay_and_index, || self.rebuild_the_rest());
        self.index = Index::of_writer(self.disk.path(SEARCH)).into();
        rest.and(is_right)
    }

    fn rebuild_the_rest(&mut self) -> Result<()> {
        self.record_edits(Rewrite::Everything)?;
        let mut cache = self.cache.borrow_mut();
        Links(&mut cache).rebuild(&self.log)?;
        Census::forget(&mut cache)?;
        UsageFigures(&mut cache).rebuild(self.device()?)?;
        cache.commit()
    }
}
