//! What the dashboard's views show. Nothing here decides a change, and nothing counts as a recall.

mod diffs;
pub mod findings;
pub mod graph;
mod markup;
pub mod overview;
pub mod reader;
pub mod sources;
pub mod timeline;

use std::path::PathBuf;

use lore_engine::state::Listing;
use lore_engine::{PageType, Result};
use serde::Serialize;

use crate::context::Context;
use crate::vault::Snapshot;

#[derive(Serialize)]
pub struct Pulse {
    root: PathBuf,
    /// It differs after any write.
    state: String,
}

/// The first items of a list, and how long all of it is.
#[derive(Serialize)]
pub struct FirstOf<T> {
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
    page_type: PageType,
}

impl From<Listing> for PageName {
    fn from(Listing { path, title, page_type, .. }: Listing) -> Self {
        Self { path, title, page_type }
    }
}

pub fn pulse(context: &Context) -> Result<Pulse> {
    let vault = Snapshot::open(context)?;
    let (device, log) = (vault.device()?, &vault.log);
    let state = format!("{}.{}.{}", log.len(), log.head()?.unwrap_or_default().short(), device.len());
    Ok(Pulse { root: vault.root(), state })
}
