//! One operating-system lock that commands queue on. It goes with its process, so a crash leaves none behind.

use std::fs::{File, TryLockError};
use std::io::Write;
use std::sync::mpsc;
use std::time::Duration;

use lore_engine::log::FORMAT;
use lore_engine::{Code, Error, Result};
use lore_projections::disk::Disk;
use serde::{Deserialize, Serialize};

use crate::context::now;

const PATH: &str = ".lore/mutation.lock";
const DEADLINE: Duration = Duration::from_secs(30);

pub(crate) struct Lock {
    file: File,
    /// Whether its last holder was killed.
    pub was_abandoned: bool,
}

/// Lore's description of a lock. It only informs: the file's text locks nothing.
#[derive(Serialize, Deserialize)]
pub(crate) struct Owner {
    version: u32,
    pub pid: u32,
    pub operation: String,
    subject: String,
    created_at: String,
}

impl Lock {
    pub(crate) fn wait(disk: &Disk, operation: &str) -> Result<Self> {
        Self::wait_at(disk, PATH, operation)
    }

    pub(crate) fn wait_at(disk: &Disk, path: &str, operation: &str) -> Result<Self> {
        let mut file = queue(disk, path, Self::open(disk, path)?)?;
        let (pid, subject) = (std::process::id(), disk.root().display().to_string());
        let owner = Owner { version: FORMAT, pid, operation: operation.into(), subject, created_at: now().to_string() };
        let was_abandoned = file.metadata().is_ok_and(|found| found.len() > 0);
        // A full disk must not stop a command that only reads.
        let _ = file.set_len(0).and_then(|()| file.write_all(&serde_json::to_vec(&owner).unwrap_or_default()));
        Ok(Self { file, was_abandoned })
    }

    /// Holds the lock and writes nothing, not even its file. With no such file, no command has the vault open.
    pub(crate) fn wait_unseen(disk: &Disk) -> Result<Option<File>> {
        File::open(disk.path(PATH)).ok().map(|file| queue(disk, PATH, file)).transpose()
    }

    /// Whether another process holds the lock now, and if so what it says of itself.
    pub(crate) fn holder(disk: &Disk) -> Result<Option<Option<Owner>>> {
        Ok(matches!(Self::open(disk, PATH)?.try_lock(), Err(TryLockError::WouldBlock)).then(|| owner(disk, PATH)))
    }

    fn open(disk: &Disk, path: &str) -> Result<File> {
        disk.make_folder(".lore")?;
        disk.refuse_links(path)?;
        let opened = File::options().read(true).write(true).create(true).truncate(false).open(disk.path(path));
        opened.map_err(|error| Error::storage("open", &disk.path(path), &error))
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = self.file.set_len(0);
    }
}

fn queue(disk: &Disk, path: &str, file: File) -> Result<File> {
    let failed = |error| Error::storage("lock", &disk.path(path), &error);
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::Error(error)) => Err(failed(error)),
        Err(TryLockError::WouldBlock) => {
            // A blocking wait is woken by the kernel, where polling could lose every race. It has no deadline of
            // its own, so it runs on a thread; if that thread gets the lock too late, it drops it at once.
            let (sender, receiver) = mpsc::channel();
            std::thread::spawn(move || sender.send(file.lock().map(|()| file)).is_ok());
            receiver.recv_timeout(DEADLINE).map_err(|_| held(disk, path))?.map_err(failed)
        }
    }
}

fn owner(disk: &Disk, path: &str) -> Option<Owner> {
    serde_json::from_slice(&disk.read(path).ok()??).ok()
}

fn held(disk: &Disk, path: &str) -> Error {
    let owner = owner(disk, path);
    let who = owner
        .as_ref()
        .map_or("another process".into(), |owner| format!("`lore {}` (process {})", owner.operation, owner.pid));
    let cause = format!("{who} has held the vault for {} s", DEADLINE.as_secs());
    let error = Error::new(Code::MutationLockHeld, cause, "Let it finish or stop it, then run the command again");
    match serde_json::to_value(owner) {
        Ok(details) if !details.is_null() => error.with_details(details),
        _ => error,
    }
}
