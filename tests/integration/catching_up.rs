//! A command looks at, and writes, only what changed. The files are still those that the whole log gives.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use lore_tests::{Dice, Lore, column, page_path, text};

use crate::vault;

fn write_page(lore: &Lore, slug: &str, text: &str) {
    lore.write(&format!("vault/{}", page_path(slug)), text);
}

#[test]
fn an_index_that_is_changed_line_by_line_is_the_one_that_a_rebuild_gives() {
    const SLUGS: [&str; 8] = ["a", "a b", "a-b", "a(1)", "a%41", "Z", "鹭", "deep/er"];
    const FRONTS: [&str; 6] = [
        "title: 'a](b) \\'",
        "title: '[x]'\ndescription: '](a.md)'",
        "type: Folders",
        "type: concept",
        "type: 'concept  '",
        "type: concept\nlore:\n  status: stale",
    ];
    let (lore, mut dice) = (vault(), Dice::new(7));
    for round in 0..40 {
        let slug = dice.pick(SLUGS).unwrap();
        match dice.one_in(4) {
            true => _ = lore.run(&["wiki", "delete", &page_path(slug)]),
            false => write_page(&lore, slug, &format!("---\n{}\n---\n\nRound {round}.\n", dice.pick(FRONTS).unwrap())),
        }
        lore.ok(&["wiki", "list"]);
        // It compares each file with what the log gives.
        lore.verify();
    }
    assert!(lore.read("index").lines().filter(|line| line.starts_with("* ")).count() > 3);
}

#[test]
fn edits_are_found_however_many_and_whatever_their_times() {
    let lore = vault();
    (0..100).for_each(|n| write_page(&lore, &format!("p{n}"), &format!("Page {n}.\n")));
    lore.ok(&["status"]);
    for (word, count) in [("heron", 1), ("osprey", 32), ("plover", 33), ("egret", 45)] {
        for slug in (0..count).map(|n| format!("p{n}")) {
            write_page(&lore, &slug, &format!("{}\nAn {word} is on {slug}.\n", lore.read(&slug)));
            let long_ago = SystemTime::now() - Duration::from_secs(86_400);
            File::options().write(true).open(lore.page(&slug)).unwrap().set_modified(long_ago).unwrap();
        }
        let found = lore.ok(&["search", word, "--limit", "100"]);
        assert_eq!(column(&found, "path").len(), count, "{word}");
    }
    fs::remove_file(lore.page("p99")).unwrap();
    write_page(&lore, "p100", "A wren is new here.\n");
    assert_eq!(lore.hits("wren"), ["p100"]);
    assert_eq!(lore.ok(&["status"])["wiki_pages"], 100);
    lore.verify();
}

#[test]
fn raw_follows_a_file_that_changes_goes_back_and_is_undone() {
    let (lore, mut transactions) = (vault(), Vec::new());
    for words in ["Herons wade.", "Herons stalk.", "Herons fish.", "Herons stalk."] {
        lore.write("note.md", words);
        transactions.push(text(&lore.ok(&["ingest", "note.md", "--apply"])["transaction"]));
        lore.verify();
    }
    let snapshots = |lore: &Lore| lore.tree().keys().filter(|path| path.ends_with("manifest.yaml")).count();
    assert_eq!(snapshots(&lore), 3);
    lore.ok(&["undo", &transactions[2], "--cascade"]);
    assert_eq!(snapshots(&lore), 2);
    lore.write("note.md", "Herons fish.");
    lore.ok(&["ingest", "note.md", "--apply"]);
    assert_eq!(snapshots(&lore), 3);
    lore.verify();
}

#[test]
fn a_large_ingest_leaves_all_its_files_and_a_log_that_can_be_purged() {
    let (lore, mut dice) = (vault(), Dice::new(1));
    for n in 0..520 {
        // The last is longer than a page of the log's file, however it is compressed.
        let codes = (0..if n < 519 { 1 } else { 1000 }).map(|_| format!("Ring {} was read.\n\n", dice.below(1 << 30)));
        lore.write(&format!("notes/{n}.md"), format!("Bird{n} was seen.\n\n{}", codes.collect::<String>()));
    }
    lore.ok(&["ingest", "notes", "--apply"]);
    assert_eq!(lore.tree().keys().filter(|path| path.ends_with("manifest.yaml")).count(), 520);
    lore.verify();
    let source = text(&lore.ok(&["context", "Bird7"])["passages"][0]["source_id"]);
    lore.ok(&["purge", "--source", &source, "--yes"]);
    let found = |word| column(&lore.ok(&["search", word, "--exact"]), "path");
    assert_eq!((found("Bird7 was"), found("Bird519 was")), (vec![], vec!["wiki/sources/519.md".to_owned()]));
    lore.verify();
}

#[test]
fn a_folder_that_is_renamed_with_its_index_needs_no_mending() {
    let lore = vault();
    write_page(&lore, "waders/heron", "Herons wade.\n");
    lore.ok(&["status"]);
    fs::rename(lore.root.join("wiki/pages/waders"), lore.root.join("wiki/pages/birds")).unwrap();
    let reply = lore.run(&["wiki", "list"]).json;
    assert!(!reply.to_string().contains("reserved"), "{reply}");
    assert_eq!(column(&reply["data"], "path"), [page_path("birds/heron")]);
    lore.verify();
}
