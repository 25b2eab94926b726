//! `refresh`, `watch`, and importing a folder again.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use lore_tests::{Lore, ModelServer, Response, column, text};
use serde_json::{Value, json};

use crate::changing_facts::said;
use crate::vault;

fn followed() -> Lore {
    let lore = vault();
    lore.write("notes/gate.md", "# Gate\n\nThe gate closes at nine.\n");
    lore.write("notes/crane.md", "# Crane\n\nThe crane lifts forty tonnes.\n");
    lore.ok(&["ingest", "notes", "--project", "port", "--apply"]);
    lore
}

fn refresh(lore: &Lore) -> Value {
    lore.ok(&["refresh", "--apply"])
}

fn rename(lore: &Lore, from: &str, to: &str) {
    fs::create_dir_all(lore.home.join(to).parent().unwrap()).unwrap();
    fs::rename(lore.home.join(from), lore.home.join(to)).unwrap();
}

fn best(lore: &Lore, question: &str) -> Value {
    lore.ok(&["context", question])["passages"][0].take()
}

#[test]
fn new_changed_and_missing_files_are_followed_with_their_options() {
    let lore = followed();
    lore.write("notes/gate.md", "# Gate\n\nThe gate closes at noon.\n");
    lore.write("notes/sub/tug.md", "# Tug\n\nThe tug is green.\n");
    fs::remove_file(lore.home.join("notes/crane.md")).unwrap();
    let (before, preview) = (lore.tree(), lore.ok(&["refresh", "--prune"]));
    assert!(
        lore.tree() == before
            && text(&preview["diff"]).contains("+> The gate closes at noon.")
            && preview["pruned"][0].is_object()
    );

    assert_eq!(refresh(&lore)["missing"].as_array().unwrap().len(), 1);
    assert_eq!(said(&lore, &["gate closes"]), ["The gate closes at noon."]);
    assert_eq!([&best(&lore, "tug")["project"], &best(&lore, "crane")["state"]], ["port", "missing"]);
    let again = refresh(&lore);
    assert_eq!(
        (&again["unchanged"], again.get("transaction"), again["missing"][0].is_object()),
        (&json!(2), None, true)
    );

    lore.ok(&["refresh", "--prune", "--apply"]);
    assert!(said(&lore, &["crane"]).is_empty() && refresh(&lore)["missing"] == json!([]));
    lore.ok(&["undo"]);
    assert_eq!(best(&lore, "crane")["state"], "missing");
    lore.verify();
}

#[test]
fn an_undone_refresh_can_be_run_again_and_an_undone_ingest_is_not_followed() {
    let lore = followed();
    lore.write("notes/gate.md", "# Gate\n\nThe gate closes at noon.\n");
    for _ in 0..2 {
        assert_eq!(refresh(&lore)["pages_updated"], 1);
        lore.ok(&["undo"]);
    }
    lore.ok(&["undo"]);
    assert_eq!([&refresh(&lore)["sources"], &lore.ok(&["refresh", "--list"])], [&json!(0), &json!([])]);
}

#[test]
fn a_file_that_is_renamed_or_moves_and_changes_a_little_stays_one_source() {
    let lore = followed();
    let vans = |last: &str| (1..=9).map(|n| format!("Van {n} is serviced in week {n}.\n\n")).collect::<String>() + last;
    lore.write("notes/vans.md", vans("The depot opens at six."));
    lore.write("Café.md", "Coffee is free.\n");
    lore.ok(&["ingest", "notes", "Café.md", "--apply"]);
    rename(&lore, "notes/crane.md", "notes/old/aardvark.md");
    rename(&lore, "notes/gate.md", "notes/GATE.md");
    lore.write("notes/GATE.md", "It never closes.\n");
    fs::remove_file(lore.home.join("notes/vans.md")).unwrap();
    lore.write("notes/old/fleet.md", vans("The depot opens at ten."));
    rename(&lore, "Café.md", "cafe\u{301}.md");

    let refreshed = refresh(&lore);
    assert_eq!((refreshed["moved"].as_array().unwrap().len(), &refreshed["missing"]), (4, &json!([])), "{refreshed}");
    assert_eq!(lore.ok(&["source", "list"]).as_array().unwrap().len(), 4);
    assert!(
        !said(&lore, &["depot opens"]).concat().contains("six") && !said(&lore, &["closes"]).concat().contains("nine")
    );
    assert_eq!(["aardvark", "depot"].map(|word| best(&lore, word)["file"].take()), ["old/aardvark.md", "old/fleet.md"]);
    lore.write("cafe\u{301}.md", "Coffee costs a crown.\n");
    assert!(refresh(&lore)["moved"] == json!([]) && said(&lore, &["coffee"]) == ["Coffee costs a crown."]);
    lore.verify();
}

