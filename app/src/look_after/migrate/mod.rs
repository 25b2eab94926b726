//! `migrate`: from a vault that Lore 0.6 wrote to format 5.
//!
//! Everything new is made under `.lore/`, and the one write of `lore.yaml` switches over. Before it the old vault is
//! as it was; after it any command finishes the moves.

mod backup;
mod device;
mod history;
pub(crate) mod journals;
mod old;
mod sources;

use lore_decide::migrate::LORES_LAST_FORMAT;
use lore_engine::log::{Log, Store};
use lore_engine::text::{counted, names};
use lore_engine::{Code, Error, Hash, Result};
use lore_projections::disk::Disk;
use serde::Serialize;

use self::old::Old;
use crate::context::Context;
use crate::context::clock::{now, random};
use crate::reply::Appended;
use crate::settings;
use crate::settings::VAULT_FORMAT;
use crate::vault::switch::Switch;
use crate::vault::{self, DEVICE_LOG, EVENTS, Lock, Writer};

/// Apart from Lore's own, so that a kill leaves nothing that Lore would trip over.
const LOCK: &str = ".lore/migration.lock";

#[derive(Serialize)]
pub struct MigrationPlan {
    pub current_version: u32,
    pub target_version: u32,
    pub required: bool,
    pub actions: Vec<Step>,
}

#[derive(Serialize)]
pub struct Step {
    pub path: String,
    pub description: String,
}

#[derive(Serialize)]
pub struct Migrated {
    pub plan: MigrationPlan,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub record: Option<Migration>,
}

#[derive(Serialize)]
pub struct Migration {
    migration_id: String,
    pub from_version: u32,
    to_version: u32,
    applied_at: String,
    pub backup_path: String,
    changed_files: Vec<String>,
}

pub fn plan(context: &Context) -> Result<MigrationPlan> {
    plan_at(&Disk::new(&context.find_vault()?))
}

fn plan_at(disk: &Disk) -> Result<MigrationPlan> {
    let current_version = vault::format_of(disk)?;
    let mut plan = MigrationPlan {
        current_version,
        target_version: VAULT_FORMAT,
        required: current_version < VAULT_FORMAT,
        actions: Vec::new(),
    };
    if !plan.required {
        return Ok(plan);
    }
    let mut step =
        |path: &str, description: &str| plan.actions.push(Step { path: path.into(), description: description.into() });
    journals::survey(disk)?
        .pending
        .iter()
        .for_each(|(path, _)| step(path, "Recover this unfinished transaction first"));
    step(backup::FOLDER, "Keep a whole copy of the vault as it is");
    step("log", "Record every source, snapshot, run and page in a new log. Ids and bytes stay");
    if current_version < LORES_LAST_FORMAT {
        step("wiki/pages", "Set each page's schema version, and add any missing quote hash");
    }
    step("wiki/index.md", "Write it again, in the form of OKF 0.2");
    step("wiki/log.md", "Write it again from the log");
    step(
        "schema",
        "Add the page types source, topic and analysis; raise limits that are at their defaults; renew the JSON schemas",
    );
    step(DEVICE_LOG, "Take over open runs, the inbox, usage and bindings");
    step("lore.yaml", "Set the version. Lore 0.6 cannot open the vault after this");
    Ok(plan)
}

pub fn apply(context: &Context) -> Result<Appended<Migrated>> {
    let root = &context.find_vault()?;
    let disk = Disk::new(root);
    let lock = plan_at(&disk)?.required.then(|| Lock::wait_at(&disk, LOCK, &context.operation)).transpose()?;
    let plan = plan_at(&disk)?;
    let (record, transaction) = match plan.required {
        true => {
            journals::recover(&disk)?;
            let failed = |error: Error| match error.code {
                Code::MutationLockHeld | Code::MigrationFailed => error,
                _ => Error::new(
                    Code::MigrationFailed,
                    format!("{}; the vault is as it was", error.cause),
                    error.next_step,
                ),
            };
            let (record, head) = convert(context, &disk).map_err(failed)?;
            (Some(record), head)
        }
        false => (None, None),
    };
    let vault = Writer::open_at(context, root)?;
    let pages = vault.log.totals()?.pages as usize;
    vault.close_after_writing(pages)?;
    drop(lock);
    Ok(Appended { reply: Migrated { plan, record }, transaction })
}

/// Returns the record, and the new log's last transaction.
fn convert(context: &Context, disk: &Disk) -> Result<(Migration, Option<Hash>)> {
    let (old, time) = (Old::read(context, disk)?, now().to_string());
    let migration_id =
        format!("mig_{}_{}", time.replace(|c: char| !c.is_ascii_digit(), ""), &random()?.to_string()[..8]);
    let backup_path = format!("{}/{migration_id}", backup::FOLDER);
    let mut switch = Switch::begin(disk)?;
    backup::make(disk, &backup_path, &mut switch)?;

    let mut log = Log::open(Store::replacing(&switch.place_for(EVENTS)?))?;
    let mut changed_files = history::record(&old, &mut log)?;
    let mut device_log = Log::open(Store::replacing(&switch.place_for(DEVICE_LOG)?))?;
    let unread = device::record(&old, &log, &mut device_log)?;
    if let Some(first) = unread.first() {
        let count = counted(unread.len(), "record");
        context.notice(format!("{count} of this device's could not be read, such as {first}. The backup has them."));
    }
    let is_users = |path: &String| names::file_name(path) == "index.md" && path != "wiki/index.md";
    for path in disk.walk("wiki")?.into_iter().map(|(path, _)| path).filter(is_users) {
        context.notice(format!("{path} is now generated. Yours is in {backup_path}."));
    }
    let head = log.head()?;
    drop((log, device_log));

    let files = settings::migrated(disk)?;
    changed_files.extend(files.iter().map(|(path, _)| (*path).to_owned()));
    changed_files.extend(["lore.yaml", settings::MIGRATIONS, "wiki/index.md", "wiki/log.md"].map(String::from));
    changed_files.sort();
    let record = Migration {
        migration_id,
        from_version: old.format,
        to_version: VAULT_FORMAT,
        applied_at: time,
        backup_path,
        changed_files,
    };
    files.iter().try_for_each(|(path, bytes)| switch.write(path, bytes))?;
    switch.write(settings::MIGRATIONS, settings::with_migration(disk, &record)?.as_bytes())?;
    journals::refuse_if_lore_runs(disk)?;
    switch.commit(&settings::with_current_format(disk)?)?;
    Ok((record, head))
}
