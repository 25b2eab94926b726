//! `import` of another wiki's folder, and `export` of this one as an OKF bundle.

use std::collections::BTreeSet;
use std::path::Path;

use lore_engine::decide::capture::refusal;
use lore_engine::decide::import::{self, Importer, Placed, is_page};
use lore_engine::decide::sources::MAX_SOURCE_BYTES;
use lore_engine::log::Draft;
use lore_engine::text::{counted, names};
use lore_engine::{Error, Result, page};
use lore_projections::disk::Disk;
use lore_projections::files;
use lore_projections::links::Follower;
use serde::Serialize;

use super::Appended;
use super::transfer::refuse_unless_new_folder;
use super::vault::Vault;
use crate::collect::{self, Found, Gates, LeftOut};
use crate::context::Context;

/// One transaction is held in memory whole.
const MAX_IMPORT_BYTES: u64 = 2 << 30;

#[derive(Default, Serialize)]
pub(crate) struct ImportedWiki {
    pub pages: usize,
    pub attachments: usize,
    pub renamed: Vec<Renamed>,
    pub skipped: Vec<LeftOut>,
}

#[derive(Serialize)]
pub(crate) struct Renamed {
    pub from: String,
    pub to: String,
}

#[derive(Serialize)]
pub(crate) struct ExportedWiki {
    pub pages: usize,
    pub attachments: usize,
}

pub(crate) fn import(context: &Context, folder: &Path) -> Result<Appended<ImportedWiki>> {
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
    for Found { path, input, name } in listed.found {
        let read = collect::read_limited(&path.unwrap_or_default(), MAX_SOURCE_BYTES).map_err(|error| error.cause);
        let refused = |bytes: &[u8]| match is_page(&name) {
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

    let mut vault = Vault::open(context)?;
    let mut draft = Draft::new(vault.stamp()?, import::KIND, "");
    let mut importer = Importer::new(&vault.log, vault.disk.walk("wiki")?.into_iter().map(|(path, _)| path))?;
    for (input, name, bytes) in files {
        match importer.add(&name, bytes, &mut draft)? {
            Placed::AlreadyAt(path) => {
                reply.skipped.push(LeftOut { input, reason: format!("it is in the wiki already, as {path}") })
            }
            Placed::At(to) => {
                *if is_page(&name) { &mut reply.pages } else { &mut reply.attachments } += 1;
                reply.renamed.extend((to != format!("wiki/{name}")).then_some(Renamed { from: name, to }));
            }
        }
    }
    draft.summary =
        format!("Imported {} from {}", counted(reply.pages, "page"), real.file_name().unwrap_or_default().display());
    let transaction = (!draft.events.is_empty()).then(|| vault.append(draft)).transpose()?;
    vault.close_after_writing(reply.pages)?;
    Ok(Appended { reply, transaction })
}

pub(crate) fn export(context: &Context, folder: &Path) -> Result<ExportedWiki> {
    let vault = Vault::open(context)?;
    refuse_unless_new_folder(&vault, folder)?;
    let (log, bundle) = (&vault.log, Disk::new(folder));
    let write = |path: &str, bytes: &[u8]| bundle.write(&path["wiki/".len()..], bytes);
    let (mut follower, listings) = (Follower::new(log, &vault.disk), log.listings()?);
    for listing in &listings {
        let Some(revision) = log.page(listing.id)?.and_then(|page| page.revision) else { continue };
        let mut failure = Ok(());
        let text = page::standard(
            &listing.path,
            &log.text(revision.text)?,
            |resource| context.without_home(resource),
            |link| follower.locate(&listing.path, link).map_err(|error| failure = Err(error)).ok().flatten(),
        );
        failure.and_then(|()| write(&listing.path, text.as_bytes()))?;
    }
    let paths: BTreeSet<String> = listings.iter().map(|listing| listing.path.clone()).collect();
    files::generated_files(log, &paths)?.iter().try_for_each(|(path, text)| write(path, text.as_bytes()))?;
    // From the disk, which also has the pictures that people added by hand.
    let attachments: Vec<_> = vault
        .disk
        .walk("wiki")?
        .into_iter()
        .filter(|(path, file)| file.is_file() && !names::is_markdown(path))
        .collect();
    attachments.iter().try_for_each(|(path, _)| write(path, &vault.disk.read(path)?.unwrap_or_default()))?;
    Ok(ExportedWiki { pages: listings.len(), attachments: attachments.len() })
}
