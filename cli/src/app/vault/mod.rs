//! The unit of work: take the lock, take in what happened elsewhere, decide, append, project.

mod device;
mod lessons;
mod lock;
mod privacy;
mod rebuild;
mod refresh;
mod scrub;

use std::cell::RefCell;
use std::path::{Path, PathBuf};

pub(crate) use lock::Lock;
use lore_engine::decide::purge::Forms;
use lore_engine::decide::relink;
use lore_engine::events::DeviceEvent;
use lore_engine::log::{Draft, FORMAT, Log, Stamp, Store};
use lore_engine::profile::Profile;
use lore_engine::provenance::{PageChange, changes_of, unified_diff};
use lore_engine::text::{decode, names};
use lore_engine::{Code, DeviceLog, Error, Hash, Result, VaultDraft, VaultLog, yaml};
use lore_projections::Cache;
use lore_projections::disk::Disk;
use lore_projections::reports::{Diagnostic, Survey};
use lore_projections::search::Search;

pub(crate) use refresh::refuse_partial_copy;
pub(crate) use scrub::awaits_scrub;
use serde::Deserialize;

use super::settings::PROFILE;
use super::{Appended, Preview, migrate};
use crate::context::{Context, now, random};

pub(crate) const EVENTS: &str = "log/events.redb";
pub(crate) const DEVICE_LOG: &str = ".lore/device.redb";
pub(crate) const CACHE: &str = ".lore/cache.redb";
pub(crate) const SEARCH: &str = ".lore/search";

pub(crate) struct Vault<'a> {
    pub context: &'a Context,
    pub disk: Disk,
    pub log: VaultLog,
    pub cache: Cache,
    /// What was found wrong on the way, and mended or left, for `validate` to report.
    pub findings: Vec<Diagnostic>,
    pub files_written: usize,
    pub device_id: u64,
    device_log: Option<DeviceLog>,
    search: RefCell<Option<Search>>,
    /// A segment from a newer release waits, so nothing may be written.
    has_newer_segment: bool,
    /// Files may show transactions that the log lacks, so they are nobody's edits.
    awaits_segments: bool,
    /// The one that this command has purged, which is known better than by its fingerprint.
    pub purged_secret: Option<Forms>,
    /// Last, so that it is released after the databases have closed.
    _lock: Lock,
}

impl<'a> Vault<'a> {
    /// Opens the vault with its log, its files and any hand edits in step.
    pub(crate) fn open(context: &'a Context) -> Result<Self> {
        Self::open_at(context, &context.find_vault()?)
    }

    pub(crate) fn open_at(context: &'a Context, root: &Path) -> Result<Self> {
        let (disk, lock) = Self::lock(context, root)?;
        let log = open_log(&disk)?;
        let mut vault = Self::assemble(context, disk, log, lock)?;
        vault.refresh()?;
        Ok(vault)
    }

    pub(crate) fn lock(context: &Context, root: &Path) -> Result<(Disk, Lock)> {
        let disk = Disk::new(root);
        check_format(&disk)?;
        let lock = Lock::wait(&disk, &context.operation)?;
        migrate::finish(&disk)?;
        Ok((disk, lock))
    }

    /// A vault that has not been brought up to date yet.
    pub(crate) fn assemble(context: &'a Context, disk: Disk, log: VaultLog, lock: Lock) -> Result<Self> {
        let cache = Cache::open(&disk.path(CACHE))?;
        Ok(Self {
            context,
            log,
            cache,
            findings: Vec::new(),
            files_written: 0,
            device_id: device::id(context, &disk)?,
            device_log: None,
            search: RefCell::default(),
            has_newer_segment: false,
            awaits_segments: false,
            purged_secret: None,
            disk,
            _lock: lock,
        })
    }

    pub(crate) fn root(&self) -> PathBuf {
        self.disk.root().to_owned()
    }

    pub(crate) fn stamp(&self) -> Result<Stamp> {
        Ok(Stamp {
            actor: self.context.actor.clone(),
            device: self.device_id,
            time: now(),
            salt: random()?,
            batch: None,
        })
    }

