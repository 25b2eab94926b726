//! Knows a block that a person did not type, but brought back or brought over, and gives it the supports that it had.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap, HashSet};

use lore_engine::events::{BlockId, Evidence, Ground, PageId, Support};
use lore_engine::hand_edit::HandEdit;
use lore_engine::log::Origin;
use lore_engine::page::{Piece, citations, has_same_substance, match_key};
use lore_engine::settle::History;
use lore_engine::state::Liveness;
use lore_engine::text::words;
use lore_engine::{Result, VaultLog};

/// How many other pages a block is looked for on, for each kind of reason to look.
const MAX_PAGES: usize = 32;
/// How far back in the log a block may have been cut from another page.
const MAX_ENTRIES: usize = 256;
/// How many earlier revisions of a page are read for words that rest on no source.
const MAX_REVISIONS: usize = 8;
/// A shorter block with no citation may equal one on another page by chance.
const MIN_TELLING_BYTES: usize = 24;

/// A block as a page once had it.
pub(super) struct Past {
    piece: Piece,
    pub standing: Vec<Support>,
    /// These supports have ended, because their sources are withdrawn.
    pub ended: Vec<Support>,
}

/// The blocks that pages have had, read when they are first needed.
#[derive(Default)]
pub(super) struct PastBlocks {
    /// The pages that people have lately edited.
    edited: Vec<PageId>,
    by_page: HashMap<PageId, HashMap<String, Vec<Past>>>,
    by_label: Option<HashMap<String, Vec<PageId>>>,
}

impl PastBlocks {
    pub(super) fn around(log: &VaultLog, edits: &[HandEdit]) -> Result<Self> {
        let mut edited: Vec<PageId> = edits.iter().filter_map(|edit| Some(edit.base?.0)).take(MAX_PAGES).collect();
        let lately = log.entries(MAX_ENTRIES)?.into_iter().filter(|entry| entry.origin == Origin::HandEdit);
        let mut seen = HashSet::new();
        edited.extend(lately.flat_map(|entry| entry.pages).filter(|page| seen.insert(*page)).take(MAX_PAGES));
        Ok(Self { edited, by_page: HashMap::new(), by_label: None })
    }

    /// What `piece`, which is new on `page`, was before. `listed` is the evidence that its file lists.
    pub(super) fn find(
        &mut self,
        log: &VaultLog,
        page: PageId,
        piece: &Piece,
        listed: &[Evidence],
    ) -> Result<Option<&Past>> {
        let (key, pages) = (match_key(piece), self.pages_for(log, page, piece, listed)?);
        let pasts = pages.iter().filter_map(|page| self.by_page[page].get(&key)).flatten();
        let mut pasts = pasts.filter(|past| has_same_substance(&past.piece, piece));
        let is_alive = |past: &&Past| past.standing.iter().any(|support| support.ground.keeps_alive());
        Ok(pasts.clone().find(is_alive).or(pasts.find(|past| !past.ended.is_empty())))
    }

    /// What stands behind the cited blocks of other pages that `piece` has the citation and most of the words of.
    pub(super) fn cited_elsewhere(
        &mut self,
        log: &VaultLog,
        page: PageId,
        piece: &Piece,
        listed: &[Evidence],
    ) -> Result<Vec<Support>> {
        let mut labels = citations::labels(&piece.text);
        labels.retain(|label| !listed.iter().any(|item| item.id == *label));
        if labels.is_empty() {
            return Ok(Vec::new());
        }
        let (pages, own) = (self.pages_for(log, page, piece, listed)?, words(&piece.text));
        let is_in_it = |past: &&Past| {
            let has_most = |theirs: BTreeSet<_>| 2 * theirs.intersection(&own).count() >= theirs.len();
            citations::labels(&past.piece.text).iter().any(|label| labels.contains(label))
                && has_most(words(&past.piece.text))
        };
        let pasts = pages.iter().flat_map(|page| self.by_page[page].values()).flatten().filter(is_in_it);
        let mut found: Vec<Support> = pasts.flat_map(|past| past.standing.iter().chain(&past.ended)).cloned().collect();
        found.retain(|support| support.ground.keeps_alive() && support.ground.source().is_some());
        found.sort_by(|a, b| (a.ground.source(), &a.outlived).cmp(&(b.ground.source(), &b.outlived)));
        Ok(found)
    }

