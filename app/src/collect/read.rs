//! Reading within a limit, with errors that name the path.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use lore_engine::{Code, Error, Result};

/// Reads a regular file, refusing one over `limit` bytes before reading any of it.
pub fn read_limited(path: &Path, limit: usize) -> Result<Vec<u8>> {
    let metadata = path.metadata().map_err(|error| unreadable(path, &error))?;
    // Opening a pipe would wait for ever.
    if !metadata.is_file() {
        return Err(Error::invalid(
            format!("{} is not a regular file", path.display()),
            "Save its content to a file first",
        ));
    }
    if metadata.len() > limit as u64 {
        return Err(too_large(&path.display().to_string(), limit));
    }
    let file = File::open(path).map_err(|error| unreadable(path, &error))?;
    read_stream(file, &path.display().to_string(), metadata.len() as usize, limit)
}

pub fn read_stream(stream: impl Read, name: &str, expected: usize, limit: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(expected);
    stream.take(limit as u64 + 1).read_to_end(&mut bytes).map_err(|error| unreadable(Path::new(name), &error))?;
    if bytes.len() > limit { Err(too_large(name, limit)) } else { Ok(bytes) }
}

pub(super) fn too_large(name: &str, limit: usize) -> Error {
    Error::invalid(format!("{name} is larger than the limit of {} MiB", limit >> 20), "Split it into smaller files")
}

pub fn unreadable(path: &Path, error: &io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::NotFound => Error::new(
            Code::SourceNotFound,
            format!("{} does not exist", path.display()),
            match path.to_string_lossy().split_once('/') {
                Some(("file:", _)) => "Give the path without file://",
                Some((host, _)) if host.trim_start_matches('.').contains('.') && !Path::new(host).exists() => {
                    "Check the path; the address of a web page starts with https://"
                }
                _ => "Check the path, and that its drive is mounted",
            },
        ),
        _ => Error::invalid(format!("cannot read {}: {error}", path.display()), "Check the path and its permissions"),
    }
}
