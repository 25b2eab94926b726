//! Renaming, merging and deleting pages. Links follow, keeping their labels and anchors.

use lore_engine::events::{Action, VaultEvent};
use lore_engine::log::{Draft, Stamp};
use lore_engine::settle::settle_only;
use lore_engine::state::{Liveness, Page};
use lore_engine::text::names;
use lore_engine::{Code, Error, Result, TransactionKind, VaultDraft, VaultLog};

use super::edit::PageEdit;
use super::relink::{Move, splice};

/// `linking` are the other pages that link to `page`.
pub fn rename(log: &VaultLog, page: Page, path: &str, linking: Vec<Page>, stamp: Stamp) -> Result<VaultDraft> {
    if !names::stays_in_wiki(path) {
        return Err(Error::new(
            Code::PathEscapesVault,
            format!("`{path}` is not inside wiki/"),
            "Give a path under wiki/",
        ));
    }
    lore_engine::secrets::refuse(path, "the new path", "Choose another path")?;
    log.refuse_purged(path.as_bytes(), "the new path")?;
    names::check_new_page_path(path).map_err(|cause| Error::invalid(cause, "Nothing was renamed"))?;
    if let Some(cause) = log
        .obstacle_to(path, Some(page.id))?
        .or_else(|| (path == page.path).then(|| format!("the page is at {path} already")))
    {
        return Err(Error::new(Code::Conflict, cause, "Choose another path, or use `lore wiki merge`"));
    }
    let mut draft = Draft::new(stamp, TransactionKind::Rename, format!("Renamed {} to {path}", page.path));
    let moving = Move { log, from: page.path.clone(), to: Some(path.to_owned()) };
    let mut edit = PageEdit::open(log, &draft, page)?;
    edit.path = path.into();
    moving.retarget(&mut edit.new, &moving.from, path)?;
    splice(log, edit, &mut draft, Action::Rename)?;
    moving.follow(linking, &mut draft)?;
    Ok(draft)
}

/// Links to a deleted page become their labels, so that no sentence loses a word.
pub fn delete(log: &VaultLog, page: Page, linking: Vec<Page>, stamp: Stamp) -> Result<VaultDraft> {
    let mut draft = Draft::new(stamp, TransactionKind::Delete, format!("Deleted {}", page.path));
    let moving = Move { log, from: page.path.clone(), to: None };
    PageEdit::open(log, &draft, page)?.delete(&mut draft, Action::Delete);
    moving.follow(linking, &mut draft)?;
    Ok(draft)
}

/// Makes `into` the home of all that was and will be written on `page`. Its blocks show at the end, with their
/// supports, and its title as an alias.
pub fn merge(log: &VaultLog, page: Page, into: Page, mut linking: Vec<Page>, stamp: Stamp) -> Result<VaultDraft> {
    if page.id == into.id {
        return Err(Error::invalid("a page cannot be merged into itself", "Name two different pages"));
    }
    let mut draft = Draft::new(stamp, TransactionKind::MergePages, format!("Merged {} into {}", page.path, into.path));
    draft.events.push(VaultEvent::PagesMerged { page: page.id, into: into.id });
    settle_only(log, &Liveness::after_merging(log, page.id, into.id), [page.id, into.id].into(), &mut draft)?;
    linking.retain(|other| other.id != into.id);
    Move { log, from: page.path, to: Some(into.path) }.follow(linking, &mut draft)?;
    Ok(draft)
}
