//! What an author made of their notes is kept: links, tags, aliases and folders.

use lore_tests::{Lore, column, text};
use serde_json::{Value, json};

use super::{broken_links, ingest, page, source_id};
use crate::vault;

fn outbound(lore: &Lore, path: &str) -> Value {
    lore.ok(&["wiki", "links", &format!("wiki/sources/{path}.md")])["outbound"].take()
}

#[test]
fn links_between_notes_lead_to_the_nearest_file_and_go_with_it() {
    let lore = vault();
    let ramp = "---\nowner: \"[[Rosa K]]\"\naliases: [Slope]\n---\nThe ramp is steep. #dock/north\n\nSee [[Budget|the sums]], \
        [the plan](../plans/May%20plan.md) and [[Ferry]].";
    lore.write("notes/beta/Ramp.md", ramp);
    lore.write("notes/people/Rosa K.md", "tags:: crew, [[night shift]]\n\nShe repaints the [[Ramp]].");
    ["alpha/Budget", "beta/Budget", "plans/May plan"]
        .iter()
        .for_each(|name| _ = lore.write(&format!("notes/{name}.md"), name));
    ingest(&lore, "notes");
    let linked = ["beta/budget", "people/rosa-k", "plans/may-plan"].map(|path| format!("wiki/sources/{path}.md"));
    assert_eq!(
        (outbound(&lore, "beta/ramp"), outbound(&lore, "people/rosa-k")),
        (json!(linked), json!(["wiki/sources/beta/ramp.md"]))
    );
    let [ramp, rosa] = ["Slope", "rosa-k"].map(|name| lore.ok(&["wiki", "show", name])["tags"].take());
    assert_eq!((ramp, rosa), (json!(["dock/north"]), json!(["crew", "night shift"])));

    ingest(&lore, &lore.write("notes/Ferry.md", "It leaves at noon."));
    assert!(page(&lore, "sources/beta/ramp").contains("- [[sources/ferry|Ferry]]"));
    lore.ok(&["source", "withdraw", &source_id(&lore, "Rosa K.md")]);
    assert!(page(&lore, "sources/beta/ramp").contains("\n- Rosa K\n") && broken_links(&lore).is_empty());
    lore.verify();
}

#[test]
fn notes_link_to_each_other_across_the_commits_of_a_large_ingest() {
    let lore = vault();
    let partner = |n: usize| 299 - n;
    (0..300)
        .for_each(|n| _ = lore.write(&format!("notes/n{n}.md"), format!("Fact {n} goes with [[n{}]].", partner(n))));
    ingest(&lore, "notes");
    for n in 0..300 {
        assert!(page(&lore, &format!("sources/n{n}")).contains(&format!("- [[sources/n{0}|n{0}]]", partner(n))), "{n}");
    }
    lore.verify();
}

#[test]
fn what_people_and_agents_write_among_the_lists_of_a_source_page_is_found() {
    let lore = vault();
    lore.write(
        "notes/quay.md",
        "# Quay\n\nBoats tie up here, as [[Tides]] allow.\n\n## North\n\nIt is deep.\n\n## South\n\nIt is dry.",
    );
    ingest(&lore, "notes");
    let written = page(&lore, "sources/quay").replace("- North\n", "- North\n- Gannets nest there\n");
    lore.write("vault/wiki/sources/quay.md", written + "\nPuffins visit in May.\n");
    for (source, body) in
        [(lore.add("Boats tie up at dusk."), "- Terns dive."), (source_id(&lore, "quay.md"), "- Skuas chase them.")]
    {
        let mut change = lore.change("any", body, "Boats tie up");
        (change["action"], change["target"]) = (json!("append"), json!({"path": "wiki/sources/quay.md"}));
        change["concept"] = json!({"body": body, "lore": change["concept"]["lore"]});
        lore.apply(&source, &[change]);
    }
    for word in ["gannets", "puffins", "terns", "skuas"] {
        assert_eq!(lore.hits(word), ["quay"], "{word}");
    }
    let passages = lore.ok(&["context", "north south"])["passages"].take();
    assert!(column(&passages, "text").iter().all(|text| !text.contains("- South")), "{passages}");
}

#[test]
fn quotes_that_share_a_footnote_are_still_cited_and_overruled_one_by_one() {
    let lore = vault();
    let names = ["alder", "birch", "cedar", "damson", "elder", "fir", "gorse", "hazel", "ivy", "juniper"];
    let lines: String = names.map(|name| format!("The {name} gate opens for carts at dawn.\n\n")).concat();
    ingest(&lore, &lore.write("gates.md", format!("# Gates\n\n{lines}")));
    let written = page(&lore, "sources/gates");
    assert_eq!(written.matches("](../../raw/").count(), 1);
    let kept: Vec<_> = written.lines().filter(|line| !line.contains("birch")).collect();
    lore.write("vault/wiki/sources/gates.md", kept.join("\n"));
    let answer = lore.ok(&["ask", "When does the cedar gate open?"]);
    assert_eq!(text(&answer["citations"][0]["locator"]), "line:7-7");
    assert!(!answer.to_string().contains("birch") && lore.hits("birch").is_empty());
}

#[test]
fn a_list_of_linked_notes_has_no_word_of_those_notes() {
    let lore = vault();
    lore.write("notes/Week.md", "See [[Offer]], and [[later/Offer]].");
    lore.write("notes/Offer.md", "# Buying the Marlow yard\n\nIt is agreed.");
    ingest(&lore, "notes");
    lore.write("notes/later/Offer.md", "It is off.");
    ingest(&lore, "notes");
    let week = page(&lore, "sources/week");
    assert!(week.contains("- [[sources/offer|Offer]]\n") && !week.contains("Marlow"), "{week}");
}

#[test]
fn a_glossary_defines_for_all_and_a_contract_for_itself() {
    let lore = vault();
    lore.write("notes/glossary.md", "# Glossary\n\n## Berth\n\nWhere one boat lies while it is loaded.");
    lore.write(
        "notes/terms.md",
        "\"Work\" means the painting of the pier.\n\nThe Work must be done before the season.",
    );
    lore.write("notes/diary.md", "A berth must be booked a week ahead.\n\nWork cannot start on a day with rain.");
    ingest(&lore, "notes");
    let (berth, work) = (page(&lore, "entities/berth"), page(&lore, "entities/work"));
    assert!(berth.contains("one boat lies") && berth.contains("booked"), "{berth}");
    assert!(work.contains("before the season") && !work.contains("rain"), "{work}");
}
