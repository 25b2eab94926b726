//! What a coding task taught, as the device log keeps it until it is compiled or rejected.

use serde::{Deserialize, Serialize};

use crate::{RunId, SnapshotId, SourceId, Timestamp};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct InboxEntry {
    pub id: String,
    pub dedupe_key: String,
    pub lesson: Lesson,
    pub status: InboxStatus,
    pub decision: Decision,
    pub matched_rules: Vec<String>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    /// These three are set when it is accepted.
    pub source: Option<SourceId>,
    pub snapshot: Option<SnapshotId>,
    pub run: Option<RunId>,
    pub rejection_reason: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Lesson {
    pub title: String,
    pub summary: String,
    pub details: String,
    pub category: String,
    pub confidence: f64,
    pub tags: Vec<String>,
    pub questions: Vec<String>,
    pub origin: String,
    pub repository: Option<String>,
    pub revision: Option<String>,
    pub changed_paths: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum InboxStatus {
    Pending,
    NeedsConfirmation,
    Accepted,
    Rejected,
    Completed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Include,
    Exclude,
    Ask,
}
