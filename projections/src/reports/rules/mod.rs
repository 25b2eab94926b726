//! The one table of rules. `validate`, `audit`, `lint`, `status` and the dashboard each show some of its rows.

mod duplicates;
mod evidence;
mod form;
mod links;
mod quotations;
mod upkeep;

use std::cell::OnceCell;

pub(super) use duplicates::twin_keys;
use evidence::{Flaw, flawed};
pub(super) use links::is_orphan;
use lore_engine::state::device::DeviceRun;
use lore_engine::{Result, Timestamp, VaultLog, profile};
pub(super) use upkeep::{ages_from, is_kept_up, staleness};

use self::Reach::{Everything, Page, Twins, Vault};
use self::Reporter::{Audit, Lint, Validate};
use super::Severity::{self, Error, Warning};
use super::{Depth, Diagnostic, Survey, Surveyed};
use crate::disk::Disk;

const RULES: &[Rule] = &[
    rule("missing_path", Error, &[Validate], Vault, form::missing_settings),
    rule("invalid_yaml", Error, &[Validate], Vault, form::invalid_yaml),
    rule("invalid_json_schema", Error, &[Validate], Vault, form::invalid_json),
    rule("invalid_frontmatter", Warning, &[Validate], Page, form::invalid_front_matter),
    rule("missing_frontmatter", Warning, &[Validate], Page, form::missing_front_matter),
    rule("invalid_concept", Warning, &[Validate], Page, form::missing_type),
    rule("broken_link", Warning, &[Validate, Lint], Page, links::broken).when(|on| on.check_broken_links),
    rule("orphan_page", Warning, &[Audit, Lint], Everything, links::orphans).when(|on| on.check_orphan_pages),
    rule("no_backlinks", Warning, &[Lint], Everything, links::without_backlinks).when(|on| on.check_orphan_pages),
    rule("superseded_target_missing", Warning, &[Audit], Page, links::missing_successors),
    rule("supersedes_target_missing", Warning, &[Audit], Page, links::missing_predecessors),
    rule("duplicate_concept_id", Warning, &[Audit], Twins, duplicates::ids),
    rule("duplicate_merge_key", Warning, &[Audit], Twins, duplicates::merge_keys),
    rule("duplicate_page_content", Warning, &[Audit], Twins, duplicates::bodies).when(|on| on.check_duplicate_pages),
    rule("duplicate_title", Warning, &[Audit, Lint], Twins, duplicates::titles)
        .when(|on| on.check_duplicate_pages)
        .in_lint_as("likely_duplicate"),
    rule("missing_evidence", Warning, &[Audit], Page, evidence::missing)
        .when(|on| on.require_evidence_for_active_pages),
    rule("evidence_source_missing", Error, &[Audit], Page, |vault| flawed(vault, Flaw::SourceMissing)),
    rule("evidence_snapshot_missing", Error, &[Audit], Page, |vault| flawed(vault, Flaw::SnapshotMissing)),
    rule("evidence_locator_invalid", Error, &[Audit], Page, |vault| flawed(vault, Flaw::BadLocator)),
    rule("evidence_checksum_mismatch", Error, &[Audit], Page, |vault| flawed(vault, Flaw::BadHash)),
    rule("evidence_undone", Warning, &[Audit], Page, |vault| flawed(vault, Flaw::Undone)),
    rule("evidence_not_imported", Warning, &[Audit], Page, |vault| flawed(vault, Flaw::NotImported)),
    rule("evidence_not_latest", Warning, &[Audit], Page, |vault| flawed(vault, Flaw::NotLatest)),
    rule("evidence_source_tombstoned", Warning, &[Audit], Page, |vault| flawed(vault, Flaw::Tombstoned)),
    rule("evidence_purged", Warning, &[Audit], Page, |vault| flawed(vault, Flaw::Purged)),
    rule("quotation_altered", Warning, &[Audit], Page, quotations::altered),
    rule("uncompiled_latest_snapshot", Warning, &[Audit], Everything, upkeep::uncompiled_sources)
        .when(|on| on.check_uncompiled_latest_snapshots),
    rule("stale_source", Warning, &[Audit], Everything, upkeep::stale_sources),
    rule("incomplete_compile_run", Warning, &[Audit], Vault, upkeep::stale_runs),
    rule("stale_page", Warning, &[Lint], Page, upkeep::stale_pages),
];

/// `audit` includes the report of `validate`, and `status` gives the totals of both.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reporter {
    Validate,
    Audit,
    Lint,
}

/// What a rule must be shown to find its problems. A census shows each rule no more than that.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    /// One page, with its links followed and the sources that it cites.
    Page,
    /// The pages that share one of their [`twin_keys`].
    Twins,
    /// No page and no source.
    Vault,
    /// Every page or every source. `census/totals.rs` must count these problems from its rows.
    Everything,
}

