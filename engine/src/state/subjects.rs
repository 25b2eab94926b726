//! The pages that are about one named thing, so that a mention of the name can become a link.

use serde::{Deserialize, Serialize};

use super::{Listing, Page};
use crate::events::Revision;
use crate::log::{Store, Table};
use crate::text::{Term, names};
use crate::{PageType, Result, VaultLog};

const SUBJECTS: Table<Subject> = Table::new(b'm');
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
    if !shown {
        state.remove(&SUBJECTS, page.id.to_be_bytes());
        return Ok(());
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
    pub fn subjects(&self) -> Result<Vec<Subject>> {
        self.store.scan(&SUBJECTS, [])
    }
}
