//! Adding knowledge: sources, facts, lessons, and the pages that are compiled from them.

pub mod bindings;
pub mod compile;
pub(crate) mod following;
pub mod import;
pub mod ingest;
pub mod lessons;
mod likeness;
pub mod packet;
pub mod packet_budget;
pub mod projects;
pub mod remember;
pub(crate) mod sightings;
pub mod sources;
