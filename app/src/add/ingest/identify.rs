//! Says which source each file that was read is, and sorts them into those to compile and those to leave.

use std::collections::HashMap;
use std::path::Path;

use lore_decide::ingest::last_ingested;
use lore_decide::sources;
use lore_engine::events::Belonging;
use lore_engine::log::Draft;
use lore_engine::text::counted;
use lore_engine::{Result, SnapshotId, SourceId, TransactionKind, sha256};

use super::store::Ingestion;
use super::{CompilerChoice, Moved, moves};
use crate::add::bindings::{self, whereabouts};
use crate::add::projects;
use crate::collect::{Collection, FoundInput, LeftOut};
use crate::vault::Snapshot;

/// How many files are named whose encoding was a guess.
const MAX_DOUBTS: usize = 5;

pub(super) struct Identified {
    pub found: FoundInput,
    pub gathered: Collection,
    pub source: SourceId,
    pub snapshot: SnapshotId,
    /// The project to put it in, or none, if that is to be set.
    pub project: Option<Option<String>>,
}

/// Returns the files that have changed, and those that have not.
pub(super) fn sort(
    mut read: Vec<(FoundInput, Collection)>,
    ingestion: &mut Ingestion,
    vault: &mut Snapshot,
) -> Result<[Vec<Identified>; 2]> {
    let (known_moves, ids) = (ingestion.reply.moved.len(), identify(&mut read, ingestion, vault)?);
    let came_from: HashMap<SourceId, String> = ingestion.reply.moved[known_moves..]
        .iter()
        .map(|moved| (moved.source_id.clone(), moved.from.clone()))
        .collect();
    let (mut changed, mut unchanged, mut doubts, mut repositories) =
        (Vec::new(), Vec::new(), Vec::new(), HashMap::new());
    let mut assigning = Draft::new(ingestion.stamp(vault)?, TransactionKind::Assign, "");
    for ((found, mut gathered), source) in read.into_iter().zip(ids) {
        ingestion.found.insert(source.clone());
        let known = vault.log.source(&source)?;
        let snapshot = sources::snapshot_as_read(known.as_ref(), &gathered.collected);
        if let Some(known) = known.as_ref().filter(|known| !known.is_active()) {
            let state = if known.is_withdrawn() { "was withdrawn" } else { "is tombstoned" };
            ingestion.skip(&found, format!("it {state}; to use it again, run `lore source restore {source}`"));
            continue;
        }
        let replaces = ingestion.options.replaces.as_ref().filter(|old| **old != source);
        if let Some(successor) = vault.log.successor_of(&source)?.filter(|_| replaces.is_none()) {
            ingestion.skip(
                &found,
                format!("{successor} has replaced it; to go back, ingest it with --replaces {successor}"),
            );
            continue;
        }
        // Only `refresh --reconvert` puts a new reading of the same bytes in the old one's place.
        let latest = known
            .as_ref()
            .map(|known| known.latest())
            .filter(|latest| latest.content_sha256 == sha256(&gathered.collected.bytes));
        let last = last_ingested(&vault.log, &source)?
            .filter(|run| latest.is_some_and(|latest| latest.snapshot == run.snapshot));
        let is_unchanged = replaces.is_none()
            && last.is_some_and(|run| {
                ingestion.options.compiler.is_none_or(|asked| (asked == CompilerChoice::Model) == run.model.is_some())
            });
        let gaps = gathered.skipped.drain(..).map(|gap| LeftOut { input: found.input.clone(), reason: gap.reason });
        ingestion.reply.skipped.extend(gaps);
        let left_out = gathered.left_out.drain(..).filter(|_| !is_unchanged);
        ingestion.reply.left_out.extend(left_out.map(|reason| LeftOut { input: found.input.clone(), reason }));
        ingestion.note_source(&found, &source, &gathered.collected.uri);
        if let Err(error) = gathered.collected.refuse_if_purged(&vault.log) {
            // What the wiki has of it is masked, and must not be filled in again from the file.
            if is_unchanged {
                ingestion.leave_unchanged()
            } else {
                ingestion.fail(&found, error.to_string())
            }
            continue;
        }
        doubts.extend(gathered.doubt(&found.input).filter(|_| !is_unchanged));
        let by_place = || match &gathered.held_in {
            Some(folder) => projects::of_conversation(vault, folder),
            None => Ok(found.path.as_deref().and_then(Path::parent).and_then(|folder| {
                repositories.entry(folder.to_owned()).or_insert_with(|| projects::of_repository(vault, folder)).clone()
            })),
        };
        let project = project_for(&source, came_from.get(&source).map(Path::new), ingestion, vault, by_place)?;
        if let Some(project) = project.as_ref().filter(|_| is_unchanged) {
            sources::assign(&vault.log, &source, project.as_deref(), &mut assigning)?;
        }
        if is_unchanged { &mut unchanged } else { &mut changed }.push(Identified {
            found,
            gathered,
            source,
            snapshot,
            project,
        });
    }
    if !assigning.events.is_empty() {
        ingestion.reply.assigned += assigning.events.len();
        assigning.summary = format!("Chose the project of {}", counted(assigning.events.len(), "source"));
        ingestion.stage(vault, assigning)?;
    }
    doubts.iter().take(MAX_DOUBTS).for_each(|doubt| vault.context.notice(doubt));
    if doubts.len() > MAX_DOUBTS {
        vault.context.notice(format!("The encoding was a guess in {} more.", doubts.len() - MAX_DOUBTS));
    }
    Ok([changed, unchanged])
}

