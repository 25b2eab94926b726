//! A redb backend that reads a file and keeps every change in memory, so that even a repair leaves the file as it is.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::sync::{Mutex, MutexGuard, PoisonError};

use redb::{BackendError, StorageBackend};

const BLOCK_BYTES: u64 = 4096;

#[derive(Debug)]
pub(super) struct Overlay(Mutex<Layers>);

#[derive(Debug)]
struct Layers {
    file: Option<File>,
    /// How much of the file still shows. It only shrinks.
    file_length: u64,
    length: u64,
    changed: BTreeMap<u64, Vec<u8>>,
}

impl Overlay {
    pub(super) fn over(file: Option<File>) -> io::Result<Self> {
        let length = file.as_ref().map(File::metadata).transpose()?.map_or(0, |file| file.len());
        Ok(Self(Mutex::new(Layers { file, file_length: length, length, changed: BTreeMap::new() })))
    }

    fn layers(&self) -> MutexGuard<'_, Layers> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Layers {
    fn block(&self, number: u64) -> io::Result<Vec<u8>> {
        if let Some(changed) = self.changed.get(&number) {
            return Ok(changed.clone());
        }
        let (start, mut block) = (number * BLOCK_BYTES, vec![0; BLOCK_BYTES as usize]);
        if let Some(mut file) = self.file.as_ref().filter(|_| start < self.file_length) {
            file.seek(SeekFrom::Start(start))?;
            file.read_exact(&mut block[..BLOCK_BYTES.min(self.file_length - start) as usize])?;
        }
        Ok(block)
    }
}

/// Each block that `length` bytes from `offset` touch, with where they start in it and how many are in it.
fn blocks(offset: u64, length: usize) -> impl Iterator<Item = (u64, usize, usize)> {
    let end = offset + length as u64;
    (offset / BLOCK_BYTES..end.div_ceil(BLOCK_BYTES)).map(move |number| {
        let start = offset.max(number * BLOCK_BYTES);
        (number, (start % BLOCK_BYTES) as usize, (end.min((number + 1) * BLOCK_BYTES) - start) as usize)
    })
}

impl StorageBackend for Overlay {
    fn len(&self) -> Result<u64, BackendError> {
        Ok(self.layers().length)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        let (layers, mut done) = (self.layers(), 0);
        if offset.saturating_add(out.len() as u64) > layers.length {
            return Err(io::Error::from(io::ErrorKind::UnexpectedEof).into());
        }
        for (number, start, length) in blocks(offset, out.len()) {
            out[done..][..length].copy_from_slice(&layers.block(number)?[start..][..length]);
            done += length;
        }
        Ok(())
    }

    fn set_len(&self, length: u64) -> Result<(), BackendError> {
        let mut layers = self.layers();
        layers.changed.split_off(&length.div_ceil(BLOCK_BYTES));
        if let Some(last) = layers.changed.get_mut(&(length / BLOCK_BYTES)) {
            last[(length % BLOCK_BYTES) as usize..].fill(0);
        }
        (layers.length, layers.file_length) = (length, layers.file_length.min(length));
        Ok(())
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        Ok(())
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        let (mut layers, mut done) = (self.layers(), 0);
        for (number, start, length) in blocks(offset, data.len()) {
            let mut block = layers.block(number)?;
            block[start..][..length].copy_from_slice(&data[done..][..length]);
            layers.changed.insert(number, block);
            done += length;
        }
        layers.length = layers.length.max(offset + data.len() as u64);
        Ok(())
    }
}
