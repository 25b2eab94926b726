//! BM25 over several fields, computed here from tantivy's postings.
//!
//! Stock ranking counts deleted documents, and so depends on the index's history. This counts live ones only,
//! sums in a fixed order and breaks ties by path, so a rebuilt index ranks alike.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use lore_engine::Result;
use tantivy::columnar::ColumnValues;
use tantivy::fieldnorm::FieldNormReader;
use tantivy::postings::Postings;
use tantivy::schema::{Field, IndexRecordOption};
use tantivy::{DocId, DocSet, Searcher, SegmentReader, TERMINATED, Term};

use super::Search;
use super::schema::{CHUNK, CLASS, CURRENT_PAGE, PLACE};
use super::tokens::{Analyzer, Kind};

const K1: f64 = 1.2;
const B: f64 = 0.75;
/// The score of a page of average length that has each word of the question once, in a wiki of any size.
const FULL_MATCH: f64 = 6.0;
const WHOLE_TITLE_BONUS: f64 = 10.0;
const MAX_TERMS: usize = 256;

pub struct Query {
    text: String,
    /// In byte order, which is the order of summing.
    terms: BTreeMap<String, Kind>,
    analyzer: RefCell<Analyzer>,
}

impl Query {
    /// Any text is a query: nothing in it is syntax.
    pub fn new(text: &str) -> Self {
        let (mut analyzer, mut terms) = (Analyzer::default(), BTreeMap::new());
        analyzer.analyze(text, &mut |term, kind| {
            if terms.len() < MAX_TERMS {
                terms.entry(term.to_owned()).or_insert(kind);
            }
        });
        if terms.values().all(|kind| *kind == Kind::Filler) {
            terms.values_mut().for_each(|kind| *kind = Kind::Word);
        }
        Self { text: text.into(), terms, analyzer: analyzer.into() }
    }

    /// A query for pages on the same subject as a whole text: its title, and its most frequent words.
    pub fn like(title: &str, text: &str) -> Self {
        let (mut query, mut counts) = (Self::new(title), HashMap::<String, (usize, Kind)>::new());
        query.analyzer.get_mut().analyze(&text[..text.floor_char_boundary(1 << 20)], &mut |term, kind| {
            if matches!(kind, Kind::Word | Kind::Pair) {
                counts.entry(term.to_owned()).or_insert((0, kind)).0 += 1;
            }
        });
        let mut frequent = Vec::from_iter(counts);
        frequent.sort_by(|(a, (a_count, _)), (b, (b_count, _))| b_count.cmp(a_count).then(a.cmp(b)));
        query.terms.extend(frequent.into_iter().take(96).map(|(term, (_, kind))| (term, kind)));
        query
    }

    /// The query's telling terms that `text` has.
    pub fn terms_in(&self, text: &str) -> BTreeSet<&str> {
        let mut found = BTreeSet::new();
        self.analyzer.borrow_mut().analyze(text, &mut |term, _| {
            found.extend(
                self.terms
                    .get_key_value(term)
                    .filter(|(_, kind)| **kind != Kind::Filler)
                    .map(|(term, _)| term.as_str()),
            );
        });
        found
    }
}

pub struct PageMatch {
    pub path: String,
    pub score: f64,
    /// Among `title`, `tag`, `description` and `body`.
    pub fields: Vec<&'static str>,
}

pub(super) struct Ranking {
    /// Best first: each document's place, score, and a bit for each field that matched.
    pub best: Vec<(String, f64, u8)>,
    /// Each term's share of a full match.
    pub shares: BTreeMap<String, f64>,
}

/// Which documents to rank, and by which fields with what weights.
pub(super) struct Scope<'a> {
    pub fields: &'a [(Field, f64)],
    pub counts: fn(u64) -> bool,
    pub returns: fn(u64) -> bool,
    pub name: Option<Term>,
}

