//! Taking a source back.

use lore_tests::{column, page_path, text};
use serde_json::json;

use crate::vault;

#[test]
fn its_words_leave_pages_indexes_and_search_while_others_stay() {
    let lore = vault();
    let file = lore.write("a.md", "Ospreys dive.\n");
    let a = text(&lore.ok(&["source", "add", &file])["source"]["source_id"]);
    let mut alone = lore.change("osprey", "Ospreys dive.", "Ospreys dive.");
    alone["concept"]["description"] = "On ospreys".into();
    lore.apply(&a, &[lore.change("birds", "Ospreys dive.[^e]", "Ospreys dive."), alone]);
    lore.append("birds", "Herons wade.");
    lore.compile("fish", "Trout swim.");
    assert_eq!(
        column(&lore.ok(&["source", "impact", &a])["wiki_pages"], "path"),
        [page_path("birds"), page_path("osprey")]
    );

    let (before, pages) = (lore.tree(), lore.pages());
    let preview = lore.ok(&["source", "withdraw", &a, "--dry-run"]);
    assert!(text(&preview["diff"]).contains("\n-Ospreys dive.[^e]\n") && lore.tree() == before);
    let done = lore.ok(&["source", "withdraw", &a]);
    assert_eq!(
        [&done["removed_pages"], &done["changed_pages"]],
        [&json!([page_path("osprey")]), &json!([page_path("birds")])]
    );
    assert_eq!(
        (lore.body("birds").as_str(), lore.hits("ospreys"), lore.hits("trout")),
        ("Herons wade.", vec![], vec!["fish".into()])
    );
    assert!(lore.pages().values().all(|bytes| !String::from_utf8_lossy(bytes).to_lowercase().contains("osprey")));
    assert_eq!(lore.ok(&["query", "prepare", "ospreys"])["raw_evidence"], json!([]));
    assert_eq!(std::fs::read_to_string(file).unwrap(), "Ospreys dive.\n");
    assert_eq!(lore.ok(&["audit"])["errors"], 0);

    lore.ok(&["undo"]);
    assert!(lore.pages() == pages);
    lore.verify();
}

#[test]
fn a_replaced_block_returns_only_when_its_whole_chain_is_gone() {
    for reversed in [false, true] {
        let lore = vault();
        let [_, mut a, mut b] =
            ["Ospreys dive.", "Herons wade.", "Swifts soar."].map(|body| lore.compile("birds", body));
        if reversed {
            std::mem::swap(&mut a, &mut b);
        }
        lore.withdraw(&a);
        assert_eq!(lore.body("birds"), if reversed { "Herons wade." } else { "Swifts soar." });
        lore.withdraw(&b);
        assert_eq!(lore.body("birds"), "Ospreys dive.");
    }
}

#[test]
fn what_is_left_is_tidy_markdown() {
    let lore = vault();
    let first = "# Birds\n\n## Gone\n\nOwls hoot.[^n]\n\n[^n]: At night.\n\n## Kept\n\n- raptors\n\n| bird |\n|---|\n| owl |\n\n| fish |\n|---|\n| cod |";
    let a = lore.compile_with("birds", first, |change| {
        (change["concept"]["title"], change["concept"]["description"]) = ("Birds".into(), "All of them".into());
        (change["concept"]["tags"], change["concept"]["resource"]) = (json!(["old"]), "https://example.com/a".into());
    });
    let second = first.replace("- raptors", "- raptors\n    - kites[^n]").replace("| owl |", "| owl |\n| wren |");
    lore.compile_with("birds", &second, |change| change["concept"]["tags"] = json!(["old", "new"]));
    lore.withdraw(&a);
    assert_eq!(lore.body("birds"), "# Birds\n\n## Kept\n\n- kites\n\n| bird |\n|---|\n| wren |");
    let front = lore.ok(&["wiki", "show", "birds"])["frontmatter"].take();
    assert_eq!(
        [&front["title"], &front["tags"], &front["description"], &front["resource"]],
        [&json!("Birds"), &json!(["new"]), &json!(null), &json!(null)]
    );
}

