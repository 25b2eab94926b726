//! Facts and editions that replace others, dates, projects, and facts that rest on code.

use std::fs;

use lore_tests::{Lore, column, text};
use serde_json::{Value, json};

use crate::sync::devices;
use crate::vault;

const PORT: &str = "which port does the staging API listen on?";

pub(crate) fn said(lore: &Lore, args: &[&str]) -> Vec<String> {
    column(&lore.ok(&[&["context"], args].concat())["passages"], "text")
}

fn remember(lore: &Lore, args: &[&str]) -> (String, Value) {
    let reply = lore.ok(&[&["remember"], args].concat());
    (text(&reply["source"]["source_id"]), reply)
}

fn port(number: u32) -> String {
    format!("The staging API listens on port {number}.")
}

#[test]
fn with_no_link_both_facts_show_and_the_newer_is_first() {
    let lore = vault();
    let (old, first) = remember(&lore, &[&port(8080), "--page", "Staging"]);
    remember(&lore, &["Lunch is at noon."]);
    let (_, second) = remember(&lore, &[&port(9090), "--page", "Staging"]);
    assert_eq!(
        [&first["similar"], &second["similar"]],
        [&json!([]), &json!([{"source_id": old, "text": port(8080), "date": "2026-06-01"}])]
    );
    assert_eq!(said(&lore, &[PORT]), [port(9090), port(8080)]);
    assert_eq!(column(&lore.ok(&["ask", PORT])["citations"], "date"), ["2026-06-01"; 2]);
    remember(&lore, &[&port(8080), "--page", "Staging"]);
    assert_eq!(said(&lore, &[PORT]), [port(8080), port(9090)]);
}

#[test]
fn a_replaced_fact_leaves_answers_and_returns_with_an_undo_or_a_withdrawal() {
    let lore = vault();
    remember(&lore, &["Deploys freeze on Fridays.", "--page", "Staging"]);
    let (old, first) = remember(&lore, &[&port(8080), "--page", "Staging", "--project", "api"]);
    remember(&lore, &["Logs are kept for a week.", "--page", "Staging"]);
    let before = lore.pages();
    let (new, second) = remember(&lore, &[&port(7070), "--replaces", &old]);
    let order = ["Fridays", "7070", "a week"].map(|words| lore.body("staging").find(words));
    assert!(
        order[0].is_some() && order.is_sorted() && !lore.read("staging").contains("8080") && second["project"] == "api"
    );
    for command in [&["context"][..], &["ask"], &["search"], &["query", "prepare", "--fallback", "always"]] {
        let reply = lore.ok(&[command, &[PORT]].concat()).to_string();
        assert!(reply.contains("7070") && !reply.contains("port 8080"), "{reply}");
    }
    let inactive = lore.ok(&["context", "--include-inactive", "port 8080"]);
    assert_eq!([&inactive["passages"][0]["text"], &inactive["passages"][0]["state"]], [&port(8080), "replaced"]);
    assert!(text(&lore.ok(&["ask", "--at", &text(&first["transaction"]), PORT])["answer"]).starts_with(&port(8080)));
    assert_eq!(said(&lore, &[PORT])[0], port(7070));
    assert!(text(&lore.refused(&["remember", "Port 1.", "--replaces", &old], "conflict")["message"]).contains(&new));

    let undo = text(&lore.ok(&["undo"])["transaction"]);
    assert!(lore.pages() == before && said(&lore, &[PORT])[0] == port(8080));
    lore.ok(&["undo", &undo]);
    lore.ok(&["source", "withdraw", &new]);
    assert!(lore.pages() == before && said(&lore, &[PORT])[0] == port(8080));
    lore.verify();
}

#[test]
fn a_value_can_return_and_a_page_that_is_named_after_a_fact_is_named_after_the_next() {
    let lore = vault();
    let (first, reply) = remember(&lore, &[&port(8080)]);
    let (second, _) = remember(&lore, &[&port(9090), "--replaces", &first]);
    assert_eq!(lore.ok(&["wiki", "show", &text(&reply["page"])])["title"], port(9090).trim_end_matches('.'));
    assert_eq!(remember(&lore, &[&port(8080), "--replaces", &second]).0, first);
    assert_eq!((said(&lore, &[PORT]), lore.ok(&["review", "list"])), (vec![port(8080)], json!([])));
}

#[test]
fn two_devices_that_replace_one_fact_differently_converge_and_are_flagged() {
    let [here, there] = devices();
    let (old, _) = remember(&here, &[&port(8080), "--page", "Staging"]);
    [&here, &there].iter().for_each(|lore| _ = lore.ok(&["vault", "sync"]));
    remember(&here, &[&port(7070), "--replaces", &old, "--project", "api"]);
    remember(&there, &[&port(9090), "--replaces", &old]);
    [&here, &there, &here].iter().for_each(|lore| _ = lore.ok(&["vault", "sync"]));
    assert!(here.pages() == there.pages());
    for lore in [&here, &there] {
        let passages = lore.ok(&["context", PORT])["passages"].to_string();
        assert!(
            ["7070", "9090", "diverged"].iter().all(|word| passages.contains(word)) && !passages.contains("8080"),
            "{passages}"
        );
        assert_eq!(column(&lore.ok(&["review", "list"]), "reason"), ["diverged"]);
        assert_eq!(passages.matches("diverged").count(), 2, "each side says so: {passages}");
    }
}

