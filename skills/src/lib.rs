//! The Skills, embedded, and how they, our hooks and our MCP server are installed for coding agents.
//!
//! Nothing here knows the vault, the terminal or the environment: the home folder and the search path are arguments.
//! No file that the user may have written is replaced without a copy.
//!
//! This crate is a part of the `lore` binary. Its items are public only so that the other parts can reach them.
#![doc(hidden)]

mod agents;
mod bundle;
mod install;
mod settings;
mod state;

pub use agents::{AGENTS, Agent, Home, SHARED_FOLDER, find_program};
pub use bundle::{SKILLS, Skill};
pub use install::{Error, Folder, Outcome};
pub use settings::{Launch, Receipt, SettingsFile};
pub use state::State;
