//! A compile run and its packet, as replies show them.

use std::collections::BTreeSet;
use std::path::PathBuf;

use lore_engine::events::{Candidate, Capture, Part, PreparedRun};
use lore_engine::page::SCHEMA_VERSION;
use lore_engine::page::bookkeeping;
use lore_engine::provenance::flags_of;
use lore_engine::state::device::DeviceRun;
use lore_engine::state::{Compilation, Page, Source};
use lore_engine::text::{decode, header_before, parts};
use lore_engine::{Code, Error, PageType, Result, RunId, SnapshotId, SourceId, VaultLog, sha256};
use lore_projections::records::{Manifest, SourceRecord};
use lore_projections::search::words::Language;
use lore_retrieval::{Among, Query, Scope};
use serde::Serialize;
use serde_json::{Map, Value};

use super::packet_budget::Budget;
use crate::find::review::ReviewItem;
use crate::find::revision::WikiRevision;
use crate::find::sources::text_of;
use crate::vault::Snapshot;

/// The `version` in the JSON of a run and of its packet.
const PACKET_VERSION: u32 = 5;

#[derive(Serialize)]
pub struct RunReply {
    version: u32,
    pub run_id: RunId,
    operation: &'static str,
    pub status: &'static str,
    pub source_id: SourceId,
    pub snapshot_id: SnapshotId,
    base_revision: WikiRevision,
    pub created_at: String,
    updated_at: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    applied_revision: Option<WikiRevision>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

/// All that is known of a run. One that `ingest` or another device applied has no record here.
pub(crate) struct KnownRun {
    pub prepared: PreparedRun,
    pub here: Option<DeviceRun>,
    pub applied: Option<Compilation>,
}

impl KnownRun {
    pub(crate) fn find(vault: &Snapshot, prefix: &str) -> Result<Self> {
        let (device, log) = (vault.device()?, &vault.log);
        let id = device.find_run(log, prefix)?;
        Self::of(device.run(&id)?, log.compilation(&id)?).ok_or_else(|| Error::internal("a run was found and lost"))
    }

    pub(crate) fn of(here: Option<DeviceRun>, applied: Option<Compilation>) -> Option<Self> {
        let elsewhere = || {
            let run = applied.as_ref()?.run.clone();
            let (wiki_revision, candidates) = (run.wiki_before, Vec::new());
            Some(PreparedRun {
                run: run.run,
                source: run.source,
                snapshot: run.snapshot,
                part: run.part,
                wiki_revision,
                review: None,
                candidates,
            })
        };
        Some(Self { prepared: here.as_ref().map(|run| run.prepared.clone()).or_else(elsewhere)?, here, applied })
    }

    pub(crate) fn status(&self) -> &'static str {
        self.applied
            .as_ref()
            .map(Compilation::status)
            .or(self.here.as_ref().map(|run| run.stage.status()))
            .unwrap_or("prepared")
    }

    pub(crate) fn refusal(&self, verb: &str, next_step: impl Into<String>) -> Error {
        let cause = format!("cannot {verb} run {}, whose status is {}", self.prepared.run, self.status());
        Error::new(Code::InvalidRunState, cause, next_step)
    }

    pub(crate) fn reply(&self, vault: &Snapshot) -> RunReply {
        let (here, applied) = (self.here.as_ref(), self.applied.as_ref().map(|applied| &applied.run));
        let applied_at = applied.map(|run| run.at);
        let base_revision = WikiRevision::new(vault, self.prepared.wiki_revision);
        RunReply {
            version: PACKET_VERSION,
            run_id: self.prepared.run.clone(),
            operation: "compile",
            status: self.status(),
            source_id: self.prepared.source.clone(),
            snapshot_id: self.prepared.snapshot.clone(),
            created_at: here.map(|run| run.created_at).or(applied_at).unwrap_or_default().to_string(),
            updated_at: applied_at.or(here.map(|run| run.updated_at)).unwrap_or_default().to_string(),
            applied_revision: applied.map(|run| WikiRevision { wiki_sha256: run.wiki_after, ..base_revision.clone() }),
            base_revision,
            message: here.and_then(|run| run.message.clone()),
        }
    }
}

