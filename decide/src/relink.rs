//! Links follow the pages that they lead to, keeping their labels and anchors.

use std::collections::BTreeSet;

use lore_engine::events::{Action, Link, Syntax};
use lore_engine::log::{Draft, Origin, Stamp};
use lore_engine::page::links::{Retarget, retarget_properties};
use lore_engine::page::{Document, FrontMatter, Piece, footer};
use lore_engine::state::{Page, rebased};
use lore_engine::text::{counted, names};
use lore_engine::{Error, Hash, Result, TransactionKind, VaultDraft, VaultLog};

use super::edit::PageEdit;
use super::merge::with_all_undone;

/// A page that is being renamed, merged away or deleted.
pub(super) struct Move<'a> {
    pub log: &'a VaultLog,
    pub from: String,
    /// `None` if the page is deleted.
    pub to: Option<String>,
}

impl Move<'_> {
    pub(super) fn follow(&self, linking: Vec<Page>, draft: &mut VaultDraft) -> Result<()> {
        let id_at = |path: &String| Ok::<_, Error>(self.log.listing_at(path)?.map(|listing| listing.id));
        let merged = id_at(&self.from)?.zip(self.to.as_ref().map(id_at).transpose()?.flatten());
        for page in linking {
            let mut edit = PageEdit::open(self.log, draft, page)?;
            edit.woven.extend(merged.filter(|(from, _)| edit.before.woven.contains(from)).map(|(_, into)| into));
            if self.retarget(&mut edit.new, &edit.path, &edit.path)? {
                splice(self.log, edit, draft, Action::Relink)?;
            }
        }
        super::canvas::follow(self, draft)
    }

    /// Mends the links of a page that was written at `was` and will stand at `is`. Returns whether any changed.
    pub(super) fn retarget(&self, page: &mut Document, was: &str, is: &str) -> Result<bool> {
        let mut has_changed = retarget_properties(&mut page.front, |link| self.new_target(link, was, is))?;
        for piece in &mut page.pieces {
            has_changed |= piece.retarget_links(|link| self.new_target(link, was, is))?;
        }
        Ok(has_changed)
    }

    fn new_target(&self, link: &Link, was: &str, is: &str) -> Result<Option<Retarget>> {
        let meant = self.log.resolve(was, link)?;
        if meant.as_ref() != Some(&self.from) {
            let target = rebased(link, was, is);
            let moved = Link { target: target.clone().unwrap_or(link.target.clone()), ..link.clone() };
            // From its new folder, a name may lead to another page of that name.
            return Ok(match meant {
                Some(path) if was != is && self.log.resolve(is, &moved)?.as_ref() != Some(&path) => {
                    self.log.target_for(link, was, is, &path)?
                }
                _ => target,
            }
            .map(Retarget::To));
        }
        let Some(path) = &self.to else { return Ok(Some(Retarget::Unlink)) };
        match self.log.target_for(link, was, is, path)? {
            Some(target) => Ok(Some(Retarget::To(target))),
            None => Err(Error::invalid(
                format!("{was} has a wikilink that would have to name {path}, and none can hold a bracket or a bar"),
                "Use a path without them",
            )),
        }
    }
}

/// Mends the links that a rename or a merge could not see: those written on another device, or hidden at the time.
/// `transactions` are staged and settled, and may have brought such a link and such a move together.
pub fn mend(log: &VaultLog, transactions: &[Hash], stamp: Stamp) -> Result<Option<VaultDraft>> {
    let (mut pages, mut has_moves) = (BTreeSet::new(), false);
    for id in with_all_undone(log, transactions)? {
        let entry = log.entry(id)?;
        has_moves |= [TransactionKind::Rename, TransactionKind::MergePages].contains(&entry.kind);
        pages.extend(entry.pages);
    }
    for id in &pages {
        // A page also moves to make way for another, which may have left again.
        for path in log.known_page(*id)?.paths() {
            has_moves = has_moves || log.pages_ever_at(path)?.iter().any(|other| other != id);
        }
    }
    if has_moves {
        log.each_page(|page| {
            if page.revision.is_some_and(|revision| !revision.links.is_empty()) {
                pages.insert(page.id);
            }
        })?;
    }
    let mut draft = Draft::new(stamp, TransactionKind::Relink, "");
    draft.origin = Origin::Settlement;
    for id in pages {
        let page = log.known_page(id)?;
        let mut has_old_link = false;
        for link in page.revision.iter().flat_map(|revision| &revision.links) {
            has_old_link = has_old_link || log.moved_target(&page.path, link)?.is_some();
        }
        if has_old_link {
            mend_page(log, page, &mut draft)?;
        }
    }
    draft.summary = format!("Mended links on {} to pages that had moved", counted(draft.events.len(), "page"));
    Ok((!draft.events.is_empty()).then_some(draft))
}

