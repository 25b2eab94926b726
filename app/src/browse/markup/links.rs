//! Links, pictures, and the notes that a page embeds.

use lore_engine::Result;
use lore_engine::events::{Block, BlockKind, Link};
use lore_engine::page::markdown::{self, Node};
use lore_engine::page::{heading_level, link_of};
use lore_engine::text::names;
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use super::{Renderer, words};
use crate::browse::pictures;

/// Past these an embed is a link, so that no page can make a reply without end.
const MAX_EMBEDS: usize = 50;
const MAX_EMBED_DEPTH: usize = 4;

impl Renderer<'_, '_> {
    pub(super) fn link(&mut self, node: Node, url: &str, is_embedded: bool) -> Result<Value> {
        let (anchor, label) = (url.split_once('#').map(|(_, anchor)| anchor), markdown::plain_text(node));
        let path = match link_of(&node.data().value).filter(|_| !url.starts_with('#')) {
            Some(link) => self.locate(&link)?,
            None if url.starts_with('#') => Some(self.path.to_owned()),
            None => return Ok(outside(url, is_embedded)),
        };
        let Some(path) = path else { return Ok(json!({"kind": "broken", "url": url})) };
        if is_embedded && pictures::media_type_of(&path).is_some() {
            return Ok(picture(&path, &label));
        }
        if is_embedded && let Some(embed) = self.embed(&path, anchor)? {
            return Ok(embed);
        }
        let mut link = to_file(&path, anchor);
        if label == url && anchor.is_some() {
            link["children"] = json!([url.trim_start_matches('#').replace('#', " > ")]);
        }
        Ok(link)
    }

    pub(super) fn locate(&mut self, link: &Link) -> Result<Option<String>> {
        self.wiki.follower.locate(self.path, link)
    }

    fn embed(&mut self, path: &str, anchor: Option<&str>) -> Result<Option<Value>> {
        let (wiki, name) = (&mut *self.wiki, format!("{path}#{}", anchor.unwrap_or_default()));
        if wiki.embeds == MAX_EMBEDS || wiki.open.len() > MAX_EMBED_DEPTH || wiki.open.contains(&name) {
            return Ok(None);
        }
        let Some(page) = wiki.log.page_at(path)? else { return Ok(None) };
        let (Some(listing), Some(revision)) = (page.listing(), &page.revision) else { return Ok(None) };
        let text = wiki.log.text(revision.text)?;
        let body = Vec::from_iter(revision.blocks.iter().filter(|block| !block.kind.is_front_matter()));
        let Some(part) = anchor.map_or(Some(&body[..]), |anchor| part_at(&body, &text, anchor)) else {
            return Ok(None);
        };
        wiki.embeds += 1;
        wiki.open.push(name);
        let children = Renderer::new(wiki, path, &text, part, &revision.fields.evidence).embedded();
        wiki.open.pop();
        Ok(Some(json!({"kind": "embed", "path": path, "anchor": anchor, "name": listing.title, "children": children?})))
    }
}

pub(super) fn to_file(path: &str, anchor: Option<&str>) -> Value {
    match names::is_markdown(path) && !names::is_generated(path) {
        true => json!({"kind": "page", "path": path, "anchor": anchor}),
        false => json!({"kind": "span"}),
    }
}

/// A picture from elsewhere is never fetched, since that would tell its host what is being read.
pub(super) fn outside(url: &str, is_picture: bool) -> Value {
    match url::Url::parse(url).is_ok_and(|url| ["http", "https", "mailto"].contains(&url.scheme())) {
        true => json!({"kind": "web", "url": url, "is_picture": is_picture}),
        false => json!({"kind": "span"}),
    }
}

/// Obsidian takes `200` or `200x100` at the end of a picture's label for its size.
fn picture(path: &str, label: &str) -> Value {
    let (name, size) = label.rsplit_once('|').unwrap_or(("", label));
    let size: Option<Vec<u16>> = size.trim().splitn(2, 'x').map(|number| number.parse().ok()).collect();
    let name = Some(if size.is_some() { name } else { label }).filter(|name| !name.is_empty());
    json!({"kind": "picture", "path": path, "size": size, "children": [name.unwrap_or(names::file_name(path))]})
}

/// The section under a heading, or the block that ends in `^id`.
fn part_at<'a>(blocks: &'a [&'a Block], text: &str, anchor: &str) -> Option<&'a [&'a Block]> {
    let anchor = percent_decode_str(anchor.rsplit('#').next()?).decode_utf8_lossy();
    let own = |block: &Block| text[block.span()].trim();
    if anchor.starts_with('^') {
        let at = blocks.iter().position(|block| own(block).split_whitespace().next_back() == Some(&anchor))?;
        if own(blocks[at]) != anchor {
            return Some(&blocks[at..=at]);
        }
        // An id on a line of its own names the whole list, table or quotation above it.
        let last = blocks[..at].last()?.kind;
        let is_part = matches!(last, BlockKind::ListItem | BlockKind::TableRow);
        let count = blocks[..at].iter().rev().take_while(|block| is_part && block.kind == last).count();
        return Some(&blocks[at.saturating_sub(count + usize::from(last != BlockKind::ListItem))..at]);
    }
    let letters = |text: &str| String::from_iter(names::fold(text).chars().filter(|c| c.is_alphanumeric()));
    let level = |block: &Block| (block.kind == BlockKind::Heading).then(|| heading_level(own(block)));
    let at =
        blocks.iter().position(|block| level(block).is_some() && letters(&words(own(block))) == letters(&anchor))?;
    let under =
        blocks[at + 1..].iter().take_while(|block| level(block).is_none_or(|own| Some(own) > level(blocks[at])));
    Some(&blocks[at..=at + under.count()])
}
