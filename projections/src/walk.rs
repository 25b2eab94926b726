//! Looks at every file under a folder, on all cores. Nearly every command waits for this, so it keeps no list of them.

use std::fs::{self, DirEntry, Metadata, ReadDir};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use lore_engine::{Error, Result};

use crate::disk::Disk;
use crate::threads::{cores, on_all_cores};

const FILES_AT_ONCE: usize = 64;
/// Fewer files are not worth a thread.
const FILES_ALONE: usize = 256;
/// Folders are listed by one thread at a time, which cannot keep more of them busy.
const MAX_THREADS: usize = 8;

/// Any thread may take a share of it, for as long as files are left.
pub(crate) struct Walk<'a> {
    root: &'a Path,
    listing: Mutex<Listing>,
}

#[derive(Default)]
struct Listing {
    waiting: Vec<String>,
    open: Option<(String, ReadDir)>,
}

impl Listing {
    /// Puts some files of one folder in `files`, and returns that folder. One that cannot be listed is an error, never empty.
    fn next(&mut self, root: &Path, files: &mut Vec<(String, DirEntry)>) -> Result<Option<String>> {
        let failed = |folder: &str, error: io::Error| Error::storage("list", &root.join(folder), &error);
        let (folder, mut entries) = loop {
            if let Some(open) = self.open.take() {
                break open;
            }
            let Some(folder) = self.waiting.pop() else { return Ok(None) };
            match fs::read_dir(root.join(&folder)) {
                // A writer may remove a folder while a reader walks.
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(error) => return Err(failed(&folder, error)),
                Ok(entries) => break (folder, entries),
            }
        };
        while files.len() < FILES_AT_ONCE {
            let Some(entry) = entries.next().transpose().map_err(|error| failed(&folder, error))? else {
                return Ok(Some(folder));
            };
            match entry.file_name().into_string().ok().filter(|name| !name.starts_with('.')) {
                Some(name) if entry.file_type().is_ok_and(|kind| kind.is_dir()) => {
                    self.waiting.push(format!("{folder}/{name}"))
                }
                name => files.extend(name.map(|name| (name, entry))),
            }
        }
        self.open = Some((folder.clone(), entries));
        Ok(Some(folder))
    }
}

impl<'a> Walk<'a> {
    /// It has no files until [`Self::begin`] names their folder.
    pub(crate) fn new(root: &'a Path) -> Self {
        Self { root, listing: Mutex::default() }
    }

    fn listing(&self) -> MutexGuard<'_, Listing> {
        self.listing.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn begin(&self, disk: &Disk, folder: &str) -> Result<()> {
        let found = disk.metadata_unless_linked(folder)?;
        self.listing().waiting.extend(found.map(|_| folder.into()));
        Ok(())
    }

    /// Adds each file to one of several `T`, but for those that [`Self::help`] takes. It leaves `spared` cores alone.
    pub(crate) fn gather<T: Default + Send>(
        &self,
        spared: usize,
        add: impl Fn(&mut T, &str, Metadata) + Sync,
    ) -> Result<Vec<T>> {
        let (first, count) = self.look_at(FILES_ALONE, &add)?;
        let threads = if count < FILES_ALONE { 0 } else { cores().saturating_sub(spared).clamp(1, MAX_THREADS) };
        let rest = on_all_cores(&vec![(); threads], 1, |()| self.help(&add));
        [Ok(first)].into_iter().chain(rest).collect()
    }

    /// Looks at files until none is left.
    pub(crate) fn help<T: Default>(&self, add: impl Fn(&mut T, &str, Metadata)) -> Result<T> {
        self.look_at(usize::MAX, add).map(|(gathered, _)| gathered)
    }

    fn look_at<T: Default>(&self, enough: usize, add: impl Fn(&mut T, &str, Metadata)) -> Result<(T, usize)> {
        let (mut gathered, mut files, mut count) = (T::default(), Vec::new(), 0);
        while count < enough {
            let Some(mut path) = self.listing().next(self.root, &mut files)? else { break };
            path.push('/');
            let length = path.len();
            count += files.len();
            for (name, entry) in files.drain(..) {
                path.replace_range(length.., &name);
                match entry.metadata() {
                    Ok(metadata) => add(&mut gathered, &path, metadata),
                    Err(error) if error.kind() == ErrorKind::NotFound => {}
                    Err(error) => return Err(Error::storage("read", &self.root.join(path), &error)),
                }
            }
        }
        Ok((gathered, count))
    }
}
