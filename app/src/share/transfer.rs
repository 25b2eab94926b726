//! `log export` and `log import`: backups, and restoring them.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use lore_engine::log::Pool;
use lore_engine::text::counted;
use lore_engine::{Code, Error, Result, VaultLog};
use serde::Serialize;
use serde_json::json;

use super::sync::{attachments, settings};
use crate::collect::unreadable;
use crate::context::Context;
use crate::find::history::{LogEntry, events};
use crate::reply::Appended;
use crate::vault::Writer;
use crate::vault::backups::{self, Emit, may_be_replaced};
use crate::vault::outputs::refuse_inside_vault;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ExportFormat {
    /// Everything, in the form that `log import` reads
    Segment,
    /// One line of JSON for each transaction, for audits
    Jsonl,
}

#[derive(Serialize)]
pub struct Exported {
    pub transactions: u64,
}

#[derive(Serialize)]
pub struct Imported {
    /// How many were new to this vault.
    pub transactions: usize,
    /// False if part of the file was damaged or missing. What was whole is kept.
    pub complete: bool,
}

pub fn export(context: &Context, path: &Path, format: ExportFormat) -> Result<Exported> {
    let mut vault = Writer::open(context)?;
    refuse_inside_vault(&vault, path)?;
    if path.exists() && !may_be_replaced(path) {
        return Err(Error::invalid(
            format!("{} exists and is not an earlier export", path.display()),
            "Choose another name",
        ));
    }
    match format {
        ExportFormat::Segment => {
            attachments::take_in_dropped(&mut vault)?;
            vault.commit()?;
            backups::write_log(&vault, path)?;
        }
        ExportFormat::Jsonl => backups::write_file(path, |emit| write_lines(&vault.log, emit))?,
    }
    backups::note(&vault, path)?;
    Ok(Exported { transactions: vault.log.len() })
}

fn write_lines(log: &VaultLog, emit: Emit) -> Result<()> {
    for index in 0..log.len() {
        let transaction = log.arrived(index)?;
        let mut line = json!(LogEntry::of(log, log.entry(transaction.id)?)?);
        (line["header"], line["events"]) = (json!(transaction.header), events(log, &transaction)?.into());
        emit(format!("{line}\n").as_bytes())?;
    }
    Ok(())
}

pub fn import(context: &Context, path: &Path) -> Result<Appended<Imported>> {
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

    let mut vault = Writer::open(context)?;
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
