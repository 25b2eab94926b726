//! Reads the next files, with no lock held.

use lore_decide::sources::{self, Collected};
use lore_engine::log::Draft;
use lore_engine::text::names;
use lore_engine::{Code, Hash, Result, SnapshotId, SourceId, TransactionKind};
use lore_projections::on_all_cores;

use super::identify::{self, Identified};
use super::store::Ingestion;
use crate::collect::{self, Collection, FoundInput, Gates};
use crate::compiler::extractive::{self, Digest};
use crate::vault::Snapshot;

/// Entities and topics are found over this much at a time, which bounds the memory of an ingest of any size.
const WINDOW_FILES: usize = 2048;
const WINDOW_BYTES: usize = 24 << 20;
/// What a web page counts as, before it is fetched.
const PAGE_BYTES: usize = 512 << 10;

pub(super) struct File {
    pub found: FoundInput,
    pub collected: Collected,
    pub source: SourceId,
    pub snapshot: SnapshotId,
    pub digest: Digest,
    /// The project to put it in, or none, if that is to be set.
    pub project: Option<Option<String>>,
    /// The wiki has it as it is. It shows which names are in wide use, and may add to a new page.
    pub is_unchanged: bool,
}

/// The next files that have something to quote. It is empty if none of them has changed.
pub(super) fn window(
    files: &mut impl Iterator<Item = FoundInput>,
    gates: &Gates,
    ingestion: &mut Ingestion,
) -> Result<Vec<File>> {
    let (mut next, mut bytes, mut read) = (Vec::new(), 0, Vec::new());
    while next.len() < WINDOW_FILES && bytes < WINDOW_BYTES {
        let Some(found) = files.next() else { break };
        ingestion.note_stamp(&found);
        if collect::extension_of(found.name.as_ref()) == "svg" {
            ingestion.skip(&found, "it is an image");
            continue;
        }
        let size = found.path.as_ref().map(|path| path.metadata().map_or(0, |file| file.len()));
        bytes += size.map_or(PAGE_BYTES, |size| size.min(WINDOW_BYTES as u64) as usize);
        next.push(found);
    }
    let context = ingestion.context;
    let gather = |found: &FoundInput| context.refuse_if_stopped().and_then(|()| collect::collect_found(found, gates));
    // A web site is asked for one page at a time.
    let of_files = on_all_cores(&next, 1, |found| found.path.is_some().then(|| gather(found)));
    for (found, gathered) in next.into_iter().zip(of_files) {
        let gathered = gathered.unwrap_or_else(|| gather(&found));
        context.refuse_if_stopped()?;
        match gathered {
            Ok(gathered) => {
                if let Some((planned, path)) = ingestion.planned.as_mut().zip(found.path.clone()) {
                    planned
                        .files
                        .push((path, gathered.file_hash.unwrap_or_else(|| Hash::of(&gathered.collected.bytes))));
                }
                read.push((found, gathered));
            }
            Err(error) if error.code == Code::IgnoredSource => {
                ingestion.skip(&found, error.cause);
                ingestion.forget_stamp(&found);
            }
            Err(error) => ingestion.fail(&found, error.to_string()),
        }
    }

    let [changed, unchanged] = ingestion.step(|ingestion, vault| identify::sort(read, ingestion, vault))?;

    unchanged.iter().for_each(|_| ingestion.leave_unchanged());
    if ingestion.options.only_captures {
        return ingestion.step(|ingestion, vault| capture(changed, ingestion, vault)).map(|()| Vec::new());
    }
    let mut window = Vec::new();
    for (is_unchanged, files) in [(false, changed), (true, unchanged)] {
        if is_unchanged && window.is_empty() {
            break;
        }
        let digests = on_all_cores(&files, 4, |Identified { gathered: Collection { collected, form, .. }, .. }| {
            extractive::digest(&collected.title, form, collected.text()?, &collected.pages)
        });
        for (Identified { found, gathered: Collection { collected, .. }, source, snapshot, project }, digest) in
            files.into_iter().zip(digests)
        {
            match (digest, collected.text()) {
                (Some(digest), _) => {
                    window.push(File { found, collected, source, snapshot, digest, project, is_unchanged })
                }
                (None, _) if is_unchanged => {}
                (None, None) => match lore_convert::unread(&collect::extension_of(found.name.as_ref())) {
                    Some((what, better)) => {
                        ingestion.skip(&found, format!("it is {what}, which is not read; give it as {better}"))
                    }
                    None => ingestion.skip(&found, "it is not text"),
                },
                (None, Some(text)) if text.trim().is_empty() => ingestion.skip(&found, "it is empty"),
                _ => ingestion.skip(&found, "it has nothing to quote; `lore source add` stores it without a page"),
            }
        }
    }
    Ok(window)
}

/// Stores their snapshots, so that their lines are found, and leaves their pages for a later ingest.
fn capture(files: Vec<Identified>, ingestion: &mut Ingestion, vault: &mut Snapshot) -> Result<()> {
    for Identified { found, gathered: Collection { collected, .. }, source, project, .. } in files {
        if collected.text().is_none_or(|text| text.trim().is_empty()) {
            ingestion.skip(&found, "it has no text");
            continue;
        }
        let mut draft = Draft::new(ingestion.stamp(vault)?, TransactionKind::Source, format!("Synced {}", found.name));
        sources::capture(&vault.log, &source, collected, &mut draft)?;
        project.iter().try_for_each(|project| sources::assign(&vault.log, &source, project.as_deref(), &mut draft))?;
        if !draft.events.is_empty() {
            ingestion.stage(vault, draft)?;
            ingestion.reply.uncompiled += 1;
        }
        ingestion.forget_stamp(&found);
        ingestion.count_source();
    }
    Ok(())
}

impl File {
    pub(super) fn text(&self) -> &str {
        self.collected.text().unwrap_or_default()
    }

    /// Where its page may go, best first: in the folders that it has within what was ingested, then also in the one above.
    pub(super) fn page_paths(&self) -> Vec<String> {
        const NAME_BYTES: usize = 100;
        const FOLDERS: usize = 8;
        let mut name = extractive::without_prose_extension(&self.found.name);
        let is_long = |name: &str| name.len() > NAME_BYTES || name.matches('/').count() > FOLDERS;
        while let Some((_, rest)) = name.split_once('/').filter(|_| is_long(name)) {
            name = rest;
        }
        let Some(path) = &self.found.path else { return vec![format!("wiki/sources/{}.md", names::slug(name))] };
        let above = path.iter().rev().nth(name.split('/').count()).unwrap_or_default().to_string_lossy();
        let within = name.split('/').map(names::slug).collect::<Vec<_>>().join("/");
        vec![format!("wiki/sources/{within}.md"), format!("wiki/sources/{}/{within}.md", names::slug(&above))]
    }
}
