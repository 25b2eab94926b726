//! `recover`: gets the knowledge back after the log is damaged or lost. A mere crash needs none of this.

use std::collections::{BTreeMap, BTreeSet};

use lore_decide::create_vault;
use lore_decide::sources::{self, Collected, Text};
use lore_engine::events::Mark;
use lore_engine::log::{Draft, Intake, Log, Pool, Store};
use lore_engine::text::{counted, decode, names};
use lore_engine::{Code, DeviceLog, Error, Hash, Result, SourceId, TransactionKind, VaultLog, sha256, yaml};
use lore_projections::disk::{ASIDE, Disk};
use lore_projections::records::{Latest, Manifest, SourceRecord};
use lore_projections::segments::{self, Which};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::migrate::journals;
use super::verify::open_checked;
use crate::collect::{self, Gates};
use crate::context::Context;
use crate::settings::VAULT_FORMAT;
use crate::vault::{self, CACHE, DEVICE_LOG, EVENTS, Lock, Snapshot, Writer};

#[derive(Default, Serialize)]
pub struct Recovery {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lock: Option<Value>,
    pub lock_owner_alive: bool,
    /// Only a vault that is not migrated has journals. In the log a transaction is whole or absent.
    pending_transactions: Vec<Value>,
    corrupt_journals: Vec<String>,
    pub recovery_required: bool,
    /// Whether this command made a new log.
    pub repaired: bool,
    pub problems: Vec<String>,
    pub recovered_transactions: Vec<String>,
    #[serde(skip)]
    salvaged: Intake,
    /// Where the damaged or replaced files are now.
    pub set_aside: Vec<String>,
    /// What was found only in `raw/` and `wiki/`, and so has no history before this recovery.
    pub adopted_sources: Vec<SourceId>,
    pub adopted_pages: Vec<String>,
    /// The transactions that are known to be gone. Adopted files mean that more are.
    pub lost_transactions: u64,
}

/// The log if it is sound, and otherwise what is wrong with it.
fn examine(disk: &Disk) -> Result<Result<VaultLog, String>> {
    match open_checked(disk).and_then(|mut log| log.verify().map(|()| log)) {
        Ok(log) if log.is_empty() => Ok(Err(format!("{EVENTS} is missing"))),
        Err(error) if error.code == Code::RecoveryRequired => Ok(Err(error.cause)),
        outcome => outcome.map(Ok),
    }
}

pub fn status(context: &Context) -> Result<Recovery> {
    let root = context.find_vault()?;
    if vault::format_of(&Disk::new(&root))? < VAULT_FORMAT {
        return of_old_vault(&Disk::new(&root));
    }
    let disk = Disk::read_only(&root);
    if Lock::is_held(&disk) {
        return Ok(Recovery { lock_owner_alive: true, ..Recovery::default() });
    }
    let problem = match disk.metadata(EVENTS)? {
        Some(_) if examine(&disk).is_ok_and(|log| log.is_ok()) => None,
        Some(_) => {
            // A writer that began meanwhile makes the file look damaged.
            let _lock = Lock::wait_unseen(&disk)?;
            examine(&disk)?.err()
        }
        // Whole segments bring it back without a recovery.
        None => Snapshot::open(context).err().map(|error| error.cause),
    };
    let problems = Vec::from_iter(problem);
    Ok(Recovery { recovery_required: !problems.is_empty(), problems, ..Recovery::default() })
}

fn of_old_vault(disk: &Disk) -> Result<Recovery> {
    let journals::Journals { pending, corrupt, lock, is_owner_alive } = journals::survey(disk)?;
    let unfinished = pending.iter().map(|(path, _)| format!("{path} is unfinished"));
    let problems: Vec<_> = unfinished.chain(corrupt.iter().map(|path| format!("{path} cannot be read"))).collect();
    Ok(Recovery {
        recovery_required: !is_owner_alive && (lock.is_some() || !problems.is_empty()),
        pending_transactions: pending.into_iter().map(|(_, journal)| journal).collect(),
        corrupt_journals: corrupt,
        lock,
        lock_owner_alive: is_owner_alive,
        problems,
        ..Recovery::default()
    })
}

