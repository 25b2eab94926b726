//! What earlier imports of a folder brought, by each file's name there.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use lore_decide::import::is_page;
use lore_engine::events::{Attachment, PageId, VaultEvent};
use lore_engine::state::{Entry, RevisionRef};
use lore_engine::text::names::file_name;
use lore_engine::{Hash, Result, TransactionKind, VaultLog};

use crate::add::likeness::{Texts, best_pairs};
use crate::collect::is_gone;
use crate::vault::Snapshot;

/// Taking one note for another would replace its words, so a renamed one must be nearly as it was.
const RENAMED_PERCENT: usize = 80;

pub(super) enum Brought {
    /// With the revision that the last import wrote.
    Page(PageId, RevisionRef),
    Attachment(Attachment),
}

impl Brought {
    fn content(&self) -> Option<Hash> {
        match self {
            Self::Page(_, written) => written.content,
            Self::Attachment(file) => file.content,
        }
    }

    /// Empty for an attachment.
    fn text(&self, log: &VaultLog) -> Result<String> {
        let bytes =
            self.content().filter(|_| matches!(self, Self::Page(..))).map(|content| log.blob(content)).transpose()?;
        Ok(bytes.map(|bytes| String::from_utf8_lossy(&bytes).into()).unwrap_or_default())
    }
}

/// `files` are those that `folder` has now, by name. One that was renamed there is listed by its new name.
pub(super) fn of(vault: &Snapshot, folder: &Path, files: &BTreeMap<&str, &[u8]>) -> Result<BTreeMap<String, Brought>> {
    let (log, device) = (&vault.log, vault.device()?);
    let (mut certain, mut likely) = (Vec::new(), Vec::new());
    let ending = format!(" from {}", folder.file_name().unwrap_or_default().display());
    for entry in log.entries(usize::MAX)?.into_iter().rev().filter(|entry| entry.kind == TransactionKind::Import) {
        match device.folder_imported_by(entry.position.id)? {
            _ if log.is_undone(entry.position.id)? => {}
            Some(known) if Path::new(&known) == folder => certain.push(entry),
            // It was imported on another device, or has moved since.
            known
                if known.as_ref().is_none_or(|known| is_gone(Path::new(known))) && entry.summary.ends_with(&ending) =>
            {
                likely.push(entry)
            }
            _ => {}
        }
    }
    // Many folders are called `docs` and have a README, so the words must agree too.
    let (brought, mut alike) = (brought_by(vault, &likely)?, 0);
    for (old, bytes) in brought.iter().filter_map(|(name, old)| Some((old, files.get(name.as_str())?))) {
        let is_alike = old.content() == Some(Hash::of(bytes))
            || !Texts::of([&*old.text(log)?]).like(&String::from_utf8_lossy(bytes)).is_empty();
        alike += usize::from(is_alike);
    }
    if 2 * alike > brought.len() {
        certain.append(&mut likely);
        certain.sort_by_key(|entry| entry.position);
    }
    with_new_names(log, folder, brought_by(vault, &certain)?, files)
}

fn with_new_names(
    log: &VaultLog,
    folder: &Path,
    mut brought: BTreeMap<String, Brought>,
    files: &BTreeMap<&str, &[u8]>,
) -> Result<BTreeMap<String, Brought>> {
    let gone: Vec<_> =
        brought.iter().filter(|(name, _)| !files.contains_key(name.as_str()) && is_gone(&folder.join(name))).collect();
    let new: Vec<_> = files
        .iter()
        .filter(|(name, bytes)| !gone.is_empty() && !brought.contains_key(**name) && is_page(name, bytes))
        .collect();
    let words: Vec<_> = new.iter().map(|(_, bytes)| String::from_utf8_lossy(bytes)).collect();
    let (texts, mut pairs) = (Texts::of(words.iter().map(|text| &**text)), Vec::new());
    let by_file_name: HashMap<_, _> =
        new.iter().enumerate().map(|(file, (name, bytes))| ((file_name(name), Hash::of(bytes)), file)).collect();
    for (name, old) in gone {
        // Notes that were made from one template share most of their lines, and their names tell them apart.
        let moved = old.content().and_then(|content| by_file_name.get(&(file_name(name), content)));
        pairs.extend(moved.map(|file| (usize::MAX, *file, name.clone())));
        pairs.extend(
            texts
                .like(&old.text(log)?)
                .into_iter()
                .filter(|(percent, _)| *percent >= RENAMED_PERCENT)
                .map(|(percent, file)| (percent, file, name.clone())),
        );
    }
    for ((name, _), old) in new.iter().zip(best_pairs(new.len(), pairs)) {
        let old = old.and_then(|old| brought.remove(&old));
        brought.extend(old.map(|old| (name.to_string(), old)));
    }
    Ok(brought)
}

/// `imports` are oldest first.
fn brought_by(vault: &Snapshot, imports: &[Entry]) -> Result<BTreeMap<String, Brought>> {
    let (log, mut brought, mut names) = (&vault.log, BTreeMap::new(), HashMap::new());
    let name = |path: &String, was: &Option<String>| {
        was.as_ref().unwrap_or(path).strip_prefix("wiki/").unwrap_or(path).to_owned()
    };
    for import in imports {
        for event in &log.transaction(import.position.id)?.body.events {
            match event {
                VaultEvent::FileAttached(file) => {
                    _ = brought.insert(name(&file.path, &file.imported_as), Brought::Attachment(file.clone()))
                }
                VaultEvent::PageWritten(write) => {
                    let page = write.outcome.page;
                    let name =
                        names.entry(page).or_insert_with(|| name(&write.outcome.path, &write.imported_as)).clone();
                    let written = log.revisions(page)?.into_iter().find(|revision| revision.at == import.position);
                    brought.extend(written.map(|written| (name, Brought::Page(page, written))));
                }
                _ => {}
            }
        }
    }
    Ok(brought)
}
