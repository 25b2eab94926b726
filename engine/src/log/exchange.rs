//! Takes in transactions from elsewhere, checking each before it is stored.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::blob::{self, BlobPart};
use super::segment::MAGIC;
use super::{Event, Header, Log, NEWEST_FORMAT, OLDEST_FORMAT, Position, Purge, Store, Transaction, frame};
use crate::{Hash, Result};

/// How far to look for the next whole frame after a damaged one, in bytes checksummed.
const RESYNC_BUDGET: usize = 1 << 30;

/// Frames gathered from any number of segments, in any order.
#[derive(Default)]
pub struct Pool {
    headers: BTreeMap<Position, (Header, Vec<u8>)>,
    blobs: HashMap<Hash, BTreeMap<u16, Vec<u8>>>,
    stand_ins: HashMap<Hash, BTreeSet<Hash>>,
    /// Each record's vault and frame.
    purges: BTreeMap<Hash, (Hash, Vec<u8>)>,
    /// The files that came with a backup, by path.
    pub settings: BTreeMap<String, Vec<u8>>,
    newer: usize,
    drops_contents: bool,
}

/// What became of a pool's transactions.
#[derive(Debug, Default)]
pub struct Intake {
    pub added: Vec<Hash>,
    /// Every transaction that is whole in the pool and now in the log, whether or not it was there before.
    pub held: HashSet<Hash>,
    /// Every purge record that is in the pool and now in the log.
    pub held_purges: HashSet<Hash>,
    /// Whether a purge applied, so that any page may have changed.
    pub has_purged: bool,
    /// How many transactions lack a parent or a blob, which another segment may yet bring.
    pub incomplete: usize,
    pub unrelated: usize,
    pub newer: usize,
    pub ill_formed: usize,
}

