//! The reader: a page, with what stands behind each of its blocks.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};

use lore_engine::events::{BlockId, Evidence, Outcome, PageId, Revision};
use lore_engine::provenance::{self, Blame};
use lore_engine::state::{Listing, Page};
use lore_engine::{Code, Error, Hash, Result, SourceId, VaultLog};
use serde::Serialize;

use super::markup::{self, Rendered};
use super::{FlagView, PageName, block_name, titles};
use crate::context::Context;
use crate::find::wiki::{self, find_page_by_name, no_page};
use crate::vault::Snapshot;

#[derive(Serialize)]
pub struct PageView {
    #[serde(flatten)]
    name: PageName,
    status: String,
    /// The transaction that left it so.
    written: Authorship,
    #[serde(flatten)]
    rendered: Rendered,
    /// By id. Empty for a page as it once was.
    blocks: BTreeMap<String, BlockView>,
    /// What the block that was asked for has become.
    chosen: Option<String>,
    source_titles: BTreeMap<SourceId, String>,
    flags: Vec<FlagView>,
    backlinks: Vec<PageName>,
}

#[derive(Clone, Serialize)]
struct Authorship {
    id: Hash,
    actor: String,
    time: String,
    summary: String,
}

#[derive(Serialize)]
struct BlockView {
    written: Authorship,
    sources: Vec<SourceId>,
    evidence: Vec<Evidence>,
}

impl Authorship {
    fn of(log: &VaultLog, id: Hash) -> Result<Self> {
        let entry = log.entry(id)?;
        Ok(Self { id, summary: titles::of_entry(log, &entry)?, time: entry.time.to_string(), actor: entry.actor })
    }
}

pub fn page(context: &Context, given: &str, block: Option<&str>) -> Result<PageView> {
    let vault = Snapshot::open(context)?;
    let page = page_now(&vault, given)?;
    let revision = page.revision.as_ref().ok_or_else(|| no_page(given))?;
    let mut view = rendered(&vault, page.at.id, page.id, &page.path, revision)?;
    view.backlinks = vault.inbound(&page)?.iter().filter_map(Page::listing).map(Into::into).collect();
    if let Some(block) = block.and_then(|name| BlockId::from_str_radix(name, 16).ok()) {
        view.chosen = provenance::heir_of(&vault.log, &page, block)?.map(block_name);
    }
    add_provenance(&vault.log, &page, &mut view).map(|()| view)
}

/// An address outlasts a rename of its page, and a merge into another.
fn page_now(vault: &Snapshot, given: &str) -> Result<Page> {
    if vault.log.listing_at(given)?.is_none() {
        for id in vault.log.pages_ever_at(given)? {
            if let Some(home) = Some(vault.log.home_of(id)?).filter(|home| home.revision.is_some()) {
                return Ok(home);
            }
        }
    }
    find_page_by_name(vault, given)
}

pub fn page_as_it_was(context: &Context, given: &str, at: &str) -> Result<PageView> {
    let vault = Snapshot::open(context)?;
    let (path, heads) = (wiki::past_path(&vault, given)?, vault.log.find_point(at)?);
    let mut versions = Vec::new();
    for page in vault.log.pages_ever_at(&path)? {
        if let Some(revision) = vault.log.revision_as_of(page, &heads)?.filter(|revision| revision.content.is_some()) {
            versions.push((revision.at.id, vault.log.outcome(&revision)?));
        }
    }
    // The page may have had another path then.
    match versions.into_iter().max_by_key(|(_, outcome)| outcome.path == path) {
        Some((id, Outcome { page, path, revision: Some(revision), .. })) => {
            rendered(&vault, id, page, &path, &revision)
        }
        _ => Err(Error::new(Code::PageNotFound, format!("there was no page `{given}` then"), "See its history")),
    }
}

fn rendered(vault: &Snapshot, written: Hash, id: PageId, path: &str, revision: &Revision) -> Result<PageView> {
    let listing = Listing::of(id, path, revision.content, &revision.fields);
    Ok(PageView {
        status: listing.status.clone(),
        name: listing.into(),
        written: Authorship::of(&vault.log, written)?,
        rendered: markup::render(vault, path, revision)?,
        blocks: BTreeMap::new(),
        chosen: None,
        source_titles: BTreeMap::new(),
        flags: Vec::new(),
        backlinks: Vec::new(),
    })
}

fn add_provenance(log: &VaultLog, page: &Page, view: &mut PageView) -> Result<()> {
    let mut writers = HashMap::new();
    for Blame { id, transaction, sources, evidence, .. } in provenance::blame(log, page)? {
        for source in sources.iter().chain(evidence.iter().map(|item| &item.source_id)) {
            if !view.source_titles.contains_key(source) {
                view.source_titles.insert(source.clone(), titles::of_source_id(log, source)?.0);
            }
        }
        let written = match writers.entry(transaction) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(Authorship::of(log, transaction)?),
        };
        let block = BlockView { written: written.clone(), sources: sources.into_iter().collect(), evidence };
        view.blocks.insert(block_name(id), block);
    }
    view.flags =
        provenance::flags_of(log, page)?.into_iter().map(|flag| FlagView::of(log, flag)).collect::<Result<_>>()?;
    Ok(())
}
