//! What a census keeps of each page and source: enough to count it, and to tell when it must be looked at again.

use std::collections::BTreeSet;

use lore_engine::events::{Link, PageId};
use lore_engine::state::{Resolver, link_keys};
use lore_engine::{Result, SourceId, Timestamp, VaultLog, small_id};
use serde::{Deserialize, Serialize};

use super::Problems;
use crate::links::Follower;
use crate::reports::growth::Kind;
use crate::reports::rules::{self, Reach, Reporter};
use crate::reports::{Inspection, Survey};

/// So many pages are in memory at once.
const BATCH: usize = 1000;

/// A name in short. Two names that share one only make a page be looked at needlessly.
pub(super) type Key = u32;

pub(super) fn key_of(name: &str) -> Key {
    small_id(name.as_bytes()) as Key
}

#[derive(Serialize, Deserialize)]
pub(super) struct PageRow {
    pub id: PageId,
    /// The [`small_id`] of its path.
    pub path: u64,
    pub kind: Kind,
    /// The `path` of each other page that it links to.
    pub targets: Vec<u64>,
    /// The names by which its links might find a page, and the ids of the sources that it cites.
    pub watched: Vec<Key>,
    pub twin_keys: Vec<Key>,
    /// What the rules that look at one page find.
    pub problems: Problems,
    /// It can change while nothing that it watches does, as when it links to a picture, or to nothing.
    pub is_volatile: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) struct SourceRow {
    pub id: SourceId,
    pub snapshots: usize,
    pub is_active: bool,
    pub is_compiled: bool,
    pub is_kept_up: bool,
    pub ages_from: Option<Timestamp>,
    pub project: Option<String>,
}

impl SourceRow {
    pub(super) fn of(log: &VaultLog, id: &SourceId) -> Result<Option<Self>> {
        let Some(source) = log.source(id)? else { return Ok(None) };
        Ok(Some(Self {
            id: id.clone(),
            snapshots: source.snapshots.len(),
            is_active: source.is_active(),
            is_compiled: log.is_compiled(id, &source.latest().snapshot)?,
            is_kept_up: rules::is_kept_up(&source),
            ages_from: rules::ages_from(&source),
            project: log.project_of(id)?,
        }))
    }
}

/// Adds a row for each of `pages` that is not gone.
pub(super) fn add_page_rows(vault: &Inspection, pages: &[PageId], rows: &mut Vec<PageRow>) -> Result<()> {
    let (log, mut follower) = (vault.log, Follower::new(vault.log, vault.disk));
    // Learning every page pays only when there are many links to follow.
    let mut resolver = (pages.len() > BATCH).then(Resolver::default);
    if let Some(resolver) = &mut resolver {
        log.each_page(|page| resolver.learn(&page))?;
    }
    for batch in pages.chunks(BATCH) {
        let (mut survey, start) = (Survey::of_some(log, batch)?, rows.len());
        let is_missing = Vec::from_iter(survey.cited.iter().map(|(source, _)| survey.source(source).is_none()));
        for page in &mut survey.pages {
            let mut watched = BTreeSet::from_iter(page.evidence.iter().map(|cited| key_of(&survey.cited[*cited].0)));
            let mut is_volatile = page.evidence.iter().any(|cited| is_missing[*cited])
                || page.fields.superseded_by.is_some()
                || !page.fields.supersedes.is_empty();
            let targets = page.follow_links(&mut follower, |from: &str, link: &Link| {
                watched.extend(link_keys(from, link).iter().map(|name| key_of(name)));
                let found =
                    resolver.as_mut().map_or_else(|| log.resolve(from, link), |it| it.resolve(log, from, link))?;
                is_volatile |= found.is_none();
                Ok(found)
            })?;
            rows.push(PageRow {
                id: page.listing.id,
                path: small_id(page.listing.path.as_bytes()),
                kind: Kind::of(&page.listing),
                targets: targets.iter().map(|path| small_id(path.as_bytes())).collect(),
                watched: watched.into_iter().collect(),
                twin_keys: rules::twin_keys(page).iter().map(|name| key_of(name)).collect(),
                problems: Problems::default(),
                is_volatile,
            });
        }
        let part = vault.over(&survey);
        for report in [Reporter::Validate, Reporter::Audit] {
            for found in part.run_within(report, Reach::Page)? {
                let place = survey.pages.partition_point(|page| page.listing.path < found.path);
                rows[start + place].problems.count(report, found.severity);
            }
        }
    }
    Ok(())
}
