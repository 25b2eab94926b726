//! Opens a snapshot that shows all that has happened: commits, segments that have arrived, and hand edits.
//!
//! If there is something to record and the lock is free, the reader becomes a writer for a moment. If not, it does the
//! same in memory.

use std::path::Path;

use lore_engine::log::{Log, Store};
use lore_engine::text::counted;
use lore_engine::{Code, Error, Result, VaultLog};
use lore_projections::Cache;
use lore_projections::disk::Disk;
use lore_projections::files::{Files, Glance, Scan};
use lore_projections::search::Index;
use lore_projections::segments::{Segments, Which};

use super::layout::SEARCH;
use super::{CACHE, EVENTS, Lock, Snapshot, Writer, awaits_scrub, check_format, identity, switch};
use crate::context::Context;

impl<'a> Snapshot<'a> {
    pub fn open(context: &'a Context) -> Result<Self> {
        Self::open_at(context, &context.find_vault()?)
    }

    pub(crate) fn open_at(context: &'a Context, root: &Path) -> Result<Self> {
        Self::open_after(context, root, None)
    }

    fn open_after(context: &'a Context, root: &Path, glance: Option<Glance>) -> Result<Self> {
        let disk = Disk::new(root);
        check_format(&disk)?;
        let mut lock = None;
        let mut takes_lock = || {
            lock = lock.take().or_else(|| Lock::if_free(&disk, &context.operation));
            lock.is_some()
        };
        let failure =
            match Self::last_commit(context, root).and_then(|stored| stored.caught_up(glance, &mut takes_lock)) {
                Ok(Some(snapshot)) => return Ok(snapshot),
                Ok(None) => None,
                // A writer can mend most of what stops a reader.
                Err(error) => {
                    takes_lock();
                    Some(error)
                }
            };
        if let Some(lock) = lock {
            match Writer::holding(context, root, lock).and_then(Writer::into_snapshot) {
                // Neither a disk that is full or read-only in part, nor a purge that must wait, may stop a read.
                Err(error) if matches!(error.code, Code::StorageError | Code::MutationLockHeld) => {}
                opened => return opened,
            }
        }
        let mut stored = Self::last_commit(context, root)?;
        if failure.is_some_and(|error| error.damaged_file == Some(disk.path(CACHE))) {
            stored.cache = Cache::empty(&disk.path(CACHE)).into();
        }
        stored.caught_up(None, || false)?.ok_or_else(|| Error::internal("a reader was left without a snapshot"))
    }

    /// Like [`Self::open`] and then `read`. Files have seldom changed, so `read` runs while they are looked at, and again
    /// if they have.
    pub(crate) fn open_for<T>(context: &'a Context, read: impl Fn(&Self) -> Result<T>) -> Result<(Self, T)> {
        let (root, notices) = (context.find_vault()?, context.notice_count());
        let hopefully = || {
            check_format(&Disk::new(&root)).ok()?;
            let vault = Self::last_commit(context, &root).ok().filter(|it| it.is_in_step().unwrap_or(false))?;
            read(&vault).ok().map(|answer| (vault, answer))
        };
        let (glance, answered) = Glance::take_beside(&root, hopefully);
        let glance = glance.ok();
        if let Some((glance, (vault, answer))) = glance.as_ref().zip(answered)
            && vault.has_no_edits(glance).unwrap_or(false)
        {
            return Ok((vault, answer));
        }
        context.keep_first_notices(notices);
        let vault = Self::open_after(context, &root, glance)?;
        read(&vault).map(|answer| (vault, answer))
    }

    /// Whether a writer would have nothing to do, unless there are hand edits.
    fn is_in_step(&self) -> Result<bool> {
        let (Self { disk, log, .. }, mut cache) = (self, self.cache.borrow_mut());
        Ok(Segments::new(disk, &mut cache).are_in_step(log)?
            && needs_no_writer(disk, log)?
            && Files::new(disk, &mut cache)?.reflect(log)?)
    }

