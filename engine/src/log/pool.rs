//! Frames gathered from segments, before any of them is trusted.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::blob::{self, BlobPart};
use super::delta::Delta;
use super::segment::{self, MAGIC};
use super::{Event, Header, Log, NEWEST_FORMAT, OLDEST_FORMAT, Position, Purge, Store, frame};
use crate::{Hash, Result};

/// How far to look for the next whole frame after a damaged one, in bytes checksummed.
const RESYNC_BUDGET: usize = 1 << 30;

/// Frames gathered from any number of segments, in any order.
#[derive(Default)]
pub struct Pool {
    pub(super) headers: BTreeMap<Position, (Header, Vec<u8>)>,
    blobs: HashMap<Hash, BTreeMap<u16, Vec<u8>>>,
    /// Two devices may store one blob against different bases, so each has its frames by base.
    pub(super) deltas: HashMap<Hash, BTreeMap<Hash, Vec<u8>>>,
    /// The blobs that came as their own bytes. They are compressed here, since a pool may hold a whole log.
    plain: HashMap<Hash, Vec<u8>>,
    stand_ins: HashMap<Hash, BTreeSet<Hash>>,
    /// Each record's vault and frame.
    pub(super) purges: BTreeMap<Hash, (Hash, Vec<u8>)>,
    /// The files that came with a backup, by path.
    pub settings: BTreeMap<String, Vec<u8>>,
    pub(super) newer: usize,
    drops_contents: bool,
}

impl Pool {
    /// One that keeps only the names of blobs, which is enough for transactions that a log has already.
    pub fn without_contents() -> Self {
        Self { drops_contents: true, ..Self::default() }
    }

    pub fn is_segment(bytes: &[u8]) -> bool {
        bytes.starts_with(MAGIC)
    }

    /// Adds what is whole in one segment, or in several joined. Returns whether all of it was.
    pub fn add(&mut self, mut bytes: &[u8]) -> bool {
        let (mut intact, mut budget) = (Self::is_segment(bytes), RESYNC_BUDGET);
        while let Some(&first) = bytes.first() {
            let step = if bytes.starts_with(MAGIC) {
                MAGIC.len()
            } else if let Some(frame) = (intact || first <= frame::BLOCK).then(|| frame::read(bytes)).flatten() {
                intact &= self.add_outer_frame(&frame);
                frame.bytes.len()
            } else {
                intact = false;
                let claimed = bytes[1..].first_chunk().map_or(0, |length| u32::from_le_bytes(*length) as usize);
                let spent = if first <= frame::BLOCK && claimed < bytes.len() { claimed } else { 0 };
                let Some(left) = budget.checked_sub(spent) else { break };
                budget = left;
                1
            };
            bytes = &bytes[step..];
        }
        intact
    }

    /// Returns whether all that it holds is whole.
    fn add_outer_frame(&mut self, frame: &frame::Frame) -> bool {
        if frame.kind != frame::BLOCK {
            self.add_frame(frame);
            return true;
        }
        let Some(frames) = segment::unpack_block(frame.payload) else { return false };
        frame::read_all(&frames).inspect(|inner| self.add_frame(inner)).map(|inner| inner.bytes.len()).sum::<usize>()
            == frames.len()
    }

    fn add_frame(&mut self, frame: &frame::Frame) {
        if frame.kind == frame::PLAIN {
            let hash = Hash::of(frame.payload);
            let packed = if self.drops_contents { Ok(Vec::new()) } else { blob::pack(hash, frame.payload) };
            self.plain.extend(packed.map(|packed| (hash, packed)));
            return;
        }
        if let Some(delta) = Delta::of(frame.bytes) {
            let kept = if self.drops_contents { Vec::new() } else { frame.bytes.to_vec() };
            self.deltas.entry(delta.hash).or_default().insert(delta.base, kept);
            return;
        }
        if let Some(part) = BlobPart::of(frame) {
            let parts = self.blobs.entry(part.hash).or_default();
            if !self.drops_contents {
                parts.insert(part.index, frame.bytes.to_vec());
            }
            return;
        }
        if frame.kind == frame::SETTINGS {
            let mut parts = frame.payload.splitn(2, |byte| *byte == 0);
            let (path, bytes) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
            self.settings.insert(String::from_utf8_lossy(path).into(), bytes.into());
            return;
        }
        if let Some((name, shown)) = blob::stand_in(frame.bytes) {
            self.stand_ins.entry(name).or_default().insert(shown);
            return;
        }
        if let Some(purge) = (frame.kind == frame::PURGE).then(|| Purge::read(frame.payload)).flatten() {
            self.purges.insert(Hash::of(frame.payload), (purge.vault, frame.bytes.to_vec()));
            return;
        }
        let is_known = |format| (OLDEST_FORMAT..=NEWEST_FORMAT).contains(&format);
        let ours = frame.kind == frame::TRANSACTION && Header::format_of(frame.payload).is_some_and(is_known);
        match rmp_serde::from_slice::<Header>(frame.payload) {
            Ok(header) if ours => {
                let position = Position { clock: header.clock, id: Hash::of(frame.payload) };
                self.headers.insert(position, (header, frame.payload.to_vec()));
            }
            _ => self.newer += 1,
        }
    }

