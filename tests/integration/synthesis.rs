//! `grow --write`: a model's summaries and rewrites rest on checked quotes, and none is paid for twice.

use std::fs;

use lore_tests::model::{ModelServer, Response};
use lore_tests::{Lore, column, text};
use serde_json::{Value, json};

use crate::vault;

fn with_kafka() -> Lore {
    let lore = vault();
    lore.write("notes/a.md", "Kafka is a log that many services share.");
    lore.write("notes/b.md", "Kafka keeps each event for 7 days.");
    lore.write("notes/c.md", "Kafka runs on three hosts in the depot.");
    lore.ok(&["ingest", "notes", "--apply"]);
    lore
}

fn kafka(lore: &Lore) -> String {
    fs::read_to_string(lore.root.join("wiki/entities/kafka.md")).unwrap()
}

/// Restates each excerpt in the summary, and gives each flagged block the first. It says `days` for the number of days.
fn server(days: Option<&'static str>) -> ModelServer {
    ModelServer::start(move |request| {
        let task = request.turns().into_iter().find(|turn| turn.starts_with('{')).unwrap();
        let lines: Vec<Value> = task.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        let sentence = |block: &Value, excerpt: &Value| {
            let said = format!("In short, {}", text(&excerpt["text"]).replace('7', days.unwrap_or("7")));
            json!({"block": block, "text": said, "evidence": [{"excerpt": excerpt["excerpt"], "quote": excerpt["text"]}]})
        };
        let excerpts = lines.iter().filter(|line| line["excerpt"].is_number() && lines[0]["write_a_summary"] == true);
        let blocks =
            lines.iter().filter(|line| line["block"].is_number()).map(|line| sentence(&line["block"], &lines[1]));
        let sentences: Vec<_> = excerpts.map(|excerpt| sentence(&json!(0), excerpt)).chain(blocks).collect();
        Response::says(json!({"sentences": sentences}).to_string())
    })
}

fn grow(lore: &Lore, server: &ModelServer, more: &[&str]) -> Value {
    let output = server.configure(&mut lore.command(&[&["grow", "--write"], more].concat())).output().unwrap();
    serde_json::from_slice::<Value>(&output.stdout).unwrap()["data"].take()
}

#[test]
fn a_summary_is_previewed_paid_for_once_and_reached_by_a_withdrawal() {
    let (lore, server) = (with_kafka(), server(None));
    let (before, preview) = (lore.pages(), grow(&lore, &server, &[]));
    assert!(text(&preview["diff"]).contains("+In short, Kafka keeps") && lore.pages() == before, "{preview}");
    let applied = grow(&lore, &server, &["--apply"]);
    assert_eq!([&preview["tokens"]["calls"], &applied["tokens"]["calls"], &applied["cached"]], [1, 0, 1]);
    assert!(kafka(&lore).contains("# Kafka\n\nIn short, Kafka"), "{}", kafka(&lore));
    fs::remove_dir_all(lore.root.join(".lore/model")).unwrap();
    assert_eq!(grow(&lore, &server, &["--apply"])["tokens"]["calls"], 0);

    let sources = lore.ok(&["source", "list"]);
    let second = sources.as_array().unwrap().iter().find(|source| source["title"] == "b.md").unwrap();
    lore.ok(&["source", "withdraw", &text(&second["source_id"])]);
    assert!(!kafka(&lore).contains("7 days") && kafka(&lore).matches("In short").count() == 2);
    lore.verify();
}

#[test]
fn a_figure_that_no_quote_has_goes_back_once_and_is_never_stored() {
    let (lore, server) = (with_kafka(), server(Some("70")));
    let reply = grow(&lore, &server, &["--apply"]);
    assert!(reply["tokens"]["calls"] == 2 && text(&reply["failed"][0]["reason"]).contains("has 70"), "{reply}");
    assert!(!kafka(&lore).contains("In short"));
}

#[test]
fn a_flagged_block_is_rewritten_from_its_source_as_it_is_now() {
    let (lore, server) = (vault(), server(None));
    let source =
        lore.ok(&["source", "add", &lore.write("port.md", "The gateway listens on port 8000.")])["source"].take();
    let run = lore.ok(&["compile", "prepare", &text(&source["source_id"])])["run"]["run_id"].take();
    let concept = json!({"type": "concept", "body": "Its port is 8000.[^a]", "lore": {"evidence": [{"id": "a", "quote": "port 8000"}]}});
    let set = json!({"summary": "Port", "changes": [{"action": "create", "target": {"path": "wiki/pages/port.md"}, "concept": concept}]});
    lore.ok(&["compile", "submit", &text(&run), "--file", &lore.write("set.json", set.to_string())]);
    lore.ok(&["apply", &text(&run)]);
    lore.write("port.md", "The gateway listens on port 9000.");
    lore.ok(&["source", "sync", &text(&source["source_id"])]);
    assert_eq!(column(&lore.ok(&["review", "list"]), "reason"), ["outdated"]);

    assert_eq!(grow(&lore, &server, &["--apply"])["rewritten"], json!(["wiki/pages/port.md"]));
    assert!(lore.read("port").contains("port 9000.[^") && !lore.read("port").contains("Its port"));
    assert_eq!((lore.ok(&["review", "list"]), lore.ok(&["audit"])["errors"].take()), (json!([]), json!(0)));
}
