//! The pages that a query packet may give, in their order. Few of them fit, so each is read only when it is needed.

use std::collections::VecDeque;

use lore_engine::Result;
use lore_engine::events::PageId;
use lore_engine::provenance::flags_of;
use lore_engine::text::{one_line, shorten};
use lore_retrieval::{GatheredPage, PageMatch, Ranking};
use serde::Serialize;

use super::passage::{Namer, json_bytes};
use super::review::ReviewItem;
use super::search::hit_of;
use super::wiki::Hit;
use crate::vault::Snapshot;

/// A packet's excerpts only point into its bodies and its passages.
const EXCERPT_CHARS: usize = 120;

#[derive(Serialize)]
pub struct PacketPage {
    #[serde(flatten)]
    pub hit: Hit,
    pub via: &'static str,
    /// The body is only the page's best passages; `wiki show` gives all of it.
    pub truncated: bool,
    #[serde(skip)]
    pub(super) page: PageId,
    pub review: Vec<ReviewItem>,
}

pub(super) struct Candidates<'a> {
    vault: &'a Snapshot<'a>,
    ranking: &'a Ranking<'a>,
    namer: &'a Namer<'a>,
    /// Each with the bytes that it takes in a list.
    read: VecDeque<(PacketPage, usize)>,
    unread: VecDeque<GatheredPage>,
    lists_sources: bool,
}

impl<'a> Candidates<'a> {
    pub(super) fn new(vault: &'a Snapshot, ranking: &'a Ranking, namer: &'a Namer, pages: Vec<GatheredPage>) -> Self {
        Self { vault, ranking, namer, read: VecDeque::new(), unread: pages.into(), lists_sources: true }
    }

    pub(super) fn len(&self) -> usize {
        self.read.len() + self.unread.len()
    }

    /// The bytes that they all take in a list, or at least `enough` of those.
    pub(super) fn bytes(&mut self, enough: usize) -> Result<usize> {
        let mut sum = self.read.iter().map(|(_, bytes)| bytes).sum();
        while sum < enough
            && let Some(gathered) = self.unread.pop_front()
        {
            if let Some(page) = self.page_of(&gathered)?.map(|page| self.measured(page)) {
                sum += page.1;
                self.read.push_back(page);
            }
        }
        Ok(sum)
    }

    /// The next page, and its bytes.
    pub(super) fn take(&mut self) -> Result<Option<(PacketPage, usize)>> {
        self.bytes(1).map(|_| self.read.pop_front())
    }

    /// From now on no page has `sources` in its front matter.
    pub(super) fn leave_out_sources(&mut self) {
        self.lists_sources = false;
        self.read = std::mem::take(&mut self.read).into_iter().map(|(page, _)| self.measured(page)).collect();
    }

    /// Drops the unread pages whose blocks alone take more than `bytes`.
    pub(super) fn leave_out_longer_than(&mut self, bytes: usize) {
        self.unread.retain(|gathered| {
            let (GatheredPage::Matched(PageMatch { page, .. }) | GatheredPage::Linked(page)) = gathered;
            let blocks = page.revision.iter().flat_map(|revision| &revision.blocks);
            blocks.filter(|block| !block.kind.is_front_matter()).map(|block| block.span().len()).sum::<usize>() <= bytes
        });
    }

    fn measured(&self, mut page: PacketPage) -> (PacketPage, usize) {
        if !self.lists_sources {
            page.hit.frontmatter.remove("sources");
        }
        let bytes = json_bytes(&page) + ",".len();
        (page, bytes)
    }

    fn page_of(&self, gathered: &GatheredPage) -> Result<Option<PacketPage>> {
        let Self { vault, ranking, namer, .. } = self;
        let (page, hit, via) = match gathered {
            GatheredPage::Matched(matched @ PageMatch { page, .. }) => {
                (page, hit_of(vault, ranking, namer, matched, false)?, "match")
            }
            GatheredPage::Linked(page) => {
                let served = ranking.served_of(page)?;
                (page, Hit::of(&vault.log, page)?.map(|hit| hit.cut_to(served)), "link")
            }
        };
        let Some(hit) = hit else { return Ok(None) };
        let hit = Hit { excerpt: shorten(&one_line(&hit.excerpt), EXCERPT_CHARS), ..hit };
        let review = flags_of(&vault.log, page)?.into_iter().map(Into::into).collect();
        Ok(Some(PacketPage { hit, via, truncated: false, page: page.id, review }))
    }
}
