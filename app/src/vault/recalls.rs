//! Readers hold no lock, so each leaves what it recalled in a file of its own. A writer moves those to the device log.

use std::collections::HashSet;
use std::fs;

use lore_engine::events::{DeviceEvent, Recall};
use lore_engine::log::{Draft, Stamp};
use lore_engine::{DeviceLog, Error, Result, Timestamp, TransactionKind};
use lore_projections::disk::Disk;
use serde::{Deserialize, Serialize};

use super::scrub::is_scrubbed_for;
use super::{Device, Lock, Snapshot};

pub(super) const FOLDER: &str = ".lore/recalls";
/// Readers share it while they leave a note, and a purge takes it alone.
pub(super) const LOCK: &str = ".lore/recalls.lock";
/// A reader that finds more files than this moves them itself, if the lock is free.
const MAX_WAITING: usize = 32;

#[derive(Serialize, Deserialize)]
struct Note {
    time: Timestamp,
    actor: String,
    recall: Recall,
}

impl Snapshot<'_> {
    /// Returns whether it was noted. On a read-only vault it is not, and the answer is worth no less.
    pub(crate) fn note_recall(&self, recall: Recall) -> Result<bool> {
        let (disk, Stamp { time, actor, .. }) = (Disk::new(self.disk.root()), self.stamp()?);
        disk.refuse_links(FOLDER)?;
        let (whole, partial) = (format!("{FOLDER}/{}.json", recall.query), format!("{FOLDER}/{}.part", recall.query));
        let note = serde_json::to_vec(&Note { time, actor, recall }).map_err(Error::internal)?;
        let lock = Lock::share_if_free(&disk, LOCK);
        // A purge that has come since the snapshot was opened would not have seen this question.
        let is_noted = lock.is_some()
            && is_scrubbed_for(&disk, &self.log)?
            && disk.make_folder(FOLDER).is_ok()
            && fs::write(disk.path(&partial), note)
                .and_then(|()| fs::rename(disk.path(&partial), disk.path(&whole)))
                .is_ok();
        drop(lock);
        if waiting(&disk)?.len() > MAX_WAITING {
            self.if_free(|disk| Device::open(self, disk).map(drop))?;
        }
        Ok(is_noted)
    }
}

fn waiting(disk: &Disk) -> Result<Vec<(String, fs::Metadata)>> {
    Ok(disk.walk(FOLDER)?.into_iter().filter(|(path, _)| path.ends_with(".json")).collect())
}

/// Stages the notes, oldest first, and returns the paths of their files.
pub(super) fn stage(disk: &Disk, log: &mut DeviceLog, mut stamp: Stamp) -> Result<Vec<String>> {
    let files = waiting(disk)?;
    let mut notes = Vec::new();
    for (path, file) in &files {
        if let Ok(note) = serde_json::from_slice::<Note>(&disk.read(path)?.unwrap_or_default()) {
            notes.push((note, file.modified().ok()));
        }
    }
    notes.sort_by_key(|(note, written)| (note.time, *written));

    // A writer that was killed after its commit has left their files behind.
    let mut stored = HashSet::new();
    for index in (0..log.len()).rev() {
        let time = log.header(index)?.1.time;
        if notes.first().is_none_or(|(oldest, _)| time < oldest.time) {
            break;
        }
        stored.insert(log.arrived(index)?.body.summary);
    }
    for (Note { time, actor, recall }, _) in notes {
        let summary = format!("Answered {}", recall.query);
        if !stored.contains(&summary) {
            stamp = stamp.next();
            let mut draft = Draft::new(Stamp { time, actor, ..stamp.clone() }, TransactionKind::Recall, summary);
            draft.events.push(DeviceEvent::Recalled(recall));
            log.stage(draft)?;
        }
    }
    Ok(files.into_iter().map(|(path, _)| path).collect())
}