pub fn apply(context: &Context) -> Result<Recovery> {
    let disk = Disk::new(&context.find_vault()?);
    if vault::format_of(&disk)? < VAULT_FORMAT {
        let recovered_transactions = journals::recover(&disk)?;
        return Ok(Recovery { recovered_transactions, ..of_old_vault(&disk)? });
    }
    let (disk, lock) = Writer::lock(context, disk.root())?;
    let (mut recovery, aside_before) = (Recovery::default(), files_aside(&disk)?);
    let log = match examine(&disk)? {
        Ok(_) => vault::open_log(&disk)?,
        Err(problem) => {
            (recovery.repaired, recovery.problems) = (true, vec![problem]);
            salvage(&disk, &mut recovery)?
        }
    };
    // Every page is checked, since damage to redb's own tables shows only at the next write.
    if disk.metadata(DEVICE_LOG)?.is_some()
        && Store::open_unchanged(&disk.path(DEVICE_LOG))
            .and_then(DeviceLog::open)
            .and_then(|mut log| log.verify())
            .is_err_and(|error| error.damaged_file.is_some())
    {
        recovery.set_aside.push(disk.move_aside(DEVICE_LOG)?);
    }
    if Store::open_unchanged(&disk.path(CACHE)).is_err_and(|error| error.damaged_file.is_some()) {
        disk.remove(CACHE)?;
    }

    let mut vault = Writer::assemble(context, disk, log, lock)?;
    if vault.log.is_empty() {
        let creation = create_vault(vault.stamp()?);
        vault.stage(creation)?;
    }
    vault.merge(&recovery.salvaged)?;
    vault.log.commit()?;
    vault.take_in_segments(Which::All)?;
    set_aside_unusable_segments(&vault, &mut recovery)?;
    // Sources first, since the pages to be adopted may cite them.
    adopt_sources(&mut vault, &mut recovery)?;
    vault.log.commit()?;
    let known = vault.log.len();
    vault.refresh()?;
    for index in known..vault.log.len() {
        recovery.adopted_pages.extend(vault.log.entry(vault.log.header(index)?.0)?.paths);
    }
    vault.rebuild()?;
    // These speak of a vault that was half recovered. What still holds, the next command says again.
    context.take_notices();
    for path in files_aside(&vault.disk)?.difference(&aside_before) {
        if !recovery.set_aside.contains(path) {
            recovery.set_aside.push(path.clone());
        }
    }
    if recovery.lost_transactions > 0
        || !recovery.adopted_sources.is_empty()
        || (recovery.repaired && !recovery.adopted_pages.is_empty())
    {
        let (sources, pages) =
            (counted(recovery.adopted_sources.len(), "source"), counted(recovery.adopted_pages.len(), "page"));
        context.notice(format!(
            "Some history is gone. {sources} and {pages} were taken from raw/ and wiki/ as they stand."
        ));
    }
    Ok(recovery)
}

fn files_aside(disk: &Disk) -> Result<BTreeSet<String>> {
    Ok(disk.walk(ASIDE)?.into_iter().filter(|(_, metadata)| metadata.is_file()).map(|(path, _)| path).collect())
}

/// A new log, not yet committed, of what verifies in the damaged one and in the segments.
fn salvage(disk: &Disk, recovery: &mut Recovery) -> Result<VaultLog> {
    let (path, mut pool) = (disk.path(EVENTS), Pool::default());
    if disk.metadata(EVENTS)?.is_some() {
        recovery.set_aside.push(disk.copy_aside(EVENTS)?);
        Store::open(&path).into_iter().for_each(|store| pool.salvage::<lore_engine::events::VaultEvent>(store));
    }
    for segment in segments::list(disk)?.keys() {
        segments::read_into(&mut pool, disk, segment)?;
    }
    let mut log = Log::open(Store::replacing(&path))?;
    let intake = log.take_in(&pool)?;
    if intake.newer > 0 {
        return Err(Error::newer_format("part of this vault's log"));
    }
    recovery.recovered_transactions = intake.added.iter().map(Hash::to_string).collect();
    recovery.salvaged = intake;
    Ok(log)
}

