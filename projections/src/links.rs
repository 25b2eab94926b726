//! The link graph. Edges are kept by name and resolved when read, since any new page can change where one leads.

use std::collections::{BTreeMap, BTreeSet};

use lore_engine::events::{Link, PageId, Syntax, VaultEvent};
use lore_engine::log::{Cursor, Table};
use lore_engine::state::{Page, key, link_keys, linked_path};
use lore_engine::text::names;
use lore_engine::{Result, VaultLog};

use crate::disk::Disk;
use crate::{Cache, Projection, Touched};

pub const NAME: &str = "links";
/// The pages that have a link which might resolve by a name.
const BY_NAME: Table<PageId> = Table::new(b'i');
const NAMES_USED: Table<BTreeSet<String>> = Table::new(b'o');

pub struct Links<'a>(pub &'a mut Cache);

impl Links<'_> {
    /// The other pages that link to `page`, by path.
    pub fn inbound(&self, log: &VaultLog, page: &Page) -> Result<Vec<Page>> {
        let mut candidates = BTreeSet::new();
        for name in page.link_names() {
            candidates.extend(self.0.rows.scan(&BY_NAME, key([name.as_bytes()]))?);
        }
        let mut linking = Vec::new();
        for other in candidates.into_iter().filter(|other| *other != page.id).filter_map(|id| log.page(id).transpose())
        {
            let other = other?;
            let targets =
                links_of(&other).iter().map(|link| log.resolve(&other.path, link)).collect::<Result<Vec<_>>>()?;
            if targets.into_iter().flatten().any(|target| target == page.path) {
                linking.push(other);
            }
        }
        linking.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(linking)
    }

    fn index(&mut self, log: &VaultLog, pages: BTreeSet<PageId>) -> Result<()> {
        for id in pages {
            let (id_key, page) = (id.to_be_bytes(), log.page_head(id)?);
            let before = self.0.rows.get(&NAMES_USED, id_key)?.unwrap_or_default();
            let (path, links) = page.and_then(|page| Some((page.path, page.revision?.links))).unwrap_or_default();
            let now: BTreeSet<String> = links.iter().flat_map(|link| link_keys(&path, link)).collect();
            before.difference(&now).for_each(|name| self.0.rows.remove(&BY_NAME, key([name.as_bytes(), &id_key])));
            now.difference(&before)
                .try_for_each(|name| self.0.rows.put(&BY_NAME, key([name.as_bytes(), &id_key]), &id))?;
            if now != before {
                self.0.rows.put(&NAMES_USED, id_key, &now)?;
            }
        }
        self.0.set_cursor(NAME, log.cursor()?)
    }
}

impl Projection<VaultEvent> for Links<'_> {
    fn cursor(&self) -> Result<Option<Cursor>> {
        self.0.cursor(NAME)
    }

    fn advance(&mut self, log: &VaultLog, from: u64) -> Result<()> {
        self.index(log, Touched::since(log, from)?.pages)
    }

    fn rebuild(&mut self, log: &VaultLog) -> Result<()> {
        self.0.rows.clear(&BY_NAME)?;
        self.0.rows.clear(&NAMES_USED)?;
        self.index(log, log.listings()?.iter().map(|listing| listing.id).collect())
    }
}

fn links_of(page: &Page) -> &[Link] {
    page.revision.as_ref().map_or(&[], |revision| &revision.links)
}

/// Where a page's links lead.
#[derive(Default)]
pub struct Outbound {
    /// The paths of other pages.
    pub pages: BTreeSet<String>,
    /// The targets, as written, that lead nowhere.
    pub broken: BTreeSet<String>,
}

/// Follows links, to pages through the log and to other files, such as images, on the disk.
pub struct Follower<'a> {
    log: &'a VaultLog,
    disk: &'a Disk,
    /// Paths by file name, and by any path that an import could not keep.
    other_files: Option<BTreeMap<String, String>>,
}

impl<'a> Follower<'a> {
    pub fn new(log: &'a VaultLog, disk: &'a Disk) -> Self {
        Self { log, disk, other_files: None }
    }

    pub fn outbound(&mut self, page: &Page) -> Result<Outbound> {
        let mut outbound = Outbound::default();
        for link in links_of(page) {
            match self.log.resolve(&page.path, link)? {
                Some(target) => {
                    if target != page.path {
                        outbound.pages.insert(target);
                    }
                }
                None if self.other_file(&page.path, link)?.is_some() => {}
                None => _ = outbound.broken.insert(link.target.clone()),
            }
        }
        Ok(outbound)
    }

    /// The path of the page or other file that `link` leads to.
    pub fn locate(&mut self, from: &str, link: &Link) -> Result<Option<String>> {
        self.log.resolve(from, link)?.map_or_else(|| self.other_file(from, link), |page| Ok(Some(page)))
    }

    pub(crate) fn other_file(&mut self, from: &str, link: &Link) -> Result<Option<String>> {
        let name = match (link.syntax, linked_path(from, link)) {
            (Syntax::Markdown, Some(path)) if self.disk.path(&path).exists() => return Ok(Some(path)),
            (Syntax::Markdown, path) => path.unwrap_or_default(),
            (Syntax::Wiki, _) => names::stem(link.target.split('#').next().unwrap_or_default()).to_owned(),
        };
        if self.other_files.is_none() {
            let on_disk = self
                .disk
                .walk("wiki")?
                .into_iter()
                .map(|(path, _)| path)
                .filter(|path| names::is_generated(path) || !names::is_markdown(path));
            let mut known: BTreeMap<String, String> =
                on_disk.rev().map(|path| (names::fold(names::stem(&path)), path)).collect();
            for (imported_as, path) in
                self.log.attachments()?.into_iter().filter_map(|file| Some((file.imported_as?, file.path)))
            {
                // `[[log]]` in an imported page means that wiki's own log.
                let named = known.entry(names::fold(names::stem(&imported_as))).or_insert(path.clone());
                if names::is_generated(named) {
                    named.clone_from(&path);
                }
                known.insert(names::fold(&imported_as), path);
            }
            self.other_files = Some(known);
        }
        // Obsidian finds a picture by its name alone, in either kind of link.
        let by_name = (link.syntax == Syntax::Markdown && !link.target.contains('/') && !names::is_markdown(&name))
            .then(|| names::file_name(&name));
        let known = |name: &str| self.other_files.as_ref()?.get(&names::fold(name));
        Ok(known(&name).or_else(|| known(by_name?)).cloned())
    }
}
