//! Checks a Change Set and turns it into events. Agents, models and the extractive compiler all come through here.

pub(super) mod body;
mod change;
mod change_set;
mod claims;
mod fact;
mod quotes;
mod refresh;
mod rules;
mod supports;

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, HashSet};

use lore_engine::events::{AppliedChange, AppliedRun, BlockId, PageId, Part, VaultEvent};
use lore_engine::page::Piece;
use lore_engine::profile::Profile;
use lore_engine::state::{Liveness, wiki_share};
use lore_engine::text::{one_line, shorten};
use lore_engine::{Hash, Result, RunId, SnapshotId, SourceId, Timestamp, VaultDraft, VaultLog, sha256};

pub use change_set::*;
pub(super) use refresh::refresh;
pub use refresh::unused_path;

pub(super) const CITES_NOTHING: &str = "names no evidence and no footnote";
pub(super) const IS_NOT_QUOTED: &str = "which none of its quotes has; correct it, or quote the words that say it";
const MAX_SUMMARY_CHARS: usize = 300;

/// The run that a Change Set answers.
#[derive(Clone)]
pub struct Run {
    pub id: RunId,
    pub source: SourceId,
    pub snapshot: SnapshotId,
    pub part: Option<Part>,
    pub wiki_revision: Hash,
    /// The path of the flagged page that it rewrites.
    pub review: Option<String>,
    /// Pages carry this time and actor, so that what is applied is what the diff showed.
    pub submitted_at: Timestamp,
    pub submitted_by: String,
    /// Its blocks are their quotes, so they need not be held against them.
    pub only_quotes: bool,
}

impl Run {
    /// A run over a whole snapshot that is prepared, submitted and applied in `draft`.
    pub fn at_once(
        log: &VaultLog,
        id: RunId,
        source: SourceId,
        snapshot: SnapshotId,
        draft: &VaultDraft,
    ) -> Result<Self> {
        let (submitted_at, submitted_by, wiki_revision) =
            (draft.stamp.time, draft.stamp.actor.clone(), log.totals()?.wiki_revision);
        Ok(Self {
            id,
            source,
            snapshot,
            part: None,
            wiki_revision,
            review: None,
            submitted_at,
            submitted_by,
            only_quotes: false,
        })
    }
}

#[derive(Debug, Default)]
pub struct Findings {
    pub errors: Vec<String>,
    pub warnings: Vec<String>,
}

/// The blocks of each page that an earlier ingest of the source gave, and that go unless an append repeats them.
pub(super) type Stale = BTreeMap<PageId, HashSet<BlockId>>;

/// What an ingest knows beyond its Change Set.
#[derive(Default)]
pub(super) struct Prepared {
    pub stale: Stale,
    /// The blocks of the bodies that it has cut already, by their changes' paths.
    pub bodies: HashMap<String, Vec<Piece>>,
}

/// Adds the events of `set` to `draft`. If there are errors, the draft must be dropped.
pub fn compile(
    log: &VaultLog,
    profile: &Profile,
    run: &Run,
    set: &ChangeSet,
    draft: &mut VaultDraft,
) -> Result<Findings> {
    compile_prepared(log, profile, run, set, &Prepared::default(), draft)
}

pub(super) fn compile_prepared(
    log: &VaultLog,
    profile: &Profile,
    run: &Run,
    set: &ChangeSet,
    prepared: &Prepared,
    draft: &mut VaultDraft,
) -> Result<Findings> {
    let set = &*following_renames(log, set)?;
    let mut findings = Findings { errors: rules::check_set(log, profile, run, set)?, warnings: Vec::new() };
    if !findings.errors.is_empty() {
        return Ok(findings);
    }
    let liveness = Liveness::now(log);
    let mut compiler =
        change::Compiler { log, liveness: &liveness, profile, run, set, prepared, snapshots: Default::default() };
    let (wiki_before, mut changes) = (wiki_with(log, draft)?, Vec::new());
    for (index, change) in set.changes.iter().enumerate() {
        let (path, first_event) = (&change.target.path, draft.events.len());
        let found = compiler.compile(index, change, draft)?;
        let named = |finding| format!("change {} ({}): {finding}", index + 1, shorten(&one_line(path), 80));
        findings.errors.extend(found.errors.into_iter().map(named));
        findings.warnings.extend(found.warnings.into_iter().map(named));

        let written = draft.events[first_event..].iter().filter_map(VaultEvent::outcome);
        for revision in written.filter_map(|outcome| outcome.revision.as_ref()) {
            let content_sha256 = sha256(draft.blobs.get(&revision.content).map_or(&[][..], Vec::as_slice));
            changes.push(AppliedChange { action: change.action.into(), path: path.clone(), content_sha256 });
        }
    }
    draft.summary = shorten(&one_line(&set.summary), MAX_SUMMARY_CHARS);
    let applied = AppliedRun {
        run: run.id.clone(),
        source: run.source.clone(),
        snapshot: run.snapshot.clone(),
        part: run.part,
        at: draft.stamp.time,
        outlived: liveness.withdrawals(&run.source)?,
        wiki_before,
        wiki_after: wiki_with(log, draft)?,
        changes,
        model: None,
    };
    draft.events.push(VaultEvent::RunApplied(applied));
    Ok(findings)
}

/// The wiki's revision once `draft` is appended.
fn wiki_with(log: &VaultLog, draft: &VaultDraft) -> Result<Hash> {
    let mut wiki = log.totals()?.wiki_revision;
    for outcome in draft.events.iter().filter_map(VaultEvent::outcome) {
        let before = log.page_head(outcome.page)?.and_then(|page| Some(wiki_share(&page.path, page.revision?.content)));
        let after = outcome.revision.as_ref().map(|revision| wiki_share(&outcome.path, revision.content));
        wiki = wiki ^ before.unwrap_or_default() ^ after.unwrap_or_default();
    }
    Ok(wiki)
}

/// An append never conflicts, so one aimed at a page's former path lands where that page is now.
fn following_renames<'a>(log: &VaultLog, set: &'a ChangeSet) -> Result<Cow<'a, ChangeSet>> {
    let mut followed = Cow::Borrowed(set);
    for (index, change) in set.changes.iter().enumerate().filter(|(_, change)| change.action == ChangeAction::Append) {
        if log.listing_at(&change.target.path)?.is_none() {
            for id in log.pages_ever_at(&change.target.path)? {
                let moved = log.home_of(id)?.listing();
                moved.into_iter().for_each(|page| followed.to_mut().changes[index].target.path = page.path);
            }
        }
    }
    Ok(followed)
}
