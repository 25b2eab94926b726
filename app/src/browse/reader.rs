//! The reader: finding a page, and a page with what stands behind each of its blocks.

use std::collections::BTreeSet;

use lore_engine::events::{Evidence, Outcome, PageId, Revision};
use lore_engine::provenance::{self, Blame};
use lore_engine::state::{Listing, Page};
use lore_engine::text::{Lines, names};
use lore_engine::text::{one_line, shorten};
use lore_engine::{Code, Error, Hash, MAX_SOURCE_BYTES, PageType, Result, SourceId, VaultLog};
use lore_projections::disk::Disk;
use lore_projections::links::Follower;
use serde::Serialize;
use serde_json::Value;

use super::markup::{self, PICTURES};
use super::{FirstOf, PageName};
use crate::context::Context;
use crate::find::filters::Filters;
use crate::find::review::ReviewItem;
use crate::find::search::{SearchRequest, search_in};
use crate::find::wiki::{self, find_page_by_name, no_page, vault_path};
use crate::vault::Snapshot;

#[derive(Serialize)]
pub struct SearchResult {
    #[serde(flatten)]
    name: PageName,
    excerpt: String,
}

#[derive(Serialize)]
pub struct PageView {
    #[serde(flatten)]
    name: PageName,
    status: String,
    description: Option<String>,
    tags: Vec<String>,
    /// The transaction that left it so.
    written: Authorship,
    body: Vec<Value>,
    /// In the order that `body` numbers them. Empty for a page as it once was.
    blocks: Vec<RenderedBlock>,
    flags: Vec<ReviewItem>,
    backlinks: Vec<PageName>,
}

#[derive(Serialize)]
struct Authorship {
    id: Hash,
    actor: String,
    time: String,
    summary: String,
}

#[derive(Serialize)]
struct RenderedBlock {
    written: Authorship,
    /// Each one's title and id.
    sources: Vec<(String, SourceId)>,
    evidence: Vec<Evidence>,
    /// Places in the page's flags.
    flags: Vec<usize>,
}

impl Authorship {
    fn of(log: &VaultLog, id: Hash) -> Result<Self> {
        let entry = log.entry(id)?;
        Ok(Self { id, actor: entry.actor, time: entry.time.to_string(), summary: entry.summary })
    }
}

/// The search's hits, after the titles that start with `text`: its last word may be half typed. All pages for none.
pub fn find(context: &Context, text: &str, limit: usize) -> Result<FirstOf<SearchResult>> {
    let (vault, typed) = (Snapshot::open(context)?, names::fold(text.trim()));
    let listed =
        |page: Listing| SearchResult { excerpt: page.description.clone().unwrap_or_default(), name: page.into() };
    let mut titled: Vec<_> = vault.log.listings()?.into_iter().map(|page| (names::fold(&page.title), page)).collect();
    titled.retain(|(title, _)| title.contains(&typed));
    titled.sort_by(|(a, one), (b, other)| {
        (one.page_type == PageType::Source, a).cmp(&(other.page_type == PageType::Source, b))
    });
    let (starting, containing): (Vec<_>, Vec<_>) = titled.into_iter().partition(|(title, _)| title.starts_with(&typed));
    let mut found: Vec<_> = starting.into_iter().map(|(_, page)| listed(page)).collect();
    if !typed.is_empty() {
        let request = SearchRequest {
            share: None,
            words: text.into(),
            limit: limit + 1,
            filters: Filters { include_inactive: true, ..Filters::default() },
            exact: false,
        };
        for hit in search_in(&vault, &request)? {
            let excerpt = shorten(&one_line(&markup::words(&hit.excerpt)), 240);
            found.extend(vault.log.listing_at(&hit.path)?.map(|page| SearchResult { name: page.into(), excerpt }));
        }
    }
    found.extend(containing.into_iter().map(|(_, page)| listed(page)));
    let mut seen = BTreeSet::new();
    found.retain(|page| seen.insert(page.name.path.clone()));
    Ok(FirstOf::new(found, limit))
}

pub fn page(context: &Context, given: &str, at: Option<&str>) -> Result<PageView> {
    let vault = Snapshot::open(context)?;
    let Some(at) = at else {
        // A page that is renamed while it is open stays open.
        let moved_to = vault.log.listing_at(given)?.map_or_else(|| vault.log.referenced(given), |_| Ok(None))?;
        let page = find_page_by_name(&vault, moved_to.as_deref().unwrap_or(given))?;
        let backlinks = vault.inbound(&page)?.iter().filter_map(Page::listing).map(Into::into).collect();
        let reading =
            rendered(&vault, page.at.id, page.id, &page.path, page.revision.as_ref().ok_or_else(|| no_page(given))?)?;
        return Ok(PageView { backlinks, ..with_provenance(&vault.log, &page, reading)? });
    };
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
    let (text, listing) = (vault.log.text(revision.text)?, Listing::of(id, path, revision.content, &revision.fields));
    let lines = Lines::of(&text);
    let mut blocks: Vec<_> = revision.blocks.iter().map(|block| lines.locate(block.span())).collect();
    blocks.sort_by_key(|block| block.first);
    let mut follower = Follower::new(&vault.log, &vault.disk);
    Ok(PageView {
        status: listing.status.clone(),
        description: listing.description.clone(),
        name: listing.into(),
        tags: revision.fields.tags.clone(),
        written: Authorship::of(&vault.log, written)?,
        body: markup::render(&text, &blocks, &revision.fields.evidence, &mut |link| follower.locate(path, link))?,
        blocks: Vec::new(),
        flags: Vec::new(),
        backlinks: Vec::new(),
    })
}

fn with_provenance(log: &VaultLog, page: &Page, mut reading: PageView) -> Result<PageView> {
    let flags = provenance::flags_of(log, page)?;
    for Blame { id, transaction, sources, evidence, .. } in provenance::blame(log, page)? {
        let titled =
            |id: SourceId| Ok((log.source(&id)?.map(|source| source.first().title.clone()).unwrap_or_default(), id));
        reading.blocks.push(RenderedBlock {
            written: Authorship::of(log, transaction)?,
            sources: sources.into_iter().map(titled).collect::<Result<_>>()?,
            evidence,
            flags: (0..flags.len()).filter(|place| flags[*place].id.block == id).collect(),
        });
    }
    Ok(PageView { flags: flags.into_iter().map(Into::into).collect(), ..reading })
}

/// The media type and the bytes of a picture under `wiki/`.
pub fn picture(context: &Context, given: &str) -> Result<(&'static str, Vec<u8>)> {
    let disk = Disk::new(&context.find_vault()?);
    let path = vault_path(disk.root(), given)?;
    disk.refuse_links(&path)?;
    let is_file = disk.metadata(&path)?.is_some_and(|file| file.is_file() && file.len() <= MAX_SOURCE_BYTES as u64);
    let missing = || {
        let kinds = PICTURES.map(|(extension, _)| extension).join(", ");
        Error::new(
            Code::PageNotFound,
            format!("there is no picture `{given}`"),
            format!("Name a file in wiki/ that is one of {kinds}"),
        )
    };
    let media_type = markup::picture_type(&path).filter(|_| is_file).ok_or_else(missing)?;
    Ok((media_type, disk.read(&path)?.ok_or_else(missing)?))
}
