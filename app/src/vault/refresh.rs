//! What a writer does to bring a vault into step, before and after a command: segments, hand edits, then files.

use lore_engine::log::{Intake, Log, Pool, Store};
use lore_engine::text::{counted, names};
use lore_engine::{Result, VaultLog};
use lore_projections::files::{Files, Report};
use lore_projections::reports::Diagnostic;
use lore_projections::segments::{self, Arrivals, Segments, Which};
use lore_projections::{Cache, Projection};

use super::staging::stage_segments;
use super::{CACHE, EVENTS, Snapshot, Writer, awaits_scrub};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Rewrite {
    WhatChanged,
    /// Even files whose stamps say that they are right are checked.
    Everything,
}

impl Writer<'_> {
    pub(crate) fn refresh(&mut self) -> Result<()> {
        self.healing_cache(Self::take_in_changes)?;
        if awaits_scrub(&self.disk, &self.log)? {
            self.scrub()?;
            self.refresh()?;
        }
        Ok(())
    }

    fn take_in_changes(&mut self) -> Result<()> {
        self.take_in_segments(Which::Changed)?;
        self.record_edits(Rewrite::WhatChanged)
    }

    /// Runs `work`, and once more from an empty cache if the cache turns out to be damaged. Nothing may be staged.
    pub(crate) fn healing_cache<T>(&mut self, work: impl Fn(&mut Self) -> Result<T>) -> Result<T> {
        match work(self) {
            Err(error) if error.damaged_file == Some(self.disk.path(CACHE)) => {
                self.log.discard();
                self.cache = Cache::empty(&self.disk.path(CACHE)).into();
                self.take_in_changes()?;
                work(self)
            }
            outcome => outcome,
        }
    }

    /// When it reads them all, it also replaces the damaged ones.
    pub(crate) fn take_in_segments(&mut self, which: Which) -> Result<()> {
        let stamp = self.stamp()?;
        let Snapshot { context, log, cache, .. } = &mut self.snapshot;
        let mut segments = Segments::new(&self.disk, cache.get_mut());
        let Arrivals { intake, mut damaged, tainted } = stage_segments(&mut segments, &self.disk, log, which, stamp)?;
        if intake.has_news() {
            log.commit()?;
        }
        segments.remove(log, &tainted)?;
        if which == Which::All {
            for aside in segments.set_aside(log, &std::mem::take(&mut damaged))? {
                context.notice(format!("A damaged segment is now {aside}, and the log's copy takes its place."));
            }
        }
        segments.catch_up(log)?;
        self.tell_of_segments(&intake, &damaged);
        Ok(())
    }

    /// Stages what `pool` holds. A vault that holds nothing yet becomes the one that the pool is of.
    pub(crate) fn take_in(&mut self, pool: &Pool) -> Result<Intake> {
        let intake = self.log.take_in(pool)?;
        if !(intake.held.is_empty() && intake.unrelated > 0 && self.log.len() == 1) {
            return Ok(intake);
        }
        let mut log = Log::open(Store::replacing(&self.disk.path(EVENTS)))?;
        let intake = log.take_in(pool)?;
        if !intake.held.is_empty() {
            self.log = log;
            segments::list(&self.disk)?.keys().try_for_each(|segment| self.disk.remove(segment))?;
        }
        Ok(intake)
    }

    /// Turns hand edits into transactions, and brings the files up to the log.
    pub(super) fn record_edits(&mut self, rewrite: Rewrite) -> Result<()> {
        // The files borrow the cache throughout, while the rest of the snapshot stages the edits.
        let mut cache = self.cache.replace(Cache::empty(&self.disk.path(CACHE)));
        let recorded = self.record_edits_with(&mut cache, rewrite);
        self.cache = cache.into();
        let report = recorded?;
        self.tell(report);
        Ok(())
    }

    fn record_edits_with(&mut self, cache: &mut Cache, rewrite: Rewrite) -> Result<Report> {
        let (vault, mut files) = (&mut self.snapshot, Files::new(&self.disk, cache)?);
        let scan = files.scan(&vault.log, None)?;
        let (damaged, must_wait) = (files.set_aside(&scan)?, vault.edits_must_wait(&scan));
        if !must_wait {
            if !scan.edits.is_empty() {
                vault.stage_own_edits(&scan.edits)?;
                vault.log.commit()?;
                files.segments().catch_up(&vault.log)?;
            }
            files.give_way(&scan)?;
        }
        match rewrite {
            Rewrite::Everything => files.rebuild(&vault.log)?,
            Rewrite::WhatChanged => files.catch_up(&vault.log)?,
        }
        let report = files.report;
        cache.commit()?;

        if scan.lost > 0 {
            let lost = counted(scan.lost, "page");
            vault
                .context
                .notice(format!("Restored {lost} that wiki/ had lost. To remove pages, use `lore wiki delete`."));
        }
        for (path, aside) in damaged {
            let message = format!("It was damaged, and is restored from the log. The damaged file is now {aside}.");
            vault.warn("restored_file", &path, message);
        }
        vault.tell_of_edits(scan, must_wait);
        Ok(report)
    }

    /// A transaction reaches a segment before it reaches `wiki/`.
    pub(super) fn project(&mut self) -> Result<()> {
        self.healing_cache(|vault| {
            Segments::new(&vault.disk, vault.snapshot.cache.get_mut()).catch_up(&vault.snapshot.log)?;
            vault.with_files(|files, log| files.catch_up(log))
        })
    }

    pub(crate) fn with_segments<T>(&mut self, work: impl FnOnce(&mut Segments) -> Result<T>) -> Result<T> {
        let cache = self.snapshot.cache.get_mut();
        let done = work(&mut Segments::new(&self.disk, cache))?;
        cache.commit().map(|()| done)
    }

    pub(crate) fn with_files<T>(&mut self, work: impl FnOnce(&mut Files, &VaultLog) -> Result<T>) -> Result<T> {
        let mut files = Files::new(&self.disk, self.snapshot.cache.get_mut())?;
        let done = work(&mut files, &self.snapshot.log)?;
        let report = files.report;
        self.tell(report);
        self.cache.get_mut().commit().map(|()| done)
    }

    pub(super) fn tell(&mut self, report: Report) {
        self.files_written += report.files_written;
        for (path, aside) in report.restored {
            let is_content = names::file_name(&path).starts_with("content.");
            let (code, message) = match aside {
                Some(aside) => {
                    let message =
                        format!("It had been edited, and is restored from the log. The edited file is now {aside}.");
                    self.context.notice(format!("{path}: {message}"));
                    (if is_content { "snapshot_checksum_mismatch" } else { "restored_file" }, message)
                }
                None => (
                    if is_content { "missing_snapshot_content" } else { "restored_file" },
                    "It was missing, and is restored from the log.".into(),
                ),
            };
            self.findings.push(Diagnostic::warning(code, &path, message));
        }
        for (path, cause) in report.postponed {
            self.context.notice(format!("{path} is saved in the log, and the next command will write it: {cause}"));
            self.findings.push(Diagnostic::warning("unwritten_page", &path, cause));
        }
    }
}
