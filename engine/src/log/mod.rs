//! An append-only log of hash-linked transactions, with the state that they fold to.

mod blob;
mod body;
mod contents;
mod database;
mod delta;
mod exchange;
mod frame;
mod overlay;
mod pack;
mod pool;
mod purge;
mod segment;
mod sharing;
mod store;
pub(crate) mod strings;
mod transaction;

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

pub use exchange::Intake;
pub use pool::Pool;
use purge::Purges;
pub use purge::{FILLER, Purge};
pub(crate) use purge::{Fingerprint, LettersPrint, Masks, fill, letters};
pub use segment::{MAX_SEGMENT_BYTES, SegmentWriter};
use serde::{Deserialize, Serialize};
pub use store::{Store, Table};
pub use strings::{Layout, Role};
pub use transaction::{Body, Draft, Event, Header, NEWEST_FORMAT, OLDEST_FORMAT, Origin, Position, Stamp, Transaction};

use crate::{Error, Hash, Result};

const TIP: Table<Tip> = Table::new(0);
const ARRIVALS: Table<Arrival> = Table::new(1);
const CACHED_TRANSACTIONS: usize = 32;

#[derive(Default, Serialize, Deserialize)]
struct Tip {
    vault: Option<Hash>,
    heads: BTreeSet<Position>,
    cursor: Cursor,
}

#[derive(Serialize, Deserialize)]
struct Arrival {
    position: Position,
    /// The log just after this transaction arrived.
    cursor: Cursor,
}

/// How much of a log a reader has seen. The digest tells when the log was replaced by another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cursor {
    pub count: u64,
    digest: Hash,
    /// A digest of the purges that applied. Another one changes what the same transactions say.
    pub purges: Hash,
}

impl Store {
    pub(crate) fn position(&self, id: Hash) -> Result<Option<Position>> {
        Ok(self.get(&ARRIVALS, id)?.map(|arrival| arrival.position))
    }
}

pub struct Log<E> {
    pub(crate) store: Store,
    /// Settling many pages of one large transaction must not decode it once for each.
    recent: RefCell<HashMap<Hash, Rc<Transaction<E>>>>,
    /// These include the purges that are only staged.
    purges: Rc<Purges>,
    committed_purges: Rc<Purges>,
    /// What purges of sources have taken since the log was opened, so that other files can be cleared of it too.
    /// `None` if no purge has applied.
    pub(crate) purged_lines: Option<HashSet<Vec<u8>>>,
}

impl<E: Event> Log<E> {
    /// Takes over a store, refolding its state if another release wrote it.
    pub fn open(store: Store) -> Result<Self> {
        let mut log = Self::unchecked(store)?;
        if log.store.is_outdated(E::STATE_VERSION) {
            log.refold()?;
            if log.store.database.is_read_only { log.keep_in_memory() } else { log.commit()? }
        }
        let cursor = log.cursor()?;
        if cursor.count != log.len() || cursor.purges != log.purges.digest {
            return Err(log.store.damaged("its state and its transactions are out of step"));
        }
        Ok(log)
    }

    fn unchecked(store: Store) -> Result<Self> {
        let purges = Rc::new(Purges::stored(&store)?);
        Ok(Self { store, recent: RefCell::default(), committed_purges: purges.clone(), purges, purged_lines: None })
    }

