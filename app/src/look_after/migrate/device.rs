//! What Lore kept on this device alone, as the device log: open runs, the inbox, recalls and bindings.

use std::collections::BTreeMap;

use lore_engine::events::{Binding, Candidate, DeviceEvent, PreparedRun, Recall, Submission, Verdict};
use lore_engine::log::{Draft, Stamp};
use lore_engine::text::{decode, names};
use lore_engine::{
    DeviceLog, Hash, Result, RunId, SnapshotId, SourceId, Timestamp, TransactionKind, VaultLog, secrets, sha256,
};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::history::ACTOR;
use super::old::{Old, time};
use crate::add::lessons;
use crate::context::clock::random;

#[derive(Deserialize)]
struct OldRun {
    run_id: RunId,
    status: String,
    source_id: SourceId,
    snapshot_id: SnapshotId,
    base_revision: OldRevision,
    created_at: String,
    updated_at: String,
    message: Option<String>,
}

#[derive(Deserialize)]
struct OldRevision {
    wiki_sha256: Hash,
}

#[derive(Deserialize)]
struct OldPacket {
    candidates: Vec<Offered>,
}

#[derive(Deserialize)]
struct Offered {
    path: String,
    content_sha256: String,
    score: u32,
    match_reasons: Vec<String>,
}

#[derive(Deserialize)]
struct OldQuery {
    query_id: String,
    occurred_at: String,
    question_sha256: String,
    question: Option<String>,
    wiki_recalls: Vec<PageRecall>,
    raw_recalls: Vec<SourceRecall>,
    fallback_used: bool,
}

#[derive(Deserialize)]
struct PageRecall {
    path: String,
}

#[derive(Deserialize)]
struct SourceRecall {
    source_id: SourceId,
}

#[derive(Deserialize)]
struct Bindings {
    bindings: BTreeMap<SourceId, OldBinding>,
}

#[derive(Deserialize)]
struct OldBinding {
    input: String,
    bound_at: String,
}

struct OldRecords<'a> {
    old: &'a Old<'a>,
    log: &'a VaultLog,
    drafts: Vec<Draft<DeviceEvent>>,
    unread: Vec<String>,
}

/// Fills an empty `device` log, and returns the paths that could not be understood. They hold no knowledge.
pub(super) fn record(old: &Old, log: &VaultLog, device: &mut DeviceLog) -> Result<Vec<String>> {
    let mut reader = OldRecords { old, log, drafts: Vec::new(), unread: Vec::new() };
    for (path, _) in old.disk.walk(".lore")? {
        match path.split('/').skip(1).collect::<Vec<_>>()[..] {
            ["runs", _, "run.yaml"] => reader.run(&path)?,
            ["usage", "queries", _] => reader.recall(&path)?,
            ["inbox", _, "candidate.yaml"] => reader.lesson(&path)?,
            ["device-bindings.yaml"] => reader.bindings(&path)?,
            _ => {}
        }
    }
    reader.drafts.sort_by_key(|draft| draft.stamp.time);
    reader.drafts.into_iter().try_for_each(|draft| device.stage(draft).map(drop))?;
    device.commit().map(|()| reader.unread)
}

fn draft(time: Timestamp, kind: TransactionKind, summary: String) -> Result<Draft<DeviceEvent>> {
    Ok(Draft::new(Stamp { actor: ACTOR.into(), device: 0, time, salt: random()?, batch: None }, kind, summary))
}

