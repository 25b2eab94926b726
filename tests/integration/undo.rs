//! `rollback` and `undo`.

use lore_tests::{column, text, tree};
use serde_json::json;

use crate::vault;

#[test]
fn rollbacks_in_reverse_order_restore_each_revision() {
    let lore = vault();
    let steps = ["Port 7000.", "Port 7001.", "Port 7002."].map(|body| (lore.pages(), lore.compile("port", body)));
    for (before, compiled) in steps.iter().rev() {
        let reply = lore.ok(&["rollback", &compiled.run]);
        assert_eq!([&reply["run"]["status"], &reply["record"]["status"]], ["rolled_back"; 2]);
        assert!(lore.pages() == *before);
        lore.refused(&["rollback", &compiled.run], "invalid_run_state");
    }
    lore.ok(&["compile", "prepare", &steps[0].1.source]);
}

#[test]
fn an_old_run_is_blocked_only_by_later_work_on_its_blocks() {
    let lore = vault();
    lore.compile("port", "The port is 7000.");
    let [middle, later] = ["The port is 7001.", "The port is 7002."].map(|body| lore.compile("port", body));
    let aside = lore.append("port", "It is open.");
    lore.append("port", "It is TCP.");
    lore.ok(&["rollback", &aside.run]);
    let error = lore.refused(&["rollback", &middle.run], "conflict");
    assert_eq!(error["details"]["blocked_by"], json!([later.transaction]));
    assert!(text(&error["message"]).contains(&later.transaction[..12]));

    let before = lore.tree();
    assert!(
        text(&lore.ok(&["rollback", &middle.run, "--cascade", "--dry-run"])["diff"]).contains("+The port is 7000.")
    );
    assert!(lore.tree() == before);
    assert_eq!(
        lore.ok(&["rollback", &middle.run, "--cascade"])["undone"],
        json!([later.transaction, middle.transaction])
    );
    assert_eq!(lore.body("port"), "The port is 7000.\n\nIt is TCP.");
}

#[test]
fn undo_walks_back_through_commands_batches_and_hand_edits() {
    let lore = vault();
    let empty = lore.pages();
    for name in ["a", "b"] {
        lore.write(&format!("notes/{name}.md"), "Herons wade.\n");
    }
    lore.ok(&["ingest", "notes", "--apply"]);
    let ingested = lore.pages();
    lore.write("vault/wiki/mine.md", "By hand.\n");
    assert_eq!(lore.ok(&["undo"])["pages"], json!(["wiki/mine.md"]));
    assert!(lore.pages() == ingested);
    let undo = lore.ok(&["undo"]);
    assert_eq!(undo["undone"].as_array().unwrap().len(), 2);
    assert!(lore.pages() == empty && tree(&lore.root, &["raw"]).is_empty());
    lore.refused(&["undo"], "conflict");

    lore.ok(&["undo", &text(&undo["transaction"])[..10]]);
    assert!(lore.pages() == ingested);
    let log = lore.ok(&["log"]);
    assert_eq!(column(&log, "kind"), ["undo", "undo", "undo", "edit", "ingest", "ingest", "init"]);
    lore.refused(&["undo", &text(&log[6]["id"])], "invalid_argument");
    lore.verify();
}

#[test]
fn nothing_is_left_citing_a_snapshot_that_is_gone() {
    let lore = vault();
    let compiled = lore.compile("birds", "Herons wade.");
    let added = text(&lore.ok(&["log"])[1]["id"]);
    assert_eq!(lore.refused(&["undo", &added], "conflict")["details"]["blocked_by"], json!([compiled.transaction]));
    let [undid_run, undid_source] = [(); 2].map(|()| text(&lore.ok(&["undo"])["transaction"]));
    assert_eq!(lore.refused(&["undo", &undid_run], "conflict")["details"]["blocked_by"], json!([undid_source]));
    lore.ok(&["undo", &undid_run, "--cascade"]);
    assert_eq!((lore.body("birds").as_str(), &lore.ok(&["audit"])["errors"]), ("Herons wade.", &json!(0)));
}

#[test]
fn a_page_that_returns_to_a_taken_path_gets_a_suffix() {
    let lore = vault();
    let withdrawal = lore.withdraw(&lore.compile("birds", "Ospreys dive."));
    lore.compile("birds", "Herons wade.");
    lore.ok(&["undo", &text(&withdrawal["transaction"])]);
    assert_eq!([lore.body("birds"), lore.body("birds-2")], ["Herons wade.", "Ospreys dive."]);
}

#[test]
fn a_cascade_takes_only_the_hand_edit_that_is_in_its_way() {
    let lore = vault();
    let compiled = lore.compile("port", "The port is 7000.");
    lore.edit("port", "7000", "7002");
    lore.write("vault/wiki/pages/diary.md", "Mine.\n");
    lore.ok(&["rollback", &compiled.run, "--cascade"]);
    assert!(!lore.page("port").exists() && lore.read("diary") == "Mine.\n");
}

#[test]
fn the_id_that_an_ingest_prints_takes_all_of_it_back() {
    let lore = vault();
    let empty = lore.pages();
    (0..3).for_each(|n| _ = lore.write(&format!("notes/{n}.md"), format!("Note {n}.")));
    let id = text(&lore.ok(&["ingest", "notes", "--apply"])["transaction"]);
    lore.ok(&["undo", &id]);
    assert!(lore.pages() == empty && lore.ok(&["status"])["sources"] == 0);
}

#[test]
fn a_copy_of_a_vault_undoes_its_own_last_command() {
    let (lore, copy) = (vault(), crate::bare());
    lore_tests::mirror(&lore.home, &copy.home);
    copy.compile("owl", "Owls hoot.");
    lore.compile("heron", "Herons wade.");
    lore.compile("heron", "Herons stalk.");
    lore.ok(&["log", "export", "backup.seg"]);
    copy.ok(&["log", "import", lore.home.join("backup.seg").to_str().unwrap()]);
    copy.ok(&["undo"]);
    assert!(!copy.page("owl").exists() && copy.body("heron") == "Herons stalk.");
}
