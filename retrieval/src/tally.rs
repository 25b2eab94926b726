//! BM25 for the passages of one segment, and for the pages and sources that they are of.
//!
//! Stock ranking counts deleted documents, and so depends on the index's history. This counts live ones only and sums
//! in a fixed order, so a rebuilt index ranks alike.

use std::cmp::Reverse;

use lore_engine::Result;
use lore_projections::search::{Class, Field, Lengths, Segment};

use crate::spread::{Spread, each_neighbour};
use crate::weights::WEIGHTS;

/// Two words count as a phrase when the second is within this many terms after the first.
const PHRASE_REACH: u32 = 3;
/// The fields of a head, each with its bit among a page's `match_fields`.
const HEAD_FIELDS: [(Field, u8); 4] =
    [(Field::Title, 1), (Field::Tags, 2), (Field::Description, 4), (Field::FileName, 1)];
/// Those of its title and its tags.
pub(crate) const NAME_BITS: u8 = 3;
pub(crate) const BODY_BIT: u8 = 8;

/// Sums over all segments. Text that only repeats other text is left out, or it would make its own words commoner.
#[derive(Default)]
pub(crate) struct Census {
    pub passages: u64,
    pub files: u64,
    passage_terms: u64,
    body_terms: u64,
    head_terms: [u64; 4],
    heads_with: [u64; 4],
}

/// How many passages, and how many pages and sources, have a word or a phrase.
#[derive(Clone, Copy, Default)]
pub(crate) struct Holders {
    pub passages: u64,
    pub files: u64,
}

/// The totals of one page or source.
#[derive(Clone, Copy, Default)]
pub(crate) struct FileTally {
    pub score: f32,
    /// The weight of the words that it has.
    pub covered: f32,
    /// How many of its title's terms the question has.
    pub title_terms: u32,
    /// A bit for each field that matched.
    pub fields: u8,
    frequency: f32,
    length: u32,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct PassageTally {
    pub doc: u32,
    pub group: u32,
    pub score: f32,
    /// The weight of the words that it has, with its headings and its title.
    pub covered: f32,
    /// How many words those are. A single Han character is only a part of one.
    pub words: u16,
    /// Of the word being counted.
    frequency: f32,
    has_word: bool,
    /// One of the words is in its own text or headings.
    pub has_own_word: bool,
    /// What the frequencies in its text are divided by.
    norm: f32,
}

pub(crate) struct Tallies<'a> {
    pub segment: &'a Segment,
    /// Only the passages that some word has reached.
    pub passages: Vec<PassageTally>,
    pub files: Vec<FileTally>,
    /// How close each document is in meaning, if it has a vector. It is empty unless meaning counts.
    pub closeness: Vec<Option<f32>>,
    /// For each document, one more than its place in `passages`.
    places: Vec<u32>,
    lengths: Lengths,
    head_lengths: Vec<Lengths>,
    /// What the word being counted has reached.
    reached: Vec<u32>,
    reached_files: Vec<u32>,
    /// How many of the passages that count have that word.
    holders: u64,
}

fn is_counted(class: Class) -> bool {
    matches!(class, Class::Lines | Class::Fact | Class::Block)
}

fn is_counted_file(class: Class) -> bool {
    !matches!(class, Class::Gone | Class::SavedAnswer | Class::DeletedPage)
}

/// A word that nothing has counts as the rarest, and no rarer, or it would drown a small vault's matches.
pub(crate) fn rarity(all: u64, holders: u64) -> f32 {
    let (all, holders) = (all.max(holders).max(1) as f32, holders.max(1) as f32);
    (1.0 + (all - holders + 0.5) / (holders + 0.5)).ln()
}

fn saturated(frequency: f32, k1: f32) -> f32 {
    frequency * (k1 + 1.0) / (frequency + k1)
}

fn norm(length: f32, total: u64, count: u64, b: f32) -> f32 {
    1.0 - b + b * length / (total as f32 / count.max(1) as f32).max(1.0)
}

