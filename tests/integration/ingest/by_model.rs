//! The model compiler, against a server of the test's own.

use std::fs;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Barrier};

use lore_tests::model::{ModelServer, Request, Response};
use lore_tests::{Lore, Reply, column, text};
use serde_json::{Value, json};

use super::{broken_links, counts, ingest, page, shared_pages, source_id};
use crate::vault;

/// A Change Set that puts each `Name: words` line of the request's source on that name's page.
fn faithful(request: &Request) -> String {
    let source = request.turns()[0].rsplit("=====").nth(1).unwrap().to_owned();
    let change = |(name, words): (&str, &str)| {
        let concept = json!({
            "type": "entity", "title": name, "description": "", "aliases": [], "body": format!("# {name}\n\nIt {words}[^1]"),
            "lore": {"evidence": [{"id": "1", "quote": words}]},
        });
        json!({"action": "create", "target": {"path": format!("wiki/entities/{}.md", name.to_lowercase()), "section": ""}, "concept": concept})
    };
    json!({"summary": "Facts", "changes": source.lines().filter_map(|line| line.split_once(": ")).map(change).collect::<Vec<_>>()}).to_string()
}

fn run(lore: &Lore, server: &ModelServer, flags: &[&str]) -> Reply {
    Lore::reply(server.configure(&mut lore.command(&[&["ingest", "notes"], flags].concat())))
}

fn applied(lore: &Lore, server: &ModelServer) -> Value {
    let mut reply = run(lore, server, &["--apply"]);
    assert_eq!(reply.exit, 0, "{}", reply.json);
    reply.json["data"].take()
}

#[test]
fn sources_merge_into_the_pages_that_the_model_is_shown() {
    let (lore, server) = (
        vault(),
        ModelServer::start(|request| {
            Response::says(format!("<think>{{}}</think>Here:\n```json\n{}\n```", faithful(request)))
        }),
    );
    lore.write("notes/a.md", "Kafka: keeps a log of events.\n");
    let first = applied(&lore, &server);
    assert_eq!(
        (counts(&first), &first["tokens"]),
        ([1, 0, 2, 0], &json!({"calls": 1, "input_tokens": 100, "output_tokens": 20}))
    );
    lore.write("notes/b.md", "KAFKA: listens on port 9092.\n\nRedis: feeds Kafka with orders.\n");
    assert_eq!(counts(&applied(&lore, &server)), [2, 1, 2, 1]);
    let requests = server.requests();
    assert!(
        requests.len() == 2
            && requests[1].text().contains("It keeps a log of events")
            && requests[1].body["response_format"].is_object()
    );
    let kafka = lore_engine::page::prose(&page(&lore, "entities/kafka"));
    assert_eq!(kafka.trim(), "# Kafka\n\nIt keeps a log of events.\n\nIt listens on port 9092.");
    assert!(page(&lore, "entities/redis").contains("It feeds [[entities/kafka|Kafka]] with"));

    lore.write("notes/b.md", "Kafka: listens on port 9093.\n");
    applied(&lore, &server);
    assert!(!server.requests()[2].text().contains("port 9092") && !page(&lore, "entities/kafka").contains("port 9092"));
    lore.ok(&["source", "withdraw", &source_id(&lore, "a.md")]);
    assert!(
        lore.hits("events").is_empty() && shared_pages(&lore) == ["entities/kafka"] && broken_links(&lore).is_empty()
    );
    assert!(
        lore_tests::tree(&lore.root, &["."])
            .values()
            .all(|bytes| !String::from_utf8_lossy(bytes).contains(ModelServer::KEY))
    );
    lore.verify();
}

#[test]
fn a_bad_reply_goes_back_once_and_a_file_that_still_fails_writes_nothing() {
    let server = ModelServer::start(|request| {
        let (good, is_second) =
            (faithful(request), request.turns().len() > 1 || request.text().contains("was cut off"));
        match request.turns()[0].rsplit("=====").nth(1).unwrap().trim().split(':').next().unwrap() {
            "False" if !is_second => Response::says(good.replace("7000", "7001")),
            "Loose" if !is_second => Response::says(good.replace("[^1]", "[^1] Made up.[^2]")),
            "Wrong" if !is_second => Response::says(good.replace("[^1]", " Or 8000.[^1]")),
            "Torn" if !is_second => Response::says(&good[..good.len() * 7 / 10]),
            "Long" if !is_second => Response::cut_off(&good[..good.len() * 7 / 10]),
            "Endless" => Response::cut_off(&good[..good.len() * 7 / 10]),
            "Liar" => Response::says(good.replace("7000", "7001")),
            "Escaper" => Response::says(good.replace("wiki/entities/", "wiki/../")),
            _ => Response::says(good),
        }
    });
    let lore = vault();
    for name in ["False", "Loose", "Wrong", "Torn", "Long", "Endless", "Liar", "Escaper"] {
        lore.write(&format!("notes/{name}.md"), format!("{name}: uses port 7000.\n"));
    }
    let reply = run(&lore, &server, &["--apply"]);
    let mut failed = column(&reply.json["data"]["failed"], "reason");
    failed.sort();
    assert!(
        reply.exit == 5
            && failed[0].contains("cut off")
            && failed[1].contains("not inside wiki/")
            && failed[2].contains("the quote is not"),
        "{failed:?}"
    );
    assert_eq!(
        shared_pages(&lore),
        ["entities/false", "entities/long", "entities/loose", "entities/torn", "entities/wrong"]
    );
    // A prompt that was cut off is also sent again with more room. How often depends on which call grew it first.
    let prompts: std::collections::HashSet<_> = server.requests().iter().map(|request| request.text()).collect();
    assert_eq!((lore.ok(&["status"])["sources"].take(), prompts.len()), (json!(5), 16));
    let repeats = server.requests().len() - prompts.len();
    assert!((1..=6).contains(&repeats), "{repeats}");
    assert!(
        server.requests().iter().any(|request| request
            .turns()
            .last()
            .unwrap()
            .contains("Nearest: line 1: False: uses port 7000."))
    );
}

