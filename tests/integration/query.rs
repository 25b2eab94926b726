//! Which pages a question gets, and in what order.

use std::fs;

use lore_tests::{Lore, column};
use serde_json::json;

use crate::vault;

const PAGES: [(&str, &str); 5] = [
    ("retry-policy", "# Retry policy\n\nThe client retries a failed label request five times, with backoff."),
    ("depot", "# Depot\n\nParcels are scanned at the depot, then sorted by postcode.\n\nIt has the best coffee."),
    ("budget", "# Budget\n\nWorking capital pays for the vans.\n\nThe world is large.\n\nEach driver gets a cup."),
    ("lock", "# 分布式锁\n\n用Redis实现分布式锁，过期时间是三十秒。"),
    ("routing", "# 包裹路由\n\n包裹按照邮编分拣，首先送到最近的仓库。方法都写在手册里。"),
];

fn candidates(lore: &Lore, question: &str) -> Vec<String> {
    let paths = column(&lore.ok(&["query", "prepare", "--", question])["wiki_candidates"], "path");
    paths.iter().map(|path| lore_engine::text::names::stem(path).to_owned()).collect()
}

/// Adds pages that each link to 17 others, and that share everyday words with any question.
fn grow(lore: &Lore, pages: std::ops::Range<usize>) {
    let everyday = ["time", "water", "home", "year", "bread", "train", "capital", "world", "今天", "问题", "国家"];
    for n in pages {
        let links: String = (1..=17).map(|step| format!("[[n{}]] ", (n + step) % 40)).collect();
        let text = format!("# Shipment {n}\n\nShipment {n} is about {}.\n\n{links}\n", everyday[n % everyday.len()]);
        fs::write(lore.page(&format!("n{n}")), text).unwrap();
    }
}

#[test]
fn only_related_questions_get_candidates_in_a_small_wiki_and_a_large_one() {
    let lore = vault();
    for (slug, body) in PAGES {
        fs::write(lore.page(slug), body).unwrap();
        lore.add(body);
    }
    let related = [
        ("How many times should we try again when a label request fails?", "retry-policy"),
        ("how long do we wait before retrying?", "retry-policy"),
        ("Could you please tell me where my parcels get scanned?", "depot"),
        ("请问分布式锁的过期时间是多久？", "lock"),
        ("包裹是怎么分拣的", "routing"),
        ("锁", "lock"),
    ];
    let unrelated = [
        "what is the capital of France",
        "who won the world cup in 1998?",
        "what is the best way to bake sourdough bread at home",
        "how much water does a cactus need in winter",
        "法国的首都是哪里？",
        "今天北京的天气怎么样",
    ];
    for added in [0..0, 0..600] {
        grow(&lore, added);
        for (question, slug) in related {
            assert_eq!(candidates(&lore, question).first().map(String::as_str), Some(slug), "{question}");
        }
        for question in unrelated {
            let packet = lore.ok(&["query", "prepare", question]);
            assert_eq!([&packet["wiki_candidates"], &packet["raw_evidence"]], [&json!([]); 2], "{question}");
            assert_eq!(packet["fallback"]["reason"], "no_wiki_candidate");
        }
    }
}

#[test]
fn a_packet_does_not_grow_with_the_wiki() {
    let lore = vault();
    let [small, large] = [0..60, 60..900].map(|added| {
        grow(&lore, added);
        lore.run(&["query", "prepare", "what is a shipment about?"]).json.to_string().len()
    });
    assert!(small > 2000 && large <= small + small / 20 && large <= 24_000, "{small}, then {large}");
}

#[test]
fn a_tag_routes_a_question_to_its_pages() {
    let lore = vault();
    fs::write(lore.page("a"), "Restart the queue, restart the cache, and restart billing. Billing is slow.").unwrap();
    fs::write(lore.page("b"), "---\ntags: [billing, ops/night]\n---\nRestart the worker.").unwrap();
    fs::write(lore.page("c"), "---\ntags: [ops]\n---\nPagers ring.").unwrap();
    assert_eq!(candidates(&lore, "how do I restart?")[0], "a");
    assert_eq!(candidates(&lore, "how do I restart #billing?")[0], "b");
    assert_eq!(candidates(&lore, "what do we restart in #ops?"), ["b", "c", "a"]);
}

#[test]
fn a_placeholder_comes_after_all_real_knowledge() {
    let lore = vault();
    fs::write(lore.page("cache"), "Old entries go by [[Eviction]]. See [[disk]].").unwrap();
    fs::write(lore.page("disk"), "It spins.").unwrap();
    lore.ok(&["lint", "--fix"]);
    assert_eq!(candidates(&lore, "Eviction"), ["cache", "disk", "eviction"]);
    assert!(lore.hits("no source describes it yet").is_empty());
    assert_eq!(column(&lore.ok(&["ask", "eviction"])["citations"], "path"), ["wiki/pages/cache.md"]);
}
