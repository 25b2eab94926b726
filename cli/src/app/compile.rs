//! The compile loop: prepare, submit, diff, apply.

use std::collections::BTreeMap;

use lore_engine::decide::compile::{self, ChangeSet, Findings, Unreadable};
use lore_engine::events::{DeviceEvent, PreparedRun, Submission, Verdict};
use lore_engine::log::Draft;
use lore_engine::provenance::{Reason, changes_of, flags_of, unified_diff};
use lore_engine::state::device::{DeviceRun, Stage};
use lore_engine::state::next_part;
use lore_engine::text::{Lines, Locator, parts, quote_at, shorten};
use lore_engine::{Code, Error, Result, Timestamp, VaultDraft, secrets, sha256};
use lore_projections::records::RunRecord;
use serde::Serialize;

use super::Appended;
use super::packet::{self, KnownRun, Packet, Run};
use super::vault::Vault;
use super::wiki::find_page;
use crate::context::{Context, random_id};

pub(crate) enum Subject {
    Source { id: String, snapshot: Option<String>, recompile: bool },
    FlaggedPage(String),
}

#[derive(Serialize)]
pub(crate) struct Prepared {
    pub run: Run,
    pub packet: Packet,
}

#[derive(Serialize)]
pub(crate) struct Quoted {
    source_id: String,
    snapshot_id: String,
    pub locator: String,
    pub quote: String,
    pub quote_sha256: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    page: Option<usize>,
}

#[derive(Serialize)]
pub(crate) struct Submitted {
    pub run: Run,
    pub validation: Validation,
    pub diff: String,
}

#[derive(Serialize)]
pub(crate) struct Validation {
    pub valid: bool,
    pub errors: Vec<String>,
    pub warnings: Vec<String>,
}

#[derive(Serialize)]
pub(crate) struct Applied {
    pub run: Run,
    pub record: RunRecord,
}

pub(crate) fn prepare(context: &Context, subject: Subject) -> Result<Prepared> {
    let mut vault = Vault::open(context)?;
    let prepared = plan(&mut vault, subject)?;
    let run = prepared.run.clone();
    vault.note_here("prepare", format!("Prepared {run}"), DeviceEvent::RunPrepared(prepared))?;
    shown(&mut vault, &run)
}

