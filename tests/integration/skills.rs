//! Follows each Skill as an agent would, and runs every command that it shows, in order, through a shell.
#![cfg(unix)]

use std::cell::Cell;
use std::collections::{BTreeMap, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};

use lore_tests::{Lore, Reply, column, page_path, text, tree};
use serde_json::{Value, json};

use crate::bare;

type Walk = fn(&mut Reader);

/// Each page of the Skills, and what follows it. A page that is not here fails the test.
const WALKS: [(&str, Walk); 5] = [
    ("lore-capture/SKILL.md", capture),
    ("lore-capture/references/policy.md", policy),
    ("lore-compile/SKILL.md", compile),
    ("lore-maintain/SKILL.md", maintain),
    ("lore-query/SKILL.md", query),
];

fn skills_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../skills")
}

fn inline_code(line: &str) -> impl Iterator<Item = &str> {
    line.split('`').skip(1).step_by(2)
}

/// One script for each `lore` command, with its heredoc and the lines that lead up to it.
fn scripts(page: &str) -> VecDeque<String> {
    let (mut scripts, mut script, mut fenced, mut lines) = (VecDeque::new(), String::new(), false, page.lines());
    while let Some(line) = lines.next() {
        if line.trim_start().starts_with("```") {
            assert_eq!(script, "", "a code block does not end in a lore command");
            fenced = !fenced;
        } else if !fenced {
            scripts.extend(inline_code(line).filter(|code| code.starts_with("lore ")).map(String::from));
        } else {
            script += &format!("{line}\n");
            if let Some((_, mark)) = line.split_once("<<") {
                assert_eq!(mark, "'LORE_END'", "a heredoc must be quoted");
                script.extend(lines.by_ref().take_while(|line| *line != "LORE_END").map(|line| format!("{line}\n")));
                script += "LORE_END\n";
            }
            if line.starts_with("lore ") {
                scripts.push_back(std::mem::take(&mut script));
            }
        }
    }
    scripts
}

/// An agent in a project's folder, far from the vault, with one page of a Skill open.
struct Reader {
    lore: Lore,
    unread: VecDeque<String>,
    values: BTreeMap<&'static str, String>,
    /// The `--help` of each command that was run.
    help: String,
    /// Of the replies since this was last taken.
    bytes: Cell<usize>,
}

impl Reader {
    fn new(page: &str) -> Self {
        let mut lore = bare();
        lore.root = lore.home.join(".lore");
        ["bin", "project"].iter().for_each(|folder| fs::create_dir(lore.home.join(folder)).unwrap());
        std::os::unix::fs::symlink(lore.plain().get_program(), lore.home.join("bin/lore")).unwrap();
        Self { lore, unread: scripts(page), values: BTreeMap::new(), help: String::new(), bytes: Cell::new(0) }
    }

    fn fill(&mut self, placeholder: &'static str, value: &Value) {
        self.values.insert(placeholder, text(value));
    }

    /// Runs the next command, which must be `name`, and gives its script and its reply.
    #[track_caller]
    fn step(&mut self, name: &str) -> (String, Value) {
        let script = self.unread.pop_front().unwrap_or_else(|| panic!("the Skill does not show `{name}`"));
        let command = script.split("lore --json ").nth(1).unwrap_or_default().trim_start_matches("--max-bytes ");
        assert!(
            command.trim_start_matches(|c: char| c.is_ascii_digit() || c == ' ').starts_with(name),
            "expected `{name}`, but the Skill shows\n{script}"
        );
        let help = self.lore.plain().args(name.split(' ')).arg("--help").output().unwrap();
        self.help += &String::from_utf8_lossy(&help.stdout);
        let data = self.ok(&script);
        (script, data)
    }

    #[track_caller]
    fn next(&mut self, name: &str) -> Value {
        self.step(name).1
    }

