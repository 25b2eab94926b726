//! A word counts a little in the passages around the one that has it.

use std::ops::Range;

use lore_projections::search::Segment;

use crate::weights::WEIGHTS;

/// The furthest that [`each_neighbour`] has a weight for.
const REACH: usize = 2;

/// What one word counts in the passages of one page or source. A common word reaches each of them several times, and
/// summing that here is much quicker than in their tallies.
#[derive(Default)]
pub(crate) struct Spread {
    pub group: usize,
    first: usize,
    /// From the passage `first` on, each with whether it has the word itself.
    counts: Vec<(f32, bool)>,
    total: f32,
}

impl Spread {
    /// The passages must come in order.
    #[inline]
    pub(crate) fn add(&mut self, segment: &Segment, doc: usize, group: usize, count: f32) {
        if self.counts.is_empty() {
            (self.group, self.first) = (group, doc.saturating_sub(REACH));
        }
        self.total += count;
        self.counts.resize(doc + REACH + 1 - self.first, (0.0, false));
        let (own, is_own) = &mut self.counts[doc - self.first];
        (*own, *is_own) = (*own + count, true);
        let to_next = if segment.asks(doc) { WEIGHTS.question_before } else { WEIGHTS.before };
        each_neighbour(doc, segment.group(group), [WEIGHTS.after, to_next], |other, weight| {
            self.counts[other - self.first].0 += weight * count;
        });
    }

    /// How often they have the word in all.
    pub(crate) fn total(&self) -> f32 {
        self.total
    }

    /// Each passage that was reached, its count, and whether it has the word itself. This is then empty.
    pub(crate) fn take(&mut self) -> impl Iterator<Item = (usize, f32, bool)> {
        self.total = 0.0;
        let all = (self.first..).zip(self.counts.drain(..));
        all.filter(|(_, (count, _))| *count > 0.0).map(|(doc, (count, is_own))| (doc, count, is_own))
    }
}

/// Visits the passages around `doc`, with `weights` for the one just before it and the one just after.
#[inline]
pub(crate) fn each_neighbour(doc: usize, group: Range<usize>, weights: [f32; 2], mut visit: impl FnMut(usize, f32)) {
    let around = [
        (doc.wrapping_sub(REACH), WEIGHTS.two_away),
        (doc - 1, weights[0]),
        (doc + 1, weights[1]),
        (doc + REACH, WEIGHTS.two_away),
    ];
    for (other, weight) in around {
        if group.start < other && other < group.end {
            visit(other, weight);
        }
    }
}