    /// The pages that `piece` may have come from, with their blocks read.
    fn pages_for(&mut self, log: &VaultLog, page: PageId, piece: &Piece, listed: &[Evidence]) -> Result<Vec<PageId>> {
        let mut pages = vec![page];
        if piece.kind.is_content() && !piece.kind.is_front_matter() {
            let labels = citations::labels(&piece.text);
            for label in &labels {
                pages.extend(match listed.iter().find(|item| item.id == *label) {
                    Some(item) => log.pages_ever_fed_by(&item.source_id)?.into_iter().take(MAX_PAGES).collect(),
                    None => self.listing(log, label)?,
                });
            }
            if !labels.is_empty() || match_key(piece).len() >= MIN_TELLING_BYTES {
                pages.extend(&self.edited);
            }
        }
        for page in &pages {
            if let Entry::Vacant(place) = self.by_page.entry(*page) {
                place.insert(blocks_of(log, *page)?);
            }
        }
        Ok(pages)
    }

    /// The pages whose evidence has this id.
    fn listing(&mut self, log: &VaultLog, label: &str) -> Result<Vec<PageId>> {
        if self.by_label.is_none() {
            let mut by_label: HashMap<String, Vec<PageId>> = HashMap::new();
            log.each_page(|page| {
                for label in page.revision.iter().flat_map(|revision| revision.labels.lines()) {
                    by_label.entry(label.into()).or_default().push(page.id);
                }
            })?;
            self.by_label = Some(by_label);
        }
        Ok(self.by_label.iter().filter_map(|all| all.get(label)).flatten().take(MAX_PAGES).copied().collect())
    }
}

/// Every block that a page has had, by its key, newest first.
fn blocks_of(log: &VaultLog, page: PageId) -> Result<HashMap<String, Vec<Past>>> {
    let liveness = Liveness::now(log);
    let history = History::load(log, &liveness, page)?;
    let mut supports: HashMap<_, Vec<&Support>> = HashMap::new();
    for write in &history.writes {
        if !liveness.is_undone(write.at.id)? {
            for support in &write.event.supports {
                support.blocks.iter().for_each(|block| supports.entry(*block).or_default().push(support));
            }
        }
    }
    let (mut blocks, mut seen, mut read) = (HashMap::<_, Vec<_>>::new(), HashSet::new(), 0);
    for (index, write) in history.writes.iter().enumerate().rev() {
        // Most writes only add, so few revisions need their text read. Old words of a person's own tell nothing.
        let is_telling = |block: &BlockId| {
            read < MAX_REVISIONS
                || supports.get(block).is_some_and(|all| all.iter().any(|it| it.ground != Ground::Author))
        };
        let mut added = write.event.added.iter().map(|added| added.block);
        if index + 1 < history.writes.len() && !added.any(|block| !seen.contains(&block) && is_telling(&block)) {
            continue;
        }
        read += 1;
        for piece in history.document(index)?.pieces.iter().filter(|piece| seen.insert(piece.id)) {
            let mut past = Past { piece: piece.clone(), standing: Vec::new(), ended: Vec::new() };
            for support in piece.twins.iter().chain([&piece.id]).filter_map(|block| supports.get(block)).flatten() {
                let list = if liveness.has_ended(support)? { &mut past.ended } else { &mut past.standing };
                list.push((*support).clone());
            }
            past.ended.retain(|support| support.ground.keeps_alive());
            blocks.entry(match_key(piece)).or_default().push(past);
        }
    }
    Ok(blocks)
}
