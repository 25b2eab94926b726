//! What has grown old, and what was left undone.

use std::cell::LazyCell;

use lore_engine::events::Capture;
use lore_engine::state::Source;
use lore_engine::{Result, Timestamp};

use super::{Inspection, Problem};
use crate::checks::Checks;

const STALE_PAGE_AFTER_DAYS: u32 = 90;

pub(super) fn uncompiled_sources(vault: &Inspection) -> Result<Vec<Problem>> {
    active_sources_where(vault, |source| {
        let message = || format!("Its latest snapshot is not compiled. Run `lore compile prepare {}`.", source.id());
        (!vault.survey.is_compiled(source)).then(message)
    })
}

/// A fact has no original to read again, and a source that was just found unchanged is as fresh as it can be.
pub(super) fn stale_sources(vault: &Inspection) -> Result<Vec<Problem>> {
    let limit = vault.now.days_before(vault.settings.stale_source_after_days);
    let checks = LazyCell::new(|| Checks::read(vault.disk));
    active_sources_where(vault, |source| {
        let (id, taken) = (source.id(), source.updated_at);
        let is_stale = taken < limit && source.first().kind != Capture::FACT && checks.last_of(id) < Some(limit);
        is_stale.then(|| format!("Its latest snapshot is from {}. Run `lore source sync {id}`.", taken.date()))
    })
}

fn active_sources_where(vault: &Inspection, message: impl Fn(&Source) -> Option<String>) -> Result<Vec<Problem>> {
    let problem = |source| message(source).map(|text| Problem::at(&format!("raw/sources/{}", source.id()), text));
    let is_kept_up = |source: &&Source| source.is_active() && source.first().kind != Capture::CITED_LINES;
    Ok(vault.survey.sources.iter().filter(is_kept_up).filter_map(problem).collect())
}

pub(super) fn stale_runs(vault: &Inspection) -> Result<Vec<Problem>> {
    let limit = vault.now.hours_before(vault.settings.stale_run_after_hours);
    let mut problems = Vec::new();
    for run in vault.open_runs.iter().filter(|run| run.updated_at < limit) {
        let (id, status) = (&run.prepared.run, run.stage.status());
        let message = format!("Run {id} is still {status}. Finish it, or run `lore compile cancel {id}`.");
        problems.push(Problem::at(".lore", message));
    }
    Ok(problems)
}

pub(super) fn stale_pages(vault: &Inspection) -> Result<Vec<Problem>> {
    let limit = vault.now.days_before(STALE_PAGE_AFTER_DAYS);
    vault.pages_where(|page| {
        let written = Timestamp::parse(page.fields.timestamp.as_deref()?)?;
        (page.listing.is_current() && written < limit).then(|| format!("It was last updated on {}.", written.date()))
    })
}
