//! The compile loop: prepare, submit, diff, apply.

use std::collections::BTreeMap;

use lore_decide::compile::{self, ChangeSet, Findings, Unreadable};
use lore_engine::events::{Capture, DeviceEvent, PreparedRun, Submission, Verdict};
use lore_engine::log::Draft;
use lore_engine::provenance::{Reason, changes_of, flags_of, unified_diff};
use lore_engine::state::device::{DeviceRun, Stage};
use lore_engine::text::{Lines, Locator, Part, is_all, next_part, quote_at, shorten};
use lore_engine::{
    Code, Error, Result, RunId, SnapshotId, SourceId, Timestamp, TransactionKind, VaultDraft, secrets, sha256,
};
use lore_projections::records::RunRecord;
use serde::Serialize;

use super::packet::{self, KnownRun, Packet, RunReply};
use super::packet_budget::Budget;
use crate::context::Context;
use crate::context::clock::random_id;
use crate::find::passage::json_bytes;
use crate::find::wiki::find_page;
use crate::reply::Appended;
use crate::vault::{Snapshot, Writer};

pub enum CompileTarget {
    Source { id: String, snapshot: Option<String>, recompile: bool },
    FlaggedPage(String),
}

#[derive(Serialize)]
pub struct Prepared {
    pub run: RunReply,
    pub packet: Packet,
}

#[derive(Serialize)]
pub struct QuotedLines {
    source_id: SourceId,
    snapshot_id: SnapshotId,
    pub locator: String,
    pub quote: String,
    pub quote_sha256: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    page: Option<usize>,
}

#[derive(Serialize)]
pub struct Submitted {
    pub run: RunReply,
    pub validation: ChangeSetCheck,
    pub diff: String,
}

#[derive(Serialize)]
pub struct ChangeSetCheck {
    pub valid: bool,
    pub errors: Vec<String>,
    pub warnings: Vec<String>,
}

#[derive(Serialize)]
pub struct Applied {
    pub run: RunReply,
    pub record: RunRecord,
}

pub fn prepare(context: &Context, subject: CompileTarget, budget: Budget) -> Result<Prepared> {
    let mut vault = Writer::open(context)?;
    let prepared = plan(&vault, subject, budget)?;
    let run = prepared.run.clone();
    vault.note_here(TransactionKind::Prepare, format!("Prepared {run}"), DeviceEvent::RunPrepared(prepared))?;
    shown(&vault, &run, budget)
}

/// A new run, which is not recorded yet.
pub(super) fn plan(vault: &Snapshot, subject: CompileTarget, budget: Budget) -> Result<PreparedRun> {
    let (capture, flagged) = match subject {
        CompileTarget::Source { id, snapshot, recompile } => {
            let source = vault.log.find_source(&id)?;
            let (id, capture) =
                (source.id(), snapshot.map_or(Ok(source.latest()), |snapshot| source.find_snapshot(&snapshot))?);
            if source.is_withdrawn() {
                let next_step = format!("Run `lore source restore {id}` if it is to be trusted again");
                return Err(Error::new(Code::Conflict, format!("source {id} was withdrawn"), next_step));
            }
            if !recompile && is_all(&written_parts(vault, capture)?) {
                let cause = format!("snapshot {} of {id} is already compiled", capture.snapshot);
                return Err(Error::new(Code::AlreadyCompiled, cause, "Add --recompile to compile it again"));
            }
            (capture.clone(), None)
        }
        CompileTarget::FlaggedPage(path) => {
            let page = find_page(vault, &path)?;
            let (flags, mut sources) = (flags_of(&vault.log, &page)?, packet::live_sources(&vault.log, &page)?);
            if flags.is_empty() {
                return Err(Error::new(
                    Code::Conflict,
                    format!("nothing on {} is flagged", page.path),
                    "See `lore review list`",
                ));
            }
            let outdated =
                flags.iter().find(|flag| flag.reason == Reason::Outdated).and_then(|flag| flag.source.as_ref());
            sources.sort_by_key(|source| Some(source.id()) != outdated);
            let Some(source) = sources.first() else {
                let cause = format!("{} has no live source to rewrite it from", page.path);
                return Err(Error::new(
                    Code::Conflict,
                    cause,
                    "Edit it by hand, or accept it with `lore review resolve`",
                ));
            };
            (source.latest().clone(), Some(page))
        }
    };
    let text = crate::find::sources::text_of(&vault.log, &capture)?;
    let part = match &flagged {
        Some(page) => packet::part_for_review(vault, &text, page, budget)?,
        None => {
            let done: Vec<Part> = written_parts(vault, &capture)?.into_iter().flatten().collect();
            next_part(&text, &done, budget.for_text(&text, json_bytes(&capture.pages) + 2 * capture.uri.len()))
        }
    };
    let (text, review) = (part.map_or(&*text, |part| &text[part.span()]).to_owned(), flagged.map(|page| page.path));
    let candidates = packet::candidates(vault, &capture, &text, review.as_deref())?;
    let (run, wiki_revision) = (RunId::new(random_id("run")?), vault.log.totals()?.wiki_revision);
    Ok(PreparedRun { run, source: capture.source, snapshot: capture.snapshot, part, wiki_revision, review, candidates })
}

