//! The `lore` command. [`run`] is its only public item: the interface is the command line and its JSON.
//!
//! `app` holds the use cases, each from a typed request to a typed reply. `collect`, `convert`, `compiler`,
//! `model` and `git` are its adapters. `commands`, `mcp` and `dashboard` are the front ends, and hold no rules.

mod app;
mod child;
mod collect;
mod commands;
mod compiler;
mod config;
mod context;
mod convert;
mod dashboard;
mod git;
mod http;
mod mcp;
mod model;
mod model_cache;

pub use commands::run;
#[doc(hidden)]
pub use context::{Clock, fix_clock};
