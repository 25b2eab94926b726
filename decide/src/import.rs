//! Brings another wiki's files into `wiki/`, bytes unchanged, under names that work everywhere.

use std::collections::HashMap;

use lore_engine::events::{Action, Attachment, Ground, PageId, VaultEvent};
use lore_engine::page::is_generated_listing;
use lore_engine::state::{Liveness, RevisionRef};
use lore_engine::text::decode;
use lore_engine::text::names::{self, fold};
use lore_engine::{Hash, Result, VaultDraft, VaultLog};

use super::edit::PageEdit;
use super::hand_edits::{keep_listed_evidence, supports_then};

/// Adds files to one draft.
pub struct Importer<'a> {
    log: &'a VaultLog,
    /// Every file and folder under `wiki/`, by its folded path: how it is spelled, and a file's content.
    taken: HashMap<String, (String, Option<Hash>)>,
}

pub enum Placed {
    At(String),
    /// The same bytes are there already, as after an earlier import.
    AlreadyAt(String),
}

/// Whether the file at `name` becomes a page. The index and the log that another wiki generated become attachments.
pub fn is_page(name: &str, bytes: &[u8]) -> bool {
    let is_generated = || decode(bytes).is_none_or(|text| is_generated_listing(&text));
    names::is_markdown(name) && !(matches!(names::file_name(name), "index.md" | "log.md") && is_generated())
}

impl<'a> Importer<'a> {
    /// `other_files` are on disk under `wiki/` but not in the log. They are never replaced.
    pub fn new(log: &'a VaultLog, other_files: impl IntoIterator<Item = String>) -> Result<Self> {
        let mut importer = Self { log, taken: HashMap::new() };
        other_files.into_iter().for_each(|path| importer.claim(&path, Hash::default()));
        log.listings()?.into_iter().for_each(|page| importer.claim(&page.path, page.content));
        log.attachments()?.into_iter().for_each(|file| importer.claim(&file.path, file.content.unwrap_or_default()));
        Ok(importer)
    }

    fn claim(&mut self, path: &str, content: Hash) {
        self.taken.insert(fold(path), (path.into(), Some(content)));
        for folder in names::folders_above(path) {
            self.taken.entry(fold(folder)).or_insert((folder.into(), None));
        }
    }

    /// `name` is the file's path in its own wiki. A page must have passed `hand_edit::refusal`.
    pub fn add(&mut self, name: &str, bytes: Vec<u8>, draft: &mut VaultDraft) -> Result<Placed> {
        let (content, original) = (Hash::of(&bytes), format!("wiki/{name}"));
        let is_page = is_page(name, &bytes);
        let path = match self.place(name, content, is_page) {
            Placed::At(path) => path,
            already => return Ok(already),
        };
        self.claim(&path, content);
        let imported_as = (path != original).then_some(original);
        if is_page {
            self.add_page(&path, imported_as, &bytes, draft)?;
        } else {
            draft.events.push(VaultEvent::FileAttached(Attachment {
                path: path.clone(),
                content: Some(content),
                imported_as,
            }));
            super::canvas::describe(self.log, &path, Some(&bytes), draft)?;
        }
        draft.add_blob(bytes);
        Ok(Placed::At(path))
    }

    fn place(&self, name: &str, content: Hash, is_page: bool) -> Placed {
        let mut folder = String::from("wiki");
        for part in names::folder(name).split('/').filter(|part| !part.is_empty()) {
            folder = format!("{folder}/{}", names::portable(part));
            while names::is_generated(&folder) || self.taken.get(&fold(&folder)).is_some_and(|(_, file)| file.is_some())
            {
                folder.push('_');
            }
            // A folder that differs only in case is the same folder on most systems.
            folder = self.taken.get(&fold(&folder)).map_or(folder, |(spelled, _)| spelled.clone());
        }
        let file = match names::portable(names::file_name(name)) {
            file if names::is_generated(&file) => {
                format!("{}{}", names::stem(&file), if is_page { "-page.md" } else { ".imported.txt" })
            }
            // Trimming its end can make a name look like a page's.
            file if names::is_markdown(&file) && !is_page => file + "_",
            file => file,
        };
        let wanted = format!("{folder}/{file}");
        let mut path = wanted.clone();
        for number in 2.. {
            match self.taken.get(&fold(&path)) {
                Some((spelled, Some(there))) if *there == content && *spelled == path => {
                    return Placed::AlreadyAt(path);
                }
                Some(_) => path = names::numbered(&wanted, number),
                None => break,
            }
        }
        Placed::At(path)
    }

    fn add_page(&self, path: &str, imported_as: Option<String>, bytes: &[u8], draft: &mut VaultDraft) -> Result<()> {
        let mut edit = PageEdit::create(self.log, draft, path)?;
        edit.imported_as = imported_as;
        write(self.log, edit, bytes, draft)
    }

    /// Writes `bytes` as a change to what was last imported. If the page has moved on from that, it will need settling.
    pub fn update_page(
        &self,
        page: PageId,
        imported: &RevisionRef,
        bytes: &[u8],
        draft: &mut VaultDraft,
    ) -> Result<()> {
        let edit = match self.log.known_page(page)? {
            page if page.at == imported.at => PageEdit::open(self.log, draft, page)?,
            _ => {
                let supports = supports_then(self.log, &Liveness::now(self.log), page, imported)?;
                PageEdit::open_earlier(self.log, draft, imported, supports)?
            }
        };
        draft.add_blob(bytes);
        write(self.log, edit, bytes, draft)
    }
}

/// Makes `bytes`, which `draft` must be given, the whole page. Its new blocks rest on the import.
pub(super) fn write(log: &VaultLog, mut edit: PageEdit, bytes: &[u8], draft: &mut VaultDraft) -> Result<()> {
    let text = decode(bytes).unwrap_or_default();
    let (document, mut revision) = super::saved::read(log, &edit, &text)?;
    (revision.content, revision.text) = (Hash::of(bytes), draft.add_blob(text.as_bytes()));
    edit.take_as_written(document, &mut revision);
    let added = edit.added_blocks();
    let new: Vec<_> = revision.blocks.iter().map(|block| block.id).filter(|block| added.contains(block)).collect();
    if !new.is_empty() {
        edit.support(new, Ground::Import, Vec::new());
    }
    keep_listed_evidence(&Liveness::now(log), &mut edit, &revision)?;
    edit.record(draft, Action::Import, Some(revision));
    Ok(())
}
