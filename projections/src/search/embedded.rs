//! What is embedded for each passage. The index holds a hash of that text, which is the key of its vector.

use std::borrow::Cow;
use std::ops::Range;

use lore_engine::events::{Capture, Revision};
use lore_engine::page::{BLANK, as_read, portable};
use lore_engine::text::{names, one_line};
use lore_engine::{Error, Hash, Result, SourceId, VaultLog};

use super::cut::{Cut, UNDER};
use super::postings::Segment;
use super::schema::{Class, Field};
use super::text::{searched_text_of_page, searched_text_of_source, without_link_targets};
use crate::Touched;

/// The key of a document that has no vector.
pub const NO_KEY: u64 = 0;

/// A page or a source, from which its passages' words are taken.
pub struct Whole<'a> {
    title: &'a str,
    searched: &'a str,
    /// Of a page.
    revision: Option<&'a Revision>,
}

impl<'a> Whole<'a> {
    pub fn page(title: &'a str, searched: &'a str, revision: &'a Revision) -> Self {
        Self { title, searched, revision: Some(revision) }
    }

    /// `title` is what its text calls itself.
    pub(super) fn source(capture: &'a Capture, title: Option<&'a str>, searched: &'a str) -> Self {
        let title = title.or_else(|| capture.given_title().map(names::without_extension));
        Self { title: title.unwrap_or_default(), searched, revision: None }
    }

    pub(super) fn words(&self, span: &Range<usize>) -> Cow<'_, str> {
        let written = self.searched.get(span.clone()).unwrap_or_default();
        self.revision.map_or(written.into(), |revision| as_read(written, &revision.fields.evidence).into())
    }

    /// A passage after its title, its headings and its lead.
    fn embedded(&self, cut: &Cut) -> String {
        let plain = |span: &Range<usize>| {
            let words = without_link_targets(&self.words(span)).replace(BLANK, "");
            if self.revision.is_some() && words.contains("[[") {
                without_link_targets(&portable(&words)).into()
            } else {
                words
            }
        };
        let above: Vec<&str> = [self.title, &*cut.heading].into_iter().filter(|part| !part.is_empty()).collect();
        let parts = [above.join(UNDER), cut.lead.as_ref().map(plain).unwrap_or_default(), plain(&cut.span)];
        one_line(&parts.join(" "))
    }

    pub fn key_of(&self, cut: &Cut) -> u64 {
        let Hash([a, b, c, d, e, f, g, h, ..]) = Hash::of(self.embedded(cut));
        u64::from_le_bytes([a, b, c, d, e, f, g, h]).max(NO_KEY + 1)
    }
}

/// The texts to embed for these documents of a segment, which must be in order.
pub fn texts_to_embed(log: &VaultLog, segment: &Segment, docs: &[usize]) -> Result<Vec<String>> {
    let (mut texts, gone) = (Vec::new(), || Error::internal("an indexed text is gone"));
    for docs in docs.chunk_by(|a, b| segment.group_of(*a) == segment.group_of(*b)) {
        let head = segment.group(segment.group_of(docs[0])).start;
        let place = segment.place(head)?;
        let mut add = |whole: Whole| {
            docs.iter().try_for_each(|doc| segment.cut(*doc).map(|cut| texts.push(whole.embedded(&cut))))
        };
        if segment.class(head) == Class::Source {
            let source = log.source(&SourceId::new(place))?.ok_or_else(gone)?;
            let (capture, title) = (source.latest(), segment.head(head)?.title);
            let text = log.text(capture.text.ok_or_else(gone)?)?;
            add(Whole::source(capture, title.as_deref(), &searched_text_of_source(capture, &text)))?;
        } else {
            let page = log.page_at(&place)?.ok_or_else(gone)?;
            let (listing, revision) = page.listing().zip(page.revision.as_ref()).ok_or_else(gone)?;
            add(Whole::page(&listing.title, &searched_text_of_page(&log.text(revision.text)?), revision))?;
        }
    }
    Ok(texts)
}

/// For each segment, the documents of whatever the log's transactions from `from` onwards have touched.
pub fn touched_since(log: &VaultLog, segments: &[Segment], from: u64) -> Result<Vec<Vec<usize>>> {
    let Touched { pages, sources, .. } = Touched::since(log, from)?;
    let owners: Vec<String> =
        pages.iter().map(ToString::to_string).chain(sources.iter().map(ToString::to_string)).collect();
    let of_segment = |segment: &Segment| {
        let mut docs = Vec::new();
        owners.iter().try_for_each(|owner| segment.each_holder(Field::Owner, owner, |doc, _| docs.push(doc)))?;
        docs.sort_unstable();
        Ok(docs)
    };
    segments.iter().map(of_segment).collect()
}
