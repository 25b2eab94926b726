//! Puts a change's blocks on its page: in place of the old ones, or after them.

use std::collections::{HashMap, HashSet};

use lore_engine::events::{BlockId, BlockKind, Ground, by_block};
use lore_engine::page::markdown::{self, Arena};
use lore_engine::page::{
    Document, Piece, citations, close_open_fence, footer, has_same_substance, heading_level, loses_substance, match_key,
};
use lore_engine::text::names::fold;
use lore_engine::text::one_line;

use super::{Change, Concept};
use crate::edit::PageEdit;

/// A block that the change wrote or repeated, with the labels that it cited there.
pub(super) struct WrittenBlock {
    pub block: BlockId,
    pub labels: Vec<String>,
}

/// The blocks of a body as sent. Definitions of `evidence_ids` are left out, since the footer will hold them.
pub(crate) fn read(body: &str, evidence_ids: &HashSet<String>) -> Vec<Piece> {
    let body = body.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    let body = footer::blank_out(&body);
    let first_line = body[..body.len() - body.trim_start().len()].rfind('\n').map_or(0, |at| at + 1);
    let mut body = body[first_line..].trim_end().to_owned();
    close_open_fence(&mut body);
    let mut pieces = Document::parse_body(&body);
    // A footer that was sent back is now a gap full of spaces.
    pieces.iter_mut().for_each(|piece| _ = piece.gap.take_if(|gap| gap.contains("\n ")));
    pieces.retain(|piece| {
        citations::defined(&piece.text).is_none_or(|label| !evidence_ids.contains(&label.to_lowercase()))
    });
    pieces
}

fn labels(piece: &Piece) -> Vec<String> {
    let cited = if piece.kind.is_front_matter() { Vec::new() } else { citations::labels(&piece.text) };
    cited.into_iter().map(String::from).collect()
}

fn supplied(concept: &Concept) -> [(BlockKind, Option<Vec<String>>); 4] {
    let trimmed = |texts: &[String]| {
        let mut seen = HashSet::new();
        texts.iter().map(|text| text.trim().to_owned()).filter(|text| seen.insert(text.clone())).collect()
    };
    [
        (BlockKind::Title, concept.title.as_ref().map(|title| vec![one_line(title)])),
        (BlockKind::Description, concept.description.as_ref().map(|text| vec![text.trim().to_owned()])),
        (BlockKind::Tag, concept.tags.as_deref().map(trimmed)),
        (BlockKind::Alias, concept.aliases.as_deref().map(trimmed)),
    ]
}

/// Replaces the body, and the fields that were supplied. Tags and aliases that a person added stay.
pub(super) fn replace(
    edit: &mut PageEdit,
    concept: &Concept,
    body: Vec<Piece>,
    replace_hand_edits: bool,
) -> Vec<WrittenBlock> {
    let supports = by_block(&edit.before.supports);
    let by_hand =
        |piece: &Piece| supports.get(&piece.id).is_some_and(|all| all.iter().any(|one| one.ground == Ground::Author));
    let mut pieces = Vec::new();
    for (kind, texts) in supplied(concept) {
        let is_list = matches!(kind, BlockKind::Tag | BlockKind::Alias);
        let stays = |piece: &&Piece| {
            texts
                .as_ref()
                .is_none_or(|texts| is_list && !replace_hand_edits && by_hand(piece) && !texts.contains(&piece.text))
        };
        pieces.extend(texts.iter().flatten().map(|text| Piece::new(kind, text)));
        pieces.extend(edit.old.pieces.iter().filter(|piece| piece.kind == kind).filter(stays).cloned());
    }
    pieces.extend(body);
    edit.replace_all(pieces, false);
    edit.new.pieces.iter().map(|piece| WrittenBlock { block: piece.id, labels: labels(piece) }).collect()
}

/// Appends `body` to the change's section, but for the parts of it that stand under one of its `sections`.
pub(super) fn append_by_section(
    edit: &mut PageEdit,
    change: &Change,
    mut body: Vec<Piece>,
    stale: Option<&HashSet<BlockId>>,
) -> Vec<WrittenBlock> {
    let rank = |piece: &Piece| change.sections.iter().position(|name| piece.text.strip_prefix("## ") == Some(name));
    let mut parts = Vec::new();
    while let Some(at) = body.iter().rposition(|piece| rank(piece).is_some()) {
        parts.push(body.split_off(at));
    }
    let section = change.target.section.as_deref().filter(|_| !body.is_empty());
    let mut placed = append(edit, &change.concept, section, body, stale);
    for mut part in parts.into_iter().rev() {
        let heading = Piece { gap: None, ..part.remove(0) };
        let name = heading.text.clone();
        if find_section(&edit.new.pieces, &name).is_none() {
            let later = edit.new.pieces.iter().position(|piece| rank(piece) > rank(&heading));
            let block = edit.insert(later.unwrap_or(edit.new.pieces.len()), heading);
            placed.push(WrittenBlock { block, labels: Vec::new() });
        }
        placed.extend(append(edit, &Concept::default(), Some(&name), part, stale));
    }
    placed
}

