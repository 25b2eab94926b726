//! `index.md` for each folder, and `wiki/log.md`, in the forms of OKF 0.2.

use std::collections::{BTreeMap, BTreeSet};

use lore_engine::events::RENDERER;
use lore_engine::state::{Headline, Listing};
use lore_engine::text::names::{self, as_destination};
use lore_engine::text::{escape_markdown, one_line, shorten};
use lore_engine::{Error, Result, VaultLog};

const LOG: &str = "wiki/log.md";
const LOG_ENTRIES: usize = 200;
/// The front page chooses among this many entities and topics, and lists this many of each for a project.
const MAIN_PAGES: usize = 240;
const MAIN_PAGES_OF_A_KIND: usize = 20;
pub(super) const FOLDERS: &str = "# Folders\n";

pub(super) fn check_renderer(log: &VaultLog) -> Result<()> {
    if log.totals()?.renderer > RENDERER { Err(Error::newer_format("this vault's index layout")) } else { Ok(()) }
}

pub(super) fn index_of(folder: &str) -> String {
    format!("{folder}/index.md")
}

/// The generated files that a change at any of `paths` can alter, each after those of the folders above it.
pub(super) fn affected_by(paths: &BTreeSet<String>, log_has_grown: bool) -> Vec<String> {
    let mut folders = BTreeSet::from_iter(log_has_grown.then_some("wiki"));
    for path in paths {
        folders.extend(names::folders_above(path));
    }
    let log = (log_has_grown || paths.contains(LOG)).then(|| LOG.to_owned());
    log.into_iter().chain(folders.into_iter().map(index_of)).collect()
}

/// `None` if there should be no generated file at `path`.
pub(super) fn render(log: &VaultLog, path: &str) -> Result<Option<String>> {
    match path {
        LOG => Ok(Some(change_log(&log.journal(LOG_ENTRIES)?))),
        _ if path == index_of(names::folder(path)) => index(log, names::folder(path)),
        _ => Ok(None),
    }
}

fn index(log: &VaultLog, folder: &str) -> Result<Option<String>> {
    let mut groups: BTreeMap<String, String> = BTreeMap::new();
    log.each_listing_in(folder, |page| *groups.entry(group_of(&page)).or_default() += &line_for(&page, folder))?;
    let mut sections = if folder == "wiki" && log.totals()?.renderer > 1 { front_page(log)? } else { Vec::new() };
    sections.extend(groups.into_iter().map(|(group, lines)| format!("{}\n{lines}", heading_of(&group))));
    let folder_line = |path: &String| {
        let name = names::file_name(path);
        format!("* [{}]({}/index.md)\n", escape_markdown(name), as_destination(name))
    };
    let folders: String = log.folders_in(folder)?.iter().map(folder_line).collect();
    if !folders.is_empty() {
        sections.push(format!("{FOLDERS}\n{folders}"));
    }
    Ok(match (folder, sections.join("\n")) {
        ("wiki", body) if body.is_empty() => Some("---\nokf_version: \"0.2\"\n---\n\n# Wiki\n\nNo pages yet.\n".into()),
        ("wiki", body) => Some(format!("---\nokf_version: \"0.2\"\n---\n\n{body}")),
        (_, body) => Some(body).filter(|body| !body.is_empty()),
    })
}

/// Types that differ only in their spaces would have one heading, so they are one group.
pub(super) fn group_of(page: &Listing) -> String {
    let kind = page.page_type.as_str();
    if page.is_current() { one_line(kind) } else { one_line(&format!("{kind} / {}", page.status)) }
}

pub(super) fn heading_of(group: &str) -> String {
    format!("# {}\n", escape_markdown(group))
}

pub(super) fn line_for(page: &Listing, folder: &str) -> String {
    let shown = |text| escape_markdown(&shorten(text, 200));
    let description = page.description.as_ref().map_or(String::new(), |text| format!(" - {}", shown(text)));
    format!("* [{}]({}){description}\n", shown(&page.title), as_destination(&page.path[folder.len() + 1..]))
}

/// A section for the main topics of each project, and one for its main entities.
fn front_page(log: &VaultLog) -> Result<Vec<String>> {
    let (mut groups, mut projects) = (BTreeMap::<_, Vec<String>>::new(), BTreeMap::new());
    for page in log.main_pages(MAIN_PAGES)? {
        if !projects.contains_key(&page.source) {
            let project = page.source.as_ref().map(|source| log.project_of(source)).transpose()?.flatten();
            projects.insert(page.source.clone(), project);
        }
        let lines = groups.entry((projects[&page.source].clone(), !page.is_topic)).or_default();
        if lines.len() < MAIN_PAGES_OF_A_KIND {
            lines.push(line_for(&page.listing, "wiki"));
        }
    }
    let section = |((project, are_entities), lines): ((Option<String>, bool), Vec<String>)| {
        let of_project = project.map_or(String::new(), |project| format!(" of {}", escape_markdown(&project)));
        format!("# Main {}{of_project}\n\n{}", if are_entities { "entities" } else { "topics" }, lines.concat())
    };
    Ok(groups.into_iter().map(section).collect())
}

fn change_log(entries: &[Headline]) -> String {
    let (mut text, mut date) = (String::from("# Change log\n"), String::new());
    for entry in entries {
        if date != entry.time.date() {
            date = entry.time.date();
            text += &format!("\n## {date}\n\n");
        }
        let (kind, summary, actor) =
            (escape_markdown(entry.kind.as_str()), escape_markdown(&entry.summary), escape_markdown(&entry.actor));
        text += &format!("* **{kind}**: {summary} ({actor}, `{}`)\n", entry.position.id.short());
        // Plain text rather than links, since the pages may since have moved or gone.
        for path in &entry.first_paths {
            text += &format!("  * {}\n", escape_markdown(path));
        }
        if entry.more_paths > 0 {
            text += &format!("  * and {} more\n", entry.more_paths);
        }
    }
    text
}