impl Search {
    pub fn pages(&self, query: &Query, limit: usize, include_inactive: bool) -> Result<Vec<PageMatch>> {
        const NAMES: [&str; 4] = ["title", "tag", "description", "body"];
        let fields = [
            (self.fields.title, 4.0),
            (self.fields.tags, 3.0),
            (self.fields.description, 1.5),
            (self.fields.body, 1.0),
        ];
        let returns = if include_inactive { |class| class != CHUNK } else { |class| class == CURRENT_PAGE };
        let scope = Scope {
            fields: &fields,
            counts: |class| class != CHUNK,
            returns,
            name: Some(self.fields.name_term(&query.text)),
        };
        let ranking = rank(&self.searcher()?, query, &scope, limit).map_err(|error| self.failed(error))?;
        let named =
            |bits: u8| NAMES.into_iter().enumerate().filter(move |(n, _)| bits & (1 << n) != 0).map(|(_, name)| name);
        Ok(ranking
            .best
            .into_iter()
            .map(|(path, score, bits)| PageMatch { path, score, fields: named(bits).collect() })
            .collect())
    }
}

fn each_live(segment: &SegmentReader, term: &Term, mut visit: impl FnMut(DocId, u32)) -> tantivy::Result<()> {
    if let Some(mut postings) =
        segment.inverted_index(term.field())?.read_postings(term, IndexRecordOption::WithFreqs)?
    {
        while postings.doc() != TERMINATED {
            if !segment.is_deleted(postings.doc()) {
                visit(postings.doc(), postings.term_freq());
            }
            postings.advance();
        }
    }
    Ok(())
}

pub(super) fn holds(searcher: &Searcher, term: &Term) -> tantivy::Result<bool> {
    let mut found = false;
    searcher.segment_readers().iter().try_for_each(|segment| each_live(segment, term, |_, _| found = true))?;
    Ok(found)
}

/// One document's running totals.
#[derive(Clone, Copy, Default)]
struct Tally {
    score: f64,
    /// The weight of the terms that it has.
    covered: f64,
    /// Of the term being counted, over all fields.
    frequency: f64,
    fields: u8,
}

struct Segment<'a> {
    reader: &'a SegmentReader,
    classes: Arc<dyn ColumnValues<u64>>,
    lengths: Vec<FieldNormReader>,
    tallies: Vec<Tally>,
}

struct Ranker<'a> {
    scope: &'a Scope<'a>,
    segments: Vec<Segment<'a>>,
    documents: f64,
    average_lengths: Vec<f64>,
}

pub(super) fn rank(searcher: &Searcher, query: &Query, scope: &Scope, limit: usize) -> tantivy::Result<Ranking> {
    let (mut ranker, mut shares) = (Ranker::new(searcher, scope)?, BTreeMap::new());
    for (term, kind) in &query.terms {
        shares.insert(term.clone(), ranker.count(term, *kind)?);
    }
    let whole = shares.values().sum::<f64>().max(f64::MIN_POSITIVE);
    shares.values_mut().for_each(|share| *share /= whole);

    let mut best = Vec::new();
    for segment in ranker.segments {
        best.extend(segment.best(scope, whole, limit)?);
    }
    best.sort_by(|(a_place, a), (b_place, b)| b.score.total_cmp(&a.score).then(a_place.cmp(b_place)));
    best.truncate(limit);
    // One word said often is no answer. If even the best lacks part of the question, every score says so.
    let trust = best.first().map_or(1.0, |(_, tally)| tally.covered / whole);
    let rounded = |score: f64| ((score * trust * 1e4).round() / 1e4).max(1e-4);
    Ok(Ranking {
        best: best.into_iter().map(|(place, tally)| (place, rounded(tally.score), tally.fields)).collect(),
        shares,
    })
}

