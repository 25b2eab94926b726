//! Readers never wait for the lock, never need to write, and still see all that has happened.

use std::fs::{self, File};
use std::thread;

use lore_tests::{Lore, column, text, tree};

use crate::vault;

const READS: [&[&str]; 14] = [
    &["search", "herons"],
    &["ask", "where do herons wade"],
    &["query", "prepare", "herons"],
    &["wiki", "show", "Birds"],
    &["wiki", "links", "Birds"],
    &["wiki", "list"],
    &["compile", "list"],
    &["status"],
    &["audit"],
    &["lint"],
    &["log"],
    &["undo", "--dry-run"],
    &["recover", "status"],
    &["verify"],
];

fn with_birds() -> Lore {
    let lore = vault();
    lore.ok(&["remember", "Herons wade in the shallows.", "--title", "Birds"]);
    lore
}

/// It stands for a writer that is slow, or stopped.
fn hold_lock(lore: &Lore) -> File {
    let lock = File::open(lore.root.join(".lore/mutation.lock")).unwrap();
    lock.lock().unwrap();
    lock
}

fn queries(lore: &Lore) -> usize {
    let log = lore.ok(&["log", "--device", "--limit", "0"]);
    column(&log, "kind").iter().filter(|kind| *kind == "recall").count()
}

#[test]
fn readers_work_beside_a_held_lock_and_see_hand_edits() {
    let lore = with_birds();
    let lock = hold_lock(&lore);
    lore.edit("birds", "shallows", "estuary");
    fs::write(lore.page("owls"), "# Owls\n\nOwls hunt at night, unlike [[Birds]].\n").unwrap();
    let stored = tree(&lore.root, &["log", "wiki"]);
    READS.iter().for_each(|read| _ = lore.ok(read));
    assert_eq!([lore.hits("estuary"), lore.hits("shallows"), lore.hits("hunt")], [vec!["birds"], vec![], vec!["owls"]]);
    assert_eq!(lore.ok(&["wiki", "links", "Birds"])["inbound"][0], "wiki/pages/owls.md");
    assert!(text(&lore.run(&["search", "owls"]).json["notices"][0]).contains("2 changes in wiki/"));
    assert!(tree(&lore.root, &["log", "wiki"]) == stored);

    // What was only shown must not have reached the stored index.
    lore.edit("birds", "estuary", "reeds");
    drop(lock);
    assert_eq!([lore.hits("reeds"), lore.hits("estuary")], [vec!["birds"], vec![]]);
    assert_eq!(column(&lore.ok(&["log"]), "kind").iter().filter(|kind| *kind == "edit").count(), 2);
    lore.verify();
}

#[test]
fn a_reader_sees_segments_that_no_writer_has_taken_in() {
    let (lore, other) = (with_birds(), crate::bare());
    fs::create_dir_all(&other.root).unwrap();
    lore_tests::mirror(&lore.root, &other.root);
    other.ok(&["remember", "Ospreys dive.", "--title", "Ospreys"]);
    for segment in fs::read_dir(other.root.join("log/segments")).unwrap().map(Result::unwrap) {
        fs::copy(segment.path(), lore.root.join("log/segments").join(segment.file_name())).unwrap();
    }
    let _lock = hold_lock(&lore);
    assert_eq!(lore.hits("dive"), ["ospreys"]);
}

#[test]
fn each_recall_is_counted_once_whoever_holds_the_lock() {
    let lore = with_birds();
    let lock = hold_lock(&lore);
    (0..35).for_each(|_| assert_eq!(lore.ok(&["query", "prepare", "herons"])["usage_tracked"], true));
    assert_eq!(queries(&lore), 35);
    drop(lock);

    let waiting = lore.root.join(".lore/recalls");
    fs::create_dir(lore.home.join("left")).unwrap();
    lore_tests::mirror(&waiting, &lore.home.join("left"));
    lore.ok(&["query", "prepare", "herons"]);
    assert_eq!((queries(&lore), fs::read_dir(&waiting).map_or(0, Iterator::count)), (36, 0));
    // A kill between the commit and the removal leaves the files.
    fs::create_dir_all(&waiting).unwrap();
    lore_tests::mirror(&lore.home.join("left"), &waiting);
    assert_eq!(queries(&lore), 36);
}

