//! Reports on a vault's health. Only damage and false quotes are errors; the rest are warnings.

mod audit;
mod census;
mod growth;
mod lint;
mod rules;
mod survey;
mod validate;

pub use audit::{Audit, Coverage, Depth, audit};
pub use census::{Census, Problems, Totals};
pub use growth::Growth;
pub use lint::{Finding, lint, wanted_pages};
pub use rules::Inspection;
use serde::Serialize;
pub use survey::{Survey, Surveyed};
pub use validate::{Validation, validate};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Error,
    Warning,
}

/// Sorts by path, then code.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Diagnostic {
    pub path: String,
    pub code: &'static str,
    pub severity: Severity,
    pub message: String,
    /// The link or the other page that it is about. Of the commands, only `lint` shows this.
    #[serde(skip)]
    pub target: Option<String>,
}

impl Diagnostic {
    pub fn error(code: &'static str, path: &str, message: impl Into<String>) -> Self {
        Self { path: path.into(), code, severity: Severity::Error, message: message.into(), target: None }
    }

    pub fn warning(code: &'static str, path: &str, message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(code, path, message) }
    }
}

/// How many are errors, and how many are warnings.
fn tally(diagnostics: &[Diagnostic]) -> (usize, usize) {
    let errors = diagnostics.iter().filter(|diagnostic| diagnostic.severity == Severity::Error).count();
    (errors, diagnostics.len() - errors)
}
