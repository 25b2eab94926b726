//! What has grown old, and what was left undone.

use std::cell::LazyCell;

use lore_engine::events::Capture;
use lore_engine::state::Source;
use lore_engine::{Result, SourceId, Timestamp};

use super::{Inspection, Problem};
use crate::checks::Checks;

const STALE_PAGE_AFTER_DAYS: u32 = 90;

pub(super) fn uncompiled_sources(vault: &Inspection) -> Result<Vec<Problem>> {
    active_sources_where(vault, |source| {
        let message = || format!("Its latest snapshot is not compiled. Run `lore compile prepare {}`.", source.id());
        (!vault.survey.is_compiled(source)).then(message)
    })
}

pub(crate) fn is_kept_up(source: &Source) -> bool {
    source.is_active() && source.first().kind != Capture::CITED_LINES
}

/// A fact has no original to read again, so it never grows stale.
pub(crate) fn ages_from(source: &Source) -> Option<Timestamp> {
    (is_kept_up(source) && source.first().kind != Capture::FACT).then_some(source.updated_at)
}

/// Tells whether a source that ages from some time is stale. One that was just found unchanged is as fresh as it can be.
pub(crate) fn staleness(vault: &Inspection) -> impl Fn(&SourceId, Option<Timestamp>) -> bool {
    let limit = vault.now.days_before(vault.settings.stale_source_after_days);
    let checks = LazyCell::new(|| Checks::read(vault.disk));
    move |source, ages_from| ages_from.is_some_and(|taken| taken < limit && checks.last_of(source) < Some(limit))
}

pub(super) fn stale_sources(vault: &Inspection) -> Result<Vec<Problem>> {
    let is_stale = staleness(vault);
    active_sources_where(vault, |source| {
        let (id, taken) = (source.id(), source.updated_at);
        let message = || format!("Its latest snapshot is from {}. Run `lore source sync {id}`.", taken.date());
        is_stale(id, ages_from(source)).then(message)
    })
}

fn active_sources_where(vault: &Inspection, message: impl Fn(&Source) -> Option<String>) -> Result<Vec<Problem>> {
    let problem = |source| message(source).map(|text| Problem::at(&format!("raw/sources/{}", source.id()), text));
    Ok(vault.survey.sources.iter().filter(|source| is_kept_up(source)).filter_map(problem).collect())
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
