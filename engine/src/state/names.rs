//! The names that a page answers to, and how a link finds its page.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};

use super::{Listing, Page, key};
use crate::events::{Link, PageId, Syntax};
use crate::log::{Store, Table};
use crate::text::names::{self, fold};
use crate::{PageType, Result, VaultLog};

const NAMES: Table<NameRow> = Table::new(b'n');
/// The pages that are gone, by the paths and the stems that they have had.
const GONE: Table<PageId> = Table::new(b'G');
/// Longer names are compared by their start, which keeps keys small.
const MAX_NAME_BYTES: usize = 512;

/// The kinds of name, in the order that a wikilink tries them. A concept id or a merge key never resolves one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Rank {
    Path,
    ImportedPath,
    Stem,
    Title,
    Alias,
    FormerPath,
    Slug,
    ConceptId,
    MergeKey,
    /// Tried after all the others.
    Likeness,
}

/// Sorts best first: by rank, then a source page loses, then by path.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Named {
    pub rank: Rank,
    pub is_source_page: bool,
    pub path: String,
    pub page: PageId,
    /// The name before its case was folded, if it is a path or a stem.
    pub spelling: String,
}

/// One name of a page. It is often its stem, its title and its slug at once.
#[derive(Serialize, Deserialize)]
struct NameRow {
    is_source_page: bool,
    path: String,
    page: PageId,
    /// Each with its spelling, unless that is the name itself.
    ranks: Vec<(Rank, Option<String>)>,
}

fn name_key(name: &str) -> String {
    let mut name = fold(name.trim()).replace('\0', "");
    name.truncate(name.floor_char_boundary(MAX_NAME_BYTES));
    name
}

/// A path as a wikilink writes it.
pub fn bare(path: &str) -> &str {
    names::without_extension(path.strip_prefix("wiki/").unwrap_or(path))
}

fn slug_key(name: &str) -> Option<String> {
    name.contains(char::is_alphanumeric).then(|| name_key(&names::slug(name)))
}

fn names_of(page: &Page, listing: &Listing) -> BTreeMap<(String, Rank), String> {
    let Some(fields) = page.revision.as_ref().map(|revision| &revision.fields) else { return BTreeMap::new() };
    let stem = names::stem(&page.path);
    let mut all = vec![(bare(&page.path), Rank::Path), (stem, Rank::Stem), (&listing.title, Rank::Title)];
    all.extend(fields.aliases.iter().map(|alias| (alias.as_str(), Rank::Alias)));
    for former in page.paths.iter().filter(|former| **former != page.path) {
        all.extend([(bare(former), Rank::FormerPath), (names::stem(former), Rank::FormerPath)]);
    }
    for imported in &page.imported_as {
        all.extend([(bare(imported), Rank::ImportedPath), (names::stem(imported), Rank::Stem)]);
    }
    all.extend(fields.concept_id.as_deref().map(|id| (id, Rank::ConceptId)));
    all.extend(fields.merge_key.as_deref().map(|merge_key| (merge_key, Rank::MergeKey)));
    let slugs = [stem, &listing.title].into_iter().filter_map(slug_key).map(|slug| ((slug, Rank::Slug), String::new()));
    let titles = [&listing.title].into_iter().chain(&fields.aliases).filter(|_| listing.page_type != PageType::Source);
    let alike = titles.map(|name| ((name_key(&names::likeness(name)), Rank::Likeness), String::new()));
    all.into_iter().map(|(name, rank)| ((name_key(name), rank), name.to_owned())).chain(slugs).chain(alike).collect()
}

pub(super) fn list(state: &mut Store, page: &Page, listing: &Listing, shown: bool) -> Result<()> {
    let (is_source_page, mut by_name) = (listing.page_type == PageType::Source, BTreeMap::<_, Vec<_>>::new());
    for ((name, rank), spelling) in names_of(page, listing) {
        let spelling = (rank <= Rank::Stem && spelling != name).then_some(spelling);
        by_name.entry(name).or_default().push((rank, spelling));
    }
    for (name, ranks) in by_name {
        let row = key([name.as_bytes(), &page.id.to_be_bytes()]);
        match shown {
            true => {
                state.put(&NAMES, row, &NameRow { is_source_page, path: page.path.clone(), page: page.id, ranks })?
            }
            false => state.remove(&NAMES, row),
        }
    }
    Ok(())
}

pub(super) fn list_gone(state: &mut Store, page: &Page, is_listed: bool) -> Result<()> {
    for name in page.names_once_gone() {
        let row = key([name.as_bytes(), &page.id.to_be_bytes()]);
        if is_listed { state.put(&GONE, row, &page.id)? } else { state.remove(&GONE, row) }
    }
    Ok(())
}

