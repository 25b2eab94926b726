//! Adding sources, and taking new snapshots of them. Sources are read with the vault closed, since that may be slow.

use lore_decide::sources;
use lore_engine::events::Belonging;
use lore_engine::log::{Draft, Stamp};
use lore_engine::state::Source;
use lore_engine::{Code, Error, Result, SourceId, TransactionKind, sha256};
use lore_projections::checks::Checks;
use lore_projections::disk::Disk;
use lore_projections::records::{Manifest, SourceRecord};
use serde::Serialize;

use super::{bindings, projects};
use crate::collect::{self, Collection, Gates, Kind, LeftOut};
use crate::context::Context;
use crate::context::clock::{now, random_number};
use crate::reply::Appended;
use crate::vault::{Snapshot, Writer};

pub struct AddRequest {
    pub input: String,
    pub kind: Option<Kind>,
    pub title: Option<String>,
    pub revision: Option<String>,
    pub allow_sensitive: bool,
    /// With none, it keeps the one that it has.
    pub project: Option<Belonging>,
}

#[derive(Serialize)]
pub struct AddedSource {
    pub source: SourceRecord,
    pub snapshot: Manifest,
    pub source_created: bool,
    pub snapshot_created: bool,
    /// What the snapshot leaves out, and why.
    pub skipped: Vec<LeftOut>,
    /// What a document's text does not have, on purpose.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<String>,
}

#[derive(Default, Serialize)]
pub struct SourcesSynced {
    pub changed: Vec<SourceId>,
    pub unchanged: Vec<SourceId>,
    pub failed: Vec<SyncFailure>,
}

#[derive(Serialize)]
pub struct SyncFailure {
    pub source_id: SourceId,
    input: String,
    pub reason: String,
}

pub fn add(context: &Context, request: AddRequest) -> Result<Appended<AddedSource>> {
    let gates = Gates::of(context, &context.find_vault()?, request.allow_sensitive)?;
    let kind = request
        .kind
        .or(request.revision.as_ref().map(|_| Kind::GitDiff))
        .unwrap_or_else(|| collect::infer(&request.input));
    if request.revision.is_some() && !matches!(kind, Kind::GitDiff) {
        context.notice("--revision applies only to --kind git_diff, and so is ignored.");
    }
    let mut gathered = collect::collect(kind, &request.input, request.revision.as_deref(), &gates)?;
    if let Some(title) = request.title {
        gates.check_name(&title, "--title")?;
        gathered.collected.title = title;
    }
    if let Some(doubt) = gathered.doubt(&request.input) {
        context.notice(doubt);
    }
    let mut vault = Writer::open(context)?;
    let project = match (request.project, &gathered.held_in) {
        (Some(Belonging::In(project)), _) => Some(projects::checked_name(&project)?),
        (Some(Belonging::Nowhere), _) | (None, None) => None,
        (_, Some(folder)) => projects::of_conversation(&vault, folder)?,
        (Some(Belonging::ByRepository), None) => {
            collect::original_path(&gathered.collected.kind, &gathered.collected.uri)
                .and_then(|path| projects::of_repository(&vault, &path))
        }
    };
    identify_and_store(&mut vault, gathered, project)
}

/// `project` is for a source that has not been given one.
pub(super) fn identify_and_store(
    vault: &mut Writer,
    mut gathered: Collection,
    project: Option<String>,
) -> Result<Appended<AddedSource>> {
    let (id, _) = bindings::identify(vault, &mut gathered.collected)?;
    store(vault, &id, gathered, project)
}

fn store(
    vault: &mut Writer,
    id: &SourceId,
    Collection { collected, skipped, left_out, .. }: Collection,
    project: Option<String>,
) -> Result<Appended<AddedSource>> {
    let mut draft = Draft::new(vault.stamp()?, TransactionKind::Source, "");
    let captured = sources::capture(&vault.log, id, collected, &mut draft)?;
    draft.summary = format!("{} {}", if captured.source_created { "Added" } else { "Synced" }, captured.capture.title);
    if project.is_some() && vault.log.assignment_of(id)?.is_none() {
        sources::assign(&vault.log, id, project.as_deref(), &mut draft)?;
    }
    let transaction = (!draft.events.is_empty()).then(|| vault.stage(draft)).transpose()?;
    vault.commit()?;
    let source = vault.log.find_source(id)?;
    if !source.is_active() {
        vault.context.notice(format!("This source is tombstoned. To use it again, run `lore source restore {id}`."));
    }
    if captured.capture.text.is_none() {
        vault.context.notice("This source has no text, so it is stored but cannot be searched or compiled.");
    }
    let (source_created, snapshot_created) = (captured.source_created, captured.snapshot_created);
    Ok(Appended {
        reply: AddedSource { source_created, snapshot_created, skipped, left_out, ..unchanged(&source) },
        transaction,
    })
}

