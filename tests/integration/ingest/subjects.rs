//! What the extractive compiler takes for an entity or a topic.

use super::{ingest, page, shared_pages};
use crate::vault;

/// A name needs a second passage, so this has one for each that the tests try.
const MENTIONS: &str = "Every team runs a sidecar for its logs. Backpressure starts at a thousand rows. A closure may outlive its frame. Each closure has a name in the trace. \
    Load shedding begins with the oldest calls. Run `prune` before each backup. Circuit breakers open after five faults. \
    The result is written to the disk. The timeout is raised for exports. The cache warms up within a minute. \
    The ledger closes at midnight. A dead letter queue is drained on Fridays. Backoff doubles with each try. \
    A canary gets one percent of the traffic. Failure is reported within a minute. The Services are billed monthly in arrears.\n\n\
    支付接口必须保证幂等性才能安全重试。所有服务启动时都从天枢读取配置。高峰期的延迟通常超过两百毫秒。\n\n\
    被保险人要求赔偿的，应当在货站办理。仓单可以依法转让给第三人。";

fn found_in(text: &str) -> String {
    let lore = vault();
    lore.write("notes/note.md", text);
    lore.write("notes/other.md", MENTIONS);
    ingest(&lore, "notes");
    shared_pages(&lore).join(" ").replace("entities/", "")
}

#[test]
fn english_definitions_make_entities_and_other_sentences_do_not() {
    let defining = "# Sidecars\n\nSidecars run beside the main container all day.\n\nIn Rust, a closure is a function with captured state. \
        The `prune` command removes old snapshots from a store. Dropping work under load is called **load shedding**.\n\n\
        - **Backpressure**: a way of slowing a sender down.\n\n## Circuit breakers\n\nCircuit breakers are switches that stop calls.";
    assert_eq!(found_in(defining), "backpressure circuit-breaker closure load-shedding prune sidecar");
    let talking = "This is a small example of it. The result is a list of rows. A nice bonus is the time that you save. \
        The timeout is a number of seconds. It is a tool for teams. Why is a lock a good idea?\n\n**Note**: the cache is cold at first.";
    assert_eq!(found_in(talking), "");
}

#[test]
fn glossary_entries_and_named_kinds_make_entities() {
    let english = "The ledger is an internal service for accounts.\n\n- **Dead letter queue (DLQ)**: a queue for failed messages.\n\
        - **Backoff**: the wait before the next try.\n\n## Glossary\n\n- Canary: ships to a few users first.";
    assert_eq!(found_in(english), "backoff canary dead-letter-queue ledger");
    assert_eq!(
        found_in("幂等性是指同一操作执行多次结果相同。天枢是我们内部的配置中心。延迟是这次事故里最让人头疼的地方。"),
        "天枢 幂等性"
    );
}

#[test]
fn defined_terms_get_pages_and_common_words_or_lone_definitions_do_not() {
    let contract = "1.1 \"Services\" means the hosting that the Supplier provides.\n\nA failure is a call that gets no reply.\n\n\
        A quorum is a majority of the nodes.";
    assert_eq!(found_in(contract), "services");
    let law = "第三条 本条例所称货站，是指具有装卸、保管等功能的场所。\n\n第九条 仓单是提取仓储物的凭证。\n\n第十条 保险人是指与投保人订立保险合同的公司。";
    assert_eq!(found_in(law), "仓单 货站");
    assert_eq!(found_in("| Term | Means |\n|---|---|\n| canary | a release that few users get at first |"), "canary");
}

#[test]
fn a_page_groups_what_it_gathers_and_repeats_nothing() {
    let lore = vault();
    let notes = [
        "Orders reach the depot through Kafka each minute.",
        "Kafka is a log that many services share.",
        "Kafka must never lose an event of a payment.\n\nKafka keeps each event for 7 days.",
        "Kafka keeps each event for just 7 days.\n\nKafka keeps each event for 9 days.",
    ];
    notes.iter().zip(1..).for_each(|(note, n)| _ = ingest(&lore, &lore.write(&format!("{n}.md"), note)));
    let expected = "# Kafka\n\n> Kafka is a log that many services share.\n> — 2\n\n\
        ## What it does\n\n- 3: Kafka keeps each event for 7 days.\n- 4: Kafka keeps each event for 9 days.\n\n\
        ## Rules and limits\n\n- 3: Kafka must never lose an event of a payment.\n\n\
        ## Mentions\n\n- 1: Orders reach the depot through Kafka each minute.";
    assert_eq!(lore_engine::page::prose(&page(&lore, "entities/kafka")).trim(), expected);
    let front_page = std::fs::read_to_string(lore.root.join("wiki/index.md")).unwrap();
    assert!(front_page.contains("# Main entities\n\n* [Kafka](entities/kafka.md) - Kafka is a log"), "{front_page}");
}

#[test]
fn chinese_definitions_make_entities_and_link_their_mentions() {
    let lore = vault();
    lore.write("notes/锁.md", "# 锁\n\n分布式锁（Distributed Lock，DLock）是一种跨进程的互斥机制。Redis 是基于内存的键值数据库。\n\n这是一个很常见的做法，大家都在用。关键是设置合理的过期时间。");
    lore.write("notes/订单.md", "# 订单\n\n下单时先用Redis获取分布式锁，再扣减库存。");
    ingest(&lore, "notes");
    assert_eq!(shared_pages(&lore), ["entities/redis", "entities/分布式锁"]);
    assert!(page(&lore, "sources/订单").contains("先用[[entities/redis|Redis]]获取[[entities/分布式锁|分布式锁]]，"));
    assert_eq!(lore.ok(&["wiki", "show", "dlock"])["title"], "分布式锁");
}

#[test]
fn tags_and_shared_titles_make_topics_and_a_word_is_not_taken_for_a_command() {
    let lore = vault();
    lore.write("notes/a.md", "---\ntags: [on-call]\n---\n# Working with Deploys\n\nDeploys go out on a Tuesday morning.\n\nThe `prune` command filters the rows of a table.");
    lore.write("notes/b.md", "---\ntags: [On Call]\n---\nPagers ring to prune deploys that fail during the night.");
    lore.write(
        "notes/c.md",
        "Rollbacks undo deploys within five minutes. Deploys need two approvals.\n\nFailed ones go with `prune` each morning.",
    );
    ingest(&lore, "notes");
    assert_eq!(shared_pages(&lore), ["entities/prune", "topics/deploys", "topics/on-call"]);
    let (topic, command) = (page(&lore, "topics/on-call"), page(&lore, "entities/prune"));
    assert!(topic.contains("[[sources/a|") && topic.contains("[[sources/b|"));
    assert!(command.contains("[[sources/c|") && !command.contains("[[sources/b|"));
    assert!(page(&lore, "sources/b").contains("to prune [[topics/deploys|deploys]]"));
}
