//! Front matter as top-level entries that keep their exact text until they are set.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use serde_json::{Map, Value, json};

use crate::yaml;

#[derive(Clone, Debug, Default)]
pub struct FrontMatter {
    entries: Vec<YamlEntry>,
    values: Map<String, Value>,
    pub(crate) present: bool,
    /// Why it is not valid YAML. The entries that can be read alone are still in `values`.
    pub problem: Option<String>,
}

#[derive(Clone, Debug)]
struct YamlEntry {
    /// `None` for comments and blank lines between entries.
    key: Option<String>,
    raw: String,
    span: Range<usize>,
}

impl FrontMatter {
    /// Splits a page into its front matter and the rest. It never fails.
    pub fn read(text: &str) -> (Self, &str) {
        match fenced(text) {
            None => (Self::default(), text),
            Some(None) => (Self { problem: Some("its opening `---` is never closed".into()), ..Self::default() }, text),
            Some(Some((span, body))) => match Self::parse(text, span) {
                // Two rules around plain prose are Markdown, and its words must stay in the body.
                front if front.problem.is_some() && front.entries.iter().all(|entry| entry.key.is_none()) => {
                    (Self::default(), text)
                }
                front => (front, body),
            },
        }
    }

    /// Only the rest, which seldom needs the YAML to be parsed.
    pub fn skip(text: &str) -> &str {
        match fenced(text).flatten() {
            Some((span, body)) if text[span.clone()].split_inclusive('\n').any(|line| key_of(line).is_some()) => body,
            _ => Self::read(text).1,
        }
    }

    fn parse(text: &str, span: Range<usize>) -> Self {
        let mut front = Self { entries: split(text, span.clone()), present: true, ..Self::default() };
        match yaml::parse::<Value>(&text[span]) {
            Ok(Value::Object(values)) => front.values = values,
            Ok(Value::Null) => {}
            other => {
                front.problem = Some(other.err().unwrap_or_else(|| "it is not a map of keys and values".into()));
                front.values = front.entries.iter().filter_map(YamlEntry::read_alone).collect();
            }
        }
        if front.values.keys().any(|key| front.entry(key).is_none()) {
            // Written in flow style or indented, so that no entry can be changed alone.
            let entry = |(key, value): (&String, &Value)| YamlEntry {
                span: span_of(&front.entries),
                ..YamlEntry::new(key, value)
            };
            front.entries = front.values.iter().map(entry).collect();
        }
        front
    }

    /// `None` if it has none of `keys`. That is far quicker to see than it is to read.
    pub fn with_any_of(text: &str, keys: &[&str]) -> Option<Self> {
        let mut lines = text[..text.len() - Self::skip(text).len()].lines();
        lines.any(|line| line.split_once(':').is_some_and(|(key, _)| keys.contains(&key))).then(|| Self::read(text).0)
    }

