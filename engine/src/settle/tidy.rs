//! Keeps what is left well-formed: no empty heading, no table without its header, no item indented into code.

use super::History;
use super::showing::Showing;
use crate::Result;
use crate::events::{Block, BlockKind};
use crate::page::{Piece, heading_level};

pub(super) fn structure(history: &History, blocks: Vec<Showing>) -> Result<Vec<Showing>> {
    let blocks = without_unused_definitions(blocks);
    // This goes from the bottom up, so that each heading knows what stays under it.
    let mut kept: Vec<Showing> = Vec::new();
    for block in blocks.into_iter().rev() {
        let stays = match block.piece.kind {
            BlockKind::Heading => heading_stays(history, &block, &kept)?,
            BlockKind::TableHeader => {
                kept.last().is_some_and(|below| below.piece.kind == BlockKind::TableRow)
                    || was_left_bare(history, &block)?
            }
            _ => true,
        };
        if stays {
            kept.push(block);
        }
    }
    kept.reverse();
    let mut kept = give_rows_headers(history, kept)?;
    outdent_orphans(&mut kept);
    Ok(kept)
}

/// A link definition is only an address, so it stays for as long as a link uses it. Other accessories need a support.
fn without_unused_definitions(mut blocks: Vec<Showing>) -> Vec<Showing> {
    let is_loose = |block: &Showing| block.piece.kind == BlockKind::Accessory && block.supporters.is_empty();
    if blocks.iter().any(is_loose) {
        let supported = blocks.iter().filter(|block| !block.supporters.is_empty());
        let text: String = supported.map(|block| block.piece.text.to_lowercase()).collect();
        let is_used = |definition: &str| {
            definition.split_once("]:").is_some_and(|(label, _)| {
                !label.contains("[^") && text.contains(&format!("{}]", label.trim().to_lowercase()))
            })
        };
        blocks.retain(|block| !is_loose(block) || is_used(&block.piece.text));
    }
    blocks
}

fn ends_section(heading: &Piece, piece: &Piece) -> bool {
    piece.kind == BlockKind::Heading && heading_level(&piece.text) <= heading_level(&heading.text)
}

fn heading_stays(history: &History, heading: &Showing, below: &[Showing]) -> Result<bool> {
    let section = below.iter().rev().take_while(|block| !ends_section(&heading.piece, &block.piece));
    let mut under = section.filter(|block| !block.supporters.is_empty() && block.piece.kind != BlockKind::Accessory);
    if !heading.supporters.is_empty() {
        return Ok(under.next().is_some() || was_left_bare(history, heading)?);
    }
    // A dead heading stays for what was written under it, not for older text that it was put above.
    let ids = || heading.piece.twins.iter().chain([&heading.piece.id]);
    for write in under.flat_map(|block| &block.supporters) {
        let shown = history.writes[*write].shown()?;
        if ids().any(|id| shown.contains(id)) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether its own author, or a later hand, left a heading or a table with nothing under it.
fn was_left_bare(history: &History, block: &Showing) -> Result<bool> {
    let id = block.piece.id;
    let mut last = None;
    for (index, write) in history.writes.iter().enumerate().rev().filter(|(_, write)| write.live) {
        if write.shown()?.contains(&id) {
            last = Some(index);
            break;
        }
    }
    for write in last.into_iter().chain(history.adders.get(&id).copied()).filter(|_| !block.supporters.is_empty()) {
        let next = history.document(write)?.pieces.get(history.down_to(write, id)?.len());
        let is_bare = next.is_none_or(|next| match block.piece.kind {
            BlockKind::Heading => ends_section(&block.piece, next),
            _ => next.kind != BlockKind::TableRow,
        });
        if is_bare {
            return Ok(true);
        }
    }
    Ok(false)
}

/// A row that comes back apart from its table rejoins it, or brings its header back with it.
fn give_rows_headers(history: &History, blocks: Vec<Showing>) -> Result<Vec<Showing>> {
    let is_row = |block: &Showing| block.piece.kind == BlockKind::TableRow;
    let mut out: Vec<Showing> = Vec::new();
    for block in blocks {
        if !is_row(&block)
            || out.last().is_some_and(|above| is_row(above) || above.piece.kind == BlockKind::TableHeader)
        {
            out.push(block);
            continue;
        }
        let above = history.writes[block.home].blocks()?.iter().take_while(|above| above.id != block.piece.id);
        let header = above.filter(|above| above.kind == BlockKind::TableHeader).last().map(|header: &Block| header.id);
        match out.iter().position(|shown| Some(shown.piece.id) == header) {
            Some(at) => {
                let rows = out[at + 1..].iter().take_while(|row| is_row(row)).count();
                out.insert(at + 1 + rows, block);
            }
            None => {
                let piece = history.down_to(block.home, header.unwrap_or_default())?.last().cloned();
                out.extend(piece.map(|piece| Showing {
                    piece,
                    home: block.home,
                    supporters: Vec::new(),
                    section: String::new(),
                }));
                out.push(block);
            }
        }
    }
    Ok(out)
}

/// An item whose parent went moves out to where Markdown still reads it as an item.
fn outdent_orphans(blocks: &mut [Showing]) {
    struct Open {
        was: usize,
        is: usize,
        marker: usize,
    }
    let indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let mut open: Vec<Open> = Vec::new();
    for Showing { piece, .. } in blocks {
        if piece.kind != BlockKind::ListItem {
            open.clear();
            continue;
        }
        let was = indent(&piece.text);
        open.retain(|parent| parent.was < was);
        let is = match open.last() {
            None => 0,
            Some(parent) if was - parent.was >= parent.marker + 4 => parent.is + parent.marker,
            Some(parent) => parent.is + was - parent.was,
        };
        open.push(Open { was, is, marker: piece.text[was..].find(' ').map_or(2, |space| space + 1) });
        if is < was {
            let lines = piece.text.split('\n').map(|line| &line[indent(line).min(was - is)..]);
            piece.text = lines.collect::<Vec<_>>().join("\n");
        }
    }
}
