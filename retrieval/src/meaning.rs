//! Adds to a ranking how close each passage is to the question in meaning.

use lore_engine::Result;

use crate::tally::{Census, PassageTally};
use crate::weights::WEIGHTS;
use crate::{Finder, Ranking};

/// For each document of each segment, if it has a vector. It is 0 for a text on another subject, and 1 for a usual answer.
pub type Closeness = Vec<Vec<Option<f32>>>;

/// A model, with the vectors of the passages.
pub trait Meaning {
    /// `None` if it cannot tell, so that only words count.
    fn closeness_to(&self, question: &str, finder: &Finder) -> Result<Option<Closeness>>;
}

impl Ranking<'_> {
    /// The share of the question's words that would be as good a sign of an answer.
    pub(crate) fn as_coverage(&self, closeness: f32) -> f32 {
        let slope = (WEIGHTS.medium - WEIGHTS.low) / (WEIGHTS.close - WEIGHTS.near);
        let beyond_language = closeness - WEIGHTS.same_language * self.known_share;
        (WEIGHTS.low + (beyond_language - WEIGHTS.near) * slope).clamp(0.0, 1.0)
    }

    pub(crate) fn weigh_meaning(&mut self, census: &Census) -> Result<()> {
        let Some((meaning, sense)) = self.finder.meaning.zip(self.query.sense.as_deref()) else { return Ok(()) };
        let Some(closeness) = meaning.closeness_to(sense, self.finder)? else { return Ok(()) };
        let covered = self.segments.iter().flat_map(|tallies| &tallies.passages).map(|tally| tally.covered);
        // Where no passage has much of the question, its words are met by chance.
        self.trust_in_words = Some(covered.fold(0.0, f32::max) / self.whole_coverage);
        for (tallies, closeness) in self.segments.iter_mut().zip(closeness) {
            let segment = tallies.segment;
            tallies.closeness = vec![None; segment.documents()];
            for (number, group) in segment.groups().enumerate() {
                let of = |doc: usize| group.contains(&doc).then(|| closeness[doc]).flatten();
                let closest = group.clone().filter_map(of).fold(0.0, f32::max);
                for (doc, own) in group.clone().filter_map(|doc| Some((doc, of(doc)?))) {
                    // A reply or a step often names nothing itself, and means what stands around it.
                    let lent = |other: usize, share: f32| of(other).map_or(0.0, |other| share * (other - own).max(0.0));
                    let before = if segment.asks(doc - 1) { WEIGHTS.close_question } else { WEIGHTS.close_before };
                    let in_place = own + lent(doc - 1, before).max(lent(doc + 1, WEIGHTS.close_after));
                    let in_file = in_place + WEIGHTS.close_file * (closest - in_place);
                    if in_file > 0.0 || tallies.of_passage(doc).is_some() {
                        tallies.passage_mut(doc, number, census);
                        tallies.closeness[doc] = Some(in_file.max(0.0));
                    }
                }
            }
        }
        Ok(())
    }

    /// A passage that has no vector yet is taken to be as close as its words make likely.
    pub(crate) fn closeness_of(&self, segment: usize, tally: &PassageTally) -> f32 {
        let by_words = || self.trust_in_words.map_or(0.0, |_| tally.covered / self.whole_coverage);
        self.segments[segment].closeness_of(tally.doc as usize).unwrap_or_else(by_words)
    }
}