/// A new run, which is not recorded yet.
pub(super) fn plan(vault: &mut Vault, subject: Subject) -> Result<PreparedRun> {
    let (capture, flagged) = match subject {
        Subject::Source { id, snapshot, recompile } => {
            let source = vault.log.find_source(&id)?;
            let (id, capture) =
                (source.id(), snapshot.map_or(Ok(source.latest()), |snapshot| source.find_snapshot(&snapshot))?);
            if source.is_withdrawn() {
                let next_step = format!("Run `lore source restore {id}` if it is to be trusted again");
                return Err(Error::new(Code::Conflict, format!("source {id} was withdrawn"), next_step));
            }
            if !recompile && vault.log.is_compiled(id, &capture.snapshot)? {
                let cause = format!("snapshot {} of {id} is already compiled", capture.snapshot);
                return Err(Error::new(Code::AlreadyCompiled, cause, "Add --recompile to compile it again"));
            }
            (capture.clone(), None)
        }
        Subject::FlaggedPage(path) => {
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
                flags.iter().find(|flag| flag.reason == Reason::Outdated).and_then(|flag| flag.source.as_deref());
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
    let text = packet::text_of(&vault.log, &capture)?;
    let part = match &flagged {
        Some(page) => packet::part_for_review(&vault.log, &text, page)?,
        None => next_part(&parts(&text), &vault.log.compiled_parts(&capture.source, &capture.snapshot)?),
    };
    let (text, review) = (part.map_or(&*text, |part| &text[part.span()]).to_owned(), flagged.map(|page| page.path));
    let candidates = packet::candidates(vault, &capture, &text, review.as_deref())?;
    let (run, wiki_revision) = (random_id("run")?, vault.log.totals()?.wiki_revision);
    Ok(PreparedRun { run, source: capture.source, snapshot: capture.snapshot, part, wiki_revision, review, candidates })
}

pub(crate) fn show(context: &Context, run: &str) -> Result<Prepared> {
    shown(&mut Vault::open(context)?, run)
}

pub(super) fn shown(vault: &mut Vault, run: &str) -> Result<Prepared> {
    let run = KnownRun::find(vault, run)?;
    Ok(Prepared { run: run.reply(vault), packet: packet::packet(vault, &run.prepared)? })
}

pub(crate) fn evidence(context: &Context, run: &str, locator: &str) -> Result<Quoted> {
    let mut vault = Vault::open(context)?;
    let PreparedRun { source, snapshot, .. } = KnownRun::find(&mut vault, run)?.prepared;
    let capture = vault.log.find_source(&source)?.find_snapshot(&snapshot)?.clone();
    let (text, page) = (
        packet::text_of(&vault.log, &capture)?,
        Locator::parse(locator).ok().and_then(|lines| capture.page_of(lines.first)),
    );
    let quote = quote_at(&text, &Lines::of(&text), locator)
        .map_err(|cause| Error::invalid(cause, "Give lines that the source has, such as --locator line:1-1"))?;
    Ok(Quoted {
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
    vault: &mut Vault,
    run: &PreparedRun,
    set: &ChangeSet,
    (submitted_at, submitted_by): (Timestamp, String),
) -> Result<(VaultDraft, Findings)> {
    let mut draft = Draft::new(vault.stamp()?, "compile", "");
    let PreparedRun { run: id, source, snapshot, part, wiki_revision, review, .. } = run.clone();
    let run = compile::Run { id, source, snapshot, part, wiki_revision, review, submitted_at, submitted_by };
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
pub(crate) fn submit(context: &Context, run: &str, text: &str, name: &str) -> Result<Submitted> {
    let mut vault = Vault::open(context)?;
    let run = KnownRun::find(&mut vault, run)?;
    match (&run.applied, run.here.as_ref().map(|here| here.stage)) {
        (None, Some(Stage::Submitted(Verdict::Validated))) => {
            return Err(run.refusal("submit to", "Apply it, or cancel it and prepare another"));
        }
        (Some(_), _) | (_, Some(Stage::Cancelled)) => return Err(run.refusal("submit to", "Prepare another run")),
        _ => {}
    }

    let mut here = Draft::new(vault.stamp()?, "submit", "");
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
            (draft, findings) = decide(&mut vault, &run.prepared, &set, (here.stamp.time, here.stamp.actor.clone()))?;
            questions = set.questions.unwrap_or_default();
            if findings.errors.is_empty() {
                diff = vault.conclude(draft, true, |_, _, preview| Ok(preview.diff))?.reply.unwrap_or_default();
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
        run: KnownRun::find(&mut vault, &id)?.reply(&vault),
        validation: Validation { valid, errors, warnings },
        diff,
    })
}

pub(crate) fn diff(context: &Context, run: &str) -> Result<String> {
    let mut vault = Vault::open(context)?;
    let run = KnownRun::find(&mut vault, run)?;
    match (&run.applied, run.here.as_ref().and_then(|here| here.diff)) {
        (Some(applied), _) => unified_diff(&vault.log, &changes_of(&vault.log, applied.position.id)?),
        (None, Some(diff)) => vault.logs()?.0.text(diff),
        (None, None) => Err(run.refusal("show the diff of", "Submit a valid Change Set first")),
    }
}

/// Applying twice returns the first result, because agents retry.
pub(crate) fn apply(context: &Context, run: &str) -> Result<Appended<Applied>> {
    let mut vault = Vault::open(context)?;
    let run = KnownRun::find(&mut vault, run)?;
    let id = run.prepared.run.clone();
    match (&run.applied, &run.here) {
        (Some(applied), _) if !applied.rolled_back => {}
        (Some(_), _) => return Err(run.refusal("apply", "Undo its rollback, or prepare another run")),
        (None, Some(DeviceRun { change_set: Some(text), updated_at, actor, .. })) => {
            let set = ChangeSet::parse(&vault.logs()?.0.text(*text)?)
                .map_err(|_| Error::internal("a checked Change Set cannot be read"))?;
            let (draft, findings) = decide(&mut vault, &run.prepared, &set, (*updated_at, actor.clone()))?;
            if !findings.errors.is_empty() {
                let message = findings.errors.join("; ");
                let cause = format!("the wiki has changed since run {id} was checked: {message}");
                vault.note_here(
                    "conflict",
                    format!("Refused to apply {id}"),
                    DeviceEvent::RunConflicted { run: id, message },
                )?;
                return Err(Error::new(Code::Conflict, cause, "Submit a Change Set for the pages as they are now"));
            }
            vault.append(draft)?;
        }
        (None, _) => return Err(run.refusal("apply", "Submit a valid Change Set first")),
    }
    let (reply, transaction) = applied(&mut vault, &id)?;
    Ok(Appended { reply, transaction: Some(transaction) })
}

/// The run and its record, with the transaction that applied it.
pub(crate) fn applied(vault: &mut Vault, run: &str) -> Result<(Applied, lore_engine::Hash)> {
    let run = KnownRun::find(vault, run)?;
    let compilation = run.applied.as_ref().ok_or_else(|| Error::internal("an applied run has no record"))?;
    Ok((Applied { run: run.reply(vault), record: compilation.into() }, compilation.position.id))
}

/// Newest first.
pub(crate) fn list(context: &Context) -> Result<Vec<Run>> {
    let mut vault = Vault::open(context)?;
    let mut known = BTreeMap::new();
    let (device, log) = vault.logs()?;
    known.extend(device.runs()?.into_iter().map(|run| (run.prepared.run.clone(), (Some(run), None))));
    for compilation in log.compilations_starting("")? {
        let id = compilation.run.run.clone();
        known.entry(id).or_default().1 = Some(compilation);
    }
    let mut runs: Vec<Run> = known
        .into_values()
        .filter_map(|(here, applied)| KnownRun::of(here, applied))
        .map(|run| run.reply(&vault))
        .collect();
    runs.sort_by(|a, b| b.created_at.cmp(&a.created_at));
    Ok(runs)
}

pub(crate) fn cancel(context: &Context, run: &str) -> Result<Run> {
    let mut vault = Vault::open(context)?;
    let run = KnownRun::find(&mut vault, run)?;
    let id = run.prepared.run.clone();
    if run.applied.is_some() {
        return Err(run.refusal("cancel", format!("An applied run is taken back with `lore rollback {id}`")));
    }
    if run.status() != Stage::Cancelled.status() {
        vault.note_here("cancel", format!("Cancelled {id}"), DeviceEvent::RunCancelled { run: id.clone() })?;
    }
    Ok(KnownRun::find(&mut vault, &id)?.reply(&vault))
}
