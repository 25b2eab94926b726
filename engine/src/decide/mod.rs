//! Decisions: each reads the state, and adds events to a draft or refuses. One file for each family of commands.

pub mod answer;
pub mod capture;
pub mod compile;
mod edit;
pub mod grow;
pub mod import;
pub mod ingest;
pub mod merge;
pub mod migrate;
pub mod purge;
pub mod relink;
pub mod remember;
pub mod restructure;
pub mod sources;
pub mod undo;
pub mod weave;

use crate::VaultDraft;
use crate::events::{RENDERER, VaultEvent};
use crate::log::{Draft, Stamp};

/// The first transaction of a vault. Its salt gives the vault its id.
pub fn create_vault(stamp: Stamp) -> VaultDraft {
    let mut draft = Draft::new(stamp, "init", "Created the vault");
    draft.events.push(VaultEvent::VaultCreated { renderer: RENDERER });
    draft
}
