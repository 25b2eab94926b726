//! Shared pages and woven links: how they come, and how they go.

use std::fs;

use lore_tests::{Lore, column, text};
use proptest::prelude::*;
use serde_json::json;

use super::{broken_links, counts, ingest, page, shared_pages, source_id};
use crate::{seeded, vault};

const KAFKA: &str = "# Brokers\n\nKafka is a log that many services share. Kafka runs on three hosts.\n";
const REDIS: &str = "Redis is a store that lives in memory. Redis forgets keys after a day.";
const MENTION: &str = "# Kafka at work\n\n`Kafka` and [Kafka](https://example.com/Kafka) and [our Kafka][ref], in #Kafka.\n\n\
    ```\nKafka\n```\n\n%% Kafka %% $Kafka = 1$\n\nKafka:: yes\n\n> [!note] Kafka\n\nWe run KAFKA here. Kafka is old.\n\n[ref]: https://example.com\n";

fn note(lore: &Lore, name: &str, words: &str) -> serde_json::Value {
    ingest(lore, &lore.write(&format!("notes/{name}"), words))
}

fn withdraw(lore: &Lore, name: &str) {
    lore.ok(&["source", "withdraw", &source_id(lore, name)]);
}

#[test]
fn an_older_page_gains_a_link_in_running_text_only_and_returns_to_its_bytes() {
    let lore = vault();
    let written = format!("---\nabout: Kafka\n---\n{MENTION}").replacen('\n', "\r\n", 9);
    fs::write(lore.page("work"), &written).unwrap();
    let before = (lore.ok(&["status"]), lore.pages()).1;
    assert_eq!(counts(&note(&lore, "a.md", KAFKA)), [1, 0, 2, 1]);
    assert_eq!(lore.read("work"), written.replace("run KAFKA", "run [[entities/kafka|KAFKA]]"));
    let woven = lore.pages();
    withdraw(&lore, "a.md");
    assert!(lore.pages() == before);
    lore.ok(&["undo"]);
    assert!(lore.pages() == woven);
    lore.ok(&["undo"]);
    assert!(lore.pages() == before);
    lore.verify();
}

#[test]
fn a_link_stays_as_long_as_its_page_whoever_made_that() {
    let lore = vault();
    fs::write(lore.page("work"), "We run Kafka beside Redis.\n").unwrap();
    note(&lore, "a.md", KAFKA);
    note(&lore, "b.md", &format!("# Caches\n\n{REDIS} Orders reach it through kafka each minute."));
    assert!(
        page(&lore, "entities/kafka")
            .contains("## Mentions\n\n- [[sources/b|Caches]]: Orders reach it through kafka each minute.[^")
    );
    lore.edit("work", "We run", "We still run");
    withdraw(&lore, "a.md");
    assert_eq!(lore.read("work"), "We still run [[entities/kafka|Kafka]] beside [[entities/redis|Redis]].\n");
    assert!(!page(&lore, "entities/kafka").contains("many services"));
    withdraw(&lore, "b.md");
    assert_eq!(lore.read("work"), "We still run Kafka beside Redis.\n");
    assert_eq!(shared_pages(&lore), ["pages/work"]);
}

#[test]
fn links_go_with_a_page_that_is_deleted_or_renamed_and_it_is_not_made_again() {
    let lore = vault();
    fs::write(lore.page("work"), "We run Kafka beside Redis.\n").unwrap();
    note(&lore, "a.md", &format!("{KAFKA}\n{REDIS}"));
    fs::remove_file(lore.root.join("wiki/entities/kafka.md")).unwrap();
    lore.ok(&["wiki", "rename", "wiki/entities/redis.md", "wiki/pages/store.md"]);
    assert_eq!(lore.read("work"), "We run Kafka beside [[pages/store|Redis]].\n");
    note(&lore, "b.md", "Kafka is a broker with partitions.");
    withdraw(&lore, "a.md");
    assert_eq!(
        (lore.read("work").as_str(), shared_pages(&lore)),
        ("We run Kafka beside Redis.\n", vec!["pages/work".into()])
    );
}

#[test]
fn one_page_serves_every_case_plural_and_alias() {
    let lore = vault();
    note(
        &lore,
        "a.md",
        "Kubernetes (k8s) is a scheduler for containers.\n\nA retry policy is a rule for trying again.",
    );
    note(&lore, "b.md", "K8s is a platform with a large ecosystem.\n\n**Retry Policies** are rules with a limit.");
    note(
        &lore,
        "c.md",
        "Each team writes its own retry-policies for K8S jobs.\n\nEach team tunes its own retry policies.",
    );
    assert_eq!(shared_pages(&lore), ["entities/kubernetes", "entities/retry-policy"]);
    assert_eq!(
        lore.ok(&["grow"])["synthesis_candidates"]
            .as_array()
            .unwrap()
            .iter()
            .map(|page| &page["sources"])
            .collect::<Vec<_>>(),
        [3, 3]
    );
    assert!(
        page(&lore, "entities/kubernetes").contains("large ecosystem")
            && page(&lore, "sources/b").contains("[[entities/kubernetes|K8s]]")
    );
}

