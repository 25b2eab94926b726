//! Prepare, submit, diff and apply, with each action and both forms of Change Set.

use lore_tests::{column, page_path, text};
use serde_json::{Value, json};

use crate::vault;

#[test]
fn the_long_form_in_yaml_goes_from_source_to_page() {
    let lore = vault();
    let added = lore.ok(&["source", "add-text", "Herons wade.\nEgrets nest.\n", "--title", "Birds"]);
    let (source, snapshot) = (text(&added["source"]["source_id"]), text(&added["snapshot"]["snapshot_id"]));
    let packet = lore.ok(&["compile", "prepare", &source[..8]])["packet"].take();
    let (run, base) = (text(&packet["run_id"]), text(&packet["vault"]["base_revision"]["wiki_sha256"]));
    let hash = text(&lore.ok(&["compile", "evidence", &run, "--locator", "line:1-2"])["quote_sha256"]);
    assert_eq!(hash, lore_engine::sha256("Herons wade.\nEgrets nest."));
    let set = format!(
        "version: 1\nrun_id: {run}\noperation: compile\nbase_revision: {{wiki_sha256: {base}}}\nsummary: Birds\n\
        inputs: [{{source_id: {source}, snapshot_id: {snapshot}}}]\nchanges:\n- action: create\n  reason: New\n  \
        target: {{path: wiki/pages/heron.md}}\n  concept:\n    type: entity\n    title: 1.10\n    body: Herons wade.\n    \
        lore:\n      evidence: [{{id: ev_1, source_id: {source}, snapshot_id: {snapshot}, locator: 'line:1-2', quote_sha256: {hash}}}]\n"
    );
    lore.refused(&["diff", &run], "invalid_run_state");
    lore.refused(&["apply", &run], "invalid_run_state");
    let submitted = lore.ok(&["compile", "submit", &run, "--file", &lore.write("set.yaml", set)]);
    assert_eq!(submitted["run"]["status"], "validated", "{submitted}");
    assert!(!lore.page("heron").exists());

    let applied = lore.ok(&["apply", &run]);
    let diff = text(&submitted["diff"]);
    let added_lines: String = diff.lines().skip(4).map(|line| format!("{}\n", &line[1..])).collect();
    assert_eq!(lore.read("heron"), added_lines);
    assert_eq!(applied["record"]["changes"][0]["content_sha256"], lore_engine::sha256(added_lines));
    assert_eq!(lore.ok(&["apply", &run]), applied);
    assert_eq!(lore.ok(&["diff", &run]), diff);
    let front = lore.ok(&["wiki", "show", "wiki/pages/heron.md"])["frontmatter"].take();
    assert_eq!([&front["title"], &front["status"], &front["sources"][0]["id"]], ["1.10", "stable", "ev_1"]);
    assert_eq!(column(&lore.ok(&["source", "history", &source])["compilations"], "status"), ["applied"]);
    lore.refused(&["compile", "prepare", &source], "already_compiled");
    lore.verify();
}

#[test]
fn each_false_or_malformed_change_is_refused_by_name_and_the_run_survives() {
    let lore = vault();
    lore.compile_with("kubernetes", "It runs containers.", |change| change["concept"]["aliases"] = json!(["k8s"]));
    let other = lore.add("Owls hoot.");
    let run = lore.prepare(&lore.add("Intro.\nThe timeout is 30 s.\n"));
    let good = lore.change("timeout", "The timeout is 30 s.", "The timeout is 30 s.");
    let second = |evidence: Value| json!([{"quote": "Intro."}, evidence]);
    let cases = [
        ("/concept/lore/evidence", json!([{"quote": "The timeout is 31 s."}]), "Nearest: line 2: The timeout is 30 s."),
        ("/concept/lore/evidence", second(json!({"locator": "line:7-9", "quote_sha256": "0"})), "past the end"),
        ("/concept/lore/evidence", second(json!({"locator": "line:1-1", "quote_sha256": "0"})), "not the hash"),
        ("/concept/lore/evidence", second(json!({"locator": "line:1-1", "quote": "30 s"})), "not at line:1-1"),
        ("/concept/lore/evidence", second(json!({"locator": "line:1-1"})), "give either"),
        ("/concept/lore/evidence", second(json!({"source_id": "src_dead00000000", "quote": "Intro."})), "no source"),
        (
            "/concept/lore/evidence",
            second(json!({"source_id": other, "quote": "Intro."})),
            "evidence 2: the quote is not",
        ),
        ("/concept/lore/evidence", json!([{"source_id": other, "quote": "Owls hoot."}]), "from the run's snapshot"),
        ("/concept/lore/superseded_by", json!("wiki/pages/none.md"), "names no page"),
        ("/concept/title", json!("K8S"), "wiki/pages/kubernetes.md"),
        ("/concept/type", json!("poem"), "type must be one of"),
        ("/concept/body", json!(" "), "body is empty"),
        ("/target/path", json!("wiki/../lore.yaml"), "not inside wiki/"),
        ("/target/path", json!("wiki/pages/index.md"), "reserved"),
        ("/target/path", json!("wiki/pages/Kubernetes.md"), "in the way"),
        ("/target/path", json!("wiki/Pages/timeout.md"), "clashes with the folder"),
        ("/target/path", json!("wiki/pages/kubernetes.md"), "exists"),
        ("/action", json!("update"), "no such page"),
        ("/action", json!("retire"), "retire needs"),
    ];
    let before = lore.tree();
    for (pointer, value, expected) in cases {
        let (mut change, (parent, key)) = (good.clone(), pointer.rsplit_once('/').unwrap());
        change.pointer_mut(parent).unwrap()[key] = value;
        let errors = lore.submit(&run, &[change])["errors"].to_string();
        assert!(errors.starts_with("[\"change 1 (") && errors.contains(expected), "{pointer}: {errors}");
    }
    assert!(lore.submit(&run, &[good.clone(), good.clone()])["errors"].to_string().contains("same path"));
    assert!(lore.submit(&run, &vec![good.clone(); 41])["errors"].to_string().contains("compile.max_changes"));
    let unknown_key = lore.submit(&run, &[json!({"action": "create", "target": {"path": "wiki/a.md", "pth": 1}})]);
    assert!(text(&unknown_key["errors"][0]).starts_with("/changes/0/target/pth: unknown field"), "{unknown_key}");
    assert!(lore.tree() == before);
    assert_eq!(lore.submit(&run, &[good])["valid"], true);
    lore.ok(&["apply", &run]);
}

