//! The front ends of `lore`: the command line, the MCP server, agents' hooks and the dashboard. [`run`] starts one of them.
//!
//! Each parses a request, calls a use case of `lore_app`, and shows its reply. None holds a rule.

mod commands;
mod dashboard;
mod hooks;
mod mcp;
mod split;

pub use commands::run;
#[doc(hidden)]
pub use lore_app::context::clock::{Clock, fix_clock};

/// Pages are many small strings. With glibc's allocator, an ingest spends a fifth of its time on them.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
