//! What is flagged for review.

use lore_engine::provenance::{self, Flag, Reason};
use lore_engine::{Result, SourceId};
use serde::Serialize;

use crate::context::Context;
use crate::vault::Snapshot;

#[derive(Serialize)]
pub struct ReviewItem {
    pub path: String,
    pub reason: Reason,
    pub text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source_id: Option<SourceId>,
}

impl From<Flag> for ReviewItem {
    fn from(flag: Flag) -> Self {
        Self { path: flag.path, reason: flag.reason, text: flag.text, source_id: flag.source }
    }
}

pub fn list(context: &Context) -> Result<Vec<ReviewItem>> {
    Ok(provenance::all_flags(&Snapshot::open(context)?.log)?.into_iter().map(Into::into).collect())
}