/// What an agent or a model has compiled of a snapshot. An ingest that only quoted it leaves that work to do.
fn written_parts(vault: &Snapshot, capture: &Capture) -> Result<Vec<Option<Part>>> {
    let mut parts = Vec::new();
    for done in vault.log.compilations_of(&capture.source)? {
        let only_quoted = || {
            Ok::<_, Error>(
                done.run.model.is_none() && vault.log.headline(done.position.id)?.kind == TransactionKind::Ingest,
            )
        };
        if !done.rolled_back && done.run.snapshot == capture.snapshot && !only_quoted()? {
            parts.push(done.run.part);
        }
    }
    Ok(parts)
}

pub fn show(context: &Context, run: &str, budget: Budget) -> Result<Prepared> {
    shown(&Snapshot::open(context)?, run, budget)
}

pub(super) fn shown(vault: &Snapshot, run: &str, budget: Budget) -> Result<Prepared> {
    const ENVELOPE_BYTES: usize = 100;
    let run = KnownRun::find(vault, run)?;
    let (run, mut packet) = (run.reply(vault), packet::packet(vault, &run.prepared, budget)?);
    budget.fit(&mut packet, json_bytes(&run) + ENVELOPE_BYTES + vault.context.notice_bytes());
    if !budget.holds(json_bytes(&packet)) {
        vault
            .context
            .notice("The text that must be whole is longer than the budget. Add --max-bytes to get it in parts.");
    }
    Ok(Prepared { run, packet })
}

pub fn evidence(context: &Context, run: &str, locator: &str) -> Result<QuotedLines> {
    let vault = Snapshot::open(context)?;
    let PreparedRun { source, snapshot, .. } = KnownRun::find(&vault, run)?.prepared;
    let capture = vault.log.find_source(&source)?.find_snapshot(&snapshot)?.clone();
    let (text, page) = (
        crate::find::sources::text_of(&vault.log, &capture)?,
        Locator::parse(locator).ok().and_then(|lines| capture.page_of(lines.first)),
    );
    let quote = quote_at(&text, &Lines::of(&text), locator)
        .map_err(|cause| Error::invalid(cause, "Give lines that the source has, such as --locator line:1-1"))?;
    Ok(QuotedLines {
        source_id: source,
        snapshot_id: snapshot,
        locator: locator.into(),
        quote: quote.into(),
        quote_sha256: sha256(quote),
        page,
    })
}

