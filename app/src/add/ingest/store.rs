//! Stages each source's transaction, and keeps the count of what an ingest has done.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;

use lore_decide::compile::{self, Change, Run};
use lore_decide::ingest::{self, Contributed, Contribution};
use lore_decide::sources::{self, Collected};
use lore_engine::events::{Outcome, PageId, VaultEvent};
use lore_engine::log::{Draft, Stamp};
use lore_engine::profile::Profile;
use lore_engine::provenance::{self, PageChange};
use lore_engine::text::Glossary;
use lore_engine::{Hash, Result, RunId, SourceId, TransactionKind, VaultDraft};

use super::links::Linker;
use super::note_links::NoteLinks;
use super::plan::Planned;
use super::read::File;
use super::stamps::{Stamps, stamp_of};
use super::{Ingested, OnProgress, Options, Storing};
use crate::collect::{FoundInput, LeftOut};
use crate::context::Context;
use crate::context::clock::{random_id, random_number};
use crate::vault::{Snapshot, Unwritten, Writer};

/// What a compiler made of a file.
pub(super) struct Compiled {
    pub own: Change,
    pub shared: Vec<Change>,
    pub model: Option<String>,
}

pub(super) struct Ingestion<'a, 'p> {
    pub context: &'a Context,
    pub reply: Ingested,
    /// The sources whose files were read.
    pub found: HashSet<SourceId>,
    /// The last transaction that was staged.
    pub last: Option<Hash>,
    /// What has become of each page, from before the ingest until now.
    pub pages: BTreeMap<PageId, PageChange>,
    /// A plan stages everything in one snapshot.
    pub planned: Option<Planned<'a>>,
    /// Those of the files that are being read now.
    pub options: Options,
    /// Each file's stamp from before it was read, and its source if it is one.
    files: HashMap<PathBuf, (Option<u64>, Option<SourceId>)>,
    /// The source of each address, by the address that is stored for it.
    pub addresses: BTreeMap<String, SourceId>,
    /// The first transaction that was staged.
    pub first: Option<Hash>,
    pub note_links: NoteLinks,
    unwritten: Option<Unwritten>,
    batch: u64,
    progress: OnProgress<'p>,
    done: usize,
    total: usize,
}

impl<'a, 'p> Ingestion<'a, 'p> {
    pub(super) fn new(
        context: &'a Context,
        reply: Ingested,
        mode: Storing,
        progress: OnProgress<'p>,
        total: usize,
    ) -> Result<Self> {
        progress(0, total);
        Ok(Self {
            context,
            planned: (mode == Storing::Plan).then(|| Planned::open(context, &reply.root)).transpose()?,
            reply,
            found: HashSet::new(),
            unwritten: None,
            batch: random_number()?,
            last: None,
            pages: BTreeMap::new(),
            progress,
            done: 0,
            total,
            options: Options::default(),
            files: HashMap::new(),
            addresses: BTreeMap::new(),
            first: None,
            note_links: NoteLinks::default(),
        })
    }

    pub(super) fn read<T>(&self, read: impl FnOnce(&Snapshot) -> Result<T>) -> Result<T> {
        match &self.planned {
            Some(planned) => read(&planned.vault),
            None => read(&Snapshot::open_at(self.context, &self.reply.root)?),
        }
    }

    /// For a read that follows a step. That has just looked for hand edits, and the next one will again.
    pub(super) fn read_committed<T>(&self, read: impl FnOnce(&Snapshot) -> Result<T>) -> Result<T> {
        match &self.planned {
            Some(planned) => read(&planned.vault),
            None => read(&Snapshot::as_committed(self.context, &self.reply.root)?),
        }
    }

    /// Lets `work` stage something. A plan keeps it in memory; otherwise it is committed, under the lock.
    pub(super) fn step<T>(&mut self, work: impl FnOnce(&mut Self, &mut Snapshot) -> Result<T>) -> Result<T> {
        self.step_of_many(false, work)
    }

