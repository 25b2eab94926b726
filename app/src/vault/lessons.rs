//! A second copy of each lesson in the inbox. The device log has no segments, and a lesson may be nowhere else.

use lore_engine::events::{DeviceEvent, InboxEntry};
use lore_engine::log::{Draft, Stamp};
use lore_engine::{DeviceLog, Error, Result, TransactionKind};
use lore_projections::disk::Disk;

pub(super) const FOLDER: &str = ".lore/lessons";

pub(super) fn copy_filed(disk: &Disk, events: &[DeviceEvent]) -> Result<()> {
    for event in events {
        if let DeviceEvent::LessonFiled(entry) = event {
            copy(disk, entry)?;
        }
    }
    Ok(())
}

fn copy(disk: &Disk, entry: &InboxEntry) -> Result<()> {
    let name = &lore_engine::sha256(&entry.id)[..16];
    disk.write_durably(&format!("{FOLDER}/{name}.json"), &serde_json::to_vec(entry).map_err(Error::internal)?)
}

/// Whether [`reconcile`] would do nothing.
pub(super) fn are_reconciled(disk: &Disk, log: &DeviceLog) -> Result<bool> {
    Ok(if disk.metadata(FOLDER)?.is_some() { !log.is_empty() } else { log.inbox("")?.is_empty() })
}

/// Makes the copies if there are none, and files them again if the log has started afresh.
pub(super) fn reconcile(disk: &Disk, log: &mut DeviceLog, stamp: Stamp) -> Result<()> {
    if disk.metadata(FOLDER)?.is_none() {
        return log.inbox("")?.iter().try_for_each(|entry| copy(disk, entry));
    }
    stage_copies(disk, log, stamp)?;
    log.commit()
}

/// Fills the inbox of an empty log.
pub(super) fn stage_copies(disk: &Disk, log: &mut DeviceLog, stamp: Stamp) -> Result<()> {
    if !log.is_empty() {
        return Ok(());
    }
    let mut draft = Draft::new(stamp, TransactionKind::Inbox, "Filed the inbox again from its copy");
    for (path, _) in disk.walk(FOLDER)? {
        let entry = serde_json::from_slice(&disk.read(&path)?.unwrap_or_default());
        draft.events.extend(entry.ok().map(DeviceEvent::LessonFiled));
    }
    if draft.events.is_empty() { Ok(()) } else { log.stage(draft).map(drop) }
}
