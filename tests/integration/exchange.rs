//! Transactions that come from elsewhere: an export, a copied folder, plain git.

use std::fs;

use lore_tests::{Lore, column, text};
use serde_json::json;

use crate::{bare, vault};

fn export(lore: &Lore) -> String {
    let file = lore.home.join("backup.seg").to_string_lossy().into_owned();
    lore.ok(&["log", "export", &file]);
    file
}

#[test]
fn an_export_restores_into_a_new_vault_but_not_into_a_stranger() {
    let (first, second, stranger) = (vault(), vault(), vault());
    let compiled = first.compile("heron", "Herons wade.");
    let file = export(&first);
    assert_eq!([(); 2].map(|()| second.ok(&["log", "import", &file])["transactions"].take()), [3, 0]);
    assert!(second.tree() == first.tree());
    second.ok(&["rollback", &compiled.run]);
    assert!(!second.page("heron").exists());
    second.verify();
    stranger.add("Its own.");
    stranger.refused(&["log", "import", &file], "conflict");
}

#[test]
fn a_cut_export_gives_what_is_whole_and_says_so() {
    let (first, second) = (vault(), vault());
    first.compile("heron", "Herons wade.");
    first.compile("owl", "Owls hoot.");
    let bytes = fs::read(export(&first)).unwrap();
    let reply = second.run(&["log", "import", &second.write("cut.seg", &bytes[..bytes.len() - 9])]);
    assert_eq!((reply.exit, &reply.json["data"]["transactions"]), (5, &json!(4)));
    assert_eq!(column(&second.ok(&["wiki", "list"]), "title"), ["heron"]);
    second.verify();
}

#[test]
fn two_copies_that_diverged_converge() {
    let (first, second) = (vault(), vault());
    let shared = first.compile("birds", "Herons wade.\n\nOspreys dive.");
    first.append("birds", "Wrens sing.");
    second.ok(&["log", "import", &export(&first)]);
    first.append("birds", "Owls hoot.");
    first.withdraw(&shared);
    second.append("birds", "Swifts soar.");
    second.edit("birds", "Herons wade.", "Herons wade at dusk.");
    // Each merges on its own before they meet again.
    for _ in 0..2 {
        let files = [export(&first), export(&second)];
        first.ok(&["log", "import", &files[1]]);
        second.ok(&["log", "import", &files[0]]);
    }
    assert!(first.tree() == second.tree());
    let mut blocks: Vec<String> = first.body("birds").split("\n\n").map(String::from).collect();
    blocks.sort();
    assert_eq!(blocks, ["Herons wade at dusk.", "Owls hoot.", "Swifts soar.", "Wrens sing."]);
    assert_eq!(second.ok(&["log", "import", &export(&first)])["transactions"], 0);
    first.verify();
}

#[test]
fn a_git_clone_is_a_vault_and_a_pull_is_no_hand_edit() {
    let (first, second) = (vault(), bare());
    let commit =
        || [&["add", "-A"][..], &["commit", "-qm", "Notes"]].map(|args| first.git(&[&["-C", "vault"], args].concat()));
    first.git(&["init", "-q", "vault"]);
    first.compile("birds", "Herons wade.");
    commit();
    second.git(&["clone", "-q", "-c", "core.autocrlf=true", first.root.to_str().unwrap(), "vault"]);
    assert_eq!(second.hits("wade"), ["birds"]);
    let pulled = first.append("birds", "Owls hoot.");
    commit();
    second.git(&["-C", "vault", "pull", "-q"]);
    assert!(second.tree() == first.tree());
    second.edit("birds", "Herons wade.", "Herons wade slowly.");
    second.withdraw(&pulled);
    assert_eq!(second.body("birds"), "Herons wade slowly.");
    assert_eq!(text(&second.ok(&["query", "prepare", "herons"])["wiki_revision"]["git_head"]).len(), 40);
}

#[test]
fn a_newer_format_is_kept_and_stops_writing() {
    let lore = vault();
    lore.compile("heron", "Herons wade.");
    // One frame, whose payload is the MessagePack map {"format": 6}.
    let segment = [&b"LORESEG\n"[..], &hex::decode("0109000000af88926681a6666f726d617406").unwrap()].concat();
    let file = lore.write(&format!("vault/log/segments/{}.seg", lore_engine::Hash::of(&segment)), &segment);
    lore.refused(&["source", "add-text", "More."], "unsupported_vault_version");
    assert!(lore.hits("wade") == ["heron"] && fs::read(&file).unwrap() == segment);

    for (version, code) in [(6, "unsupported_vault_version"), (4, "migration_required")] {
        lore.write("vault/lore.yaml", format!("version: {version}\n"));
        lore.refused(&["status"], code);
        lore.refused(&["init", "--no-set-default"], code);
    }
}

#[test]
fn a_backup_holds_the_settings_and_a_picture_that_was_dropped_in() {
    let (lore, restored) = (vault(), vault());
    let settings = [
        ("schema/profile.yaml", "query: {raw_fallback: never}\n"),
        (".loreignore", "private/\n"),
        ("wiki/map.svg", "<svg/>"),
    ];
    for (path, text) in settings {
        lore.write(&format!("vault/{path}"), text);
    }
    lore.ok(&["log", "export", "backup.seg"]);
    restored.ok(&["log", "import", lore.home.join("backup.seg").to_str().unwrap()]);
    for (path, text) in settings {
        assert_eq!(std::fs::read_to_string(restored.root.join(path)).unwrap(), text);
    }
}
