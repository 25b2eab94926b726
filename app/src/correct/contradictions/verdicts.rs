//! What the model has said of each comparison, so that none is paid for twice. It is safe to delete.

use std::collections::HashSet;

use lore_engine::{Error, Hash, Result};
use lore_projections::disk::Disk;

use super::compare::{INSTRUCTIONS, Judgement};
use super::plan::Comparison;
use crate::vault::model_cache::ModelCache;

const FOLDER: &str = ".lore/model/lint";

pub(super) struct Verdicts<'a> {
    cache: ModelCache<'a>,
    disk: Disk,
    /// Of the model's name and its instructions.
    judge: String,
}

impl<'a> Verdicts<'a> {
    pub(super) fn new(cache: ModelCache<'a>, model: &str) -> Self {
        Self {
            disk: Disk::new(cache.root),
            cache,
            judge: Hash::of(format!("{model}\n{INSTRUCTIONS}")).short().to_string(),
        }
    }

    fn stem(comparison: &Comparison) -> String {
        format!("{FOLDER}/{}", comparison.digest())
    }

    fn path(&self, comparison: &Comparison) -> String {
        format!("{}.{}", Self::stem(comparison), self.judge)
    }

    /// A file that cannot be read is no verdict.
    pub(super) fn get(&self, comparison: &Comparison) -> Option<Judgement> {
        let path = self.path(comparison);
        let (written_for, verdict): (String, Judgement) = serde_json::from_slice(&self.disk.read(&path).ok()??).ok()?;
        (written_for == path).then_some(verdict)
    }

    pub(super) fn put(&self, comparison: &Comparison, verdict: &Judgement) -> Result<()> {
        let path = self.path(comparison);
        self.cache.keep(&path, &serde_json::to_vec(&(&path, verdict)).map_err(Error::internal)?)
    }

    /// Verdicts quote pages, so those on text that has changed or gone are removed.
    pub(super) fn keep_only(&self, comparisons: &[Comparison]) -> Result<()> {
        let wanted: HashSet<String> = comparisons.iter().map(Self::stem).collect();
        self.disk.make_folder(FOLDER)?;
        let is_stale = |path: &String| !path.rsplit_once('.').is_some_and(|(stem, _)| wanted.contains(stem));
        let paths = self.disk.walk(FOLDER)?.into_iter().map(|(path, _)| path);
        paths.filter(is_stale).try_for_each(|path| self.disk.remove(&path))
    }
}
