//! `schema/profile.yaml`: the limits and defaults that a vault's owner sets.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::text::{one_line, shorten};
use crate::{PageType, yaml};

const PAGE_TYPES: [PageType; 9] = [
    PageType::Concept,
    PageType::Entity,
    PageType::Decision,
    PageType::Playbook,
    PageType::Pattern,
    PageType::Synthesis,
    PageType::Source,
    PageType::Topic,
    PageType::Analysis,
];

/// Stored profiles have these, though they never changed what lore does. They are passed over with no notice.
const RETIRED: [&str; 4] = ["version", "okf_version", "merge", "compile.require_review"];

/// The first is the default.
const RAW_FALLBACKS: [&str; 3] = ["when_evidence_is_insufficient", "always", "never"];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Profile {
    pub page_types: Vec<PageType>,
    pub query: QuerySettings,
    pub compile: CompileSettings,
    pub usage: UsageSettings,
    pub audit: AuditSettings,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct QuerySettings {
    pub wiki_first: bool,
    pub raw_fallback: String,
    pub max_candidate_pages: u32,
    pub max_raw_evidence: u32,
    pub minimum_wiki_score: serde_json::Number,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CompileSettings {
    pub max_changes: u32,
    pub max_new_pages: u32,
    pub require_evidence: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct UsageSettings {
    pub tracking_enabled: bool,
    pub store_question_text: bool,
    pub cold_after_days: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AuditSettings {
    pub require_evidence_for_active_pages: bool,
    pub check_broken_links: bool,
    pub check_orphan_pages: bool,
    pub check_duplicate_pages: bool,
    pub check_uncompiled_latest_snapshots: bool,
    pub stale_source_after_days: u32,
    pub stale_run_after_hours: u32,
}

impl Default for Profile {
    fn default() -> Self {
        Self {
            page_types: PAGE_TYPES.into(),
            query: QuerySettings {
                wiki_first: true,
                raw_fallback: RAW_FALLBACKS[0].into(),
                max_candidate_pages: 20,
                max_raw_evidence: 5,
                minimum_wiki_score: 4.into(),
            },
            compile: CompileSettings { max_changes: 40, max_new_pages: 25, require_evidence: true },
            usage: UsageSettings { tracking_enabled: true, store_question_text: false, cold_after_days: 90 },
            audit: AuditSettings {
                require_evidence_for_active_pages: true,
                check_broken_links: true,
                check_orphan_pages: true,
                check_duplicate_pages: true,
                check_uncompiled_latest_snapshots: true,
                stale_source_after_days: 90,
                stale_run_after_hours: 24,
            },
        }
    }
}

impl Profile {
    /// Lays `text` over the defaults. Also returns, for each setting that cannot be obeyed, what is wrong with it.
    pub fn parse(text: &str) -> Result<(Self, Vec<String>), String> {
        let given: Value = yaml::parse(text)?;
        if !(given.is_object() || given.is_null()) {
            return Err("it is not a map of settings".into());
        }
        let mut merged = serde_json::to_value(Self::default()).map_err(|error| error.to_string())?;
        let mut ignored = Vec::new();
        for (pointer, value) in leaves(&given, String::new()) {
            let (key, mut attempt) = (shorten(&one_line(&pointer[1..].replace('/', ".")), 60), merged.clone());
            if RETIRED.iter().any(|retired| key == *retired || key.starts_with(&format!("{retired}."))) {
                continue;
            }
            let Some(slot) = attempt.pointer_mut(&pointer) else {
                ignored.push(format!("there is no setting {key}, so it has no effect"));
                continue;
            };
            *slot = if key == "query.raw_fallback" { raw_fallback(value) } else { coerced(value, slot) };
            match Self::deserialize(&attempt) {
                Ok(_) => merged = attempt,
                Err(_) if key == "query.raw_fallback" => {
                    ignored.push(format!("{key} must be one of {}, so its default is used", RAW_FALLBACKS.join(", ")))
                }
                Err(_) => ignored.push(format!("the value of {key} is of the wrong kind, so its default is used")),
            }
        }
        let mut profile = Self::deserialize(&merged).map_err(|error| error.to_string())?;
        profile.page_types.iter_mut().for_each(|name| *name = plain_word(name.as_str()).into());
        for unknown in profile.page_types.extract_if(.., |name| !PAGE_TYPES.contains(name)) {
            ignored.push(format!("page_types lists `{}`, which is no page type", shorten(unknown.as_str(), 40)));
        }
        Ok((profile, ignored))
    }
}

/// As settings are spelled: `Raw-Fallback` is `raw_fallback`.
fn plain_word(word: &str) -> String {
    one_line(word).to_lowercase().replace(['-', ' '], "_")
}

/// Null if `value` means none of them.
fn raw_fallback(value: &Value) -> Value {
    match plain_word(&value.as_str().map_or_else(|| value.to_string(), String::from)).as_str() {
        "off" | "no" | "false" | "none" => "never".into(),
        "auto" => RAW_FALLBACKS[0].into(),
        word if RAW_FALLBACKS.contains(&word) => word.into(),
        _ => Value::Null,
    }
}

/// `no`, `Off` and `"40"` mean what they say where the default is a boolean or a number.
fn coerced(value: &Value, default: &Value) -> Value {
    let word = value.as_str().map(|text| text.trim().to_ascii_lowercase());
    match (default, word.as_deref()) {
        (Value::Bool(_), Some("yes" | "on" | "true")) => true.into(),
        (Value::Bool(_), Some("no" | "off" | "false")) => false.into(),
        (Value::Number(_), Some(digits)) => digits.parse::<u32>().map_or_else(|_| value.clone(), Value::from),
        (Value::String(_), None) if value.is_number() => value.to_string().into(),
        _ => value.clone(),
    }
}

fn leaves(value: &Value, pointer: String) -> Vec<(String, &Value)> {
    match value {
        Value::Null => Vec::new(),
        Value::Object(map) => map
            .iter()
            .flat_map(|(key, value)| leaves(value, format!("{pointer}/{}", plain_word(key).replace('.', "/"))))
            .collect(),
        _ => vec![(pointer, value)],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bad_value_keeps_its_default_and_is_named() {
        let text = "compile: {max_changes: many, max_new_pages: '2'}\nusage: {tracking_enabled: no}\nmine: 1";
        let (profile, ignored) = Profile::parse(text).unwrap();
        assert_eq!((profile.compile.max_changes, profile.compile.max_new_pages), (40, 2));
        assert!(!profile.usage.tracking_enabled);
        assert!(ignored[0].contains("compile.max_changes") && ignored[1].contains("no setting mine"), "{ignored:?}");
    }

    #[test]
    fn a_setting_in_another_spelling_is_obeyed_and_an_unknown_value_is_named() {
        for text in ["query: {raw_fallback: Never}", "query: {Raw-Fallback: off}", "query.raw_fallback: false"] {
            let (profile, ignored) = Profile::parse(text).unwrap();
            assert_eq!((profile.query.raw_fallback.as_str(), ignored.len()), ("never", 0), "{text}");
        }
        for text in ["query: {raw_fallback: nevr}", "raw_fallback: never", "page_types: [concpet]"] {
            assert_eq!(Profile::parse(text).unwrap().1.len(), 1, "{text}");
        }
    }
}
