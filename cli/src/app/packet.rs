//! A compile run and its packet, as replies show them.

use std::collections::BTreeSet;
use std::path::PathBuf;

use lore_engine::events::{Candidate, Capture, Part, PreparedRun};
use lore_engine::log::FORMAT;
use lore_engine::page::FrontMatter;
use lore_engine::provenance::flags_of;
use lore_engine::state::device::DeviceRun;
use lore_engine::state::{Compilation, Page, Source};
use lore_engine::text::{decode, parts};
use lore_engine::{Code, Error, Hash, Result, VaultLog, sha256};
use lore_projections::records::{Manifest, SourceRecord};
use lore_projections::search::Query;
use serde::Serialize;
use serde_json::{Map, Value};

use super::review::ReviewItem;
use super::vault::Vault;
use crate::git;

#[derive(Clone, Serialize)]
pub(crate) struct Revision {
    wiki_sha256: Hash,
    #[serde(skip_serializing_if = "Option::is_none")]
    git_head: Option<String>,
}

impl Revision {
    pub(crate) fn new(vault: &Vault, wiki_sha256: Hash) -> Self {
        Self { wiki_sha256, git_head: git::head(vault.disk.root()) }
    }
}

#[derive(Serialize)]
pub(crate) struct Run {
    version: u32,
    pub run_id: String,
    operation: &'static str,
    pub status: &'static str,
    pub source_id: String,
    pub snapshot_id: String,
    base_revision: Revision,
    pub created_at: String,
    updated_at: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    applied_revision: Option<Revision>,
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
    pub(crate) fn find(vault: &mut Vault, prefix: &str) -> Result<Self> {
        let (device, log) = vault.logs()?;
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

    pub(crate) fn reply(&self, vault: &Vault) -> Run {
        let (here, applied) = (self.here.as_ref(), self.applied.as_ref().map(|applied| &applied.run));
        let applied_at = applied.map(|run| run.at);
        let base_revision = Revision::new(vault, self.prepared.wiki_revision);
        Run {
            version: FORMAT,
            run_id: self.prepared.run.clone(),
            operation: "compile",
            status: self.status(),
            source_id: self.prepared.source.clone(),
            snapshot_id: self.prepared.snapshot.clone(),
            created_at: here.map(|run| run.created_at).or(applied_at).unwrap_or_default().to_string(),
            updated_at: applied_at.or(here.map(|run| run.updated_at)).unwrap_or_default().to_string(),
            applied_revision: applied.map(|run| Revision { wiki_sha256: run.wiki_after, ..base_revision.clone() }),
            base_revision,
            message: here.and_then(|run| run.message.clone()),
        }
    }
}

#[derive(Serialize)]
pub(crate) struct Packet {
    version: u32,
    run_id: String,
    operation: &'static str,
    vault: PacketVault,
    pub input: Input,
    pub candidates: Vec<CandidatePage>,
    policies: Policies,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review: Option<Review>,
}

#[derive(Serialize)]
struct PacketVault {
    root: PathBuf,
    base_revision: Revision,
    schema_version: u32,
}

#[derive(Serialize)]
pub(crate) struct Input {
    pub source: SourceRecord,
    snapshot: Manifest,
    pub content: String,
    /// Present if `content` is only this part of a long source. Locators still count from the source's start.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub part: Option<Part>,
    /// For a document with pages, the line on which each starts.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    page_starts: Vec<u32>,
}

#[derive(Serialize)]
pub(crate) struct CandidatePage {
    pub path: String,
    content_sha256: String,
    pub score: u32,
    pub match_reasons: Vec<String>,
    frontmatter: Map<String, Value>,
    body: String,
}

#[derive(Serialize)]
struct Policies {
    allowed_page_types: Vec<String>,
    max_candidate_pages: u32,
    max_changes: u32,
    max_new_pages: u32,
    require_evidence: bool,
    require_review: bool,
    upsert_first: bool,
}

/// What a run that rewrites a flagged page needs beyond the usual.
#[derive(Serialize)]
pub(crate) struct Review {
    pub path: String,
    pub flags: Vec<ReviewItem>,
    /// The page's other live sources, which the rewrite may cite too.
    other_inputs: Vec<Input>,
}

pub(crate) fn text_of(log: &VaultLog, capture: &Capture) -> Result<String> {
    let cause = format!("source {} ({}) has no text to compile", capture.source, capture.title);
    log.text(
        capture
            .text
            .ok_or_else(|| Error::new(Code::UnsupportedSourceKind, cause, "Convert it to text, and add that"))?,
    )
}

fn input(source: &Source, capture: &Capture, text: String, part: Option<Part>) -> Input {
    let content = part.and_then(|part| text.get(part.span())).map(String::from).unwrap_or(text);
    Input { source: source.into(), snapshot: capture.into(), content, part, page_starts: capture.pages.clone() }
}

/// The part of a long source that has the most to say about a page.
pub(crate) fn part_for_review(log: &VaultLog, text: &str, page: &Page) -> Result<Option<Part>> {
    let flagged: String = flags_of(log, page)?.into_iter().map(|flag| flag.text + "\n").collect();
    let query = Query::new(&flagged);
    let best_line = |part: &Part| text[part.span()].lines().map(|line| query.terms_in(line).len()).max();
    Ok(parts(text).into_iter().rev().max_by_key(best_line))
}

/// The sources that a page rests on and that can still be cited, in the order that it came to cite them.
pub(crate) fn live_sources(log: &VaultLog, page: &Page) -> Result<Vec<Source>> {
    let mut seen = BTreeSet::new();
    let ids = page.supports.iter().filter_map(|support| support.ground.source()).filter(|id| seen.insert(*id));
    let sources = ids.filter_map(|id| log.source(id).transpose()).collect::<Result<Vec<_>>>()?;
    Ok(sources.into_iter().filter(|source| !source.is_withdrawn() && source.latest().text.is_some()).collect())
}

pub(crate) fn packet(vault: &Vault, run: &PreparedRun) -> Result<Packet> {
    let (log, profile) = (&vault.log, vault.profile()?);
    let source = log.find_source(&run.source)?;
    let mut candidates = Vec::new();
    for Candidate { path, content, score, reasons } in run.candidates.iter().cloned() {
        let bytes = log.blob(content)?;
        let text = decode(&bytes).unwrap_or_default();
        let (front, body) = FrontMatter::read(&text);
        let (frontmatter, body) = (front.values().clone(), body.trim_matches('\n').to_owned());
        candidates.push(CandidatePage {
            path,
            content_sha256: sha256(&bytes),
            score,
            match_reasons: reasons,
            frontmatter,
            body,
        });
    }
    let review = |page: Page| -> Result<Review> {
        let others = live_sources(log, &page)?.into_iter().filter(|other| other.id() != source.id());
        let other_inputs = others
            .map(|other| {
                let text = text_of(log, other.latest())?;
                let part = part_for_review(log, &text, &page)?;
                Ok(input(&other, other.latest(), text, part))
            })
            .collect::<Result<_>>()?;
        Ok(Review { flags: flags_of(log, &page)?.into_iter().map(Into::into).collect(), path: page.path, other_inputs })
    };
    let capture = source.find_snapshot(&run.snapshot)?;
    Ok(Packet {
        version: FORMAT,
        run_id: run.run.clone(),
        operation: "compile",
        vault: PacketVault {
            root: vault.root(),
            base_revision: Revision::new(vault, run.wiki_revision),
            schema_version: FORMAT,
        },
        input: input(&source, capture, text_of(log, capture)?, run.part),
        candidates,
        policies: Policies {
            allowed_page_types: profile.page_types,
            max_candidate_pages: profile.query.max_candidate_pages,
            max_changes: profile.compile.max_changes,
            max_new_pages: profile.compile.max_new_pages,
            require_evidence: profile.compile.require_evidence,
            require_review: profile.compile.require_review,
            upsert_first: profile.merge.strategy == "upsert_first",
        },
        review: run.review.as_ref().map(|path| log.page_at(path)).transpose()?.flatten().map(review).transpose()?,
    })
}

/// The pages that a source most likely belongs on: those that cite it, and those on its subject.
pub(crate) fn candidates(
    vault: &mut Vault,
    capture: &Capture,
    text: &str,
    first: Option<&str>,
) -> Result<Vec<Candidate>> {
    let limit = vault.profile()?.query.max_candidate_pages as usize;
    let query = Query::like(&capture.title, text);
    let matches = vault.search(|search| search.pages(&query, limit, true))?;
    let reason = |field: &&str| if *field == "description" { "body" } else { field }.to_owned();
    let mut found: Vec<(String, u32, Vec<String>)> = matches
        .into_iter()
        .map(|page| (page.path, (page.score * 4.0).ceil() as u32, page.fields.iter().map(reason).collect()))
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
