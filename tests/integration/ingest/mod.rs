//! The main job.

mod by_model;
mod notes;
mod plan;
mod subjects;
mod weaving;

use std::fs;

use lore_tests::{Lore, column, text};
use serde_json::{Value, json};

use crate::{bare, vault};

const GUIDE: &str = "# Gateway\n\nThe gateway is the [front door](other.md) of the [[Depot|depot]].[^1]\n\n## Ports\n\n\
    It listens on port 7000:\n\n```sh\ngateway --port 7000\n```\n\n## Logs\n\nLogs rotate <script>daily</script>.\n\n[^1]: Mostly.\n";

fn ingest(lore: &Lore, input: &str) -> Value {
    lore.ok(&["ingest", input, "--apply"])
}

fn counts(reply: &Value) -> [u64; 4] {
    ["sources", "unchanged", "pages_created", "pages_updated"].map(|key| reply[key].as_u64().unwrap())
}

/// `path` is within `wiki/`, and has no extension.
#[track_caller]
fn page(lore: &Lore, path: &str) -> String {
    fs::read_to_string(lore.root.join(format!("wiki/{path}.md"))).unwrap()
}

fn prose(lore: &Lore, name: &str) -> String {
    lore_engine::page::prose(&page(lore, &format!("sources/{name}"))).trim().to_owned()
}

/// The paths, in the same form, of the pages that are not a source's own.
fn shared_pages(lore: &Lore) -> Vec<String> {
    let paths = column(&lore.ok(&["wiki", "list"]), "path").into_iter();
    paths
        .map(|path| path["wiki/".len()..path.len() - 3].to_owned())
        .filter(|path| !path.starts_with("sources/"))
        .collect()
}

fn source_id(lore: &Lore, name: &str) -> String {
    let sources = lore.ok(&["source", "list"]);
    text(&sources.as_array().unwrap().iter().find(|source| source["title"] == name).unwrap()["source_id"])
}

fn broken_links(lore: &Lore) -> Vec<Value> {
    let findings = lore.ok(&["lint"])["findings"].take();
    findings.as_array().unwrap().iter().filter(|finding| finding["code"] == "broken_link").cloned().collect()
}

#[test]
fn a_file_becomes_a_page_of_cited_quotes_in_a_vault_made_for_it() {
    let lore = bare();
    lore.write("guide.md", GUIDE);
    assert_eq!(counts(&ingest(&lore, "guide.md")), [1, 0, 1, 0]);
    let expected = "# Gateway\n\n> The gateway is the front door of the depot.\n\n## Outline\n\n- Ports\n- Logs\n\n## Key passages\n\n\
        ### Ports\n\n> It listens on port 7000:\n\n```sh\ngateway --port 7000\n```\n\n\n\n### Logs\n\n> Logs rotate \\<script\\>daily\\</script\\>.\n\n\
        ## Linked notes\n\n- Depot";
    assert_eq!(prose(&lore, "guide"), expected);
    let blame = lore.ok(&["wiki", "blame", "wiki/sources/guide.md"]);
    let quoted = blame.as_array().unwrap().iter().filter(|block| text(&block["text"]).starts_with(['>', '`']));
    assert_eq!(
        quoted.map(|block| text(&block["evidence"][0]["locator"])).collect::<Vec<_>>(),
        ["line:3-3", "line:7-7", "line:9-11", "line:15-15"]
    );
    assert_eq!(lore.ok(&["audit"])["warnings"], 0);
}

#[test]
fn the_manual_ingests_whole_and_answers_a_question() {
    let (lore, docs) = (bare(), concat!(env!("CARGO_MANIFEST_DIR"), "/../docs"));
    let reply = ingest(&lore, docs);
    assert_eq!(
        reply["sources"],
        fs::read_dir(docs).unwrap().filter(|file| file.as_ref().unwrap().path().extension().unwrap() == "md").count()
    );
    assert!(lore.hits("frame checksum segment").contains(&"format".into()));
    assert_eq!(lore.ok(&["validate"])["warnings"], 0);
}

