//! The capture policy, the check of a repository, and the inbox.

use lore_engine::sha256;
use lore_tests::{Lore, column, text, tree};
use serde_json::{Value, json};

use crate::vault;

const POLICY: &str = "vault/schema/capture-policy.yaml";

/// A lesson that the default policy includes, with `changes` laid over it.
pub(crate) fn draft(changes: Value) -> Value {
    let mut draft = json!({
        "version": 1, "title": "Drain first", "summary": "Drain the queue before a restart.", "details": "Else labels repeat.",
        "category": "bug_root_cause", "confidence": 0.96, "tags": ["queue", "labels"], "questions": [],
        "origin": {"kind": "git_diff", "repository": "/work/parcels", "changed_paths": ["src/queue.rs"]},
    });
    for (key, value) in changes.as_object().unwrap() {
        *if key == "changed_paths" { &mut draft["origin"][key] } else { &mut draft[key] } = value.clone();
    }
    draft
}

fn propose(lore: &Lore, changes: Value) -> Value {
    lore.ok(&["capture", "propose", "--file", &lore.write("draft.json", draft(changes).to_string())])
}

fn set_policy(lore: &Lore, change: impl FnOnce(&mut Value)) {
    let mut policy = lore.ok(&["capture", "policy", "show"])["policy"].take();
    change(&mut policy);
    lore.ok(&["capture", "policy", "apply", "--file", &lore.write("policy.json", policy.to_string())]);
}

fn key() -> String {
    format!("ghp_{}", "aB3d".repeat(9))
}

#[test]
fn the_policy_decides_in_order_and_nothing_reaches_the_wiki() {
    let lore = vault();
    let before = lore.tree();
    set_policy(&lore, |policy| {
        policy["mode"] = "Automatic".into();
        policy["rules"].as_array_mut().unwrap().extend([
            json!({"id": "all", "action": "include", "description": "", "keywords": ["always", "token"]}),
            json!({"id": "pay", "action": "exclude", "description": "", "categories": [], "keywords": ["Net Salary"]}),
            json!({"id": "vendor", "action": "exclude", "description": "", "path_patterns": ["vendor/"]}),
            json!({"id": "logs", "action": "ask", "description": "", "path_patterns": ["debug.*", "docs/**"]}),
            json!({"id": "client", "action": "exclude", "description": "", "repository_patterns": ["/work/par*"], "keywords": ["client"]}),
        ]);
    });
    let cases = [
        (json!({}), "include auto"),
        (json!({"confidence": 0.9}), "include"),
        (json!({"confidence": 0.5}), "ask"),
        (json!({"questions": ["Still true?"]}), "ask"),
        (json!({"category": "gossip"}), "ask"),
        (json!({"category": "gossip", "details": "Always."}), "include auto"),
        (json!({"details": "Always hide the NET\nsalary.", "questions": ["Why?"]}), "exclude"),
        (json!({"details": "The client asked."}), "exclude"),
        (json!({"changed_paths": ["src/queue.rs", "debug.log"]}), "include auto"),
        (json!({"changed_paths": ["docs/a.md", "debug.log"]}), "ask"),
        (json!({"changed_paths": ["logs\\Debug.LOG", "lib/vendor/a.c"]}), "exclude"),
        (json!({"changed_paths": []}), "include auto"),
        (json!({"details": format!("The token is {}", key())}), "exclude sensitive"),
        (json!({"tags": [key()]}), "exclude sensitive"),
    ];
    let mut stored = 0;
    for (number, (mut changes, expected)) in cases.into_iter().enumerate() {
        changes["title"] = format!("Case {number}").into();
        let reply = propose(&lore, changes.clone());
        let marks = [("auto_accept", " auto"), ("sensitive", " sensitive")]
            .map(|(key, mark)| if reply[key] == true { mark } else { "" });
        assert_eq!(text(&reply["decision"]) + &marks.concat(), expected, "{changes}");
        assert_eq!(reply["stored"], !expected.starts_with("exclude"));
        stored += usize::from(reply["stored"] == true);
    }
    let escaped = draft(json!({"details": key()})).to_string().replace("ghp_", r"\u0067hp_");
    let reply = lore.ok(&["capture", "propose", "--file", &lore.write("escaped.json", escaped)]);
    assert_eq!(reply["sensitive_kinds"], json!(["github_token"]));
    set_policy(&lore, |policy| policy["mode"] = "off".into());
    assert_eq!(propose(&lore, json!({}))["stored"], false);
    assert_eq!(column(&lore.ok(&["inbox", "list"]), "title").len(), stored);
    assert!(lore.tree() == before);
}

