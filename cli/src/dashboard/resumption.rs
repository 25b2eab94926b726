//! Lets a page that is open go on after the dashboard is started again, though the token is new.
//!
//! The page holds the last run's key and never sends it, since anyone may listen on the port meanwhile. It sends the hash
//! of that key and this run's challenge, which is of no use to an impostor.

use std::path::Path;

use lore_engine::{Result, sha256};
use lore_projections::disk::Disk;

use super::token::fresh;

const LAST_RUNS: &str = ".lore/dashboard";

pub(super) struct Resumption {
    pub key: String,
    pub challenge: String,
    /// What a page of the last run will send, if that ran on this port.
    pub proof: Option<String>,
}

impl Resumption {
    /// `chosen` is the token that the user has set, if any. Changing it shuts out the pages of the last run.
    pub(super) fn begin(root: &Path, port: u16, chosen: Option<&str>) -> Result<Self> {
        let (disk, key, challenge) = (Disk::new(root), fresh()?, fresh()?);
        // Each port has its own, or an impostor on the old one could pass on the challenge of a dashboard on another.
        let path = format!("{LAST_RUNS}/{port}");
        let record = |key: &str| format!("{key} {}", sha256([key, chosen.unwrap_or_default()].concat()));
        let last = disk.read(&path).ok().flatten().filter(|_| is_private(&disk, &path));
        let last = String::from_utf8(last.unwrap_or_default()).unwrap_or_default();
        let last_key = last.get(..key.len()).filter(|last_key| record(last_key) == last);
        let proof = last_key.map(|last_key| sha256([&challenge, last_key].concat()));
        // A key works for one restart, so where it cannot be replaced it does not work at all.
        let is_replaced = disk.remove(&path).and_then(|()| disk.write(&path, record(&key).as_bytes())).is_ok();
        Ok(Self { key, challenge, proof: proof.filter(|_| is_replaced) })
    }
}

#[cfg(unix)]
fn is_private(disk: &Disk, path: &str) -> bool {
    use std::os::unix::fs::PermissionsExt;
    disk.metadata(path).ok().flatten().is_some_and(|file| file.permissions().mode() & 0o077 == 0)
}

/// On Windows it is as private as the vault's own files.
#[cfg(not(unix))]
fn is_private(_: &Disk, _: &str) -> bool {
    true
}
