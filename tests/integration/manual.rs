//! The manual and the help say what the binary does: the reference is made from it, and every example is run.
#![cfg(unix)]

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use lore_tests::{Lore, mirror, text, tree};
use serde_json::json;

use crate::bare;
use crate::capture::draft;
use crate::help::{helps, section};

fn project() -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), ".."].iter().collect()
}

/// Set `LORE_UPDATE_DOCS=1` to write it again.
#[test]
fn the_reference_is_the_help() {
    let mut page = String::from(
        "# Command reference\n\nThis page is made from `lore --help`. [Commands](commands.md) says what they have in common.\n",
    );
    for (name, help) in helps() {
        let is_group = help.contains(" <COMMAND>\n") && name != "lore";
        let is_global =
            |line: &str| ["--json ", "--root ", "-h, ", "-V, "].iter().any(|flag| line.trim_start().starts_with(flag));
        let lines: Vec<_> = help.lines().filter(|line| name == "lore" || !is_global(line)).map(str::trim_end).collect();
        let (about, usage) = (lines[0], lines[2..].join("\n").replace("Options:\n\n", ""));
        page.extend((!is_group).then(|| format!("\n## {name}\n\n{about}.\n\n```text\n{usage}\n```\n")));
    }
    let path = project().join("docs/reference.md");
    if std::env::var_os("LORE_UPDATE_DOCS").is_some() {
        fs::write(&path, &page).unwrap();
    }
    assert!(
        fs::read_to_string(path).unwrap() == page,
        "docs/reference.md is out of date; run this test with LORE_UPDATE_DOCS=1"
    );
}

/// A home with everything that the examples name, and the real values of their made-up ids and addresses.
struct Stage {
    lore: Lore,
    saved: Lore,
    values: BTreeMap<&'static str, String>,
}

impl Stage {
    fn new() -> Self {
        let mut lore = bare();
        lore.root = lore.home.join(".lore");
        lore.ok(&["init"]);
        let note = "# Retries\n\nLabel requests are retried up to five times.\n";
        let source = text(&lore.ok(&["source", "add", &lore.write("notes/retries.md", note)])["source"]["source_id"]);
        ["docs/ops/deploys.md", "my-obsidian-vault/Welcome.md", "post.md", "handbook-2026.md"]
            .iter()
            .for_each(|path| _ = lore.write(path, format!("This is {path}.")));
        lore.write("src/retry.rs", "retry();\n".repeat(30));
        let fact = text(&lore.ok(&["remember", "Staging listens on port 8080."])["source"]["source_id"]);
        lore.write("secret.txt", "hush-door-code-4471");
        let change = |slug| [lore.change(slug, "Requests are retried five times.", "retried up to five times")];
        let written = lore.apply(&source, &change("retries"));
        lore.compile("backoff", "Each wait doubles.");
        let (prepared, validated) = (lore.prepare(&source), lore.prepare(&source));
        lore.submit(&validated, &change("limits"));
        lore.write("set.yaml", json!({"summary": "Retries", "changes": change("policy")}).to_string());

        let propose = |title| {
            text(
                &lore.ok(&[
                    "capture",
                    "propose",
                    "--file",
                    &lore.write("lesson.yaml", draft(json!({"title": title})).to_string()),
                ])["candidate"]["candidate_id"],
            )
        };
        let (pending, accepted) = (propose("Drain first"), propose("Drain always"));
        let applied = text(&lore.ok(&["inbox", "accept", &accepted])["run"]["run_id"]);
        lore.submit(&applied, &[lore.change("queue", "Drain it first.", "Drain the queue")]);
        lore.ok(&["apply", &applied]);
        lore.write("policy.yaml", lore.ok(&["capture", "policy", "show"])["policy"].to_string());
        lore.git(&["init", "-q", "project"]);
        for remote in ["remote.git", "new.git"] {
            lore.git(&["init", "-q", "--bare", "-b", "main", remote]);
        }
        for args in [
            &["vault", "remote", "add", "origin", "remote.git"][..],
            &["vault", "sync"],
            &["log", "export", "backup.seg"],
        ] {
            lore.ok(args);
        }

        let values = BTreeMap::from([
            ("src_1a2b", source.clone()),
            ("src_5f6e", fact),
            ("2026-01-31", "2999-01-31".into()),
            ("<source_id>", format!("{source} --recompile")),
            ("run_3c4d", prepared.clone()),
            ("<run_id>", prepared),
            ("run_5e6f", validated),
            ("run_7a8b", applied),
            ("cap_9c0d", pending),
            ("cap_e1f2", accepted),
            ("4f2a91", written.transaction),
            ("git@github.com:me/knowledge.git", "~/remote.git".into()),
            ("git@github.com:me/knowledge-2.git", "~/new.git".into()),
            ("https://example.com/post", "post.md".into()),
            ("cargo run --release --", "lore".into()),
            ("target/release/lore", "lore".into()),
        ]);
        let saved = bare();
        mirror(&lore.home, &saved.home);
        Self { lore, saved, values }
    }