#[test]
fn a_folder_that_is_out_of_sight_is_an_error_and_never_a_deletion() {
    let lore = followed();
    let before = lore.tree();
    rename(&lore, "notes", "unmounted");
    for _ in 0..2 {
        let reply = lore.run(&["refresh", "--prune", "--apply"]);
        assert!(
            reply.exit == 5 && text(&reply.json["data"]["failed"][0]["reason"]).contains("--forget"),
            "{}",
            reply.json
        );
        assert!(lore.tree() == before && best(&lore, "crane").get("state").is_none());
        fs::create_dir_all(lore.home.join("notes")).unwrap();
    }
    lore.refused(&["refresh", "--forget", "elsewhere", "--apply"], "invalid_argument");
    assert_eq!(lore.ok(&["refresh", "--forget", "notes", "--prune", "--apply"])["pruned"].as_array().unwrap().len(), 2);
    assert_eq!([&refresh(&lore)["failed"], &lore.ok(&["wiki", "list"])], [&json!([]); 2]);
}

#[test]
fn a_glob_is_followed_from_any_folder_and_what_an_earlier_release_ingested_file_by_file() {
    let lore = vault();
    lore.write("d/a.md", "Alpha is first.\n");
    lore.ok(&["ingest", "d/*.md", "--apply"]);
    lore.write("d/b.md", "Beta is second.\n");
    lore.write("d/c.txt", "Gamma is third.\n");
    assert_eq!(Lore::reply(lore.command(&["refresh", "--apply"]).current_dir(&lore.root)).json["data"]["sources"], 2);

    fs::remove_file(lore.root.join(".lore/device.redb")).unwrap();
    fs::remove_dir_all(lore.root.join(".lore/followed")).unwrap();
    lore.write("d/a.md", "Alpha is last.\n");
    assert_eq!([&refresh(&lore)["sources"], &best(&lore, "alpha")["text"]], [&json!(2), &json!("Alpha is last.")]);
    assert_eq!(column(&lore.ok(&["refresh", "--list"]), "kind"), ["file"; 2]);
}

/// Each line that it prints is a round, so the test waits for lines and never for a time.
#[test]
fn watch_takes_in_each_save_holds_no_lock_and_calls_no_model() {
    let (lore, server) = (vault(), ModelServer::start(|_| Response::error(500, "server_error", "down")));
    lore.write("notes/gate.md", "The gate closes at nine.\n");
    lore.write("paid/tug.md", "The tug is red.\n");
    lore.ok(&["ingest", "notes", "--apply"]);
    Lore::reply(server.configure(&mut lore.command(&["ingest", "paid", "--apply"])));
    let calls = server.requests().len();
    let mut watcher = server.configure(&mut lore.command(&["watch"])).stdout(Stdio::piped()).spawn().unwrap();
    let mut rounds = BufReader::new(watcher.stdout.take().unwrap()).lines();
    let checked = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        let mut next = || serde_json::from_str::<Value>(&rounds.next().unwrap().unwrap()).unwrap()["data"].take();
        assert_eq!(next()["uncompiled"], 1);
        lore.ok(&["remember", "Nothing is locked."]);
        lore.write("notes/.gate.md.swp", "The gate closes at ten.\n");
        rename(&lore, "notes/.gate.md.swp", "notes/gate.md");
        assert!(next()["pages_updated"] == 1 && said(&lore, &["gate"]) == ["The gate closes at ten."]);
        lore.write("notes/new/deep/crane.md", "The crane is tall.\n");
        assert_eq!(next()["pages_created"], 1);
        lore.write("paid/tug.md", "The tug is green.\n");
        assert!(next()["uncompiled"] == 1 && said(&lore, &["tug"]) == ["The tug is green."]);
        fs::remove_file(lore.home.join("notes/new/deep/crane.md")).unwrap();
        assert!(next()["pruned"] == json!([]) && best(&lore, "crane")["state"] == "missing");
        // It vouches for `wiki/` once that has rested, and never for a save that came before the question.
        for (folder, bird) in [("pages", "heron"), ("birds", "wren"), ("birds", "osprey")] {
            std::thread::sleep(std::time::Duration::from_millis(400));
            lore.write(&format!("vault/wiki/{folder}/today.md"), format!("Saw a {bird}."));
            assert_eq!(lore.ok(&["search", bird])[0]["path"], format!("wiki/{folder}/today.md"));
        }
    }));
    watcher.kill().and_then(|()| watcher.wait()).unwrap();
    assert!(checked.is_ok() && server.requests().len() == calls);
}

