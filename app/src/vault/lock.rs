//! The operating-system locks that writers queue on. A lock goes with its process, so a crash leaves none behind.

use std::fs::{File, TryLockError};
use std::io::Write;
use std::sync::mpsc;
use std::time::Duration;

use lore_engine::{Code, Error, Result};
use lore_projections::disk::Disk;

const PATH: &str = ".lore/mutation.lock";
/// Held while the search index is written. Readers only try it, and a purge or a rebuild waits for it.
pub(super) const INDEX_LOCK: &str = ".lore/search.lock";
const DEADLINE: Duration = Duration::from_secs(30);

pub(crate) struct Lock {
    file: File,
    /// Whether its last holder was killed.
    pub was_abandoned: bool,
    /// A reader holds it, and must not wait for any other.
    pub(super) is_readers: bool,
}

impl Lock {
    pub(crate) fn wait(disk: &Disk, operation: &str) -> Result<Self> {
        Self::wait_at(disk, PATH, operation)
    }

    /// Takes the lock at `path` as well, in the way that this one was taken.
    pub(super) fn and(&self, disk: &Disk, path: &str, operation: &str) -> Result<Self> {
        if self.is_readers {
            Self::try_at(disk, path, operation).ok_or_else(|| held(disk, path))
        } else {
            Self::wait_at(disk, path, operation)
        }
    }

    /// Any number of readers may share the lock at `path`. `None` if a writer holds it, or if the vault is read-only.
    pub(super) fn share_if_free(disk: &Disk, path: &str) -> Option<File> {
        Self::open(disk, path).ok().filter(|file| file.try_lock_shared().is_ok())
    }

    pub(crate) fn wait_at(disk: &Disk, path: &str, operation: &str) -> Result<Self> {
        Ok(Self::signed(queue(disk, path, Self::open(disk, path)?)?, operation))
    }

    /// `None` if another holds it, or if the vault is read-only.
    pub(super) fn if_free(disk: &Disk, operation: &str) -> Option<Self> {
        Self::try_at(disk, PATH, operation)
    }

    pub(super) fn of_index_if_free(disk: &Disk, operation: &str) -> Option<Self> {
        Self::try_at(disk, INDEX_LOCK, operation)
    }

    pub(super) fn try_at(disk: &Disk, path: &str, operation: &str) -> Option<Self> {
        let file = Self::open(disk, path).ok()?;
        file.try_lock().ok()?;
        let mut lock = Self::signed(file, operation);
        lock.is_readers = true;
        Some(lock)
    }

    /// The file names its holder, for the error of whoever waits in vain. Its text locks nothing.
    fn signed(mut file: File, operation: &str) -> Self {
        let was_abandoned = file.metadata().is_ok_and(|found| found.len() > 0);
        let holder = format!("`lore {operation}` (process {})", std::process::id());
        // A full disk must not keep out a command that would make room.
        let _ = file.set_len(0).and_then(|()| file.write_all(holder.as_bytes()));
        Self { file, was_abandoned, is_readers: false }
    }

    /// Holds the lock and writes nothing, not even its file. With no such file, no command has the vault open.
    pub(crate) fn wait_unseen(disk: &Disk) -> Result<Option<File>> {
        File::open(disk.path(PATH)).ok().map(|file| queue(disk, PATH, file)).transpose()
    }

    pub(crate) fn is_held(disk: &Disk) -> bool {
        File::open(disk.path(PATH)).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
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

fn held(disk: &Disk, path: &str) -> Error {
    let holder = std::fs::read_to_string(disk.path(path)).ok().filter(|holder| holder.starts_with('`'));
    let cause =
        format!("{} has held the vault for {} s", holder.as_deref().unwrap_or("another process"), DEADLINE.as_secs());
    Error::new(Code::MutationLockHeld, cause, "Let it finish or stop it, then run the command again")
}
