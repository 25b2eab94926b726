//! Lets a reader see a redb file without waiting for its writer.
//!
//! redb locks a file's header for the length of a commit, and refuses to read a file whose writer was killed. A writer
//! that is stopped would so hold up every reader. Such a file is read from a copy in memory instead.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::panic::resume_unwind;
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use redb::StorageBackend;
use redb::backends::InMemoryBackend;

/// A commit seldom takes longer.
const PATIENCE: Duration = Duration::from_millis(250);
/// For a moment, a file that a writer is opening looks as if that writer had been killed.
const PAUSES: [Duration; 3] = [Duration::from_millis(2), Duration::from_millis(8), Duration::from_millis(30)];
/// Every commit changes these bytes at the start of the file.
const HEADER_BYTES: u64 = 320;
const PIECE_BYTES: usize = 1 << 20;

type Open<T> = fn(&Path) -> Result<T, redb::Error>;

pub(super) enum Access<T> {
    InPlace(T),
    Copy(InMemoryBackend),
}

pub(super) fn view<T: Send + 'static>(path: &Path, open: Open<T>) -> Result<Access<T>, redb::Error> {
    let mut pauses = PAUSES.into_iter();
    loop {
        match with_patience(path, open) {
            Some(Err(redb::Error::RepairAborted | redb::Error::DatabaseAlreadyOpen)) => {
                if let Some(pause) = pauses.next() {
                    thread::sleep(pause);
                    continue;
                }
            }
            Some(opened) => return opened.map(Access::InPlace),
            None => {}
        }
        // A copy fails only if the writer has finished a commit, and then the file itself is worth another try.
        if let Some(copy) = copy_of(path)? {
            return Ok(Access::Copy(copy));
        }
    }
}

/// redb's open has no deadline, so it runs on a thread. If it ends too late, that thread drops what it opened.
fn with_patience<T: Send + 'static>(path: &Path, open: Open<T>) -> Option<Result<T, redb::Error>> {
    let ((sender, receiver), owned) = (mpsc::channel(), path.to_owned());
    // A panic for want of a thread would be taken for damage to the file.
    let Ok(opening) = thread::Builder::new().spawn(move || _ = sender.send(open(&owned))) else {
        return Some(open(path));
    };
    match receiver.recv_timeout(PATIENCE) {
        Ok(opened) => Some(opened),
        Err(RecvTimeoutError::Timeout) => None,
        Err(RecvTimeoutError::Disconnected) => opening.join().map_or_else(|panic| resume_unwind(panic), |()| None),
    }
}

/// A writer changes no page of the last commit until it has made another. So the copy is whole if the header stayed.
fn copy_of(path: &Path) -> Result<Option<InMemoryBackend>, redb::Error> {
    let (mut file, copy) = (File::open(path)?, InMemoryBackend::new());
    let header = header_of(&mut file)?;
    let (mut piece, mut length) = (vec![0; PIECE_BYTES], 0);
    while let count @ 1.. = file.read(&mut piece)? {
        copy.set_len(length + count as u64)
            .and_then(|()| copy.write(length, &piece[..count]))
            .map_err(io::Error::other)?;
        length += count as u64;
    }
    Ok((header_of(&mut file)? == header).then_some(copy))
}

fn header_of(file: &mut File) -> io::Result<Vec<u8>> {
    let mut header = Vec::new();
    file.rewind()?;
    file.take(HEADER_BYTES).read_to_end(&mut header)?;
    file.rewind().map(|()| header)
}
