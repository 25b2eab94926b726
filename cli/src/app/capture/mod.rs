//! Keeping what a coding task taught: a policy judges each proposed lesson, and the inbox holds it for the user.

pub(super) mod candidate;
mod document;
pub(crate) mod inbox;
mod judge;
pub(crate) mod policy;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub(crate) use candidate::Candidate;
use candidate::Proposal;
use lore_engine::events::{Decision, InboxEntry, InboxStatus};
use lore_engine::{Result, secrets};
use lore_projections::disk::Disk;
use policy::{Mode, Policy};
use serde::Serialize;

use super::vault::{Vault, check_format};
use crate::collect::{self, Gates};
use crate::context::{Context, now};

pub(crate) const MAX_FILE_BYTES: usize = 1 << 20;
/// Never part of a check, whatever the policy says.
const NEVER_SHOWN: [&str; 6] = [".env", ".env.*", "*.pem", "*.key", "node_modules/", ".git/"];

#[derive(Serialize)]
pub(crate) struct Status {
    root: PathBuf,
    pub policy: Policy,
    policy_sha256: String,
    pub inbox: BTreeMap<InboxStatus, usize>,
}

#[derive(Serialize)]
pub(crate) struct Checked {
    version: u32,
    pub should_review: bool,
    task_summary: String,
    #[serde(flatten)]
    pub work: collect::Uncommitted,
}

#[derive(Serialize)]
pub(crate) struct Proposed {
    pub stored: bool,
    pub decision: Decision,
    pub matched_rules: Vec<String>,
    pub sensitive: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sensitive_kinds: Vec<&'static str>,
    pub deduplicated: bool,
    pub auto_accept: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub candidate: Option<Candidate>,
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

pub(crate) fn status(context: &Context) -> Result<Status> {
    use InboxStatus::{Accepted, Completed, NeedsConfirmation, Pending, Rejected};
    let mut vault = Vault::open(context)?;
    let mut inbox =
        BTreeMap::from([Pending, NeedsConfirmation, Accepted, Rejected, Completed].map(|status| (status, 0)));
    vault.logs()?.0.inbox("")?.iter().for_each(|entry| *inbox.entry(entry.status).or_default() += 1);
    let policy = Policy::of(&vault.disk)?;
    Ok(Status { root: vault.root(), policy_sha256: policy.sha256(), policy, inbox })
}

/// What a task changed in the repository around `folder`, without what may not be kept. It takes no lock.
pub(crate) fn check(context: &Context, folder: &Path, summary: &str) -> Result<Checked> {
    let disk = Disk::new(&context.find_vault()?);
    check_format(&disk)?;
    secrets::refuse(summary, "the summary", "Leave it out")?;
    let policy = Policy::of(&disk)?;
    let excluding = policy.rules.iter().filter(|rule| rule.action == Decision::Exclude);
    let by_policy = excluding.flat_map(|rule| rule.path_patterns.iter().flatten().map(String::as_str));
    let hidden = judge::Globs::new(NEVER_SHOWN.into_iter().chain(by_policy)).map_err(lore_engine::Error::internal)?;
    let work = collect::uncommitted(folder, &Gates::of(context, disk.root(), false)?, |path| hidden.matches(path))?;
    let task_summary = summary.trim().to_owned();
    let should_review = policy.mode != Mode::Off && !(work.eligible_paths.is_empty() && task_summary.is_empty());
    Ok(Checked { version: 1, should_review, task_summary, work })
}

/// `text` is a draft in YAML or JSON, and `name` says where it came from.
pub(crate) fn propose(context: &Context, text: &str, name: &str) -> Result<Proposed> {
    let mut vault = Vault::open(context)?;
    // Before parsing, since a parser's message may quote its input; and after, since escapes can hide a secret.
    let mut kinds = secrets::kinds(text);
    let proposal = kinds.is_empty().then(|| Proposal::parse(text, name)).transpose()?;
    kinds.extend(proposal.iter().flat_map(|proposal| secrets::kinds(serde_json::json!(proposal).to_string())));
    let Some(proposal) = proposal.filter(|_| kinds.is_empty()) else {
        return Ok(Proposed::excluded(Vec::new(), kinds));
    };

    let (policy, dedupe_key) = (Policy::of(&vault.disk)?, proposal.dedupe_key());
    let (id, lesson) = (format!("cap_{}", &dedupe_key[..16]), proposal.into());
    let (decision, matched_rules) = judge::judge(&policy, &lesson);
    if decision == Decision::Exclude {
        return Ok(Proposed::excluded(matched_rules, kinds));
    }
    let known = vault.logs()?.0.inbox(&id)?.pop();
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
            inbox::file(&mut vault, &entry, None)?;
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
