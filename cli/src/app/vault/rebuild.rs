//! Makes every projection again: the files on one thread, and the state and the index on others.

use lore_engine::{Result, VaultLog};

use lore_projections::links::Links;
use lore_projections::search::Search;
use lore_projections::usage::Usage;
use lore_projections::{Projection, both};

use super::refresh::Reading;
use super::{SEARCH, Vault, awaits_scrub};

impl Vault<'_> {
    pub(crate) fn rebuild(&mut self) -> Result<()> {
        // The stored state is nearly always right, so the rest is made from it while it is being checked.
        match self.rebuild_projections() {
            Ok(true) => return Ok(()),
            Err(error) if error.damaged_file.is_none() => return Err(error),
            _ => {}
        }
        self.cache.discard();
        self.log.discard();
        self.log.refold()?;
        self.log.commit()?;
        self.healing_cache(Self::rebuild_projections).map(drop)
    }

    /// Returns whether the stored state is what a replay gives.
    fn rebuild_projections(&mut self) -> Result<bool> {
        self.take_in_segments(true)?;
        if awaits_scrub(&self.disk, &self.log)? {
            self.refresh()?;
        }
        self.disk.refuse_links(SEARCH)?;
        self.search.take();
        let (folder, snapshot) = (self.disk.path(SEARCH), self.log.snapshot()?);
        // One after the other, since each needs much memory.
        let replay_and_index = move || {
            let mut log = VaultLog::open(snapshot)?;
            if !log.replays_to_its_state()? {
                return Ok(false);
            }
            Search::open(&folder).rebuild(&log).map(|()| true)
        };
        let (is_right, rest) = both(replay_and_index, || self.rebuild_the_rest());
        rest.and(is_right)
    }

    fn rebuild_the_rest(&mut self) -> Result<()> {
        self.capture(Reading::Everything)?;
        Links(&mut self.cache).rebuild(&self.log)?;
        let (device_log, cache) = self.device_log_and_cache()?;
        Usage(cache).rebuild(device_log)?;
        self.cache.commit()
    }
}
