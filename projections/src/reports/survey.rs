//! Every page with its links followed. Reports share one, so that each page is read once.

use lore_engine::events::{Fields, Link};
use lore_engine::state::{Listing, Resolver, RevisionHead, Source};
use lore_engine::text::names;
use lore_engine::{Hash, Result, SnapshotId, SourceId, VaultLog};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::disk::Disk;
use crate::links::Follower;

pub struct Survey {
    /// By path.
    pub pages: Vec<Surveyed>,
    /// By id.
    pub sources: Vec<Source>,
    /// The ids of the sources whose latest snapshot is compiled.
    compiled: FxHashSet<SourceId>,
    /// Each source and snapshot that a page cites.
    pub(super) cited: Cited,
    /// The size of the pages' files.
    pub(super) bytes: u64,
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
    /// `bytes` is the size of the pages' files, if it is known.
    pub fn of(log: &VaultLog, disk: &Disk, bytes: Option<u64>) -> Result<Self> {
        let ((pages, cited), bytes) = (surveyed(log, disk)?, bytes.map_or_else(|| bytes_of_pages(disk), Ok)?);
        let mut survey = Self { pages, sources: log.sources()?, compiled: FxHashSet::default(), cited, bytes };
        for (id, snapshot) in log.all_compiled()? {
            if survey.source(&id).is_some_and(|source| source.latest().snapshot == snapshot) {
                survey.compiled.insert(id);
            }
        }
        Ok(survey)
    }

    pub(super) fn source(&self, id: &SourceId) -> Option<&Source> {
        self.sources.binary_search_by_key(&id, |source| source.id()).ok().map(|place| &self.sources[place])
    }

    pub(super) fn is_compiled(&self, source: &Source) -> bool {
        self.compiled.contains(source.id())
    }
}

fn bytes_of_pages(disk: &Disk) -> Result<u64> {
    let mut bytes = 0;
    disk.visit("wiki", |path, file| {
        bytes += if names::is_markdown(&path) && !names::is_generated(&path) { file.len() } else { 0 }
    })?;
    Ok(bytes)
}

type Cited = Vec<(SourceId, SnapshotId)>;

fn surveyed(log: &VaultLog, disk: &Disk) -> Result<(Vec<Surveyed>, Cited)> {
    let (mut read, mut resolver) = (Vec::with_capacity(log.totals()?.pages as usize), Resolver::default());
    let (mut cited, mut numbers) = (Vec::new(), FxHashMap::default());
    let mut number = |snapshot: (SourceId, SnapshotId)| {
        *numbers.entry(snapshot).or_insert_with_key(|snapshot| {
            cited.push(snapshot.clone());
            cited.len() - 1
        })
    };
    log.each_page(|page| {
        resolver.learn(&page);
        let Some(RevisionHead { content, text, mut fields, links, cited, .. }) = page.revision else { return };
        let (listing, has_type) = (Listing::of(page.id, &page.path, content, &fields), fields.page_type.is_some());
        (fields.page_type, fields.title, fields.heading, fields.description, fields.status) = Default::default();
        let evidence = cited.into_iter().map(&mut number).collect();
        // Every link is broken until it has been followed.
        read.push(Surveyed {
            listing,
            fields,
            evidence,
            has_type,
            text,
            targets: Vec::new(),
            has_backlinks: false,
            broken: links,
        });
    })?;
    read.sort_by_cached_key(|page| page.listing.path.clone());

    let places: FxHashMap<String, usize> = read.iter().map(|page| page.listing.path.clone()).zip(0..).collect();
    let mut follower = Follower::new(log, disk);
    for (place, Surveyed { listing, targets, broken, .. }) in read.iter_mut().enumerate() {
        for link in std::mem::take(broken) {
            match resolver.resolve(log, &listing.path, &link)? {
                Some(path) => targets.extend(places.get(&path).filter(|target| **target != place)),
                None => {
                    if follower.other_file(&listing.path, &link)?.is_none() {
                        broken.push(link);
                    }
                }
            }
        }
        targets.sort_unstable();
        targets.dedup();
    }
    let linked_to: Vec<usize> = read.iter().flat_map(|page| page.targets.iter().copied()).collect();
    for place in linked_to {
        read[place].has_backlinks = true;
    }
    Ok((read, cited))
}
