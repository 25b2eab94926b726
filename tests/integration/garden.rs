//! `remember`, `lint`, `grow`, and the growth figures.

use lore_tests::{Lore, column, page_path, text};
use serde_json::json;

use crate::vault;

#[test]
fn a_remembered_fact_is_cited_found_and_can_be_withdrawn() {
    let lore = vault();
    let first = lore.ok(&["remember", "The gateway port is 7000.", "--title", "Gateway"]);
    let second = lore.ok(&["remember", "It restarts nightly.", "--page", "gateway"]);
    assert_eq!([&first["page"], &second["page"]], [&page_path("gateway"); 2]);
    assert_eq!(lore.ok(&["wiki", "blame", "Gateway"])[2]["evidence"][0]["source_id"], second["source"]["source_id"]);
    assert_eq!(lore.ok(&["remember", "Owls hoot."])["page"], page_path("owls-hoot"));
    lore.ok(&["source", "withdraw", &text(&first["source"]["source_id"])]);
    assert!(lore.hits("7000").is_empty() && lore.hits("nightly") == ["gateway"]);
    lore.refused(&["remember", "The gateway port is 7000."], "invalid_argument");
    lore.refused(&["remember", "Fact.", "--page", "../x.md"], "path_escapes_vault");
}

#[test]
fn lint_finds_each_kind_and_mends_broken_links_in_one_transaction() {
    let lore = vault();
    lore.write("vault/wiki/pages/a.md", "---\nupdated: 2020-01-01 10:00\n---\n# Retry policy\n\n[[b]] [[Eviction#Why]] [x](sub/x.md) ![[gone.png]] `[[bin]]`");
    lore.write("vault/wiki/pages/b.md", "# Retry-Policies\n\n[[eviction]] [[I/O?]]");
    let findings = lore.ok(&["lint"])["findings"].take();
    let broken = "broken_link";
    assert_eq!(
        column(&findings, "code"),
        [broken, broken, broken, "no_backlinks", "stale_page", broken, broken, "likely_duplicate"]
    );
    let before = lore.pages();
    let fixed = lore.ok(&["lint", "--fix"]);
    assert_eq!(fixed["fixed"], json!(["wiki/entities/eviction.md", "wiki/entities/i-o.md", "wiki/pages/sub/x.md"]));
    assert_eq!(
        fixed["findings"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|one| one["code"] == broken)
            .map(|one| text(&one["target"]))
            .collect::<Vec<_>>(),
        ["gone.png"]
    );
    lore.ok(&["undo"]);
    assert!(lore.pages() == before);
}

#[test]
fn grow_makes_a_placeholder_that_ranks_last_until_it_is_filled() {
    let lore = vault();
    lore.compile("a", "See [[Eviction]] and [[Sharding]].");
    lore.compile("b", "See [[Eviction]].");
    let mentioning = "## Eviction\n\n`Eviction` [Eviction](https://example.com) Evictionist https://example.com/a.Eviction\n\nEviction is lazy. Eviction is rare.";
    let mention = lore.compile("c", mentioning);
    let before = lore.tree();
    assert!(
        lore.ok(&["grow", "--dry-run"])["missing"] == json!([{"name": "Eviction", "references": 2}])
            && lore.tree() == before
    );
    assert_eq!(lore.ok(&["grow"])["created"], json!(["wiki/entities/eviction.md"]));
    assert_eq!(lore.body("c"), mentioning.replace("Eviction is lazy", "[[entities/eviction|Eviction]] is lazy"));
    assert_eq!(lore.ok(&["wiki", "blame", "c"])[2]["sources"], json!([mention.source]));
    assert_eq!(lore.hits("eviction").last().unwrap(), "eviction");

    for fact in ["It drops the oldest key.", "It runs each minute.", "It can be turned off."] {
        lore.ok(&["remember", fact, "--page", "Eviction"]);
    }
    let page = lore.ok(&["wiki", "show", "Eviction"]);
    assert!(
        !text(&page["body"]).contains("Placeholder")
            && page["frontmatter"]["status"] == "stable"
            && lore.hits("eviction")[0] == "eviction"
    );
    assert_eq!(
        lore.ok(&["grow"])["synthesis_candidates"],
        json!([{"path": "wiki/entities/eviction.md", "sources": 3}])
    );
}

