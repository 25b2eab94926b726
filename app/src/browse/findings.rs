//! What review, audit and lint find, in groups of one kind, each with the command that mends it.

use std::collections::BTreeMap;

use lore_engine::provenance::{self, Flag};
use lore_engine::{Result, SourceId};
use lore_projections::files::source_of;
use lore_projections::reports::{self, Depth, Diagnostic, Severity};
use serde::Serialize;

use super::remedies::{self, Command, command};
use super::titles::{self, Titled};
use super::{FirstOf, FlagView};
use crate::context::Context;
use crate::look_after::health;
use crate::reply::json_name;
use crate::vault::Snapshot;

/// The most urgent first. Errors and warnings are those that `status` counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
enum Urgency {
    Error,
    Review,
    Warning,
    Hint,
}

#[derive(Serialize)]
pub struct Findings {
    groups: Vec<Group>,
    score: u32,
    shortfalls: Vec<(&'static str, u32)>,
}

#[derive(Serialize)]
struct Group {
    origin: Urgency,
    code: String,
    command: Option<Command>,
    #[serde(flatten)]
    findings: FirstOf<FindingView>,
}

#[derive(Serialize)]
struct FindingView {
    path: String,
    message: String,
    /// The title of the page at `path`, if one is there.
    page: Option<String>,
    block: Option<String>,
    /// The source that `path` is a file of.
    source: Option<Titled>,
    command: Option<Command>,
}

/// Without `check_quotes` no page or source text is read. With it, this is all of `lore audit`.
pub fn findings(context: &Context, check_quotes: bool, limit: usize) -> Result<Findings> {
    let vault = if check_quotes { health::open_with_raw_checked(context) } else { Snapshot::open(context) }?;
    let survey = vault.survey()?;
    let audit = health::audit_of(&vault, &survey, if check_quotes { Depth::Full } else { Depth::Quick })?;
    let (mut flags, mut found) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
    for flag in provenance::all_flags(&vault.log)? {
        flags.entry(json_name(flag.reason)).or_default().push(flag);
    }
    for diagnostic in audit.validation.diagnostics.into_iter().chain(audit.diagnostics) {
        let origin = if diagnostic.severity == Severity::Error { Urgency::Error } else { Urgency::Warning };
        found.entry((origin, diagnostic.code)).or_default().push(diagnostic);
    }
    for hint in health::inspection(&vault, &survey).hints()? {
        found.entry((Urgency::Hint, hint.code)).or_default().push(hint);
    }

    let mut groups = Vec::new();
    for (code, flags) in flags {
        let findings = FirstOf::shown(flags, limit, |flag| of_flag(&vault, flag))?;
        groups.push(Group { origin: Urgency::Review, code, command: None, findings });
    }
    for ((origin, code), found) in found {
        let findings = FirstOf::shown(found, limit, |diagnostic| of_diagnostic(&vault, diagnostic))?;
        let mut own_commands = findings.items.iter().filter_map(|finding| finding.command.as_ref());
        let command = match code {
            "broken_link" if !reports::wanted_pages(&survey).is_empty() => Some(command(&["lint", "--fix"])),
            "stale_source" if own_commands.all(remedies::is_a_plain_sync) => {
                Some(command(&["source", "sync", "--all"]))
            }
            _ => None,
        };
        groups.push(Group { origin, code: code.into(), command, findings });
    }
    groups.sort_by_key(|group| group.origin);
    let growth = health::status_of(&vault)?.growth;
    Ok(Findings { groups, score: growth.health, shortfalls: growth.shortfalls })
}

fn of_flag(vault: &Snapshot, flag: Flag) -> Result<FindingView> {
    let FlagView { path, title, text, block, .. } = FlagView::of(&vault.log, flag)?;
    let command = Some(command(&["review", "resolve", &path]));
    Ok(FindingView { path, message: text, page: Some(title), block: Some(block), source: None, command })
}

fn of_diagnostic(vault: &Snapshot, Diagnostic { path, code, message, target, .. }: Diagnostic) -> Result<FindingView> {
    let source = source_of(&path).map(|id| vault.log.source(&SourceId::new(id))).transpose()?.flatten();
    let command = match (code, &source, &target) {
        ("uncompiled_latest_snapshot", Some(source), _) => remedies::to_compile(vault, source)?,
        ("stale_source", Some(source), _) => Some(remedies::to_freshen(vault, source)?),
        ("duplicate_title", _, Some(other)) => Some(command(&["wiki", "merge", &path, other])),
        _ => None,
    };
    let source = source.map(|source| titles::of_source(&vault.log, &source)).transpose()?;
    let page = vault.log.listing_at(&path)?.map(|page| page.title);
    Ok(FindingView { path, message, page, block: None, source, command })
}
