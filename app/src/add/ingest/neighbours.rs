//! The sources of earlier ingests that are most like a few new ones. One may define what a new one mentions.

use std::collections::HashSet;

use lore_decide::ingest::last_ingested;
use lore_decide::sources::{Collected, Text};
use lore_engine::{PageType, Result, SourceId};
use lore_projections::search::path_parts;
use lore_retrieval::{Among, Query, Scope};

use super::read::File;
use crate::collect::FoundInput;
use crate::compiler::extractive;
use crate::vault::Snapshot;

/// More new files than this have enough in each other.
const MAX_NEW_FILES: usize = 16;
const FOR_EACH_FILE: usize = 6;
/// A longer text would cost more to read again than the new file does.
const MAX_TEXT_BYTES: usize = 128 << 10;

/// `replaced` is the source that one of `files` takes the place of.
pub(super) fn of(vault: &Snapshot, files: &[File], replaced: Option<&SourceId>) -> Result<Vec<File>> {
    let log = &vault.log;
    let mut new = Vec::new();
    for file in files.iter().filter(|file| !file.is_unchanged) {
        new.extend(log.source(&file.source)?.is_none().then_some(file));
    }
    if new.is_empty() || new.len() > MAX_NEW_FILES || log.totals()?.pages == 0 {
        return Ok(Vec::new());
    }
    let mut seen: HashSet<SourceId> = files.iter().map(|file| &file.source).chain(replaced).cloned().collect();
    let mut neighbours = Vec::new();
    for file in new {
        let query = Query::like(&file.digest.title, file.text());
        let alike = vault.find(|finder| finder.rank(&query, Scope::default())?.pages(FOR_EACH_FILE, Among::All))?;
        for page in alike.iter().filter_map(|found| log.page_at(&found.page.path).transpose()) {
            let page = page?;
            let is_a_sources = page.listing().is_some_and(|listing| listing.page_type == PageType::Source);
            let own = page.supports.iter().find_map(|support| support.ground.source()).filter(|_| is_a_sources);
            if let Some(source) = own.filter(|source| seen.insert((*source).clone())) {
                neighbours.extend(as_stored(vault, source)?);
            }
        }
    }
    Ok(neighbours)
}

/// The source's latest snapshot, if that is what the built-in compiler last read.
fn as_stored(vault: &Snapshot, id: &SourceId) -> Result<Option<File>> {
    let log = &vault.log;
    let Some(source) = log.source(id)?.filter(|source| source.is_active()) else { return Ok(None) };
    let latest = source.latest();
    let is_quoted = last_ingested(log, id)?.is_some_and(|run| run.model.is_none() && run.snapshot == latest.snapshot);
    let Some(text) = latest.text.filter(|_| is_quoted) else { return Ok(None) };
    let text = log.text(text)?;
    if text.len() > MAX_TEXT_BYTES || log.successor_of(id)?.is_some() {
        return Ok(None);
    }
    let form = if latest.is_converted() { "md" } else { latest.content_path.trim_start_matches("content.") };
    let Some(digest) = extractive::digest(&source.name, form, &text, &latest.pages) else { return Ok(None) };
    let parts = path_parts(&latest.uri);
    let (path, name) = ((!parts.is_empty()).then(|| format!("/{}", parts.join("/")).into()), source.name.clone());
    Ok(Some(File {
        found: FoundInput { path, input: name.clone(), name, is_named: false },
        collected: Collected { text: Text::Extracted(text), ..Collected::default() },
        source: id.clone(),
        snapshot: latest.snapshot.clone(),
        digest,
        project: None,
        is_unchanged: true,
    }))
}
