//! The JSON that a call answers with.

use lore_engine::{Code, Error, Result};
use serde::Serialize;
use serde_json::{Value, json};

/// Next steps are worded for the command line. Where a tool does the same, the agent is told of that.
const AS_TOOLS: [(&str, &str); 13] = [
    ("Add --cascade", "Set `cascade`"),
    ("Raise --budget", "Raise `budget`"),
    ("Run `lore wiki list`, or `lore search`,", "Call `list`, or `search`,"),
    ("Run `lore wiki list`", "Call `list` for pages"),
    ("Run `lore source list`", "Call `list` for sources"),
    ("Run `lore compile list`", "Call `list` for runs"),
    ("Run `lore log`", "Call `history`"),
    ("See `lore review list`", "Call `list` for flags"),
    ("See `lore wiki history`", "Call `history` with the page"),
    ("Add --recompile", "Set `recompile`"),
    ("or cancel it and prepare another", "or discard it with `compile_apply` and prepare another"),
    ("Run `lore init`, or pass --root", "Ask the user to run `lore init`, or to start this server with --root"),
    ("run the command again", "call the tool again"),
];

#[derive(Serialize)]
struct CallEnvelope {
    ok: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    data: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<CallFailure>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notices: Vec<String>,
}

#[derive(Serialize)]
struct CallFailure {
    code: Code,
    cause: String,
    next_step: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    details: Option<Box<Value>>,
}

pub(super) fn envelope(outcome: Result<Value>, notices: Vec<String>) -> Value {
    let (data, error) = match outcome {
        Ok(data) => (Some(data), None),
        Err(Error { code, cause, next_step, details, .. }) => {
            let next_step = AS_TOOLS.iter().fold(next_step, |step, (command, tool)| step.replace(command, tool));
            (None, Some(CallFailure { code, cause, next_step, details }))
        }
    };
    json!(CallEnvelope { ok: error.is_none(), data, error, notices })
}
