//! `context` and `source read`: which lines are served, and as what.

use std::fs;

use lore_tests::{Lore, column, text};
use serde_json::{Value, json};

use crate::vault;

fn served(lore: &Lore, question: &str) -> String {
    column(&lore.ok(&["context", "--", question])["passages"], "text").join("\n")
}

/// Everything that any command which finds gives for a question.
fn found_anywhere(lore: &Lore, question: &str) -> String {
    let commands = [&["context"][..], &["ask"], &["search"], &["query", "prepare", "--fallback", "always"]];
    let mut replies = commands.map(|command| lore.ok(&[command, &["--", question]].concat()));
    replies[3]["question"].take();
    json!(replies).to_string()
}

/// A file too long for its page to quote.
fn handbook() -> String {
    let berth =
        |n| format!("## Berth {n}\n\nBerth {n} is swept each morning, and its ropes are coiled by the day shift.\n\n");
    let ending = "## Tolls\n\n| Vessel | Toll |\n|---|---|\n| barge | 40 |\n| trawler | 75 |\n\nPilots bring:\n\n- a lamp\n- a chart\n";
    format!("# Handbook\n\n{}{ending}", (1..=80).map(berth).collect::<String>())
}

fn with_file(name: &str, words: &str) -> (Lore, String) {
    let lore = vault();
    let path = lore.write(name, words);
    lore.ok(&["ingest", &path, "--apply"]);
    let source = text(&lore.ok(&["source", "list"])[0]["source_id"]);
    (lore, source)
}

#[test]
fn a_passage_stands_alone_and_names_its_lines() {
    let (lore, source) = with_file("port/handbook.md", &handbook());
    let row = lore.ok(&["context", "toll for a trawler"])["passages"][0].take();
    assert!(text(&row["text"]).starts_with("| Vessel | Toll |") && text(&row["text"]).contains("| trawler | 75 |"));
    assert_eq!([&row["heading"], &row["file"], &row["source_id"]], ["Handbook > Tolls", "port/handbook.md", &source]);
    let read = lore.ok(&["source", "read", &source, "--lines", &text(&row["locator"])["line:".len()..]]);
    assert!(
        text(&read["text"]).contains("| trawler | 75 |") && text(&row["text"]).ends_with(&text(&read["text"])),
        "{read}"
    );
    assert_eq!([&read["file"], &read["locator"]], [&row["file"], &row["locator"]]);
    assert!(served(&lore, "who brings a chart?").contains("Pilots bring:\n\n- a lamp\n- a chart"));
}

#[test]
fn short_sections_share_a_citation_and_keep_their_headings() {
    let (lore, _) = with_file("handbook.md", &handbook());
    let passages = column(&lore.ok(&["context", "--budget", "2000", "berth ropes"])["passages"], "text");
    assert!(passages.iter().all(|passage| handbook().contains(passage)), "{passages:?}");
    assert!(passages.concat().len() > 1200 && passages.concat().contains("shift.\n\n## Berth"), "{passages:?}");
}

#[test]
fn a_list_that_a_page_quotes_is_served_once() {
    let (lore, _) = with_file("gate.md", "# Gate\n\nThe gate closes at nine.\n\n- north\n- south\n");
    assert_eq!(served(&lore, "gate").matches("- south").count(), 1);
}

#[test]
fn a_reply_fits_its_budget_and_is_mostly_text() {
    let paragraph =
        |n| format!("## Shift {n}\n\n{}\n\n", format!("Crew {n} coils the \"ropes\" and sweeps the quay. ").repeat(12));
    let (lore, _) = with_file("rota.md", &(0..60).map(paragraph).collect::<String>());
    for budget in [500, 1500, 6000, 20_000] {
        let reply = lore.run(&["context", "who coils the ropes?", "--budget", &budget.to_string()]).json;
        let (bytes, words) = (reply.to_string().len(), column(&reply["data"]["passages"], "text").concat().len());
        assert!(bytes < budget && words > 0 && reply["data"]["omitted"] != 0, "{reply}");
        assert!(budget < 1500 || 3 * words >= 2 * bytes, "{words} of {bytes}");
    }
    lore.refused(&["context", "ropes", "--budget", "20"], "invalid_argument");
}

#[test]
fn confidence_is_a_label_and_an_unsure_answer_shows_what_came_closest() {
    let (lore, _) = with_file("handbook.md", &handbook());
    let confidence = |question| text(&lore.ok(&["context", question])["confidence"]);
    assert_eq!([confidence("trawler toll"), confidence("who painted the Sistine chapel?")], ["high", "none"]);
    let unsure = lore.ok(&["ask", "is a trawler insured against winter storms abroad?"]);
    assert_eq!(unsure["citations"], json!([]));
    assert!(text(&unsure["closest"][0]["text"]).contains("| trawler | 75 |"), "{unsure}");
}

