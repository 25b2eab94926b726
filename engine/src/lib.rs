//! The log, the state that it folds to, and the decisions that extend it.
//!
//! Nothing here knows the terminal, the environment, the network, git or search. Time and randomness arrive
//! in a [`log::Stamp`]. A decision may refuse; the fold cannot, and calls no parser.
//!
//! This crate is a part of the `lore` binary. Its items are public only so that the other parts can reach them.
#![doc(hidden)]

pub mod decide;
mod error;
pub mod events;
mod hash;
pub mod log;
pub mod packed;
pub mod page;
pub mod profile;
pub mod provenance;
pub mod secrets;
mod settle;
pub mod state;
pub mod text;
mod time;
pub mod yaml;

pub use error::{Code, Error, Result};
pub use hash::{Hash, sha256};
pub use time::Timestamp;

/// The log that holds the knowledge, and that travels between devices.
pub type VaultLog = log::Log<events::VaultEvent>;
/// The log of what happened only here: runs in progress, and recalls.
pub type DeviceLog = log::Log<events::DeviceEvent>;
pub type VaultDraft = log::Draft<events::VaultEvent>;
