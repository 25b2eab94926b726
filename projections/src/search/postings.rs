//! What a ranking reads from one segment of the index. It sees only live documents, and nothing of tantivy.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use lore_engine::{Error, Result, Timestamp};
use serde::de::DeserializeOwned;
use tantivy::columnar::{Column, StrColumn};
use tantivy::directory::CompositeFile;
use tantivy::fieldnorm::FieldNormReader;
use tantivy::index::SegmentComponent;
use tantivy::postings::{Postings, SegmentPostings};
use tantivy::schema::{IndexRecordOption, Value};
use tantivy::store::StoreReader;
use tantivy::{DocId, DocSet, SegmentReader, TERMINATED, TantivyDocument, TantivyError};

use super::layer::failure;
use super::schema::{ASKS, CLASS, Class, Field, Key, LEFT_OUT, PLACE, TIME, VECTOR};
use super::{Cut, Head, NO_KEY};

/// The files of a segment. Once they are open, it does not matter if a writer deletes them.
#[derive(Clone)]
pub(super) struct Opened {
    reader: SegmentReader,
    postings_by_field: CompositeFile,
}

impl Opened {
    pub(super) fn of(segment: &tantivy::Segment) -> tantivy::Result<Self> {
        let postings_by_field = CompositeFile::open(&segment.open_read(SegmentComponent::Postings)?)?;
        Ok(Self { reader: SegmentReader::open(segment)?, postings_by_field })
    }
}

/// Its documents are numbered from 0.
pub struct Segment {
    reader: SegmentReader,
    folder: Arc<Path>,
    /// Each document's class, and whether it asks a question.
    marks: Vec<u8>,
    /// Where each group starts, and where the last one ends.
    edges: Vec<u32>,
    store: OnceCell<StoreReader>,
    times: OnceCell<Column<i64>>,
    postings_by_field: CompositeFile,
}

/// How many terms each document has in one field.
pub struct Lengths(FieldNormReader);

/// Each head's place: a page's path, or a source's id.
pub struct Places<'a> {
    segment: &'a Segment,
    column: StrColumn,
}

impl Segment {
    pub(super) fn of(opened: Opened, folder: Arc<Path>, hidden: &BTreeSet<String>) -> Result<Self> {
        let Opened { reader, postings_by_field } = opened;
        let column = reader.fast_fields().u64(CLASS).map_err(|error| failure(&folder, error))?;
        let (count, mut numbers) = (reader.max_doc() as usize, [0; 4096]);
        let mut marks = Vec::with_capacity(count);
        while marks.len() < count {
            let numbers = &mut numbers[..(count - marks.len()).min(4096)];
            // Every document has exactly one.
            column.values.get_range(marks.len() as u64, numbers);
            marks.extend(numbers.iter().map(|number| *number as u8));
        }
        let heads = (0..).zip(&marks).filter(|(_, mark)| Class::numbered(**mark).is_head()).map(|(doc, _)| doc);
        let edges = heads.chain([count as u32]).collect();
        let (store, times) = Default::default();
        let mut segment = Self { reader, folder, marks, edges, store, times, postings_by_field };
        let mut gone: Vec<usize> = Vec::new();
        if segment.reader.has_deletes() {
            let deleted = segment.groups().filter(|group| segment.reader.is_deleted(group.start as DocId));
            gone.extend(deleted.flatten());
        }
        for owner in hidden {
            segment.each_holder(Field::Owner, owner, |doc, _| gone.push(doc))?;
        }
        gone.into_iter().for_each(|doc| segment.marks[doc] = Class::Gone as u8);
        Ok(segment)
    }

    fn failed(&self, error: impl Into<TantivyError>) -> Error {
        failure(&self.folder, error)
    }

    #[inline]
    pub fn documents(&self) -> usize {
        self.marks.len()
    }

    #[inline]
    pub fn class(&self, doc: usize) -> Class {
        if self.is_left_out(doc) { Class::Gone } else { Class::numbered(self.marks[doc]) }
    }

    #[inline]
    pub fn is_left_out(&self, doc: usize) -> bool {
        self.marks[doc] & LEFT_OUT != 0
    }

    pub(super) fn without(&self, is_out: &[bool]) -> Self {
        let marks =
            self.marks.iter().zip(is_out).map(|(mark, is_out)| if *is_out { mark | LEFT_OUT } else { *mark }).collect();
        Self {
            reader: self.reader.clone(),
            folder: self.folder.clone(),
            marks,
            edges: self.edges.clone(),
            store: OnceCell::new(),
            times: OnceCell::new(),
            postings_by_field: self.postings_by_field.clone(),
        }
    }

    pub fn time(&self, doc: usize) -> Result<Timestamp> {
        let column = match self.times.get() {
            Some(column) => column,
            None => {
                let column = self.reader.fast_fields().i64(TIME).map_err(|error| self.failed(error))?;
                self.times.get_or_init(|| column)
            }
        };
        Ok(Timestamp(column.values.get_val(doc as DocId)))
    }

    #[inline]
    pub fn asks(&self, doc: usize) -> bool {
        self.marks[doc] & ASKS != 0
    }

    /// The documents of each page or source. The first of each is its head.
    pub fn groups(&self) -> impl ExactSizeIterator<Item = Range<usize>> {
        self.edges.windows(2).map(|edges| edges[0] as usize..edges[1] as usize)
    }

    #[inline]
    pub fn group(&self, number: usize) -> Range<usize> {
        self.edges[number] as usize..self.edges[number + 1] as usize
    }

    /// The number of the group that `doc` is in.
    pub fn group_of(&self, doc: usize) -> usize {
        self.edges.partition_point(|edge| *edge as usize <= doc).saturating_sub(1)
    }

