//! A page opens with its words, its links open in Obsidian, and what its file leaves out is still known.

use std::fs;

use lore_tests::{Lore, column, text};
use serde_json::json;

use crate::release::thawed;
use crate::vault;

fn file(lore: &Lore, path: &str) -> String {
    fs::read_to_string(lore.root.join("wiki").join(path)).unwrap()
}

/// The file that the first footnote of the page at `path` opens.
fn cited_by(lore: &Lore, path: &str) -> String {
    let page = file(lore, path);
    let link = page.rsplit_once("](").unwrap().1.split([')', '#']).next().unwrap();
    fs::read_to_string(lore.root.join("wiki").join(path).parent().unwrap().join(link)).unwrap()
}

#[test]
fn the_file_is_short_and_replies_and_exports_have_every_key() {
    let lore = vault();
    let tags: Vec<String> = (0..30).map(|n| format!("t{n}")).collect();
    let note = format!("---\ntags: {}\n---\n# Quay\n\nShips load here.\n", json!(tags));
    lore.ok(&["ingest", &lore.write("quay.md", &note), "--apply"]);
    let page = file(&lore, "sources/quay.md");
    assert!(page.lines().position(|line| line == "# Quay").unwrap() < 16 && !page.contains("sha256"), "{page}");
    assert_eq!(cited_by(&lore, "sources/quay.md"), note);

    let shown = || lore.ok(&["wiki", "show", "Quay"])["frontmatter"].take();
    let front = shown();
    assert_eq!(
        (&front["status"], &front["lore"]["status"], &front["tags"]),
        (&json!("stable"), &json!("active"), &json!(tags))
    );
    assert!(text(&front["sources"][0]["resource"]).starts_with("lore://") && front["generated"]["by"].is_string());
    // A save keeps them, even with a new name and no footer.
    fs::remove_file(lore.root.join("wiki/sources/quay.md")).unwrap();
    lore.write("vault/wiki/wharf.md", page.split("## Evidence").next().unwrap().to_owned() + "Mine.\n");
    assert_eq!(shown(), front);
    lore.ok(&["export", "out"]);
    let exported = fs::read_to_string(lore.home.join("out/wharf.md")).unwrap();
    assert!(exported.contains(&text(&front["lore"]["evidence"][0]["quote_sha256"])), "{exported}");
}

#[test]
fn tidy_shortens_an_earlier_releases_pages_once_and_changes_no_word() {
    let lore = thawed("vault-5.zip");
    let (before, shown) = (lore.read("heron"), lore.ok(&["wiki", "show", "heron"]));
    assert_eq!(lore.ok(&["wiki", "tidy", "--dry-run"])["pages"], json!(["wiki/pages/heron.md"]));
    assert!(lore.read("heron") == before && before.contains("quote_sha256"));
    lore.ok(&["wiki", "tidy"]);
    let (page, words) = (lore.read("heron"), |text: &str| lore_engine::page::prose(text).trim().to_owned());
    assert!(!page.contains("quote_sha256") && words(&page) == words(&text(&shown["body"])), "{page}");
    assert_eq!(lore.ok(&["wiki", "show", "heron"])["frontmatter"], shown["frontmatter"]);
    assert!(lore.ok(&["wiki", "tidy"])["transaction"].is_null());
    lore.ok(&["undo"]);
    assert_eq!(lore.read("heron"), before);
    lore.verify();
}

#[test]
fn links_name_files_and_follow_a_rename_in_footers_properties_and_canvases() {
    let lore = vault();
    lore.ok(&["remember", "Labels are retried five times.", "--title", "Retry policy"]);
    lore.ok(&["remember", "Deploys follow the [[Retry policy]].", "--title", "Deploys"]);
    assert!(lore.read("deploys").contains("[[pages/retry-policy|Retry policy]]"));
    lore.ok(&["wiki", "rename", "wiki/pages/deploys.md", "wiki/a/b/deploys.md"]);
    assert_eq!(cited_by(&lore, "a/b/deploys.md").trim(), "Deploys follow the [[Retry policy]].");

    let canvas = r#"{"nodes":[{"id":"1","type":"file", "file": "Plan.md"},{"id":"2","type":"text","text":"Brindle \u00e9 [[Plan]]"}]}"#;
    lore.write("notes/Board.canvas", canvas);
    lore.write("notes/Plan.md", "The plan is simple.");
    lore.write("notes/Ramp.md", "---\nsee:   ['[[Plan]]'] # why\ntags: [dock]\n---\nSteep.");
    lore.write("notes/log.md", "The boiler was serviced in March.");
    lore.write("notes/Logseq.md", "title:: Tide tables\nalias:: Tides\n\n- High at noon.");
    lore.ok(&["import", "notes"]);
    let found = ["brindle", "boiler"].map(|word| column(&lore.ok(&["search", word]), "path"));
    assert_eq!(found, [["wiki/Board (canvas).md"], ["wiki/log-page.md"]]);
    assert_eq!(lore.ok(&["wiki", "show", "Tides"])["title"], "Tide tables");
    assert_eq!(lore.ok(&["wiki", "links", "Plan"])["inbound"], json!(["wiki/Board (canvas).md", "wiki/Ramp.md"]));

    let before = lore.pages();
    lore.ok(&["wiki", "rename", "wiki/Plan.md", "wiki/Roadmap.md"]);
    assert_eq!(file(&lore, "Ramp.md"), "---\nsee:   ['[[Roadmap|Plan]]'] # why\ntags: [dock]\n---\nSteep.");
    let followed = canvas.replace("Plan.md", "Roadmap.md").replace(r"\u00e9 [[", "é [[Roadmap|");
    assert_eq!(file(&lore, "Board.canvas"), followed);
    lore.ok(&["undo"]);
    assert!(lore.pages() == before && file(&lore, "Board.canvas") == canvas);
    lore.verify();
}