/// The vault path that `target` names from the page at `from`, unless it leaves `wiki/`.
fn joined(from: &str, target: &str) -> Option<String> {
    let mut parts: Vec<&str> =
        if target.starts_with('/') { vec!["wiki"] } else { names::folder(from).split('/').collect() };
    for part in target.split('/').filter(|part| !matches!(*part, "" | ".")) {
        if part != ".." {
            parts.push(part);
        } else if parts.pop().is_none() || parts.is_empty() {
            return None;
        }
    }
    Some(parts.join("/"))
}

/// The vault path that a Markdown link points at, whether or not anything is there.
pub fn linked_path(from: &str, link: &Link) -> Option<String> {
    let target = link.target.split(['#', '?']).next().filter(|_| link.syntax == Syntax::Markdown)?;
    joined(from, &percent_decode_str(target).decode_utf8().unwrap_or(target.into()))
}

pub(super) fn is_relative(target: &str) -> bool {
    ["./", "../", "/"].iter().any(|start| target.starts_with(start))
}

/// What a link may mean, most literal first: `[[C#]]` is a title before it is an empty anchor.
pub(super) fn readings(from: &str, link: &Link) -> Vec<String> {
    if link.syntax == Syntax::Markdown {
        return linked_path(from, link).iter().map(|path| bare(path).to_owned()).collect();
    }
    if link.target.starts_with('#') {
        return Vec::new();
    }
    let cuts = link.target.rmatch_indices('#').map(|(at, _)| &link.target[..at]).take(4);
    let mut readings = Vec::new();
    for target in std::iter::once(link.target.as_str()).chain(cuts).filter(|target| !target.trim().is_empty()) {
        let path = if is_relative(target) { joined(from, target) } else { Some(target.to_owned()) };
        readings.extend(path.map(|path| names::without_extension(path.trim()).to_owned()));
    }
    readings
}

/// Every name under which `link` might find a page. A reverse index keyed by these misses no link.
pub fn link_keys(from: &str, link: &Link) -> BTreeSet<String> {
    let keys = |name: &String| {
        [name, names::file_name(name), &names::likeness(name)].map(name_key).into_iter().chain(slug_key(name))
    };
    readings(from, link).iter().flat_map(keys).collect()
}

impl Page {
    /// Every key of [`link_keys`] that could lead to this page.
    pub fn link_names(&self) -> BTreeSet<String> {
        self.listing().iter().flat_map(|listing| names_of(self, listing)).map(|((name, _), _)| name).collect()
    }

    /// The keys that lead on to the page that this one was merged into.
    pub fn names_once_gone(&self) -> impl Iterator<Item = String> {
        self.paths.iter().flat_map(|path| [bare(path), names::stem(path)]).map(name_key)
    }
}

impl VaultLog {
    /// The pages that answer to `name`, best first.
    pub fn named(&self, name: &str) -> Result<Vec<Named>> {
        let (name, mut named) = (name_key(name), Vec::new());
        self.store.each(&NAMES, key([name.as_bytes()]), |_, NameRow { is_source_page, path, page, ranks }| {
            for (rank, spelling) in ranks {
                let spelling = spelling.unwrap_or_else(|| name.clone());
                named.push(Named { rank, is_source_page, path: path.clone(), page, spelling });
            }
        })?;
        named.sort();
        Ok(named)
    }

    /// The id and path of the page about `name`, whatever its case, plural or alias. A source's own page is none.
    pub fn page_about(&self, name: &str) -> Result<Option<(PageId, String)>> {
        for (key, ranks) in
            [(name.to_owned(), Rank::Title..=Rank::Alias), (names::likeness(name), Rank::Likeness..=Rank::Likeness)]
        {
            let is_about = |named: &Named| ranks.contains(&named.rank) && !named.is_source_page;
            if let Some(named) = self.named(&key)?.into_iter().find(is_about) {
                return Ok(Some((named.page, named.path)));
            }
        }
        Ok(None)
    }

    /// The pages whose paths equal `path` once case is folded.
    pub fn pages_like(&self, path: &str) -> Result<Vec<Named>> {
        Ok(self.named(bare(path))?.into_iter().filter(|named| named.rank == Rank::Path).collect())
    }

    /// Why a page cannot be put at `path` on every file system, if it cannot. `moving` is about to leave its own.
    pub fn obstacle_to(&self, path: &str, moving: Option<PageId>) -> Result<Option<String>> {
        let mut folder = path;
        loop {
            if names::is_markdown(folder)
                && let Some(other) = self.pages_like(folder)?.into_iter().find(|other| Some(other.page) != moving)
            {
                return Ok(Some(format!("the page {} is in the way", other.path)));
            }
            let parent = names::folder(folder);
            if parent.is_empty() {
                return Ok(None);
            }
            let clashes = |known: &String| fold(known) == fold(folder) && (folder == path || known != folder);
            if let Some(known) = self.folders_in(parent)?.into_iter().find(clashes) {
                return Ok(Some(format!("{folder} clashes with the folder {known}")));
            }
            folder = parent;
        }
    }

