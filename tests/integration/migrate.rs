//! Taking over a vault that Lore 0.6 wrote.

use std::fs;
use std::time::Duration;

use lore_engine::sha256;
use lore_tests::old_vault::{OldSource, OldVault};
use lore_tests::{Lore, Tree, column, page_path, text, tree};
use serde_json::{Value, json};

use crate::bare;

/// `shared` has a block of each source and one by hand. `own` has two runs over `a`, and `single` one over `b`.
fn history(format: u32) -> (Lore, OldVault, [OldSource; 2], Vec<String>) {
    let lore = bare();
    let mut old = OldVault::new(lore.root.clone(), format);
    let (a, b) = (old.add("a.html", "\u{feff}<p>Herons wade.</p>\r\nMore.\r\n"), old.add("b.html", "Owls hoot.\n"));
    let mut runs =
        vec![old.compile(&a, "own", "Herons are grey."), old.compile(&a, "own", "Herons are grey.\n\nThey are tall.")];
    runs.push(old.compile(&a, "shared", "Herons wade."));
    old.replace(&page_path("shared"), "Herons wade.", "Herons wade.\n\nI saw one.");
    runs.push(old.compile(&b, "shared", "Herons wade.\n\nI saw one.\n\nOwls hoot."));
    runs.push(old.compile(&b, "single", "Owls are brown."));
    (lore, old, [a, b], runs)
}

fn kept_files(lore: &Lore) -> Tree {
    let mut files = tree(&lore.root, &["wiki/pages", "raw"]);
    files.remove("wiki/pages/index.md");
    files
}

/// All that Lore 0.6 reads.
fn old_files(lore: &Lore) -> Tree {
    let mut files = tree(&lore.root, &["."]);
    files.retain(|path, _| !path.starts_with("./.lore/migrat"));
    files
}

fn prose(lore: &Lore, slug: &str) -> String {
    lore_engine::page::prose(&lore.read(slug)).trim().to_owned()
}

#[test]
fn ids_bytes_and_settings_stay_and_the_old_vault_is_kept() {
    let (lore, mut old, [a, b], runs) = history(4);
    old.add("a.html", "A newer snapshot.\n");
    old.replace(&format!("raw/sources/{}/source.yaml", b.id), "active", "tombstoned");
    old.replace(
        &format!("raw/sources/{}/compilations/{}/{}.yaml", b.id, b.snapshot, runs[4]),
        "applied\n",
        "rolled_back\n",
    );
    fs::remove_file(lore.page("single")).unwrap();
    let (kept, whole) = (kept_files(&lore), old_files(&lore));
    lore.refused(&["search", "herons"], "migration_required");
    let plan = lore.ok(&["migrate", "plan"]);
    assert!(plan["required"] == true && plan["current_version"] == 4 && old_files(&lore) == whole);

    let record = lore.ok(&["migrate", "apply"])["record"].take();
    assert!(kept_files(&lore) == kept && tree(&lore.root.join(text(&record["backup_path"])), &["."]) == whole);
    assert_eq!(lore.ok(&["audit"])["errors"], 0);
    assert_eq!(column(&lore.ok(&["source", "history", &b.id])["compilations"], "status"), ["applied", "rolled_back"]);
    assert_eq!(lore.ok(&["source", "show", &b.id])["source"]["status"], "tombstoned");
    assert_eq!(
        lore.ok(&["compile", "evidence", &runs[0], "--locator", "line:1-1"])["quote"],
        "\u{feff}<p>Herons wade.</p>"
    );
    assert_eq!(column(&lore.ok(&["wiki", "history", "own"]), "summary"), ["Wrote own"; 2]);
    let policies = lore.ok(&["compile", "prepare", &a.id])["packet"]["policies"].take();
    assert_eq!([&policies["max_changes"], &policies["max_new_pages"]], [40, 5]);
    assert_eq!(policies["allowed_page_types"], json!(["concept", "source", "topic", "analysis"]));
    assert!(fs::read_to_string(lore.root.join("schema/profile.yaml")).unwrap().contains("mine: true"));

    assert!(lore.ok(&["migrate", "apply"])["record"].is_null() && lore.ok(&["migrate", "status"])["required"] == false);
    lore.refused(&["undo", &text(&lore.ok(&["log"])[0]["id"])], "invalid_argument");
    ["raw", "wiki", ".lore"].iter().for_each(|folder| fs::remove_dir_all(lore.root.join(folder)).unwrap());
    lore.ok(&["rebuild"]);
    assert!(kept_files(&lore) == kept);
    lore.verify();
}

