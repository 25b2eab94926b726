//! Tells an old vault's history again as transactions: its sources, each run, and what people did between runs.
//!
//! Nothing here is random or reads the clock, so two devices that migrate the same files write the same log.

use std::collections::{BTreeSet, HashMap};

use lore_decide::migrate::{self, Author, LORES_LAST_FORMAT};
use lore_decide::{create_vault, hand_edits};
use lore_engine::events::{Action, AppliedChange, AppliedRun, Attachment, VaultEvent};
use lore_engine::hand_edit::{self, HandEdit};
use lore_engine::log::{Draft, Stamp};
use lore_engine::text::{counted, names, one_line, shorten};
use lore_engine::{Hash, MAX_SOURCE_BYTES, Result, SourceId, Timestamp, TransactionKind, VaultDraft, VaultLog, sha256};
use lore_projections::records::RunRecord;

use super::old::{Old, time};
use super::sources;
use crate::collect::Gates;

pub(super) const ACTOR: &str = "lore/0.6";
/// One transaction takes this many files, and one commit this much.
const GROUP_FILES: usize = 256;
const GROUP_BYTES: usize = 16 << 20;

/// What is known of a page beyond what the log has of it so far.
#[derive(Default)]
struct Trail {
    /// The sources of the runs whose result is lost.
    gap: BTreeSet<SourceId>,
    /// A person may have edited it among those runs.
    is_mixed: bool,
    /// How many hand edits the wiki had seen at its last run, if it has had one.
    edits_then: Option<usize>,
}

struct Historian<'a> {
    old: &'a Old<'a>,
    log: &'a mut VaultLog,
    /// Where each version of a page that survives is, by its SHA-256.
    versions: HashMap<String, String>,
    trails: HashMap<String, Trail>,
    /// Each record names the whole wiki before and after, so a mismatch shows an edit between two runs.
    edits: usize,
    time: Timestamp,
    uncommitted_bytes: usize,
}

/// Fills an empty `log`, and returns the paths of the pages whose bytes are to change.
pub(super) fn record(old: &Old, log: &mut VaultLog) -> Result<Vec<String>> {
    let files: Vec<String> = old
        .disk
        .walk("wiki")?
        .into_iter()
        .filter(|(_, found)| found.is_file() && found.len() <= MAX_SOURCE_BYTES as u64)
        .map(|(path, _)| path)
        .collect();
    let (pages, attachments): (Vec<_>, Vec<_>) = files
        .into_iter()
        .filter(|path| !names::is_generated(path) && names::stays_in_wiki(path))
        .partition(|path| names::is_markdown(path));
    let time = old.sources.first().map_or_else(Timestamp::default, |oldest| time(&oldest.record.created_at));
    let mut historian =
        Historian { old, log, versions: HashMap::new(), trails: HashMap::new(), edits: 0, time, uncommitted_bytes: 0 };
    historian.begin(&pages)?;
    historian.sources()?;
    historian.runs(&pages)?;
    historian.pages(&pages)?;
    historian.attachments(&attachments)?;
    let upgraded = if old.format < LORES_LAST_FORMAT { historian.upgrade()? } else { Vec::new() };
    historian.records()?;
    log.commit()?;
    Ok(upgraded)
}