#[test]
fn withdrawal_undo_and_purge_reach_every_line_at_once() {
    let (lore, source) = with_file("handbook.md", &handbook());
    assert!(found_anywhere(&lore, "trawler").contains("| 75 |"));
    lore.ok(&["source", "withdraw", &source]);
    assert!(!found_anywhere(&lore, "trawler").contains("| 75 |"));
    lore.ok(&["undo"]);
    assert!(served(&lore, "trawler").contains("| 75 |"));
    lore.ok(&["purge", "--text-file", &lore.write("secret.txt", "trawler | 75"), "--yes"]);
    assert!(!found_anywhere(&lore, "trawler toll").contains("trawler | 75"));
    assert!(served(&lore, "barge").contains("| barge | 40 |"));
}

const GATES: &str =
    "# Gates\n\nThe north gate opens at dawn for the fishing fleet.\n\nThe south gate is rusted shut.\n";

fn edit(lore: &Lore, path: &str, change: impl FnOnce(String) -> String) {
    let path = lore.root.join(path);
    let (old, new) = (fs::read_to_string(&path).unwrap(), change(fs::read_to_string(&path).unwrap()));
    assert_ne!(old, new);
    fs::write(path, new).unwrap();
}

fn without_line(page: &str, words: &str) -> String {
    page.split_inclusive('\n').filter(|line| !line.contains(words)).collect()
}

#[test]
fn what_a_person_deleted_or_reworded_is_not_served_from_its_source() {
    let (lore, _) = with_file("gates.md", GATES);
    edit(&lore, "wiki/sources/gates.md", |page| without_line(&page, "rusted shut"));
    assert!(!found_anywhere(&lore, "is the south gate rusted?").contains("rusted shut"));
    let inactive = lore.ok(&["context", "south gate rusted", "--include-inactive"])["passages"][0].take();
    assert_eq!([&inactive["text"], &inactive["state"]], ["The south gate is rusted shut.", "replaced"]);

    // It stays out when the file is saved again with other changes.
    lore.ok(&["ingest", &lore.write("gates.md", format!("{GATES}\nThe east gate is new.\n")), "--apply"]);
    assert!(!found_anywhere(&lore, "is the south gate rusted?").contains("rusted shut"));

    edit(&lore, "wiki/sources/gates.md", |page| page.replace("opens at dawn", "opens at noon"));
    let north = served(&lore, "when does the north gate open?");
    assert!(north.contains("at noon") && !north.contains("at dawn"), "{north}");
    lore.ok(&["undo"]);
    assert!(served(&lore, "when does the north gate open?").contains("at dawn"));
}

#[test]
fn a_block_that_was_moved_to_another_page_is_still_served() {
    let (lore, _) = with_file("gates.md", GATES);
    let page = fs::read_to_string(lore.root.join("wiki/sources/gates.md")).unwrap();
    let line = page.lines().rfind(|line| line.contains("rusted shut")).unwrap();
    edit(&lore, "wiki/sources/gates.md", |page| without_line(&page, "rusted shut"));
    lore.ok(&["status"]);
    fs::write(lore.page("repairs"), format!("# Repairs\n\n{line}\n")).unwrap();
    assert_eq!(served(&lore, "is the south gate rusted?").matches("The south gate is rusted shut.").count(), 1);
}

#[test]
fn a_fact_that_was_deleted_is_served_once_it_is_said_again() {
    let lore = vault();
    for fact in ["The ferry leaves at six.", "Tickets are sold aboard."] {
        lore.ok(&["remember", fact, "--page", "Ferry"]);
    }
    edit(&lore, "wiki/pages/ferry.md", |page| without_line(&page, "at six"));
    assert!(!found_anywhere(&lore, "when does the ferry leave?").contains("at six"));
    lore.ok(&["remember", "The ferry leaves at six.", "--page", "Ferry"]);
    assert_eq!(served(&lore, "when does the ferry leave?").matches("at six").count(), 1);
}

#[test]
fn both_sides_of_a_contradiction_show_and_a_persons_fact_comes_first() {
    let (lore, _) = with_file("old.md", "# Cranes\n\nThe crane lifts 40 tonnes.\n");
    lore.ok(&["ingest", &lore.write("new.md", "# Lifting\n\nThe crane lifts 25 tonnes.\n"), "--apply"]);
    let answer = text(&lore.ok(&["ask", "how many tonnes does the crane lift?"])["answer"]);
    assert!(answer.contains("40 tonnes") && answer.contains("25 tonnes"), "{answer}");
    lore.ok(&["remember", "We let the crane lift only 20 tonnes.", "--title", "Limits"]);
    assert!(served(&lore, "how many tonnes does the crane lift?").starts_with("We let the crane lift only 20 tonnes."));
}

#[test]
fn no_character_of_a_quote_is_taken_for_markup() {
    let line = r"Match ports with `[^0-9]` or rows[1][2], [[not a link]], <T> and a \* b.";
    let (lore, _) = with_file("regex.txt", &format!("{line}\n"));
    assert_eq!(served(&lore, "match ports"), line);
    assert_eq!(lore.ok(&["ask", "match ports"])["citations"][0]["text"], line);
}

