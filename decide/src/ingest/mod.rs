//! What one source gives the wiki, in one transaction: its own page, and cited blocks on the pages that it shares.
//!
//! A compiler need not know what the wiki holds. Its changes are aimed, linked and checked here.

mod aim;
mod earlier;
mod join;
mod link;

use std::collections::{BTreeSet, HashMap};

use lore_engine::events::VaultEvent;
use lore_engine::profile::Profile;
use lore_engine::state::Page;
use lore_engine::text::Glossary;
use lore_engine::{PageType, Result, RunId, SourceId, VaultDraft, VaultLog, sha256};

use super::compile::{self, Change, ChangeAction, ChangeSet, Prepared, Run};
use super::sources;
use super::weave::{can_be_linked, link_to};

pub use earlier::{last_ingested, lasting_text, unlink_gone};

pub struct Contribution {
    pub summary: String,
    /// The `create` of the source's own page. Later changes to its path are joined to it.
    pub own: Change,
    /// That page, if an earlier ingest made it.
    pub own_page: Option<Page>,
    pub shared: Vec<Change>,
    /// The model that wrote it, if one did.
    pub model: Option<String>,
    /// The earlier edition, whose ingests it takes the place of.
    pub replaces: Option<SourceId>,
}

#[derive(Default)]
pub struct Contributed {
    /// If there are any, the draft must be dropped.
    pub errors: Vec<String>,
    /// Each written page that mentions a term which has no page yet, by the term's index.
    pub awaited: BTreeSet<(usize, String)>,
}

/// Adds `contribution` to `draft`, in place of what earlier ingests of the source gave.
/// `is_blocked` knows of files that the log does not.
pub fn contribute(
    log: &VaultLog,
    profile: &Profile,
    run: &Run,
    contribution: Contribution,
    glossary: &Glossary,
    is_blocked: impl Fn(&str) -> bool,
    draft: &mut VaultDraft,
) -> Result<Contributed> {
    let Contribution { summary, own, own_page, shared, model, replaces } = contribution;
    let mut aimed = aim::aim(log, own, shared, is_blocked)?;
    if model.is_none() {
        // A vault that allows no topics gets none, and still gets its sources.
        let is_allowed = |change: &Change| {
            change
                .concept
                .page_type
                .as_ref()
                .is_none_or(|kind| *kind == PageType::Source || profile.page_types.contains(kind))
        };
        aimed.changes.retain(is_allowed);
        aimed.moved.retain(|_, path| aimed.changes.iter().any(|change| change.target.path == *path));
    }
    let mut stale = earlier::stale_blocks(log, &run.source)?;
    if let Some(old) = replaces.filter(|old| *old != run.source) {
        sources::replace(log, &old, &run.source, draft)?;
        earlier::stale_blocks(log, &old)?
            .into_iter()
            .for_each(|(page, blocks)| stale.entry(page).or_default().extend(blocks));
    }
    earlier::leave_out_removed(log, &run.source, &stale, &mut aimed.changes)?;
    let mut linked = link::link(log, &mut aimed, glossary)?;
    let mut changes = aimed.changes;
    // A model's body may define its own footnotes, which only the compiler takes out.
    let bodies = if model.is_none() { std::mem::take(&mut linked.bodies) } else { HashMap::new() };
    let mut prepared = Prepared { stale, bodies };
    if let Some(page) = &own_page {
        compile::refresh(log, page, &run.source, &mut changes[0])?;
        prepared.bodies.remove(&changes[0].target.path);
    }
    let mut errors = Vec::new();
    for (number, changes) in within_limits(profile, changes).into_iter().enumerate() {
        let id = if number == 0 {
            run.id.clone()
        } else {
            RunId::new(format!("run_{}", &sha256(format!("{} {number}", run.id))[..16]))
        };
        let set = ChangeSet { summary: summary.clone(), changes, ..ChangeSet::default() };
        let run = Run { id, only_quotes: model.is_none(), ..run.clone() };
        let findings = compile::compile_prepared(log, profile, &run, &set, &prepared, draft)?;
        errors.extend(findings.errors);
        // An agent reads its warnings. Nobody would see that a model had cited nothing, or changed a figure.
        let is_a_fault = |warning: &String| {
            [compile::CITES_NOTHING, compile::IS_NOT_QUOTED].iter().any(|end| warning.ends_with(end))
        };
        errors.extend(findings.warnings.into_iter().filter(|_| model.is_some()).filter(is_a_fault));
    }
    for event in &mut draft.events {
        if let VaultEvent::RunApplied(run) = event {
            run.model.clone_from(&model);
        }
    }
    linked.record(log, draft)?;
    let mut stale = prepared.stale;
    stale.retain(|page, _| draft.events.iter().filter_map(VaultEvent::outcome).all(|written| written.page != *page));
    earlier::take_back(log, &run.source, stale, draft)?;
    Ok(Contributed { errors, awaited: linked.awaited })
}

/// Cuts `changes` into as many runs as the vault's limits call for.
fn within_limits(profile: &Profile, changes: Vec<Change>) -> Vec<Vec<Change>> {
    let limits = &profile.compile;
    let is_new = |change: &&Change| change.action == ChangeAction::Create;
    let mut runs: Vec<Vec<Change>> = Vec::new();
    for change in changes {
        let has_room = |run: &&mut Vec<Change>| {
            run.len() < limits.max_changes as usize
                && run.iter().chain([&change]).filter(is_new).count() <= limits.max_new_pages as usize
        };
        match runs.last_mut().filter(has_room) {
            Some(run) => run.push(change),
            None => runs.push(vec![change]),
        }
    }
    runs
}

/// A list of links to the pages that `changes` write, for the end of the source's own page.
fn related(log: &VaultLog, changes: &[Change]) -> Result<String> {
    let mut items = Vec::new();
    for Change { target, concept, .. } in changes.iter().filter(|change| can_be_linked(&change.target.path)) {
        let title = log.listing_at(&target.path)?.map(|listing| listing.title).or(concept.title.clone());
        items.push(format!("- {}", link_to(&target.path, &title.unwrap_or_default())));
    }
    Ok(if items.is_empty() { String::new() } else { format!("\n\n## Related pages\n\n{}", items.join("\n")) })
}
