//! Tags as Obsidian reads them.

use std::ops::Range;

use lore_engine::text::names;
use serde_json::{Value, json};

/// Where each tag of `text` stands, with its `#`. A tag follows a space, and is more than digits.
pub(crate) fn find(text: &str) -> impl Iterator<Item = Range<usize>> {
    let starts =
        text.match_indices('#').filter(|(at, _)| text[..*at].chars().next_back().is_none_or(char::is_whitespace));
    starts.filter_map(|(at, _)| {
        let name = text[at + 1..].split(|c: char| !c.is_alphanumeric() && !"_-/".contains(c)).next()?;
        name.contains(|c: char| c.is_alphabetic() || c == '_').then(|| at..at + 1 + name.len())
    })
}

/// Whether `tag` is `asked`, or nested below it.
pub(crate) fn is_under(tag: &str, asked: &str) -> bool {
    let [tag, asked] = [tag, asked].map(|name| names::fold(name.trim_start_matches('#')));
    tag.strip_prefix(&asked).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

pub(super) fn link(tag: &str) -> Value {
    let name = tag.trim_start_matches('#');
    json!({"kind": "tag", "name": name, "children": [format!("#{name}")]})
}

/// `text`, with its tags as links.
pub(super) fn linked_in(text: &str) -> Value {
    let (mut children, mut done) = (Vec::<Value>::new(), 0);
    for span in find(text) {
        children.extend([text[done..span.start].into(), link(&text[span.clone()])]);
        done = span.end;
    }
    if children.is_empty() {
        return text.into();
    }
    children.push(text[done..].into());
    json!({"kind": "span", "children": children})
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_a_heading_and_an_anchor_are_no_tags() {
        let text = "#birds/wading, #鸟 and #y2026; not #12, # this, C# or page#top";
        assert_eq!(Vec::from_iter(find(text).map(|span| &text[span])), ["#birds/wading", "#鸟", "#y2026"]);
        assert!(is_under("#Birds/wading", "birds") && !is_under("birdsong", "birds"));
    }
}
