//! The packet that an agent answers a question from: whole pages where they fit, and lines of sources.

use lore_engine::page::evidence_uri;
use lore_engine::profile::Profile;
use lore_engine::text::Lines;
use lore_engine::{Error, Result, SnapshotId, SourceId, VaultLog, sha256};
use lore_retrieval::{Confidence, GatheredPage, PageMatch, Passage, Query, Scope, SourceLines, is_answered_on_a_page};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::budget;
use super::candidates::{Candidates, PacketPage};
use super::filters::Filters;
use super::passage::{Namer, PassageReply, enough_for, envelope_bytes};
use super::recall::{self, Recalled};
use super::revision::WikiRevision;
use crate::context::Context;
use crate::context::clock::{now, random_id};
use crate::vault::Snapshot;

pub const DEFAULT_BYTES: usize = 24_000;
/// The `version` in a query packet's JSON.
const PACKET_VERSION: u32 = 5;
const MAX_QUESTION_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Fallback {
    Auto,
    Always,
    Never,
}

pub struct QueryRequest {
    pub question: String,
    pub fallback: Option<Fallback>,
    pub wiki_limit: Option<u32>,
    pub raw_limit: Option<u32>,
    pub filters: Filters,
    pub track: bool,
    /// The most bytes that the whole reply may take.
    pub budget: Option<usize>,
}

#[derive(Serialize)]
pub struct QueryPacket {
    version: u32,
    query_id: String,
    usage_tracked: bool,
    question: String,
    created_at: String,
    wiki_revision: WikiRevision,
    policy: QueryPolicy,
    pub wiki_candidates: Vec<PacketPage>,
    pub raw_evidence: Vec<RawEvidence>,
    /// Further lines of sources, as `context` gives them.
    pub passages: Vec<PassageReply>,
    pub confidence: Confidence,
    pub fallback: FallbackUse,
    /// How many pages and passages had no room in the budget.
    pub omitted: usize,
}

#[derive(Serialize)]
pub struct FallbackUse {
    pub used: bool,
    pub reason: &'static str,
}

#[derive(Serialize)]
pub(crate) struct QueryPolicy {
    pub wiki_first: bool,
    pub fallback_mode: Fallback,
    pub minimum_wiki_score: serde_json::Number,
    pub max_wiki_results: u32,
    pub max_raw_results: u32,
}

#[derive(Serialize)]
pub struct RawEvidence {
    pub source_id: SourceId,
    pub source_title: String,
    snapshot_id: SnapshotId,
    pub locator: String,
    pub quote: String,
    quote_sha256: String,
    score: u32,
    uri: String,
    date: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    state: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    page: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    anchor: Option<String>,
    /// The quote is not all of its lines. The hash is still that of the whole lines.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    truncated: bool,
}

impl QueryPolicy {
    pub(crate) fn of(profile: &Profile) -> Self {
        Self {
            wiki_first: profile.query.wiki_first,
            fallback_mode: match profile.query.raw_fallback.as_str() {
                "always" => Fallback::Always,
                "never" => Fallback::Never,
                _ => Fallback::Auto,
            },
            minimum_wiki_score: profile.query.minimum_wiki_score.clone(),
            max_wiki_results: profile.query.max_candidate_pages,
            max_raw_results: profile.query.max_raw_evidence,
        }
    }

    fn fallback(&self, pages_suffice: bool, has_pages: bool) -> FallbackUse {
        let (used, reason) = match self.fallback_mode {
            Fallback::Never => (false, "disabled"),
            mode if mode == Fallback::Always || !self.wiki_first => (true, "forced"),
            _ if pages_suffice => (false, "wiki_evidence_sufficient"),
            _ if has_pages => (true, "wiki_evidence_insufficient"),
            _ => (true, "no_wiki_candidate"),
        };
        FallbackUse { used, reason }
    }
}

impl RawEvidence {
    fn of(
        log: &VaultLog,
        namer: &Namer,
        passage: &Passage,
        SourceLines { capture, locator, .. }: &SourceLines,
    ) -> Result<Self> {
        let text = log.text(capture.text.unwrap_or_default())?;
        let whole = Lines::of(&text).span(*locator).map_or("", |span| &text[span]);
        let truncated = whole.trim() != passage.body.trim();
        Ok(Self {
            source_id: capture.source.clone(),
            source_title: capture.title.clone(),
            snapshot_id: capture.snapshot.clone(),
            uri: evidence_uri(&capture.source, &capture.snapshot, &locator.to_string()),
            date: passage.time.date(),
            state: namer.state_of(passage)?,
            locator: locator.to_string(),
            quote: if truncated { passage.body.clone() } else { whole.into() },
            quote_sha256: sha256(whole),
            score: (6.0 * passage.score).ceil() as u32,
            page: capture.page_of(locator.first),
            anchor: super::passage::anchor_of(log, capture, *locator)?,
            truncated,
        })
    }
}

