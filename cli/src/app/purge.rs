//! `purge`: the one command that removes bytes, here and, through sync, on every device.

use std::collections::BTreeSet;

use lore_engine::decide::purge::{self, Forms, Target};
use lore_engine::text::names;
use lore_engine::{Code, Error, Result, packed};
use lore_projections::segments;
use serde::Serialize;
use serde_json::json;

use super::vault::{EVENTS, Vault};
use super::{Appended, transfer};
use crate::context::Context;
use crate::convert::{Format, convert};

const IN_GIT: &str = "Git history still holds the old bytes, here and on the remote. To be rid of it, make a new, empty \
    remote, run `lore vault move <its url>` on each device, and delete the old one. Copies that were made elsewhere hold them too.";
const IN_COPIES: &str = "Copies of the vault, of its backups and of its exported pages still hold the old bytes, and so does any git history that it was committed to.";
const ROTATE: &str = "Files outside the vault are not touched, and the hashes that remain can confirm a guess. Treat a secret as \
    leaked, and rotate it.";

pub(crate) enum Subject {
    Secret(String),
    Source(String),
}

#[derive(Serialize)]
pub(crate) struct Purged {
    /// False for a preview.
    pub applied: bool,
    pub blobs: usize,
    /// As they are named afterwards.
    pub pages: Vec<String>,
    /// The same for attachments, and for the sources whose stored files lose bytes.
    pub attachments: Vec<String>,
    pub sources: BTreeSet<String>,
    /// Other sources with the same content, which stays for as long as one of them does.
    pub twins: Vec<String>,
    pub advice: String,
}

pub(crate) fn purge(context: &Context, subject: &Subject, applied: bool) -> Result<Appended<Purged>> {
    let mut vault = Vault::open(context)?;
    vault.refuse_if_newer()?;
    let (stamp, mut twins) = (vault.stamp()?, Vec::new());
    let staged = match subject {
        Subject::Secret(secret) => {
            let read_pdf = |bytes: &[u8]| {
                bytes
                    .starts_with(b"%PDF-")
                    .then(|| convert(Format::Pdf, bytes, context.timeout).ok())?
                    .map(|pdf| pdf.text)
            };
            purge::stage(&mut vault.log, Target::Secret(secret, &read_pdf), stamp)?
        }
        Subject::Source(id) => {
            let source = vault.log.find_source(id)?;
            for capture in &source.snapshots {
                let others = vault.log.sources_with(&capture.snapshot)?.into_iter();
                let others = others.filter(|other| other.id() != source.id() && !other.first().is_purged());
                twins.extend(others.map(|other| other.id().to_owned()));
            }
            purge::stage(&mut vault.log, Target::Source(&source), stamp)?
        }
    };
    let mut pages = Vec::new();
    for page in staged.pages {
        pages.extend(vault.log.page(page)?.map(|page| page.path));
    }
    for list in [&mut pages, &mut twins] {
        list.sort();
        list.dedup();
    }
    let masked = |path: &String| String::from_utf8_lossy(&vault.log.without_purged_secrets(path.as_bytes())).into();
    let attachments = staged.attachments.iter().map(masked).collect();
    if applied {
        vault.purged_secret = staged.secret;
        vault.log.commit()?;
        // A damaged segment cannot be searched, so it goes too.
        vault.take_in_segments(true)?;
        vault.refresh()?;
        if let Some(secret) = &vault.purged_secret {
            refuse_if_left(&vault, secret)?;
        }
    }
    let advice = format!("{} {ROTATE}", if vault.disk.metadata(".git")?.is_some() { IN_GIT } else { IN_COPIES });
    let reply = Purged { applied, blobs: staged.blobs, pages, attachments, sources: staged.sources, twins, advice };
    Ok(Appended { reply, transaction: applied.then_some(staged.transaction) })
}

/// Searches the whole vault again, trusting nothing that the purge has done.
fn refuse_if_left(vault: &Vault, secret: &Forms) -> Result<()> {
    let mut left: Vec<String> =
        secret.left_in(&vault.log)?.iter().map(|id| format!("transaction {}", id.short())).collect();
    let mut files = transfer::known_backups(vault)?;
    for top in vault.disk.root().read_dir().into_iter().flatten().flatten().filter(|top| top.file_name() != ".git") {
        // The log has just been read through, and its segments are checked against it.
        let is_the_logs =
            |path: &String| path == EVENTS || (names::folder(path) == segments::FOLDER && path.ends_with(".seg"));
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
