//! Runs the user's own `git`, which brings their settings and credentials.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use lore_base::child::{self, Ended};
use lore_engine::text::{one_line, shorten};
use lore_engine::{Code, Error, Result};
use serde_json::json;

/// Set inside a git hook, where they would aim every call at the hook's repository.
const REDIRECTIONS: [&str; 6] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR", "GIT_PREFIX"];

/// A transfer may take any time, unless `LORE_TIMEOUT` says otherwise.
const NO_DEADLINE: Duration = Duration::from_secs(7 * 24 * 3600);

#[derive(Clone)]
pub(crate) struct Git {
    folder: PathBuf,
    variables: Vec<(&'static str, OsString)>,
    settings: Vec<&'static str>,
    deadline: Duration,
}

impl Git {
    pub(crate) fn at(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), variables: Vec::new(), settings: Vec::new(), deadline: NO_DEADLINE }
    }

    pub(super) fn with(mut self, name: &'static str, value: impl Into<OsString>) -> Self {
        self.variables.push((name, value.into()));
        self
    }

    /// `setting` is `key=value`, and holds for its calls alone.
    pub(super) fn set(mut self, setting: &'static str) -> Self {
        self.settings.extend(["-c", setting]);
        self
    }

    pub(super) fn within(self, deadline: Option<Duration>) -> Self {
        Self { deadline: deadline.unwrap_or(NO_DEADLINE), ..self }
    }

    /// What it printed.
    pub(super) fn feed(&self, args: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        let mut command = Command::new("git");
        REDIRECTIONS.iter().for_each(|name| _ = command.env_remove(name));
        command.current_dir(&self.folder).env("GIT_OPTIONAL_LOCKS", "0").envs(self.variables.clone());
        command.args(&self.settings).args(args);
        let (cause, next_step) = match child::run(&mut command, input, self.deadline, usize::MAX >> 1) {
            Ok(Ended::Exited { success: true, stdout, .. }) => return Ok(stdout),
            Ok(Ended::Exited { stderr, .. }) => {
                let complaint = String::from_utf8_lossy(&stderr);
                let lines: Vec<_> = complaint.lines().filter(|line| !line.starts_with("hint:")).collect();
                let complaint = shorten(&one_line(&lines.join(" ")), 600);
                (
                    format!("failed: {}", complaint.trim_end_matches('.')),
                    "Nothing is lost; mend that, then run the command again",
                )
            }
            Ok(_) => (format!("took over {:?}", self.deadline), "Check the connection, or raise LORE_TIMEOUT"),
            Err(error) => (format!("cannot be run: {error}"), "Install git"),
        };
        let error = Error::new(Code::Conflict, format!("`git {}` {cause}", args[0]), next_step);
        Err(error.with_details(json!({"operation": args[0]})))
    }

    pub(super) fn run(&self, args: &[&str]) -> Result<Vec<u8>> {
        self.feed(args, &[])
    }

    pub(super) fn line(&self, args: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.run(args)?).trim().into())
    }

    /// The fields of output that `-z` asked for.
    pub(super) fn fields(&self, args: &[&str]) -> Result<Vec<String>> {
        Ok(String::from_utf8_lossy(&self.run(args)?).split_terminator('\0').map(String::from).collect())
    }

    /// The paths under `within` that differ from HEAD, or are new and not ignored. Sorted.
    pub(crate) fn changed_paths(&self, within: &[&str]) -> Result<Vec<String>> {
        let status = ["status", "--porcelain", "-z", "--untracked-files=all", "--no-renames", "--"];
        let listed = self.fields(&[&status, within].concat())?;
        let mut paths: Vec<String> = listed.iter().filter_map(|entry| entry.get(3..).map(String::from)).collect();
        paths.sort();
        paths.dedup();
        Ok(paths)
    }
}
