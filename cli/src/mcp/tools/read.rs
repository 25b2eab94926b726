//! Finding and reading.

use std::num::NonZeroU32;

use lore_app::add::compile;
use lore_app::find::context::{self, ContextRequest};
use lore_app::find::filters::Filters;
use lore_app::find::query::{self, Fallback, QueryRequest};
use lore_app::find::search::{self, SearchRequest};
use lore_app::find::{brief, review, sources, wiki};
use lore_app::reply::json_name;
use lore_engine::text::names;
use lore_engine::{Error, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::mcp::tool::{Call, Effect, Tool, UseCase, json};
use crate::mcp::views::{Hits, WholePage};

const DEFAULT_HITS: u32 = 8;

/// Adds the filters to a tool's arguments. Serde cannot both flatten a struct and refuse unknown fields.
macro_rules! with_filters {
    ($(#[$about:meta])* struct $name:ident { $($fields:tt)* }) => {
        $(#[$about])*
        #[derive(Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub(super) struct $name {
            $($fields)*
            /// Only this project, which is a repository's name, and what belongs to none.
            project: Option<String>,
            /// Only what has this tag.
            tag: Option<String>,
            /// Only what is dated this day or later, such as 2026-01-31.
            since: Option<String>,
            /// Only what is in this folder, or matches this glob.
            #[serde(rename = "in")]
            within: Option<String>,
            /// Also what is stale, replaced or unreviewed.
            #[serde(default)]
            include_inactive: bool,
        }

        impl $name {
            fn take_filters(&mut self) -> Filters {
                let (project, tag, since, within) = (self.project.take(), self.tag.take(), self.since.take(), self.within.take());
                Filters { project, tag, since, within, include_inactive: self.include_inactive }
            }
        }
    };
}

/// Get a project's decisions, recent facts and main pages. Call it at the start of a task, unless you were given them.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Brief {
    /// A repository's name; by default, that of the folder that this server was started in.
    project: Option<String>,
    /// The most bytes that the reply may take; 4,000 by default.
    budget: Option<usize>,
}

impl Tool for Brief {
    const NAME: &str = "brief";
    const TITLE: &str = "Get a project's brief";
    const EFFECT: Effect = Effect::Reads;
}

impl UseCase for Brief {
    fn run(self, call: &Call) -> Result<Value> {
        json(brief::brief(&call.context, self.project.as_deref(), self.budget.unwrap_or(brief::DEFAULT_BYTES))?)
    }
}

with_filters! {
    /// Get the passages that answer a question, from the wiki and from every line of its sources. Start here.
    ///
    /// Each passage stands alone; cite its `file` and `locator`. One with a `state` may be out of date: say so if you use it.
    /// `confidence` tells how much of the question's wording the best passage has, and not that it holds the answer. With
    /// `none`, say that nothing is known. For the lines around a passage, call `read` with its `source_id`. What was returned
    /// is counted on this device.
    struct Context {
        /// In plain words. Matching may be by words alone, so try synonyms if nothing is found.
        question: String,
        /// The most bytes that the reply may take; 6,000 by default.
        budget: Option<usize>,
    }
}

impl Tool for Context {
    const NAME: &str = "context";
    const TITLE: &str = "Get the passages that answer a question";
    const EFFECT: Effect = Effect::Reads;
}

impl UseCase for Context {
    fn run(mut self, call: &Call) -> Result<Value> {
        let filters = self.take_filters();
        let budget = self.budget.unwrap_or(context::DEFAULT_BYTES.min(call.budget));
        let request = ContextRequest { question: self.question, budget, filters, track: true };
        json(context::context(&call.context, &request)?)
    }
}

with_filters! {
    /// Gather whole pages on a question, with their evidence, where `context` gives too little.
    ///
    /// `wiki_candidates` are settled pages, best first. A `[^id]` in a body cites the item of `frontmatter.lore.evidence`
    /// with that id, which names a source and its lines. A page marked `truncated` holds only its best passages; `read`
    /// gives it all. Text under `review` may be outdated or withdrawn: say so if you use it. `raw_evidence` is lines of
    /// sources, added when pages fall short, and `passages` has more: present those as unreviewed. Cite the page's path, or the source's title and
    /// locator, for each claim. If all are empty, say that nothing is known. `omitted` counts what had no room;
    /// `search` finds those pages. Which pages were returned is counted on this device.
    struct Query {
        /// In plain words. Matching may be by words alone, so try synonyms if nothing is found.
        question: String,
        /// When to add lines of sources. By default, when the pages fall short.
        raw_evidence: Option<Fallback>,
    }
}

impl Tool for Query {
    const NAME: &str = "query";
    const TITLE: &str = "Gather evidence for a question";
    const EFFECT: Effect = Effect::Reads;
}

impl UseCase for Query {
    fn run(mut self, call: &Call) -> Result<Value> {
        let filters = self.take_filters();
        // The packet repeats the question, which must not crowd out the answer.
        let budget = Some(call.budget.max(2 * json!(self.question).to_string().len()));
        let Self { question, raw_evidence: fallback, .. } = self;
        let request =
            QueryRequest { question, fallback, wiki_limit: None, raw_limit: None, filters, track: true, budget };
        json(query::prepare(&call.context, request)?)
    }
}

with_filters! {
    /// Find pages by their words, titles, aliases and tags, and a source's page by any of its lines. Gives each page's path, title and an excerpt, best first;
    /// `read` gives its text. If `has_more_hits`, raise `limit` to see the rest.
    struct Search {
        /// Words to look for. Nothing in them is syntax, except that `#tag` lifts pages with that tag.
        query: String,
        /// The most pages to give; 8 by default.
        limit: Option<NonZeroU32>,
        /// Find only the string itself.
        #[serde(default)]
        exact: bool,
    }
}

impl Tool for Search {
    const NAME: &str = "search";
    const TITLE: &str = "Search pages";
    const EFFECT: Effect = Effect::Reads;
}

impl UseCase for Search {
    fn run(mut self, call: &Call) -> Result<Value> {
        let filters = self.take_filters();
        let limit = self.limit.map_or(DEFAULT_HITS, NonZeroU32::get);
        let found = search::search(
            &call.context,
            &SearchRequest {
                words: self.query,
                limit: limit as usize + 1,
                filters,
                exact: self.exact,
                ..Default::default()
            },
        )?;
        let has_more_hits = found.len() > limit as usize;
        json(Hits { hits: found.into_iter().take(limit as usize).map(Into::into).collect(), has_more_hits })
    }
}

/// Read one page, or one source's text. Give `page` or `source_id`. A page comes with its `body`, its `frontmatter`
/// and the `content_sha256` that an update needs. With `blame`, each of its blocks comes with the ids of the sources
/// behind it, which is how to find where a statement came from.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Read {
    /// A page's path, such as `wiki/pages/retries.md`, or its title or alias.
    page: Option<String>,
    /// With `page`: give who wrote each block and on what evidence, in place of the text.
    #[serde(default)]
    blame: bool,
    /// With `page`: read it as it was at this transaction id, run id or ISO 8601 time.
    at: Option<String>,
    /// A source's id, or a unique prefix of it.
    source_id: Option<String>,
    /// With `source_id`: the snapshot to read; the latest by default.
    snapshot_id: Option<String>,
    /// With `source_id`: only these lines, such as `line:10-40`.
    locator: Option<String>,
}

