//! Where this device finds each source, when that is not where the source was first added from.

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use lore_decide::sources::{Collected, snapshot_id};
use lore_engine::events::{Binding, Capture, DeviceEvent};
use lore_engine::log::Draft;
use lore_engine::state::Source;
use lore_engine::{Code, DeviceLog, Error, Result, SourceId, TransactionKind, sha256};
use serde::Serialize;

use super::following::{self, Reach};
use super::sightings::{Absence, Sightings};
use crate::collect::{is_gone, original_path, real_path};
use crate::context::Context;
use crate::context::clock::now;
use crate::vault::{Snapshot, Writer};

#[derive(Serialize)]
pub struct Bound {
    pub source_id: SourceId,
    pub input: String,
    bound_at: String,
}

#[derive(Clone, Serialize)]
pub struct MissingSource {
    pub source_id: SourceId,
    pub input: String,
}

impl From<Binding> for Bound {
    fn from(binding: Binding) -> Self {
        Self { source_id: binding.source, input: binding.input, bound_at: binding.at.to_string() }
    }
}

pub fn bind(context: &Context, id: &str, path: &Path) -> Result<Bound> {
    let mut vault = Writer::open(context)?;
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
    let binding = stage(&mut vault, source.id(), &real)?;
    vault.commit().map(|()| binding.into())
}

pub fn list(context: &Context) -> Result<Vec<Bound>> {
    Ok(Snapshot::open(context)?.device()?.bindings()?.into_iter().map(Into::into).collect())
}

pub(super) fn stage(vault: &mut Snapshot, source: &SourceId, path: &Path) -> Result<Binding> {
    let binding = Binding { source: source.into(), input: path.to_string_lossy().into(), at: now() };
    let mut draft = Draft::new(vault.stamp()?, TransactionKind::Bind, format!("Bound {source} to {}", binding.input));
    draft.events.push(DeviceEvent::SourceBound(binding.clone()));
    vault.stage_here(draft).map(|()| binding)
}

pub(crate) fn whereabouts(device: &DeviceLog, source: &Source) -> Result<Option<PathBuf>> {
    Ok(device
        .binding(source.id())?
        .map(|bound| bound.input.into())
        .or(original_path(&source.first().kind, &source.first().uri)))
}

/// Agents delete their old transcripts, and what was said stays true.
fn is_a_conversation(source: &Source) -> bool {
    source.latest().media_type == Capture::CONVERSATION
}

#[derive(Default)]
pub(super) struct Absent {
    pub missing: Vec<MissingSource>,
    /// The folders that had sources, and are not what they were.
    pub out_of_sight: BTreeSet<PathBuf>,
}

/// Of the sources in use, but for those in `found`, whose files were in one of `reaches`.
pub(super) fn absent(
    vault: &Snapshot,
    reaches: &[Reach],
    found: &HashSet<SourceId>,
    given_up: &[PathBuf],
) -> Result<Absent> {
    let ((device, log), mut absent) = ((vault.device()?, &vault.log), Absent::default());
    let sightings = LazyCell::new(|| Sightings::read(&vault.disk));
    let by_top: HashMap<&Path, Vec<&Reach>> = reaches.iter().fold(HashMap::new(), |mut by_top, reach| {
        by_top.entry(&*reach.top).or_default().push(reach);
        by_top
    });
    let is_followed =
        |path: &Path| path.ancestors().filter_map(|top| by_top.get(top)).flatten().any(|reach| reach.covers(path));
    let sources = if reaches.is_empty() { Vec::new() } else { log.sources()? };
    for source in sources.iter().filter(|source| source.is_active() && !found.contains(source.id())) {
        let gone = whereabouts(device, source)?.filter(|path| is_followed(path) && is_gone(path));
        if let Some(path) = gone.filter(|_| source.first().kind != Capture::CITED_LINES && !is_a_conversation(source))
            && log.successor_of(source.id())?.is_none()
        {
            match sightings.absence(vault, source.id(), &path)? {
                Absence::OutOfSight(folder) if !given_up.iter().any(|top| path.starts_with(top)) => {
                    _ = absent.out_of_sight.insert(folder)
                }
                Absence::Deleted | Absence::OutOfSight(_) => absent
                    .missing
                    .push(MissingSource { source_id: source.id().into(), input: path.display().to_string() }),
                Absence::NeverHere => {}
            }
        }
    }
    absent.missing.sort_by(|a, b| a.input.cmp(&b.input));
    Ok(absent)
}

