//! After transactions arrive out of order, settles the pages that they may have changed.

use std::collections::BTreeSet;

use lore_engine::events::{Mark, PageId, VaultEvent};
use lore_engine::log::{Draft, Intake, Origin, Stamp};
use lore_engine::settle::settle;
use lore_engine::state::Liveness;
use lore_engine::text::counted;
use lore_engine::{Hash, Result, TransactionKind, VaultDraft, VaultLog};

use super::relink;

/// The settlements that `arrived` calls for, if it calls for any.
pub fn merge(log: &VaultLog, arrived: &[Hash], stamp: Stamp) -> Result<Option<VaultDraft>> {
    settlements(log, pages_reached(log, arrived)?, stamp)
}

/// Stages all that an intake calls for, and returns the last transaction of that.
pub fn after_intake(log: &mut VaultLog, intake: &Intake, stamp: Stamp) -> Result<Option<Hash>> {
    let (mut pages, has_diverged) = (pages_reached(log, &intake.added)?, log.has_diverged()?);
    if intake.has_purged {
        // A purge may have given two pages one path.
        pages.extend(sharing_a_path(log)?);
    }
    let mut last = settlements(log, pages, stamp.clone())?.map(|draft| log.stage(draft)).transpose()?;
    if has_diverged {
        let changes = Vec::from_iter(intake.added.iter().copied().chain(last));
        last = relink::mend(log, &changes, stamp.next())?.map(|draft| log.stage(draft)).transpose()?.or(last);
    }
    Ok(last)
}

pub(super) fn merge_after_purge(log: &VaultLog, stamp: Stamp) -> Result<Option<VaultDraft>> {
    settlements(log, sharing_a_path(log)?, stamp)
}

fn sharing_a_path(log: &VaultLog) -> Result<BTreeSet<PageId>> {
    let listings = log.listings()?;
    Ok(listings.chunk_by(|a, b| a.path == b.path).filter(|same| same.len() > 1).flatten().map(|page| page.id).collect())
}

fn settlements(log: &VaultLog, mut pages: BTreeSet<PageId>, stamp: Stamp) -> Result<Option<VaultDraft>> {
    for page in pages.clone() {
        pages.extend(log.pages_like(&log.known_page(page)?.path)?.iter().map(|other| other.page));
    }
    let mut draft = Draft::new(stamp, TransactionKind::Merge, "");
    draft.origin = Origin::Settlement;
    settle(log, &Liveness::now(log), pages, &mut draft)?;
    draft.summary = format!("Brought {} in line with other changes", counted(draft.events.len(), "page"));
    Ok((!draft.events.is_empty()).then_some(draft))
}

/// `transactions`, and all that they undo, however indirectly.
pub(super) fn with_all_undone(log: &VaultLog, transactions: &[Hash]) -> Result<BTreeSet<Hash>> {
    let (mut open, mut found) = (transactions.to_vec(), BTreeSet::from_iter(transactions.iter().copied()));
    while let Some(id) = open.pop() {
        open.extend(log.entry(id)?.undoes.into_iter().filter(|undone| found.insert(*undone)));
    }
    Ok(found)
}

/// Every page that can show differently according to whether `transactions` count.
pub(super) fn pages_reached(log: &VaultLog, transactions: &[Hash]) -> Result<BTreeSet<PageId>> {
    let mut pages = BTreeSet::new();
    for id in with_all_undone(log, transactions)? {
        for event in &log.transaction(id)?.body.events {
            pages.extend(event.outcome().map(|outcome| outcome.page));
            if let VaultEvent::SourceMarked { source, mark: Mark::Withdrawn } = event {
                pages.extend(log.pages_ever_fed_by(source)?);
            }
        }
    }
    Ok(pages)
}
