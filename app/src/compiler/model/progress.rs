//! The replies that have been paid for and not yet applied, so that an interrupted ingest does not pay again.

use std::path::Path;

use lore_engine::{Error, Result, SnapshotId, SourceId};
use lore_projections::disk::Disk;
use serde::{Deserialize, Serialize};

use crate::vault::model_cache::ModelCache;

const FOLDER: &str = ".lore/model/ingest";

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Progress {
    snapshot: SnapshotId,
    model: String,
    /// How many bytes of the source's text the replies cover, from its start.
    pub(super) done: usize,
    pub(super) replies: Vec<String>,
}

/// Each source has a folder, since a folder takes one write at a time.
fn path(source: &SourceId) -> String {
    format!("{FOLDER}/{source}/replies.json")
}

impl Progress {
    /// What is kept of another snapshot or model, or cannot be read, is worth nothing.
    pub(super) fn load(root: &Path, source: &SourceId, snapshot: &SnapshotId, model: &str) -> Self {
        let kept = Disk::new(root)
            .read(&path(source))
            .ok()
            .flatten()
            .and_then(|bytes| serde_json::from_slice::<Self>(&bytes).ok());
        let fresh = || Self { snapshot: snapshot.into(), model: model.into(), ..Self::default() };
        kept.filter(|kept| kept.snapshot == snapshot && kept.model == model).unwrap_or_else(fresh)
    }

    pub(super) fn save(&self, cache: &ModelCache, source: &SourceId) -> Result<()> {
        cache.keep(&path(source), &serde_json::to_vec(self).map_err(Error::internal)?)
    }

    /// What cannot be removed is only litter.
    pub(crate) fn forget(root: &Path, source: &SourceId) {
        let _ = std::fs::remove_dir_all(root.join(FOLDER).join(&**source));
    }
}
