//! The records that Lore keeps under `raw/`. Replies carry the same shapes.

use lore_engine::events::{Action, Capture};
use lore_engine::state::{Compilation, Source};
use lore_engine::{Hash, RunId, SnapshotId, SourceId};
use serde::{Deserialize, Serialize};

/// Raising it rewrites every record under `raw/`.
const RECORD_VERSION: u32 = 5;

/// A source, as its `source.yaml` holds it.
#[derive(Clone, Debug, Serialize, Deserialize, schemars::JsonSchema)]
pub struct SourceRecord {
    version: u32,
    #[schemars(with = "String")]
    pub source_id: SourceId,
    pub kind: String,
    pub canonical_uri: String,
    pub title: String,
    pub status: String,
    sync_policy: String,
    pub created_at: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    version: u32,
    pub snapshot_id: SnapshotId,
    pub source_id: SourceId,
    pub captured_at: String,
    pub media_type: String,
    pub content_path: String,
    pub content_sha256: String,
    pub collector: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Latest {
    version: u32,
    source_id: SourceId,
    pub snapshot_id: SnapshotId,
    pub updated_at: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunRecord {
    version: u32,
    pub run_id: RunId,
    pub status: String,
    pub source_id: SourceId,
    pub snapshot_id: SnapshotId,
    pub applied_at: String,
    pub wiki_revision_before: Hash,
    pub wiki_revision_after: Hash,
    pub changes: Vec<ChangeRecord>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ChangeRecord {
    pub action: Action,
    pub path: String,
    pub content_sha256: String,
}

impl From<&Source> for SourceRecord {
    fn from(source: &Source) -> Self {
        let first = source.first();
        Self {
            version: RECORD_VERSION,
            source_id: first.source.clone(),
            kind: first.kind.clone(),
            canonical_uri: first.uri.clone(),
            title: first.title.clone(),
            status: source.status().into(),
            sync_policy: "manual".into(),
            created_at: first.at.to_string(),
        }
    }
}

impl From<&Capture> for Manifest {
    fn from(capture: &Capture) -> Self {
        Self {
            version: RECORD_VERSION,
            snapshot_id: capture.snapshot.clone(),
            source_id: capture.source.clone(),
            captured_at: capture.at.to_string(),
            media_type: capture.media_type.clone(),
            content_path: capture.content_path.clone(),
            content_sha256: capture.content_sha256.clone(),
            collector: capture.collector.clone(),
        }
    }
}

impl From<&Source> for Latest {
    fn from(source: &Source) -> Self {
        let (source_id, snapshot_id) = (source.id().into(), source.latest().snapshot.clone());
        Self { version: RECORD_VERSION, source_id, snapshot_id, updated_at: source.updated_at.to_string() }
    }
}

impl From<&Compilation> for RunRecord {
    fn from(compilation: &Compilation) -> Self {
        let run = compilation.run.clone();
        let changes = run.changes.into_iter();
        Self {
            version: RECORD_VERSION,
            run_id: run.run,
            status: compilation.status().into(),
            source_id: run.source,
            snapshot_id: run.snapshot,
            applied_at: run.at.to_string(),
            wiki_revision_before: run.wiki_before,
            wiki_revision_after: run.wiki_after,
            changes: changes
                .map(|made| ChangeRecord { action: made.action, path: made.path, content_sha256: made.content_sha256 })
                .collect(),
        }
    }
}
