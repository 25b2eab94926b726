//! `capture policy`: showing the policy, checking another, and putting it in force.

use lore_engine::{Code, Error, Result};
use serde::Serialize;
use serde_json::json;

use crate::context::Context;
use crate::settings::lesson_policy::{DURABLE, PATH, Policy};
use crate::vault::{Snapshot, Writer};

#[derive(Serialize)]
pub struct PolicyReply {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub valid: Option<bool>,
    pub policy: Policy,
    pub sha256: String,
    #[serde(skip)]
    pub is_applied: bool,
}

fn shown(policy: Policy, valid: Option<bool>) -> PolicyReply {
    PolicyReply { valid, sha256: policy.sha256(), policy, is_applied: false }
}

pub fn show(context: &Context) -> Result<PolicyReply> {
    Ok(shown(Policy::of(&Snapshot::open(context)?.disk)?, None))
}

pub fn validate(context: &Context, text: &str, name: &str) -> Result<PolicyReply> {
    let policy = Policy::parse(text, name)?;
    let categories = policy.rules.iter().flat_map(|rule| rule.categories.iter().flatten());
    for category in categories.filter(|category| !DURABLE.contains(&category.to_lowercase().as_str())) {
        context.notice(format!("The Skills never give the category `{category}`. They use {}.", DURABLE.join(", ")));
    }
    Ok(shown(policy, Some(true)))
}

/// With `expected`, only if that is the hash of the policy in force.
pub fn apply(context: &Context, text: &str, name: &str, expected: Option<&str>) -> Result<PolicyReply> {
    let (policy, vault) = (validate(context, text, name)?.policy, Writer::open(context)?);
    if let Some(expected) = expected {
        let actual = Policy::of(&vault.disk)?.sha256();
        if !actual.eq_ignore_ascii_case(expected.trim()) {
            let next_step = "Start again from `lore capture policy show`";
            let error = Error::new(Code::Conflict, "the capture policy is not the one that was expected", next_step);
            return Err(error.with_details(json!({"expected": expected, "actual": actual})));
        }
    }
    vault.disk.write_durably(PATH, policy.text().as_bytes())?;
    Ok(PolicyReply { is_applied: true, ..shown(policy, None) })
}
