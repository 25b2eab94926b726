//! What may be given of a whole page. It may still show words that the wiki has overruled elsewhere, or that a filter leaves out.

use std::collections::BTreeSet;

use lore_engine::state::Page;
use lore_engine::{Result, SourceId};
use lore_projections::search::{Class, Field, Key};

use crate::rank::Address;
use crate::{Passage, Ranking};

#[derive(Default)]
pub struct Served {
    /// The text of its passages, if some of them are left out.
    pub body: Option<String>,
    pub hides_description: bool,
}

impl Ranking<'_> {
    pub fn served_of(&self, page: &Page) -> Result<Served> {
        let (sources, Some((number, head))) = (self.overruled_sources_of(page)?, self.head_of(page)?) else {
            return Ok(Served::default());
        };
        let (segment, mut served) = (&self.finder.segments[number], Served::default());
        let description = page.revision.as_ref().and_then(|revision| revision.fields.description.as_deref());
        for (source, description) in sources.iter().filter_map(|source| Some((source, description?))) {
            served.hides_description |=
                self.source_text(source, None)?.is_some_and(|text| text.has_overruled(description));
        }
        let docs = segment.group(segment.group_of(head)).skip(1).filter(|doc| segment.class(*doc) != Class::Repeat);
        let is_filtered = docs.clone().any(|doc| segment.is_left_out(doc));
        served.hides_description |= is_filtered;
        if is_filtered || !sources.is_empty() {
            let passages = docs.map(|doc| self.read((number, doc))).collect::<Result<Vec<_>>>()?;
            if passages.iter().any(|passage| passage.as_ref().is_none_or(|passage| passage.share_left < 1.0)) {
                served.body = Some(passages.iter().flatten().map(Passage::text).collect::<Vec<_>>().join("\n\n"));
            }
        }
        Ok(served)
    }

    /// The sources of a page that have overruled lines.
    pub(crate) fn overruled_sources_of(&self, page: &Page) -> Result<Vec<SourceId>> {
        let all: BTreeSet<&SourceId> = page.supports.iter().filter_map(|support| support.ground.source()).collect();
        let mut sources = Vec::new();
        for source in all.into_iter().filter(|_| !self.scope.includes_inactive) {
            if !self.finder.holders_of(&Key::Overrules(source))?.is_empty() {
                sources.push(source.clone());
            }
        }
        Ok(sources)
    }

    /// Where several sources give the same words, those that a filter leaves out are not cited for them.
    pub(crate) fn unseen_sources_of<'s>(&self, sources: impl Iterator<Item = &'s SourceId>) -> Result<Vec<SourceId>> {
        let all: BTreeSet<&SourceId> = sources.collect();
        let mut unseen = Vec::new();
        for source in all.iter().filter(|_| all.len() > 1) {
            if self.head_owned_by(&source.to_string())?.is_none() {
                unseen.push((*source).clone());
            }
        }
        Ok(if unseen.len() < all.len() { unseen } else { Vec::new() })
    }

    /// `None` if a filter leaves all of it out.
    pub(crate) fn head_of(&self, page: &Page) -> Result<Option<Address>> {
        self.head_owned_by(&page.id.to_string())
    }

    fn head_owned_by(&self, owner: &str) -> Result<Option<Address>> {
        let mut head = None;
        for (number, segment) in self.finder.segments.iter().enumerate() {
            segment.each_holder(Field::Owner, owner, |doc, _| head = head.or(Some((number, doc))))?;
        }
        Ok(head)
    }
}
