//! Purge records as they are stored. They only ever add ranges, so any set of them combines by union.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::letters::Alphabet;
use crate::log::{Header, Layout, Store, frame, strings};
use crate::{Error, Hash, Result, SourceId};

/// Of a purge record. A record of any other format is from a newer release.
const RECORD_FORMAT: u32 = 5;
/// Purged bytes become this one, which is legal in a path, in YAML, in Markdown and in any encoding.
pub const FILLER: u8 = b'x';

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Purge {
    format: u32,
    pub(crate) vault: Hash,
    masks: Vec<Mask>,
    pub(crate) secret: Option<Fingerprint>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) letters: Option<LettersPrint>,
    pub source: Option<SourceId>,
    /// The transaction that announced it. What follows that is not the source's purged past.
    pub(crate) transaction: Option<Hash>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Mask {
    blob: Hash,
    ranges: Vec<(u32, u32)>,
}

/// It holds enough to know a secret when it is met again, and too little to give the secret away.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Fingerprint {
    length: u32,
    /// Rules out most places without hashing them.
    sum: u8,
    salt: Hash,
    hash: Hash,
}

/// A fingerprint of a secret's letters alone, which finds the secret in any other form.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct LettersPrint {
    pub print: Fingerprint,
    pub alphabet: Alphabet,
    pub stops: u32,
}

impl Fingerprint {
    pub(crate) fn of(secret: &[u8], salt: Hash) -> Self {
        Self { length: secret.len() as u32, sum: sum(secret), salt, hash: keyed(salt, secret) }
    }

    pub(crate) fn find<'a>(&'a self, bytes: &'a [u8]) -> impl Iterator<Item = Range<usize>> + 'a {
        let length = (self.length as usize).max(1);
        let mut rest = sum(&bytes[..bytes.len().min(length - 1)]);
        bytes.windows(length).enumerate().filter_map(move |(start, window)| {
            let whole = rest.wrapping_add(window[length - 1]);
            rest = whole.wrapping_sub(window[0]);
            (whole == self.sum && keyed(self.salt, window) == self.hash).then_some(start..start + length)
        })
    }
}

fn sum(bytes: &[u8]) -> u8 {
    bytes.iter().fold(0, |sum, byte| sum.wrapping_add(*byte))
}

fn keyed(salt: Hash, bytes: &[u8]) -> Hash {
    Hash(*blake3::keyed_hash(&salt.0, bytes).as_bytes())
}

/// Byte ranges of blobs, each blob's in order and apart.
#[derive(Clone, Default)]
pub(crate) struct Masks(HashMap<Hash, Vec<(u32, u32)>>);

impl Masks {
    pub(crate) fn add(&mut self, blob: Hash, ranges: impl IntoIterator<Item = Range<usize>>) {
        let added = ranges.into_iter().filter(|range| !range.is_empty());
        let mut added = added.map(|range| (range.start as u32, range.end as u32)).peekable();
        if added.peek().is_some() {
            let ranges = self.0.entry(blob).or_default();
            ranges.extend(added);
            ranges.sort_unstable();
            ranges.dedup_by(|next, last| {
                let touches = next.0 <= last.1;
                if touches {
                    last.1 = last.1.max(next.1);
                }
                touches
            });
        }
    }

    pub(super) fn blobs(&self) -> impl Iterator<Item = Hash> {
        self.0.keys().copied()
    }

    pub(crate) fn has(&self, blob: Hash) -> bool {
        self.0.contains_key(&blob)
    }

    /// Overwrites `blob`'s ranges in `bytes`. Line breaks stay, so locators do.
    pub(crate) fn apply(&self, blob: Hash, bytes: &mut [u8]) {
        for (start, end) in self.0.get(&blob).into_iter().flatten() {
            fill(bytes, *start as usize..*end as usize);
        }
    }

    fn covers(&self, blob: Hash, (start, end): (u32, u32)) -> bool {
        let ranges = self.0.get(&blob).map_or(&[][..], Vec::as_slice);
        ranges[..ranges.partition_point(|range| range.0 <= start)].last().is_some_and(|range| end <= range.1)
    }
}

pub(crate) fn fill(bytes: &mut [u8], range: Range<usize>) {
    let within = bytes.iter_mut().take(range.end).skip(range.start);
    within.filter(|byte| !b"\r\n".contains(byte)).for_each(|byte| *byte = FILLER);
}

impl Purge {
    /// A record of those of `masks` that `known` lacks.
    pub(super) fn new(vault: Hash, masks: Masks, known: &Masks) -> Self {
        let masks = BTreeMap::from_iter(masks.0).into_iter().filter_map(|(blob, mut ranges)| {
            ranges.retain(|range| !known.covers(blob, *range));
            (!ranges.is_empty()).then_some(Mask { blob, ranges })
        });
        Self {
            format: RECORD_FORMAT,
            vault,
            masks: masks.collect(),
            secret: None,
            letters: None,
            source: None,
            transaction: None,
        }
    }