/// Checks a Change Set against the wiki as it is now.
fn decide(
    vault: &Snapshot,
    run: &PreparedRun,
    set: &ChangeSet,
    (submitted_at, submitted_by): (Timestamp, String),
) -> Result<(VaultDraft, Findings)> {
    let mut draft = Draft::new(vault.stamp()?, TransactionKind::Compile, "");
    let PreparedRun { run: id, source, snapshot, part, wiki_revision, review, .. } = run.clone();
    let run = compile::Run {
        id,
        source,
        snapshot,
        part,
        wiki_revision,
        review,
        submitted_at,
        submitted_by,
        only_quotes: false,
    };
    let mut set = set.clone();
    for resource in set.changes.iter_mut().filter_map(|change| change.concept.resource.as_mut()) {
        *resource = vault.context.without_home(resource);
    }
    let mut findings = compile::compile(&vault.log, &vault.profile()?, &run, &set, &mut draft)?;
    for outcome in draft.events.iter().filter_map(|event| event.outcome()) {
        findings.errors.extend(vault.obstacle_on_disk(&outcome.path)?);
    }
    Ok((draft, findings))
}

/// `text` is a Change Set in YAML or JSON, and `name` says where it came from.
pub fn submit(context: &Context, run: &str, text: &str, name: &str) -> Result<Submitted> {
    let mut vault = Writer::open(context)?;
    let run = KnownRun::find(&vault, run)?;
    match (&run.applied, run.here.as_ref().map(|here| here.stage)) {
        (None, Some(Stage::Submitted(Verdict::Validated))) => {
            return Err(run.refusal("submit to", "Apply it, or cancel it and prepare another"));
        }
        (Some(_), _) | (_, Some(Stage::Cancelled)) => return Err(run.refusal("submit to", "Prepare another run")),
        _ => {}
    }

    let mut here = Draft::new(vault.stamp()?, TransactionKind::Submit, "");
    let (mut findings, mut questions, mut diff) = (Findings::default(), Vec::new(), String::new());
    // Before parsing, since a parser's message may quote its input.
    let is_safe = secrets::refuse(text, "the Change Set", "Remove it")
        .and(vault.log.refuse_purged(text.as_bytes(), "the Change Set"));
    match is_safe.map(|()| ChangeSet::parse(text)) {
        Err(secret) => findings.errors.push(secret.to_string()),
        Ok(Err(Unreadable::Syntax(cause))) => {
            return Err(Error::invalid(
                format!("{name} is neither YAML nor JSON: {cause}"),
                "Mend it and submit it again",
            ));
        }
        Ok(Err(Unreadable::Schema(cause))) => {
            findings.errors.push(format!("{cause}; see schema/change-set.schema.json"))
        }
        Ok(Ok(set)) => {
            let draft;
            (draft, findings) = decide(&vault, &run.prepared, &set, (here.stamp.time, here.stamp.actor.clone()))?;
            questions = set.questions.unwrap_or_default();
            if findings.errors.is_empty() {
                diff =
                    vault.stage_and_describe(draft, true, |_, _, preview| Ok(preview.diff))?.reply.unwrap_or_default();
                vault.log.discard();
            }
        }
    }
    let (verdict, message) = match (questions.is_empty(), findings.errors.first()) {
        (false, _) => (Verdict::NeedsInput, Some(questions.join("\n"))),
        (true, Some(error)) => (Verdict::Rejected, Some(error.clone())),
        (true, None) => (Verdict::Validated, None),
    };
    let (id, valid) = (run.prepared.run, verdict == Verdict::Validated);
    let (change_set, stored_diff) =
        (valid.then(|| here.add_blob(text)), findings.errors.is_empty().then(|| here.add_blob(&*diff)));
    let message = message.map(|message| shorten(&message, 4000));
    here.summary = format!("Submitted {id}: {}", Stage::Submitted(verdict).status());
    here.events.push(DeviceEvent::RunSubmitted(Submission {
        run: id.clone(),
        verdict,
        message,
        change_set,
        diff: stored_diff,
    }));
    vault.append_here(here)?;
    let Findings { errors, mut warnings } = findings;
    warnings.extend(questions.iter().map(|question| format!("needs an answer first: {question}")));
    Ok(Submitted {
        run: KnownRun::find(&vault, &id)?.reply(&vault),
        validation: ChangeSetCheck { valid, errors, warnings },
        diff,
    })
}

