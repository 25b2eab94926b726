//! Finds what was asked for among what a model says.

use serde::de::IgnoredAny;
use serde_json::Value;

/// A message's content is a string, or blocks of which some are text.
pub(super) fn text_of(content: &Value) -> String {
    match content {
        Value::Array(blocks) => {
            blocks.iter().filter(|block| block["type"] == "text").filter_map(|block| block["text"].as_str()).collect()
        }
        other => other.as_str().unwrap_or_default().into(),
    }
}

/// None if the thinking never ends. A tag inside the answer itself is text, which a source may well hold.
pub(super) fn without_thinking(reply: &str) -> Option<&str> {
    let reply = reply.trim_start_matches('\u{feff}').trim();
    for (open, close) in [("<think>", "</think>"), ("<thinking>", "</thinking>")] {
        if reply.starts_with(open) {
            return Some(reply.split_once(close)?.1.trim());
        }
        // Some chat templates write the opening tag themselves.
        if let Some((before, after)) = reply.split_once(&format!("\n{close}"))
            && !before.contains(open)
        {
            return Some(after.trim());
        }
    }
    Some(reply)
}

/// The JSON or YAML document in a reply. A broken one is returned as it is, and never a part from inside it.
pub fn json_in(reply: &str) -> &str {
    let reply = without_thinking(reply).unwrap_or_default();
    let text = fenced(reply).unwrap_or(reply).trim();
    let first_key = text.trim_start_matches("---").trim_start().split_once(':').map_or("", |(key, _)| key);
    if !first_key.is_empty() && first_key.chars().all(|c| c.is_ascii_lowercase() || c == '_') {
        return text;
    }
    let opens = |(at, bracket): &(usize, &str)| {
        let inside = text[at + 1..].trim_start();
        if *bracket == "{" { *at == 0 || inside.starts_with(['"', '}']) } else { inside.starts_with('{') }
    };
    let Some((start, _)) = text.match_indices(['{', '[']).find(opens) else { return text };
    let mut values = serde_json::Deserializer::from_str(&text[start..]).into_iter::<IgnoredAny>();
    match values.next() {
        Some(Ok(_)) => &text[start..start + values.byte_offset()],
        _ => &text[start..],
    }
}

/// Inside the first fence that may hold data. Fences within a document are indented or escaped, so they do not count.
fn fenced(text: &str) -> Option<&str> {
    let (mut open, mut end) = (None::<(&str, bool, usize)>, 0);
    for line in text.split_inclusive('\n') {
        let (start, language) = (end, line.trim_start_matches(['`', '~']));
        let marks = &line[..line.len() - language.len()];
        end += line.len();
        match open {
            _ if marks.len() < 3 => {}
            None => {
                let is_data = ["", "json", "jsonc", "yaml", "yml"].contains(&language.trim().to_lowercase().as_str());
                open = Some((marks, is_data, end));
            }
            Some((opening, true, inside)) if marks.starts_with(opening) => return Some(&text[inside..start]),
            Some((opening, ..)) if marks.starts_with(opening) => open = None,
            Some(_) => {}
        }
    }
    open.filter(|(_, is_data, inside)| *is_data && *inside < text.len()).map(|(.., inside)| &text[inside..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_document_is_found_whatever_surrounds_it() {
        let document = r#"{"body": "```sh\nls {a}\n``` and <think>", "list": [{"n": 1}]}"#;
        let wrappings = [
            "@",
            "<think>Perhaps {\"body\": 1}?</think>\n@",
            "Perhaps {\"body\": 1}?\n</think>\n\n@",
            "Here is {what} you asked for:\n```json\n@\n```\nAnything else?",
            "```sh\nls\n```\n````\r\n@\r\n````",
            "Sure [1]: @ Done {ok}.",
            "```json\n@",
            "```json @```",
        ];
        for wrapping in wrappings {
            assert_eq!(json_in(&wrapping.replace('@', document)), document, "{wrapping}");
        }
    }

    #[test]
    fn yaml_and_broken_json_stay_whole() {
        let yaml = "summary: x\nbody: |\n  ```\n  {\"a\": 1}\n  ```";
        assert_eq!(json_in(yaml), yaml);
        assert_eq!(json_in(&format!("Here:\n```yaml\n{yaml}\n```")), yaml);
        let cut = r#"{"changes": [{"a": 1}, {"b""#;
        assert_eq!(json_in(cut), cut);
    }
}
