//! Markdown from a source, a page or a model, made fit to stand on another page.

use std::collections::BTreeSet;

use comrak::nodes::NodeValue;

use super::links::{self, Retarget};
use super::markdown::{self, Arena};
use super::{Document, citations, close_open_fence};
use crate::events::BlockKind;
use crate::text::{Lines, escape_markdown};

/// `markdown` fit to stand on any page: links are their labels, and it has no citation mark, heading or live HTML.
pub fn portable(markdown: &str) -> String {
    let mut pieces = Document::parse_body(&citations::rewrite(markdown.trim(), |_| None));
    pieces.retain(|piece| piece.kind != BlockKind::Accessory);
    for piece in &mut pieces {
        if piece.kind == BlockKind::Code {
            close_open_fence(&mut piece.text);
            continue;
        }
        if piece.kind == BlockKind::Heading {
            piece.text = format!("**{}**", escape_markdown(&label_of(&piece.text)));
            piece.gap = None;
        } else if piece.text.contains(['[', '<']) {
            piece.text = inert(&links::rewrite(&piece.text, false, |_| Some(Retarget::Unlink)));
        }
    }
    Document::join(&pieces)
}

/// What a heading says, without its markup.
pub fn label_of(heading: &str) -> String {
    markdown::plain_text(markdown::parse(&Arena::new(), &citations::rewrite(heading, |_| None)))
}

/// Shows HTML as text and a picture as a link, so that opening a page fetches nothing that a model or a source chose.
fn inert(block: &str) -> String {
    let (indent, text) = block.split_at(block.len() - block.trim_start().len());
    let (arena, lines, mut escapes) = (Arena::new(), Lines::of(text), BTreeSet::new());
    for node in markdown::parse(&arena, text).descendants() {
        let span = markdown::span(node, text, &lines);
        match node.data().value {
            NodeValue::Image(_) => _ = escapes.insert(span.start),
            NodeValue::HtmlInline(_) | NodeValue::HtmlBlock(_) => {
                escapes.extend(text[span.clone()].match_indices(['<', '[']).map(|(at, _)| span.start + at));
            }
            _ => {}
        }
    }
    let mut text = text.to_owned();
    escapes.into_iter().rev().for_each(|at| text.insert(at, '\\'));
    format!("{indent}{text}")
}
