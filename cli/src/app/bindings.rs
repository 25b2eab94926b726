//! Where this device finds each source, when that is not where the source was first added from.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use lore_engine::decide::sources::{Collected, snapshot_id};
use lore_engine::events::{Binding, DeviceEvent};
use lore_engine::state::Source;
use lore_engine::{Code, DeviceLog, Error, Result, sha256};
use serde::Serialize;

use super::vault::Vault;
use crate::collect::{original_path, real_path};
use crate::context::{Context, now};

#[derive(Serialize)]
pub(crate) struct Bound {
    pub source_id: String,
    pub input: String,
    bound_at: String,
}

#[derive(Serialize)]
pub(crate) struct Missing {
    pub source_id: String,
    pub input: String,
}

impl From<Binding> for Bound {
    fn from(binding: Binding) -> Self {
        Self { source_id: binding.source, input: binding.input, bound_at: binding.at.to_string() }
    }
}

pub(crate) fn bind(context: &Context, id: &str, path: &Path) -> Result<Bound> {
    let mut vault = Vault::open(context)?;
    let source = vault.log.find_source(id)?;
    let kind = source.first().kind.as_str();
    if !["file", "directory", "git", "git_diff"].contains(&kind) {
        let cause = format!("source {} is of kind {kind}, which has no path", source.id());
        return Err(Error::new(
            Code::UnsupportedSourceKind,
            cause,
            "Only files, folders and repositories can be bound",
        ));
    }
    let real = real_path(path)?;
    if real.is_dir() == (kind == "file") {
        let wanted = if kind == "file" { "file" } else { "folder" };
        return Err(Error::invalid(
            format!("{} is not a {wanted}, as source {} is", path.display(), source.id()),
            "Check the path",
        ));
    }
    record(&mut vault, source.id(), &real).map(Into::into)
}

pub(crate) fn list(context: &Context) -> Result<Vec<Bound>> {
    Ok(Vault::open(context)?.logs()?.0.bindings()?.into_iter().map(Into::into).collect())
}

fn record(vault: &mut Vault, source: &str, path: &Path) -> Result<Binding> {
    let binding = Binding { source: source.into(), input: path.to_string_lossy().into(), at: now() };
    vault.note_here(
        "bind",
        format!("Bound {source} to {}", binding.input),
        DeviceEvent::SourceBound(binding.clone()),
    )?;
    Ok(binding)
}

fn whereabouts(device: &DeviceLog, source: &Source) -> Result<Option<PathBuf>> {
    Ok(device
        .binding(source.id())?
        .map(|bound| bound.input.into())
        .or(original_path(&source.first().kind, &source.first().uri)))
}

/// The active sources, but for those in `found`, whose files were under one of `folders` and are gone.
pub(super) fn missing(vault: &mut Vault, folders: &[PathBuf], found: &HashSet<String>) -> Result<Vec<Missing>> {
    let ((device, log), mut missing) = (vault.logs()?, Vec::new());
    for source in log.sources()?.iter().filter(|source| source.is_active() && !found.contains(source.id())) {
        let was_within = |path: &PathBuf| folders.iter().any(|folder| path.starts_with(folder));
        let gone = whereabouts(device, source)?.filter(|path| was_within(path) && is_gone(path));
        missing.extend(gone.map(|path| Missing { source_id: source.id().into(), input: path.display().to_string() }));
    }
    missing.sort_by(|a, b| a.input.cmp(&b.input));
    Ok(missing)
}

fn is_gone(path: &Path) -> bool {
    path.try_exists().is_ok_and(|exists| !exists)
}

/// The id of the source that `collected` is a snapshot of. A file that only moved is the source that it was,
/// and with `remember` this device notes where it is now.
pub(crate) fn identify(vault: &mut Vault, collected: &mut Collected, remember: bool) -> Result<String> {
    let path = original_path(&collected.kind, &collected.uri).filter(|_| collected.kind != "git_diff");
    let Some(path) = path else { return Ok(collected.source_id()) };
    let (device, log) = vault.logs()?;
    let is_same_kind = |source: &Source| source.first().kind == collected.kind;
    let bound = device.source_bound_at(&path.to_string_lossy())?.map(|id| log.source(&id)).transpose()?.flatten();
    if let Some(source) = bound.filter(is_same_kind) {
        return Ok(source.id().into());
    }
    let here = log.source(&collected.source_id())?;
    let elsewhere =
        here.as_ref().map(|source| whereabouts(device, source)).transpose()?.flatten().filter(|at| *at != path);
    if here.is_some() && elsewhere.is_none() {
        return Ok(collected.source_id());
    }

    let (snapshot, mut moved) = (snapshot_id(&sha256(&collected.bytes)), None);
    for source in log
        .sources_with(&snapshot)?
        .into_iter()
        .filter(|source| is_same_kind(source) && source.snapshot(&snapshot).is_some())
    {
        // A file that is still at its old place was copied, not moved.
        let has_left = whereabouts(device, &source)?.is_none_or(|at| {
            // A whole folder may only be unmounted. If it moved, its files kept their names.
            is_gone(&at) && (at.file_name() == path.file_name() || !at.parent().is_some_and(is_gone))
        });
        moved = moved.or(has_left.then(|| source.id().to_owned()));
    }
    let id = match (moved, elsewhere) {
        (Some(id), _) => id,
        (None, None) => return Ok(collected.source_id()),
        // The source that was first at this path has moved away, and this is another file with its old name.
        (None, Some(at)) if at.exists() && here.is_some_and(|first| first.snapshot(&snapshot).is_none()) => {
            let uri = collected.uri.clone();
            for number in 2.. {
                collected.uri = format!("{uri}#{number}");
                if log.source(&collected.source_id())?.is_none() {
                    break;
                }
            }
            collected.source_id()
        }
        (None, Some(at)) if at.exists() => return Ok(collected.source_id()),
        (None, Some(_)) => collected.source_id(),
    };
    if remember {
        record(vault, &id, &path)?;
    }
    Ok(id)
}
