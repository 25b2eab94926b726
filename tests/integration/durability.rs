//! Many writers, kills, full disks and damage.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use lore_tests::{Lore, text, tree};
use serde_json::json;

use crate::{bare, vault};

fn eight_at_once(work: impl Fn(usize) + Sync) {
    let work = &work;
    std::thread::scope(|scope| (0..8).for_each(|n| _ = scope.spawn(move || work(n))));
}

#[test]
fn eight_writers_all_succeed_from_the_making_of_the_vault_on() {
    let lore = bare();
    eight_at_once(|n| {
        lore.ok(&["ingest", &lore.write(&format!("{n}.md"), format!("Note marker{n}.")), "--apply"]);
        lore.append("shared", &format!("Sighting number{n}."));
    });
    assert!(
        (0..8).all(|n| lore.hits(&format!("marker{n}")) == [n.to_string()]
            && lore.read("shared").contains(&format!("number{n}")))
    );
    lore.verify();
}

/// Submits a run that makes `count` pages, has `kill` apply it, and returns whether it is applied afterwards.
fn survives(lore: &Lore, round: usize, count: usize, kill: impl FnOnce(Command, &Path)) -> bool {
    let run = lore.prepare(&lore.add(&format!("Flock {round}.")));
    let slugs: Vec<_> = (0..count).map(|bird| format!("flock-{round}-{bird}")).collect();
    let changes = Vec::from_iter(slugs.iter().map(|slug| lore.change(slug, "One bird.", "Flock")));
    assert_eq!(lore.submit(&run, &changes)["valid"], true);
    kill(lore.command(&["apply", &run]), &lore.page(&slugs[0]));
    let is_applied = lore.ok(&["compile", "show", &run])["run"]["status"] == "applied";
    assert!(slugs.iter().all(|slug| lore.page(slug).exists() == is_applied));
    lore.verify();
    assert!(!lore.ok(&["log", "--limit", "0"]).to_string().contains("human:"), "no leftover may pass for a hand edit");
    is_applied
}

#[test]
fn a_killed_apply_is_whole_or_absent_and_needs_no_repair() {
    let (lore, mut outcomes) = (vault(), Vec::new());
    // It dies at each reading of the clock in turn, until it gets through them all.
    for reading in 1.. {
        let mut has_died = false;
        let is_applied = survives(&lore, reading, 2, |mut apply, _| {
            has_died = apply.env("LORE_TEST_DIES_AT", reading.to_string()).output().unwrap().status.code() == Some(137);
        });
        outcomes.push((has_died, is_applied));
        if !has_died {
            break;
        }
    }
    assert!(outcomes.contains(&(true, false)) && outcomes.last() == Some(&(false, true)), "{outcomes:?}");

    // The first file shows that the commit is made, and the other files are still to be written.
    assert!(survives(&lore, 0, 10, |mut apply, first_page| {
        let mut child = apply.stdout(Stdio::null()).spawn().unwrap();
        while !first_page.exists() && child.try_wait().unwrap().is_none() {
            std::thread::yield_now();
        }
        child.kill().and_then(|()| child.wait()).unwrap();
    }));
}

#[cfg(unix)]
#[test]
fn a_full_disk_is_a_clear_error_and_the_command_works_afterwards() {
    let lore = vault();
    lore.compile("heron", "Herons wade.");
    let noise: String = (0..20_000u32).map(|n| lore_engine::Hash::of(n.to_le_bytes()).to_string() + "\n").collect();
    let file = lore.write("big.txt", noise);
    let inner = lore.command(&["source", "add", &file]);
    for blocks in [0, 100, 1000] {
        let mut limited = lore.sealed("sh");
        limited
            .args(["-c", &format!("ulimit -f {blocks}; exec \"$@\""), "sh"])
            .arg(inner.get_program())
            .args(inner.get_args());
        let error = Lore::reply(&mut limited).json["error"].take();
        assert!(
            error["code"] == "storage_error" && text(&error["message"]).contains("Free some disk space"),
            "{error}"
        );
        lore.verify();
    }
    assert_eq!(lore.ok(&["source", "add", &file])["source_created"], true);
}

