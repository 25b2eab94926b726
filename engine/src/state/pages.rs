//! Pages: what each shows now, where it has been, and the listings that indexes are made from.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::{Liveness, key, names as name_rows, subjects};
use crate::events::{Block, BlockId, Fields, FlagId, Ground, Outcome, PageId, Revision, Support, VaultEvent};
use crate::log::{Position, Store, Table};
use crate::text::names;
use crate::{Hash, PageType, Result, SourceId, VaultLog};

const PAGES: Table<Page> = Table::compressed(b'p');
const REVISIONS: Table<RevisionRef> = Table::new(b'v');
const LISTINGS: Table<Listing> = Table::new(b'l');
/// A folder's path and how many pages are anywhere under it, keyed by its parent.
const FOLDERS: Table<(String, u64)> = Table::new(b'f');
const EVER_AT: Table<PageId> = Table::new(b'e');
const EVER_FED: Table<PageId> = Table::new(b'c');
/// The pages with a woven link to a page, keyed by that page.
const WOVEN_TO: Table<PageId> = Table::new(b'w');
const WITH_RIVALS: Table<PageId> = Table::new(b'd');
const RESOLVED: Table<(Hash, Vec<FlagId>)> = Table::new(b'k');
const TOTALS: Table<Totals> = Table::new(b't');

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Page {
    pub id: PageId,
    pub path: String,
    pub(super) imported_as: BTreeSet<String>,
    /// The transaction whose outcome shows.
    pub at: Position,
    /// `None` if the page is gone.
    pub revision: Option<Revision>,
    /// The outcomes that no other follows, each with the digest of its inputs.
    pub heads: BTreeMap<Hash, Hash>,
    /// What stands behind the blocks that show, oldest first. Unknown, and so empty, until the page is settled.
    pub supports: Vec<Support>,
    pub(super) paths: BTreeSet<String>,
    /// The pages that it has ever had a link woven to.
    pub woven: BTreeSet<PageId>,
}

impl Page {
    /// The inputs that all its heads share. Heads that differ need a settlement.
    pub fn inputs(&self) -> Option<Hash> {
        let first = self.heads.values().next().copied().unwrap_or_default();
        self.heads.values().all(|inputs| *inputs == first).then_some(first)
    }

    /// Every path that it has had, its present one included.
    pub fn paths(&self) -> &BTreeSet<String> {
        &self.paths
    }

    /// Whether it only holds a place, with nothing known yet.
    pub fn is_placeholder(&self) -> bool {
        !self.supports.is_empty() && self.supports.iter().all(|support| support.ground == Ground::Placeholder)
    }

    /// What to list for it, unless it is gone.
    pub fn listing(&self) -> Option<Listing> {
        self.revision.as_ref().map(|revision| Listing::of(self.id, &self.path, revision.content, &revision.fields))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Listing {
    pub id: PageId,
    pub path: String,
    pub content: Hash,
    pub title: String,
    pub description: Option<String>,
    pub page_type: PageType,
    pub status: String,
}

impl Listing {
    pub fn of(id: PageId, path: &str, content: Hash, fields: &Fields) -> Self {
        Self {
            id,
            path: path.into(),
            content,
            title: fields.title.as_deref().or(fields.heading.as_deref()).unwrap_or(names::stem(path)).into(),
            description: fields.description.clone(),
            page_type: fields.page_type.clone().unwrap_or(PageType::Note),
            status: fields.status.clone().unwrap_or_else(|| "active".into()),
        }
    }

    /// Whether search and queries offer it by default.
    pub fn is_current(&self) -> bool {
        !matches!(self.status.as_str(), "stale" | "superseded")
    }
}

/// Where one of a page's outcomes is recorded.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct RevisionRef {
    pub at: Position,
    pub(crate) event: usize,
    pub content: Option<Hash>,
    pub inputs: Hash,
    /// The lowest id of the blocks that it added, and how many ids lie from there to the highest.
    added: (BlockId, u64),
    /// Whether it dropped or replaced any block.
    pub removes: bool,
    /// A digest of the source of the run that wrote it, or 0.
    source: u32,
}

impl RevisionRef {
    pub fn adds(&self, block: BlockId) -> bool {
        block.wrapping_sub(self.added.0) < self.added.1
    }

