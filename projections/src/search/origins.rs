//! When a passage was written, and for which projects. A page's passage takes both from the sources that it rests on.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use lore_engine::events::{BlockId, Capture, Ground, Revision, by_block};
use lore_engine::page::FrontMatter;
use lore_engine::state::{Listing, Page, Source};
use lore_engine::text::{Locator, dated_headings, names, one_line, own_date};
use lore_engine::{Hash, Result, SnapshotId, SourceId, Timestamp, VaultLog};

#[derive(Clone, Default)]
pub(super) struct Origin {
    pub time: Timestamp,
    /// Empty if every project may see it.
    pub projects: BTreeSet<String>,
    pub sources: BTreeSet<SourceId>,
    /// In a conversation, the line of each turn, and its day.
    pub turns: Arc<[(usize, Timestamp)]>,
}

/// It remembers each snapshot, since many pages cite one.
pub(super) struct Origins<'a> {
    log: &'a VaultLog,
    known: HashMap<(SourceId, SnapshotId), Origin>,
    /// A page cites many snapshots of one source in a row.
    last_source: Option<Source>,
    /// One transaction, such as an import, may have written every page.
    times: HashMap<Hash, Timestamp>,
}

/// The project that a page's front matter names.
pub fn project_of_page(text: &str) -> Option<String> {
    let project = FrontMatter::with_any_of(text, &["project"])?.string("project")?;
    // In Obsidian it is often a link to the project's note.
    Some(one_line(project.trim_matches(['[', ']']))).filter(|project| !project.is_empty())
}

/// When its latest snapshot was taken or, for a fact, when it was last stated.
pub(super) fn last_given(log: &VaultLog, source: &Source) -> Result<Timestamp> {
    let runs = if source.first().kind == Capture::FACT { log.compilations_of(source.id())? } else { Vec::new() };
    Ok(runs.iter().filter(|done| !done.rolled_back).map(|done| done.run.at).fold(source.updated_at, Ord::max))
}

impl<'a> Origins<'a> {
    pub(super) fn new(log: &'a VaultLog) -> Self {
        Self { log, known: HashMap::new(), last_source: None, times: HashMap::new() }
    }

    /// `text` is that of `capture`.
    pub(super) fn of_text(&mut self, source: &Source, capture: &Capture, text: &str) -> Result<Origin> {
        // A date in a fact is what it is about, and not when it was said.
        let own = (capture.kind != Capture::FACT).then(|| own_date(text, &[&source.name])).flatten();
        // So is one that lies ahead. A day ahead may only be another time zone.
        let own = own.filter(|own| own.days_before(1) <= capture.at);
        let time = match own {
            Some(own) => own,
            None if capture.snapshot == source.latest().snapshot => last_given(self.log, source)?,
            None => capture.at,
        };
        let projects = self.log.project_of(source.id())?.into_iter().collect();
        let turns = if [Capture::CONVERSATION, "message/rfc822"].contains(&&*capture.media_type) {
            dated_headings(text)
        } else {
            Vec::new()
        };
        let origin = Origin { time, projects, sources: [source.id().clone()].into(), turns: turns.into() };
        self.known.insert((capture.source.clone(), capture.snapshot.clone()), origin.clone());
        Ok(origin)
    }

    pub(super) fn of_snapshot(&mut self, id: &SourceId, snapshot: &SnapshotId) -> Result<Option<Origin>> {
        if let Some(known) = self.known.get(&(id.clone(), snapshot.clone())) {
            return Ok(Some(known.clone()));
        }
        let last = self.last_source.take().filter(|last| last.id() == id);
        let Some(source) = last.map_or_else(|| self.log.source(id), |last| Ok(Some(last)))? else { return Ok(None) };
        let Some(capture) = source.snapshot(snapshot).filter(|capture| capture.kind != Capture::CITED_LINES) else {
            return Ok(None);
        };
        let text =
            capture.text.filter(|_| capture.kind != Capture::FACT).map(|text| self.log.text(text)).transpose()?;
        let origin = self.of_text(&source, capture, &text.unwrap_or_default())?;
        self.last_source = Some(source);
        Ok(Some(origin))
    }

