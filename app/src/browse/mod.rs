//! What the dashboard's views show. Nothing here decides a change, and nothing counts as a recall.

mod diffs;
pub mod findings;
pub mod graph;
mod markup;
pub mod overview;
pub mod pictures;
pub mod reader;
mod recalls;
mod remedies;
pub mod search;
pub mod sources;
pub mod text;
pub mod timeline;
mod titles;

use std::path::PathBuf;

use lore_engine::events::BlockId;
use lore_engine::page::prose;
use lore_engine::provenance::{Flag, Reason};
use lore_engine::state::Listing;
use lore_engine::{PageType, Result, VaultLog};
use lore_projections::checks::Checks;
use serde::Serialize;

pub use self::diffs::DiffLimits;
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

    /// Only the items that are kept are made into views.
    fn shown<U>(all: Vec<U>, limit: usize, view: impl FnMut(U) -> Result<T>) -> Result<Self> {
        Ok(Self { total: all.len(), items: all.into_iter().take(limit).map(view).collect::<Result<_>>()? })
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

/// A block's id as an address holds it. It is too large for a number of JavaScript.
fn block_name(id: BlockId) -> String {
    format!("{id:x}")
}

#[derive(Serialize)]
pub(crate) struct FlagView {
    path: String,
    title: String,
    reason: Reason,
    text: String,
    block: String,
}

impl FlagView {
    fn of(log: &VaultLog, Flag { id, path, reason, text, .. }: Flag) -> Result<Self> {
        let (title, text) = (titles::of_page(log, &path)?, markup::words(&prose(&text)));
        Ok(Self { title, path, reason, text, block: block_name(id.block) })
    }
}

pub fn pulse(context: &Context) -> Result<Pulse> {
    let vault = Snapshot::open(context)?;
    let (device, log) = (vault.device()?, &vault.log);
    let (head, checked) = (log.head()?.unwrap_or_default().short(), Checks::read(&vault.disk).newest());
    let state = format!("{}.{head}.{}.{}", log.len(), device.len(), checked.unwrap_or_default());
    Ok(Pulse { root: vault.root(), state })
}