#[test]
fn a_lesson_has_lores_id_and_text_and_is_stored_once() {
    let lore = vault();
    let first = propose(&lore, json!({}));
    let key = sha256(concat!(
        r#"{"title":"Drain first","summary":"Drain the queue before a restart.","details":"Else labels repeat.","#,
        r#""category":"bug_root_cause","tags":["labels","queue"],"repository":"/work/parcels","changed_paths":["src/queue.rs"]}"#
    ));
    let id = text(&first["candidate"]["candidate_id"]);
    assert_eq!((&id, &first["auto_accept"]), (&format!("cap_{}", &key[..16]), &json!(false)));
    let again = propose(&lore, json!({"title": " Drain first\n", "tags": ["labels", "queue"], "confidence": 1}));
    assert_eq!((&again["deduplicated"], &again["candidate"]), (&json!(true), &first["candidate"]));

    let accepted = lore.ok(&["inbox", "accept", &id]);
    let expected = "# Drain first\n\nDrain the queue before a restart.\n\nElse labels repeat.\n\n\
        - 类别：bug_root_cause\n- 标签：queue、labels\n- 仓库：parcels\n- 相关路径：src/queue.rs\n";
    assert_eq!([&accepted["packet"]["input"]["content"], &accepted["source"]["title"]], [expected, "Drain first"]);
    assert_eq!(lore.ok(&["inbox", "accept", &id])["run"], accepted["run"]);
}

#[test]
fn a_candidate_whose_run_was_refused_can_still_be_completed_or_rejected() {
    let lore = vault();
    let [(kept, kept_run), (dropped, dropped_run)] = ["Kept", "Dropped"].map(|title| {
        let id = text(&propose(&lore, json!({"title": title}))["candidate"]["candidate_id"]);
        let run = text(&lore.ok(&["inbox", "accept", &id])["run"]["run_id"]);
        assert_eq!(lore.submit(&run, &[lore.change("drain", "Drain.", "Not in the source")])["valid"], false);
        (id, run)
    });
    lore.refused(&["inbox", "complete", &kept, "--run", &kept_run], "invalid_run_state");
    for (slug, run) in [("kept", &kept_run), ("dropped", &dropped_run)] {
        assert_eq!(lore.submit(run, &[lore.change(slug, "Drain.", "Drain the queue")])["valid"], true);
    }
    lore.ok(&["apply", &kept_run]);
    lore.refused(&["inbox", "reject", &kept, "--reason", "Late"], "conflict");
    lore.refused(&["inbox", "complete", &dropped, "--run", &kept_run], "invalid_run_state");
    assert_eq!(lore.ok(&["inbox", "complete", &kept, "--run", &kept_run])["status"], "completed");

    assert_eq!(lore.ok(&["inbox", "reject", &dropped, "--reason", "Known"])["rejection_reason"], "Known");
    lore.refused(&["apply", &dropped_run], "invalid_run_state");
    lore.refused(&["inbox", "accept", &dropped], "conflict");
    let evidence = lore.ok(&["query", "prepare", "drain the queue", "--fallback", "always"])["raw_evidence"].take();
    assert!(column(&evidence, "source_title").iter().all(|title| title == "Kept") && evidence[0].is_object());
    let counts = json!({"pending": 0, "needs_confirmation": 0, "accepted": 0, "rejected": 1, "completed": 1});
    assert_eq!(lore.ok(&["capture", "status"])["inbox"], counts);
}

