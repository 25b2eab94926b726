//! Setting a vault up, checking it and mending it.

pub mod agents;
pub mod health;
pub mod init;
pub mod migrate;
pub mod recover;
pub mod usage;
pub mod verify;
