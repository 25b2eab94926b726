//! The one way that bytes leave a log. A masked blob keeps its name, and another blob stands in for it.
//!
//! Transactions are read with the stand-ins' names, so nothing above the log needs to know of masks.

pub(crate) mod letters;
mod record;

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::rc::Rc;

pub(super) use record::Purges;
pub use record::{FILLER, Purge};
pub(crate) use record::{Fingerprint, LettersPrint, Masks, fill};

use super::contents::Rows;
use super::delta::{self, Delta, PRIMER_NAME};
use super::{Event, Log, Transaction, blob};
use crate::text::every_reading;
use crate::{Code, Error, Hash, Result, packed};

/// A stand-in can be masked in its turn, though only until the commit.
const MAX_STAND_INS: usize = 16;
/// A shorter line of a purged source may be anyone's, and a longer one is no line of text.
const TELLING_LINE_BYTES: Range<usize> = 12..4096;
const MAX_PURGED_LINES: usize = 50_000;

impl<E: Event> Log<E> {
    pub fn has_purges(&self) -> bool {
        !self.purges.records.is_empty()
    }

    pub fn purge_ids(&self) -> impl Iterator<Item = Hash> {
        self.purges.records.keys().copied()
    }

    pub fn purges(&self) -> impl Iterator<Item = &Purge> {
        self.purges.records.values().map(|(purge, _)| purge)
    }

    /// Whether the bytes with this hash are ones that a purge took, in whole or in part.
    pub(super) fn was_masked(&self, hash: Hash) -> bool {
        self.purges.masks.has(hash)
    }