#[test]
fn calls_run_side_by_side_with_no_lock_and_a_hand_edit_made_meanwhile_stays() {
    let lore = Arc::new(vault());
    ingest(&lore, &lore.write("first.md", "Kafka is a log that many services share. Kafka runs on three hosts."));
    let (device, together) = (lore.clone(), Barrier::new(2));
    let server = ModelServer::start(move |request| {
        if together.wait().is_leader() {
            device.write("vault/wiki/entities/kafka.md", page(&device, "entities/kafka") + "\nMy own words.\n");
            device.ok(&["remember", "The vault is free."]);
        }
        together.wait();
        Response::says(faithful(request).replace("\"create\"", "\"update\""))
    });
    lore.write("notes/a.md", "Kafka: keeps events.\nRedis: keeps keys.\n");
    lore.write("notes/b.md", "Kafka: has partitions.\nRedis: has no disk.\n");
    applied(&lore, &server);
    let both = page(&lore, "entities/kafka") + &page(&lore, "entities/redis");
    for words in ["many services", "My own words", "keeps events", "has partitions", "keeps keys", "has no disk"] {
        assert!(both.contains(words), "{words}: {both}");
    }
}

#[test]
fn many_quick_replies_with_harmless_slips_are_all_stored() {
    let slips = |request: &Request| faithful(request).replace("\"id\":\"1\"", "\"id\":1").replace("wiki/entities/", "");
    let (lore, server) = (vault(), ModelServer::start(move |request| Response::says(slips(request))));
    (0..16).for_each(|n| _ = lore.write(&format!("notes/{n}.md"), format!("Node{n}: is up.\n")));
    assert_eq!((counts(&applied(&lore, &server)), server.requests().len()), ([16, 0, 32, 0], 16));
}

#[test]
fn a_small_window_gets_every_part_and_no_part_is_paid_for_twice() {
    let (is_down, answered) = (Arc::new(AtomicBool::new(true)), Arc::new(AtomicUsize::new(0)));
    let (down, count) = (is_down.clone(), answered.clone());
    let server = ModelServer::start(move |request| match request.turns()[0] {
        turn if turn.len() > 3000 => Response::too_long(),
        turn if turn.contains("Last:") && down.load(Ordering::Relaxed) => {
            Response::error(400, "invalid_request_error", "Not now")
        }
        turn => {
            count.fetch_add(turn.matches("Kafka: has").count(), Ordering::Relaxed);
            Response::says(faithful(request))
        }
    });
    let lore = vault();
    let facts: String =
        (0..12).map(|n| format!("Kafka: has the fact {n}.\n\n{}\n\n", "Padding words. ".repeat(50))).collect();
    lore.write("notes/long.md", facts + "Last: is at the very end.\n");
    let before = lore.tree();
    assert!(run(&lore, &server, &["--apply"]).exit == 5 && lore.tree() == before);
    is_down.store(false, Ordering::Relaxed);
    assert!(
        text(&run(&lore, &server, &[]).json["data"]["diff"]).contains("+It is at the very end.")
            && lore.tree() == before
    );
    assert_eq!((applied(&lore, &server)["tokens"]["calls"].take(), answered.load(Ordering::Relaxed)), (json!(0), 12));
    assert_eq!(page(&lore, "entities/kafka").matches("It has the fact").count(), 12);
    assert!(
        lore.ok(&["audit"])["healthy"] == true
            && fs::read_dir(lore.root.join(".lore/model/ingest")).map_or(0, Iterator::count) == 0
    );
}

#[test]
fn naming_the_model_compiles_again_what_was_only_quoted_and_a_secret_is_never_sent() {
    let (lore, server) = (vault(), ModelServer::start(|request| Response::says(faithful(request))));
    lore.write("notes/a.md", "Nginx is a proxy for the site.\n\nKafka: keeps events.\n");
    lore.refused(&["ingest", "notes", "--compiler", "model"], "invalid_argument");
    ingest(&lore, "notes");
    assert!(applied(&lore, &server)["unchanged"] == 1 && server.requests().is_empty());
    lore.write("notes/leak.md", format!("Key: is AKIA{}\n\nKeep it safe.", "A1".repeat(8)));
    let reply = run(&lore, &server, &["--apply", "--compiler", "model", "--allow-sensitive"]).json;
    assert!(
        text(&reply["data"]["failed"][0]["reason"]).contains("not sent to a model") && server.requests().len() == 1
    );
    assert_eq!(shared_pages(&lore), ["entities/kafka"]);
}

#[test]
fn a_prompt_that_the_server_cut_short_in_silence_is_no_compiled_source() {
    let (lore, server) = (vault(), ModelServer::start(|request| Response::says(faithful(request)).counting(512)));
    lore.write("notes/a.md", format!("Kafka: keeps a log of events.\n\n{}", "It was so on that day.\n\n".repeat(200)));
    let reply = run(&lore, &server, &["--apply"]);
    assert!(
        reply.exit != 0 && reply.json.to_string().contains("does not fit") && lore.ok(&["wiki", "list"]) == json!([]),
        "{}",
        reply.json
    );
}
