//! The one ranking: a score for each passage that a question reaches, and for each page and source.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};

use lore_engine::Result;
use lore_projections::search::words::{Language, Stems, WordKind};
use lore_projections::search::{Class, Key};

use crate::query::Word;
use crate::tally::{Census, Holders, PassageTally, Tallies, rarity};
use crate::texts::Texts;
use crate::weights::WEIGHTS;
use crate::{Finder, Query};

const MAX_PHRASES: usize = 16;
/// Two words that are each in this many passages, and in an eighth of all, stand together by chance.
const MANY_PASSAGES: u64 = 2000;

/// What a question may be given.
#[derive(Clone, Copy, Default)]
pub struct Scope {
    /// Also stale and superseded pages, and lines that the wiki has overruled.
    pub includes_inactive: bool,
    /// Only what stands on a page.
    pub leaves_out_sources: bool,
}

/// A document of the index: its segment, and its number there.
pub(crate) type Address = (usize, usize);

pub struct Ranking<'a> {
    pub(crate) finder: &'a Finder<'a>,
    pub(crate) query: &'a Query,
    pub(crate) scope: Scope,
    pub(crate) segments: Vec<Tallies<'a>>,
    /// Each word's share of a whole coverage.
    pub(crate) shares: Vec<f32>,
    /// The words that those are of.
    pub(crate) counted: Vec<&'a Word>,
    words_by_term: HashMap<String, usize>,
    /// What the tallies' coverages are divided by.
    pub(crate) whole_coverage: f32,
    /// The share of the question's words that the vault has.
    pub(crate) known_share: f32,
    /// From 0 to 1, if meaning counts too.
    pub(crate) trust_in_words: Option<f32>,
    /// The scores of a passage, and of a file, that have each word once.
    pub(crate) full_match: [f32; 2],
    /// The best score of any passage, and of any file.
    best: [f32; 2],
    /// What being named by its number adds to a passage, and the share of the question that the number is.
    pub(crate) labelled: HashMap<Address, f32>,
    reference_share: f32,
    stems: RefCell<Stems>,
    pub(crate) texts: RefCell<Texts>,
}

impl<'a> Finder<'a> {
    pub fn rank(&'a self, query: &'a Query, scope: Scope) -> Result<Ranking<'a>> {
        let mut census = Census::default();
        let segments = self.segments.iter().map(|segment| Tallies::new(segment, &mut census)).collect::<Result<_>>()?;
        let (shares, words_by_term, labelled, stems, texts) = Default::default();
        let mut ranking = Ranking {
            finder: self,
            query,
            scope,
            segments,
            shares,
            counted: Vec::new(),
            words_by_term,
            whole_coverage: 0.0,
            known_share: 0.0,
            trust_in_words: None,
            full_match: [0.0; 2],
            best: [0.0; 2],
            labelled,
            reference_share: 0.0,
            stems,
            texts,
        };
        let mut labelled = BTreeSet::new();
        for label in &query.references {
            labelled.extend(self.holders_of(&Key::Label(label))?);
        }
        ranking.count_words(&census, !labelled.is_empty())?;
        ranking.lift(labelled, &census);
        ranking.weigh_meaning(&census)?;
        let passages = ranking.segments.iter().flat_map(|tallies| &tallies.passages).map(|tally| tally.score);
        let files = ranking.segments.iter().flat_map(|tallies| &tallies.files).map(|tally| tally.score);
        ranking.best = [passages.fold(f32::MIN_POSITIVE, f32::max), files.fold(f32::MIN_POSITIVE, f32::max)];
        Ok(ranking)
    }
}