    /// The number of transactions, staged ones included.
    pub fn len(&self) -> u64 {
        self.store.database.count() + self.store.staged.transactions.len() as u64
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The newest format of any transaction, staged ones included.
    pub fn format(&self) -> u32 {
        self.store.database.format().max(self.store.staged.format)
    }

    /// Whether the next commit makes it a log that older releases cannot read.
    pub fn is_leaving_its_format(&self) -> bool {
        self.store.database.count() > 0 && self.format() > self.store.database.format()
    }

    fn tip(&self) -> Result<Tip> {
        Ok(self.store.get(&TIP, [])?.unwrap_or_default())
    }

    pub fn cursor(&self) -> Result<Cursor> {
        Ok(self.tip()?.cursor)
    }

    /// Whether this log once stood where `cursor` says.
    pub fn has_passed(&self, cursor: Cursor) -> Result<bool> {
        if cursor.count == 0 || cursor.count >= self.len() {
            return Ok(cursor.count == 0 || cursor == self.cursor()?);
        }
        let id = Hash::of(self.header_bytes(cursor.count - 1)?);
        Ok(self.store.get(&ARRIVALS, id)?.is_some_and(|arrival| arrival.cursor == cursor))
    }

    /// Whether it holds work that was done apart, and that no transaction follows yet.
    pub fn has_diverged(&self) -> Result<bool> {
        Ok(self.tip()?.heads.len() > 1)
    }

    /// The newest transaction in the agreed order.
    pub fn head(&self) -> Result<Option<Hash>> {
        Ok(self.tip()?.heads.last().map(|head| head.id))
    }

    pub fn position(&self, id: Hash) -> Result<Option<Position>> {
        self.store.position(id)
    }

    /// The ids whose hex form starts with `prefix`.
    pub(crate) fn ids_starting(&self, prefix: &str) -> Result<Vec<Hash>> {
        let prefix = prefix.to_ascii_lowercase();
        let Some(Ok(bytes)) = prefix.get(..prefix.len() & !1).map(hex::decode) else { return Ok(Vec::new()) };
        let ids = self.store.scan(&ARRIVALS, bytes)?.into_iter().map(|arrival| arrival.position.id);
        Ok(ids.filter(|id| id.to_string().starts_with(&prefix)).collect())
    }

    pub(crate) fn arrival_of(&self, id: Hash) -> Result<Option<u64>> {
        Ok(self.store.get(&ARRIVALS, id)?.map(|arrival| arrival.cursor.count - 1))
    }

    pub fn transaction(&self, id: Hash) -> Result<Rc<Transaction<E>>> {
        if let Some(transaction) = self.recent.borrow().get(&id) {
            return Ok(transaction.clone());
        }
        let missing = || self.store.damaged(format!("transaction {} is missing", id.short()));
        let transaction = Rc::new(self.arrived(self.arrival_of(id)?.ok_or_else(missing)?)?);
        if transaction.id != id {
            return Err(missing());
        }
        self.remember(transaction.clone());
        Ok(transaction)
    }

    fn remember(&self, transaction: Rc<Transaction<E>>) {
        let mut recent = self.recent.borrow_mut();
        if recent.len() >= CACHED_TRANSACTIONS {
            recent.clear();
        }
        recent.insert(transaction.id, transaction);
    }

    /// The transaction that reached this device at `index`, counting from 0.
    pub fn arrived(&self, index: u64) -> Result<Transaction<E>> {
        self.with_stand_ins(self.recorded(index)?)
    }

    /// Like [`Self::arrived`], but it names blobs as the transaction's writer did, even those that are masked.
    pub(crate) fn recorded(&self, index: u64) -> Result<Transaction<E>> {
        let (id, header) = self.header(index)?;
        let body = self.decode_body(&self.blob(header.body)?)?;
        let body = body.ok_or_else(|| Error::newer_format(format!("transaction {}", id.short())))?;
        Ok(Transaction { id, header, body })
    }

    pub fn header(&self, index: u64) -> Result<(Hash, Header)> {
        let bytes = self.header_bytes(index)?;
        let header = rmp_serde::from_slice(&bytes).map_err(|error| self.store.damaged(error))?;
        Ok((Hash::of(bytes), header))
    }

    fn header_bytes(&self, index: u64) -> Result<Vec<u8>> {
        let stored = match index.checked_sub(self.store.database.count()) {
            Some(staged) => self.store.staged.transactions.get(staged as usize).cloned(),
            None => self.store.database.transaction(index)?,
        };
        let frame = stored.as_deref().and_then(frame::read).filter(|frame| frame.kind == frame::TRANSACTION);
        let damaged = || self.store.damaged(format!("transaction number {index} fails its checksum"));
        frame.map(|frame| frame.payload.to_vec()).ok_or_else(damaged)
    }

    /// Adds a transaction on top of every head. Reads see it at once; it lasts only after [`Self::commit`].
    pub fn stage(&mut self, draft: Draft<E>) -> Result<Hash> {
        let Draft { stamp, origin, kind, summary, events, mut blobs } = draft;
        let Stamp { actor, device, time, salt, batch } = stamp;
        let mut body = Body { actor, origin, salt, batch, kind, summary, events };
        let mut body_bytes = self.encode_body(&body)?;
        for (hash, blob) in &blobs {
            // A merge must not stop. If it arrives at bytes that were masked, their stand-in shows.
            if origin != Origin::Settlement || self.stored_blob(*hash)?.is_none() {
                self.refuse_purged(blob, "the change")?;
            }
        }
        if self.purges.mask_body(&mut body_bytes, Body::<E>::LAYOUT) {
            body =
                self.decode_body(&body_bytes)?.ok_or_else(|| Error::internal("a masked body cannot be read back"))?;
        }
        let tip = self.tip()?;
        let header = Header {
            format: body.events.iter().map(E::format).max().unwrap_or(OLDEST_FORMAT),
            vault: tip.vault.unwrap_or(Hash::of(salt)),
            parents: tip.heads.iter().map(|head| head.id).collect(),
            clock: tip.heads.last().map_or(1, |head| head.clock + 1),
            time,
            device,
            body: Hash::of(&body_bytes),
        };
        let header_bytes = rmp_serde::to_vec_named(&header).map_err(Error::internal)?;
        blobs.insert(header.body, body_bytes);
        let transaction = Transaction { id: Hash::of(&header_bytes), header, body };
        if !transaction.body.events.iter().all(E::is_well_formed) {
            return Err(Error::internal("a command made an ill-formed event"));
        }
        let mut rows = contents::Rows::new();
        self.pack_all(&transaction, &blobs, &mut rows)?;
        for hash in transaction.content_blobs().into_iter().filter(|hash| !blobs.contains_key(hash)) {
            self.stored_blob(hash)?.ok_or_else(|| Error::internal("an event names a blob that it lacks"))?;
        }
        self.store.staged.blobs.extend(rows);
        let id = transaction.id;
        self.push(&header_bytes, transaction).map(|()| id)
    }

    fn push(&mut self, header_bytes: &[u8], transaction: Transaction<E>) -> Result<()> {
        let mut framed = Vec::new();
        frame::write(&mut framed, frame::TRANSACTION, &[header_bytes]);
        self.store.staged.transactions.push(framed);
        self.store.staged.format = self.store.staged.format.max(transaction.header.format);
        self.spare_from_purge(&transaction)?;
        let transaction = Rc::new(self.with_stand_ins(transaction)?);
        // A command goes on to read what it has just staged.
        self.remember(transaction.clone());
        self.fold(&transaction)
    }

    fn fold(&mut self, transaction: &Transaction<E>) -> Result<()> {
        let mut tip = self.tip()?;
        tip.vault.get_or_insert(transaction.header.vault);
        tip.heads.retain(|head| !transaction.header.parents.contains(&head.id));
        tip.heads.insert(transaction.position());
        let (count, digest) = (tip.cursor.count + 1, tip.cursor.digest ^ transaction.id);
        tip.cursor = Cursor { count, digest, purges: self.purges.digest };
        self.store.put(&ARRIVALS, transaction.id, &Arrival { position: transaction.position(), cursor: tip.cursor })?;
        self.store.put(&TIP, [], &tip)?;
        E::fold(&mut self.store, transaction)
    }

    pub fn commit(&mut self) -> Result<()> {
        self.committed_purges = self.purges.clone();
        self.store.commit(E::STATE_VERSION)
    }

    /// What a reader does in place of a commit: [`Self::discard`] no longer forgets what is staged now.
    pub fn keep_in_memory(&mut self) {
        self.committed_purges = self.purges.clone();
        self.store.keep_staged();
    }

    /// Whether it shows anything that is not in its file.
    pub fn has_staged(&self) -> bool {
        self.store.has_staged()
    }

    /// Whether it is read straight from its file, with nothing repaired, folded again or added in memory.
    pub fn is_as_stored(&self) -> bool {
        !(self.store.has_staged() || self.store.is_a_copy())
    }

    /// Closes the log, and gives back the room that a run of large commits left unused in its file.
    pub fn compact(self) -> Result<()> {
        self.store.database.compact()
    }

    /// Forgets what is staged.
    pub fn discard(&mut self) {
        self.recent.get_mut().clear();
        self.purges = self.committed_purges.clone();
        self.store.discard();
    }

    /// Stages the state that all transactions fold to, in place of the stored state.
    pub fn refold(&mut self) -> Result<()> {
        self.refold_only(0..self.len())
    }

    fn refold_only(&mut self, arrivals: impl IntoIterator<Item = u64>) -> Result<()> {
        self.store.staged.rows.clear();
        self.store.staged.rows_replaced = true;
        for index in arrivals {
            let transaction = self.arrived(index)?;
            for parent in &transaction.header.parents {
                if self.position(*parent)?.is_none_or(|parent| parent.clock >= transaction.header.clock) {
                    return Err(self.store.damaged(format!("transaction {} lacks a parent", transaction.id.short())));
                }
            }
            self.fold(&transaction)?;
        }
        Ok(())
    }

    /// Lets `read` see the state that `heads` and their ancestors fold to. Nothing may be staged.
    pub fn as_of<T>(&mut self, heads: &[Hash], read: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        let outcome = self.rewind(heads).and_then(|()| read(self));
        self.discard();
        outcome
    }

    /// Puts that state in place of the present one, in memory.
    pub fn rewind(&mut self, heads: &[Hash]) -> Result<()> {
        self.refold_only(self.ancestry(heads)?.into_iter().rev().map(|(index, _)| index))
    }

    /// Whether `later` was written in sight of `earlier`.
    pub fn follows(&self, later: Hash, earlier: Hash) -> Result<bool> {
        Ok(self.ancestry(&[later])?.iter().any(|(_, id)| *id == earlier))
    }

    /// The arrival and id of `heads` and of all that they follow, last arrival first.
    pub(crate) fn ancestry(&self, heads: &[Hash]) -> Result<Vec<(u64, Hash)>> {
        let (mut wanted, mut found) = (BTreeSet::from_iter(heads.iter().copied()), Vec::new());
        for index in (0..self.len()).rev() {
            let (id, header) = self.header(index)?;
            if wanted.remove(&id) {
                wanted.extend(header.parents);
                found.push((index, id));
            }
        }
        Ok(found)
    }

    /// Checks every frame, hash and parent, and that the stored state is what a replay from nothing gives.
    pub fn verify(&mut self) -> Result<()> {
        for index in 0..self.len() {
            for hash in self.arrived(index)?.content_blobs() {
                self.blob(hash)?;
            }
        }
        if let Some(name) = self.unmasked()? {
            return Err(self.store.damaged(format!("blob {} holds bytes that were purged", name.short())));
        }
        if self.replays_to_its_state()? { Ok(()) } else { Err(self.store.damaged("its state differs from a replay")) }
    }

    /// Whether a replay from nothing gives the stored state. Nothing may be staged when it is called.
    pub fn replays_to_its_state(&mut self) -> Result<bool> {
        let is_same = self.refold().and_then(|()| self.store.stages_what_it_stores());
        self.discard();
        is_same
    }
}
