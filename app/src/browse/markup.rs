//! A page's Markdown as a tree for the browser to build. No text in it is ever read as HTML.
//!
//! A node is a string, or `{kind, children, …}`. The kinds are a fixed set, which the page maps to elements.

use std::collections::HashMap;

use lore_engine::Result;
use lore_engine::events::{Evidence, Link};
use lore_engine::page::markdown::nodes::{ListType, NodeValue, TableAlignment};
use lore_engine::page::markdown::{self, Arena, Node};
use lore_engine::page::{FrontMatter, link_of};
use lore_engine::text::{Locator, names};
use serde_json::{Value, json};

/// Below this depth a node is only its words, so that no page can exhaust a stack.
const MAX_DEPTH: usize = 40;

pub(super) const PICTURES: [(&str, &str); 7] = [
    ("png", "image/png"),
    ("jpg", "image/jpeg"),
    ("jpeg", "image/jpeg"),
    ("gif", "image/gif"),
    ("webp", "image/webp"),
    ("avif", "image/avif"),
    ("svg", "image/svg+xml"),
];

pub(super) fn picture_type(path: &str) -> Option<&'static str> {
    let (_, extension) = path.rsplit_once('.')?;
    PICTURES.iter().find(|(known, _)| known.eq_ignore_ascii_case(extension)).map(|(_, media_type)| *media_type)
}

/// What a line of Markdown says. A table's row is read alone, so its bars are only gaps.
pub(super) fn words(line: &str) -> String {
    markdown::plain_text(markdown::parse_for_display(&Arena::new(), line))
        .trim_matches(['|', ' '])
        .replace(" | ", " · ")
}

type Locate<'a> = &'a mut dyn FnMut(&Link) -> Result<Option<String>>;

struct Renderer<'a> {
    /// The lines of each block, from the top down.
    blocks: &'a [Locator],
    lines_above_body: usize,
    /// Blocks before this one have their node.
    next_block: usize,
    evidence: &'a [Evidence],
    numbers: HashMap<usize, usize>,
    locate: Locate<'a>,
}

/// Each node that starts one of `blocks` has its place there as `block`.
pub(super) fn render(text: &str, blocks: &[Locator], evidence: &[Evidence], locate: Locate) -> Result<Vec<Value>> {
    let (arena, body) = (Arena::new(), FrontMatter::skip(text));
    let lines_above_body = text[..text.len() - body.len()].matches('\n').count();
    let mut renderer = Renderer { blocks, lines_above_body, next_block: 0, evidence, numbers: HashMap::new(), locate };
    renderer.children(markdown::parse_for_display(&arena, body), 0)
}

