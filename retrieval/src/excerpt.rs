//! Reads the passages of one page or source, to see that it matches and to give its excerpt.

use lore_engine::{Result, SourceId};
use lore_projections::search::{Class, Key};

use crate::rank::Address;
use crate::tally::NAME_BITS;
use crate::weights::WEIGHTS;
use crate::{PageMatch, Passage, Ranking};

/// How many of a page's passages are read, and how many bytes of them make its excerpt.
const PASSAGES_READ: usize = 8;
const EXCERPT_BYTES: usize = 1000;

impl Ranking<'_> {
    /// The index knows nothing of exact strings, or of which lines are overruled.
    pub(crate) fn still_matches(&self, head: Address) -> Result<bool> {
        let (segment, is_source) =
            (&self.finder.segments[head.0], self.finder.segments[head.0].class(head.1) == Class::Source);
        let source = is_source.then(|| self.finder.place_of(head)).transpose()?.map(SourceId::new);
        if let Some(exact) = &self.query.exact {
            let has_it = match &source {
                Some(source) => self.source_text(source, None)?.is_some_and(|text| exact.is_match(&text.searched)),
                None => self.page_has(head, exact)?,
            };
            let is_a_match = has_it && (!self.passages_in(&[head])?.is_empty() || self.is_called(head, exact)?);
            if !is_a_match {
                // A search that reads every text must not keep them all.
                self.texts.take();
            }
            return Ok(is_a_match);
        }
        if let Some(source) = source.as_ref().filter(|_| !self.scope.includes_inactive)
            && self.finder.log.successor_of(source)?.is_some()
        {
            return Ok(false);
        }
        if self.segments[head.0].files[segment.group_of(head.1)].fields & NAME_BITS != 0 {
            return Ok(true);
        }
        let has_overruled = match source {
            Some(source) => !self.finder.holders_of(&Key::Overrules(&source))?.is_empty(),
            None => !self
                .overruled_sources_of(&self.finder.log.page_at(&self.finder.place_of(head)?)?.unwrap_or_default())?
                .is_empty(),
        };
        Ok(!has_overruled || self.passages_in(&[head])?.iter().any(|passage| passage.coverage > 0.0))
    }

    fn page_has(&self, head: Address, exact: &regex::Regex) -> Result<bool> {
        let log = self.finder.log;
        let Some(revision) = log.page_at(&self.finder.place_of(head)?)?.and_then(|page| page.revision) else {
            return Ok(false);
        };
        Ok(exact.is_match(&lore_engine::page::as_read(&log.text(revision.text)?, &revision.fields.evidence)))
    }

    fn is_called(&self, head: Address, exact: &regex::Regex) -> Result<bool> {
        let Some(revision) = self.finder.log.page_at(&self.finder.place_of(head)?)?.and_then(|page| page.revision)
        else {
            return Ok(false);
        };
        let fields = revision.fields;
        let mut names = [fields.title, fields.heading, fields.description]
            .into_iter()
            .flatten()
            .chain(fields.aliases)
            .chain(fields.tags);
        Ok(names.any(|name| exact.is_match(&name)))
    }

    fn passages_in(&self, heads: &[Address]) -> Result<Vec<Passage>> {
        let mut scored = Vec::new();
        for (number, head) in heads {
            let tallies = &self.segments[*number];
            for doc in tallies.segment.group(tallies.segment.group_of(*head)).skip(1) {
                let score = tallies.of_passage(doc).map(|tally| self.score_of(*number, tally));
                scored.extend(score.or(self.query.exact.as_ref().map(|_| 0.0)).map(|score| (score, (*number, doc))));
            }
        }
        scored.sort_by(|(a, _), (b, _)| b.total_cmp(a));
        let Some(exact) = &self.query.exact else {
            return self.read_all(scored.into_iter().take(PASSAGES_READ).map(|(_, address)| address));
        };
        let mut holders = Vec::new();
        for (_, address) in scored {
            let has_it = |passage: &Passage| exact.is_match(&passage.text()) || exact.is_match(&passage.heading);
            if holders.len() < PASSAGES_READ && self.read_all([address])?.iter().any(has_it) {
                holders.push(address);
            }
        }
        self.read_all(holders)
    }

    /// The best passage of a page, and any that are nearly as good, as far as they fit an excerpt.
    pub fn excerpt_of(&self, matched: &PageMatch) -> Result<Vec<Passage>> {
        const LEAST_USEFUL_BYTES: usize = 120;
        let passages = self.passages_in(&matched.heads)?;
        let (least, mut room) =
            (passages.first().map_or(0.0, |best| best.score * WEIGHTS.worth_excerpting), EXCERPT_BYTES);
        let mut excerpt = Vec::new();
        for passage in passages.into_iter().filter(|passage| passage.score >= least) {
            if excerpt.is_empty() || (passage.stands_alone && room >= LEAST_USEFUL_BYTES) {
                let passage = self.narrowed(passage, room);
                room = room.saturating_sub(passage.lead.len() + passage.body.len() + 3);
                excerpt.push(passage);
            }
        }
        Ok(excerpt)
    }
}
