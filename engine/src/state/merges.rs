//! Pages that were merged into others. A merge copies nothing: it makes one page the home of another's writes.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Liveness, Page, key};
use crate::events::PageId;
use crate::log::{Position, Store, Table};
use crate::{Hash, Result, VaultLog};

/// Each merge is listed under both of its pages.
const MERGES: Table<Merge> = Table::new(b'g');

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Merge {
    pub at: Position,
    pub page: PageId,
    pub into: PageId,
}

pub(super) fn merged(state: &mut Store, at: Position, page: PageId, into: PageId) -> Result<()> {
    for id in [page, into] {
        state.put(&MERGES, key([&id.to_be_bytes(), &at.key()]), &Merge { at, page, into })?;
    }
    Ok(())
}

/// The pages that merges have ever tied together, and where each of them shows now.
pub struct Family {
    pub pages: BTreeSet<PageId>,
    /// For each page that is merged away, the merge that counts. Its `into` is where that led at the time.
    pub merges: BTreeMap<PageId, Merge>,
    /// Those that are not undone, as they were asked for, in the agreed order.
    pub(crate) asked: Vec<Merge>,
}

impl Family {
    pub fn of(log: &VaultLog, liveness: &Liveness, page: PageId) -> Result<Self> {
        let (mut open, mut pages, mut all) = (vec![page], BTreeSet::from([page]), BTreeSet::new());
        while let Some(id) = open.pop() {
            let mut merges = log.store.scan(&MERGES, key([&id.to_be_bytes()]))?;
            merges.extend(liveness.coming_merge().filter(|merge| merge.page == id || merge.into == id));
            for merge in merges {
                open.extend([merge.page, merge.into].into_iter().filter(|page| pages.insert(*page)));
                all.insert(merge);
            }
        }
        let mut asked = Vec::new();
        for merge in all {
            if !liveness.is_undone(merge.at.id)? {
                asked.push(merge);
            }
        }
        Ok(Self::after(pages, asked))
    }

    fn after(pages: BTreeSet<PageId>, asked: Vec<Merge>) -> Self {
        let mut family = Self { pages, merges: BTreeMap::new(), asked: Vec::new() };
        for &Merge { at, page, into } in &asked {
            // Two devices may merge one page into two others, or two pages into each other. All then become one.
            let (page, into) = (family.home_of(page), family.home_of(into));
            if page != into {
                family.merges.insert(page, Merge { at, page, into });
            }
        }
        Self { asked, ..family }
    }

    /// The family as it was for someone who had seen only some of its merges.
    pub(crate) fn as_seen(&self, was_seen: impl Fn(&Merge) -> bool) -> Self {
        Self::after(self.pages.clone(), self.asked.iter().copied().filter(was_seen).collect())
    }

    /// The page on which the blocks of `page` show.
    pub fn home_of(&self, page: PageId) -> PageId {
        self.way_home(page).last().map_or(page, |merge| merge.into)
    }

    /// The merges that lead from `page` to its home.
    pub(crate) fn way_home(&self, page: PageId) -> impl Iterator<Item = &Merge> {
        std::iter::successors(self.merges.get(&page), |merge| self.merges.get(&merge.into))
    }
}

impl Merge {
    /// One that is being decided, and so comes after all that are recorded.
    pub(super) fn coming(page: PageId, into: PageId) -> Self {
        Self { at: Position { clock: u64::MAX, id: Hash::default() }, page, into }
    }
}

impl VaultLog {
    /// `pages`, and all that were ever merged with one of them.
    pub fn with_kin(&self, pages: impl IntoIterator<Item = PageId>) -> Result<BTreeSet<PageId>> {
        let (liveness, mut all) = (Liveness::now(self), BTreeSet::new());
        for page in pages {
            if !all.contains(&page) {
                all.extend(Family::of(self, &liveness, page)?.pages);
            }
        }
        Ok(all)
    }

    /// The page itself, or the one that it was merged into. It may be gone.
    pub fn home_of(&self, page: PageId) -> Result<Page> {
        self.known_page(self.id_of_home(page)?)
    }

    pub fn id_of_home(&self, page: PageId) -> Result<PageId> {
        Ok(Family::of(self, &Liveness::now(self), page)?.home_of(page))
    }
}
