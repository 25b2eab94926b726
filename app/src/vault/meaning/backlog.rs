//! The passages that have no vector yet, and the job that embeds them.

use std::path::Path;

use lore_engine::text::counted;
use lore_engine::{Code, Error, Result};
use lore_projections::search::{NO_KEY, texts_to_embed, touched_since};
use lore_retrieval::Finder;
use rustc_hash::FxHashSet;

use super::Vectors;
use crate::context::Context;
use crate::vault::Snapshot;

/// So many texts are read from one snapshot, which is closed before they are embedded.
const TEXTS_READ: usize = 16_384;
/// So many vectors are stored at a time, so that little is lost to Ctrl-C.
const VECTORS_STORED: usize = 128;
/// A write also embeds what others left, if that is no more than this.
const MAX_LEFT_BY_OTHERS: usize = 256;
/// The vectors of text that is gone are kept for an undo, until they outnumber the rest by this.
const MAX_SPARE_VECTORS: usize = 8192;

pub(super) struct Backlog {
    /// Of each document of each segment.
    pub keys: Vec<Vec<u64>>,
    /// For each segment, the documents that wait. Of those with the same text, only one does.
    waiting: Vec<Vec<usize>>,
    pub count: usize,
}

/// Of all the passages, how many different texts have a vector, and how many wait for one.
#[derive(Default)]
pub(crate) struct Progress {
    pub embedded: usize,
    pub waiting: usize,
}

impl Backlog {
    pub(super) fn of(finder: &Finder, has_vector: impl Fn(u64) -> bool) -> Result<Self> {
        let keys: Vec<Vec<u64>> = finder.segments.iter().map(|segment| segment.vector_keys()).collect::<Result<_>>()?;
        let mut seen = FxHashSet::default();
        let mut waits = |key: u64| key != NO_KEY && !has_vector(key) && seen.insert(key);
        let waiting = keys.iter().map(|keys| (0..keys.len()).filter(|doc| waits(keys[*doc])).collect()).collect();
        Ok(Self { keys, waiting, count: seen.len() })
    }

    /// The first `limit` texts, each with its key.
    pub(super) fn texts(&self, finder: &Finder, limit: usize) -> Result<Vec<(u64, String)>> {
        let mut texts = Vec::new();
        for ((segment, keys), docs) in finder.segments.iter().zip(&self.keys).zip(&self.waiting) {
            let docs = &docs[..docs.len().min(limit - texts.len())];
            texts.extend(docs.iter().map(|doc| keys[*doc]).zip(texts_to_embed(finder.log, segment, docs)?));
        }
        Ok(texts)
    }

    /// Leaves only what the transactions from `from` onwards have touched, if the rest is much.
    fn keep_touched(&mut self, finder: &Finder, from: u64) -> Result<()> {
        let touched = touched_since(finder.log, finder.segments, from)?;
        let own: FxHashSet<u64> =
            touched.iter().zip(&self.keys).flat_map(|(docs, keys)| docs.iter().map(|doc| keys[*doc])).collect();
        let mut waiting = self.waiting.clone();
        waiting.iter_mut().zip(&self.keys).for_each(|(docs, keys)| docs.retain(|doc| own.contains(&keys[*doc])));
        let count = waiting.iter().map(Vec::len).sum();
        if self.count - count > MAX_LEFT_BY_OTHERS {
            (self.waiting, self.count) = (waiting, count);
        }
        Ok(())
    }
}

pub(super) fn tell_of_backlog(context: &Context, count: usize) {
    let passages = counted(count, "passage");
    context.notice(format!("Until `lore embed` has finished, {passages} can be found by words only."));
}

impl Vectors<'_> {
    /// Also drops what is damaged, and the spare vectors if they are too many.
    fn backlog(&self, finder: &Finder, tidies: bool) -> Result<(Backlog, Progress)> {
        let mut stored = FxHashSet::default();
        let condition = self.file.read(|vector| _ = stored.insert(vector.key));
        let backlog = Backlog::of(finder, |key| stored.contains(&key))?;
        let mut live: FxHashSet<u64> =
            backlog.keys.iter().flatten().copied().filter(|key| stored.contains(key)).collect();
        let progress = Progress { embedded: live.len(), waiting: backlog.count };
        let has_too_many = condition.records > 2 * live.len() + MAX_SPARE_VECTORS;
        if tidies && (condition.is_damaged || has_too_many) {
            self.store(true, || self.file.retain(|key| !has_too_many || live.remove(&key)))?;
        }
        Ok((backlog, progress))
    }

    pub(crate) fn progress(&self, finder: &Finder) -> Result<Progress> {
        self.backlog(finder, false).map(|(_, progress)| progress)
    }
}

/// Embeds every passage that waits, or those of the transactions from `from` onwards. `tell` hears how many are done, of how many.
pub(crate) fn embed_backlog(
    context: &Context,
    root: &Path,
    from: Option<u64>,
    tell: &dyn Fn(usize, usize),
) -> Result<Progress> {
    let (mut done, mut attempts) = (0, 0..3);
    'rounds: loop {
        let vault = Snapshot::open_at(context, root)?;
        let Some(vectors) = vault.vectors() else { return Ok(Progress::default()) };
        let (texts, count, before) = vault.find(|finder| {
            let (mut backlog, progress) = vectors.backlog(finder, true)?;
            from.map(|from| backlog.keep_touched(finder, from)).transpose()?;
            Ok((backlog.texts(finder, TEXTS_READ)?, backlog.count, progress))
        })?;
        drop(vault);
        let total = done + count;
        for texts in texts.chunks(VECTORS_STORED) {
            tell(done, total);
            let records = vectors.records_of(texts)?;
            if !vectors.store(true, || vectors.file.append(&records))? {
                let cause = "a purge or another `lore embed` keeps changing what is to be embedded";
                attempts
                    .next()
                    .ok_or_else(|| Error::new(Code::Conflict, cause, "Let it finish, and run `lore embed`"))?;
                continue 'rounds;
            }
            done += texts.len();
        }
        if done == total {
            let progress = Progress { embedded: before.embedded + count, waiting: before.waiting - count };
            if progress.waiting > 0 {
                tell_of_backlog(context, progress.waiting);
            }
            return Ok(progress);
        }
    }
}
