//! Stages what the log gives for a push, and checks it. Nothing on the remote is replaced that the log does not explain.

use std::collections::{BTreeMap, BTreeSet};

use lore_engine::events::VaultEvent;
use lore_engine::hand_edit::HandEdit;
use lore_engine::log::{Event, Origin};
use lore_engine::text::{counted, names, one_line, shorten};
use lore_engine::{Code, Error, Hash, Result, SourceId, TransactionKind, secrets};
use lore_projections::files::{Scan, edits_elsewhere, objection, source_of};
use lore_projections::reports::{Audit, Depth, Severity};
use lore_projections::segments::FOLDER;
use serde_json::json;

use super::incoming::{self, Exchange};
use super::{KNOWLEDGE, Owner, SETTINGS, too_large};
use crate::git::{FileChange, Git};
use crate::look_after::health;
use crate::vault::{Snapshot, Writer};

const ALLOW: &str = "Remove it with `lore purge`, or pass --allow-sensitive to push it";

pub(super) struct Outgoing {
    /// From the remote's tip to the index.
    pub changes: Vec<FileChange>,
    /// Files that are not staged as they are on the disk.
    pub withheld: Vec<String>,
}

pub(super) fn stage(vault: &mut Writer, git: &Git, tip: Option<&str>, exchange: &mut Exchange) -> Result<Outgoing> {
    let staged = add(vault, git, tip)?;
    let (known, written) = (vault.log.len(), vault.files_written);
    if let Some(tip) = tip.filter(|_| !exchange.has_no_log) {
        take_edits(vault, git, tip, &staged.changes, exchange)?;
    }
    take_attachments(vault, &staged.changes)?;
    let sources: BTreeSet<SourceId> =
        staged.changes.iter().filter_map(|change| source_of(&change.path)).map(SourceId::new).collect();
    if vault.log.len() > known {
        vault.commit()?;
        exchange
            .unshared
            .extend((known..vault.log.len()).map(|index| Ok(vault.log.header(index)?.0)).collect::<Result<Vec<_>>>()?);
    }
    vault.with_files(|files, log| files.check_sources(log, sources))?;
    if (known, written) == (vault.log.len(), vault.files_written) { Ok(staged) } else { add(vault, git, tip) }
}

fn add(vault: &mut Writer, git: &Git, tip: Option<&str>) -> Result<Outgoing> {
    vault.with_segments(|segments| segments.share())?;
    let (present, absent): (Vec<&str>, Vec<&str>) =
        SETTINGS.into_iter().chain(KNOWLEDGE).partition(|top| vault.disk.path(top).exists());
    let not_dot_names = [":(exclude)*/.*".to_owned()];
    git.add(&present.into_iter().map(String::from).chain(not_dot_names).collect::<Vec<_>>())?;
    git.set_entries(&absent.into_iter().map(|path| (path.to_owned(), None)).collect::<Vec<_>>())?;
    let mut changes = git.staged_changes(tip)?;
    // Git takes a folder with a repository of its own, as an editor's plugin makes, for a submodule with no files.
    let is_submodule = |change: &&FileChange| {
        let is_other = change.new.as_ref().is_some_and(|entry| !entry.is_file());
        is_other && Owner::of(&change.path) == Owner::Log && !vault.disk.path(&change.path).is_symlink()
    };
    for folder in changes.iter().filter(is_submodule).map(|change| change.path.clone()).collect::<Vec<_>>() {
        git.set_entries(&[(folder.clone(), None)])?;
        git.add_files(&Vec::from_iter(vault.disk.walk(&folder)?.into_iter().map(|(path, _)| path)))?;
        changes = git.staged_changes(tip)?;
    }
    // A file that the log has not taken in, or could not write, goes as the log has it.
    let unsettled =
        vault.findings.iter().filter(|finding| ["uncaptured_file", "unwritten_page"].contains(&finding.code));
    let mut corrected = BTreeMap::new();
    for path in unsettled.map(|finding| &finding.path) {
        let content = vault.log.listing_at(path)?.map(|listing| listing.content).or(vault.log.attachment(path)?);
        corrected.insert(path.clone(), content.map(|content| git.store(&vault.log.blob(content)?)).transpose()?);
    }
    let too_large = too_large::left_out(&vault.disk)?;
    for change in changes.iter().filter(|change| Owner::of(&change.path) == Owner::Log) {
        let path = &change.path;
        let is_stray = match &change.new {
            None => false,
            Some(_) if too_large.contains(path) => true,
            Some(entry) if !entry.is_file() => true,
            Some(_) if path.starts_with(FOLDER) => !vault.with_segments(|segments| segments.is_known(path))?,
            Some(_) if source_of(path).is_some() => !vault.with_files(|files, _| files.has_written(path))?,
            Some(_) if is_new_attachment(vault, change)? => {
                let reason = objection(&vault.log, path, &vault.disk.read(path)?.unwrap_or_default())?;
                reason.inspect(|reason| vault.context.notice(format!("{path} is not synced: {reason}."))).is_some()
            }
            Some(_) => false,
        };
        if is_stray {
            corrected.entry(path.clone()).or_insert(change.old.clone().filter(|_| path.starts_with(FOLDER)));
        }
    }
    if corrected.is_empty() {
        return Ok(Outgoing { changes, withheld: Vec::new() });
    }
    let withheld = corrected.keys().cloned().collect();
    git.set_entries(&Vec::from_iter(corrected))?;
    Ok(Outgoing { changes: git.staged_changes(tip)?, withheld })
}

