//! The one rule that says what a page shows. Withdrawal, undo and merging all end here.
//!
//! It works from a page's authored writes, never from the text of an earlier settlement.

mod fields;
mod guests;
mod history;
mod order;
mod render;
mod showing;
mod tidy;

use std::collections::{BTreeMap, BTreeSet, HashSet};

pub use history::{History, removed_by_others};
pub use render::compose;

use crate::events::{Outcome, PageId, Settlement, VaultEvent};
use crate::state::{Liveness, Page};
use crate::text::names;
use crate::{Result, VaultDraft, VaultLog};

/// Appends a settlement for each of `pages` that does not already show what its live writes give.
pub fn settle(log: &VaultLog, liveness: &Liveness, pages: BTreeSet<PageId>, draft: &mut VaultDraft) -> Result<()> {
    let pages = with_weavers(log, liveness, log.with_kin(pages)?)?;
    settle_only(log, liveness, log.with_kin(pages)?, draft)
}

/// Settles `pages` alone. The pages that follow from them are left for a later settlement.
pub fn settle_only(log: &VaultLog, liveness: &Liveness, pages: BTreeSet<PageId>, draft: &mut VaultDraft) -> Result<()> {
    // Pages that stay where they are claim their paths first, and then the older before the newer.
    let mut settled = BTreeMap::new();
    for id in pages {
        let (page, history) = (log.known_page(id)?, History::load(log, liveness, id)?);
        if page.inputs() != Some(history.inputs) || yields_its_path(log, &page)? {
            let settlement = settle_page(log, &page, &history, draft)?;
            let stays =
                page.revision.is_some() && page.path == settlement.outcome.path && !yields_its_path(log, &page)?;
            settled.insert((!stays, history.created(), id), settlement);
        }
    }
    let unplaced: HashSet<PageId> = settled.keys().map(|(_, _, id)| *id).collect();
    let mut claimed = HashSet::new();
    for ((arrives, ..), mut settlement) in settled {
        let Outcome { path, revision, .. } = &mut settlement.outcome;
        if revision.is_some() {
            let is_free = |path: &str| {
                let held = log.pages_like(path)?.iter().any(|other| !unplaced.contains(&other.page));
                Ok(!held && !claimed.contains(&names::fold(path)))
            };
            *path = if arrives { free_path(path, is_free)? } else { path.clone() };
            claimed.insert(names::fold(path));
        }
        draft.events.push(VaultEvent::PageSettled(Box::new(settlement)));
    }
    Ok(())
}

/// `pages`, and those whose woven links go or come back with one of them.
fn with_weavers(log: &VaultLog, liveness: &Liveness, mut pages: BTreeSet<PageId>) -> Result<BTreeSet<PageId>> {
    for id in pages.clone() {
        let weavers = log.pages_woven_to(id)?;
        if !weavers.is_empty() {
            let shows = showing::show(&History::load(log, liveness, id)?)?.exists;
            liveness.foresee(id, shows);
            // It may have gone or returned already, by hand or on another device.
            if !shows || log.revisions(id)?.iter().any(|earlier| earlier.content.is_none()) {
                pages.extend(weavers);
            }
        }
    }
    Ok(pages)
}

fn settle_page(log: &VaultLog, page: &Page, history: &History, draft: &mut VaultDraft) -> Result<Settlement> {
    let shown = showing::show(history)?;
    // The earlier path is not the written one if the page had to make way for another.
    let (path, revision) = match history.earlier_with_same_inputs() {
        Some(earlier) => log.outcome(earlier).map(|outcome| (outcome.path, outcome.revision))?,
        None if shown.exists => (history.path().to_owned(), Some(render::render(log, history, &shown, draft)?)),
        None => (String::new(), None),
    };
    let supports = revision.as_ref().map_or_else(Vec::new, |revision| shown.supports_of(revision));
    let mut base = BTreeSet::from_iter(page.heads.keys().copied());
    for member in history.family.merges.keys().filter(|guest| history.family.home_of(**guest) == page.id) {
        base.extend(log.known_page(*member)?.heads.into_keys());
    }
    let base = Vec::from_iter(base);
    // A page that goes is recorded where it was last seen.
    let path = if revision.is_some() { path } else { page.path.clone() };
    Ok(Settlement { outcome: Outcome { page: page.id, path, base, inputs: history.inputs, revision }, supports })
}

/// Whether an older page, made on another device, shows at the same path.
fn yields_its_path(log: &VaultLog, page: &Page) -> Result<bool> {
    // One transaction can make both, and then their ids decide.
    let created = |id| Ok(log.revisions(id)?.first().map(|first| (first.at, id)));
    for other in log.pages_like(&page.path)? {
        if page.revision.is_some()
            && other.page != page.id
            && other.path == page.path
            && created(other.page)? < created(page.id)?
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// `path`, or the first of `path-2`, `path-3`… that is free.
pub fn free_path(path: &str, mut is_free: impl FnMut(&str) -> Result<bool>) -> Result<String> {
    let (mut candidate, mut number) = (path.to_owned(), 1);
    while !is_free(&candidate)? {
        number += 1;
        candidate = format!("{}-{number}.md", names::without_extension(path));
    }
    Ok(candidate)
}
