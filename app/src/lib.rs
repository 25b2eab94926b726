//! The use cases. Each takes a typed request and gives a typed reply, whose fields are the JSON interface.
//!
//! They are grouped by what a person does: [`add`], [`find`], [`correct`], [`share`] and [`look_after`], with
//! [`browse`] for the dashboard and [`hooks`] for agents. All reach the vault through [`vault`].
//!
//! It never knows `clap`, the terminal, MCP or HTTP routes.
//!
//! This crate is a part of the `lore` binary. Its items are public only so that the other parts can reach them.
#![doc(hidden)]

pub mod add;
pub mod browse;
pub mod collect;
mod compiler;
pub mod context;
pub mod correct;
pub mod find;
mod git;
pub mod hooks;
pub mod look_after;
pub mod reply;
pub mod settings;
pub mod share;
pub mod vault;