/// Whether a file has left `old` by itself. Where its whole folder is gone, that may only be unmounted.
pub(super) fn has_left(old: &Path, reaches: &[Reach]) -> bool {
    is_gone(old) && (!old.parent().is_some_and(is_gone) || reaches.iter().any(|reach| reach.has_lost(old)))
}

/// Some file systems still find a file by a name that differs only in case or in Unicode form.
pub(super) fn is_respelled(old: &Path, new: &Path) -> bool {
    !old.is_symlink() && dunce::canonicalize(old).is_ok_and(|real| real == new)
}

/// Whether the file that was at `old` may be the one at `new`. One that is still at its old place was copied.
fn may_have_moved(vault: &Snapshot, old: &Path, new: &Path) -> Result<bool> {
    // If a whole folder moved, its files kept their names.
    Ok(is_respelled(old, new)
        || is_gone(old) && (old.file_name() == new.file_name() || has_left(old, &following::reaches(vault)?)))
}

/// The id of the source that `collected` is a snapshot of. A file that only moved is the source that it was:
/// its new place is staged in the device log, and its old one is returned too.
pub(crate) fn identify(vault: &mut Snapshot, collected: &mut Collected) -> Result<(SourceId, Option<PathBuf>)> {
    let path = original_path(&collected.kind, &collected.uri).filter(|_| collected.kind != "git_diff");
    let Some(path) = path else { return Ok((collected.source_id(), None)) };
    let (device, log) = (vault.device()?, &vault.log);
    let is_same_kind = |source: &Source| source.first().kind == collected.kind;
    let bound = device.source_bound_at(&path.to_string_lossy())?.map(|id| log.source(&id)).transpose()?.flatten();
    if let Some(source) = bound.filter(is_same_kind) {
        return Ok((source.id().into(), None));
    }
    let here = log.source(&collected.source_id())?;
    let elsewhere =
        here.as_ref().map(|source| whereabouts(device, source)).transpose()?.flatten().filter(|at| *at != path);
    if here.is_some() && elsewhere.is_none() {
        return Ok((collected.source_id(), None));
    }

    let (snapshot, mut moved) = (snapshot_id(&sha256(&collected.bytes)), None);
    for source in log
        .sources_with(&snapshot)?
        .into_iter()
        .filter(|source| is_same_kind(source) && source.snapshot(&snapshot).is_some())
    {
        let has_left = whereabouts(device, &source)?.map_or(Ok(true), |at| may_have_moved(vault, &at, &path))?;
        moved = moved.or(has_left.then(|| source.id().to_owned()));
    }
    let id = match (moved, elsewhere) {
        (Some(id), _) => id,
        (None, None) => return Ok((collected.source_id(), None)),
        (None, Some(at)) if fs::read(&at).is_ok_and(|bytes| bytes == collected.bytes) => {
            return Ok((collected.source_id(), None));
        }
        // The source that was first at this path has moved away, and this is another file with its old name.
        (None, Some(_)) => {
            let uri = collected.uri.clone();
            for number in 2.. {
                collected.uri = format!("{uri}#{number}");
                if log.source(&collected.source_id())?.is_none() {
                    break;
                }
            }
            collected.source_id()
        }
    };
    let from = log.source(&id)?.map(|source| whereabouts(device, &source)).transpose()?.flatten();
    stage(vault, &id, &path)?;
    Ok((id, from))
}
