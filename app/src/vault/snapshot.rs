//! The vault as it was at one moment. Reading it takes no lock and needs no write access.

use std::cell::{OnceCell, RefCell};
use std::path::{Path, PathBuf};

use lore_engine::log::Stamp;
use lore_engine::profile::Profile;
use lore_engine::text::{decode, names};
use lore_engine::{Code, Error, Result, VaultLog};
use lore_projections::Cache;
use lore_projections::disk::Disk;
use lore_projections::reports::{Diagnostic, Survey};
use lore_projections::search::Index;

use super::Device;
use super::layout::SEARCH;
use crate::context::Context;
use crate::context::clock::{now, random};
use crate::settings::PROFILE;

pub struct Snapshot<'a> {
    pub context: &'a Context,
    /// It refuses every write.
    pub disk: Disk,
    pub log: VaultLog,
    /// What was found wrong on the way, and mended or left, for `validate` to report.
    pub findings: Vec<Diagnostic>,
    pub device_id: u64,
    pub(super) cache: RefCell<Cache>,
    pub(super) index: RefCell<Index>,
    pub(super) device: OnceCell<Device>,
    /// It is a writer's, so its databases are open for writing.
    pub(super) is_locked: bool,
    /// It shows an earlier point, so no projection of it may be stored.
    pub(super) is_rewound: bool,
    /// A segment from a newer release waits, so nothing may be written.
    pub(super) has_newer_segment: bool,
    /// Files may show transactions that the log lacks, so they are nobody's edits.
    pub(super) awaits_segments: bool,
}

impl<'a> Snapshot<'a> {
    pub(super) fn of(
        context: &'a Context,
        root: &Path,
        index: Index,
        cache: Cache,
        log: VaultLog,
        device_id: u64,
    ) -> Self {
        Self {
            context,
            disk: Disk::read_only(root),
            log,
            findings: Vec::new(),
            device_id,
            cache: cache.into(),
            index: index.into(),
            device: OnceCell::new(),
            is_locked: false,
            is_rewound: false,
            has_newer_segment: false,
            awaits_segments: false,
        }
    }

    /// From now on it is the vault as it was at `point`.
    pub(crate) fn rewind(&mut self, point: &str) -> Result<()> {
        let heads = self.log.find_point(point)?;
        (self.index, self.is_rewound) = (Index::empty(self.disk.path(SEARCH)).into(), true);
        self.log.rewind(&heads)
    }

    pub fn root(&self) -> PathBuf {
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

    pub(super) fn warn(&mut self, code: &'static str, path: &str, message: String) {
        self.context.notice(format!("{path}: {message}"));
        self.findings.push(Diagnostic::warning(code, path, message));
    }
}
