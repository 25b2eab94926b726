//! Flags on text that a withdrawn or corrected source may have left wrong, and the audit of quotes.

use lore_tests::{Lore, column, page_path, text};
use serde_json::json;

use crate::vault;

fn flags(lore: &Lore) -> Vec<String> {
    let list = lore.ok(&["review", "list"]);
    column(&list, "reason")
        .iter()
        .zip(column(&list, "text"))
        .map(|(reason, text)| format!("{reason}: {text}"))
        .collect()
}

#[test]
fn rewordings_of_withdrawn_text_are_flagged_until_accepted() {
    let lore = vault();
    let first = lore.compile("retry", "The client retries five times.\n\nOwls hoot.");
    lore.compile("retry", "The client retries five times, with backoff.\n\nTrout swim.");
    lore.edit("retry", "with backoff", "with some backoff");
    assert_eq!(lore.withdraw(&first)["review"][0]["source_id"], first.source);
    assert_eq!(flags(&lore), ["withdrawn: The client retries five times, with some backoff."]);
    assert_eq!(lore.ok(&["status"])["review"], 1);
    assert_eq!(
        lore.ok(&["query", "prepare", "client retries"])["wiki_candidates"][0]["review"][0]["reason"],
        "withdrawn"
    );

    let before = lore.read("retry");
    lore.ok(&["review", "resolve", &page_path("retry")]);
    assert!(flags(&lore).is_empty() && lore.read("retry") == before);
    lore.ok(&["undo"]);
    assert_eq!(flags(&lore).len(), 1);
    lore.ok(&["undo"]);
    assert!(flags(&lore).is_empty());
}

#[test]
fn a_correction_flags_only_the_blocks_whose_quotes_are_gone() {
    let lore = vault();
    let file = lore
        .write("notes.md", "Use port 7000\nThe host is alder. It is old.\nLogs rotate daily.\nKeys expire yearly.\n");
    let source = text(&lore.ok(&["source", "add", &file])["source"]["source_id"]);
    let mut change =
        lore.change("net", "Port 7000.[^p]\n\nHost alder.[^h]\n\nLogs rotate daily.\n\nKeys expire yearly.", "");
    change["concept"]["lore"]["evidence"] = json!([{"id": "p", "quote": "port 7000"}, {"id": "h", "quote": "The host is alder."}, {"quote": "Logs rotate daily."}, {"quote": "Keys expire yearly."}]);
    lore.apply(&source, &[change]);
    let corrected = "Use port 70001\nThe host\nis alder. It is new.\nLogs rotate daily.\nKeys expire monthly.\n";
    lore.write("notes.md", "New.\n".repeat(5) + corrected);
    lore.ok(&["source", "sync", &source]);
    assert_eq!(flags(&lore), ["outdated: Port 7000.[^p]", "outdated: Keys expire yearly."]);

    let packet = lore.ok(&["compile", "prepare", "--review", &page_path("net")])["packet"].take();
    assert!(text(&packet["input"]["content"]).contains("70001") && packet["candidates"][0]["path"] == page_path("net"));
    let run = text(&packet["run_id"]);
    let rewrite = lore.change(
        "net",
        "Port 70001.[^e]\n\nHost alder.[^h]\n\nLogs rotate daily.\n\nKeys expire yearly.",
        "port 70001",
    );
    assert_eq!(lore.submit(&run, &[rewrite])["valid"], true);
    lore.ok(&["apply", &run]);
    assert_eq!(flags(&lore), ["outdated: Keys expire yearly."]);
}

#[test]
fn a_review_run_rewrites_from_the_live_sources_and_clears_the_flag() {
    let lore = vault();
    let first = lore.compile("retry", "The client retries five times.");
    let second = lore.compile("retry", "The client retries five times, with backoff.");
    lore.refused(&["compile", "prepare", "--review", &page_path("retry")], "conflict");
    lore.withdraw(&first);
    let run = lore.ok(&["compile", "prepare", "--review", &page_path("retry")])["run"].take();
    assert_eq!(run["source_id"], second.source);
    lore.submit(&text(&run["run_id"]), &[lore.change("retry", "The client retries with backoff.", "with backoff")]);
    lore.ok(&["apply", &text(&run["run_id"])]);
    assert!(flags(&lore).is_empty());
}

#[test]
fn of_two_live_replacements_the_later_shows_and_the_other_is_flagged() {
    let lore = vault();
    lore.compile("birds", "Herons wade.");
    let withdrawal = lore.withdraw(&lore.compile("birds", "Herons wade at dawn."));
    lore.compile("birds", "Herons wade at dusk.");
    lore.ok(&["undo", &text(&withdrawal["transaction"])]);
    assert_eq!(
        (lore.body("birds").as_str(), flags(&lore)),
        ("Herons wade at dusk.", vec!["diverged: Herons wade at dawn.".into()])
    );
}

#[test]
fn audit_checks_every_quote_again() {
    let lore = vault();
    let compiled = ["a", "b", "c", "d"].map(|slug| lore.compile(slug, "Herons wade."));
    // A page of an earlier release lists its evidence in its front matter, where it can be changed.
    let source = compiled[2].source.as_str();
    for (slug, old, new) in
        [("a", "line:1-1", "line:2-2"), ("b", "line:1-1", "line:9-9"), ("c", source, "src_000000000000")]
    {
        let evidence = lore.ok(&["wiki", "show", slug])["frontmatter"]["lore"]["evidence"].to_string();
        lore.edit(slug, "type: concept", &format!("type: concept\nlore: {{evidence: {}}}", evidence.replace(old, new)));
    }
    let reply = lore.run(&["audit"]);
    let found = reply.json["data"]["diagnostics"].as_array().unwrap();
    let errors: Vec<_> = found.iter().filter(|one| one["severity"] == "error").map(|one| text(&one["code"])).collect();
    assert_eq!(errors, ["evidence_checksum_mismatch", "evidence_locator_invalid", "evidence_source_missing"]);
    assert_eq!(reply.exit, 5);
    assert!(found.iter().any(|one| one["code"] == "duplicate_page_content"));

    // A false quote that was typed by hand cannot become a block's support.
    let run = lore.prepare(&lore.add("Owls hoot."));
    let mut change = lore.change("a", "Herons wade.\n\nOwls hoot.[^e]", "");
    change["concept"]["lore"]["evidence"] = json!([{"quote": "Owls hoot."}]);
    assert!(lore.submit(&run, &[change])["errors"].to_string().contains("[^e] cannot be cited"));
    lore.edit("a", "line:2-2", "line:1-1");
    lore.append("a", "Swifts soar.");
    assert!(lore.read("a").contains(&compiled[0].source) && !lore.read("a").contains("line:2-2"));
}