#[test]
fn an_index_that_caught_up_ranks_as_a_rebuilt_one_does() {
    let lore = vault();
    let questions = ["ropes", "who sweeps the quay?", "crew 3 ropes"];
    let all = || -> Vec<Value> {
        questions
            .iter()
            .flat_map(|question| ["context", "search"].map(|command| lore.ok(&[command, question])))
            .collect()
    };
    for round in 0..8 {
        let words =
            format!("# Rota\n\nCrew {round} coils the ropes.\n\n{}\n", "It sweeps the quay. ".repeat(1 + round % 3));
        lore.ok(&["ingest", &lore.write(&format!("rota{}.md", round % 5), words), "--apply"]);
        if round % 4 == 2 {
            lore.ok(&["undo"]);
        }
        all();
    }
    let caught_up = all();
    lore.ok(&["rebuild"]);
    assert_eq!(all(), caught_up);
}

#[test]
fn source_read_gives_any_lines_and_opens_a_citation_of_an_old_snapshot() {
    let (lore, source) = with_file("gates.md", GATES);
    let uri = text(&lore.ok(&["ask", "is the south gate rusted?"])["citations"][0]["uri"]);
    assert_eq!(lore.ok(&["source", "read", &source])["text"], GATES.trim_end());
    lore.ok(&["ingest", &lore.write("gates.md", "# Gates\n\nAll are open.\n"), "--apply"]);
    assert_eq!(text(&lore.ok(&["source", "read", &uri])["text"]).trim_end(), "The south gate is rusted shut.");
    assert_eq!(lore.ok(&["source", "read", &source, "--lines", "3-99"])["locator"], "line:3-3");
    for lines in ["9-12", "3-1", "0", "x"] {
        lore.refused(&["source", "read", &source, "--lines", lines], "invalid_argument");
    }
    lore.refused(&["source", "read", "lore://nothing"], "source_not_found");
}

#[test]
fn overruled_words_reach_no_reply_through_a_description_a_topic_or_a_neighbour() {
    let note = "---\ntags: [office]\n---\n# Handbook\n\nVisitors park on level three.\n\n## Bills\n\nInvoices are paid monthly.\n";
    let (lore, _) = with_file("h.md", note);
    let page = lore.root.join("wiki/sources/h.md");
    let kept: Vec<_> = fs::read_to_string(&page)
        .unwrap()
        .lines()
        .filter(|line| !line.starts_with("> Visitors"))
        .map(String::from)
        .collect();
    fs::write(&page, kept.join("\n")).unwrap();
    assert!(!found_anywhere(&lore, "office handbook").contains("level three"));
    assert_eq!((served(&lore, "visitors park"), lore.hits("visitors park").len()), (String::new(), 0));
}

#[test]
fn a_deleted_line_does_not_eat_into_a_longer_one_of_the_next_snapshot() {
    let (lore, _) = with_file("p.md", "# Proxy\n\nIt is old.\n\nThe proxy listens on port 80\n");
    let page = lore.root.join("wiki/sources/p.md");
    let kept: Vec<_> = fs::read_to_string(&page)
        .unwrap()
        .lines()
        .filter(|line| !line.starts_with("> The proxy"))
        .map(String::from)
        .collect();
    fs::write(&page, kept.join("\n")).unwrap();
    lore.ok(&[
        "ingest",
        &lore.write("p.md", "# Proxy\n\nIt is old.\n\nThe proxy listens on port 8080 since March.\n"),
        "--apply",
    ]);
    assert!(served(&lore, "proxy port").contains("The proxy listens on port 8080 since March."));
}

#[test]
fn a_comment_is_in_no_quote_and_stops_no_ingest() {
    let (lore, _) = with_file("t.md", "Tanks are cleaned on Mondays. <!-- salary -->\n\n<!--\n注释-->正文\n");
    assert!(!found_anywhere(&lore, "when are tanks cleaned?").contains("salary"));
}

#[test]
fn lines_that_only_look_like_markup_are_found() {
    let odd =
        ["Max axolotl retries ........ 5", "[ERROR]: /var/log/wombat.log", "<Replace this with your narwhal token>"];
    let lore = vault();
    let long = format!("## {} quokka", "Very ".repeat(30));
    let note =
        format!("---\ntitle: Manual\n---\n# Zebrafish\n\nFeed them.\n\n{}\n\n{long}\n\nEnd.\n", odd.join("\n\n"));
    lore.ok(&["source", "add", &lore.write("m.md", note)]);
    for (word, line) in
        ["axolotl", "wombat", "narwhal"].into_iter().zip(odd).chain([("zebrafish", "Feed them."), ("quokka", "quokka")])
    {
        assert!(served(&lore, word).contains(line), "{word}");
    }
}

#[test]
fn quoted_code_is_served_once_from_its_own_first_line() {
    let code: String = (0..6).map(|n| format!("fn tide_{n}() {{\n    rise({n});\n}}\n\n")).collect();
    let (lore, _) = with_file("tides.rs", &code);
    let asked = lore.ok(&["ask", "tide_3"]);
    assert_eq!(text(&asked["answer"]).matches("rise(3)").count(), 1, "{asked}");
    for citation in asked["citations"].as_array().unwrap() {
        assert_eq!(text(&citation["quote"]).trim(), text(&citation["text"]).trim());
    }
}
