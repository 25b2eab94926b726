//! `import` of another wiki's folder. Importing it again brings in what has changed there.

mod earlier;

use std::path::Path;

use lore_decide::import::{Importer, Placed, is_page};
use lore_decide::{canvas, merge};
use lore_engine::events::{Attachment, DeviceEvent, VaultEvent};
use lore_engine::hand_edit::refusal;
use lore_engine::log::Draft;
use lore_engine::text::{counted, names};
use lore_engine::{Error, Hash, MAX_SOURCE_BYTES, Result, TransactionKind, VaultDraft, VaultLog};
use serde::Serialize;

use self::earlier::Brought;
use crate::collect::{self, FoundInput, Gates, LeftOut};
use crate::context::Context;
use crate::reply::Appended;
use crate::vault::Writer;

/// One transaction is held in memory whole.
const MAX_IMPORT_BYTES: u64 = 2 << 30;

#[derive(Default, Serialize)]
pub struct ImportedWiki {
    pub pages: usize,
    pub attachments: usize,
    pub renamed: Vec<Renamed>,
    pub skipped: Vec<LeftOut>,
    /// The paths of the pages and attachments that an earlier import made, and this one changed.
    pub updated: Vec<String>,
    /// The paths of those whose files have left the folder. They stay in the wiki.
    pub missing: Vec<String>,
}

#[derive(Serialize)]
pub struct Renamed {
    pub from: String,
    pub to: String,
}

pub fn import(context: &Context, folder: &Path) -> Result<Appended<ImportedWiki>> {
    let (gates, real) = (Gates::of(context, &context.find_vault()?, false)?, collect::real_path(folder)?);
    if !real.is_dir() {
        return Err(Error::invalid(
            format!("{} is not a folder", folder.display()),
            "Give the folder that holds the wiki",
        ));
    }
    let listed = collect::expand_whole(folder, &gates)?;
    let sizes = listed.found.iter().filter_map(|found| found.path.as_ref()?.metadata().ok()).map(|file| file.len());
    if sizes.filter(|size| *size <= MAX_SOURCE_BYTES as u64).sum::<u64>() > MAX_IMPORT_BYTES {
        return Err(Error::invalid(
            format!("{} holds more than the limit of 2 GiB", folder.display()),
            "Leave large attachments out with a .loreignore",
        ));
    }
    let (mut reply, mut files) = (ImportedWiki { skipped: listed.skipped, ..ImportedWiki::default() }, Vec::new());
    for FoundInput { path, input, name, .. } in listed.found {
        let read = collect::read_limited(&path.unwrap_or_default(), MAX_SOURCE_BYTES).map_err(|error| error.cause);
        let refused = |bytes: &[u8]| match is_page(&name, bytes) {
            true => refusal(bytes, ""),
            false => gates.refuse_secret_bytes(bytes, "it").err().map(|error| error.cause),
        };
        match read.and_then(|bytes| refused(&bytes).map_or(Ok(bytes), Err)) {
            Ok(bytes) => files.push((input, name, bytes)),
            Err(reason) => reply.skipped.push(LeftOut { input, reason }),
        }
    }
    // A file whose name is fine keeps it, even if another's is mended into the same.
    files.sort_by_key(|(_, name, _)| name.contains(|c| "<>:\"\\|?*".contains(c)));

    let mut vault = Writer::open(context)?;
    let mut draft = Draft::new(vault.stamp()?, TransactionKind::Import, "");
    let mut importer = Importer::new(&vault.log, vault.disk.walk("wiki")?.into_iter().map(|(path, _)| path))?;
    let mut earlier =
        earlier::of(&vault, &real, &files.iter().map(|(_, name, bytes)| (name.as_str(), &bytes[..])).collect())?;
    for (input, name, bytes) in files {
        if let Some(brought) = earlier.remove(&name) {
            match update(&vault.log, &importer, brought, bytes, &mut draft)? {
                Ok(path) => reply.updated.push(path),
                Err(reason) => reply.skipped.push(LeftOut { input, reason }),
            }
            continue;
        }
        match importer.add(&name, bytes, &mut draft)? {
            Placed::AlreadyAt(path) => {
                reply.skipped.push(LeftOut { input, reason: format!("it is in the wiki already, as {path}") })
            }
            Placed::At(to) => {
                *if names::is_markdown(&to) { &mut reply.pages } else { &mut reply.attachments } += 1;
                if to != format!("wiki/{name}") {
                    reply.renamed.push(Renamed { from: name, to });
                }
            }
        }
    }
    for (_, brought) in
        earlier.iter().filter(|(name, _)| !canvas::is_its_page(name) && collect::is_gone(&real.join(name)))
    {
        reply.missing.extend(path_now(&vault.log, brought)?);
    }
    let count = reply.pages + reply.updated.iter().filter(|path| names::is_markdown(path)).count();
    draft.summary =
        format!("Imported {} from {}", counted(count, "page"), real.file_name().unwrap_or_default().display());
    let transaction = (!draft.events.is_empty()).then(|| vault.stage(draft)).transpose()?;
    if let Some(transaction) = transaction {
        // What was edited here meanwhile is merged with it.
        if let Some(merged) = (!reply.updated.is_empty())
            .then(|| merge::merge(&vault.log, &[transaction], vault.stamp()?))
            .transpose()?
            .flatten()
        {
            vault.stage(merged)?;
        }
        let mut noted = Draft::new(vault.stamp()?, TransactionKind::Follow, "Noted where an import came from");
        noted.events.push(DeviceEvent::Imported { transaction, folder: real.to_string_lossy().into() });
        vault.stage_here(noted)?;
        vault.commit()?;
    }
    vault.close_after_writing(count)?;
    Ok(Appended { reply, transaction })
}

/// `None` if it has been deleted here.
fn path_now(log: &VaultLog, brought: &Brought) -> Result<Option<String>> {
    match brought {
        Brought::Page(page, _) => Ok(log.home_of(*page)?.listing().map(|listing| listing.path)),
        Brought::Attachment(file) => Ok(log.attachment(&file.path)?.map(|_| file.path.clone())),
    }
}

/// The path that changes, or why none does.
fn update(
    log: &VaultLog,
    importer: &Importer,
    brought: Brought,
    bytes: Vec<u8>,
    draft: &mut VaultDraft,
) -> Result<Result<String, String>> {
    let Some(path) = path_now(log, &brought)? else {
        return Ok(Err("it was imported before, and has been deleted here since".into()));
    };
    let content = Some(Hash::of(&bytes));
    match brought {
        Brought::Page(page, imported) if imported.content != content => {
            importer.update_page(page, &imported, &bytes, draft)?
        }
        Brought::Attachment(file) if file.content != content => {
            if log.attachment(&path)? != file.content {
                return Ok(Err(format!("it has changed both there and here, so {path} stays as it is")));
            }
            canvas::describe(log, &path, Some(&bytes), draft)?;
            draft.add_blob(bytes);
            draft.events.push(VaultEvent::FileAttached(Attachment { content, ..file }));
        }
        _ => return Ok(Err(format!("it is in the wiki already, as {path}"))),
    }
    Ok(Ok(path))
}