#[test]
fn health_counts_links_topics_and_entities() {
    let lore = vault();
    let health = || lore.ok(&["status"])["growth"]["health"].take();
    assert_eq!(health(), 0);
    let steps = [
        ("a", "source", "", 55),
        ("b", "topic", "", 70),
        ("c", "entity", "[[a]]", 80),
        ("d", "concept", "[[a]] [[b]] [[c]]", 100),
    ];
    for (slug, kind, links, expected) in steps {
        lore.write(&format!("vault/{}", page_path(slug)), format!("---\ntype: {kind}\n---\nText. {links}"));
        assert_eq!(health(), expected);
    }
}

/// The names of the pages that `command` reports under `code`.
fn reported(lore: &Lore, command: &str, code: &str) -> Vec<String> {
    let mut reply = lore.ok(&[command]);
    let found = reply[if command == "lint" { "findings" } else { "diagnostics" }].take();
    let paths = found.as_array().unwrap().iter().filter(|one| one["code"] == code).map(|one| text(&one["path"]));
    paths.map(|path| path.trim_start_matches("wiki/pages/").trim_end_matches(".md").into()).collect()
}

#[test]
fn every_report_means_the_same_by_a_link_and_by_an_orphan() {
    let lore = vault();
    lore.write("vault/wiki/pages/map.png", b"\x89PNG");
    lore.write("vault/wiki/pages/from.md", "[[to]] [[to#Part]] [again](to.md)");
    lore.write("vault/wiki/pages/to.md", "Text.");
    lore.write("vault/wiki/pages/alone.md", "[[alone]] [[nowhere]] ![[map.png]] [web](https://example.com)");
    assert_eq!(lore.ok(&["status"])["growth"]["links"], 1);
    assert_eq!([reported(&lore, "audit", "orphan_page"), reported(&lore, "lint", "orphan_page")], [["alone"]; 2]);
    assert_eq!([reported(&lore, "validate", "broken_link"), reported(&lore, "lint", "broken_link")], [["alone"]; 2]);
    assert_eq!(reported(&lore, "lint", "no_backlinks"), ["from"]);
    assert_eq!(lore.ok(&["status"])["audit"]["warnings"], lore.ok(&["audit"])["warnings"]);

    lore.write("vault/schema/profile.yaml", "audit: {check_broken_links: false, check_orphan_pages: false}");
    assert_eq!(lore.ok(&["lint"])["findings"], json!([]));
    assert!(
        reported(&lore, "audit", "orphan_page").is_empty() && reported(&lore, "validate", "broken_link").is_empty()
    );
}

#[test]
fn every_report_means_the_same_by_a_duplicate() {
    let lore = vault();
    let pages = [
        ("a", "title: Retry policy"),
        ("b", "title: retry-policies"),
        ("c", "title: Retry policy\nlore: {status: superseded}"),
        ("d", "title: Retry policy\ntype: source"),
        ("e", "title: Docs"),
        ("f", "title: ＤＯＣＳ"),
        ("g", "title: HTTP"),
        ("h", "title: HTTPS"),
    ];
    for (name, front) in pages {
        lore.write(&format!("vault/{}", page_path(name)), format!("---\n{front}\n---\nPage {name}."));
    }
    let both = || [reported(&lore, "audit", "duplicate_title"), reported(&lore, "lint", "likely_duplicate")];
    assert_eq!(both(), [["b", "f"]; 2]);
    lore.write("vault/schema/profile.yaml", "audit: {check_duplicate_pages: false}");
    assert!(both().iter().all(Vec::is_empty));
}
