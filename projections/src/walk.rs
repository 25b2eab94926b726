//! Looks at every file under a folder, on all cores. Nearly every command waits for this, so it keeps no list of them.

use std::fs::{self, DirEntry, Metadata, ReadDir};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use lore_engine::{Error, Result};

const FILES_AT_ONCE: usize = 64;
/// Fewer files are not worth a thread.
const FILES_ALONE: usize = 256;
/// About as many as can be looked at while a question is answered. For so long, the answer keeps a core to itself.
const FILES_BESIDE_AN_ANSWER: usize = 4096;
/// Folders are listed by one thread at a time, which cannot keep more of them busy.
const MAX_THREADS: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cores {
    AllAreFree,
    OneIsBusy,
}

struct Listing<'a> {
    root: &'a Path,
    waiting: Vec<String>,
    open: Option<(String, ReadDir)>,
}

impl Listing<'_> {
    /// Puts some files of one folder in `files`, and returns that folder. One that cannot be listed is an error, never empty.
    fn next(&mut self, files: &mut Vec<(String, DirEntry)>) -> Result<Option<String>> {
        let failed = |folder: &str, error: io::Error| Error::storage("list", &self.root.join(folder), &error);
        let (folder, mut entries) = loop {
            if let Some(open) = self.open.take() {
                break open;
            }
            let Some(folder) = self.waiting.pop() else { return Ok(None) };
            match fs::read_dir(self.root.join(&folder)) {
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

pub(crate) fn gather<T: Default + Send>(
    root: &Path,
    folder: &str,
    cores: Cores,
    add: impl Fn(&mut T, &str, Metadata) + Sync,
) -> Result<Vec<T>> {
    let listing = Mutex::new(Listing { root, waiting: vec![folder.into()], open: None });
    let next = |files: &mut _| listing.lock().unwrap_or_else(PoisonError::into_inner).next(files);
    let look_at = |most: usize| {
        let (mut gathered, mut files, mut count) = (T::default(), Vec::new(), 0);
        while count < most
            && let Some(mut path) = next(&mut files)?
        {
            path.push('/');
            let length = path.len();
            count += files.len();
            for (name, entry) in files.drain(..) {
                path.replace_range(length.., &name);
                match entry.metadata() {
                    Ok(metadata) => add(&mut gathered, &path, metadata),
                    Err(error) if error.kind() == ErrorKind::NotFound => {}
                    Err(error) => return Err(Error::storage("read", &root.join(path), &error)),
                }
            }
        }
        Ok((gathered, count))
    };
    let all_cores = crate::cores().min(MAX_THREADS);
    let free_cores = if cores == Cores::OneIsBusy { all_cores.max(2) - 1 } else { all_cores };
    let mut all = Vec::new();
    for (threads, most) in [(1, FILES_ALONE), (free_cores, FILES_BESIDE_AN_ANSWER), (all_cores, usize::MAX)] {
        let mut is_done = false;
        for part in crate::on_all_cores(&vec![most; threads], 1, |most| look_at(*most)) {
            let (gathered, count) = part?;
            all.push(gathered);
            is_done |= count < most;
        }
        if is_done {
            break;
        }
    }
    Ok(all)
}
