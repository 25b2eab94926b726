//! Search by meaning, with a tiny model to which a boat is a ferry and a gale is a storm.

use std::fs;

use lore_tests::{Lore, ModelServer, Response, column, text};
use serde_json::{Value, json};

use crate::vault;

const FERRY: &str = "The ferry is cancelled whenever the wind passes force eight.";
const STORMS: &str = "do boats sail during storms?";
const VECTORS: &str = ".lore/meaning/vectors";

pub(crate) fn embed(lore: &Lore) -> Value {
    lore.ok(&["embed", "--model", &lore.write_tiny_model(1)])
}

fn harbour() -> Lore {
    let lore = vault();
    lore.write("notes/timetable.md", format!("# Timetable\n\n{FERRY}\n"));
    lore.write("notes/billing.md", "# Billing\n\nInvoices are due within thirty days.\n");
    lore.ok(&["ingest", "notes", "--apply"]);
    embed(&lore);
    lore
}

fn found(lore: &Lore, question: &str) -> Vec<String> {
    column(&lore.ok(&["context", question])["passages"], "text")
}

fn notices(lore: &Lore, args: &[&str]) -> String {
    lore.run(args).json["notices"].to_string()
}

fn backlog(lore: &Lore) -> Value {
    lore.ok(&["status"])["meaning"]["backlog"].take()
}

fn stored_bytes(lore: &Lore) -> u64 {
    fs::metadata(lore.root.join(VECTORS)).unwrap().len()
}

fn many_cranes(count: usize) -> String {
    (0..count).map(|n| format!("Crane {n} was inspected.\n\n")).collect()
}

#[test]
fn every_command_that_finds_finds_by_meaning_until_it_is_turned_off() {
    let lore = harbour();
    for question in [STORMS, "大风天船还开吗？"] {
        assert_eq!(found(&lore, question), [FERRY]);
        assert!(text(&lore.ok(&["ask", question])["answer"]).starts_with(FERRY));
        assert_eq!(column(&lore.ok(&["search", question]), "excerpt"), [FERRY]);
        assert!(lore.ok(&["query", "prepare", question]).to_string().contains(FERRY));
    }
    let unrelated = lore.ok(&["ask", "where is my puppy?"]);
    assert_eq!((&unrelated["confidence"], &unrelated["citations"]), (&json!("none"), &json!([])));
    assert_eq!(lore.ok(&["search", "--exact", "boats"]), json!([]));

    let before = stored_bytes(&lore);
    assert_eq!(lore.ok(&["embed", "--off"])["model"], Value::Null);
    assert!(found(&lore, STORMS).is_empty() && lore.ok(&["status"]).get("meaning").is_none());
    assert!(!notices(&lore, &["ask", STORMS]).contains("lore embed"));
    lore.ok(&["embed"]);
    assert_eq!((found(&lore, STORMS), stored_bytes(&lore)), (vec![FERRY.into()], before));
    assert!(notices(&vault(), &["ask", STORMS]).contains("`lore embed`"));
}

#[test]
fn an_identifier_wins_over_a_closer_meaning() {
    let lore = harbour();
    lore.write("more/codes.md", "# Codes\n\nOn `boat_storm_limit` the crane, the gate and lunch all stop.\n");
    lore.ok(&["ingest", "more", "--apply"]);
    assert!(found(&lore, "boat_storm_limit")[0].contains("`boat_storm_limit`"));
    assert_eq!(lore.hits("boat_storm_limit")[0], "codes");
}

#[test]
fn a_write_embeds_what_it_adds_and_nothing_is_embedded_twice() {
    let lore = harbour();
    lore.ok(&["remember", "Dogs must be kept on a lead.", "--page", "Rules"]);
    assert_eq!(backlog(&lore), 0);
    let stored = stored_bytes(&lore);
    for command in [&["undo"][..], &["remember", "Dogs must be kept on a lead.", "--page", "Rules"], &["rebuild"]] {
        lore.ok(command);
    }
    assert_eq!((found(&lore, "my puppy")[0].as_str(), stored_bytes(&lore)), ("Dogs must be kept on a lead.", stored));

    fs::write(lore.page("canteen"), "Lunch is at noon.\n").unwrap();
    assert_eq!(found(&lore, "a meal"), ["Lunch is at noon."]);
    assert_eq!(backlog(&lore), 0);
}

#[test]
fn a_large_backlog_is_shown_is_found_by_words_and_delays_no_write() {
    let lore = harbour();
    let stored = fs::read(lore.root.join(VECTORS)).unwrap();
    lore.ok(&["source", "add", &lore.write("cranes.md", many_cranes(300) + "The pilot is called Zephyr.\n")]);
    assert_eq!(backlog(&lore), 0);
    // As after Ctrl-C in the middle of a record.
    fs::write(lore.root.join(VECTORS), [&stored[..], b"torn"].concat()).unwrap();
    assert_eq!(backlog(&lore), 301);
    assert!(notices(&lore, &["context", STORMS]).contains("301 passages"));
    assert_eq!(found(&lore, STORMS), [FERRY]);
    assert!(found(&lore, "Zephyr")[0].contains("Zephyr"));

    lore.ok(&["remember", "Dogs must be kept on a lead."]);
    assert!(found(&lore, "my puppy")[0].starts_with("Dogs") && backlog(&lore) == 301);
    lore.ok(&["embed"]);
    assert!(found(&lore, "the hoist")[0].starts_with("Crane") && backlog(&lore) == 0);
}

