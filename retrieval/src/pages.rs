//! Orders pages by their own fields and their best passage. A source's page also has the lines of that source.

use std::collections::HashMap;

use lore_engine::state::Page;
use lore_engine::{Result, SourceId};
use lore_projections::search::{Class, Key};

use crate::Ranking;
use crate::rank::Address;
use crate::tally::BODY_BIT;
use crate::weights::WEIGHTS;

/// The score of a page of average length that has each word of the question once, in a wiki of any size.
const FULL_MATCH: f32 = 6.0;
const WHOLE_NAME_BONUS: f32 = 10.0;
const FIELD_NAMES: [&str; 4] = ["title", "tag", "description", "body"];

pub struct PageMatch {
    pub page: Page,
    pub score: f64,
    /// How much of the question, by rarity, it has.
    pub coverage: f32,
    /// The question is its title or an alias, or names one of its tags as `#tag`.
    pub is_named: bool,
    /// Among `title`, `tag`, `description` and `body`.
    pub fields: Vec<&'static str>,
    /// The page's head in the index, and its source's if that matched too.
    pub(crate) heads: Vec<Address>,
}

impl PageMatch {
    pub fn is_about_the_question(&self) -> bool {
        self.is_named || self.coverage >= WEIGHTS.high
    }
}

/// Which pages a search may return.
#[derive(Clone, Copy)]
pub enum Among {
    /// All that the scope allows.
    All,
    /// Those but for saved answers, which only repeat the others.
    Knowledge,
    SavedAnswers,
}