pub(crate) fn parse(text: &str) -> Result<Query> {
    match text.trim() {
        "" => Err(Error::invalid("the question is empty", "Give a few words to look for")),
        text if text.len() > MAX_QUESTION_BYTES => {
            Err(Error::invalid("the question is longer than 64 KiB", "Shorten it"))
        }
        text => Ok(Query::new(text)),
    }
}

pub fn prepare(context: &Context, request: QueryRequest) -> Result<QueryPacket> {
    let (query, question) = (parse(&request.question)?, request.question.trim());
    let (vault, mut packet) = Snapshot::open_for(context, |vault| packet_of(vault, &query, &request))?;
    if packet.usage_tracked {
        let of_passages = packet
            .passages
            .iter()
            .filter(|passage| passage.path.is_none())
            .filter_map(|passage| passage.source_id.clone());
        let recalled = Recalled {
            pages: packet.wiki_candidates.iter().map(|candidate| candidate.page).collect(),
            sources: packet.raw_evidence.iter().map(|lines| lines.source_id.clone()).chain(of_passages).collect(),
            fallback_used: packet.fallback.used,
        };
        packet.usage_tracked = recall::record(&vault, &packet.query_id, question, recalled)?;
    }
    Ok(packet)
}

fn packet_of(vault: &Snapshot, query: &Query, request: &QueryRequest) -> Result<QueryPacket> {
    let question = request.question.trim();
    let (profile, query_id) = (vault.profile()?, random_id("qry")?);
    let budget = request.budget.unwrap_or(DEFAULT_BYTES + question.len());
    request.filters.find(vault, |finder| {
        let usual = QueryPolicy::of(&profile);
        let policy = QueryPolicy {
            fallback_mode: request.fallback.unwrap_or(usual.fallback_mode),
            max_wiki_results: request.wiki_limit.unwrap_or(usual.max_wiki_results),
            max_raw_results: request.raw_limit.unwrap_or(usual.max_raw_results),
            ..usual
        };
        let scope = Scope {
            includes_inactive: request.filters.include_inactive,
            leaves_out_sources: policy.fallback_mode == Fallback::Never,
        };
        let (ranking, namer) = (finder.rank(query, scope)?, Namer::new(vault, finder));
        let mut passages = ranking.leading_passages()?;
        let (confidence, mut pages) = (Confidence::of(&passages), ranking.gather(policy.max_wiki_results as usize)?);
        // A page's names may answer a question that none of its passages does.
        let is_named = pages.iter().filter_map(GatheredPage::as_match).any(PageMatch::is_about_the_question);
        if confidence == Confidence::None && !is_named {
            (pages, passages) = Default::default();
        }
        let least = policy.minimum_wiki_score.as_f64().unwrap_or_default();
        let is_good = pages.first().and_then(GatheredPage::as_match).is_some_and(|best| best.score >= least);
        let fallback = policy.fallback(is_good && is_answered_on_a_page(&passages), !pages.is_empty());

        // The pages give their own blocks.
        let leads_with_source = passages.first().is_some_and(Passage::is_of_source);
        if scope.leaves_out_sources {
            passages.clear();
        } else if let Some(best) = passages.first().map(|best| best.score) {
            passages = ranking.passages_of_sources(enough_for(budget / 2), best)?;
        }
        let (mut raw_evidence, limit) = (Vec::new(), if fallback.used { policy.max_raw_results as usize } else { 0 });
        // A row or an item is of use only with its lead, which a quote of its lines lacks.
        let mut rest = Vec::new();
        for passage in passages {
            let is_wanted = raw_evidence.len() < limit && passage.stands_alone;
            if let Some(lines) = passage.lines.as_ref().filter(|_| is_wanted) {
                raw_evidence.push(RawEvidence::of(&vault.log, &namer, &passage, lines)?);
            }
            if !is_wanted || !passage.lead.is_empty() {
                namer.place_of(&passage)?;
                rest.push(passage);
            }
        }
        let lessons = super::unreviewed::lessons(vault, finder, &ranking, &request.filters)?.into_iter();
        let mut packet = QueryPacket {
            version: PACKET_VERSION,
            query_id: query_id.clone(),
            usage_tracked: request.track && profile.usage.tracking_enabled,
            question: question.into(),
            created_at: now().to_string(),
            wiki_revision: WikiRevision::new(vault, vault.log.totals()?.wiki_revision),
            policy,
            wiki_candidates: Vec::new(),
            raw_evidence: Vec::new(),
            passages: lessons.map(|(_, lesson)| lesson).collect(),
            confidence,
            fallback,
            omitted: 0,
        };
        let pages = Candidates::new(vault, &ranking, &namer, pages);
        let found = budget::Found { pages, raw_evidence, passages: rest, leads_with_source };
        budget::fill(&mut packet, found, &ranking, &namer, budget.saturating_sub(envelope_bytes(vault)))?;
        Ok(packet)
    })
}
