//! Compilers turn a source into a Change Set. The engine checks it as it would an agent's.

pub(crate) mod extractive;
pub(crate) mod model;
