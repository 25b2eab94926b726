//! Segments: files of framed transactions and their blobs, for backup, sync and recovery.

use std::collections::HashSet;

use super::{Event, Log, frame};
use crate::{Hash, Result};

pub(super) const MAGIC: &[u8; 8] = b"LORESEG\n";
pub const MAX_SEGMENT_BYTES: usize = 32 << 20;

/// Packs transactions into segments and hands each to `emit` as it fills.
pub struct SegmentWriter<F> {
    emit: F,
    open: Vec<u8>,
    blobs: HashSet<Hash>,
}

impl<F: FnMut(&[u8]) -> Result<()>> SegmentWriter<F> {
    pub fn new(emit: F) -> Self {
        Self { emit, open: MAGIC.to_vec(), blobs: HashSet::new() }
    }

    /// Adds the transaction that arrived at `index`, after its blobs, so that a cut file ends on a whole one.
    pub fn add<E: Event>(&mut self, log: &Log<E>, index: u64) -> Result<()> {
        let transaction = log.recorded(index)?;
        for name in transaction.content_blobs().into_iter().chain([transaction.header.body]) {
            for hash in [log.shown(name)?, name] {
                if self.blobs.insert(hash) {
                    let stored = log.stored_blob(hash)?.unwrap_or_default();
                    if stored.is_empty() || self.add_frames(&stored)? < stored.len() {
                        return Err(log.store.damaged(format!("blob {} fails its checksum", hash.short())));
                    }
                }
            }
        }
        let mut header = Vec::new();
        frame::write(&mut header, frame::TRANSACTION, &[&log.header_bytes(index)?]);
        self.add_frames(&header).map(drop)
    }

    /// Adds the purge records whose ids are `wanted`. They go first, since masked blobs cannot be read without them.
    pub fn add_purges<E: Event>(&mut self, log: &Log<E>, mut wanted: impl FnMut(Hash) -> bool) -> Result<()> {
        let mut records = log.purges.records.iter().filter(|(id, _)| wanted(**id));
        records.try_for_each(|(_, (_, framed))| self.add_frames(framed).map(drop))
    }

    /// Adds a file of settings, which is no part of the log.
    pub fn add_settings(&mut self, path: &str, bytes: &[u8]) -> Result<()> {
        let mut framed = Vec::new();
        frame::write(&mut framed, frame::SETTINGS, &[path.as_bytes(), &[0], bytes]);
        self.add_frames(&framed).map(drop)
    }

    /// Adds the whole log.
    pub fn add_all<E: Event>(&mut self, log: &Log<E>) -> Result<()> {
        self.add_purges(log, |_| true)?;
        (0..log.len()).try_for_each(|index| self.add(log, index))
    }

    /// Adds everything in another segment. Returns whether all of it was whole.
    pub fn add_segment(&mut self, segment: &[u8]) -> Result<bool> {
        let Some(frames) = segment.strip_prefix(MAGIC) else { return Ok(false) };
        Ok(self.add_frames(frames)? == frames.len())
    }

    /// Returns how many bytes of `frames` were whole.
    fn add_frames(&mut self, frames: &[u8]) -> Result<usize> {
        let mut whole = 0;
        for frame in frame::read_all(frames) {
            if self.open.len() + frame.bytes.len() > MAX_SEGMENT_BYTES {
                self.flush()?;
            }
            self.open.extend_from_slice(frame.bytes);
            whole += frame.bytes.len();
        }
        Ok(whole)
    }

    /// Emits what is left, if anything is.
    pub fn flush(&mut self) -> Result<()> {
        if self.open.len() > MAGIC.len() {
            (self.emit)(&self.open)?;
            self.open.truncate(MAGIC.len());
        }
        Ok(())
    }
}
