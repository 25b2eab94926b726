//! The overview: health, growth, use, and what waits for a person.

use std::collections::HashSet;

use lore_engine::events::InboxStatus;
use lore_engine::{PageType, Result, Timestamp, VaultLog, provenance};
use lore_projections::reports::Survey;
use serde::Serialize;

use super::recalls::{self, Recalls};
use super::{FirstOf, FlagView, PageName};
use crate::add::lessons::candidate::LessonRecord;
use crate::context::Context;
use crate::context::clock::now;
use crate::look_after::health::{self, Status};
use crate::vault::Snapshot;

const MAX_POINTS: usize = 400;

pub struct OverviewRequest {
    /// The start of the first day whose recalls count.
    pub since: Timestamp,
    pub cold_after_days: Option<u32>,
    /// Of each list.
    pub limit: usize,
}

#[derive(Serialize)]
pub struct Overview {
    status: Status,
    shortfalls: Vec<(&'static str, u32)>,
    is_tracking: bool,
    recalls: Recalls,
    cold_after_days: u32,
    /// Each with when it was last recalled.
    cold: FirstOf<(PageName, Option<Timestamp>)>,
    active_sources: usize,
    /// The counts of pages and of sources, each at the times when it changed.
    pages_over_time: Vec<(Timestamp, i64)>,
    sources_over_time: Vec<(Timestamp, i64)>,
    review: FirstOf<FlagView>,
    inbox: FirstOf<LessonRecord>,
}

pub fn overview(
    context: &Context,
    OverviewRequest { since, cold_after_days, limit }: OverviewRequest,
) -> Result<Overview> {
    let vault = Snapshot::open(context)?;
    let (survey, settings) = (vault.survey()?, vault.profile()?.usage);
    let (status, cold_after_days) = (health::status_of(&vault)?, cold_after_days.unwrap_or(settings.cold_after_days));
    let mut inbox = vault.device()?.inbox("")?;
    inbox.retain(|entry| matches!(entry.status, InboxStatus::Pending | InboxStatus::NeedsConfirmation));
    inbox.sort_by_key(|entry| std::cmp::Reverse(entry.created_at));
    let flags = if status.review > 0 { provenance::all_flags(&vault.log)? } else { Vec::new() };
    Ok(Overview {
        shortfalls: status.growth.shortfalls.clone(),
        status,
        is_tracking: settings.tracking_enabled,
        recalls: recalls::since(&vault, since, limit)?,
        cold_after_days,
        cold: FirstOf::new(cold_pages(&vault, &survey, now().days_before(cold_after_days))?, limit),
        active_sources: survey.sources.iter().filter(|source| source.is_active()).count(),
        pages_over_time: pages_over_time(&vault.log)?,
        sources_over_time: running_total(survey.sources.iter().map(|source| (source.first().at, 1)).collect()),
        review: FirstOf::shown(flags, limit, |flag| FlagView::of(&vault.log, flag))?,
        inbox: FirstOf::shown(inbox, limit, |entry| Ok(entry.into()))?,
    })
}

/// Those that were neither written nor recalled since `start`. A new page has had no chance to be asked for.
fn cold_pages(vault: &Snapshot, survey: &Survey, start: Timestamp) -> Result<Vec<(PageName, Option<Timestamp>)>> {
    let recent = vault.log.entries(usize::MAX)?.into_iter().filter(|entry| entry.time >= start);
    let (written, recalled) =
        (HashSet::<_>::from_iter(recent.flat_map(|entry| entry.pages)), vault.usage(|it| it.of_pages())?);
    let unwritten = survey.pages.iter().map(|page| &page.listing).filter(|page| !written.contains(&page.id));
    let mut cold =
        Vec::from_iter(unwritten.map(|page| (page, recalled.get(&page.id).and_then(|recalls| recalls.last))));
    cold.retain(|(_, last)| *last < Some(start));
    // What many sources say is the most worth a second look.
    cold.sort_by_key(|(page, _)| page.page_type == PageType::Source);
    Ok(cold.into_iter().map(|(page, last)| (page.clone().into(), last)).collect())
}

fn pages_over_time(log: &VaultLog) -> Result<Vec<(Timestamp, i64)>> {
    let added = log.net_pages_added()?.into_iter().filter(|(_, count)| *count != 0);
    Ok(running_total(added.map(|(id, count)| Ok((log.headline(id)?.time, count))).collect::<Result<_>>()?))
}

/// Thinned to what a chart can show. The last total always stays.
fn running_total(mut steps: Vec<(Timestamp, i64)>) -> Vec<(Timestamp, i64)> {
    steps.sort_unstable();
    let mut total = 0;
    for (_, count) in &mut steps {
        total += *count;
        *count = total;
    }
    steps.chunks(steps.len().div_ceil(MAX_POINTS).max(1)).filter_map(|chunk| chunk.last().copied()).collect()
}
