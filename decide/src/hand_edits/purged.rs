//! Keeps purged words out of a page that an editor saves from before the purge, and keeps the rest of the save.

use std::collections::{BTreeSet, HashSet};

use lore_engine::events::{Evidence, PageId};
use lore_engine::hand_edit::{HandEdit, Saved};
use lore_engine::log::FILLER;
use lore_engine::page::Document;
use lore_engine::text::decode;
use lore_engine::{Result, VaultLog};

/// Masks the edit as the purges would have, had they seen it. Returns whether it held any of their words.
pub(super) fn mask(log: &VaultLog, edit: &mut HandEdit) -> Result<bool> {
    let Some(saved) = edit.bytes.as_deref().filter(|_| log.has_purges()).and_then(decode) else { return Ok(false) };
    let without_secrets =
        |text: &str| String::from_utf8_lossy(&log.without_purged_secrets(text.as_bytes())).into_owned();
    let (mut text, mut path) = (without_secrets(&saved), without_secrets(&edit.path));
    let mut evidence = Document::read(&text).1.fields.evidence;
    evidence.retain(|item| log.purges().any(|purge| purge.source.as_ref() == Some(&item.source_id)));
    if let Some(Masked { page, path: masked_path, text: masked_text }) = masked_as_before(log, &text, &evidence)? {
        text = masked_text;
        if edit.base.is_none() && is_masked(&masked_path, &path) {
            path = masked_path;
            edit.base = log.newest_revision(page)?;
        }
    }
    if path != edit.path
        && let Some(listing) = log.listing_at(&path)?
    {
        edit.base = log.newest_revision(listing.id)?;
        edit.saved = Saved::BeforeOurs;
    }
    let has_changed = text != saved;
    if has_changed {
        edit.bytes = Some(text.into());
    }
    Ok(std::mem::replace(&mut edit.path, path) != edit.path || has_changed)
}

struct Masked {
    page: PageId,
    path: String,
    text: String,
}

/// `text` with the lines masked that are masked in the revision which it is most like. The words of a purged source
/// are nowhere to be compared with, but the revisions that cited it still show the shape of them.
fn masked_as_before(log: &VaultLog, text: &str, evidence: &[Evidence]) -> Result<Option<Masked>> {
    let mut pages = BTreeSet::new();
    for item in evidence {
        pages.extend(log.pages_ever_fed_by(&item.source_id)?);
    }
    let (mut best, mut fewest) = (None, usize::MAX);
    for page in pages {
        for reference in log.revisions(page)? {
            let outcome = log.outcome(&reference)?;
            let Some(revision) = outcome.revision else { continue };
            if revision.fields.evidence.iter().any(|item| evidence.iter().any(|cited| cited.place() == item.place())) {
                let then = log.text(revision.text)?;
                let masked = with_lines_of(&then, text, evidence);
                let distance =
                    HashSet::<&str>::from_iter(masked.lines()).symmetric_difference(&then.lines().collect()).count();
                if distance <= fewest {
                    (best, fewest) = (Some(Masked { page, path: outcome.path, text: masked }), distance);
                }
            }
        }
    }
    Ok(best)
}

fn is_masked(masked: &str, plain: &str) -> bool {
    masked != plain
        && masked.len() == plain.len()
        && masked.bytes().zip(plain.bytes()).all(|(masked, plain)| masked == plain || masked == FILLER)
}

fn with_lines_of(then: &str, text: &str, evidence: &[Evidence]) -> String {
    let (old, new): (HashSet<&str>, HashSet<&str>) = (then.split('\n').collect(), text.split('\n').collect());
    let cites = |line: &str| evidence.iter().any(|item| line.contains(&format!("[^{}]", item.id)));
    let mut lines: Vec<&str> = text.split('\n').collect();
    let mut open: Vec<usize> = (0..lines.len()).filter(|at| !old.contains(lines[*at])).collect();
    let mut unmatched = Vec::new();
    for masked in then.split('\n').filter(|line| !new.contains(line) && line.as_bytes().contains(&FILLER)) {
        let mut fitting = open.iter().copied().filter(|at| is_masked(masked, lines[*at]));
        match fitting.clone().find(|at| cites(lines[*at])).or(fitting.next()) {
            Some(at) => {
                lines[at] = masked;
                open.retain(|other| *other != at);
            }
            None if masked.bytes().all(|byte| byte == FILLER) => unmatched.push(masked),
            None => {}
        }
    }
    // A purged line that the person also changed has another length, and is known by its citation.
    open.retain(|at| cites(lines[*at]));
    open.into_iter().zip(unmatched).for_each(|(at, masked)| lines[at] = masked);
    lines.join("\n")
}
