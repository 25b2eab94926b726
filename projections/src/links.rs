//! The link graph. Edges are kept by name and resolved when read, since any new page can change where one leads.

use std::collections::BTreeSet;

use lore_engine::events::{Link, PageId, Syntax, VaultEvent};
use lore_engine::log::{Cursor, Table};
use lore_engine::state::{Page, key, link_keys, linked_path};
use lore_engine::text::names;
use lore_engine::{Result, VaultLog};

use crate::disk::Disk;
use crate::{Cache, Projection, Touched};

const NAME: &str = "links";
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
            linking.extend(targets.into_iter().flatten().any(|target| target == page.path).then_some(other));
        }
        linking.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(linking)
    }

    fn index(&mut self, log: &VaultLog, pages: BTreeSet<PageId>) -> Result<()> {
        for id in pages {
            let (id_key, page) = (id.to_be_bytes(), log.page(id)?.unwrap_or_default());
            let before = self.0.rows.get(&NAMES_USED, id_key)?.unwrap_or_default();
            let now: BTreeSet<String> = links_of(&page).iter().flat_map(|link| link_keys(&page.path, link)).collect();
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
    attachment_names: Option<BTreeSet<String>>,
}

impl<'a> Follower<'a> {
    pub fn new(log: &'a VaultLog, disk: &'a Disk) -> Self {
        Self { log, disk, attachment_names: None }
    }

    pub fn outbound(&mut self, page: &Page) -> Result<Outbound> {
        let mut outbound = Outbound::default();
        for link in links_of(page) {
            match self.log.resolve(&page.path, link)? {
                Some(target) => outbound.pages.extend((target != page.path).then_some(target)),
                None if self.is_other_file(&page.path, link)? => {}
                None => _ = outbound.broken.insert(link.target.clone()),
            }
        }
        Ok(outbound)
    }

    fn is_other_file(&mut self, from: &str, link: &Link) -> Result<bool> {
        if link.syntax == Syntax::Markdown {
            return Ok(linked_path(from, link).is_some_and(|path| self.disk.path(&path).exists()));
        }
        if self.attachment_names.is_none() {
            let files = self
                .disk
                .walk("wiki")?
                .into_iter()
                .filter(|(path, _)| names::is_generated(path) || !names::is_markdown(path));
            self.attachment_names = Some(files.map(|(path, _)| names::fold(names::stem(&path))).collect());
        }
        let name = names::fold(names::stem(link.target.split('#').next().unwrap_or_default()));
        Ok(self.attachment_names.as_ref().is_some_and(|known| known.contains(&name)))
    }
}