impl<'a> Tallies<'a> {
    pub(crate) fn new(segment: &'a Segment, census: &mut Census) -> Result<Self> {
        let lengths = segment.lengths(Field::Text)?;
        let head_lengths: Vec<_> =
            HEAD_FIELDS.iter().map(|(field, _)| segment.lengths(*field)).collect::<Result<_>>()?;
        let mut files = Vec::with_capacity(segment.groups().len());
        for group in segment.groups() {
            let (mut length, is_file_counted) = (0, is_counted_file(segment.class(group.start)));
            for doc in group.start + 1..group.end {
                let terms = lengths.of(doc);
                length += terms;
                if is_counted(segment.class(doc)) {
                    census.passages += 1;
                    census.passage_terms += u64::from(terms);
                }
            }
            if is_file_counted {
                census.files += 1;
                census.body_terms += u64::from(length);
            }
            for (field, lengths) in head_lengths.iter().enumerate() {
                let terms = lengths.of(group.start);
                if is_file_counted {
                    census.head_terms[field] += u64::from(terms);
                    census.heads_with[field] += u64::from(terms > 0);
                }
            }
            files.push(FileTally { length, ..FileTally::default() });
        }
        // Room that is not used is never touched, and costs less than growing.
        let (passages, reached) = (Vec::with_capacity(segment.documents()), Vec::with_capacity(segment.documents()));
        Ok(Self {
            segment,
            passages,
            files,
            closeness: Vec::new(),
            places: vec![0; segment.documents()],
            lengths,
            head_lengths,
            reached,
            reached_files: Vec::new(),
            holders: 0,
        })
    }

    pub(crate) fn of_passage(&self, doc: usize) -> Option<&PassageTally> {
        self.passages.get(self.places[doc].checked_sub(1)? as usize)
    }

    pub(crate) fn closeness_of(&self, doc: usize) -> Option<f32> {
        *self.closeness.get(doc)?
    }

    pub(crate) fn title_length(&self, group: usize) -> u32 {
        self.head_lengths[0].of(self.segment.group(group).start)
    }

    /// Makes one if the passage has none yet.
    pub(crate) fn passage_mut(&mut self, doc: usize, group: usize, census: &Census) -> &mut PassageTally {
        let place = self.place_of(doc, group, census);
        &mut self.passages[place]
    }

    #[inline]
    fn place_of(&mut self, doc: usize, group: usize, census: &Census) -> usize {
        if self.places[doc] == 0 {
            self.add_passage(doc, group, census);
        }
        self.places[doc] as usize - 1
    }

    fn add_passage(&mut self, doc: usize, group: usize, census: &Census) {
        // Its neighbours lend it their words, and so their length.
        let (mut length, mut share) = (self.lengths.of(doc) as f32, 1.0);
        each_neighbour(doc, self.segment.group(group), [WEIGHTS.before, WEIGHTS.after], |other, weight| {
            (length, share) = (length + weight * self.lengths.of(other) as f32, share + weight);
        });
        let norm = norm(length / share, census.passage_terms, census.passages, WEIGHTS.b);
        self.passages.push(PassageTally { doc: doc as u32, group: group as u32, norm, ..PassageTally::default() });
        self.places[doc] = self.passages.len() as u32;
    }

    #[inline]
    fn reach(&mut self, doc: usize, group: usize, census: &Census) -> &mut PassageTally {
        let place = self.place_of(doc, group, census);
        let tally = &mut self.passages[place];
        if tally.frequency == 0.0 {
            self.reached.push(place as u32);
            tally.frequency = f32::MIN_POSITIVE;
        }
        tally
    }

    /// Reaches a passage that has the word itself, or whose title does.
    #[inline]
    fn reach_holder(&mut self, doc: usize, group: usize, census: &Census) -> &mut PassageTally {
        let is_new = self.of_passage(doc).is_none_or(|tally| !tally.has_word);
        self.holders += u64::from(is_new && is_counted(self.segment.class(doc)));
        let tally = self.reach(doc, group, census);
        tally.has_word = true;
        tally
    }

    fn reach_file(&mut self, group: usize, frequency: f32, bit: u8) {
        let file = &mut self.files[group];
        if file.frequency == 0.0 {
            self.reached_files.push(group as u32);
        }
        file.frequency += frequency.max(f32::MIN_POSITIVE);
        file.fields |= bit;
    }

