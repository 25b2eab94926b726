//! Replies that must fit an agent's shell.

use lore_tests::{Lore, column, text};
use serde_json::{Value, json};

use crate::vault;

fn with_long_notes() -> Lore {
    let lore = vault();
    for note in 0..12 {
        let quay = |quay| {
            format!(
                "## Quay {note}-{quay}\n\nThe crane on quay {quay} lifts {note} tonnes, and is checked each month.\n\n"
            )
        };
        lore.write(&format!("notes/{note}.md"), (0..30).map(quay).collect::<String>());
    }
    lore
}

fn short(lore: &Lore, args: &[&str], bytes: usize) -> Value {
    let reply = lore.run(args).json;
    assert!(reply["ok"] == true && reply.to_string().len() < bytes, "{args:?}: {} bytes", reply.to_string().len());
    reply
}

#[test]
fn a_long_diff_is_cut_and_its_parts_together_are_all_of_it() {
    let lore = with_long_notes();
    let (cut, whole) = (short(&lore, &["ingest", "notes"], 30_000), lore.ok(&["ingest", "notes", "--max-bytes", "0"]));
    assert!(
        cut["data"]["diff_truncated"] == true && text(&cut["more"]).contains("--part") && cut["data"]["sources"] == 12
    );
    assert!(text(&whole["diff"]).len() > 35_000);

    let done = short(&lore, &["ingest", "notes", "--apply"], 30_000);
    let (id, mut diff) = (text(&done["data"]["transaction"]), String::new());
    for part in 1.. {
        let reply =
            short(&lore, &["undo", &id, "--dry-run", "--max-bytes", "20000", "--part", &part.to_string()], 20_000);
        diff += reply["data"]["diff"].as_str().unwrap_or_default();
        if reply["more"].is_null() {
            break;
        }
    }
    assert!(diff == text(&lore.ok(&["undo", &id, "--dry-run", "--max-bytes", "0"])["diff"]));
    let before = lore.tree();
    lore.refused(&["undo", &id, "--part", "2"], "invalid_argument");
    lore.refused(&["export", "out", "--part", "1"], "invalid_argument");
    assert!(lore.tree() == before && !lore.home.join("out").exists());
}

#[test]
fn a_page_that_was_cut_cannot_be_the_base_of_an_update() {
    let lore = with_long_notes();
    lore.ok(&["ingest", "notes", "--apply"]);
    let hits = short(&lore, &["search", "crane"], 30_000)["data"].take();
    assert_eq!([&hits[7]["partial"], &hits[7]["content_sha256"]], [&json!(true), &json!("")]);
    let whole = lore.ok(&["search", "crane", "--max-bytes", "0"]);
    assert!(whole[7]["partial"].is_null() && column(&whole, "path") == column(&hits, "path"));

    let source = lore.add("Each crane on each quay is now checked each week.");
    let packet = short(&lore, &["compile", "prepare", &source, "--budget", "8000"], 8000)["data"]["packet"].take();
    let page = &packet["candidates"][0];
    assert!(page["truncated"] == true && page["sections"].is_array() && page["content_sha256"] == "", "{page}");
    let mut update = lore.change("any", "Weekly.", "checked each week");
    (update["action"], update["target"]) = (json!("update"), json!({"path": page["path"], "expected_sha256": ""}));
    let set = lore.write("set.json", json!({"summary": "Weekly", "changes": [update]}).to_string());
    assert_eq!(lore.ok(&["compile", "submit", &text(&packet["run_id"]), "--file", &set])["validation"]["valid"], false);
}
