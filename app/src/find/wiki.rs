//! Finding pages, reading them and tracing them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

use lore_engine::events::{BlockKind, Evidence};
use lore_engine::page::{bookkeeping, prose};
use lore_engine::state::Page;
use lore_engine::text::{decode, names, shorten};
use lore_engine::{Code, Error, Hash, PageType, Result, SourceId, VaultLog, provenance, sha256};
use lore_projections::links::Follower;
use lore_retrieval::Served;
use serde::Serialize;
use serde_json::{Map, Value};

use super::passage::{FilePlace, Standing};
use crate::context::Context;
use crate::vault::Snapshot;

const EXCERPT_CHARS: usize = 240;

#[derive(Serialize)]
pub struct Hit {
    pub path: String,
    pub title: String,
    pub page_type: PageType,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    pub tags: Vec<String>,
    pub score: f64,
    pub match_fields: Vec<&'static str>,
    pub excerpt: String,
    /// Where the excerpt stands.
    #[serde(flatten)]
    pub place: Option<FilePlace>,
    /// As in a passage, of the excerpt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<String>,
    /// The question's words as the excerpt spells them.
    #[serde(skip)]
    pub matched: BTreeSet<String>,
    #[serde(skip)]
    pub(crate) standing: Option<Standing>,
    pub content_sha256: String,
    pub frontmatter: Map<String, Value>,
    pub body: String,
    /// `body` leaves out blocks that are overruled or filtered out; `wiki show` gives all of it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub partial: bool,
}

#[derive(Serialize)]
pub struct ListedPage {
    pub path: String,
    pub title: String,
    pub page_type: PageType,
    pub status: String,
}

#[derive(Serialize)]
pub struct Blamed {
    pub text: String,
    kind: BlockKind,
    pub first_line: usize,
    pub last_line: usize,
    pub transaction: Hash,
    pub actor: String,
    pub sources: BTreeSet<SourceId>,
    pub evidence: Vec<Evidence>,
    /// Of the sources that no block above it has, by id.
    #[serde(skip)]
    pub titles: BTreeMap<SourceId, String>,
}

#[derive(Serialize)]
pub struct PageLinks {
    pub outbound: BTreeSet<String>,
    pub inbound: Vec<String>,
    pub broken: BTreeSet<String>,
}

impl Hit {
    /// `None` if the page is gone.
    pub(crate) fn of(log: &VaultLog, page: &Page) -> Result<Option<Self>> {
        let Some((listing, revision)) = page.listing().zip(page.revision.as_ref()) else { return Ok(None) };
        let bytes = log.blob(revision.content)?;
        let text = decode(&bytes).unwrap_or_default();
        let (front, body) = bookkeeping::in_full(&text, &revision.fields);
        Ok(Some(Self {
            path: listing.path,
            title: listing.title,
            page_type: listing.page_type,
            description: listing.description,
            tags: revision.fields.tags.clone(),
            score: 0.0,
            match_fields: Vec::new(),
            excerpt: opening(&prose(&text)),
            place: None,
            state: None,
            matched: BTreeSet::new(),
            standing: None,
            content_sha256: sha256(&bytes),
            frontmatter: front.values().clone(),
            body: body.trim_matches('\n').into(),
            partial: false,
        }))
    }

    /// Leaves out what a question may not be given.
    pub(crate) fn cut_to(mut self, Served { body, hides_description }: Served) -> Self {
        if hides_description {
            self.description = None;
            self.frontmatter.remove("description");
        }
        if let Some(body) = body {
            (self.excerpt, self.body, self.partial) = (opening(&body), body, true);
        }
        self
    }
}

fn opening(prose: &str) -> String {
    let mut lines = prose.lines().map(|line| line.trim_start_matches(['>', ' ']).trim());
    shorten(lines.find(|line| !line.is_empty()).unwrap_or_default(), EXCERPT_CHARS)
}

/// Where `given` leads from the working folder, if that is into `wiki`. From within it, only `./` or `../` asks for this.
fn from_working_folder(wiki: &Path, given: &Path) -> Option<PathBuf> {
    let mut path = dunce::canonicalize(".").ok()?;
    if path.starts_with(wiki) && matches!(given.components().next(), Some(Component::Normal(_))) {
        return None;
    }
    for part in given.components() {
        match part {
            Component::ParentDir => _ = path.pop(),
            Component::CurDir => {}
            part => path.push(part),
        }
    }
    path.starts_with(wiki).then_some(path)
}

