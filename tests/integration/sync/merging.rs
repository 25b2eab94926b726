//! Each way in which two devices can diverge.

use lore_tests::{Lore, column, page_path, text};

use super::{converge, devices, hand_edits, sync};

fn blocks(lore: &Lore, slug: &str) -> Vec<String> {
    let mut blocks: Vec<String> = lore.body(slug).split("\n\n").map(String::from).collect();
    blocks.sort();
    blocks
}

#[test]
fn different_pages_different_blocks_and_two_appends_are_all_kept() {
    let [first, second] = devices();
    for (device, slug, from, to) in [(&first, "owl", "wade", "stalk"), (&second, "鹭 é", "sing", "trill")] {
        device.write(&format!("vault/{}", page_path(slug)), "A bird.\n");
        device.edit("birds", from, to);
        device.append("birds", &format!("Some {to} at night."));
    }
    converge(&[&first, &second]);
    let expected = ["Herons stalk.", "Ospreys dive.", "Some stalk at night.", "Some trill at night.", "Wrens trill."];
    assert_eq!(blocks(&first, "birds"), expected);
    assert!(first.page("鹭 é").exists() && second.page("owl").exists());
    assert_eq!((hand_edits(&first).len(), column(&first.ok(&["review", "list"]), "path").len()), (4, 0));
}

#[test]
fn a_true_conflict_keeps_both_sides_and_is_flagged() {
    let [first, second] = devices();
    first.edit("birds", "Herons wade.", "Herons wade at dawn.");
    second.edit("birds", "Herons wade.", "Herons wade at dusk.");
    sync(&first);
    assert_eq!(second.ok(&["vault", "sync"])["review"], 1);
    converge(&[&first, &second]);
    let flags = first.ok(&["review", "list"]);
    let both = first.read("birds") + &text(&flags[0]["text"]);
    assert!(
        flags[0]["reason"] == "diverged" && both.contains("dawn") && both.contains("dusk") && !both.contains("<<<<")
    );
    first.compile("owl", "Owls hoot.");
    first.ok(&["wiki", "merge", &page_path("birds"), &page_path("owl")]);
    converge(&[&first, &second]);
    let moved = second.ok(&["review", "list"]);
    assert_eq!((column(&moved, "path"), &moved[0]["text"]), (vec![page_path("owl")], &flags[0]["text"]));
    second.ok(&["review", "resolve", &page_path("owl")]);
    converge(&[&first, &second]);
    assert_eq!(first.ok(&["review", "list"]), serde_json::json!([]));
}

#[test]
fn a_side_that_is_hidden_hands_on_the_side_that_it_hid() {
    let [first, second] = devices();
    let third = super::clone_of(&first);
    first.edit("birds", "Herons wade.", "Herons wade at dawn.");
    converge(&[&first, &second]);
    first.edit("birds", "at dawn", "at noon");
    second.edit("birds", "at dawn", "at dusk");
    // Its history is longer, so that its side comes last.
    for words in ["Owls hoot.", "Owls hunt."] {
        third.compile(&words.replace([' ', '.'], "").to_lowercase(), words);
    }
    third.edit("birds", "Herons wade.", "Herons wade at night.");
    converge(&[&first, &second, &third]);
    let all = first.read("birds") + &column(&first.ok(&["review", "list"]), "text").concat();
    assert!(["noon", "dusk", "night"].iter().all(|time| all.contains(time)), "{all}");
}

#[test]
fn one_page_or_one_source_made_twice_is_one() {
    let [first, second] = devices();
    let note = first.write("note.md", "# Swifts\n\nSwifts sleep in flight.\n");
    for (device, own) in [(&first, "Owls hunt."), (&second, "Owls blink.")] {
        device.compile("owl", &format!("Owls hoot.\n\n{own}"));
        device.ok(&["ingest", &note, "--apply"]);
    }
    let pages = column(&first.ok(&["wiki", "list"]), "path");
    converge(&[&first, &second]);
    assert_eq!(blocks(&first, "owl"), ["Owls blink.", "Owls hoot.", "Owls hunt."]);
    assert_eq!(column(&first.ok(&["wiki", "list"]), "path"), pages);
    let page = pages.iter().find(|path| path.starts_with("wiki/sources/")).unwrap();
    assert_eq!(text(&first.ok(&["wiki", "show", page])["body"]).matches("sleep in flight").count(), 1);
}

