//! The index of passages, over pages and every line of each active source. It may lag a write, and catches up before a read.
//!
//! Whoever may write to its folder catches it up there. Any other reader indexes what is missing in memory.

mod cut;
mod documents;
mod embedded;
mod filter;
mod folder;
mod layer;
mod origins;
mod postings;
mod schema;
mod text;
mod tokenizer;
pub mod words;

use std::collections::BTreeSet;
use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use cut::{Cut, UNDER, sentence_ends};
pub use documents::{Head, blocks_in, cut_page, grounds_of, path_parts};
pub use embedded::{NO_KEY, Whole, texts_to_embed, touched_since};
pub use filter::Filter;
use lore_engine::log::Cursor;
use lore_engine::{Code, Error, Result, VaultLog};
pub use origins::project_of_page;
pub use postings::{Lengths, Places, Segment};
pub use schema::{Class, Field, Key};
pub use text::{searched_text_of_page, searched_text_of_source};

use self::layer::Layer;
use crate::Touched;

pub struct Index {
    folder: Arc<Path>,
    /// The folder's last commit when it was opened. `None` if it has none that can be read.
    stored: Option<Layer>,
    /// `stored` has not been looked for yet.
    is_unopened: bool,
    /// What the log has beyond that, in memory.
    fresh: Option<Layer>,
    /// The pages and sources whose stored documents the fresh layer replaces.
    replaced: BTreeSet<String>,
    /// The segments of both layers. They are read when first needed.
    segments: Option<Vec<Segment>>,
}

impl Index {
    /// Open it before the log. It then holds nothing that the log lacks, whatever is written meanwhile.
    pub fn open(folder: PathBuf) -> Self {
        let empty = Self::empty(folder);
        Self { stored: Layer::open(&empty.folder), ..empty }
    }

    /// For the log's only writer. No index can get ahead of that, so it is opened when it is first needed.
    pub fn of_writer(folder: PathBuf) -> Self {
        Self { is_unopened: true, ..Self::empty(folder) }
    }

    /// One that reads nothing from `folder`.
    pub fn empty(folder: PathBuf) -> Self {
        let (stored, is_unopened, fresh, replaced, segments) = Default::default();
        Self { folder: folder.into(), stored, is_unopened, fresh, replaced, segments }
    }

    /// Catches up with `log`, and lets `read` use the segments. A damaged index is built again, once.
    ///
    /// `lock` gives a guard if the folder may be written to.
    pub fn with<T, Guard>(
        &mut self,
        log: &VaultLog,
        lock: impl Fn() -> Option<Guard>,
        read: impl Fn(&[Segment]) -> Result<T>,
    ) -> Result<T> {
        let folder = self.folder.clone();
        if self.is_unopened {
            self.stand_on(Layer::open(&folder));
        }
        let mut attempt = |is_damaged: bool| {
            let caught = catch_unwind(AssertUnwindSafe(|| {
                self.catch_up(log, &lock, is_damaged)?;
                read(self.segments()?)
            }));
            caught.unwrap_or_else(|_| Err(Error::damaged(&folder, "its files make no sense")))
        };
        match attempt(false) {
            Err(error) if error.damaged_file.as_deref() == Some(&folder) => attempt(true),
            outcome => outcome,
        }
    }

    /// Makes the folder again from nothing. The caller must be its only writer.
    pub fn rebuild(&mut self, log: &VaultLog) -> Result<()> {
        self.stand_on(None);
        let _ = fs::remove_dir_all(&self.folder);
        fs::create_dir_all(&self.folder).map_err(|error| Error::storage("create", &self.folder, &error))?;
        let mut layer = Layer::create(&self.folder)?;
        layer.write(log, everything(log)?, &[])?;
        self.stand_on(Some(layer));
        Ok(())
    }

    fn cursor(&self) -> Option<Cursor> {
        self.fresh.as_ref().or(self.stored.as_ref()).map(|layer| layer.cursor)
    }

    fn stand_on(&mut self, stored: Option<Layer>) {
        (self.stored, self.is_unopened, self.fresh, self.segments) = (stored, false, None, None);
        self.replaced.clear();
    }

    fn segments(&mut self) -> Result<&[Segment]> {
        if self.segments.is_none() {
            let mut segments = Vec::new();
            for (layer, hidden) in [(&self.stored, &self.replaced), (&self.fresh, &BTreeSet::new())] {
                if let Some(layer) = layer {
                    segments.extend(layer.segments(hidden)?);
                }
            }
            self.segments = Some(segments);
        }
        Ok(self.segments.as_deref().unwrap_or_default())
    }

    fn catch_up<Guard>(&mut self, log: &VaultLog, lock: impl Fn() -> Option<Guard>, is_damaged: bool) -> Result<()> {
        let (opened_at, end) = (self.stored.as_ref().map(|layer| layer.cursor), Some(log.cursor()?));
        if is_damaged {
            self.stand_on(None);
        }
        if self.cursor() != end
            && let Some(_guard) = lock()
        {
            match self.store(log, opened_at, is_damaged) {
                // A full disk must not stop a search.
                Err(error) if error.code == Code::StorageError => {}
                stored => stored?,
            }
        }
        if self.cursor() == end { Ok(()) } else { self.lay_over(log) }
    }

    fn store(&mut self, log: &VaultLog, opened_at: Option<Cursor>, is_damaged: bool) -> Result<()> {
        match Layer::open(&self.folder) {
            Some(mut layer) if log.has_passed(layer.cursor)? && !is_damaged => {
                if layer.cursor != log.cursor()? {
                    let segments = layer.segments(&BTreeSet::new())?;
                    layer.write(log, Touched::since(log, layer.cursor.count)?, &segments)?;
                }
                self.stand_on(Some(layer));
                Ok(())
            }
            // A reader with a newer log has been here since.
            Some(layer) if Some(layer.cursor) != opened_at => Ok(()),
            _ => self.rebuild(log),
        }
    }

    fn lay_over(&mut self, log: &VaultLog) -> Result<()> {
        // The fresh layer may hold a dry run that has been discarded, and the stored one may be of another log.
        if !self.cursor().map_or(Ok(true), |cursor| log.has_passed(cursor))? {
            let stored = self.stored.take();
            let is_of_log = stored.as_ref().map_or(Ok(false), |layer| log.has_passed(layer.cursor))?;
            self.stand_on(stored.filter(|_| is_of_log));
        }
        let touched = match self.cursor() {
            Some(cursor) => Touched::since(log, cursor.count)?,
            None => everything(log)?,
        };
        self.segments()?;
        let mut fresh = self.fresh.take().map_or_else(|| Layer::in_memory(&self.folder), Ok)?;
        self.replaced.extend(fresh.write(log, touched, &self.segments.take().unwrap_or_default())?);
        self.fresh = Some(fresh);
        Ok(())
    }
}

/// A page that is gone may still overrule a source.
fn everything(log: &VaultLog) -> Result<Touched> {
    let sources = log.sources()?.iter().map(|source| source.id().clone()).collect();
    Ok(Touched { pages: log.pages_ever()?, sources, ..Touched::default() })
}
