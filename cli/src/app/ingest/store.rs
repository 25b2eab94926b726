//! Stages each source's transaction, and keeps the count of what an ingest has done.

use std::collections::{BTreeMap, HashSet};

use lore_engine::decide::compile::{self, Change, Run};
use lore_engine::decide::ingest::{self, Contributed, Contribution};
use lore_engine::decide::sources::{self, Collected};
use lore_engine::events::{PageId, VaultEvent};
use lore_engine::log::{Draft, Stamp};
use lore_engine::profile::Profile;
use lore_engine::provenance::{PageChange, changes_of, unified_diff};
use lore_engine::text::Glossary;
use lore_engine::{Hash, Result, VaultDraft};

use super::Ingested;
use super::links::Linker;
use super::read::File;
use crate::app::Appended;
use crate::app::vault::Vault;
use crate::collect::{Found, LeftOut};
use crate::context::{Context, random_id, random_number};

/// What a compiler made of a file.
pub(super) struct Written {
    pub own: Change,
    pub shared: Vec<Change>,
    pub model: Option<String>,
}

pub(super) struct Ingestion<'a> {
    pub context: &'a Context,
    pub reply: Ingested,
    /// The sources whose files were read.
    pub found: HashSet<String>,
    batch: u64,
    last: Option<Hash>,
    /// What has become of each page, from before the ingest until now.
    pages: BTreeMap<PageId, PageChange>,
    progress: &'a dyn Fn(usize),
    done: usize,
}

impl<'a> Ingestion<'a> {
    pub(super) fn new(context: &'a Context, reply: Ingested, progress: &'a dyn Fn(usize)) -> Result<Self> {
        Ok(Self {
            context,
            reply,
            found: HashSet::new(),
            batch: random_number()?,
            last: None,
            pages: BTreeMap::new(),
            progress,
            done: 0,
        })
    }

