//! A second copy of each lesson in the inbox. The device log has no segments, and a lesson may be nowhere else.

use lore_engine::events::{DeviceEvent, InboxEntry};
use lore_engine::log::{Draft, Stamp};
use lore_engine::{DeviceLog, Error, Result};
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

/// Makes the copies if there are none, and files them again if the log has started afresh.
pub(super) fn reconcile(disk: &Disk, log: &mut DeviceLog, stamp: Stamp) -> Result<()> {
    if disk.metadata(FOLDER)?.is_none() {
        return log.inbox("")?.iter().try_for_each(|entry| copy(disk, entry));
    }
    if !log.is_empty() {
        return Ok(());
    }
    let mut draft = Draft::new(stamp, "inbox", "Filed the inbox again from its copy");
    for (path, _) in disk.walk(FOLDER)? {
        let entry = serde_json::from_slice(&disk.read(&path)?.unwrap_or_default());
        draft.events.extend(entry.ok().map(DeviceEvent::LessonFiled));
    }
    if draft.events.is_empty() { Ok(()) } else { log.stage(draft).and_then(|_| log.commit()) }
}
