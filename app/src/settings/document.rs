//! Reads the small YAML or JSON documents of the inbox, a lesson or the policy, as people write them.

use lore_engine::yaml;
use serde::de::{self, DeserializeOwned};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

/// Keys whose values are fixed words, which may come in any case.
const WORDS: [&str; 4] = ["mode", "default_action", "action", "kind"];

/// A number from 0 to 1.
#[derive(Clone, Copy, PartialEq, PartialOrd, Serialize)]
pub struct Share(pub f64);

impl<'de> Deserialize<'de> for Share {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
        let share = number.filter(|number| (0.0..=1.0).contains(number)).map(Self);
        share.ok_or_else(|| de::Error::custom(format!("{value} is not a number from 0 to 1")))
    }
}

/// The error names the key at fault.
pub(crate) fn parse<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    let mut value: Value = yaml::parse(text)?;
    if value.get("version").is_some_and(|version| version != 1 && version != "1") {
        return Err("version: it must be 1".into());
    }
    normalise("", &mut value);
    serde_path_to_error::deserialize(value).map_err(|error| match error.path().to_string().as_str() {
        "." => error.into_inner().to_string(),
        _ => error.to_string(),
    })
}

fn normalise(key: &str, value: &mut Value) {
    let word = value.as_str().map(|word| word.trim().to_lowercase());
    match (key, &mut *value) {
        (_, Value::Object(map)) => {
            *map = std::mem::take(map).into_iter().map(|(key, value)| (key.to_lowercase(), value)).collect();
            map.iter_mut().for_each(|(key, value)| normalise(key, value));
        }
        (_, Value::Array(items)) => items.iter_mut().for_each(|item| normalise("", item)),
        ("version", _) => *value = 1.into(),
        ("auto_apply", _) => match word.as_deref() {
            Some("yes" | "on" | "true") => *value = true.into(),
            Some("no" | "off" | "false") => *value = false.into(),
            _ => {}
        },
        // A tag such as 2026 or a revision such as 1234567 is text.
        ("" | "id" | "title" | "revision", Value::Number(number)) => *value = number.to_string().into(),
        (key, Value::String(text)) if WORDS.contains(&key) => *text = word.unwrap_or_default(),
        _ => {}
    }
}
