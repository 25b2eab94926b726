//! Provenance survives the ways in which editors and file syncers write files.

use std::fs;

use lore_tests::{Lore, column, page_path, text, tree};
use serde_json::json;

use crate::{bare, vault};

fn save(lore: &Lore, slug: &str, text: impl AsRef<[u8]>) {
    lore.write(&format!("vault/{}", page_path(slug)), text);
}

fn hand_edits(lore: &Lore) -> usize {
    column(&lore.ok(&["log", "--limit", "0"]), "kind").iter().filter(|kind| *kind == "edit").count()
}

#[test]
fn a_stale_save_keeps_what_came_since_and_what_was_typed() {
    let lore = vault();
    lore.compile("birds", "Herons wade.\n\nWrens sing.");
    let buffer = lore.read("birds");
    let late = lore.append("birds", "Ospreys dive.");
    save(&lore, "birds", buffer.replace("Herons wade.", "Herons stalk."));
    assert!(text(&lore.run(&["status"]).json["notices"][0]).contains("saved from an earlier version"));
    assert_eq!(lore.body("birds"), "Herons stalk.\n\nWrens sing.\n\nOspreys dive.");
    lore.withdraw(&late);
    assert_eq!(lore.body("birds"), "Herons stalk.\n\nWrens sing.");
    lore.verify();
}

#[test]
fn a_stale_save_is_known_by_its_footer_when_a_plugin_has_set_the_time() {
    let lore = vault();
    lore.compile("birds", "Herons wade.");
    let buffer = lore.read("birds");
    lore.append("birds", "Ospreys dive.");
    let time = buffer.lines().find(|line| line.starts_with("timestamp:")).unwrap();
    save(&lore, "birds", buffer.replace(time, "timestamp: 2031-01-02").replace("Herons wade.", "Herons stalk."));
    assert_eq!(lore.body("birds"), "Herons stalk.\n\nOspreys dive.");
}

#[test]
fn a_fact_that_a_person_saw_can_be_deleted() {
    let lore = vault();
    lore.compile("birds", "Herons wade.");
    lore.append("birds", "Ospreys dive.");
    lore.edit("birds", "Ospreys dive.", "");
    assert_eq!(lore.body("birds").trim(), "Herons wade.");
}

#[test]
fn a_stale_save_brings_back_nothing_that_was_withdrawn_or_purged() {
    let lore = vault();
    lore.compile("birds", "Herons wade behind gate Plover-8841-Key.");
    let wrong = lore.append("birds", "Ospreys swim.");
    let buffer = lore.read("birds");
    lore.withdraw(&wrong);
    lore.ok(&["purge", "--text-file", &lore.write("secret.txt", "Plover-8841-Key"), "--yes"]);
    save(&lore, "birds", buffer.replace("Herons wade", "Mine.\n\nHerons wade"));
    assert_eq!(lore.body("birds"), "Mine.\n\nHerons wade behind gate xxxxxxxxxxxxxxx.");
    lore.verify();
}

#[test]
fn a_stale_save_follows_its_page_to_a_new_name() {
    let lore = vault();
    lore.compile("birds", "Herons wade.");
    let buffer = lore.read("birds");
    lore.ok(&["wiki", "rename", &page_path("birds"), &page_path("fowl")]);
    lore.append("fowl", "Ospreys dive.");
    save(&lore, "birds", buffer.replace("Herons wade.", "Herons stalk."));
    let pages = column(&lore.ok(&["wiki", "list"]), "path");
    let [page] = &pages[..] else { panic!("{pages:?}") };
    assert!(text(&lore.ok(&["wiki", "show", page])["body"]).starts_with("Herons stalk.\n\nOspreys dive."));
}