/// A page's path as people give it: from the vault's root, from `wiki/`, from the working folder, or absolute.
pub(crate) fn vault_path(root: &Path, given: &str) -> Result<String> {
    let full = from_working_folder(&root.join("wiki"), given.as_ref()).unwrap_or(given.into());
    let inside = full.strip_prefix(root).ok().and_then(Path::to_str).unwrap_or(given);
    let inside = if cfg!(windows) { inside.replace('\\', "/") } else { inside.to_owned() };
    let inside = inside.trim_start_matches("./");
    let path = if inside.starts_with("wiki/") { inside.to_owned() } else { format!("wiki/{inside}") };
    if !names::stays_in_wiki(&path) {
        return Err(Error::new(
            Code::PathEscapesVault,
            format!("`{given}` is not a path inside wiki/"),
            "Run `lore wiki list` to see the paths",
        ));
    }
    Ok(path)
}

pub(crate) fn no_page(given: &str) -> Error {
    Error::new(
        Code::PageNotFound,
        format!("there is no page `{given}`"),
        "Run `lore wiki list`, or `lore search`, to find its path",
    )
}

pub(crate) fn find_page(vault: &Snapshot, given: &str) -> Result<Page> {
    let path = vault_path(vault.disk.root(), given)?;
    match (vault.log.page_at(&path)?, path_of_name(&vault.log, given)?) {
        (Some(page), _) => Ok(page),
        (None, Some(named)) if named != path => Err(Error {
            cause: format!("`{given}` is a page's name, and a command that changes a page needs its path"),
            next_step: format!("Give {named}"),
            ..no_page(given)
        }),
        _ => Err(no_page(given)),
    }
}

fn path_of_name(log: &VaultLog, given: &str) -> Result<Option<String>> {
    if names::is_markdown(given) || given.contains("..") {
        return Ok(None);
    }
    log.page_called(given)
}

/// For commands that only read, a title or an alias will do as well as a path.
pub(crate) fn find_page_by_name(vault: &Snapshot, given: &str) -> Result<Page> {
    let named = path_of_name(&vault.log, given)?;
    find_page(vault, named.as_deref().unwrap_or(given))
}

/// The path at which to look for a page that may be gone. A title such as `.NET` is no path, and gives its page's.
pub(crate) fn past_path(vault: &Snapshot, given: &str) -> Result<String> {
    vault_path(vault.disk.root(), given).or_else(|_| Ok(find_page_by_name(vault, given)?.path))
}

pub fn show(context: &Context, given: &str, at: Option<&str>) -> Result<Hit> {
    let mut vault = Snapshot::open(context)?;
    let now = find_page_by_name(&vault, given);
    let Some(at) = at else { return Hit::of(&vault.log, &now?)?.ok_or_else(|| no_page(given)) };
    let (path, heads) = (past_path(&vault, given)?, vault.log.find_point(at)?);
    let hit = vault.log.as_of(&heads, |then| {
        // The page may have had another path then.
        let page = then.page_at(&path)?.or(now.ok().map(|page| then.page(page.id)).transpose()?.flatten());
        page.map_or(Ok(None), |page| Hit::of(then, &page))
    })?;
    hit.ok_or_else(|| Error {
        cause: format!("there was no page `{given}` at {at}"),
        next_step: "See `lore wiki history`".into(),
        ..no_page(given)
    })
}

pub fn list(context: &Context) -> Result<Vec<ListedPage>> {
    let listings = Snapshot::open(context)?.log.listings()?.into_iter();
    Ok(listings
        .map(|page| ListedPage { path: page.path, title: page.title, page_type: page.page_type, status: page.status })
        .collect())
}

pub fn blame(context: &Context, given: &str) -> Result<Vec<Blamed>> {
    let vault = Snapshot::open(context)?;
    let page = find_page_by_name(&vault, given)?;
    let mut titled = BTreeSet::new();
    let blamed = provenance::blame(&vault.log, &page)?.into_iter().map(|blame| {
        let provenance::Blame { kind, text, lines, transaction, sources, evidence, .. } = blame;
        let actor = vault.log.headline(transaction)?.actor;
        let mut titles = BTreeMap::new();
        for id in sources.iter().filter(|id| titled.insert(id.to_string())) {
            titles.extend(vault.log.source(id)?.map(|source| (id.clone(), source.first().title.clone())));
        }
        let (first_line, last_line) = (lines.first, lines.last);
        Ok(Blamed { text, kind, first_line, last_line, transaction, actor, sources, evidence, titles })
    });
    blamed.collect()
}

pub fn links(context: &Context, given: &str) -> Result<PageLinks> {
    let vault = Snapshot::open(context)?;
    let page = find_page_by_name(&vault, given)?;
    let inbound = vault.inbound(&page)?.into_iter().map(|page| page.path).collect();
    let outbound = Follower::new(&vault.log, &vault.disk).outbound(&page)?;
    Ok(PageLinks { outbound: outbound.pages, inbound, broken: outbound.broken })
}
