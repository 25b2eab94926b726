//! The first half of `refresh`: walks all that is followed, and says which files must be read. It changes nothing.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use lore_decide::ingest::last_ingested;
use lore_engine::events::{Belonging, Follow, Followed};
use lore_engine::text::{decode, names};
use lore_engine::{Result, SourceId, small_id};

use super::cited;
use super::stamps::{Stamps, stamp_of};
use crate::add::bindings::{self, whereabouts};
use crate::add::following::Reach;
use crate::add::likeness::Texts;
use crate::collect::{self, FoundInput, Gates, LeftOut, extension_of, is_gone};
use crate::git;
use crate::vault::Snapshot;

/// A file that was named alone is looked for among no more than so many beside it.
const MAX_SIBLINGS: usize = 200;

#[derive(Default)]
pub(super) struct Look {
    /// The files that may have changed, each group with the follow whose options it has.
    pub to_read: Vec<(Follow, Vec<FoundInput>)>,
    /// The sources of cited lines whose files may have changed, each with that file and its stamp.
    pub cited: Vec<(SourceId, PathBuf, Option<u64>)>,
    /// Those that are in sight, so that what they lack is missing.
    pub reaches: Vec<Reach>,
    pub failed: Vec<LeftOut>,
    /// The earlier stamps that still hold.
    pub unchanged: Stamps,
    /// The folders in which a change would matter.
    pub folders: Vec<PathBuf>,
    seen: HashSet<PathBuf>,
}

impl Look {
    /// A file that several follows reach is read once, with the options of the narrowest.
    pub(super) fn at(vault: &Snapshot, mut follows: Vec<Follow>, known: &Stamps) -> Result<Self> {
        let (mut look, gates) = (Self::default(), Gates::of(vault.context, vault.disk.root(), false)?);
        follows.sort_by_cached_key(|follow| {
            std::cmp::Reverse((Path::new(&follow.place).iter().count(), follow.input().len()))
        });
        let may_overlap = follows.len() > 1;
        for follow in follows {
            let mut found = match (&follow.what, Reach::of(&follow)) {
                (_, Some(reach)) if !reach.is_in_sight() => {
                    look.out_of_sight(&follow, known, || {
                        if let Some(source) = follow.source() {
                            return Ok(vault.log.source(source)?.is_some_and(|source| source.is_active()));
                        }
                        let absent = bindings::absent(vault, &[reach], &HashSet::new(), &[])?;
                        Ok(!(absent.missing.is_empty()
                            && absent.out_of_sight.is_empty()
                            && is_gone(Path::new(&follow.place))))
                    })?;
                    continue;
                }
                (_, Some(reach)) => look.files_of(vault, &follow, reach, &gates)?,
                (Followed::Cited(lines), _) => {
                    look.at_cited(vault, &follow, lines, known)?;
                    continue;
                }
                (Followed::Address(source), _)
                    if vault.log.source(source)?.is_some_and(|source| source.is_active()) =>
                {
                    vec![FoundInput {
                        path: None,
                        input: follow.place.clone(),
                        name: follow.place.clone(),
                        is_named: true,
                    }]
                }
                _ => continue,
            };
            found.retain(|found| !may_overlap || found.path.as_ref().is_none_or(|path| look.seen.insert(path.clone())));
            look.add(follow, found, known);
        }
        Ok(look)
    }

    /// It is a failure if anything depends on it. Otherwise that is remembered, like a file that is no source.
    fn out_of_sight(&mut self, follow: &Follow, known: &Stamps, matters: impl FnOnce() -> Result<bool>) -> Result<()> {
        let (stamp, input) = (small_id(follow.key().as_bytes()), follow.input());
        if known.others.contains(&stamp) || !matters()? {
            self.unchanged.others.insert(stamp);
        } else {
            let reason = format!(
                "{input} is gone or cannot be read, so nothing of it was changed. Mount its drive, ingest it from its new place, or run `lore refresh --forget` on it."
            );
            self.failed.push(LeftOut { input, reason });
        }
        Ok(())
    }

    fn files_of(&mut self, vault: &Snapshot, follow: &Follow, reach: Reach, gates: &Gates) -> Result<Vec<FoundInput>> {
        let mut input = Some(follow.input());
        if let Followed::File(source) = &follow.what {
            self.folders.extend(reach.top.parent().map(PathBuf::from));
            if is_gone(&reach.top) {
                input = renamed(vault, source, &reach.top)?.map(|path| path.to_string_lossy().into());
            }
        }
        let expanded = input.map(|input| collect::expand_again(input, gates)).unwrap_or_default();
        self.reaches.push(reach);
        self.folders.extend(expanded.walked);
        self.failed.extend(expanded.failed);
        Ok(expanded.found)
    }

