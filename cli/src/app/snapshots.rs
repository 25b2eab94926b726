//! Adding sources, and taking new snapshots of them. Sources are read with the vault closed, since that may be slow.

use lore_engine::decide::sources;
use lore_engine::log::{Draft, Stamp};
use lore_engine::state::Source;
use lore_engine::{Code, Error, Result, sha256};
use lore_projections::records::{Manifest, SourceRecord};
use serde::Serialize;

use super::vault::Vault;
use super::{Appended, bindings};
use crate::collect::{self, Gates, Gathered, Kind, LeftOut};
use crate::context::{Context, random_number};

pub(crate) struct AddRequest {
    pub input: String,
    pub kind: Option<Kind>,
    pub title: Option<String>,
    pub revision: Option<String>,
    pub allow_sensitive: bool,
}

#[derive(Serialize)]
pub(crate) struct Added {
    pub source: SourceRecord,
    pub snapshot: Manifest,
    pub source_created: bool,
    pub snapshot_created: bool,
    /// What the snapshot leaves out, and why.
    pub skipped: Vec<LeftOut>,
}

#[derive(Default, Serialize)]
pub(crate) struct Synced {
    pub changed: Vec<String>,
    pub unchanged: Vec<String>,
    pub failed: Vec<SyncFailure>,
}

#[derive(Serialize)]
pub(crate) struct SyncFailure {
    pub source_id: String,
    input: String,
    pub reason: String,
}

pub(crate) fn add(context: &Context, request: AddRequest) -> Result<Appended<Added>> {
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
    identify_and_store(&mut Vault::open(context)?, gathered)
}

pub(super) fn identify_and_store(vault: &mut Vault, mut gathered: Gathered) -> Result<Appended<Added>> {
    let id = bindings::identify(vault, &mut gathered.collected, true)?;
    store(vault, &id, gathered)
}

fn store(vault: &mut Vault, id: &str, Gathered { collected, skipped, .. }: Gathered) -> Result<Appended<Added>> {
    let mut draft = Draft::new(vault.stamp()?, "source", "");
    let captured = sources::capture(&vault.log, id, collected, &mut draft)?;
    draft.summary = format!("{} {}", if captured.source_created { "Added" } else { "Synced" }, captured.capture.title);
    let transaction = (!draft.events.is_empty()).then(|| vault.append(draft)).transpose()?;
    let source = vault.log.find_source(id)?;
    if !source.is_active() {
        vault.context.notice(format!("This source is tombstoned. To use it again, run `lore source restore {id}`."));
    }
    if captured.capture.text.is_none() {
        vault.context.notice("This source has no text, so it is stored but cannot be searched or compiled.");
    }
    let (source_created, snapshot_created) = (captured.source_created, captured.snapshot_created);
    Ok(Appended { reply: Added { source_created, snapshot_created, skipped, ..unchanged(&source) }, transaction })
}

fn unchanged(source: &Source) -> Added {
    Added {
        source: source.into(),
        snapshot: source.latest().into(),
        source_created: false,
        snapshot_created: false,
        skipped: Vec::new(),
    }
}

/// The sources that `choose` picks, each with where this device keeps it if that is not at its URI.
fn located(
    context: &Context,
    choose: impl FnOnce(&Vault) -> Result<Vec<Source>>,
) -> Result<Vec<(Source, Option<String>)>> {
    let mut vault = Vault::open(context)?;
    let chosen = choose(&vault)?;
    let (device, _) = vault.logs()?;
    chosen
        .into_iter()
        .map(|source| device.binding(source.id()).map(|bound| (source, bound.map(|bound| bound.input))))
        .collect()
}

pub(crate) fn sync(context: &Context, id: &str, allow_sensitive: bool) -> Result<Appended<Added>> {
    let (source, bound) = located(context, |vault| Ok(vec![vault.log.find_source(id)?]))?.remove(0);
    if !source.is_active() {
        let next_step = format!("Run `lore source restore {}` first", source.id());
        return Err(Error::new(Code::Conflict, format!("source {} is tombstoned", source.id()), next_step));
    }
    match collect::collect_again(
        source.first(),
        bound.as_deref(),
        &Gates::of(context, &context.find_vault()?, allow_sensitive)?,
    )? {
        Some(gathered) => store(&mut Vault::open(context)?, source.id(), gathered),
        None => Ok(Appended { reply: unchanged(&source), transaction: None }),
    }
}

/// One transaction for each source that changed, under one batch id.
pub(crate) fn sync_all(context: &Context, allow_sensitive: bool) -> Result<Appended<Synced>> {
    const GROUP_BYTES: usize = 4 << 20;
    let gates = Gates::of(context, &context.find_vault()?, allow_sensitive)?;
    let active = located(context, |vault| Ok(vault.log.sources()?.into_iter().filter(Source::is_active).collect()))?;
    let (mut synced, mut transaction, batch) = (Synced::default(), None, Some(random_number()?));
    let (mut group, mut bytes, count) = (Vec::new(), 0, active.len());
    for (done, (source, bound)) in (1..).zip(active) {
        let source_id = source.id().to_owned();
        match collect::collect_again(source.first(), bound.as_deref(), &gates) {
            Ok(Some(Gathered { collected, .. })) if sha256(&collected.bytes) != source.latest().content_sha256 => {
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
            let mut vault = Vault::open(context)?;
            for (id, collected) in group.drain(..) {
                if let Err(error) = collected.refuse_if_purged(&vault.log) {
                    synced.failed.push(SyncFailure { source_id: id, input: collected.uri, reason: error.to_string() });
                    continue;
                }
                let mut draft = Draft::new(Stamp { batch, ..vault.stamp()? }, "source", "");
                draft.summary =
                    format!("Synced {}", sources::capture(&vault.log, &id, collected, &mut draft)?.capture.title);
                transaction = (!draft.events.is_empty()).then(|| vault.stage(draft)).transpose()?.or(transaction);
                synced.changed.push(id);
            }
            vault.commit()?;
            bytes = 0;
        }
    }
    Ok(Appended { reply: synced, transaction })
}