    pub fn blobs(&self) -> usize {
        self.masks.len()
    }

    /// Returns `None` if the payload is not a record of this format.
    pub(in crate::log) fn read(payload: &[u8]) -> Option<Self> {
        rmp_serde::from_slice(payload).ok().filter(|_| Header::format_of(payload) == Some(RECORD_FORMAT))
    }

    pub(super) fn framed(&self) -> Result<Vec<u8>> {
        let mut framed = Vec::new();
        frame::write(&mut framed, frame::PURGE, &[&rmp_serde::to_vec_named(self).map_err(Error::internal)?]);
        Ok(framed)
    }
}

/// All the purges of a log.
#[derive(Clone, Default)]
pub(in crate::log) struct Purges {
    /// Each record with its frame, by the hash of its payload.
    pub records: BTreeMap<Hash, (Purge, Vec<u8>)>,
    pub masks: Masks,
    pub digest: Hash,
}

impl Purges {
    pub(in crate::log) fn stored(store: &Store) -> Result<Self> {
        let mut purges = Self::default();
        for framed in store.database.purges()? {
            purges.add(framed).ok_or_else(|| store.damaged("a purge record fails its checksum"))?;
        }
        Ok(purges)
    }

    /// The record's id, unless `framed` is not one.
    pub(super) fn add(&mut self, framed: Vec<u8>) -> Option<Hash> {
        let payload = frame::read(&framed).filter(|frame| frame.kind == frame::PURGE)?.payload;
        let (id, purge) = (Hash::of(payload), Purge::read(payload)?);
        for Mask { blob, ranges } in &purge.masks {
            self.masks.add(*blob, ranges.iter().map(|(start, end)| *start as usize..*end as usize));
        }
        if self.records.insert(id, (purge, framed)).is_none() {
            self.digest = self.digest ^ id;
        }
        Some(id)
    }

    /// The blobs of which some record's every range is filled in `bytes`.
    pub(super) fn filled_in<'a>(&'a self, bytes: &'a [u8]) -> impl Iterator<Item = Hash> + 'a {
        let is_filled = |(start, end): &(u32, u32)| {
            let within = bytes.get(*start as usize..*end as usize);
            within.is_some_and(|within| within.iter().all(|byte| [FILLER, b'\r', b'\n'].contains(byte)))
        };
        let masks = self.records.values().flat_map(|(purge, _)| &purge.masks);
        masks.filter(move |mask| mask.ranges.iter().all(is_filled)).map(|mask| mask.blob)
    }

    /// Where `bytes` hold a secret that was purged.
    pub(super) fn secrets_in(&self, bytes: &[u8]) -> Vec<Range<usize>> {
        let purges = || self.records.values().map(|(purge, _)| purge);
        let mut found: Vec<_> =
            purges().flat_map(|purge| &purge.secret).flat_map(|secret| secret.find(bytes)).collect();
        for alphabet in [Alphabet::Letters, Alphabet::Punctuation] {
            let prints: Vec<_> =
                purges().flat_map(|purge| &purge.letters).filter(|of| of.alphabet == alphabet).collect();
            let search = |letters: &str| {
                prints.iter().flat_map(|of| of.print.find(letters.as_bytes()).map(|span| (span, of.stops))).collect()
            };
            if !prints.is_empty() {
                found.extend(alphabet.find(bytes, search));
            }
        }
        found
    }

    /// The lines that the purge of a source takes from `plain`, the bytes of `blob`.
    pub(super) fn lines_of_sources<'a>(&'a self, blob: Hash, plain: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
        let of_sources = self.records.values().filter(|(purge, _)| purge.source.is_some());
        let masks = of_sources.filter_map(move |(purge, _)| {
            purge.masks.binary_search_by_key(&blob, |mask| mask.blob).ok().map(|at| &purge.masks[at])
        });
        let taken =
            masks.flat_map(|mask| &mask.ranges).filter_map(|(start, end)| plain.get(*start as usize..*end as usize));
        taken.flat_map(|taken| taken.split(|byte| *byte == b'\n')).map(<[u8]>::trim_ascii)
    }

    /// Masks a new body's own words, such as its actor, which no one could reword. Returns whether it had to.
    pub(in crate::log) fn mask_body(&self, body: &mut [u8], layout: Layout) -> bool {
        if self.secrets_in(body).is_empty() {
            return false;
        }
        let found = strings::found_in(body, layout, |text| self.secrets_in(text));
        found.into_iter().for_each(|range| fill(body, range));
        true
    }
}
