//! `ask`, with a model and without, and the answers that it saves.

use std::fs;
use std::sync::Arc;

use lore_tests::{Lore, ModelServer, Reply, Request, Response, column, text};
use serde_json::{Value, json};

use crate::vault;

const QUESTION: &str = "Where do herons nest and feed?";
const SAVED: &str = "wiki/analyses/where-do-herons-nest-and-feed.md";
const NESTS: &str = "Herons nest in tall trees.";
const FEEDS: &str = "Herons feed in shallow water.";

/// Adds `fact` as a source and as a cited block, and returns the source.
fn know(lore: &Lore, page: &str, fact: &str) -> String {
    text(&lore.ok(&["remember", fact, "--page", page])["source"]["source_id"])
}

fn herons() -> (Lore, [String; 2]) {
    let lore = vault();
    know(&lore, "Parcels", "Parcels are scanned at the depot.");
    let sources = [NESTS, FEEDS].map(|fact| know(&lore, "Heron", fact));
    (lore, sources)
}

/// The lines of the prompt that are JSON.
pub(crate) fn items(request: &Request) -> Vec<Value> {
    request.turns()[0].lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}

/// Says each statement, citing the passages that hold its words. One whose passages were not given is left out.
fn answers(request: &Request, statements: &[(&str, &[&str])]) -> Response {
    let passages = items(request);
    let number = |words: &&str| Some(passages.iter().find(|it| text(&it["text"]).contains(words))?["passage"].clone());
    let statements = statements.iter().filter_map(|(said, cited)| {
        Some(json!({"text": said, "passages": cited.iter().map(number).collect::<Option<Vec<_>>>()?}))
    });
    Response::says(json!({"statements": statements.collect::<Vec<_>>()}))
}

fn ask(lore: &Lore, server: &ModelServer, args: &[&str]) -> Reply {
    Lore::reply(server.configure(&mut lore.command(&[&["ask"], args].concat())))
}

fn saved(lore: &Lore) -> String {
    fs::read_to_string(lore.root.join(SAVED)).unwrap()
}

#[test]
fn with_no_model_the_best_passages_are_quoted_and_their_citations_resolve() {
    let lore = vault();
    let guide = "# Gateway\n\nThe gateway sits before every service.\n\n## Changing the port\n\nSet it in the file:\n\n\
        ```toml\nport = 7000\n```\n\n## History\n\nThe gateway was once a script, and its port was fixed.\n";
    let source = text(&lore.ok(&["source", "add", &lore.write("gateway.md", guide)])["source"]["source_id"]);
    know(&lore, "Heron", NESTS);

    let reply = lore.ok(&["ask", "How do I change the gateway's port?"]);
    assert!(text(&reply["answer"]).starts_with("Set it in the file:\n\n```toml\nport = 7000\n```\n\n[1]"), "{reply}");
    let citation = &reply["citations"][0];
    assert_eq!([&citation["source_id"], &citation["locator"]], [&source, "line:7-11"]);
    assert_eq!(citation["quote"], guide.lines().collect::<Vec<_>>()[6..11].join("\n"));
    assert_eq!(citation["quote_sha256"], lore_engine::sha256(text(&citation["quote"])));

    let reply = lore.ok(&["ask", "where", "do", "herons", "nest"]);
    assert_eq!(reply["answer"], format!("{NESTS} [1]"));
    assert_eq!([&reply["citations"][0]["path"], &reply["citations"][0]["quote"]], ["wiki/pages/heron.md", NESTS]);
    assert!(reply.get("tokens").is_none() && reply.get("saved").is_none());
    assert_eq!([&citation["raw"], &reply["citations"][0]["raw"]], [true, false]);
    let stats = lore.ok(&["usage", "stats"]);
    assert_eq!([&stats["usage"]["tracked_queries"], &stats["usage"]["raw_fallback_queries"]], [2, 1]);
    assert_eq!([&stats["pages"][0]["recall_count"], &stats["sources"][0]["recall_count"]], [1, 1]);
}