    pub(crate) fn profile(&self) -> Result<Profile> {
        let Some(bytes) = self.disk.read(PROFILE)? else { return Ok(Profile::default()) };
        let parsed = decode(&bytes).ok_or_else(|| "it is not text".to_owned()).and_then(|text| Profile::parse(&text));
        let (profile, ignored) = parsed.map_err(|cause| {
            let cause = format!("{} cannot be read: {cause}", self.disk.path(PROFILE).display());
            Error::new(Code::ValidationFailed, cause, "Mend it, or delete it and run `lore init`")
        })?;
        ignored.iter().for_each(|fault| self.context.notice(format!("{PROFILE}: {fault}.")));
        Ok(profile)
    }

    /// The device log, with the vault log beside it.
    pub(crate) fn logs(&mut self) -> Result<(&mut DeviceLog, &VaultLog)> {
        let device_log = self.device_log.take().map_or_else(|| self.open_device_log(), Ok)?;
        Ok((self.device_log.insert(device_log), &self.log))
    }

    /// A damaged one starts again with the inbox, which is all the knowledge that it holds.
    fn open_device_log(&self) -> Result<DeviceLog> {
        let path = self.disk.path(DEVICE_LOG);
        let mut device_log = match Store::open(&path).and_then(Log::open) {
            Err(error) if error.damaged_file.is_some() => {
                let aside = self.disk.move_aside(DEVICE_LOG)?;
                self.context.notice(format!(
                    "{}. It is now {aside}. The inbox is kept; open runs, bindings and usage figures start again.",
                    error.cause
                ));
                Log::open(Store::replacing(&path))?
            }
            opened => opened?,
        };
        lessons::reconcile(&self.disk, &mut device_log, self.stamp()?).map(|()| device_log)
    }

    /// The device log with the cache, for the projection that joins them.
    pub(crate) fn device_log_and_cache(&mut self) -> Result<(&DeviceLog, &mut Cache)> {
        self.logs()?;
        Ok((self.device_log.as_ref().ok_or_else(|| Error::internal("the device log is not open"))?, &mut self.cache))
    }

    pub(crate) fn append_here(&mut self, draft: Draft<DeviceEvent>) -> Result<()> {
        let (events, (device, _)) = (draft.events.clone(), self.logs()?);
        device.stage(draft)?;
        device.commit()?;
        lessons::copy_filed(&self.disk, &events)
    }

    pub(crate) fn note_here(&mut self, kind: &'static str, summary: String, event: DeviceEvent) -> Result<()> {
        let mut draft = Draft::new(self.stamp()?, kind, summary);
        draft.events.push(event);
        self.append_here(draft)
    }

    /// Why a page could not be written at `path`, if something that the log does not know of is in the way.
    pub(crate) fn obstacle_on_disk(&self, path: &str) -> Result<Option<String>> {
        if let Err(link) = self.disk.refuse_links(path) {
            return Ok(Some(link.cause));
        }
        let found = self.disk.metadata(path)?;
        if found.is_some() && self.log.listing_at(path)?.is_none() {
            return Ok(Some(format!(
                "{path} exists, but is not a page; `lore validate` says why. Mend it, or choose another path"
            )));
        }
        let mut folder = names::folder(path);
        while !folder.is_empty() && self.disk.metadata(folder)?.is_none_or(|found| found.is_dir()) {
            folder = names::folder(folder);
        }
        Ok((!folder.is_empty()).then(|| format!("{folder} is a file, so it cannot hold {path}")))
    }

    pub(crate) fn survey(&self) -> Result<Survey> {
        Survey::of(&self.log, &self.disk)
    }

    pub(crate) fn search<T>(&self, read: impl Fn(&Search) -> Result<T>) -> Result<T> {
        self.disk.refuse_links(SEARCH)?;
        self.search.borrow_mut().get_or_insert_with(|| Search::open(&self.disk.path(SEARCH))).with(&self.log, read)
    }

