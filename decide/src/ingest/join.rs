//! Joins two changes to one page, as when two parts of a source speak of one thing.

use std::collections::{HashMap, HashSet};

use lore_engine::events::BlockKind;
use lore_engine::page::{Document, Piece, citations, heading_level, unused_id};
use lore_engine::text::one_line;

use crate::compile::{Change, body};

pub(super) fn join(earlier: &mut Change, later: Change) {
    let (concept, evidence) = (&mut earlier.concept, later.concept.lore.evidence.unwrap_or_default());
    let known = concept.lore.evidence.get_or_insert_default();
    let mut taken = known.iter().filter_map(|item| item.id.as_deref()).map(str::to_lowercase).collect();
    let mut renamed = HashMap::new();
    for mut item in evidence {
        if let Some(id) = item.id.take() {
            item.id = Some(renamed.entry(id.to_lowercase()).or_insert_with(|| unused_id(&id, &mut taken)).clone());
        }
        known.push(item);
    }
    let mut pieces = without_title(body::read(&later.concept.body, &renamed.keys().cloned().collect()));
    for piece in &mut pieces {
        piece.text = citations::rewrite(&piece.text, |label| {
            Some(renamed.get(&label.to_lowercase()).map_or(label, String::as_str).into())
        });
    }
    let section = later.target.section.filter(|section| Some(section) != earlier.target.section.as_ref());
    concept.body += &format!("\n\n{}{}", section.as_deref().map(heading).unwrap_or_default(), Document::join(&pieces));
    concept.description = concept.description.take().or(later.concept.description);
    for (list, more) in [(&mut concept.tags, later.concept.tags), (&mut concept.aliases, later.concept.aliases)] {
        for item in more.into_iter().flatten() {
            let list = list.get_or_insert_default();
            if !list.contains(&item) {
                list.push(item);
            }
        }
    }
}

/// The heading of a section, with the gap below it.
pub(super) fn heading(section: &str) -> String {
    format!("## {}\n\n", one_line(section.trim().trim_start_matches('#')))
}

pub(super) fn is_title(piece: &Piece) -> bool {
    piece.kind == BlockKind::Heading && heading_level(&piece.text) == 1
}

/// A page has one title, so a body that is added to another loses its own.
pub(super) fn without_title(mut pieces: Vec<Piece>) -> Vec<Piece> {
    pieces.drain(..usize::from(pieces.first().is_some_and(is_title) && pieces.len() > 1));
    pieces
}

pub(super) fn pieces_of(change: &Change) -> Vec<Piece> {
    body::read(&change.concept.body, &HashSet::new())
}
