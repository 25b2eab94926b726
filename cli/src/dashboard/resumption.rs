//! Lets a page that is open go on after the dashboard is started again, though the token is new.
//!
//! The page holds the last run's key and never sends it, since anyone may listen on the port meanwhile. It sends the hash
//! of that key and this run's challenge, which is of no use to an impostor.

use std::path::Path;

use lore_engine::{Result, sha256};
use lore_projections::disk::Disk;

use super::token::fresh;

const LAST_RUN: &str = ".lore/dashboard";

pub(super) struct Resumption {
    pub key: String,
    pub challenge: String,
    /// What a page of the last run will send, if that ran on this port.
    pub proof: Option<String>,
}

impl Resumption {
    pub(super) fn begin(root: &Path, port: u16) -> Result<Self> {
        let (disk, key, challenge) = (Disk::new(root), fresh()?, fresh()?);
        let last = disk.read(LAST_RUN).ok().flatten().filter(|_| is_private(&disk));
        // An impostor on the old port could otherwise pass on the challenge of a dashboard on another.
        let last_key = last.as_ref().and_then(|last| last.strip_prefix(format!("{port} ").as_bytes()));
        let proof =
            last_key.filter(|last| last.len() == key.len()).map(|last| sha256([challenge.as_bytes(), last].concat()));
        // A key works for one restart, so where it cannot be replaced it does not work at all.
        let is_replaced =
            disk.remove(LAST_RUN).and_then(|()| disk.write(LAST_RUN, format!("{port} {key}").as_bytes())).is_ok();
        Ok(Self { key, challenge, proof: proof.filter(|_| is_replaced) })
    }
}

#[cfg(unix)]
fn is_private(disk: &Disk) -> bool {
    use std::os::unix::fs::PermissionsExt;
    disk.metadata(LAST_RUN).ok().flatten().is_some_and(|file| file.permissions().mode() & 0o077 == 0)
}

/// On Windows it is as private as the vault's own files.
#[cfg(not(unix))]
fn is_private(_: &Disk) -> bool {
    true
}