/// Files with the very bytes of a source claim it before any that are only like it.
fn identify(
    read: &mut [(FoundInput, Collection)],
    ingestion: &mut Ingestion,
    vault: &mut Snapshot,
) -> Result<Vec<SourceId>> {
    let (mut ids, mut new, mut moved) = (Vec::new(), Vec::new(), Vec::<(usize, std::path::PathBuf)>::new());
    for (file, (found, gathered)) in read.iter_mut().enumerate() {
        let (id, from) = bindings::identify(vault, &mut gathered.collected)?;
        moved.extend(from.map(|from| (file, from)));
        if found.path.is_some() && vault.log.source(&id)?.is_none() {
            new.push(file);
        }
        ids.push(id);
    }
    let place = |file: usize| read[file].0.path.as_deref().unwrap_or(Path::new(""));
    let texts: Vec<_> =
        new.iter().map(|file| (place(*file), read[*file].1.collected.text().unwrap_or_default())).collect();
    let recognised =
        moves::recognise(vault, &texts, &moved.iter().filter_map(|(_, from)| Path::parent(from)).collect())?;
    for (file, id) in new.into_iter().zip(recognised) {
        let Some(id) = id else { continue };
        moved.extend(whereabouts(vault.device()?, &vault.log.find_source(&id)?)?.map(|from| (file, from)));
        bindings::stage(vault, &id, place(file))?;
        ids[file] = id;
    }
    let mut renaming = Draft::new(ingestion.stamp(vault)?, TransactionKind::Source, "");
    for (file, from) in moved {
        let (source, name) = (vault.log.find_source(&ids[file])?, &read[file].1.collected.title);
        // A title that a person gave it stays.
        if from.file_name().is_some_and(|old| *old == *source.name) && source.name != *name && source.is_active() {
            sources::rename(&source, name, &mut renaming);
        }
        let [from, to] = [&from, place(file)].map(|path| path.display().to_string());
        ingestion.reply.moved.push(Moved { source_id: ids[file].clone(), from, to });
    }
    if !renaming.events.is_empty() {
        renaming.summary = format!("Noted the new names of {}", counted(renaming.events.len(), "file"));
        ingestion.stage(vault, renaming)?;
    }
    Ok(ids)
}

/// What a person has chosen stands, unless this very command names another project.
fn project_for(
    source: &SourceId,
    came_from: Option<&Path>,
    ingestion: &Ingestion,
    vault: &Snapshot,
    by_place: impl FnOnce() -> Result<Option<String>>,
) -> Result<Option<Option<String>>> {
    let (options, assigned) = (&ingestion.options, vault.log.assignment_of(source)?);
    // A project that is only the name of the repository which a file has left was nobody's choice.
    let was_by_place = came_from
        .zip(assigned.clone().flatten())
        .is_some_and(|(from, project)| from.iter().any(|folder| *folder == *project));
    let is_chosen = assigned.is_some() && !was_by_place;
    Ok(match &options.project {
        project if is_chosen && (options.keeps_projects || *project == Belonging::ByRepository) => None,
        Belonging::In(project) => Some(Some(project.clone())),
        Belonging::Nowhere => Some(None),
        Belonging::ByRepository => {
            let inherited = options.replaces.as_ref().map(|old| vault.log.project_of(old)).transpose()?.flatten();
            if inherited.is_some() { inherited } else { by_place()? }.map(Some)
        }
    })
}