impl Ranking<'_> {
    fn count_words(&mut self, census: &Census, has_labelled: bool) -> Result<()> {
        let languages = self.finder.languages()?;
        let (mut previous, mut phrases) = (None::<(Vec<String>, bool)>, Vec::new());
        for word in &self.query.words {
            let terms = terms_of(word, &languages, self.stems.get_mut());
            if terms.iter().any(|term| self.words_by_term.contains_key(term)) {
                continue;
            }
            let mut holders = Holders::default();
            self.segments.iter_mut().try_for_each(|tallies| tallies.find_word(&terms, census, &mut holders))?;
            // Once the number has found its article, other texts that cite it are of little use.
            let is_spent = word.is_of_reference && has_labelled;
            let importance = word.importance * if is_spent { WEIGHTS.framing } else { 1.0 };
            let [in_passage, in_file] =
                [rarity(census.passages, holders.passages), rarity(census.files, holders.files)];
            let is_known = holders.files > 0;
            let coverage = (in_passage + WEIGHTS.least_rarity)
                * match word.kind {
                    _ if is_spent => 0.0,
                    WordKind::Pair if !is_known && importance < 1.0 => 0.0,
                    WordKind::Pair if !is_known => WEIGHTS.unknown_pair,
                    WordKind::Character => importance * WEIGHTS.covering_character,
                    WordKind::Compound if !is_known => 0.0,
                    WordKind::Plain if !is_known && self.query.is_short() && self.query.is_name(&word.text) => {
                        importance * WEIGHTS.unknown_name
                    }
                    _ => importance,
                };
            self.segments.iter_mut().for_each(|tallies| {
                tallies.score(importance * in_passage, importance * in_file, coverage, word.kind != WordKind::Character)
            });
            if is_known || word.kind == WordKind::Plain {
                self.full_match =
                    [self.full_match[0] + importance * in_passage, self.full_match[1] + importance * in_file];
            }
            self.words_by_term.extend(terms.iter().map(|term| (term.clone(), self.shares.len())));
            self.shares.push(coverage);
            self.counted.push(word);
            self.known_share += f32::from(u8::from(is_known));
            let is_everywhere = holders.passages > (census.passages / 8).max(MANY_PASSAGES);
            if word.kind == WordKind::Plain
                && phrases.len() < MAX_PHRASES
                && let Some((first, was_everywhere)) = previous.replace((terms.clone(), is_everywhere))
                && !(was_everywhere && is_everywhere)
            {
                phrases.push((first, terms));
            }
        }
        self.known_share /= self.shares.len().max(1) as f32;
        self.whole_coverage = self.shares.iter().sum::<f32>().max(f32::MIN_POSITIVE);
        self.shares.iter_mut().for_each(|share| *share /= self.whole_coverage);

        for (firsts, seconds) in phrases {
            // A text is in one language, so only terms with the same code can be neighbours.
            let code = |term: &str| term.rsplit_once('@').map(|(_, code)| code.to_owned());
            let mut holders = Holders::default();
            let pairs = firsts.iter().flat_map(|first| seconds.iter().map(move |second| [&**first, second]));
            let pairs: Vec<[&str; 2]> = pairs.filter(|[first, second]| code(first) == code(second)).collect();
            self.segments.iter_mut().try_for_each(|tallies| tallies.find_phrase(&pairs, census, &mut holders))?;
            let [in_passage, in_file] =
                [rarity(census.passages, holders.passages), rarity(census.files, holders.files)];
            self.segments
                .iter_mut()
                .for_each(|tallies| tallies.score(WEIGHTS.phrase * in_passage, WEIGHTS.phrase * in_file, 0.0, false));
        }
        Ok(())
    }

    /// Many texts have an article 6. The one meant has the rest of the question, and a title that the question spells out.
    fn lift(&mut self, labelled: BTreeSet<Address>, census: &Census) {
        let has_other_words = self.shares.iter().any(|share| *share > 0.0);
        self.reference_share = if has_other_words { 0.3 } else { 1.0 };
        for (segment, doc) in labelled {
            let tallies = &mut self.segments[segment];
            let group = tallies.segment.group_of(doc);
            let tally = tallies.passage_mut(doc, group, census);
            tally.has_own_word = true;
            let rest = if has_other_words { tally.covered / self.whole_coverage } else { 1.0 };
            let named = tallies.files[group].title_terms as f32 / tallies.title_length(group).max(1) as f32;
            self.labelled.insert((segment, doc), WEIGHTS.label * rest * (1.0 + named.min(1.0)));
        }
    }

    /// What orders the passages. A full match in the best file scores a little over 1.
    pub(crate) fn score_of(&self, segment: usize, tally: &PassageTally) -> f32 {
        self.parts_of_score(segment, tally).iter().sum()
    }

    /// What its words give, and what its meaning does.
    pub(crate) fn parts_of_score(&self, segment: usize, tally: &PassageTally) -> [f32; 2] {
        let (tallies, doc) = (&self.segments[segment], tally.doc as usize);
        let file = tallies.files[tally.group as usize].score / self.best[1];
        let kind = match tallies.segment.class(doc) {
            Class::Fact => WEIGHTS.fact,
            Class::Quotation => WEIGHTS.quotation,
            _ => 1.0,
        };
        let label =
            if self.labelled.is_empty() { 0.0 } else { self.labelled.get(&(segment, doc)).copied().unwrap_or(0.0) };
        let own = tally.score / self.best[0] * if tallies.segment.asks(doc) { WEIGHTS.asks } else { 1.0 };
        let words = self.trust_in_words.unwrap_or(1.0) * (own + WEIGHTS.file * file) + label;
        [words * kind, WEIGHTS.meaning * self.closeness_of(segment, tally) * kind]
    }

    /// The share of the question, by rarity, that a passage has with its headings and its title.
    pub(crate) fn coverage_of(&self, (segment, doc): Address) -> f32 {
        let words = self.segments[segment].of_passage(doc).map_or(0.0, |tally| tally.covered / self.whole_coverage);
        if self.labelled.contains_key(&(segment, doc)) { words + (1.0 - words) * self.reference_share } else { words }
    }

    pub(crate) fn coverage_of_file(&self, segment: usize, group: usize) -> f32 {
        self.segments[segment].files[group].covered / self.whole_coverage
    }

    /// The share of the question that `text` has.
    pub fn share_in(&self, text: &str, language: Language) -> f32 {
        self.words_in(text, language).into_iter().map(|word| self.shares[word]).sum()
    }

    /// The question's words that `text` has, by their places in `counted`.
    pub(crate) fn words_in(&self, text: &str, language: Language) -> BTreeSet<usize> {
        let mut found = BTreeSet::new();
        let initials: String = self.words_by_term.keys().filter_map(|term| term.chars().next()).collect();
        self.stems
            .borrow_mut()
            .of_some(text, language, &initials, &mut |term| found.extend(self.words_by_term.get(term)));
        found
    }

    /// Whether `word` is one of the question's, in any of its forms.
    pub(crate) fn is_asked_for(&self, word: &str, kind: WordKind, language: Language) -> bool {
        let mut is_asked = false;
        self.stems
            .borrow_mut()
            .of_word(word, kind, language, &mut |term| is_asked |= self.words_by_term.contains_key(term));
        is_asked
    }
}

/// A question is too short to tell its language, so it is stemmed in each one that the vault has.
pub(crate) fn terms_of(word: &Word, languages: &[Language], stems: &mut Stems) -> Vec<String> {
    let mut terms = BTreeSet::new();
    for language in languages {
        stems.of_word(&word.text, word.kind, *language, &mut |term| _ = terms.insert(term.to_owned()));
    }
    terms.into_iter().collect()
}