    pub fn head(&self, doc: usize) -> Result<Head> {
        self.record(doc)
    }

    pub fn cut(&self, doc: usize) -> Result<Cut> {
        self.record(doc)
    }

    fn record<T: DeserializeOwned>(&self, doc: usize) -> Result<T> {
        const CACHED_BLOCKS: usize = 16;
        let store = match self.store.get() {
            Some(store) => store,
            None => {
                let store = self.reader.get_store_reader(CACHED_BLOCKS).map_err(|error| self.failed(error))?;
                self.store.get_or_init(|| store)
            }
        };
        let document: TantivyDocument = store.get(doc as DocId).map_err(|error| self.failed(error))?;
        let bytes = document.get_first(Field::Record.id()).and_then(|value| value.as_bytes()).unwrap_or_default();
        rmp_serde::from_slice(bytes).map_err(|error| Error::damaged(&self.folder, error))
    }

    pub fn holders_of(&self, key: &Key) -> Result<Vec<usize>> {
        let mut holders = Vec::new();
        self.each_posting(Field::Key, &key.term(), |doc, _| holders.push(doc))?;
        let class = |doc: usize| if key.passes_filters() { Class::numbered(self.marks[doc]) } else { self.class(doc) };
        holders.retain(|doc| class(*doc) != Class::Gone);
        Ok(holders)
    }

    pub fn lengths(&self, field: Field) -> Result<Lengths> {
        self.reader.get_fieldnorms_reader(field.id()).map(Lengths).map_err(|error| self.failed(error))
    }

    /// The key of each document's vector.
    pub fn vector_keys(&self) -> Result<Vec<u64>> {
        let (column, mut keys) = (self.reader.fast_fields().u64(VECTOR), vec![NO_KEY; self.documents()]);
        column.map_err(|error| self.failed(error))?.values.get_range(0, &mut keys);
        (0..keys.len()).filter(|doc| self.class(*doc) == Class::Gone).for_each(|doc| keys[doc] = NO_KEY);
        Ok(keys)
    }

    /// The path of a page, or the id of a source, from its head.
    pub fn place(&self, head: usize) -> Result<String> {
        self.places()?.map_or(Ok(String::new()), |places| places.text(places.ordinal(head)))
    }

    /// `None` if it has no documents.
    pub fn places(&self) -> Result<Option<Places<'_>>> {
        let column = self.reader.fast_fields().str(PLACE).map_err(|error| self.failed(error))?;
        Ok(column.map(|column| Places { segment: self, column }))
    }

    fn postings(&self, field: Field, term: &str, detail: IndexRecordOption) -> Result<Option<SegmentPostings>> {
        // For a field with no terms, tantivy would build a dictionary, which costs a megabyte and more time than opening a full one.
        if self.postings_by_field.open_read(field.id()).is_none() {
            return Ok(None);
        }
        let terms = self.reader.inverted_index(field.id()).map_err(|error| self.failed(error))?;
        terms.read_postings(&field.term(term), detail).map_err(|error| self.failed(error))
    }

    /// Visits each document that has `term`, with how often it has it.
    pub fn each_holder(&self, field: Field, term: &str, mut visit: impl FnMut(usize, u32)) -> Result<()> {
        self.each_posting(field, term, |doc, count| {
            if self.class(doc) != Class::Gone {
                visit(doc, count);
            }
        })
    }

    fn each_posting(&self, field: Field, term: &str, mut visit: impl FnMut(usize, u32)) -> Result<()> {
        let Some(mut postings) = self.postings(field, term, IndexRecordOption::WithFreqs)? else { return Ok(()) };
        while postings.doc() != TERMINATED {
            visit(postings.doc() as usize, postings.term_freq());
            postings.advance();
        }
        Ok(())
    }

    /// Visits each document that has the second term within `reach` terms after the first, with how often.
    pub fn each_phrase(
        &self,
        [first, second]: [&str; 2],
        reach: u32,
        mut visit: impl FnMut(usize, usize),
    ) -> Result<()> {
        let read = |term| self.postings(Field::Text, term, IndexRecordOption::WithFreqsAndPositions);
        let (Some(mut first), Some(mut second)) = (read(first)?, read(second)?) else { return Ok(()) };
        let (mut starts, mut ends) = (Vec::new(), Vec::new());
        while first.doc() != TERMINATED {
            if first.doc() > second.doc() {
                second.seek(first.doc());
            } else if first.doc() < second.doc() {
                first.seek(second.doc());
            } else {
                first.positions(&mut starts);
                second.positions(&mut ends);
                let mut ends = ends.iter().peekable();
                let is_followed = |start: &&u32| {
                    while ends.next_if(|end| end <= start).is_some() {}
                    ends.peek().is_some_and(|end| **end - **start <= reach)
                };
                let count = starts.iter().filter(is_followed).count();
                if count > 0 && self.class(first.doc() as usize) != Class::Gone {
                    visit(first.doc() as usize, count);
                }
                first.advance();
            }
        }
        Ok(())
    }
}

impl Lengths {
    #[inline]
    pub fn of(&self, doc: usize) -> u32 {
        self.0.fieldnorm(doc as DocId)
    }
}

impl Places<'_> {
    /// Within a segment, these numbers sort as the places do.
    pub fn ordinal(&self, doc: usize) -> u64 {
        self.column.ords().first(doc as DocId).unwrap_or(0)
    }

    pub fn text(&self, ordinal: u64) -> Result<String> {
        let mut place = String::new();
        self.column.ord_to_str(ordinal, &mut place).map_err(|error| self.segment.failed(error))?;
        Ok(place)
    }
}
