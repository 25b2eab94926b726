//! Drives the real binary from outside, with an empty environment and a private home.

mod dashboard;
mod dice;
pub mod model;
pub mod old_vault;
mod place;
mod tiny_model;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

pub use crate::dashboard::Dashboard;
pub use crate::dice::Dice;
pub use crate::model::{ModelServer, Request, Response};
use crate::place::Place;
pub use crate::tiny_model::tiny_model;

/// Each file's bytes, by its path from the root with forward slashes.
pub type Tree = BTreeMap<String, Vec<u8>>;

/// One device: a home folder, with a vault in it.
pub struct Lore {
    binary: PathBuf,
    pub home: PathBuf,
    pub root: PathBuf,
    change_sets: AtomicUsize,
    place: Place,
}

pub struct Reply {
    pub exit: i32,
    /// The whole envelope.
    pub json: Value,
}

/// The ids of an applied compile.
pub struct Compiled {
    pub source: String,
    pub run: String,
    pub transaction: String,
}

pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("not a string: {value}")).to_owned()
}

/// One string field of each item of a list.
pub fn column(list: &Value, key: &str) -> Vec<String> {
    list.as_array().unwrap_or_else(|| panic!("not a list: {list}")).iter().map(|item| text(&item[key])).collect()
}

pub fn page_path(slug: &str) -> String {
    format!("wiki/pages/{slug}.md")
}

pub fn tree(root: &Path, folders: &[&str]) -> Tree {
    let (mut open, mut files) = (folders.iter().map(|folder| folder.to_string()).collect::<Vec<_>>(), Tree::new());
    while let Some(folder) = open.pop() {
        for entry in fs::read_dir(root.join(&folder)).into_iter().flatten().map(Result::unwrap) {
            let path = format!("{folder}/{}", entry.file_name().to_string_lossy());
            match entry.path().is_dir() {
                true => open.push(path),
                false => _ = files.insert(path, fs::read(entry.path()).unwrap()),
            }
        }
    }
    files
}

/// Makes `to` hold what `from` does, and nothing else. Its folders stay, so a vault in it is still the same copy.
pub fn mirror(from: &Path, to: &Path) {
    for entry in to.read_dir().unwrap().map(Result::unwrap) {
        match entry.path().is_dir() {
            true if from.join(entry.file_name()).is_dir() => {}
            true => fs::remove_dir_all(entry.path()).unwrap(),
            false => fs::remove_file(entry.path()).unwrap(),
        }
    }
    for entry in from.read_dir().unwrap().map(Result::unwrap) {
        let copy = to.join(entry.file_name());
        match entry.path().is_dir() {
            true => fs::create_dir_all(&copy).map(|()| mirror(&entry.path(), &copy)),
            false => fs::copy(entry.path(), copy).map(drop),
        }
        .unwrap();
    }
}

impl Lore {
    /// A device with no vault yet.
    pub fn bare(binary: &str) -> Self {
        Self::bare_in(binary, &std::env::temp_dir())
    }

    /// The same, with its home somewhere under `folder`.
    pub fn bare_in(binary: &str, folder: &Path) -> Self {
        let place = Place::under(folder);
        let home = place.home.clone();
        Self { binary: binary.into(), root: home.join("vault"), home, change_sets: 0.into(), place }
    }

    pub fn init(self) -> Self {
        self.ok(&["init", "--no-set-default"]);
        self
    }

    /// `program`, sealed off from this machine's settings.
    pub fn sealed(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().current_dir(&self.home).stdin(Stdio::null());
        command.envs(["PATH", "SYSTEMROOT"].into_iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        command.envs([("HOME", &self.home), ("USERPROFILE", &self.home)]).env("USER", "test");
        command.env("LORE_TEST_TURNS", &self.place.turns);
        command
    }

    /// `lore` with no arguments yet.
    pub fn plain(&self) -> Command {
        self.sealed(&self.binary)
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.plain();
        command.arg("--json").arg("--root").arg(&self.root).args(args);
        command
    }

    /// Runs a command, and checks that it gave one envelope on the right stream, and no bug of ours.
    pub fn reply(command: &mut Command) -> Reply {
        let output = command.output().unwrap();
        let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
        assert!(stdout.is_empty() != stderr.is_empty(), "{command:?} wrote\n{stdout}\nand\n{stderr}");
        let json: Value =
            serde_json::from_str(&format!("{stdout}{stderr}")).unwrap_or_else(|_| panic!("{stdout}{stderr}"));
        assert_eq!(json["ok"], stderr.is_empty());
        assert_ne!(json["error"]["code"], "internal", "{command:?}: {json}");
        Reply { exit: output.status.code().unwrap(), json }
    }

    pub fn run(&self, args: &[&str]) -> Reply {
        Self::reply(&mut self.command(args))
    }

    /// The data of a command that must succeed.
    #[track_caller]
    pub fn ok(&self, args: &[&str]) -> Value {
        let Reply { exit, mut json } = self.run(args);
        assert_eq!(exit, 0, "{args:?}: {json}");
        json["data"].take()
    }

    /// The error of a command that must fail with `code`, and change no file.
    #[track_caller]
    pub fn refused(&self, args: &[&str], code: &str) -> Value {
        let before = self.tree();
        let mut reply = self.run(args);
        assert_eq!(reply.json["error"]["code"], code, "{args:?}: {}", reply.json);
        assert!(self.tree() == before, "{args:?} was refused, but changed files");
        reply.json["error"].take()
    }

    #[track_caller]
    pub fn verify(&self) {
        assert_eq!(self.ok(&["verify"])["uncaptured"], json!([]));
    }

    /// What it printed.
    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        let identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
        let output = self.sealed("git").args(identity).args(args).output().unwrap();
        assert!(output.status.success(), "git {args:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).trim().into()
    }

    /// Writes a file under the home folder, and returns its path.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        let path = self.home.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path.to_string_lossy().into()
    }

