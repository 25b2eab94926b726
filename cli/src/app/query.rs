//! Search, and the packet that an agent answers a question from.

use std::collections::BTreeSet;

use lore_engine::events::{DeviceEvent, PageId, Recall};
use lore_engine::log::FORMAT;
use lore_engine::page::evidence_uri;
use lore_engine::provenance::flags_of;
use lore_engine::state::Page;
use lore_engine::{Error, Result, sha256};
use lore_projections::search::{Passage, Query};
use serde::Serialize;

use super::budget;
use super::packet::Revision;
use super::review::ReviewItem;
use super::vault::Vault;
use super::wiki::Hit;
use crate::context::{Context, now, random_id};

const MAX_QUESTION_BYTES: usize = 64 << 10;
/// A page that has less of a question than this shares a word with it by chance.
const MIN_COVERAGE: f64 = 0.2;
/// Entity and topic pages gather what many sources say, so they win a close call.
const GATHERING_PAGE_BONUS: f64 = 1.2;
const PAGES_TO_FOLLOW_FROM: usize = 3;
const MAX_LINKED_PAGES: usize = 5;
/// `{"ok":true,"data":…,"notices":…}` and the line's end.
const ENVELOPE_BYTES: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Fallback {
    Auto,
    Always,
    Never,
}

pub(crate) struct QueryRequest {
    pub question: String,
    pub fallback: Option<Fallback>,
    pub wiki_limit: Option<u32>,
    pub raw_limit: Option<u32>,
    pub track: bool,
    /// The most bytes that the whole reply may take.
    pub budget: Option<usize>,
}

#[derive(Serialize)]
pub(crate) struct QueryPacket {
    version: u32,
    query_id: String,
    usage_tracked: bool,
    question: String,
    created_at: String,
    wiki_revision: Revision,
    policy: Policy,
    pub wiki_candidates: Vec<Candidate>,
    pub raw_evidence: Vec<RawEvidence>,
    pub fallback: FallbackUse,
    /// How many pages and passages had no room in the budget.
    pub omitted: usize,
}

#[derive(Serialize)]
struct Policy {
    wiki_first: bool,
    fallback_mode: Fallback,
    minimum_wiki_score: serde_json::Number,
    max_wiki_results: u32,
    max_raw_results: u32,
}

#[derive(Serialize)]
pub(crate) struct Candidate {
    #[serde(flatten)]
    pub hit: Hit,
    pub via: &'static str,
    /// The body is only the page's best passages; `wiki show` gives all of it.
    pub truncated: bool,
    #[serde(skip)]
    page: PageId,
    pub review: Vec<ReviewItem>,
}

#[derive(Serialize)]
pub(crate) struct RawEvidence {
    pub source_id: String,
    pub source_title: String,
    snapshot_id: String,
    pub locator: String,
    pub quote: String,
    quote_sha256: String,
    score: u32,
    uri: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    page: Option<usize>,
    /// The line is too long to give whole. The hash is still that of the whole line.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    truncated: bool,
}

#[derive(Serialize)]
pub(crate) struct FallbackUse {
    pub used: bool,
    pub reason: &'static str,
}

impl From<Passage> for RawEvidence {
    fn from(passage: Passage) -> Self {
        let Passage { source, source_title, snapshot, locator, page, quote, quote_sha256, truncated, score } = passage;
        let (uri, locator) = (evidence_uri(&source, &snapshot, &locator.to_string()), locator.to_string());
        Self {
            source_id: source,
            source_title,
            snapshot_id: snapshot,
            locator,
            quote,
            quote_sha256,
            score,
            uri,
            page,
            truncated,
        }
    }
}

fn parse(text: &str) -> Result<Query> {
    match text.trim() {
        "" => Err(Error::invalid("the question is empty", "Give a few words to look for")),
        text if text.len() > MAX_QUESTION_BYTES => {
            Err(Error::invalid("the question is longer than 64 KiB", "Shorten it"))
        }
        text => Ok(Query::new(text)),
    }
}

fn hits(
    vault: &mut Vault,
    query: &Query,
    limit: u32,
    include_inactive: bool,
    min_coverage: f64,
) -> Result<Vec<(Page, Hit)>> {
    let find = |vault: &Vault| vault.search(|search| search.pages(query, limit as usize, include_inactive));
    let mut matches = find(vault)?;
    if vault.look_at(&matches.iter().map(|found| found.path.clone()).collect::<Vec<_>>())? {
        matches = find(vault)?;
    }
    let mut hits = Vec::new();
    for found in matches.iter().filter(|found| found.coverage >= min_coverage) {
        let Some(page) = vault.log.page_at(&found.path)? else { continue };
        hits.extend(Hit::of(&vault.log, &page, Some((found, query)))?.map(|hit| (page, hit)));
    }
    Ok(hits)
}

pub(crate) fn search(context: &Context, text: &str, limit: u32, include_inactive: bool) -> Result<Vec<Hit>> {
    let query = parse(text)?;
    Ok(hits(&mut Vault::open_quickly(context)?, &query, limit, include_inactive, 0.0)?
        .into_iter()
        .map(|(_, hit)| hit)
        .collect())
}

