//! Random command sequences against the real binary.

use std::fs;

use lore_tests::{Lore, Tree, column, page_path, text, tree};
use proptest::prelude::*;
use serde_json::Value;

use crate::{seeded, vault};

const SLUGS: [&str; 3] = ["heron", "owl", "deep/swift"];

fn steps() -> impl Strategy<Value = Vec<(u8, usize)>> {
    prop::collection::vec((0..12u8, 0..6usize), 8..14)
}

/// Runs one command, which the vault is free to refuse.
fn play(lore: &Lore, number: usize, (op, pick): (u8, usize)) {
    let (slug, words) = (SLUGS[pick % SLUGS.len()], format!("Birds fact{number} of kind{pick} in [[owl]]."));
    let one_of = |args: &[&str], key| {
        let ids = column(&lore.ok(args), key);
        ids.get(pick % ids.len().max(1)).cloned().unwrap_or_else(|| "none".into())
    };
    match op {
        0 | 1 => _ = lore.compile_with(slug, &words, |change| change["replace_hand_edits"] = true.into()),
        2 | 3 => _ = lore.append(slug, &words),
        4 | 5 => {
            lore.write(&format!("notes/{pick}.md"), format!("# Note {pick}\n\n{words}\n\n## More\n\nBirds fly.\n"));
            lore.ok(&["ingest", "notes", "--apply"]);
        }
        6 => {
            let old = fs::read_to_string(lore.page(slug)).unwrap_or_default();
            lore.write(&format!("vault/{}", page_path(slug)), format!("{old}\n{words}\n"));
        }
        7 => _ = fs::remove_file(lore.page(slug)),
        8 => _ = lore.run(&["source", ["withdraw", "tombstone"][pick % 2], &one_of(&["source", "list"], "source_id")]),
        9 => _ = lore.run(&["rollback", &one_of(&["compile", "list"], "run_id"), "--cascade"]),
        10 => _ = lore.run(&["wiki", "rename", &page_path(slug), &page_path(&format!("moved/{number}"))]),
        _ => _ = lore.run(&["undo"]),
    }
}

/// What the projections that are not files say.
fn answers(lore: &Lore) -> [Value; 4] {
    let query = lore.ok(&["query", "prepare", "birds kind1 fly", "--fallback", "always", "--no-track"]);
    let links = lore.run(&["wiki", "links", "owl"]).json["data"].take();
    let mut usage = lore.ok(&["usage", "stats"]);
    [query["wiki_candidates"].clone(), query["raw_evidence"].clone(), links, usage["pages"].take()]
}

proptest! {
    #![proptest_config(seeded(5))]

    #[test]
    fn catching_up_equals_rebuilding(steps in steps()) {
        let lore = vault();
        for (number, step) in steps.into_iter().enumerate() {
            play(&lore, number, step);
            lore.ok(&["query", "prepare", "birds"]);
            lore.run(&["wiki", "links", "owl"]);
        }
        let (caught_up, files) = (answers(&lore), lore.tree());
        lore.verify();
        ["wiki", "raw", ".lore/search"].iter().for_each(|folder| fs::remove_dir_all(lore.root.join(folder)).unwrap());
        // From the segments alone.
        [".lore/cache.redb", "log/events.redb"].iter().for_each(|file| fs::remove_file(lore.root.join(file)).unwrap());
        lore.ok(&["rebuild"]);
        prop_assert!(lore.tree() == files);
        prop_assert_eq!(answers(&lore), caught_up);
    }

    #[test]
    fn replay_gives_the_files_as_they_were(steps in steps()) {
        let lore = vault();
        let mut moments: Vec<(String, Tree)> = Vec::new();
        for (number, step) in steps.into_iter().enumerate() {
            play(&lore, number, step);
            moments.push((text(&lore.ok(&["log"])[0]["id"]), lore.tree()));
        }
        for (number, (point, files)) in moments.into_iter().enumerate() {
            lore.ok(&["replay", "--at", &point, "--output", &format!("then/{number}")]);
            prop_assert!(tree(&lore.home.join(format!("then/{number}")), &["wiki", "raw"]) == files, "after step {number}");
        }
    }

    #[test]
    fn undoing_everything_gives_the_pages_of_an_empty_vault(steps in steps()) {
        let lore = vault();
        let empty = lore.pages();
        steps.into_iter().enumerate().for_each(|(number, step)| play(&lore, number, step));
        let refusal = std::iter::repeat_with(|| lore.run(&["undo"])).find(|reply| reply.exit != 0).unwrap();
        prop_assert!(text(&refusal.json["error"]["message"]).contains("nothing left to undo"), "{}", refusal.json);
        prop_assert!(lore.pages() == empty);
        lore.verify();
    }
}
