//! Whether the wiki's claims still rest on their sources.

use std::collections::BTreeMap;

use lore_engine::events::Evidence;
use lore_engine::text::{Lines, quote_at};
use lore_engine::{Hash, Result, SnapshotId, SourceId, provenance, sha256};

use super::{Inspection, Problem};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Flaw {
    SourceMissing,
    SnapshotMissing,
    BadLocator,
    BadHash,
    Undone,
    NotImported,
    NotLatest,
    Tombstoned,
    Purged,
}

pub(super) fn missing(vault: &Inspection) -> Result<Vec<Problem>> {
    vault.pages_where(|page| {
        (page.evidence.is_empty() && page.listing.status == "active").then_some("It is active and cites no source.")
    })
}

pub(super) fn flawed(vault: &Inspection, wanted: Flaw) -> Result<Vec<Problem>> {
    if vault.flaws.get().is_none() {
        _ = vault.flaws.set(examine(vault)?);
    }
    let flaws = vault.flaws.get().into_iter().flatten();
    Ok(flaws.filter(|(flaw, _)| *flaw == wanted).map(|(_, problem)| problem.clone()).collect())
}

fn examine(vault: &Inspection) -> Result<Vec<(Flaw, Problem)>> {
    let (log, survey, mut flaws) = (vault.log, vault.survey, Vec::new());
    let mut report = |path: &str, evidence: &Evidence, (flaw, what): (Flaw, String)| {
        flaws.push((flaw, Problem::at(path, format!("Evidence `{}` {what}.", evidence.id))));
    };
    // A page that cites only the latest texts of active sources need not be read, unless its quotes are checked.
    let is_sound = |(id, snapshot): &(SourceId, SnapshotId)| {
        let latest = survey.source(id).filter(|source| source.is_active()).map(|source| source.latest());
        latest.is_some_and(|latest| latest.snapshot == *snapshot && latest.text.is_some())
    };
    let is_sound: Vec<bool> = survey.cited.iter().map(is_sound).collect();
    // Quotes are grouped by the text that they are from, so that each text is read once.
    let mut quotes: BTreeMap<Hash, Vec<(&str, Evidence)>> = BTreeMap::new();
    for page in &survey.pages {
        let path = &page.listing.path;
        let checks_quotes = vault.checks_quotes_of(page);
        if page.evidence.iter().all(|cited| is_sound[*cited] && !checks_quotes) {
            continue;
        }
        let Some(revision) = log.page(page.listing.id)?.and_then(|page| page.revision) else { continue };
        for evidence in revision.fields.evidence {
            let Evidence { source_id, snapshot_id, .. } = &evidence;
            let source = survey.source(source_id);
            let text = source.and_then(|source| source.snapshot(snapshot_id)?.text);
            let (Some(source), Some(text)) = (source, text) else {
                report(path, &evidence, why_no_text(vault, &evidence)?);
                continue;
            };
            if source.latest().snapshot != *snapshot_id {
                report(path, &evidence, (Flaw::NotLatest, format!("cites an older snapshot of {source_id}")));
            }
            if !source.is_active() {
                report(path, &evidence, (Flaw::Tombstoned, format!("cites {source_id}, which is tombstoned")));
            }
            if checks_quotes && !evidence.quote_sha256.is_empty() {
                quotes.entry(text).or_default().push((path, evidence));
            }
        }
    }
    let masked = log.stand_ins()?;
    for (hash, quotes) in quotes {
        let text = log.text(hash)?;
        let lines = Lines::of(&text);
        for (path, evidence) in quotes {
            let flaw = match quote_at(&text, &lines, &evidence.locator) {
                Ok(quote) if sha256(quote).eq_ignore_ascii_case(&evidence.quote_sha256) => continue,
                Ok(quote) if masked.contains(&hash) && quote.contains('x') => {
                    (Flaw::Purged, "quotes text that was purged".into())
                }
                Ok(_) => (Flaw::BadHash, format!("is false: its hash is not that of {}", evidence.locator)),
                Err(cause) => (Flaw::BadLocator, format!("is false: {cause}")),
            };
            report(path, &evidence, flaw);
        }
    }
    Ok(flaws)
}

fn why_no_text(vault: &Inspection, evidence: &Evidence) -> Result<(Flaw, String)> {
    let Evidence { source_id, snapshot_id, .. } = evidence;
    let source = vault.survey.source(source_id);
    let is_gone = source.is_none_or(|source| source.snapshot(snapshot_id).is_none());
    // One device can cite a snapshot while another undoes its capture.
    Ok(if is_gone && vault.log.ever_captured(source_id, snapshot_id)? {
        (Flaw::Undone, format!("cites {snapshot_id}, whose capture was undone"))
    } else if is_gone && provenance::came_with_import(vault.log, evidence)? {
        (Flaw::NotImported, format!("cites {source_id} of the wiki that it came from"))
    } else if source.is_none() {
        (Flaw::SourceMissing, format!("cites {source_id}, which does not exist"))
    } else {
        (Flaw::SnapshotMissing, format!("cites {snapshot_id}, which is not a text of {source_id}"))
    })
}
