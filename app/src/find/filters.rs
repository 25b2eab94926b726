//! What a question may see, as every command that finds takes it.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use lore_engine::events::PageId;
use lore_engine::{Error, Result, SourceId, Timestamp};
use lore_projections::search::Filter;
use lore_retrieval::Finder;

use crate::add::bindings::whereabouts;
use crate::vault::Snapshot;

#[derive(Clone, Default)]
pub struct Filters {
    /// This project, and what has none.
    pub project: Option<String>,
    pub tag: Option<String>,
    pub since: Option<String>,
    /// A folder, a file, a glob, or the start of an address.
    pub within: Option<String>,
    pub include_inactive: bool,
}

impl Filters {
    /// Lets `read` find among what passes.
    pub(crate) fn find<T>(&self, vault: &Snapshot, read: impl Fn(&Finder) -> Result<T>) -> Result<T> {
        let given = |value: &Option<String>, flag: &str| match value.as_deref().map(str::trim) {
            Some("") => Err(Error::invalid(format!("{flag} is empty"), "Give it a value, or leave it out")),
            value => Ok(value.map(String::from)),
        };
        let filter = Filter {
            project: given(&self.project, "--project")?,
            tag: given(&self.tag, "--tag")?.map(|tag| tag.trim_start_matches('#').into()),
            since: given(&self.since, "--since")?.as_deref().map(start_of).transpose()?,
            within: given(&self.within, "--in")?.map(|place| owners_within(vault, &place)).transpose()?,
        };
        vault.find(|finder| {
            if let Some(project) = &filter.project
                && !finder.has_project(project)?
            {
                vault
                    .context
                    .notice(format!("Nothing belongs to the project `{project}`. `lore status` lists the projects."));
            }
            if filter.is_empty() {
                read(finder)
            } else {
                read(&Finder { segments: &filter.apply(finder.segments)?, ..*finder })
            }
        })
    }
}

/// A year or a month stands for its first day.
pub(super) fn start_of(date: &str) -> Result<Timestamp> {
    let start = ["", "-01", "-01-01"].iter().find_map(|rest| Timestamp::parse(&format!("{date}{rest}")));
    start.ok_or_else(|| {
        Error::invalid(format!("--since `{date}` is not a date"), "Give one such as 2026-01-31, 2026-01 or 2026")
    })
}

fn owners_within(vault: &Snapshot, place: &str) -> Result<(Vec<PageId>, Vec<SourceId>)> {
    let (within, device) = (Within::of(place)?, vault.device()?);
    let pages = vault.log.listings()?.into_iter().filter(|page| within.holds_page(vault, &page.path));
    let mut sources = Vec::new();
    for source in vault.log.sources()? {
        if whereabouts(device, &source)?
            .map_or_else(|| source.first().uri.starts_with(place), |path| within.holds(&path))
        {
            sources.push(source.id().clone());
        }
    }
    let pages: Vec<_> = pages.map(|page| page.id).collect();
    if pages.is_empty() && sources.is_empty() {
        vault.context.notice(format!("No source or page is in {place}."));
    }
    Ok((pages, sources))
}

/// A place as seen from the working folder if it is there, and otherwise any path that ends so.
struct Within {
    top: Option<PathBuf>,
    glob: GlobMatcher,
}

impl Within {
    fn of(place: &str) -> Result<Self> {
        let place = place.trim_end_matches('/');
        let start = Path::new(place)
            .ancestors()
            .find(|start| !start.to_string_lossy().contains(['*', '?', '[', '{']) || start.exists());
        let start = start.filter(|start| !start.as_os_str().is_empty());
        let top = start.and_then(|start| dunce::canonicalize(start).ok());
        let pattern = match top.as_ref().zip(start) {
            Some((top, start)) => globset::escape(&top.to_string_lossy()) + &place[start.as_os_str().len()..],
            None => format!("**/{}", place.trim_start_matches("./").trim_start_matches('/')),
        };
        let glob = GlobBuilder::new(&pattern).literal_separator(true).build();
        Ok(Self {
            top,
            glob: glob.map_err(|error| Error::invalid(error.to_string(), "Mend the pattern"))?.compile_matcher(),
        })
    }

    fn holds(&self, path: &Path) -> bool {
        path.ancestors().any(|above| self.glob.is_match(above))
    }

    /// A vault that lies in the folder which was named is no part of what was meant.
    fn holds_page(&self, vault: &Snapshot, path: &str) -> bool {
        let wiki = vault.disk.path("wiki");
        match &self.top {
            Some(top) => top.starts_with(&wiki) && self.holds(&vault.disk.path(path)),
            None => self.holds(Path::new(path)),
        }
    }
}