#[test]
fn importing_again_updates_merges_and_lists_what_is_gone() {
    let lore = vault();
    let gate = |hour: &str, key: &str| format!("The gate locks at {hour}.\n\nThe key is with {key}.\n");
    lore.write("o/Gate?.md", gate("nine", "the guard"));
    ["o/Crane.md", "o/Tug.md", "o/map.svg"].iter().for_each(|path| _ = lore.write(path, format!("First {path}.\n")));
    let path = text(&lore.ok(&["import", "o"])["renamed"][0]["to"]);
    let read = |path: &str| fs::read_to_string(lore.root.join(path)).unwrap();
    fs::write(lore.root.join(&path), gate("nine", "the pilot") + "\nIt squeaks.\n").unwrap();
    lore.ok(&["wiki", "rename", "wiki/Tug.md", "wiki/Boat.md"]);

    for hour in ["ten", "noon"] {
        lore.write("o/Gate?.md", gate(hour, "the guard"));
        ["o/Tug.md", "o/map.svg"].iter().for_each(|path| _ = lore.write(path, format!("At {hour}.\n")));
        let _ = fs::remove_file(lore.home.join("o/Crane.md"));
        let again = lore.ok(&["import", "o"]);
        assert_eq!(
            (&again["pages"], again["updated"].as_array().unwrap().len(), &again["missing"]),
            (&json!(0), 3, &json!(["wiki/Crane.md"]))
        );
        assert_eq!(read(&path), gate(hour, "the pilot") + "\nIt squeaks.\n");
        assert_eq!([read("wiki/Boat.md"), read("wiki/map.svg")], [format!("At {hour}.\n"), format!("At {hour}.\n")]);
    }
    assert!(lore.ok(&["import", "o"]).get("transaction").is_none());

    lore.write("o/Gate?.md", gate("noon", "the clerk"));
    lore.ok(&["import", "o"]);
    assert!(lore.ok(&["review", "list"]).to_string().contains("the pilot") && read(&path).contains("the clerk"));
    lore.write("other/o/Crane.md", "Another wiki's crane.\n");
    assert!(lore.ok(&["import", "other/o"])["pages"] == 1 && read("wiki/Crane.md").starts_with("First"));
    lore.verify();
}

#[test]
fn a_drive_that_is_not_mounted_is_never_pruned_however_it_was_followed() {
    for (input, mount) in [("disk/usb/a.md", "disk/usb"), ("disk", "disk/usb"), ("disk", "disk")] {
        let lore = vault();
        lore.write("disk/usb/a.md", "The tug is green.\n");
        lore.write("disk/b.md", "The buoy is red.\n");
        lore.ok(&["ingest", input, "--apply"]);
        rename(&lore, mount, "elsewhere");
        lore.write(&format!("{mount}/.DS_Store"), "");
        let reply = lore.run(&["refresh", "--apply", "--prune"]);
        assert!(reply.exit == 5 && reply.json["data"]["pruned"] == json!([]), "{input}: {}", reply.json);
        assert!(best(&lore, "tug")["state"].is_null());
    }
}

