//! The state of the wiki that a reply was made from.

use lore_engine::Hash;
use serde::Serialize;

use crate::git;
use crate::vault::Snapshot;

#[derive(Clone, Serialize)]
pub(crate) struct WikiRevision {
    pub(crate) wiki_sha256: Hash,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) git_head: Option<String>,
}

impl WikiRevision {
    pub(crate) fn new(vault: &Snapshot, wiki_sha256: Hash) -> Self {
        Self { wiki_sha256, git_head: git::head(vault.disk.root()) }
    }
}
