//! The transcripts of Claude Code and Codex: a JSON object on each line. Neither promises its format.

use std::path::Path;

use serde_json::Value;

use super::{Conversation, Kind, USER, texts_of, time_of};

/// The agent itself puts these in the user's messages. Our own hooks' text is among them, and must not come back in.
const ADDED_TAGS: &str = "system-reminder command-name command-message command-args local-command-stdout local-command-stderr \
    local-command-caveat bash-input bash-stdout bash-stderr task-notification user-prompt-submit-hook ide_opened_file ide_selection \
    environment_context user_instructions user_shell_command turn_aborted subagent_notification hook_prompt skill lore-notes";
const ADDED_OPENINGS: [&str; 3] = ["# AGENTS.md instructions", "[Request interrupted by user", "Stop hook feedback:"];

pub(super) fn kind_of(line: &Value) -> Option<Kind> {
    match line["type"].as_str()? {
        "session_meta" | "response_item" if line["payload"].is_object() => Some(Kind::Codex),
        "user" | "assistant" if line["message"]["role"].is_string() => Some(Kind::ClaudeCode),
        "file-history-snapshot" | "queue-operation" => Some(Kind::ClaudeCode),
        _ => None,
    }
}

/// What the person typed.
fn typed(text: &str) -> String {
    let mut rest = if ADDED_OPENINGS.iter().any(|opening| text.starts_with(opening)) { "" } else { text };
    // A tag that is never closed is not looked for again.
    let (mut kept, mut tags) = (String::new(), Vec::from_iter(ADDED_TAGS.split_whitespace()));
    while let Some((before, after)) = rest.split_once('<') {
        let is_opened = |tag: &&str| after.strip_prefix(tag).is_some_and(|next| next.starts_with(['>', ' ', '\n']));
        let opened = tags.iter().copied().find(is_opened);
        kept += before;
        rest = opened.and_then(|tag| after.split_once(&format!("</{tag}>"))).map_or_else(
            || {
                tags.retain(|tag| Some(*tag) != opened);
                kept.push('<');
                after
            },
            |(_, behind)| behind,
        );
    }
    kept + rest
}

fn add_message(conversation: &mut Conversation, agent: &'static str, line: &Value, message: &Value) {
    for text in texts_of(&message["content"]) {
        match message["role"].as_str() {
            Some("user") => conversation.add(USER, time_of(&line["timestamp"]), &typed(text)),
            Some("assistant") => conversation.add(agent, time_of(&line["timestamp"]), text),
            _ => {}
        }
    }
}

pub(super) fn of_claude_code(lines: impl Iterator<Item = Value>) -> Conversation {
    let mut conversation = Conversation::default();
    for line in lines {
        let text = |key: &str| line[key].as_str().map(String::from);
        conversation.folder = conversation.folder.or_else(|| text("cwd"));
        conversation.title = text("customTitle").or(conversation.title);
        let is_aside =
            ["isMeta", "isSidechain", "isCompactSummary", "isApiErrorMessage"].iter().any(|key| line[key] == true);
        if line["attachment"]["type"] == "queued_command" {
            texts_of(&line["attachment"]["prompt"])
                .for_each(|text| conversation.add(USER, time_of(&line["timestamp"]), &typed(text)));
        }
        if !is_aside && line["type"] == line["message"]["role"] {
            add_message(&mut conversation, "Claude", &line, &line["message"]);
        }
    }
    conversation
}

/// The top of the repository, if a folder on the way has the name of its remote.
fn top_of<'a>(folder: &'a str, about: &Value) -> &'a str {
    let remote =
        about["git"]["repository_url"].as_str().and_then(|url| url.trim_end_matches(".git").rsplit('/').next());
    let top = Path::new(folder).ancestors().find(|above| above.file_name().is_some_and(|name| name.to_str() == remote));
    top.and_then(Path::to_str).unwrap_or(folder)
}

/// Each message is there a second time as an `event_msg`.
pub(super) fn of_codex(lines: impl Iterator<Item = Value>) -> Conversation {
    let mut conversation = Conversation::default();
    for line in lines {
        let payload = &line["payload"];
        conversation.folder =
            conversation.folder.or_else(|| payload["cwd"].as_str().map(|folder| top_of(folder, payload).into()));
        if line["type"] == "response_item" && payload["type"] == "message" {
            add_message(&mut conversation, "Codex", &line, payload);
        }
    }
    conversation
}
