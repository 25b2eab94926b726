//! Markdown that a person or an agent gives as a fact, made unable to be more than its own words.

use std::collections::BTreeSet;

use comrak::nodes::NodeValue;

use super::blocks::{Fences, code_span_length};
use super::markdown::{self, Arena};
use super::{citations, close_open_fence};
use crate::text::Lines;

/// Each round can turn what a block of HTML hid into markup, so a few are needed.
const MAX_ROUNDS: usize = 16;

/// `text` with no citation, HTML, heading or definition, and nothing left open that would take in what follows it.
/// Emphasis, code, lists, tables and links stay, and so does every line's number.
pub fn literal(text: &str) -> String {
    let mut text = text.to_owned();
    for _ in 0..MAX_ROUNDS {
        let places = markup_in(&text);
        if places.is_empty() {
            break;
        }
        let mut escaped = String::with_capacity(text.len() + places.len());
        for (at, c) in text.char_indices() {
            if places.contains(&at) {
                escaped.push('\\');
            }
            escaped.push(c);
        }
        text = escaped;
    }
    close_open_fence(&mut text);
    text
}

/// Like [`literal`], for a source's words in an answer: no `[2]` in it is a citation, and no `[[…]]` or picture is one.
pub fn quotable(text: &str) -> String {
    let (text, mut fences) = (literal(text), Fences::default());
    let mut quoted = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        let mut rest = if fences.is_code(line) { "" } else { line };
        quoted.push_str(&line[rest.len()..]);
        while let Some(first) = rest.chars().next() {
            let number = rest.strip_prefix('[').map(|after| after.trim_start_matches(|c: char| c.is_ascii_digit()));
            let length = match (first, number) {
                ('`', _) => code_span_length(rest),
                ('\\', _) => rest.ceil_char_boundary(2.min(rest.len())),
                (_, Some(after))
                    if after.starts_with(']') && rest.len() - after.len() > 1 && !after.starts_with("](") =>
                {
                    quoted.extend(["\\", &rest[..rest.len() - after.len()], "\\]"]);
                    rest = &after[1..];
                    continue;
                }
                _ if rest.starts_with("[[") || rest.starts_with("![") => {
                    quoted.push('\\');
                    1
                }
                _ => first.len_utf8(),
            };
            quoted.push_str(&rest[..length]);
            rest = &rest[length..];
        }
    }
    quoted
}

/// Where a backslash must go.
fn markup_in(text: &str) -> BTreeSet<usize> {
    let (arena, lines) = (Arena::new(), Lines::of(text));
    let (mut places, mut code) = (BTreeSet::from_iter(citations::starts(text)), Vec::new());
    for node in markdown::parse(&arena, text).descendants() {
        let span = markdown::span(node, text, &lines);
        let written = &text[span.clone()];
        let first_mark = |from: usize| {
            written[from..].find(|c: char| c.is_ascii_punctuation() && c != '>').map(|at| span.start + from + at)
        };
        match &node.data().value {
            NodeValue::HtmlInline(_) | NodeValue::HtmlBlock(_) => {
                places.extend(written.match_indices('<').map(|(at, _)| span.start + at));
            }
            NodeValue::Heading(heading) if heading.setext => places.extend(written.rfind('\n').and_then(first_mark)),
            NodeValue::Heading(_) | NodeValue::ThematicBreak(_) => places.extend(first_mark(0)),
            NodeValue::FootnoteDefinition(_) | NodeValue::LinkReferenceDefinition(_) => {
                places.extend(written.find('[').map(|at| span.start + at));
            }
            NodeValue::Link(link) if link.url.starts_with("lore:") => places.extend(first_mark(0)),
            NodeValue::Code(_) | NodeValue::CodeBlock(_) => code.push(span),
            _ => {}
        }
    }
    // Obsidian hides all that follows an open comment, and takes it for a formula after an open `$$`.
    for mark in ["%%", "$$"] {
        let marks = text.match_indices(mark).map(|(at, _)| at).filter(|at| !code.iter().any(|span| span.contains(at)));
        let marks: Vec<usize> = marks.collect();
        places.extend(marks.last().filter(|_| marks.len() % 2 == 1).map(|at| at + 1));
    }
    places.retain(|at| (text[..*at].len() - text[..*at].trim_end_matches('\\').len()).is_multiple_of(2));
    places
}
