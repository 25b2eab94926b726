//! Brings a vault into step before and after a command: segments, then hand edits, then files.

use lore_engine::decide::capture::HandEdit;
use lore_engine::decide::{capture, merge};
use lore_engine::log::{Intake, Log, Pool, Stamp, Store};
use lore_engine::text::{counted, names};
use lore_engine::{Code, Error, Hash, Result, VaultLog};
use lore_projections::disk::Disk;
use lore_projections::files::{Files, Report, Scan};
use lore_projections::reports::Diagnostic;
use lore_projections::segments::{self, Arrivals, Segments};
use lore_projections::{Cache, Projection};

use super::{CACHE, EVENTS, Vault, awaits_scrub};
use crate::context::{Context, random_number};
use crate::git;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reading {
    WhatChanged,
    /// Even files whose stamps say that they are right.
    Everything,
}

impl Vault<'_> {
    pub(crate) fn refresh(&mut self) -> Result<()> {
        self.healing_cache(|vault| vault.take_in_segments(false).and_then(|()| vault.capture(Reading::WhatChanged)))?;
        if awaits_scrub(&self.disk, &self.log)? { self.scrub().and_then(|()| self.refresh()) } else { Ok(()) }
    }

    /// Runs `work`, and once more from an empty cache if the cache turns out to be damaged. Nothing may be staged.
    pub(crate) fn healing_cache<T>(&mut self, work: impl Fn(&mut Self) -> Result<T>) -> Result<T> {
        match work(self) {
            Err(error) if error.damaged_file == Some(self.disk.path(CACHE)) => {
                self.log.discard();
                self.cache = Cache::empty(&self.disk.path(CACHE));
                self.take_in_segments(false)?;
                self.capture(Reading::WhatChanged)?;
                work(self)
            }
            outcome => outcome,
        }
    }

    /// With `repair`, checks every segment and replaces the damaged ones.
    pub(crate) fn take_in_segments(&mut self, repair: bool) -> Result<()> {
        let was_empty = self.log.is_empty();
        let stamp = self.stamp()?;
        let mut segments = Segments::new(&self.disk, &mut self.cache);
        let arrivals = segments.take_in(&mut self.log, repair)?;
        if was_empty {
            refuse_partial_copy(&self.disk, &self.log, &arrivals)?;
        }
        let Arrivals { intake, damaged, tainted } = arrivals;
        if intake.has_news() {
            if intake.newer == 0 {
                let echoes = capture::take_back_echoes(&self.log, &intake.added, stamp.clone())?;
                echoes.map(|draft| self.log.stage(draft)).transpose()?;
                merge::after_intake(&mut self.log, &intake, stamp.next())?;
            }
            self.log.commit()?;
        }
        segments.remove(&mut self.log, &tainted)?;
        if repair {
            for aside in segments.set_aside(&mut self.log, &damaged)? {
                self.context.notice(format!("A damaged segment is now {aside}, and the log's copy takes its place."));
            }
        }
        segments.catch_up(&self.log)?;

        (self.has_newer_segment, self.awaits_segments) = (intake.newer > 0, intake.incomplete > 0);
        let mut warn = |code, path: &str, message: String| {
            self.context.notice(format!("{path}: {message}"));
            self.findings.push(Diagnostic::warning(code, path, message));
        };
        for path in damaged.iter().filter(|_| !repair) {
            warn(
                "damaged_segment",
                path,
                "It is damaged or not fully copied. If that lasts, run `lore rebuild`.".into(),
            );
        }
        let left_out = [
            (intake.newer, "came from a newer release. Upgrade lore; until then nothing can be written"),
            (intake.incomplete, "cannot be read until another segment arrives. If none will, run `lore recover apply`"),
            (
                intake.unrelated + intake.ill_formed,
                "cannot belong to this vault. `lore recover apply` sets such files aside",
            ),
        ];
        for (count, why) in left_out.into_iter().filter(|(count, _)| *count > 0) {
            warn("unused_segment", "log/segments", format!("{} {why}.", counted(count, "transaction")));
        }
        Ok(())
    }

    /// Stages the settlements that `intake` calls for.
    pub(crate) fn merge(&mut self, intake: &Intake) -> Result<Option<Hash>> {
        self.refuse_if_newer()?;
        let stamp = self.stamp()?;
        merge::after_intake(&mut self.log, intake, stamp)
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

    /// Stages each edit as a transaction of its own, by `actor`, and settles their pages.
    pub(crate) fn stage_edits(&mut self, edits: &[HandEdit], actor: &str) -> Result<()> {
        let stamp = self.stamp()?;
        stage_edits(self.context, &mut self.log, edits, actor, stamp)
    }

    /// Turns hand edits into transactions, and brings the files up to the log.
    pub(super) fn capture(&mut self, reading: Reading) -> Result<()> {
        let stamp = self.stamp()?;
        let mut files = Files::new(&self.disk, &mut self.cache)?;
        let scan = files.scan(&self.log)?;
        let must_wait = !scan.edits.is_empty()
            && (self.has_newer_segment
                || self.awaits_segments
                || git::is_mid_merge(self.disk.root())
                || git::is_off_branch(self.disk.root()));
        if !must_wait {
            if !scan.edits.is_empty() {
                stage_edits(self.context, &mut self.log, &scan.edits, &self.context.human, stamp)?;
                self.log.commit()?;
                files.segments().catch_up(&self.log)?;
            }
            files.give_way(&scan)?;
        }
        let Scan { edits, held, lost, damaged, .. } = scan;
        if reading == Reading::Everything { files.rebuild(&self.log) } else { files.catch_up(&self.log) }?;
        let report = files.report;
        self.cache.commit()?;

        self.tell(report);
        if lost > 0 {
            self.context.notice(format!(
                "Restored {} that wiki/ had lost. To remove pages, use `lore wiki delete`.",
                counted(lost, "page")
            ));
        }
        for (path, aside) in damaged {
            let message = format!("It was damaged, and is restored from the log. The damaged file is now {aside}.");
            self.context.notice(format!("{path}: {message}"));
            self.findings.push(Diagnostic::warning("restored_file", &path, message));
        }
        if must_wait {
            self.context.notice(format!(
                "{} in wiki/ will be recorded once the merge or sync is finished, on the branch that syncs.",
                counted(edits.len(), "change")
            ));
        }
        for held in held {
            self.context.notice(format!("{} is left out of the wiki: {}.", held.path, held.reason));
            self.findings.push(Diagnostic::warning(
                "uncaptured_file",
                &held.path,
                format!("It is left out: {}.", held.reason),
            ));
        }
        Ok(())
    }

    /// A transaction reaches a segment before it reaches `wiki/`.
    pub(super) fn project(&mut self) -> Result<()> {
        self.healing_cache(|vault| {
            Segments::new(&vault.disk, &mut vault.cache).catch_up(&vault.log)?;
            vault.with_files(|files, log| files.catch_up(log))
        })
    }

    pub(crate) fn with_files(&mut self, work: impl FnOnce(&mut Files, &VaultLog) -> Result<()>) -> Result<()> {
        let mut files = Files::new(&self.disk, &mut self.cache)?;
        work(&mut files, &self.log)?;
        let report = files.report;
        self.tell(report);
        self.cache.commit()
    }

    fn tell(&mut self, report: Report) {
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

/// For a log that was missing, and has just taken in the segments.
pub(crate) fn refuse_partial_copy(
    disk: &Disk,
    log: &VaultLog,
    Arrivals { intake, damaged, .. }: &Arrivals,
) -> Result<()> {
    if intake.newer > 0 && log.is_empty() {
        return Err(Error::newer_format("this vault's log"));
    }
    if log.is_empty() || intake.incomplete > 0 || !damaged.is_empty() {
        let cause =
            format!("{} is missing, and log/segments does not hold a whole copy of it", disk.path(EVENTS).display());
        return Err(Error::new(
            Code::RecoveryRequired,
            cause,
            "Put them back from a backup, or run `lore recover apply`",
        ));
    }
    Ok(())
}

fn stage_edits(context: &Context, log: &mut VaultLog, edits: &[HandEdit], actor: &str, stamp: Stamp) -> Result<()> {
    let batch = (edits.len() > 1).then(random_number).transpose()?;
    let recorded = capture::record(log, edits, actor, Stamp { batch, ..stamp })?;
    recorded.notices.into_iter().for_each(|notice| context.notice(notice));
    Ok(())
}
