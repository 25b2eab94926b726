//! The overview: health, growth, use, and what waits for a person.

use lore_engine::events::InboxStatus;
use lore_engine::{PageType, Result, Timestamp, VaultLog, provenance};
use serde::Serialize;

use super::FirstOf;
use crate::add::lessons::candidate::LessonRecord;
use crate::context::Context;
use crate::find::review::ReviewItem;
use crate::look_after::health::{self, Status};
use crate::look_after::usage::{self, PageUsage, Stats};
use crate::vault::Snapshot;

const LISTED: usize = 8;
const MAX_POINTS: usize = 400;

#[derive(Serialize)]
pub struct Overview {
    status: Status,
    /// Only its hottest pages and sources.
    stats: Stats,
    cold: FirstOf<PageUsage>,
    active_sources: usize,
    /// The counts of pages and of sources, each at the times when it changed.
    pages_over_time: Vec<(Timestamp, i64)>,
    sources_over_time: Vec<(Timestamp, i64)>,
    review: FirstOf<ReviewItem>,
    inbox: FirstOf<LessonRecord>,
}

pub fn overview(context: &Context, window: u32, cold_after: Option<u32>) -> Result<Overview> {
    let vault = Snapshot::open(context)?;
    let survey = vault.survey()?;
    let status = health::status_of(&vault, &survey)?;
    let mut stats = usage::stats_of(&vault, &survey, &status, window, cold_after)?;
    let mut cold: Vec<_> = stats.pages.extract_if(.., |page| page.heat.cold).collect();
    // What many sources say is the most worth a second look.
    cold.sort_by_key(|page| page.page_type == PageType::Source);
    let active_sources = stats.sources.iter().filter(|source| source.status == "active").count();
    let sources_over_time = running_total(
        stats.sources.iter().filter_map(|source| Some((Timestamp::parse(&source.created_at)?, 1))).collect(),
    );
    stats.pages.retain(|page| page.heat.recall_count_window > 0);
    stats.sources.retain(|source| source.heat.recall_count_window > 0);
    stats.pages.truncate(LISTED);
    stats.sources.truncate(LISTED);

    let mut inbox = vault.device()?.inbox("")?;
    inbox.retain(|entry| matches!(entry.status, InboxStatus::Pending | InboxStatus::NeedsConfirmation));
    inbox.sort_by_key(|entry| std::cmp::Reverse(entry.created_at));
    let flags = if status.review > 0 { provenance::all_flags(&vault.log)? } else { Vec::new() };
    Ok(Overview {
        status,
        stats,
        cold: FirstOf::new(cold, LISTED),
        active_sources,
        pages_over_time: pages_over_time(&vault.log)?,
        sources_over_time,
        review: FirstOf::new(flags.into_iter().map(Into::into).collect(), LISTED),
        inbox: FirstOf::new(inbox.into_iter().map(Into::into).collect(), LISTED),
    })
}

fn pages_over_time(log: &VaultLog) -> Result<Vec<(Timestamp, i64)>> {
    let added = log.net_pages_added()?.into_iter().filter(|(_, count)| *count != 0);
    Ok(running_total(added.map(|(id, count)| Ok((log.entry(id)?.time, count))).collect::<Result<_>>()?))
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