    /// The path of the page that `reference`, a path or a `lore.id`, names.
    pub fn referenced(&self, reference: &str) -> Result<Option<String>> {
        let ranks = [Rank::Path, Rank::FormerPath, Rank::ConceptId];
        Ok(self.named(bare(reference))?.into_iter().find(|named| ranks.contains(&named.rank)).map(|named| named.path))
    }

    /// Of files with one name the nearest, and of two that differ only in case the one spelled as the link spells it.
    /// Where an import had to rename a file, the pages that came with it still mean that file.
    fn best(&self, from: &str, mut found: Vec<Named>, name: &str) -> Result<Option<String>> {
        let distance = |path: &str| {
            let folders = || names::folder(path).split('/');
            (
                Reverse(folders().zip(names::folder(from).split('/')).take_while(|(a, b)| a == b).count()),
                folders().count(),
            )
        };
        found.sort_by_key(|named| {
            (named.rank, named.is_source_page, (named.rank == Rank::Stem).then(|| distance(&named.path)))
        });
        let was_renamed =
            |named: &Named| named.rank <= Rank::Stem && names::stem(&named.path) != names::file_name(&named.spelling);
        if let Some(linking) = found.iter().any(was_renamed).then(|| self.listing_at(from)).transpose()?.flatten() {
            let origin = |page| self.revisions(page).map(|all| all.first().map(|first| first.at.id));
            let (own, mut siblings) = (origin(linking.id)?, Vec::new());
            for named in found.iter().filter(|named| named.rank <= Rank::Stem) {
                if origin(named.page)? == own {
                    siblings.push(named.clone());
                }
            }
            found = if siblings.is_empty() { found } else { siblings };
        }
        let exact = found.iter().find(|named| named.rank <= Rank::Stem && named.spelling == name);
        Ok(exact.or(found.first()).map(|named| named.path.clone()))
    }

    /// The path of the page that `link`, on the page at `from`, leads to.
    pub fn resolve(&self, from: &str, link: &Link) -> Result<Option<String>> {
        if link.syntax == Syntax::Wiki {
            return Ok(self.find(from, &readings(from, link))?.map(|(path, _)| path));
        }
        let Some(path) = linked_path(from, link) else { return Ok(None) };
        if let Some(found) = self.page_by_path(from, &path)? {
            return Ok(Some(found));
        }
        // Obsidian writes only as much of a path as it needs, from the top or up to the file's name.
        let from_the_top =
            linked_path("wiki/index.md", link).filter(|path| !is_relative(&link.target) && names::is_markdown(path));
        let Some(name) = from_the_top.as_deref().map(bare) else { return Ok(None) };
        match self.page_by_path(from, name)? {
            None => self.best(from, self.ending_in(name)?, name),
            found => Ok(found),
        }
    }

    pub(super) fn page_by_path(&self, from: &str, path: &str) -> Result<Option<String>> {
        let mut found = self.named(bare(path))?;
        found.retain(|named| named.rank <= Rank::ImportedPath);
        self.best(from, found, bare(path))
    }

    /// The pages whose paths end in these folders and this file's name.
    fn ending_in(&self, name: &str) -> Result<Vec<Named>> {
        let (mut found, ending) = (self.named(names::file_name(name))?, format!("/{}", fold(name)));
        found
            .retain(|named| named.rank == Rank::Stem && fold(names::without_extension(&named.path)).ends_with(&ending));
        Ok(found)
    }

    /// The path of the page that has this name. Unlike in a link, a `#` is part of it.
    pub fn page_called(&self, name: &str) -> Result<Option<String>> {
        let name = names::without_extension(name.trim()).to_owned();
        Ok(self.find("wiki/index.md", &[name])?.map(|(path, _)| path))
    }

    /// The path of the page that the first possible of `readings` names, and whether it has since left that name.
    pub(super) fn find(&self, from: &str, readings: &[String]) -> Result<Option<(String, bool)>> {
        for name in readings {
            let name = name.strip_prefix("wiki/").unwrap_or(name);
            let mut found = self.named(name)?;
            found.retain(|named| named.rank < Rank::Slug);
            if found.is_empty() && name.contains('/') {
                // Obsidian also takes the end of a path.
                found = self.ending_in(name)?;
            }
            if let Some(is_former) = found.first().map(|best| best.rank == Rank::FormerPath) {
                return Ok(self.best(from, found, name)?.map(|path| (path, is_former)));
            }
            for gone in self.store.scan(&GONE, key([name_key(name).as_bytes()]))? {
                if let Some(home) = self.home_of(gone)?.listing() {
                    return Ok(Some((home.path, true)));
                }
            }
        }
        for slug in readings.iter().filter_map(|name| slug_key(name)) {
            if let Some(best) = self.named(&slug)?.into_iter().find(|named| named.rank == Rank::Slug) {
                return Ok(Some((best.path, false)));
            }
        }
        Ok(readings.last().map(|name| self.page_about(name)).transpose()?.flatten().map(|(_, path)| (path, false)))
    }
}
