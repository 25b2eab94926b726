//! Segments: files of framed transactions and their blobs, for backup, sync and recovery.

use std::collections::HashSet;

use super::delta::{Delta, PRIMER_NAME};
use super::{Event, Log, OLDEST_FORMAT, blob, frame};
use crate::{Error, Hash, Result};

pub(super) const MAGIC: &[u8; 8] = b"LORESEG\n";
pub const MAX_SEGMENT_BYTES: usize = 32 << 20;
/// A block is closed at this many bytes of frames. Larger ones compress better, and damage takes more with them.
const BLOCK_BYTES: usize = 1 << 20;
/// A block is written once, and every device keeps it, so it is worth more than zstd's usual effort.
const BLOCK_LEVEL: i32 = 6;
/// A frame that is larger than this stands outside any block.
const MAX_INNER_BYTES: usize = 1 << 20;

/// Packs transactions into segments and hands each to `emit` as it fills.
pub struct SegmentWriter<F> {
    emit: F,
    open: Vec<u8>,
    /// The frames of the next block.
    block: Vec<u8>,
    may_compress: bool,
    /// Whether it has met anything that an older release could not read anyway.
    is_past_format_5: bool,
    blobs: HashSet<Hash>,
}

/// The frames in a block, unless it is damaged.
pub(super) fn unpack_block(payload: &[u8]) -> Option<Vec<u8>> {
    zstd::bulk::decompress(payload, 2 * (BLOCK_BYTES + MAX_INNER_BYTES)).ok()
}

impl<F: FnMut(&[u8]) -> Result<()>> SegmentWriter<F> {
    pub fn new(emit: F) -> Self {
        Self { may_compress: true, ..Self::as_stored(emit) }
    }

    /// One that copies frames as the log has them, which is quicker, and reads no blob.
    pub fn as_stored(emit: F) -> Self {
        let (open, block, blobs) = (MAGIC.to_vec(), Vec::new(), HashSet::new());
        Self { emit, open, block, may_compress: false, is_past_format_5: false, blobs }
    }

    fn makes_blocks(&self) -> bool {
        self.may_compress && self.is_past_format_5
    }

    /// Adds the transaction that arrived at `index`, after its blobs, so that a cut file ends on a whole one.
    pub fn add<E: Event>(&mut self, log: &Log<E>, index: u64) -> Result<()> {
        self.is_past_format_5 |= log.format() > OLDEST_FORMAT;
        let (id, header) = log.header(index)?;
        let mut names =
            if log.has_purges() { log.recorded(index)?.content_blobs() } else { log.transaction(id)?.content_blobs() };
        names.push(header.body);
        for name in &names {
            for hash in [log.shown(*name)?, *name] {
                if self.blobs.insert(hash) {
                    self.add_blob(log, hash, &names)?;
                }
            }
        }
        let mut header = Vec::new();
        frame::write(&mut header, frame::TRANSACTION, &[&log.header_bytes(index)?]);
        self.add_frames(&header).map(drop)
    }

    /// A block compresses a blob better than it was alone, unless its base is in another transaction.
    fn add_blob<E: Event>(&mut self, log: &Log<E>, hash: Hash, neighbours: &[Hash]) -> Result<()> {
        let stored = log.stored_blob(hash)?.unwrap_or_default();
        let is_self_contained = match Delta::of(&stored) {
            Some(delta) => delta.version == 1 && (delta.base == *PRIMER_NAME || neighbours.contains(&delta.base)),
            None => blob::stand_in(&stored).is_none(),
        };
        if self.makes_blocks() && is_self_contained && stored.len() < MAX_INNER_BYTES / 4 {
            let plain = log.blob(hash)?;
            if plain.len() < MAX_INNER_BYTES - 16 {
                let mut framed = Vec::with_capacity(plain.len() + 16);
                frame::write(&mut framed, frame::PLAIN, &[&plain]);
                return self.add_frame(&framed);
            }
        }
        if stored.is_empty() || self.add_frames(&stored)? < stored.len() {
            return Err(log.store.damaged(format!("blob {} fails its checksum", hash.short())));
        }
        Ok(())
    }

    /// Adds the purge records whose ids are `wanted`. They go first, since masked blobs cannot be read without them.
    pub fn add_purges<E: Event>(&mut self, log: &Log<E>, mut wanted: impl FnMut(Hash) -> bool) -> Result<()> {
        self.is_past_format_5 |= log.format() > OLDEST_FORMAT;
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
        let mut whole = 0;
        for frame in frame::read_all(frames) {
            self.is_past_format_5 |= frame.kind == frame::BLOCK;
            match (frame.kind == frame::BLOCK).then(|| unpack_block(frame.payload)) {
                Some(Some(inner)) if self.add_frames(&inner)? == inner.len() => {}
                Some(_) => return Ok(false),
                None => self.add_frame(frame.bytes)?,
            }
            whole += frame.bytes.len();
        }
        Ok(whole == frames.len())
    }

    /// Returns how many bytes of `frames` were whole.
    fn add_frames(&mut self, frames: &[u8]) -> Result<usize> {
        frame::read_all(frames).map(|frame| self.add_frame(frame.bytes).map(|()| frame.bytes.len())).sum()
    }

    fn add_frame(&mut self, frame: &[u8]) -> Result<()> {
        if !self.makes_blocks() || frame.len() > MAX_INNER_BYTES {
            self.close_block()?;
            return self.put(frame);
        }
        self.block.extend_from_slice(frame);
        if self.block.len() >= BLOCK_BYTES { self.close_block() } else { Ok(()) }
    }

    fn close_block(&mut self) -> Result<()> {
        if self.block.is_empty() {
            return Ok(());
        }
        let (compressed, mut framed) =
            (zstd::bulk::compress(&self.block, BLOCK_LEVEL).map_err(Error::internal)?, Vec::new());
        frame::write(&mut framed, frame::BLOCK, &[&compressed]);
        self.block.clear();
        self.put(&framed)
    }

    fn put(&mut self, frame: &[u8]) -> Result<()> {
        if self.open.len() + frame.len() > MAX_SEGMENT_BYTES {
            self.emit_open()?;
        }
        self.open.extend_from_slice(frame);
        Ok(())
    }

    fn emit_open(&mut self) -> Result<()> {
        if self.open.len() > MAGIC.len() {
            (self.emit)(&self.open)?;
            self.open.truncate(MAGIC.len());
        }
        Ok(())
    }

    /// Emits what is left, if anything is.
    pub fn flush(&mut self) -> Result<()> {
        self.close_block()?;
        self.emit_open()
    }
}
