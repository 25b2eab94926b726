//! Where a model's replies are kept so that none is paid for twice. No lock is held during a call, so a purge may
//! come between the prompt and its reply. Such a reply is not kept.

use std::fs::File;
use std::path::Path;

use lore_engine::{Error, Result};
use lore_projections::disk::Disk;

pub(crate) const FOLDER: &str = ".lore/model";
/// Holds the digest of the purges that this device has finished.
pub(crate) const FINISHED_PURGES: &str = ".lore/purged";
const LOCK: &str = ".lore/model.lock";

pub(crate) struct ModelCache<'a> {
    pub root: &'a Path,
    purges_before: Option<Vec<u8>>,
}

impl<'a> ModelCache<'a> {
    /// To be made before anything is read that goes into a prompt.
    pub(crate) fn of(root: &'a Path) -> Result<Self> {
        Ok(Self { root, purges_before: Disk::new(root).read(FINISHED_PURGES)? })
    }

    pub(crate) fn keep(&self, path: &str, bytes: &[u8]) -> Result<()> {
        let disk = Disk::new(self.root);
        let _lock = lock(&disk)?;
        if disk.read(FINISHED_PURGES)? == self.purges_before { disk.write_durably(path, bytes) } else { Ok(()) }
    }
}

/// Held while a reply is written, and while a purge is finished.
pub(crate) fn lock(disk: &Disk) -> Result<File> {
    disk.refuse_links(LOCK)?;
    let file = File::options().append(true).create(true).read(true).open(disk.path(LOCK));
    file.and_then(|file| file.lock().map(|()| file)).map_err(|error| Error::storage("lock", &disk.path(LOCK), &error))
}
