//! Finds what people did to `wiki/`, and tells it from what a crash, a loss or a `git pull` left.

use std::collections::HashSet;

use lore_engine::events::PageId;
use lore_engine::hand_edit::{HandEdit, Saved, refusal, secret_refusal};
use lore_engine::log::Event;
use lore_engine::page::is_generated_listing;
use lore_engine::settle::free_path;
use lore_engine::state::RevisionRef;
use lore_engine::text::{decode, names};
use lore_engine::{Hash, MAX_SOURCE_BYTES, Result, VaultLog};

use super::manifest::{Seen, Written};
use super::renames::pair_renames;
use super::saving::{is_damage, original_of};
use super::suspects::Suspects;
use super::{Files, Glance, Unprojected, elsewhere, generated};
use crate::Projection;

/// With this many pages or more, losing over half of them at once is an accident, not an edit.
const LOSS_NEEDS_PAGES: usize = 20;

pub(super) fn is_loss(missing: usize, pages: usize) -> bool {
    pages >= LOSS_NEEDS_PAGES && missing * 2 > pages
}

/// Why a file may not enter the log, if it may not.
pub fn objection(log: &VaultLog, path: &str, bytes: &[u8]) -> Result<Option<String>> {
    if bytes.len() > MAX_SOURCE_BYTES {
        return Ok(Some("it is larger than 100 MiB".into()));
    }
    if names::is_markdown(path) {
        if refusal(bytes, "").is_none() {
            return Ok(None);
        }
        // What the page says already has been let in.
        let known = log.page_at(path)?.and_then(|page| page.revision);
        return Ok(refusal(bytes, &known.map(|revision| log.text(revision.text)).transpose()?.unwrap_or_default()));
    }
    if log.refuse_purged(bytes, "").is_err() || log.holds_purged_secret(path.as_bytes()) {
        return Ok(Some("it holds text that was purged; remove that".into()));
    }
    Ok(secret_refusal(bytes))
}

/// A file that stays on disk, and out of the log, until a person mends it.
#[derive(Clone, Debug)]
pub struct Held {
    pub path: String,
    pub reason: String,
}

impl Held {
    fn unfinished(path: String) -> Self {
        Self { path, reason: "it is still being saved".into() }
    }
}

#[derive(Default)]
pub struct Scan {
    pub edits: Vec<HandEdit>,
    pub held: Vec<Held>,
    /// How many pages were lost, and will be restored.
    pub lost: usize,
    /// The pages whose files are damaged, and will be restored.
    damaged: Vec<String>,
    /// Generated files where none was written: a syncer's conflicted copies, and the index of a folder that was moved.
    strays: Vec<String>,
    /// The files that the edits were read from, for [`Files::give_way`].
    read: Vec<Written>,
}

impl Scan {
    /// Forgets the edits that are only the files of the transactions that arrived at `from` or later. A writer that was
    /// at work during the scan may have written those.
    pub fn forget_written_since(&mut self, log: &VaultLog, from: u64) -> Result<()> {
        let (mut paths, mut contents) = (HashSet::new(), HashSet::new());
        for index in from..log.len() {
            let transaction = log.arrived(index)?;
            let entry = log.entry(transaction.id)?;
            paths.extend(entry.paths.into_iter().chain(entry.attachments));
            contents.extend(transaction.body.events.iter().flat_map(Event::blobs));
        }
        self.edits.retain(|edit| {
            !(paths.contains(&edit.path) && edit.bytes.as_ref().is_none_or(|bytes| contents.contains(&Hash::of(bytes))))
        });
        self.held.retain(|held| !paths.contains(&held.path));
        Ok(())
    }
}

