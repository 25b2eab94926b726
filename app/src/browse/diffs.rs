//! Changes to pages as people read them: the words, without the evidence lists that follow from them.

use lore_engine::provenance::PageChange;
use lore_engine::{Hash, Result, VaultLog, page};
use serde::Serialize;
use similar::TextDiff;

use super::{FirstOf, titles};

/// How many pages are shown, and how many lines of each.
#[derive(Clone, Copy)]
pub struct DiffLimits {
    pub pages: usize,
    pub lines: usize,
}

#[derive(Serialize)]
pub(crate) struct PageDiff {
    /// The page's path on each side where it showed.
    before: Option<String>,
    after: Option<String>,
    title: String,
    /// The transaction that left the page as this change found it.
    earlier: Option<Hash>,
    /// Each starts with `+`, `-` or a space, or is `@` between two parts.
    lines: FirstOf<String>,
}

/// `by` is the transaction that made the changes, if they have been made.
pub(super) fn of(
    log: &VaultLog,
    changes: &[PageChange],
    by: Option<Hash>,
    limits: DiffLimits,
) -> Result<FirstOf<PageDiff>> {
    FirstOf::shown(changes.iter().collect(), limits.pages, |change| one(log, change, by, limits.lines))
}

fn one(log: &VaultLog, change: &PageChange, by: Option<Hash>, limit: usize) -> Result<PageDiff> {
    let PageChange { page, before, after } = change;
    let revisions = log.revisions(*page)?;
    let earlier = revisions.windows(2).find(|pair| Some(pair[1].at.id) == by).map(|pair| pair[0].at.id);
    let text = |side: &Option<(String, Hash)>| side.as_ref().map_or(Ok(String::new()), |(_, text)| log.text(*text));
    let whole = [text(before)?, text(after)?];
    let bodies = whole.each_ref().map(|text| page::body(text));
    // If the words are the same, the rest is the change.
    let [old, new] = if bodies[0] == bodies[1] { whole } else { bodies };
    let (old, new): (Vec<_>, Vec<_>) = (old.lines().collect(), new.lines().collect());
    let (diff, mut lines) = (TextDiff::from_slices(&old, &new), Vec::new());
    for group in diff.grouped_ops(2) {
        if !lines.is_empty() {
            lines.push("@".to_owned());
        }
        lines.extend(
            group.iter().flat_map(|op| diff.iter_changes(op)).map(|line| format!("{}{}", line.tag(), line.value())),
        );
    }
    let [before, after] = [before, after].map(|side| side.as_ref().map(|(path, _)| path.clone()));
    Ok(PageDiff {
        before,
        after,
        title: titles::of_page(log, change.path())?,
        earlier,
        lines: FirstOf::new(lines, limit),
    })
}
