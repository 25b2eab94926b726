//! The keys of the front matter that only programs read. The log keeps them, and a page's file leaves them out.
//!
//! A [`Document`](super::Document) has them all the same, so writes and settlements treat them as any other key.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{FrontMatter, SCHEMA_VERSION, fields};
use crate::events::{Evidence, Fields, Generated};

/// With this many lines of front matter, a page's heading is still among its first 16.
const MAX_FRONT_LINES: usize = 14;

/// What a file shows of `front`.
pub(super) fn shown(front: &FrontMatter) -> FrontMatter {
    let (mut shown, is_generated) = (front.clone(), generated(front).is_some());
    shown.set("lore.id", None);
    if is_generated {
        shown.set("generated", None);
        if front.get("lore.schema_version") == Some(&json!(SCHEMA_VERSION)) {
            shown.set("lore.schema_version", None);
        }
    }
    let status = front.string("status");
    if front.string("lore.status").as_deref() == Some("active") && fields::okf_status(front).is_none() {
        shown.set("lore.status", None);
        if status.as_deref() == Some("stable") {
            shown.set("status", None);
        }
    }
    if is_generated && shown.render().lines().count() > MAX_FRONT_LINES {
        ["tags", "aliases", "lore"].into_iter().for_each(|key| shown.put_on_one_line(key));
    }
    shown
}

fn generated(front: &FrontMatter) -> Option<Generated> {
    let value = front.get("generated").filter(|value| value.as_object().is_some_and(|keys| keys.len() == 2))?;
    Generated::deserialize(value).ok()
}

/// Gives the `fields` of a file what [`shown`] left out of `front`.
pub(super) fn keep(front: &FrontMatter, fields: &mut Fields) {
    let whole = fields::read(front);
    (fields.concept_id, fields.status, fields.generated) = (whole.concept_id, whole.status, generated(front));
}

/// Gives a file's front matter what only `fields` has.
pub(super) fn restore(front: &mut FrontMatter, fields: &Fields) {
    let is_active = fields.status.as_deref() == Some("active") && front.get("lore.status").is_none();
    let kept = [
        ("lore.id", fields.concept_id.as_ref().map(|id| json!(id))),
        ("generated", fields.generated.as_ref().map(|generated| json!(generated))),
        ("lore.schema_version", fields.generated.as_ref().map(|_| json!(SCHEMA_VERSION))),
        ("lore.status", is_active.then(|| json!("active"))),
        ("status", is_active.then(|| json!("stable"))),
    ];
    for (key, value) in kept {
        if value.is_some() && front.get(key).is_none() {
            front.set(key, value);
        }
    }
}

/// A person cannot change what their file never showed, so `saved` keeps that of the `earlier` fields and file.
pub fn inherit(front: &mut FrontMatter, saved: &mut Fields, earlier: &Fields, earlier_text: &str) {
    let was_shown = fields::read(&FrontMatter::read(earlier_text).0);
    if saved.concept_id.is_none() && was_shown.concept_id.is_none() {
        saved.concept_id.clone_from(&earlier.concept_id);
    }
    if saved.status.is_none() && was_shown.status.is_none() {
        saved.status.clone_from(&earlier.status);
    }
    if front.get("generated").is_none() {
        saved.generated.clone_from(&earlier.generated);
    }
    restore(front, saved);
}

/// Sets Lore's `lore.evidence` and OKF's `sources`, where entries that are not ours stay.
pub(super) fn list_evidence(front: &mut FrontMatter, evidence: &[Evidence]) {
    front.set("lore.evidence", (!evidence.is_empty()).then(|| json!(evidence)));
    let mut sources = match front.get("sources") {
        Some(Value::Array(entries)) => entries.clone(),
        other => other.into_iter().cloned().collect(),
    };
    let count = sources.len();
    sources.retain(|entry| !entry["resource"].as_str().is_some_and(|uri| uri.starts_with("lore://")));
    if sources.len() < count || !evidence.is_empty() {
        sources.extend(evidence.iter().map(|item| json!({"id": item.id, "resource": item.uri()})));
        front.set("sources", (!sources.is_empty()).then(|| sources.into()));
    }
}

/// A page's front matter with every key, as replies and exports give it, and its body.
pub fn in_full<'a>(text: &'a str, fields: &Fields) -> (FrontMatter, &'a str) {
    let (mut front, body) = FrontMatter::read(text);
    restore(&mut front, fields);
    if front.get("lore.evidence").is_none() && !fields.evidence.is_empty() {
        list_evidence(&mut front, &fields.evidence);
    }
    (front, body)
}

/// Whether a file shows what the log could keep for it.
pub fn is_shown_in(text: &str) -> bool {
    let front = FrontMatter::read(text).0;
    front.get("lore.evidence").is_some() || shown(&front).render() != front.render()
}