impl Intake {
    /// Whether it staged anything.
    pub fn has_news(&self) -> bool {
        self.has_purged || !self.added.is_empty()
    }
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
            } else if let Some(frame) = (intact || first <= frame::SETTINGS).then(|| frame::read(bytes)).flatten() {
                self.add_frame(&frame);
                frame.bytes.len()
            } else {
                intact = false;
                let claimed = bytes[1..].first_chunk().map_or(0, |length| u32::from_le_bytes(*length) as usize);
                let spent = if first <= frame::SETTINGS && claimed < bytes.len() { claimed } else { 0 };
                let Some(left) = budget.checked_sub(spent) else { break };
                budget = left;
                1
            };
            bytes = &bytes[step..];
        }
        intact
    }

    fn add_frame(&mut self, frame: &frame::Frame) {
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
        let (masked, earlier_stand_ins) =
            (self.blobs.keys().filter(|hash| log.was_masked(**hash)), self.stand_ins.values().flatten());
        for hash in masked.chain(earlier_stand_ins) {
            if !log.holds_blob(*hash)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The vault that most of these transactions belong to.
    fn main_vault(&self) -> Option<Hash> {
        let mut counts: BTreeMap<Hash, usize> = BTreeMap::new();
        self.headers.values().for_each(|(header, _)| *counts.entry(header.vault).or_default() += 1);
        counts.into_iter().max_by_key(|(_, count)| *count).map(|(vault, _)| vault)
    }

    /// The plain bytes and the stored form, if every part is there and checks out.
    fn checked_blob(&self, hash: Hash) -> Result<Option<(Vec<u8>, Vec<u8>)>> {
        let parts = self.blobs.get(&hash).into_iter().flat_map(BTreeMap::values);
        let stored = parts.map(Vec::as_slice).collect::<Vec<_>>().concat();
        Ok(blob::unpack(hash, &stored)?.map(|plain| (plain, stored)))
    }

    fn stand_ins_for(&self, name: Hash) -> impl Iterator<Item = Hash> {
        self.stand_ins.get(&name).into_iter().flatten().copied()
    }

    fn has_blob(&self, name: Hash) -> bool {
        self.stand_ins_for(name).chain([name]).any(|hash| self.blobs.contains_key(&hash))
    }
}

impl<E: Event> Log<E> {
    /// Stages every transaction in `pool` that is new, whole, of this vault, and whose parents are known.
    /// What any purge covers is masked before it can be committed.
    pub fn take_in(&mut self, pool: &Pool) -> Result<Intake> {
        let mut intake = Intake { newer: pool.newer, ..Intake::default() };
        let vault = self.tip()?.vault.or(pool.main_vault());
        let (first, mut new_purges) = (self.len(), Vec::new());
        for (id, (_, framed)) in pool.purges.iter().filter(|(_, (of, _))| Some(*of) == vault) {
            intake.held_purges.insert(*id);
            if !self.purges.records.contains_key(id) {
                self.note_purge(framed.clone())?;
                new_purges.push(*id);
            }
        }
        intake.unrelated = pool.purges.len() - intake.held_purges.len();
        // Clocks rise along every edge, so this order meets parents first.
        for (&Position { id, .. }, (header, header_bytes)) in &pool.headers {
            if Some(header.vault) != vault {
                intake.unrelated += 1;
            } else if let Some(index) = self.arrival_of(id)? {
                if self
                    .recorded(index)?
                    .content_blobs()
                    .into_iter()
                    .chain([header.body])
                    .all(|name| pool.has_blob(name))
                {
                    intake.held.insert(id);
                }
            } else {
                match self.admit(pool, id, header)? {
                    Admission::Whole(transaction, blobs) => {
                        self.store.staged.blobs.extend(blobs);
                        self.push(header_bytes, *transaction)?;
                        intake.added.push(id);
                        intake.held.insert(id);
                    }
                    Admission::Incomplete => intake.incomplete += 1,
                    Admission::Newer => intake.newer += 1,
                    Admission::IllFormed => intake.ill_formed += 1,
                }
            }
        }
        if self.has_purges() && (first < self.len() || !new_purges.is_empty()) {
            intake.has_purged = self.purge_arrivals(&new_purges, first)?;
        }
        Ok(intake)
    }

    /// The bytes of `name`, after adding to `rows` what must be stored for it.
    fn fetch(&self, pool: &Pool, name: Hash, rows: &mut Vec<(Hash, Vec<u8>)>) -> Result<Option<Vec<u8>>> {
        for hash in [name].into_iter().chain(pool.stand_ins_for(name).filter(|_| self.was_masked(name))) {
            let plain = match (self.stored_blob(hash)?, pool.checked_blob(hash)?) {
                (Some(_), _) => self.blob(hash)?,
                (None, Some((plain, stored))) => {
                    rows.push((hash, stored));
                    plain
                }
                (None, None) => continue,
            };
            if hash != name {
                rows.push((name, blob::pack_stand_in(name, hash)));
            }
            return Ok(Some(plain));
        }
        Ok(None)
    }

    fn admit(&self, pool: &Pool, id: Hash, header: &Header) -> Result<Admission<E>> {
        let mut clock = 1;
        for parent in &header.parents {
            let Some(parent) = self.position(*parent)? else { return Ok(Admission::Incomplete) };
            clock = clock.max(parent.clock + 1);
        }
        let mut blobs = Vec::new();
        let Some(body) = self.fetch(pool, header.body, &mut blobs)? else { return Ok(Admission::Incomplete) };
        let Some(body) = self.decode_body(&body)? else { return Ok(Admission::Newer) };
        if header.clock != clock || !body.events.iter().all(E::is_well_formed) || !E::is_grounded(self, &body.events)? {
            return Ok(Admission::IllFormed);
        }
        let transaction = Box::new(Transaction { id, header: header.clone(), body });
        for hash in transaction.content_blobs() {
            if self.stored_blob(hash)?.is_none() && self.fetch(pool, hash, &mut blobs)?.is_none() {
                return Ok(Admission::Incomplete);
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