#[test]
fn titles_that_only_look_alike_stay_apart() {
    let lore = vault();
    for (slug, title) in [
        ("a", "RFC 9110"),
        ("b", "RFC 9111"),
        ("c", "C"),
        ("d", "C++"),
        ("e", "C#"),
        ("f", ".NET"),
        ("g", "net"),
        ("h", "🦀"),
    ] {
        lore.compile_with(slug, "Words.", |change| change["concept"]["title"] = title.into());
        assert_eq!(lore.ok(&["wiki", "show", title])["path"], page_path(slug));
        assert_eq!(lore.hits(title)[0], slug);
    }
}

#[test]
fn supersede_and_retire_hide_pages_and_updates_keep_the_status() {
    let lore = vault();
    for slug in ["polling", "fax", "webhooks"] {
        lore.compile(slug, &format!("Tracking by {slug}."));
    }
    lore.compile_with("polling", "Tracking by polling.", |change| {
        change["action"] = "supersede".into();
        change["concept"]["lore"]["status"] = "superseded".into();
        change["concept"]["lore"]["superseded_by"] = page_path("webhooks").into();
    });
    lore.compile_with("fax", "Tracking by fax.", |change| {
        (change["action"], change["concept"]["lore"]["status"]) = ("retire".into(), "stale".into());
    });
    lore.compile("fax", "Tracking by fax.\n\nIt was slow.");
    assert_eq!(lore.hits("tracking"), ["webhooks"]);
    assert_eq!(lore.ok(&["search", "tracking", "--include-inactive"]).as_array().unwrap().len(), 3);
    assert_eq!(column(&lore.ok(&["wiki", "list"]), "status"), ["stale", "superseded", "active"]);
    assert!(lore.read("fax").contains("\nstatus: deprecated\n"));
}

#[test]
fn an_update_keeps_the_evidence_of_surviving_blocks_and_renames_a_clashing_id() {
    let lore = vault();
    let first = lore.compile("birds", "Herons wade.[^e]\n\nOwls hoot.");
    let second = lore.compile("birds", "Herons wade.\n\nOwls hoot.\n\nSwifts soar.[^e]");
    assert_eq!(lore.body("birds"), "Herons wade.[^e]\n\nOwls hoot.\n\nSwifts soar.[^e-2]");
    let blame = lore.ok(&["wiki", "blame", "birds"]);
    assert_eq!(column(&blame, "transaction"), [&*first.transaction, &first.transaction, &second.transaction]);
    assert_eq!([&blame[0]["evidence"][0]["source_id"], &blame[2]["sources"][0]], [&*first.source, &second.source]);
    let line = blame[2]["first_line"].as_u64().unwrap() as usize;
    assert_eq!(lore.read("birds").lines().nth(line - 1), Some("Swifts soar.[^e-2]"));
    assert!(lore.body("birds") != lore.ok(&["wiki", "show", "birds", "--at", &first.run])["body"]);
}