#[test]
fn a_new_edition_takes_the_place_of_the_old_until_it_is_withdrawn() {
    let lore = vault();
    let edition = |year, toll| {
        lore.write(&format!("rules-{year}.md"), format!("# Rules {year}\n\nThe toll for a barge is {toll} crowns.\n"))
    };
    lore.ok(&["ingest", &edition(2024, 40), "--project", "harbour", "--apply"]);
    let (old, before) = (text(&lore.ok(&["source", "list"])[0]["source_id"]), lore.pages());
    lore.ok(&["ingest", &edition(2025, 55), "--replaces", &old, "--apply"]);
    assert_eq!(said(&lore, &["barge toll"]), ["The toll for a barge is 55 crowns."]);
    assert_eq!(lore.hits("barge toll"), ["rules-2025"]);
    edition(2024, 41);
    lore.ok(&["refresh", "--apply"]);
    assert_eq!(lore.ok(&["status"])["projects"], json!([{"name": "harbour", "sources": 2}]));

    lore.ok(&["source", "withdraw", &text(&lore.ok(&["source", "show", &old])["replaced_by"])]);
    assert!(lore.pages() == before && said(&lore, &["barge toll"]) == ["The toll for a barge is 40 crowns."]);
    lore.refused(&["remember", "It is free.", "--replaces", &old], "invalid_argument");
}

#[test]
fn a_passage_has_its_sources_own_date_and_since_filters_on_it() {
    let lore = vault();
    lore.write("notes/a.md", "---\ndate: 2021-03-04\n---\nThe crane was painted red.\n");
    lore.write("notes/2023-07-08 visit.md", "The crane was painted blue.\n");
    lore.write("notes/c.md", "The crane was painted green.\n");
    lore.ok(&["ingest", "notes", "--apply"]);
    let dates = |since: &[&str]| {
        let mut dates = column(&lore.ok(&[&["context", "crane painted"], since].concat())["passages"], "date");
        dates.dedup();
        dates
    };
    assert_eq!(dates(&[]), ["2026-06-01", "2023-07-08", "2021-03-04"]);
    assert_eq!(dates(&["--since", "2023-07-08"]), ["2026-06-01", "2023-07-08"]);
    assert_eq!(column(&lore.ok(&["search", "crane", "--since", "2024"]), "path"), ["wiki/sources/c.md"]);
    lore.refused(&["context", "crane", "--since", "last week"], "invalid_argument");
}

#[test]
fn a_project_sees_its_own_and_what_has_none_however_large_the_others_are() {
    let lore = vault();
    lore.git(&["init", "-q", "dredger"]);
    lore.write(
        "dredger/README.md",
        (0..200).map(|n| format!("Run the tests, then run the tests of part {n}.\n\n")).collect::<String>(),
    );
    lore.write("lighter/README.md", "---\ntags: [python/unit]\n---\n\nThe tests go with `pytest`.\n");
    lore.ok(&["ingest", "dredger", "--apply"]);
    lore.ok(&["ingest", "lighter", "--project", "Lighter", "--apply"]);
    remember(&lore, &["Tests need the dredger's key.", "--page", "Testing", "--project", "dredger"]);
    remember(&lore, &["Tests never touch production.", "--page", "Testing"]);
    fs::write(lore.page("own"), "---\nproject: dredger\n---\nThe dredger's tests are slow.\n").unwrap();

    let check = || {
        for command in [&["context"][..], &["ask"], &["search"], &["query", "prepare"]] {
            let reply = lore.ok(&[command, &["--project", "lighter", "tests"]].concat()).to_string();
            assert!(reply.contains("production") && !reply.contains("dredger"), "{reply}");
            assert!(reply.contains("pytest") || command == ["ask"], "{reply}");
        }
    };
    check();
    lore.ok(&["rebuild"]);
    check();
    assert_eq!(
        lore.ok(&["status"])["projects"],
        json!([{"name": "dredger", "sources": 2}, {"name": "Lighter", "sources": 1}])
    );
    for filter in [["--tag", "python"], ["--in", "lighter"], ["--in", "light*/*.md"]] {
        let said = said(&lore, &[&filter[..], &["pytest part production"]].concat());
        assert_eq!(said[0], "The tests go with `pytest`.", "{filter:?}");
        assert!(!said.concat().contains("part") && !said.concat().contains("production"), "{filter:?}: {said:?}");
    }
    assert_eq!(said(&lore, &["--in", "wiki/pages", "pytest production"])[0], "Tests never touch production.");

    let source = text(&lore.ok(&["context", "pytest"])["passages"][0]["source_id"]);
    lore.ok(&["source", "assign", &source, "--project", "tug"]);
    lore.write("lighter/README.md", "The tests go with `pytest -q`.\n");
    lore.ok(&["refresh", "--apply"]);
    assert!(
        said(&lore, &["--project", "lighter", "pytest"]).is_empty()
            && lore.ok(&["context", "pytest"])["passages"][0]["project"] == "tug"
    );
}

