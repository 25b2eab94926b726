//! `ingest`: from files to cited, linked pages in one step, one transaction for each source.

mod by_model;
mod by_quoting;
mod links;
mod read;
mod store;

use std::path::PathBuf;

use lore_engine::Result;
use serde::Serialize;

use self::store::Ingestion;
use super::bindings::{self, Missing};
use super::vault::Vault;
use super::{Appended, init};
use crate::collect::{self, Gates, LeftOut};
use crate::context::Context;
use crate::model::{Model, Usage};
use crate::model_cache::ModelCache;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Compiler {
    /// Quotes the source, and needs no model
    Extractive,
    /// Calls the model that your settings name
    Model,
}

pub(crate) struct IngestRequest {
    pub inputs: Vec<String>,
    pub apply: bool,
    /// Naming one also compiles again what the other compiled.
    pub compiler: Option<Compiler>,
    pub allow_sensitive: bool,
}

#[derive(Default, Serialize)]
pub(crate) struct Ingested {
    pub root: PathBuf,
    pub applied: bool,
    /// The files that were read as sources, the unchanged ones included.
    pub sources: usize,
    pub unchanged: usize,
    pub pages_created: usize,
    pub pages_updated: usize,
    /// Those that only an older snapshot of a changed file gave anything.
    pub pages_removed: usize,
    runs: Vec<String>,
    pub skipped: Vec<LeftOut>,
    pub failed: Vec<LeftOut>,
    /// Sources whose files have left the folders that were given. Their text stays in the wiki.
    pub missing: Vec<Missing>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens: Option<Usage>,
    /// What `--apply` would change.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
}

/// `progress` is told how many files are done, and of how many.
pub(crate) fn ingest(
    context: &Context,
    request: &IngestRequest,
    progress: &dyn Fn(usize, usize),
) -> Result<Appended<Ingested>> {
    collect::refuse_if_all_missing(&request.inputs)?;
    let model = match request.compiler {
        None => Model::configured(context)?,
        Some(Compiler::Model) => Some(Model::required(context, "--compiler model")?),
        Some(Compiler::Extractive) => None,
    };
    let root = init::find_or_make(context)?;
    let (gates, cache) = (Gates::of(context, &root, request.allow_sensitive)?, ModelCache::of(&root)?);
    let expanded = collect::expand(&request.inputs, &gates);
    let reply = Ingested {
        root: root.clone(),
        applied: request.apply,
        skipped: expanded.skipped,
        failed: expanded.failed,
        diff: (!request.apply).then(String::new),
        ..Ingested::default()
    };
    let total = expanded.found.len();
    let progress = |done| progress(done, total);
    progress(0);
    let mut ingestion = Ingestion::new(context, reply, &progress)?;
    let mut files = expanded.found.into_iter().peekable();
    while files.peek().is_some() {
        let window = read::window(&mut files, &gates, request.compiler, &mut ingestion)?;
        match &model {
            Some(model) => by_model::compile(window, model, &cache, &mut ingestion)?,
            None => by_quoting::compile(window, &mut ingestion)?,
        }
    }
    (ingestion.reply.model, ingestion.reply.tokens) = model.map(|model| (model.name().into(), model.usage())).unzip();
    let found = std::mem::take(&mut ingestion.found);
    let mut ingested = ingestion.finish();
    if expanded.folders.is_empty() && ingested.transaction.is_none() {
        return Ok(ingested);
    }
    let mut vault = Vault::open_at(context, &root)?;
    if !expanded.folders.is_empty() {
        ingested.reply.missing = bindings::missing(&mut vault, &expanded.folders, &found)?;
    }
    if ingested.transaction.is_some() {
        vault.close_after_writing(ingested.reply.pages_created + ingested.reply.pages_updated)?;
    }
    Ok(ingested)
}
