//! Who wrote each block, and on what evidence.

use std::collections::BTreeSet;

use crate::events::{BlockId, BlockKind, Evidence, by_block};
use crate::page::{Document, Listed};
use crate::settle::History;
use crate::state::{Liveness, Page};
use crate::text::{Lines, Locator};
use crate::{Hash, Result, SourceId, VaultLog};

pub struct Blame {
    pub id: BlockId,
    pub kind: BlockKind,
    pub text: String,
    pub lines: Locator,
    /// The transaction that added the block.
    pub transaction: Hash,
    /// The sources that keep it alive.
    pub sources: BTreeSet<SourceId>,
    pub evidence: Vec<Evidence>,
}

/// One entry for each block, from the top of the file down.
pub fn blame(log: &VaultLog, page: &Page) -> Result<Vec<Blame>> {
    let Some(revision) = &page.revision else { return Ok(Vec::new()) };
    let (text, history) = (log.text(revision.text)?, History::load(log, &Liveness::now(log), page.id)?);
    let (lines, supports, listed) = (Lines::of(&text), by_block(&page.supports), Listed::of(&page.supports));
    let mut blames = Vec::new();
    for (block, piece) in revision.blocks.iter().zip(Document::of(revision, &text).pieces) {
        let grounds = supports.get(&block.id).into_iter().flatten().map(|support| &support.ground);
        let is_quoted = |item: &&Evidence| {
            grounds.clone().filter_map(|ground| ground.quote()).any(|quote| quote.evidence.place() == item.place())
        };
        blames.push(Blame {
            id: block.id,
            kind: block.kind,
            text: piece.text,
            lines: lines.locate(block.span()),
            transaction: history.adders.get(&block.id).map_or(page.at, |adder| history.writes[*adder].at).id,
            sources: grounds
                .clone()
                .filter(|ground| ground.keeps_alive())
                .filter_map(|ground| ground.source())
                .cloned()
                .collect(),
            evidence: listed.evidence.iter().filter(is_quoted).cloned().collect(),
        });
    }
    blames.sort_by_key(|blame| blame.lines.first);
    Ok(blames)
}
