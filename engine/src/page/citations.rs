//! Citation marks, `[^id]`, outside code.

use std::ops::Range;

use super::blocks::{Fences, code_span_length, is_fence};
use crate::events::BlockKind;

const MAX_LABEL_BYTES: usize = 200;

/// Each mark's span and label, in order. The label of a footnote's own definition is not a mark.
fn find(text: &str) -> Vec<(Range<usize>, &str)> {
    let mut marks = Vec::new();
    if !text.contains("[^") {
        return marks;
    }
    let (mut fences, mut start) = (Fences::default(), 0);
    for line in text.split_inclusive('\n') {
        if !fences.is_code(line) {
            marks.extend(
                find_in_line(line).into_iter().map(|(span, label)| (start + span.start..start + span.end, label)),
            );
        }
        start += line.len();
    }
    marks
}

fn find_in_line(line: &str) -> Vec<(Range<usize>, &str)> {
    let (bytes, mut marks, mut at) = (line.as_bytes(), Vec::new(), 0);
    while at < bytes.len() {
        at += match bytes[at] {
            b'\\' => 2,
            b'`' => code_span_length(&line[at..]),
            b'[' => match label_at(&line[at..]) {
                Some(label) if !(line[..at].trim().is_empty() && line[at + label.len() + 3..].starts_with(':')) => {
                    marks.push((at..at + label.len() + 3, label));
                    label.len() + 3
                }
                _ => 1,
            },
            _ => 1,
        };
    }
    marks
}

fn label_at(text: &str) -> Option<&str> {
    let rest = text.strip_prefix("[^")?;
    let rest = &rest[..rest.floor_char_boundary(MAX_LABEL_BYTES)];
    rest.split_once(']').map(|(label, _)| label).filter(|label| is_label(label))
}

pub(crate) fn is_label(id: &str) -> bool {
    !id.is_empty() && id.len() < MAX_LABEL_BYTES && !id.contains(|c: char| c.is_whitespace() || "[]\\".contains(c))
}

/// The label that `text` defines, if it is a footnote's definition.
pub fn defined(text: &str) -> Option<&str> {
    let text = text.trim_start();
    label_at(text).filter(|label| text[label.len() + 3..].starts_with(':'))
}

/// Where each mark starts.
pub(super) fn starts(text: &str) -> impl Iterator<Item = usize> {
    find(text).into_iter().map(|(span, _)| span.start)
}

pub fn labels(text: &str) -> Vec<&str> {
    find(text).into_iter().map(|(_, label)| label).collect()
}

/// Gives each mark the label that `relabel` returns, or removes it with the space before it.
pub fn rewrite(text: &str, mut relabel: impl FnMut(&str) -> Option<String>) -> String {
    let (mut out, mut done) = (String::with_capacity(text.len()), 0);
    for (span, label) in find(text) {
        out.push_str(&text[done..span.start]);
        done = span.end;
        match relabel(label) {
            Some(label) => out.extend(["[^", &label, "]"]),
            None if text[done..].starts_with(|c: char| c.is_alphanumeric() || c == '[') => {}
            None => out.truncate(out.trim_end_matches(' ').len()),
        }
    }
    out.push_str(&text[done..]);
    if done == text.len() { out.trim_end().to_owned() } else { out }
}

/// Adds a mark at the end of a block, where Markdown will still read it as one.
pub fn add(text: &mut String, kind: BlockKind, label: &str) {
    let mark = format!("[^{label}]");
    let last_line = text.lines().last().unwrap_or_default();
    let ends_with_mark = find(text).last().is_some_and(|(span, _)| span.end == text.len());
    match kind {
        _ if !kind.is_content() || kind.is_front_matter() || !is_label(label) => {}
        BlockKind::TableRow if text.ends_with('|') => text.insert_str(text[..text.len() - 1].trim_end().len(), &mark),
        _ if !ends_with_mark && (kind == BlockKind::Code || is_fence(last_line)) => text.extend(["\n\n", &mark]),
        _ if ends_with_mark => text.push_str(&mark),
        _ => text.extend([space_before_mark(text), &mark]),
    }
}

/// A backslash would escape a mark that touches it, and a bare web address would take it in.
pub fn space_before_mark(text: &str) -> &'static str {
    let last_word = text.rsplit(char::is_whitespace).next().unwrap_or_default();
    let is_address = last_word.contains("://") && !last_word.contains(['(', '<', '`']);
    if is_address || last_word.ends_with('\\') { " " } else { "" }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_and_definitions_hold_no_marks() {
        let text = "A[^a] `[^b]` ``x`[^c]`` \\[^d] [^e f][^g]\n> ```\n> [^h]\n> ```\n[^i]: note [^j]";
        assert_eq!(labels(text), ["a", "g", "j"]);
    }

    #[test]
    fn an_added_mark_touches_no_backslash_and_no_address() {
        for expected in [r"In C:\ [^a]", "At https://example.com/x [^a]", "At [x](https://example.com)[^a]"] {
            let mut text = rewrite(expected, |_| None);
            add(&mut text, BlockKind::Paragraph, "a");
            assert_eq!(text, expected);
        }
    }

    #[test]
    fn a_removed_mark_leaves_tidy_text() {
        let without_a = |text| rewrite(text, |label| (label != "a").then(|| label.to_uppercase()));
        assert_eq!(without_a("One [^a]. Two [^a][^b] [^a]"), "One. Two [^B]");
        assert_eq!(without_a("```\nx\n```\n\n[^a]"), "```\nx\n```");
    }
}
