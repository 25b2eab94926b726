//! Turns the links that an author made between notes into links between their pages.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;

use lore_decide::weave::{as_label, can_be_linked, link_notes, link_to};
use lore_engine::events::{Link, PageId, Syntax};
use lore_engine::log::{Draft, Stamp};
use lore_engine::page::LINKED_NOTES;
use lore_engine::text::names::{self, fold};
use lore_engine::text::{as_paragraph, counted, one_line, shorten};
use lore_engine::{Result, SourceId, TransactionKind, VaultDraft, VaultLog, provenance};
use lore_projections::search::path_parts;
use percent_encoding::percent_decode_str;

use super::read::File;
use crate::compiler::extractive::without_prose_extension;
use crate::vault::Snapshot;

/// For a file that comes without its folder, a name is looked for this far up, counting the file itself.
const NEAR_FOLDERS: usize = 3;
const MAX_LINKS: usize = 200;
/// How many older pages are read for a link that was waiting for a new note.
const MAX_WAITING_PAGES: usize = 50;

/// The notes of one name, by the parts of their files' paths, which are folded and have no extension.
type Namesakes = BTreeMap<Vec<String>, SourceId>;

#[derive(Default)]
pub(super) struct NoteLinks {
    notes: HashMap<String, Namesakes>,
    /// The names for which `notes` also has what was ingested before.
    looked_up: HashSet<String>,
    /// For each page's path, its items that wait for a source to get its page.
    waiting: BTreeMap<String, Vec<(String, SourceId)>>,
    /// The page of each source that has been linked to, and where that was.
    pages: HashMap<SourceId, (PageId, String)>,
    /// Whether the wiki had any page before.
    follows_others: bool,
}