#[test]
fn withdrawal_undo_and_purge_reach_meaning_at_once() {
    let lore = harbour();
    let source = text(&lore.ok(&["context", STORMS])["passages"][0]["source_id"]);
    lore.ok(&["source", "withdraw", &source]);
    assert!(found(&lore, STORMS).is_empty() && lore.hits(STORMS).is_empty());
    lore.ok(&["undo"]);
    assert_eq!(found(&lore, STORMS), [FERRY]);

    lore.ok(&["source", "add", &lore.write("cranes.md", many_cranes(300))]);
    let (record, before) = (32 + 16, lore.ok(&["status"])["meaning"]["passages"].as_u64().unwrap());
    lore.ok(&["purge", "--source", &source, "--yes"]);
    let after = lore.ok(&["status"])["meaning"].take();
    assert!(found(&lore, STORMS).is_empty() && after["backlog"] == 0 && after["passages"].as_u64().unwrap() < before);
    assert_eq!(after["passages"], stored_bytes(&lore) / record, "a vector of purged text is left");
}

#[test]
fn damage_falls_back_to_words_with_a_notice_and_embed_mends_it() {
    let lore = harbour();
    lore.ok(&["source", "add", &lore.write("cranes.md", many_cranes(40))]);
    let flip = |path: &str| {
        let bytes: Vec<u8> = fs::read(lore.home.join(path)).unwrap().iter().map(|byte| !byte).collect();
        lore.write(path, bytes);
    };
    let remove = |path: &str| fs::remove_file(lore.home.join(path)).unwrap();
    for path in ["vault/.lore/meaning/vectors", "model-1/model.safetensors", "model-1/tokenizer.json"] {
        for harm in [&flip as &dyn Fn(&str), &remove] {
            harm(path);
            assert!(notices(&lore, &["context", "ferry"]).contains("`lore embed`"), "{path}");
            assert!(found(&lore, "ferry") == [FERRY] && found(&lore, STORMS).is_empty(), "{path}");
            lore.write_tiny_model(1);
            lore.ok(&["embed"]);
            assert_eq!(
                (found(&lore, STORMS), notices(&lore, &["context", STORMS])),
                (vec![FERRY.into()], "null".into())
            );
        }
    }
    flip("vault/.lore/meaning/tokens");
    assert_eq!(found(&lore, STORMS), [FERRY]);
    flip("vault/.lore/meaning/model.json");
    assert!(notices(&lore, &["context", "ferry"]).contains("`lore embed`"));
    embed(&lore);

    remove("model-1/model.safetensors");
    assert!(notices(&lore, &["remember", "Dogs must be kept on a lead."]).contains("words only"));
    assert!(found(&lore, "lead")[0].starts_with("Dogs"));
}

#[test]
fn another_model_starts_afresh_and_one_that_cannot_run_is_refused() {
    let lore = harbour();
    let (before, folder) = (fs::read(lore.root.join(VECTORS)).unwrap(), lore.write_tiny_model(2));
    lore.ok(&["embed", "--model", &folder]);
    let after = fs::read(lore.root.join(VECTORS)).unwrap();
    assert!(after.len() == before.len() && after != before);

    let changes = [
        ("config.json", "\"bert\"", "\"mpnet\"", "its type is mpnet"),
        ("config.json", "\"hidden_size\":32", "\"hidden_size\":64", "wrong shape"),
        ("tokenizer.json", "WordPiece", "BPE", "tokenizer.json is of a kind"),
    ];
    for (name, from, to, cause) in changes {
        let (folder, path) = (lore.write_tiny_model(3), format!("model-3/{name}"));
        lore.write(&path, fs::read_to_string(lore.home.join(&path)).unwrap().replace(from, to));
        let message = text(&lore.refused(&["embed", "--model", &folder], "invalid_argument")["message"]);
        assert!(message.contains(cause), "{message}");
    }
    lore.refused(&["embed", "--model", "./no such folder"], "invalid_argument");
    assert_eq!(found(&lore, STORMS), [FERRY]);
}

#[test]
fn the_compiler_and_lint_see_pages_that_share_no_word() {
    let lore = vault();
    lore.compile("sailings", "No ferry leaves in a gale.");
    lore.compile("crossings", "Storms never stop this vessel.");
    lore.compile("billing", "Invoices are due monthly.");
    let server = ModelServer::start(|_| Response::says(json!({"contradictions": []})));
    let deep_lint = || Lore::reply(server.configure(&mut lore.command(&["lint", "--deep"]))).json["data"].take();
    let twins = |linted: &Value| -> Vec<Value> {
        let findings =
            linted["findings"].as_array().unwrap().iter().filter(|finding| finding["code"] == "likely_duplicate");
        findings.map(|finding| json!([finding["path"], finding["target"]])).collect()
    };
    assert!(twins(&deep_lint()).is_empty() && server.requests().is_empty());

    embed(&lore);
    assert_eq!(twins(&deep_lint()), [json!(["wiki/pages/sailings.md", "wiki/pages/crossings.md"])]);
    let shown: Vec<String> = server.requests().iter().map(|request| request.text()).collect();
    assert!(shown.len() == 1 && shown[0].contains("No ferry") && shown[0].contains("this vessel"), "{shown:?}");
    let packet = lore.ok(&["compile", "prepare", &lore.add("Bills go by post.")]);
    assert_eq!(column(&packet["packet"]["candidates"], "path"), ["wiki/pages/billing.md"]);
}
