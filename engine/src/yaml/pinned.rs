//! Writes YAML in Lore's house style.
//!
//! This writer is ours because its bytes are part of the format, and no library promises the same bytes in every
//! release. It renders `raw/` and the front matter that settling writes, and the hash of the policy for lessons is of its output.

use std::borrow::Cow;

use serde_json::Value;

use crate::Timestamp;

/// Sorted keys, two-space indent, list items indented under their key, no folding. Nulls in maps are left out.
pub fn write_pinned(value: &Value) -> String {
    let mut text = String::new();
    write_lines(&mut text, value, 0);
    text
}

/// A value in flow style.
pub fn write_on_one_line(value: &Value) -> String {
    let text = |text: &str| {
        if text.contains([',', '[', ']', '{', '}', ':', '?']) { quoted(text) } else { string(text).into() }
    };
    match value {
        Value::Object(map) => {
            let entries = map.iter().map(|(key, value)| format!("{}: {}", text(key), write_on_one_line(value)));
            format!("{{{}}}", entries.collect::<Vec<_>>().join(", "))
        }
        Value::Array(items) => format!("[{}]", items.iter().map(write_on_one_line).collect::<Vec<_>>().join(", ")),
        Value::String(value) => text(value),
        other => other.to_string(),
    }
}

/// The first line goes on from where `text` ends. The others are indented by `depth`.
fn write_lines(text: &mut String, value: &Value, depth: usize) {
    let indent = |text: &mut String| {
        if text.ends_with('\n') {
            text.extend(std::iter::repeat_n("  ", depth));
        }
    };
    match value {
        Value::Object(map) if is_nested(value) => {
            let mut entries: Vec<_> = map.iter().filter(|(_, value)| !value.is_null()).collect();
            entries.sort_by_key(|(key, _)| *key);
            for (key, value) in entries {
                indent(text);
                text.extend([&*string(key), if is_nested(value) { ":\n" } else { ": " }]);
                write_lines(text, value, depth + 1);
            }
        }
        Value::Array(items) if is_nested(value) => {
            for item in items {
                indent(text);
                text.push_str("- ");
                write_lines(text, item, depth + 1);
            }
        }
        Value::Object(_) => text.push_str("{}\n"),
        Value::String(value) => text.extend([&*string(value), "\n"]),
        other => text.extend([&*other.to_string(), "\n"]),
    }
}

fn is_nested(value: &Value) -> bool {
    match value {
        Value::Object(map) => map.values().any(|value| !value.is_null()),
        Value::Array(items) => !items.is_empty(),
        _ => false,
    }
}

fn string(text: &str) -> Cow<'_, str> {
    if is_plain(text) { text.into() } else { quoted(text).into() }
}

fn quoted(text: &str) -> String {
    let mut quoted = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => quoted.extend(['\\', c]),
            '\n' => quoted.push_str("\\n"),
            c if needs_escape(c) => quoted.push_str(&format!("\\u{:04x}", u32::from(c))),
            c => quoted.push(c),
        }
    }
    quoted + "\""
}

fn needs_escape(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

/// Whether YAML 1.1 and 1.2 readers both take `text` unquoted as this string. Times stay bare, as in Lore.
fn is_plain(text: &str) -> bool {
    const KEYWORDS: [&str; 12] = ["true", "false", "null", "yes", "no", "on", "off", "y", "n", "~", "=", "<<"];
    let Some(first) = text.chars().next() else { return false };
    if text.ends_with('Z') && Timestamp::parse(text).is_some_and(|time| time.to_string() == text) {
        return true;
    }
    let numeric = first.is_ascii_digit()
        && (text.chars().all(|c| c.is_ascii_digit() || "._:+-eE".contains(c))
            || ["0x", "0o", "0b"].iter().any(|radix| text.to_ascii_lowercase().starts_with(radix)) && text.len() < 64);
    !(numeric
        || "-+.?:,[]{}#&*!|>'\"%@`".contains(first)
        || KEYWORDS.iter().any(|word| text.eq_ignore_ascii_case(word))
        || text.trim() != text
        || text.ends_with(':')
        || text.contains(": ")
        || text.contains(" #")
        || text.chars().any(needs_escape))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::yaml::{parse, write};

    #[test]
    fn house_style() {
        let value =
            json!({"z": [{"b": 1, "a": "line:1-2"}, "x"], "at": "2026-01-02T03:04:05.006Z", "e": [], "m": null});
        assert_eq!(write_pinned(&value), "at: 2026-01-02T03:04:05.006Z\ne: []\nz:\n  - a: line:1-2\n    b: 1\n  - x\n");
        let value = json!({"a": {"b": [[1, [2]], {"c": {"d": [null]}, "e": {"f": null}}]}});
        let written = "a:\n  b:\n    - - 1\n      - - 2\n    - c:\n        d:\n          - null\n      e: {}\n";
        assert_eq!(write_pinned(&value), written);
    }

    #[test]
    fn awkward_strings_read_back() {
        let awkward = [
            "",
            "1.10",
            "1e3",
            "0x1F",
            "007",
            "no",
            "Null",
            "a: b",
            "a #b",
            "*x*",
            "- y",
            " pad ",
            "two\nlines",
            "\"q\"",
            "tab\there",
            "back\\slash",
            "---",
            ".inf",
            "inf",
            "NaN",
            "缓存：策略",
            "🦀",
            "\u{85}",
            "end:",
            "{{date}}",
        ];
        for text in awkward {
            let value = json!({"key": text, text: [text]});
            for written in [write_pinned(&value), write_on_one_line(&value), write(&value)] {
                assert_eq!(parse::<Value>(&written).as_ref(), Ok(&value), "{written}");
            }
        }
    }
}
