//! The one Markdown dialect that lore reads, and helpers over its syntax tree.

use std::ops::Range;

use comrak::nodes::NodeValue;
pub use comrak::{Arena, Node, nodes};

use crate::text::{Lines, one_line};

/// Parses CommonMark with GitHub's tables and footnotes, and wikilinks. Nodes stay where they were written.
pub fn parse<'a>(arena: &'a Arena<'a>, text: &str) -> Node<'a> {
    parse_with(arena, text, comrak::Options::default())
}

/// Parses a page together with the markup that changes only how it looks.
pub fn parse_for_display<'a>(arena: &'a Arena<'a>, text: &str) -> Node<'a> {
    let mut options = comrak::Options::default();
    options.extension.strikethrough = true;
    options.extension.tasklist = true;
    options.extension.autolink = true;
    options.extension.highlight = true;
    options.extension.ofm_callouts = true;
    options.extension.ofm_comments = true;
    options.extension.ofm_block_ids = true;
    options.extension.math_dollars = true;
    options.extension.math_dollars_block = true;
    options.parse.relaxed_tasklist_matching = true;
    options.extension.cjk_friendly_emphasis = true;
    parse_with(arena, text, options)
}

fn parse_with<'a>(arena: &'a Arena<'a>, text: &str, mut options: comrak::Options) -> Node<'a> {
    options.extension.table = true;
    options.extension.footnotes = true;
    options.extension.wikilinks_title_after_pipe = true;
    options.parse.leave_footnote_definitions = true;
    options.parse.leave_link_reference_definitions = true;
    // Markdown ends a line at a lone CR and locators do not. A space keeps every position as it is.
    match text.contains('\r') {
        true => comrak::parse_document(arena, &text.replace('\r', " "), &options),
        false => comrak::parse_document(arena, text, &options),
    }
}

/// The bytes of `text` that `node` was parsed from.
pub fn span(node: Node, text: &str, lines: &Lines) -> Range<usize> {
    let position = node.data().sourcepos;
    let start = text.floor_char_boundary(lines.start(position.start.line) + position.start.column.saturating_sub(1));
    start..text.ceil_char_boundary(lines.start(position.end.line) + position.end.column).max(start)
}

/// What `node` says, on one line and without markup.
pub fn plain_text(node: Node) -> String {
    let mut text = String::new();
    for inner in node.descendants() {
        match &inner.data().value {
            NodeValue::Text(words) => text.push_str(words),
            NodeValue::Code(code) => text.push_str(&code.literal),
            NodeValue::Math(formula) => text.push_str(&formula.literal),
            NodeValue::SoftBreak | NodeValue::LineBreak | NodeValue::Paragraph | NodeValue::TableCell => text.push(' '),
            _ => {}
        }
    }
    one_line(&text)
}