impl Renderer<'_> {
    fn children(&mut self, node: Node, depth: usize) -> Result<Vec<Value>> {
        node.children().filter_map(|child| self.node(child, depth + 1).transpose()).collect()
    }

    fn node(&mut self, node: Node, depth: usize) -> Result<Option<Value>> {
        let data = node.data();
        let [first, last] =
            [data.sourcepos.start.line, data.sourcepos.end.line].map(|line| line + self.lines_above_body);
        let place = self.blocks.partition_point(|block| block.last < first);
        let block = self.blocks.get(place).filter(|block| block.first <= last);
        // Only the evidence footer is in no block. The reader shows evidence beside the page.
        if block.is_none() && data.value.block() {
            return Ok(None);
        }
        let mut shown = match &data.value {
            _ if depth > MAX_DEPTH => markdown::plain_text(node).into(),
            NodeValue::Text(words) => words.as_ref().into(),
            NodeValue::SoftBreak => "\n".into(),
            NodeValue::LinkReferenceDefinition(_) => return Ok(None),
            NodeValue::HtmlInline(html) if html.starts_with("<!--") => return Ok(None),
            NodeValue::HtmlInline(html) if html.trim_matches(['<', '>', '/', ' ']).eq_ignore_ascii_case("br") => {
                json!({"kind": "br"})
            }
            NodeValue::HtmlInline(html) => json!({"kind": "html", "children": [html]}),
            NodeValue::WikiLink(link) => self.link(&data.value, &link.url, link.embed)?,
            NodeValue::Link(link) => self.link(&data.value, &link.url, false)?,
            NodeValue::Image(link) => self.link(&data.value, &link.url, true)?,
            NodeValue::FootnoteReference(mark) => match self.number_of(&mark.name) {
                Some(number) => json!({"kind": "citation", "children": [number.to_string()]}),
                None => json!({"kind": "sup", "children": [mark.name]}),
            },
            _ => element(node),
        };
        if shown.is_object() {
            let holds_blocks = matches!(data.value, NodeValue::List(_) | NodeValue::Table(_));
            if data.value.block() && !holds_blocks && place >= self.next_block {
                (shown["block"], self.next_block) = (place.into(), place + 1);
            }
            if shown.get("children").is_none() {
                shown["children"] = self.children(node, depth)?.into();
            }
        }
        Ok(Some(shown))
    }

    /// Citations are numbered as they appear. `None` for a footnote that is not evidence.
    fn number_of(&mut self, label: &str) -> Option<usize> {
        let place = self.evidence.iter().position(|item| item.id.eq_ignore_ascii_case(label))?;
        let next = self.numbers.len() + 1;
        Some(*self.numbers.entry(place).or_insert(next))
    }

    fn link(&mut self, value: &NodeValue, url: &str, is_embedded: bool) -> Result<Value> {
        let anchor = url.split_once('#').map(|(_, anchor)| anchor);
        let Some(link) = link_of(value).filter(|_| !url.starts_with('#')) else {
            let is_web = url::Url::parse(url).is_ok_and(|url| ["http", "https", "mailto"].contains(&url.scheme()));
            return Ok(match (is_web, url.starts_with('#')) {
                // A picture from elsewhere is never fetched, since that would tell its host what is being read.
                (true, _) => json!({"kind": "web", "url": url, "is_picture": is_embedded}),
                (_, true) => json!({"kind": "page", "anchor": anchor}),
                _ => json!({"kind": "span"}),
            });
        };
        Ok(match (self.locate)(&link)? {
            Some(path) if picture_type(&path).is_some() && is_embedded => json!({"kind": "picture", "path": path}),
            Some(path) if names::is_markdown(&path) && !names::is_generated(&path) => {
                json!({"kind": "page", "path": path, "anchor": anchor})
            }
            Some(_) => json!({"kind": "span"}),
            None => json!({"kind": "broken", "url": url}),
        })
    }
}

/// What a node is, where that needs nothing but the node.
fn element(node: Node) -> Value {
    let kind = match &node.data().value {
        NodeValue::Paragraph => "p",
        NodeValue::Heading(heading) => return json!({"kind": format!("h{}", heading.level)}),
        NodeValue::BlockQuote | NodeValue::Callout(_) => "blockquote",
        NodeValue::List(list) if list.list_type == ListType::Ordered => {
            return json!({"kind": "ol", "start": list.start});
        }
        NodeValue::List(_) => "ul",
        NodeValue::Item(_) => "li",
        NodeValue::TaskItem(task) => return json!({"kind": "li", "is_done": task.symbol.is_some()}),
        NodeValue::CodeBlock(code) => return json!({"kind": "pre", "children": [code.literal.trim_end()]}),
        NodeValue::HtmlBlock(html) => return json!({"kind": "pre", "children": [html.literal.trim_end()]}),
        NodeValue::Code(code) => return json!({"kind": "code", "children": [code.literal]}),
        NodeValue::FootnoteDefinition(note) => return json!({"kind": "footnote", "name": note.name}),
        NodeValue::Table(_) => "table",
        NodeValue::TableRow(_) => "tr",
        NodeValue::TableCell => return cell(node),
        NodeValue::ThematicBreak(_) => "hr",
        NodeValue::LineBreak => "br",
        NodeValue::Emph(_) => "em",
        NodeValue::Strong(_) | NodeValue::CalloutTitle => "strong",
        NodeValue::Strikethrough(_) => "del",
        NodeValue::Highlight => "mark",
        _ => "span",
    };
    json!({"kind": kind})
}

fn cell(node: Node) -> Value {
    let (mut kind, mut align) = ("td", None);
    for above in node.ancestors().take(3) {
        match &above.data().value {
            NodeValue::TableRow(row) if row.header => kind = "th",
            NodeValue::Table(table) => {
                align = match table.alignments.get(node.preceding_siblings().count() - 1) {
                    Some(TableAlignment::Center) => Some("center"),
                    Some(TableAlignment::Right) => Some("right"),
                    _ => None,
                }
            }
            _ => {}
        }
    }
    json!({"kind": kind, "align": align})
}
