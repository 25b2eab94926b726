//! The checked envelope around every stored record: kind, length, CRC32, payload.

const PREFIX_BYTES: usize = 9;

pub(crate) const TRANSACTION: u8 = 1;
pub(crate) const BLOB: u8 = 2;
pub(crate) const PURGE: u8 = 3;
/// Says which blob stands in for one that a purge has masked.
pub(crate) const STAND_IN: u8 = 4;
/// A file of settings. Only a backup has these.
pub(crate) const SETTINGS: u8 = 5;
/// A blob as its difference from another.
pub(crate) const DELTA: u8 = 6;
/// A blob's own bytes. Only a block has these.
pub(crate) const PLAIN: u8 = 7;
/// Other frames, compressed together.
pub(crate) const BLOCK: u8 = 8;

pub(crate) struct Frame<'a> {
    pub kind: u8,
    pub payload: &'a [u8],
    /// The whole frame as stored.
    pub bytes: &'a [u8],
}

pub(crate) fn write(out: &mut Vec<u8>, kind: u8, payload: &[&[u8]]) {
    let length = payload.iter().map(|piece| piece.len() as u32).sum::<u32>().to_le_bytes();
    let mut crc = crc32fast::Hasher::new();
    crc.update(&[kind]);
    crc.update(&length);
    payload.iter().for_each(|piece| crc.update(piece));
    out.push(kind);
    out.extend(length);
    out.extend(crc.finalize().to_le_bytes());
    payload.iter().for_each(|piece| out.extend_from_slice(piece));
}

/// The frame at the start of `bytes`, if it is whole and its checksum holds.
pub(crate) fn read(bytes: &[u8]) -> Option<Frame<'_>> {
    let number = |at: usize| Some(u32::from_le_bytes(bytes.get(at..at + 4)?.try_into().ok()?));
    let bytes = bytes.get(..PREFIX_BYTES.checked_add(number(1)? as usize)?)?;
    let mut crc = crc32fast::Hasher::new();
    crc.update(&bytes[..5]);
    crc.update(&bytes[PREFIX_BYTES..]);
    (crc.finalize() == number(5)?).then(|| Frame { kind: bytes[0], payload: &bytes[PREFIX_BYTES..], bytes })
}

/// The frames at the start of `bytes`, up to the first that fails its check.
pub(crate) fn read_all(mut bytes: &[u8]) -> impl Iterator<Item = Frame<'_>> {
    std::iter::from_fn(move || {
        let frame = read(bytes)?;
        bytes = &bytes[frame.bytes.len()..];
        Some(frame)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_flipped_bit_or_cut_is_noticed() {
        let mut framed = Vec::new();
        write(&mut framed, BLOB, &[b"heron", b" wades"]);
        assert_eq!(read(&framed).unwrap().payload, b"heron wades");
        for bit in 0..framed.len() * 8 {
            let mut damaged = framed.clone();
            damaged[bit / 8] ^= 1 << (bit % 8);
            assert!(read(&damaged).is_none() && read(&framed[..bit / 8]).is_none(), "bit {bit}");
        }
    }
}