impl Ranking<'_> {
    pub fn pages(&self, limit: usize, among: Among) -> Result<Vec<PageMatch>> {
        let named = self.named_pages()?;
        // Many sources have no page, or have one that is found already.
        let mut count = limit.saturating_mul(2).saturating_add(8);
        let mut found = loop {
            let best = self.best_of(self.scored_files(among, &named), count)?;
            let (is_all, found) = (best.len() < count, self.pages_of(best, limit, among, &named)?);
            if is_all || found.len() == limit {
                break found;
            }
            count = count.saturating_mul(8);
        };
        // One word said often is no answer. If even the best lacks part of the question, every score says so.
        let trust =
            found.first().map_or(1.0, |best| if self.query.exact.is_some() { 1.0 } else { f64::from(best.coverage) });
        found.iter_mut().for_each(|found| found.score = ((found.score * trust * 1e4).round() / 1e4).max(1e-4));
        Ok(found)
    }

    /// Each head that the question names whole, with the bit of the field that it names.
    fn named_pages(&self) -> Result<HashMap<Address, u8>> {
        let (text, mut named) = (&self.query.text, HashMap::new());
        let title = (!text.starts_with('#') || text.contains(' ')).then_some((Key::Name(text), 1));
        for (key, bit) in self.query.tags().map(|tag| (Key::Tag(tag), 2)).chain(title) {
            self.finder.holders_of(&key)?.into_iter().for_each(|head| *named.entry(head).or_default() |= bit);
        }
        Ok(named)
    }

    fn is_among(&self, class: Class, among: Among) -> bool {
        match (class, among) {
            (Class::SavedAnswer, among) => !matches!(among, Among::Knowledge),
            (_, Among::SavedAnswers) => false,
            (Class::InactivePage, _) => self.scope.includes_inactive,
            (Class::Source, _) => !self.scope.leaves_out_sources,
            (class, _) => matches!(class, Class::CurrentPage | Class::Placeholder),
        }
    }

    /// Each page and source that may be a match: its score, its head and its group.
    fn scored_files(&self, among: Among, named: &HashMap<Address, u8>) -> Vec<(f32, Address, usize)> {
        let [full_passage, full_file] = self.full_match.map(|score| score.max(f32::MIN_POSITIVE));
        let mut scored = Vec::new();
        for (number, tallies) in self.segments.iter().enumerate() {
            if !tallies.segment.groups().any(|group| self.is_among(tallies.segment.class(group.start), among)) {
                continue;
            }
            let mut best_passages = vec![[0.0f32; 2]; tallies.files.len()];
            for tally in &tallies.passages {
                let label = self.labelled.get(&(number, tally.doc as usize)).copied().unwrap_or(0.0);
                let fact = if tallies.segment.class(tally.doc as usize) == Class::Fact { WEIGHTS.fact } else { 1.0 };
                let [best, closest] = &mut best_passages[tally.group as usize];
                *best = best.max(fact * tally.score / full_passage + 2.0 * label);
                *closest = closest.max(self.closeness_of(number, tally));
            }
            for (group, (file, [best_passage, closest])) in tallies.files.iter().zip(best_passages).enumerate() {
                let head = (number, tallies.segment.group(group).start);
                let is_named = !named.is_empty() && named.contains_key(&head);
                let class = tallies.segment.class(head.1);
                if (file.fields != 0
                    || best_passage > 0.0
                    || closest >= WEIGHTS.near
                    || is_named
                    || self.query.exact.is_some())
                    && self.is_among(class, among)
                {
                    let matched = (1.0 - WEIGHTS.best_passage) * file.score / full_file
                        + WEIGHTS.best_passage * best_passage
                        + WEIGHTS.page_meaning * closest;
                    let score = FULL_MATCH * matched + if is_named { WHOLE_NAME_BONUS } else { 0.0 };
                    // A placeholder only names something, so any real page that matches at all comes before it.
                    scored.push((if class == Class::Placeholder { score * 1e-9 } else { score }, head, 0));
                }
            }
        }
        scored
    }

    fn pages_of(
        &self,
        best: Vec<(f32, Address, usize)>,
        limit: usize,
        among: Among,
        named: &HashMap<Address, u8>,
    ) -> Result<Vec<PageMatch>> {
        let class = |(segment, doc): Address| self.finder.segments[segment].class(doc);
        let (mut found, mut places) = (Vec::<PageMatch>::new(), HashMap::<Address, usize>::new());
        for (score, head, _) in best {
            let mut page_head = head;
            if class(head) == Class::Source {
                let mut pages = Vec::new();
                for page in self.finder.holders_of(&Key::PageOf(&SourceId::new(self.finder.place_of(head)?)))? {
                    if self.is_among(class(page), among) {
                        pages.push((self.finder.place_of(page)?, page));
                    }
                }
                let Some((_, page)) = pages.into_iter().min() else { continue };
                page_head = page;
            }
            let known = places.get(&page_head).copied();
            if (known.is_none() && found.len() == limit) || !self.still_matches(head)? {
                continue;
            }
            if known.is_none() {
                let Some(page) = self.finder.log.page_at(&self.finder.place_of(page_head)?)? else { continue };
                let is_named = named.contains_key(&page_head);
                places.insert(page_head, found.len());
                found.push(PageMatch {
                    page,
                    score: score.into(),
                    coverage: f32::from(u8::from(is_named)),
                    is_named,
                    fields: Vec::new(),
                    heads: vec![page_head],
                });
            }
            let (matched, tallies) = (&mut found[places[&page_head]], &self.segments[head.0]);
            let group = tallies.segment.group_of(head.1);
            let passages = tallies.segment.group(group).filter_map(|doc| tallies.closeness_of(doc));
            let closest = passages.fold(0.0, f32::max);
            let by_meaning = if closest >= WEIGHTS.near { BODY_BIT } else { 0 };
            let bits = tallies.files[group].fields | named.get(&head).copied().unwrap_or(0) | by_meaning;
            matched.coverage = matched.coverage.max(self.as_coverage(closest));
            let fields = FIELD_NAMES
                .into_iter()
                .enumerate()
                .filter(|(bit, name)| bits >> bit & 1 == 1 || matched.fields.contains(name));
            matched.fields = fields.map(|(_, name)| name).collect();
            let labelled = self
                .labelled
                .keys()
                .filter(|(segment, doc)| *segment == head.0 && tallies.segment.group(group).contains(doc));
            matched.coverage = labelled
                .map(|doc| self.coverage_of(*doc))
                .fold(matched.coverage.max(self.coverage_of_file(head.0, group)), f32::max);
            if head != page_head {
                matched.heads.push(head);
            }
        }
        Ok(found)
    }
}
