//! The pages that a query packet gives, in its order.

use std::collections::HashSet;

use lore_engine::state::{Listing, Page};
use lore_engine::{PageType, Result};
use lore_projections::search::words::Language;

use crate::weights::WEIGHTS;
use crate::{Among, PageMatch, Ranking};

const BEST_PAGES: usize = 6;
const PAGES_TO_FOLLOW_FROM: usize = 3;
const MAX_LINKS_WEIGHED: usize = 64;
const MAX_LINKED_PAGES: usize = 5;
const MAX_SAVED_ANSWERS: usize = 2;

pub enum GatheredPage {
    Matched(PageMatch),
    /// One of the best matches links to it.
    Linked(Page),
}

impl GatheredPage {
    pub fn as_match(&self) -> Option<&PageMatch> {
        if let Self::Matched(matched) = self { Some(matched) } else { None }
    }
}

impl Ranking<'_> {
    /// The best matches, the pages that those link to, the weaker matches, saved answers, and last any placeholders.
    pub fn gather(&self, limit: usize) -> Result<Vec<GatheredPage>> {
        let mut matches = self.pages(limit, Among::Knowledge)?;
        // In a wordy question even the best match covers little. Below this, a page shares a word by chance.
        let least = WEIGHTS.low.min(0.6 * matches.iter().map(|found| found.coverage).fold(0.0, f32::max));
        matches.retain(|found| found.coverage >= least);
        let mut answers = self.pages(MAX_SAVED_ANSWERS, Among::SavedAnswers)?;
        answers.retain(|found| found.coverage >= WEIGHTS.medium);

        let (placeholders, mut best): (Vec<_>, Vec<_>) =
            matches.into_iter().partition(|found| found.page.is_placeholder());
        let linked = self.linked_pages(&best)?.into_iter().map(GatheredPage::Linked);
        let later = best.split_off(best.len().min(BEST_PAGES)).into_iter().chain(answers).chain(placeholders);
        Ok(best
            .into_iter()
            .map(GatheredPage::Matched)
            .chain(linked)
            .chain(later.map(GatheredPage::Matched))
            .take(limit)
            .collect())
    }

    /// First those whose titles the question touches, and then entities and topics.
    fn linked_pages(&self, matches: &[PageMatch]) -> Result<Vec<Page>> {
        let (log, mut targets) = (self.finder.log, Vec::new());
        let mut seen: HashSet<String> = matches.iter().map(|found| found.page.path.clone()).collect();
        for PageMatch { page, .. } in matches.iter().take(PAGES_TO_FOLLOW_FROM) {
            for link in page.revision.iter().flat_map(|revision| &revision.links).take(MAX_LINKS_WEIGHED) {
                targets.extend(log.resolve(&page.path, link)?.filter(|target| seen.insert(target.clone())));
            }
        }
        let mut linked = Vec::new();
        for page in targets.iter().filter_map(|path| log.page_at(path).transpose()) {
            let page = page?;
            if self.head_of(&page)?.is_none() {
                continue;
            }
            let is_knowledge = |listing: &Listing| listing.is_current() && listing.page_type != PageType::Analysis;
            if let Some(listing) = page.listing().filter(is_knowledge).filter(|_| !page.is_placeholder()) {
                let gathers = matches!(listing.page_type, PageType::Entity | PageType::Topic);
                linked.push((self.share_in(&listing.title, Language::English), gathers, page));
            }
        }
        linked.sort_by(|(a, a_gathers, _), (b, b_gathers, _)| b.total_cmp(a).then(b_gathers.cmp(a_gathers)));
        Ok(linked.into_iter().take(MAX_LINKED_PAGES).map(|(.., page)| page).collect())
    }
}
