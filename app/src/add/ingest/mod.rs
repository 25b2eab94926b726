//! `ingest`: from files to cited, linked pages in one step, one transaction for each source.

mod by_model;
mod by_quoting;
mod cited;
mod identify;
mod links;
mod look;
mod moves;
mod neighbours;
mod note_links;
mod plan;
mod read;
mod reconvert;
pub mod refresh;
mod stamps;
mod store;
pub mod watch;

use std::path::{Path, PathBuf};

use lore_decide::sources;
pub use lore_engine::events::Belonging;
use lore_engine::events::{Follow, Followed};
use lore_engine::{Error, Result, RunId, SourceId};
use lore_inference::chat::{Model, Usage};
use serde::Serialize;

pub use self::plan::Plan;
use self::stamps::Stamps;
use self::store::Ingestion;
use super::bindings::{self, MissingSource};
use super::following::{self, Reach, identity_of};
use super::projects;
use crate::collect::{self, FoundInput, Gates, LeftOut};
use crate::context::Context;
use crate::reply::Appended;
use crate::vault::model_cache::ModelCache;
use crate::vault::{Snapshot, Writer, create};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CompilerChoice {
    /// Quotes the source, and needs no model
    Extractive,
    /// Calls the model that your settings name
    Model,
}

#[derive(Default)]
pub struct IngestRequest {
    pub inputs: Vec<String>,
    /// Naming one also compiles again what the other compiled.
    pub compiler: Option<CompilerChoice>,
    pub allow_sensitive: bool,
    pub project: Belonging,
    /// The id of the source that the one input is a new edition of.
    pub replaces: Option<String>,
}

/// How some files are ingested.
#[derive(Default)]
struct Options {
    /// What the other compiler compiled is compiled again.
    compiler: Option<CompilerChoice>,
    project: Belonging,
    /// A source that has been given a project keeps it.
    keeps_projects: bool,
    replaces: Option<SourceId>,
    /// No page is written, since that would call a model.
    only_captures: bool,
}

#[derive(Clone, Serialize)]
pub struct Moved {
    pub source_id: SourceId,
    pub from: String,
    pub to: String,
}

#[derive(Clone, Default, Serialize)]
pub struct Ingested {
    pub root: PathBuf,
    pub applied: bool,
    /// The files that were read as sources, the unchanged ones included.
    pub sources: usize,
    pub unchanged: usize,
    pub pages_created: usize,
    pub pages_updated: usize,
    /// Those that only an older snapshot of a changed file gave anything.
    pub pages_removed: usize,
    runs: Vec<RunId>,
    pub skipped: Vec<LeftOut>,
    pub failed: Vec<LeftOut>,
    /// What the text of a document does not have, and why.
    pub left_out: Vec<LeftOut>,
    /// The sources that have a new text from their stored originals.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reconverted: Vec<SourceId>,
    /// Sources whose files have left the folders that were given. Their text stays in the wiki.
    pub missing: Vec<MissingSource>,
    pub moved: Vec<Moved>,
    /// The missing sources that were withdrawn.
    pub pruned: Vec<MissingSource>,
    /// The facts whose cited lines have changed since the last `refresh`, each with that file.
    pub outdated: Vec<MissingSource>,
    /// How many unchanged sources were put in another project.
    pub assigned: usize,
    /// How many files were stored and not compiled, since `watch` may not call the model.
    #[serde(skip_serializing_if = "is_zero")]
    pub uncompiled: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens: Option<Usage>,
    /// What `--apply` would change.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

/// Is told how many files are done, and of how many.
type OnProgress<'a> = &'a dyn Fn(usize, usize);

/// Works out what an ingest would do. It holds no lock and stores nothing.
pub fn plan<'a>(context: &'a Context, request: &IngestRequest, progress: OnProgress) -> Result<Plan<'a>> {
    let (ingestion, stamps) = run(context, request, Storing::Plan, progress)?;
    Plan::of(ingestion, stamps)
}