    fn run(&self, script: &str) -> Reply {
        let unknown = script.split('<').skip(1).filter_map(|rest| Some(rest.split_once('>')?.0));
        let unknown: Vec<_> = unknown.filter(|name| !self.values.contains_key(name)).collect();
        assert!(unknown.is_empty(), "nothing fills {unknown:?}");
        let filled = self.values.iter().fold(script.to_owned(), |script, (name, value)| {
            script.replace(&format!("<{name}>"), &value.replace('\'', r"'\''"))
        });
        let mut shell = self.lore.sealed("sh");
        shell.current_dir(self.lore.home.join("project"));
        Lore::reply(shell.arg("-c").arg(format!("PATH=\"$HOME/bin:$PATH\"\n{filled}")))
    }

    #[track_caller]
    fn ok(&self, script: &str) -> Value {
        let Reply { exit, mut json } = self.run(script);
        assert_eq!(exit, 0, "{script}\n{json}");
        self.bytes.set(self.bytes.get() + json.to_string().len());
        json["data"].take()
    }

    /// Submits the Skill's Change Set, which must be taken and must change nothing yet.
    #[track_caller]
    fn submit(&mut self, shown_in_diff: &str) -> String {
        let before = self.lore.pages();
        let (script, reply) = self.step("compile submit");
        assert_eq!(reply["validation"]["errors"], json!([]));
        assert!(text(&reply["diff"]).contains(shown_in_diff), "{reply}");
        assert!(self.lore.pages() == before);
        script
    }
}

fn follow(path: &str) {
    let page = fs::read_to_string(skills_folder().join(path)).unwrap();
    let mut reader = Reader::new(&page);
    WALKS.iter().find(|(walked, _)| *walked == path).unwrap().1(&mut reader);
    assert!(reader.unread.is_empty(), "{path} shows commands that were not run: {:#?}", reader.unread);
    for flag in page.lines().flat_map(inline_code).filter(|code| code.starts_with("--")) {
        assert!(reader.help.contains(flag), "{path} names {flag}, which none of its commands has");
    }
    reader.lore.verify();
}

#[test]
fn every_command_that_a_skill_shows_works() {
    let mut pages: Vec<_> = tree(&skills_folder(), &["."]).into_keys().map(|path| path[2..].to_owned()).collect();
    pages.retain(|path| path.starts_with("lore-") && path.ends_with(".md"));
    assert_eq!(pages, WALKS.map(|(path, _)| path));
    std::thread::scope(|scope| pages.iter().for_each(|path| _ = scope.spawn(|| follow(path))));
}

#[test]
fn each_skill_describes_itself_to_codex() {
    for name in WALKS.iter().filter_map(|(path, _)| path.strip_suffix("/SKILL.md")) {
        let yaml = fs::read_to_string(skills_folder().join(name).join("agents/openai.yaml")).unwrap();
        let interface = &lore_engine::yaml::parse::<Value>(&yaml).unwrap()["interface"];
        assert!(text(&interface["display_name"]).starts_with("Lore"));
        assert!((25..=64).contains(&text(&interface["short_description"]).chars().count()), "{name}");
        assert!(text(&interface["default_prompt"]).contains(&format!("${name} ")));
    }
}

fn compile(reader: &mut Reader) {
    let words = "# Label service\n\nLabel requests time out after 30 seconds.\nThey are retried up to five times.\n";
    let filler: String = (0..400).map(|n| format!("Line {n} of a very long appendix.\n")).collect();
    reader.lore.write("project/the team's $HOME.md", format!("{words}\n{filler}"));
    reader.fill("input", &json!("the team's $HOME.md"));
    assert_eq!(reader.next("ingest")["sources"], 1);
    assert_eq!(reader.next("refresh")["unchanged"], 1);
    reader.lore.compile("label-service", "# Label printing\n\nThe label service prints labels.");
    reader.bytes.take();
    let (prepare, first) = reader.step("compile prepare");
    assert!(text(&first["packet"]["input"]["content"]).starts_with(words));
    assert!(column(&first["packet"]["candidates"], "path").contains(&page_path("label-service")));
    assert_eq!(first["packet"]["input"]["part"]["count"], 2);
    reader.fill("run_id", &first["run"]["run_id"]);

    let refused = reader.ok(&reader.unread[0].replace("retried up to five", "retried up to six"));
    assert!(refused["validation"]["errors"].to_string().contains("five times"), "{refused}");
    reader.submit("|Label service]] retries");
    reader.next("apply");
    let page = reader.lore.body("label-service");
    assert!(page.contains("prints labels") && page.contains("## Failures\n\nA request times out"), "{page}");
    assert!(reader.bytes.take() <= 25_000);

    let second = reader.ok(&prepare);
    assert_eq!(second["packet"]["input"]["part"]["index"], 2);
    reader.fill("run_id", &second["run"]["run_id"]);
    assert_eq!(reader.next("compile cancel")["status"], "cancelled");
}

