//! Ingests with a model. Calls run side by side with no lock held, and each source is stored as soon as it is done.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Mutex;

use lore_engine::decide::compile::{Change, ChangeAction};
use lore_engine::decide::ingest::lasting_text;
use lore_engine::page::prose;
use lore_engine::text::{Glossary, Term, names};
use lore_engine::{Code, Result, VaultLog};
use lore_projections::search::Query;

use super::links::Linker;
use super::read::File;
use super::store::{self, Ingestion, Written};
use crate::app::vault::Vault;
use crate::compiler::model::{Candidate, ModelCompiler, Progress, Source, Wiki};
use crate::context::Context;
use crate::model::{Model, in_parallel};
use crate::model_cache::ModelCache;

pub(super) fn compile(
    mut files: Vec<File>,
    model: &Model,
    cache: &ModelCache,
    ingestion: &mut Ingestion,
) -> Result<()> {
    files.retain(|file| !file.is_unchanged);
    let (context, root, turn) = (ingestion.context, ingestion.reply.root.clone(), Mutex::new(()));
    let compiler = ModelCompiler::new(model, cache);
    let compile = |file: File| {
        let source =
            Source { id: &file.source, snapshot: &file.snapshot, title: &file.collected.title, text: file.text() };
        let changes = compiler.compile(&source, &Reader { context, root: &root, file: &file, turn: &turn });
        (file, changes)
    };
    let mut done = Vec::new();
    in_parallel(files, model.parallel(), compile, |(file, changes)| {
        match changes {
            Ok(changes) => done.push((file, changes)),
            Err(error) if matches!(error.code, Code::ModelFailed | Code::SensitiveContentDetected) => {
                ingestion.fail(&file.found, error.to_string())
            }
            Err(error) => return Err(error),
        }
        // A preview commits nothing, so each file sees the others' pages only if they are all staged together.
        let _turn = turn.lock();
        if ingestion.reply.applied { store_all(std::mem::take(&mut done), model, ingestion) } else { Ok(()) }
    })?;
    store_all(done, model, ingestion)
}

fn store_all(done: Vec<(File, Vec<Change>)>, model: &Model, ingestion: &mut Ingestion) -> Result<()> {
    if done.is_empty() {
        return Ok(());
    }
    let mut vault = ingestion.open()?;
    let profile = vault.profile()?;
    let glossary = glossary(&vault.log, done.iter().flat_map(|(_, changes)| changes))?;
    let mut linker = Linker::new(&vault, &glossary)?;
    let sources: Vec<String> = done.iter().map(|(file, _)| file.source.clone()).collect();
    for (file, changes) in done {
        ingestion
            .store(&mut vault, &profile, file, &mut linker, |file, path| written(file, path, changes, model.name()))?;
    }
    ingestion.conclude(vault, &mut linker)?;
    sources
        .iter()
        .filter(|_| ingestion.reply.applied)
        .for_each(|source| Progress::forget(&ingestion.reply.root, source));
    Ok(())
}

/// The names of the wiki's subjects, and of those that `changes` bring.
fn glossary<'a>(log: &VaultLog, changes: impl Iterator<Item = &'a Change>) -> Result<Glossary> {
    let known = log.subjects()?.into_iter().flat_map(|subject| subject.terms());
    let shared = changes.filter(|change| !is_own(change)).map(|change| &change.concept);
    let new = shared.flat_map(|concept| concept.title.iter().chain(concept.aliases.iter().flatten()));
    Glossary::new(known.chain(new.map(|name| Term { name: name.trim().into(), is_identifier: false })).collect())
}

/// Whatever source page a model names, it writes only that of the source it was given.
fn is_own(change: &Change) -> bool {
    change.concept.page_type.as_deref() == Some("source")
        || names::fold(&change.target.path).starts_with("wiki/sources/")
}

/// If the model wrote no page for the source itself, the source's key passages make one.
fn written(file: &File, path: &str, mut shared: Vec<Change>, model: &str) -> Written {
    let quoted = file.digest.change(path, &file.snapshot);
    let first = shared.iter().position(is_own).map(|at| shared.remove(at).concept);
    shared.iter_mut().filter(|change| is_own(change)).for_each(|change| change.target.path = path.into());
    let own = match first {
        Some(mut concept) => {
            (concept.page_type, concept.aliases) = (quoted.concept.page_type, None);
            (concept.title, concept.tags) =
                (concept.title.or(quoted.concept.title), concept.tags.or(quoted.concept.tags));
            Change::new(ChangeAction::Create, path, concept)
        }
        None => quoted,
    };
    Written { own, shared, model: Some(model.into()) }
}

/// One worker's view of the vault.
struct Reader<'a> {
    context: &'a Context,
    root: &'a Path,
    file: &'a File,
    /// Threads queue here rather than on the vault's lock, whose deadline is for other processes.
    turn: &'a Mutex<()>,
}

impl Reader<'_> {
    fn with_vault<T>(&self, read: impl FnOnce(&Vault) -> Result<T>) -> Result<T> {
        let _turn = self.turn.lock();
        read(&Vault::open_at(self.context, self.root)?)
    }
}

impl Wiki for Reader<'_> {
    /// The pages that the part names, and then those on its subject.
    fn candidates(&self, part: &str) -> Result<Vec<Candidate>> {
        self.with_vault(|vault| {
            let (log, limit) = (&vault.log, vault.profile()?.query.max_candidate_pages as usize);
            let (glossary, mut paths, mut seen) = (glossary(log, [].into_iter())?, Vec::new(), BTreeSet::new());
            for (_, term) in glossary.find(part).into_iter().filter(|(_, term)| seen.insert(*term)).take(limit) {
                paths.extend(log.page_about(&glossary.terms()[term].name)?.map(|(_, path)| path));
            }
            let query = Query::like(&self.file.collected.title, part);
            paths.extend(
                vault.search(|search| search.pages(&query, 3 * limit, false))?.into_iter().map(|found| found.path),
            );
            let mut candidates: Vec<Candidate> = Vec::new();
            for page in paths.iter().filter_map(|path| log.page_at(path).transpose()) {
                let page = page?;
                let Some(listing) = page.listing() else { continue };
                let is_new = candidates.len() < limit && candidates.iter().all(|known| known.path != listing.path);
                if is_new && !matches!(listing.page_type.as_str(), "source" | "analysis") {
                    let prose = prose(&lasting_text(log, &page, &self.file.source)?).trim().into();
                    candidates.push(Candidate { path: listing.path, title: listing.title, prose });
                }
            }
            Ok(candidates)
        })
    }

    fn check(&self, changes: &[Change]) -> Result<Vec<String>> {
        self.with_vault(|vault| {
            let (file, nothing) = (self.file, Glossary::new(Vec::new())?);
            let contribution =
                store::contribution(vault, file, |file, path| written(file, path, changes.to_vec(), ""))?;
            Ok(store::decide(
                vault,
                &vault.profile()?,
                file,
                file.collected.clone(),
                contribution,
                &nothing,
                vault.stamp()?,
            )?
            .1
            .errors)
        })
    }
}