#[test]
fn a_file_that_was_gone_or_half_written_for_a_while_keeps_its_sources() {
    let gaps: [fn(&Lore, &str); 3] = [
        |lore, _| fs::remove_file(lore.page("birds")).unwrap(),
        |lore, _| save(lore, "birds", ""),
        |lore, whole| save(lore, "birds", &whole[..whole.find("Ospreys").unwrap()]),
    ];
    for gap in gaps {
        let lore = vault();
        lore.compile("birds", "Herons wade.");
        let compiled = lore.append("birds", "Ospreys dive.");
        let whole = lore.read("birds");
        gap(&lore, &whole);
        lore.ok(&["status"]);
        save(&lore, "birds", whole.replace("Herons wade.", "Herons wade.\n\nMine."));
        lore.withdraw(&compiled);
        assert_eq!(lore.body("birds"), "Herons wade.\n\nMine.");
    }
}

#[test]
fn a_file_under_an_editors_name_is_not_yet_deleted() {
    let lore = vault();
    lore.compile("birds", "Herons wade.");
    fs::rename(lore.page("birds"), lore.page("birds").with_extension("md~")).unwrap();
    assert!(lore.hits("herons") == ["birds"] && hand_edits(&lore) == 0);
}

#[test]
fn a_block_that_is_cut_and_pasted_later_or_elsewhere_still_goes_with_its_source() {
    const BLOCK: &str = "Ospreys dive for fish, feet first.";
    for target in ["birds", "fish"] {
        let lore = vault();
        for slug in ["birds", "fish"] {
            lore.compile(slug, "Opening.");
        }
        let compiled = lore.append("birds", BLOCK);
        lore.edit("birds", BLOCK, "Mine.");
        lore.ok(&["status"]);
        lore.edit(target, "Opening.", &format!("{BLOCK}\n\nOpening."));
        assert_eq!(lore.ok(&["wiki", "blame", target])[0]["sources"], json!([compiled.source]));
        lore.withdraw(&compiled);
        assert!(!lore.read(target).contains("Ospreys") && lore.read("birds").contains("Mine."));
    }
}

#[test]
fn a_conflicted_copy_is_merged_into_its_page() {
    for name in ["birds (laptop's conflicted copy 2026-06-01)", "birds.sync-conflict-20260601-120000-ABCDEF1"] {
        let lore = vault();
        let compiled = lore.compile("birds", "Herons wade.\n\nWrens sing.\n\nOspreys dive.");
        save(&lore, name, lore.read("birds").replace("Ospreys dive.", "Ospreys dive.\n\nTheirs."));
        lore.edit("birds", "Herons wade.", "Ours.\n\nHerons wade.");
        assert_eq!(lore.body("birds"), "Ours.\n\nHerons wade.\n\nWrens sing.\n\nOspreys dive.\n\nTheirs.");
        assert!(!lore.page(name).exists());
        lore.withdraw(&compiled);
        assert_eq!(lore.body("birds"), "Ours.\n\nTheirs.");
    }
}

fn bring(from: &Lore, to: &Lore, folders: &[&str]) {
    tree(&from.root, folders).iter().for_each(|(path, bytes)| _ = to.write(&format!("vault/{path}"), bytes));
}

/// Two devices whose folders a syncer fills. Both have a page `birds`.
fn synced_pair() -> [Lore; 2] {
    let (there, here) = (vault(), bare());
    there.compile("birds", "Herons wade.");
    here.write("vault/lore.yaml", fs::read(there.root.join("lore.yaml")).unwrap());
    bring(&there, &here, &["log/segments", "wiki", "raw", "schema"]);
    here.ok(&["status"]);
    [there, here]
}

#[test]
fn a_syncer_may_bring_pages_and_segments_in_either_order() {
    for order in [["wiki", "log/segments"], ["log/segments", "wiki"]] {
        let [there, here] = synced_pair();
        let compiled = there.append("birds", "Ospreys dive.");
        for folder in order {
            bring(&there, &here, &[folder]);
            here.ok(&["status"]);
        }
        assert_eq!(here.body("birds"), "Herons wade.\n\nOspreys dive.");
        here.withdraw(&compiled);
        assert_eq!(here.body("birds"), "Herons wade.");
    }
}

