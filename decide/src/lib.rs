//! Decisions: each reads the state, and adds events to a draft or refuses. One file for each family of commands.
//!
//! Nothing here knows the terminal, the environment, files on disk, the network, git or any projection. Time and
//! randomness arrive in a [`Stamp`], and nothing here commits.
//!
//! This crate is a part of the `lore` binary. Its items are public only so that the other parts can reach them.
#![doc(hidden)]

pub mod answer;
pub mod canvas;
pub mod compile;
mod edit;
pub mod grow;
pub mod hand_edits;
pub mod import;
pub mod ingest;
pub mod merge;
pub mod migrate;
pub mod purge;
pub mod relink;
pub mod remember;
pub mod restructure;
mod saved;
pub mod sources;
pub mod synthesis;
pub mod tidy;
pub mod undo;
pub mod weave;

use lore_engine::events::{RENDERER, VaultEvent};
use lore_engine::log::{Draft, Stamp};
use lore_engine::{TransactionKind, VaultDraft};

/// The first transaction of a vault. Its salt gives the vault its id.
pub fn create_vault(stamp: Stamp) -> VaultDraft {
    let mut draft = Draft::new(stamp, TransactionKind::Init, "Created the vault");
    draft.events.push(VaultEvent::VaultCreated { renderer: RENDERER });
    draft
}
