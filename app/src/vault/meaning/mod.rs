//! Search by meaning on this device: the chosen model, and the vectors of the passages.
//!
//! All of it is in one folder with a lock of its own, which is never held while the model runs.

mod backlog;
mod choice;
mod closeness;

use std::collections::HashSet;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use lore_engine::{Code, Error, Result};
use lore_inference::embed::{Embedder, Role, Tokenizer};
use lore_projections::disk::Disk;
use lore_projections::vectors::VectorFile;

pub(crate) use self::backlog::{Progress, embed_backlog};
pub(crate) use self::choice::Choice;
use self::choice::{CHOICE, TOKENS, VECTORS};
use super::model_cache::FINISHED_PURGES;
use super::scrub::is_scrubbed_for;
use super::{Lock, Snapshot, Writer};
use crate::context::Context;

const FOLDER: &str = ".lore/meaning";
pub(super) const LOCK: &str = ".lore/meaning.lock";

/// A process loads a model once, however many questions it asks. It is known by its fingerprint.
static LOADED: Mutex<Option<(u32, Arc<Embedder>)>> = Mutex::new(None);

/// The vectors as one snapshot may use and add to them. It may outlive that snapshot.
pub(crate) struct Vectors<'a> {
    context: &'a Context,
    disk: Disk,
    pub choice: Choice,
    file: VectorFile,
    /// The purges that were finished when the snapshot was read. `None` if one was under way.
    purges: Option<Option<Vec<u8>>>,
}

/// Makes the model in `folder` this vault's. The vectors stay if it has the same bytes as the one before.
pub(crate) fn choose(context: &Context, root: &Path, model: String, folder: PathBuf) -> Result<()> {
    let (disk, (choice, table)) = (Disk::new(root), Choice::make(model, folder)?);
    let _lock = Lock::wait_at(&disk, LOCK, &context.operation)?;
    disk.refuse_links(VECTORS)?;
    if Choice::of(&disk).ok().flatten().is_some_and(|before| before.fingerprint != choice.fingerprint) {
        disk.remove(CHOICE).and_then(|()| disk.remove(VECTORS))?;
    }
    disk.write_durably(TOKENS, &table)?;
    choice.vectors(&disk).append(&[])?;
    choice.write(&disk)
}

/// Returns the model that was chosen, if one was.
pub(crate) fn turn_off(context: &Context, root: &Path) -> Result<Option<String>> {
    let disk = Disk::new(root);
    let _lock = Lock::wait_at(&disk, LOCK, &context.operation)?;
    let Ok(choice) = Choice::of(&disk) else { return disk.remove(CHOICE).map(|()| None) };
    choice.map(|choice| Choice { is_on: false, ..choice.clone() }.write(&disk).map(|()| choice.model)).transpose()
}

fn tell_of_failure(context: &Context, error: &Error) {
    context.notice(format!("Only words are searched, and not meaning: {}. `lore embed` mends it.", error.cause));
}

impl<'a> Snapshot<'a> {
    /// `None` if search by meaning is off.
    pub(crate) fn vectors(&self) -> Option<Vectors<'a>> {
        let choice = self.disk.refuse_links(VECTORS).and_then(|()| Choice::of(&self.disk));
        let choice =
            choice.inspect_err(|error| tell_of_failure(self.context, error)).ok()?.filter(|choice| choice.is_on)?;
        let purges =
            self.disk.read(FINISHED_PURGES).ok().filter(|_| is_scrubbed_for(&self.disk, &self.log).unwrap_or(false));
        Some(Vectors {
            context: self.context,
            disk: Disk::new(self.disk.root()),
            file: choice.vectors(&self.disk),
            choice,
            purges,
        })
    }
}

impl Vectors<'_> {
    /// Does `work` unless a purge or another choice of model has come since. Returns whether it did.
    fn store(&self, waits: bool, work: impl FnOnce() -> Result<()>) -> Result<bool> {
        let Some(purges) = &self.purges else { return Ok(false) };
        let (disk, operation) = (&self.disk, &self.context.operation);
        let lock =
            if waits { Some(Lock::wait_at(disk, LOCK, operation)?) } else { Lock::try_at(disk, LOCK, operation) };
        let is_same = |now: Choice| now.is_on && now.fingerprint == self.choice.fingerprint;
        let is_as_read =
            lock.is_some() && disk.read(FINISHED_PURGES)? == *purges && Choice::of(disk)?.is_some_and(is_same);
        is_as_read.then(work).transpose().map(|done| done.is_some())
    }

    fn embedder(&self) -> Result<Arc<Embedder>> {
        let Choice { model, folder, fingerprint, stamps, .. } = &self.choice;
        let checked = self.choice.checked().ok_or_else(|| {
            Error::new(
                Code::ModelFailed,
                format!("the files of the model {model} are missing or have changed"),
                "Run `lore embed`",
            )
        })?;
        // What is stored on the way only saves time, so a full disk may refuse it.
        if checked.stamps != *stamps {
            let _ = self.store(false, || checked.write(&self.disk));
        }
        let mut loaded = LOADED.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        if let Some((_, embedder)) = loaded.as_ref().filter(|(known, _)| known == fingerprint) {
            return Ok(embedder.clone());
        }
        let stored = self.disk.read(TOKENS).and_then(|table| Tokenizer::from_table(&table.unwrap_or_default()));
        let tokenizer = stored.or_else(|_| {
            let table = Tokenizer::table_of(folder)?;
            let _ = self.store(false, || self.disk.write(TOKENS, &table));
            Tokenizer::from_table(&table)
        })?;
        let embedder = Embedder::open(folder, tokenizer)?;
        if embedder.width() != self.file.width {
            return Err(Error::damaged(&self.disk.path(CHOICE), "it has the wrong width for its model"));
        }
        Ok(loaded.insert((*fingerprint, embedder.into())).1.clone())
    }

    /// The records of these passages, as the file would hold them.
    fn records_of(&self, passages: &[(u64, String)]) -> Result<Vec<u8>> {
        let texts: Vec<&str> = passages.iter().map(|(_, text)| &**text).collect();
        let vectors = self.embedder()?.embed(&texts, Role::Passage)?;
        Ok(passages.iter().zip(vectors).flat_map(|((key, _), vector)| self.file.record(*key, &vector)).collect())
    }
}

impl Writer<'_> {
    /// After a purge, keeps only the vectors of passages that are still there. It holds the index's lock and ours.
    pub(super) fn scrub_vectors(&mut self) -> Result<()> {
        let Ok(Some(choice)) = self.disk.refuse_links(VECTORS).and_then(|()| Choice::of(&self.disk)) else {
            return match fs::remove_dir_all(self.disk.path(FOLDER)) {
                Err(error) if error.kind() != ErrorKind::NotFound => {
                    Err(Error::storage("remove", &self.disk.path(FOLDER), &error))
                }
                _ => Ok(()),
            };
        };
        let kept = self.index.borrow_mut().with(
            &self.log,
            || Some(()),
            |segments| segments.iter().map(|segment| segment.vector_keys()).collect::<Result<Vec<_>>>(),
        )?;
        let kept: HashSet<u64> = kept.into_iter().flatten().collect();
        choice.vectors(&self.disk).retain(|key| kept.contains(&key))
    }
}