#[test]
fn a_damaged_log_is_refused_and_then_recovered_whole() {
    let damages: [fn(&mut Vec<u8>); 4] =
        [|bytes| bytes[4096..].fill(0), |bytes| bytes.truncate(5000), Vec::clear, |bytes| bytes.fill(b'x')];
    let lore = vault();
    lore.compile("heron", "Herons wade.");
    let (files, log, path) = (lore.tree(), lore.ok(&["log"]), lore.root.join("log/events.redb"));
    for damage in damages {
        let mut bytes = fs::read(&path).unwrap();
        damage(&mut bytes);
        fs::write(&path, &bytes).unwrap();
        assert!(
            text(&lore.refused(&["source", "add-text", "More."], "recovery_required")["message"])
                .contains("lore recover apply")
        );
        assert_eq!(
            (lore.run(&["verify"]).exit, &lore.ok(&["recover", "status"])["recovery_required"]),
            (5, &json!(true))
        );
        let recovery = lore.ok(&["recover", "apply"]);
        assert!(lore.root.join(text(&recovery["set_aside"][0])).exists());
        assert!(lore.tree() == files && lore.ok(&["log"]) == log);
        lore.verify();
    }
}

#[test]
fn a_flipped_bit_never_gives_a_wrong_answer() {
    let lore = vault();
    lore.compile("heron", "Herons wade.");
    let (path, right) = (lore.root.join("log/events.redb"), lore.ok(&["wiki", "show", "wiki/pages/heron.md"]));
    let good = fs::read(&path).unwrap();
    let mut noticed = 0;
    for at in (0..good.len() - 5).filter(|at| good[*at..].starts_with(b"heron") || good[*at..].starts_with(b"Heron")) {
        let mut bytes = good.clone();
        bytes[at + 1] ^= 1;
        fs::write(&path, bytes).unwrap();
        let reply = lore.run(&["wiki", "show", "wiki/pages/heron.md"]).json;
        assert!(reply["data"] == right || reply["error"]["code"] == "recovery_required", "at {at}: {reply}");
        noticed += usize::from(reply["ok"] == false);
    }
    assert!(noticed > 0);
}

#[test]
fn with_no_log_and_no_segments_recovery_adopts_the_files() {
    let lore = vault();
    let compiled = lore.compile("heron", "Herons wade.[^e]");
    let page = lore.read("heron");
    fs::remove_dir_all(lore.root.join("log")).unwrap();
    lore.refused(&["search", "wade"], "recovery_required");
    lore.refused(&["init", "--no-set-default"], "recovery_required");
    let reply = lore.run(&["recover", "apply"]).json;
    assert_eq!(
        [&reply["data"]["adopted_sources"], &reply["data"]["adopted_pages"]],
        [&json!([compiled.source]), &json!(["wiki/pages/heron.md"])]
    );
    assert!(text(&reply["notices"][0]).contains("history is gone"));
    assert!(reply["data"]["set_aside"].as_array().unwrap().contains(&json!(".lore/aside/wiki/log.md")), "{reply}");
    assert!(lore.read("heron") == page && lore.hits("wade") == ["heron"] && lore.ok(&["audit"])["errors"] == 0);
    lore.verify();
}

#[test]
fn a_lost_segment_costs_history_but_no_knowledge() {
    let lore = vault();
    lore.compile("heron", "Herons wade.");
    let early = tree(&lore.root, &["log/segments"]);
    lore.add("Lost in the middle.");
    let lost = tree(&lore.root, &["log/segments"]).into_keys().find(|path| !early.contains_key(path)).unwrap();
    lore.compile("heron", "Herons wade and fish.");
    let pages = lore.pages();
    for path in [lost.as_str(), "log/events.redb"] {
        fs::remove_file(lore.root.join(path)).unwrap();
    }
    lore.refused(&["status"], "recovery_required");
    assert_eq!(lore.ok(&["recover", "apply"])["lost_transactions"], 2);
    assert!(lore.pages() == pages && lore.ok(&["status"])["sources"] == 3);
    lore.verify();
}

