//! The inbox: lessons wait on this device until the user, or the mode, accepts them.

use lore_engine::events::{Decision, DeviceEvent, InboxEntry, InboxStatus, Mark};
use lore_engine::log::Draft;
use lore_engine::state::device::Stage;
use lore_engine::{Code, Error, Result, secrets};
use lore_projections::records::SourceRecord;
use serde::Serialize;

use super::candidate::{Candidate, source_text};
use super::judge::judge;
use super::policy::Policy;
use crate::app::compile::{self, Prepared, Subject};
use crate::app::json_name;
use crate::app::packet::KnownRun;
use crate::app::vault::Vault;
use crate::app::{Appended, snapshots, sources};
use crate::collect::{self, Gates, Kind};
use crate::context::{Context, now};

#[derive(Serialize)]
pub(crate) struct Accepted {
    pub candidate: Candidate,
    source: SourceRecord,
    #[serde(flatten)]
    pub prepared: Prepared,
}

/// Records what an entry became, in one transaction with what that does to its run.
pub(super) fn file(vault: &mut Vault, entry: &InboxEntry, run: Option<DeviceEvent>) -> Result<()> {
    let summary = format!("Filed {} as {}", entry.id, json_name(entry.status));
    let mut draft = Draft::new(vault.stamp()?, "inbox", summary);
    draft.events.extend(run.into_iter().chain([DeviceEvent::LessonFiled(entry.clone().into())]));
    vault.append_here(draft)
}

fn refusal(code: Code, verb: &str, entry: &InboxEntry, next_step: impl Into<String>) -> Error {
    Error::new(code, format!("cannot {verb} candidate {}, which is {}", entry.id, json_name(entry.status)), next_step)
}

fn open<'a>(context: &'a Context, id: &str) -> Result<(Vault<'a>, InboxEntry)> {
    let mut vault = Vault::open(context)?;
    let entry = vault.logs()?.0.find_in_inbox(id)?;
    Ok((vault, entry))
}

fn run_of(vault: &mut Vault, entry: &InboxEntry) -> Result<Option<KnownRun>> {
    let (Some(run), (device, log)) = (&entry.run, vault.logs()?) else { return Ok(None) };
    Ok(KnownRun::of(device.run(run)?, log.compilation(run)?))
}

fn is_applied(run: &KnownRun) -> bool {
    run.applied.as_ref().is_some_and(|applied| !applied.rolled_back)
}

/// Newest first.
pub(crate) fn list(context: &Context, status: Option<InboxStatus>) -> Result<Vec<Candidate>> {
    let mut entries = Vault::open(context)?.logs()?.0.inbox("")?;
    entries.retain(|entry| status.is_none_or(|status| status == entry.status));
    entries.sort_by_key(|entry| std::cmp::Reverse(entry.created_at));
    Ok(entries.into_iter().map(Into::into).collect())
}

pub(crate) fn show(context: &Context, id: &str) -> Result<Candidate> {
    Ok(open(context, id)?.1.into())
}

/// Stores the lesson as a source and prepares its run. Accepting again gives that run, unless it was given up.
pub(crate) fn accept(context: &Context, id: &str) -> Result<Appended<Accepted>> {
    let (mut vault, mut entry) = open(context, id)?;
    if entry.status == InboxStatus::Rejected {
        return Err(refusal(Code::Conflict, "accept", &entry, "To keep it after all, use `lore remember`"));
    }
    let is_usable = |run: &KnownRun| match &run.applied {
        Some(applied) => !applied.rolled_back || entry.status == InboxStatus::Completed,
        None => run.here.as_ref().is_some_and(|here| here.stage != Stage::Cancelled),
    };
    let (run, transaction) = match run_of(&mut vault, &entry)?.filter(is_usable) {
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
            let added = snapshots::identify_and_store(&mut vault, gathered)?;
            let subject = Subject::Source { id: added.reply.source.source_id, snapshot: None, recompile: true };
            let run = compile::plan(&mut vault, subject)?;
            (entry.source, entry.snapshot) = (Some(run.source.clone()), Some(run.snapshot.clone()));
            (entry.run, entry.status, entry.updated_at) = (Some(run.run.clone()), InboxStatus::Accepted, now());
            file(&mut vault, &entry, Some(DeviceEvent::RunPrepared(run.clone())))?;
            (run, added.transaction)
        }
    };
    let (source, prepared) = ((&vault.log.find_source(&run.source)?).into(), compile::shown(&mut vault, &run.run)?);
    Ok(Appended { reply: Accepted { candidate: entry.into(), source, prepared }, transaction })
}

/// If it had been accepted, its run is cancelled and its source tombstoned, so that no answer draws on it.
pub(crate) fn reject(context: &Context, id: &str, reason: &str) -> Result<Appended<Candidate>> {
    if reason.trim().is_empty() {
        return Err(Error::invalid("--reason is empty", "Say why it is not wanted"));
    }
    secrets::refuse(reason, "the reason", "Leave it out")?;
    let (mut vault, mut entry) = open(context, id)?;
    let run = run_of(&mut vault, &entry)?;
    if entry.status == InboxStatus::Completed || run.as_ref().is_some_and(is_applied) {
        let source = entry.source.as_deref().unwrap_or("<id>");
        let cause = format!("candidate {} is in the wiki already", entry.id);
        return Err(Error::new(Code::Conflict, cause, format!("Take it back with `lore source withdraw {source}`")));
    }
    let mut transaction = None;
    if let Some(run) = &run
        && !vault.log.is_compiled(&run.prepared.source, &run.prepared.snapshot)?
    {
        transaction = sources::mark_in(&mut vault, &run.prepared.source, Mark::Tombstoned)?.transaction;
    }
    let cancelled =
        run.filter(|run| run.applied.is_none()).map(|run| DeviceEvent::RunCancelled { run: run.prepared.run });
    (entry.status, entry.rejection_reason, entry.updated_at) =
        (InboxStatus::Rejected, Some(reason.trim().into()), now());
    file(&mut vault, &entry, cancelled)?;
    Ok(Appended { reply: entry.into(), transaction })
}

pub(crate) fn complete(context: &Context, id: &str, run: &str) -> Result<Candidate> {
    let (mut vault, mut entry) = open(context, id)?;
    let run = KnownRun::find(&mut vault, run)?;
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