fn query(reader: &mut Reader) {
    reader.lore.ok(&["init"]);
    reader.lore.ok(&["remember", "The client retries five times.", "--page", "retries"]);
    reader.fill("question", &json!("-what's the client's number of retries?"));
    reader.fill("project", &json!("project"));
    let passage = reader.next("context")["passages"][0].take();
    assert_eq!(passage["text"], "The client retries five times.");
    assert_eq!([&passage["path"], &passage["state"]], [&json!(page_path("retries")), &Value::Null]);
    reader.fill("source_id", &passage["source_id"]);
    reader.fill("first-last", &json!("1-20"));
    assert!(text(&reader.next("source read")["text"]).contains("five times"));
    reader.fill("path", &passage["path"]);
    assert!(text(&reader.next("wiki show")["body"]).contains("five times"));
    assert_eq!(column(&reader.next("brief")["facts"], "text"), ["The client retries five times."]);
    reader.fill("date", &json!("2999-01-01"));
    assert!(text(&reader.next("ask")["answer"]).contains("five times"));
}

/// The script that proposes the Skill's example lesson.
fn example_draft() -> String {
    let page = fs::read_to_string(skills_folder().join("lore-capture/SKILL.md")).unwrap();
    scripts(&page).into_iter().find(|script| script.contains("capture lesson")).unwrap()
}

fn capture(reader: &mut Reader) {
    reader.lore.ok(&["init"]);
    let fact = "The label service's host is in $LABELS, as `env` and $(env) show.";
    reader.fill("subject", &json!("Label service"));
    reader.fill("project", &json!("project"));
    reader.fill("fact", &json!(fact));
    let remembered = reader.next("remember");
    assert!(reader.lore.body("label-service").contains(fact) && reader.bytes.take() <= 2000);
    reader.fill("source_id", &remembered["source"]["source_id"]);
    reader.fill("fact", &json!("The label service's host is in $HOST."));
    assert_eq!(reader.next("remember")["project"], "project");
    assert!(!reader.lore.body("label-service").contains(fact));

    reader.lore.git(&["init", "-q", "project"]);
    reader.lore.git(&["-C", "project", "commit", "-q", "--allow-empty", "-m", "Start"]);
    reader.lore.write("project/src/labels.rs", "fn retry_with_key() {}\n");
    reader.lore.git(&["-C", "project", "add", "."]);
    reader.lore.git(&["-C", "project", "commit", "-q", "-m", "Send a key"]);
    reader.fill("lesson", &json!("The carrier can finish a request after our timeout, so send an idempotency key."));
    reader.bytes.take();
    let learned = reader.next("capture lesson");
    assert!(learned["outcome"] == "waiting" && reader.bytes.take() <= 2000, "{learned}");
    let check = reader.next("capture check");
    assert_eq!([&check["should_review"], &check["eligible_paths"]], [&json!(true), &json!(["src/labels.rs"])]);

    assert_eq!(column(&reader.next("inbox list"), "status"), ["pending"]);
    let found = |flags: &[&str]| reader.lore.ok(&[&["context", "idempotency"], flags].concat())["passages"][0].clone();
    assert!(found(&[]).is_null() && found(&["--include-inactive", "--project", "other"]).is_null());
    assert_eq!(found(&["--include-inactive"])["state"], "unreviewed");
    reader.fill("candidate_id", &learned["candidate_id"]);
    assert_eq!(reader.next("inbox accept")["outcome"], "kept");
    assert_eq!(reader.lore.ok(&["context", "idempotency"])["passages"][0]["project"], "project");

    reader.fill("lesson", &json!("Parcels need a key too."));
    let doubtful = reader.ok(&example_draft().replace(" -- ", " --question 'Every carrier?' -- "));
    assert_eq!(doubtful["outcome"], "ask");
    reader.fill("candidate_id", &doubtful["candidate_id"]);
    reader.fill("reason", &json!("It's only one carrier"));
    assert_eq!(reader.next("inbox reject")["status"], "rejected");
    assert_eq!(reader.ok(&example_draft().replace(" -- ", " --accept -- "))["outcome"], "known");
}

