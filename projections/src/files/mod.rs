//! `wiki/` and `raw/`. No file is overwritten or removed unless the log has its bytes, or it is first set aside.

mod elsewhere;
mod generated;
mod glance;
mod manifest;
mod raw;
mod renames;
mod saving;
mod scan;
mod splice;
mod suspects;
mod tally;
mod tree;
pub mod vouching;

use std::collections::{BTreeSet, HashMap, HashSet};

pub use elsewhere::edits_elsewhere;
pub use glance::Glance;
use lore_engine::events::{PageId, VaultEvent};
use lore_engine::log::{Cursor, Table};
use lore_engine::state::{Listing, RevisionRef};
use lore_engine::text::names;
use lore_engine::{Code, Hash, Result, SourceId, VaultLog};
pub use raw::{record_hashes, source_of};
pub use scan::{Held, Scan, objection};
pub use tree::{Difference, export, generated_files, in_memory};

use self::manifest::{MANIFEST, Seen, Written};
use self::saving::Saving;
use self::tally::{TALLY, Tally};
use self::tree::Content;
use crate::disk::{Disk, MANY_FILES};
use crate::segments::Segments;
use crate::{Cache, Projection, Touched, both};

const NAME: &str = "files";
/// Paths whose write had to wait: for a hand edit to be recorded, or for another program to let go.
const DEFERRED: Table<String> = Table::new(b'd');

/// What a catch-up did, beyond the expected.
#[derive(Debug, Default)]
pub struct Report {
    pub files_written: usize,
    /// Generated or raw files that were missing or edited, each with where the edited one now is.
    pub restored: Vec<(String, Option<String>)>,
    /// Pages that could not be written yet, each with the cause.
    pub postponed: Vec<(String, String)>,
}

pub struct Files<'a> {
    disk: &'a Disk,
    cache: &'a mut Cache,
    /// Paths under `wiki/` to look at again, though no new transaction names them.
    dirty: BTreeSet<String>,
    saving: Saving<'a>,
    pub report: Report,
}

/// The transactions that the files may not reflect yet. `None` if there is no manifest to tell.
struct Unprojected(Option<HashSet<Hash>>);

impl Unprojected {
    /// The revisions, of pages that were ever at `path`, that a crash or a `git pull` could have left there.
    fn revisions(&self, log: &VaultLog, path: &str, written: Option<&Written>) -> Result<Vec<(PageId, RevisionRef)>> {
        let base = written
            .and_then(|written| written.page)
            .map(|(_, transaction)| log.position(transaction))
            .transpose()?
            .flatten();
        let is_unprojected = |revision: &RevisionRef| {
            base.is_some_and(|base| revision.at > base)
                || self.0.as_ref().is_none_or(|new| new.contains(&revision.at.id))
        };
        let mut found = Vec::new();
        for page in log.pages_ever_at(path)? {
            found.extend(log.revisions(page)?.into_iter().filter(is_unprojected).map(|revision| (page, revision)));
        }
        Ok(found)
    }

    /// The versions of an attachment that its file may still show. Any other of its earlier versions was put back by a person.
    fn attachments(&self, log: &VaultLog, path: &str, written: Option<&Written>) -> Result<Vec<Hash>> {
        let current = log.attachment(path)?;
        let new = self.0.as_ref().filter(|_| written.is_some_and(|written| Some(written.content) == current));
        let versions = log.attachment_history(path)?.into_iter();
        Ok(versions.filter(|(id, _)| new.is_none_or(|new| new.contains(id))).filter_map(|(_, had)| had).collect())
    }
}

impl<'a> Files<'a> {
    pub fn new(disk: &'a Disk, cache: &'a mut Cache) -> Result<Self> {
        let dirty = cache.rows.scan(&DEFERRED, [])?.into_iter().collect();
        Ok(Self { disk, cache, dirty, saving: Saving::new(disk), report: Report::default() })
    }