    /// Any page may gain a link, so every hand edit is looked for.
    pub(super) fn open(&self) -> Result<Vault<'a>> {
        if self.last.is_some() {
            // Commands that queued behind the last commit get their turn.
            std::thread::sleep(std::time::Duration::from_millis(2));
        }
        Vault::open_at(self.context, &self.reply.root)
    }

    fn advance(&mut self) {
        self.done += 1;
        (self.progress)(self.done);
    }

    pub(super) fn skip(&mut self, found: &Found, reason: impl Into<String>) {
        self.reply.skipped.push(LeftOut { input: found.input.clone(), reason: reason.into() });
        self.advance();
    }

    pub(super) fn fail(&mut self, found: &Found, reason: String) {
        self.reply.failed.push(LeftOut { input: found.input.clone(), reason });
        self.advance();
    }

    pub(super) fn leave_unchanged(&mut self) {
        self.reply.sources += 1;
        self.reply.unchanged += 1;
        self.advance();
    }

    fn stamp(&self, vault: &Vault) -> Result<Stamp> {
        Ok(Stamp { batch: Some(self.batch), ..vault.stamp()? })
    }

    /// Stages what `write` makes of `file`, given the path of its page. If that is refused, the file is listed.
    pub(super) fn store(
        &mut self,
        vault: &mut Vault,
        profile: &Profile,
        mut file: File,
        linker: &mut Linker,
        write: impl FnOnce(&File, &str) -> Written,
    ) -> Result<()> {
        let stamp = self.stamp(vault)?;
        let contribution = contribution(vault, &file, write)?;
        let collected = std::mem::take(&mut file.collected);
        let (draft, Contributed { errors, awaited }) =
            decide(vault, profile, &file, collected, contribution, linker.glossary, stamp)?;
        if !errors.is_empty() {
            self.fail(&file.found, errors.join("; "));
            return Ok(());
        }
        linker.await_pages(awaited);
        for event in draft.events.iter().filter(|_| self.reply.applied) {
            if let VaultEvent::RunApplied(run) = event {
                self.reply.runs.push(run.run.clone());
            }
        }
        let removes = draft.events.iter().filter_map(VaultEvent::outcome).any(|outcome| outcome.revision.is_none());
        let id = self.stage(vault, draft)?;
        if removes {
            ingest::unlink_gone(&vault.log, id, self.stamp(vault)?)?
                .map(|draft| self.stage(vault, draft))
                .transpose()?;
        }
        self.reply.sources += 1;
        self.advance();
        Ok(())
    }

    fn stage(&mut self, vault: &mut Vault, draft: VaultDraft) -> Result<Hash> {
        let id = vault.stage(draft)?;
        for change in changes_of(&vault.log, id)? {
            let before = self.pages.remove(&change.page).map_or(change.before, |earlier| earlier.before);
            self.pages.insert(change.page, PageChange { before, ..change });
        }
        self.last = self.reply.applied.then_some(id);
        Ok(id)
    }

    /// Links older pages to the new ones, and commits what is staged. A preview only adds it to the diff.
    pub(super) fn conclude(&mut self, mut vault: Vault, linker: &mut Linker) -> Result<()> {
        linker.weave(&vault, self.stamp(&vault)?)?.map(|draft| self.stage(&mut vault, draft)).transpose()?;
        let Some(diff) = &mut self.reply.diff else { return vault.commit() };
        let mut changes: Vec<PageChange> = std::mem::take(&mut self.pages).into_values().collect();
        changes.sort_by(|a, b| a.path().cmp(b.path()));
        *diff += &unified_diff(&vault.log, &changes)?;
        self.count(changes);
        Ok(())
    }

    fn count(&mut self, changes: impl IntoIterator<Item = PageChange>) {
        for change in changes.into_iter().filter(|change| change.before != change.after) {
            *match (change.before, change.after) {
                (None, _) => &mut self.reply.pages_created,
                (_, None) => &mut self.reply.pages_removed,
                _ => &mut self.reply.pages_updated,
            } += 1;
        }
    }

    pub(super) fn finish(mut self) -> Appended<Ingested> {
        let changes = std::mem::take(&mut self.pages);
        self.count(changes.into_values());
        Appended { reply: self.reply, transaction: self.last }
    }
}

pub(super) fn contribution(
    vault: &Vault,
    file: &File,
    write: impl FnOnce(&File, &str) -> Written,
) -> Result<Contribution> {
    let own_page = compile::page_of_source(&vault.log, &file.source)?;
    let path = match &own_page {
        Some(page) => page.path.clone(),
        None => compile::unused_path(&vault.log, &file.page_paths(), |path| vault.disk.path(path).exists())?,
    };
    let Written { own, shared, model } = write(file, &path);
    Ok(Contribution { summary: format!("Ingested {}", file.found.name), own, own_page, shared, model })
}

/// The transaction that stores `file` with what it gives the wiki.
pub(super) fn decide(
    vault: &Vault,
    profile: &Profile,
    file: &File,
    collected: Collected,
    mut contribution: Contribution,
    glossary: &Glossary,
    stamp: Stamp,
) -> Result<(VaultDraft, Contributed)> {
    let mut draft = Draft::new(stamp, ingest::KIND, "");
    let capture = sources::capture(&vault.log, &file.source, collected, &mut draft)?.capture;
    contribution.own.concept.resource = Some(vault.context.without_home(&capture.uri));
    let run = Run::at_once(&vault.log, random_id("run")?, capture.source, capture.snapshot, &draft)?;
    let is_blocked = |path: &str| vault.disk.path(path).exists();
    let mut contributed =
        ingest::contribute(&vault.log, profile, &run, contribution, glossary, is_blocked, &mut draft)?;
    for outcome in draft.events.iter().filter_map(VaultEvent::outcome) {
        contributed.errors.extend(vault.obstacle_on_disk(&outcome.path)?);
    }
    Ok((draft, contributed))
}