    /// Ends a job that wrote this many pages, so that the next command has no index to catch up.
    pub(crate) fn close_after_writing(self, pages: usize) -> Result<()> {
        const MANY_PAGES: usize = 256;
        self.search(|_| Ok(()))?;
        if pages >= MANY_PAGES {
            // It only saves room, which a full disk may not allow.
            let _ = self.log.compact();
        }
        Ok(())
    }

    pub(crate) fn refuse_if_newer(&self) -> Result<()> {
        if self.has_newer_segment { Err(Error::newer_format("a segment in log/segments")) } else { Ok(()) }
    }

    /// Adds a transaction to the next commit.
    pub(crate) fn stage(&mut self, draft: VaultDraft) -> Result<Hash> {
        self.refuse_if_newer()?;
        for outcome in draft.events.iter().filter_map(|event| event.outcome()) {
            self.disk.refuse_links(&outcome.path)?;
        }
        self.log.stage(draft)
    }

    /// Makes what is staged durable, and then brings the segments and the files up to it.
    pub(crate) fn commit(&mut self) -> Result<()> {
        self.log.commit()?;
        self.project().map_err(|error| Error {
            cause: format!("the change is saved in the log, but not yet in the files: {}", error.cause),
            ..error
        })
    }

    pub(crate) fn append(&mut self, draft: VaultDraft) -> Result<Hash> {
        let id = self.stage(draft)?;
        self.commit().map(|()| id)
    }

    /// Stages `draft`, lets `describe` see the result, and then commits it or, in a dry run, forgets it.
    pub(crate) fn conclude<T>(
        &mut self,
        draft: VaultDraft,
        dry_run: bool,
        describe: impl FnOnce(&mut Self, &[PageChange], Preview) -> Result<T>,
    ) -> Result<Appended<T>> {
        let id = self.stage(draft)?;
        let changes = changes_of(&self.log, id)?;
        // Text that comes back may link to a page that has moved meanwhile.
        relink::mend(&self.log, &[id], self.stamp()?)?.map(|draft| self.stage(draft)).transpose()?;
        let diff = dry_run.then(|| unified_diff(&self.log, &changes)).transpose()?;
        let reply = describe(self, &changes, Preview { dry_run, diff })?;
        if dry_run {
            self.log.discard()
        } else {
            self.commit()?
        }
        Ok(Appended { reply, transaction: (!dry_run).then_some(id) })
    }
}

/// If the file is absent the log is empty, and [`Vault::refresh`] fills it from the segments.
pub(crate) fn open_log(disk: &Disk) -> Result<VaultLog> {
    disk.refuse_links(EVENTS)?;
    Log::open(Store::open(&disk.path(EVENTS))?)
}

/// The format that `lore.yaml` gives, which may be an older one.
pub(crate) fn format_of(disk: &Disk) -> Result<u32> {
    #[derive(Deserialize)]
    struct Settings {
        version: u32,
    }
    let (path, bytes) = (disk.path("lore.yaml"), disk.read("lore.yaml")?.unwrap_or_default());
    match yaml::parse::<Settings>(&decode(&bytes).unwrap_or_default()).map(|settings| settings.version) {
        Ok(version @ 1..=FORMAT) => Ok(version),
        Ok(version @ 1..) => {
            Err(Error::newer_format(format!("the vault at {} (format {version})", disk.root().display())))
        }
        other => Err(Error::new(
            Code::ValidationFailed,
            format!(
                "{} cannot be read: {}",
                path.display(),
                other.err().unwrap_or_else(|| "there is no format 0".into())
            ),
            format!("Mend it; it needs a line such as `version: {FORMAT}`"),
        )),
    }
}

pub(crate) fn check_format(disk: &Disk) -> Result<()> {
    match format_of(disk)? {
        FORMAT => Ok(()),
        version => Err(Error::new(
            Code::MigrationRequired,
            format!("the vault at {} has format {version}, which Lore 0.6 wrote", disk.root().display()),
            "Run `lore migrate plan` to see what would change, then `lore migrate apply`",
        )),
    }
}
