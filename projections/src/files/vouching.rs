//! A running `watch` vouches for `wiki/`, so that a command need not look at every file.
//!
//! A command asks by making an empty file. The system tells the watcher of changes in their order, so when it hears of
//! that file it has heard of every earlier save. It writes what it last saw into the file, or `null` if that is old.

use std::fs::{self, File, TryLockError};
use std::io::{Read, Write};
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use super::Glance;
use crate::disk::Disk;

pub const QUESTIONS: &str = ".lore/watch";
/// The watcher holds it for as long as it answers.
pub const LOCK: &str = ".lore/watch.lock";
const PATIENCE: Duration = Duration::from_millis(25);

/// `None` if nobody vouches, and then the caller must look for itself.
pub(super) fn ask(disk: &Disk) -> Option<Glance> {
    let lock = File::open(disk.path(LOCK)).ok()?;
    if !matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)) || disk.refuse_links(QUESTIONS).is_err() {
        return None;
    }
    let name = format!("{}-{}", std::process::id(), SystemTime::UNIX_EPOCH.elapsed().ok()?.as_nanos());
    let (path, start, mut answer) = (disk.path(QUESTIONS).join(name), Instant::now(), Vec::new());
    let mut question = File::create_new(&path).ok()?;
    while question.read_to_end(&mut answer).is_ok() && !answer.ends_with(b"\n") && start.elapsed() < PATIENCE {
        std::thread::sleep(Duration::from_micros(100));
    }
    let _ = fs::remove_file(path);
    serde_json::from_slice(&answer).ok()?
}

/// What a watcher answers with, until something changes.
pub struct Voucher(Vec<u8>);

impl Voucher {
    pub fn none() -> Self {
        Self(b"null\n".into())
    }

    /// Take it once the folder is being watched.
    pub fn of(disk: &Disk) -> Self {
        let glance = Glance::look(disk).ok().filter(|glance| !glance.has_hard_links);
        let json = glance.and_then(|glance| serde_json::to_vec(&glance).ok());
        json.map_or_else(Self::none, |json| Self([json, b"\n".into()].concat()))
    }

    pub fn answer(&self, question: &Path) {
        // The command may have given up, and removed it.
        let _ = File::options().write(true).open(question).and_then(|mut file| file.write_all(&self.0));
    }
}

/// Whether the system reports every change under `wiki/`, and in order. A network drive does not.
pub fn is_possible(disk: &Disk) -> bool {
    #[cfg(target_os = "linux")]
    {
        // ext4, Btrfs, XFS, F2FS, ZFS, tmpfs and overlayfs, as statfs(2) names them.
        const LOCAL: [u32; 7] = [0xef53, 0x9123_683e, 0x5846_5342, 0xf2f5_2010, 0x2fc1_2fc1, 0x0102_1994, 0x794c_7630];
        rustix::fs::statfs(disk.path("wiki")).is_ok_and(|system| LOCAL.contains(&(system.f_type as u32)))
    }
    #[cfg(not(target_os = "linux"))]
    {
        let _ = disk;
        false
    }
}