impl OldRecords<'_> {
    fn read<T: DeserializeOwned>(&mut self, path: &str) -> Result<Option<T>> {
        let parsed = self.old.parsed(path)?;
        if parsed.as_ref().is_some_and(Result::is_err) {
            self.unread.push(path.into());
        }
        Ok(parsed.and_then(Result::ok))
    }

    fn note(&mut self, at: &str, kind: TransactionKind, summary: String, event: DeviceEvent) -> Result<()> {
        let mut draft = draft(time(at), kind, summary)?;
        draft.events.push(event);
        self.drafts.push(draft);
        Ok(())
    }

    fn run(&mut self, path: &str) -> Result<()> {
        let Some(run) = self.read::<OldRun>(path)? else { return Ok(()) };
        let (id, folder) = (run.run_id, names::folder(path));
        if self.log.source(&run.source_id)?.is_none_or(|source| source.snapshot(&run.snapshot_id).is_none()) {
            self.unread.push(path.into());
            return Ok(());
        }
        let is_open = self.log.compilation(&id)?.is_none();
        let packet = if is_open { self.read::<OldPacket>(&format!("{folder}/packet.yaml"))? } else { None };
        let mut candidates = Vec::new();
        for offered in packet.into_iter().flat_map(|packet| packet.candidates) {
            candidates.extend(self.as_offered(&offered)?.map(|content| Candidate {
                path: offered.path,
                content,
                score: offered.score,
                reasons: offered.match_reasons,
            }));
        }
        let (source, snapshot, wiki_revision) = (run.source_id, run.snapshot_id, run.base_revision.wiki_sha256);
        let prepared =
            PreparedRun { run: id.clone(), source, snapshot, part: None, wiki_revision, review: None, candidates };
        self.note(
            &run.created_at,
            TransactionKind::Prepare,
            format!("Prepared {id}"),
            DeviceEvent::RunPrepared(prepared),
        )?;
        if !is_open || run.status == "prepared" {
            return Ok(());
        }

        let mut draft = draft(
            time(&run.updated_at).max(time(&run.created_at)),
            TransactionKind::Submit,
            format!("Submitted {id}: {}", run.status),
        )?;
        let mut blob = |name: &str| {
            let text =
                self.old.disk.read(&format!("{folder}/{name}"))?.and_then(|bytes| decode(&bytes).map(String::from));
            let is_kept = |text: &String| run.status == "validated" && secrets::refuse(text, "", "").is_ok();
            Ok::<_, lore_engine::Error>(text.filter(is_kept).map(|text| draft.add_blob(text)))
        };
        let (change_set, diff) = (blob("proposal.yaml")?, blob("diff.patch")?);
        let submitted = |verdict| {
            DeviceEvent::RunSubmitted(Submission {
                run: id.clone(),
                verdict,
                message: run.message.clone(),
                change_set,
                diff,
            })
        };
        draft.events.push(match run.status.as_str() {
            "validated" if change_set.is_some() => submitted(Verdict::Validated),
            "needs_input" => submitted(Verdict::NeedsInput),
            "rejected" => submitted(Verdict::Rejected),
            other => DeviceEvent::RunConflicted {
                run: id.clone(),
                message: run.message.clone().unwrap_or_else(|| format!("Lore 0.6 left it {other}")),
            },
        });
        self.drafts.push(draft);
        Ok(())
    }

    /// The version of the page that a packet showed, or else the page as it is.
    fn as_offered(&self, offered: &Offered) -> Result<Option<Hash>> {
        let Some(listing) = self.log.listing_at(&offered.path)? else { return Ok(None) };
        for content in self.log.revisions(listing.id)?.into_iter().rev().filter_map(|revision| revision.content) {
            if sha256(self.log.blob(content)?) == offered.content_sha256 {
                return Ok(Some(content));
            }
        }
        Ok(Some(listing.content))
    }

    fn recall(&mut self, path: &str) -> Result<()> {
        let Some(query) = self.read::<OldQuery>(path)? else { return Ok(()) };
        let mut pages = Vec::new();
        for PageRecall { path } in &query.wiki_recalls {
            // A page that has gone since still counts in the day's figures.
            pages.push(self.log.listing_at(path)?.map_or(0, |listing| listing.id));
        }
        let mut sources: Vec<SourceId> = Vec::new();
        for SourceRecall { source_id } in query.raw_recalls {
            if !sources.contains(&source_id) {
                sources.push(source_id);
            }
        }
        let OldQuery { query_id, occurred_at, question_sha256, question, fallback_used, .. } = query;
        let summary = format!("Answered {query_id}");
        let recall = Recall { query: query_id, question_sha256, question, pages, sources, fallback_used };
        self.note(&occurred_at, TransactionKind::Recall, summary, DeviceEvent::Recalled(recall))
    }

    fn lesson(&mut self, path: &str) -> Result<()> {
        let Some(candidate) = self.read::<lessons::LessonRecord>(path)? else { return Ok(()) };
        let (at, summary) = (candidate.created_at.clone(), format!("Filed {}", candidate.candidate_id));
        self.note(&at, TransactionKind::Inbox, summary, DeviceEvent::LessonFiled(Box::new(candidate.into())))
    }

    fn bindings(&mut self, path: &str) -> Result<()> {
        for (source, OldBinding { input, bound_at }) in
            self.read::<Bindings>(path)?.into_iter().flat_map(|all| all.bindings)
        {
            let summary = format!("Bound {source} to {input}");
            self.note(
                &bound_at,
                TransactionKind::Bind,
                summary,
                DeviceEvent::SourceBound(Binding { source, input, at: time(&bound_at) }),
            )?;
        }
        Ok(())
    }
}