    pub(super) fn has_no_edits(&self, glance: &Glance) -> Result<bool> {
        Files::new(&self.disk, &mut self.cache.borrow_mut())?.are_untouched(&self.log, glance)
    }

    /// The log as it was last committed, with no look at `wiki/`. That is enough to see that there is nothing to do.
    pub(crate) fn as_committed(context: &'a Context, root: &Path) -> Result<Self> {
        check_format(&Disk::new(root))?;
        Self::last_commit(context, root)
            .ok()
            .filter(|vault| !vault.log.is_empty())
            .map_or_else(|| Self::open_at(context, root), Ok)
    }

    /// The projections are opened before the log, so that they hold nothing that it lacks.
    pub(super) fn last_commit(context: &'a Context, root: &Path) -> Result<Self> {
        let disk = Disk::read_only(root);
        if switch::is_unfinished(&disk)? {
            let next_step = "Let it finish, or run `lore status` as a user who can write to the vault";
            return Err(Error::new(Code::Conflict, "a migration has not taken its last step", next_step));
        }
        let (index, cache) = (Index::open(disk.path(SEARCH)), Cache::read(&disk.path(CACHE))?);
        Ok(Self::of(context, root, index, cache, read_log(&disk)?, identity::read(&disk)?.unwrap_or_default()))
    }

    /// Where there is work for a writer, it asks `takes_lock`. If that says yes, it gives up and returns `None`.
    fn caught_up(mut self, glance: Option<Glance>, mut takes_lock: impl FnMut() -> bool) -> Result<Option<Self>> {
        let has_all_segments = Segments::new(&self.disk, self.cache.get_mut()).are_in_step(&self.log)?;
        if !(has_all_segments && needs_no_writer(&self.disk, &self.log)?) && takes_lock() {
            return Ok(None);
        }
        let stored = self.log.len();
        if !has_all_segments {
            let stamp = self.stamp()?;
            let mut segments = Segments::new(&self.disk, self.cache.get_mut());
            let mut arrivals =
                super::staging::stage_segments(&mut segments, &self.disk, &mut self.log, Which::Unknown, stamp)?;
            // A writer removes the segments that it has packed.
            arrivals.damaged.retain(|path| self.disk.path(path).exists());
            self.tell_of_segments(&arrivals.intake, &arrivals.damaged);
        }

        let mut files = Files::new(&self.disk, self.cache.get_mut())?;
        let mut scan = files.scan(&self.log, glance)?;
        if !files.are_in_step(&self.log, &scan)? && takes_lock() {
            return Ok(None);
        }
        if !(scan.edits.is_empty() && scan.held.is_empty()) {
            self.leave_out_writers_files(&mut scan, stored)?;
        }
        let must_wait = self.edits_must_wait(&scan);
        if !(scan.edits.is_empty() || must_wait) {
            self.stage_own_edits(&scan.edits)?;
            self.context.notice(format!(
                "This shows {} in wiki/ that the log does not have yet, as the vault is busy or read-only. Their transactions will get other ids.",
                counted(scan.edits.len(), "change")
            ));
        }
        self.tell_of_edits(scan, must_wait);
        self.log.keep_in_memory();
        Ok(Some(self))
    }

    /// A writer may have committed and written pages since the log had `stored` transactions. Those are no hand edits.
    fn leave_out_writers_files(&mut self, scan: &mut Scan, stored: u64) -> Result<()> {
        let newer = read_log(&self.disk)?;
        if newer.len() > stored {
            scan.forget_written_since(&newer, stored)?;
            if !self.log.has_staged() {
                self.log = newer;
            }
        }
        Ok(())
    }
}

fn needs_no_writer(disk: &Disk, log: &VaultLog) -> Result<bool> {
    Ok(log.is_as_stored() && identity::read(disk)?.is_some() && !awaits_scrub(disk, log)?)
}

pub(super) fn read_log(disk: &Disk) -> Result<VaultLog> {
    disk.refuse_links(EVENTS)?;
    Log::open(Store::read(&disk.path(EVENTS))?)
}
