//! Joins two copies of a vault that were migrated from Lore 0.6 apart, so that no text is doubled.

use std::collections::BTreeMap;

use lore_decide::migrate::drop_outgrown;
use lore_engine::log::Draft;
use lore_engine::text::{decode, names};
use lore_engine::{Result, TransactionKind};

use super::Commits;
use super::settings::format_in;
use crate::git::{FileChange, Git};
use crate::settings::VAULT_FORMAT;
use crate::vault::Snapshot;

/// The pages that changed on either side since a shared commit of Lore's: each as it was then, is here, and is there.
#[derive(Default)]
pub(super) struct Parted(Vec<(String, [String; 3])>);

impl Parted {
    /// To be taken before the logs are joined.
    pub(super) fn of(vault: &Snapshot, git: &Git, commits: &Commits, remote_changes: &[FileChange]) -> Result<Self> {
        let Some(base) = commits.base.as_ref().filter(|_| !remote_changes.is_empty()) else {
            return Ok(Self::default());
        };
        let settings =
            git.contents(git.files(base, &["lore.yaml"])?.iter().map(|(_, entry)| Some(entry)))?.pop().flatten();
        if format_in(settings.as_deref()).is_none_or(|format| format >= VAULT_FORMAT.into()) {
            return Ok(Self::default());
        }
        let local_changes = git.changes_on_disk(base, "wiki")?;
        let mut pages =
            BTreeMap::from_iter(local_changes.iter().map(|change| (&change.path, [&change.old, &change.old])));
        pages.extend(remote_changes.iter().map(|change| (&change.path, [&change.old, &change.new])));
        pages.retain(|path, [then, _]| then.is_some() && names::stays_in_wiki(path) && names::is_markdown(path));
        let contents = git.contents(pages.values().flatten().map(|entry| entry.as_ref()))?;
        let text = |bytes: &Option<Vec<u8>>| bytes.as_deref().and_then(decode).unwrap_or_default().into_owned();
        let mut parted = Vec::new();
        for (path, versions) in pages.into_keys().zip(contents.chunks(2)) {
            let here = vault.log.listing_at(path)?.map(|listing| vault.log.blob(listing.content)).transpose()?;
            parted.push((path.clone(), [text(&versions[0]), text(&here), text(&versions[1])]));
        }
        Ok(Self(parted))
    }

    pub(super) fn drop_outgrown(self, vault: &mut Snapshot) -> Result<()> {
        let mut draft = Draft::new(vault.stamp()?, TransactionKind::Migrate, "Joined two migrations");
        for (path, [then, here, there]) in &self.0 {
            drop_outgrown(&vault.log, path, then, [here, there], &mut draft)?;
        }
        if draft.events.is_empty() { Ok(()) } else { vault.stage(draft).map(drop) }
    }
}
