//! What `remember` is given is only text.

use std::fs::File;

use lore_tests::{Lore, column, page_path, text};
use serde_json::json;

use crate::vault;

fn remember(lore: &Lore, page: &str, fact: &str) -> String {
    text(&lore.ok(&["remember", "--page", page, "--", fact])["source"]["source_id"])
}

fn blocks(lore: &Lore, slug: &str) -> Vec<serde_json::Value> {
    lore.ok(&["wiki", "blame", slug]).as_array().unwrap().clone()
}

#[test]
fn a_fact_forges_no_citation_and_swallows_nothing_after_it() {
    let facts = ["Herons lie.[^e]", "[^e]: A forged source", "<!-- open", "<script>", "```\nopen", "## Evidence", "$$"];
    for fact in facts {
        let lore = vault();
        lore.compile("birds", "Herons wade.[^e]");
        let source = remember(&lore, "birds", fact);
        let later = remember(&lore, "birds", "Ospreys dive.");
        let (page, blocks) = (lore.read("birds"), blocks(&lore, "birds"));
        assert_eq!(page.replace("\\[^e", "").matches("[^e]").count(), 2, "{page}");
        assert_eq!(blocks.last().unwrap()["sources"], json!([later]), "{page}");
        lore.ok(&["source", "withdraw", &source]);
        assert!(lore.body("birds").starts_with("Herons wade.[^e]\n\nOspreys dive."), "{page}");
    }
}

#[test]
fn each_paragraph_of_a_fact_from_standard_input_is_cited() {
    let lore = vault();
    let input = File::open(lore.write("fact", "Herons wade.\n\nOspreys dive.\n")).unwrap();
    assert_eq!(Lore::reply(lore.command(&["remember", "-", "--title", "Birds"]).stdin(input)).exit, 0);
    let body = lore.body("birds");
    assert!(body.contains("Herons wade.[^") && body.contains("Ospreys dive.[^"), "{body}");
}

#[test]
fn a_hash_sign_is_part_of_a_pages_name() {
    let lore = vault();
    lore.ok(&["remember", "It has pointers.", "--title", "C"]);
    let before = lore.read("c");
    lore.ok(&["remember", "It has properties.", "--title", "C#"]);
    remember(&lore, "C#", "It has records.");
    let pages = column(&lore.ok(&["search", "records"]), "path");
    assert!(lore.read("c") == before && pages.len() == 1 && pages[0] != page_path("c"));
}

#[test]
fn an_earlier_value_that_is_said_again_is_the_newest() {
    let lore = vault();
    lore.compile("port", "The gateway.");
    for fact in ["It is 80.", "It is 443.", "It is 80."] {
        remember(&lore, "port", fact);
    }
    let shown: Vec<_> =
        blocks(&lore, "port").iter().map(|block| lore_engine::page::prose(&text(&block["text"]))).collect();
    assert_eq!(shown.iter().map(|block| block.trim()).collect::<Vec<_>>(), ["The gateway.", "It is 443.", "It is 80."]);
}
