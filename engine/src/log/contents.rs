//! Reading a log's blobs, and choosing the form in which each is stored: whole, or as a delta.

use std::collections::BTreeMap;

use super::delta::{self, Delta, MAX_CHAIN, PRIMER, PRIMER_NAME};
use super::{Event, Log, Transaction, blob};
use crate::{Error, Hash, Result};

/// A shorter blob gains less from a base than naming one costs.
const MIN_DELTA_BYTES: usize = 200;
/// A longer body repeats more of the last one on its page than of the primer.
const LONG_BODY_BYTES: usize = 4 << 10;

/// The stored forms of blobs, by their names.
pub(super) type Rows = BTreeMap<Hash, Vec<u8>>;

impl<E: Event> Log<E> {
    pub fn blob(&self, hash: Hash) -> Result<Vec<u8>> {
        let hash = self.shown(hash)?;
        let plain = self.unpacked(hash, &Rows::new())?;
        plain.ok_or_else(|| self.store.damaged(format!("blob {} is missing or fails its checksum", hash.short())))
    }

    pub fn text(&self, hash: Hash) -> Result<String> {
        String::from_utf8(self.blob(hash)?)
            .map_err(|_| self.store.damaged(format!("blob {} is not text", hash.short())))
    }

    pub(super) fn stored_blob(&self, hash: Hash) -> Result<Option<Vec<u8>>> {
        self.stored_among(hash, &Rows::new())
    }

    /// `more` are about to be staged.
    fn stored_among(&self, hash: Hash, more: &Rows) -> Result<Option<Vec<u8>>> {
        let staged = more.get(&hash).or_else(|| self.store.staged.blobs.get(&hash));
        staged.map_or_else(|| self.store.database.blob(hash), |frames| Ok(Some(frames.clone())))
    }

    /// Exactly the bytes that have this hash, if they are whole in the log or in `more`.
    pub(super) fn unpacked(&self, hash: Hash, more: &Rows) -> Result<Option<Vec<u8>>> {
        let (mut deltas, mut next) = (Vec::new(), hash);
        let mut plain = loop {
            if next == *PRIMER_NAME {
                break PRIMER.to_vec();
            }
            let Some(stored) = self.stored_among(next, more)?.filter(|_| deltas.len() < MAX_CHAIN) else {
                return Ok(None);
            };
            match Delta::of(&stored).map(|delta| delta.base) {
                Some(base) => next = base,
                None => match blob::unpack(next, &stored)? {
                    Some(whole) => break whole,
                    None => return Ok(None),
                },
            }
            deltas.push(stored);
        };
        for delta in deltas.iter().rev().filter_map(|stored| Delta::of(stored)) {
            let Some(next) = delta.apply_to(&plain)? else { return Ok(None) };
            plain = next;
        }
        Ok((deltas.is_empty() || Hash::of(&plain) == hash).then_some(plain))
    }

    /// The stored form of `plain`, as the next version of `like` if it has one. `known` are bytes that need no reading.
    pub(super) fn packed(
        &self,
        hash: Hash,
        plain: &[u8],
        like: Option<Hash>,
        more: &Rows,
        known: &Rows,
    ) -> Result<Vec<u8>> {
        let like = like.filter(|_| (MIN_DELTA_BYTES..=delta::MAX_BYTES).contains(&plain.len()));
        let Some(mut base) = like.map(|like| self.shown(like)).transpose()? else { return blob::pack(hash, plain) };
        let link_of = |hash| {
            let stored = self.stored_among(hash, more)?;
            Ok::<_, Error>(stored.as_deref().and_then(Delta::of).map(|delta| (delta.version, delta.base)))
        };
        let mut link = link_of(base)?;
        let version = link.map_or(1, |(version, _)| version.saturating_add(1));
        for _ in 0..MAX_CHAIN {
            let Some((_, earlier)) = link.filter(|(its, _)| *its > delta::base_version(version)) else { break };
            (base, link) = (earlier, link_of(earlier)?);
        }
        let is_stored = self.stored_among(base, more)?.is_some_and(|stored| blob::stand_in(&stored).is_none());
        let packed = match known.get(&base).filter(|_| is_stored) {
            Some(bytes) => delta::pack(hash, plain, version, base, bytes)?,
            None => self
                .unpacked(base, more)?
                .map(|bytes| delta::pack(hash, plain, version, base, &bytes))
                .transpose()?
                .flatten(),
        };
        packed.map_or_else(|| blob::pack(hash, plain), Ok)
    }

    /// Adds to `rows` each blob of `transaction` that is in `plain` and is not stored yet.
    pub(super) fn pack_all(&self, transaction: &Transaction<E>, plain: &Rows, rows: &mut Rows) -> Result<()> {
        let Transaction { header, body, .. } = transaction;
        let mut likes = E::likes(self, &body.events)?;
        let is_long = plain.get(&header.body).is_some_and(|body| body.len() > LONG_BODY_BYTES);
        let earlier = if is_long { E::earlier_like(&body.events) } else { None };
        let earlier = earlier.map(|id| self.arrival_of(id)).transpose()?.flatten().map(|index| self.header(index));
        likes.push((header.body, Some(earlier.transpose()?.map_or(*PRIMER_NAME, |(_, header)| header.body))));
        for (hash, like) in likes {
            if let Some(bytes) = plain.get(&hash)
                && self.stored_among(hash, rows)?.is_none()
            {
                // An older release must still be able to read what it could before.
                let like = like.filter(|_| header.format > super::OLDEST_FORMAT);
                rows.insert(hash, self.packed(hash, bytes, like, rows, plain)?);
            }
        }
        Ok(())
    }
}