    pub fn is_by(&self, source: &SourceId) -> bool {
        self.source == digest_of(source)
    }
}

fn digest_of(source: &SourceId) -> u32 {
    crate::small_id(source.as_bytes()) as u32 | 1
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Totals {
    pub pages: u64,
    /// Depends only on the paths and bytes of the pages.
    pub wiki_revision: Hash,
    pub renderer: u32,
}

/// One page's share of the wiki revision.
pub fn wiki_share(path: &str, content: Hash) -> Hash {
    Hash::of(key([path.as_bytes(), &content.0]))
}

/// The supports that stand once a write has left `blocks` and added `added`.
pub fn standing_after(before: &[Support], blocks: impl IntoIterator<Item = u64>, added: &[Support]) -> Vec<Support> {
    let showing: HashSet<u64> = blocks.into_iter().collect();
    let narrowed = before.iter().chain(added).filter_map(|support| {
        let blocks: Vec<u64> = support.blocks.iter().copied().filter(|block| showing.contains(block)).collect();
        (support.blocks.is_empty() || !blocks.is_empty()).then(|| Support { blocks, ..support.clone() })
    });
    narrowed.collect()
}

pub(super) fn select_renderer(state: &mut Store, renderer: u32) -> Result<()> {
    state.update(&TOTALS, [], |totals| totals.renderer = totals.renderer.max(renderer))
}

pub(super) fn resolved(state: &mut Store, at: Position, page: PageId, flags: &[FlagId]) -> Result<()> {
    state.put(&RESOLVED, key([&page.to_be_bytes(), &at.key()]), &(at.id, flags.to_vec()))
}

pub(super) fn changed(state: &mut Store, at: Position, index: usize, event: &VaultEvent) -> Result<()> {
    let Some(Outcome { page: id, path, base, inputs, revision }) = event.outcome() else { return Ok(()) };
    let id_key = id.to_be_bytes();
    let before = state.get(&PAGES, id_key)?.unwrap_or_default();
    let (inputs, supports) = match (event, revision) {
        (VaultEvent::PageSettled(settlement), _) => (*inputs, settlement.supports.clone()),
        (VaultEvent::PageWritten(write), Some(revision)) => {
            let blocks = revision.blocks.iter().map(|block: &Block| block.id);
            let mut supports = standing_after(&before.supports, blocks, &write.supports);
            supports.retain(|support| !write.unlists(Some(revision), support) && !write.chooses_over(support));
            (*inputs ^ at.id, supports)
        }
        _ => (*inputs ^ at.id, Vec::new()),
    };

    let added = if let VaultEvent::PageWritten(write) = event { write.supports.as_slice() } else { &[] };

    list(state, &before, false)?;
    let has_rivals = |page: &Page| page.supports.iter().any(|support| matches!(support.ground, Ground::Rival { .. }));
    let (had_rivals, mut page) = (has_rivals(&before), Page { id: *id, ..before });
    page.heads.retain(|head, _| !base.contains(head));
    page.heads.insert(at.id, inputs);
    page.paths.insert(path.clone());
    if let VaultEvent::PageWritten(write) = event {
        page.imported_as.extend(write.imported_as.clone());
        for target in write.woven.iter().filter(|target| page.woven.insert(**target)) {
            state.put(&WOVEN_TO, key([&target.to_be_bytes(), &id_key]), id)?;
        }
    }
    if at > page.at {
        (page.at, page.path, page.revision) = (at, path.clone(), revision.clone());
    }
    page.supports = if page.inputs().is_some() { supports } else { Vec::new() };

    list(state, &page, true)?;
    state.put(&PAGES, id_key, &page)?;
    super::heads::record(state, &page)?;
    match [had_rivals, has_rivals(&page)] {
        [_, true] => state.put(&WITH_RIVALS, id_key, id)?,
        [true, false] => state.remove(&WITH_RIVALS, id_key),
        [false, false] => {}
    }
    state.put(&EVER_AT, key([path.as_bytes(), &id_key]), id)?;
    let reworded = added.iter().flat_map(|support| match &support.ground {
        Ground::Rewording { sources } => sources.as_slice(),
        _ => &[],
    });
    for source in event.sources().into_iter().chain(reworded).collect::<BTreeSet<_>>() {
        state.put(&EVER_FED, key([source.as_bytes(), &id_key]), id)?;
    }
    let content = revision.as_ref().map(|revision| revision.content);
    let mut reference = RevisionRef { at, event: index, content, inputs, added: (0, 0), removes: false, source: 0 };
    if let VaultEvent::PageWritten(write) = event {
        let ids = || write.added.iter().map(|added| added.block);
        reference.added =
            ids().min().zip(ids().max()).map_or((0, 0), |(low, high)| (low, (high - low).saturating_add(1)));
        reference.removes = write.removed().next().is_some();
        reference.source = write.source.as_ref().map_or(0, digest_of);
    }
    super::steps::record(state, at, event)?;
    state.put(&REVISIONS, key([&id_key, &at.key()]), &reference)
}

/// Adds a page to the listings, names and totals, or takes it out of them.
fn list(state: &mut Store, page: &Page, shown: bool) -> Result<()> {
    let Some(listing) = page.listing() else { return name_rows::list_gone(state, page, shown) };
    let counted = |count: u64| if shown { count + 1 } else { count.saturating_sub(1) };
    name_rows::list(state, page, &listing, shown)?;
    subjects::list(state, page, &listing, shown)?;
    let listing_key = key([names::folder(&page.path).as_bytes(), page.path.as_bytes(), &page.id.to_be_bytes()]);
    match shown {
        true => state.put(&LISTINGS, listing_key, &listing)?,
        false => state.remove(&LISTINGS, listing_key),
    }
    let mut folder = names::folder(&page.path);
    while folder.contains('/') {
        let folder_key = key([names::folder(folder).as_bytes(), folder.as_bytes()]);
        match counted(state.get(&FOLDERS, &folder_key)?.map_or(0, |(_, count)| count)) {
            0 => state.remove(&FOLDERS, folder_key),
            count => state.put(&FOLDERS, folder_key, &(folder.to_owned(), count))?,
        }
        folder = names::folder(folder);
    }
    state.update(&TOTALS, [], |totals| {
        totals.pages = counted(totals.pages);
        totals.wiki_revision = totals.wiki_revision ^ wiki_share(&page.path, listing.content);
    })
}

impl VaultLog {
    pub fn totals(&self) -> Result<Totals> {
        Ok(self.store.get(&TOTALS, [])?.unwrap_or_default())
    }

    /// The page with this id, even if it is gone.
    pub fn page(&self, id: PageId) -> Result<Option<Page>> {
        self.store.get(&PAGES, id.to_be_bytes())
    }

    pub(crate) fn has_had_page(&self, id: PageId) -> Result<bool> {
        Ok(!self.store.last(&REVISIONS, key([&id.to_be_bytes()]), 1)?.is_empty())
    }

    pub fn known_page(&self, id: PageId) -> Result<Page> {
        self.page(id)?.ok_or_else(|| self.store.damaged(format!("page {id} has no state")))
    }

    /// How many pages each transaction added, less those that it removed.
    pub fn net_pages_added(&self) -> Result<HashMap<Hash, i64>> {
        let (mut added, mut before) = (HashMap::new(), (None, false));
        self.store.each(&REVISIONS, [], |key, revision| {
            let now = (key.first_chunk::<8>().copied(), revision.content.is_some());
            *added.entry(revision.at.id).or_default() += i64::from(now.1) - i64::from(before == (now.0, true));
            before = now;
        })?;
        Ok(added)
    }

    /// The outcome that a page showed once `heads` and their ancestors were folded.
    pub fn revision_as_of(&self, page: PageId, heads: &[Hash]) -> Result<Option<RevisionRef>> {
        if let [head] = heads
            && let Some(revision) = self.revision_ref(page, *head)?
        {
            return Ok(Some(revision));
        }
        let earlier: HashSet<Hash> = self.ancestry(heads)?.into_iter().map(|(_, id)| id).collect();
        Ok(self.revisions(page)?.into_iter().rfind(|revision| earlier.contains(&revision.at.id)))
    }

    /// Every page that shows, by path.
    pub fn listings(&self) -> Result<Vec<Listing>> {
        let mut listings = self.store.scan(&LISTINGS, [])?;
        listings.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(listings)
    }

    /// The pages directly in `folder`, by path.
    pub fn listings_in(&self, folder: &str) -> Result<Vec<Listing>> {
        self.store.scan(&LISTINGS, key([folder.as_bytes()]))
    }

    /// Visits the pages directly in `folder` one at a time, so that they need not all be in memory.
    pub fn each_listing_in(&self, folder: &str, mut visit: impl FnMut(Listing)) -> Result<()> {
        self.store.each(&LISTINGS, key([folder.as_bytes()]), |_, listing| visit(listing))
    }

    /// The folders directly in `folder` that hold a page at any depth.
    pub fn folders_in(&self, folder: &str) -> Result<Vec<String>> {
        Ok(self.store.scan(&FOLDERS, key([folder.as_bytes()]))?.into_iter().map(|(path, _)| path).collect())
    }

    pub fn listing_at(&self, path: &str) -> Result<Option<Listing>> {
        let here = key([names::folder(path).as_bytes(), path.as_bytes()]);
        Ok(self.store.scan(&LISTINGS, here)?.into_iter().next())
    }

    /// The page that shows at exactly `path`.
    pub fn page_at(&self, path: &str) -> Result<Option<Page>> {
        self.listing_at(path)?.map(|listing| self.known_page(listing.id)).transpose()
    }

    /// The fields of the page that had `content` at `path`.
    pub fn fields_with(&self, path: &str, content: Hash) -> Result<Fields> {
        for page in self.pages_ever_at(path)? {
            if let Some(then) = self.revisions(page)?.iter().rfind(|then| then.content == Some(content)) {
                return Ok(self.outcome(then)?.revision.map(|revision| revision.fields).unwrap_or_default());
            }
        }
        Ok(Fields::default())
    }

    pub fn pages_ever_at(&self, path: &str) -> Result<Vec<PageId>> {
        self.store.scan(&EVER_AT, key([path.as_bytes()]))
    }

    /// Every page, those that are gone included.
    pub fn pages_ever(&self) -> Result<BTreeSet<PageId>> {
        Ok(self.store.scan(&EVER_AT, [])?.into_iter().collect())
    }

    /// The pages that a run over `source` wrote to, or that cited it, at any time, and those merged with them.
    pub fn pages_ever_fed_by(&self, source: &SourceId) -> Result<Vec<PageId>> {
        self.with_kin(self.store.scan(&EVER_FED, key([source.as_bytes()]))?).map(Vec::from_iter)
    }

    pub(crate) fn pages_woven_to(&self, page: PageId) -> Result<Vec<PageId>> {
        self.store.scan(&WOVEN_TO, key([&page.to_be_bytes()]))
    }

    pub(crate) fn pages_with_rivals(&self) -> Result<Vec<PageId>> {
        self.store.scan(&WITH_RIVALS, [])
    }

    /// Every outcome of a page, oldest first.
    pub fn revisions(&self, page: PageId) -> Result<Vec<RevisionRef>> {
        self.store.scan(&REVISIONS, key([&page.to_be_bytes()]))
    }

    /// The newest outcome of a page, together with the page's id.
    pub fn newest_revision(&self, page: PageId) -> Result<Option<(PageId, RevisionRef)>> {
        Ok(self.store.last(&REVISIONS, key([&page.to_be_bytes()]), 1)?.pop().map(|revision| (page, revision)))
    }

    /// Where `transaction` changed `page`, if this log knows of it.
    pub fn revision_ref(&self, page: PageId, transaction: Hash) -> Result<Option<RevisionRef>> {
        let Some(at) = self.position(transaction)? else { return Ok(None) };
        self.store.get(&REVISIONS, key([&page.to_be_bytes(), &at.key()]))
    }

    pub fn page_event(&self, reference: &RevisionRef) -> Result<VaultEvent> {
        let event = self.transaction(reference.at.id)?.body.events.get(reference.event).cloned();
        event.filter(|event| event.outcome().is_some()).ok_or_else(|| self.store.damaged("a revision has no event"))
    }

    pub fn outcome(&self, reference: &RevisionRef) -> Result<Outcome> {
        self.page_event(reference)?.outcome().cloned().ok_or_else(|| self.store.damaged("a revision has no outcome"))
    }

    /// The flags on `page` that someone has accepted.
    pub fn resolved_flags(&self, page: PageId, liveness: &Liveness) -> Result<BTreeSet<FlagId>> {
        let mut resolved = BTreeSet::new();
        for page in self.with_kin([page])? {
            for (transaction, flags) in self.store.scan(&RESOLVED, key([&page.to_be_bytes()]))? {
                if !liveness.is_undone(transaction)? {
                    resolved.extend(flags);
                }
            }
        }
        Ok(resolved)
    }
}
