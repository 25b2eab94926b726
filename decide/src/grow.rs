//! Placeholders for names that pages link to, and links woven into text that only mentions them.

use lore_engine::events::{Action, BlockKind, Ground, VaultEvent};
use lore_engine::page::Piece;
use lore_engine::settle::free_path;
use lore_engine::state::{Page, Wanted};
use lore_engine::text::names::{self, fold};
use lore_engine::text::{Glossary, Term, escape_markdown};
use lore_engine::{Result, VaultDraft, VaultLog};

use super::edit::PageEdit;

const PLACEHOLDER_TEXT: &str = "*Placeholder: other pages link here, but no source describes it yet.*";

/// Adds a placeholder, and returns its path. `None` if the one path that would do is taken.
/// `is_blocked` knows of files that the log does not.
pub fn add_placeholder(
    log: &VaultLog,
    wanted: &Wanted,
    is_blocked: impl Fn(&str) -> bool,
    draft: &mut VaultDraft,
) -> Result<Option<String>> {
    let is_free = |path: &str| {
        let drafted =
            draft.events.iter().filter_map(VaultEvent::outcome).any(|outcome| fold(&outcome.path) == fold(path));
        Ok(!drafted && !is_blocked(path) && log.pages_like(path)?.is_empty())
    };
    let path = match &wanted.path {
        Some(path) if is_free(path)? && log.obstacle_to(path, None)?.is_none() => path.clone(),
        Some(_) => return Ok(None),
        None => free_path(&format!("wiki/entities/{}.md", names::slug(&wanted.name)), is_free)?,
    };
    let mut edit = PageEdit::create(log, draft, &path)?;
    let heading = format!("# {}", escape_markdown(&wanted.name));
    let pieces =
        [(BlockKind::Title, &*wanted.name), (BlockKind::Heading, &heading), (BlockKind::Paragraph, PLACEHOLDER_TEXT)];
    let blocks = pieces.map(|(kind, text)| edit.push(Piece::new(kind, text)));
    edit.support(blocks.into(), Ground::Placeholder, Vec::new());
    for (key, value) in [
        ("type", "entity"),
        ("lore.status", "draft"),
        ("status", "draft"),
        ("timestamp", &draft.stamp.time.to_string()),
    ] {
        edit.new.front.set(key, Some(value.into()));
    }
    edit.compose(log, draft, Action::Placeholder, &[])?;
    Ok(Some(path))
}

/// Links the first mention on `page` of each name to its placeholder, which `draft` makes.
pub fn weave(log: &VaultLog, page: Page, targets: &[(&str, &str)], draft: &mut VaultDraft) -> Result<bool> {
    let terms = targets.iter().map(|(name, _)| Term { name: (*name).into(), is_identifier: false });
    let made = |path: &str| draft.events.iter().filter_map(VaultEvent::outcome).find(|made| made.path == path);
    let pages: Vec<_> = targets.iter().map(|(_, path)| made(path).map(|made| (made.page, made.path.clone()))).collect();
    super::weave::weave(log, page, &Glossary::new(terms.collect()), |term| pages[term].clone(), draft)
}
