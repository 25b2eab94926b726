//! BM25 over several fields, computed here from tantivy's postings.
//!
//! Stock ranking counts deleted documents, and so depends on the index's history. This counts live ones only,
//! sums in a fixed order and breaks ties by path, so a rebuilt index ranks alike.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use lore_engine::Result;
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
            if matches!(kind, Kind::Word | Kind::Compound) {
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
    frequency: f64,
    fields: u8,
}

pub(super) fn rank(searcher: &Searcher, query: &Query, scope: &Scope, limit: usize) -> tantivy::Result<Ranking> {
    let segments = searcher.segment_readers();
    let (mut count, mut lengths, mut norms, mut classes) =
        (0u64, vec![0u64; scope.fields.len()], Vec::new(), Vec::new());
    for segment in segments {
        let class = segment.fast_fields().u64(CLASS)?.first_or_default_col(0);
        let readers = scope
            .fields
            .iter()
            .map(|(field, _)| segment.get_fieldnorms_reader(*field))
            .collect::<tantivy::Result<Vec<_>>>()?;
        for doc in segment.doc_ids_alive().filter(|doc| (scope.counts)(class.get_val(*doc))) {
            count += 1;
            lengths.iter_mut().zip(&readers).for_each(|(length, reader)| *length += u64::from(reader.fieldnorm(doc)));
        }
        norms.push(readers);
        classes.push(class);
    }

    let mut tallies: Vec<Vec<Tally>> =
        segments.iter().map(|segment| vec![Tally::default(); segment.max_doc() as usize]).collect();
    let mut shares = BTreeMap::new();
    for (text, kind) in &query.terms {
        let mut found = Vec::new();
        for (s, segment) in segments.iter().enumerate() {
            for (f, (field, weight)) in scope.fields.iter().enumerate() {
                let average = (lengths[f] as f64 / count as f64).max(1.0);
                each_live(segment, &Term::from_field_text(*field, text), |doc, frequency| {
                    let tally = &mut tallies[s][doc as usize];
                    found.extend((tally.frequency == 0.0).then_some((s, doc as usize)));
                    tally.frequency +=
                        weight * f64::from(frequency) / (1.0 - B + B * f64::from(norms[s][f].fieldnorm(doc)) / average);
                    tally.fields |= u8::from(*kind != Kind::Filler) << f;
                })?;
            }
        }
        // A word that nothing has counts as the rarest, and no rarer, or it would drown a small wiki's matches.
        let holders = found.len().max(1) as f64;
        let rarity = (1.0 + (count.max(1) as f64 - holders + 0.5) / (holders + 0.5)).ln();
        let share = rarity
            * match kind {
                Kind::Word => 1.0,
                // Most pairs of characters in a question are not words, so their absence says nothing.
                Kind::Compound => f64::from(u8::from(!found.is_empty())),
                Kind::Character => 0.5,
                Kind::Filler => 0.1,
            };
        for (s, doc) in found {
            let Tally { score, frequency, .. } = &mut tallies[s][doc];
            *score += share * *frequency * (K1 + 1.0) / (*frequency + K1);
            *frequency = 0.0;
        }
        shares.insert(text.clone(), share);
    }
    let whole = shares.values().sum::<f64>().max(f64::MIN_POSITIVE);
    shares.values_mut().for_each(|share| *share /= whole);

    let mut best = Vec::new();
    for ((segment, mut tallies), class) in segments.iter().zip(tallies).zip(classes) {
        tallies.iter_mut().for_each(|tally| tally.score *= FULL_MATCH / whole);
        if let Some(name) = &scope.name {
            each_live(segment, name, |doc, _| {
                tallies[doc as usize].score += WHOLE_TITLE_BONUS;
                tallies[doc as usize].fields |= 1;
            })?;
        }
        let Some(places) = segment.fast_fields().str(PLACE)? else { continue };
        let matching =
            (0..).zip(tallies).filter(|(doc, tally)| tally.fields != 0 && (scope.returns)(class.get_val(*doc)));
        // Within a segment, the ordinals of places sort as the places do.
        let mut top: Vec<_> = matching
            .map(|(doc, tally)| {
                (places.ords().first(doc).unwrap_or(0), (tally.score * 1e4).round() / 1e4, tally.fields)
            })
            .collect();
        top.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        for (ordinal, score, fields) in top.into_iter().take(limit) {
            let mut place = String::new();
            places.ord_to_str(ordinal, &mut place)?;
            best.push((place, score, fields));
        }
    }
    best.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
    best.truncate(limit);
    Ok(Ranking { best, shares })
}
