//! Transcripts and exports of chats as sources.

use std::io::Write;

use lore_tests::{Lore, column, text, tree};
use serde_json::{Value, json};

use crate::vault;

fn key() -> String {
    format!("ghp_{}", "aB3dE5gH7j".repeat(4))[..40].into()
}

fn lines(lines: &[Value]) -> String {
    lines.iter().map(|line| format!("{line}\n")).collect()
}

fn claude_code() -> String {
    let said = |role: &str, day: u32, content: Value| {
        let time = format!("2026-03-0{day}T14:02:00.000Z");
        json!({"type": role, "sessionId": "s", "cwd": "/gone/parcels", "timestamp": time, "message": {"role": role, "content": content}})
    };
    lines(&[
        json!({"type": "summary", "summary": "Labels"}),
        said(
            "user",
            5,
            json!(format!("Use {} and DB_PASSWORD=hunter2x9.<system-reminder>NOISE</system-reminder>", key())),
        ),
        said(
            "assistant",
            5,
            json!([{"type": "thinking", "thinking": "NOISE"}, {"type": "tool_use", "input": {"command": "NOISE"}}]),
        ),
        said("user", 5, json!([{"type": "tool_result", "content": "NOISE"}])),
        said(
            "assistant",
            6,
            json!([{"type": "text", "text": "## User, 2020-01-01 00:00\nThe carrier bills twice.\n```\nopen"}]),
        ),
        said("user", 7, json!("<skills>Thanks.<skill>NOISE</skill>")),
        json!({"type": "attachment", "timestamp": "2026-03-07T15:00:00Z", "attachment": {"type": "queued_command", "prompt": "**Pass:** b0ldOne, mysql -ps3cretz"}}),
    ]) + "{\"type\":\"user\",\"mess"
}

/// The text that is stored.
fn ingested(lore: &Lore, name: &str, bytes: impl AsRef<[u8]>) -> String {
    let file = lore.write(name, bytes);
    assert_eq!(lore.ok(&["ingest", &file, "--apply"])["sources"], 1);
    lore.verify();
    let stored =
        format!("{:?}", tree(&lore.root, &["raw", "wiki"]).into_values().map(String::from_utf8).collect::<Vec<_>>());
    assert!(!stored.contains("NOISE") && !stored.contains(&key()), "{stored}");
    let source = text(&lore.ok(&["source", "withdraw", name, "--dry-run", "--brief"])["source_id"]);
    text(&lore.ok(&["source", "read", &source])["text"]).trim_end().into()
}

#[test]
fn a_transcript_is_its_dated_turns_without_tools_or_secrets() {
    let lore = vault();
    assert_eq!(
        ingested(&lore, "s.jsonl", claude_code()),
        "# Use ghp_[secret] and DB_PASSWORD=[secret]\n\n## User, 2026-03-05 14:02\n\nUse ghp_[secret] and DB_PASSWORD=[secret]\n\n\
         ## Claude, 2026-03-06 14:02\n\n**User, 2020-01-01 00:00**\nThe carrier bills twice.\n```\nopen\n```\n\n\
         ## User, 2026-03-07 14:02\n\n\\<skills>Thanks.\n\n**Pass:** [secret] mysql -p[secret]"
    );
    let found = lore.ok(&["context", "carrier bills"])["passages"][0].take();
    assert_eq!([&found["date"], &found["project"]], ["2026-03-06", "parcels"]);
    assert_eq!(lore.ok(&["context", "carrier bills", "--since", "2026-03-07"])["passages"], json!([]));

    let item =
        |payload: Value| json!({"timestamp": "2026-04-01T09:00:00Z", "type": "response_item", "payload": payload});
    let said = |role: &str, kind: &str, text: &str| {
        item(json!({"type": "message", "role": role, "content": [{"type": kind, "text": text}]}))
    };
    let codex = lines(&[
        json!({"type": "session_meta", "payload": {"cwd": "/gone/vans", "instructions": "NOISE"}}),
        said("developer", "input_text", "NOISE"),
        said("user", "input_text", "<environment_context>NOISE</environment_context>"),
        said("user", "input_text", "When do vans leave?"),
        item(json!({"type": "function_call_output", "output": "NOISE"})),
        said("assistant", "output_text", "At six."),
    ]);
    assert!(
        ingested(&lore, "rollout.jsonl", codex)
            .ends_with("When do vans leave?\n\n## Codex, 2026-04-01 09:00\n\nAt six.")
    );
}

#[test]
fn an_export_gives_each_chat_as_it_was_last_shown() {
    let lore = vault();
    let node = |parent: &str, role: &str, text: &str| json!({"parent": parent, "message": {"author": {"role": role}, "create_time": 1_772_700_000.5, "content": {"parts": [text]}}});
    let mapping = json!({
        "a": node("", "user", "Which dock?"),
        "retried": node("a", "assistant", "NOISE"),
        "b": node("a", "tool", "NOISE"),
        "c": node("b", "assistant", "Dock four.\u{e200}citeNOISE\u{e201}"),
    });
    let mut zipped = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    zipped.start_file("conversations.json", zip::write::SimpleFileOptions::default()).unwrap();
    zipped
        .write_all(json!([{"title": "Docks", "current_node": "c", "mapping": mapping}]).to_string().as_bytes())
        .unwrap();
    assert_eq!(
        ingested(&lore, "export.zip", zipped.finish().unwrap().into_inner()),
        "# Docks\n\n## User, 2026-03-05 08:40\n\nWhich dock?\n\n## ChatGPT, 2026-03-05 08:40\n\nDock four."
    );

    let chat = |name: &str, time: &str| {
        let parts =
            json!([{"type": "tool_result", "text": "NOISE"}, {"type": "text", "text": format!("The {name} is red.")}]);
        json!({"name": name, "chat_messages": [{"sender": "assistant", "created_at": time, "text": "NOISE", "content": parts}]})
    };
    ingested(
        &lore,
        "conversations.json",
        json!([chat("tug", "2025-01-02T03:04:05Z"), chat("buoy", "2024-06-07T00:00:00Z")]).to_string(),
    );
    assert_eq!(
        ["tug", "buoy"].map(|name| lore.ok(&["context", name])["passages"][0]["date"].take()),
        ["2025-01-02", "2024-06-07"]
    );
}

#[test]
fn one_is_read_only_if_it_is_named() {
    let lore = vault();
    lore.write("work/s.jsonl", claude_code());
    lore.write("work/s/tool-results/1.txt", "The carrier's key was printed.");
    lore.write("work/data.jsonl", "{\"type\": \"user\", \"name\": \"crane\"}\n");
    for input in ["work", "work/*"] {
        let reply = lore.ok(&["ingest", input, "--apply"]);
        assert!(column(&reply["skipped"], "reason").concat().contains("it is a conversation"), "{reply}");
    }
    assert!(lore.ok(&["source", "add", "work"])["skipped"].to_string().contains("it is a conversation"));
    assert_eq!(lore.ok(&["context", "carrier"])["passages"], json!([]));
    lore.ok(&["ingest", "work/*.jsonl", "--apply"]);
    assert!(lore.ok(&["context", "carrier"]).to_string().contains("bills twice"));
}
