//! `usage stats`: which knowledge is recalled, and which has gone cold.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use lore_engine::events::PageId;
use std::path::PathBuf;

use lore_engine::{PageType, Result, SnapshotId, SourceId, Timestamp};
use lore_projections::reports::{Survey, Surveyed};
use lore_projections::usage::{Day, Recalls};
use serde::Serialize;

use super::health;
use crate::context::Context;
use crate::context::clock::now;
use crate::vault::Snapshot;

pub const MAX_DAYS: u32 = 36_500;

#[derive(Serialize)]
pub struct Stats {
    generated_at: String,
    vault: VaultFigures,
    pub usage: UsageTotals,
    pub pages: Vec<PageUsage>,
    pub sources: Vec<SourceUsage>,
    recent_queries: Vec<RecentQuery>,
    trend: Vec<TrendDay>,
    /// Records are checked as they are read, so none is ever skipped.
    ignored_usage_records: usize,
}

#[derive(Serialize)]
struct VaultFigures {
    root: PathBuf,
    sources: usize,
    snapshots: usize,
    wiki_pages: usize,
    valid: bool,
    audit_healthy: bool,
}

#[derive(Serialize)]
pub struct UsageTotals {
    tracking_enabled: bool,
    store_question_text: bool,
    pub window_days: u32,
    cold_after_days: u32,
    pub tracked_queries: usize,
    pub tracked_queries_window: usize,
    pub raw_fallback_queries: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    first_tracked_at: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    last_tracked_at: Option<String>,
}

#[derive(Serialize)]
pub struct Heat {
    pub recall_count: usize,
    pub recall_count_window: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    last_recalled_at: Option<String>,
    never_recalled: bool,
    pub cold: bool,
}

#[derive(Serialize)]
pub struct PageUsage {
    pub path: String,
    pub title: String,
    pub page_type: PageType,
    status: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    confidence: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<String>,
    tags: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    timestamp: Option<String>,
    evidence_count: usize,
    #[serde(flatten)]
    pub heat: Heat,
}

#[derive(Serialize)]
pub struct SourceUsage {
    pub source_id: SourceId,
    pub title: String,
    kind: String,
    pub status: &'static str,
    pub created_at: String,
    latest_snapshot_id: SnapshotId,
    latest_updated_at: String,
    #[serde(flatten)]
    pub heat: Heat,
}

#[derive(Serialize)]
struct RecentQuery {
    query_id: String,
    occurred_at: String,
    question_sha256: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    question: Option<String>,
    wiki_recall_count: usize,
    raw_recall_count: usize,
    fallback_used: bool,
}

#[derive(Serialize)]
struct TrendDay {
    date: String,
    queries: usize,
    wiki_recalls: usize,
    raw_recalls: usize,
}

/// The last `window_days` UTC days, today included.
struct Period {
    first_day: String,
    cold_before: Timestamp,
}

impl Period {
    fn heat(&self, recalls: Recalls) -> Heat {
        Heat {
            recall_count: recalls.days.values().sum(),
            recall_count_window: recalls.days.range(self.first_day.clone()..).map(|(_, count)| count).sum(),
            last_recalled_at: recalls.last.map(|time| time.to_string()),
            never_recalled: recalls.last.is_none(),
            cold: recalls.last.is_none_or(|last| last < self.cold_before),
        }
    }
}

pub fn stats(context: &Context, window_days: u32, cold_after_days: Option<u32>) -> Result<Stats> {
    let vault = Snapshot::open(context)?;
    let survey = vault.survey()?;
    let status = health::status_of(&vault)?;
    let (settings, now) = (vault.profile()?.usage, now());
    let cold_after_days = cold_after_days.unwrap_or(settings.cold_after_days);
    let period =
        Period { first_day: now.days_before(window_days - 1).date(), cold_before: now.days_before(cold_after_days) };

    let (overall, of_pages, of_sources) =
        vault.usage(|usage| Ok((usage.overall()?, usage.of_pages()?, usage.of_sources()?)))?;
    let (pages, sources) = (pages(of_pages, &survey, &period), sources(of_sources, &survey, &period));

    let trend = (0..window_days).rev().map(|ago| now.days_before(ago).date()).map(|date| {
        let Day { queries, wiki_recalls, raw_recalls, .. } = overall.days.get(&date).copied().unwrap_or_default();
        TrendDay { date, queries, wiki_recalls, raw_recalls }
    });
    let trend: Vec<TrendDay> = trend.collect();
    let usage = UsageTotals {
        tracking_enabled: settings.tracking_enabled,
        store_question_text: settings.store_question_text,
        window_days,
        cold_after_days,
        tracked_queries: overall.days.values().map(|day| day.queries).sum(),
        tracked_queries_window: trend.iter().map(|day| day.queries).sum(),
        raw_fallback_queries: overall.days.values().map(|day| day.fallbacks).sum(),
        first_tracked_at: overall.first.map(|time| time.to_string()),
        last_tracked_at: overall.recent.first().map(|(time, _)| time.to_string()),
    };
    let recent_queries = overall.recent.into_iter().map(|(time, recall)| RecentQuery {
        query_id: recall.query,
        occurred_at: time.to_string(),
        question_sha256: recall.question_sha256,
        question: recall.question,
        wiki_recall_count: recall.pages.len(),
        raw_recall_count: recall.sources.len(),
        fallback_used: recall.fallback_used,
    });
    let figures = VaultFigures {
        root: vault.root(),
        sources: status.sources,
        snapshots: status.snapshots,
        wiki_pages: status.wiki_pages,
        valid: status.validation.valid,
        audit_healthy: status.audit.healthy,
    };
    let recent_queries = recent_queries.collect();
    Ok(Stats {
        generated_at: now.to_string(),
        vault: figures,
        usage,
        pages,
        sources,
        recent_queries,
        trend,
        ignored_usage_records: 0,
    })
}

fn pages(mut recalled: BTreeMap<PageId, Recalls>, survey: &Survey, period: &Period) -> Vec<PageUsage> {
    let mut pages = Vec::new();
    for Surveyed { listing, fields, evidence, .. } in &survey.pages {
        let listing = listing.clone();
        pages.push(PageUsage {
            heat: period.heat(recalled.remove(&listing.id).unwrap_or_default()),
            path: listing.path,
            title: listing.title,
            page_type: listing.page_type,
            status: listing.status,
            confidence: fields.confidence.clone(),
            description: listing.description,
            tags: fields.tags.clone(),
            timestamp: fields.timestamp.clone(),
            evidence_count: evidence.len(),
        });
    }
    pages.sort_by_key(|page| Reverse((page.heat.recall_count_window, page.heat.recall_count)));
    pages
}

fn sources(mut recalled: BTreeMap<SourceId, Recalls>, survey: &Survey, period: &Period) -> Vec<SourceUsage> {
    let mut sources = Vec::new();
    for source in &survey.sources {
        sources.push(SourceUsage {
            heat: period.heat(recalled.remove(source.id()).unwrap_or_default()),
            source_id: source.id().into(),
            title: source.first().title.clone(),
            kind: source.first().kind.clone(),
            status: source.status(),
            created_at: source.first().at.to_string(),
            latest_snapshot_id: source.latest().snapshot.clone(),
            latest_updated_at: source.updated_at.to_string(),
        });
    }
    sources.sort_by_key(|source| Reverse((source.heat.recall_count_window, source.heat.recall_count)));
    sources
}
