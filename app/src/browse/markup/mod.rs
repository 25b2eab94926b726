//! A page's Markdown as a tree for the browser to build. No text in it is ever read as HTML.
//!
//! A node is a string, or `{kind, children, …}`. The kinds are a fixed set, which the page maps to elements.

mod elements;
mod links;
mod properties;
pub(super) mod tags;
mod words;

use std::collections::HashMap;

use lore_engine::events::{Block, BlockId, Evidence, Revision};
use lore_engine::page::FrontMatter;
use lore_engine::page::markdown::nodes::NodeValue;
use lore_engine::page::markdown::{self, Arena, Node};
use lore_engine::text::{Lines, Locator};
use lore_engine::{Result, VaultLog};
use lore_projections::links::Follower;
use serde::Serialize;
use serde_json::{Value, json};

pub(super) use self::words::{lines_as_words, words};
use super::block_name;
use crate::vault::Snapshot;

/// Below this depth a node is only its words, so that no page can exhaust a stack.
const MAX_DEPTH: usize = 40;

#[derive(Serialize)]
pub(super) struct Rendered {
    properties: Vec<(String, Vec<Value>)>,
    /// Each node that starts a block has that block's id as `block`.
    body: Vec<Value>,
}

/// What a page shares with the pages that it embeds.
struct Wiki<'a> {
    log: &'a VaultLog,
    follower: Follower<'a>,
    embeds: usize,
    /// What is being rendered, outermost first, each as `path#anchor`.
    open: Vec<String>,
}

struct Renderer<'a, 'w> {
    wiki: &'a mut Wiki<'w>,
    path: &'a str,
    text: &'a str,
    /// The blocks to show, from the top down.
    blocks: Vec<(Locator, BlockId)>,
    lines_above_body: usize,
    /// Blocks before this one have their node.
    next_block: usize,
    evidence: &'a [Evidence],
    numbers: HashMap<usize, usize>,
    is_embedded: bool,
}

pub(super) fn render(vault: &Snapshot, path: &str, revision: &Revision) -> Result<Rendered> {
    let (log, text) = (&vault.log, vault.log.text(revision.text)?);
    let mut wiki = Wiki { log, follower: Follower::new(log, &vault.disk), embeds: 0, open: vec![format!("{path}#")] };
    let blocks = Vec::from_iter(revision.blocks.iter().filter(|block| !block.kind.is_front_matter()));
    let mut renderer = Renderer::new(&mut wiki, path, &text, &blocks, &revision.fields.evidence);
    Ok(Rendered { properties: renderer.properties(revision)?, body: renderer.body()? })
}

impl<'a, 'w> Renderer<'a, 'w> {
    fn new(wiki: &'a mut Wiki<'w>, path: &'a str, text: &'a str, blocks: &[&Block], evidence: &'a [Evidence]) -> Self {
        let lines = Lines::of(text);
        Self {
            blocks: blocks.iter().map(|block| (lines.locate(block.span()), block.id)).collect(),
            lines_above_body: text[..text.len() - FrontMatter::skip(text).len()].matches('\n').count(),
            wiki,
            path,
            text,
            next_block: 0,
            evidence,
            numbers: HashMap::new(),
            is_embedded: false,
        }
    }

    fn body(&mut self) -> Result<Vec<Value>> {
        self.children(markdown::parse_for_display(&Arena::new(), FrontMatter::skip(self.text)), 0)
    }

    /// Its blocks and citations belong to another page, so they cannot be chosen here.
    fn embedded(self) -> Result<Vec<Value>> {
        Self { is_embedded: true, ..self }.body()
    }

    fn children(&mut self, node: Node, depth: usize) -> Result<Vec<Value>> {
        node.children().filter_map(|child| self.node(child, depth + 1).transpose()).collect()
    }

    fn node(&mut self, node: Node, depth: usize) -> Result<Option<Value>> {
        let data = node.data();
        let [first, last] =
            [data.sourcepos.start.line, data.sourcepos.end.line].map(|line| line + self.lines_above_body);
        let place = self.blocks.partition_point(|(lines, _)| lines.last < first);
        let block = self.blocks.get(place).filter(|(lines, _)| lines.first <= last).map(|(_, id)| *id);
        // The evidence footer is in no block. The reader shows evidence beside the page.
        if block.is_none() && data.value.block() {
            return Ok(None);
        }
        let is_in_a_link =
            || node.ancestors().any(|it| matches!(it.data().value, NodeValue::Link(_) | NodeValue::WikiLink(_)));
        let mut shown = match &data.value {
            _ if depth > MAX_DEPTH => markdown::plain_text(node).into(),
            NodeValue::Text(words) if words.contains('#') && !is_in_a_link() => tags::linked_in(words),
            NodeValue::Text(words) => words.as_ref().into(),
            NodeValue::SoftBreak => "\n".into(),
            NodeValue::LinkReferenceDefinition(_) | NodeValue::CommentInline(_) | NodeValue::MultilineComment(_) => {
                return Ok(None);
            }
            NodeValue::HtmlInline(html) if is_a_comment(html) => return Ok(None),
            NodeValue::HtmlBlock(html) if is_a_comment(&html.literal) => return Ok(None),
            NodeValue::HtmlInline(html) if html.trim_matches(['<', '>', '/', ' ']).eq_ignore_ascii_case("br") => {
                json!({"kind": "br"})
            }
            NodeValue::HtmlInline(html) => json!({"kind": "html", "children": [html]}),
            NodeValue::WikiLink(link) => self.link(node, &link.url, link.embed)?,
            NodeValue::Link(link) => self.link(node, &link.url, false)?,
            NodeValue::Image(link) => self.link(node, &link.url, true)?,
            NodeValue::FootnoteReference(mark) => match self.number_of(&mark.name) {
                Some(_) if self.is_embedded => return Ok(None),
                Some(number) => json!({"kind": "citation", "children": [number.to_string()]}),
                None => json!({"kind": "sup", "children": [mark.name]}),
            },
            _ => elements::element(node),
        };
        if shown.is_object() {
            let holds_blocks = matches!(data.value, NodeValue::List(_) | NodeValue::Table(_));
            if data.value.block() && !holds_blocks && place >= self.next_block && !self.is_embedded {
                (shown["block"], self.next_block) = (block.map(block_name).into(), place + 1);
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
}

fn is_a_comment(html: &str) -> bool {
    html.trim().strip_prefix("<!--").and_then(|rest| rest.split_once("-->")).is_some_and(|(_, after)| after.is_empty())
}
