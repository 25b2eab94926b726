//! Ingests with a model. Calls run side by side with no lock held, and each source is stored as soon as it is done.

use std::collections::BTreeSet;
use std::path::Path;

use lore_decide::compile::{Change, ChangeAction};
use lore_decide::ingest::lasting_text;
use lore_engine::page::prose;
use lore_engine::text::{Glossary, Term, names};
use lore_engine::{Code, PageType, Result, VaultLog};
use lore_inference::chat::{Model, in_parallel};
use lore_retrieval::{Among, Query, Scope};

use super::links::Linker;
use super::read::File;
use super::store::{self, Compiled, Ingestion};
use crate::compiler::model::{Material, ModelCompiler, Progress, RelatedPage, Wiki};
use crate::context::Context;
use crate::vault::Snapshot;
use crate::vault::model_cache::ModelCache;

pub(super) fn compile(
    mut files: Vec<File>,
    model: &Model,
    cache: &ModelCache,
    ingestion: &mut Ingestion,
) -> Result<()> {
    files.retain(|file| !file.is_unchanged);
    let (context, root) = (ingestion.context, ingestion.reply.root.clone());
    let compiler = ModelCompiler::new(model, cache);
    let compile = |file: File| {
        let source = Material {
            is_delimited: [".csv", ".tsv"].iter().any(|end| file.collected.content_path.ends_with(end)),
            id: &file.source,
            snapshot: &file.snapshot,
            title: &file.collected.title,
            text: file.text(),
        };
        let changes = compiler.compile(&source, &WorkersView { context, root: &root, file: &file });
        (file, changes)
    };
    in_parallel(files, model.parallel(), compile, |(file, changes)| match changes {
        Ok(changes) => store(file, changes, model, ingestion),
        Err(error) if matches!(error.code, Code::ModelFailed | Code::SensitiveContentDetected) => {
            ingestion.fail(&file.found, error.to_string());
            Ok(())
        }
        Err(error) => Err(error),
    })
}

fn store(file: File, changes: Vec<Change>, model: &Model, ingestion: &mut Ingestion) -> Result<()> {
    let source = file.source.clone();
    ingestion.step(|ingestion, vault| {
        let (profile, glossary) = (vault.profile()?, glossary(&vault.log, changes.iter())?);
        let mut linker = Linker::new(vault, &glossary)?;
        ingestion.store(vault, &profile, file, &mut linker, |file, path| written(file, path, changes, model.name()))?;
        ingestion.link_older_pages(vault, &mut linker)
    })?;
    match &mut ingestion.planned {
        Some(planned) => planned.paid_for.push(source),
        None => Progress::forget(&ingestion.reply.root, &source),
    }
    Ok(())
}

/// The names of the wiki's subjects, and of those that `changes` bring.
fn glossary<'a>(log: &VaultLog, changes: impl Iterator<Item = &'a Change>) -> Result<Glossary> {
    let known = log.subjects()?.into_iter().flat_map(|subject| subject.terms());
    let shared = changes.filter(|change| !is_own(change)).map(|change| &change.concept);
    let new = shared.flat_map(|concept| concept.title.iter().chain(concept.aliases.iter().flatten()));
    Ok(Glossary::new(known.chain(new.map(|name| Term { name: name.trim().into(), is_identifier: false })).collect()))
}

/// Whatever source page a model names, it writes only that of the source it was given.
fn is_own(change: &Change) -> bool {
    change.concept.page_type == Some(PageType::Source) || names::fold(&change.target.path).starts_with("wiki/sources/")
}

/// If the model wrote no page for the source itself, the source's key passages make one.
fn written(file: &File, path: &str, mut shared: Vec<Change>, model: &str) -> Compiled {
    let quoted = file.digest.change(path, &file.snapshot);
    let first = shared.iter().position(is_own).map(|at| shared.remove(at).concept);
    shared.iter_mut().filter(|change| is_own(change)).for_each(|change| change.target.path = path.into());
    let own = match first {
        Some(mut concept) => {
            (concept.page_type, concept.aliases) = (quoted.concept.page_type, quoted.concept.aliases);
            (concept.title, concept.tags) =
                (concept.title.or(quoted.concept.title), concept.tags.or(quoted.concept.tags));
            Change::new(ChangeAction::Create, path, concept)
        }
        None => quoted,
    };
    Compiled { own, shared, model: Some(model.into()) }
}

/// It opens a snapshot for each question, and so sees what the other workers have stored.
struct WorkersView<'a> {
    context: &'a Context,
    root: &'a Path,
    file: &'a File,
}

impl WorkersView<'_> {
    fn with_vault<T>(&self, read: impl FnOnce(&Snapshot) -> Result<T>) -> Result<T> {
        read(&Snapshot::open_at(self.context, self.root)?)
    }
}

impl Wiki for WorkersView<'_> {
    /// The pages that the part names, and then those on its subject.
    fn candidates(&self, part: &str) -> Result<Vec<RelatedPage>> {
        self.with_vault(|vault| {
            let (log, limit) = (&vault.log, vault.profile()?.query.max_candidate_pages as usize);
            let (glossary, mut paths, mut seen) = (glossary(log, [].into_iter())?, Vec::new(), BTreeSet::new());
            for (_, term) in glossary.find(part).into_iter().filter(|(_, term)| seen.insert(*term)).take(limit) {
                paths.extend(log.page_about(&glossary.terms()[term].name)?.map(|(_, path)| path));
            }
            let query = Query::like(&self.file.collected.title, part);
            let scope = Scope { leaves_out_sources: true, ..Scope::default() };
            let related = vault.find(|finder| finder.rank(&query, scope)?.pages(3 * limit, Among::All))?;
            paths.extend(related.into_iter().map(|found| found.page.path));
            let mut candidates: Vec<RelatedPage> = Vec::new();
            for page in paths.iter().filter_map(|path| log.page_at(path).transpose()) {
                let page = page?;
                let Some(listing) = page.listing() else { continue };
                let is_new = candidates.len() < limit && candidates.iter().all(|known| known.path != listing.path);
                if is_new && !matches!(listing.page_type, PageType::Source | PageType::Analysis) {
                    let prose = prose(&lasting_text(log, &page, &self.file.source)?).trim().into();
                    candidates.push(RelatedPage { path: listing.path, title: listing.title, prose });
                }
            }
            Ok(candidates)
        })
    }

    fn check(&self, changes: &[Change]) -> Result<Vec<String>> {
        self.with_vault(|vault| {
            let (file, nothing) = (self.file, Glossary::new(Vec::new()));
            let contribution =
                store::contribution(vault, file, None, |file, path| written(file, path, changes.to_vec(), ""))?;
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