#[test]
fn the_same_words_in_two_projects_are_seen_by_both_and_by_no_other() {
    let lore = vault();
    ["a", "b"].iter().for_each(|project| _ = remember(&lore, &["Build with make.", "--project", project]));
    assert_eq!(["a", "b", "c"].map(|project| said(&lore, &["--project", project, "build"]).len()), [1, 1, 0]);
    for project in ["a", "b"] {
        assert_eq!(column(&lore.ok(&["ask", "--project", project, "build"])["citations"], "project"), [project]);
    }
}

#[test]
fn a_fact_is_outdated_while_the_lines_that_it_cites_are_changed_and_not_if_they_only_move() {
    let lore = vault();
    let code = |before: &str, tries: u32| {
        format!("{before}const SECRET_PLAN: u8 = 1;\nfn tries() -> u32 {{\n    {tries}\n}}\n")
    };
    lore.write("src/retry.rs", code("", 5));
    let (fact, _) = remember(&lore, &["Requests are retried five times.", "--cite", "src/retry.rs:2-4"]);
    assert!(
        !format!("{:?}", lore.tree().into_values().map(String::from_utf8).collect::<Vec<_>>()).contains("SECRET_PLAN")
    );
    let cited = lore.ok(&["ask", "how often are requests retried?"])["citations"].take();
    assert!(
        column(&cited, "quote").contains(&"fn tries() -> u32 {\n    5\n}".into())
            && column(&cited, "locator").contains(&"line:2-4".into()),
        "{cited}"
    );

    let states = || {
        let refreshed = lore.ok(&["refresh", "--apply"]);
        let (context, asked) = (lore.ok(&["context", "retried"]), lore.ok(&["ask", "retried"]));
        let states = [
            &context["passages"][0]["state"],
            &asked["citations"][0]["state"],
            &lore.ok(&["search", "retried"])[0]["state"],
        ]
        .map(Value::clone);
        assert!(states.iter().all(|state| *state == states[0]), "{states:?}");
        (states[0].clone(), column(&refreshed["outdated"], "source_id"))
    };
    lore.write("src/retry.rs", code("// Retries.\n\n", 5));
    assert_eq!(states(), (Value::Null, vec![]));
    lore.write("src/retry.rs", code("", 50));
    assert_eq!([states(), states()], [(json!("outdated"), vec![fact.clone()]), (json!("outdated"), vec![])]);
    fs::remove_file(lore.home.join("src/retry.rs")).unwrap();
    lore.write("src/backoff.rs", code("", 5));
    assert_eq!(states(), (Value::Null, vec![]));
    assert!(lore.ok(&["audit"])["warnings"].as_u64() <= Some(1) && said(&lore, &["u32"]).is_empty());

    lore.ok(&["source", "withdraw", &fact]);
    assert_eq!(lore.ok(&["wiki", "list"]), json!([]));
    for cite in ["src/backoff.rs", "src/backoff.rs:3-9", "src/backoff.rs:0"] {
        lore.refused(&["remember", "It is so.", "--cite", cite], "invalid_argument");
    }
    lore.write(".env", "DEBUG=1\n");
    lore.refused(&["remember", "It is so.", "--cite", ".env:1"], "ignored_source");
}

#[test]
fn a_replacement_reaches_its_own_project_and_no_other() {
    let lore = vault();
    let [(in_api, _), _] =
        ["api", "web"].map(|project| remember(&lore, &["Tests run with make.", "--project", project]));
    remember(&lore, &["Tests run with cargo.", "--replaces", &in_api]);
    assert_eq!(
        ["api", "web"].map(|project| said(&lore, &["--project", project, "tests"]).concat()),
        ["Tests run with cargo.", "Tests run with make."]
    );
}

#[test]
fn a_cited_line_is_not_mistaken_for_its_like_and_goes_with_its_fact() {
    let lore = vault();
    lore.write("src/retry.rs", "fn a() {\n    most_tries = 5;\n}\nfn b() {\n    most_tries = 5;\n}\n");
    let (fact, _) = remember(&lore, &["Requests are retried five times.", "--cite", "src/retry.rs:2"]);
    lore.write("src/retry.rs", "fn a() {\n    most_tries = 9;\n}\nfn b() {\n    most_tries = 5;\n}\n");
    assert_eq!(column(&lore.ok(&["refresh", "--apply"])["outdated"], "source_id"), [&*fact]);
    lore.ok(&["purge", "--source", &fact, "--yes"]);
    assert!(
        !format!("{:?}", lore.tree().into_values().map(String::from_utf8).collect::<Vec<_>>()).contains("most_tries")
    );
    lore.ok(&["refresh", "--apply"]);
    lore.verify();
}