fn policy(reader: &mut Reader) {
    reader.lore.ok(&["init"]);
    let before = reader.next("capture policy show");
    reader.fill("sha256", &before["sha256"]);
    reader.fill("policy_file", &json!(reader.lore.home.join("policy.yaml")));
    assert_eq!(reader.next("capture policy validate")["valid"], true);
    let (apply, after) = reader.step("capture policy apply");
    let rules = column(&after["policy"]["rules"], "id");
    assert_eq!(rules[..rules.len() - 1], column(&before["policy"]["rules"], "id"));
    assert_eq!(reader.run(&apply).json["error"]["code"], "conflict");

    for (lesson, outcome) in [("The carrier is slow.", "kept"), ("The Payroll service is slow.", "excluded")] {
        reader.fill("lesson", &json!(lesson));
        assert_eq!(reader.ok(&example_draft())["outcome"], outcome);
    }
}

fn maintain(reader: &mut Reader) {
    reader.lore.ok(&["init"]);
    let first = reader.lore.compile("retries", "The client retries five times, with backoff.\n\nRequests last 30 s.");
    let write = |slug, body| reader.lore.compile(slug, body);
    write("retries", "The client retries five times, with jittered backoff.\n\nRequests last 30 s.");
    let other = write("queues", "The queue holds nine jobs at most.");
    write("queues", "The queue holds nine small jobs at most.");
    reader.lore.withdraw(&other);

    reader.fill("path", &json!(page_path("retries")));
    reader.fill("source", &reader.lore.ok(&["source", "show", &first.source])["source"]["title"]);
    let (before, preview) = (reader.lore.pages(), reader.next("source withdraw"));
    assert_eq!(preview["changed_pages"], json!({"count": 1, "first": [page_path("retries")]}));
    assert!(reader.lore.pages() == before);
    reader.fill("source_id", &preview["source_id"]);
    reader.next("source withdraw");
    assert!(reader.bytes.take() <= 6000);
    assert!(!reader.lore.body("retries").contains("30 s"));

    assert_eq!(column(&reader.next("review list"), "path"), ["queues", "retries"].map(page_path));
    let prepared = reader.next("compile prepare");
    assert_eq!(column(&prepared["packet"]["review"]["flags"], "reason"), ["withdrawn"]);
    reader.fill("run_id", &prepared["run"]["run_id"]);
    reader.fill("content_sha256", &prepared["packet"]["candidates"][0]["content_sha256"]);
    reader.submit("+Retries use jittered backoff.");
    reader.next("apply");
    reader.fill("path", &json!(page_path("queues")));
    reader.next("review resolve");
    assert_eq!(reader.lore.ok(&["review", "list"]), json!([]));

    reader.lore.compile("mistake", "This page is a mistake.");
    let log = reader.next("log");
    reader.fill("id", &log[0]["id"]);
    reader.next("undo");
    assert!(reader.lore.page("mistake").exists());
    reader.next("undo");
    assert!(!reader.lore.page("mistake").exists());

    reader.lore.compile("queue", "Each [[Worker]] takes one job.");
    reader.lore.compile("pools", "A pool starts a [[Worker]] and a [[Watchdog]].");
    let before = reader.lore.pages();
    assert!(column(&reader.next("lint")["findings"], "code").contains(&"broken_link".into()));
    assert_eq!(column(&reader.next("grow")["missing"], "name"), ["Worker"]);
    assert!(reader.lore.pages() == before);
    assert!(text(&reader.next("grow")["created"][0]).ends_with("/worker.md"));
    assert!(reader.next("lint")["fixed"].to_string().contains("watchdog"));
    reader.fill("duplicate_path", &json!(page_path("queue")));
    reader.next("wiki merge");
    assert!(reader.lore.body("queues").contains("takes one job") && !reader.lore.page("queue").exists());
}
