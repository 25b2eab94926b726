//! `purge`: the one command that removes bytes, here and, through sync, on every device.

use std::collections::BTreeSet;

use lore_convert::{Format, convert};
use lore_decide::purge::{self, Target};
use lore_engine::events::Capture;
use lore_engine::purge::Forms;
use lore_engine::{Code, Error, Hash, Result, SourceId, packed};
use lore_projections::segments::Which;
use serde::Serialize;
use serde_json::json;

use crate::context::Context;
use crate::reply::Appended;
use crate::vault::{Snapshot, Writer, backups, is_the_logs};

const IN_GIT: &str = "Git history still holds the old bytes, here and on the remote. To be rid of it, make a new, empty \
    remote, run `lore vault move <its url>` on each device, and delete the old one. Copies that were made elsewhere hold them too.";
const IN_COPIES: &str = "Copies of the vault, of its backups and of its exported pages still hold the old bytes, and so does any git history that it was committed to.";
const ROTATE: &str = "Files outside the vault are not touched, and the hashes that remain can confirm a guess. Treat a secret as \
    leaked, and rotate it.";

pub enum PurgeTarget {
    Secret(String),
    Source(String),
}

#[derive(Serialize)]
pub struct Purged {
    /// False for a preview.
    pub applied: bool,
    pub blobs: usize,
    /// As they are named afterwards.
    pub pages: BTreeSet<String>,
    /// These attachments, and the stored files of the sources below, lose bytes.
    pub attachments: Vec<String>,
    pub sources: BTreeSet<SourceId>,
    /// Other sources with the same content, which stays for as long as one of them does.
    pub twins: BTreeSet<SourceId>,
    pub advice: String,
}

pub fn purge(context: &Context, subject: &PurgeTarget, applied: bool) -> Result<Appended<Purged>> {
    if !applied {
        return Ok(Appended { reply: stage(&mut Snapshot::open(context)?, subject)?.0, transaction: None });
    }
    let mut vault = Writer::open(context)?;
    let (reply, transaction, secret) = stage(&mut vault, subject)?;
    vault.purged_secret = secret;
    vault.log.commit()?;
    // A damaged segment cannot be searched, so it goes too.
    vault.take_in_segments(Which::All).and_then(|()| vault.refresh()).map_err(|error| Error {
        cause: format!("the purge is in the log, but the files in .lore/ are not cleared yet: {}", error.cause),
        ..error
    })?;
    if let Some(secret) = &vault.purged_secret {
        refuse_if_left(&vault, secret)?;
    }
    Ok(Appended { reply: Purged { applied, ..reply }, transaction: Some(transaction) })
}

/// Also returns the purge's transaction, and the forms of its secret.
fn stage(vault: &mut Snapshot, subject: &PurgeTarget) -> Result<(Purged, Hash, Option<Forms>)> {
    let context = vault.context;
    vault.refuse_if_newer()?;
    let (stamp, mut twins) = (vault.stamp()?, BTreeSet::new());
    let staged = match subject {
        PurgeTarget::Secret(secret) => {
            let read_pdf = |bytes: &[u8]| {
                let format =
                    Format::of(bytes, "bin").filter(|format| ["pdf", "rtf", "eml"].contains(&format.name()))?;
                convert(format, bytes, context.timeout).ok().map(|read| read.text)
            };
            purge::stage(&mut vault.log, Target::Secret(secret, &read_pdf), stamp)?
        }
        PurgeTarget::Source(id) => {
            let source = vault.log.find_source(id)?;
            for capture in &source.snapshots {
                let others = vault.log.sources_with(&capture.snapshot)?.into_iter();
                let others = others.filter(|other| other.id() != source.id() && !other.first().is_purged());
                twins.extend(others.map(|other| other.id().to_owned()));
            }
            // The lines that a fact cites were stored for it alone.
            let mut cited = if source.first().kind == Capture::FACT { vault.log.sources()? } else { Vec::new() };
            let of_it = format!("#{}", source.id());
            cited.retain(|lines| lines.first().kind == Capture::CITED_LINES && lines.first().uri.ends_with(&of_it));
            let mut staged = purge::stage(&mut vault.log, Target::Source(&source), stamp)?;
            for lines in cited {
                let stamp = vault.stamp()?;
                let more = purge::stage(&mut vault.log, Target::Source(&lines), stamp)?;
                staged.blobs += more.blobs;
                staged.reach.sources.extend(more.reach.sources);
            }
            staged
        }
    };
    let mut pages = BTreeSet::new();
    for page in staged.reach.pages {
        pages.extend(vault.log.page(page)?.map(|page| page.path));
    }
    let masked = |path: &String| String::from_utf8_lossy(&vault.log.without_purged_secrets(path.as_bytes())).into();
    let attachments = staged.reach.attachments.iter().map(masked).collect();
    let advice = format!("{} {ROTATE}", if vault.disk.metadata(".git")?.is_some() { IN_GIT } else { IN_COPIES });
    let reply = Purged {
        applied: false,
        blobs: staged.blobs,
        pages,
        attachments,
        sources: staged.reach.sources,
        twins,
        advice,
    };
    Ok((reply, staged.transaction, staged.secret))
}

/// Searches the whole vault again, trusting nothing that the purge has done.
fn refuse_if_left(vault: &Writer, secret: &Forms) -> Result<()> {
    let mut left: Vec<String> =
        secret.left_in(&vault.log)?.iter().map(|id| format!("transaction {}", id.short())).collect();
    let mut files = backups::known(vault)?;
    for top in vault.disk.root().read_dir().into_iter().flatten().flatten().filter(|top| top.file_name() != ".git") {
        // The log has just been read through, and its segments are checked against it.
        let within = vault.disk.every_file(&top.file_name().to_string_lossy())?;
        files.extend(within.iter().filter(|path| !is_the_logs(path)).map(|path| vault.disk.path(path)));
        files.push(top.path());
    }
    for file in BTreeSet::from_iter(files).into_iter().filter(|file| file.is_file()) {
        let name = file.strip_prefix(vault.disk.root()).unwrap_or(&file).display().to_string();
        let bytes = std::fs::read(&file).map_err(|error| Error::storage("read", &file, &error))?;
        let shown = String::from_utf8_lossy(&vault.log.without_purged_secrets(name.as_bytes())).into_owned();
        if secret.are_in(&bytes) || secret.are_in(name.as_bytes()) {
            left.push(shown);
        } else if packed::is_opaque(&bytes) {
            vault.context.notice(format!("{shown} is packed in a way that lore cannot search. Look in it yourself."));
        }
    }
    if left.is_empty() {
        return Ok(());
    }
    let cause = format!("the purge is applied, but the secret is still in {}", left.join(", "));
    let next_step = "Take it out of those files, or purge a longer text that holds it; then run the command again";
    Err(Error::new(Code::ValidationFailed, cause, next_step).with_details(json!({"left_in": left})))
}
