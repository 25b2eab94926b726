//! The hook protocols of Claude Code, Codex, Gemini CLI and Cursor: one event in, and what the agent should know out.
//!
//! A hook that fails would get in the user's way, so every failure is silence.

use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::time::Duration;

use lore_app::context::Context;
use lore_app::hooks::{self, HookEvent, Moment};
use lore_engine::text::well_formed_json;
use serde_json::{Value, json};

/// It is under the timeout that the hooks are installed with. Any moment is safe to stop at, as it is to crash at.
const DEADLINE: Duration = Duration::from_secs(8);
const MAX_EVENT_BYTES: u64 = 16 << 20;

pub(crate) fn run(agent: &str, root: Option<PathBuf>) {
    std::thread::spawn(|| {
        std::thread::sleep(DEADLINE);
        std::process::exit(0)
    });
    let mut bytes = Vec::new();
    if io::stdin().take(MAX_EVENT_BYTES).read_to_end(&mut bytes).is_ok()
        && std::env::var_os("LORE_HOOKS").is_none_or(|switch| switch != "off")
        && let Ok(event) = serde_json::from_str(&well_formed_json(&bytes))
        && let Some(reply) = reply_to(&event, agent, root)
    {
        let _ = writeln!(io::stdout(), "{reply}");
    }
}

fn reply_to(event: &Value, agent: &str, root: Option<PathBuf>) -> Option<Value> {
    let (name, text) =
        (event["hook_event_name"].as_str()?, |key: &str| event[key].as_str().filter(|text| !text.is_empty()));
    let is_going_on = event["stop_hook_active"] == true || event["loop_count"].as_u64() > Some(0);
    // Cursor also runs the hooks that were installed for Claude Code, so the event's name says who sent it.
    let moment = match name {
        "SessionStart" | "sessionStart" => Moment::Start,
        "PreCompress" if text("trigger") != Some("auto") => Moment::Compaction,
        "UserPromptSubmit" | "BeforeAgent" => Moment::Prompt(without_hook_context(text("prompt")?).into()),
        "Stop" | "AfterAgent" | "stop" if !is_going_on && text("status").is_none_or(|status| status == "completed") => {
            Moment::End
        }
        _ => return None,
    };
    let mut context = Context::new(root, "hook".into());
    let of_cursor = || std::env::var_os("CURSOR_PROJECT_DIR").map(PathBuf::from);
    let folder = text("cwd").or(event["workspace_roots"][0].as_str()).map(PathBuf::from).or_else(of_cursor);
    context.working_folder = folder.unwrap_or(context.working_folder);
    let caller = if std::env::var_os("CLAUDE_PLUGIN_ROOT").is_some() { "plugin" } else { agent }.into();
    let conversation = text("conversation_id").or(text("session_id")).map(String::from);
    let said = hooks::answer(&context, &HookEvent { moment, conversation, caller }).ok()??;
    Some(match name {
        "sessionStart" => json!({ "additional_context": said }),
        "stop" => json!({ "followup_message": said }),
        "Stop" => json!({"decision": "block", "reason": said}),
        "AfterAgent" => json!({"decision": "deny", "reason": said}),
        _ => json!({"hookSpecificOutput": {"hookEventName": name, "additionalContext": said}}),
    })
}

/// With no terminal, Gemini CLI puts the brief in front of the first prompt.
fn without_hook_context(prompt: &str) -> &str {
    prompt.rsplit("</hook_context>").next().unwrap_or(prompt)
}