#[test]
fn damage_to_anything_but_the_log_heals() {
    let lore = vault();
    lore.compile("heron", "Herons wade.");
    lore.hits("wade");
    let before = lore.tree();
    for (path, bytes) in tree(&lore.root, &[".lore", "log/segments"]) {
        fs::write(lore.root.join(path), &bytes[..bytes.len() / 2]).unwrap();
    }
    assert_eq!(lore.ok(&["query", "prepare", "wade"])["wiki_candidates"][0]["title"], "heron");
    lore.ok(&["rebuild"]);
    assert!(lore.tree() == before);
    lore.verify();
}

#[test]
fn small_segments_are_packed() {
    let lore = vault();
    (0..40).for_each(|n| _ = lore.add(&format!("Note {n}.")));
    assert!(tree(&lore.root, &["log/segments"]).len() < 16);
    fs::remove_file(lore.root.join("log/events.redb")).unwrap();
    assert_eq!(lore.ok(&["status"])["sources"], 40);
}

#[test]
fn verify_changes_no_byte() {
    let lore = vault();
    lore.compile("heron", "Herons wade.");
    lore.edit("heron", "wade", "stalk");
    let before = tree(&lore.root, &["."]);
    assert_eq!(lore.ok(&["verify"])["uncaptured"], json!(["wiki/pages/heron.md"]));
    assert!(tree(&lore.root, &["."]) == before);
}

#[cfg(target_os = "linux")]
#[test]
fn low_memory_is_not_called_damage() {
    let lore = vault();
    lore.ok(&["source", "add", &lore.write("big.txt", "The night shift emptied the queue.\n".repeat(900_000))]);
    let inner = lore.command(&["verify"]);
    let with = |megabytes: usize| {
        let mut limited = lore.sealed("sh");
        limited.args(["-c", &format!("ulimit -v {}; exec \"$@\"", megabytes * 1024), "sh"]);
        limited.arg(inner.get_program()).args(inner.get_args()).output().unwrap()
    };
    // From too little to start with, up to enough.
    let failures = (5..200).map(|step| with(step * 10)).take_while(|output| !output.status.success());
    let said: String =
        failures.map(|output| String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned()).collect();
    assert!(said.contains("not enough memory") && !said.contains("recover"), "{said}");
}

#[cfg(target_os = "linux")]
#[test]
fn a_reader_that_can_start_no_thread_still_answers() {
    let lore = vault();
    lore.ok(&["remember", "Herons wade."]);
    lore.ok(&["search", "herons"]);
    // No stack of this size can be mapped.
    let starved = |args: &[&str]| Lore::reply(lore.command(args).env("RUST_MIN_STACK", (1u64 << 60).to_string())).json;
    assert_eq!(starved(&["status"])["data"]["wiki_pages"], 1);
    assert_eq!(starved(&["search", "herons"])["data"], lore.ok(&["search", "herons"]));
}

#[test]
fn recovery_sets_aside_a_device_log_that_can_be_read_but_not_written() {
    let lore = vault();
    lore.ok(&["ingest", &lore.write("heron.md", "# Heron\n\nHerons wade in shallow water.\n"), "--apply"]);
    lore.ok(&["capture", "lesson", "Drain it first.", "--title", "Queues", "--category", "bug_root_cause"]);
    let (path, name) = (lore.root.join(".lore/device.redb"), b"TransactionIdWithPagination");
    let mut bytes = fs::read(&path).unwrap();
    let places = Vec::from_iter((0..bytes.len()).filter(|at| bytes[*at..].starts_with(name)));
    assert!(!places.is_empty(), "redb no longer names this type in its own tables");
    places.into_iter().for_each(|at| bytes[at] ^= 0x20);
    fs::write(&path, bytes).unwrap();
    assert!(lore.ok(&["recover", "apply"])["set_aside"].to_string().contains("device.redb"));
    assert_eq!(lore.ok(&["inbox", "list"]).as_array().unwrap().len(), 1);
    lore.ok(&["capture", "lesson", "Retry later.", "--title", "Retries", "--category", "bug_root_cause"]);
}
