//! Finds all that a source alone gave: its snapshots, its name, and its words in every revision of every page.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::Range;

use super::page::Taken;
use crate::events::{Capture, PageId, VaultEvent};
use crate::log::{Body, Event, Masks, Role, Transaction, strings};
use crate::{Hash, Result, SourceId, VaultLog};

/// The transactions that follow `announcement`, and so belong to a life of the source after its purge.
fn descendants(log: &VaultLog, announcement: Hash) -> Result<HashSet<Hash>> {
    let mut found = HashSet::new();
    for index in log.arrival_of(announcement)?.unwrap_or(log.len())..log.len() {
        let (id, header) = log.header(index)?;
        if header.parents.iter().any(|parent| *parent == announcement || found.contains(parent)) {
            found.insert(id);
        }
    }
    Ok(found)
}

/// Whether a transaction from `from` on may hold something that purging `source` should have taken.
pub(super) fn is_concerned(log: &VaultLog, source: &SourceId, announcement: Hash, from: u64) -> Result<bool> {
    // Until the withdrawal is here, which can lag its record, the source's words still show.
    if log.position(announcement)?.is_none() {
        return Ok(false);
    }
    let (fed, mut touching) = (log.pages_ever_fed_by(source)?, HashSet::new());
    for index in from..log.len() {
        let entry = log.entry(log.header(index)?.0)?;
        let touches = entry.sources.contains(source) || fed.iter().any(|page| entry.pages.contains(page));
        if touches {
            touching.insert(entry.position.id);
        }
    }
    Ok(!touching.is_empty() && !touching.is_subset(&descendants(log, announcement)?))
}

pub(super) fn plan(log: &VaultLog, source: &SourceId, announcement: Hash) -> Result<(Masks, BTreeSet<PageId>)> {
    let later = descendants(log, announcement)?;
    // What only this source and others that are purged stand behind goes too.
    let purged: HashSet<&SourceId> = log.purges().filter_map(|purge| purge.source.as_ref()).chain([source]).collect();
    let mut pages = BTreeMap::new();
    for page in log.pages_ever_fed_by(source)? {
        pages.insert(page, Taken::of(log, page, source, &purged, &later)?);
    }
    let mut planner =
        Planner { log, source, pages, masks: Masks::default(), snapshots: HashSet::new(), names: Vec::new() };
    let captures = log.source_facts(source)?.captures.into_iter().filter(|(at, _)| !later.contains(&at.id));
    for (_, Capture { uri, .. }) in captures {
        // A page names a file from the home folder, wherever that was.
        planner.names.extend(uri.match_indices('/').map(|(at, _)| format!("~{}", &uri[at..])));
        planner.names.push(uri);
    }

    let mut used_by_others = HashSet::new();
    for index in 0..log.len() {
        let transaction = log.recorded(index)?;
        let is_theirs = |event: &&VaultEvent| match event {
            VaultEvent::SourceCaptured(capture) => !purged.contains(&capture.source),
            _ => true,
        };
        used_by_others.extend(transaction.body.events.iter().filter(is_theirs).flat_map(Event::blobs));
        planner.visit(&transaction, later.contains(&transaction.id))?;
    }
    for snapshot in planner.snapshots.difference(&used_by_others) {
        planner.masks.add(*snapshot, std::iter::once(0..log.blob(*snapshot)?.len()));
    }
    Ok((planner.masks, planner.pages.into_keys().collect()))
}

struct Planner<'a> {
    log: &'a VaultLog,
    source: &'a SourceId,
    pages: BTreeMap<PageId, Taken>,
    masks: Masks,
    snapshots: HashSet<Hash>,
    /// The source's URIs go too, since its own page repeats them.
    names: Vec<String>,
}

impl Planner<'_> {
    fn visit(&mut self, transaction: &Transaction<VaultEvent>, is_later: bool) -> Result<()> {
        let (events, source) = (&transaction.body.events, self.source);
        let is_fed = |event: &VaultEvent| event.outcome().is_some_and(|outcome| self.pages.contains_key(&outcome.page));
        if !events.iter().any(|event| is_fed(event) || event.sources().contains(&source)) {
            return Ok(());
        }
        // The strings of each event that go, by their roles.
        let mut taken: Vec<HashSet<(Role, String)>> = Vec::new();
        for event in events {
            let mut strings = HashSet::new();
            if let Some((outcome, page)) =
                event.outcome().and_then(|outcome| Some((outcome, self.pages.get(&outcome.page)?)))
            {
                let named = (!is_later).then_some((source, &self.names[..]));
                strings = page.mask(self.log, outcome, named, &mut self.masks)?;
                strings.extend(page.rivals_in(event).map(|text| (Role::Rival, text.to_owned())));
            }
            if let VaultEvent::SourceCaptured(capture) = event
                && capture.source == source
                && !is_later
            {
                self.snapshots.extend(event.blobs());
                strings.extend([(Role::Title, capture.title.clone()), (Role::Uri, capture.uri.clone())]);
            }
            taken.push(strings);
        }

        let paths: Vec<&String> = self.pages.values().flat_map(|page| &page.paths).collect();
        let is_gone = |event: &VaultEvent| match event.outcome() {
            Some(outcome) => self.pages.get(&outcome.page).is_some_and(|page| !page.paths.is_empty()),
            None => !is_later && event.sources() == [source],
        };
        let compiled =
            events.iter().filter(|event| matches!(event, VaultEvent::SourceCaptured(_) | VaultEvent::RunApplied(_)));
        let is_its_own =
            !is_later && compiled.flat_map(VaultEvent::sources).collect::<BTreeSet<_>>() == BTreeSet::from([source]);
        let (name, body) = (transaction.header.body, self.log.blob(transaction.header.body)?);
        let mut ranges = Vec::new();
        for text in strings::of(&body, Body::<VaultEvent>::LAYOUT) {
            let is_taken = match text.event.map(|index| (&events[index], &taken[index])) {
                None if text.role != Role::Summary => false,
                None => is_its_own || paths.iter().any(|path| text.value.contains(*path)),
                Some((event, _)) if text.role == Role::Path => {
                    is_gone(event) && paths.iter().any(|path| *path == text.value)
                }
                Some((event, _)) if text.role == Role::Record => {
                    is_gone(event)
                        && (text.value.contains("canonical_uri") || paths.iter().any(|path| text.value.contains(*path)))
                }
                Some((_, taken)) => taken.contains(&(text.role, text.value.into())),
            };
            if is_taken {
                ranges.extend(own_parts(text.value, text.role).into_iter().map(|part| text.place(part)));
            }
        }
        self.masks.add(name, ranges);
        Ok(())
    }
}

/// What of a string names the source. A page stays in its folder, unless that is named after the source's own.
fn own_parts(value: &str, role: Role) -> Vec<Range<usize>> {
    let starts = value.match_indices('/').map(|(slash, _)| slash + 1).filter(|_| role == Role::Path);
    let mut starts: Vec<usize> = [0].into_iter().chain(starts).collect();
    starts.drain(..if role == Role::Path && value.starts_with("wiki/sources/") { 2 } else { starts.len() - 1 });
    let ends = starts.iter().skip(1).map(|next| next - 1).chain([value.len()]);
    starts.iter().zip(ends).map(|(start, end)| *start..end).collect()
}
