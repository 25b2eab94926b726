//! The clients of the user's chat models, the local embedder, and the HTTP client that they share with web sources.
//!
//! It never knows the vault. No caller holds a lock over a call.
//!
//! This crate is a part of the `lore` binary. Its items are public only so that the other parts can reach them.
#![doc(hidden)]

pub mod chat;
pub mod embed;
pub mod http;
pub mod hub;
