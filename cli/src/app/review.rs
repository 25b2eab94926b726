//! What is flagged for review, and accepting it.

use lore_engine::Result;
use lore_engine::provenance::{self, Flag, Reason};
use serde::Serialize;

use super::Appended;
use super::vault::Vault;
use super::wiki::find_page;
use crate::context::Context;

#[derive(Serialize)]
pub(crate) struct ReviewItem {
    pub path: String,
    pub reason: Reason,
    pub text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source_id: Option<String>,
}

impl From<Flag> for ReviewItem {
    fn from(flag: Flag) -> Self {
        Self { path: flag.path, reason: flag.reason, text: flag.text, source_id: flag.source }
    }
}

#[derive(Serialize)]
pub(crate) struct Resolved {
    pub path: String,
    pub resolved: Vec<ReviewItem>,
}

pub(crate) fn list(context: &Context) -> Result<Vec<ReviewItem>> {
    Ok(provenance::all_flags(&Vault::open(context)?.log)?.into_iter().map(Into::into).collect())
}

pub(crate) fn resolve(context: &Context, path: &str) -> Result<Appended<Resolved>> {
    let mut vault = Vault::open(context)?;
    let page = find_page(&mut vault, path)?;
    let resolved = provenance::flags_of(&vault.log, &page)?.into_iter().map(Into::into).collect();
    let transaction =
        provenance::resolve(&vault.log, &page, vault.stamp()?)?.map(|draft| vault.append(draft)).transpose()?;
    Ok(Appended { reply: Resolved { path: page.path, resolved }, transaction })
}
