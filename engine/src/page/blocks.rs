//! Cuts a body into blocks. Every line that is not blank belongs to exactly one.

use std::ops::Range;

use comrak::nodes::NodeValue;

use super::citations;
use super::markdown::Node;
use crate::events::BlockKind;
use crate::text::Lines;

pub(super) fn cut(root: Node, body: &str, lines: &Lines) -> Vec<(BlockKind, Range<usize>)> {
    let mut starts = Vec::new();
    root.children().for_each(|node| find_starts(node, &mut starts));
    starts.sort_by_key(|(line, _)| *line);
    starts.dedup_by_key(|(line, _)| *line);
    let first_text = body.len() - body.trim_start().len();
    if first_text < starts.first().map_or(body.len(), |(line, _)| lines.start(*line)) {
        starts.insert(0, (lines.locate(first_text..first_text).first, BlockKind::Paragraph));
    }

    let mut blocks: Vec<(BlockKind, Range<usize>)> = Vec::new();
    for (n, &(line, kind)) in starts.iter().enumerate() {
        let start = lines.start(line);
        let text = body[start..starts.get(n + 1).map_or(body.len(), |(next, _)| lines.start(*next))].trim_end();
        // Code cannot hold a citation, so a line of nothing else belongs to the block above it.
        let only_cites = kind == BlockKind::Paragraph && citations::rewrite(text, |_| None).trim().is_empty();
        match blocks.last_mut() {
            _ if text.is_empty() => {}
            Some((above, span)) if only_cites && above.is_content() => span.end = start + text.len(),
            _ => blocks.push((kind, start..start + text.len())),
        }
    }
    blocks
}

/// Recursion follows only lists, whose depth the parser limits.
fn find_starts(node: Node, starts: &mut Vec<(usize, BlockKind)>) {
    let line = |node: Node| node.data().sourcepos.start.line;
    let is_list = |node: Node| matches!(node.data().value, NodeValue::List(_));
    let kind = match &node.data().value {
        NodeValue::List(_) => {
            for item in node.children() {
                starts.push((line(item), BlockKind::ListItem));
                for child in item.children() {
                    if is_list(child) {
                        find_starts(child, starts);
                    } else if child.previous_sibling().is_some_and(is_list) {
                        starts.push((line(child), BlockKind::ListItem));
                    }
                }
            }
            return;
        }
        NodeValue::Table(_) => {
            starts.extend(node.children().skip(1).map(|row| (line(row), BlockKind::TableRow)));
            BlockKind::TableHeader
        }
        NodeValue::Heading(_) => BlockKind::Heading,
        NodeValue::CodeBlock(_) => BlockKind::Code,
        NodeValue::ThematicBreak(_) | NodeValue::FootnoteDefinition(_) | NodeValue::LinkReferenceDefinition(_) => {
            BlockKind::Accessory
        }
        _ => BlockKind::Paragraph,
    };
    starts.push((line(node), kind));
}

pub fn heading_level(text: &str) -> usize {
    match text.trim_start().bytes().take_while(|byte| *byte == b'#').count() {
        0 if text.ends_with('=') => 1,
        0 => 2,
        level => level,
    }
}

/// The fence that `line` holds, past any quote or list markers, and the text after it.
fn fence(line: &str) -> Option<(&str, &str)> {
    let rest = line.trim_start_matches(|c: char| c.is_ascii_digit() || " \t>-*+.)".contains(c));
    let mark = rest.chars().next().filter(|c| matches!(c, '`' | '~'))?;
    let (run, after) = rest.split_at(rest.len() - rest.trim_start_matches(mark).len());
    (run.len() >= 3 && !(mark == '`' && after.contains('`'))).then_some((run, after.trim()))
}

pub(super) fn is_fence(line: &str) -> bool {
    fence(line).is_some()
}

/// Follows fenced code line by line, where a syntax tree would cost too much or mislead.
#[derive(Default)]
pub struct Fences<'a> {
    open: Option<(&'a str, &'a str)>,
}

impl<'a> Fences<'a> {
    pub fn is_open(&self) -> bool {
        self.open.is_some()
    }

    /// Takes the next line, and says whether it is code or a fence.
    pub fn is_code(&mut self, line: &'a str) -> bool {
        // A fence inside a quote ends with the quote.
        if self.open.is_some_and(|(_, opening)| opening.starts_with('>') && !line.trim_start().starts_with('>')) {
            self.open = None;
        }
        match (self.open, fence(line)) {
            (Some((open, _)), Some((run, ""))) if run.starts_with(open) => self.open = None,
            (None, Some((run, _))) => self.open = Some((run, line.trim_start())),
            (None, None) => return false,
            _ => {}
        }
        true
    }
}

/// Whether git left a conflict in `text`. A fenced example of one is not one.
pub(crate) fn has_conflict_markers(text: &str) -> bool {
    let mut fences = Fences::default();
    let mut lines = text.lines().map(|line| (fences.is_code(line), line));
    lines.any(|(is_code, line)| !is_code && line.starts_with("<<<<<<< "))
        && lines.any(|(_, line)| line.starts_with(">>>>>>> "))
}

/// An open fence would swallow whatever is added below it.
pub fn close_open_fence(text: &mut String) {
    let mut fences = Fences::default();
    text.lines().for_each(|line| _ = fences.is_code(line));
    if let Some((run, _)) = fences.open.filter(|(run, opening)| opening.starts_with(run)) {
        *text = format!("{text}\n{run}");
    }
}

/// The length of the code span that `text` starts with, or of its backticks if nothing closes them.
pub(super) fn code_span_length(text: &str) -> usize {
    let ticks = |from: usize| text.as_bytes()[from..].iter().take_while(|byte| **byte == b'`').count();
    let (run, mut end) = (ticks(0), ticks(0));
    while end < text.len() && ticks(end) != run {
        end += ticks(end).max(1);
    }
    if end < text.len() { end + run } else { run }
}