/// Adds `body` at the end of `section`, or of the page. A block that is there already is placed, not repeated,
/// and so is a `stale` one, wherever it has moved to.
fn append(
    edit: &mut PageEdit,
    concept: &Concept,
    section: Option<&str>,
    mut body: Vec<Piece>,
    stale: Option<&HashSet<BlockId>>,
) -> Vec<WrittenBlock> {
    let mut placed = Vec::new();
    for (kind, texts) in supplied(concept) {
        let is_list = matches!(kind, BlockKind::Tag | BlockKind::Alias);
        for text in texts.into_iter().flatten() {
            if !edit.new.pieces.iter().any(|piece| piece.kind == kind && (!is_list || piece.text == text)) {
                placed.push(WrittenBlock { block: edit.push(Piece::new(kind, text)), labels: Vec::new() });
            }
        }
    }

    let pieces = &edit.new.pieces;
    let (start, mut at) = match section.map(|section| (section, find_section(pieces, section))) {
        Some((_, Some(range))) => range,
        Some((section, None)) => {
            let name = one_line(section);
            let heading = if name.starts_with("# ") || name.starts_with("##") { name } else { format!("## {name}") };
            body.insert(0, Piece::new(BlockKind::Heading, heading));
            (pieces.len(), pieces.len())
        }
        None => (0, pieces.len()),
    };
    let repeatable = |piece: &&Piece| piece.kind.is_content() && !piece.kind.is_front_matter();
    let mut present: HashMap<String, BlockId> =
        pieces[start..at].iter().filter(repeatable).map(|piece| (match_key(piece), piece.id)).collect();
    let own = pieces.iter().filter(repeatable).filter(|piece| stale.is_some_and(|stale| stale.contains(&piece.id)));
    let own: HashMap<String, BlockId> = own.map(|piece| (match_key(piece), piece.id)).collect();
    let mut follows_its_own = false;
    for mut piece in continue_table(&pieces[..at], body) {
        let labels = labels(&piece);
        // Under a heading or header of its own, the same words say something else.
        if piece.kind.is_structure() {
            present.clear();
        }
        let says_it = |id: &BlockId| edit.new.pieces.iter().any(|old| old.id == *id && !loses_substance(&piece, old));
        let key = match_key(&piece);
        let known = present.get(&key).or(own.get(&key)).copied().filter(says_it);
        piece.gap = piece.gap.filter(|_| follows_its_own);
        follows_its_own = known.is_none();
        let block = known.unwrap_or_else(|| {
            at += 1;
            edit.insert(at - 1, piece)
        });
        placed.push(WrittenBlock { block, labels });
    }
    placed
}

/// Drops the `stale` blocks that neither `concept`'s fields nor `body` repeat.
pub(crate) fn drop_stale(edit: &mut PageEdit, stale: &HashSet<BlockId>, concept: &Concept, body: &[Piece]) {
    let fields = supplied(concept)
        .into_iter()
        .flat_map(|(kind, texts)| texts.into_iter().flatten().map(move |text| Piece::new(kind, text)));
    let (fields, mut said) = (Vec::from_iter(fields), HashMap::<_, Vec<_>>::new());
    fields.iter().chain(body).for_each(|piece| said.entry(match_key(piece)).or_default().push(piece));
    let is_repeated =
        |old: &Piece| said.get(&match_key(old)).into_iter().flatten().any(|new| has_same_substance(old, new));
    drop_where(edit, |piece, _| stale.contains(&piece.id) && !piece.kind.is_structure() && !is_repeated(piece));
}

/// Drops the `stale` headings and table headers that have nothing left under them.
pub(crate) fn drop_bare_headings(edit: &mut PageEdit, stale: &HashSet<BlockId>) {
    drop_where(edit, |piece, below| {
        stale.contains(&piece.id)
            && match piece.kind {
                BlockKind::Heading => below.is_none_or(|below| {
                    below.kind == piece.kind && heading_level(&below.text) <= heading_level(&piece.text)
                }),
                BlockKind::TableHeader => below.is_none_or(|below| below.kind != BlockKind::TableRow),
                _ => false,
            }
    });
}

/// `goes` sees each piece, from the bottom up, with the one that stays below it.
fn drop_where(edit: &mut PageEdit, goes: impl Fn(&Piece, Option<&Piece>) -> bool) {
    let mut kept: Vec<Piece> = Vec::new();
    for piece in std::mem::take(&mut edit.new.pieces).into_iter().rev() {
        match goes(&piece, kept.last()) {
            true => kept.last_mut().into_iter().for_each(|below| below.gap = None),
            false => kept.push(piece),
        }
    }
    edit.new.pieces.extend(kept.into_iter().rev());
}

/// From the heading named `section` to the end of what is under it.
fn find_section(pieces: &[Piece], section: &str) -> Option<(usize, usize)> {
    let name = |heading: &str| fold(&markdown::plain_text(markdown::parse(&Arena::new(), heading)));
    let wanted = name(&format!("# {}", one_line(section.trim().trim_start_matches('#'))));
    let start = pieces.iter().position(|piece| piece.kind == BlockKind::Heading && name(&piece.text) == wanted)?;
    // New blocks belong to the heading itself, so they go above its subsections.
    let own = pieces[start + 1..].iter().take_while(|piece| piece.kind != BlockKind::Heading).count();
    Some((start, start + 1 + own))
}

/// Rows sent alone, or under the header of the table above, join that table.
fn continue_table(above: &[Piece], mut body: Vec<Piece>) -> Vec<Piece> {
    let header = above
        .iter()
        .rfind(|piece| piece.kind != BlockKind::TableRow)
        .filter(|piece| piece.kind == BlockKind::TableHeader);
    let (Some(header), Some(first)) = (header, body.first()) else { return body };
    if first.kind == BlockKind::TableHeader && match_key(first) == match_key(header) {
        body.remove(0);
    } else if first.kind == BlockKind::Paragraph && first.text.lines().all(|line| line.starts_with('|')) {
        let rows: Vec<Piece> = first.text.lines().map(|row| Piece::new(BlockKind::TableRow, row)).collect();
        body.splice(..1, rows);
    }
    body
}