/// Segments whose transactions follow a lost one, or belong to another vault.
fn set_aside_unusable_segments(vault: &Writer, recovery: &mut Recovery) -> Result<()> {
    for segment in segments::list(&vault.disk)?.keys() {
        let mut pool = Pool::default();
        segments::read_into(&mut pool, &vault.disk, segment)?;
        let known = pool.transactions().map(|id| vault.log.position(id)).collect::<Result<Vec<_>>>()?;
        let unknown = known.iter().filter(|position| position.is_none()).count();
        if unknown > 0 {
            recovery.lost_transactions += unknown as u64;
            recovery.set_aside.push(vault.disk.move_aside(segment)?);
        }
    }
    Ok(())
}

fn read_record<T: DeserializeOwned>(disk: &Disk, path: &str) -> Result<Option<T>> {
    Ok(disk.read(path)?.and_then(|bytes| yaml::parse(&decode(&bytes)?).ok()))
}

/// Captures each snapshot under `raw/` that the log never had, if its bytes are what its manifest says.
fn adopt_sources(vault: &mut Writer, recovery: &mut Recovery) -> Result<()> {
    let mut manifests: BTreeMap<SourceId, Vec<Manifest>> = BTreeMap::new();
    for (path, _) in
        vault.disk.walk("raw/sources")?.into_iter().filter(|(path, _)| names::file_name(path) == "manifest.yaml")
    {
        let found = read_record::<Manifest>(&vault.disk, &path)?;
        let own = |manifest: &Manifest| {
            path == format!("raw/sources/{}/snapshots/{}/manifest.yaml", manifest.source_id, manifest.snapshot_id)
        };
        found
            .filter(own)
            .into_iter()
            .for_each(|manifest| manifests.entry(manifest.source_id.clone()).or_default().push(manifest));
    }
    let gates = Gates::of(vault.context, vault.disk.root(), true)?;
    for (id, mut manifests) in manifests {
        let (folder, known) = (format!("raw/sources/{id}"), vault.log.source(&id)?);
        let Some(record) = read_record::<SourceRecord>(&vault.disk, &format!("{folder}/source.yaml"))? else {
            continue;
        };
        let latest =
            read_record::<Latest>(&vault.disk, &format!("{folder}/latest.yaml"))?.map(|latest| latest.snapshot_id);
        manifests.retain(|manifest| known.as_ref().is_none_or(|known| known.snapshot(&manifest.snapshot_id).is_none()));
        manifests
            .sort_by_key(|manifest| (Some(&manifest.snapshot_id) == latest.as_ref(), manifest.captured_at.clone()));
        for Manifest { snapshot_id, media_type, content_path, content_sha256, collector, .. } in manifests {
            let path = format!("{folder}/snapshots/{snapshot_id}/{content_path}");
            let is_plain = content_path.starts_with("content.") && !content_path.contains(['/', '\\']);
            let bytes = if is_plain { vault.disk.read(&path)? } else { None };
            let Some(bytes) = bytes.filter(|bytes| sha256(bytes) == content_sha256) else {
                recovery.problems.push(format!("{path} is missing or altered, and the log has no copy of it"));
                continue;
            };
            let (kind, uri, title) = (record.kind.clone(), record.canonical_uri.clone(), record.title.clone());
            let extension = content_path.trim_start_matches("content.");
            let extracted = collect::extract(&bytes, extension, None, &path, &gates);
            let (text, pages) =
                extracted.map_or((Text::None, Vec::new()), |extracted| (extracted.text, extracted.pages));
            let mut draft = Draft::new(vault.stamp()?, TransactionKind::Recover, format!("Adopted {title} from raw/"));
            sources::capture(
                &vault.log,
                &id,
                Collected { kind, uri, title, media_type, collector, content_path, bytes, text, pages },
                &mut draft,
            )?;
            vault.stage(draft)?;
            if recovery.adopted_sources.last() != Some(&id) {
                recovery.adopted_sources.push(id.clone());
            }
        }
        if let Some(source) = vault.log.source(&id)?.filter(|_| known.is_none() && record.status != "active") {
            sources::mark(&vault.log, &source, Mark::Tombstoned, vault.stamp()?)?
                .map(|draft| vault.stage(draft))
                .transpose()?;
        }
    }
    Ok(())
}