    /// Notes where a word is, under any of its `terms`. [`Self::score`] must follow.
    pub(crate) fn find_word(&mut self, terms: &[String], census: &Census, holders: &mut Holders) -> Result<()> {
        let segment = self.segment;
        let mut spread = Spread::default();
        each_holder(segment, Field::Text, terms, |doc, group, count| {
            if group != spread.group {
                self.take_in(&mut spread, census);
            }
            spread.add(segment, doc, group, count);
        })?;
        self.take_in(&mut spread, census);
        let mut last_group = None;
        each_holder(segment, Field::Heading, terms, |doc, group, count| {
            let tally = self.reach_holder(doc, group, census);
            tally.frequency += WEIGHTS.heading * count;
            tally.has_own_word = true;
            // Each passage repeats its headings, which the file has only once.
            if last_group.replace(group) != Some(group) {
                self.reach_file(group, 1.0, BODY_BIT);
            }
        })?;
        let mut named = Vec::new();
        let weights = [WEIGHTS.file_title, WEIGHTS.file_tags, WEIGHTS.file_description, WEIGHTS.file_name];
        for (number, (field, bit)) in HEAD_FIELDS.into_iter().enumerate() {
            each_holder(segment, field, terms, |head, group, count| {
                let length = self.head_lengths[number].of(head) as f32;
                let norm = norm(length, census.head_terms[number], census.heads_with[number], WEIGHTS.file_b);
                self.reach_file(group, weights[number] * count / norm, bit);
                self.files[group].title_terms += u32::from(field == Field::Title);
                if field != Field::Description {
                    named.push(group);
                }
            })?;
        }
        named.sort_unstable();
        named.dedup();
        for group in named {
            for doc in segment.group(group).skip(1) {
                self.reach_holder(doc, group, census).frequency += WEIGHTS.title;
            }
        }
        self.count(holders);
        Ok(())
    }

    fn take_in(&mut self, spread: &mut Spread, census: &Census) {
        let (group, total) = (spread.group, spread.total());
        for (doc, count, is_own) in spread.take() {
            let tally = if is_own { self.reach_holder(doc, group, census) } else { self.reach(doc, group, census) };
            tally.frequency += count / tally.norm;
            tally.has_own_word |= is_own;
        }
        if total > 0.0 {
            let length = self.files[group].length as f32;
            self.reach_file(group, total / norm(length, census.body_terms, census.files, WEIGHTS.file_b), BODY_BIT);
        }
    }

    /// Notes where two words stand together, as any of these pairs of terms. [`Self::score`] must follow.
    pub(crate) fn find_phrase(&mut self, pairs: &[[&str; 2]], census: &Census, holders: &mut Holders) -> Result<()> {
        let segment = self.segment;
        for terms in pairs {
            segment.each_phrase(*terms, PHRASE_REACH, |doc, count| {
                let group = segment.group_of(doc);
                self.reach_holder(doc, group, census).frequency += count as f32;
                self.reach_file(group, count as f32, BODY_BIT);
            })?;
        }
        self.count(holders);
        Ok(())
    }

    fn count(&mut self, holders: &mut Holders) {
        holders.passages += std::mem::take(&mut self.holders);
        let heads = self.reached_files.iter().map(|group| self.segment.group(*group as usize).start);
        holders.files += heads.filter(|head| is_counted_file(self.segment.class(*head))).count() as u64;
    }

    /// Adds what was noted to the scores, with these weights, and `coverage` to what has the word itself.
    pub(crate) fn score(&mut self, in_passage: f32, in_file: f32, coverage: f32, is_whole_word: bool) {
        for place in self.reached.drain(..) {
            let tally = &mut self.passages[place as usize];
            tally.score += in_passage * saturated(std::mem::take(&mut tally.frequency), WEIGHTS.k1);
            if std::mem::take(&mut tally.has_word) {
                tally.covered += coverage;
                tally.words += u16::from(coverage > 0.0 && is_whole_word);
            }
        }
        for group in self.reached_files.drain(..) {
            let file = &mut self.files[group as usize];
            file.score += in_file * saturated(std::mem::take(&mut file.frequency), WEIGHTS.file_k1);
            file.covered += coverage;
        }
    }
}

/// Visits each document that has one of `terms`, in order, with its group and how often it has the commonest of them.
pub(crate) fn each_holder(
    segment: &Segment,
    field: Field,
    terms: &[String],
    mut visit: impl FnMut(usize, usize, f32),
) -> Result<()> {
    let mut group = 0;
    let mut in_its_group = |doc: usize, count: u32| {
        if doc >= segment.group(group).end {
            group = if doc < segment.group(group + 1).end { group + 1 } else { segment.group_of(doc) };
        }
        visit(doc, group, count as f32);
    };
    if let [term] = terms {
        return segment.each_holder(field, term, in_its_group);
    }
    let mut found = Vec::new();
    terms.iter().try_for_each(|term| segment.each_holder(field, term, |doc, count| found.push((doc, count))))?;
    found.sort_by_key(|(doc, count)| (*doc, Reverse(*count)));
    found.dedup_by_key(|(doc, _)| *doc);
    found.into_iter().for_each(|(doc, count)| in_its_group(doc, count));
    Ok(())
}
