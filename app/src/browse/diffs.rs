//! Changes to pages as people read them: the words, without the evidence lists that follow from them.

use lore_engine::provenance::PageChange;
use lore_engine::{Hash, Result, VaultLog, page};
use serde::Serialize;
use similar::TextDiff;

use super::FirstOf;

const MAX_PAGES: usize = 30;
const MAX_LINES: usize = 400;

#[derive(Serialize)]
pub(crate) struct PageDiff {
    /// The page's path on each side where it showed.
    before: Option<String>,
    after: Option<String>,
    /// Each starts with `+`, `-` or a space, or is `@` between two parts.
    lines: FirstOf<String>,
}

pub(super) fn of(log: &VaultLog, changes: &[PageChange]) -> Result<FirstOf<PageDiff>> {
    let items = changes.iter().take(MAX_PAGES).map(|change| one(log, change)).collect::<Result<_>>()?;
    Ok(FirstOf { items, total: changes.len() })
}

fn one(log: &VaultLog, PageChange { before, after, .. }: &PageChange) -> Result<PageDiff> {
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
    Ok(PageDiff { before, after, lines: FirstOf::new(lines, MAX_LINES) })
}