#[test]
fn a_changed_file_replaces_what_it_gave_and_keeps_what_others_did() {
    const MORE: &str = "\n\nRedis forgets keys after a day.\n\nNginx reloads with no downtime.";
    let lore = vault();
    fs::write(lore.page("work"), "We run Kafka beside Redis.\n").unwrap();
    note(&lore, "a.md", &format!("{KAFKA}\nRedis is a store on port 7000.\n\nNginx is a proxy for the site.{MORE}"));
    lore.ok(&["remember", "It has no password.", "--page", "Redis"]);
    lore.write(
        "vault/wiki/entities/nginx.md",
        page(&lore, "entities/nginx").replace("> Nginx is a proxy for", "> Nginx is a web proxy for"),
    );
    let before = (lore.ok(&["status"]), lore.pages()).1;

    let reply = note(
        &lore,
        "a.md",
        &format!("# Brokers\n\nRedis is a store on port 7001.\n\nNginx is a proxy for the site.{MORE}"),
    );
    assert_eq!((&reply["pages_removed"], shared_pages(&lore).len()), (&json!(1), 3));
    let redis = page(&lore, "entities/redis");
    assert!(
        redis.matches("port 7001").count() == 2 && !redis.contains("port 7000") && redis.contains("no password"),
        "{redis}"
    );
    assert!(!page(&lore, "entities/nginx").contains("> Nginx is a proxy"));
    assert_eq!(lore.read("work"), "We run Kafka beside [[entities/redis|Redis]].\n");
    assert_eq!((lore.ok(&["review", "list"]), broken_links(&lore)), (json!([]), vec![]));
    assert!(ingest(&lore, "notes")["transaction"].is_null());
    lore.ok(&["undo"]);
    assert!(lore.pages() == before);
}

#[test]
fn merged_pages_still_follow_their_source() {
    let lore = vault();
    let first = "Ledgerd is our accounting service.\n\nFalcon is a project that moves billing.\n\n\
        Ledgerd closes its books at night.\n\nFalcon ends in the coming spring.";
    note(&lore, "a.md", first);
    lore.ok(&["wiki", "merge", "wiki/entities/falcon.md", "wiki/entities/ledgerd.md"]);
    let said = |words: &str| lore_engine::page::prose(&page(&lore, "entities/ledgerd")).matches(words).count();
    note(&lore, "a.md", &format!("{first}\n\nMore text."));
    assert_eq!([said("accounting service"), said("moves billing")], [1, 1]);
    note(&lore, "a.md", "Ledgerd is our accounting service.");
    assert_eq!([said("accounting service"), said("moves billing")], [1, 0]);
}

#[test]
fn a_placeholder_is_filled_by_a_later_ingest() {
    let lore = vault();
    [("a", "[[Kafka]]"), ("b", "[[kafkas]]")].iter().for_each(|(slug, link)| fs::write(lore.page(slug), link).unwrap());
    assert!(lore.ok(&["grow"])["created"] == json!(["wiki/entities/kafka.md"]) && broken_links(&lore).is_empty());
    note(&lore, "a.md", KAFKA);
    let filled = page(&lore, "entities/kafka");
    assert!(filled.contains("many services") && !filled.contains("Placeholder") && !filled.contains("status:"));
    withdraw(&lore, "a.md");
    assert!(page(&lore, "entities/kafka").contains("Placeholder"));
}

#[test]
fn a_vault_with_tight_limits_gets_more_runs_and_a_preview_shows_the_same_pages() {
    let lore = vault();
    lore.write("vault/schema/profile.yaml", "compile: {max_changes: 2, max_new_pages: 1}");
    lore.write("notes/a.md", format!("{KAFKA}\n{REDIS}"));
    lore.write("notes/b.md", "Orders reach the depot through Kafka each minute.");
    let preview = lore.ok(&["ingest", "notes"]);
    assert_eq!(text(&preview["diff"]).matches("+++ b/wiki/entities/kafka.md").count(), 1);
    let applied = ingest(&lore, "notes");
    assert_eq!((counts(&preview), counts(&applied)), ([2, 0, 4, 0], [2, 0, 4, 0]));
    assert_eq!(applied["runs"].as_array().unwrap().len(), 4);
    assert_eq!(column(&lore.ok(&["log"]), "kind"), ["ingest", "ingest", "init"]);
    lore.verify();
}

proptest! {
    #![proptest_config(seeded(10))]

    #[test]
    fn no_order_of_ingests_withdrawals_and_undos_breaks_a_link(steps in prop::collection::vec((0..6u8, 0..3usize, 0..64usize), 3..9)) {
        const NAMES: [&str; 3] = ["Kafka", "Redis", "Nginx"];
        let lore = vault();
        fs::write(lore.page("work"), "We run Kafka,  Redis and Nginx.").unwrap();
        let before = (lore.ok(&["status"]), lore.pages()).1;
        let withdraw_some = |keep: &dyn Fn(usize) -> bool| {
            for (_, id) in column(&lore.ok(&["source", "list"]), "source_id").iter().enumerate().filter(|(n, _)| !keep(*n)) {
                lore.ok(&["source", "withdraw", id]);
            }
        };
        for (step, (kind, file, bits)) in steps.into_iter().enumerate() {
            let sentence = |(n, name): (usize, &&str)| match bits >> (2 * n) & 3 {
                0 => format!("{name} is a service of the kind {file}. {name} restarts on each Sunday."),
                1 => format!("The team {file} depends on {name} in step {step}."),
                _ => format!("Nothing else happens in step {step}."),
            };
            match kind {
                0 => withdraw_some(&|n| n != file),
                1 if lore.ok(&["log"]).as_array().unwrap().iter().any(|entry| entry["kind"] == "ingest" && entry["undone"] == false) => _ = lore.ok(&["undo"]),
                _ => _ = note(&lore, &format!("{file}.md"), &NAMES.iter().enumerate().map(sentence).collect::<Vec<_>>().join("\n\n")),
            }
            prop_assert_eq!(broken_links(&lore), Vec::<serde_json::Value>::new());
        }
        withdraw_some(&|_| false);
        prop_assert!(lore.pages() == before);
        lore.verify();
    }
}
