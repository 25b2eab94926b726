//! Ingests with the extractive compiler, which plans over all the files before it stores any.

use std::cmp::Reverse;

use lore_engine::Result;

use super::links::Linker;
use super::neighbours;
use super::read::File;
use super::store::{Compiled, Ingestion};
use crate::compiler::extractive;
use crate::vault::indexing_alongside;

/// One commit takes this many files. Larger groups save syncs; smaller ones let other commands in sooner.
const GROUP_FILES: usize = 256;

pub(super) fn compile(mut files: Vec<File>, ingestion: &mut Ingestion) -> Result<()> {
    let earlier =
        ingestion.read_committed(|vault| neighbours::of(vault, &files, ingestion.options.replaces.as_ref()))?;
    files.extend(earlier);
    let known = ingestion.read_committed(|vault| vault.log.subjects())?;
    let notes: Vec<_> = files.iter().map(|file| (&file.digest.notes, !file.is_unchanged)).collect();
    let plan = extractive::plan(&notes, known);
    let mut queue: Vec<(usize, File)> = files.into_iter().enumerate().collect();
    queue.retain(|(index, file)| !file.is_unchanged || !plan.gifts[*index].is_empty());
    queue.sort_by_key(|(index, file)| (!file.is_unchanged, Reverse(plan.reach(*index))));

    let mut linker = ingestion.read_committed(|vault| Linker::new(vault, &plan.glossary))?;
    let (context, root, mut queue) = (ingestion.context, ingestion.reply.root.clone(), queue.into_iter());
    indexing_alongside(context, &root, |index_what_is_stored| {
        while queue.len() > 0 {
            let is_followed = queue.len() > GROUP_FILES;
            ingestion.step_of_many(is_followed, |ingestion, vault| {
                let profile = vault.profile()?;
                for (index, file) in queue.by_ref().take(GROUP_FILES) {
                    ingestion.store(vault, &profile, file, &mut linker, |file, path| {
                        let shared =
                            file.digest.notes.changes(&plan, &plan.gifts[index], path, &file.snapshot, file.text());
                        Compiled { own: file.digest.change(path, &file.snapshot), shared, model: None }
                    })?;
                }
                ingestion.link_older_pages(vault, &mut linker)?;
                if is_followed { Ok(()) } else { ingestion.link_notes(vault) }
            })?;
            if is_followed && ingestion.planned.is_none() {
                index_what_is_stored();
            }
        }
        Ok(())
    })
}
