//! The reply of `validate`: whether the vault's files and pages have the right form.

use lore_engine::Result;
use serde::Serialize;

use super::rules::Reporter;
use super::{Diagnostic, Inspection, tally};

#[derive(Clone, Debug, Serialize)]
pub struct Validation {
    pub valid: bool,
    pub errors: usize,
    pub warnings: usize,
    pub diagnostics: Vec<Diagnostic>,
}

/// `diagnostics` are what the command met on its way here, such as files that it restored.
pub fn validate(vault: &Inspection, mut diagnostics: Vec<Diagnostic>) -> Result<Validation> {
    diagnostics.extend(vault.run(Reporter::Validate)?);
    diagnostics.sort();
    diagnostics.dedup();
    let (errors, warnings) = tally(&diagnostics);
    Ok(Validation { valid: errors == 0, errors, warnings, diagnostics })
}
