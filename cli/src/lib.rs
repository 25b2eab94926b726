//! The `lore` command. [`run`] is its only public item: the interface is the command line and its JSON.
//!
//! `app` holds the use cases, each from a typed request to a typed reply. `collect` and `compiler` are its
//! adapters. `commands` is the front end, and holds no rules.

mod app;
mod collect;
mod commands;
mod compiler;
mod config;
mod context;
mod git;

pub use commands::run;