#[derive(Serialize)]
pub struct Packet {
    version: u32,
    run_id: RunId,
    operation: &'static str,
    vault: PacketVault,
    pub input: PacketInput,
    pub candidates: Vec<CandidatePage>,
    policies: Policies,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review: Option<Review>,
}

#[derive(Serialize)]
struct PacketVault {
    root: PathBuf,
    base_revision: WikiRevision,
    schema_version: u32,
}

#[derive(Serialize)]
pub struct PacketInput {
    pub source: SourceRecord,
    snapshot: Manifest,
    pub content: String,
    /// Present if `content` is only this part of a long source. Locators still count from the source's start.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub part: Option<Part>,
    /// The header of the table that the part starts in.
    #[serde(skip_serializing_if = "Option::is_none")]
    header: Option<String>,
    /// For a document with pages, the line on which each starts.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    page_starts: Vec<u32>,
}

#[derive(Serialize)]
pub struct CandidatePage {
    pub path: String,
    /// Empty if it is truncated.
    pub content_sha256: String,
    pub score: u32,
    pub match_reasons: Vec<String>,
    pub frontmatter: Map<String, Value>,
    pub body: String,
    /// `body` is only its opening words, and `sections` has its headings.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub truncated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sections: Option<Vec<String>>,
}

#[derive(Serialize)]
struct Policies {
    allowed_page_types: Vec<PageType>,
    max_candidate_pages: u32,
    max_changes: u32,
    max_new_pages: u32,
    require_evidence: bool,
    /// These two tell an agent how to work, and are always true.
    require_review: bool,
    upsert_first: bool,
}

/// What a run that rewrites a flagged page needs beyond the usual.
#[derive(Serialize)]
pub struct Review {
    pub path: String,
    pub flags: Vec<ReviewItem>,
    /// The page's other live sources, which the rewrite may cite too.
    other_inputs: Vec<PacketInput>,
}

fn input(source: &Source, capture: &Capture, text: String, part: Option<Part>) -> PacketInput {
    let header = part.and_then(|part| header_before(&text, part.first_byte, capture.is_delimited())).map(String::from);
    let content = part.and_then(|part| text.get(part.span())).map(String::from).unwrap_or(text);
    PacketInput {
        source: source.into(),
        snapshot: capture.into(),
        content,
        part,
        header,
        page_starts: capture.page_of(usize::MAX).map_or(Vec::new(), |_| capture.pages.clone()),
    }
}

/// The part of a long source that has the most to say about a page.
pub(crate) fn part_for_review(vault: &Snapshot, text: &str, page: &Page, budget: Budget) -> Result<Option<Part>> {
    // The page itself takes as much room as one more source.
    let limit = budget.shared_by(live_sources(&vault.log, page)?.len() + 1).for_text(text, 0);
    let flagged: String = flags_of(&vault.log, page)?.into_iter().map(|flag| flag.text + "\n").collect();
    let (query, language) = (Query::by_words_alone(&flagged), Language::of(text));
    vault.find(|finder| {
        let ranking = finder.rank(&query, Scope::default())?;
        let best_line =
            |part: &Part| text[part.span()].lines().map(|line| ranking.share_in(line, language).to_bits()).max();
        Ok(parts(text, limit).into_iter().rev().max_by_key(best_line))
    })
}

/// The sources that a page rests on and that can still be cited, in the order that it came to cite them.
pub(crate) fn live_sources(log: &VaultLog, page: &Page) -> Result<Vec<Source>> {
    let mut seen = BTreeSet::new();
    let ids = page.supports.iter().filter_map(|support| support.ground.source()).filter(|id| seen.insert(*id));
    let sources = ids.filter_map(|id| log.source(id).transpose()).collect::<Result<Vec<_>>>()?;
    Ok(sources.into_iter().filter(|source| !source.is_withdrawn() && source.latest().text.is_some()).collect())
}