#[test]
fn a_reader_does_not_wait_to_finish_a_purge_and_shows_nothing_of_it() {
    let lore = with_birds();
    lore.ok(&["remember", "The gate's code is otter-5512-quill.", "--title", "Gate"]);
    let secret = lore.write("secret.txt", "otter-5512-quill");
    let lock = hold_lock(&lore);
    assert_eq!(lore.ok(&["purge", "--text-file", &secret])["applied"], false);
    drop(lock);
    lore.ok(&["purge", "--text-file", &secret, "--yes"]);
    // As if the purge had been killed before it cleared the files, while a stopped reader holds the index.
    fs::remove_file(lore.root.join(".lore/purged")).unwrap();
    let index = File::create(lore.root.join(".lore/search.lock")).unwrap();
    index.lock().unwrap();
    assert_eq!([lore.hits("quill"), lore.hits("gate")], [vec![], vec!["gate"]]);
    assert_eq!(lore.ok(&["query", "prepare", "gate"])["usage_tracked"], false);
}

#[cfg(target_os = "linux")]
#[test]
fn readers_work_on_a_vault_that_they_cannot_write() {
    use std::os::unix::fs::MetadataExt;
    let lore = with_birds();
    lore.edit("birds", "shallows", "estuary");
    let chmod = |mode| assert!(lore.sealed("chmod").args(["-R", mode, "vault"]).status().unwrap().success());
    let read = |args: &[&str]| {
        let mut command = lore.command(args);
        // No mode stops root, unless it gives up that power.
        if lore.root.metadata().unwrap().uid() == 0 {
            let plain = command;
            command = lore.sealed("setpriv");
            command.args(["--bounding-set", "-dac_override"]).arg(plain.get_program()).args(plain.get_args());
        }
        Lore::reply(&mut command).json
    };
    let before = tree(&lore.root, &["log", "wiki", "raw", ".lore"]);
    chmod("a-w");
    let (replies, write) = (READS.map(read), read(&["remember", "Owls hunt."]));
    chmod("u+w");
    replies.iter().for_each(|reply| assert_eq!(reply["ok"], true, "{reply}"));
    assert!(text(&replies[1]["data"]["answer"]).contains("estuary"));
    assert_eq!((&replies[2]["data"]["usage_tracked"], &write["ok"]), (&false.into(), &false.into()));
    assert!(tree(&lore.root, &["log", "wiki", "raw", ".lore"]) == before);
}

#[test]
fn no_search_fails_or_goes_back_in_time_beside_eight_writers_and_an_ingest() {
    let lore = with_birds();
    for number in 0..300 {
        lore.write(&format!("notes/{number}.md"), format!("# Note {number}\n\nPier {number} is made of oak.\n"));
    }
    let lore = &lore;
    thread::scope(|scope| {
        let mut writers = vec![scope.spawn(|| _ = lore.ok(&["ingest", "notes", "--apply"]))];
        writers.extend((0..8).map(|writer| {
            scope.spawn(move || {
                for fact in 0..3 {
                    lore.ok(&[
                        "remember",
                        &format!("Gate {writer} has {fact} cranes."),
                        "--title",
                        &format!("Gate {writer}"),
                    ]);
                }
            })
        }));
        let mut seen = 0;
        while !writers.iter().all(|writer| writer.is_finished()) {
            let reply = lore.run(&["search", "cranes"]).json;
            let hits = reply["data"].as_array().unwrap_or_else(|| panic!("{reply}")).len();
            assert!(hits >= seen && reply["notices"].is_null(), "{reply}");
            seen = hits;
        }
    });
    assert_eq!(lore.hits("cranes").len(), 8);
    lore.verify();
}