#[test]
fn with_its_run_folders_a_source_is_withdrawn_block_by_block() {
    let (lore, old, [a, b], runs) = history(4);
    let before_b =
        fs::read_to_string(old.root.join(format!(".lore/runs/{}/backup/wiki/pages/shared.md", runs[3]))).unwrap();
    lore.ok(&["migrate", "apply"]);
    lore.ok(&["source", "withdraw", &b.id]);
    assert!(lore.read("shared") == before_b && !lore.page("single").exists());
    lore.ok(&["undo"]);
    lore.ok(&["rollback", &runs[1]]);
    assert_eq!(prose(&lore, "own"), "Herons are grey.");
    let withdrawn = lore.ok(&["source", "withdraw", &a.id]);
    assert_eq!((prose(&lore, "shared").as_str(), &withdrawn["review"]), ("I saw one.\n\nOwls hoot.", &json!([])));
    assert!(!lore.read("shared").contains(&a.id) && !lore.page("own").exists());
}

#[test]
fn without_them_a_page_of_one_source_goes_and_a_shared_one_is_flagged() {
    let (lore, _, [a, _], runs) = history(4);
    fs::remove_dir_all(lore.root.join(".lore")).unwrap();
    lore.ok(&["migrate", "apply"]);
    lore.refused(&["rollback", &runs[1]], "invalid_argument");
    let withdrawn = lore.ok(&["source", "withdraw", &a.id]);
    assert_eq!(withdrawn["removed_pages"], json!([page_path("own")]));
    assert_eq!(column(&withdrawn["review"], "text"), ["Herons wade.", "I saw one.", "Owls hoot."]);
}

#[test]
fn older_formats_gain_only_what_lores_own_migration_gives_them() {
    let (current, ..) = history(4);
    for format in 1..4 {
        let (lore, _, [a, _], _) = history(format);
        let raw = tree(&lore.root, &["raw"]);
        assert_eq!(lore.ok(&["migrate", "apply"])["record"]["from_version"], format);
        assert!(
            ["own", "shared"].iter().all(|slug| lore.read(slug) == current.read(slug))
                && tree(&lore.root, &["raw"]) == raw
        );
        assert_eq!(lore.ok(&["audit"])["errors"], 0);
        lore.ok(&["source", "withdraw", &a.id]);
        assert!(prose(&lore, "shared") == "I saw one.\n\nOwls hoot." && !lore.page("own").exists(), "{format}");
    }
}

#[test]
fn open_runs_usage_bindings_and_the_inbox_carry_on() {
    let (lore, mut old, [a, b], _) = history(4);
    let (prepared, validated) = (old.run(&a, "prepared"), old.run(&b, "validated"));
    let evidence = json!({"id": "e", "source_id": b.id, "snapshot_id": b.snapshot, "locator": "line:1-1", "quote_sha256": sha256("Owls hoot.")});
    let change = json!({"action": "create", "target": {"path": page_path("owl")}, "concept": {"type": "concept", "body": "At night.", "lore": {"evidence": [evidence]}}});
    old.record(
        &format!(".lore/runs/{validated}/proposal.yaml"),
        json!({"run_id": validated, "summary": "Owls", "changes": [change]}),
    );
    let recall = json!({
        "query_id": "qry_0000000000000001", "occurred_at": old.now(), "question_sha256": sha256("q"), "fallback_used": true,
        "wiki_recalls": [{"path": page_path("own")}], "raw_recalls": [{"source_id": b.id}],
    });
    old.write(".lore/usage/queries/qry_0000000000000001.json", recall.to_string());
    old.write(".lore/usage/queries/qry_0000000000000002.json", "{ torn");
    let bound = json!({"source_id": a.id, "input": "/elsewhere/a.html", "bound_at": old.now()});
    old.record(".lore/device-bindings.yaml", json!({"bindings": {&a.id: bound}}));

    let mut lesson = crate::capture::draft(json!({}));
    let filed = json!({
        "candidate_id": "cap_0000000000000001", "dedupe_key": sha256("k"), "status": "accepted", "decision": "include", "matched_rules": [],
        "created_at": old.now(), "updated_at": old.now(), "source_id": b.id, "snapshot_id": b.snapshot, "compile_run_id": validated,
    });
    lesson.as_object_mut().unwrap().extend(filed.as_object().unwrap().clone());
    old.record(".lore/inbox/cap_0000000000000001/candidate.yaml", lesson.clone());

    assert!(text(&lore.run(&["migrate", "apply"]).json["notices"][0]).contains("qry_0000000000000002"));
    assert_eq!(lore.ok(&["inbox", "list"])[0]["origin"], lesson["origin"]);
    assert_eq!(lore.ok(&["source", "bindings"]), json!([bound]));
    let stats = lore.ok(&["usage", "stats"]);
    assert_eq!([&stats["usage"]["raw_fallback_queries"], &stats["pages"][0]["title"]], [&json!(1), &json!("own")]);
    lore.ok(&["apply", &validated]);
    assert_eq!(lore.ok(&["inbox", "complete", "cap_0", "--run", &validated])["status"], "completed");
    assert_eq!(lore.submit(&prepared, &[lore.change("heron", "Grey.", "Herons wade.")])["valid"], true);
    assert_eq!(prose(&lore, "owl"), "At night.");
}