pub fn diff(context: &Context, run: &str) -> Result<String> {
    let vault = Snapshot::open(context)?;
    let run = KnownRun::find(&vault, run)?;
    match (&run.applied, run.here.as_ref().and_then(|here| here.diff)) {
        (Some(applied), _) => unified_diff(&vault.log, &changes_of(&vault.log, applied.position.id)?),
        (None, Some(diff)) => vault.device()?.text(diff),
        (None, None) => Err(run.refusal("show the diff of", "Submit a valid Change Set first")),
    }
}

/// Applying twice returns the first result, because agents retry.
pub fn apply(context: &Context, run: &str) -> Result<Appended<Applied>> {
    let mut vault = Writer::open(context)?;
    let run = KnownRun::find(&vault, run)?;
    let id = run.prepared.run.clone();
    match (&run.applied, &run.here) {
        (Some(applied), _) if !applied.rolled_back => {}
        (Some(_), _) => return Err(run.refusal("apply", "Undo its rollback, or prepare another run")),
        (None, Some(DeviceRun { change_set: Some(text), updated_at, actor, .. })) => {
            let set = ChangeSet::parse(&vault.device()?.text(*text)?)
                .map_err(|_| Error::internal("a checked Change Set cannot be read"))?;
            let (draft, findings) = decide(&vault, &run.prepared, &set, (*updated_at, actor.clone()))?;
            if !findings.errors.is_empty() {
                let message = findings.errors.join("; ");
                let cause = format!("the wiki has changed since run {id} was checked: {message}");
                vault.note_here(
                    TransactionKind::Conflict,
                    format!("Refused to apply {id}"),
                    DeviceEvent::RunConflicted { run: id, message },
                )?;
                return Err(Error::new(Code::Conflict, cause, "Submit a Change Set for the pages as they are now"));
            }
            vault.append(draft)?;
        }
        (None, _) => return Err(run.refusal("apply", "Submit a valid Change Set first")),
    }
    let (reply, transaction) = applied(&vault, &id)?;
    Ok(Appended { reply, transaction: Some(transaction) })
}

/// The run and its record, with the transaction that applied it.
pub fn applied(vault: &Snapshot, run: &str) -> Result<(Applied, lore_engine::Hash)> {
    let run = KnownRun::find(vault, run)?;
    let compilation = run.applied.as_ref().ok_or_else(|| Error::internal("an applied run has no record"))?;
    Ok((Applied { run: run.reply(vault), record: compilation.into() }, compilation.position.id))
}

/// Newest first.
pub fn list(context: &Context) -> Result<Vec<RunReply>> {
    let vault = Snapshot::open(context)?;
    let mut known = BTreeMap::new();
    let (device, log) = (vault.device()?, &vault.log);
    known.extend(device.runs()?.into_iter().map(|run| (run.prepared.run.clone(), (Some(run), None))));
    for compilation in log.compilations_starting("")? {
        let id = compilation.run.run.clone();
        known.entry(id).or_default().1 = Some(compilation);
    }
    let mut runs: Vec<RunReply> = known
        .into_values()
        .filter_map(|(here, applied)| KnownRun::of(here, applied))
        .map(|run| run.reply(&vault))
        .collect();
    runs.sort_by(|a, b| b.created_at.cmp(&a.created_at));
    Ok(runs)
}

pub fn cancel(context: &Context, run: &str) -> Result<RunReply> {
    let mut vault = Writer::open(context)?;
    let run = KnownRun::find(&vault, run)?;
    let id = run.prepared.run.clone();
    if run.applied.is_some() {
        return Err(run.refusal("cancel", format!("An applied run is taken back with `lore rollback {id}`")));
    }
    if run.status() != Stage::Cancelled.status() {
        vault.note_here(
            TransactionKind::Cancel,
            format!("Cancelled {id}"),
            DeviceEvent::RunCancelled { run: id.clone() },
        )?;
    }
    Ok(KnownRun::find(&vault, &id)?.reply(&vault))
}