fn parts_of(path: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<String> {
    let mut parts: Vec<String> = path.into_iter().map(|part| fold(part.as_ref())).filter(|part| part != "/").collect();
    parts.last_mut().into_iter().for_each(|name| *name = without_prose_extension(name).into());
    parts
}

fn parts_of_file(path: &Option<PathBuf>) -> Vec<String> {
    parts_of(path.iter().flatten().map(|part| part.to_string_lossy()))
}

/// The path that a link names, with no anchor.
fn named_by(link: &Link) -> String {
    let target = link.target.split('#').next().unwrap_or_default().trim();
    match link.syntax {
        Syntax::Wiki => target.into(),
        Syntax::Markdown => percent_decode_str(target.split('?').next().unwrap_or_default()).decode_utf8_lossy().into(),
    }
}

impl NoteLinks {
    pub(super) fn learn(&mut self, vault: &Snapshot, files: &[File]) -> Result<()> {
        let mut new = Vec::new();
        self.follows_others = vault.log.totals()?.pages > 0;
        for file in files {
            let parts = parts_of_file(&file.found.path);
            let Some(name) = parts.last().cloned() else { continue };
            if !file.is_unchanged && self.follows_others && vault.log.source(&file.source)?.is_none() {
                new.push((name.clone(), parts.clone(), &file.source));
            }
            self.notes.entry(name).or_default().insert(parts, file.source.clone());
        }
        let names: Vec<&str> = new.iter().map(|(name, ..)| name.as_str()).collect();
        if names.is_empty() {
            return Ok(());
        }
        let mentioning = vault.find(|it| it.pages_mentioning(&names, MAX_WAITING_PAGES))?;
        for ((_, parts, source), pages) in new.iter().zip(mentioning) {
            // The link may have named any of its folders too.
            let labels = (0..parts.len()).map(|start| (as_label(&parts[start..].join("/")), (*source).clone()));
            for page in pages.into_iter().filter(|page| page.starts_with("wiki/sources/")) {
                self.waiting.entry(page).or_default().extend(labels.clone());
            }
        }
        Ok(())
    }

    /// The section that lists the notes which `file` links to, for its page at `path`. It is empty if there are none.
    pub(super) fn section(&mut self, vault: &Snapshot, file: &File, path: &str) -> Result<String> {
        let (mut items, mut seen) = (Vec::new(), HashSet::from([file.source.to_string()]));
        for link in file.digest.links.iter().take(MAX_LINKS) {
            let named = named_by(link);
            // These are the author's words. The other note's title would outlive its withdrawal here.
            let label = without_prose_extension(named.trim_start_matches("./").trim_start_matches("../"));
            let label = as_label(&shorten(&one_line(label.trim_start_matches('/')), 100));
            let Some(source) = self.find(vault, file, &named, link.syntax)? else {
                // It may be written later. A Markdown link that leads nowhere is more likely to a page of a web site.
                let may_come = link.syntax == Syntax::Wiki && !link.embed && !label.trim().is_empty();
                if may_come && seen.insert(fold(&label)) {
                    items.push(as_paragraph(&label));
                }
                continue;
            };
            if !seen.insert(source.to_string()) {
                continue;
            }
            match self.page_to_link_to(&vault.log, &source)? {
                Some((_, target)) => items.push(link_to(&target, &label)),
                None => {
                    items.push(as_paragraph(&label));
                    self.waiting.entry(path.into()).or_default().push((as_paragraph(&label), source));
                }
            }
        }
        let list: String = items.iter().map(|item| format!("\n- {item}")).collect();
        Ok(if list.is_empty() { list } else { format!("\n\n## {LINKED_NOTES}\n{list}") })
    }

    /// Many notes link to the same few. Another writer may have moved their pages since they were found.
    fn page_to_link_to(&mut self, log: &VaultLog, source: &SourceId) -> Result<Option<(PageId, String)>> {
        if let Some((id, path)) = self.pages.get(source)
            && log.listing_at(path)?.is_some_and(|listing| listing.id == *id)
        {
            return Ok(Some((*id, path.clone())));
        }
        let page = provenance::page_of_source(log, source)?.filter(|page| can_be_linked(&page.path));
        let page = page.map(|page| (page.id, page.path));
        self.pages.extend(page.clone().map(|page| (source.clone(), page)));
        Ok(page)
    }

    /// The file at `named` from the note's own folder or, as in Obsidian, the nearest whose path ends in that.
    fn find(&mut self, vault: &Snapshot, file: &File, named: &str, syntax: Syntax) -> Result<Option<SourceId>> {
        let own = parts_of_file(&file.found.path);
        let wanted = parts_of(named.split('/').filter(|part| !matches!(*part, "" | ".")));
        let (Some(name), Some((_, folder))) = (wanted.last(), own.split_last()) else { return Ok(None) };
        let notes = self.notes.entry(name.clone()).or_default();
        if self.follows_others && self.looked_up.insert(name.clone()) {
            ingested_before(vault, name)?.into_iter().for_each(|(parts, id)| _ = notes.entry(parts).or_insert(id));
        }
        let ups = wanted.iter().take_while(|part| *part == "..").count();
        let beside = [&folder[..folder.len().saturating_sub(ups)], &wanted[ups..]].concat();
        let is_from_the_top = syntax == Syntax::Markdown && named.starts_with('/');
        if let Some(source) = notes.get(&beside).filter(|_| !is_from_the_top) {
            return Ok(Some(source.clone()));
        }
        // A name means nothing outside the folder that was ingested.
        let depth = if file.found.is_named || file.is_unchanged { NEAR_FOLDERS } else { 0 };
        let top = &own[..own.len().saturating_sub(file.found.name.split('/').count().max(depth))];
        let named = notes.iter().filter(|(parts, _)| parts.starts_with(top) && parts.ends_with(&wanted));
        let shared = |parts: &[String]| parts.iter().zip(folder).take_while(|(a, b)| a == b).count();
        Ok(named.min_by_key(|(parts, _)| (Reverse(shared(parts)), parts.len())).map(|(_, source)| source.clone()))
    }

    /// The links to the notes that have got their pages since they were listed.
    pub(super) fn weave(&mut self, vault: &Snapshot, stamp: Stamp) -> Result<Option<VaultDraft>> {
        let (log, mut draft) = (&vault.log, Draft::new(stamp, TransactionKind::Weave, ""));
        for (path, items) in std::mem::take(&mut self.waiting) {
            let Some(page) = log.page_at(&path)? else { continue };
            let own = page.supports.iter().find_map(|support| support.ground.source());
            let (project, mut targets) = (own.map(|own| log.project_of(own)).transpose()?.flatten(), Vec::new());
            for (label, source) in items {
                if let Some((id, path)) = self.page_to_link_to(log, &source)?.filter(|(id, _)| *id != page.id)
                    && log.project_of(&source)? == project
                {
                    targets.push((label, id, path));
                }
            }
            if !targets.is_empty() && vault.obstacle_on_disk(&path)?.is_none() {
                link_notes(log, page, &targets, &mut draft)?;
            }
        }
        draft.summary = format!("Linked {} to the notes that they name", counted(draft.events.len(), "page"));
        Ok((!draft.events.is_empty()).then_some(draft))
    }

    pub(super) fn is_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }
}

/// The sources whose pages are called `name`.
fn ingested_before(vault: &Snapshot, name: &str) -> Result<Namesakes> {
    let (log, slug, mut notes) = (&vault.log, names::slug(name), Namesakes::new());
    let mut pages = log.named(&slug)?;
    pages.retain(|named| named.is_source_page && named.rank == lore_engine::state::Rank::Stem);
    for named in pages {
        let page = log.known_page(named.page)?;
        let own = page.supports.iter().find_map(|support| support.ground.source());
        if let Some(source) = own.map(|own| log.source(own)).transpose()?.flatten() {
            notes.insert(parts_of(path_parts(&source.latest().uri)), source.id().clone());
        }
    }
    Ok(notes)
}
