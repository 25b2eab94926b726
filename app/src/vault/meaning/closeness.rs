//! What a reader does with the vectors. It embeds the few passages that have none, such as those of a hand edit, and never more.

use lore_engine::Result;
use lore_engine::text::counted;
use lore_inference::embed::Role;
use lore_projections::vectors::{Probe, Vector};
use lore_retrieval::{Closeness, Finder, Meaning};
use rustc_hash::FxHashMap;

use super::backlog::{Backlog, tell_of_backlog};
use super::{Vectors, tell_of_failure};

const MAX_EMBEDDED_BY_READER: usize = 24;

type ByKey<T> = FxHashMap<u64, T>;

impl Vectors<'_> {
    /// By key, what `take` makes of each vector. Also returns the keys of each segment's documents.
    pub(crate) fn read<T>(&self, finder: &Finder, take: impl Fn(Vector) -> T) -> Result<(ByKey<T>, Vec<Vec<u64>>)> {
        let mut taken = FxHashMap::default();
        taken.reserve(finder.segments.iter().map(|segment| segment.documents()).sum());
        let condition = self.file.read(|vector| _ = taken.insert(vector.key, take(vector)));
        let backlog = Backlog::of(finder, |key| taken.contains_key(&key))?;
        if condition.is_damaged && backlog.count > 0 {
            self.context
                .notice(format!("The vectors of {} were missing or damaged.", counted(backlog.count, "passage")));
        }
        if backlog.count > MAX_EMBEDDED_BY_READER {
            tell_of_backlog(self.context, backlog.count);
        } else if backlog.count > 0 {
            match self.records_of(&backlog.texts(finder, MAX_EMBEDDED_BY_READER)?) {
                Ok(records) => {
                    taken.extend(self.file.vectors_in(&records).flatten().map(|vector| (vector.key, take(vector))));
                    let _ = self.store(false, || self.file.append(&records));
                }
                Err(error) => tell_of_failure(self.context, &error),
            }
        }
        Ok((taken, backlog.keys))
    }
}

impl Meaning for Vectors<'_> {
    fn closeness_to(&self, question: &str, finder: &Finder) -> Result<Option<Closeness>> {
        let probe = match self.embedder().and_then(|embedder| embedder.embed(&[question], Role::Question)) {
            Ok(vectors) => Probe::of(&vectors.concat()),
            Err(error) => {
                tell_of_failure(self.context, &error);
                return Ok(None);
            }
        };
        let (by_key, keys) = self.read(finder, |vector| self.choice.scale.closeness(probe.cosine(&vector)))?;
        let of_segment = |keys: Vec<u64>| keys.iter().map(|key| by_key.get(key).copied()).collect();
        Ok((!by_key.is_empty()).then(|| keys.into_iter().map(of_segment).collect()))
    }
}