    /// The segments over the same folder and cache, which must have a transaction before the files do.
    pub fn segments(&mut self) -> Segments<'_> {
        Segments::new(self.disk, self.cache)
    }

    fn unprojected(&self, log: &VaultLog) -> Result<Unprojected> {
        let ids = self.progress(log)?.map(|from| (from..log.len()).map(|index| Ok(log.header(index)?.0)).collect());
        Ok(Unprojected(ids.transpose()?))
    }

    /// A manifest of another log, such as one that was restored from a backup, may name files that this log lacks.
    fn forget_foreign_manifest(&mut self, log: &VaultLog) -> Result<()> {
        if self.progress(log)?.is_none() {
            self.cache.rows.clear(&MANIFEST)?;
            self.cache.rows.put(&TALLY, [], &Tally::default())?;
        }
        Ok(())
    }

    /// Restores any file under `raw/` that is missing or was edited.
    pub fn check_raw(&mut self, log: &VaultLog) -> Result<()> {
        self.check_sources(log, Touched::everything(log)?.sources)
    }

    /// Restores the files of these sources under `raw/`.
    pub fn check_sources(&mut self, log: &VaultLog, sources: BTreeSet<SourceId>) -> Result<()> {
        self.project(log, Touched { sources, ..Touched::default() })
    }

    /// Whether catching up would remove no page's file.
    pub fn only_gain(&self, log: &VaultLog) -> Result<bool> {
        let Some(from) = self.progress(log)? else { return Ok(false) };
        for path in Touched::since(log, from)?.paths {
            if log.listing_at(&path)?.is_none() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether the file at `path` is one that the log gave.
    pub fn has_written(&self, path: &str) -> Result<bool> {
        Ok(self.cache.rows.get(&MANIFEST, path)?.is_some())
    }

    fn project(&mut self, log: &VaultLog, mut touched: Touched) -> Result<()> {
        generated::check_renderer(log)?;
        touched.paths.append(&mut self.dirty);
        let mut outcomes = HashMap::new();
        for page in touched.pages.iter().filter_map(|page| log.page(*page).transpose()) {
            let page = page?;
            touched.paths.extend(page.paths().iter().cloned());
            outcomes.insert(page.id, page.at.id);
        }
        let generated = generated::affected_by(&touched.paths, self.progress(log)? != Some(log.len()));

        // Removals come first: on some file systems the old name and the new are one file.
        let mut pages = Vec::new();
        for path in touched.paths.iter().filter(|path| !names::is_generated(path)) {
            let shown = |Listing { id, content, .. }| {
                let outcome = outcomes.get(&id).map_or_else(|| log.known_page(id).map(|page| page.at.id), |at| Ok(*at));
                outcome.map(|outcome| (content, Some((id, outcome))))
            };
            let page = log.listing_at(path)?.map(shown).transpose()?;
            let attachment = if names::is_markdown(path) { None } else { log.attachment(path)? };
            pages.push((page.or(attachment.map(|content| (content, None))).unzip(), path));
        }
        pages.sort_by_key(|((content, _), _)| content.is_some());
        let (unprojected, mut changed) = (self.unprojected(log)?, Vec::new());
        for ((content, page), path) in pages {
            if self.place_authored(log, &unprojected, path, content, page.flatten())? {
                changed.push(path.clone());
            }
        }
        // Otherwise a power loss could bring back an older file, which would look like an edit.
        let root = self.disk.root();
        let (sync, derive) = (|| Disk::new(root).sync(&changed), || self.place_all_derived(log, &touched, generated));
        let (synced, derived) = if changed.len() > MANY_FILES { both(sync, derive) } else { (sync(), derive()) };
        synced.and(derived)?;
        self.cache.set_cursor(NAME, log.cursor()?)
    }

    fn place_all_derived(&mut self, log: &VaultLog, touched: &Touched, mut generated: Vec<String>) -> Result<()> {
        let mut news = None;
        for source in &touched.sources {
            // A new source needs all its files, so the transactions are read only for an older one.
            if news.is_none()
                && let Some(from) = touched.since
                && self.has_written(&raw::latest(source))?
            {
                news = Some(raw::News::since(log, from)?);
            }
            self.place_source(log, source, news.as_ref())?;
        }
        // Deepest first, so that a folder goes with its index.
        while let Some(path) = generated.pop() {
            let text = match self.spliced_index(log, &path, touched)? {
                None => generated::render(log, &path)?,
                spliced => spliced,
            };
            self.place_derived(log, &path, text.map(Content::Text))?;
        }
        Ok(())
    }

    fn place_source(&mut self, log: &VaultLog, source: &SourceId, news: Option<&raw::News>) -> Result<()> {
        let added = news.map(|news| news.files_added_to(log, source)).transpose()?.flatten();
        let is_all = added.is_none();
        let wanted = added.map_or_else(|| raw::files(log, source), Ok)?;
        if is_all {
            let paths: HashSet<&String> = wanted.iter().map(|(path, _)| path).collect();
            for old in self.cache.rows.scan(&MANIFEST, raw::folder(source) + "/")? {
                if !paths.contains(&old.path) {
                    self.place_derived(log, &old.path, None)?;
                }
            }
        }
        wanted.into_iter().try_for_each(|(path, content)| self.place_derived(log, &path, Some(content)))
    }

    /// Brings a page or an attachment up to date, unless it holds an edit. Returns whether the disk changed.
    fn place_authored(
        &mut self,
        log: &VaultLog,
        unprojected: &Unprojected,
        path: &str,
        wanted: Option<Hash>,
        page: Option<(PageId, Hash)>,
    ) -> Result<bool> {
        let written = self.cache.rows.get(&MANIFEST, path)?;

        let mut attempt = || -> Result<Option<bool>> {
            let seen = Seen::at(self.disk, path, written.as_ref())?;
            let found = seen.as_ref().map(|seen| seen.content);
            let is_ours = match &seen {
                Some(seen)
                    if found != wanted && written.as_ref().is_none_or(|written| written.content != seen.content) =>
                {
                    let known = unprojected.revisions(log, path, written.as_ref())?;
                    known.iter().any(|(_, revision)| revision.content == found)
                        || seen.predates_purge(log)?
                        || log.ever_attached(path, seen.content)?
                        || (seen.is_blank && (wanted.is_some() || written.is_some()))
                }
                _ => true,
            };
            // To replace a file that is open would send the rest of its save nowhere.
            if !is_ours
                || (found != wanted
                    && seen.as_ref().is_some_and(|seen| seen.bytes.is_some())
                    && self.saving.is_being_written(path))
            {
                return Ok(None);
            }
            let changes = found != wanted;
            let seen = if changes { self.put(log, path, wanted.map(Content::Blob))? } else { seen };
            self.record(path, seen, page, written.as_ref())?;
            Ok(Some(changes))
        };
        let outcome = match attempt() {
            Err(error) if matches!(error.code, Code::StorageError | Code::PathEscapesVault) => {
                self.report.postponed.push((path.into(), error.to_string()));
                None
            }
            outcome => outcome?,
        };
        // A stranger's file where nothing of ours belongs is the scan's business.
        match (outcome.is_none() && (wanted.is_some() || written.is_some()), self.cache.rows.get(&DEFERRED, path)?) {
            (true, None) => self.cache.rows.put(&DEFERRED, path, &path.to_owned())?,
            (false, Some(_)) => self.cache.rows.remove(&DEFERRED, path),
            _ => {}
        }
        Ok(outcome == Some(true))
    }

    /// Brings a raw or generated file up to date. An edited one is set aside.
    fn place_derived(&mut self, log: &VaultLog, path: &str, wanted: Option<Content>) -> Result<()> {
        let written = self.cache.rows.get(&MANIFEST, path)?;
        if wanted.is_none() && written.is_none() {
            return Ok(());
        }
        let mut seen = Seen::at(self.disk, path, written.as_ref())?;
        if seen.as_ref().map(|seen| seen.content) != wanted.as_ref().map(Content::hash) {
            match (&seen, &written) {
                (Some(seen), _) if seen.predates_purge(log)? => {}
                (Some(seen), _)
                    if !seen.is_blank && written.as_ref().is_none_or(|written| written.content != seen.content) =>
                {
                    let aside = self.disk.copy_aside(path)?;
                    // With no manifest, or after a pull, an index that lore wrote is more likely old than edited.
                    let is_someones = self.progress(log)?.is_some_and(|count| written.is_none() || count == log.len());
                    let is_news = is_someones || !names::is_generated(path);
                    if is_news {
                        self.report.restored.push((path.into(), Some(aside)));
                    }
                }
                (None | Some(Seen { is_blank: true, .. }), Some(_)) => self.report.restored.push((path.into(), None)),
                _ => {}
            }
            seen = self.put(log, path, wanted)?;
        }
        self.record(path, seen, None, written.as_ref())
    }

    fn put(&mut self, log: &VaultLog, path: &str, content: Option<Content>) -> Result<Option<Seen>> {
        let Some(content) = content else { return self.disk.remove(path).map(|()| None) };
        self.disk.write(path, &content.bytes(log)?)?;
        self.report.files_written += 1;
        Seen::just_written(self.disk, path, content.hash()).map(Some)
    }

    fn record(
        &mut self,
        path: &str,
        seen: Option<Seen>,
        page: Option<(PageId, Hash)>,
        before: Option<&Written>,
    ) -> Result<()> {
        let now = seen.map(|seen| Written { path: path.into(), content: seen.content, stamp: seen.stamp, page });
        if now.as_ref() == before { Ok(()) } else { self.set_written(path, now.as_ref()) }
    }
}

impl Projection<VaultEvent> for Files<'_> {
    fn cursor(&self) -> Result<Option<Cursor>> {
        self.cache.cursor(NAME)
    }

    /// The manifest outlasts a purge, since it is what tells the files with the old bytes from edits.
    fn progress(&self, log: &VaultLog) -> Result<Option<u64>> {
        let Some(mut cursor) = self.cursor()? else { return Ok(None) };
        cursor.purges = log.cursor()?.purges;
        Ok(log.has_passed(cursor)?.then_some(cursor.count))
    }

    fn catch_up(&mut self, log: &VaultLog) -> Result<()> {
        match self.progress(log)? {
            Some(_) if self.cursor()?.map(|cursor| cursor.purges) != Some(log.cursor()?.purges) => self.rebuild(log),
            Some(count) if count == log.len() && self.dirty.is_empty() => Ok(()),
            Some(count) => self.advance(log, count),
            None => self.rebuild(log),
        }
    }

    fn advance(&mut self, log: &VaultLog, from: u64) -> Result<()> {
        self.project(log, Touched::since(log, from)?)
    }

    /// Reads every file again, and writes those that differ from what the log gives.
    fn rebuild(&mut self, log: &VaultLog) -> Result<()> {
        self.forget_foreign_manifest(log)?;
        let mut touched = Touched::everything(log)?;
        touched.paths.extend(["wiki/index.md".into(), "wiki/log.md".into()]);
        for written in self.cache.rows.scan(&MANIFEST, [])? {
            match raw::source_of(&written.path) {
                Some(source) => touched.sources.insert(SourceId::new(source)),
                None => touched.paths.insert(written.path.clone()),
            };
            self.set_written(&written.path.clone(), Some(&Written { stamp: None, ..written }))?;
        }
        ["wiki/pages", "raw/sources"].into_iter().try_for_each(|folder| self.disk.make_folder(folder))?;
        self.project(log, touched)
    }
}
