//! Ingests with the extractive compiler, which plans over all the files before it stores any.

use std::cmp::Reverse;

use lore_engine::Result;

use super::links::Linker;
use super::read::File;
use super::store::{Compiled, Ingestion};
use crate::compiler::extractive;

/// One commit takes this many files. Larger groups save syncs; smaller ones let other commands in sooner.
const GROUP_FILES: usize = 256;

pub(super) fn compile(files: Vec<File>, ingestion: &mut Ingestion) -> Result<()> {
    if files.is_empty() {
        return Ok(());
    }
    let known = ingestion.read(|vault| vault.log.subjects())?;
    let notes: Vec<_> = files.iter().map(|file| (&file.digest.notes, !file.is_unchanged)).collect();
    let plan = extractive::plan(&notes, known)?;
    let mut queue: Vec<(usize, File)> = files.into_iter().enumerate().filter(|(_, file)| !file.is_unchanged).collect();
    queue.sort_by_key(|(index, _)| Reverse(plan.reach(*index)));

    let mut queue = queue.into_iter().peekable();
    let mut linker = ingestion.read(|vault| Linker::new(vault, &plan.glossary))?;
    while queue.peek().is_some() {
        ingestion.step(|ingestion, vault| {
            let profile = vault.profile()?;
            for (index, file) in queue.by_ref().take(GROUP_FILES) {
                ingestion.store(vault, &profile, file, &mut linker, |file, path| {
                    let id = extractive::evidence_id(&file.snapshot, 1);
                    let shared = file.digest.notes.changes(&plan, &plan.gifts[index], path, &id, file.text());
                    Compiled { own: file.digest.change(path, &file.snapshot), shared, model: None }
                })?;
            }
            ingestion.link_older_pages(vault, &mut linker)
        })?;
    }
    Ok(())
}
