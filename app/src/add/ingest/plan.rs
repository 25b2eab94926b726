//! An ingest that has been worked out and not stored. Applying it stores the very transactions whose diff was shown.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use lore_engine::events::DeviceEvent;
use lore_engine::log::{Cursor, Draft, Pool, SegmentWriter};
use lore_engine::provenance::{PageChange, unified_diff};
use lore_engine::{Code, Error, Hash, Result, SourceId, TransactionKind, VaultLog};

use super::Ingested;
use super::stamps::Stamps;
use super::store::Ingestion;
use crate::compiler::model::Progress;
use crate::context::Context;
use crate::reply::Appended;
use crate::vault::{Snapshot, Writer};

/// What a plan gathers while it is being made.
pub(super) struct Planned<'a> {
    /// The planned transactions are staged here, after `base`.
    pub vault: Snapshot<'a>,
    base: Cursor,
    /// Each file that was read, with the hash of its bytes.
    pub files: Vec<(PathBuf, Hash)>,
    /// The sources for which a model's replies are kept until the plan is applied.
    pub paid_for: Vec<SourceId>,
}

impl<'a> Planned<'a> {
    pub(super) fn open(context: &'a Context, root: &Path) -> Result<Self> {
        let vault = Snapshot::open_at(context, root)?;
        Ok(Self { base: vault.log.cursor()?, vault, files: Vec::new(), paid_for: Vec::new() })
    }
}

pub struct Plan<'a> {
    planned: Planned<'a>,
    /// The reply that applying it gives.
    reply: Ingested,
    changes: Vec<PageChange>,
    last: Option<Hash>,
    stamps: Stamps,
}

impl<'a> Plan<'a> {
    pub(super) fn of(mut ingestion: Ingestion<'a, '_>, stamps: Stamps) -> Result<Self> {
        ingestion.count_pages();
        let Ingestion { reply, last, pages, planned, .. } = ingestion;
        let planned = planned.ok_or_else(|| Error::internal("an ingest that was stored is no plan"))?;
        let mut changes: Vec<PageChange> = pages.into_values().collect();
        changes.sort_by(|a, b| a.path().cmp(b.path()));
        Ok(Self { planned, reply: Ingested { applied: true, ..reply }, changes, last, stamps })
    }

    /// Whether applying it would change the vault, or what this device knows of where files are.
    pub fn has_work(&self) -> bool {
        self.last.is_some() || !self.reply.moved.is_empty()
    }

    /// If it found all files as the vault has them, the next `refresh` need not read them, though this is never applied.
    pub(super) fn keep_stamps_if_idle(&mut self) -> Result<()> {
        if !self.has_work() && self.planned.vault.device()?.staged().is_empty() && !self.planned.vault.log.has_staged()
        {
            self.stamps.clone().write(&self.reply.root, self.planned.base);
        }
        Ok(())
    }

    /// What applying it would do, with the diff.
    pub fn preview(&self) -> Result<Appended<Ingested>> {
        let diff = Some(unified_diff(&self.planned.vault.log, &self.changes)?);
        Ok(Appended {
            reply: Ingested { applied: false, runs: Vec::new(), diff, ..self.reply.clone() },
            transaction: None,
        })
    }

    /// Stores all of it, or nothing if its files or its pages have changed since it was made.
    pub fn apply(self) -> Result<Appended<Ingested>> {
        let Planned { vault: staged, base, files, paid_for } = self.planned;
        for (path, hash) in &files {
            if fs::read(path).ok().map(Hash::of) != Some(*hash) {
                return Err(outdated(path.display()));
            }
        }
        let mut pool = Pool::default();
        let mut segments = SegmentWriter::as_stored(|segment: &[u8]| {
            pool.add(segment);
            Ok(())
        });
        (base.count..staged.log.len()).try_for_each(|index| segments.add(&staged.log, index))?;
        segments.flush()?;
        drop(segments);

        let mut vault = Writer::open_at(staged.context, &self.reply.root)?;
        refuse_if_overtaken(&staged.log, base, &vault)?;
        for change in &self.changes {
            if let Some(obstacle) = vault.obstacle_on_disk(change.path())? {
                return Err(Error::new(Code::Conflict, obstacle, "Nothing was stored"));
            }
        }
        let is_alone = vault.log.len() == base.count;
        let intake = vault.log.take_in(&pool)?;
        if intake.added.len() as u64 != staged.log.len() - base.count {
            return Err(outdated("the vault's history"));
        }
        if !is_alone {
            vault.merge(&intake)?;
        }
        refuse_if_unlike(&self.changes, &vault.log)?;
        let bound: Vec<DeviceEvent> = staged.device()?.staged().to_vec();
        if !bound.is_empty() {
            let mut draft = Draft::new(vault.stamp()?, TransactionKind::Bind, "Noted where the files of an ingest are");
            draft.events = bound;
            vault.stage_here(draft)?;
        }
        drop(staged);
        vault.commit()?;
        paid_for.iter().for_each(|source| Progress::forget(&self.reply.root, source));
        self.stamps.write(&self.reply.root, vault.log.cursor()?);
        vault.close_after_writing(self.changes.len())?;
        Ok(Appended { reply: self.reply, transaction: self.last })
    }
}

fn outdated(what: impl std::fmt::Display) -> Error {
    let cause = format!("{what} has changed since the preview was made");
    Error::new(Code::Conflict, cause, "Nothing was stored. Run the command again to see what it would do now")
}

/// Other writers may have been at work since `base`, but not on the pages and sources that the plan touches.
fn refuse_if_overtaken(planned: &VaultLog, base: Cursor, vault: &Snapshot) -> Result<()> {
    if !vault.log.has_passed(base)? {
        return Err(outdated("the vault's history"));
    }
    let touched = |log: &VaultLog| {
        let mut names = BTreeSet::new();
        for index in base.count..log.len() {
            let entry = log.entry(log.header(index)?.0)?;
            names.extend(entry.paths.into_iter().chain(entry.sources.iter().map(|source| format!("source {source}"))));
        }
        Ok::<_, Error>(names)
    };
    touched(planned)?.intersection(&touched(&vault.log)?).next().map_or(Ok(()), |name| Err(outdated(name)))
}

/// A page can also change through another, as when one that it links to has moved.
fn refuse_if_unlike(shown: &[PageChange], log: &VaultLog) -> Result<()> {
    for change in shown {
        let now = log.page(change.page)?.and_then(|page| Some((page.path, page.revision?.text)));
        if now != change.after {
            return Err(outdated(change.path()));
        }
    }
    Ok(())
}
