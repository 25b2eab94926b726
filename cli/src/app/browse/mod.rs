//! What the dashboard's views show. Nothing here decides a change, and nothing counts as a recall.

mod diffs;
pub(crate) mod findings;
pub(crate) mod graph;
mod markup;
pub(crate) mod overview;
pub(crate) mod reader;
pub(crate) mod sources;
pub(crate) mod timeline;

use std::path::PathBuf;

use lore_engine::Result;
use lore_engine::state::Listing;
use serde::Serialize;

use super::vault::Vault;
use crate::context::Context;

#[derive(Serialize)]
pub(crate) struct Pulse {
    root: PathBuf,
    /// It differs after any write.
    state: String,
}

/// The first items of a list, and how long all of it is.
#[derive(Serialize)]
pub(crate) struct FirstOf<T> {
    items: Vec<T>,
    total: usize,
}

impl<T> FirstOf<T> {
    fn new(mut items: Vec<T>, limit: usize) -> Self {
        let total = items.len();
        items.truncate(limit);
        Self { items, total }
    }
}

#[derive(Serialize)]
pub(crate) struct PageName {
    path: String,
    title: String,
    page_type: String,
}

impl From<Listing> for PageName {
    fn from(Listing { path, title, page_type, .. }: Listing) -> Self {
        Self { path, title, page_type }
    }
}

pub(crate) fn pulse(context: &Context) -> Result<Pulse> {
    let mut vault = Vault::open(context)?;
    let (device, log) = vault.logs()?;
    let state = format!("{}.{}.{}", log.len(), log.head()?.unwrap_or_default().short(), device.len());
    Ok(Pulse { root: vault.root(), state })
}
