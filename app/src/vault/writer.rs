//! The one holder of the vault's lock. It takes in what happened elsewhere, commits, and writes the files.

use std::ops::{Deref, DerefMut};
use std::path::Path;

use lore_engine::events::DeviceEvent;
use lore_engine::log::{Draft, Log, Store};
use lore_engine::purge::Forms;
use lore_engine::{Error, Hash, Result, TransactionKind, VaultDraft, VaultLog};
use lore_projections::disk::Disk;
use lore_projections::search::Index;
use lore_projections::{Cache, both};

use super::layout::SEARCH;
use super::{CACHE, EVENTS, Lock, Snapshot, check_format, identity, switch};
use crate::context::Context;

pub(crate) struct Writer<'a> {
    pub(super) snapshot: Snapshot<'a>,
    pub disk: Disk,
    pub files_written: usize,
    /// The one that this command has purged, which is known better than by its fingerprint.
    pub purged_secret: Option<Forms>,
    /// It comes last, so that it is released after the databases have closed.
    pub(super) lock: Lock,
}

impl<'a> Deref for Writer<'a> {
    type Target = Snapshot<'a>;

    fn deref(&self) -> &Self::Target {
        &self.snapshot
    }
}

impl DerefMut for Writer<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.snapshot
    }
}

impl<'a> Writer<'a> {
    /// Waits for the lock, and brings the log, the files and any hand edits into step.
    pub(crate) fn open(context: &'a Context) -> Result<Self> {
        Self::open_at(context, &context.find_vault()?)
    }

    pub(crate) fn open_at(context: &'a Context, root: &Path) -> Result<Self> {
        let (_, lock) = Self::lock(context, root)?;
        Self::holding(context, root, lock)
    }

    /// `None` if another process holds the lock, or if the vault is read-only.
    pub(crate) fn if_free(context: &'a Context, root: &Path) -> Result<Option<Self>> {
        let lock = Lock::if_free(&Disk::new(root), &context.operation);
        lock.map(|lock| Self::holding(context, root, lock)).transpose()
    }

    pub(super) fn holding(context: &'a Context, root: &Path, lock: Lock) -> Result<Self> {
        let disk = Disk::new(root);
        switch::finish(&disk)?;
        let log = open_log(&disk)?;
        let mut writer = Self::assemble(context, disk, log, lock)?;
        writer.refresh()?;
        Ok(writer)
    }

    pub(crate) fn lock(context: &Context, root: &Path) -> Result<(Disk, Lock)> {
        let disk = Disk::new(root);
        check_format(&disk)?;
        let lock = Lock::wait(&disk, &context.operation)?;
        context.refuse_if_stopped()?;
        switch::finish(&disk)?;
        Ok((disk, lock))
    }

    /// A writer that has not been refreshed yet.
    pub(crate) fn assemble(context: &'a Context, disk: Disk, log: VaultLog, lock: Lock) -> Result<Self> {
        if !lock.is_readers {
            context.note_writing(disk.root(), log.len());
        }
        let (index, cache) = (Index::of_writer(disk.path(SEARCH)), Cache::open(&disk.path(CACHE))?);
        let mut snapshot = Snapshot::of(context, disk.root(), index, cache, log, identity::provide(context, &disk)?);
        snapshot.is_locked = true;
        Ok(Self { snapshot, disk, files_written: 0, purged_secret: None, lock })
    }

    /// Gives up the lock, and goes on as a reader of what it has committed.
    pub(crate) fn into_snapshot(self) -> Result<Snapshot<'a>> {
        let Snapshot { context, findings, has_newer_segment, awaits_segments, log, cache, device, .. } = self.snapshot;
        drop((log, cache, device));
        Ok(Snapshot {
            findings,
            has_newer_segment,
            awaits_segments,
            ..Snapshot::last_commit(context, self.disk.root())?
        })
    }

    /// Ends a job that wrote this many pages, so that the next command has no index to catch up.
    pub(crate) fn close_after_writing(self, pages: usize) -> Result<()> {
        const MANY_PAGES: usize = 256;
        let Snapshot { context, log, cache, device, .. } = self.snapshot;
        drop((cache, device));
        let (root, lock) = (self.disk.root(), self.lock);
        if pages < MANY_PAGES {
            drop((log, lock));
            return Snapshot::catch_up_index(context, root);
        }
        // Compacting only saves room, which a full disk or a reader may not allow.
        both(|| Snapshot::catch_up_index(context, root), move || drop((log.compact(), lock))).0
    }

    /// Makes what is staged durable, and then brings the segments and the files up to it.
    pub(crate) fn commit(&mut self) -> Result<()> {
        self.commit_logs()?;
        self.project().map_err(|error| Error {
            cause: format!("the change is saved in the log, but not yet in the files: {}", error.cause),
            ..error
        })
    }

    pub(super) fn commit_logs(&mut self) -> Result<()> {
        self.commit_here()?;
        let is_upgraded = self.log.is_leaving_its_format();
        self.log.commit()?;
        if is_upgraded {
            self.context.notice("This vault is now in format 6. Upgrade lore on the other devices that share it.");
        }
        Ok(())
    }

    pub(crate) fn append(&mut self, draft: VaultDraft) -> Result<Hash> {
        let id = self.stage(draft)?;
        self.commit().map(|()| id)
    }

    /// Commits what is staged in the device log.
    fn commit_here(&mut self) -> Result<()> {
        self.context.refuse_if_stopped()?;
        self.snapshot.device.get_mut().map_or(Ok(()), |device| device.commit(&self.disk))
    }

    pub(crate) fn append_here(&mut self, draft: Draft<DeviceEvent>) -> Result<()> {
        self.stage_here(draft)?;
        self.commit_here()
    }

    pub(crate) fn note_here(&mut self, kind: TransactionKind, summary: String, event: DeviceEvent) -> Result<()> {
        let mut draft = Draft::new(self.stamp()?, kind, summary);
        draft.events.push(event);
        self.append_here(draft)
    }
}

/// Commits what `change` stages. In a dry run it gets a reader's snapshot, so nothing is locked or stored.
pub(crate) fn change_or_try<T>(
    context: &Context,
    dry_run: bool,
    change: impl FnOnce(&mut Snapshot) -> Result<T>,
) -> Result<T> {
    if dry_run {
        return change(&mut Snapshot::open(context)?);
    }
    let mut vault = Writer::open(context)?;
    let reply = change(&mut vault)?;
    vault.commit().map(|()| reply)
}

/// If the file is absent the log is empty, and [`Writer::refresh`] fills it from the segments.
pub(crate) fn open_log(disk: &Disk) -> Result<VaultLog> {
    disk.refuse_links(EVENTS)?;
    Log::open(Store::open(&disk.path(EVENTS))?)
}
