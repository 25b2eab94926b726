//! What lint, audit and review find, in groups of one kind.

use std::collections::BTreeMap;

use lore_engine::{Result, SourceId, provenance};
use lore_projections::files::source_of;
use lore_projections::reports::{self, Depth, Severity};
use serde::Serialize;

use super::FirstOf;
use crate::context::Context;
use crate::look_after::health;
use crate::reply::json_name;
use crate::vault::Snapshot;

/// The most urgent first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
enum Checker {
    Error,
    Review,
    Lint,
    Audit,
}

#[derive(Serialize)]
pub struct Group {
    origin: Checker,
    code: String,
    #[serde(flatten)]
    findings: FirstOf<FindingView>,
}

#[derive(Serialize)]
struct FindingView {
    path: String,
    message: String,
    /// The title of the page at `path`, if one is there.
    page: Option<String>,
    /// The title and id of the source that `path` is a file of.
    source: Option<(String, SourceId)>,
}

/// Without `check_quotes` no page or source text is read.
pub fn findings(context: &Context, check_quotes: bool, limit: usize) -> Result<Vec<Group>> {
    let vault = Snapshot::open(context)?;
    let survey = vault.survey()?;
    let audit = health::audit_of(&vault, &survey, if check_quotes { Depth::Full } else { Depth::Quick })?;
    let mut groups: BTreeMap<(Checker, String), Vec<(String, String)>> = BTreeMap::new();
    let mut add =
        |origin, code: &str, path, message| groups.entry((origin, code.into())).or_default().push((path, message));
    for flag in provenance::all_flags(&vault.log)? {
        add(Checker::Review, &json_name(flag.reason), flag.path, flag.text);
    }
    for finding in reports::lint(&health::inspection(&vault, &survey))? {
        add(Checker::Lint, finding.code, finding.path, finding.message);
    }
    let diagnostics = audit.validation.diagnostics.into_iter().chain(audit.diagnostics);
    for found in diagnostics.filter(|found| !reports::is_also_in_lint(found.code)) {
        add(
            if found.severity == Severity::Error { Checker::Error } else { Checker::Audit },
            found.code,
            found.path,
            found.message,
        );
    }

    let located = |(path, message): (String, String)| {
        let source = source_of(&path).map(|id| vault.log.source(&SourceId::new(id))).transpose()?.flatten();
        let source = source.map(|source| (source.first().title.clone(), source.id().to_owned()));
        Ok(FindingView { page: vault.log.listing_at(&path)?.map(|page| page.title), source, path, message })
    };
    let group = |((origin, code), found): (_, Vec<_>)| {
        let total = found.len();
        let items = found.into_iter().take(limit).map(located).collect::<Result<_>>()?;
        Ok(Group { origin, code, findings: FirstOf { items, total } })
    };
    groups.into_iter().map(group).collect()
}