impl<'a> Ranker<'a> {
    fn new(searcher: &'a Searcher, scope: &'a Scope) -> tantivy::Result<Self> {
        let (mut segments, mut documents, mut totals) = (Vec::new(), 0u64, vec![0u64; scope.fields.len()]);
        for reader in searcher.segment_readers() {
            let classes = reader.fast_fields().u64(CLASS)?.first_or_default_col(0);
            let lengths: Vec<_> =
                scope.fields.iter().map(|(field, _)| reader.get_fieldnorms_reader(*field)).collect::<Result<_, _>>()?;
            for doc in reader.doc_ids_alive().filter(|doc| (scope.counts)(classes.get_val(*doc))) {
                documents += 1;
                totals.iter_mut().zip(&lengths).for_each(|(total, length)| *total += u64::from(length.fieldnorm(doc)));
            }
            segments.push(Segment {
                reader,
                classes,
                lengths,
                tallies: vec![Tally::default(); reader.max_doc() as usize],
            });
        }
        let documents = documents.max(1) as f64;
        let average_lengths = totals.into_iter().map(|total| (total as f64 / documents).max(1.0)).collect();
        Ok(Self { scope, segments, documents, average_lengths })
    }

    /// Adds one term to the tallies, and returns its weight.
    fn count(&mut self, term: &str, kind: Kind) -> tantivy::Result<f64> {
        let mut holders = Vec::new();
        for (s, Segment { reader, lengths, tallies, .. }) in self.segments.iter_mut().enumerate() {
            for (f, (field, weight)) in self.scope.fields.iter().enumerate() {
                each_live(reader, &Term::from_field_text(*field, term), |doc, frequency| {
                    let (tally, length) = (&mut tallies[doc as usize], f64::from(lengths[f].fieldnorm(doc)));
                    holders.extend((tally.frequency == 0.0).then_some((s, doc as usize)));
                    tally.frequency += weight * f64::from(frequency) / (1.0 - B + B * length / self.average_lengths[f]);
                    tally.fields |= u8::from(kind != Kind::Filler) << f;
                })?;
            }
        }
        // A word that nothing has counts as the rarest, and no rarer, or it would drown a small wiki's matches.
        let count = holders.len().max(1) as f64;
        let rarity = (1.0 + (self.documents - count + 0.5) / (count + 0.5)).ln();
        let importance = match kind {
            // Most pairs of characters in a question are not words, so their absence says nothing.
            Kind::Pair | Kind::Compound if holders.is_empty() => 0.0,
            Kind::Compound => 1.5,
            Kind::Word | Kind::Pair => 1.0,
            Kind::Character => 0.5,
            Kind::Filler => 0.1,
        };
        for (s, doc) in holders {
            let Tally { score, covered, frequency, .. } = &mut self.segments[s].tallies[doc];
            *score += rarity * importance * *frequency * (K1 + 1.0) / (*frequency + K1);
            *covered += rarity * importance;
            *frequency = 0.0;
        }
        Ok(rarity * importance)
    }
}

impl Segment<'_> {
    /// Its best documents, each with its place. `whole` is the weight of all the terms.
    fn best(mut self, scope: &Scope, whole: f64, limit: usize) -> tantivy::Result<Vec<(String, Tally)>> {
        self.tallies.iter_mut().for_each(|tally| tally.score *= FULL_MATCH / whole);
        if let Some(name) = &scope.name {
            each_live(self.reader, name, |doc, _| {
                let tally = &mut self.tallies[doc as usize];
                (tally.score, tally.covered, tally.fields) = (tally.score + WHOLE_TITLE_BONUS, whole, tally.fields | 1);
            })?;
        }
        let Some(places) = self.reader.fast_fields().str(PLACE)? else { return Ok(Vec::new()) };
        let matching = (0..)
            .zip(self.tallies)
            .filter(|(doc, tally)| tally.fields != 0 && (scope.returns)(self.classes.get_val(*doc)));
        // Within a segment, the ordinals of places sort as the places do.
        let mut top: Vec<_> = matching.map(|(doc, tally)| (places.ords().first(doc).unwrap_or(0), tally)).collect();
        top.sort_unstable_by(|(a_place, a), (b_place, b)| b.score.total_cmp(&a.score).then(a_place.cmp(b_place)));
        let placed = top.into_iter().take(limit).map(|(ordinal, tally)| {
            let mut place = String::new();
            places.ord_to_str(ordinal, &mut place)?;
            Ok((place, tally))
        });
        placed.collect()
    }
}
