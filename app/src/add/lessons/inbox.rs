//! The inbox: lessons wait on this device until the user, or the mode, accepts them.

use lore_engine::events::{Decision, DeviceEvent, InboxEntry, InboxStatus, Mark};
use lore_engine::log::Draft;
use lore_engine::state::device::Stage;
use lore_engine::{Code, Error, Result, TransactionKind, secrets};
use lore_projections::records::SourceRecord;
use serde::Serialize;

use super::candidate::{LessonRecord, source_text};
use super::judge::judge;
use crate::add::compile::{self, CompileTarget, Prepared};
use crate::add::packet::KnownRun;
use crate::add::packet_budget::Budget;
use crate::add::sources;
use crate::collect::{self, Gates, Kind};
use crate::context::Context;
use crate::context::clock::now;
use crate::reply::{Appended, json_name};
use crate::settings::lesson_policy::Policy;
use crate::vault::{Snapshot, Writer};

#[derive(Serialize)]
pub struct Accepted {
    pub candidate: LessonRecord,
    source: SourceRecord,
    #[serde(flatten)]
    pub prepared: Prepared,
}

/// Records what an entry became, in one transaction with what that does to its run.
pub(super) fn file(vault: &mut Writer, entry: &InboxEntry, run: Option<DeviceEvent>) -> Result<()> {
    let summary = format!("Filed {} as {}", entry.id, json_name(entry.status));
    let mut draft = Draft::new(vault.stamp()?, TransactionKind::Inbox, summary);
    draft.events.extend(run.into_iter().chain([DeviceEvent::LessonFiled(entry.clone().into())]));
    vault.append_here(draft)
}

pub(super) fn refusal(code: Code, verb: &str, entry: &InboxEntry, next_step: impl Into<String>) -> Error {
    Error::new(code, format!("cannot {verb} candidate {}, which is {}", entry.id, json_name(entry.status)), next_step)
}

fn open<'a>(context: &'a Context, id: &str) -> Result<(Writer<'a>, InboxEntry)> {
    let vault = Writer::open(context)?;
    let entry = vault.device()?.find_in_inbox(id)?;
    Ok((vault, entry))
}

fn run_of(vault: &Snapshot, entry: &InboxEntry) -> Result<Option<KnownRun>> {
    let (Some(run), (device, log)) = (&entry.run, (vault.device()?, &vault.log)) else { return Ok(None) };
    Ok(KnownRun::of(device.run(run)?, log.compilation(run)?))
}

fn is_applied(run: &KnownRun) -> bool {
    run.applied.as_ref().is_some_and(|applied| !applied.rolled_back)
}

/// Newest first.
pub fn list(context: &Context, status: Option<InboxStatus>) -> Result<Vec<LessonRecord>> {
    let mut entries = Snapshot::open(context)?.device()?.inbox("")?;
    entries.retain(|entry| status.is_none_or(|status| status == entry.status));
    entries.sort_by_key(|entry| std::cmp::Reverse(entry.created_at));
    Ok(entries.into_iter().map(Into::into).collect())
}

pub fn show(context: &Context, id: &str) -> Result<LessonRecord> {
    Ok(Snapshot::open(context)?.device()?.find_in_inbox(id)?.into())
}