/// Stores each group of files as soon as it is compiled, so that other writers get their turns.
pub fn at_once(context: &Context, request: &IngestRequest, progress: OnProgress) -> Result<Appended<Ingested>> {
    let (ingestion, stamps) = run(context, request, Storing::AtOnce, progress)?;
    finish(ingestion, stamps)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Storing {
    Plan,
    AtOnce,
}

/// Ends an ingest that has stored its work.
fn finish(mut ingestion: Ingestion, stamps: Stamps) -> Result<Appended<Ingested>> {
    ingestion.count_pages();
    let Ingestion { context, reply, last, .. } = ingestion;
    if last.is_some() {
        Writer::open_at(context, &reply.root)?.close_after_writing(reply.pages_created + reply.pages_updated)?;
    }
    stamps.write(&reply.root, Snapshot::as_committed(context, &reply.root)?.log.cursor()?);
    Ok(Appended { reply, transaction: last })
}

fn run<'a, 'p>(
    context: &'a Context,
    request: &IngestRequest,
    mode: Storing,
    progress: OnProgress<'p>,
) -> Result<(Ingestion<'a, 'p>, Stamps)> {
    collect::refuse_if_all_missing(&request.inputs)?;
    let model = match request.compiler {
        None => context.model()?,
        Some(CompilerChoice::Model) => Some(context.required_model("--compiler model")?),
        Some(CompilerChoice::Extractive) => None,
    };
    let project = match &request.project {
        Belonging::In(name) => Belonging::In(projects::checked_name(name)?),
        other => other.clone(),
    };
    let root = create::find_or_make(context)?;
    let gates = Gates::of(context, &root, request.allow_sensitive)?;
    let collect::Expanded { found, folders, named, skipped, failed, .. } = collect::expand(&request.inputs, &gates);
    if request.replaces.is_some() && found.len() != 1 {
        let cause = format!("--replaces needs one file or address, and the inputs give {}", found.len());
        return Err(Error::invalid(cause, "Name only the new edition"));
    }
    let reply = Ingested { root, applied: mode == Storing::AtOnce, skipped, failed, ..Ingested::default() };
    let mut ingestion = Ingestion::new(context, reply, mode, progress, found.len())?;
    let old = |id: &String| ingestion.read(|vault| sources::replaceable(&vault.log, id).map(|old| old.id().clone()));
    let replaces = request.replaces.as_ref().map(old).transpose()?;
    ingestion.options =
        Options { compiler: request.compiler, project: project.clone(), replaces, ..Options::default() };
    // A folder that is ingested again keeps the project that it was given.
    if let ([(top, None)], [], Belonging::ByRepository) = (&folders[..], &named[..], &project) {
        let known = ingestion.read(following::in_force)?.into_iter().find(|follow| Path::new(&follow.input()) == top);
        if let Some(known) = known {
            (ingestion.options.project, ingestion.options.keeps_projects) = (known.project, true);
        }
    }
    compile(found, &gates, model.as_ref(), &mut ingestion)?;

    let follow = |place: String, what| Follow {
        place,
        what,
        project: project.clone(),
        uses_model: model.is_some(),
        allows_sensitive: request.allow_sensitive,
        since: ingestion.first,
        is_on: true,
    };
    let place = |path: &PathBuf| path.to_string_lossy().into_owned();
    let of_folders = folders
        .into_iter()
        .map(|(top, pattern)| follow(place(&top), Followed::Folder { pattern, identity: identity_of(&top) }));
    let mut follows: Vec<Follow> = of_folders.collect();
    let reaches: Vec<Reach> = follows.iter().filter_map(Reach::of).collect();
    follows.extend(
        named.iter().filter_map(|path| Some(follow(place(path), Followed::File(ingestion.source_at(path)?.clone())))),
    );
    follows
        .extend(ingestion.addresses.iter().map(|(uri, source)| follow(uri.clone(), Followed::Address(source.clone()))));
    let mut stamps = ingestion.step(|ingestion, vault| {
        ingestion.reply.missing = bindings::absent(vault, &reaches, &ingestion.found, &[])?.missing;
        following::stage(vault, follows)?;
        Stamps::read(vault)
    })?;
    ingestion.add_stamps(&mut stamps);
    Ok((ingestion, stamps))
}

/// Ingests `files` with the ingestion's present options.
fn compile(files: Vec<FoundInput>, gates: &Gates, model: Option<&Model>, ingestion: &mut Ingestion) -> Result<()> {
    let root = ingestion.reply.root.clone();
    let (cache, mut files) = (ModelCache::of(ingestion.context, &root)?, files.into_iter().peekable());
    while files.peek().is_some() {
        let window = read::window(&mut files, gates, ingestion)?;
        if window.is_empty() {
            continue;
        }
        let mut links = std::mem::take(&mut ingestion.note_links);
        ingestion.read_committed(|vault| links.learn(vault, &window))?;
        ingestion.note_links = links;
        match model {
            Some(model) => by_model::compile(window, model, &cache, ingestion)?,
            None => by_quoting::compile(window, ingestion)?,
        }
    }
    if ingestion.note_links.is_waiting() {
        ingestion.step(Ingestion::link_notes)?;
    }
    if let Some(model) = model {
        (ingestion.reply.model, ingestion.reply.tokens) = (Some(model.name().into()), Some(model.usage()));
    }
    Ok(())
}
