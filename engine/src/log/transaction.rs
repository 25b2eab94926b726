//! A transaction as it is stored: a header, whose hash is its id, and a body blob.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Layout, Log, Purge, Store};
use crate::{Hash, Result, Timestamp, TransactionKind};

/// The oldest format of transaction that is read.
pub const OLDEST_FORMAT: u32 = 5;
/// The format of the transactions that this release writes to a vault.
pub const NEWEST_FORMAT: u32 = 6;

/// The events of one log, and how they change its state tables.
pub trait Event: Clone {
    /// The shape in which an event is stored.
    type Stored: Serialize + DeserializeOwned;
    /// Where that shape has free text.
    const LAYOUT: Layout;
    /// Raise it whenever a state row changes shape or meaning: stores then refold.
    const STATE_VERSION: u64;

    /// `log` holds all that the event follows, so a stored shape may leave out what an earlier event said.
    fn to_stored(&self, log: &Log<Self>) -> Result<Self::Stored>;

    fn from_stored(stored: Self::Stored, log: &Log<Self>) -> Result<Self>;

    /// The oldest format that has this event.
    fn format(&self) -> u32 {
        OLDEST_FORMAT
    }

    /// The content blobs that this event names.
    fn blobs(&self) -> Vec<Hash>;

    /// Each blob of `events`, with one that it may share much with. That is in `log`, or earlier in this list.
    fn likes(_log: &Log<Self>, events: &[Self]) -> Result<Vec<(Hash, Option<Hash>)>> {
        Ok(events.iter().flat_map(Self::blobs).map(|blob| (blob, None)).collect())
    }

    /// An earlier transaction whose events say much that these repeat.
    fn earlier_like(_events: &[Self]) -> Option<Hash> {
        None
    }

    /// Lets the names of those blobs be changed. Only a log that can be purged needs it.
    fn blobs_mut(&mut self) -> Vec<&mut Hash> {
        Vec::new()
    }

    /// What `purge` also covers among the transactions that arrived at `from` or later, which its maker may not have had.
    fn purge_further(_log: &Log<Self>, _purge: &Purge, _from: u64) -> Result<Option<Purge>> {
        Ok(None)
    }

    /// Whether a transaction from elsewhere may hold this event: its names must be safe to use as paths.
    fn is_well_formed(&self) -> bool {
        true
    }

    /// Whether all that a transaction from elsewhere refers to is in `log`, as it must be once its parents are.
    fn is_grounded(_log: &Log<Self>, _events: &[Self]) -> Result<bool> {
        Ok(true)
    }

    /// Applies a transaction. It never refuses; an error means that the store is damaged.
    fn fold(state: &mut Store, transaction: &Transaction<Self>) -> Result<()>;
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Header {
    pub format: u32,
    pub vault: Hash,
    pub parents: Vec<Hash>,
    pub clock: u64,
    pub time: Timestamp,
    pub device: u64,
    pub body: Hash,
}

impl Header {
    /// Reads the version alone, since the rest of a newer header may have any shape.
    pub(crate) fn format_of(bytes: &[u8]) -> Option<u32> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        rmp_serde::from_slice::<Versioned>(bytes).ok().map(|header| header.format)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Command,
    #[serde(rename = "capture")]
    HandEdit,
    Settlement,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Body<E> {
    pub actor: String,
    pub origin: Origin,
    pub salt: Hash,
    pub batch: Option<u64>,
    pub kind: TransactionKind,
    pub summary: String,
    pub events: Vec<E>,
}

#[derive(Clone, Debug)]
pub struct Transaction<E> {
    pub id: Hash,
    pub header: Header,
    pub body: Body<E>,
}

impl<E: Event> Transaction<E> {
    pub fn position(&self) -> Position {
        Position { clock: self.header.clock, id: self.id }
    }

    /// The blobs that its events name, each once.
    pub fn content_blobs(&self) -> Vec<Hash> {
        let mut blobs: Vec<Hash> = self.body.events.iter().flat_map(E::blobs).collect();
        blobs.sort();
        blobs.dedup();
        blobs
    }
}

/// A transaction's place in the one order that every device agrees on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Position {
    pub clock: u64,
    pub id: Hash,
}

impl Position {
    /// Bytes that sort as positions do.
    pub(crate) fn key(&self) -> Vec<u8> {
        [&self.clock.to_be_bytes()[..], &self.id.0].concat()
    }
}

/// Who writes, where and when. The engine has no clock or randomness but this.
#[derive(Clone, Debug)]
pub struct Stamp {
    pub actor: String,
    pub device: u64,
    pub time: Timestamp,
    pub salt: Hash,
    pub batch: Option<u64>,
}

impl Stamp {
    /// The stamp of a transaction that follows from this one, in the same command.
    pub fn next(&self) -> Self {
        Self { salt: Hash::of(self.salt), ..self.clone() }
    }
}

/// A decided transaction that is not in the log yet.
pub struct Draft<E> {
    pub stamp: Stamp,
    pub origin: Origin,
    pub kind: TransactionKind,
    pub summary: String,
    pub events: Vec<E>,
    pub blobs: BTreeMap<Hash, Vec<u8>>,
}

impl<E> Draft<E> {
    pub fn new(stamp: Stamp, kind: TransactionKind, summary: impl Into<String>) -> Self {
        let (events, blobs) = Default::default();
        Self { stamp, origin: Origin::Command, kind, summary: summary.into(), events, blobs }
    }

    pub fn add_blob(&mut self, bytes: impl Into<Vec<u8>>) -> Hash {
        let bytes = bytes.into();
        let hash = Hash::of(&bytes);
        self.blobs.insert(hash, bytes);
        hash
    }
}
