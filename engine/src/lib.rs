//! The log, the state that it folds to, and the one rule that settles a page.
//!
//! Nothing here knows the terminal, the environment, the network, git, search, or how a command is decided. Time and
//! randomness arrive in a [`log::Stamp`]. The fold never refuses, and calls no parser.
//!
//! This crate is a part of the `lore` binary. Its items are public only so that the other parts can reach them.
#![doc(hidden)]

pub mod events;
pub mod hand_edit;
mod hash;
mod ids;
mod kinds;
pub mod log;
mod logs;
pub mod packed;
pub mod page;
pub mod profile;
pub mod provenance;
pub mod purge;
pub mod secrets;
pub mod settle;
pub mod state;
#[expect(unreachable_pub, reason = "`Event::Stored` needs its types to be public, though no other crate may name them")]
mod stored;
pub mod text;
mod time;
pub mod yaml;

pub use events::{DeviceLog, VaultDraft, VaultLog};
pub use hash::{Hash, lore_id, sha256, small_id};
pub use ids::{RunId, SnapshotId, SourceId};
pub use kinds::{PageType, TransactionKind};
pub use lore_base::{Code, Error, Result};
pub use time::Timestamp;

/// The largest file that lore reads, as a source or as an attachment.
pub const MAX_SOURCE_BYTES: usize = 100 << 20;
