//! Fits the blocks of merged pages to the page that they now show on.

use std::collections::{HashMap, HashSet};

use super::History;
use super::showing::Showing;
use crate::Result;
use crate::events::{BlockKind, Evidence, PageId};
use crate::page::{Piece, citations, heading_level, label_of, match_key, unused_id};
use crate::text::names;

/// A guest's title becomes an alias, its top heading a section, and its description a paragraph.
pub(super) fn take_in(history: &History, blocks: Vec<Showing>) -> Result<Vec<Showing>> {
    let birthplace = |block: &Showing| history.birthplace(block.piece.id);
    let with_content: HashSet<PageId> =
        blocks.iter().filter(|block| block.piece.kind.is_content()).map(birthplace).collect();
    let title = names::fold(&own_title(history, &blocks));
    let mut has_description = false;
    for write in history.writes.iter().filter(|write| write.page() == history.page) {
        has_description |= write.added_blocks()?.iter().any(|(_, kind)| *kind == BlockKind::Description);
    }

    let (mut fitted, mut descriptions, mut sections) = (Vec::new(), Vec::new(), HashMap::<PageId, String>::new());
    for mut block in blocks {
        let (page, is_guest) = (birthplace(&block), history.is_guest(&history.writes[block.home]));
        let is_top = block.piece.kind == BlockKind::Heading && heading_level(&block.piece.text) == 1;
        // Sections are told by the page that a block was written on, where its top heading was no section.
        let section = sections.entry(history.writes[block.home].page()).or_default();
        if block.opens_a_section() {
            *section = if is_top { String::new() } else { match_key(&block.piece).replace('#', "") };
        }
        block.section.clone_from(section);
        match block.piece.kind {
            _ if !is_guest => {}
            BlockKind::Title if names::fold(&block.piece.text) == title => continue,
            BlockKind::Title if block.supporters.is_empty() && !with_content.contains(&page) => continue,
            BlockKind::Title => block.piece.kind = BlockKind::Alias,
            BlockKind::Description if !has_description => has_description = true,
            BlockKind::Description if is_said_in_body(history, &block)? => continue,
            BlockKind::Description => block.piece.kind = BlockKind::Paragraph,
            BlockKind::Heading if is_top && block.piece.text.starts_with('#') => block.piece.text.insert(0, '#'),
            _ => {}
        }
        let adder = &history.writes[history.adders[&block.piece.id]];
        let was_description = block.piece.kind == BlockKind::Paragraph
            && adder.blocks()?.iter().take_while(|at| at.kind.is_front_matter()).any(|at| at.id == block.piece.id);
        if was_description { descriptions.push(block) } else { fitted.push(block) }
    }
    for description in descriptions {
        let opens_its_page =
            |block: &Showing| !block.piece.kind.is_front_matter() && birthplace(block) == birthplace(&description);
        let at = match fitted.iter().position(opens_its_page) {
            Some(at) => at + usize::from(fitted[at].piece.kind == BlockKind::Heading),
            None => fitted.len(),
        };
        fitted.insert(at, description);
    }
    Ok(fitted)
}

fn own_title(history: &History, blocks: &[Showing]) -> String {
    let own = blocks.iter().filter(|block| history.birthplace(block.piece.id) == history.page);
    for Piece { kind, text, .. } in own.map(|block| &block.piece) {
        match kind {
            BlockKind::Title => return text.clone(),
            BlockKind::Heading if heading_level(text) == 1 => return label_of(text),
            kind if kind.is_front_matter() => {}
            _ => break,
        }
    }
    names::stem(history.path()).into()
}

/// Judged by the page as the description's writer left it, so that deleting those words does not bring it out.
fn is_said_in_body(history: &History, description: &Showing) -> Result<bool> {
    let letters = |piece: &Piece| {
        let key = match_key(&Piece::new(BlockKind::Paragraph, &piece.text));
        key.replace(|c: char| !c.is_alphanumeric(), "")
    };
    let body = history.document(description.home)?.pieces.iter().filter(|piece| !piece.kind.is_front_matter());
    Ok(body.map(letters).collect::<String>().contains(&letters(&description.piece)))
}

/// New labels for the footnotes that would clash with evidence, or with another page's. By page and old label.
pub(super) fn footnote_labels(
    history: &History,
    blocks: &[Showing],
    evidence: &[Evidence],
) -> HashMap<(PageId, String), String> {
    let mut taken = evidence.iter().map(|item| item.id.to_lowercase()).collect();
    let mut labels = HashMap::new();
    for block in blocks.iter().filter(|_| history.has_guests()) {
        if let Some(label) = citations::defined(&block.piece.text) {
            let page = history.writes[block.home].page();
            labels.entry((page, label.to_owned())).or_insert_with(|| unused_id(label, &mut taken));
        }
    }
    labels
}
