//! Reads the next files, with no lock held.

use lore_decide::sources::{self, Collected};
use lore_engine::log::Draft;
use lore_engine::text::names;
use lore_engine::{Code, Hash, Result, SnapshotId, SourceId, TransactionKind};

use super::identify::{self, Identified};
use super::store::Ingestion;
use crate::collect::{self, Collection, FoundInput, Gates};
use crate::compiler::extractive::{self, Digest};
use crate::vault::Snapshot;

/// Entities and topics are found over this much at a time, which bounds the memory of an ingest of any size.
const WINDOW_FILES: usize = 2048;
const WINDOW_BYTES: usize = 24 << 20;

pub(super) struct File {
    pub found: FoundInput,
    pub collected: Collected,
    pub source: SourceId,
    pub snapshot: SnapshotId,
    pub digest: Digest,
    /// The project to put it in, or none, if that is to be set.
    pub project: Option<Option<String>>,
    /// The wiki has it as it is. It is here only to show which names are in wide use.
    pub is_unchanged: bool,
}

/// The next files that have something to quote. It is empty if none of them has changed.
pub(super) fn window(
    files: &mut impl Iterator<Item = FoundInput>,
    gates: &Gates,
    ingestion: &mut Ingestion,
) -> Result<Vec<File>> {
    let (mut read, mut bytes) = (Vec::new(), 0);
    while read.len() < WINDOW_FILES && bytes < WINDOW_BYTES {
        let Some(found) = files.next() else { break };
        ingestion.context.refuse_if_stopped()?;
        ingestion.note_stamp(&found);
        if collect::extension_of(found.name.as_ref()) == "svg" {
            ingestion.skip(&found, "it is an image");
            continue;
        }
        match collect::collect_found(&found, gates) {
            Ok(gathered) => {
                if let Some((planned, path)) = ingestion.planned.as_mut().zip(found.path.clone()) {
                    planned
                        .files
                        .push((path, gathered.file_hash.unwrap_or_else(|| Hash::of(&gathered.collected.bytes))));
                }
                bytes += gathered.collected.bytes.len();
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
        let digests = digests(&files.iter().map(|file| &file.gathered).collect::<Vec<_>>());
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

/// In the files' order, using every core.
fn digests(files: &[&Collection]) -> Vec<Option<Digest>> {
    let digest = |Collection { collected, form, .. }: &&Collection| {
        extractive::digest(&collected.title, form, collected.text()?)
    };
    let share = files.len().div_ceil(std::thread::available_parallelism().map_or(1, usize::from)).max(16);
    std::thread::scope(|scope| {
        let workers: Vec<_> = files
            .chunks(share)
            .map(|files| scope.spawn(move || files.iter().map(digest).collect::<Vec<_>>()))
            .collect();
        workers
            .into_iter()
            .flat_map(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}

impl File {
    pub(super) fn text(&self) -> &str {
        self.collected.text().unwrap_or_default()
    }

    /// Where its page may go, best first: named by its path within what was ingested, then also by the folder above.
    pub(super) fn page_paths(&self) -> Vec<String> {
        const NAME_BYTES: usize = 70;
        let mut name = extractive::without_prose_extension(&self.found.name);
        while let Some((_, rest)) = name.split_once('/').filter(|_| name.len() > NAME_BYTES) {
            name = rest;
        }
        let folders = self.found.path.iter().flat_map(|path| path.iter());
        let above = folders.rev().nth(name.split('/').count()).unwrap_or_default().to_string_lossy();
        [names::slug(name), names::slug(&format!("{above} {name}"))]
            .map(|slug| format!("wiki/sources/{slug}.md"))
            .into()
    }
}
