//! Links woven into text that only mentions a page. Each belongs to its target, and goes when that page does.

use std::collections::HashSet;
use std::ops::Range;

use comrak::nodes::NodeValue;
use lore_engine::events::{Action, BlockKind, PageId};
use lore_engine::page::markdown::{self, Arena, Node};
use lore_engine::page::{LINKED_NOTES, Piece, match_key};
use lore_engine::state::{Page, bare};
use lore_engine::text::{Glossary, Lines, is_capitalised, ordinary};
use lore_engine::{Result, VaultDraft, VaultLog};

use super::edit::PageEdit;
use super::relink::splice;

/// Links the first mention on `page` of each term that `target` has a page for. Returns whether there was any.
/// A page is woven to once, so a link that someone took out stays out.
pub fn weave(
    log: &VaultLog,
    page: Page,
    glossary: &Glossary,
    mut target: impl FnMut(usize) -> Option<(PageId, String)>,
    draft: &mut VaultDraft,
) -> Result<bool> {
    let mut linked = HashSet::from([page.path.clone()]);
    for link in page.revision.iter().flat_map(|revision| &revision.links) {
        linked.extend(log.resolve(&page.path, link)?);
    }
    let mut edit = PageEdit::open(log, draft, page)?;
    link_mentions(&mut edit.new.pieces, glossary, |term| {
        let is_new = |(id, path): &(PageId, String)| {
            can_be_linked(path) && !edit.before.woven.contains(id) && linked.insert(path.clone())
        };
        let (id, path) = target(term).filter(is_new)?;
        edit.woven.push(id);
        Some(path)
    });
    let is_woven = !edit.woven.is_empty();
    if is_woven {
        splice(log, edit, draft, Action::Weave)?;
    }
    Ok(is_woven)
}

/// Makes links of the items under [`LINKED_NOTES`]. Each target is an item's words, with the id and path of its page.
pub fn link_notes(
    log: &VaultLog,
    page: Page,
    targets: &[(String, PageId, String)],
    draft: &mut VaultDraft,
) -> Result<()> {
    let mut edit = PageEdit::open(log, draft, page)?;
    let below = edit.new.pieces.iter_mut().skip_while(|piece| piece.text != format!("## {LINKED_NOTES}")).skip(1);
    for item in below.take_while(|piece| piece.kind == BlockKind::ListItem) {
        let said = match_key(item).to_lowercase();
        let is_it = |(label, id, _): &&(String, PageId, String)| {
            let listed = Piece::new(BlockKind::ListItem, format!("- {label}"));
            !edit.before.woven.contains(id) && !edit.woven.contains(id) && match_key(&listed).to_lowercase() == said
        };
        if let Some((_, id, path)) = targets.iter().find(is_it).filter(|_| !item.text.contains("[[sources/")) {
            item.text = format!("- {}", link_to(path, lore_engine::page::prose(&item.text).trim_start_matches("- ")));
            edit.woven.push(*id);
        }
    }
    if edit.woven.is_empty() { Ok(()) } else { splice(log, edit, draft, Action::Weave) }
}

/// `words` as the label of a wikilink.
pub fn as_label(words: &str) -> String {
    words.replace('[', "(").replace(']', ")").replace(['|', '\\'], "/").replace(['<', '>', '`', '*'], "")
}

/// Whether a wikilink can hold `path`.
pub fn can_be_linked(path: &str) -> bool {
    !path.contains(['[', ']', '|', '#', '^'])
}

/// A link that Obsidian follows too.
pub fn link_to(path: &str, label: &str) -> String {
    let label = as_label(label);
    format!("[[{}|{}]]", bare(path), if label.trim().is_empty() { bare(path) } else { label.trim() })
}

