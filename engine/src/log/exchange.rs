//! Takes in transactions from elsewhere, checking each before it is stored.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::blob::{self, Part};
use super::segment::MAGIC;
use super::{Body, Event, FORMAT, Header, Log, Position, Store, Transaction, frame};
use crate::{Hash, Result};

/// How far to look for the next whole frame after a damaged one, in bytes checksummed.
const RESYNC_BUDGET: usize = 1 << 30;

/// Frames gathered from any number of segments, in any order.
#[derive(Default)]
pub struct Pool {
    headers: BTreeMap<Position, (Header, Vec<u8>)>,
    blobs: HashMap<Hash, BTreeMap<u16, Vec<u8>>>,
    newer: usize,
}

/// What became of a pool's transactions.
#[derive(Debug, Default)]
pub struct Intake {
    pub added: Vec<Hash>,
    /// Every transaction that is whole in the pool and now in the log, whether or not it was there before.
    pub held: HashSet<Hash>,
    /// Those that lack a parent or a blob, which another segment may yet bring.
    pub incomplete: usize,
    pub unrelated: usize,
    pub newer: usize,
    pub ill_formed: usize,
}

impl Pool {
    pub fn is_segment(bytes: &[u8]) -> bool {
        bytes.starts_with(MAGIC)
    }

    /// Adds what is whole in one segment, or in several joined. Returns whether all of it was.
    pub fn add(&mut self, mut bytes: &[u8]) -> bool {
        let (mut intact, mut budget) = (Self::is_segment(bytes), RESYNC_BUDGET);
        while let Some(&first) = bytes.first() {
            let step = if bytes.starts_with(MAGIC) {
                MAGIC.len()
            } else if let Some(frame) = (intact || first <= frame::BLOB).then(|| frame::read(bytes)).flatten() {
                self.add_frame(&frame);
                frame.bytes.len()
            } else {
                intact = false;
                let claimed = bytes[1..].first_chunk().map_or(0, |length| u32::from_le_bytes(*length) as usize);
                let spent = if first <= frame::BLOB && claimed < bytes.len() { claimed } else { 0 };
                let Some(left) = budget.checked_sub(spent) else { break };
                budget = left;
                1
            };
            bytes = &bytes[step..];
        }
        intact
    }

    fn add_frame(&mut self, frame: &frame::Frame) {
        if let Some(part) = Part::of(frame) {
            self.blobs.entry(part.hash).or_default().insert(part.index, frame.bytes.to_vec());
            return;
        }
        let ours = frame.kind == frame::TRANSACTION && Header::format_of(frame.payload) == Some(FORMAT);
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
        let log = Log::<E> { store, recent: Default::default() };
        // The count may be damaged too, so a long run of failures ends the search.
        let mut failures = 0;
        for index in 0..log.len() {
            let mut writer = super::SegmentWriter::new(|segment: &[u8]| {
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

    /// The vault that most of these transactions belong to.
    fn main_vault(&self) -> Option<Hash> {
        let mut counts: BTreeMap<Hash, usize> = BTreeMap::new();
        self.headers.values().for_each(|(header, _)| *counts.entry(header.vault).or_default() += 1);
        counts.into_iter().max_by_key(|(_, count)| *count).map(|(vault, _)| vault)
    }

    fn stored_blob(&self, hash: Hash) -> Option<Vec<u8>> {
        Some(self.blobs.get(&hash)?.values().map(Vec::as_slice).collect::<Vec<_>>().concat())
    }
}

impl<E: Event> Log<E> {
    /// Stages every transaction in `pool` that is new, whole, of this vault, and whose parents are known.
    pub fn take_in(&mut self, pool: &Pool) -> Result<Intake> {
        let mut intake = Intake { newer: pool.newer, ..Intake::default() };
        let vault = self.tip()?.vault.or(pool.main_vault());
        // Clocks rise along every edge, so this order meets parents first.
        for (&Position { id, .. }, (header, header_bytes)) in &pool.headers {
            if Some(header.vault) != vault {
                intake.unrelated += 1;
            } else if self.position(id)?.is_some() {
                let blobs = self.transaction(id)?.content_blobs();
                if blobs.iter().chain([&header.body]).all(|hash| pool.blobs.contains_key(hash)) {
                    intake.held.insert(id);
                }
            } else {
                match self.admit(pool, id, header)? {
                    Admission::Whole(transaction, blobs) => {
                        self.store.staged.blobs.extend(blobs);
                        self.push(header_bytes, &transaction)?;
                        intake.added.push(id);
                        intake.held.insert(id);
                    }
                    Admission::Incomplete => intake.incomplete += 1,
                    Admission::Newer => intake.newer += 1,
                    Admission::IllFormed => intake.ill_formed += 1,
                }
            }
        }
        Ok(intake)
    }

    fn admit(&self, pool: &Pool, id: Hash, header: &Header) -> Result<Admission<E>> {
        let mut clock = 1;
        for parent in &header.parents {
            let Some(parent) = self.position(*parent)? else { return Ok(Admission::Incomplete) };
            clock = clock.max(parent.clock + 1);
        }
        let checked = |hash| pool.stored_blob(hash).and_then(|stored| Some((blob::unpack(hash, &stored)?, stored)));
        let Some((body, stored_body)) = checked(header.body) else { return Ok(Admission::Incomplete) };
        let Ok(body) = rmp_serde::from_slice::<Body<E>>(&body) else { return Ok(Admission::Newer) };
        if header.clock != clock || !body.events.iter().all(E::is_well_formed) {
            return Ok(Admission::IllFormed);
        }
        let transaction = Box::new(Transaction { id, header: header.clone(), body });
        let mut blobs = vec![(header.body, stored_body)];
        for hash in transaction.content_blobs() {
            if self.stored_blob(hash)?.is_none() {
                let Some((_, stored)) = checked(hash) else { return Ok(Admission::Incomplete) };
                blobs.push((hash, stored));
            }
        }
        Ok(Admission::Whole(transaction, blobs))
    }
}

enum Admission<E> {
    Whole(Box<Transaction<E>>, Vec<(Hash, Vec<u8>)>),
    Incomplete,
    Newer,
    IllFormed,
}
