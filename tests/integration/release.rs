//! What a release promises to every later one: its interface keeps working, and its vaults open.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Write;

use lore_decide::purge::{self, Target};
use lore_engine::events::{DeviceEvent, VaultEvent};
use lore_engine::log::{Draft, Log, Store};
use lore_engine::{DeviceLog, TransactionKind, VaultLog};
use lore_tests::{Lore, column, text, tree};
use lore_world::World;

use crate::format::{PAGE, all_kinds, device_events, fixture_path, kinds_in, newest_history};
use crate::help::{helps, section};
use crate::{bare, mcp, vault};

/// A line for each command, argument, flag, MCP tool and parameter. Whatever a caller must give is `required`.
fn interface() -> BTreeSet<String> {
    let mut lines = BTreeSet::new();
    for (name, help) in helps() {
        let usage = help.lines().find_map(|line| line.strip_prefix("Usage: ")).unwrap();
        let arguments = section(&help, "Arguments").filter_map(|line| line.split_whitespace().next());
        lines.extend(arguments.zip(1..).map(|(argument, place)| {
            format!("{name} argument {place}{}", if argument.starts_with('<') { " required" } else { "" })
        }));
        for line in section(&help, "Options") {
            let flag = line.trim_start().split("  ").next().unwrap().split(" <").next().unwrap();
            let is_global = name != "lore" && ["--json", "--root", "-h, --help", "-V, --version"].contains(&flag);
            lines.extend((!is_global).then(|| {
                format!("{name} {flag}{}", if usage.contains(&format!(" {flag} ")) { " required" } else { "" })
            }));
        }
        lines.insert(name);
    }
    for tool in mcp::tools(&vault()).as_array().unwrap() {
        let (name, schema) = (format!("mcp {}", text(&tool["name"])), &tool["inputSchema"]);
        for (key, property) in schema["properties"].as_object().into_iter().flatten() {
            let is_required =
                schema["required"].as_array().is_some_and(|required| required.contains(&key.as_str().into()));
            lines.insert(format!(
                "{name} {key}: {}{}",
                text(&property["type"]),
                if is_required { " required" } else { "" }
            ));
        }
        lines.insert(name);
    }
    lines
}

/// `LORE_UPDATE_DOCS=1` adds what is new. Nothing takes a line away.
#[test]
fn the_interface_only_grows() {
    let (path, now) = (fixture_path("interface.txt"), interface());
    let released: BTreeSet<String> = fs::read_to_string(&path).unwrap().lines().map(String::from).collect();
    assert_eq!(Vec::from_iter(released.difference(&now)), [""; 0], "these were released, and are gone or changed");
    if std::env::var_os("LORE_UPDATE_DOCS").is_some() {
        return fs::write(path, now.iter().map(|line| format!("{line}\n")).collect::<String>()).unwrap();
    }
    assert_eq!(
        Vec::from_iter(now.difference(&released)),
        [""; 0],
        "these are new; run this test with LORE_UPDATE_DOCS=1"
    );
}

fn frozen_name() -> String {
    format!("vault-{}.zip", lore_engine::log::NEWEST_FORMAT)
}

/// Every kind of event, two devices' edits of one block merged, and a purge.
#[test]
#[ignore = "run once for each new format, to freeze a vault of it"]
fn freeze_a_vault_of_this_format() {
    let (mut here, mut there) = (newest_history(), World { device: 8, ..newest_history() });
    for (world, words) in [(&mut here, "at dawn, door code hush-4471-hush"), (&mut there, "at night")] {
        world.edit_by_hand(PAGE, Some(&world.text(PAGE).unwrap().replace("at dusk", words)));
    }
    here.receive(&[there.exported()]);
    let stamp = here.stamp();
    purge::stage(&mut here.log, Target::Secret("hush-4471-hush", &|_| None), stamp).unwrap();
    let lore = vault();
    lore.ok(&["log", "import", &lore.write("history.seg", here.exported())]);
    let mut device: DeviceLog = Log::open(Store::replacing(&lore.root.join(".lore/device.redb"))).unwrap();
    let mut draft = Draft::new(here.stamp(), TransactionKind::Other("test".into()), "Every kind");
    draft.add_blob("heron");
    draft.events = device_events();
    device.stage(draft).and_then(|_| device.commit()).unwrap();
    drop(device);
    lore.ok(&["query", "prepare", "herons", "--no-track"]);

    let mut zip = zip::ZipWriter::new(File::create_new(fixture_path(&frozen_name())).unwrap());
    for (path, bytes) in tree(&lore.root, &["."]) {
        zip.start_file(&path[2..], zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(&bytes).unwrap();
    }
    zip.finish().unwrap();
}

pub fn thawed(name: &str) -> Lore {
    let lore = bare();
    zip::ZipArchive::new(File::open(fixture_path(name)).unwrap()).unwrap().extract(&lore.root).unwrap();
    lore
}

#[test]
fn a_vault_of_each_format_opens_whole_and_replays_to_the_same_bytes() {
    for format in 5..=lore_engine::log::NEWEST_FORMAT {
        assert_whole(&thawed(&format!("vault-{format}.zip")));
    }
}

fn assert_whole(lore: &Lore) {
    let frozen = lore.tree();
    lore.verify();
    assert_eq!(lore.hits("herons"), ["heron"]);
    assert!(column(&lore.ok(&["review", "list"]), "reason").contains(&"diverged".into()));
    assert_eq!(
        [&lore.ok(&["inbox", "list"])[0]["title"], &lore.ok(&["source", "bindings"])[0]["source_id"]],
        ["Herons", "src_0123456789ab"]
    );
    assert_eq!(lore.ok(&["usage", "stats"])["usage"]["tracked_queries"], 1);
    lore.ok(&["replay", "--at", &text(&lore.ok(&["verify"])["head"]), "--output", "replayed"]);
    assert!(lore.tree() == frozen && tree(&lore.home.join("replayed"), &["wiki", "raw"]) == frozen);

    // From the segments alone, as a clone has it.
    ["wiki", "raw", ".lore"].iter().for_each(|folder| fs::remove_dir_all(lore.root.join(folder)).unwrap());
    fs::remove_file(lore.root.join("log/events.redb")).unwrap();
    lore.ok(&["rebuild"]);
    assert!(lore.tree() == frozen);
    lore.refused(&["remember", "It is hush-4471-hush."], "sensitive_content_detected");
    lore.append("heron", "Herons nest.");
    lore.verify();
}

#[test]
fn the_newest_frozen_vault_has_every_kind_of_event() {
    let lore = thawed(&frozen_name());
    let log: VaultLog = Log::open(Store::open(&lore.root.join("log/events.redb")).unwrap()).unwrap();
    let device: DeviceLog = Log::open(Store::open(&lore.root.join(".lore/device.redb")).unwrap()).unwrap();
    assert_eq!((kinds_in(&log), kinds_in(&device)), (all_kinds::<VaultEvent>(), all_kinds::<DeviceEvent>()));
    assert!(log.has_purges() && log.entries(usize::MAX).unwrap().iter().any(|entry| entry.parents.len() == 2));
}
