//! The front-matter fields that lore gives a meaning to.

use serde::Deserialize;
use serde_json::Value;

use super::FrontMatter;
use crate::PageType;
use crate::events::{Evidence, Fields};

pub(super) fn read(front: &FrontMatter) -> Fields {
    let listed = front.get("lore.evidence").and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
    let evidence: Vec<Evidence> = listed.iter().filter_map(|item| Evidence::deserialize(item).ok()).collect();
    let incomplete = (evidence.len() < listed.len()).then(|| "an item of lore.evidence lacks a field".to_owned());
    Fields {
        page_type: front.string("type").map(PageType::from),
        title: front.string("title"),
        heading: None,
        description: front.string("description"),
        tags: front.strings("tags"),
        aliases: front.strings("aliases"),
        // LLM-wiki v2 and Obsidian users date their pages under these other keys.
        timestamp: ["timestamp", "updated", "ingested"].into_iter().find_map(|key| front.string(key)),
        concept_id: front.string("lore.id"),
        status: front.string("lore.status").map(|status| status.to_lowercase()).or_else(|| okf_status(front)),
        confidence: front.string("lore.confidence"),
        merge_key: front.string("lore.merge_key"),
        supersedes: front.strings("lore.supersedes"),
        superseded_by: front.string("lore.superseded_by"),
        evidence,
        generated: None,
        has_front_matter: front.present,
        problem: front.problem.clone().or(incomplete),
    }
}

/// Our status for OKF's, unless that is the usual one.
pub(super) fn okf_status(front: &FrontMatter) -> Option<String> {
    match front.string("status")?.as_str() {
        "draft" => Some("draft".into()),
        "deprecated" => Some("stale".into()),
        _ => None,
    }
}
