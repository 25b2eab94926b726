//! The compile loop.

use lore_app::add::compile::{self, CompileTarget};
use lore_app::add::packet_budget::Budget;
use lore_decide::compile::Change;
use lore_engine::{Code, Error, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::mcp::tool::{Call, Effect, Tool, UseCase, json};
use crate::mcp::views::Discarded;

/// Under a smaller budget, a packet comes in parts.
const LEAST_PACKET_BYTES: usize = 12_000;

/// Step 2 of compiling: open a run on a source. No page changes. Gives `run.run_id`, the source's text in
/// `packet.input.content`, the limits in `packet.policies`, and in `packet.candidates` the pages on the same subject.
/// A `truncated` candidate has enough for an `append`; `read` it before an `update`. If the reply has `more`, read all of it
/// before `compile_submit`. If `packet.input.part` is there, the source is long: apply this run, then prepare again
/// for the next part.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Prepare {
    /// From `add_source` or `list`.
    source_id: Option<String>,
    /// With `source_id`: compile it although it has been compiled already.
    #[serde(default)]
    recompile: bool,
    /// In place of `source_id`: the path of a page that is flagged for review, to rewrite it from its live sources.
    flagged_page: Option<String>,
}

impl Tool for Prepare {
    const NAME: &str = "compile_prepare";
    const TITLE: &str = "Open a compile run";
    const EFFECT: Effect = Effect::Adds;
}

impl UseCase for Prepare {
    fn run(self, call: &Call) -> Result<Value> {
        let subject = match (self.source_id, self.flagged_page) {
            (Some(id), None) => CompileTarget::Source { id, snapshot: None, recompile: self.recompile },
            (None, Some(path)) => CompileTarget::FlaggedPage(path),
            _ => {
                let next_step = "Give `source_id` or `flagged_page`";
                return Err(Error::invalid("the arguments do not name one thing to compile", next_step));
            }
        };
        json(compile::prepare(&call.context, subject, Budget::of(call.budget.max(LEAST_PACKET_BYTES))?)?)
    }
}

/// Step 3 of compiling: propose changes, and get their `diff`. No page changes yet. If they are refused, mend them
/// and submit to the same run again.
///
/// Prefer `append` to a page that exists: it adds `concept.body` under `target.section`, and needs no type or hash.
/// `create` makes a page under `wiki/pages/`, and needs `concept.type` (one of `packet.policies.allowed_page_types`)
/// and `concept.title`. `update` replaces the whole body, and needs `concept.type` and `target.expected_sha256`. End
/// each claim with `[^id]`, and give that id in `concept.lore.evidence` with a `quote` copied exactly from the
/// source. Link pages as `[[Title]]`. One change:
///
/// {"action": "append", "target": {"path": "wiki/pages/retries.md", "section": "Limits"}, "concept": {"body":
/// "Requests are retried five times.[^times]", "lore": {"evidence": [{"id": "times", "quote": "up to five times"}]}}}
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Submit {
    /// From `compile_prepare`.
    run_id: String,
    /// One line for the log.
    summary: String,
    /// At most one for each page. Empty if the source holds nothing worth keeping.
    #[schemars(with = "Vec<Change>")]
    changes: Vec<Value>,
}

impl Tool for Submit {
    const NAME: &str = "compile_submit";
    const TITLE: &str = "Propose changes and see their diff";
    const EFFECT: Effect = Effect::Adds;
}

impl UseCase for Submit {
    fn run(self, call: &Call) -> Result<Value> {
        let set = json!({"summary": self.summary, "changes": self.changes}).to_string();
        let submitted = compile::submit(&call.context, &self.run_id, &set, "the Change Set")?;
        if submitted.validation.valid {
            return json(submitted);
        }
        // An agent notices a tool's error sooner than a field of a reply.
        let errors =
            submitted.validation.errors.join("; ").replace("schema/change-set.schema.json", "this tool's schema");
        let cause = format!("the changes were refused: {errors}");
        Err(Error::new(Code::ValidationFailed, cause, "Mend them, and call `compile_submit` with the same run"))
    }
}

/// Step 4 of compiling: write what the run's diff showed. Call it only once the user has seen that diff and agreed.
/// If they decline, or want something else, set `discard`, and prepare another run if need be. Applying twice gives
/// the first result.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Apply {
    /// A run that `compile_submit` accepted.
    run_id: String,
    /// Close the run and write nothing.
    #[serde(default)]
    discard: bool,
}

impl Tool for Apply {
    const NAME: &str = "compile_apply";
    const TITLE: &str = "Apply or discard a compile run";
    const EFFECT: Effect = Effect::Rewrites;
}

impl UseCase for Apply {
    fn run(self, call: &Call) -> Result<Value> {
        match self.discard {
            true => json(Discarded { run: compile::cancel(&call.context, &self.run_id)? }),
            false => json(compile::apply(&call.context, &self.run_id)?),
        }
    }
}
