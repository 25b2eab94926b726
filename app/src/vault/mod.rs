//! The three ways in which a use case holds a vault.
//!
//! A [`Snapshot`] reads, and never waits. A [`Writer`] holds the lock, and alone can commit. A [`Device`] is what only
//! this copy of the vault knows. So `&Snapshot` in a signature changes no knowledge, `&mut Snapshot` may stage a change
//! in memory, and `&mut Writer` may store it. If nobody is in the way, a snapshot keeps `.lore/` up to date.

pub(crate) mod backups;
mod caches;
mod catch_up;
pub(crate) mod create;
mod device;
mod identity;
mod layout;
mod lessons;
mod lock;
pub(crate) mod meaning;
pub(crate) mod model_cache;
pub(crate) mod outputs;
mod overlap;
mod privacy;
mod rebuild;
mod recalls;
mod refresh;
mod scrub;
mod snapshot;
mod staging;
pub(crate) mod switch;
mod watcher;
mod writer;

pub use self::device::Device;
pub(crate) use self::layout::{CACHE, DEVICE_LOG, EVENTS, check_format, format_of, is_the_logs};
pub(crate) use self::lock::Lock;
pub(crate) use self::overlap::{Unwritten, indexing_alongside};
pub(crate) use self::scrub::awaits_scrub;
pub use self::snapshot::Snapshot;
pub(crate) use self::staging::refuse_partial_copy;
pub(crate) use self::watcher::vouch_for_wiki;
pub(crate) use self::writer::{Writer, change_or_try, open_log};
