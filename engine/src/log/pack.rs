//! Long blobs, end to end in rows that each fill a page. In rows of their own, a quarter of their pages stays empty.
//!
//! A blob's own row then says where it is: a zero, which starts no frame, and then its start and its end.

use redb::{ReadOnlyTable, ReadableTable, Table, TableDefinition};

pub(super) const PACK: TableDefinition<u64, &[u8]> = TableDefinition::new("pack");
/// A page, less redb's header, the key and the row's length.
const ROW_BYTES: usize = 4096 - 16;
/// Shorter blobs share their pages well.
const MIN_BYTES: usize = 256;

pub(super) struct Packer<'a> {
    table: Table<'a, u64, &'static [u8]>,
    full_rows: u64,
    last_row: Vec<u8>,
}

impl<'a> Packer<'a> {
    pub(super) fn new(table: Table<'a, u64, &'static [u8]>) -> Self {
        Self { table, full_rows: 0, last_row: Vec::new() }
    }

    /// Returns the blob's own row.
    pub(super) fn add(&mut self, stored: Vec<u8>) -> Result<Vec<u8>, redb::Error> {
        if stored.len() < MIN_BYTES {
            return Ok(stored);
        }
        let start = self.full_rows * ROW_BYTES as u64 + self.last_row.len() as u64;
        self.last_row.extend(&stored);
        let rows = self.last_row.chunks_exact(ROW_BYTES);
        let rest = rows.remainder().to_vec();
        for row in rows {
            self.table.insert(self.full_rows, row)?;
            self.full_rows += 1;
        }
        self.last_row = rest;
        Ok([&[0][..], &start.to_le_bytes(), &(start + stored.len() as u64).to_le_bytes()].concat())
    }

    pub(super) fn finish(mut self) -> Result<(), redb::Error> {
        Ok(self.table.insert(self.full_rows, self.last_row.as_slice()).map(drop)?)
    }
}

/// The stored form of the blob that has `row`. After damage it is other bytes, which then fail their checksum.
pub(super) fn follow(pack: Option<&ReadOnlyTable<u64, &'static [u8]>>, row: &[u8]) -> Result<Vec<u8>, redb::Error> {
    let (Some(pack), Some(([start, end], []))) = (pack, row.strip_prefix(&[0]).map(<[u8]>::as_chunks::<8>)) else {
        return Ok(row.into());
    };
    let (mut at, end, mut stored) = (u64::from_le_bytes(*start), u64::from_le_bytes(*end), Vec::new());
    while at < end
        && let Some(row) = pack.get(at / ROW_BYTES as u64)?
        && let Some(rest @ [_, ..]) = row.value().get((at % ROW_BYTES as u64) as usize..)
    {
        let piece = &rest[..(rest.len() as u64).min(end - at) as usize];
        stored.try_reserve(piece.len()).map_err(|_| std::io::Error::from(std::io::ErrorKind::OutOfMemory))?;
        stored.extend(piece);
        at += piece.len() as u64;
    }
    Ok(stored)
}