#[test]
fn an_edit_follows_a_rename_and_outlives_a_deletion() {
    let [first, second] = devices();
    first.compile("owl", "Owls hoot.\n\nOwls hunt.");
    converge(&[&first, &second]);
    first.ok(&["wiki", "rename", &page_path("birds"), &page_path("fowl")]);
    first.ok(&["wiki", "delete", &page_path("owl")]);
    second.edit("birds", "wade", "stalk");
    second.edit("owl", "Owls hunt.", "Owls hunt mice.");
    converge(&[&first, &second]);
    assert!(first.read("fowl").contains("Herons stalk.") && !first.page("birds").exists());
    assert_eq!(first.body("owl"), "Owls hunt mice.");
}

#[test]
fn a_withdrawal_reaches_a_citation_that_it_never_saw() {
    let [first, second] = devices();
    let owls = first.compile("owl", "Owls hoot.");
    converge(&[&first, &second]);
    first.withdraw(&owls);
    second.apply(&owls.source, &[second.change("night", "Owls are loud.", "Owls hoot.")]);
    converge(&[&first, &second]);
    assert_eq!(column(&second.ok(&["wiki", "list"]), "path"), [page_path("birds")]);
}

#[test]
fn a_block_goes_when_each_of_its_sources_is_withdrawn_on_its_own_device() {
    let [first, second] = devices();
    let sources = [&first, &second].map(|device| {
        let source = device.add(&format!("Owls hoot.\nSo says {}.", device.home.display()));
        let mut append = device.change("birds", "Owls hoot.", "Owls hoot.");
        append["action"] = "append".into();
        device.apply(&source, &[append])
    });
    converge(&[&first, &second]);
    for (device, source) in [&first, &second].into_iter().zip(&sources) {
        device.withdraw(source);
        assert_eq!(device.body("birds").matches("Owls hoot.").count(), 1);
    }
    converge(&[&first, &second]);
    assert!(!first.read("birds").contains("Owls"));
}

#[test]
fn three_devices_that_each_merged_alone_reach_one_result() {
    let all: [Lore; 3] = devices();
    let exports = [0, 1, 2].map(|number| {
        all[number].append("birds", &format!("Bird {number} flies."));
        let file = all[number].home.join("own.seg").to_string_lossy().into_owned();
        all[number].ok(&["log", "export", &file]);
        file
    });
    (0..3).for_each(|number| _ = all[number].ok(&["log", "import", &exports[(number + 1) % 3]]));
    converge(&all.each_ref());
    assert_eq!(all[0].body("birds").matches("flies").count(), 3);
}

#[test]
fn two_pages_of_one_ingest_that_are_renamed_to_one_path_both_stay() {
    let [first, second] = devices();
    let note = first.write("birds.md", "# Birds\n\nAn **egret** is a wading bird with long legs and white feathers. Egrets nest in tall trees by the water.\n");
    first.ok(&["ingest", "--apply", &note]);
    converge(&[&first, &second]);
    first.ok(&["wiki", "rename", "wiki/sources/birds.md", "wiki/pages/both.md"]);
    second.ok(&["wiki", "rename", "wiki/entities/egret.md", "wiki/pages/both.md"]);
    converge(&[&first, &second]);
    let pages = first.pages();
    assert!(
        pages.contains_key("wiki/pages/both.md") && pages.contains_key("wiki/pages/both-2.md"),
        "{:?}",
        pages.keys()
    );
}
