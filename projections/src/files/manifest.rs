//! What was last written at each path. It tells an edited file from a stale one.

use std::fs::{File, Metadata};
use std::io::{ErrorKind, Read};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use lore_engine::events::PageId;
use lore_engine::log::Table;
use lore_engine::{Error, Hash, MAX_SOURCE_BYTES, Result, VaultLog};
use serde::{Deserialize, Serialize};

use crate::disk::{CLOCK_TICK, Disk};

pub(super) const MANIFEST: Table<Written> = Table::new(b'm');

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Written {
    pub path: String,
    pub content: Hash,
    /// While the file has this stamp it has that content. `None` if it must be read to know.
    pub stamp: Option<FileStat>,
    /// The page, and the transaction whose outcome this is.
    pub page: Option<(PageId, Hash)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct FileStat {
    pub bytes: u64,
    modified: Duration,
    /// Unlike the modified time, no program can set these.
    inode_and_changed: (u64, i64, i64),
}

impl FileStat {
    pub(super) fn of(metadata: &Metadata) -> Option<Self> {
        #[cfg(unix)]
        let inode_and_changed = {
            use std::os::unix::fs::MetadataExt;
            (metadata.ino(), metadata.ctime(), metadata.ctime_nsec())
        };
        #[cfg(not(unix))]
        let inode_and_changed = Default::default();
        let modified = metadata.modified().ok()?.duration_since(UNIX_EPOCH).ok()?;
        Some(Self { bytes: metadata.len(), modified, inode_and_changed })
    }

    /// It sorts files by when they were last written, renamed or given other permissions.
    pub(super) fn last_change(&self) -> impl Ord + use<> {
        (self.inode_and_changed.1, self.inode_and_changed.2, self.modified)
    }

    /// Whether the file that is now at `path` has an earlier time, as one does that a program has brought there.
    pub(super) fn follows(&self, disk: &Disk, path: &str) -> bool {
        let now = disk.metadata(path).ok().flatten().as_ref().and_then(Self::of);
        now.is_some_and(|now| now.modified < self.modified)
    }

    /// An edit within the same tick of the clock would leave the stamp as it is.
    fn is_settled(&self) -> bool {
        SystemTime::now().duration_since(UNIX_EPOCH + self.modified).is_ok_and(|age| age >= CLOCK_TICK)
    }
}

/// A file as it is now.
pub(super) struct Seen {
    pub content: Hash,
    pub stamp: Option<FileStat>,
    /// Empty or all zeros, as a power loss leaves a file.
    pub is_blank: bool,
    /// `None` if the stamp made reading needless.
    pub bytes: Option<Vec<u8>>,
}

impl Seen {
    /// The row that would make this file one of ours, to be replaced or removed.
    pub(super) fn as_written(&self, path: &str, before: Option<&Written>) -> Written {
        Written {
            path: path.into(),
            content: self.content,
            stamp: self.stamp,
            page: before.and_then(|before| before.page),
        }
    }

    pub(super) fn predates_purge(&self, log: &VaultLog) -> Result<bool> {
        log.predates_purge(self.content, self.bytes.as_deref())
    }

    pub(super) fn at(disk: &Disk, path: &str, written: Option<&Written>) -> Result<Option<Self>> {
        let Some(metadata) = disk.metadata_unless_linked(path)? else { return Ok(None) };
        let stamp = FileStat::of(&metadata);
        if let Some(written) = written.filter(|written| stamp.is_some() && written.stamp == stamp) {
            return Ok(Some(Self { content: written.content, stamp, is_blank: false, bytes: None }));
        }
        let (stamp, mut bytes) = (stamp.filter(FileStat::is_settled), Vec::new());
        let read = match metadata.is_file() {
            // Nothing that lore writes is larger, so the start is enough to tell that it differs.
            true => File::open(disk.path(path))
                .and_then(|file| file.take(MAX_SOURCE_BYTES as u64 + 1).read_to_end(&mut bytes)),
            false => Err(std::io::Error::other("it is not a file")),
        };
        match read {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            read => read.map_err(|error| Error::storage("read", &disk.path(path), &error))?,
        };
        Ok(Some(Self {
            content: Hash::of(&bytes),
            stamp,
            is_blank: bytes.iter().all(|byte| *byte == 0),
            bytes: Some(bytes),
        }))
    }

    pub(super) fn just_written(disk: &Disk, path: &str, content: Hash) -> Result<Self> {
        let stamp = disk.metadata(path)?.as_ref().and_then(FileStat::of).filter(FileStat::is_settled);
        Ok(Self { content, stamp, is_blank: false, bytes: None })
    }
}
