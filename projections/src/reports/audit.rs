//! The reply of `audit`: whether the wiki's claims still rest on their sources, and what is left undone.

use std::collections::BTreeSet;

use lore_engine::Result;
use lore_engine::state::device::DeviceRun;
use serde::Serialize;

use super::rules::Reporter;
use super::{Diagnostic, Inspection, Validation, tally};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth<'a> {
    /// Reads no page or source text, so quotes and duplicate bodies go unchecked.
    Quick,
    /// As quick, but checks the quotes of the pages at these paths.
    QuotesOf(&'a BTreeSet<String>),
    Full,
}

#[derive(Debug, Serialize)]
pub struct Audit {
    pub healthy: bool,
    /// The totals include validation's; the list does not.
    pub errors: usize,
    pub warnings: usize,
    pub validation: Validation,
    pub coverage: Coverage,
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Debug, Serialize)]
pub struct Coverage {
    pub sources: usize,
    pub snapshots: usize,
    pub latest_snapshots_compiled: usize,
    pub wiki_pages: usize,
    pub pages_with_evidence: usize,
    pub incomplete_compile_runs: usize,
}

/// `open_runs` are this device's runs that are neither applied, rejected nor cancelled.
pub fn audit<'a>(
    mut vault: Inspection<'a>,
    validation: Validation,
    open_runs: &'a [DeviceRun],
    depth: Depth<'a>,
) -> Result<Audit> {
    (vault.open_runs, vault.depth) = (open_runs, depth);
    let (survey, diagnostics) = (vault.survey, vault.run(Reporter::Audit)?);
    let coverage = Coverage {
        sources: survey.sources.len(),
        snapshots: survey.sources.iter().map(|source| source.snapshots.len()).sum(),
        latest_snapshots_compiled: survey.sources.iter().filter(|source| survey.is_compiled(source)).count(),
        wiki_pages: survey.pages.len(),
        pages_with_evidence: survey.pages.iter().filter(|page| !page.evidence.is_empty()).count(),
        incomplete_compile_runs: open_runs.len(),
    };
    let (errors, warnings) = tally(&diagnostics);
    let (errors, warnings) = (errors + validation.errors, warnings + validation.warnings);
    Ok(Audit { healthy: errors == 0, errors, warnings, validation, coverage, diagnostics })
}