    /// Of each block of a page, whose file is `text`.
    pub(super) fn of_blocks(
        &mut self,
        page: &Page,
        listing: &Listing,
        revision: &Revision,
        text: &str,
    ) -> Result<HashMap<BlockId, Origin>> {
        let (supports, mut origins, mut written) = (by_block(&page.supports), HashMap::new(), None);
        for block in revision.blocks.iter().map(|block| block.id) {
            let grounds = supports.get(&block).into_iter().flatten().map(|support| &support.ground);
            let mut of_sources = Vec::new();
            for (ground, (source, snapshot)) in grounds.clone().filter_map(|ground| Some((ground, ground.snapshot()?)))
            {
                let start = ground
                    .quote()
                    .and_then(|quote| Locator::parse(&quote.evidence.locator).ok())
                    .map_or(0, |lines| lines.first);
                let origin = self.of_snapshot(source, snapshot)?;
                of_sources.extend(origin.map(|origin| Origin { time: origin.time_at(start), ..origin }));
            }
            let mut origin = Origin::of_any(&of_sources);
            if of_sources.is_empty() || grounds.clone().any(|ground| *ground == Ground::Author) {
                if written.is_none() {
                    written = Some(self.times_written(page, listing, text)?);
                }
                origin.time =
                    written.as_ref().map_or(origin.time, |(each, rest)| each.get(&block).copied().unwrap_or(*rest));
            }
            origins.insert(block, origin);
        }
        Ok(origins)
    }

    /// When each block was added, and the time of all the others.
    fn times_written(
        &mut self,
        page: &Page,
        listing: &Listing,
        text: &str,
    ) -> Result<(HashMap<BlockId, Timestamp>, Timestamp)> {
        let (log, mut times) = (self.log, HashMap::new());
        // A page of facts may be named after one of them, and so after a date that it is about.
        let is_a_note = page.supports.iter().all(|support| support.ground.source().is_none());
        let own = is_a_note.then(|| own_date(text, &[names::file_name(&listing.path)])).flatten();
        for member in log.with_kin([page.id])?.into_iter().filter(|_| own.is_none()) {
            let revisions = log.revisions(member)?;
            let blocks = page
                .revision
                .iter()
                .flat_map(|revision| &revision.blocks)
                .filter(|_| revisions.len() > 1 || member != page.id);
            for block in blocks {
                if let Some(adder) = revisions.iter().find(|revision| revision.adds(block.id)) {
                    times.insert(block.id, self.time_of(adder.at.id)?);
                }
            }
        }
        Ok((times, own.map_or_else(|| self.time_of(page.at.id), Ok)?))
    }

    fn time_of(&mut self, transaction: Hash) -> Result<Timestamp> {
        Ok(match self.times.entry(transaction) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(unknown) => *unknown.insert(self.log.headline(transaction)?.time),
        })
    }
}

impl Origin {
    pub(super) fn time_at(&self, line: usize) -> Timestamp {
        let before = &self.turns[..self.turns.partition_point(|(start, _)| *start <= line)];
        before.last().map_or(self.time, |(_, time)| *time)
    }

    /// Of words that each of these gives: it is as new as the newest, and is seen wherever one of them is.
    pub(super) fn of_any(origins: &[Self]) -> Self {
        let is_everyones = origins.iter().any(|origin| origin.projects.is_empty());
        let all = Self::of_all(origins.iter());
        Self { projects: if is_everyones { BTreeSet::new() } else { all.projects }, ..all }
    }

    /// Of the blocks of one passage.
    pub(super) fn of_all<'b>(origins: impl Iterator<Item = &'b Self> + Clone) -> Self {
        Self {
            time: origins.clone().map(|origin| origin.time).max().unwrap_or_default(),
            projects: origins.clone().flat_map(|origin| origin.projects.clone()).collect(),
            sources: origins.flat_map(|origin| origin.sources.clone()).collect(),
            turns: Arc::default(),
        }
    }
}
