//! `log export` and `log import`: backups, and restoring them.

use std::fs::{self, File};
use std::io::{BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use lore_engine::decide::purge::Traces;
use lore_engine::log::{Pool, SegmentWriter};
use lore_engine::text::counted;
use lore_engine::{Code, Error, Result};
use serde::Serialize;
use serde_json::json;

use super::Appended;
use super::history::{LogEntry, events};
use super::sync::{attachments, settings};
use super::vault::Vault;
use crate::collect::unreadable;
use crate::context::Context;

/// Lists where this copy has written backups, so that a purge can reach them.
const BACKUPS: &str = ".lore/backups.json";

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Format {
    /// Everything, in the form that `log import` reads
    Segment,
    /// One line of JSON for each transaction, for audits
    Jsonl,
}

#[derive(Serialize)]
pub(crate) struct Exported {
    pub transactions: u64,
}

#[derive(Serialize)]
pub(crate) struct Imported {
    /// How many were new to this vault.
    pub transactions: usize,
    /// False if part of the file was damaged or missing. What was whole is kept.
    pub complete: bool,
}

/// Output must not land among the vault's own files, where it would be taken for pages or overwrite the log.
fn refuse_inside_vault(vault: &Vault, output: &Path) -> Result<()> {
    let absolute = std::path::absolute(output).unwrap_or_default();
    let real = absolute
        .ancestors()
        .find_map(|known| Some(dunce::canonicalize(known).ok()?.join(absolute.strip_prefix(known).ok()?)));
    let is_ours = |real: &Path| {
        ["wiki", "raw", "log", "schema", ".lore"].iter().any(|own| real.starts_with(vault.disk.path(own)))
    };
    match real.filter(|real| is_ours(real)) {
        Some(_) => Err(Error::invalid(
            format!("{} is among the vault's own files", output.display()),
            "Choose a place outside them",
        )),
        None => Ok(()),
    }
}

pub(crate) fn refuse_unless_new_folder(vault: &Vault, output: &Path) -> Result<()> {
    refuse_inside_vault(vault, output)?;
    match output.exists() && output.read_dir().map_or(true, |mut entries| entries.next().is_some()) {
        true => {
            Err(Error::invalid(format!("{} exists and is not an empty folder", output.display()), "Name a new folder"))
        }
        false => Ok(()),
    }
}

pub(crate) fn export(context: &Context, path: &Path, format: Format) -> Result<Exported> {
    let mut vault = Vault::open(context)?;
    refuse_inside_vault(&vault, path)?;
    if path.exists() && !may_be_replaced(path) {
        return Err(Error::invalid(
            format!("{} exists and is not an earlier export", path.display()),
            "Choose another name",
        ));
    }
    if matches!(format, Format::Segment) {
        attachments::take_in_dropped(&mut vault)?;
        vault.commit()?;
    }
    write_file(&vault, path, format)?;
    let (mut known, place) = (known_backups(&vault)?, dunce::canonicalize(path).unwrap_or(path.into()));
    known.retain(|other| *other != place && other.exists());
    known.push(place);
    // A name that is not Unicode cannot be listed, and is then one of the copies that a purge only warns of.
    if let Ok(list) = serde_json::to_vec(&known) {
        vault.disk.write_durably(BACKUPS, &list)?;
    }
    Ok(Exported { transactions: vault.log.len() })
}

/// An earlier backup is replaced only by a whole one, which keeps its permissions.
fn write_file(vault: &Vault, path: &Path, format: Format) -> Result<()> {
    let (partial, failed) = (path.with_added_extension("partial"), |error| Error::storage("write", path, &error));
    let written = (|| {
        fs::create_dir_all(path.parent().unwrap_or(Path::new("."))).map_err(failed)?;
        let mut file = BufWriter::new(File::create(&partial).map_err(failed)?);
        // Not every file system has permissions.
        let _ = fs::metadata(path).and_then(|old| file.get_ref().set_permissions(old.permissions()));
        write(vault, format, |bytes| file.write_all(bytes).map_err(failed))?;
        file.flush().and_then(|()| file.get_ref().sync_all()).and_then(|()| fs::rename(&partial, path)).map_err(failed)
    })();
    written.inspect_err(|_| _ = fs::remove_file(&partial))
}

pub(super) fn known_backups(vault: &Vault) -> Result<Vec<PathBuf>> {
    Ok(vault.disk.read(BACKUPS)?.and_then(|list| serde_json::from_slice(&list).ok()).unwrap_or_default())
}

/// Writes again each backup that was made from here and holds what has been purged since. None loses anything else.
pub(super) fn renew_backups(vault: &Vault, traces: &Traces) -> Result<()> {
    for path in known_backups(vault)?.into_iter().filter(|path| may_be_replaced(path)) {
        let (Ok(bytes), mut pool) = (fs::read(&path), Pool::default()) else { continue };
        let renewed = if Pool::is_segment(&bytes) {
            pool.add(&bytes);
            if !(pool.is_within(&vault.log)? && pool.is_tainted(&vault.log)?) {
                continue;
            }
            write_file(vault, &path, Format::Segment)
        } else {
            let clean = traces.out_of_copy(&bytes);
            if clean == bytes {
                continue;
            }
            fs::write(&path, clean).map_err(|error| Error::storage("write", &path, &error))
        };
        vault.context.notice(match renewed {
            Ok(()) => format!("The backup {} is written again, without what was purged.", path.display()),
            Err(error) => format!("A backup still holds what was purged: {}.", error.cause),
        });
    }
    Ok(())
}

/// Only a plain file is opened, since reading a pipe would wait for ever.
fn may_be_replaced(path: &Path) -> bool {
    let mut start = Vec::new();
    path.is_file()
        && File::open(path).and_then(|file| file.take(16).read_to_end(&mut start)).is_ok()
        && (start.is_empty() || Pool::is_segment(&start) || start.starts_with(b"{\"actor\":"))
}

fn write(vault: &Vault, format: Format, mut emit: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    let log = &vault.log;
    if format == Format::Segment {
        let mut writer = SegmentWriter::new(emit);
        settings::for_backup(vault)?.iter().try_for_each(|(path, bytes)| writer.add_settings(path, bytes))?;
        return writer.add_all(log).and_then(|()| writer.flush());
    }
    for index in 0..log.len() {
        let transaction = log.arrived(index)?;
        let mut line = json!(LogEntry::of(log, log.entry(transaction.id)?)?);
        (line["header"], line["events"]) = (json!(transaction.header), events(&transaction)?.into());
        emit(format!("{line}\n").as_bytes())?;
    }
    Ok(())
}

pub(crate) fn import(context: &Context, path: &Path) -> Result<Appended<Imported>> {
    let (mut bytes, failed) = (Vec::new(), |error| Error { code: Code::InvalidArgument, ..unreadable(path, &error) });
    // It is opened once, since it may be a pipe.
    let mut file = File::open(path).map_err(failed)?;
    (&file).take(16).read_to_end(&mut bytes).map_err(failed)?;
    let not_an_export = || {
        Error::invalid(
            format!("{} holds no transaction in segment form", path.display()),
            "Give a file made by `lore log export`, without --format jsonl",
        )
    };
    if !Pool::is_segment(&bytes) {
        return Err(not_an_export());
    }
    file.read_to_end(&mut bytes).map_err(failed)?;
    let mut pool = Pool::default();
    let is_intact = pool.add(&bytes);
    drop(bytes);

    let mut vault = Vault::open(context)?;
    let intake = vault.take_in(&pool)?;
    if intake.newer > 0 {
        return Err(Error::newer_format(path.display()));
    }
    if intake.held.is_empty() {
        return Err(match (intake.unrelated, intake.incomplete) {
            (0, 0) => not_an_export(),
            (0, _) => Error::invalid(
                format!("{} is damaged, or follows transactions that this vault lacks", path.display()),
                "Import a whole export",
            ),
            _ => Error::new(
                Code::Conflict,
                format!("{} is the log of another vault", path.display()),
                "Import it into a new vault, made by `lore init`",
            ),
        });
    }
    settings::restore(&vault, &pool.settings)?;
    attachments::keep_both(&mut vault, &intake.added)?;
    let transaction = vault.merge(&intake)?.or(intake.added.last().copied());
    vault.log.commit()?;
    vault.refresh()?;
    let left_out = intake.incomplete + intake.unrelated + intake.ill_formed;
    let complete = is_intact && left_out == 0;
    if !complete {
        let whole = counted(intake.held.len(), "transaction");
        context.notice(format!(
            "{} is damaged or cut short. Only {whole} could be read; import a whole copy for the rest.",
            path.display()
        ));
    }
    Ok(Appended { reply: Imported { transactions: intake.added.len(), complete }, transaction })
}
