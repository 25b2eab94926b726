//! Changes that a snapshot holds in memory. A writer goes on to commit them, and a reader forgets them.

use lore_decide::{hand_edits, merge, relink};
use lore_engine::hand_edit::HandEdit;
use lore_engine::log::{Intake, Stamp};
use lore_engine::provenance::{PageChange, changes_of, unified_diff};
use lore_engine::text::counted;
use lore_engine::{Code, Error, Hash, Result, VaultDraft, VaultLog};
use lore_projections::disk::Disk;
use lore_projections::files::Scan;
use lore_projections::reports::Diagnostic;
use lore_projections::segments::{Arrivals, Segments, Which};

use super::{EVENTS, Snapshot};
use crate::context::clock::random_number;
use crate::git;
use crate::reply::{Appended, Preview};

impl Snapshot<'_> {
    pub(crate) fn refuse_if_newer(&self) -> Result<()> {
        if self.has_newer_segment { Err(Error::newer_format("a segment in log/segments")) } else { Ok(()) }
    }

    /// Adds a transaction, which every read then sees.
    pub(crate) fn stage(&mut self, draft: VaultDraft) -> Result<Hash> {
        self.refuse_if_newer()?;
        for outcome in draft.events.iter().filter_map(|event| event.outcome()) {
            self.disk.refuse_links(&outcome.path)?;
        }
        self.log.stage(draft)
    }

    /// Stages `draft`, and lets `describe` make the reply from the result. A dry run's reply has the diff.
    pub(crate) fn stage_and_describe<T>(
        &mut self,
        draft: VaultDraft,
        dry_run: bool,
        describe: impl FnOnce(&Self, &[PageChange], Preview) -> Result<T>,
    ) -> Result<Appended<T>> {
        let id = self.stage(draft)?;
        let changes = changes_of(&self.log, id)?;
        // Text that comes back may link to a page that has moved meanwhile.
        if let Some(mended) = relink::mend(&self.log, &[id], self.stamp()?)? {
            self.stage(mended)?;
        }
        let diff = dry_run.then(|| unified_diff(&self.log, &changes)).transpose()?;
        let reply = describe(self, &changes, Preview { dry_run, diff })?;
        Ok(Appended { reply, transaction: (!dry_run).then_some(id) })
    }

    /// Stages the settlements that `intake` calls for.
    pub(crate) fn merge(&mut self, intake: &Intake) -> Result<Option<Hash>> {
        self.refuse_if_newer()?;
        let stamp = self.stamp()?;
        merge::after_intake(&mut self.log, intake, stamp)
    }

    /// Stages each edit as a transaction of its own, by `actor`, and settles their pages.
    pub(crate) fn stage_edits(&mut self, edits: &[HandEdit], actor: &str) -> Result<()> {
        let stamp = Stamp { batch: (edits.len() > 1).then(random_number).transpose()?, ..self.stamp()? };
        for notice in hand_edits::record(&mut self.log, edits, actor, stamp)?.notices {
            self.context.notice(notice);
        }
        Ok(())
    }

    /// Stages edits as made by the person at this device.
    pub(crate) fn stage_own_edits(&mut self, edits: &[HandEdit]) -> Result<()> {
        self.stage_edits(edits, &self.context.human)
    }

    /// Until a merge or a sync is finished, a changed file may be another device's work.
    pub(super) fn edits_must_wait(&self, scan: &Scan) -> bool {
        let root = self.disk.root();
        !scan.edits.is_empty()
            && (self.has_newer_segment || self.awaits_segments || git::is_mid_merge(root) || git::is_off_branch(root))
    }

    pub(super) fn tell_of_edits(&mut self, Scan { edits, held, .. }: Scan, must_wait: bool) {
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
    }

    pub(super) fn tell_of_segments(&mut self, intake: &Intake, damaged: &[String]) {
        (self.has_newer_segment, self.awaits_segments) = (intake.newer > 0, intake.incomplete > 0);
        for path in damaged {
            let message = "It is damaged or not fully copied. If that lasts, run `lore rebuild`.";
            self.warn("damaged_segment", path, message.into());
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
            self.warn("unused_segment", "log/segments", format!("{} {why}.", counted(count, "transaction")));
        }
    }
}

/// Stages what the segments hold that `log` lacks, and the settlements that it calls for.
pub(super) fn stage_segments(
    segments: &mut Segments,
    disk: &Disk,
    log: &mut VaultLog,
    which: Which,
    stamp: Stamp,
) -> Result<Arrivals> {
    let was_empty = log.is_empty();
    let arrivals = segments.take_in(log, which)?;
    if was_empty {
        refuse_partial_copy(disk, log, &arrivals)?;
    }
    let intake = &arrivals.intake;
    if intake.has_news() && intake.newer == 0 {
        if let Some(echoes) = hand_edits::take_back_echoes(log, &intake.added, stamp.clone())? {
            log.stage(echoes)?;
        }
        merge::after_intake(log, intake, stamp.next())?;
    }
    Ok(arrivals)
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
