//! A lesson in Lore's JSON: as an agent proposes it, and as the inbox shows it.

use lore_engine::events::{Decision, InboxEntry, InboxStatus, Lesson};
use lore_engine::{Error, Result, RunId, SnapshotId, SourceId, Timestamp, sha256};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::settings::document::{self, Share};

const ORIGINS: [&str; 3] = ["git_diff", "task_summary", "explicit"];

#[derive(Serialize, Deserialize)]
pub struct Proposal {
    version: u32,
    pub title: String,
    pub summary: String,
    pub details: String,
    pub category: String,
    pub confidence: Share,
    pub tags: Vec<String>,
    pub questions: Vec<String>,
    pub origin: LessonOrigin,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LessonOrigin {
    kind: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    repository: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    revision: Option<String>,
    pub changed_paths: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct LessonRecord {
    #[serde(flatten)]
    pub proposal: Proposal,
    pub candidate_id: String,
    dedupe_key: String,
    pub status: InboxStatus,
    decision: Decision,
    matched_rules: Vec<String>,
    pub created_at: String,
    updated_at: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source_id: Option<SourceId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    snapshot_id: Option<SnapshotId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compile_run_id: Option<RunId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rejection_reason: Option<String>,
}

impl Proposal {
    pub(super) fn parse(text: &str, name: &str) -> Result<Self> {
        document::parse(text).and_then(Self::checked).map_err(|cause| {
            let keys = "version, title, summary, details, category, confidence, tags, questions and origin";
            Error::invalid(format!("{name} is not a capture draft: {cause}"), format!("Mend it; a draft has {keys}"))
        })
    }

    fn checked(mut self) -> Result<Self, String> {
        let Self { title, summary, details, category, origin, .. } = &mut self;
        for (key, text) in [("title", title), ("summary", summary), ("details", details), ("category", category)] {
            *text = text.trim().into();
            if text.is_empty() {
                return Err(format!("{key} is empty"));
            }
        }
        if !ORIGINS.contains(&origin.kind.as_str()) {
            return Err(format!("origin.kind must be one of {}", ORIGINS.join(", ")));
        }
        let leaves = |path: &&String| {
            path.starts_with(['/', '\\'])
                || path.get(1..2) == Some(":")
                || path.split(['/', '\\']).any(|part| part == "..")
        };
        match origin.changed_paths.iter().find(leaves) {
            Some(path) => Err(format!("origin.changed_paths: `{path}` is not a path within the repository")),
            None => Ok(self),
        }
    }

    /// Lore's, so that a lesson in a migrated inbox is still known.
    pub(super) fn dedupe_key(&self) -> String {
        let sorted = |list: &[String]| {
            let mut list = list.to_vec();
            list.sort_by(|a, b| a.encode_utf16().cmp(b.encode_utf16()));
            json!(list)
        };
        let fields = [
            ("title", json!(self.title)),
            ("summary", json!(self.summary)),
            ("details", json!(self.details)),
            ("category", json!(self.category)),
            ("tags", sorted(&self.tags)),
            ("repository", json!(self.origin.repository)),
            ("revision", json!(self.origin.revision)),
            ("changed_paths", sorted(&self.origin.changed_paths)),
        ];
        let present =
            fields.iter().filter(|(_, value)| !value.is_null()).map(|(key, value)| format!("\"{key}\":{value}"));
        sha256(format!("{{{}}}", present.collect::<Vec<_>>().join(",")))
    }
}

/// The text of the source that accepting makes. Its labels are Lore's, since a source's id comes from its text.
pub(super) fn source_text(lesson: &Lesson) -> String {
    let Lesson { title, summary, details, category, .. } = lesson;
    let list = |items: &[String]| Some(items.join("、")).filter(|list| !list.is_empty());
    let folder = lesson.repository.as_ref().and_then(|path| path.rsplit(['/', '\\']).find(|part| !part.is_empty()));
    let facts = [
        ("类别", Some(category.clone())),
        ("标签", list(&lesson.tags).or(Some("无".into()))),
        ("仓库", folder.map(String::from)),
        ("修订", lesson.revision.clone()),
        ("相关路径", list(&lesson.changed_paths)),
    ];
    let facts: String =
        facts.into_iter().filter_map(|(label, value)| Some(format!("- {label}：{}\n", value?))).collect();
    format!("# {title}\n\n{summary}\n\n{details}\n\n{facts}")
}

impl From<Proposal> for Lesson {
    fn from(proposal: Proposal) -> Self {
        let Proposal {
            title, summary, details, category, confidence: Share(confidence), tags, questions, origin, ..
        } = proposal;
        let LessonOrigin { kind: origin, repository, revision, changed_paths } = origin;
        Self {
            title,
            summary,
            details,
            category,
            confidence,
            tags,
            questions,
            origin,
            repository,
            revision,
            changed_paths,
        }
    }
}

impl From<Lesson> for Proposal {
    fn from(lesson: Lesson) -> Self {
        let Lesson { title, summary, details, category, confidence, tags, questions, .. } = lesson;
        let Lesson { origin: kind, repository, revision, changed_paths, .. } = lesson;
        let (confidence, origin) = (Share(confidence), LessonOrigin { kind, repository, revision, changed_paths });
        Self { version: 1, title, summary, details, category, confidence, tags, questions, origin }
    }
}

impl From<InboxEntry> for LessonRecord {
    fn from(entry: InboxEntry) -> Self {
        Self {
            proposal: entry.lesson.into(),
            candidate_id: entry.id,
            dedupe_key: entry.dedupe_key,
            status: entry.status,
            decision: entry.decision,
            matched_rules: entry.matched_rules,
            created_at: entry.created_at.to_string(),
            updated_at: entry.updated_at.to_string(),
            source_id: entry.source,
            snapshot_id: entry.snapshot,
            compile_run_id: entry.run,
            rejection_reason: entry.rejection_reason,
        }
    }
}

/// For a migration, which reads Lore's files in this same form.
impl From<LessonRecord> for InboxEntry {
    fn from(candidate: LessonRecord) -> Self {
        Self {
            id: candidate.candidate_id,
            dedupe_key: candidate.dedupe_key,
            lesson: candidate.proposal.into(),
            status: candidate.status,
            decision: candidate.decision,
            matched_rules: candidate.matched_rules,
            created_at: Timestamp::parse(&candidate.created_at).unwrap_or_default(),
            updated_at: Timestamp::parse(&candidate.updated_at).unwrap_or_default(),
            source: candidate.source_id,
            snapshot: candidate.snapshot_id,
            run: candidate.compile_run_id,
            rejection_reason: candidate.rejection_reason,
        }
    }
}
