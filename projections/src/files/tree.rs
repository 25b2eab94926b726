//! The whole of `wiki/` and `raw/` as a state gives them: to write elsewhere, or to compare with the disk.

use std::collections::{BTreeMap, BTreeSet};

use lore_engine::text::names;
use lore_engine::{Hash, Result, VaultLog};

use super::manifest::{MANIFEST, Seen};
use super::{Files, generated, raw};
use crate::disk::Disk;
use crate::{Projection, Touched};

pub(super) enum Content {
    Blob(Hash),
    Text(String),
}

impl Content {
    pub(super) fn hash(&self) -> Hash {
        match self {
            Self::Blob(hash) => *hash,
            Self::Text(text) => Hash::of(text),
        }
    }

    pub(super) fn bytes(&self, log: &VaultLog) -> Result<Vec<u8>> {
        match self {
            Self::Blob(hash) => log.blob(*hash),
            Self::Text(text) => Ok(text.clone().into_bytes()),
        }
    }
}

fn for_each_file(log: &VaultLog, mut visit: impl FnMut(&str, Content) -> Result<()>) -> Result<()> {
    generated::check_renderer(log)?;
    let (everything, mut paths) = (Touched::everything(log)?, BTreeSet::new());
    for page in log.listings()?.into_iter().filter(|page| paths.insert(page.path.clone())) {
        visit(&page.path, Content::Blob(page.content))?;
    }
    for file in log.attachments()? {
        file.content.map_or(Ok(()), |content| visit(&file.path, Content::Blob(content)))?;
    }
    generated_files(log, &everything.paths)?
        .into_iter()
        .try_for_each(|(path, text)| visit(&path, Content::Text(text)))?;
    for source in &everything.sources {
        raw::files(log, source)?.into_iter().try_for_each(|(path, content)| visit(&path, content))?;
    }
    Ok(())
}

/// The change log, and the index of each folder above any of `paths`.
pub fn generated_files(log: &VaultLog, paths: &BTreeSet<String>) -> Result<Vec<(String, String)>> {
    let rendered = generated::affected_by(paths, true)
        .into_iter()
        .map(|path| Ok(generated::render(log, &path)?.map(|text| (path, text))));
    rendered.filter_map(Result::transpose).collect()
}

/// Writes every file into `target`, and returns how many there were.
pub fn export(log: &VaultLog, target: &Disk) -> Result<usize> {
    let mut count = 0;
    for_each_file(log, |path, content| {
        count += 1;
        target.write(path, &content.bytes(log)?)
    })?;
    Ok(count)
}

/// Every file's bytes, by path.
pub fn in_memory(log: &VaultLog) -> Result<BTreeMap<String, Vec<u8>>> {
    let mut files = BTreeMap::new();
    for_each_file(log, |path, content| content.bytes(log).map(|bytes| _ = files.insert(path.to_owned(), bytes)))?;
    Ok(files)
}

/// A file that is not what the log gives.
pub struct Difference {
    pub path: String,
    pub is_missing: bool,
    /// People may edit pages and attachments, so such a difference is no damage.
    pub is_page: bool,
}

impl Files<'_> {
    /// Reads every file and changes none. What a crash left for the next catch-up is not a difference.
    pub fn differences(&self, log: &VaultLog) -> Result<Vec<Difference>> {
        let from = self.progress(log)?.unwrap_or(log.len());
        let behind = Touched::since(log, from)?;
        let unwritten = generated::affected_by(&behind.paths, from < log.len());
        let mut differences = Vec::new();
        for_each_file(log, |path, content| {
            let source = raw::source_of(path);
            if source.is_some_and(|source| behind.sources.contains(source))
                || behind.paths.contains(path)
                || unwritten.iter().any(|other| other == path)
            {
                return Ok(());
            }
            let found = Seen::at(self.disk, path, None)?.map(|seen| seen.content);
            if found != Some(content.hash()) {
                let is_page = source.is_none() && !names::is_generated(path);
                differences.push(Difference { path: path.into(), is_missing: found.is_none(), is_page });
            }
            Ok(())
        })?;
        Ok(differences)
    }

    /// The files under `raw/` that are missing or were edited. It reads only those whose stamps have changed.
    pub fn raw_differences(&self, log: &VaultLog) -> Result<Vec<Difference>> {
        let mut differences = Vec::new();
        for source in log.sources()? {
            for (path, content) in raw::files(log, source.id())? {
                let written = self.cache.rows.get(&MANIFEST, &path)?;
                let found = Seen::at(self.disk, &path, written.as_ref())?.map(|seen| seen.content);
                if found != Some(content.hash()) {
                    differences.push(Difference { path, is_missing: found.is_none(), is_page: false });
                }
            }
        }
        Ok(differences)
    }
}
