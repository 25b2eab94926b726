//! `lint` and `grow`: finding what the wiki lacks, and making room for it.

use std::collections::{BTreeMap, BTreeSet};

use lore_decide::grow;
use lore_engine::log::Draft;
use lore_engine::state::Wanted;
use lore_engine::text::counted;
use lore_engine::{PageType, Result, TransactionKind, VaultDraft};
use lore_projections::reports::{self, Finding};
use serde::Serialize;

use super::contradictions::{self, Contradiction, Deep, Side};
use super::twins;
use crate::context::Context;
use crate::look_after::health;
use crate::reply::Appended;
use crate::vault::{Snapshot, Writer, change_or_try};

const GROW_NEEDS_PAGES: usize = 2;
const SYNTHESIS_NEEDS_SOURCES: usize = 3;
/// How many of the pages that have the words of a name are read for mentions of it.
const MAX_MENTIONING_PAGES: usize = 200;

#[derive(Serialize)]
pub struct Linted {
    /// What is left after any fixing.
    pub findings: Vec<LintFinding>,
    /// The paths of the placeholders that were made.
    pub fixed: Vec<String>,
    #[serde(flatten)]
    pub deep: Option<Deep>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct LintFinding {
    #[serde(flatten)]
    pub finding: Finding,
    /// The two sides of a contradiction.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub quotes: Vec<Side>,
}

impl From<Contradiction> for LintFinding {
    fn from(Contradiction { sides, reason }: Contradiction) -> Self {
        let [here, there] = &sides;
        let place = if here.path == there.path { "the same page" } else { &there.path };
        let message = format!("It says “{}”, but {place} says “{}”. {reason}", here.quote, there.quote);
        let (path, target) = (here.path.clone(), Some(there.path.clone()));
        let finding = Finding { path, code: "contradiction", message: message.trim_end().into(), target };
        Self { finding, quotes: sides.into() }
    }
}

#[derive(Serialize)]
pub struct Grown {
    pub created: Vec<String>,
    pub missing: Vec<MissingPage>,
    /// The pages whose mentions became links.
    pub linked: Vec<String>,
    pub synthesis_candidates: Vec<SynthesisTarget>,
}

#[derive(Serialize)]
pub struct MissingPage {
    pub name: String,
    pub references: usize,
}

#[derive(Serialize)]
pub struct SynthesisTarget {
    pub path: String,
    pub sources: usize,
}

fn add_placeholder(vault: &Snapshot, wanted: &Wanted, draft: &mut VaultDraft) -> Result<Option<String>> {
    grow::add_placeholder(&vault.log, wanted, |path| vault.disk.path(path).exists(), draft)
}

/// `progress` hears how many of a deep lint's comparisons are done, of how many.
pub fn lint(context: &Context, fix: bool, deep: bool, progress: &dyn Fn(usize, usize)) -> Result<Appended<Linted>> {
    let (contradictions, deep) = deep.then(|| contradictions::find(context, progress)).transpose()?.unzip();
    let (mut fixed, mut transaction) = (Vec::new(), None);
    if fix {
        let mut vault = Writer::open(context)?;
        let mut draft = Draft::new(vault.stamp()?, TransactionKind::Lint, "");
        for (wanted, _) in reports::wanted_pages(&vault.survey()?) {
            fixed.extend(add_placeholder(&vault, &wanted, &mut draft)?);
        }
        if !fixed.is_empty() {
            draft.summary = format!("Made {} for broken links", counted(fixed.len(), "placeholder"));
            transaction = Some(vault.append(draft)?);
        }
    }
    let vault = Snapshot::open(context)?;
    let survey = vault.survey()?;
    let mut found = reports::lint(&health::inspection(&vault, &survey))?;
    let known: BTreeSet<_> = found.iter().map(|finding| (finding.path.clone(), finding.code)).collect();
    found.extend(twins::find(&vault)?.into_iter().filter(|twin| !known.contains(&(twin.path.clone(), twin.code))));
    let mut findings: Vec<_> = found.into_iter().map(|finding| LintFinding { finding, quotes: Vec::new() }).collect();
    for contradiction in contradictions.into_iter().flatten() {
        if contradiction.stands(&vault)? {
            findings.push(contradiction.into());
        }
    }
    findings.sort();
    Ok(Appended { reply: Linted { findings, fixed, deep }, transaction })
}

pub fn grow(context: &Context, dry_run: bool) -> Result<Appended<Grown>> {
    change_or_try(context, dry_run, |vault| stage_growth(vault, dry_run))
}

pub(super) fn stage_growth(vault: &mut Snapshot, dry_run: bool) -> Result<Appended<Grown>> {
    let mut wanted = reports::wanted_pages(&vault.survey()?);
    wanted.retain(|(_, askers)| askers.len() >= GROW_NEEDS_PAGES);
    let (mut draft, mut made) = (Draft::new(vault.stamp()?, TransactionKind::Grow, ""), Vec::new());
    for (page, askers) in wanted.iter().filter(|_| !dry_run) {
        made.extend(add_placeholder(vault, page, &mut draft)?.map(|path| (page.name.as_str(), path, askers)));
    }
    let names: Vec<&str> = made.iter().map(|(name, ..)| *name).collect();
    let mut mentions: BTreeMap<String, Vec<(&str, &str)>> = BTreeMap::new();
    for ((name, path, askers), pages) in
        made.iter().zip(vault.find(|finder| finder.pages_mentioning(&names, MAX_MENTIONING_PAGES))?)
    {
        for page in pages.into_iter().filter(|page| !askers.contains(page)) {
            mentions.entry(page).or_default().push((name, path));
        }
    }
    let mut linked = Vec::new();
    for (path, targets) in mentions {
        let woven =
            vault.log.page_at(&path)?.map(|page| grow::weave(&vault.log, page, &targets, &mut draft)).transpose()?;
        if woven == Some(true) {
            linked.push(path);
        }
    }
    draft.summary =
        format!("Made {}, and linked {} to them", counted(made.len(), "placeholder"), counted(linked.len(), "page"));
    let transaction = (!made.is_empty()).then(|| vault.stage(draft)).transpose()?;
    let created = made.into_iter().map(|(_, path, _)| path).collect();
    let missing =
        wanted.into_iter().map(|(page, askers)| MissingPage { name: page.name, references: askers.len() }).collect();
    Ok(Appended {
        reply: Grown { created, missing, linked, synthesis_candidates: synthesis_candidates(vault)? },
        transaction,
    })
}

/// The entities that the most sources say something of.
pub(super) fn synthesis_candidates(vault: &Snapshot) -> Result<Vec<SynthesisTarget>> {
    let mut candidates = Vec::new();
    for listing in vault
        .log
        .listings()?
        .into_iter()
        .filter(|listing| listing.page_type == PageType::Entity && listing.is_current())
    {
        let supports = vault.log.page(listing.id)?.unwrap_or_default().supports;
        let sources = supports.iter().filter_map(|support| support.ground.source()).collect::<BTreeSet<_>>().len();
        if sources >= SYNTHESIS_NEEDS_SOURCES {
            candidates.push(SynthesisTarget { path: listing.path, sources });
        }
    }
    candidates.sort_by_key(|candidate| std::cmp::Reverse(candidate.sources));
    Ok(candidates)
}