    fn at_cited(&mut self, vault: &Snapshot, follow: &Follow, lines: &SourceId, known: &Stamps) -> Result<()> {
        let path = Path::new(&follow.place);
        let folder = path.parent().unwrap_or(path);
        if is_gone(folder) && git::repository_of(folder).is_none() {
            return self.out_of_sight(follow, known, || cited::is_in_use(vault, lines));
        }
        self.folders.extend(Some(folder.to_owned()).filter(|folder| folder.is_dir()));
        // Several facts may cite one file, and it may be a source too.
        let of_file = if is_gone(path) { Some(small_id(follow.place.as_bytes())) } else { stamp_of(path) };
        match of_file.map(|stamp| stamp ^ small_id(lines.as_bytes())) {
            Some(stamp) if known.others.contains(&stamp) => _ = self.unchanged.others.insert(stamp),
            stamp => self.cited.push((lines.clone(), path.into(), stamp)),
        }
        Ok(())
    }

    fn add(&mut self, follow: Follow, found: Vec<FoundInput>, known: &Stamps) {
        let stamps = lore_projections::on_all_cores(&found, 256, |file| stamp_of(file.path.as_ref()?));
        let mut changed = Vec::new();
        for (file, stamp) in found.into_iter().zip(stamps) {
            match stamp {
                Some(stamp) if known.sources.contains(&stamp) => _ = self.unchanged.sources.insert(stamp),
                Some(stamp) if known.others.contains(&stamp) => _ = self.unchanged.others.insert(stamp),
                _ => changed.push(file),
            }
        }
        let options = |follow: &Follow| (follow.project.clone(), follow.uses_model, follow.allows_sensitive);
        match self.to_read.iter_mut().find(|(other, _)| options(other) == options(&follow)) {
            Some((_, files)) => files.extend(changed),
            None if changed.is_empty() => {}
            None => self.to_read.push((follow, changed)),
        }
    }
}

/// The file beside `path` that has its bytes, its name in another case or Unicode form, or most of its sentences.
fn renamed(vault: &Snapshot, source: &SourceId, path: &Path) -> Result<Option<PathBuf>> {
    let Some(source) = vault.log.source(source)?.filter(|source| source.is_active()) else { return Ok(None) };
    let (folded, old) = (|path: &Path| names::fold(&path.to_string_lossy()), vault.log.blob(source.latest().content)?);
    let entries = path.parent().and_then(|folder| fs::read_dir(folder).ok()).into_iter().flatten().flatten();
    let mut files: Vec<(u64, PathBuf)> = entries
        .filter_map(|entry| Some((entry.metadata().ok().filter(|file| file.is_file())?.len(), entry.path())))
        .filter(|(_, other)| extension_of(other) == extension_of(path))
        .collect();
    if let Some((_, respelled)) = files.iter().find(|(_, other)| folded(other) == folded(path)) {
        return Ok(Some(respelled.clone()));
    }
    files.retain(|(size, _)| (old.len() / 2..=old.len() * 2).contains(&(*size as usize)));
    files.sort_by_cached_key(|(size, other)| (size.abs_diff(old.len() as u64), other.clone()));
    let text = decode(&old);
    let known = Texts::of(text.as_deref());
    let is_it = |bytes: Vec<u8>| bytes == *old || decode(&bytes).is_some_and(|text| !known.like(&text).is_empty());
    Ok(files.into_iter().take(MAX_SIBLINGS).map(|(_, other)| other).find(|other| fs::read(other).is_ok_and(is_it)))
}

/// Follows for what this device ingested before anything was followed. Whether a whole folder was meant is not known.
pub(super) fn adopted(vault: &Snapshot) -> Result<Vec<Follow>> {
    let (log, device, mut follows) = (&vault.log, vault.device()?, Vec::new());
    let folders: Vec<Reach> =
        device.followed()?.iter().filter(|follow| follow.source().is_none()).filter_map(Reach::of).collect();
    for source in log.sources()?.iter().filter(|source| source.is_active()) {
        let (id, path) = (source.id().clone(), whereabouts(device, source)?);
        if device.follow(&id)?.is_some()
            || path.as_ref().is_some_and(|path| folders.iter().any(|reach| reach.covers(path)))
        {
            continue;
        }
        let Some(run) = last_ingested(log, &id)? else { continue };
        if log.headline(log.find_transaction(&run.run)?)?.device == vault.device_id {
            let (place, what) = match path {
                Some(path) => (path.to_string_lossy().into(), Followed::File(id)),
                None => (source.first().uri.clone(), Followed::Address(id)),
            };
            let (project, uses_model) = (Belonging::ByRepository, run.model.is_some());
            follows.push(Follow {
                place,
                what,
                project,
                uses_model,
                allows_sensitive: false,
                since: None,
                is_on: true,
            });
        }
    }
    Ok(follows)
}
