//! Everything that is derived from the logs: segments, files, the search index, vectors, links, usage, and reports.
//!
//! Catching up and rebuilding give the same bytes. Nothing rendered depends on the time of rendering, the locale
//! or hash-map order. It never knows the terminal, the network or how a command is decided, and commits to no log.
//!
//! This crate is a part of the `lore` binary. Its items are public only so that the other parts can reach them.
#![doc(hidden)]

mod cache;
pub mod checks;
pub mod disk;
pub mod files;
pub mod links;
pub mod records;
pub mod reports;
pub mod search;
pub mod segments;
mod threads;
pub mod usage;
pub mod vectors;
mod walk;

use std::collections::BTreeSet;

pub use cache::Cache;
use lore_engine::events::PageId;
use lore_engine::log::{Cursor, Event, Log};
use lore_engine::{Result, SourceId, VaultLog};
pub use threads::{both, on_all_cores};

/// Something derived from a log, which remembers how much of the log it reflects.
pub trait Projection<E: Event> {
    fn cursor(&self) -> Result<Option<Cursor>>;

    /// Takes in the transactions that arrived at `from` or later, and moves the cursor to the log's end.
    fn advance(&mut self, log: &Log<E>, from: u64) -> Result<()>;

    /// Makes it again from nothing, and moves the cursor to the log's end.
    fn rebuild(&mut self, log: &Log<E>) -> Result<()>;

    /// Whether it has work that no new transaction brought, such as a write that had to wait.
    fn has_pending_work(&self) -> bool {
        false
    }

    /// How many of the log's transactions it reflects, or `None` if it belongs to no state of this log.
    fn progress(&self, log: &Log<E>) -> Result<Option<u64>> {
        let Some(cursor) = self.cursor()? else { return Ok(None) };
        Ok(log.has_passed(cursor)?.then_some(cursor.count))
    }

    fn catch_up(&mut self, log: &Log<E>) -> Result<()> {
        match self.progress(log)? {
            Some(count) if count == log.len() && !self.has_pending_work() => Ok(()),
            Some(count) => self.advance(log, count),
            None => self.rebuild(log),
        }
    }
}

/// What the transactions from some arrival onwards may have changed.
#[derive(Default)]
struct Touched {
    pages: BTreeSet<PageId>,
    paths: BTreeSet<String>,
    sources: BTreeSet<SourceId>,
    /// The arrival that it counts from, unless it may be anything.
    since: Option<u64>,
}

impl Touched {
    fn since(log: &VaultLog, from: u64) -> Result<Self> {
        let mut touched = Self { since: Some(from), ..Self::default() };
        for index in from..log.len() {
            let entry = log.entry(log.header(index)?.0)?;
            touched.pages.extend(entry.pages);
            touched.paths.extend(entry.paths.into_iter().chain(entry.attachments));
            touched.sources.extend(entry.sources);
        }
        Ok(touched)
    }

    fn everything(log: &VaultLog) -> Result<Self> {
        let listings = log.listings()?;
        Ok(Self {
            pages: listings.iter().map(|listing| listing.id).collect(),
            paths: listings
                .into_iter()
                .map(|page| page.path)
                .chain(log.attachments()?.into_iter().map(|file| file.path))
                .collect(),
            sources: log.sources()?.iter().map(|source| source.id().to_owned()).collect(),
            since: None,
        })
    }
}
