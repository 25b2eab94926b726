//! Knows a file again that has both moved and changed: it is like a source whose file is gone.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use lore_engine::text::names;
use lore_engine::{Hash, Result, SourceId};

use crate::add::bindings::{has_left, is_respelled, whereabouts};
use crate::add::following;
use crate::add::likeness::{Texts, best_pairs};
use crate::collect::is_gone;
use crate::vault::Snapshot;

/// A name that changed only in case or in Unicode form says more than any likeness.
const SAME_NAME: usize = usize::MAX;

struct Gone {
    source: SourceId,
    path: PathBuf,
    text: Hash,
    /// Its folder went too, so only a file of the same name can be it.
    keeps_name: bool,
}

fn folded(path: &Path) -> String {
    names::fold(&path.to_string_lossy())
}

/// For each of the `new` files, by its path and its text, the source that it was. `left` are the folders from which
/// other files are known to have moved.
pub(super) fn recognise(
    vault: &Snapshot,
    new: &[(&Path, &str)],
    left: &HashSet<&Path>,
) -> Result<Vec<Option<SourceId>>> {
    let by_path: HashMap<String, usize> =
        new.iter().enumerate().map(|(file, (path, _))| (folded(path), file)).collect();
    let gone = if new.is_empty() { Vec::new() } else { gone_sources(vault, new, &by_path, left)? };
    let (texts, mut pairs) = (Texts::of(new.iter().filter(|_| !gone.is_empty()).map(|(_, text)| *text)), Vec::new());
    for Gone { source, path, text, keeps_name } in gone {
        let mut files = texts.like(&vault.log.text(text)?);
        files.retain(|(_, file)| is_gone(&path) && (!keeps_name || path.file_name() == new[*file].0.file_name()));
        let respelled = by_path.get(&folded(&path)).filter(|file| is_gone(&path) || is_respelled(&path, new[**file].0));
        files.extend(respelled.filter(|file| path != new[**file].0).map(|file| (SAME_NAME, *file)));
        pairs.extend(files.into_iter().map(|(likeness, file)| (likeness, file, source.clone())));
    }
    Ok(best_pairs(new.len(), pairs))
}

/// The file sources that may have become one of `new`. One that was withdrawn must stay so under a new name.
fn gone_sources(
    vault: &Snapshot,
    new: &[(&Path, &str)],
    paths: &HashMap<String, usize>,
    left: &HashSet<&Path>,
) -> Result<Vec<Gone>> {
    let (device, reaches, mut gone) = (vault.device()?, following::reaches(vault)?, Vec::new());
    let names: HashSet<_> = new.iter().filter_map(|(path, _)| path.file_name()).collect();
    for source in vault.log.sources()?.iter().filter(|source| source.first().kind == "file") {
        let Some((path, text)) = whereabouts(device, source)?.zip(source.latest().text) else { continue };
        let keeps_name = !has_left(&path, &reaches);
        // Two repositories often have a file of one name, with much the same words.
        let went_with_folder = keeps_name
            && path.file_name().is_some_and(|name| names.contains(name))
            && is_gone(&path)
            && (path.ancestors().any(|folder| left.contains(folder)) || vault.log.project_of(source.id())?.is_none());
        if (!keeps_name || went_with_folder || paths.contains_key(&folded(&path)))
            && vault.log.successor_of(source.id())?.is_none()
        {
            gone.push(Gone { source: source.id().clone(), path, text, keeps_name });
        }
    }
    Ok(gone)
}
