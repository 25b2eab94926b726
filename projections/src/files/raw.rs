//! The files of one source under `raw/`, laid out as Lore lays them out.

use lore_engine::{Error, Hash, Result, SourceId, VaultLog, yaml};
use serde::Serialize;

use super::tree::Content;
use crate::records::{Latest, Manifest, RunRecord, SourceRecord};

pub(super) fn folder(source: &SourceId) -> String {
    format!("raw/sources/{source}")
}

pub fn source_of(path: &str) -> Option<&str> {
    path.strip_prefix("raw/sources/")?.split('/').next()
}

/// Empty if there is no such source.
pub(super) fn files(log: &VaultLog, id: &SourceId) -> Result<Vec<(String, Content)>> {
    let Some(source) = log.source(id)? else { return Ok(Vec::new()) };
    let folder = folder(id);
    let mut files = vec![
        (format!("{folder}/source.yaml"), record(SourceRecord::from(&source))?),
        (format!("{folder}/latest.yaml"), record(Latest::from(&source))?),
    ];
    for capture in &source.snapshots {
        let snapshot = format!("{folder}/snapshots/{}", capture.snapshot);
        files.push((format!("{snapshot}/{}", capture.content_path), Content::Blob(capture.content)));
        files.push((format!("{snapshot}/manifest.yaml"), record(Manifest::from(capture))?));
    }
    for compilation in log.compilations_of(id)?.iter().filter(|done| source.snapshot(&done.run.snapshot).is_some()) {
        let path = format!("{folder}/compilations/{}/{}.yaml", compilation.run.snapshot, compilation.run.run);
        files.push((path, record(RunRecord::from(compilation))?));
    }
    let kept = log.kept_records(id)?;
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
