//! Where a model's replies are kept so that none is paid for twice. No lock is held during a call, so a purge may
//! come between the prompt and its reply. Such a reply is not kept.

use std::path::Path;

use lore_engine::Result;
use lore_projections::disk::Disk;

use super::Lock;
use crate::context::Context;

pub(crate) const FOLDER: &str = ".lore/model";
/// Holds the digest of the purges that this device has finished.
pub(crate) const FINISHED_PURGES: &str = ".lore/purged";
/// Held while a reply is written, and while a purge is finished.
pub(super) const LOCK: &str = ".lore/model.lock";

pub(crate) struct ModelCache<'a> {
    pub root: &'a Path,
    operation: &'a str,
    purges_before: Option<Vec<u8>>,
}

impl<'a> ModelCache<'a> {
    /// To be made before anything is read that goes into a prompt.
    pub(crate) fn of(context: &'a Context, root: &'a Path) -> Result<Self> {
        Ok(Self { root, operation: &context.operation, purges_before: Disk::new(root).read(FINISHED_PURGES)? })
    }

    pub(crate) fn keep(&self, path: &str, bytes: &[u8]) -> Result<()> {
        let disk = Disk::new(self.root);
        let _lock = Lock::wait_at(&disk, LOCK, self.operation)?;
        if disk.read(FINISHED_PURGES)? == self.purges_before { disk.write_durably(path, bytes) } else { Ok(()) }
    }
}
