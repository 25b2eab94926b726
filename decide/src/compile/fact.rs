//! What a remembered fact does beyond an append: it takes another's place, and rests on lines of code.

use lore_engine::Result;
use lore_engine::events::{BlockId, BlockKind, Ground, Quote, Support, by_block};
use lore_engine::page::Piece;
use lore_engine::state::Liveness;

use super::Fact;
use super::body::WrittenBlock;
use crate::edit::PageEdit;

/// Moves the `placed` blocks to where the replaced fact stands, or else to the end of the page, as the newest.
pub(super) fn position(edit: &mut PageEdit, fact: &Fact, placed: &mut Vec<WrittenBlock>) {
    let own: Vec<BlockId> = placed.iter().map(|placed| placed.block).collect();
    let Some(old) = &fact.replaces else { return edit.move_to_end(&own) };
    let supports = by_block(&edit.before.supports);
    // A block that a person has reworded is still that fact. One that another source gives too stays.
    let is_old_fact = |all: &Vec<&Support>| {
        let is_anothers =
            |one: &&Support| one.ground.keeps_alive() && one.ground.source().is_some_and(|source| source != old);
        all.iter().any(|one| one.ground.source() == Some(old)) && !all.iter().any(is_anothers)
    };
    let goes = |piece: &&Piece| {
        !piece.kind.is_front_matter() && !own.contains(&piece.id) && supports.get(&piece.id).is_some_and(is_old_fact)
    };
    let replaced: Vec<BlockId> = edit.new.pieces.iter().filter(goes).map(|piece| piece.id).collect();
    edit.put_in_place_of(&own, &replaced);
    let title = edit.new.pieces.iter().find(|piece| piece.kind == BlockKind::Title).map(|piece| piece.id);
    if let Some((title, words)) = title.zip(fact.new_title.as_ref()) {
        let block = edit.push(Piece::new(BlockKind::Title, words));
        edit.put_in_place_of(&[block], &[title]);
        placed.push(WrittenBlock { block, labels: Vec::new() });
    }
}

/// A mention is flagged when its lines change, as a quote is.
pub(super) fn rest_on_lines(
    edit: &mut PageEdit,
    liveness: &Liveness,
    fact: &Fact,
    placed: &[WrittenBlock],
) -> Result<()> {
    let body = edit.new.pieces.iter().filter(|piece| piece.kind.is_content() && !piece.kind.is_front_matter());
    let blocks: Vec<BlockId> =
        body.map(|piece| piece.id).filter(|id| placed.iter().any(|own| own.block == *id)).collect();
    for evidence in edit.free_ids(fact.rests_on.iter()) {
        let outlived = liveness.withdrawals(&evidence.source_id)?;
        edit.support(blocks.clone(), Ground::Mention(Quote { evidence, span: None }), outlived);
    }
    Ok(())
}
