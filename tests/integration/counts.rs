//! `status` keeps its counts between commands. Whatever happens meanwhile, they are those that the full reports give.

use std::collections::BTreeSet;
use std::fs;

use lore_tests::{Dice, Lore, page_path, text};
use serde_json::json;

use crate::vault;

const NAMES: [&str; 8] = ["heron", "Herons", "egret", "Great Egret", "great-egret", "tern", "docs", "DOCS"];
/// Enough pages for the counts to be stored.
const FILLERS: usize = 70;

struct Tale {
    lore: Lore,
    dice: Dice,
    sources: Vec<String>,
    /// The kinds of command that were not refused.
    done: BTreeSet<String>,
}

impl Tale {
    fn name(&mut self) -> &'static str {
        NAMES[self.dice.below(NAMES.len())]
    }

    fn path(&mut self) -> String {
        format!("wiki/{}/{}.md", ["pages", "entities", "topics"][self.dice.below(3)], self.name().to_lowercase())
    }

    fn existing(&mut self) -> String {
        let paths =
            self.lore.pages().into_keys().filter(|path| !path.contains("filler") && !path.ends_with("index.md"));
        self.dice.pick(paths).unwrap_or_default()
    }

    fn write_page(&mut self, path: &str) {
        let matter = match self.dice.below(6) {
            0 => String::new(),
            1 => format!("---\ntype: topic\naliases: [{}]\n---\n", self.name()),
            2 => format!("---\ntype: note\nlore:\n  supersedes: [{}]\n---\n", self.path()),
            3 => format!("---\ntype: note\nlore:\n  merge_key: {}\n---\n", self.name()),
            _ => format!("---\ntype: entity\ntitle: {}\n---\n", self.name()),
        };
        let link = match self.dice.below(6) {
            0 => String::new(),
            1 => "![[picture.png]]".into(),
            2 => format!("[there](../{})", self.path().replace("wiki/", "").replace(' ', "%20")),
            _ => format!("[[{}]]", self.name()),
        };
        self.lore.write(&format!("vault/{path}"), format!("{matter}Note {} sees {link}.\n", self.dice.number()));
    }

    /// A command may be refused, as when a rename's target is taken.
    fn step(&mut self) {
        let (source, existing) = (self.dice.pick(self.sources.clone()).unwrap_or_default(), self.existing());
        let (path, other, name) = (self.path(), self.existing(), self.name());
        match self.dice.below(14) {
            0..=2 => self.write_page(&path),
            3 => self.attempt(&["wiki", "rename", &existing, &path]),
            4 => self.attempt(&["wiki", "merge", &existing, &other]),
            5 => self.attempt(&["wiki", "delete", &existing]),
            6 => self.attempt(&["undo"]),
            7 => {
                let fact = format!("Fact {} is about [[{}]].", self.dice.number(), self.name());
                self.sources.push(text(&self.lore.ok(&["remember", &fact, "--page", name])["source"]["source_id"]));
            }
            8 => {
                let note = self.lore.write("note.md", format!("# Tern\n\nTerns fly {} miles.\n", self.dice.number()));
                self.sources.push(text(&self.lore.ok(&["source", "add", &note])["source"]["source_id"]));
                self.dice.one_in(2).then(|| self.lore.run(&["ingest", &note, "--apply"]));
            }
            9 => {
                let verb = ["withdraw", "tombstone", "restore"][self.dice.below(3)];
                let verb = if self.done.contains("source withdraw") { verb } else { "withdraw" };
                self.attempt(&["source", verb, &source])
            }
            10 => self.attempt(&["source", "assign", &source, "--project", name]),
            11 => {
                if fs::remove_file(self.lore.root.join("wiki/picture.png")).is_err() {
                    self.lore.write("vault/wiki/picture.png", [0, 1, 2]);
                }
            }
            // So many changes make it store the counts again.
            _ => self.write_fillers(),
        }
    }

    fn attempt(&mut self, args: &[&str]) {
        if self.lore.run(args).exit == 0 {
            self.done.insert(args[..args.len().min(2)].join(" "));
        }
    }

    fn write_fillers(&mut self) {
        (0..FILLERS).for_each(|n| self.write_page(&page_path(&format!("filler-{n}"))));
    }
}

#[test]
fn status_gives_the_counts_of_the_full_reports_after_any_change() {
    let mut done = BTreeSet::new();
    for seed in 0..3 {
        let mut tale = Tale { lore: vault(), dice: Dice::new(seed), sources: Vec::new(), done };
        tale.write_fillers();
        for step in 0..40 {
            tale.step();
            // The first look records the hand edits.
            let audit = [tale.lore.run(&["audit"]), tale.lore.run(&["audit"])][1].json["data"].clone();
            let (status, coverage, validation) = (tale.lore.ok(&["status"]), &audit["coverage"], &audit["validation"]);
            assert_eq!(
                json!([
                    status["wiki_pages"],
                    status["sources"],
                    status["snapshots"],
                    status["validation"],
                    status["audit"]
                ]),
                json!([
                    coverage["wiki_pages"], coverage["sources"], coverage["snapshots"],
                    {"valid": validation["valid"], "errors": validation["errors"], "warnings": validation["warnings"]},
                    {
                        "healthy": audit["healthy"], "errors": audit["errors"], "warnings": audit["warnings"],
                        "latest_snapshots_compiled": coverage["latest_snapshots_compiled"], "incomplete_compile_runs": 0,
                    },
                ]),
                "seed {seed}, step {step}: {audit}"
            );
            if step % 10 == 9 {
                tale.lore.ok(&["rebuild"]);
                assert_eq!(tale.lore.ok(&["status"]), status, "seed {seed}, step {step}");
            }
        }
        done = tale.done;
    }
    for kind in ["wiki rename", "wiki merge", "wiki delete", "undo", "source withdraw", "source assign"] {
        assert!(done.contains(kind), "no `{kind}` among {done:?}");
    }
}

#[test]
fn stored_counts_follow_a_setting() {
    let lore = vault();
    (0..FILLERS).for_each(|n| {
        _ = lore.write(&format!("vault/wiki/pages/{n}.md"), format!("---\ntype: note\n---\nNote {n}.\n"))
    });
    assert_eq!(lore.ok(&["status"])["audit"]["warnings"], 2 * FILLERS);
    let profile = fs::read_to_string(lore.root.join("schema/profile.yaml")).unwrap();
    let setting = "require_evidence_for_active_pages: ";
    lore.write("vault/schema/profile.yaml", profile.replace(&format!("{setting}true"), &format!("{setting}false")));
    assert_eq!(lore.ok(&["status"])["audit"]["warnings"], FILLERS);
}