/// Stores the lesson as a source and prepares its run. Accepting again gives that run, unless it was given up.
pub fn accept(context: &Context, id: &str) -> Result<Appended<Accepted>> {
    let (mut vault, mut entry) = open(context, id)?;
    if entry.status == InboxStatus::Rejected {
        return Err(refusal(Code::Conflict, "accept", &entry, "To keep it after all, use `lore remember`"));
    }
    if entry.status == InboxStatus::Completed && entry.run.is_none() {
        return Err(refusal(Code::Conflict, "accept", &entry, "It is in the wiki already"));
    }
    let is_usable = |run: &KnownRun| match &run.applied {
        Some(applied) => !applied.rolled_back || entry.status == InboxStatus::Completed,
        None => run.here.as_ref().is_some_and(|here| here.stage != Stage::Cancelled),
    };
    let (run, transaction) = match run_of(&vault, &entry)?.filter(is_usable) {
        Some(run) => (run.prepared, None),
        None => {
            if let (Decision::Exclude, rules) = judge(&Policy::of(&vault.disk)?, &entry.lesson) {
                context.notice(format!(
                    "The policy would now exclude this lesson ({}). Reject it to take it back.",
                    rules.join(", ")
                ));
            }
            let gates = Gates::of(context, &vault.root(), false)?;
            let mut gathered = collect::collect(Kind::Text, &source_text(&entry.lesson), None, &gates)?;
            gathered.collected.title = entry.lesson.title.clone();
            let project = super::one_step::project_by_log(&vault, &entry.lesson)?;
            let added = sources::identify_and_store(&mut vault, gathered, project)?;
            let subject =
                CompileTarget::Source { id: added.reply.source.source_id.to_string(), snapshot: None, recompile: true };
            let run = compile::plan(&vault, subject, Budget::DEFAULT)?;
            (entry.source, entry.snapshot) = (Some(run.source.clone()), Some(run.snapshot.clone()));
            (entry.run, entry.status, entry.updated_at) = (Some(run.run.clone()), InboxStatus::Accepted, now());
            file(&mut vault, &entry, Some(DeviceEvent::RunPrepared(run.clone())))?;
            (run, added.transaction)
        }
    };
    let (source, prepared) =
        ((&vault.log.find_source(&run.source)?).into(), compile::shown(&vault, &run.run, Budget::DEFAULT)?);
    Ok(Appended { reply: Accepted { candidate: entry.into(), source, prepared }, transaction })
}

/// If it had been accepted, its run is cancelled and its source tombstoned, so that no answer draws on it.
pub fn reject(context: &Context, id: &str, reason: &str) -> Result<Appended<LessonRecord>> {
    if reason.trim().is_empty() {
        return Err(Error::invalid("--reason is empty", "Say why it is not wanted"));
    }
    secrets::refuse(reason, "the reason", "Leave it out")?;
    let (mut vault, mut entry) = open(context, id)?;
    let run = run_of(&vault, &entry)?;
    if entry.status == InboxStatus::Completed || run.as_ref().is_some_and(is_applied) {
        let source = entry.source.as_deref().unwrap_or("<id>");
        let cause = format!("candidate {} is in the wiki already", entry.id);
        return Err(Error::new(Code::Conflict, cause, format!("Take it back with `lore source withdraw {source}`")));
    }
    let mut transaction = None;
    if let Some(run) = &run
        && !vault.log.is_compiled(&run.prepared.source, &run.prepared.snapshot)?
    {
        let source = vault.log.find_source(&run.prepared.source)?;
        if let Some(draft) = lore_decide::sources::mark(&vault.log, &source, Mark::Tombstoned, vault.stamp()?)? {
            transaction = Some(vault.append(draft)?);
        }
    }
    let cancelled =
        run.filter(|run| run.applied.is_none()).map(|run| DeviceEvent::RunCancelled { run: run.prepared.run });
    (entry.status, entry.rejection_reason, entry.updated_at) =
        (InboxStatus::Rejected, Some(reason.trim().into()), now());
    file(&mut vault, &entry, cancelled)?;
    Ok(Appended { reply: entry.into(), transaction })
}

pub fn complete(context: &Context, id: &str, run: &str) -> Result<LessonRecord> {
    let (mut vault, mut entry) = open(context, id)?;
    let run = KnownRun::find(&vault, run)?;
    let (InboxStatus::Accepted | InboxStatus::Completed, Some(own)) = (entry.status, &entry.run) else {
        return Err(refusal(Code::InvalidRunState, "complete", &entry, "Only an accepted candidate can be completed"));
    };
    if *own != run.prepared.run {
        let cause = format!("run {} is not the one that accepting {} made", run.prepared.run, entry.id);
        return Err(Error::new(Code::InvalidRunState, cause, format!("Apply run {own}, and name that one")));
    }
    if entry.status == InboxStatus::Accepted {
        if !is_applied(&run) {
            return Err(run.refusal("complete a candidate with", "Apply it first"));
        }
        (entry.status, entry.updated_at) = (InboxStatus::Completed, now());
        file(&mut vault, &entry, None)?;
    }
    Ok(entry.into())
}
