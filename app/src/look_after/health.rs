//! `status`, `validate` and `audit`.

use std::path::PathBuf;

use lore_engine::events::Verdict;
use lore_engine::state::device::{DeviceRun, Stage};
use lore_engine::{Result, provenance};
use lore_projections::files::Difference;
use lore_projections::reports::{self, Audit, Depth, Diagnostic, Growth, Inspection, Problems, Survey, Validation};
use serde::Serialize;

use crate::add::projects::{self, Project};
use crate::context::Context;
use crate::context::clock::now;
use crate::find::embed::{self, MeaningStatus};
use crate::settings::lesson_policy::{self, Policy};
use crate::vault::{Lock, Snapshot, Writer};

#[derive(Serialize)]
pub struct Status {
    pub root: PathBuf,
    pub sources: usize,
    pub snapshots: usize,
    pub wiki_pages: usize,
    pub validation: ValidationSummary,
    pub audit: AuditSummary,
    /// How many flags `review list` has.
    pub review: usize,
    pub growth: Growth,
    pub projects: Vec<Project>,
    /// Only where search by meaning is on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub meaning: Option<MeaningStatus>,
}

#[derive(Serialize)]
pub struct ValidationSummary {
    pub valid: bool,
    pub errors: usize,
    pub warnings: usize,
}

#[derive(Serialize)]
pub struct AuditSummary {
    pub healthy: bool,
    pub errors: usize,
    pub warnings: usize,
    pub latest_snapshots_compiled: usize,
    pub incomplete_compile_runs: usize,
}

impl From<&Validation> for ValidationSummary {
    fn from(validation: &Validation) -> Self {
        Self { valid: validation.valid, errors: validation.errors, warnings: validation.warnings }
    }
}

/// A profile that cannot be read is one of the findings, so the reports go on with the defaults.
pub(crate) fn inspection<'a>(vault: &'a Snapshot, survey: &'a Survey) -> Inspection<'a> {
    Inspection::new(&vault.log, &vault.disk, survey, vault.profile().unwrap_or_default().audit, now())
}

pub(crate) fn validation(vault: &Snapshot) -> Result<Validation> {
    let (survey, met) = (vault.survey()?, met_on_the_way(vault));
    reports::validate(&inspection(vault, &survey), met)
}

fn met_on_the_way(vault: &Snapshot) -> Vec<Diagnostic> {
    let mut met = vault.findings.clone();
    if let Err(error) = Policy::of(&vault.disk) {
        met.push(Diagnostic::error("invalid_capture_policy", lesson_policy::PATH, error.to_string()));
    }
    met
}

pub(crate) fn audited(vault: &Snapshot, depth: Depth) -> Result<Audit> {
    audit_of(vault, &vault.survey()?, depth)
}

pub(crate) fn audit_of(vault: &Snapshot, survey: &Survey, depth: Depth) -> Result<Audit> {
    let (inspection, open_runs) = (inspection(vault, survey), open_runs(vault)?);
    let validation = reports::validate(&inspection, met_on_the_way(vault))?;
    reports::audit(inspection, validation, &open_runs, depth)
}

fn open_runs(vault: &Snapshot) -> Result<Vec<DeviceRun>> {
    let (device, log) = (vault.device()?, &vault.log);
    let mut open_runs = Vec::new();
    for run in device
        .runs()?
        .into_iter()
        .filter(|run| !matches!(run.stage, Stage::Cancelled | Stage::Submitted(Verdict::Rejected)))
    {
        if log.compilation(&run.prepared.run)?.is_none() {
            open_runs.push(run);
        }
    }
    Ok(open_runs)
}

/// Files under `raw/` that differ from the log are restored if the lock is free, and otherwise reported.
pub(crate) fn open_with_raw_checked(context: &Context) -> Result<Snapshot<'_>> {
    let mut vault = Snapshot::open(context)?;
    let differences = vault.raw_differences()?;
    if differences.is_empty() {
        return Ok(vault);
    }
    if let Some(mut writer) = Writer::if_free(context, vault.disk.root())? {
        writer.healing_cache(|writer| writer.with_files(|files, log| files.check_raw(log)))?;
        let mut mended = writer.into_snapshot()?;
        vault.findings.retain(|finding| !mended.findings.contains(finding));
        mended.findings.append(&mut vault.findings);
        return Ok(mended);
    }
    // A writer that is at work may be about to write them.
    if !Lock::is_held(&vault.disk) && !vault.log.has_staged() {
        for Difference { path, is_missing, .. } in differences {
            let (code, fault) = match is_missing {
                true => ("missing_snapshot_content", "is missing"),
                false => ("snapshot_checksum_mismatch", "differs from the log"),
            };
            let message =
                format!("It {fault}. Run `lore validate` as a user who can write to the vault, to restore it.");
            vault.findings.push(Diagnostic::warning(code, &path, message));
        }
    }
    Ok(vault)
}

pub fn validate(context: &Context) -> Result<Validation> {
    validation(&open_with_raw_checked(context)?)
}

pub fn audit(context: &Context) -> Result<Audit> {
    audited(&open_with_raw_checked(context)?, Depth::Full)
}

pub fn status(context: &Context) -> Result<Status> {
    Ok(Snapshot::open_for(context, status_of)?.1)
}

pub(crate) fn status_of(vault: &Snapshot) -> Result<Status> {
    let (nothing, open_runs) = (Survey::default(), open_runs(vault)?);
    let inspection = inspection(vault, &nothing);
    let census = vault.census(&inspection)?;
    let totals = census.totals(&inspection, &met_on_the_way(vault), &open_runs, vault.page_bytes()?)?;
    let Problems { validation_errors, validation_warnings, errors, warnings } = totals.problems;
    Ok(Status {
        root: vault.root(),
        sources: totals.sources,
        snapshots: totals.snapshots,
        wiki_pages: totals.pages,
        validation: ValidationSummary {
            valid: validation_errors == 0,
            errors: validation_errors,
            warnings: validation_warnings,
        },
        audit: AuditSummary {
            healthy: errors == 0,
            errors,
            warnings,
            latest_snapshots_compiled: totals.latest_snapshots_compiled,
            incomplete_compile_runs: open_runs.len(),
        },
        growth: totals.growth,
        review: provenance::all_flags(&vault.log)?.len(),
        projects: projects::counted_by_name(census.projects()),
        meaning: embed::status(vault)?,
    })
}
