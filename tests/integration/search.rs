//! Search, Raw fallback and usage figures.

use std::fs;

use lore_tests::{column, text, tree};
use serde_json::json;

use crate::vault;

#[test]
fn identifiers_stems_and_chinese_find_the_right_page_and_nothing_is_syntax() {
    let lore = vault();
    let pages = [
        ("a", "Mounted read-only with --dry-run; max_retry_count is 3 in 1.2.10, at 5 MB/s."),
        ("b", "Release 1.10.2 is only read."),
        ("c", "用Redis实现分布式锁"),
        ("d", "The parcel is scanned at the depot."),
    ];
    pages.iter().for_each(|(slug, body)| fs::write(lore.page(slug), body).unwrap());
    let expected = [
        ("a", &["read-only", "--dry-run", "retry count", "max_retry_count", "1.2.10", "MB/s"][..]),
        ("b", &["1.10.2"]),
        ("c", &["锁", "分布式", "redis", "分布式锁怎么实现"]),
        ("d", &["scanning parcels"]),
    ];
    for (slug, queries) in expected {
        queries.iter().for_each(|query| assert_eq!(lore.hits(query)[0], slug, "{query}"));
    }
    for query in ["std::fs", "why (not)?", "\"", "NOT", "*", "what is the capital of France"] {
        assert!(lore.hits(query).is_empty(), "{query}");
    }
}

#[test]
fn the_sources_are_searched_when_the_wiki_falls_short() {
    let lore = vault();
    let source = lore.add("Herons wade in shallow water.\n\nEgrets nest in colonies.\nMore.\n\nEnd.");
    lore.apply(&source, &[lore.change("heron", "Herons wade in shallow water.", "Herons")]);
    let reason = |args: &[&str]| text(&lore.ok(&[&["query", "prepare"], args].concat())["fallback"]["reason"]);
    assert_eq!(reason(&["where do herons wade?"]), "wiki_evidence_sufficient");
    assert_eq!(reason(&["do egrets nest in colonies by water?"]), "wiki_evidence_insufficient");
    assert_eq!(
        [reason(&["egrets"]), reason(&["egrets", "--fallback", "never"]), reason(&["herons", "--fallback", "always"])],
        ["no_wiki_candidate", "disabled", "forced"]
    );
    let evidence = lore.ok(&["query", "prepare", "egrets"])["raw_evidence"][0].take();
    assert_eq!([&evidence["locator"], &evidence["quote"]], ["line:3-4", "Egrets nest in colonies.\nMore."]);
    assert_eq!(evidence["quote_sha256"], lore_engine::sha256(text(&evidence["quote"])));
    lore.ok(&["source", "tombstone", &source]);
    assert_eq!(
        (lore.ok(&["query", "prepare", "egrets"])["raw_evidence"].take(), lore.hits("herons").len()),
        (json!([]), 1)
    );
}

#[test]
fn a_hit_in_one_very_long_line_gives_a_bounded_reply() {
    let lore = vault();
    lore.ok(&["source", "add", &lore.write("long.txt", "padding words ".repeat(30_000) + "curlew")]);
    let evidence = lore.ok(&["query", "prepare", "curlew"])["raw_evidence"][0].take();
    assert!(
        evidence["truncated"] == true
            && text(&evidence["quote"]).ends_with("curlew")
            && text(&evidence["quote"]).len() < 4000
    );
}

#[test]
fn recalls_are_counted_without_keeping_the_question() {
    let lore = vault();
    for slug in ["heron", "owl"] {
        lore.compile(slug, &format!("About the {slug}."));
    }
    for args in [&["owl"][..], &["owl zebra"], &["heron", "--no-track"]] {
        lore.ok(&[&["query", "prepare"], args].concat());
    }
    let stats = lore.ok(&["usage", "stats", "--window", "7"]);
    assert_eq!(column(&stats["pages"], "title"), ["owl", "heron"]);
    assert_eq!(
        [&stats["pages"][0]["recall_count"], &stats["usage"]["tracked_queries"], &stats["sources"][0]["recall_count"]],
        [2, 2, 2]
    );
    assert_eq!([&stats["pages"][0]["cold"], &stats["pages"][1]["cold"]], [false, true]);
    assert_eq!(stats["trend"].as_array().unwrap().len(), 7);
    assert_eq!(stats["recent_queries"][0]["question_sha256"], lore_engine::sha256("owl zebra"));
    lore.ok(&["log", "export", "log.jsonl", "--format", "jsonl"]);
    assert!(
        !stats.to_string().contains("zebra")
            && tree(&lore.home, &["."]).values().all(|bytes| !bytes.windows(5).any(|five| five == b"zebra"))
    );
}

