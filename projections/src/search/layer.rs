//! One tantivy index, on the disk or in memory, as it stood at one commit.

use std::collections::BTreeSet;
use std::io::ErrorKind::{FileTooLarge, PermissionDenied, QuotaExceeded, ReadOnlyFilesystem, StorageFull};
use std::panic::catch_unwind;
use std::path::Path;
use std::sync::Arc;

use lore_engine::events::Capture;
use lore_engine::log::Cursor;
use lore_engine::state::Source;
use lore_engine::{Error, Hash, Result, VaultLog};
use tantivy::directory::RamDirectory;
use tantivy::directory::error::OpenWriteError;
use tantivy::indexer::{LogMergePolicy, UserOperation};
use tantivy::{Directory, Index, IndexWriter, TantivyDocument, TantivyError};

use super::folder::CheckedFolder;
use super::origins::{Origins, last_given};
use super::postings::{Opened, Segment};
use super::schema::{self, Field};
use super::{documents, tokenizer};
use crate::Touched;

/// Raise it whenever the schema or the terms change: the index is then built again.
const VERSION: u32 = 10;
const BYTES_PER_WRITER: usize = 40 << 20;
/// The least that tantivy takes. It clears a table in proportion, however little there is to index.
const MIN_BYTES: usize = 15_000_000;
/// Each writer makes a segment of its own, which only a large job is worth.
const MIN_OWNERS_FOR_TWO_WRITERS: usize = 2000;
/// A writer may delete a commit's files between the reading of their list and their opening.
const ATTEMPTS_TO_OPEN: usize = 4;

pub(super) struct Layer {
    folder: Arc<Path>,
    index: Index,
    readers: Vec<Opened>,
    /// It is kept in the index's own commit, so that the two cannot part.
    pub cursor: Cursor,
}

/// A full or closed disk is no damage to the index.
pub(super) fn failure(folder: &Path, error: impl Into<TantivyError>) -> Error {
    let error = error.into();
    match &error {
        TantivyError::IoError(io) | TantivyError::OpenWriteError(OpenWriteError::IoError { io_error: io, .. })
            if matches!(
                io.kind(),
                StorageFull | QuotaExceeded | FileTooLarge | PermissionDenied | ReadOnlyFilesystem
            ) =>
        {
            Error::storage("write", folder, io)
        }
        _ => Error::damaged(folder, error),
    }
}

/// The readers are opened one by one, since tantivy's own way takes a lock, which needs write access.
fn last_commit(index: &Index) -> tantivy::Result<(Vec<Opened>, Option<String>)> {
    let metas = index.load_metas()?;
    let readers = metas.segments.into_iter().map(|meta| Opened::of(&index.segment(meta)));
    Ok((readers.collect::<Result<_, _>>()?, metas.payload))
}

impl Layer {
    /// `None` if the folder holds no index of this release that can be read.
    pub(super) fn open(folder: &Arc<Path>) -> Option<Self> {
        let opened = catch_unwind(|| {
            let index = CheckedFolder::open(folder).and_then(Index::open).ok()?;
            let (readers, payload) = (0..ATTEMPTS_TO_OPEN).find_map(|_| last_commit(&index).ok())?;
            let (version, cursor) = serde_json::from_str::<(u32, Cursor)>(&payload?).ok()?;
            let is_ours = version == VERSION && index.schema() == schema::define();
            is_ours.then(|| Self { folder: folder.clone(), index, readers, cursor })
        });
        opened.ok().flatten()
    }

    pub(super) fn create(folder: &Arc<Path>) -> Result<Self> {
        Self::empty(folder, CheckedFolder::open(folder).map_err(|error| failure(folder, error))?)
    }

    pub(super) fn in_memory(folder: &Arc<Path>) -> Result<Self> {
        Self::empty(folder, RamDirectory::create())
    }

    fn empty(folder: &Arc<Path>, files: impl Directory) -> Result<Self> {
        let index =
            Index::create(files, schema::define(), Default::default()).map_err(|error| failure(folder, error))?;
        Ok(Self { folder: folder.clone(), index, readers: Vec::new(), cursor: Cursor::default() })
    }

