//! Confirming a preview applies that very preview. A real terminal comes from util-linux's `script`.
#![cfg(target_os = "linux")]

use std::io::{Read, Write};
use std::process::Stdio;

use lore_tests::{Lore, column};

use super::{counts, ingest, page};
use crate::vault;

/// Does `meanwhile` while the question waits, and says yes. Returns the exit code, the preview, and what came after.
fn confirm(lore: &Lore, meanwhile: impl FnOnce()) -> (i32, String, String) {
    let mut script = lore.sealed("script");
    script.env("LORE", lore.plain().get_program()).env("SHELL", "/bin/sh").env("NO_COLOR", "1");
    script.args(["-qec", r#"stty cols 200 rows 40; "$LORE" --root vault ingest notes"#, "/dev/null"]);
    let mut child = script.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut screen, mut preview, mut byte) = (child.stdout.take().unwrap(), Vec::new(), [0]);
    while !preview.ends_with(b"[y/N] ") {
        screen.read_exact(&mut byte).unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&preview)));
        preview.push(byte[0]);
    }
    meanwhile();
    child.stdin.as_ref().unwrap().write_all(b"y\n").unwrap();
    let mut after = String::new();
    screen.read_to_string(&mut after).unwrap();
    (child.wait().unwrap().code().unwrap(), String::from_utf8(preview).unwrap().replace('\r', ""), after)
}

fn with_notes() -> Lore {
    let lore = vault();
    lore.write("notes/heron.md", "# Heron\n\nHerons wade in the shallows.\n");
    lore.write("notes/osprey.md", "# Osprey\n\nOspreys dive for fish.\n");
    lore
}

#[test]
fn what_was_shown_is_stored_and_other_writes_may_come_between() {
    let lore = with_notes();
    let (exit, preview, after) = confirm(&lore, || {
        lore.write("notes/late.md", "# Late\n\nNobody saw this in the diff.\n");
        (0..3).for_each(|gate| _ = lore.ok(&["remember", &format!("Gate {gate} opens."), "--title", "Gates"]));
    });
    assert_eq!(exit, 0, "{after}");
    // The lines hold the run's time and ids, so a second run would not give them.
    assert!(page(&lore, "sources/heron").lines().all(|line| preview.contains(&format!("+{line}\n"))), "{preview}");
    assert_eq!(column(&lore.ok(&["wiki", "list"]), "title"), ["Gates", "Heron", "Osprey"]);
    lore.verify();
    lore.ok(&["undo"]);
    assert_eq!(column(&lore.ok(&["wiki", "list"]), "title"), ["Gates"]);
    assert!(lore.read("gates").contains("Gate 2"));
}

#[test]
fn a_plan_is_refused_whole_if_a_file_or_a_page_has_changed() {
    type Change = fn(&Lore);
    let changes: [(&str, Change); 4] = [
        ("osprey.md has changed", |lore| _ = lore.write("notes/osprey.md", "# Osprey\n\nOspreys hover.\n")),
        ("osprey.md has changed", |lore| std::fs::remove_file(lore.home.join("notes/osprey.md")).unwrap()),
        ("wiki/sources/osprey.md", |lore| _ = lore.write("vault/wiki/sources/osprey.md", "# Mine\n")),
        ("has changed since the preview", |lore| _ = ingest(lore, "notes/osprey.md")),
    ];
    for (cause, change) in changes {
        let lore = with_notes();
        let (exit, _, after) = confirm(&lore, || change(&lore));
        assert!(exit == 4 && after.contains(cause) && after.contains("Nothing was stored"), "{after}");
        assert!(lore.hits("wade").is_empty());
        lore.verify();
    }
}

#[test]
fn a_moved_file_is_bound_only_once_its_plan_is_applied() {
    let lore = with_notes();
    ingest(&lore, "notes");
    std::fs::rename(lore.home.join("notes/heron.md"), lore.home.join("notes/egret.md")).unwrap();
    lore.write("notes/owl.md", "# Owl\n\nOwls hunt at night.\n");
    let bound = || lore.ok(&["source", "bindings"]).as_array().unwrap().len();
    assert_eq!((counts(&lore.ok(&["ingest", "notes"])), bound()), ([3, 2, 1, 0], 0));
    assert_eq!((confirm(&lore, || {}).0, bound()), (0, 1));
}
