//! The projects that sources belong to.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use lore_decide::sources;
use lore_engine::events::Belonging;
use lore_engine::log::Draft;
use lore_engine::text::{counted, names, one_line};
use lore_engine::{Error, Result, SourceId, TransactionKind, VaultLog, secrets};
use serde::Serialize;

use super::following;
use crate::context::Context;
use crate::git;
use crate::reply::Appended;
use crate::vault::{Snapshot, Writer};

const MAX_NAME_CHARS: usize = 100;

#[derive(Serialize)]
pub struct Project {
    pub name: String,
    /// How many are active.
    pub sources: usize,
}

#[derive(Serialize)]
pub struct Assigned {
    pub sources: Vec<SourceId>,
    pub project: Option<String>,
}

pub(crate) fn checked_name(given: &str) -> Result<String> {
    let name = one_line(given);
    if !(1..=MAX_NAME_CHARS).contains(&name.chars().count()) {
        return Err(Error::invalid(
            format!("a project's name must have 1 to {MAX_NAME_CHARS} characters"),
            "Check --project",
        ));
    }
    secrets::refuse(&name, "--project", "Choose another name").map(|()| name)
}

/// `of_sources` has a name for each source. Names that differ only in case are one project, spelled as it first is.
pub(crate) fn counted_by_name<'a>(of_sources: impl IntoIterator<Item = &'a String>) -> Vec<Project> {
    let mut projects = BTreeMap::new();
    for name in of_sources {
        projects.entry(names::fold(name)).or_insert_with(|| Project { name: name.clone(), sources: 0 }).sources += 1;
    }
    projects.into_values().collect()
}

pub(crate) fn of(log: &VaultLog) -> Result<Vec<Project>> {
    let mut names = Vec::new();
    for (source, name) in log.projects()? {
        names.extend(log.source(&source)?.filter(|source| source.is_active()).map(|_| name));
    }
    Ok(counted_by_name(&names))
}

/// The name of the repository that `folder` is in. A home folder or a vault that is kept in git is no project.
pub(crate) fn of_repository(vault: &Snapshot, folder: &Path) -> Option<String> {
    let is_project = |top: &Path| top != vault.disk.root() && vault.context.home().ok() != Some(top);
    git::repository_of(folder).filter(|(top, _)| is_project(top)).map(|(_, name)| name)
}

/// The folder that it was held in may be gone, or on another machine.
pub(crate) fn of_conversation(vault: &Snapshot, folder: &Path) -> Result<Option<String>> {
    let nearest = folder.ancestors().find(|above| above.is_absolute() && above.exists());
    let known =
        nearest.map(|nearest| of_work_in(vault, nearest, |name| Ok(nearest == folder && exists(&vault.log, name)?)));
    let is_home = vault.context.home().ok() == Some(folder);
    let name = folder.file_name().filter(|_| !is_home).map(|name| name.to_string_lossy().into());
    Ok(known.transpose()?.flatten().or(name))
}

pub(crate) fn exists(log: &VaultLog, name: &str) -> Result<bool> {
    Ok(of(log)?.iter().any(|known| names::fold(&known.name) == names::fold(name)))
}

/// The project that work in `folder` is on. `is_known` says whether anything belongs to a project.
pub(crate) fn of_work_in(
    vault: &Snapshot,
    folder: &Path,
    is_known: impl Fn(&str) -> Result<bool>,
) -> Result<Option<String>> {
    let folder = dunce::canonicalize(folder).unwrap_or_else(|_| folder.into());
    let repository = of_repository(vault, &folder);
    let top = repository.as_ref().and(git::repository_of(&folder)).map(|(top, _)| top);
    // The user may have named it otherwise, in an ingest of this folder, of one above it, or of one in its repository.
    let (mut chosen, has_own_name) = (BTreeMap::new(), repository.as_deref().map_or(Ok(false), &is_known)?);
    for follow in following::in_force(vault)? {
        let place = Path::new(&follow.place);
        let is_above = folder.starts_with(place);
        let is_here = top.map_or(is_above, |top| place.starts_with(top) && (is_above || !has_own_name));
        if let (Belonging::In(project), true) = (&follow.project, is_here) {
            let depth = if is_above { place.iter().count() } else { 0 };
            chosen.entry(depth).or_insert_with(BTreeSet::new).insert(project.clone());
        }
    }
    let only = chosen.pop_last().filter(|(_, names)| names.len() == 1).and_then(|(_, mut names)| names.pop_first());
    if let Some(project) = only.or(repository) {
        return Ok(Some(project));
    }
    let name = folder.file_name().map(|name| name.to_string_lossy().into_owned()).unwrap_or_default();
    Ok(is_known(&name)?.then_some(name))
}

/// With no `project`, they belong to none.
pub fn assign(context: &Context, ids: &[String], project: Option<&str>) -> Result<Appended<Assigned>> {
    let (project, mut vault) = (project.map(checked_name).transpose()?, Writer::open(context)?);
    let found = ids.iter().map(|id| vault.log.find_source(id).map(|source| source.id().clone()));
    let mut sources = found.collect::<Result<Vec<_>>>()?;
    sources.sort();
    sources.dedup();
    let summary = format!("Chose the project of {}", counted(sources.len(), "source"));
    let mut draft = Draft::new(vault.stamp()?, TransactionKind::Assign, summary);
    sources.iter().try_for_each(|source| sources::assign(&vault.log, source, project.as_deref(), &mut draft))?;
    let transaction = (!draft.events.is_empty()).then(|| vault.append(draft)).transpose()?;
    Ok(Appended { reply: Assigned { sources, project }, transaction })
}