#[test]
fn appends_find_their_section_join_tables_and_never_repeat_a_block() {
    let lore = vault();
    let first = lore.compile("birds", "## Waders\n\n- heron\n\n## Sizes\n\n| bird | cm |\n|---|---|\n| wren | 9 |");
    let under = |section: &'static str, body| {
        lore.compile_with("birds", body, |change| {
            (change["action"], change["target"]["section"]) = ("append".into(), section.into())
        })
    };
    under("waders", "- egret");
    under("Sizes", "| owl | 40 |");
    under("Songs", "Wrens trill.");
    under("Waders", "- heron");
    let expected = "## Waders\n\n- heron\n- egret\n\n## Sizes\n\n| bird | cm |\n|---|---|\n| wren | 9 |\n| owl | 40 |\n\n## Songs\n\nWrens trill.";
    assert_eq!(lore.body("birds"), expected);
    lore.withdraw(&first);
    assert_eq!(lore.body("birds"), expected.replace("| wren | 9 |\n", ""));
}

#[test]
fn a_run_conflicts_only_if_its_own_page_changed() {
    let lore = vault();
    lore.compile("birds", "Herons wade.");
    let [stale, fine] = ["birds", "fish"].map(|slug| {
        let run = lore.prepare(&lore.add(&format!("News of {slug}.")));
        assert_eq!(lore.submit(&run, &[lore.change(slug, "Something new.", "News")])["valid"], true);
        run
    });
    lore.edit("birds", "Herons wade.", "Herons wade at dusk.");
    lore.ok(&["apply", &fine]);
    lore.refused(&["apply", &stale], "conflict");
    assert_eq!(lore.body("birds"), "Herons wade at dusk.");
    assert_eq!(
        lore.submit(&stale, &[lore.change("birds", "Herons wade at dusk.\n\nSomething new.", "News")])["valid"],
        true
    );
    lore.ok(&["apply", &stale]);
}

#[test]
fn runs_can_ask_be_cancelled_or_keep_nothing() {
    let lore = vault();
    let source = lore.add("Nothing much.");
    let run = lore.prepare(&source);
    let mut asking = lore.command(&["compile", "submit", &run, "--file", "-"]);
    asking.stdin(
        std::fs::File::open(lore.write("q.yaml", "summary: Unsure\nchanges: []\nquestions: [Which port?]")).unwrap(),
    );
    assert_eq!(lore_tests::Lore::reply(&mut asking).json["data"]["run"]["status"], "needs_input");
    assert_eq!(lore.ok(&["status"])["audit"]["incomplete_compile_runs"], 1);
    assert_eq!(lore.ok(&["compile", "cancel", &run])["status"], "cancelled");
    lore.refused(&["apply", &run], "invalid_run_state");

    let empty = lore.apply(&source, &[]);
    lore.refused(&["compile", "cancel", &empty.run], "invalid_run_state");
    assert_eq!(column(&lore.ok(&["compile", "list"]), "status"), ["applied", "cancelled"]);
    let audit = lore.ok(&["status"])["audit"].take();
    assert_eq!([&audit["latest_snapshots_compiled"], &audit["incomplete_compile_runs"]], [1, 0]);
}

#[test]
fn an_append_follows_a_rename_and_keeps_a_link_that_only_reads_the_same() {
    let lore = vault();
    lore.compile("old", "- [Notes](https://example.com/v1)");
    let run = lore.prepare(&lore.add("Version 2."));
    let mut change = lore.change("old", "- [Notes](https://example.com/v2)", "Version");
    change["action"] = "append".into();
    lore.submit(&run, &[change]);
    lore.ok(&["wiki", "rename", &page_path("old"), &page_path("new")]);
    lore.ok(&["apply", &run]);
    assert_eq!(lore.body("new"), "- [Notes](https://example.com/v1)\n- [Notes](https://example.com/v2)");
}

#[test]
fn a_body_sent_back_with_its_footer_leaves_no_trace_of_it() {
    let lore = vault();
    lore.compile("birds", "Herons wade.");
    lore.compile("birds", &(text(&lore.ok(&["wiki", "show", "birds"])["body"]) + "\n\nOwls hoot."));
    assert_eq!(lore.body("birds"), "Herons wade.\n\nOwls hoot.");
}

#[test]
fn a_figure_that_its_quote_lacks_is_named() {
    let lore = vault();
    let source = lore.add("Uploads are capped at 25 MB, and downloads at 35 MB.");
    for (body, expected) in [
        ("Uploads stop at 35 MB.[^e]", Some("has 35, which none of its quotes has")),
        ("Uploads stop at 35 MB.", Some("has 35, which none of the evidence has")),
        ("1. Uploads stop at [25MB](https://example.com/7).[^e]", None),
    ] {
        let run = lore.prepare(&source);
        let checked = lore.submit(&run, &[lore.change("uploads", body, "capped at 25 MB")]);
        lore.ok(&["compile", "cancel", &run]);
        let warnings = checked["warnings"].to_string();
        assert!(
            checked["valid"] == true && expected.map_or(warnings == "[]", |words| warnings.contains(words)),
            "{checked}"
        );
    }
}