/// Makes a link of each mention in running text for whose term `target` gives a path.
pub(super) fn link_mentions(
    pieces: &mut [Piece],
    glossary: &Glossary,
    mut target: impl FnMut(usize) -> Option<String>,
) {
    for piece in pieces.iter_mut().filter(|piece| matches!(piece.kind, BlockKind::Paragraph | BlockKind::ListItem)) {
        let mut mentions = glossary.find(&piece.text);
        let is_a_name = |span: &Range<usize>| {
            ordinary::rate(&piece.text[span.clone()]) < ordinary::COMMON
                || (is_capitalised(&piece.text, span) && !is_in_a_longer_name(&piece.text, span))
        };
        mentions.retain(|(span, term)| {
            !glossary.terms()[*term].is_identifier && is_a_name(span) && is_open(&piece.text, span)
        });
        if mentions.is_empty() {
            continue;
        }
        let (prose, mut text, mut done) = (running_text(&piece.text), String::new(), 0);
        mentions.retain(|(span, _)| prose.iter().any(|run| run.start <= span.start && span.end <= run.end));
        for (span, path) in mentions.into_iter().filter_map(|(span, term)| Some((span, target(term)?))) {
            text += &format!("{}[[{}|{}]]", &piece.text[done..span.start], bare(&path), &piece.text[span.clone()]);
            done = span.end;
        }
        piece.text = text + &piece.text[done..];
    }
}

/// As `Work` is in `Derivative Work`.
fn is_in_a_longer_name(block: &str, span: &Range<usize>) -> bool {
    let word_before = block[..span.start].strip_suffix(' ').map(|before| {
        let start = before.trim_end_matches(char::is_alphabetic).len();
        start..before.len()
    });
    word_before.is_some_and(|word| !word.is_empty() && is_capitalised(block, &word))
        || block[span.end..].strip_prefix(' ').is_some_and(|after| after.starts_with(char::is_uppercase))
}

/// Whether `span` is clear of an address, a formula, a reference link's brackets, the title of a Chinese work,
/// and Obsidian's comments, callout titles and Dataview keys.
fn is_open(block: &str, span: &Range<usize>) -> bool {
    let before = &block[block.floor_char_boundary(span.start.saturating_sub(2000))..span.start];
    let word = before.rsplit(|c: char| c.is_whitespace() || !c.is_ascii()).next().unwrap_or_default();
    let line_before = before.rsplit('\n').next().unwrap_or_default();
    let line_after = block[span.end..block.floor_char_boundary(span.end + 2000)].lines().next().unwrap_or_default();
    let is_formula = (line_before.matches('$').count() % 2 == 1 && line_after.contains('$')) || before.contains("$$");
    let is_key = line_after.split_once(":: ").is_some_and(|(rest, _)| rest.len() < 30);
    let is_obsidians = before.matches("%%").count() % 2 == 1 || line_before.contains("[!") || is_key;
    !(word.contains("://")
        || word.ends_with(['!', '#'])
        || before.rfind('[') > before.rfind(']')
        || before.rfind('《') > before.rfind('》')
        || is_formula
        || is_obsidians)
}

/// The spans of a block's text that are not code, a link, a heading, a table or among HTML tags.
fn running_text(block: &str) -> Vec<Range<usize>> {
    // A nested item read alone would be indented code.
    let text = block.trim_start();
    let (arena, lines, indent) = (Arena::new(), Lines::of(text), block.len() - text.len());
    let is_closed = |above: Node| {
        use NodeValue::{Heading, HtmlInline, Image, Link, Paragraph, Table, WikiLink};
        match above.data().value {
            Paragraph => above.children().any(|child| matches!(child.data().value, HtmlInline(_))),
            ref other => matches!(other, Link(_) | WikiLink(_) | Image(_) | Heading(_) | Table(_)),
        }
    };
    let (mut open, mut spans) = (vec![markdown::parse(&arena, text)], Vec::new());
    while let Some(node) = open.pop() {
        if matches!(node.data().value, NodeValue::Text(_)) {
            let span = markdown::span(node, text, &lines);
            spans.push(indent + span.start..indent + span.end);
        } else if !is_closed(node) {
            open.extend(node.children());
        }
    }
    spans
}
