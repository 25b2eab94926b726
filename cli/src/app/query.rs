//! Search, and the packet that an agent answers a question from.

use std::collections::BTreeSet;

use lore_engine::events::{DeviceEvent, PageId, Recall};
use lore_engine::log::FORMAT;
use lore_engine::page::evidence_uri;
use lore_engine::profile::Profile;
use lore_engine::provenance::flags_of;
use lore_engine::{Error, Result, sha256};
use lore_projections::search::{Among, Passage, Query};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::budget;
pub(crate) use super::budget::DEFAULT_BYTES;
use super::gather::{FallbackUse, Found, gather, matches};
use super::packet::Revision;
use super::review::ReviewItem;
use super::vault::Vault;
use super::wiki::Hit;
use crate::context::{Context, now, random_id};

const MAX_QUESTION_BYTES: usize = 64 << 10;
/// `{"ok":true,"data":…,"notices":…}` and the line's end.
const ENVELOPE_BYTES: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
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
pub(super) struct Policy {
    pub wiki_first: bool,
    pub fallback_mode: Fallback,
    pub minimum_wiki_score: serde_json::Number,
    pub max_wiki_results: u32,
    pub max_raw_results: u32,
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

impl Policy {
    pub(super) fn of(profile: &Profile) -> Self {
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

pub(super) fn parse(text: &str) -> Result<Query> {
    match text.trim() {
        "" => Err(Error::invalid("the question is empty", "Give a few words to look for")),
        text if text.len() > MAX_QUESTION_BYTES => {
            Err(Error::invalid("the question is longer than 64 KiB", "Shorten it"))
        }
        text => Ok(Query::new(text)),
    }
}

pub(crate) fn search(context: &Context, text: &str, limit: u32, include_inactive: bool) -> Result<Vec<Hit>> {
    let (query, vault) = (parse(text)?, Vault::open(context)?);
    let found = matches(&vault, &query, limit as usize, if include_inactive { Among::All } else { Among::Current })?;
    found.iter().filter_map(|(page, found)| Hit::of(&vault.log, page, Some((found, &query))).transpose()).collect()
}

pub(crate) fn prepare(context: &Context, request: QueryRequest) -> Result<QueryPacket> {
    let (query, question) = (parse(&request.question)?, request.question.trim());
    let mut vault = Vault::open(context)?;
    let profile = vault.profile()?;
    let usual = Policy::of(&profile);
    let policy = Policy {
        fallback_mode: request.fallback.unwrap_or(usual.fallback_mode),
        max_wiki_results: request.wiki_limit.unwrap_or(usual.max_wiki_results),
        max_raw_results: request.raw_limit.unwrap_or(usual.max_raw_results),
        ..usual
    };
    let gathered = gather(&mut vault, &query, &policy)?;
    let candidate = |Found { page, hit, via }| {
        let review = flags_of(&vault.log, &page)?.into_iter().map(Into::into).collect();
        Ok(Candidate { hit, via, truncated: false, page: page.id, review })
    };
    let mut packet = QueryPacket {
        version: FORMAT,
        query_id: random_id("qry")?,
        usage_tracked: request.track && profile.usage.tracking_enabled,
        question: question.into(),
        created_at: now().to_string(),
        wiki_revision: Revision::new(&vault, vault.log.totals()?.wiki_revision),
        wiki_candidates: gathered.pages.into_iter().map(candidate).collect::<Result<_>>()?,
        policy,
        raw_evidence: gathered.passages.into_iter().map(Into::into).collect(),
        fallback: gathered.fallback,
        omitted: 0,
    };
    // Opened now, since opening can add a notice.
    vault.logs()?;
    let around = ENVELOPE_BYTES + context.notice_bytes();
    budget::fit(&mut packet, &query, request.budget.unwrap_or(DEFAULT_BYTES + question.len()).saturating_sub(around))?;
    if packet.usage_tracked {
        let recalled = Recalled {
            pages: packet.wiki_candidates.iter().map(|candidate| candidate.page).collect(),
            sources: packet.raw_evidence.iter().map(|passage| passage.source_id.clone()).collect(),
            fallback_used: packet.fallback.used,
        };
        record(&mut vault, &packet.query_id, question, recalled)?;
    }
    Ok(packet)
}

/// What a question was given, best first. It may hold repeats.
#[derive(Default)]
pub(super) struct Recalled {
    pub pages: Vec<PageId>,
    pub sources: Vec<String>,
    pub fallback_used: bool,
}

pub(super) fn record(vault: &mut Vault, id: &str, question: &str, recalled: Recalled) -> Result<()> {
    let recall = Recall {
        query: id.into(),
        question_sha256: sha256(question),
        question: vault.profile()?.usage.store_question_text.then(|| question.into()),
        pages: distinct(recalled.pages),
        sources: distinct(recalled.sources),
        fallback_used: recalled.fallback_used,
    };
    vault.note_here("recall", format!("Answered {id}"), DeviceEvent::Recalled(recall))
}

fn distinct<T: Clone + Ord>(mut items: Vec<T>) -> Vec<T> {
    let mut seen = BTreeSet::new();
    items.retain(|item| seen.insert(item.clone()));
    items
}