    /// Writes the tiny model under the home folder, and returns its folder.
    pub fn write_tiny_model(&self, edition: u32) -> String {
        tiny_model(edition)
            .into_iter()
            .for_each(|(name, bytes)| _ = self.write(&format!("model-{edition}/{name}"), bytes));
        self.home.join(format!("model-{edition}")).to_string_lossy().into()
    }

    /// `command`, with this machine's cache of models and its way to the network.
    pub fn online(&self, args: &[&str]) -> Command {
        let is_passed =
            |name: &str| name.starts_with("HF_") || name.starts_with("SSL_") || name.to_lowercase().ends_with("proxy");
        let mut command = self.command(args);
        command.envs(std::env::home_dir().map(|home| ("HF_HOME", home.join(".cache/huggingface"))));
        command.envs(std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_passed)));
        command
    }

    pub fn page(&self, slug: &str) -> PathBuf {
        self.root.join(page_path(slug))
    }

    #[track_caller]
    pub fn read(&self, slug: &str) -> String {
        fs::read_to_string(self.page(slug)).unwrap()
    }

    /// A page's body, without its evidence footer.
    #[track_caller]
    pub fn body(&self, slug: &str) -> String {
        let body = text(&self.ok(&["wiki", "show", &page_path(slug)])["body"]);
        body.split("\n\n## Evidence\n").next().unwrap().to_owned()
    }

    /// Edits a page by hand.
    #[track_caller]
    pub fn edit(&self, slug: &str, from: &str, to: &str) {
        let old = self.read(slug);
        assert!(old.contains(from), "{from:?} is not in\n{old}");
        fs::write(self.page(slug), old.replacen(from, to, 1)).unwrap();
    }

    pub fn tree(&self) -> Tree {
        tree(&self.root, &["wiki", "raw"])
    }

    /// `wiki/` without the change log, which only grows.
    pub fn pages(&self) -> Tree {
        let mut pages = tree(&self.root, &["wiki"]);
        pages.remove("wiki/log.md");
        pages
    }

    /// The file stems of a search's hits.
    pub fn hits(&self, query: &str) -> Vec<String> {
        let stem = |path: String| Path::new(&path).file_stem().unwrap().to_string_lossy().into_owned();
        column(&self.ok(&["search", "--", query]), "path").into_iter().map(stem).collect()
    }

    pub fn add(&self, words: &str) -> String {
        text(&self.ok(&["source", "add-text", "--", words])["source"]["source_id"])
    }

    pub fn prepare(&self, source: &str) -> String {
        text(&self.ok(&["compile", "prepare", source, "--recompile"])["run"]["run_id"])
    }

    /// A short-form create, or an update if the page exists, that lists `quote` as its evidence.
    pub fn change(&self, slug: &str, body: &str, quote: &str) -> Value {
        let current = fs::read(self.page(slug)).ok().map(lore_engine::sha256);
        json!({
            "action": if current.is_some() { "update" } else { "create" },
            "target": {"path": page_path(slug), "expected_sha256": current},
            "concept": {"type": "concept", "body": body, "lore": {"evidence": [{"id": "e", "quote": quote}]}},
        })
    }

    /// Submits changes, and returns the reply's `validation`.
    #[track_caller]
    pub fn submit(&self, run: &str, changes: &[Value]) -> Value {
        let name = format!("sets/{}.json", self.change_sets.fetch_add(1, Ordering::Relaxed));
        let file = self.write(&name, json!({"summary": "A test", "changes": changes}).to_string());
        self.ok(&["compile", "submit", run, "--file", &file])["validation"].take()
    }

    #[track_caller]
    pub fn apply(&self, source: &str, changes: &[Value]) -> Compiled {
        let run = self.prepare(source);
        let validation = self.submit(&run, changes);
        assert_eq!(validation["valid"], true, "{validation}");
        Compiled { source: source.into(), transaction: text(&self.ok(&["apply", &run])["transaction"]), run }
    }

    /// Writes `body` as a page from a new source, after `adjust` has had its way with the change.
    #[track_caller]
    pub fn compile_with(&self, slug: &str, body: &str, adjust: impl FnOnce(&mut Value)) -> Compiled {
        let quote = format!("Note {} on {slug}", self.change_sets.fetch_add(1, Ordering::Relaxed));
        let mut change = self.change(slug, body, &quote);
        adjust(&mut change);
        self.apply(&self.add(&format!("{quote}\n{body}\n")), &[change])
    }

    #[track_caller]
    pub fn compile(&self, slug: &str, body: &str) -> Compiled {
        self.compile_with(slug, body, |_| {})
    }

    #[track_caller]
    pub fn append(&self, slug: &str, body: &str) -> Compiled {
        self.compile_with(slug, body, |change| change["action"] = "append".into())
    }

    pub fn withdraw(&self, compiled: &Compiled) -> Value {
        self.ok(&["source", "withdraw", &compiled.source])
    }
}
