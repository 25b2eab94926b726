//! A fact as a change to a page: only text, with each of its blocks citing its own lines.

use super::compile::{Change, ChangeAction, Citation, Concept, Fact, LoreBlock};
use crate::events::{Block, BlockKind};
use crate::page::{Document, citations, literal};
use crate::sha256;
use crate::text::{Lines, Locator};

/// The kind of the transaction that keeps a fact.
pub const KIND: &str = "remember";
/// Past this many blocks, each cites the whole text.
const MAX_QUOTES: usize = 100;

/// `text` is the snapshot's. `is_vouched` says that whatever looks like a secret in it may be stored.
pub fn change(text: &str, snapshot: &str, path: &str, title: Option<String>, is_vouched: bool) -> Change {
    let words = text.trim().replace('\r', " ");
    let skipped_lines = text[..text.len() - text.trim_start().len()].matches('\n').count();
    let body = literal(&words);
    let (mut pieces, blocks) = (Document::parse_body(&body), Document::read(&body).1.blocks);
    let (lines, body_lines) = (Lines::of(text), Lines::of(&body));

    let id = snapshot.trim_start_matches("snp_").chars().take(6).collect::<String>();
    let whole = Citation { id: Some(id.clone()), quote: Some(text.into()), ..Citation::default() };
    let own_lines = |block: &Block, id: &str| {
        let Locator { first, last } = body_lines.locate(block.span());
        let locator = Locator { first: first + skipped_lines, last: (last + skipped_lines).min(lines.count()) };
        let quote_sha256 = Some(sha256(&text[lines.span(locator).ok()?]));
        Some(Citation { id: Some(id.into()), locator: Some(locator.to_string()), quote_sha256, ..Citation::default() })
    };
    let cites_whole = !(2..=MAX_QUOTES).contains(&pieces.len());
    let mut evidence = if cites_whole { vec![whole.clone()] } else { Vec::new() };
    for (piece, block) in pieces.iter_mut().zip(&blocks).filter(|(piece, _)| piece.kind != BlockKind::TableHeader) {
        let label = match evidence.len() {
            count if cites_whole || count == 0 => id.clone(),
            count => format!("{id}-{}", count + 1),
        };
        if !cites_whole {
            evidence.extend(own_lines(block, &label));
        }
        citations::add(&mut piece.text, piece.kind, &label);
    }
    let lore = LoreBlock { evidence: Some(evidence), ..LoreBlock::default() };
    let concept = Concept { title, body: Document::join(&pieces), lore, ..Concept::default() };
    Change { fact: Some(Fact { is_vouched }), ..Change::new(ChangeAction::Append, path, concept) }
}