    /// With the properties that Logseq writes as `key:: value` at the top of `body`. They are only for reading.
    pub fn with_logseq_properties(&self, body: &str) -> Cow<'_, Self> {
        let mut front = Cow::Borrowed(self);
        let is_key = |key: &str| !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
        let properties = body
            .trim_start()
            .lines()
            .map_while(|line| line.trim_start_matches(['-', ' ']).split_once(":: ").filter(|(key, _)| is_key(key)));
        for (key, value) in properties {
            let names = || value.split(',').map(|name| name.trim().trim_matches(['#', '[', ']'])).collect();
            let (key, value): (_, Value) = match key {
                "tags" => (key, names()),
                "alias" => ("aliases", names()),
                _ => (key, value.trim().into()),
            };
            front.to_mut().values.entry(key).or_insert(value);
        }
        front
    }

    pub fn values(&self) -> &Map<String, Value> {
        &self.values
    }

    /// The top-level keys, in the order that they were written.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().filter_map(|entry| entry.key.as_deref())
    }

    fn entry(&self, key: &str) -> Option<&YamlEntry> {
        self.entries.iter().find(|entry| entry.key.as_deref() == Some(key))
    }

    /// Where `key` and its value stood in the text that was read.
    pub(crate) fn span(&self, key: &str) -> Range<usize> {
        self.entry(key).map_or(0..0, |entry| entry.span.start..entry.span.end.saturating_sub(1).max(entry.span.start))
    }

    /// The value at `key`, which is a top-level key or `lore.` and one inside that block.
    pub fn get(&self, key: &str) -> Option<&Value> {
        let value = match key.strip_prefix("lore.") {
            Some(inner) => self.values.get("lore")?.get(inner),
            None => self.values.get(key),
        };
        value.filter(|value| !value.is_null())
    }

    /// A scalar as it was written, so that `1.10` does not become `1.1`.
    pub fn string(&self, key: &str) -> Option<String> {
        let text = match self.get(key)? {
            Value::String(text) => text.clone(),
            Value::Array(_) | Value::Object(_) => return None,
            other => self.as_written(key).unwrap_or_else(|| other.to_string()),
        };
        Some(text.trim().to_owned()).filter(|text| !text.is_empty())
    }

    /// A list of scalars, each once. A single one may be written bare, and several with commas.
    pub fn strings(&self, key: &str) -> Vec<String> {
        let scalar = |item: &Value| match item {
            Value::String(text) => Some(text.clone()),
            Value::Number(_) | Value::Bool(_) => Some(item.to_string()),
            _ => None,
        };
        let items = match self.get(key) {
            Some(Value::Array(items)) if items.iter().all(Value::is_string) => {
                items.iter().filter_map(scalar).collect()
            }
            Some(Value::Array(items)) => {
                self.as_written(key).unwrap_or_else(|| items.iter().filter_map(scalar).collect())
            }
            _ => self.string(key).iter().flat_map(|text| text.split(',')).map(String::from).collect::<Vec<_>>(),
        };
        let mut seen = BTreeSet::new();
        let trimmed = items.iter().map(|item| item.trim().to_owned());
        trimmed.filter(|item| !item.is_empty() && seen.insert(item.clone())).collect()
    }

    fn as_written<T: serde::de::DeserializeOwned>(&self, key: &str) -> Option<T> {
        yaml::parse::<BTreeMap<String, T>>(&self.entry(key)?.raw).ok()?.into_values().next()
    }

    /// Sets or removes a key. Setting the value that it has changes no byte.
    pub fn set(&mut self, key: &str, value: Option<Value>) {
        if self.get(key) == value.as_ref() {
            return;
        }
        let Some(inner) = key.strip_prefix("lore.") else {
            return self.put(key, value.map(|value| (YamlEntry::new(key, &value), value)));
        };
        let mut lore = self.get("lore").and_then(Value::as_object).cloned().unwrap_or_default();
        match value {
            Some(value) => lore.insert(inner.into(), value),
            None => lore.remove(inner),
        };
        self.set("lore", (!lore.is_empty()).then(|| lore.into()));
    }

    pub(super) fn put_on_one_line(&mut self, key: &str) {
        if let Some(value) = self.get(key).cloned() {
            let raw = format!("{key}: {}\n", yaml::write_on_one_line(&value));
            self.put(key, Some((YamlEntry { key: Some(key.into()), raw, span: 0..0 }, value)));
        }
    }

    /// Replaces a string that is the value of `key`, or an item of it, and keeps the rest of the entry's text.
    pub(super) fn replace_value(&mut self, key: &str, old: &str, new: &str) {
        let (Some(entry), Some(mut value)) = (self.entry(key), self.get(key).cloned()) else { return };
        match &mut value {
            Value::Array(items) => items.iter_mut().filter(|item| *item == old).for_each(|item| *item = new.into()),
            one => *one = new.into(),
        }
        let edited = YamlEntry { raw: entry.raw.replace(old, new), ..entry.clone() };
        let is_right = edited.read_alone().is_some_and(|(_, read)| read == value);
        self.put(key, Some((if is_right { edited } else { YamlEntry::new(key, &value) }, value)));
    }

    /// Gives `key` the value that it has in `other`, with its exact text if it is a top-level key.
    pub fn copy(&mut self, key: &str, other: &Self) {
        match other.entry(key).zip(other.values.get(key)) {
            Some((entry, value)) => self.put(key, Some((entry.clone(), value.clone()))),
            None => self.set(key, other.get(key).cloned()),
        }
    }

    fn put(&mut self, key: &str, new: Option<(YamlEntry, Value)>) {
        let is_here = |entry: &YamlEntry| entry.key.as_deref() == Some(key);
        let sorted = || self.entries.iter().position(|entry| entry.key.as_deref().is_some_and(|other| other > key));
        let at = self.entries.iter().position(is_here).or_else(sorted).unwrap_or(self.entries.len());
        self.entries.retain(|entry| !is_here(entry));
        self.values.remove(key);
        if let Some((entry, value)) = new {
            self.entries.insert(at, entry);
            self.values.insert(key.into(), value);
        }
    }

    /// The keys whose values differ from those in `before`, with the `lore` block's keys apart.
    pub fn changed_since(&self, before: &Self) -> BTreeSet<String> {
        let mut keys = BTreeSet::new();
        for front in [self, before] {
            keys.extend(front.values.keys().filter(|key| *key != "lore").cloned());
            let inner = front.get("lore").and_then(Value::as_object).into_iter().flat_map(Map::keys);
            keys.extend(inner.map(|key| format!("lore.{key}")));
        }
        keys.retain(|key| self.get(key) != before.get(key));
        keys
    }

    /// Writes broken front matter again from the values that could be read.
    pub(super) fn mend(&mut self) {
        if self.problem.take().is_some() {
            self.entries = self.values.iter().map(|(key, value)| YamlEntry::new(key, value)).collect();
        }
    }

    pub fn render(&self) -> String {
        let raw: String = self.entries.iter().map(|entry| entry.raw.as_str()).collect();
        if raw.is_empty() { raw } else { format!("---\n{raw}---\n") }
    }
}

