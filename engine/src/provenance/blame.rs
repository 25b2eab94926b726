//! Who wrote each block, and on what evidence.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};

use crate::events::{BlockId, BlockKind, Evidence, Quote, by_block};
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
    let by_place: HashMap<_, _> = listed.evidence.iter().map(|item| (item.place(), item)).collect();
    let (mut blames, mut texts) = (Vec::new(), HashMap::new());
    for (block, piece) in revision.blocks.iter().zip(Document::of(revision, &text).pieces) {
        let grounds = supports.get(&block.id).into_iter().flatten().map(|support| &support.ground);
        let mut evidence = Vec::new();
        for quote in grounds.clone().filter_map(|ground| ground.quote()) {
            if let Some(item) = by_place.get(&quote.evidence.place()) {
                evidence.push(narrowed(log, item, quote, &mut texts)?);
            }
        }
        evidence.dedup();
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
            evidence,
        });
    }
    blames.sort_by_key(|blame| blame.lines.first);
    Ok(blames)
}

/// The block that `block` has become, through any edits. `None` if it is gone.
pub fn heir_of(log: &VaultLog, page: &Page, block: BlockId) -> Result<Option<BlockId>> {
    let showing = |id: &BlockId| {
        let mut blocks = page.revision.iter().flat_map(|revision| &revision.blocks);
        blocks.find(|block| block.id == *id || block.twins.contains(id)).map(|block| block.id)
    };
    if let Some(shown) = showing(&block) {
        return Ok(Some(shown));
    }
    // An undo brings an earlier wording back, so the line of descent is followed both ways.
    let (history, mut line) = (History::load(log, &Liveness::now(log), page.id)?, BTreeSet::from([block]));
    let all = || history.writes.iter().flat_map(|write| &write.event.added);
    for added in all().rev() {
        if line.contains(&added.block) {
            line.extend(&added.replaces);
        }
    }
    for added in all() {
        if added.replaces.iter().any(|old| line.contains(old)) {
            line.insert(added.block);
        }
    }
    Ok(line.iter().find_map(showing))
}

/// `item` with the very lines of `quote`.
fn narrowed(
    log: &VaultLog,
    item: &Evidence,
    quote: &Quote,
    texts: &mut HashMap<Hash, (Lines, String)>,
) -> Result<Evidence> {
    let source = quote.span.map(|_| log.source(&item.source_id)).transpose()?.flatten();
    let hash = source.and_then(|source| source.snapshot(&item.snapshot_id)?.text);
    let Some(hash) = hash else { return Ok(item.clone()) };
    let (lines, text) = match texts.entry(hash) {
        Entry::Occupied(read) => read.into_mut(),
        Entry::Vacant(unread) => unread.insert(log.text(hash).map(|text| (Lines::of(&text), text))?),
    };
    Ok(Evidence { id: item.id.clone(), ..quote.narrowed(text, lines) })
}
