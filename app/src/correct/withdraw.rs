//! Tombstoning, restoring and withdrawing a source.

use lore_decide::sources;
use lore_engine::events::Mark;
use lore_engine::{Result, RunId, SourceId};
use lore_projections::records::SourceRecord;
use serde::Serialize;

use crate::context::Context;
use crate::find::review::ReviewItem;
use crate::find::sources::{Impact, flags_on_pages_of, impact_of};
use crate::reply::{Appended, Preview};
use crate::vault::{Snapshot, Writer, change_or_try};

#[derive(Serialize)]
pub struct Withdrawal {
    pub source: SourceRecord,
    rolled_back_runs: Vec<RunId>,
    previous_impact: Impact,
    pub removed_pages: Vec<String>,
    pub changed_pages: Vec<String>,
    pub review: Vec<ReviewItem>,
    /// The ids of active sources with the same content.
    pub twins: Vec<SourceId>,
    #[serde(flatten)]
    pub preview: Preview,
}

/// Enough to decide by, in few bytes however much rests on the source.
#[derive(Serialize)]
pub struct BriefWithdrawal {
    pub source_id: SourceId,
    pub title: String,
    pub dry_run: bool,
    pub removed_pages: FirstFew<String>,
    pub changed_pages: FirstFew<String>,
    /// The pages with text that stays, and will need review.
    pub review: FirstFew<String>,
    pub twins: FirstFew<SourceId>,
}

#[derive(Serialize)]
pub struct FirstFew<T> {
    pub count: usize,
    pub first: Vec<T>,
}

impl<T: PartialEq> From<Vec<T>> for FirstFew<T> {
    fn from(mut first: Vec<T>) -> Self {
        first.dedup();
        let count = first.len();
        first.truncate(6);
        Self { count, first }
    }
}

impl From<Withdrawal> for BriefWithdrawal {
    fn from(Withdrawal { source, removed_pages, changed_pages, review, twins, preview, .. }: Withdrawal) -> Self {
        Self {
            source_id: source.source_id,
            title: source.title,
            dry_run: preview.dry_run,
            removed_pages: removed_pages.into(),
            changed_pages: changed_pages.into(),
            review: Vec::from_iter(review.into_iter().map(|flag| flag.path)).into(),
            twins: twins.into(),
        }
    }
}

/// Tombstones or restores a source. Neither changes a page.
pub fn mark(context: &Context, id: &str, mark: Mark) -> Result<Appended<SourceRecord>> {
    let mut vault = Writer::open(context)?;
    let source = vault.log.find_source(id)?;
    let transaction =
        sources::mark(&vault.log, &source, mark, vault.stamp()?)?.map(|draft| vault.append(draft)).transpose()?;
    if mark == Mark::Restored && source.is_withdrawn() {
        vault.context.notice("Restoring brings no text back. Compile the source again, or undo its withdrawal.");
    }
    Ok(Appended { reply: (&vault.log.find_source(source.id())?).into(), transaction })
}

pub fn withdraw(context: &Context, id: &str, dry_run: bool) -> Result<Appended<Withdrawal>> {
    change_or_try(context, dry_run, |vault| {
        // A name could come to mean another source, so only a preview takes one.
        let by_name = |error| if dry_run { vault.log.source_called(id)?.ok_or(error) } else { Err(error) };
        let source = vault.log.find_source(id).or_else(by_name)?;
        let (id, previous_impact) = (source.id(), impact_of(&vault.log, source.id())?);
        let twins = vault.log.twins_of(&source)?;
        let describe = |vault: &Snapshot, changes: &[lore_engine::provenance::PageChange], preview| {
            let review = flags_on_pages_of(&vault.log, id)?;
            let paths = |gone| {
                changes
                    .iter()
                    .filter(|change| change.after.is_none() == gone)
                    .map(|change| change.path().to_owned())
                    .collect()
            };
            Ok(Withdrawal {
                source: (&vault.log.find_source(id)?).into(),
                rolled_back_runs: previous_impact.compilation_runs.iter().rev().cloned().collect(),
                previous_impact,
                removed_pages: paths(true),
                changed_pages: paths(false),
                review,
                twins,
                preview,
            })
        };
        match sources::mark(&vault.log, &source, Mark::Withdrawn, vault.stamp()?)? {
            Some(draft) => vault.stage_and_describe(draft, dry_run, describe),
            None => Ok(Appended {
                reply: describe(vault, &[], Preview { dry_run, diff: dry_run.then(String::new) })?,
                transaction: None,
            }),
        }
    })
}