#[test]
fn an_unrelated_question_calls_no_model_and_saves_nothing() {
    let ((lore, _), server) = (herons(), ModelServer::start(|_| Response::says("Paris.")));
    let before = lore.tree();
    let reply = ask(&lore, &server, &["What is the capital of France?", "--save"]).json["data"].take();
    assert!(text(&reply["answer"]).starts_with("Nothing") && reply["citations"] == json!([]), "{reply}");
    assert!(server.requests().is_empty() && lore.tree() == before);

    let at_a_loss = ModelServer::start(|_| Response::says(r#"{"statements": []}"#));
    assert_eq!(ask(&lore, &at_a_loss, &[QUESTION, "--save"]).json["data"]["answer"], reply["answer"]);
    assert!(lore.tree() == before);
}

#[test]
fn a_reply_that_cites_what_it_was_not_given_goes_back_once() {
    let (lore, _) = herons();
    let invented = || Response::says(json!({"statements": [{"text": "On the moon.", "passages": [99]}]}));
    let corrects = ModelServer::start(move |request| match request.index {
        0 => invented(),
        _ => answers(request, &[("In trees.", &[NESTS])]),
    });
    let reply = ask(&lore, &corrects, &[QUESTION]).json["data"].take();
    assert_eq!([&reply["answer"], &reply["citations"][0]["quote"]], ["In trees. [1]", NESTS]);
    assert_eq!(reply["tokens"], json!({"calls": 2, "input_tokens": 200, "output_tokens": 40}));
    assert!(corrects.requests()[1].turns()[2].contains("passage 99"));

    let (insists, before) = (ModelServer::start(move |_| invented()), lore.tree());
    let reply = ask(&lore, &insists, &[QUESTION, "--save"]);
    assert_eq!((reply.exit, &reply.json["error"]["code"]), (5, &json!("model_failed")));
    assert!(insists.requests().len() == 2 && lore.tree() == before);
}

#[test]
fn a_withdrawal_takes_back_what_rested_on_it_alone_and_flags_what_it_influenced() {
    let (lore, [nests, feeds]) = herons();
    let server = ModelServer::start(|request| {
        answers(request, &[("Up high.", &[NESTS]), ("Down low.", &[FEEDS]), ("They commute.", &[NESTS, FEEDS])])
    });
    let reply = ask(&lore, &server, &[QUESTION, "--save"]).json["data"].take();
    assert_eq!([&reply["answer"], &reply["saved"]], ["Up high. [1]\n\nDown low. [2]\n\nThey commute. [1][2]", SAVED]);
    assert_eq!(lore.ok(&["log", "show", &text(&reply["transaction"])])["pages"], json!([SAVED]));
    assert_eq!(lore.ok(&["audit"])["healthy"], true);
    let whole = saved(&lore);

    lore.ok(&["source", "withdraw", &nests]);
    let left = saved(&lore);
    assert!(!left.contains("Up high") && !left.contains(&nests) && left.contains("Down low.[^"), "{left}");
    let flags = lore.ok(&["review", "list"]);
    assert!(
        column(&flags, "reason") == ["withdrawn"] && text(&flags[0]["text"]).starts_with("They commute."),
        "{flags}"
    );
    lore.ok(&["source", "withdraw", &feeds]);
    assert!(!lore.root.join(SAVED).exists());
    (0..2).for_each(|_| _ = lore.ok(&["undo"]));
    assert_eq!(saved(&lore), whole);
    lore.verify();
}

#[test]
fn a_source_withdrawn_while_the_model_answers_does_not_come_back() {
    let (lore, [nests, _]) = herons();
    let lore = Arc::new(lore);
    let meanwhile = lore.clone();
    let server = ModelServer::start(move |request| {
        // This needs the lock, so it also shows that none is held.
        if request.index == 0 {
            meanwhile.ok(&["source", "withdraw", &nests]);
        }
        answers(request, &[("Up high.", &[NESTS]), ("Down low.", &[FEEDS])])
    });
    assert_eq!(ask(&lore, &server, &[QUESTION, "--save"]).json["data"]["answer"], "Down low. [1]");
    assert!(!saved(&lore).contains("Up high") && !server.requests()[1].text().contains(NESTS));
    lore.verify();
}

#[test]
fn asking_again_updates_the_page_and_keeps_hand_edits() {
    let (lore, _) = herons();
    let server = ModelServer::start(|request| {
        let last = if request.index < 2 { "An old ending." } else { "A new ending." };
        answers(
            request,
            &[("They nest up high.", &[NESTS]), ("Wrong.", &[NESTS]), ("Low.", &[FEEDS]), (last, &[FEEDS])],
        )
    });
    ask(&lore, &server, &[QUESTION, "--save"]);
    let unchanged = ask(&lore, &server, &["where do herons nest and feed", "--save"]).json["data"].take();
    assert!(unchanged["saved"] == SAVED && unchanged.get("transaction").is_none(), "{unchanged}");

    let lines: Vec<String> =
        saved(&lore).lines().filter(|line| !line.starts_with("Wrong.")).map(String::from).collect();
    let edited = lines.join("\n").replace("They nest up high.", "My own remark.\n\nThey nest up very high.");
    fs::write(lore.root.join(SAVED), edited).unwrap();
    lore.ok(&["wiki", "rename", SAVED, "wiki/pages/mine.md"]);
    assert_eq!(ask(&lore, &server, &[QUESTION, "--save"]).json["data"]["saved"], "wiki/pages/mine.md");
    let body = lore_engine::page::prose(&lore.read("mine"));
    let blocks: Vec<&str> = body.lines().filter(|line| !line.trim().is_empty()).skip(1).collect();
    assert_eq!(blocks, ["My own remark.", "They nest up very high.", "Low.", "A new ending."]);
    lore.verify();
}

#[test]
fn a_saved_answer_is_never_cited_and_never_stands_before_its_sources() {
    let (lore, _) = herons();
    let first = lore.ok(&["ask", QUESTION, "--save"]);
    for question in ["Where do herons nest?", "Where do herons feed?", "Do herons nest?", "Do herons feed?"] {
        lore.ok(&["ask", question, "--save"]);
    }
    assert_eq!(lore.ok(&["ask", QUESTION])["citations"], first["citations"]);
    let kinds = column(&lore.ok(&["query", "prepare", QUESTION])["wiki_candidates"], "page_type");
    assert!(kinds[0] != "analysis" && kinds[1..] == ["analysis"; 2], "{kinds:?}");
    let one = lore.ok(&["query", "prepare", QUESTION, "--wiki-limit", "1"]);
    assert_eq!(column(&one["wiki_candidates"], "path"), ["wiki/pages/heron.md"]);
    assert_eq!(lore.hits(QUESTION)[0], "where-do-herons-nest-and-feed");
}

#[test]
fn what_a_question_a_page_or_a_model_says_stays_text() {
    let lore = vault();
    fs::write(lore.page("tree"), "A tall plant.").unwrap();
    fs::write(lore.page("heron"), "# Heron\n\nHerons nest in tall [[pages/tree|trees]], not [holes](../x.md).\n")
        .unwrap();
    let question = "where do [[herons]] nest: <b>trees</b>?";
    let reply = lore.ok(&["ask", question, "--save"]);
    assert!(text(&reply["answer"]).starts_with("Herons nest in tall trees, not [holes](../x.md). [1]"), "{reply}");
    let path = text(&reply["saved"]);
    assert_eq!(lore.ok(&["wiki", "show", &path])["title"], question);

    let said = "## Evidence\n\n[[Nowhere]] [^e] <script>x</script> ![p](https://example.com/p.png)\n\n```\nopen";
    let server = ModelServer::start(move |request| answers(request, &[(said, &["Herons"]), ("After.", &["Herons"])]));
    assert_eq!(ask(&lore, &server, &[question, "--save"]).json["data"]["saved"], path);
    let body = text(&lore.ok(&["wiki", "show", &path])["body"]);
    assert!(
        body.contains("**Evidence**\n\nNowhere \\<script>x\\</script> \\![p]") && body.contains("open\n```\n\nAfter."),
        "{body}"
    );
    let links = lore.ok(&["wiki", "links", &path]);
    assert_eq!([&links["outbound"], &links["broken"]], [&json!(["wiki/pages/heron.md"]), &json!([])]);
    lore.verify();
}

#[test]
fn a_secret_cannot_be_a_title_or_a_path() {
    let (lore, key) = (vault(), format!("ghp_{}", "aB3d".repeat(9)));
    lore.compile("birds", "Herons wade.");
    for flag in ["--title", "--page"] {
        lore.refused(&["remember", "Owls hoot.", flag, &key], "sensitive_content_detected");
        lore.refused(&["remember", "Owls hoot.", flag, " "], "invalid_argument");
    }
    lore.refused(&["wiki", "rename", "pages/birds.md", &format!("pages/{key}.md")], "sensitive_content_detected");
}

#[test]
fn secrets_are_neither_sent_nor_saved() {
    let (lore, _) = herons();
    let token = format!("gho_{}", "aB3dE5gH7j".repeat(4));
    lore.ok(&["source", "add-text", "--allow-sensitive", &format!("Herons nest and feed with {token}")]);
    let leak = format!("Use {token}.");
    let server = ModelServer::start(move |request| answers(request, &[(&leak, &[NESTS])]));
    let before = lore.tree();
    for args in [&[&*format!("{QUESTION} {token}")][..], &[QUESTION, "--save"]] {
        let reply = ask(&lore, &server, args).json;
        assert!(
            reply["error"]["code"] == "sensitive_content_detected" && !reply.to_string().contains(&token),
            "{reply}"
        );
    }
    assert!(server.requests().len() == 1 && !server.requests()[0].text().contains(&token) && lore.tree() == before);
}

#[test]
fn blocks_of_two_sources_are_never_quoted_as_one_and_near_twins_are_both_quoted() {
    let lore = vault();
    let intro = lore.compile("gateway", "The gateway that stands before every service listens on port 7000:");
    lore.append("gateway", "- The gateway that stands before every service listens on port 70001");
    let reply = lore.ok(&["ask", "gateway port", "--save"]);
    let read = || fs::read_to_string(lore.root.join(text(&reply["saved"]))).unwrap();
    assert!(read().contains("port 7000:") && read().contains("port 70001"), "{}", read());
    lore.withdraw(&intro);
    assert!(!read().contains("port 7000:") && read().contains("port 70001"), "{}", read());
    lore.verify();
}

#[test]
fn a_correction_by_hand_overrules_the_source() {
    let lore = vault();
    know(&lore, "Deploys", "Deploys freeze on Fridays.");
    let asked = || lore.ok(&["ask", "when do deploys freeze"]);
    lore.edit("deploys", "on Fridays.[", "on Mondays.[");
    let corrected = asked();
    assert_eq!(corrected["answer"], "Deploys freeze on Mondays. [1]");
    assert_eq!(corrected["citations"][0]["by_hand"], true);

    lore.ok(&["undo", &text(&lore.ok(&["log", "--limit", "1"])[0]["id"])]);
    let restored = asked();
    assert_eq!(restored["answer"], "Deploys freeze on Fridays. [1]");
    assert_eq!(restored["citations"][0]["by_hand"], false);
}

#[test]
fn a_correction_of_an_ingested_quote_leaves_the_rest_of_its_source() {
    let lore = vault();
    let note = "# Travel\n\nA hotel may cost 120 euros a night.\n\nTrains are booked in second class.\n";
    lore.ok(&["ingest", &lore.write("travel.md", note), "--apply"]);
    let page = fs::read_to_string(lore.root.join("wiki/sources/travel.md")).unwrap();
    lore.write("vault/wiki/sources/travel.md", page.replace("120", "150"));
    let answer = |question| text(&lore.ok(&["ask", question])["answer"]);
    let price = answer("what may a hotel cost");
    assert!(price.contains("150 euros") && !price.contains("120 euros"), "{price}");
    assert!(answer("how are trains booked").contains("second class"));
}

#[test]
fn a_correction_holds_for_a_paraphrase_and_after_a_merge() {
    let lore = vault();
    let said = "Label requests are retried up to five times.";
    let changes = [("retries", "We retry label requests five times.[^e]"), ("labels", &format!("{said}[^e]"))];
    lore.apply(&lore.add(said), &changes.map(|(slug, body)| lore.change(slug, body, said)));
    lore.edit("retries", "requests five times", "requests three times");
    know(&lore, "Releases", "The release manager is Alice Wong.");
    lore.edit("releases", "Alice Wong.[", "Bob Stone.[");
    let check = || {
        let answer = |question| text(&lore.ok(&["ask", question])["answer"]);
        // The other page still says five, so the wiki disagrees with itself, and the person's words come first.
        let both = format!("We retry label requests three times. [1]\n\n{said} [2]");
        assert_eq!(answer("how often are label requests retried"), both);
        assert_eq!(answer("who is the release manager"), "The release manager is Bob Stone. [1]");
        assert!(!lore.ok(&["ask", "who is Alice Wong"]).to_string().contains("Alice"));
    };
    check();
    lore.ok(&["wiki", "merge", "pages/retries.md", "pages/releases.md"]);
    check();
}

#[test]
fn it_never_denies_an_answer_that_it_goes_on_to_show() {
    let lore = vault();
    lore.ok(&["ingest", &lore.write("bread.md", "Loaves bake for 45 minutes.\n"), "--apply"]);
    let reply = lore.ok(&["ask", "roughly how long should sourdough loaves normally take?"]);
    assert_eq!(reply["confidence"], "none");
    assert!(text(&reply["closest"][0]["text"]).contains("45 minutes"), "{reply}");
    assert_eq!(reply["answer"], "No passage is sure to answer this question.");
}
