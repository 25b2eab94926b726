//! Finding and reading what the vault knows.

pub mod ask;
pub mod brief;
mod budget;
mod candidates;
pub mod context;
pub mod embed;
pub mod filters;
pub mod history;
pub mod passage;
pub mod query;
pub(crate) mod recall;
pub mod review;
pub mod revision;
pub mod search;
pub mod sources;
mod unreviewed;
pub mod wiki;
