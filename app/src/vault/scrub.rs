//! After a purge, clears the files that the log does not give. A kill only makes it start again.

use std::fs;
use std::io::ErrorKind;

use lore_decide::purge;
use lore_engine::log::{Log, Store};
use lore_engine::purge::Traces;
use lore_engine::{Error, Result, VaultLog};
use lore_projections::Cache;
use lore_projections::disk::{ASIDE, Disk};
use lore_projections::search::Index;

use super::layout::{SEARCH, is_the_logs};
use super::lock::INDEX_LOCK;
use super::model_cache::{self, FINISHED_PURGES};
use super::{CACHE, DEVICE_LOG, Writer, backups, lessons, meaning, recalls};

/// What can be made again.
const DISPOSABLE: [&str; 4] = [SEARCH, model_cache::FOLDER, recalls::FOLDER, lessons::FOLDER];
/// Old copies of the vault's own files. After the first two come those that Lore 0.6 may have left.
const COPIES: [&str; 7] = [
    ASIDE,
    ".lore/migrations",
    ".lore/runs",
    ".lore/inbox",
    ".lore/usage",
    ".lore/staging",
    ".lore/source-transactions",
];
/// People, editors and file syncers leave files here that the log never took in.
const SHARED: [&str; 3] = ["wiki", "raw", "log"];

pub(crate) fn awaits_scrub(disk: &Disk, log: &VaultLog) -> Result<bool> {
    Ok(log.has_purges() && !is_scrubbed_for(disk, log)?)
}

/// Whether the purges that this device has finished are just those of `log`.
pub(super) fn is_scrubbed_for(disk: &Disk, log: &VaultLog) -> Result<bool> {
    let purges = log.has_purges().then(|| log.cursor()).transpose()?.map(|cursor| cursor.purges.to_string());
    Ok(disk.read(FINISHED_PURGES)? == purges.map(String::into_bytes))
}

impl Writer<'_> {
    /// The log, the segments and the files must be done already. It leaves the cache empty.
    pub(super) fn scrub(&mut self) -> Result<()> {
        // Nobody who read the vault before the purge may store anything while its files are cleared.
        let lock = |path| self.lock.and(&self.disk, path, &self.context.operation);
        let _locks = [lock(model_cache::LOCK)?, lock(INDEX_LOCK)?, lock(recalls::LOCK)?, lock(meaning::LOCK)?];
        self.device.take();
        self.device()?;
        let (old, traces) = (self.device.take(), Traces::of(&self.log, self.purged_secret.as_ref())?);
        let mut new = Log::open(Store::replacing(&self.disk.path(DEVICE_LOG)))?;
        let carried = old.map_or(Ok(()), |old| purge::carry_over(&old, &self.log, &traces, &mut new));
        let is_damaged = carried.as_ref().is_err_and(|error| error.damaged_file.is_some());
        if is_damaged {
            new.discard();
        } else {
            carried?;
        }
        if new.is_empty() {
            self.disk.remove(DEVICE_LOG)?
        } else {
            new.commit()?
        }

        // Without its log, the copy of the inbox is all that there is of it.
        for folder in DISPOSABLE.into_iter().filter(|folder| !(is_damaged && *folder == lessons::FOLDER)) {
            match fs::remove_dir_all(self.disk.path(folder)) {
                Err(error) if error.kind() != ErrorKind::NotFound => {
                    return Err(Error::storage("remove", &self.disk.path(folder), &error));
                }
                _ => {}
            }
        }
        for folder in COPIES.into_iter().chain([lessons::FOLDER]) {
            self.mask_files(folder, |bytes| traces.out_of_copy(bytes))?;
        }
        for folder in SHARED {
            for path in self.mask_files(folder, |bytes| traces.out_of_file(bytes))? {
                self.context.notice(format!("{path} is not in the log, but held what was purged. That is masked."));
            }
        }
        backups::renew(self, &traces)?;
        lessons::reconcile(&self.disk, &mut new, self.stamp()?)?;
        self.index = Index::of_writer(self.disk.path(SEARCH)).into();
        self.scrub_vectors()?;
        self.cache = Cache::empty(&self.disk.path(CACHE)).into();
        self.disk.remove(CACHE)?;
        self.disk.write_durably(FINISHED_PURGES, self.log.cursor()?.purges.to_string().as_bytes())
    }

    /// Masks the name and the bytes of each file, and leaves the rest of it. Returns those that changed.
    fn mask_files(&self, folder: &str, masked: impl Fn(&[u8]) -> Vec<u8>) -> Result<Vec<String>> {
        let mut changed = Vec::new();
        for path in self.disk.every_file(folder)? {
            if is_the_logs(&path) {
                continue;
            }
            let Some(bytes) = self.disk.read(&path)? else { continue };
            let (clean, name) = (masked(&bytes), masked(&path.as_bytes()[folder.len()..]));
            if clean != bytes {
                self.disk.write_durably(&path, &clean)?;
            }
            let wanted = format!("{folder}/{}", String::from_utf8_lossy(&name[1..]));
            if wanted != path {
                self.disk.rename_beside(&path, &wanted)?;
            }
            if clean != bytes {
                changed.push(wanted);
            }
        }
        Ok(changed)
    }
}
