//! The Model Context Protocol on standard input and output: a front end over the same use cases as the command line.
//!
//! Nothing but the protocol may touch those two streams. Between calls the server has no file of the vault open.

mod arguments;
mod parts;
mod reply;
mod schema;
mod server;
mod tool;
mod tools;
mod transport;
mod views;

use std::sync::Arc;

use lore_app::context::Context;
use lore_app::find::query::DEFAULT_BYTES;
use lore_engine::text::{one_line, shorten};
use lore_engine::{Error, Result};
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;

use self::server::Server;

const LEAST_BUDGET: usize = 4000;

/// Serves until standard input closes.
pub(crate) fn serve(context: &Context) -> Result<()> {
    // Each call looks for the vault anew, so one that is made later is found.
    let root = context.names_a_root().then(|| context.place_for_new_vault()).transpose()?;
    let server = Arc::new(Server::new(root, budget()?));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().map_err(Error::internal)?;
    let outcome = runtime.block_on(async {
        let outcome = match server.clone().serve(transport::Stdio::open()).await {
            Ok(running) => running.waiting().await.map(drop).map_err(Error::internal),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(Error::invalid(
                format!("the client did not open the connection: {}", shorten(&one_line(&error.to_string()), 300)),
                "Have an MCP client start `lore mcp`",
            )),
        };
        server.finish().await;
        outcome
    });
    // A read of standard input cannot be interrupted, so it is not waited for.
    runtime.shutdown_background();
    outcome
}

fn budget() -> Result<usize> {
    let Some(given) = std::env::var_os("LORE_MCP_BUDGET").filter(|given| !given.is_empty()) else {
        return Ok(DEFAULT_BYTES);
    };
    given.to_str().and_then(|bytes| bytes.parse().ok()).filter(|bytes| *bytes >= LEAST_BUDGET).ok_or_else(|| {
        let next_step = format!("Set it to a number of bytes from {LEAST_BUDGET}, or unset it");
        Error::invalid(format!("LORE_MCP_BUDGET is `{}`", given.display()), next_step)
    })
}