    /// Whether a file is a blob as it was before a purge, or between two. Such a copy is stale, never an edit.
    pub fn predates_purge(&self, content: Hash, bytes: Option<&[u8]>) -> Result<bool> {
        let Some(bytes) = bytes.filter(|_| !self.was_masked(content)) else { return Ok(self.was_masked(content)) };
        for name in self.purges.filled_in(bytes) {
            let Some(now) = self.stored_blob(name)?.map(|_| self.blob(name)).transpose()? else { continue };
            let is_masked_further = now.iter().zip(bytes).all(|(now, then)| now == then || *now == FILLER);
            if now.len() == bytes.len() && is_masked_further && now != bytes {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The blobs that stand in for masked ones.
    pub fn stand_ins(&self) -> Result<HashSet<Hash>> {
        self.purges.masks.blobs().map(|name| self.shown(name)).collect()
    }

    /// Whether the log holds bytes with exactly this hash.
    pub fn holds_blob(&self, hash: Hash) -> Result<bool> {
        Ok(self.stored_blob(hash)?.is_some_and(|stored| blob::stand_in(&stored).is_none()))
    }

    pub fn holds_purged_secret(&self, bytes: &[u8]) -> bool {
        if self.purges().all(|purge| purge.secret.is_none()) {
            return false;
        }
        let is_in = |bytes: &[u8]| match str::from_utf8(bytes) {
            Ok(text) if !text.contains('\0') => !self.purged_secrets_in(bytes).is_empty(),
            _ => !self.purged_secrets_in(every_reading(bytes).as_bytes()).is_empty(),
        };
        let mut is_found = is_in(bytes);
        packed::each_part(bytes, |_, plain, _| is_found = is_found || is_in(plain));
        is_found
    }

    pub(crate) fn purged_secrets_in(&self, bytes: &[u8]) -> Vec<Range<usize>> {
        self.purges.secrets_in(bytes)
    }

    pub fn without_purged_secrets(&self, bytes: &[u8]) -> Vec<u8> {
        let mut masked = bytes.to_vec();
        self.purges.secrets_in(bytes).into_iter().for_each(|range| fill(&mut masked, range));
        masked
    }

    /// Masks `bytes` as the log has, if they are a copy of one of its blobs.
    pub(crate) fn mask_copy(&self, bytes: &mut [u8]) {
        self.purges.masks.apply(Hash::of(&*bytes), bytes);
    }

    pub fn refuse_purged(&self, bytes: &[u8], what: &str) -> Result<()> {
        let is_purged = || {
            self.holds_purged_secret(bytes) || self.shown(Hash::of(bytes)).is_ok_and(|shown| shown != Hash::of(bytes))
        };
        if !(self.has_purges() && is_purged()) {
            return Ok(());
        }
        let error = Error::new(
            Code::SensitiveContentDetected,
            format!("{what} holds text that was purged"),
            "Remove that text",
        );
        Err(error.with_details(serde_json::json!({"kinds": ["purged"]})))
    }

    /// The blob that has the bytes of `name` as they are now.
    pub(super) fn shown(&self, mut name: Hash) -> Result<Hash> {
        for _ in 0..MAX_STAND_INS {
            let stored = if self.was_masked(name) { self.stored_blob(name)? } else { None };
            let Some((_, shown)) = stored.as_deref().and_then(blob::stand_in) else { return Ok(name) };
            name = shown;
        }
        Err(self.store.damaged(format!("blob {} stands in for itself", name.short())))
    }

    pub(super) fn with_stand_ins(&self, mut transaction: Transaction<E>) -> Result<Transaction<E>> {
        for hash in transaction.body.events.iter_mut().take_while(|_| self.has_purges()).flat_map(E::blobs_mut) {
            *hash = self.shown(*hash)?;
        }
        Ok(transaction)
    }

    /// A record of those of `masks` that are new.
    pub(crate) fn purge_of(&self, masks: Masks) -> Result<Purge> {
        Ok(Purge::new(self.tip()?.vault.unwrap_or_default(), masks, &self.purges.masks))
    }

    /// Stages a purge. Its commit replaces the file.
    pub fn purge(&mut self, purge: &Purge) -> Result<()> {
        self.note_purge(purge.framed()?)?;
        self.apply_purges(None)
    }

    pub(super) fn note_purge(&mut self, framed: Vec<u8>) -> Result<()> {
        let id = Rc::make_mut(&mut self.purges).add(framed.clone());
        self.store.staged.purges.insert(id.ok_or_else(|| Error::internal("a purge cannot be read back"))?, framed);
        Ok(())
    }

    /// Extends every purge to the transactions from `from` on, and the `new` ones to all. Returns whether any bytes went.
    pub(super) fn purge_arrivals(&mut self, new: &[Hash], from: u64) -> Result<bool> {
        let mut has_new = !new.is_empty();
        for (id, (purge, _)) in &self.purges.clone().records {
            let from = if new.contains(id) { 0 } else { from };
            let further = if from < self.len() { E::purge_further(self, purge, from)? } else { None };
            if let Some(further) = further.filter(|further| further.blobs() > 0) {
                self.note_purge(further.framed()?)?;
                has_new = true;
            }
        }
        self.apply_purges((!has_new).then_some(from))?;
        Ok(self.store.staged.blobs_left.is_some())
    }

    /// With `only_from`, no record is new, so only later transactions can have brought bytes to mask.
    fn apply_purges(&mut self, only_from: Option<u64>) -> Result<()> {
        let names = match only_from {
            Some(from) => self.names_from(from)?.into_iter().filter(|name| self.was_masked(*name)).collect(),
            None => Vec::from_iter(self.purges.masks.blobs()),
        };
        let stand_ins = self.mask(names)?;
        if only_from.is_some() && stand_ins.is_empty() {
            return Ok(());
        }
        // The old bytes stay until here, since other blobs may be deltas against them.
        let (mut left, mut rows) = (self.names_from(0)?, Rows::new());
        for name in self.purges.masks.blobs().filter(|name| left.contains(name)).collect::<Vec<_>>() {
            let shown = stand_ins.get(&name).map_or_else(|| self.shown(name), |shown| Ok(*shown))?;
            // The stand-ins in between are about to go.
            if shown != name {
                rows.insert(name, blob::pack_stand_in(name, shown));
            }
            left.insert(shown);
        }
        self.rebase(&left, &mut rows)?;
        self.store.staged.blobs.extend(rows);
        self.store.staged.blobs.retain(|hash, _| left.contains(hash));
        self.store.staged.blobs_left = Some(left);
        self.recent.get_mut().clear();
        self.refold()
    }

    /// Stages the masked bytes of each of `names` that needs it, and returns their hashes by those names.
    fn mask(&mut self, names: Vec<Hash>) -> Result<HashMap<Hash, Hash>> {
        let (mut lines, mut stand_ins) = (self.purged_lines.take().unwrap_or_default(), HashMap::new());
        let mut by_version = Vec::new();
        for name in names {
            let stored = self.stored_blob(self.shown(name)?)?;
            by_version.push((stored.as_deref().and_then(Delta::of).map(|delta| (delta.version, delta.base)), name));
        }
        by_version.sort();
        // What each of the old blobs has become, so that the versions of a page stay deltas against each other.
        let mut successors = HashMap::new();
        for (link, name) in by_version {
            let Some(plain) = self.masked_further(name)? else { continue };
            let before = self.blob(name)?;
            let telling =
                self.purges.lines_of_sources(name, &before).filter(|line| TELLING_LINE_BYTES.contains(&line.len()));
            lines.extend(telling.take(MAX_PURGED_LINES.saturating_sub(lines.len())).map(Vec::from));
            let shown = Hash::of(&plain);
            if !self.holds_blob(shown)? {
                let link = link.and_then(|(version, base)| match successors.get(&base) {
                    Some(masked) => Some((version, *masked)),
                    None => (!self.was_masked(base)).then_some((version, base)),
                });
                let packed = self.packed_against(shown, &plain, link)?;
                self.store.staged.blobs.insert(shown, packed);
            }
            successors.insert(self.shown(name)?, shown);
            stand_ins.insert(name, shown);
        }
        self.purged_lines = Some(lines);
        Ok(stand_ins)
    }

    /// As a delta with this version and base, if there is one and it can be.
    fn packed_against(&self, hash: Hash, plain: &[u8], link: Option<(u32, Hash)>) -> Result<Vec<u8>> {
        let Some((version, base)) = link else { return blob::pack(hash, plain) };
        let delta = self.unpacked(base, &Rows::new())?.map(|bytes| delta::pack(hash, plain, version, base, &bytes));
        delta.transpose()?.flatten().map_or_else(|| blob::pack(hash, plain), Ok)
    }

    /// Adds to `rows`, which are the new stand-ins, each blob of `left` whose base is about to go, stored whole.
    fn rebase(&self, left: &HashSet<Hash>, rows: &mut Rows) -> Result<()> {
        let mut whole = Rows::new();
        for hash in left.iter().filter(|hash| !rows.contains_key(hash)) {
            let base = self.stored_blob(*hash)?.as_deref().and_then(Delta::of).map(|delta| delta.base);
            if base.is_some_and(|base| base != *PRIMER_NAME && (rows.contains_key(&base) || !left.contains(&base))) {
                whole.insert(*hash, blob::pack(*hash, &self.blob(*hash)?)?);
            }
        }
        rows.extend(whole);
        Ok(())
    }

    /// A transaction that shares a commit with a purge, and comes after it, keeps its blobs too.
    pub(super) fn spare_from_purge(&mut self, transaction: &Transaction<E>) -> Result<()> {
        if self.store.staged.blobs_left.is_some() {
            for name in transaction.content_blobs().into_iter().chain([transaction.header.body]) {
                let shown = self.shown(name)?;
                self.store.staged.blobs_left.get_or_insert_default().extend([name, shown]);
            }
        }
        Ok(())
    }

    fn names_from(&self, from: u64) -> Result<HashSet<Hash>> {
        let mut names = HashSet::new();
        for index in from..self.len() {
            let transaction = self.recorded(index)?;
            names.extend(transaction.content_blobs().into_iter().chain([transaction.header.body]));
        }
        Ok(names)
    }

    /// What `name` must become, if the log has it and it is not that yet.
    fn masked_further(&self, name: Hash) -> Result<Option<Vec<u8>>> {
        if self.stored_blob(name)?.is_none() {
            return Ok(None);
        }
        let (mut plain, mut applied) = (self.blob(name)?, HashSet::new());
        let mut hash = name;
        // What comes out may be bytes that another record masks under their own name.
        while applied.insert(hash) {
            self.purges.masks.apply(hash, &mut plain);
            hash = Hash::of(&plain);
        }
        Ok((hash != self.shown(name)?).then_some(plain))
    }

    /// A blob that still has bytes which a record masks.
    pub(super) fn unmasked(&self) -> Result<Option<Hash>> {
        for name in self.purges.masks.blobs() {
            if self.masked_further(name)?.is_some() {
                return Ok(Some(name));
            }
        }
        Ok(None)
    }
}