/// Stages, as hand edits, what people did to the remote's `wiki/`.
fn take_edits(vault: &mut Writer, git: &Git, tip: &str, changes: &[FileChange], exchange: &mut Exchange) -> Result<()> {
    let differing: Vec<_> = changes
        .iter()
        .filter(|change| names::stays_in_wiki(&change.path) && !names::is_generated(&change.path))
        .collect();
    let contents = git.contents(differing.iter().map(|change| change.old.as_ref()))?;
    let files = differing.iter().map(|change| change.path.clone()).zip(contents).collect();
    let Scan { edits, held, lost, .. } = edits_elsewhere(&vault.log, files, &exchange.unshared)?;
    if let Some(segment) = exchange.damaged.as_ref().filter(|_| !edits.is_empty()) {
        return Err(incoming::damaged(&format!("{segment} is damaged")));
    }
    for file in held {
        vault
            .context
            .notice(format!("The remote's {} is left out, as {}. Git history keeps it.", file.path, file.reason));
    }
    if lost > 0 {
        vault.context.notice(format!(
            "Restored {} that the remote had lost. To remove pages, use `lore wiki delete`.",
            counted(lost, "page")
        ));
    }
    let mut by_author: BTreeMap<String, Vec<HandEdit>> = BTreeMap::new();
    for edit in edits {
        by_author.entry(shorten(&one_line(&git.author(tip, &edit.path)?), 100)).or_default().push(edit);
    }
    exchange.has_news |= !by_author.is_empty();
    by_author.iter().try_for_each(|(author, edits)| vault.stage_edits(edits, &format!("human:{author}")))
}

fn is_new_attachment(vault: &Writer, FileChange { path, old, new }: &FileChange) -> Result<bool> {
    let is_new_file = old.is_none() && new.is_some() && names::stays_in_wiki(path) && !names::is_markdown(path);
    Ok(is_new_file && vault.log.attachment(path)?.is_none())
}

/// Pictures and the like that were dropped into `wiki/` enter the log now, so that every device has them.
fn take_attachments(vault: &mut Writer, changes: &[FileChange]) -> Result<()> {
    let mut edits = Vec::new();
    for change in changes {
        if is_new_attachment(vault, change)? {
            edits.push(HandEdit::new(None, change.path.clone(), vault.disk.read(&change.path)?));
        }
    }
    vault.stage_own_edits(&edits)
}

/// Refuses to push a secret, a false quote or a broken setting. What came in with the remote's own blocks nothing.
/// Pages and attachments met the gate on their way into the log. A source may have been let in for this device alone.
pub(super) fn check(
    vault: &mut Writer,
    staged: &Outgoing,
    exchange: &Exchange,
    allow_sensitive: bool,
) -> Result<Audit> {
    let settings = staged.changes.iter().map(|change| &change.path).filter(|path| Owner::of(path) == Owner::Settings);
    let mut ours: BTreeSet<String> = settings.cloned().collect();
    for path in ours.iter().filter(|path| !allow_sensitive && vault.disk.path(path).is_file()) {
        secrets::refuse(vault.disk.read(path)?.unwrap_or_default(), path, "Remove it, or pass --allow-sensitive")?;
    }
    for id in BTreeSet::from_iter(&exchange.unshared) {
        let Some(transaction) = vault.log.position(*id)?.map(|_| vault.log.transaction(*id)).transpose()? else {
            continue;
        };
        let events = transaction.body.events.iter().filter(|_| transaction.body.origin != Origin::Settlement);
        ours.extend(events.filter_map(VaultEvent::outcome).map(|outcome| outcome.path.clone()));
        if !allow_sensitive {
            refuse_secret_sources(vault, [*id])?;
        }
    }

    let audit = health::audited(vault, Depth::QuotesOf(&ours))?;
    let findings = audit.validation.diagnostics.iter().chain(&audit.diagnostics);
    match findings.into_iter().find(|finding| finding.severity == Severity::Error && ours.contains(&finding.path)) {
        None => Ok(audit),
        Some(fault) => {
            let cause =
                format!("nothing was pushed, because of {}: {}", fault.path, fault.message.trim_end_matches('.'));
            Err(Error::new(Code::ValidationFailed, cause, "`lore audit` lists all that is wrong")
                .with_details(json!(audit)))
        }
    }
}

pub(super) fn refuse_secret_sources(vault: &Snapshot, transactions: impl IntoIterator<Item = Hash>) -> Result<()> {
    for id in transactions {
        let transaction = vault.log.transaction(id)?;
        for event in transaction.body.events.iter().filter(|_| transaction.body.kind != TransactionKind::Remember) {
            let VaultEvent::SourceCaptured(capture) = event else { continue };
            let what = format!("source {}", capture.source);
            secrets::refuse(
                format!("{} {}", capture.title, capture.uri),
                &format!("the title or address of {what}"),
                ALLOW,
            )?;
            for blob in BTreeSet::from_iter(event.blobs()) {
                secrets::refuse_in_file(&vault.log.blob(blob)?, &what, ALLOW)?;
            }
        }
    }
    Ok(())
}
