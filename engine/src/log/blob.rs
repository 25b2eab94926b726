//! Content, compressed and framed, addressed by the hash of its plain bytes.

use std::cell::RefCell;

use zstd::bulk::{Compressor, Decompressor};

use super::frame::{self, Frame};
use crate::{Error, Hash, Result};

/// Well above the largest source, whose text can be three times its bytes.
pub(super) const MAX_PLAIN_BYTES: usize = 512 << 20;
/// A large blob is cut into parts so that segments can stay small enough for any git host.
const PART_BYTES: usize = 8 << 20;

thread_local! {
    // Setting one up costs more than a small blob does.
    static COMPRESSOR: RefCell<Compressor<'static>> = RefCell::default();
    static DECOMPRESSOR: RefCell<Decompressor<'static>> = RefCell::default();
}

pub(crate) struct BlobPart<'a> {
    pub hash: Hash,
    pub index: u16,
    count: u16,
    plain_length: usize,
    compressed: &'a [u8],
}

impl<'a> BlobPart<'a> {
    pub(crate) fn of(frame: &Frame<'a>) -> Option<Self> {
        let (hash, rest) = frame.payload.split_first_chunk::<32>().filter(|_| frame.kind == frame::BLOB)?;
        let (plain_length, rest) = rest.split_first_chunk()?;
        let (index, rest) = rest.split_first_chunk()?;
        let (count, compressed) = rest.split_first_chunk()?;
        Some(Self {
            hash: Hash(*hash),
            index: u16::from_le_bytes(*index),
            count: u16::from_le_bytes(*count),
            plain_length: u32::from_le_bytes(*plain_length) as usize,
            compressed,
        })
    }
}

/// The stored form of `plain`: the frames of its parts, in order.
pub(crate) fn pack(hash: Hash, plain: &[u8]) -> Result<Vec<u8>> {
    if plain.len() > MAX_PLAIN_BYTES {
        return Err(Error::invalid("one change would store more than 512 MiB at once", "Split it into smaller ones"));
    }
    let compressed = compress(plain)?;
    let (length, count) = (plain.len() as u32, compressed.len().div_ceil(PART_BYTES) as u16);
    let mut stored = Vec::with_capacity(compressed.len() + 64);
    for (index, part) in (0..count).zip(compressed.chunks(PART_BYTES)) {
        let payload: [&[u8]; 5] = [&hash.0, &length.to_le_bytes(), &index.to_le_bytes(), &count.to_le_bytes(), part];
        frame::write(&mut stored, frame::BLOB, &payload);
    }
    Ok(stored)
}

/// The plain bytes, if every part is there and they hash to `hash`. A lack of memory is an error, and no sign of damage.
pub(crate) fn unpack(hash: Hash, stored: &[u8]) -> Result<Option<Vec<u8>>> {
    let parts: Vec<BlobPart> =
        frame::read_all(stored).map(|frame| BlobPart::of(&frame)).collect::<Option<_>>().unwrap_or_default();
    let Some(first) = parts.first().filter(|part| usize::from(part.count) == parts.len()) else { return Ok(None) };
    let mut compressed = room_for(parts.iter().map(|part| part.compressed.len()).sum())?;
    parts.iter().for_each(|part| compressed.extend_from_slice(part.compressed));
    let mut plain = room_for(first.plain_length.min(MAX_PLAIN_BYTES))?;
    let unpacked = DECOMPRESSOR.with_borrow_mut(|zstd| zstd.decompress_to_buffer(&compressed, &mut plain));
    Ok((unpacked.is_ok() && Hash::of(&plain) == hash).then_some(plain))
}

pub(super) fn compress(plain: &[u8]) -> Result<Vec<u8>> {
    COMPRESSOR.with_borrow_mut(|zstd| zstd.compress(plain)).map_err(Error::internal)
}

/// What [`compress`] was given, unless that was longer than `most`.
pub(super) fn decompress(compressed: &[u8], most: usize) -> Option<Vec<u8>> {
    let length = zstd::zstd_safe::get_frame_content_size(compressed).ok()??;
    DECOMPRESSOR.with_borrow_mut(|zstd| zstd.decompress(compressed, most.min(length as usize))).ok()
}

pub(super) fn room_for(length: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(length).map_err(|_| Error::out_of_memory())?;
    Ok(bytes)
}

/// The stored form of the masked blob `name`, whose bytes are now those of `shown`.
pub(crate) fn pack_stand_in(name: Hash, shown: Hash) -> Vec<u8> {
    let mut stored = Vec::new();
    frame::write(&mut stored, frame::STAND_IN, &[&name.0, &shown.0]);
    stored
}

/// The masked blob and the one that stands in for it, if `stored` is such a record.
pub(crate) fn stand_in(stored: &[u8]) -> Option<(Hash, Hash)> {
    let frame = frame::read(stored.first().filter(|kind| **kind == frame::STAND_IN).map(|_| stored)?)?;
    let (name, shown) = frame.payload.split_at_checked(32)?;
    Hash::from_slice(name).zip(Hash::from_slice(shown))
}