#[test]
fn without_apply_it_shows_the_diff_and_stores_nothing() {
    let lore = vault();
    lore.write("guide.md", GUIDE);
    let before = lore.tree();
    let reply = lore.ok(&["ingest", "guide.md"]);
    assert!(text(&reply["diff"]).contains("+# Gateway") && reply["pages_created"] == 1 && lore.tree() == before);
}

#[test]
fn files_with_like_names_get_a_page_each_and_a_second_run_changes_nothing() {
    let lore = vault();
    let names = [
        "api/README.md",
        "web/README.md",
        "x_y.md",
        "x-y.md",
        "Plan.md",
        "plan.txt",
        "index.md",
        "缓存.md",
        "main.rs",
        "Dockerfile",
    ];
    names.iter().for_each(|name| _ = lore.write(&format!("notes/{name}"), format!("About {name} here.\n")));
    assert_eq!(counts(&ingest(&lore, "notes")), [10, 0, 10, 0]);
    let stems = "api/readme dockerfile index-page main-rs notes/plan notes/x-y plan web/readme x-y 缓存";
    assert_eq!(
        column(&lore.ok(&["wiki", "list"]), "path"),
        stems.split(' ').map(|stem| format!("wiki/sources/{stem}.md")).collect::<Vec<_>>()
    );
    let before = lore.tree();
    let again = ingest(&lore, "notes");
    assert!(counts(&again) == [10, 10, 0, 0] && again["transaction"].is_null() && lore.tree() == before);
    assert_eq!(
        [ingest(&lore, "notes/*.md")["sources"].take(), ingest(&lore, "notes/**/README.*")["sources"].take()],
        [5, 2]
    );
}

#[test]
fn it_goes_on_past_bad_files_and_lists_each_with_its_reason() {
    let lore = vault();
    let secret = format!("AKIA{}", "A1".repeat(8));
    let files: [(&str, &[u8]); 8] = [
        ("good.md", b"Herons wade."),
        ("leak.md", secret.as_bytes()),
        ("blank.md", b" \n"),
        ("a.png", b"\x89PNG\r\n\x1a\n\0\0\0\r"),
        ("b.SVG", b"<svg><text>A drawing of a heron.</text></svg>"),
        (".loreignore", b"private/\n"),
        ("private/p.md", b"Magpies."),
        ("huge.txt", b""),
    ];
    files.iter().for_each(|(name, bytes)| _ = lore.write(&format!("notes/{name}"), bytes));
    fs::File::options().write(true).open(lore.home.join("notes/huge.txt")).unwrap().set_len(101 << 20).unwrap();
    let reply = lore.run(&["ingest", "notes", "gone.md", "notes/*.none", "--apply"]);
    let data = &reply.json["data"];
    let reasons = |list| {
        column(&data[list], "input")
            .iter()
            .zip(column(&data[list], "reason"))
            .map(|(input, reason)| format!("{input}: {reason}\n"))
            .collect::<String>()
    };
    assert_eq!((reply.exit, counts(data)), (5, [1, 0, 1, 0]));
    for expected in
        ["a.png: it is not text", "b.SVG: it is an image", "blank.md: it is empty", "private: ignored by `private/`"]
    {
        assert!(reasons("skipped").contains(expected), "{data}");
    }
    for expected in ["gone.md does not exist", "no file matches", "aws_access_key on line 1", "limit of 100 MiB"] {
        assert!(reasons("failed").contains(expected), "{data}");
    }
    assert!(!reply.json.to_string().contains(&secret));
}

