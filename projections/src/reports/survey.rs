//! Every page with its links followed. Reports share one, so that each page is read once.

use std::collections::BTreeSet;

use lore_engine::events::{Fields, Link, PageId};
use lore_engine::state::{Listing, PageHead, Resolver, RevisionHead, Source};
use lore_engine::{Hash, Result, SnapshotId, SourceId, VaultLog};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::disk::Disk;
use crate::links::Follower;

#[derive(Default)]
pub struct Survey {
    /// By path.
    pub pages: Vec<Surveyed>,
    /// By id.
    pub sources: Vec<Source>,
    /// The ids of the sources whose latest snapshot is compiled.
    compiled: FxHashSet<SourceId>,
    /// Each source and snapshot that a page cites.
    pub(super) cited: Vec<(SourceId, SnapshotId)>,
}

pub struct Surveyed {
    pub listing: Listing,
    /// Without what `listing` has, and without the evidence, which would be most of a large survey.
    pub fields: Fields,
    /// For each snapshot that it cites, a place in [`Survey::cited`].
    pub evidence: Vec<usize>,
    pub(super) has_type: bool,
    pub(super) text: Hash,
    /// The other pages that it links to, as places in [`Survey::pages`], in order.
    pub targets: Vec<usize>,
    pub(super) has_backlinks: bool,
    pub(super) broken: Vec<Link>,
}

impl Survey {
    pub fn of(log: &VaultLog, disk: &Disk) -> Result<Self> {
        let (mut survey, mut resolver, mut numbers) = (Self::default(), Resolver::default(), FxHashMap::default());
        log.each_page(|page| {
            resolver.learn(&page);
            survey.add(page, &mut numbers);
        })?;
        survey.pages.sort_by_cached_key(|page| page.listing.path.clone());
        survey.follow_all_links(&mut Follower::new(log, disk), |from, link| resolver.resolve(log, from, link))?;
        survey.sources = log.sources()?;
        for (id, snapshot) in log.all_compiled()? {
            if survey.source(&id).is_some_and(|source| source.latest().snapshot == snapshot) {
                survey.compiled.insert(id);
            }
        }
        Ok(survey)
    }

    /// Only these pages and the sources that they cite, with no link followed yet.
    pub(super) fn of_some(log: &VaultLog, pages: &[PageId]) -> Result<Self> {
        let (mut survey, mut numbers) = (Self::default(), FxHashMap::default());
        for id in pages {
            log.page_head(*id)?.into_iter().for_each(|page| survey.add(page, &mut numbers));
        }
        survey.pages.sort_by_cached_key(|page| page.listing.path.clone());
        for id in BTreeSet::from_iter(survey.cited.iter().map(|(id, _)| id)) {
            survey.sources.extend(log.source(id)?);
        }
        Ok(survey)
    }

    /// `numbers` has the place of each snapshot in `cited`.
    fn add(&mut self, page: PageHead, numbers: &mut FxHashMap<(SourceId, SnapshotId), usize>) {
        let Some(RevisionHead { content, text, mut fields, links, cited, .. }) = page.revision else { return };
        let (listing, has_type) = (Listing::of(page.id, &page.path, content, &fields), fields.page_type.is_some());
        (fields.page_type, fields.title, fields.heading, fields.description, fields.status) = Default::default();
        let number = |snapshot| {
            *numbers.entry(snapshot).or_insert_with_key(|snapshot| {
                self.cited.push(snapshot.clone());
                self.cited.len() - 1
            })
        };
        let (evidence, targets) = (cited.into_iter().map(number).collect(), Vec::new());
        // Every link is broken until it has been followed.
        let broken = links;
        self.pages.push(Surveyed { listing, fields, evidence, has_type, text, targets, has_backlinks: false, broken });
    }

    fn follow_all_links(&mut self, follower: &mut Follower, mut resolve: impl Resolve) -> Result<()> {
        let places: FxHashMap<_, _> = self.pages.iter().map(|page| page.listing.path.clone()).zip(0..).collect();
        for place in 0..self.pages.len() {
            let paths = self.pages[place].follow_links(follower, &mut resolve)?;
            let targets = Vec::from_iter(paths.iter().filter_map(|path| places.get(path).copied()));
            targets.iter().for_each(|target| self.pages[*target].has_backlinks = true);
            self.pages[place].targets = targets;
        }
        Ok(())
    }

    pub(super) fn source(&self, id: &SourceId) -> Option<&Source> {
        self.sources.binary_search_by_key(&id, |source| source.id()).ok().map(|place| &self.sources[place])
    }

    pub(super) fn is_compiled(&self, source: &Source) -> bool {
        self.compiled.contains(source.id())
    }
}

/// Gives the path of the page that a link leads to, from the page at some path.
pub(super) trait Resolve: FnMut(&str, &Link) -> Result<Option<String>> {}

impl<F: FnMut(&str, &Link) -> Result<Option<String>>> Resolve for F {}

impl Surveyed {
    /// Returns the paths of the other pages that it links to, and leaves in `broken` the links that lead nowhere.
    pub(super) fn follow_links(
        &mut self,
        follower: &mut Follower,
        mut resolve: impl Resolve,
    ) -> Result<BTreeSet<String>> {
        let (from, mut paths) = (&self.listing.path, BTreeSet::new());
        for link in std::mem::take(&mut self.broken) {
            match resolve(from, &link)? {
                Some(path) => paths.extend((path != *from).then_some(path)),
                None if follower.other_file(from, &link)?.is_some() => {}
                None => self.broken.push(link),
            }
        }
        Ok(paths)
    }
}
