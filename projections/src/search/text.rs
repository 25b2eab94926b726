//! The part of a page or a source that is searched.

use std::borrow::Cow;

use lore_engine::events::Capture;
use lore_engine::page::{self, FrontMatter, citations, footer, without_hidden};

use super::cut::TextForm;

/// The keys of a page's front matter that are indexed apart, or are only bookkeeping.
const KNOWN_KEYS: [&str; 11] = [
    "type",
    "title",
    "description",
    "tags",
    "aliases",
    "resource",
    "timestamp",
    "lore",
    "sources",
    "generated",
    "cssclasses",
];

fn blanked(line: &str) -> impl Iterator<Item = char> {
    line.bytes().map(|byte| if byte == b'\n' { '\n' } else { page::BLANK })
}

/// The text in which a page's passages lie. Its offsets are those of `text`.
pub fn searched_text_of_page(text: &str) -> String {
    let body = FrontMatter::skip(text);
    let (mut searched, mut is_known) = (String::with_capacity(text.len()), false);
    for line in text[..text.len() - body.len()].split_inclusive('\n') {
        if !line.starts_with([' ', '\t', '\n']) && !line.starts_with("- ") {
            is_known = line.split_once(':').is_some_and(|(key, value)| {
                KNOWN_KEYS.contains(&key)
                    || (key == "status" && ["draft", "stable", "deprecated"].contains(&value.trim()))
            });
        }
        if is_known {
            searched.extend(blanked(line));
        } else {
            searched.push_str(line);
        }
    }
    for line in without_hidden(&footer::blank_out(body), true).split_inclusive('\n') {
        // The citation of code or of a table has a line of its own.
        if line.starts_with("[^") && citations::rewrite(line, |_| None).trim().is_empty() {
            searched.extend(blanked(line));
        } else {
            searched.push_str(line);
        }
    }
    searched
}

/// The text in which a source's passages lie.
pub fn searched_text_of_source<'a>(capture: &Capture, text: &'a str) -> Cow<'a, str> {
    without_hidden(text, TextForm::of(capture) == TextForm::Markdown)
}

/// `[label](target)` is about its label.
pub(super) fn without_link_targets(text: &str) -> Cow<'_, str> {
    if !text.contains("](") {
        return text.into();
    }
    let mut pieces = text.split("](");
    let first = pieces.next().unwrap_or_default();
    let after_target = |piece| {
        str::split_once(piece, ')')
            .filter(|(target, _)| target.contains(['/', '.', '#']) && !target.contains(' '))
            .map_or(piece, |(_, rest)| rest)
    };
    [first].into_iter().chain(pieces.map(after_target)).collect::<Vec<_>>().join(" ").into()
}