    /// If another step follows at once, that one writes this one's files.
    pub(super) fn step_of_many<T>(
        &mut self,
        is_followed: bool,
        work: impl FnOnce(&mut Self, &mut Snapshot) -> Result<T>,
    ) -> Result<T> {
        self.context.refuse_if_stopped()?;
        if let Some(mut planned) = self.planned.take() {
            let done = work(self, &mut planned.vault);
            self.planned = Some(planned);
            return done;
        }
        if self.last.is_some() {
            // Commands that queued behind the last commit get their turn.
            std::thread::sleep(std::time::Duration::from_millis(2));
        }
        let (context, root) = (self.context, self.reply.root.clone());
        let (mut vault, done) = match self.unwritten.take() {
            Some(unwritten) => Writer::open_while_writing(context, &root, unwritten, |vault| work(self, vault))?,
            None => Writer::open_at(context, &root)
                .and_then(|mut vault| work(self, &mut vault).map(|done| (vault, done)))?,
        };
        match is_followed {
            true => self.unwritten = Some(vault.commit_only_the_log()?),
            false => vault.commit()?,
        }
        Ok(done)
    }

    fn advance(&mut self) {
        self.done += 1;
        (self.progress)(self.done, self.total);
    }

    pub(super) fn note_stamp(&mut self, found: &FoundInput) {
        self.files.extend(found.path.clone().map(|path| (path.clone(), (stamp_of(&path), None))));
    }

    /// The file will be read again, even if it does not change.
    pub(super) fn forget_stamp(&mut self, found: &FoundInput) {
        if let Some((stamp, _)) = found.path.as_ref().and_then(|path| self.files.get_mut(path)) {
            *stamp = None;
        }
    }

    pub(super) fn note_source(&mut self, found: &FoundInput, source: &SourceId, uri: &str) {
        match found.path.as_ref().and_then(|path| self.files.get_mut(path)) {
            Some((_, known)) => *known = Some(source.clone()),
            None => _ = self.addresses.insert(uri.into(), source.clone()),
        }
    }

    pub(super) fn source_at(&self, path: &PathBuf) -> Option<&SourceId> {
        self.files.get(path)?.1.as_ref()
    }

    /// Adds the stamps of the files that are dealt with.
    pub(super) fn add_stamps(&self, stamps: &mut Stamps) {
        stamps.fetched.extend(self.addresses.values().cloned());
        for (path, (stamp, source)) in &self.files {
            // Its going would not show in the count of stamps.
            stamps.is_settled &= stamp.is_some();
            stamps.read.extend(source.clone().map(|source| (path.clone(), source)));
            if source.is_some() { &mut stamps.sources } else { &mut stamps.others }.extend(*stamp);
        }
    }

    pub(super) fn skip(&mut self, found: &FoundInput, reason: impl Into<String>) {
        self.reply.skipped.push(LeftOut { input: found.input.clone(), reason: reason.into() });
        if let Some((_, source)) = found.path.as_ref().and_then(|path| self.files.get_mut(path)) {
            *source = None;
        }
        self.advance();
    }

    pub(super) fn fail(&mut self, found: &FoundInput, reason: String) {
        self.reply.failed.push(LeftOut { input: found.input.clone(), reason });
        self.forget_stamp(found);
        self.advance();
    }

    pub(super) fn leave_unchanged(&mut self) {
        self.reply.unchanged += 1;
        self.count_source();
    }

    pub(super) fn count_source(&mut self) {
        self.reply.sources += 1;
        self.advance();
    }

    pub(super) fn stamp(&self, vault: &Snapshot) -> Result<Stamp> {
        Ok(Stamp { batch: Some(self.batch), ..vault.stamp()? })
    }

    /// Stages what `write` makes of `file`, given the path of its page. If that is refused, the file is listed.
    pub(super) fn store(
        &mut self,
        vault: &mut Snapshot,
        profile: &Profile,
        mut file: File,
        linker: &mut Linker,
        write: impl FnOnce(&File, &str) -> Compiled,
    ) -> Result<()> {
        let stamp = self.stamp(vault)?;
        if file.is_unchanged && !was_only_quoted(vault, &file)? {
            return Ok(());
        }
        let replaces = self.options.replaces.clone().filter(|_| !file.is_unchanged);
        let mut contribution = contribution(vault, &file, replaces, write)?;
        let own = &mut contribution.own;
        own.concept.body += &self.note_links.section(vault, &file, &own.target.path)?;
        let collected = std::mem::take(&mut file.collected);
        let (draft, Contributed { errors, awaited }) =
            decide(vault, profile, &file, collected, contribution, linker.glossary, stamp)?;
        if !errors.is_empty() {
            if !file.is_unchanged {
                self.fail(&file.found, errors.join("; "));
            }
            return Ok(());
        }
        linker.await_pages(awaited);
        for event in &draft.events {
            if let VaultEvent::RunApplied(run) = event {
                self.reply.runs.push(run.run.clone());
            }
        }
        let removes = draft.events.iter().filter_map(VaultEvent::outcome).any(|outcome| outcome.revision.is_none());
        let id = self.stage(vault, draft)?;
        if removes && let Some(unlinking) = ingest::unlink_gone(&vault.log, id, self.stamp(vault)?)? {
            self.stage(vault, unlinking)?;
        }
        if !file.is_unchanged {
            self.count_source();
        }
        Ok(())
    }