fn unchanged(source: &Source) -> AddedSource {
    AddedSource {
        source: source.into(),
        snapshot: source.latest().into(),
        source_created: false,
        snapshot_created: false,
        skipped: Vec::new(),
        left_out: Vec::new(),
    }
}

/// The sources that `choose` picks, each with where this device keeps it if that is not at its URI.
fn located(
    context: &Context,
    choose: impl FnOnce(&Snapshot) -> Result<Vec<Source>>,
) -> Result<Vec<(Source, Option<String>)>> {
    let vault = Snapshot::open(context)?;
    let chosen = choose(&vault)?;
    let device = vault.device()?;
    chosen
        .into_iter()
        .map(|source| device.binding(source.id()).map(|bound| (source, bound.map(|bound| bound.input))))
        .collect()
}

pub fn sync(context: &Context, id: &str, allow_sensitive: bool) -> Result<Appended<AddedSource>> {
    let (source, bound) = located(context, |vault| Ok(vec![vault.log.find_source(id)?]))?.remove(0);
    if !source.is_active() {
        let next_step = format!("Run `lore source restore {}` first", source.id());
        return Err(Error::new(Code::Conflict, format!("source {} is tombstoned", source.id()), next_step));
    }
    let root = context.find_vault()?;
    let gates = Gates::of(context, &root, allow_sensitive)?;
    let synced = match collect::collect_again(source.first(), bound.as_deref(), &gates)? {
        Some(gathered) => store(&mut Writer::open(context)?, source.id(), gathered, None)?,
        None => Appended { reply: unchanged(&source), transaction: None },
    };
    Checks::note(&Disk::new(&root), [source.id()], now());
    Ok(synced)
}

/// One transaction for each source that changed, under one batch id.
pub fn sync_all(context: &Context, allow_sensitive: bool) -> Result<Appended<SourcesSynced>> {
    const GROUP_BYTES: usize = 4 << 20;
    let root = context.find_vault()?;
    let gates = Gates::of(context, &root, allow_sensitive)?;
    let active = located(context, |vault| Ok(vault.log.sources()?.into_iter().filter(Source::is_active).collect()))?;
    let (mut synced, mut transaction, batch) = (SourcesSynced::default(), None, Some(random_number()?));
    let (mut group, mut bytes, count) = (Vec::new(), 0, active.len());
    for (done, (source, bound)) in (1..).zip(active) {
        let source_id = source.id().to_owned();
        match collect::collect_again(source.first(), bound.as_deref(), &gates) {
            Ok(Some(Collection { collected, .. })) if sha256(&collected.bytes) != source.latest().content_sha256 => {
                bytes += collected.bytes.len();
                group.push((source_id, collected));
            }
            Ok(_) => synced.unchanged.push(source_id),
            Err(error) => synced.failed.push(SyncFailure {
                source_id,
                input: bound.unwrap_or(source.first().uri.clone()),
                reason: error.to_string(),
            }),
        }
        if !group.is_empty() && (bytes >= GROUP_BYTES || done == count) {
            let mut vault = Writer::open(context)?;
            for (id, collected) in group.drain(..) {
                if let Err(error) = collected.refuse_if_purged(&vault.log) {
                    synced.failed.push(SyncFailure { source_id: id, input: collected.uri, reason: error.to_string() });
                    continue;
                }
                let mut draft = Draft::new(Stamp { batch, ..vault.stamp()? }, TransactionKind::Source, "");
                draft.summary =
                    format!("Synced {}", sources::capture(&vault.log, &id, collected, &mut draft)?.capture.title);
                transaction = (!draft.events.is_empty()).then(|| vault.stage(draft)).transpose()?.or(transaction);
                synced.changed.push(id);
            }
            vault.commit()?;
            bytes = 0;
        }
    }
    Checks::note(&Disk::new(&root), &synced.unchanged, now());
    Ok(Appended { reply: synced, transaction })
}