pub(crate) fn prepare(context: &Context, request: QueryRequest) -> Result<QueryPacket> {
    let (query, question) = (parse(&request.question)?, request.question.trim());
    let mut vault = Vault::open_quickly(context)?;
    let profile = vault.profile()?;
    let policy = Policy {
        wiki_first: profile.query.wiki_first,
        fallback_mode: request.fallback.unwrap_or(match profile.query.raw_fallback.as_str() {
            "always" => Fallback::Always,
            "never" => Fallback::Never,
            _ => Fallback::Auto,
        }),
        minimum_wiki_score: profile.query.minimum_wiki_score,
        max_wiki_results: request.wiki_limit.unwrap_or(profile.query.max_candidate_pages),
        max_raw_results: request.raw_limit.unwrap_or(profile.query.max_raw_evidence),
    };
    let mut hits = hits(&mut vault, &query, policy.max_wiki_results, false, MIN_COVERAGE)?;
    for (_, hit) in hits.iter_mut().filter(|(_, hit)| matches!(hit.page_type.as_str(), "entity" | "topic")) {
        hit.score = (hit.score * GATHERING_PAGE_BONUS * 1e4).round() / 1e4;
    }
    hits.sort_by(|(_, a), (_, b)| b.score.total_cmp(&a.score));
    let (used, reason) = match (policy.fallback_mode, hits.first()) {
        (Fallback::Never, _) => (false, "disabled"),
        (mode, _) if mode == Fallback::Always || !policy.wiki_first => (true, "forced"),
        (_, None) => (true, "no_wiki_candidate"),
        (_, Some((_, best))) if Some(best.score) < policy.minimum_wiki_score.as_f64() => {
            (true, "wiki_evidence_insufficient")
        }
        _ => (false, "wiki_evidence_sufficient"),
    };
    let raw_limit = policy.max_raw_results as usize;
    let passages =
        if used { vault.search(|search| search.passages(&vault.log, &query, raw_limit))? } else { Vec::new() };

    let mut packet = QueryPacket {
        version: FORMAT,
        query_id: random_id("qry")?,
        usage_tracked: request.track && profile.usage.tracking_enabled,
        question: question.into(),
        created_at: now().to_string(),
        wiki_revision: Revision::new(&vault, vault.log.totals()?.wiki_revision),
        wiki_candidates: candidates(&mut vault, hits, policy.max_wiki_results as usize)?,
        policy,
        raw_evidence: passages.into_iter().map(Into::into).collect(),
        fallback: FallbackUse { used, reason },
        omitted: 0,
    };
    // Opened now, since opening can add a notice.
    vault.logs()?;
    let around = ENVELOPE_BYTES + context.notice_bytes();
    budget::fit(
        &mut packet,
        &query,
        request.budget.unwrap_or(budget::DEFAULT_BYTES + question.len()).saturating_sub(around),
    )?;
    if packet.usage_tracked {
        let (mut seen, sources) = (BTreeSet::new(), packet.raw_evidence.iter().map(|passage| &passage.source_id));
        let recall = Recall {
            query: packet.query_id.clone(),
            question_sha256: sha256(question),
            question: profile.usage.store_question_text.then(|| question.into()),
            pages: packet.wiki_candidates.iter().map(|candidate| candidate.page).collect(),
            sources: sources.filter(|source| seen.insert(*source)).cloned().collect(),
            fallback_used: used,
        };
        vault.note_here("recall", format!("Answered {}", packet.query_id), DeviceEvent::Recalled(recall))?;
    }
    Ok(packet)
}

/// The best matches, then the pages that those link to, then the weaker matches.
fn candidates(vault: &mut Vault, hits: Vec<(Page, Hit)>, limit: usize) -> Result<Vec<Candidate>> {
    let mut targets: Vec<String> = Vec::new();
    for (page, _) in hits.iter().take(PAGES_TO_FOLLOW_FROM) {
        for link in page.revision.iter().flat_map(|revision| &revision.links).take(limit) {
            let is_new =
                |target: &String| !targets.contains(target) && hits.iter().all(|(page, _)| page.path != *target);
            targets.extend(vault.log.resolve(&page.path, link)?.filter(is_new));
        }
    }
    vault.look_at(&targets)?;
    let mut linked = Vec::new();
    for page in targets.iter().filter_map(|path| vault.log.page_at(path).transpose()) {
        let page = page?;
        if linked.len() < MAX_LINKED_PAGES
            && page.listing().is_some_and(|listing| listing.is_current())
            && !page.is_placeholder()
        {
            linked.extend(Hit::of(&vault.log, &page, None)?.map(|hit| (page, hit, "link")));
        }
    }
    let mut all: Vec<_> = hits.into_iter().map(|(page, hit)| (page, hit, "match")).collect();
    let at = all.len().min(2 * PAGES_TO_FOLLOW_FROM);
    all.splice(at..at, linked);
    let candidate = |(page, hit, via): (Page, Hit, _)| {
        let review = flags_of(&vault.log, &page)?.into_iter().map(Into::into).collect();
        Ok(Candidate { hit, via, truncated: false, page: page.id, review })
    };
    all.into_iter().take(limit).map(candidate).collect()
}