#[test]
fn a_page_follows_its_file_and_keeps_what_others_did_to_it() {
    let lore = vault();
    lore.write("guide.md", GUIDE);
    ingest(&lore, "guide.md");
    let page = lore.root.join("wiki/sources/guide.md");
    let edited = fs::read_to_string(&page)
        .unwrap()
        .replace("### Logs", "Ask the on-call first.\n\n### Logs")
        .replace("> The gateway is the front door", "> Our gateway is the front door");
    fs::write(&page, edited).unwrap();
    lore.ok(&["wiki", "rename", "wiki/sources/guide.md", "wiki/sources/gateway.md"]);
    for (port, gone) in [("7001", "7000"), ("7002", "7001"), ("7000", "7002")] {
        lore.write("guide.md", GUIDE.replace("7000", port).replace("## Ports", &format!("Since {port}.\n\n## Ports")));
        assert_eq!(counts(&ingest(&lore, "guide.md")), [1, 0, 0, 1]);
        let now = prose(&lore, "gateway");
        assert!(now.contains(&format!("--port {port}")) && !now.contains(gone), "{now}");
        assert!(
            now.contains("Ask the on-call first.") && now.contains("> Our gateway") && !now.contains("> The gateway"),
            "{now}"
        );
    }
    let latest = lore.ok(&["wiki", "blame", "wiki/sources/gateway.md"]);
    let latest = latest.as_array().unwrap().iter().find(|block| text(&block["text"]).contains("Logs rotate")).unwrap();
    assert_eq!(column(&latest["evidence"], "locator"), ["line:17-17"]);
    assert_eq!(lore.ok(&["review", "list"]), json!([]));
}

#[test]
fn an_interrupted_ingest_resumes() {
    let lore = vault();
    (0..300).for_each(|n| _ = lore.write(&format!("notes/{n}.md"), format!("Fact {n}.")));
    let mut child = lore.command(&["ingest", "notes", "--apply"]).stdout(std::process::Stdio::null()).spawn().unwrap();
    while !lore.root.join("wiki/sources").exists() && child.try_wait().unwrap().is_none() {
        std::thread::yield_now();
    }
    child.kill().and_then(|()| child.wait()).unwrap();
    let [sources, unchanged, created, _] = counts(&ingest(&lore, "notes"));
    assert!(sources == 300 && unchanged > 0 && unchanged + created == 300);
    assert_eq!(lore.ok(&["status"])["wiki_pages"], 300);
    lore.verify();
}

#[test]
fn odd_and_deeply_nested_markdown_still_gives_a_page() {
    let lore = vault();
    let odd = [
        "> ".repeat(20_000) + "deep",
        (0..300).map(|depth| format!("{}- item\n", "  ".repeat(depth))).collect(),
        "[".repeat(20_000) + "word" + &"](x)".repeat(20_000),
        "*a ".repeat(20_000),
        "# Only a heading".into(),
        "---\ntitle: Only front matter\n---\n".into(),
        "```\nunclosed [^x]".into(),
        "<div>\n\n<!-- open\n\ntext".into(),
        "é".repeat(5000),
        "a\rb\n- c\r\n\t- d [e](f\n".into(),
        "## Evidence\n\n- [x, line 1](lore://source/a/snapshot/b#line:1-1)\n".into(),
        "!!!\n\n???".into(),
    ];
    odd.iter().enumerate().for_each(|(n, text)| _ = lore.write(&format!("notes/{n}.md"), text));
    assert_eq!(ingest(&lore, "notes")["pages_created"], odd.len());
    assert_eq!(lore.ok(&["audit"])["validation"]["warnings"], 0);
}

#[test]
fn a_note_of_only_properties_or_with_terminal_codes_reads_well() {
    let lore = vault();
    lore.write("notes/Film.md", "---\ndirector: [\"[[Scott]]\"]\nyear: 1982\n---\n![[Films.base]]\n");
    lore.write("notes/run.md", "It printed \u{1b}[32mgreen\u{1b}[0m and a stray\0byte in the end.\n");
    ingest(&lore, "notes");
    assert_eq!(prose(&lore, "film"), "# Film\n\n> - director: Scott\n> - year: 1982\n\n## Linked notes\n\n- Scott");
    assert!(prose(&lore, "run").contains("> It printed green and a stray"));
}

