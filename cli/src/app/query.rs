//! Search, and the packet that an agent answers a question from.

use std::collections::BTreeSet;

use lore_engine::events::{DeviceEvent, Recall};
use lore_engine::log::FORMAT;
use lore_engine::page::evidence_uri;
use lore_engine::provenance::flags_of;
use lore_engine::state::Page;
use lore_engine::{Error, Result, sha256};
use lore_projections::search::{Passage, Query};
use serde::Serialize;

use super::packet::Revision;
use super::review::ReviewItem;
use super::vault::Vault;
use super::wiki::Hit;
use crate::context::{Context, now, random_id};

const MAX_QUESTION_BYTES: usize = 64 << 10;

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
    via: &'static str,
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

fn hits(vault: &mut Vault, query: &Query, limit: u32, include_inactive: bool) -> Result<Vec<(Page, Hit)>> {
    let find = |vault: &Vault| vault.search(|search| search.pages(query, limit as usize, include_inactive));
    let mut matches = find(vault)?;
    if vault.look_at(&matches.iter().map(|found| found.path.clone()).collect::<Vec<_>>())? {
        matches = find(vault)?;
    }
    let mut hits = Vec::new();
    for found in &matches {
        let Some(page) = vault.log.page_at(&found.path)? else { continue };
        hits.extend(Hit::of(&vault.log, &page, Some((found, query)))?.map(|hit| (page, hit)));
    }
    Ok(hits)
}

pub(crate) fn search(context: &Context, text: &str, limit: u32, include_inactive: bool) -> Result<Vec<Hit>> {
    let query = parse(text)?;
    Ok(hits(&mut Vault::open_quickly(context)?, &query, limit, include_inactive)?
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
    let hits = hits(&mut vault, &query, policy.max_wiki_results, false)?;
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

    let (query_id, usage_tracked) = (random_id("qry")?, request.track && profile.usage.tracking_enabled);
    if usage_tracked {
        let mut seen = BTreeSet::new();
        let recall = Recall {
            query: query_id.clone(),
            question_sha256: sha256(question),
            question: profile.usage.store_question_text.then(|| question.into()),
            pages: hits.iter().map(|(page, _)| page.id).collect(),
            sources: passages
                .iter()
                .map(|passage| passage.source.clone())
                .filter(|source| seen.insert(source.clone()))
                .collect(),
            fallback_used: used,
        };
        vault.note_here("recall", format!("Answered {query_id}"), DeviceEvent::Recalled(recall))?;
    }
    let candidate = |(page, hit)| {
        Ok(Candidate { hit, via: "match", review: flags_of(&vault.log, &page)?.into_iter().map(Into::into).collect() })
    };
    Ok(QueryPacket {
        version: FORMAT,
        query_id,
        usage_tracked,
        question: question.into(),
        created_at: now().to_string(),
        wiki_revision: Revision::new(&vault, vault.log.totals()?.wiki_revision),
        policy,
        wiki_candidates: hits.into_iter().map(candidate).collect::<Result<_>>()?,
        raw_evidence: passages.into_iter().map(Into::into).collect(),
        fallback: FallbackUse { used, reason },
    })
}