#[test]
fn a_file_that_failed_and_then_went_is_missing() {
    let lore = followed();
    lore.write("notes/gate.md", format!("ghp_{}", &"aB3dE5gH7j".repeat(4)[..36]));
    assert_eq!(lore.run(&["refresh", "--apply"]).exit, 5);
    fs::remove_file(lore.home.join("notes/gate.md")).unwrap();
    assert_eq!(refresh(&lore)["missing"].as_array().unwrap().len(), 1);
}

#[test]
fn a_file_is_in_the_project_of_the_repository_that_has_it_now() {
    let (lore, rules) = (vault(), "Open an issue first. Keep changes small. Write a clear message. Be kind to others.");
    for (name, tests) in [("api", "cargo"), ("web", "npm")] {
        lore.git(&["init", "-q", name]);
        lore.write(&format!("{name}/rules.md"), format!("{rules}\n\nTests run with {tests}.\n"));
    }
    lore.write("api/tug.md", "The tug is green.\n");
    lore.ok(&["ingest", "api", "--apply"]);
    rename(&lore, "api", "offline");
    assert_eq!(lore.ok(&["ingest", "web", "--apply"])["moved"], json!([]));
    rename(&lore, "offline", "api");
    rename(&lore, "api/tug.md", "web/boat.md");
    refresh(&lore);
    assert_eq!(["cargo", "npm", "tug"].map(|word| best(&lore, word)["project"].take()), ["api", "web", "web"]);
}

#[test]
fn a_withdrawn_file_stays_out_under_a_new_name_and_backups_never_come_in() {
    let lore = followed();
    lore.ok(&["source", "withdraw", &text(&best(&lore, "crane")["source_id"])]);
    fs::remove_file(lore.home.join("notes/crane.md")).unwrap();
    lore.write("notes/lift.md", "# Crane\n\nThe crane lifts forty tonnes.\n\nOr so.\n");
    lore.write("notes/gate.md~", "The crane gate closes at five.\n");
    lore.write("notes/tug.md", "The tug is green.\n");
    lore.ok(&["ingest", "notes", "--apply"]);
    assert!(said(&lore, &["crane"]).is_empty() && best(&lore, "tug")["project"] == "port");
}

#[test]
fn an_import_follows_renamed_files_and_takes_no_other_folder_for_its_own() {
    let lore = vault();
    lore.write("one/docs/README.md", "# One\n\nThe tug is green.\n");
    lore.ok(&["import", "one/docs"]);
    rename(&lore, "one/docs/README.md", "one/docs/boats/tug.md");
    let again = lore.ok(&["import", "one/docs"]);
    assert!(again["pages"] == 0 && again["missing"] == json!([]), "{again}");
    fs::remove_dir_all(lore.home.join("one")).unwrap();
    lore.write("two/docs/README.md", "# Two\n\nThe buoy is red.\n");
    assert_eq!(lore.ok(&["import", "two/docs"])["pages"], 1);
    assert_eq!(said(&lore, &["tug"]), ["The tug is green."]);
}

#[test]
fn a_followed_file_that_never_changes_does_not_grow_stale() {
    let lore = vault();
    let note = lore.write("notes/heron.md", "# Heron\n\nHerons wade in shallow water.\n");
    std::fs::File::options().write(true).open(&note).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    lore.ok(&["ingest", "notes", "--apply"]);
    lore.ok(&["refresh", "--apply"]);
    // The tests' own clock stands more than 90 days before the real one.
    let today = |args: &[&str]| Lore::reply(lore.command(args).env_remove("LORE_TEST_TURNS")).json["data"].take();
    assert_eq!(column(&today(&["audit"])["diagnostics"], "code"), ["stale_source"]);
    assert_eq!(today(&["refresh", "--apply"])["unchanged"], 1);
    assert_eq!(today(&["audit"])["diagnostics"], json!([]));
}
