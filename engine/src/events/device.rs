//! Events of the device log, which never syncs.

use serde::{Deserialize, Serialize};

use super::{InboxEntry, PageId, Part};
use crate::{Hash, RunId, SnapshotId, SourceId, Timestamp};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DeviceEvent {
    RunPrepared(PreparedRun),
    RunSubmitted(Submission),
    RunCancelled {
        run: RunId,
    },
    /// `apply` found that what the run was checked against had changed.
    RunConflicted {
        run: RunId,
        message: String,
    },
    Recalled(Recall),
    SourceBound(Binding),
    /// It takes the place of any earlier one with the same key.
    Followed(Follow),
    /// This transaction of the vault imported that folder.
    Imported {
        transaction: Hash,
        folder: String,
    },
    /// What an entry of the inbox became.
    LessonFiled(Box<InboxEntry>),
}

/// Where this device finds a source that is not at its URI.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Binding {
    pub source: SourceId,
    pub input: String,
    pub at: Timestamp,
}

/// Something that `refresh` looks at again, and how it was ingested.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Follow {
    /// A real path, or an address.
    pub place: String,
    pub what: Followed,
    pub project: Belonging,
    pub uses_model: bool,
    pub allows_sensitive: bool,
    /// The transaction that began it. While that is undone, it is not followed.
    pub since: Option<Hash>,
    /// False once it is forgotten.
    pub is_on: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Followed {
    /// `identity` tells the folder from an empty one that is left where a drive was mounted.
    Folder {
        pattern: Option<String>,
        identity: u64,
    },
    File(SourceId),
    Address(SourceId),
    /// The file that has the lines of this source, which a fact cites.
    Cited(SourceId),
}

/// The project that new sources get.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Belonging {
    /// That of the git repository which each is in, if any.
    #[default]
    ByRepository,
    Nowhere,
    In(String),
}

impl Follow {
    pub fn source(&self) -> Option<&SourceId> {
        match &self.what {
            Followed::Folder { .. } => None,
            Followed::File(source) | Followed::Address(source) | Followed::Cited(source) => Some(source),
        }
    }

    /// As `ingest` takes it.
    pub fn input(&self) -> String {
        match &self.what {
            Followed::Folder { pattern: Some(pattern), .. } => format!("{}/{pattern}", self.place),
            _ => self.place.clone(),
        }
    }

    /// What it is known by.
    pub fn key(&self) -> String {
        self.source().map_or_else(|| self.input(), SourceId::to_string)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PreparedRun {
    pub run: RunId,
    pub source: SourceId,
    pub snapshot: SnapshotId,
    pub part: Option<Part>,
    pub wiki_revision: Hash,
    /// The path of the flagged page that this run rewrites.
    pub review: Option<String>,
    pub candidates: Vec<Candidate>,
}

/// A page that the packet offered. `content` is a blob of the vault log.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Candidate {
    pub path: String,
    pub content: Hash,
    pub score: u32,
    pub reasons: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Submission {
    pub run: RunId,
    pub verdict: Verdict,
    pub message: Option<String>,
    /// The Change Set's text and its diff, kept only when it was accepted.
    pub change_set: Option<Hash>,
    pub diff: Option<Hash>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Validated,
    Rejected,
    NeedsInput,
}

/// What one question was given, best first.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Recall {
    pub query: String,
    pub question_sha256: String,
    pub question: Option<String>,
    pub pages: Vec<PageId>,
    pub sources: Vec<SourceId>,
    pub fallback_used: bool,
}
