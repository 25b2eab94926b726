//! `verify`, which checks everything and changes nothing, and `rebuild`, which makes every projection again.

use lore_engine::log::Store;
use lore_engine::text::counted;
use lore_engine::{Code, Error, Hash, Result, VaultLog};
use lore_projections::disk::Disk;
use lore_projections::files::{Difference, Files};
use lore_projections::segments::{Arrivals, Segments, Which};
use lore_projections::{Cache, Projection};
use serde::Serialize;

use crate::context::Context;
use crate::vault::{self, CACHE, EVENTS, Lock, Writer, switch};

#[derive(Default, Serialize)]
pub struct Verified {
    pub valid: bool,
    pub transactions: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub head: Option<Hash>,
    pub problems: Vec<String>,
    /// Pages edited or deleted by hand since the last command. They are no problem.
    pub uncaptured: Vec<String>,
}

#[derive(Serialize)]
pub struct Rebuilt {
    pub transactions: u64,
    pub files_written: usize,
}

pub fn verify(context: &Context) -> Result<Verified> {
    let disk = Disk::read_only(&context.find_vault()?);
    vault::check_format(&disk)?;
    if let Ok(verified @ Verified { valid: true, .. }) = verified(context, &disk) {
        return Ok(verified);
    }
    // What a writer has half done looks like a fault, so a fault counts only if it is seen while none is at work.
    let _lock = Lock::wait_unseen(&disk)?;
    verified(context, &disk)
}

fn verified(context: &Context, disk: &Disk) -> Result<Verified> {
    let mut verified = Verified::default();
    match check(context, disk, &mut verified) {
        Err(error) if error.code == Code::RecoveryRequired => verified.problems.push(error.to_string()),
        outcome => outcome?,
    }
    verified.valid = verified.problems.is_empty();
    Ok(verified)
}

/// The log with every page of its file checked. Nothing is written.
pub(super) fn open_checked(disk: &Disk) -> Result<VaultLog> {
    disk.refuse_links(EVENTS)?;
    VaultLog::open(Store::open_unchanged(&disk.path(EVENTS))?)
}

/// Whatever the next command would do first, such as taking in a pull, is done here in memory alone.
fn check(context: &Context, disk: &Disk, verified: &mut Verified) -> Result<()> {
    if switch::is_unfinished(disk)? {
        let cause = "a migration was stopped before its last step";
        return Err(Error::new(Code::Conflict, cause, "Run `lore status`, which finishes it, and verify again"));
    }
    let (mut cache, mut log) = (Cache::open_unchanged(&disk.path(CACHE))?, open_checked(disk)?);
    let is_whole_log = !log.is_empty();
    log.verify()?;
    let mut segments = Segments::new(disk, &mut cache);
    let copied = segments.progress(&log)?.unwrap_or(0);
    let mut arrivals = segments.take_in(&mut log, Which::All)?;
    if !is_whole_log {
        vault::refuse_partial_copy(disk, &log, &arrivals)?;
    }
    (verified.transactions, verified.head) = (log.len(), log.head()?);
    let is_purging = vault::awaits_scrub(disk, &log)?;
    if is_purging {
        arrivals.tainted.clear();
        context.notice("A purge has not been through this copy's files yet. The next command takes it through.");
    }

    let Arrivals { intake, damaged, tainted } = arrivals;
    let problems = &mut verified.problems;
    problems.extend(damaged.iter().map(|path| format!("{path} is damaged. Run `lore rebuild`.")));
    problems.extend(tainted.iter().map(|path| format!("{path} holds bytes that were purged. Run `lore rebuild`.")));
    let ids = (0..copied).map(|index| Ok(log.header(index)?.0)).collect::<Result<Vec<_>>>()?;
    let counts = [
        (ids.iter().filter(|id| !intake.held.contains(id)).count(), "lacks", "of the log. Run `lore rebuild`"),
        (
            intake.incomplete + intake.unrelated + intake.ill_formed,
            "holds",
            "that the log cannot take in. Run `lore recover apply`",
        ),
        (intake.newer, "holds", "from a newer release. Upgrade lore"),
    ];
    for (count, verb, rest) in counts.into_iter().filter(|(count, ..)| *count > 0) {
        problems.push(format!("log/segments {verb} {} {rest}.", counted(count, "transaction")));
    }
    let files = Files::new(disk, &mut cache)?;
    if is_purging && files.cursor()?.is_some() {
        return Ok(());
    }
    for Difference { path, is_missing, is_page } in files.differences(&log)? {
        match is_page {
            true => verified.uncaptured.push(path),
            false => problems.push(format!(
                "{path} {}. Run `lore rebuild`.",
                if is_missing { "is missing" } else { "differs from the log" }
            )),
        }
    }
    Ok(())
}

pub fn rebuild(context: &Context) -> Result<Rebuilt> {
    let (disk, lock) = Writer::lock(context, &context.find_vault()?)?;
    let log = vault::open_log(&disk)?;
    let mut vault = Writer::assemble(context, disk, log, lock)?;
    vault.rebuild()?;
    Ok(Rebuilt { transactions: vault.log.len(), files_written: vault.files_written })
}