impl Files<'_> {
    /// Writes nothing to the disk. `glance` is one that this command has just taken.
    pub fn scan(&mut self, log: &VaultLog, glance: Option<Glance>) -> Result<Scan> {
        self.forget_foreign_manifest(log)?;
        let unprojected = self.unprojected(log)?;
        let mut suspects = self.suspects(&glance.map_or_else(|| Glance::take(self.disk), Ok)?)?;
        let mut gone = suspects.manifest.keys().filter(|path| !suspects.files.contains_key(*path));
        if gone.any(|path| self.saving.pause_for(names::folder(path))) {
            suspects = self.suspects(&Glance::take(self.disk)?)?;
        }
        let Suspects { files, mut manifest, page_count } = suspects;
        let mut scan = Scan::default();
        for (path, is_file) in files {
            let written = manifest.remove(&path);
            match (names::is_generated(&path), is_file) {
                (_, true) if !names::is_markdown(&path) => {
                    self.look_at_attachment(log, &unprojected, path, written, &mut scan)?
                }
                (_, false) if !names::is_markdown(&path) => {}
                (true, true)
                    if written.is_none() && names::folder(&path) != "wiki" && self.adopt(log, &path, &mut scan)? => {}
                (true, _) if written.is_some() || generated::render(log, &path)?.is_some() => {
                    _ = self.dirty.insert(path)
                }
                (true, _) => {
                    scan.held.push(Held { path, reason: "its name is reserved for generated files; rename it".into() })
                }
                (_, false) => {
                    scan.held.push(Held { path, reason: "it is a link or a device; put the file itself there".into() })
                }
                _ => self.look_at(log, &unprojected, path, written, &mut scan)?,
            }
        }

        let (mut missing, mut missing_files) = (Vec::new(), Vec::new());
        for Written { path, page, content, .. } in manifest.into_values() {
            self.disk.refuse_links(&path)?;
            let shows_there = log.listing_at(&path)?.map(|listing| listing.id);
            match page.filter(|(page, _)| shows_there == Some(*page)) {
                Some((page, transaction)) => {
                    missing.extend(log.revision_ref(page, transaction)?.map(|base| (path, page, base)))
                }
                None if log.attachment(&path)? == Some(content) => missing_files.push(path),
                None => _ = self.dirty.insert(path),
            }
        }
        pair_renames(log, &mut missing, &mut scan.edits)?;
        let pages = missing.extract_if(.., |(path, ..)| self.saving.has_stand_in(path)).map(|(path, ..)| path);
        scan.held.extend(
            pages.chain(missing_files.extract_if(.., |path| self.saving.has_stand_in(path))).map(Held::unfinished),
        );
        if self.disk.metadata("wiki")?.is_none() || is_loss(missing.len(), page_count) {
            scan.lost = missing.len();
            self.dirty.extend(missing.into_iter().map(|(path, ..)| path).chain(missing_files));
        } else {
            scan.edits
                .extend(missing.into_iter().map(|(path, page, base)| HandEdit::new(Some((page, base)), path, None)));
            scan.edits.extend(missing_files.into_iter().map(|path| HandEdit::new(None, path, None)));
        }
        // A page's own file goes before its conflicted copies, and was in the same conflict.
        let copies: Vec<_> = scan.edits.extract_if(.., |edit| edit.saved == Saved::InConflict).collect();
        // Two files can both descend from one page. The second starts a page of its own.
        let mut edited = HashSet::new();
        scan.edits.retain_mut(|edit| {
            edit.base.take_if(|(page, _)| !edited.insert(*page));
            if edit.bytes.is_some() && copies.iter().any(|copy| copy.path == edit.path) {
                edit.saved = Saved::InConflict;
            }
            edit.base.is_some() || edit.bytes.is_some() || !names::is_markdown(&edit.path)
        });
        scan.edits.extend(copies);
        // The index of a folder that was moved is ours again once its pages are recorded there.
        let folders: HashSet<&str> = scan
            .edits
            .iter()
            .filter(|edit| edit.bytes.is_some() && names::is_markdown(&edit.path))
            .flat_map(|edit| names::folders_above(&edit.path))
            .collect();
        let moved_along = |Held { path, .. }: &Held| {
            let is_a_listing = |bytes: Vec<u8>| decode(&bytes).is_some_and(|text| is_generated_listing(&text));
            let folder = names::folder(path);
            *path == generated::index_of(folder)
                && folders.contains(folder)
                && self.disk.metadata(path).is_ok_and(|file| file.is_some_and(|file| file.is_file()))
                && self.disk.read(path).is_ok_and(|bytes| bytes.is_some_and(is_a_listing))
        };
        scan.strays.extend(scan.held.extract_if(.., |held| moved_along(held)).map(|held| held.path));
        Ok(scan)
    }

    /// Whether `scan` has left nothing for a writer to do.
    pub fn are_in_step(&self, log: &VaultLog, scan: &Scan) -> Result<bool> {
        let found_nothing = scan.edits.is_empty() && scan.read.is_empty() && scan.strays.is_empty();
        Ok(found_nothing && self.reflect(log)?)
    }

    /// Whether all of `log` has been written, and the stored manifest says so.
    pub fn reflect(&self, log: &VaultLog) -> Result<bool> {
        Ok(self.dirty.is_empty() && self.cache.is_as_stored() && self.cursor()? == Some(log.cursor()?))
    }

    /// Keeps the files of `scan` that will not enter the log. Returns the damaged pages, each with its copy's path.
    pub fn set_aside(&self, scan: &Scan) -> Result<Vec<(String, String)>> {
        scan.strays.iter().try_for_each(|path| self.disk.move_aside(path).map(drop))?;
        scan.damaged.iter().map(|path| Ok((path.clone(), self.disk.copy_aside(path)?))).collect()
    }

    /// Lets the next catch-up replace the files of `scan`, once all that counts of them is in the log.
    pub fn give_way(&mut self, scan: &Scan) -> Result<()> {
        for written in &scan.read {
            self.set_written(&written.path, Some(written))?;
            self.dirty.insert(written.path.clone());
        }
        Ok(())
    }

    /// A person's own note with the name of a generated file becomes a page beside it. Returns whether it is one.
    fn adopt(&mut self, log: &VaultLog, path: &str, scan: &mut Scan) -> Result<bool> {
        let Some(bytes) = self.disk.read(path)? else { return Ok(false) };
        let is_a_note = decode(&bytes).is_some_and(|text| !is_generated_listing(&text));
        if !is_a_note || self.saving.is_being_written(path) || objection(log, path, &bytes)?.is_some() {
            return Ok(false);
        }
        let wanted = format!("{}-page.md", names::without_extension(path));
        let free = free_path(&wanted, |path| Ok(log.pages_like(path)?.is_empty() && !self.disk.path(path).exists()))?;
        scan.edits.push(HandEdit::new(None, free, Some(bytes)));
        scan.strays.push(path.into());
        self.dirty.insert(path.into());
        Ok(true)
    }

    /// Only an attachment that the log has is followed. Other files are the user's own business.
    fn look_at_attachment(
        &mut self,
        log: &VaultLog,
        unprojected: &Unprojected,
        path: String,
        written: Option<Written>,
        scan: &mut Scan,
    ) -> Result<()> {
        let Some(current) = log.attachment(&path)?.or(written.as_ref().map(|written| written.content)) else {
            return Ok(());
        };
        let Some(Seen { content, is_blank, bytes, .. }) = Seen::at(self.disk, &path, None)? else { return Ok(()) };
        let is_stale = log.predates_purge(content, bytes.as_deref())?
            || unprojected.attachments(log, &path, written.as_ref())?.contains(&content);
        match bytes {
            _ if content == current || is_blank || is_stale => {
                self.dirty.insert(path);
            }
            _ if self.saving.is_being_written(&path) => scan.held.push(Held::unfinished(path)),
            bytes => match objection(log, &path, bytes.as_deref().unwrap_or_default())? {
                Some(reason) => scan.held.push(Held { path, reason }),
                None => scan.edits.push(HandEdit::new(None, path, bytes)),
            },
        }
        Ok(())
    }

    fn look_at(
        &mut self,
        log: &VaultLog,
        unprojected: &Unprojected,
        path: String,
        written: Option<Written>,
        scan: &mut Scan,
    ) -> Result<()> {
        let mut seen = Seen::at(self.disk, &path, None)?;
        if seen.as_ref().is_some_and(|seen| seen.is_blank) && written.is_some() && self.saving.pause_for(&path) {
            seen = Seen::at(self.disk, &path, None)?;
        }
        let Some(seen) = seen else { return Ok(()) };
        if let Some(written) = written.as_ref().filter(|written| written.content == seen.content) {
            return self.record(&path, Some(seen), written.page, Some(written));
        }
        let current = log.listing_at(&path)?;
        if self.saving.is_being_written(&path) {
            scan.held.push(Held::unfinished(path));
            return Ok(());
        }
        if let Some(original) = original_of(&path).filter(|_| current.is_none()) {
            return self.look_at_copy(log, path, original, seen, scan);
        }
        let is_lost = seen.is_blank && (written.is_some() || current.is_some());
        if is_lost || current.as_ref().is_some_and(|current| current.content == seen.content) {
            scan.lost += usize::from(is_lost && current.is_some_and(|current| current.content != seen.content));
            self.dirty.insert(path);
            return Ok(());
        }
        let mut bases = unprojected.revisions(log, &path, written.as_ref())?;
        if seen.predates_purge(log)? || bases.iter().any(|(_, revision)| revision.content == Some(seen.content)) {
            self.dirty.insert(path);
            return Ok(());
        }
        if elsewhere::is_git_merge(log, &bases, seen.bytes.as_deref().unwrap_or_default(), |_| true)? {
            self.record(&path, Some(seen), written.as_ref().and_then(|written| written.page), written.as_ref())?;
            self.dirty.insert(path);
            return Ok(());
        }
        let (read, bytes) = (seen.as_written(&path, written.as_ref()), seen.bytes.unwrap_or_default());
        if let Some(old) = current.as_ref().map(|current| log.blob(current.content)).transpose()? {
            if self.saving.is_half_written(&path, &bytes, &old) {
                scan.held.push(Held::unfinished(path));
                return Ok(());
            }
            if is_damage(&bytes, &old) {
                scan.damaged.push(path.clone());
                self.set_written(&path, Some(&read))?;
                self.dirty.insert(path);
                return Ok(());
            }
        }
        if let Some(reason) = objection(log, &path, &bytes)? {
            scan.held.push(Held { path, reason });
            return Ok(());
        }
        let is_older =
            written.as_ref().and_then(|written| written.stamp).is_some_and(|ours| ours.follows(self.disk, &path));
        let base = match (written.and_then(|written| written.page), current) {
            (Some((page, transaction)), _) => {
                bases.retain(|(other, _)| *other == page);
                bases.splice(..0, log.revision_ref(page, transaction)?.map(|base| (page, base)));
                closest(log, &bytes, bases, false)?
            }
            // With no manifest the file is taken to be the page. With one, it may be an unrelated new file.
            (None, Some(current)) => {
                closest(log, &bytes, Vec::from_iter(log.newest_revision(current.id)?), unprojected.0.is_some())?
            }
            (None, None) => None,
        };
        let saved = if is_older { Saved::BeforeOurs } else { Saved::AnyTime };
        scan.edits.push(HandEdit { base, path, bytes: Some(bytes), saved });
        scan.read.push(read);
        Ok(())
    }

    /// A syncer's conflicted copy is another version of its page, and not a page of its own.
    fn look_at_copy(
        &mut self,
        log: &VaultLog,
        path: String,
        original: String,
        seen: Seen,
        scan: &mut Scan,
    ) -> Result<()> {
        if names::is_generated(&original) {
            scan.strays.push(path);
            return Ok(());
        }
        let (read, is_purged) = (seen.as_written(&path, None), seen.predates_purge(log)?);
        let bytes = seen.bytes.unwrap_or_default();
        match objection(log, &original, &bytes)? {
            _ if is_purged => scan.read.push(read),
            Some(reason) => scan.held.push(Held { path, reason }),
            None => {
                scan.edits.push(HandEdit { base: None, path: original, bytes: Some(bytes), saved: Saved::InConflict });
                scan.read.push(read);
            }
        }
        Ok(())
    }
}

/// The revision that an edited file was most likely made from: the first of those that differ in the fewest lines.
fn closest(
    log: &VaultLog,
    bytes: &[u8],
    bases: Vec<(PageId, RevisionRef)>,
    may_be_new: bool,
) -> Result<Option<(PageId, RevisionRef)>> {
    if bases.len() == 1 && !may_be_new {
        return Ok(bases.into_iter().next());
    }
    let text = decode(bytes).unwrap_or_default();
    let lines: HashSet<&str> = text.lines().collect();
    let mut best = (if may_be_new { lines.len() } else { usize::MAX }, None);
    for base in bases {
        let Some(content) = base.1.content else { continue };
        let old = log.blob(content)?;
        let distance = lines.symmetric_difference(&decode(&old).unwrap_or_default().lines().collect()).count();
        best = if distance < best.0 { (distance, Some(base)) } else { best };
    }
    Ok(best.1)
}