impl Historian<'_> {
    /// Block ids come from the salt, so `content` must tell this transaction from any other that could stand here.
    fn stamp(&self, content: impl std::fmt::Debug) -> Result<Stamp> {
        let salt = Hash::of(format!("{} {content:?}", self.log.head()?.unwrap_or_default()));
        Ok(Stamp { actor: ACTOR.into(), device: 0, time: self.time, salt, batch: None })
    }

    fn stage(&mut self, draft: VaultDraft, bytes: usize) -> Result<Option<Hash>> {
        let id = (!draft.events.is_empty()).then(|| self.log.stage(draft)).transpose()?;
        self.uncommitted_bytes += bytes;
        if self.uncommitted_bytes >= GROUP_BYTES {
            self.uncommitted_bytes = 0;
            self.log.commit()?;
        }
        Ok(id)
    }

    /// The vault's id comes from its oldest source, so that two migrations of it are related.
    fn begin(&mut self, pages: &[String]) -> Result<()> {
        let oldest =
            self.old.sources.first().map(|oldest| format!("{} {}", oldest.record.source_id, oldest.record.created_at));
        let name = self
            .old
            .parsed::<serde_json::Value>("lore.yaml")?
            .and_then(Result::ok)
            .map(|settings| settings["name"].to_string());
        let stamp = self.stamp(oldest.or(pages.first().cloned()).or(name))?;
        self.stage(create_vault(stamp), 0).map(drop)
    }

    fn sources(&mut self) -> Result<()> {
        let (gates, mut left) =
            (Gates::of(self.old.context, self.old.disk.root(), true)?, self.old.sources.iter().peekable());
        while left.peek().is_some() {
            let (mut draft, mut count, mut bytes) = (Draft::new(self.stamp(())?, TransactionKind::Migrate, ""), 0, 0);
            while let Some(source) = left.next_if(|_| count < GROUP_FILES && bytes < GROUP_BYTES) {
                bytes += sources::capture(self.old, source, &gates, &mut draft)?;
                count += 1;
            }
            draft.summary = format!("Took over {}", counted(count, "source"));
            self.stage(draft, bytes)?;
        }
        Ok(())
    }

    /// A page's bytes, unless they are missing or may not enter the log.
    fn read(&self, path: &str) -> Result<Option<Vec<u8>>> {
        let is_file = self.old.disk.metadata(path)?.is_some_and(|found| found.is_file());
        Ok(is_file
            .then(|| self.old.disk.read(path))
            .transpose()?
            .flatten()
            .filter(|bytes| hand_edit::refusal(bytes, "").is_none()))
    }

    fn runs(&mut self, pages: &[String]) -> Result<()> {
        let in_folder = |run: &RunRecord, part: &str, path: &str| format!(".lore/runs/{}/{part}/{path}", run.run_id);
        let copies = self.old.runs.iter().flat_map(|run| {
            run.changes
                .iter()
                .flat_map(move |change| ["staging", "backup"].map(|part| in_folder(run, part, &change.path)))
        });
        for path in pages.iter().filter(|_| !self.old.runs.is_empty()).cloned().chain(copies) {
            self.versions.extend(self.read(&path)?.map(|bytes| (sha256(bytes), path)));
        }
        let (mut wiki, mut rolled_back) = (None, Vec::new());
        for run in &self.old.runs {
            self.time = time(&run.applied_at);
            if run.status != "applied" {
                rolled_back.extend(self.run(run, Vec::new(), true)?);
                continue;
            }
            self.edits +=
                usize::from(wiki.replace(run.wiki_revision_after).is_some_and(|left| left != run.wiki_revision_before));
            let (mut writes, mut is_exact) = (Vec::new(), true);
            for change in &run.changes {
                let (path, before) = (&change.path, self.read(&in_folder(run, "backup", &change.path))?);
                let knows_before = before.is_some() || change.action == Action::Create;
                if knows_before {
                    self.catch_up(path, before)?;
                }
                let after = self.versions.get(&change.content_sha256).map(|at| self.read(at)).transpose()?.flatten();
                let trail = self.trails.entry(path.clone()).or_default();
                trail.is_mixed |= !knows_before && trail.edits_then != Some(self.edits);
                is_exact &= trail.gap.is_empty() && !trail.is_mixed && after.is_some();
                trail.gap.insert(run.source_id.clone());
                trail.edits_then = Some(self.edits);
                let Some(after) = after else { continue };
                let (sources, is_mixed) = (std::mem::take(&mut trail.gap), std::mem::take(&mut trail.is_mixed));
                let own = Author::Run {
                    source: run.source_id.clone(),
                    snapshot: run.snapshot_id.clone(),
                    action: change.action,
                };
                writes.push((
                    path.as_str(),
                    after,
                    if sources.len() == 1 && !is_mixed { own } else { Author::Unknown(sources) },
                ));
            }
            self.run(run, writes, is_exact)?;
        }
        let mut draft = Draft::new(
            self.stamp(())?,
            TransactionKind::Migrate,
            format!("Noted {} that Lore rolled back", counted(rolled_back.len(), "run")),
        );
        if !rolled_back.is_empty() {
            draft.events.push(VaultEvent::Undone { transactions: rolled_back, keeps_sources: true });
        }
        self.stage(draft, 0).map(drop)
    }

    /// Only a run that `is_exact` can be rolled back, since only then is it known what it wrote.
    fn run(&mut self, run: &RunRecord, writes: Vec<(&str, Vec<u8>, Author)>, is_exact: bool) -> Result<Option<Hash>> {
        let told: Vec<_> =
            writes.iter().map(|(path, bytes, writer)| (path, Hash::of(bytes).to_string(), writer)).collect();
        let summary = self
            .old
            .summaries
            .get(&*run.run_id)
            .map(|summary| shorten(&one_line(summary), 300))
            .filter(|summary| hand_edit::secret_refusal(summary.as_bytes()).is_none());
        let mut draft = Draft::new(
            self.stamp(told)?,
            if is_exact { TransactionKind::Compile } else { TransactionKind::Migrate },
            summary.unwrap_or_else(|| format!("Applied {}", run.run_id)),
        );
        let size = writes.iter().map(|(_, bytes, _)| bytes.len()).sum();
        for (path, bytes, writer) in writes {
            migrate::write_page(self.log, path, &bytes, writer, &mut draft)?;
        }
        let changes = run.changes.iter().cloned();
        draft.events.push(VaultEvent::RunApplied(AppliedRun {
            run: run.run_id.clone(),
            source: run.source_id.clone(),
            snapshot: run.snapshot_id.clone(),
            part: None,
            at: self.time,
            outlived: Vec::new(),
            wiki_before: run.wiki_revision_before,
            wiki_after: run.wiki_revision_after,
            changes: changes
                .map(|made| AppliedChange { action: made.action, path: made.path, content_sha256: made.content_sha256 })
                .collect(),
            model: None,
        }));
        self.stage(draft, size)
    }

    /// Brings the log's page to `bytes`, which no run is known to have written.
    fn catch_up(&mut self, path: &str, bytes: Option<Vec<u8>>) -> Result<()> {
        let (known, content) = (self.log.listing_at(path)?, bytes.as_ref().map(Hash::of));
        let trail = self.trails.entry(path.into()).or_default();
        let (gap, has_had_a_run) = (std::mem::take(&mut trail.gap), trail.edits_then.is_some());
        trail.is_mixed = false;
        if known.as_ref().map(|known| known.content) == content {
            return Ok(());
        }
        let stamp = self.stamp((path, content.map(|content| content.to_string()), &gap))?;
        let draft = match bytes {
            Some(bytes) if !gap.is_empty() || !has_had_a_run => {
                let mut draft = Draft::new(stamp, TransactionKind::Migrate, format!("Took over {path}"));
                migrate::write_page(self.log, path, &bytes, Author::Unknown(gap), &mut draft)?;
                draft
            }
            bytes => {
                let base = known.map_or(Ok(None), |known| self.log.newest_revision(known.id))?;
                let (edit, stamp) =
                    (HandEdit::new(base, path.into(), bytes), Stamp { actor: "human:unknown".into(), ..stamp });
                let Some(draft) = hand_edits::as_saved(self.log, &edit, stamp)? else { return Ok(()) };
                draft
            }
        };
        self.stage(draft, 0).map(drop)
    }

    /// Brings every page to what the disk has now.
    fn pages(&mut self, on_disk: &[String]) -> Result<()> {
        for path in self.trails.keys().cloned().collect::<BTreeSet<_>>() {
            let bytes = self.read(&path)?;
            // A file that may not enter the log stays on the disk, and is reported as any such file is.
            if bytes.is_some() || self.old.disk.metadata(&path)?.is_none() {
                self.catch_up(&path, bytes)?;
            }
        }
        let others: Vec<&String> = on_disk.iter().filter(|path| !self.trails.contains_key(*path)).collect();
        for group in others.chunks(GROUP_FILES) {
            let mut pages = Vec::new();
            for path in group {
                pages.extend(self.read(path)?.map(|bytes| (path.as_str(), bytes)));
            }
            self.take_over(pages, "Took over")?;
        }
        Ok(())
    }

    fn take_over(&mut self, pages: Vec<(&str, Vec<u8>)>, verb: &str) -> Result<()> {
        let told: Vec<_> = pages.iter().map(|(path, bytes)| (path, Hash::of(bytes).to_string())).collect();
        let mut draft =
            Draft::new(self.stamp(told)?, TransactionKind::Migrate, format!("{verb} {}", counted(pages.len(), "page")));
        for (path, bytes) in &pages {
            migrate::write_page(self.log, path, bytes, Author::Unknown(BTreeSet::new()), &mut draft)?;
        }
        self.stage(draft, pages.iter().map(|(_, bytes)| bytes.len()).sum()).map(drop)
    }

    fn attachments(&mut self, paths: &[String]) -> Result<()> {
        for path in paths {
            let Some(bytes) = self.old.disk.read(path)?.filter(|bytes| hand_edit::secret_refusal(bytes).is_none())
            else {
                continue;
            };
            let (mut draft, size) =
                (Draft::new(self.stamp(())?, TransactionKind::Migrate, format!("Took over {path}")), bytes.len());
            let content = Some(draft.add_blob(bytes));
            draft.events.push(VaultEvent::FileAttached(Attachment { path: path.clone(), content, imported_as: None }));
            self.stage(draft, size)?;
        }
        Ok(())
    }

    /// What Lore's own migration does to the pages of formats 1 to 3.
    fn upgrade(&mut self) -> Result<Vec<String>> {
        let mut changed = Vec::new();
        for group in self.log.listings()?.chunks(GROUP_FILES) {
            let mut pages = Vec::new();
            for listing in group {
                let Some(revision) = self.log.page(listing.id)?.and_then(|page| page.revision) else { continue };
                pages.extend(
                    migrate::upgraded(self.log, revision.text)?.map(|text| (listing.path.as_str(), text.into_bytes())),
                );
            }
            changed.extend(pages.iter().map(|(path, _)| (*path).to_owned()));
            self.take_over(pages, "Upgraded")?;
        }
        Ok(changed)
    }

    fn records(&mut self) -> Result<()> {
        for group in self.old.sources.chunks(GROUP_FILES) {
            let mut draft = Draft::new(
                self.stamp(())?,
                TransactionKind::Migrate,
                format!("Kept the records of {}", counted(group.len(), "source")),
            );
            for source in group {
                draft.events.push(sources::keep_records(self.old, self.log, &source.record.source_id)?);
            }
            self.stage(draft, 0)?;
        }
        Ok(())
    }
}