#[test]
fn bytes_that_no_editor_writes_are_set_aside_and_the_page_restored() {
    let damages: [fn(&mut Vec<u8>); 3] =
        [|bytes| bytes[40..].fill(0), |bytes| bytes.extend([0; 64]), |bytes| bytes[9] ^= 0x80];
    for damage in damages {
        let lore = vault();
        lore.compile("birds", "Herons wade.");
        let whole = lore.read("birds");
        let mut bytes = whole.clone().into_bytes();
        damage(&mut bytes);
        save(&lore, "birds", &bytes);
        assert!(hand_edits(&lore) == 0 && lore.read("birds") == whole);
        assert!(tree(&lore.root, &[".lore/aside"]).into_values().any(|aside| aside == bytes));
    }
}

#[test]
fn a_read_sees_a_hand_edit_among_thousands_of_pages() {
    let lore = vault();
    (0..5100).for_each(|n| _ = lore.write(&format!("many/{}/{n}.md", n % 50), format!("Page {n}.")));
    lore.ok(&["import", "many"]);
    let path = text(&lore.ok(&["search", "4711"])[0]["path"]);
    fs::write(lore.root.join(path), "Kestrels hover.").unwrap();
    assert_eq!(lore.hits("kestrels"), ["4711"]);
}

#[test]
fn each_save_from_a_stale_buffer_changes_the_one_before_it() {
    let lore = vault();
    lore.compile("birds", "Herons wade.");
    let buffer = lore.read("birds");
    lore.append("birds", "Ospreys dive.");
    for typed in ["Port is 80.\n\n", "Port is 8080.\n\n", "Port is 80.\n\n", ""] {
        save(&lore, "birds", buffer.replace("Herons wade.", &format!("{typed}Herons wade.")));
        assert_eq!(lore.body("birds"), format!("{typed}Herons wade.\n\nOspreys dive."));
    }
}

#[test]
fn a_word_added_in_a_stale_buffer_brings_back_no_withdrawn_block() {
    let lore = vault();
    lore.compile("birds", "Herons wade.");
    let wrong = lore.append("birds", "Ospreys swim under the ice.");
    let buffer = lore.read("birds");
    lore.withdraw(&wrong);
    save(&lore, "birds", buffer.replace("swim under", "swim far under"));
    assert_eq!(lore.body("birds"), "Herons wade.");
}

#[test]
fn a_cited_block_that_is_changed_as_it_is_pasted_is_flagged_when_its_source_goes() {
    for change in [|line: &str| format!("\n{line}"), |line: &str| format!("\n\n{}", line.replace("March", "April"))] {
        let lore = vault();
        lore.compile("infra", "Opening.");
        let fact = lore.ok(&["remember", "The vendor contract ends in March 2027.", "--page", "Ops"]);
        let line = lore.read("ops").lines().find(|line| line.starts_with("The vendor")).unwrap().to_owned();
        lore.edit("infra", "Opening.", &format!("Opening.{}", change(&line)));
        lore.ok(&["source", "withdraw", &text(&fact["source"]["source_id"])]);
        assert_eq!(column(&lore.ok(&["review", "list"]), "path"), [page_path("infra")]);
    }
}

#[test]
fn a_new_note_at_a_path_that_was_given_up_is_a_new_page() {
    let (lore, template) = (vault(), "# Meeting\n\n## Agenda\n\nPresent: all.\n\n");
    save(&lore, "today", format!("{template}Budget.\n"));
    lore.ok(&["wiki", "rename", &page_path("today"), &page_path("january")]);
    save(&lore, "today", format!("{template}Hiring.\n"));
    assert!(lore.hits("budget") == ["january"] && lore.hits("hiring") == ["today"]);
}

#[test]
fn a_rename_that_a_syncer_brings_as_a_deletion_costs_no_page() {
    for folders in [&["log/segments"][..], &["wiki", "log/segments"]] {
        let [there, here] = synced_pair();
        there.append("birds", "Ospreys dive.");
        there.ok(&["wiki", "rename", &page_path("birds"), &page_path("fowl")]);
        fs::remove_file(here.page("birds")).unwrap();
        here.ok(&["status"]);
        for folder in folders {
            bring(&there, &here, &[folder]);
            here.ok(&["status"]);
        }
        bring(&here, &there, &["log/segments"]);
        for device in [&here, &there] {
            assert!(device.hits("wade") == ["fowl"] && device.hits("dive") == ["fowl"]);
        }
    }
}
