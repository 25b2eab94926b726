//! Tracing changes, taking sources back, and finding what needs care.

use lore_app::correct::{garden, undo, withdraw};
use lore_app::find::history::{self, LogRequest, TransactionDetail};
use lore_engine::{Error, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::mcp::tool::{Call, Effect, Tool, UseCase, json};
use crate::mcp::views::{EntryWithDiff, LintReply};

const DEFAULT_ENTRIES: usize = 20;

/// See what changed, newest first: when, by whom, and which pages and sources. With `transaction` alone, gives that
/// one change with its diff.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct History {
    /// Only changes to the page with this path or title.
    page: Option<String>,
    /// Only changes that involve this source.
    source_id: Option<String>,
    /// The most entries to give; 20 by default, and 0 for all.
    limit: Option<usize>,
    /// An entry's `id`, or a unique prefix of it.
    transaction: Option<String>,
}

impl Tool for History {
    const NAME: &str = "history";
    const TITLE: &str = "Show the history";
    const EFFECT: Effect = Effect::Reads;
}

impl UseCase for History {
    fn run(self, Call { context, .. }: &Call) -> Result<Value> {
        match self {
            Self { transaction: None, page, source_id: source, limit } => {
                let limit = limit.unwrap_or(DEFAULT_ENTRIES);
                json(history::log(context, LogRequest { limit, page, source, ..LogRequest::default() })?)
            }
            Self { transaction: Some(id), page: None, source_id: None, .. } => {
                let TransactionDetail { entry, diff, .. } = history::show(context, &id)?;
                json(EntryWithDiff { entry, diff })
            }
            _ => Err(Error::invalid("`transaction` cannot be filtered", "Give it without `page` and `source_id`")),
        }
    }
}

/// See what withdrawing a source would do, changing nothing: the `diff`, `removed_pages`, `changed_pages`, the text
/// that would stay but need `review`, and `twins`, other sources with the same content. Show this to the user before
/// `withdraw`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct WithdrawPreview {
    /// From `list`, or from `read` with `blame`.
    source_id: String,
}

impl Tool for WithdrawPreview {
    const NAME: &str = "withdraw_preview";
    const TITLE: &str = "Preview a withdrawal";
    const EFFECT: Effect = Effect::Reads;
}

impl UseCase for WithdrawPreview {
    fn run(self, call: &Call) -> Result<Value> {
        json(withdraw::withdraw(&call.context, &self.source_id, true)?)
    }
}

/// Take a source back, or forget a remembered fact. Text that only it supported leaves every page, and text from
/// other sources stays. Call it only once the user has seen `withdraw_preview` and agreed. The user's own file is not
/// touched. The bytes stay in the log, so it does not erase a secret, and `undo` reverses it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Withdraw {
    /// The id that was previewed.
    source_id: String,
}

impl Tool for Withdraw {
    const NAME: &str = "withdraw";
    const TITLE: &str = "Withdraw a source";
    const EFFECT: Effect = Effect::Rewrites;
}

impl UseCase for Withdraw {
    fn run(self, call: &Call) -> Result<Value> {
        json(withdraw::withdraw(&call.context, &self.source_id, false)?)
    }
}

/// Take back one change, by the `transaction` in its reply or an `id` from `history`. Call it with `dry_run` first, and
/// without once the user has seen the `diff` and agreed. On `conflict`, later work has changed the same text.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Undo {
    /// Its id, or a unique prefix of that.
    transaction: String,
    /// Only give the diff.
    #[serde(default)]
    dry_run: bool,
    /// First undo the later work that is in the way.
    #[serde(default)]
    cascade: bool,
}

impl Tool for Undo {
    const NAME: &str = "undo";
    const TITLE: &str = "Undo a change";
    const EFFECT: Effect = Effect::Rewrites;
}

impl UseCase for Undo {
    fn run(self, call: &Call) -> Result<Value> {
        json(undo::undo(&call.context, Some(&self.transaction), self.cascade, self.dry_run)?)
    }
}

/// Find broken links, orphan pages, pages not updated for 90 days, and titles that nearly repeat each other. It
/// changes nothing. For text that a withdrawn or changed source left in doubt, `list` the flags.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Lint {}

impl Tool for Lint {
    const NAME: &str = "lint";
    const TITLE: &str = "Check the wiki";
    const EFFECT: Effect = Effect::Reads;
}

impl UseCase for Lint {
    fn run(self, call: &Call) -> Result<Value> {
        json(LintReply { findings: garden::lint(&call.context, false, false, &|_, _| {})?.reply.findings })
    }
}
