//! Where two passages speak of the same thing and answer as well, the newer comes first.

use crate::Passage;
use crate::alike::{share_a_subject, telling_terms};
use crate::weights::WEIGHTS;

/// Only so many of the best are compared.
const COMPARED: usize = 8;

/// `passages` are in order, best first.
pub(crate) fn newer_first(mut passages: Vec<Passage>) -> Vec<Passage> {
    for later in 1..passages.len().min(COMPARED) {
        let (new, terms) = (&passages[later], std::cell::LazyCell::new(|| telling_terms(&passages[later].body)));
        let overtakes = |old: &Passage| {
            new.time > old.time
                && !new.is_replaced
                && new.review.is_none()
                && new.coverage >= old.coverage - 0.01
                && new.score >= old.score * WEIGHTS.worth_dating
                && share_a_subject(&terms, &telling_terms(&old.body))
        };
        if let Some(place) = passages[..later].iter().position(overtakes) {
            passages[later].score = passages[place].score;
            passages[place..=later].rotate_right(1);
        }
    }
    passages
}