#[test]
fn an_unfinished_journal_is_recovered_first_and_a_running_lore_is_left_alone() {
    let (lore, old, ..) = history(4);
    let kept = kept_files(&lore);
    old.write(".lore/runs/run_crashed/backup/wiki/pages/own.md", lore.read("own"));
    ["own", "half"].iter().for_each(|slug| old.write(&page_path(slug), "Half written"));
    let journal = json!({"transaction_id": "apply_crashed", "status": "prepared", "backup_root": ".lore/runs/run_crashed/backup", "changed_files": [page_path("own"), page_path("half")]});
    old.record(".lore/runs/run_crashed/transaction.yaml", journal);
    old.write(".lore/mutation.lock", json!({"version": 4, "pid": std::process::id()}).to_string());
    lore.refused(&["migrate", "apply"], "mutation_lock_held");
    old.write(".lore/mutation.lock", json!({"version": 4, "pid": i32::MAX}).to_string());
    let status = lore.ok(&["recover", "status"]);
    assert!(
        status["pending_transactions"][0]["transaction_id"] == "apply_crashed" && status["lock_owner_alive"] == false
    );
    old.write(".lore/runs/run_torn/transaction.yaml", "status: [");
    assert_eq!(
        lore.refused(&["migrate", "apply"], "recovery_required")["details"]["corrupt_journals"],
        json!([".lore/runs/run_torn/transaction.yaml"])
    );
    fs::remove_dir_all(lore.root.join(".lore/runs/run_torn")).unwrap();
    lore.ok(&["migrate", "apply"]);
    assert!(kept_files(&lore) == kept);
}

#[test]
fn a_failure_or_a_kill_leaves_the_old_vault_or_the_new_one() {
    let (lore, old, [a, _], _) = history(1);
    let content = format!("raw/sources/{}/snapshots/{}/content.html", a.id, a.snapshot);
    old.replace(&content, "More", "Less");
    let before = old_files(&lore);
    assert!(
        text(&lore.refused(&["migrate", "apply"], "migration_failed")["message"]).contains(&content)
            && old_files(&lore) == before
    );
    old.replace(&content, "Less", "More");

    // Each kill comes later, until one comes after the switch.
    let before = old_files(&lore);
    for delay in (0..).map(|step| Duration::from_millis(step * step)) {
        let mut child = lore.command(&["migrate", "apply"]).stdout(std::process::Stdio::null()).spawn().unwrap();
        std::thread::sleep(delay);
        child.kill().and_then(|()| child.wait()).unwrap();
        if lore.ok(&["migrate", "status"])["required"] == false {
            break;
        }
        let after = old_files(&lore);
        let changed = after.keys().chain(before.keys()).find(|path| after.get(*path) != before.get(*path));
        assert_eq!(changed, None, "killed after {delay:?}");
    }
    assert_eq!((lore.ok(&["audit"])["errors"].take(), lore.hits("tall")), (json!(0), vec!["own".into()]));
    assert!(
        lore.ok(&["wiki", "show", "own"])["frontmatter"]["lore"]["evidence"][0]["quote_sha256"].is_string()
            && !column(&lore.ok(&["log", "--limit", "0"]), "actor").contains(&"human:test".into())
    );
    lore.verify();
}

#[test]
fn the_switch_needs_no_temporary_file_in_the_old_vault() {
    let (lore, old, ..) = history(4);
    // A folder has the name that such a file would take.
    old.write(".lore-partial/in-the-way", "");
    assert_eq!(lore.ok(&["migrate", "apply"])["record"]["to_version"], 5);
}

#[test]
fn two_migrations_of_one_vault_merge_without_doubled_text() {
    let [(first, ..), (same, ..), (cloned, ..)] = [4; 3].map(history);
    fs::remove_dir_all(cloned.root.join(".lore")).unwrap();
    let heads: Vec<Value> =
        [&first, &same, &cloned].map(|lore| lore.ok(&["migrate", "apply"])["transaction"].take()).into();
    assert!(heads[0] == heads[1] && heads[0] != heads[2]);
    let file = cloned.home.join("all.seg").to_string_lossy().into_owned();
    cloned.ok(&["log", "export", &file]);
    first.ok(&["log", "import", &file]);
    assert_eq!(
        ["own", "shared", "single"].map(|slug| prose(&first, slug)),
        ["own", "shared", "single"].map(|slug| prose(&same, slug))
    );
}