pub fn packet(vault: &Snapshot, run: &PreparedRun, budget: Budget) -> Result<Packet> {
    let (log, profile) = (&vault.log, vault.profile()?);
    let source = log.find_source(&run.source)?;
    let mut candidates = Vec::new();
    for Candidate { path, content, score, reasons } in run.candidates.iter().cloned() {
        let bytes = log.blob(content)?;
        let text = decode(&bytes).unwrap_or_default();
        let (front, body) = bookkeeping::in_full(&text, &log.fields_with(&path, content)?);
        let (frontmatter, body) = (front.values().clone(), body.trim_matches('\n').to_owned());
        candidates.push(CandidatePage {
            path,
            content_sha256: sha256(&bytes),
            score,
            match_reasons: reasons,
            frontmatter,
            body,
            truncated: false,
            sections: None,
        });
    }
    let review = |page: Page| -> Result<Review> {
        let others = live_sources(log, &page)?.into_iter().filter(|other| other.id() != source.id());
        let other_inputs = others
            .map(|other| {
                let text = text_of(log, other.latest())?;
                let part = part_for_review(vault, &text, &page, budget)?;
                Ok(input(&other, other.latest(), text, part))
            })
            .collect::<Result<_>>()?;
        Ok(Review { flags: flags_of(log, &page)?.into_iter().map(Into::into).collect(), path: page.path, other_inputs })
    };
    let capture = source.find_snapshot(&run.snapshot)?;
    Ok(Packet {
        version: PACKET_VERSION,
        run_id: run.run.clone(),
        operation: "compile",
        vault: PacketVault {
            root: vault.root(),
            base_revision: WikiRevision::new(vault, run.wiki_revision),
            schema_version: SCHEMA_VERSION,
        },
        input: input(&source, capture, text_of(log, capture)?, run.part),
        candidates,
        policies: Policies {
            allowed_page_types: profile.page_types,
            max_candidate_pages: profile.query.max_candidate_pages,
            max_changes: profile.compile.max_changes,
            max_new_pages: profile.compile.max_new_pages,
            require_evidence: profile.compile.require_evidence,
            require_review: true,
            upsert_first: true,
        },
        review: run.review.as_ref().map(|path| log.page_at(path)).transpose()?.flatten().map(review).transpose()?,
    })
}

/// The pages that a source most likely belongs on: those that cite it, and those on its subject.
pub fn candidates(vault: &Snapshot, capture: &Capture, text: &str, first: Option<&str>) -> Result<Vec<Candidate>> {
    let limit = vault.profile()?.query.max_candidate_pages as usize;
    let query = Query::like(&capture.title, text);
    let scope = Scope { includes_inactive: true, leaves_out_sources: true };
    let matches = vault.find(|finder| finder.rank(&query, scope)?.pages(limit, Among::All))?;
    let reason = |field: &&str| if *field == "description" { "body" } else { field }.to_owned();
    let mut found: Vec<(String, u32, Vec<String>)> = matches
        .into_iter()
        .map(|found| (found.page.path, (found.score * 4.0).ceil() as u32, found.fields.iter().map(reason).collect()))
        .collect();
    for page in
        vault.log.pages_ever_fed_by(&capture.source)?.into_iter().filter_map(|id| vault.log.page(id).transpose())
    {
        let page = page?;
        if page.supports.iter().any(|support| support.ground.source() == Some(&capture.source)) {
            let known = found.iter().position(|(path, ..)| *path == page.path).map(|at| found.remove(at));
            let (path, score, reasons) = known.unwrap_or((page.path, 0, Vec::new()));
            found.push((path, score + 20, [reasons, vec!["existing_evidence".into()]].concat()));
        }
    }
    found.sort_by_key(|(path, score, _)| (Some(path.as_str()) != first, std::cmp::Reverse(*score), path.clone()));
    found.truncate(limit);
    let mut candidates = Vec::new();
    for (path, score, mut reasons) in found {
        reasons.dedup();
        candidates.extend(vault.log.listing_at(&path)?.map(|listing| Candidate {
            path,
            content: listing.content,
            score,
            reasons,
        }));
    }
    Ok(candidates)
}