impl Tool for Read {
    const NAME: &str = "read";
    const TITLE: &str = "Read a page or a source";
    const EFFECT: Effect = Effect::Reads;
}

impl UseCase for Read {
    fn run(self, Call { context, .. }: &Call) -> Result<Value> {
        match self {
            Self { page: Some(page), blame: false, at, source_id: None, snapshot_id: None, locator: None } => {
                json(WholePage::from(wiki::show(context, &page, at.as_deref())?))
            }
            Self { page: Some(page), blame: true, at: None, source_id: None, snapshot_id: None, locator: None } => {
                json(wiki::blame(context, &page)?)
            }
            Self { page: None, blame: false, at: None, source_id: Some(id), snapshot_id, locator } => {
                json(sources::read(context, &id, snapshot_id.as_deref(), locator.as_deref())?)
            }
            _ => Err(Error::invalid(
                "the arguments name neither one page nor one source",
                "Give `page`, with `blame` or `at` if you like; or `source_id`, with `snapshot_id` or `locator`",
            )),
        }
    }
}

/// List all pages, sources, compile runs, or flags: the blocks that need review because their source was withdrawn
/// or has changed. To find a source's id, list sources `containing` part of its title, path or URL.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct List {
    /// What to list.
    what: Listed,
    /// Only the items that have this text in a field, in any letter case.
    containing: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Listed {
    Pages,
    Sources,
    Runs,
    Flags,
}

impl Tool for List {
    const NAME: &str = "list";
    const TITLE: &str = "List pages, sources, runs or flags";
    const EFFECT: Effect = Effect::Reads;
}

impl UseCase for List {
    fn run(self, Call { context, .. }: &Call) -> Result<Value> {
        let wanted = self.containing.as_deref().map(names::fold);
        // A file's path is stored as a URI.
        let has_it = |fields: &[&str]| {
            let Some(wanted) = &wanted else { return true };
            fields.iter().any(|text| {
                let decoded = percent_encoding::percent_decode_str(text).decode_utf8_lossy();
                [text, &*decoded].iter().any(|form| names::fold(form).contains(wanted))
            })
        };
        match self.what {
            Listed::Pages => json_of_those(wiki::list(context)?, |page| {
                has_it(&[&page.path, &page.title, page.page_type.as_str(), &page.status])
            }),
            Listed::Sources => json_of_those(sources::list(context)?, |source| {
                has_it(&[
                    &source.source_id,
                    &source.kind,
                    &source.canonical_uri,
                    &source.title,
                    &source.status,
                    &source.created_at,
                ])
            }),
            Listed::Runs => json_of_those(compile::list(context)?, |run| {
                let message = run.message.as_deref().unwrap_or_default();
                has_it(&[&run.run_id, run.status, &run.source_id, &run.snapshot_id, &run.created_at, message])
            }),
            Listed::Flags => json_of_those(review::list(context)?, |flag| {
                has_it(&[
                    &flag.path,
                    &json_name(flag.reason),
                    &flag.text,
                    flag.source_id.as_deref().unwrap_or_default(),
                ])
            }),
        }
    }
}

fn json_of_those<T: Serialize>(mut items: Vec<T>, is_wanted: impl Fn(&T) -> bool) -> Result<Value> {
    items.retain(is_wanted);
    json(items)
}
