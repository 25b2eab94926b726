//! Takes in transactions from elsewhere, checking each before it is stored.

use std::collections::HashSet;

use super::contents::Rows;
use super::delta::{Delta, MAX_CHAIN};
use super::{Event, Header, Log, Pool, Position, Transaction, blob};
use crate::{Hash, Result};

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

    /// The bytes of `name`, after adding to `arriving` what must be stored for it.
    fn fetch(&self, pool: &Pool, name: Hash, arriving: &mut Arriving) -> Result<Option<Vec<u8>>> {
        for hash in [name].into_iter().chain(pool.stand_ins_for(name).filter(|_| self.was_masked(name))) {
            let plain = match self.stored_blob(hash)? {
                Some(_) => self.blob(hash)?,
                None => match self.read_from(pool, hash, &mut Vec::new())? {
                    Some((plain, whole)) => {
                        arriving.add(hash, &plain, whole);
                        plain
                    }
                    None => continue,
                },
            };
            if hash != name {
                arriving.rows.insert(name, blob::pack_stand_in(name, hash));
            }
            return Ok(Some(plain));
        }
        Ok(None)
    }

    /// A blob of the pool. Its base may be in either the log or
    /// the pool, which may have what a purge has taken from the log. `tried` are the blobs that this search has met.
    fn read_from(&self, pool: &Pool, hash: Hash, tried: &mut Vec<Hash>) -> Result<Option<Fetched>> {
        if let Some((plain, stored)) = pool.checked_blob(hash)? {
            return Ok(Some((plain, Some(stored))));
        }
        if tried.contains(&hash) || tried.len() > 2 * MAX_CHAIN {
            return Ok(None);
        }
        tried.push(hash);
        for delta in pool.deltas.get(&hash).into_iter().flatten().filter_map(|(_, stored)| Delta::of(stored)) {
            let base = match self.unpacked(delta.base, &Rows::new())? {
                None => self.read_from(pool, delta.base, tried)?.map(|(plain, _)| plain),
                stored => stored,
            };
            let plain = base.map(|base| delta.apply_to(&base)).transpose()?.flatten();
            if let Some(plain) = plain.filter(|plain| Hash::of(plain) == hash) {
                return Ok(Some((plain, None)));
            }
        }
        Ok(None)
    }

    fn admit(&self, pool: &Pool, id: Hash, header: &Header) -> Result<Admission<E>> {
        let mut clock = 1;
        for parent in &header.parents {
            let Some(parent) = self.position(*parent)? else { return Ok(Admission::Incomplete) };
            clock = clock.max(parent.clock + 1);
        }
        let mut blobs = Arriving::default();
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
        // Each log chooses its own bases, so it never depends on one that it lacks.
        let Arriving { mut rows, plain, whole } = blobs;
        self.pack_all(&transaction, &plain, &mut rows)?;
        for (hash, plain) in plain.iter().filter(|(hash, _)| !rows.contains_key(hash)).collect::<Vec<_>>() {
            rows.insert(*hash, blob::pack(*hash, plain)?);
        }
        rows.extend(whole);
        Ok(Admission::Whole(transaction, rows))
    }
}

/// A blob's checked bytes, and its stored form if it came whole.
type Fetched = (Vec<u8>, Option<Vec<u8>>);

/// The blobs of one transaction that the log lacks.
#[derive(Default)]
struct Arriving {
    rows: Rows,
    plain: Rows,
    /// The stored forms of those that are too large to be deltas.
    whole: Rows,
}

impl Arriving {
    fn add(&mut self, hash: Hash, plain: &[u8], whole: Option<Vec<u8>>) {
        match whole.filter(|_| plain.len() > super::delta::MAX_BYTES) {
            Some(whole) => self.whole.insert(hash, whole),
            None => self.plain.insert(hash, plain.into()),
        };
    }
}

enum Admission<E> {
    Whole(Box<Transaction<E>>, Rows),
    Incomplete,
    Newer,
    IllFormed,
}