    /// The documents of the `hidden` pages and sources count as gone.
    pub(super) fn segments(&self, hidden: &BTreeSet<String>) -> Result<Vec<Segment>> {
        self.readers.iter().map(|reader| Segment::of(reader.clone(), self.folder.clone(), hidden)).collect()
    }

    /// Indexes what was touched, but for texts that `known` has. Returns the pages and sources that it replaced.
    pub(super) fn write(&mut self, log: &VaultLog, touched: Touched, known: &[Segment]) -> Result<Vec<String>> {
        let failed = |error| failure(&self.folder, error);
        tokenizer::register_tokenizer(&self.index);
        let is_large = touched.pages.len() + touched.sources.len() >= MIN_OWNERS_FOR_TWO_WRITERS;
        let (writers, bytes) = if is_large { (2, 2 * BYTES_PER_WRITER) } else { (1, MIN_BYTES) };
        let mut writer: IndexWriter = self.index.writer_with_num_threads(writers, bytes).map_err(failed)?;
        let mut policy = LogMergePolicy::default();
        // By default all segments under 10,000 documents merge together, so that one new page could rewrite them all.
        policy.set_min_layer_size(32);
        writer.set_merge_policy(Box::new(policy));
        let replaced = self.replace_documents(&writer, log, touched, known);
        // When the indexing thread fails, only the commit says why.
        let mut commit = writer.prepare_commit().map_err(failed)?;
        let replaced = replaced?;
        commit.set_payload(&serde_json::to_string(&(VERSION, log.cursor()?)).map_err(Error::internal)?);
        commit.commit().and_then(|_| writer.wait_merging_threads()).map_err(failed)?;
        (self.readers, self.cursor) = (last_commit(&self.index).map_err(failed)?.0, log.cursor()?);
        Ok(replaced)
    }

    fn replace_documents(
        &self,
        writer: &IndexWriter,
        log: &VaultLog,
        touched: Touched,
        known: &[Segment],
    ) -> Result<Vec<String>> {
        // One batch goes to one segment, in order, and merging keeps that order. So a group stays in a row.
        let add = |group: Vec<TantivyDocument>| {
            writer
                .run(group.into_iter().map(UserOperation::Add))
                .map(drop)
                .map_err(|error| failure(&self.folder, error))
        };
        let (mut replaced, mut origins, mut pages) = (Vec::new(), Origins::new(log), touched.pages);
        for id in touched.sources {
            let is_searched = |source: &Source| source.is_active() && source.first().kind != Capture::CITED_LINES;
            let source = log.source(&id)?.filter(is_searched);
            let text = source.as_ref().and_then(|source| source.latest().text);
            let given = source.as_ref().map(|source| last_given(log, source)).transpose()?;
            let name = source.as_ref().map(|source| &source.name);
            let version = Hash::of(format!("{id} {text:?} {given:?} {name:?} {:?}", log.project_of(&id)?)).to_string();
            let mut is_known = false;
            for segment in known {
                segment.each_holder(Field::Owner, &version, |_, _| is_known = true)?;
            }
            if is_known {
                continue;
            }
            if !self.readers.is_empty() {
                writer.delete_term(Field::Owner.term(&id));
            }
            if let Some((source, text)) = source.zip(text) {
                let text = log.text(text)?;
                let origin = origins.of_text(&source, source.latest(), &text)?;
                documents::of_source(&source, &version, &text, &origin, add)?;
            }
            // Their passages have its date and its project.
            for page in if known.is_empty() { Vec::new() } else { log.pages_ever_fed_by(&id)? } {
                pages.insert(log.id_of_home(page)?);
            }
            replaced.push(id.to_string());
        }
        for page in pages {
            if !self.readers.is_empty() {
                writer.delete_term(Field::Owner.term(&page.to_string()));
            }
            log.page(page)?.map_or(Ok(()), |page| add(documents::of_page(log, &page, &mut origins)?))?;
            replaced.push(page.to_string());
        }
        Ok(replaced)
    }
}