fn mend_page(log: &VaultLog, page: Page, draft: &mut VaultDraft) -> Result<()> {
    let mut edit = PageEdit::open(log, draft, page)?;
    let here = &edit.path;
    let mended = |link: &Link| match log.moved_target(here, link)? {
        Some(path) => Ok(log.target_for(link, here, here, &path)?.map(Retarget::To)),
        None => Ok(None),
    };
    let mut has_changed = retarget_properties(&mut edit.new.front, mended)?;
    for piece in &mut edit.new.pieces {
        has_changed |= piece.retarget_links(mended)?;
    }
    if has_changed { splice(log, edit, draft, Action::Relink) } else { Ok(()) }
}

/// Obsidian finds a page by its file alone. This gives the path to each wikilink of `piece` that names a title or an alias.
/// `drafted` knows the titles of pages that are not in the log yet.
pub(crate) fn aim_at_files(
    log: &VaultLog,
    from: &str,
    piece: &mut Piece,
    drafted: impl Fn(&str) -> Option<String>,
) -> Result<bool> {
    piece.retarget_links(|link| {
        if link.syntax != Syntax::Wiki || link.target.starts_with(['#', '.', '/']) {
            return Ok(None);
        }
        let name = link.target.split('#').next().unwrap_or_default();
        let Some(path) = log.resolve(from, link)?.or_else(|| drafted(name)) else { return Ok(None) };
        let ending = format!("/{}", names::fold(names::without_extension(name.trim())));
        if format!("/{}", names::fold(names::without_extension(&path))).ends_with(&ending) {
            return Ok(None);
        }
        Ok(log.target_for(link, from, from, &path)?.map(Retarget::To))
    })
}

/// Records an edit that only changes links, leaving every other byte of the page as it was.
pub(super) fn splice(log: &VaultLog, edit: PageEdit, draft: &mut VaultDraft, action: Action) -> Result<()> {
    let Some(mut revision) = edit.before.revision.clone() else { return Ok(()) };
    let (mut text, mut done) = (String::new(), 0);
    let changed_keys = edit.new.front.changed_since(&edit.old.front);
    if !changed_keys.is_empty() {
        let (mut front, body) = FrontMatter::read(&edit.old_text);
        changed_keys.iter().for_each(|key| front.copy(key, &edit.new.front));
        (text, done) = (front.render(), edit.old_text.len() - body.len());
        let moved = Document::read(&text).1.blocks.into_iter();
        for (block, moved) in revision.blocks.iter_mut().zip(moved).take_while(|(it, _)| it.kind.is_front_matter()) {
            (block.start, block.end) = (moved.start, moved.end);
        }
    }
    // The footer lies between the blocks. A person may have moved the page since it was written.
    let gap = |text| footer::moved_to(text, &edit.path);
    for (block, piece) in
        revision.blocks.iter_mut().zip(&edit.new.pieces).filter(|(block, _)| !block.kind.is_front_matter())
    {
        text.push_str(&gap(&edit.old_text[done..block.span().start]));
        done = block.span().end;
        (block.start, block.end) = (text.len() as u32, (text.len() + piece.text.len()) as u32);
        text.push_str(&piece.text);
    }
    text.push_str(&gap(&edit.old_text[done..]));
    if text != edit.old_text {
        revision.links = Document::read(&text).1.links;
        let saved = (revision.content != revision.text).then(|| log.blob(revision.content)).transpose()?;
        revision.content = draft.add_blob(saved.map_or_else(|| text.clone(), |saved| as_saved(&text, &saved)));
        revision.text = draft.add_blob(text);
    }
    edit.record(draft, action, Some(revision));
    Ok(())
}

/// `text` with the BOM and the line ends that `saved`, the same lines before their links changed, has.
fn as_saved(text: &str, saved: &[u8]) -> String {
    let Ok(saved) = std::str::from_utf8(saved) else { return text.into() };
    let mut old = saved.split_inclusive('\n');
    let line = |line: &str| match old.next().is_some_and(|old| old.ends_with("\r\n")) {
        true => line.replace('\n', "\r\n"),
        false => line.to_owned(),
    };
    saved
        .chars()
        .take(1)
        .filter(|first| *first == '\u{feff}')
        .map(String::from)
        .chain(text.split_inclusive('\n').map(line))
        .collect()
}