#[test]
fn an_address_follows_its_file_unless_a_person_mended_it() {
    let lore = vault();
    let write = |host: &str, more: &str| {
        let note = format!(
            "# Brokers\n\nKafka is a log that [many services](https://{host}.example) share. Kafka keeps each event for a week.\n{more}"
        );
        ingest(&lore, &lore.write("notes/a.md", note))
    };
    write("old", "");
    write("new", "");
    let (source, entity) = (page(&lore, "sources/a"), page(&lore, "entities/kafka"));
    assert!(source.contains("new.example") && !format!("{source}{entity}").contains("old.example"), "{entity}");
    lore.write("vault/wiki/sources/a.md", source.replace("new.example", "mended.example"));
    write("new", "\nIt keeps records for a week.\n");
    assert!(["mended.example", "for a week"].iter().all(|words| page(&lore, "sources/a").contains(words)));
}

#[test]
fn no_part_of_a_private_key_that_was_let_in_is_quoted() {
    let (lore, line) = (vault(), "heron/bW9yZSBvZiB0aGUga2V5IGhlcmU/nest.");
    let [begin, end] = ["BEGIN", "END"].map(|word| format!("-----{word} RSA PRIVATE KEY-----"));
    let note = format!("The heron nest has a key.\n\n{begin}\nProc-Type: 4,ENCRYPTED\n\n{line}\n\n{end}\n");
    lore.ok(&["ingest", &lore.write("key.md", note), "--apply", "--allow-sensitive"]);
    let said = page(&lore, "sources/key") + &lore.ok(&["ask", "heron nest"]).to_string();
    assert!(said.contains("has a key") && !said.contains("bW9yZSBv"), "{said}");
}

#[test]
fn a_file_that_left_its_folder_is_listed_until_it_is_withdrawn() {
    let lore = vault();
    for (path, fact) in [("notes/office", "The door code is 4411."), ("notes/shed", "Rakes."), ("other/hut", "Hoes.")] {
        lore.write(&format!("{path}.md"), format!("# A note\n\n{fact}\n"));
    }
    lore.ok(&["ingest", "notes", "other", "--apply"]);
    fs::rename(lore.home.join("notes/shed.md"), lore.home.join("notes/barn.md")).unwrap();
    ["notes/office.md", "other/hut.md"].iter().for_each(|path| fs::remove_file(lore.home.join(path)).unwrap());

    let missing = lore.ok(&["ingest", "notes"])["missing"].take();
    assert!(matches!(&column(&missing, "input")[..], [path] if path.ends_with("office.md")), "{missing}");
    let id = text(&missing[0]["source_id"]);
    let by_name = lore.refused(&["source", "withdraw", "notes/office.md"], "source_not_found");
    assert!(text(&by_name["message"]).contains(&id), "{by_name}");
    lore.ok(&["source", "withdraw", &id]);
    assert_eq!(ingest(&lore, "notes")["missing"], json!([]));
}

#[test]
fn of_two_like_paragraphs_the_first_is_always_quoted() {
    let (lore, mut dice) = (vault(), lore_tests::Dice::new(1));
    let paragraph = |_| (0..16).map(|_| format!("word{} ", dice.below(90))).collect::<String>();
    let paragraphs: Vec<String> = (0..16).map(paragraph).collect();
    let sections = |name: &str| -> String {
        paragraphs.iter().enumerate().map(|(n, words)| format!("## {name} {n}\n\nThey say {words}here.\n\n")).collect()
    };
    lore.write("twice.md", format!("# Twice\n\n{}{}", sections("First"), sections("Later")));
    lore.ok(&["ingest", "twice.md", "--apply"]);
    let page = fs::read_to_string(lore.root.join("wiki/sources/twice.md")).unwrap();
    assert_eq!(["# First", "# Later"].map(|heading| page.matches(heading).count()), [16, 0], "{page}");
}