#[test]
fn words_that_stand_together_beat_the_same_words_apart() {
    let lore = vault();
    fs::write(lore.page("a"), "The lock is free while each rate is known, up to a limit.").unwrap();
    fs::write(lore.page("b"), "The lock is free while each is known, up to a rate limit.").unwrap();
    assert_eq!(lore.hits("rate limit"), ["b", "a"]);
}

#[test]
fn a_packet_follows_links_and_fits_its_budget_with_the_best_passages_cited() {
    let lore = vault();
    lore.compile("oauth", "Delegated authorisation.");
    let padding: String = (0..1200).map(|n| format!("Padding \"sentence\" 第{n}.\n\n")).collect();
    lore.compile("jwt", &format!("Issued by [[oauth]].\n\n{padding}## Expiry\n\nTokens expire after an hour.[^e]"));
    (0..30).for_each(|n| {
        fs::write(lore.page(&format!("other{n}")), "Tokens of many kinds exist, and expire. ".repeat(1500)).unwrap()
    });
    for budget in [2500, 8000, 24_000] {
        let reply = lore
            .run(&[
                "query",
                "prepare",
                "when do jwt tokens expire?",
                "--fallback",
                "never",
                "--budget",
                &budget.to_string(),
            ])
            .json;
        assert!(reply.to_string().len() < budget, "{} of {budget}", reply.to_string().len());
        let best = &reply["data"]["wiki_candidates"][0];
        assert!(
            best["truncated"] == true && text(&best["body"]).ends_with("## Expiry\n\nTokens expire after an hour.[^e]"),
            "{best}"
        );
        assert_eq!(best["frontmatter"]["lore"]["evidence"][0]["id"], "e");
    }
    let packet = lore.ok(&["query", "prepare", "jwt"]);
    assert_eq!(column(&packet["wiki_candidates"], "via"), ["match", "link"]);
    lore.refused(&["query", "prepare", "jwt", "--budget", "100"], "invalid_argument");
}

#[test]
fn a_packet_gives_the_best_pages_that_fit_and_counts_the_others() {
    let lore = vault();
    for n in 0..12 {
        let paragraphs: String =
            (0..12).map(|at| format!("Heron {n} wades by stone {at} of the wide river.\n\n")).collect();
        fs::write(lore.page(&format!("heron-{n}")), format!("# Heron {n}\n\n{paragraphs}")).unwrap();
    }
    let packet = |budget: usize| lore.run(&["query", "prepare", "heron", "--budget", &budget.to_string()]).json;
    let all = column(&packet(100_000)["data"]["wiki_candidates"], "path");
    assert_eq!(all.len(), 12);
    for budget in (1500..14_000).step_by(1100) {
        let reply = packet(budget);
        let (given, bytes) = (column(&reply["data"]["wiki_candidates"], "path"), reply.to_string().len());
        assert!(!given.is_empty() && all.starts_with(&given), "{reply}");
        assert_eq!(reply["data"]["omitted"], 12 - given.len());
        assert!(bytes < budget && budget - bytes < 1000, "{bytes} of {budget}");
    }
}

#[test]
fn a_page_that_cannot_be_cut_leaves_its_room_to_the_next() {
    let lore = vault();
    let code = format!("# Egret code\n\n```\n{}```\n", "let egret = wade(egret);\n".repeat(200));
    for (slug, text) in
        [("best", "# Egret\n\nAn egret wades."), ("code", &code), ("small", "# Birds\n\nOne is an egret.")]
    {
        fs::write(lore.page(slug), text).unwrap();
    }
    let titles =
        |budget| column(&lore.ok(&["query", "prepare", "egret", "--budget", budget])["wiki_candidates"], "title");
    assert_eq!(titles("24000"), ["Egret", "Egret code", "Birds"]);
    assert_eq!(titles("2200"), ["Egret", "Birds"]);
}

#[test]
fn titles_that_are_mostly_symbols_are_each_found() {
    let lore = vault();
    let pages = [("a", "C"), ("b", "C++"), ("e", "C#"), ("d", "🦀")];
    for (slug, title) in pages {
        fs::write(lore.page(slug), format!("---\ntitle: \"{title}\"\n---\nMounted read-only.")).unwrap();
    }
    for (slug, title) in pages {
        assert_eq!(lore.hits(title), [slug]);
        let packet = lore.ok(&["query", "prepare", &format!("what is {title}?")]);
        assert_eq!(column(&packet["wiki_candidates"], "title"), [title]);
    }
    assert_eq!(lore.hits("read only").len(), 4);
}
