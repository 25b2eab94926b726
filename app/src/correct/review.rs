//! Accepting what is flagged for review.

use lore_engine::{Result, provenance};
use serde::Serialize;

use crate::context::Context;
use crate::find::review::ReviewItem;
use crate::find::wiki::find_page;
use crate::reply::Appended;
use crate::vault::Writer;

#[derive(Serialize)]
pub struct Resolved {
    pub path: String,
    pub resolved: Vec<ReviewItem>,
}

pub fn resolve(context: &Context, path: &str) -> Result<Appended<Resolved>> {
    let mut vault = Writer::open(context)?;
    let page = find_page(&vault, path)?;
    let resolved = provenance::flags_of(&vault.log, &page)?.into_iter().map(Into::into).collect();
    let transaction =
        provenance::resolve(&vault.log, &page, vault.stamp()?)?.map(|draft| vault.append(draft)).transpose()?;
    Ok(Appended { reply: Resolved { path: page.path, resolved }, transaction })
}