type Check = fn(&Inspection) -> Result<Vec<Problem>>;

struct Rule {
    code: &'static str,
    lint_code: &'static str,
    severity: Severity,
    reports: &'static [Reporter],
    reach: Reach,
    is_on: fn(&profile::AuditSettings) -> bool,
    check: Check,
}

const fn rule(
    code: &'static str,
    severity: Severity,
    reports: &'static [Reporter],
    reach: Reach,
    check: Check,
) -> Rule {
    Rule { code, lint_code: code, severity, reports, reach, is_on: |_| true, check }
}

impl Rule {
    /// Names the setting that turns the rule off, in every report.
    const fn when(self, is_on: fn(&profile::AuditSettings) -> bool) -> Self {
        Self { is_on, ..self }
    }

    const fn in_lint_as(self, lint_code: &'static str) -> Self {
        Self { lint_code, ..self }
    }
}

/// One place where a rule is broken.
#[derive(Clone)]
struct Problem {
    path: String,
    message: String,
    target: Option<String>,
}

impl Problem {
    fn at(path: &str, message: impl Into<String>) -> Self {
        Self { path: path.into(), message: message.into(), target: None }
    }

    fn with_target(self, target: &str) -> Self {
        Self { target: Some(target.into()), ..self }
    }
}

/// All that a rule may look at.
pub struct Inspection<'a> {
    pub(super) log: &'a VaultLog,
    pub(super) disk: &'a Disk,
    pub(super) survey: &'a Survey,
    pub(super) settings: profile::AuditSettings,
    now: Timestamp,
    pub(super) depth: Depth<'a>,
    pub(super) open_runs: &'a [DeviceRun],
    /// Evidence is examined once, for all the rules about it.
    flaws: OnceCell<Vec<(Flaw, Problem)>>,
}

impl<'a> Inspection<'a> {
    pub fn new(
        log: &'a VaultLog,
        disk: &'a Disk,
        survey: &'a Survey,
        settings: profile::AuditSettings,
        now: Timestamp,
    ) -> Self {
        Self { log, disk, survey, settings, now, depth: Depth::Quick, open_runs: &[], flaws: OnceCell::new() }
    }

    /// What the rules of one report find, by path and then code.
    pub(super) fn run(&self, report: Reporter) -> Result<Vec<Diagnostic>> {
        self.run_where(report, |rule| rule.reports.contains(&report))
    }

    /// The same vault, with another part of it in view.
    pub(super) fn over<'b>(&'b self, survey: &'b Survey) -> Inspection<'b> {
        Inspection {
            open_runs: self.open_runs,
            ..Inspection::new(self.log, self.disk, survey, self.settings.clone(), self.now)
        }
    }

    pub(super) fn run_within(&self, report: Reporter, reach: Reach) -> Result<Vec<Diagnostic>> {
        self.run_where(report, |rule| rule.reports.contains(&report) && rule.reach == reach)
    }

    /// It changes when a setting turns a rule on or off, or a release adds one.
    pub(super) fn rules_in_force(&self) -> Vec<String> {
        RULES.iter().filter(|rule| (rule.is_on)(&self.settings)).map(|rule| rule.code.into()).collect()
    }

    /// What `lint` finds beyond `validate` and `audit`.
    pub fn hints(&self) -> Result<Vec<Diagnostic>> {
        self.run_where(Lint, |rule| rule.reports == [Lint])
    }

    fn run_where(&self, report: Reporter, is_wanted: impl Fn(&Rule) -> bool) -> Result<Vec<Diagnostic>> {
        let mut found = Vec::new();
        for rule in RULES.iter().filter(|rule| is_wanted(rule) && (rule.is_on)(&self.settings)) {
            let code = if report == Lint { rule.lint_code } else { rule.code };
            for Problem { path, message, target } in (rule.check)(self)? {
                found.push(Diagnostic { path, code, severity: rule.severity, message, target });
            }
        }
        found.sort();
        found.dedup();
        Ok(found)
    }

    fn checks_quotes_of(&self, page: &Surveyed) -> bool {
        match self.depth {
            Depth::Quick => false,
            Depth::QuotesOf(paths) => paths.contains(&page.listing.path),
            Depth::Full => true,
        }
    }

    /// A problem for each page that `message` has something to say about.
    fn pages_where<M: Into<String>>(&self, message: impl Fn(&Surveyed) -> Option<M>) -> Result<Vec<Problem>> {
        let problem = |page: &Surveyed| Some(Problem::at(&page.listing.path, message(page)?));
        Ok(self.survey.pages.iter().filter_map(problem).collect())
    }
}
