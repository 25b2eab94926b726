//! Obsidian's canvases. Each has a page beside it with its cards, so that they are found and their links count.

use lore_engine::events::{Action, Attachment, Link, Syntax, VaultEvent};
use lore_engine::page::{Document, close_open_fence};
use lore_engine::text::{decode, escape_markdown, names, one_line};
use lore_engine::{Result, VaultDraft, VaultLog};
use serde::Deserialize;
use serde_json::Value;

use super::edit::PageEdit;
use super::relink::Move;
use super::weave::can_be_linked;

const EXTENSION: &str = ".canvas";
const PAGE_ENDING: &str = " (canvas).md";

/// The parts of a JSON Canvas that hold words or links.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Canvas {
    nodes: Vec<Card>,
    edges: Vec<Card>,
}

#[derive(Deserialize)]
struct Card {
    text: Option<String>,
    file: Option<String>,
    url: Option<String>,
    label: Option<String>,
}

impl Canvas {
    /// Bytes that are no canvas have no cards.
    fn read(bytes: &[u8]) -> Self {
        decode(bytes).and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
    }

    fn blocks(self) -> Vec<String> {
        let mut blocks = Vec::new();
        for Card { text, file, url, label } in self.nodes.into_iter().chain(self.edges) {
            blocks.extend(text.map(|mut text| {
                close_open_fence(&mut text);
                text
            }));
            let file = file.filter(|file| can_be_linked(file));
            blocks.extend(file.map(|file| format!("[[{}]]", one_line(names::without_extension(&file)))));
            blocks.extend(url.into_iter().chain(label).map(|words| escape_markdown(&one_line(&words))));
        }
        blocks.retain(|block| !block.trim().is_empty());
        blocks
    }
}

/// Whether `path` is that of the page with a canvas's cards.
pub fn is_its_page(path: &str) -> bool {
    path.ends_with(PAGE_ENDING)
}

/// Brings the page of the attachment at `path` up to date with its `bytes`, if it is a canvas.
pub fn describe(log: &VaultLog, path: &str, bytes: Option<&[u8]>, draft: &mut VaultDraft) -> Result<()> {
    let Some(name) = path.strip_suffix(EXTENSION) else { return Ok(()) };
    let (page_path, blocks) = (format!("{name}{PAGE_ENDING}"), Canvas::read(bytes.unwrap_or_default()).blocks());
    let is_drafted = draft.events.iter().filter_map(VaultEvent::outcome).any(|outcome| outcome.path == page_path);
    let edit = match log.page_at(&page_path)? {
        _ if is_drafted || names::check_new_page_path(&page_path).is_err() => return Ok(()),
        Some(page) => PageEdit::open(log, draft, page)?,
        None if blocks.is_empty() => return Ok(()),
        None => PageEdit::create(log, draft, &page_path)?,
    };
    let title = escape_markdown(names::file_name(name));
    let mut text = format!("---\ntype: canvas\n---\n\n# {title}\n\n{}\n", blocks.join("\n\n"));
    // What a person has written on the page stays.
    let own = edit.blocks_by_hand();
    if blocks.is_empty() && own.is_empty() {
        edit.delete(draft, Action::Delete);
        return Ok(());
    }
    text.extend(own.iter().flat_map(|block| ["\n", block, "\n"]));
    if text == edit.old_text {
        return Ok(());
    }
    draft.add_blob(text.as_bytes());
    super::import::write(log, edit, text.as_bytes(), draft)
}

/// Makes the cards of every canvas follow a page that moves.
pub(super) fn follow(moving: &Move, draft: &mut VaultDraft) -> Result<()> {
    let log = moving.log;
    for canvas in log.attachments()?.into_iter().filter(|file| file.path.ends_with(EXTENSION)) {
        let bytes = canvas.content.map(|content| log.blob(content)).transpose()?.unwrap_or_default();
        let Ok(old) = str::from_utf8(&bytes) else { continue };
        let mut json = old.to_owned();
        for Card { text, file, .. } in Canvas::read(&bytes).nodes {
            if let Some(text) = text {
                let mut card = Document { pieces: Document::parse_body(&text), ..Document::default() };
                if moving.retarget(&mut card, &canvas.path, &canvas.path)? {
                    json = with_value(&json, "text", &text, &Document::join(&card.pieces));
                }
            }
            let Some((file, to)) = file.zip(moving.to.as_ref()) else { continue };
            let link = Link { target: file.clone(), syntax: Syntax::Wiki, embed: true };
            if log.resolve(&canvas.path, &link)?.as_ref() == Some(&moving.from) {
                let to = if file.starts_with("wiki/") { to } else { &to["wiki/".len()..] };
                json = with_value(&json, "file", &file, to);
            }
        }
        if json != old {
            let content = Some(draft.add_blob(json));
            draft.events.push(VaultEvent::FileAttached(Attachment { content, ..canvas }));
        }
    }
    Ok(())
}

/// `json` with `new` wherever `key` has the string `old`. All its other bytes stay.
fn with_value(json: &str, key: &str, old: &str, new: &str) -> String {
    let (key, mut out, mut rest) = (format!("\"{key}\""), String::new(), json);
    while let Some(at) = rest.find(&key) {
        let (before, after) = rest.split_at(at + key.len());
        out += before;
        rest = after;
        let Some(value) = after.trim_start().strip_prefix(':').map(str::trim_start) else { continue };
        let mut strings = serde_json::Deserializer::from_str(value).into_iter::<String>();
        if strings.next().is_some_and(|read| read.is_ok_and(|read| read == old)) {
            out.extend([&after[..after.len() - value.len()], &Value::from(new).to_string()]);
            rest = &value[strings.byte_offset()..];
        }
    }
    out + rest
}
