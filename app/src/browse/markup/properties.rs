//! A page's properties, as Obsidian lists them above its text.

use lore_engine::Result;
use lore_engine::events::{BlockKind, Revision};
use lore_engine::page::FrontMatter;
use lore_engine::page::links::property_link;
use serde_json::{Value, json};

use super::{Renderer, links, tags};
use crate::browse::block_name;

/// Other parts of the reader show what these say.
const SHOWN_ELSEWHERE: [&str; 4] = ["lore", "generated", "type", "timestamp"];

impl Renderer<'_, '_> {
    /// Each key with its values. A title, a description, a tag and an alias are blocks, and can be chosen as any other.
    pub(super) fn properties(&mut self, revision: &Revision) -> Result<Vec<(String, Vec<Value>)>> {
        let (front, fields, mut rows) = (FrontMatter::read(self.text).0, &revision.fields, Vec::new());
        for key in front.keys().filter(|key| !SHOWN_ELSEWHERE.contains(key)) {
            let (kind, texts) = match key {
                "title" => (BlockKind::Title, fields.title.as_slice()),
                "description" => (BlockKind::Description, fields.description.as_slice()),
                "tags" => (BlockKind::Tag, &fields.tags[..]),
                "aliases" => (BlockKind::Alias, &fields.aliases[..]),
                _ => {
                    rows.extend(self.values(&front, key)?.map(|values| (key.into(), values)));
                    continue;
                }
            };
            let blocks = revision.blocks.iter().filter(|block| block.kind == kind);
            let shown = blocks.zip(texts).map(|(block, text)| {
                let inner = if kind == BlockKind::Tag { tags::link(text) } else { text.as_str().into() };
                json!({"kind": "span", "block": block_name(block.id), "children": [inner]})
            });
            rows.push((key.into(), shown.collect()));
        }
        Ok(rows)
    }

    /// `None` for a list of lore's own citations.
    fn values(&mut self, front: &FrontMatter, key: &str) -> Result<Option<Vec<Value>>> {
        let is_citation = |item: &Value| item["resource"].as_str().is_some_and(|uri| uri.starts_with("lore://"));
        let items = match front.values().get(key) {
            Some(Value::Array(items)) if items.iter().any(is_citation) => return Ok(None),
            Some(Value::Array(items)) => items.clone(),
            // As it was written, so that `1.10` does not become `1.1`.
            Some(Value::Number(_)) => Vec::from_iter(front.string(key).map(Value::from)),
            other => Vec::from_iter(other.cloned()),
        };
        items.iter().filter(|item| !item.is_null()).map(|item| self.value(item)).collect::<Result<_>>().map(Some)
    }

    fn value(&mut self, value: &Value) -> Result<Value> {
        let text = match value {
            Value::String(text) => text,
            Value::Bool(is_done) => return Ok(json!({"kind": "checkbox", "is_done": is_done, "children": []})),
            other => return Ok(json!({"kind": "span", "children": [other.to_string()]})),
        };
        let (mut shown, label) = match property_link(text) {
            None => (links::outside(text, false), text.as_str()),
            Some(link) => {
                let anchor = link.target.split_once('#').map(|(_, anchor)| anchor);
                let broken = || json!({"kind": "broken", "url": link.target});
                let shown = self.locate(&link)?.map_or_else(broken, |path| links::to_file(&path, anchor));
                (shown, text.trim().trim_matches(['[', ']']).rsplit('|').next().unwrap_or_default())
            }
        };
        shown["children"] = json!([label]);
        Ok(shown)
    }
}
