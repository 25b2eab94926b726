//! Random command sequences against the real binary.

use std::fs;

use lore_tests::{Lore, Tree, column, page_path, text, tree};
use proptest::prelude::*;
use serde_json::Value;

use crate::{seeded, vault};

const SLUGS: [&str; 3] = ["heron", "owl", "deep/swift"];

fn steps() -> impl Strategy<Value = Vec<(u8, usize)>> {
    prop::collection::vec((0..15u8, 0..6usize), 8..14)
}

/// Runs one command. It must succeed, or be refused for the one reason that the state of the vault gives.
fn play(lore: &Lore, number: usize, (op, pick): (u8, usize)) {
    let (slug, words) = (SLUGS[pick % SLUGS.len()], format!("Birds fact{number} of kind{pick} in [[owl]]."));
    let one_of = |args: &[&str], status: &str, key| {
        let mut items = lore.ok(args).as_array().unwrap().clone();
        items.retain(|item| item["status"] == status);
        items.get(pick % items.len().max(1)).map(|item| text(&item[key]))
    };
    let exists = |slug: &str| column(&lore.ok(&["wiki", "list"]), "path").contains(&page_path(slug));
    let on_disk = || fs::read_to_string(lore.page(slug)).unwrap_or_default();
    let save = |text: String| _ = lore.write(&format!("vault/{}", page_path(slug)), text);
    match op {
        0 | 1 => _ = lore.compile_with(slug, &words, |change| change["replace_hand_edits"] = true.into()),
        2 | 3 => _ = lore.append(slug, &words),
        4 | 5 => {
            lore.write(&format!("notes/{number}.md"), format!("# Note {pick}\n\n{words}\n\n## More\n\nBirds fly.\n"));
            lore.ok(&["ingest", "notes", "--apply"]);
        }
        6 => save(format!("{}\n{words}\n", on_disk())),
        7 => _ = fs::remove_file(lore.page(slug)),
        8 => {
            let source = one_of(&["source", "list"], "active", "source_id");
            source.map(|source| lore.ok(&["source", ["withdraw", "tombstone"][pick % 2], &source]));
        }
        9 => _ = one_of(&["compile", "list"], "applied", "run_id").map(|run| lore.ok(&["rollback", &run, "--cascade"])),
        10 if exists(slug) => {
            _ = lore.ok(&["wiki", "rename", &page_path(slug), &page_path(&format!("moved/{number}"))])
        }
        11 if exists(slug) => {
            let other = SLUGS[(pick + 1) % SLUGS.len()];
            lore.append(other, &words);
            lore.ok(&["wiki", "merge", &page_path(slug), &page_path(other)]);
        }
        12 if exists(slug) && on_disk().starts_with("---\n") => {
            save(on_disk().replacen("---\n", &format!("---\nkey{number}: {pick}\n"), 1))
        }
        13 if exists(slug) => {
            let buffer = on_disk();
            lore.append(slug, &words);
            save(format!("{buffer}\nTyped{number} meanwhile.\n"));
            let body = text(&lore.ok(&["wiki", "show", &page_path(slug)])["body"]);
            assert_eq!(
                [format!("fact{number} "), format!("Typed{number} ")].map(|word| body.matches(&word).count()),
                [1, 1],
                "{body}"
            );
        }
        _ => _ = undo(lore),
    }
}

/// Whether anything was left to undo.
fn undo(lore: &Lore) -> bool {
    let reply = lore.run(&["undo"]);
    assert!(
        reply.exit == 0 || text(&reply.json["error"]["message"]).contains("nothing left to undo"),
        "{}",
        reply.json
    );
    reply.exit == 0
}

/// The links of a page that may not exist.
fn links(lore: &Lore) -> Value {
    let mut reply = lore.run(&["wiki", "links", "owl"]);
    assert!(reply.exit == 0 || reply.json["error"]["code"] == "page_not_found", "{}", reply.json);
    reply.json["data"].take()
}

/// What the projections that are not files say.
fn answers(lore: &Lore) -> [Value; 4] {
    let query = lore.ok(&["query", "prepare", "birds kind1 fly", "--fallback", "always", "--no-track"]);

    let mut usage = lore.ok(&["usage", "stats"]);
    [query["wiki_candidates"].clone(), query["raw_evidence"].clone(), links(lore), usage["pages"].take()]
}

proptest! {
    #![proptest_config(seeded(20))]

    #[test]
    fn catching_up_equals_rebuilding(steps in steps()) {
        let lore = vault();
        for (number, step) in steps.into_iter().enumerate() {
            play(&lore, number, step);
            lore.ok(&["query", "prepare", "birds"]);
            links(&lore);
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
                while undo(&lore) {}
prop_assert!(lore.pages() == empty);
        lore.verify();
    }
}
