//! Chooses among the ranked passages: the best few, how sure they are, and those to quote.

use lore_engine::Result;
use lore_projections::search::Class;
use serde::Serialize;

use crate::alike::{share_a_subject, telling_terms};
use crate::rank::Address;
use crate::weights::WEIGHTS;
use crate::{Passage, Ranking};

const MAX_QUOTED: usize = 6;
/// An answer takes no further passage once it is this long.
const ANSWER_BYTES: usize = 1000;
const MAX_QUOTE_BYTES: usize = 700;
/// How many of the best passages confidence is judged by.
const JUDGED: usize = 5;
const MAX_FACTS_WEIGHED: usize = 16;

/// It is a label and never a filter. `None` means that the question is off the vault's subject.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Confidence {
    None,
    Low,
    Medium,
    High,
}

impl Confidence {
    /// From the largest share of the question's words, by rarity, that any one of the best passages has, or its like in meaning.
    pub fn of(passages: &[Passage]) -> Self {
        Self::at(passages.iter().take(JUDGED).map(|passage| passage.coverage).fold(0.0, f32::max))
    }

    pub fn at(coverage: f32) -> Self {
        let levels = [(WEIGHTS.high, Self::High), (WEIGHTS.medium, Self::Medium), (WEIGHTS.low, Self::Low)];
        levels.into_iter().find(|(least, _)| coverage >= *least).map_or(Self::None, |(_, level)| level)
    }
}

/// Whether a page has as much of the question as the best of `passages` does.
pub fn is_answered_on_a_page(passages: &[Passage]) -> bool {
    let as_much = |passage: &Passage| passage.page.is_some() && passage.coverage >= passages[0].coverage;
    passages.is_empty() || passages.iter().take(JUDGED).any(as_much)
}

/// So many candidates are gathered before the worst are first let go.
const MIN_ROOM: usize = 1024;

/// Keeps at least the `count` best, with all that tie with them. Returns the least score, if it had more to choose from.
fn keep_best(scored: &mut Vec<(f32, Address, usize)>, count: usize) -> Option<f32> {
    let least = (count < scored.len()).then(|| scored.select_nth_unstable_by(count, |a, b| b.0.total_cmp(&a.0)).1.0)?;
    scored.retain(|(score, ..)| *score >= least);
    Some(least)
}

