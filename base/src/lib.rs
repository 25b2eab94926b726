//! What every other crate needs: the one error type, plain text, and running a child process.
//!
//! It never knows the vault or the log.
//!
//! This crate is a part of the `lore` binary. Its items are public only so that the other parts can reach them.
#![doc(hidden)]

pub mod child;
mod error;
pub mod text;

pub use error::{Code, Error, Result};
