//! From a question to the passages that answer it, and the pages that they are on.
//!
//! There is one ranking. [`Finder::rank`] scores every passage of the index. The [`Ranking`] then reads the best ones
//! from the log, says how sure it is, orders pages by them, and packs them into a budget.
//!
//! It reads the log and the index, and a model arrives as [`Meaning`]. It never knows writing, files, the network or JSON.
//!
//! This crate is a part of the `lore` binary. Its items are public only so that the other parts can reach them.
#![doc(hidden)]

mod alike;
mod choose;
mod excerpt;
mod gather;
mod lookup;
mod meaning;
mod nearest;
mod newer;
mod overview;
mod pack;
mod pages;
mod passage;
mod query;
mod rank;
mod read;
mod repeats;
mod served;
mod spread;
mod tally;
mod texts;
mod volunteer;
mod weights;

pub use alike::most_alike;
pub use choose::{Confidence, is_answered_on_a_page};
pub use gather::GatheredPage;
use lore_engine::VaultLog;
use lore_projections::search::Segment;
pub use meaning::{Closeness, Meaning};
pub use nearest::nearest;
pub use overview::Overview;
pub use pack::{Measure, Packed, Room};
pub use pages::{Among, PageMatch};
pub use passage::{OnPage, Passage, SourceLines};
pub use query::Query;
pub use rank::{Ranking, Scope};
pub use served::Served;

/// The log, with an index that has caught up with it.
pub struct Finder<'a> {
    pub log: &'a VaultLog,
    pub segments: &'a [Segment],
    pub meaning: Option<&'a dyn Meaning>,
}
