//! Bringing facts and sources in.

use std::path::Path;

use lore_app::add::ingest::refresh::{self, Planned, RefreshRequest};
use lore_app::add::ingest::{self, Belonging, IngestRequest, Plan};
use lore_app::add::remember;
use lore_app::add::sources::{self, AddRequest};
use lore_app::collect::{self, Kind};
use lore_engine::text::shorten;
use lore_engine::{Error, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::mcp::tool::{Call, Effect, Tool, UseCase, json};

/// Keep one fact that the user asked you to remember. It is stored as a source and added, cited, to a page, at once.
/// If it corrects one of the `similar` facts in the reply, call again with `replaces`. Withdrawing the source forgets it.
/// Secrets are refused. Makes the knowledge base if there is none.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Remember {
    /// The fact, in Markdown, worded so that it makes sense without this conversation.
    text: String,
    /// Its subject. It goes on the page with this title, which is made if there is none.
    title: Option<String>,
    /// The path or title of the page to add it to, if that differs from `title`.
    page: Option<String>,
    /// The `source_id` of the fact whose place it takes.
    replaces: Option<String>,
    /// The repository's name, if the fact holds only there.
    project: Option<String>,
    /// Lines that show it, each as `/absolute/path:A-B`. The fact is flagged when they change.
    #[serde(default)]
    cite: Vec<String>,
}

impl Tool for Remember {
    const NAME: &str = "remember";
    const TITLE: &str = "Remember a fact";
    const EFFECT: Effect = Effect::Adds;
}

impl UseCase for Remember {
    fn run(self, call: &Call) -> Result<Value> {
        let Self { text, title, page, replaces, project, cite } = self;
        let cites = cite.into_iter().map(anchored).collect::<Result<_>>()?;
        let request = remember::RememberRequest { text, title, page, replaces, project, cites, allow_sensitive: false };
        json(remember::remember(&call.context, &request)?)
    }
}

/// Turn many files or URLs into cited, linked pages without writing them yourself: Lore quotes each source, or calls
/// the model that the user has set. Without `apply` it only gives the `diff`; show that, and call again with `apply`
/// once the user agrees. A file that has changed replaces what its old version gave. Check `skipped` and `failed`.
/// Makes the knowledge base if there is none. To work one document into existing pages with care, use `add_source`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Ingest {
    /// Absolute paths of files or folders, absolute globs, or URLs. Text, web pages, PDF, Office files, mail and more are read.
    inputs: Vec<String>,
    /// Write the pages. Needs the user's consent.
    #[serde(default)]
    apply: bool,
    /// The project that they belong to; by default, the name of their git repository.
    project: Option<String>,
    /// The id of the source that the one input is a new edition of.
    replaces: Option<String>,
}

impl Tool for Ingest {
    const NAME: &str = "ingest";
    const TITLE: &str = "Ingest files or URLs";
    const EFFECT: Effect = Effect::Rewrites;
    const IS_OPEN_WORLD: bool = true;
}

impl UseCase for Ingest {
    fn run(self, call: &Call) -> Result<Value> {
        if self.inputs.is_empty() {
            return Err(Error::invalid("`inputs` is empty", "Give at least one path or URL"));
        }
        let inputs = self.inputs.into_iter().map(anchored).collect::<Result<_>>()?;
        let project = self.project.map_or(Belonging::ByRepository, Belonging::In);
        let request = IngestRequest { inputs, project, replaces: self.replaces, ..IngestRequest::default() };
        finish(ingest::plan(&call.context, &request, &|done, total| call.note_progress(done, total))?, self.apply)
    }
}

/// A plan is stored in one step, so a call that is cancelled leaves nothing behind.
fn finish(plan: Plan, apply: bool) -> Result<Value> {
    json(if apply { plan.apply()? } else { plan.preview()? })
}

/// Look again at every folder, file and URL that was ingested on this device, for new, changed, moved and missing
/// files. Without `apply` it only gives the `diff`; show that, and call again with `apply` once the user agrees.
/// `outdated` lists the facts whose cited lines have changed.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Refresh {
    /// Write the changes. Needs the user's consent.
    #[serde(default)]
    apply: bool,
    /// Also withdraw the sources whose files are gone.
    #[serde(default)]
    prune: bool,
}

impl Tool for Refresh {
    const NAME: &str = "refresh";
    const TITLE: &str = "Catch up with changed files";
    const EFFECT: Effect = Effect::Rewrites;
    const IS_OPEN_WORLD: bool = true;
}

impl UseCase for Refresh {
    fn run(self, call: &Call) -> Result<Value> {
        let request = RefreshRequest { prune: self.prune, ..RefreshRequest::default() };
        match refresh::plan(&call.context, &request, &|done, total| call.note_progress(done, total))? {
            Planned::Idle(mut reply) => {
                reply.applied = self.apply;
                json(reply)
            }
            Planned::Plan(plan) => finish(*plan, self.apply),
        }
    }
}

/// Step 1 of compiling a document: store a snapshot of it as a source. Give `location` or `text`. No page changes.
/// Adding it again takes a new snapshot only if it has changed. Pass `source.source_id` to `compile_prepare`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct AddSource {
    /// The absolute path of a file, folder or git repository, or a URL.
    location: Option<String>,
    /// The document itself, if it is in no file.
    text: Option<String>,
    /// A name to find it by later. Give one with `text`.
    title: Option<String>,
    /// The repository's name, if it concerns only that one.
    project: Option<String>,
}

impl Tool for AddSource {
    const NAME: &str = "add_source";
    const TITLE: &str = "Add a source";
    const EFFECT: Effect = Effect::AddsOnce;
    const IS_OPEN_WORLD: bool = true;
}

impl UseCase for AddSource {
    fn run(self, call: &Call) -> Result<Value> {
        let (input, kind) = match (self.location, self.text) {
            (Some(location), None) => (anchored(location)?, None),
            (None, Some(text)) => (text, Some(Kind::Text)),
            _ => return Err(Error::invalid("the arguments do not name one source", "Give `location` or `text`")),
        };
        let request = AddRequest {
            input,
            kind,
            title: self.title,
            revision: None,
            allow_sensitive: false,
            project: self.project.map(Belonging::In),
        };
        json(sources::add(&call.context, request)?)
    }
}

/// The server's working folder need not be the agent's, so a relative path could name some other file.
fn anchored(input: String) -> Result<String> {
    if let Some((rest, home)) = input.strip_prefix("~/").zip(std::env::home_dir()) {
        return Ok(home.join(rest).to_string_lossy().into());
    }
    if Path::new(&input).is_absolute() || collect::as_url(&input).is_some() {
        return Ok(input);
    }
    Err(Error::invalid(
        format!("`{}` is a relative path, and this server does not know your working folder", shorten(&input, 200)),
        "Give an absolute path, or an http or https URL",
    ))
}
