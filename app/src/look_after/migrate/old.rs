//! Reads the files of a vault that Lore 0.6 wrote.

use std::collections::{BTreeMap, HashMap};

use lore_engine::events::is_plain_name;
use lore_engine::text::{decode, names};
use lore_engine::{Code, Error, Result, Timestamp, yaml};
use lore_projections::disk::Disk;
use lore_projections::records::{Latest, Manifest, RunRecord, SourceRecord};
use serde::de::DeserializeOwned;

use crate::context::Context;
use crate::vault;

pub(super) struct Old<'a> {
    pub context: &'a Context,
    pub disk: &'a Disk,
    pub format: u32,
    /// Oldest first, as are the runs.
    pub sources: Vec<OldSource>,
    pub runs: Vec<RunRecord>,
    /// What `wiki/log.md` says of each run.
    pub summaries: HashMap<String, String>,
}

pub(super) struct OldSource {
    pub record: SourceRecord,
    pub snapshots: Vec<Manifest>,
    pub latest: Latest,
}

pub(super) fn damaged(path: &str, cause: impl std::fmt::Display) -> Error {
    let next_step = "Put it back from git or a backup, or move its source's folder out of raw/, and migrate again";
    Error::new(Code::MigrationFailed, format!("{path} {cause}; the vault is as it was"), next_step)
}

pub(super) fn time(text: &str) -> Timestamp {
    Timestamp::parse(text).unwrap_or_default()
}

impl<'a> Old<'a> {
    pub(super) fn read(context: &'a Context, disk: &'a Disk) -> Result<Self> {
        let (format, summaries) = (vault::format_of(disk)?, summaries(disk)?);
        let mut old = Self { context, disk, format, sources: Vec::new(), runs: Vec::new(), summaries };
        let mut folders: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for (path, _) in disk.walk("raw/sources")?.into_iter().filter(|(path, _)| path.split('/').count() > 3) {
            folders.entry(path.split('/').nth(2).unwrap_or_default().into()).or_default().push(path);
        }
        folders.into_iter().try_for_each(|(id, paths)| old.read_source(&id, &paths))?;
        old.sources.sort_by_key(|source| time(&source.record.created_at));
        old.runs.sort_by_key(|run| time(&run.applied_at));
        Ok(old)
    }

    /// `None` if there is no such file, and the reason if it cannot be understood.
    pub(super) fn parsed<T: DeserializeOwned>(&self, path: &str) -> Result<Option<Result<T, String>>> {
        self.disk.refuse_links(path)?;
        Ok(self.disk.read(path)?.map(|bytes| yaml::parse(&decode(&bytes).ok_or("it is not text")?)))
    }

    fn record<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        let parsed = self.parsed(path)?.ok_or_else(|| damaged(path, "is missing"))?;
        parsed.map_err(|cause| damaged(path, format!("cannot be read: {cause}")))
    }

    fn read_source(&mut self, id: &str, paths: &[String]) -> Result<()> {
        let folder = format!("raw/sources/{id}");
        let (record, latest): (SourceRecord, Latest) =
            (self.record(&format!("{folder}/source.yaml"))?, self.record(&format!("{folder}/latest.yaml"))?);
        let mut snapshots = Vec::new();
        for path in paths {
            let is_right = match path.split('/').skip(3).collect::<Vec<_>>()[..] {
                ["source.yaml"] => *record.source_id == *id && is_plain_name(id),
                ["snapshots", snapshot, "manifest.yaml"] => {
                    let manifest: Manifest = self.record(path)?;
                    let is_plain = is_plain_name(snapshot)
                        && is_plain_name(&manifest.content_path)
                        && manifest.content_path.starts_with("content.");
                    let is_right = is_plain && *manifest.snapshot_id == *snapshot && *manifest.source_id == *id;
                    snapshots.push(manifest);
                    is_right
                }
                ["compilations", snapshot, name] if name.ends_with(".yaml") => {
                    let run: RunRecord = self.record(path)?;
                    let are_pages = run.changes.iter().all(|change| {
                        names::stays_in_wiki(&change.path)
                            && names::is_markdown(&change.path)
                            && !names::is_generated(&change.path)
                    });
                    let is_right = are_pages
                        && is_plain_name(&run.run_id)
                        && is_plain_name(snapshot)
                        && *run.source_id == *id
                        && *run.snapshot_id == *snapshot;
                    self.runs.push(run);
                    is_right
                }
                _ => true,
            };
            if !is_right {
                return Err(damaged(path, "names an id or a path that is not its own"));
            }
        }
        if snapshots.iter().all(|manifest| manifest.snapshot_id != latest.snapshot_id) {
            return Err(damaged(&format!("{folder}/latest.yaml"), "names a snapshot that is missing"));
        }
        snapshots.sort_by_key(|manifest| time(&manifest.captured_at));
        self.sources.push(OldSource { record, snapshots, latest });
        Ok(())
    }
}

fn summaries(disk: &Disk) -> Result<HashMap<String, String>> {
    let bytes = disk.read("wiki/log.md")?.unwrap_or_default();
    let entry = |line: &str| {
        line.strip_prefix("* **知识编译**（")?
            .split_once("）：")
            .map(|(run, summary)| (run.to_owned(), summary.to_owned()))
    };
    Ok(decode(&bytes).unwrap_or_default().lines().filter_map(entry).collect())
}
