//! Tells a page that was renamed by hand from one that went and another that came.

use std::collections::HashSet;

use lore_engine::events::PageId;
use lore_engine::hand_edit::{HandEdit, Saved};
use lore_engine::page::FrontMatter;
use lore_engine::state::RevisionRef;
use lore_engine::text::{decode, names};
use lore_engine::{Hash, Result, VaultLog};

/// What a file of a compiled page is known by, wherever it is.
struct Signs {
    id: Option<String>,
    timestamp: Option<String>,
    title: Option<String>,
    lines: HashSet<String>,
}

impl Signs {
    fn of(text: &str) -> Self {
        let (front, body) = FrontMatter::read(text);
        let [id, timestamp, title] = ["lore.id", "timestamp", "title"].map(|key| front.string(key));
        Self { id, timestamp, title, lines: body.lines().filter(|line| !line.is_empty()).map(String::from).collect() }
    }

    /// One command gives many pages the same time.
    fn are_of(&self, page: &Self) -> bool {
        let has_its_words = || 2 * self.lines.intersection(&page.lines).count() >= page.lines.len();
        match &self.id {
            Some(_) => self.id == page.id,
            None if self.timestamp.is_none() || self.timestamp != page.timestamp => false,
            None => (self.title.is_some() && self.title == page.title) || has_its_words(),
        }
    }
}

/// A new file with a missing page's bytes, or with the signs of a compiled one, is that page renamed.
pub(super) fn pair_renames(
    log: &VaultLog,
    missing: &mut Vec<(String, PageId, RevisionRef)>,
    edits: &mut [HandEdit],
) -> Result<()> {
    let is_new =
        |edit: &&mut HandEdit| names::is_markdown(&edit.path) && edit.base.is_none() && edit.saved != Saved::InConflict;
    for edit in edits.iter_mut().filter(is_new) {
        let content = Some(Hash::of(edit.bytes.as_deref().unwrap_or_default()));
        let found = missing.iter().position(|(_, _, base)| base.content == content);
        edit.base = found.map(|at| missing.remove(at)).map(|(_, page, base)| (page, base));
    }
    let (mut new, mut compiled) = (edits.iter_mut().filter(is_new).peekable(), Vec::new());
    for (_, page, base) in missing.iter().take(if new.peek().is_some() { usize::MAX } else { 0 }) {
        if let Some(revision) = log.outcome(base)?.revision.filter(|revision| revision.fields.concept_id.is_some()) {
            compiled.push((*page, Signs { id: revision.fields.concept_id, ..Signs::of(&log.text(revision.text)?) }));
        }
    }
    for edit in new.take_while(|_| !compiled.is_empty()) {
        let signs = Signs::of(&edit.bytes.as_deref().and_then(decode).unwrap_or_default());
        let mut alike = compiled.iter().filter(|(_, of_page)| signs.are_of(of_page));
        let found = alike.find_map(|(page, _)| missing.iter().position(|(_, gone, _)| gone == page));
        edit.base = found.map(|at| missing.remove(at)).map(|(_, page, base)| (page, base));
    }
    Ok(())
}