    fn reset(&self) {
        mirror(&self.saved.home, &self.lore.home);
    }

    /// Through a shell, as it is written. What would run for ever, or needs a model, only shows that its flags are known.
    fn run(&self, example: &str) {
        let line = self.values.iter().fold(example.to_owned(), |line, (name, value)| line.replace(name, value));
        let line = if [" dashboard", " watch", " --write"].iter().any(|word| line.contains(word)) {
            line.split('#').next().unwrap().to_owned() + " --help"
        } else {
            line
        };
        let mut shell = self.lore.sealed("sh");
        shell
            .env("LORE", self.lore.plain().get_program())
            .arg("-c")
            .arg(format!("lore() {{ \"$LORE\" \"$@\"; }}\n{line}"));
        let output = shell.output().unwrap();
        assert!(output.status.success(), "{example}\n{}", String::from_utf8_lossy(&output.stderr));
    }
}

#[test]
fn every_command_has_examples_that_work() {
    let mut examples = std::collections::BTreeSet::new();
    for (name, help) in helps().iter().skip(1) {
        assert!(section(help, "Examples").count() > 0, "`{name}` has no example");
        examples.extend(section(help, "Examples").map(String::from));
    }
    let stage = Stage::new();
    for example in examples {
        stage.reset();
        stage.run(&example);
    }
}

#[test]
fn the_manuals_examples_work_and_its_links_lead_somewhere() {
    let (stage, mut pages, mut count) = (Stage::new(), tree(&project(), &["docs"]), 0);
    pages.extend(
        ["README.md", "README.zh-CN.md", "CHANGELOG.md"]
            .map(|name| (name.into(), fs::read(project().join(name)).unwrap())),
    );
    for (path, bytes) in pages.iter().filter(|(path, _)| path.ends_with(".md")) {
        let page = str::from_utf8(bytes).unwrap();
        stage.reset();
        if path.starts_with("README") {
            mirror(&project().join("docs"), &stage.lore.home.join("docs"));
        }
        let (prose, blocks): (Vec<_>, Vec<_>) = page.split("```").enumerate().partition(|(place, _)| place % 2 == 0);
        let lines = blocks.iter().filter_map(|(_, block)| block.strip_prefix("sh\n")).flat_map(str::lines);
        for line in lines.filter(|line| {
            ["lore ", "target/release/lore ", "cargo run --release --"].iter().any(|start| line.starts_with(start))
        }) {
            stage.run(line);
            count += 1;
        }
        let outside_code = prose.iter().flat_map(|(_, text)| text.split('`').step_by(2));
        for target in
            outside_code.flat_map(|text| text.split("](").skip(1)).filter_map(|rest| rest.split([')', '#']).next())
        {
            assert!(
                target.contains("://") || project().join(path).with_file_name(target).exists(),
                "{path} links to {target}"
            );
        }
    }
    assert!(count > 30, "only {count} examples were found");
}

#[test]
fn the_readmes_show_the_answer_that_their_question_gets() {
    let lore = bare();
    fs::create_dir(lore.home.join("docs")).unwrap();
    mirror(&project().join("docs"), &lore.home.join("docs"));
    lore.ok(&["ingest", "docs", "--apply"]);
    for name in ["README.md", "README.zh-CN.md"] {
        let page = fs::read_to_string(project().join(name)).unwrap();
        let shown = page.split("```").find_map(|block| block.strip_prefix("console\n$ lore ask \"")).unwrap();
        let (question, answer) = shown.split_once("\"\n").unwrap();
        let printed = lore.plain().arg("--root").arg(&lore.root).args(["ask", question]).output().unwrap().stdout;
        let mut rest = str::from_utf8(&printed).unwrap();
        assert!(rest.starts_with(answer.lines().next().unwrap()), "{name} opens its answer otherwise than:\n{rest}");
        for piece in answer.split('…').map(str::trim) {
            rest =
                rest.split_once(piece).unwrap_or_else(|| panic!("{name} shows {piece:?}, which is not in:\n{rest}")).1;
        }
    }
}
