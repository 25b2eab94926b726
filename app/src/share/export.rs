//! `export`: the wiki as a bundle that other tools read.

use std::collections::BTreeSet;
use std::path::Path;

use lore_engine::text::names;
use lore_engine::{Result, page};
use lore_projections::disk::Disk;
use lore_projections::files;
use lore_projections::links::Follower;
use serde::Serialize;

use crate::context::Context;
use crate::vault::Snapshot;
use crate::vault::outputs::refuse_unless_new_folder;

#[derive(Serialize)]
pub struct ExportedWiki {
    pub pages: usize,
    pub attachments: usize,
}

pub fn export(context: &Context, folder: &Path) -> Result<ExportedWiki> {
    let vault = Snapshot::open(context)?;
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
            &revision.fields,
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