#[test]
fn a_check_shows_only_what_may_be_kept() {
    let lore = vault();
    lore.git(&["init", "-q", "code"]);
    let check = |args: &[&str]| lore.ok(&[&["capture", "check", "code"], args].concat());
    assert_eq!([&check(&[])["should_review"], &check(&["--summary", "-x"])["should_review"]], [false, true]);
    for (name, content) in
        [("kept.rs", "one\n"), ("gone.rs", "two\n"), ("same.rs", "three\n"), (".gitignore", "target/\n")]
    {
        lore.write(&format!("code/{name}"), content);
    }
    lore.git(&["-C", "code", "add", "."]);
    lore.git(&["-C", "code", "commit", "-qm", "First"]);
    std::fs::remove_file(lore.home.join("code/gone.rs")).unwrap();
    let (secret, large) = (key(), "a long line\n".repeat(50_000));
    for (name, content) in [
        ("kept.rs", "uno\n"),
        ("笔记 1.md", "新\n"),
        ("target/out", "x"),
        ("api/.env", "A=1"),
        ("id.pem", "x"),
        ("debug.log", "x"),
        ("leak.rs", &secret),
        ("logo.png", "\0\0\u{1}\0\0\0\u{2}"),
        ("large.txt", &large),
    ] {
        lore.write(&format!("code/{name}"), content);
    }
    let before = tree(&lore.home, &["code"]);
    let checked = check(&[]);
    assert_eq!(checked["eligible_paths"], json!(["gone.rs", "kept.rs", "笔记 1.md"]));
    assert_eq!(
        checked["excluded_paths"],
        json!(["api/.env", "debug.log", "id.pem", "large.txt", "leak.rs", "logo.png"])
    );
    let diff = text(&checked["diff"]);
    assert!(diff.contains("-one\n+uno\n") && diff.contains("-two\n") && !diff.contains(&secret), "{diff}");
    assert!(checked["truncated"] == true && tree(&lore.home, &["code"]) == before);
    lore.refused(&["capture", "check", "code", "--summary", &secret], "sensitive_content_detected");
}

#[test]
fn a_policy_is_guarded_by_its_hash_and_a_bad_one_lets_nothing_in() {
    let lore = vault();
    let (shown, saved) =
        (lore.ok(&["capture", "policy", "show"]), std::fs::read_to_string(lore.home.join(POLICY)).unwrap());
    assert_eq!(shown["sha256"], sha256(&saved));
    let changed = lore.write("new.yaml", format!("\u{feff}{}", saved.replace("assisted", "off").replace('\n', "\r\n")));
    let apply = ["capture", "policy", "apply", "--file", &changed, "--expected-sha256", &text(&shown["sha256"])];
    let applied = lore.ok(&apply);
    assert_eq!(
        lore.refused(&apply, "conflict")["details"],
        json!({"expected": shown["sha256"], "actual": applied["sha256"]})
    );

    for (from, to, named) in [
        ("path_patterns", "path_pattern", "rules[1].path_pattern"),
        ("0.95", "0.5", "automatic_accept_above"),
        ("0.85", "85", "confirmation_below"),
        ("id: include-durable-knowledge", "id: exclude-local-and-generated-files", "an id of its own"),
        ("dist/**", "dist/[z-a]", "dist/[z-a]"),
    ] {
        lore.write(POLICY, saved.replace(from, to));
        let error = lore.refused(
            &["capture", "propose", "--file", &lore.write("d.json", draft(json!({})).to_string())],
            "validation_failed",
        );
        assert!(text(&error["message"]).contains(named), "{error}");
        assert_eq!(column(&lore.run(&["validate"]).json["data"]["diagnostics"], "code"), ["invalid_capture_policy"]);
    }
    std::fs::remove_file(lore.home.join(POLICY)).unwrap();
    assert_eq!(lore.ok(&["capture", "policy", "show"]), shown);
}

#[test]
fn the_inbox_outlives_damage_to_the_devices_log() {
    let lore = vault();
    lore.ok(&["capture", "propose", "--file", &lore.write("lesson.yaml", draft(json!({})).to_string())]);
    let inbox = lore.ok(&["inbox", "list"]);
    lore.write("vault/.lore/device.redb", "damaged");
    assert!(inbox[0]["status"] == "pending" && lore.ok(&["inbox", "list"]) == inbox);
}

#[test]
fn a_lesson_that_reached_its_page_is_not_said_again() {
    let (lore, words) = (vault(), "Drain the queue first, or labels repeat.");
    let lesson = lore.ok(&["capture", "lesson", words, "--title", "Queues", "--category", "bug_root_cause"]);
    // This is what a kill between the two steps leaves.
    let fact = lore.ok(&["remember", words, "--title", "Queues"]);
    let history = lore.ok(&["log"]);
    let kept = lore.ok(&["inbox", "accept", &text(&lesson["candidate_id"]), "--apply"]);
    assert_eq!([&kept["source_id"], &kept["page"]], [&fact["source"]["source_id"], &fact["page"]]);
    assert_eq!(lore.ok(&["inbox", "list"])[0]["status"], "completed");
    assert_eq!(lore.ok(&["log"]), history);
}
