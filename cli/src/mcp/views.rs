//! Replies that are leaner than the commands' own, since every byte of them goes into an agent's context.

use lore_app::add::packet::RunReply;
use lore_app::correct::garden::LintFinding;
use lore_app::find::history::LogEntry;
use lore_app::find::passage::FilePlace;
use lore_app::find::wiki::Hit;
use lore_engine::PageType;
use serde::Serialize;
use serde_json::{Map, Value};

#[derive(Serialize)]
pub(super) struct Hits {
    pub hits: Vec<LeanHit>,
    pub has_more_hits: bool,
}

#[derive(Serialize)]
struct Heading {
    path: String,
    title: String,
    page_type: PageType,
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<String>,
    tags: Vec<String>,
}

#[derive(Serialize)]
pub(super) struct LeanHit {
    #[serde(flatten)]
    heading: Heading,
    score: f64,
    match_fields: Vec<&'static str>,
    excerpt: String,
    #[serde(flatten)]
    place: Option<FilePlace>,
}

impl From<Hit> for LeanHit {
    fn from(Hit { path, title, page_type, description, tags, score, match_fields, excerpt, place, .. }: Hit) -> Self {
        Self { heading: Heading { path, title, page_type, description, tags }, score, match_fields, excerpt, place }
    }
}

#[derive(Serialize)]
pub(super) struct WholePage {
    #[serde(flatten)]
    heading: Heading,
    content_sha256: String,
    frontmatter: Map<String, Value>,
    body: String,
}

impl From<Hit> for WholePage {
    fn from(Hit { path, title, page_type, description, tags, content_sha256, frontmatter, body, .. }: Hit) -> Self {
        Self { heading: Heading { path, title, page_type, description, tags }, content_sha256, frontmatter, body }
    }
}

#[derive(Serialize)]
pub(super) struct EntryWithDiff {
    #[serde(flatten)]
    pub entry: LogEntry,
    pub diff: String,
}

#[derive(Serialize)]
pub(super) struct LintReply {
    pub findings: Vec<LintFinding>,
}

#[derive(Serialize)]
pub(super) struct Discarded {
    pub run: RunReply,
}