    pub(super) fn stage(&mut self, vault: &mut Snapshot, draft: VaultDraft) -> Result<Hash> {
        for Outcome { page, path, revision, .. } in draft.events.iter().filter_map(VaultEvent::outcome) {
            let before = match self.pages.remove(page) {
                Some(earlier) => earlier.before,
                None => vault.log.page_head(*page)?.and_then(|now| Some((now.path, now.revision?.text))),
            };
            let after = revision.as_ref().map(|revision| (path.clone(), revision.text));
            self.pages.extend((before != after).then_some((*page, PageChange { page: *page, before, after })));
        }
        let id = vault.stage(draft)?;
        (self.first, self.last) = (self.first.or(Some(id)), Some(id));
        Ok(id)
    }

    pub(super) fn link_older_pages(&mut self, vault: &mut Snapshot, linker: &mut Linker) -> Result<()> {
        if let Some(links) = linker.weave(vault, self.stamp(vault)?)? {
            self.stage(vault, links)?;
        }
        Ok(())
    }

    pub(super) fn link_notes(&mut self, vault: &mut Snapshot) -> Result<()> {
        let stamp = self.stamp(vault)?;
        if let Some(links) = self.note_links.weave(vault, stamp)? {
            self.stage(vault, links)?;
        }
        Ok(())
    }

    pub(super) fn count_pages(&mut self) {
        for change in self.pages.values().filter(|change| change.before != change.after) {
            match (&change.before, &change.after) {
                (None, _) => self.reply.pages_created += 1,
                (_, None) => self.reply.pages_removed += 1,
                _ => self.reply.pages_updated += 1,
            }
        }
    }
}

/// Whether an unchanged file may be stored again: no model wrote its pages, and it is as it was when it was read.
fn was_only_quoted(vault: &Snapshot, file: &File) -> Result<bool> {
    let (log, source) = (&vault.log, vault.log.source(&file.source)?);
    Ok(source.is_some_and(|source| source.is_active() && source.latest().snapshot == file.snapshot)
        && ingest::last_ingested(log, &file.source)?.is_some_and(|run| run.model.is_none())
        && provenance::page_of_source(log, &file.source)?.is_some())
}

pub(super) fn contribution(
    vault: &Snapshot,
    file: &File,
    replaces: Option<SourceId>,
    write: impl FnOnce(&File, &str) -> Compiled,
) -> Result<Contribution> {
    let own_page = provenance::page_of_source(&vault.log, &file.source)?;
    let path = match &own_page {
        Some(page) => page.path.clone(),
        None => compile::unused_path(&vault.log, &file.page_paths(), |path| vault.disk.path(path).exists())?,
    };
    let Compiled { own, shared, model } = write(file, &path);
    Ok(Contribution { summary: format!("Ingested {}", file.found.name), own, own_page, shared, model, replaces })
}

/// The transaction that stores `file` with what it gives the wiki.
pub(super) fn decide(
    vault: &Snapshot,
    profile: &Profile,
    file: &File,
    collected: Collected,
    mut contribution: Contribution,
    glossary: &Glossary,
    stamp: Stamp,
) -> Result<(VaultDraft, Contributed)> {
    let mut draft = Draft::new(stamp, TransactionKind::Ingest, "");
    let capture = sources::capture_as(&vault.log, &file.source, file.snapshot.clone(), collected, &mut draft)?.capture;
    file.project
        .iter()
        .try_for_each(|project| sources::assign(&vault.log, &file.source, project.as_deref(), &mut draft))?;
    contribution.own.concept.resource = Some(vault.context.without_home(&capture.uri));
    let run = Run::at_once(&vault.log, RunId::new(random_id("run")?), capture.source, capture.snapshot, &draft)?;
    let is_blocked = |path: &str| vault.disk.path(path).exists();
    let mut contributed =
        ingest::contribute(&vault.log, profile, &run, contribution, glossary, is_blocked, &mut draft)?;
    for outcome in draft.events.iter().filter_map(VaultEvent::outcome) {
        contributed.errors.extend(vault.obstacle_on_disk(&outcome.path)?);
    }
    Ok((draft, contributed))
}
