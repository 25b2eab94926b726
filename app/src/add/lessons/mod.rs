//! Keeping what a coding task taught: a policy judges each proposed lesson, and the inbox holds it for the user.

pub(crate) mod candidate;

pub mod inbox;
mod judge;
pub mod one_step;
pub mod policy;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use lore_engine::events::{Decision, InboxEntry, InboxStatus, Lesson};
use lore_engine::{Result, secrets};
use lore_projections::disk::Disk;
use serde::Serialize;

use self::candidate::Proposal;
use crate::collect::{self, Gates};
use crate::context::Context;
use crate::context::clock::now;
use crate::settings::lesson_policy::{DURABLE, Globs, Mode, Policy};
use crate::vault::{Snapshot, Writer, check_format};

pub use self::candidate::LessonRecord;

pub const MAX_FILE_BYTES: usize = 1 << 20;
/// Never part of a check, whatever the policy says.
const NEVER_SHOWN: [&str; 6] = [".env", ".env.*", "*.pem", "*.key", "node_modules/", ".git/"];

#[derive(Serialize)]
pub struct InboxSummary {
    root: PathBuf,
    pub policy: Policy,
    policy_sha256: String,
    pub inbox: BTreeMap<InboxStatus, usize>,
}

#[derive(Serialize)]
pub struct Checked {
    version: u32,
    pub should_review: bool,
    task_summary: String,
    #[serde(flatten)]
    pub work: collect::Uncommitted,
}

#[derive(Serialize)]
pub struct Proposed {
    pub stored: bool,
    pub decision: Decision,
    pub matched_rules: Vec<String>,
    pub sensitive: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sensitive_kinds: Vec<&'static str>,
    pub deduplicated: bool,
    pub auto_accept: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub candidate: Option<LessonRecord>,
}

impl Proposed {
    fn excluded(matched_rules: Vec<String>, sensitive_kinds: Vec<&'static str>) -> Self {
        Self {
            stored: false,
            decision: Decision::Exclude,
            matched_rules,
            sensitive: !sensitive_kinds.is_empty(),
            sensitive_kinds,
            deduplicated: false,
            auto_accept: false,
            candidate: None,
        }
    }
}

pub fn status(context: &Context) -> Result<InboxSummary> {
    use InboxStatus::{Accepted, Completed, NeedsConfirmation, Pending, Rejected};
    let vault = Snapshot::open(context)?;
    let mut inbox =
        BTreeMap::from([Pending, NeedsConfirmation, Accepted, Rejected, Completed].map(|status| (status, 0)));
    vault.device()?.inbox("")?.iter().for_each(|entry| *inbox.entry(entry.status).or_default() += 1);
    let policy = Policy::of(&vault.disk)?;
    Ok(InboxSummary { root: vault.root(), policy_sha256: policy.sha256(), policy, inbox })
}

/// What a task changed in the repository around `folder`, without what may not be kept. It takes no lock.
pub fn check(context: &Context, folder: &Path, summary: &str) -> Result<Checked> {
    let disk = Disk::new(&context.find_vault()?);
    check_format(&disk)?;
    secrets::refuse(summary, "the summary", "Leave it out")?;
    let policy = Policy::of(&disk)?;
    let hidden = hidden_paths(&policy)?;
    let work = collect::uncommitted(folder, &Gates::of(context, disk.root(), false)?, |path| hidden.matches(path))?;
    let task_summary = summary.trim().to_owned();
    let should_review = policy.mode != Mode::Off && !(work.eligible_paths.is_empty() && task_summary.is_empty());
    Ok(Checked { version: 1, should_review, task_summary, work })
}

fn hidden_paths(policy: &Policy) -> Result<Globs> {
    let excluding = policy.rules.iter().filter(|rule| rule.action == Decision::Exclude);
    let by_policy = excluding.flat_map(|rule| rule.path_patterns.iter().flatten().map(String::as_str));
    Globs::new(NEVER_SHOWN.into_iter().chain(by_policy)).map_err(lore_engine::Error::internal)
}

/// Whether the policy would keep any lesson from a change to these paths of the repository at `top`.
pub(crate) fn may_teach(context: &Context, root: &Path, policy: &Policy, top: &Path, paths: &[String]) -> Result<bool> {
    let (hidden, gates) = (hidden_paths(policy)?, Gates::of(context, root, false)?);
    let changed_paths = gates.not_ignored(top, paths.iter().filter(|path| !hidden.matches(path)))?;
    let repository = Some(top.to_string_lossy().into());
    let lesson = Lesson { repository, changed_paths, confidence: 1.0, ..Lesson::default() };
    let is_kept = |category: &&str| {
        judge::judge(policy, &Lesson { category: (*category).into(), ..lesson.clone() }).0 != Decision::Exclude
    };
    Ok(!lesson.changed_paths.is_empty() && DURABLE.iter().any(is_kept))
}

/// `text` is a draft in YAML or JSON, and `name` says where it came from.
pub fn propose(context: &Context, text: &str, name: &str) -> Result<Proposed> {
    let mut vault = Writer::open(context)?;
    // Before parsing, since a parser's message may quote its input.
    let kinds = secrets::kinds(text);
    if !kinds.is_empty() {
        return Ok(Proposed::excluded(Vec::new(), kinds));
    }
    judge_and_file(&mut vault, Proposal::parse(text, name)?)
}

fn judge_and_file(vault: &mut Writer, proposal: Proposal) -> Result<Proposed> {
    // Escapes can hide a secret in a draft.
    let kinds = secrets::kinds(serde_json::json!(proposal).to_string());
    if !kinds.is_empty() {
        return Ok(Proposed::excluded(Vec::new(), kinds));
    }

    let (policy, dedupe_key) = (Policy::of(&vault.disk)?, proposal.dedupe_key());
    let (id, lesson) = (format!("cap_{}", &dedupe_key[..16]), proposal.into());
    let (decision, matched_rules) = judge::judge(&policy, &lesson);
    if decision == Decision::Exclude {
        return Ok(Proposed::excluded(matched_rules, kinds));
    }
    let known = vault.device()?.inbox(&id)?.pop();
    let (deduplicated, is_included) = (known.is_some(), decision == Decision::Include);
    let is_sure = policy.mode == Mode::Automatic && lesson.confidence >= policy.automatic_accept_above.0;
    let entry = match known {
        Some(entry) => entry,
        None => {
            let status = if is_included { InboxStatus::Pending } else { InboxStatus::NeedsConfirmation };
            let (created_at, (source, snapshot, run, rejection_reason)) = (now(), Default::default());
            let entry = InboxEntry {
                id,
                dedupe_key,
                lesson,
                status,
                decision,
                matched_rules,
                created_at,
                updated_at: created_at,
                source,
                snapshot,
                run,
                rejection_reason,
            };
            inbox::file(vault, &entry, None)?;
            entry
        }
    };
    Ok(Proposed {
        stored: true,
        decision: entry.decision,
        deduplicated,
        auto_accept: is_included && is_sure && !deduplicated,
        matched_rules: entry.matched_rules.clone(),
        candidate: Some(entry.into()),
        ..Proposed::excluded(Vec::new(), kinds)
    })
}
