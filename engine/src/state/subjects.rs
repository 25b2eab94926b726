//! The pages that are about one named thing, so that a mention of the name can become a link.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Listing, Page, key};
use crate::events::Revision;
use crate::log::{Store, Table};
use crate::text::{Term, names};
use crate::{PageType, Result, SourceId, VaultLog};

const SUBJECTS: Table<Subject> = Table::new(b'm');
/// The entities and topics in the order of how many sources they rest on.
const BY_REACH: Table<MainPage> = Table::new(b'M');
const MAX_GATHERED_BLOCKS: usize = 200;
/// A page with this tag names something like the command `where`, which the word in a sentence does not mean.
pub const IDENTIFIER_TAG: &str = "identifier";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Subject {
    names: Vec<String>,
    is_identifier: bool,
    pub is_topic: bool,
    /// Whether it collects what each new source says, as entity and topic pages do until they are long.
    pub gathers: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MainPage {
    pub listing: Listing,
    pub is_topic: bool,
    /// The source that it opens with, whose project it is listed under.
    pub source: Option<SourceId>,
}

impl Subject {
    /// The page's title comes first, and then its aliases.
    pub fn terms(self) -> impl Iterator<Item = Term> {
        self.names.into_iter().map(move |name| Term { name, is_identifier: self.is_identifier })
    }
}

pub(super) fn list(state: &mut Store, page: &Page, listing: &Listing, shown: bool) -> Result<()> {
    // An imported LLM wiki tells the kind of a page by its folder.
    let is_of = |kind: PageType, folder: &str| listing.page_type == kind || names::folder(&page.path) == folder;
    let is_topic = is_of(PageType::Topic, "wiki/topics");
    let gathers = is_topic || is_of(PageType::Entity, "wiki/entities");
    let is_subject = listing.is_current() && (gathers || listing.page_type == PageType::Concept);
    let Some(Revision { fields, blocks, .. }) = page.revision.as_ref().filter(|_| is_subject) else {
        return Ok(());
    };
    let sources: BTreeSet<&SourceId> = page.supports.iter().filter_map(|support| support.ground.source()).collect();
    let rank = [sources.len(), blocks.len()].map(|count| (count as u32).to_be_bytes());
    let reach = key([&rank[0], &rank[1], &page.id.to_be_bytes()]);
    if !shown {
        state.remove(&BY_REACH, reach);
        state.remove(&SUBJECTS, page.id.to_be_bytes());
        return Ok(());
    }
    if !page.is_placeholder() {
        let opening = blocks.iter().find(|block| block.kind.is_content() && !block.kind.is_front_matter());
        let mut supports = page.supports.iter().filter(|it| opening.is_some_and(|block| it.blocks.contains(&block.id)));
        let source = supports.find_map(|support| support.ground.source()).cloned();
        state.put(&BY_REACH, reach, &MainPage { listing: listing.clone(), is_topic, source })?;
    }
    let names = [&listing.title].into_iter().chain(&fields.aliases).cloned().collect();
    let is_identifier = fields.tags.iter().any(|tag| tag == IDENTIFIER_TAG);
    state.put(
        &SUBJECTS,
        page.id.to_be_bytes(),
        &Subject { names, is_identifier, is_topic, gathers: gathers && blocks.len() < MAX_GATHERED_BLOCKS },
    )
}

impl VaultLog {
    /// The entities and topics that rest on the most sources, the first of them first.
    pub fn main_pages(&self, limit: usize) -> Result<Vec<MainPage>> {
        Ok(self.store.last(&BY_REACH, [], limit)?.into_iter().rev().collect())
    }

    pub fn subjects(&self) -> Result<Vec<Subject>> {
        self.store.scan(&SUBJECTS, [])
    }
}