#[test]
fn a_page_that_the_source_superseded_comes_back() {
    let lore = vault();
    lore.compile("polling", "Poll each minute.");
    let before = lore.read("polling");
    let source = lore.add("Use webhooks.");
    let mut old = lore.change("polling", "Replaced.", "Use webhooks.");
    (old["action"], old["concept"]["lore"]["status"]) = ("supersede".into(), "superseded".into());
    old["concept"]["lore"]["superseded_by"] = page_path("webhooks").into();
    let run = lore.apply(&source, &[old, lore.change("webhooks", "Use webhooks.", "Use webhooks.")]);
    lore.append("polling", "It costs little.");
    lore.withdraw(&run);
    assert_eq!(
        (lore.hits("poll"), lore.body("polling").as_str()),
        (vec!["polling".into()], "Poll each minute.\n\nIt costs little.")
    );
    assert!(!before.contains("status:") && !lore.read("polling").contains("status:"));
    assert!(!lore.read("polling").contains("supersede"));
}

#[test]
fn a_withdrawn_source_is_refused_until_restored_and_restoring_brings_nothing_back() {
    let lore = vault();
    lore.write("notes/a.md", "Ospreys dive.\n");
    lore.write("copy.md", "Ospreys dive.\n");
    let twin = text(&lore.ok(&["source", "add", "copy.md"])["source"]["source_id"]);
    lore.ok(&["ingest", "notes", "--apply"]);
    let source = text(&lore.ok(&["log"])[0]["sources"][0]);
    let waiting = lore.prepare(&source);
    lore.submit(&waiting, &[lore.change("birds", "Ospreys dive.", "Ospreys")]);
    assert_eq!(lore.ok(&["source", "withdraw", &source])["twins"], json!([twin]));

    lore.refused(&["compile", "prepare", &source], "conflict");
    lore.refused(&["apply", &waiting], "conflict");
    let mut citing = lore.change("birds", "Ospreys dive.", "Ospreys");
    citing["concept"]["lore"]["evidence"] = json!([{"quote": "Ospreys"}, {"source_id": source, "quote": "Ospreys"}]);
    assert!(lore.submit(&lore.prepare(&twin), &[citing])["errors"].to_string().contains("was withdrawn"));
    assert!(text(&lore.ok(&["ingest", "notes", "--apply"])["skipped"][0]["reason"]).contains("withdrawn"));
    lore.ok(&["source", "restore", &source]);
    assert_eq!(lore.ok(&["wiki", "list"]), json!([]));
    assert_eq!(lore.ok(&["ingest", "notes", "--apply"])["pages_created"], 1);
}

#[test]
fn hidden_text_does_not_bring_a_deleted_page_back() {
    let lore = vault();
    lore.compile("birds", "Ospreys dive.");
    let replacing = lore.compile("birds", "Herons wade.");
    lore.ok(&["wiki", "delete", &page_path("birds")]);
    lore.withdraw(&replacing);
    assert!(!lore.page("birds").exists());
}

#[test]
fn a_link_keeps_its_definition_and_an_append_its_place_at_the_end() {
    let lore = vault();
    let first = lore.compile("links", "Alpha [x][d].\n\n[d]: https://example.com\n[unused]: https://example.org");
    lore.append("links", "Beta [y][d].");
    lore.withdraw(&first);
    assert_eq!(lore.body("links"), "[d]: https://example.com\n\nBeta [y][d].");

    let [_, reordering] = ["One.\n\nTwo.", "Two.\n\nOne."].map(|body| lore.compile("order", body));
    lore.append("order", "Three.");
    lore.withdraw(&reordering);
    assert_eq!(lore.body("order"), "One.\n\nTwo.\n\nThree.");
}
