//! The files of one source under `raw/`, laid out as Lore lays them out.

use std::collections::{HashMap, HashSet};

use lore_engine::events::{Capture, VaultEvent};
use lore_engine::state::{Compilation, Source};
use lore_engine::{Error, Hash, Result, RunId, SnapshotId, SourceId, VaultLog, yaml};
use serde::Serialize;

use super::tree::Content;
use crate::records::{Latest, Manifest, RunRecord, SourceRecord};

pub(super) fn folder(source: &SourceId) -> String {
    format!("raw/sources/{source}")
}

pub(super) fn latest(source: &SourceId) -> String {
    folder(source) + "/latest.yaml"
}

pub fn source_of(path: &str) -> Option<&str> {
    path.strip_prefix("raw/sources/")?.split('/').next()
}

/// Empty if there is no such source.
pub(super) fn files(log: &VaultLog, id: &SourceId) -> Result<Vec<(String, Content)>> {
    let Some(source) = log.source(id)? else { return Ok(Vec::new()) };
    files_for(log, &source, source.snapshots.iter(), &log.compilations_of(id)?)
}

/// What some transactions added to sources. A source may have a thousand snapshots, whose files then need no look.
#[derive(Default)]
pub(super) struct News {
    snapshots: HashMap<SourceId, Vec<SnapshotId>>,
    runs: HashMap<SourceId, Vec<RunId>>,
    /// The sources whose older files may have changed too.
    rewritten: HashSet<SourceId>,
}

impl News {
    pub(super) fn since(log: &VaultLog, from: u64) -> Result<Self> {
        let mut news = Self::default();
        for index in from..log.len() {
            let id = log.header(index)?.0;
            for event in &log.transaction(id)?.body.events {
                match event {
                    VaultEvent::SourceCaptured(Capture { source, snapshot, .. }) => {
                        news.snapshots.entry(source.clone()).or_default().push(snapshot.clone())
                    }
                    VaultEvent::RunApplied(run) => {
                        news.runs.entry(run.source.clone()).or_default().push(run.run.clone())
                    }
                    VaultEvent::SourceMarked { source, .. } | VaultEvent::RecordsKept { source, .. } => {
                        _ = news.rewritten.insert(source.clone())
                    }
                    VaultEvent::Undone { .. } => news.rewritten.extend(log.entry(id)?.sources),
                    _ => {}
                }
            }
        }
        Ok(news)
    }

    /// The files of a source that are new or may differ. `None` if any may, or may have gone.
    pub(super) fn files_added_to(&self, log: &VaultLog, id: &SourceId) -> Result<Option<Vec<(String, Content)>>> {
        let (snapshots, facts) = (self.snapshots.get(id).map_or(&[][..], Vec::as_slice), log.source_facts(id)?);
        let taken = facts.captures.iter().filter(|(_, capture)| snapshots.contains(&capture.snapshot)).count();
        // A snapshot that is taken again may bring back the records of its earlier runs.
        if self.rewritten.contains(id) || taken > snapshots.len() || facts.captures.len() == taken {
            return Ok(None);
        }
        let Some(source) = log.source(id)? else { return Ok(None) };
        let runs = self.runs.get(id).into_iter().flatten().filter_map(|run| log.compilation(run).transpose());
        let new = source.snapshots.iter().filter(|capture| snapshots.contains(&capture.snapshot));
        files_for(log, &source, new, &runs.collect::<Result<Vec<_>>>()?).map(Some)
    }
}

/// The source's own records, and the files of these snapshots and runs.
fn files_for<'a>(
    log: &VaultLog,
    source: &Source,
    snapshots: impl Iterator<Item = &'a Capture>,
    runs: &[Compilation],
) -> Result<Vec<(String, Content)>> {
    let folder = folder(source.id());
    let mut files = vec![
        (format!("{folder}/source.yaml"), record(SourceRecord::from(source))?),
        (latest(source.id()), record(Latest::from(source))?),
    ];
    for capture in snapshots {
        let snapshot = format!("{folder}/snapshots/{}", capture.snapshot);
        files.push((format!("{snapshot}/{}", capture.content_path), Content::Blob(capture.content)));
        files.push((format!("{snapshot}/manifest.yaml"), record(Manifest::from(capture))?));
    }
    for compilation in runs.iter().filter(|done| source.snapshot(&done.run.snapshot).is_some()) {
        let path = format!("{folder}/compilations/{}/{}.yaml", compilation.run.snapshot, compilation.run.run);
        files.push((path, record(RunRecord::from(compilation))?));
    }
    let kept = log.kept_records(source.id())?;
    for (_, content) in files.iter_mut().filter(|_| !kept.is_empty()) {
        let hash = content.hash();
        kept.iter()
            .find(|old| old.rendered == hash)
            .into_iter()
            .for_each(|old| *content = Content::Text(old.text.clone()));
    }
    Ok(files)
}

/// The path and the hash of each record of a source, as it would be written.
pub fn record_hashes(log: &VaultLog, id: &SourceId) -> Result<Vec<(String, Hash)>> {
    let records = files(log, id)?.into_iter().filter(|(_, content)| matches!(content, Content::Text(_)));
    Ok(records.map(|(path, content)| (path, content.hash())).collect())
}

fn record(record: impl Serialize) -> Result<Content> {
    Ok(Content::Text(yaml::write_pinned(&serde_json::to_value(record).map_err(Error::internal)?)))
}
