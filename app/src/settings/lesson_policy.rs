//! `schema/capture-policy.yaml`: what is kept from a coding task, and who decides.

use std::collections::BTreeSet;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use lore_engine::events::Decision;
use lore_engine::text::decode;
use lore_engine::{Code, Error, Result, secrets, sha256, yaml};
use lore_projections::disk::Disk;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::document::{self, Share};

pub const PATH: &str = "schema/capture-policy.yaml";
pub(crate) const DURABLE: [&str; 7] = [
    "architecture_decision",
    "bug_root_cause",
    "reusable_playbook",
    "domain_constraint",
    "non_obvious_behavior",
    "failed_approach",
    "test_boundary",
];
const LOCAL_FILES: [&str; 8] =
    [".env", ".env.*", "node_modules/**", "dist/**", "build/**", "coverage/**", "generated/**", "*.log"];

/// Unknown keys are refused, since a misspelt exclusion would let through what it should keep out.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Policy {
    version: u32,
    pub mode: Mode,
    pub default_action: Decision,
    pub confirmation_below: Share,
    pub automatic_accept_above: Share,
    pub auto_apply: bool,
    pub rules: Vec<Rule>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    Off,
    Assisted,
    Automatic,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    pub id: String,
    pub action: Decision,
    pub description: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub categories: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path_patterns: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub keywords: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repository_patterns: Option<Vec<String>>,
}

impl Default for Policy {
    fn default() -> Self {
        let list = |items: &[&str]| Some(items.iter().map(|item| item.to_string()).collect());
        let rule = |id: &str, action, description: &str, categories, path_patterns| Rule {
            id: id.into(),
            action,
            description: description.into(),
            categories,
            path_patterns,
            keywords: None,
            repository_patterns: None,
        };
        Self {
            version: 1,
            mode: Mode::Assisted,
            default_action: Decision::Ask,
            confirmation_below: Share(0.85),
            automatic_accept_above: Share(0.95),
            auto_apply: false,
            rules: vec![
                rule(
                    "include-durable-knowledge",
                    Decision::Include,
                    "Keep lessons that outlast the task",
                    list(&DURABLE),
                    None,
                ),
                rule(
                    "exclude-local-and-generated-files",
                    Decision::Exclude,
                    "Leave out local and generated files",
                    None,
                    list(&LOCAL_FILES),
                ),
            ],
        }
    }
}

impl Policy {
    /// A vault with no such file has the default policy. One that cannot be read lets nothing in.
    pub(crate) fn of(disk: &Disk) -> Result<Self> {
        let Some(bytes) = disk.read(PATH)? else { return Ok(Self::default()) };
        Self::parse(&decode(&bytes).unwrap_or_default(), PATH).map_err(|error| Error {
            code: Code::ValidationFailed,
            next_step: "Mend it, or delete it to get the default policy".into(),
            ..error
        })
    }

    pub(crate) fn parse(text: &str, name: &str) -> Result<Self> {
        secrets::refuse(text, name, "Remove it; secrets are kept out with no rule for them")?;
        document::parse(text).and_then(Self::checked).map_err(|cause| {
            let next_step = "Mend it; `lore capture policy show` prints a valid one";
            Error::new(Code::ValidationFailed, format!("{name} is not a capture policy: {cause}"), next_step)
        })
    }

    fn checked(self) -> Result<Self, String> {
        if self.automatic_accept_above < self.confirmation_below {
            return Err("automatic_accept_above is less than confirmation_below".into());
        }
        let mut ids = BTreeSet::new();
        for Rule { id, categories, path_patterns, keywords, repository_patterns, .. } in &self.rules {
            if id.trim().is_empty() || !ids.insert(id) {
                return Err(format!("each rule needs an id of its own, and `{id}` is not one"));
            }
            let lists = [path_patterns, repository_patterns, categories, keywords];
            if lists.into_iter().flatten().flatten().any(|entry| entry.trim().is_empty()) {
                return Err(format!("rule {id} has an empty entry"));
            }
            Globs::new(lists[..2].iter().copied().flatten().flatten())
                .map_err(|cause| format!("rule {id}: {cause}"))?;
        }
        Ok(self)
    }

    pub fn text(&self) -> String {
        yaml::write_pinned(&json!(self))
    }

    pub(crate) fn sha256(&self) -> String {
        sha256(self.text())
    }
}

/// Patterns as in `.loreignore`, in any case, and with no way to let a path back in.
pub(crate) struct Globs(Gitignore);

impl Globs {
    pub(crate) fn new(patterns: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self, String> {
        let mut builder = GitignoreBuilder::new(".");
        builder.case_insensitive(true).map_err(|error| error.to_string())?;
        for pattern in patterns {
            let pattern = pattern.as_ref().trim().replace('\\', "/");
            let pattern = pattern.strip_prefix("./").map_or(pattern.clone(), |rest| format!("/{rest}"));
            let escape = if pattern.starts_with(['!', '#']) { "\\" } else { "" };
            builder.add_line(None, &format!("{escape}{pattern}")).map_err(|error| error.to_string())?;
        }
        builder.build().map(Self).map_err(|error| error.to_string())
    }

    /// Whether a pattern names `path`, or a folder above it.
    pub(crate) fn matches(&self, path: &str) -> bool {
        let path = path.replace('\\', "/");
        let path = path.trim_start_matches("./").trim_matches('/');
        let mut places = std::iter::successors(Some(path), |path| path.rsplit_once('/').map(|(folder, _)| folder));
        places.any(|place| self.0.matched(place, true).is_ignore())
    }
}