impl Ranking<'_> {
    /// At most `limit`, best first.
    pub fn passages(&self, limit: usize) -> Result<Vec<Passage>> {
        self.best_passages(limit, 0.0, |_| true)
    }

    /// Enough of the best to judge confidence by.
    pub fn leading_passages(&self) -> Result<Vec<Passage>> {
        self.passages(JUDGED)
    }

    /// Only those that are a source's own words, and worth giving beside the best of all. No page is read that could only give its own.
    pub fn passages_of_sources(&self, limit: usize, best_score: f32) -> Result<Vec<Passage>> {
        let mut passages = self.best_passages(limit, best_score * WEIGHTS.worth_packing, |[head, own]| {
            head == Class::Source || own == Class::Quotation
        })?;
        passages.retain(Passage::is_of_source);
        Ok(passages)
    }

    fn best_passages(&self, limit: usize, least: f32, is_wanted: fn([Class; 2]) -> bool) -> Result<Vec<Passage>> {
        // Some will turn out to be repeats, or overruled.
        let mut count = limit + limit / 2 + 8;
        loop {
            let candidates = self.candidates(count, least, is_wanted)?;
            let is_all = candidates.len() < count;
            let mut passages = self.read_all(candidates)?;
            if is_all || 2 * passages.len() >= limit || count > 16 * limit {
                passages.truncate(limit);
                return Ok(passages);
            }
            count *= 4;
        }
    }

    /// The remembered facts that the question, which is a fact itself, may contradict or repeat.
    pub fn similar_facts(&self) -> Result<Vec<Passage>> {
        let mut facts =
            self.read_all(self.candidates(MAX_FACTS_WEIGHED, 0.0, |classes| classes == [Class::Source, Class::Fact])?)?;
        let terms = telling_terms(&self.query.text);
        facts.retain(|fact| fact.coverage >= WEIGHTS.high || share_a_subject(&terms, &telling_terms(&fact.body)));
        Ok(facts)
    }

    /// Ties go to the earlier page or source by name, and then to the earlier passage. `is_wanted` gets the classes of both.
    fn candidates(&self, count: usize, least: f32, is_wanted: impl Fn([Class; 2]) -> bool) -> Result<Vec<Address>> {
        // A common word reaches most passages, so those that can no longer be among the best are let go on the way.
        let (mut scored, mut least, mut room) = (Vec::new(), if least == 0.0 { f32::MIN } else { least }, MIN_ROOM);
        for (number, tallies) in self.segments.iter().enumerate() {
            let segment = tallies.segment;
            for tally in &tallies.passages {
                let head = segment.group(tally.group as usize).start;
                let is_in_scope = match segment.class(head) {
                    _ if segment.class(tally.doc as usize) == Class::Gone => false,
                    Class::InactivePage => self.scope.includes_inactive,
                    Class::Source => !self.scope.leaves_out_sources,
                    _ => segment.class(tally.doc as usize) != Class::Repeat,
                };
                if is_in_scope && is_wanted([head, tally.doc as usize].map(|doc| segment.class(doc))) {
                    let score = self.score_of(number, tally);
                    scored.extend((score >= least).then_some((score, (number, head), tally.doc as usize - head)));
                }
                if scored.len() >= room {
                    least = keep_best(&mut scored, count).unwrap_or(least);
                    room = room.max(2 * scored.len());
                }
            }
        }
        let best = self.best_of(scored, count)?;
        Ok(best.into_iter().map(|(_, (segment, head), place)| (segment, head + place)).collect())
    }

    /// The first `count` by score, then by the name of the head's page or source, and then by what comes with it.
    pub(crate) fn best_of(
        &self,
        mut scored: Vec<(f32, Address, usize)>,
        count: usize,
    ) -> Result<Vec<(f32, Address, usize)>> {
        keep_best(&mut scored, count);
        let mut named = Vec::new();
        for (number, segment) in self.finder.segments.iter().enumerate() {
            let own = scored.iter().filter(|(_, (segment, _), _)| *segment == number);
            let Some(places) = own.clone().next().map(|_| segment.places()).transpose()?.flatten() else { continue };
            let mut own: Vec<_> = own.map(|item| (places.ordinal(item.1.1), *item)).collect();
            own.sort_unstable_by(|(a_name, a), (b_name, b)| {
                b.0.total_cmp(&a.0).then((a_name, a.1.1 + a.2).cmp(&(b_name, b.1.1 + b.2)))
            });
            for (ordinal, item) in own.into_iter().take(count) {
                named.push((places.text(ordinal)?, item));
            }
        }
        named.sort_by(|(a_name, a), (b_name, b)| b.0.total_cmp(&a.0).then((a_name, a.2).cmp(&(b_name, b.2))));
        Ok(named.into_iter().take(count).map(|(_, item)| item).collect())
    }

    /// The passages that answer best, for when there is no model to choose. `passages` are the best, in order.
    pub fn to_quote(&self, passages: &[Passage]) -> Vec<Passage> {
        let only_names_match = !passages.iter().any(|passage| passage.stands_alone);
        let mut standing = passages.iter().filter(|passage| passage.stands_alone || only_names_match).peekable();
        let least = standing.peek().map_or(0.0, |best| best.score * WEIGHTS.worth_quoting);
        let best = standing.peek().copied();
        // The other rows of a table share its header's words, and any text is a little close in meaning.
        let is_beside_the_point = |passage: &Passage| {
            best.is_some_and(|best| {
                (!best.lead.is_empty() && passage.lead == best.lead && passage.coverage < best.coverage)
                    || (self.trust_in_words.is_some() && passage.coverage < WEIGHTS.worth_following * best.coverage)
            })
        };
        let worthy =
            standing.take_while(|passage| passage.score >= least).filter(|passage| !is_beside_the_point(passage));
        let worthy: Vec<&Passage> = worthy.take(MAX_QUOTED).collect();
        let (mut quoted, mut bytes) = (Vec::new(), 0);
        for passage in &worthy {
            // A list or an article is of use only whole.
            let is_one_paragraph = !passage.body.contains('\n');
            let room = if is_one_paragraph && worthy.len() > 1 { MAX_QUOTE_BYTES } else { 2 * ANSWER_BYTES };
            let passage = self.narrowed((*passage).clone(), room);
            bytes += passage.lead.len() + passage.body.len();
            quoted.push(passage);
            // A second passage is always given, since it may contradict the first.
            if bytes >= ANSWER_BYTES && quoted.len() > 1 {
                break;
            }
        }
        quoted
    }
}