impl YamlEntry {
    fn new(key: &str, value: &Value) -> Self {
        let raw = if value.is_null() { format!("{key}:\n") } else { yaml::write_pinned(&json!({ key: value })) };
        Self { key: Some(key.into()), raw, span: 0..0 }
    }

    /// Returns the key with its value if the entry parses alone, and otherwise with the text after the colon.
    fn read_alone(&self) -> Option<(String, Value)> {
        let key = self.key.clone()?;
        let parsed = yaml::parse::<Map<String, Value>>(&self.raw).ok().and_then(|mut map| map.remove(&key));
        let value = parsed.or_else(|| Some(self.raw.split_once(':')?.1.trim().into()))?;
        Some((key, value))
    }
}

/// `None` if no `---` opens the text. Otherwise, if it is closed, what stands between the two and what follows them.
fn fenced(text: &str) -> Option<Option<(Range<usize>, &str)>> {
    let mut lines = text.split_inclusive('\n');
    let start = lines.next().filter(|line| line.trim_end() == "---")?.len();
    let mut end = start;
    for line in lines {
        if matches!(line.trim_end(), "---" | "...") {
            return Some(Some((start..end, &text[end + line.len()..])));
        }
        end += line.len();
    }
    Some(None)
}

fn span_of(entries: &[YamlEntry]) -> Range<usize> {
    entries.first().zip(entries.last()).map_or(0..0, |(first, last)| first.span.start..last.span.end)
}

fn split(text: &str, span: Range<usize>) -> Vec<YamlEntry> {
    let mut entries: Vec<(Option<String>, Range<usize>)> = Vec::new();
    let mut start = span.start;
    for line in text[span].split_inclusive('\n') {
        let end = start + line.len();
        let is_aside = line.trim().is_empty() || line.starts_with('#');
        match (key_of(line), entries.iter().rposition(|(key, _)| key.is_some())) {
            // More of a value, which takes in any comments since its key.
            (None, Some(owner)) if !is_aside => {
                entries.truncate(owner + 1);
                entries[owner].1.end = end;
            }
            (key, _) => entries.push((key, start..end)),
        }
        start = end;
    }
    entries.into_iter().map(|(key, span)| YamlEntry { key, raw: text[span.clone()].into(), span }).collect()
}

fn key_of(line: &str) -> Option<String> {
    if line.starts_with([' ', '\t', '#', '{', '[']) || line.starts_with("- ") {
        return None;
    }
    let colon = line.match_indices(':').map(|(at, _)| at).find(|at| line[at + 1..].starts_with(char::is_whitespace))?;
    Some(line[..colon].trim_end().trim_matches(['"', '\'']).to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn untouched_entries_keep_their_text() {
        let (mut front, body) = FrontMatter::read("---\nv:   1.10 # why\ntags:\n- a\n# note\nz: 'x'\n---\nBody\n");
        front.set("tags", Some(json!(["a", "b"])));
        front.set("z", Some(json!("x")));
        front.set("lore.status", Some(json!("draft")));
        assert_eq!(
            front.render(),
            "---\nlore:\n  status: draft\nv:   1.10 # why\ntags:\n  - a\n  - b\n# note\nz: 'x'\n---\n"
        );
        assert_eq!((front.string("v").unwrap().as_str(), body), ("1.10", "Body\n"));
    }

    #[test]
    fn one_broken_entry_leaves_the_others_readable() {
        let (front, _) = FrontMatter::read("---\ntitle: *draft*\ntopic: a: b\ntags: [x, 1.50]\n---\n");
        assert!(front.problem.is_some());
        assert_eq!([front.string("title").unwrap(), front.string("topic").unwrap()], ["*draft*", "a: b"]);
        assert_eq!(front.strings("tags"), ["x", "1.50"]);
    }

    #[test]
    fn text_that_only_looks_like_front_matter_is_body() {
        for text in ["---\ntitle: x\nBody", "---\nJust prose.\n---\nMore."] {
            assert_eq!(FrontMatter::read(text).1, text);
        }
    }
}
