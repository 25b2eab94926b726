//! A blob stored as its difference from another: a zstd frame with that one's bytes as its prefix.
//!
//! The versions of one thing are numbered. Most are stored against the version before, every 8th against the one 8
//! before, every 64th against the one 64 before, and so on. So a read of the n-th follows at most 7 bases for each octal
//! digit of n, and each change is stored once for each digit.

use std::cell::RefCell;
use std::sync::LazyLock;

use zstd::zstd_safe::{self, CCtx, CParameter, DCtx};

use super::{blob, frame};
use crate::{Error, Hash, Result};

/// Neither a delta's blob nor its base is larger than this.
pub(super) const MAX_BYTES: usize = 16 << 20;
/// No writer makes a longer chain, so one is damage.
pub(super) const MAX_CHAIN: usize = 96;
const MAX_COMPRESSED_BYTES: usize = 8 << 20;
const SKIP: u32 = 8;
/// Past this, zstd's usual tables forget the start of the base.
const LONG_BASE_BYTES: usize = 128 << 10;

/// The base of a body that has no better one. Every log has it without storing it, so its bytes are part of the format.
pub(super) const PRIMER: &[u8] = include_bytes!("primer.bin");
pub(super) static PRIMER_NAME: LazyLock<Hash> = LazyLock::new(|| Hash::of(PRIMER));

thread_local! {
    // Setting one up costs more than a small delta does.
    static DECOMPRESSOR: RefCell<DCtx<'static>> = RefCell::default();
}

pub(super) struct Delta<'a> {
    pub hash: Hash,
    pub base: Hash,
    /// A blob that is stored whole is version 0.
    pub version: u32,
    plain_length: usize,
    compressed: &'a [u8],
}

impl<'a> Delta<'a> {
    /// `stored` is a blob's stored form, of any kind.
    pub(super) fn of(stored: &'a [u8]) -> Option<Self> {
        let frame = frame::read(stored.first().filter(|kind| **kind == frame::DELTA).map(|_| stored)?)?;
        let (hash, rest) = frame.payload.split_first_chunk()?;
        let (base, rest) = rest.split_first_chunk()?;
        let (version, rest) = rest.split_first_chunk()?;
        let (plain_length, compressed) = rest.split_first_chunk()?;
        let (version, plain_length) = (u32::from_le_bytes(*version), u32::from_le_bytes(*plain_length) as usize);
        Some(Self { hash: Hash(*hash), base: Hash(*base), version, plain_length, compressed })
    }

    /// The caller checks the hash, since only the last of a chain needs it.
    pub(super) fn apply_to(&self, base: &[u8]) -> Result<Option<Vec<u8>>> {
        let mut plain = blob::room_for(self.plain_length.min(MAX_BYTES))?;
        // Given as a dictionary, a base is a prefix too, unless it starts as a trained dictionary does.
        let unpacked = if base.starts_with(&zstd_safe::MAGIC_DICTIONARY.to_le_bytes()) {
            let mut zstd = DCtx::try_create().ok_or_else(Error::out_of_memory)?;
            zstd.ref_prefix(base).and_then(|_| zstd.decompress(&mut plain, self.compressed))
        } else {
            DECOMPRESSOR.with_borrow_mut(|zstd| zstd.decompress_using_dict(&mut plain, self.compressed, base))
        };
        Ok(unpacked.is_ok().then_some(plain))
    }
}

/// The number of the version that `version` is stored against.
pub(super) fn base_version(version: u32) -> u32 {
    let steps = std::iter::successors(Some(1u32), |step| step.checked_mul(SKIP));
    version - steps.take_while(|step| version.is_multiple_of(*step) && *step <= version).last().unwrap_or(0)
}

/// The stored form of `plain` against the blob `base`, which has `base_bytes`. `None` if it is too large for one.
pub(super) fn pack(hash: Hash, plain: &[u8], version: u32, base: Hash, base_bytes: &[u8]) -> Result<Option<Vec<u8>>> {
    if plain.len().max(base_bytes.len()) > MAX_BYTES {
        return Ok(None);
    }
    let failed = |code| Error::internal(zstd_safe::get_error_name(code));
    let mut zstd = CCtx::try_create().ok_or_else(Error::out_of_memory)?;
    let window = (plain.len() + base_bytes.len()).next_power_of_two().ilog2().max(10);
    zstd.set_parameter(CParameter::WindowLog(window)).map_err(failed)?;
    zstd.set_parameter(CParameter::EnableLongDistanceMatching(base_bytes.len() > LONG_BASE_BYTES)).map_err(failed)?;
    zstd.ref_prefix(base_bytes).map_err(failed)?;
    let mut compressed = blob::room_for(zstd_safe::compress_bound(plain.len()))?;
    zstd.compress2(&mut compressed, plain).map_err(failed)?;
    let (mut stored, length) = (Vec::with_capacity(compressed.len() + 96), plain.len() as u32);
    let payload: [&[u8]; 5] = [&hash.0, &base.0, &version.to_le_bytes(), &length.to_le_bytes(), &compressed];
    frame::write(&mut stored, frame::DELTA, &payload);
    Ok((compressed.len() <= MAX_COMPRESSED_BYTES).then_some(stored))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_base_may_start_with_any_bytes() {
        for start in [zstd_safe::MAGIC_DICTIONARY, zstd_safe::MAGICNUMBER, 0] {
            let base = [&start.to_le_bytes()[..], b"Herons wade in shallow water, and wait there."].concat();
            let plain = [&base[..], b" So do egrets."].concat();
            let stored = pack(Hash::of(&plain), &plain, 1, Hash::of(&base), &base).unwrap().unwrap();
            assert_eq!(Delta::of(&stored).unwrap().apply_to(&base).unwrap(), Some(plain));
        }
    }

    #[test]
    fn every_chain_is_short() {
        assert_eq!([1, 7, 8, 9, 16, 64, 72].map(base_version), [0, 6, 0, 8, 8, 0, 64]);
        let chain = |version| std::iter::successors(Some(version), |at| (*at > 0).then(|| base_version(*at))).count();
        assert_eq!(chain(999), 20);
        assert!(chain(u32::MAX) < MAX_CHAIN);
    }
}