    /// Adds whatever can still be read from a damaged store, without trusting its state.
    pub fn salvage<E: Event>(&mut self, store: Store) {
        let frames = store.database.purges().unwrap_or_default();
        frames.iter().filter_map(|framed| frame::read(framed)).for_each(|frame| self.add_frame(&frame));
        let Ok(log) = Log::<E>::unchecked(store) else { return };
        // The count may be damaged too, so a long run of failures ends the search.
        let mut failures = 0;
        for index in 0..log.len() {
            let mut writer = super::SegmentWriter::as_stored(|segment: &[u8]| {
                self.add(segment);
                Ok(())
            });
            failures = if writer.add(&log, index).and_then(|()| writer.flush()).is_ok() { 0 } else { failures + 1 };
            if failures > 10_000 {
                break;
            }
        }
    }

    pub fn transactions(&self) -> impl Iterator<Item = Hash> {
        self.headers.keys().map(|position| position.id)
    }

    /// Whether `log` has all its transactions.
    pub fn is_within<E: Event>(&self, log: &Log<E>) -> Result<bool> {
        Ok(self.transactions().map(|id| log.position(id)).collect::<Result<Vec<_>>>()?.iter().all(Option::is_some))
    }

    /// Whether it is of the same vault as `log`.
    pub fn is_of<E: Event>(&self, log: &Log<E>) -> Result<bool> {
        Ok(self.main_vault().is_some() && self.main_vault() == log.tip()?.vault)
    }

    /// Whether it holds bytes that `log` has purged.
    pub fn is_tainted<E: Event>(&self, log: &Log<E>) -> Result<bool> {
        // A delta cannot be read once its base is gone.
        let bases = self.deltas.values().flat_map(BTreeMap::keys);
        let named = self.blobs.keys().chain(self.plain.keys()).chain(self.deltas.keys()).chain(bases);
        for hash in named.filter(|hash| log.was_masked(**hash)).chain(self.stand_ins.values().flatten()) {
            if !log.holds_blob(*hash)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The vault that most of these transactions belong to.
    pub(super) fn main_vault(&self) -> Option<Hash> {
        let mut counts: BTreeMap<Hash, usize> = BTreeMap::new();
        self.headers.values().for_each(|(header, _)| *counts.entry(header.vault).or_default() += 1);
        counts.into_iter().max_by_key(|(_, count)| *count).map(|(vault, _)| vault)
    }

    /// The plain bytes and the stored form, if every part is there and checks out.
    pub(super) fn checked_blob(&self, hash: Hash) -> Result<Option<(Vec<u8>, Vec<u8>)>> {
        let parts = self.blobs.get(&hash).into_iter().flat_map(BTreeMap::values);
        let joined = || parts.map(Vec::as_slice).collect::<Vec<_>>().concat();
        let stored = self.plain.get(&hash).cloned().unwrap_or_else(joined);
        Ok(blob::unpack(hash, &stored)?.map(|plain| (plain, stored)))
    }

    pub(super) fn stand_ins_for(&self, name: Hash) -> impl Iterator<Item = Hash> {
        self.stand_ins.get(&name).into_iter().flatten().copied()
    }

    pub(super) fn has_blob(&self, name: Hash) -> bool {
        let has =
            |hash| self.blobs.contains_key(&hash) || self.plain.contains_key(&hash) || self.deltas.contains_key(&hash);
        self.stand_ins_for(name).chain([name]).any(has)
    }
}
