//! Taking a vault, or its pages, somewhere else.

pub mod export;
pub mod sync;
pub mod transfer;
