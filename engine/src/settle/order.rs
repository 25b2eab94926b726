//! The order of every block that a page has ever had.

use std::collections::{HashMap, HashSet};

use super::History;
use crate::events::{Action, BlockId, BlockKind};

/// Replays where each write put its blocks. Hidden blocks keep their places, so that they can come back.
pub(super) fn all_blocks(history: &History) -> Vec<(BlockId, BlockKind)> {
    [ordered(history, true), ordered(history, false)].concat()
}

/// The front matter and the body are ordered apart.
fn ordered(history: &History, front_matter: bool) -> Vec<(BlockId, BlockKind)> {
    let mut order: Vec<(BlockId, BlockKind)> = Vec::new();
    for write in &history.writes {
        let added: HashMap<_, _> = write.event.added.iter().map(|added| (added.block, &added.replaces)).collect();
        let moved: HashSet<_> = write.event.moved.iter().filter(|_| write.live).collect();
        let mut awaiting_successor: HashSet<BlockId> = added.values().copied().flatten().copied().collect();
        order.retain(|(id, _)| !moved.contains(id));

        let (mut above, mut next_free) = (None, Some(0));
        let mut passed = HashSet::new();
        for block in write.blocks().iter().filter(|block| block.kind.is_front_matter() == front_matter) {
            if added.contains_key(&block.id) || moved.contains(&block.id) {
                // An append belongs below all that stood above it, even once a reordering of those is taken back.
                let is_above = |(id, _): &(BlockId, BlockKind)| match write.event.action {
                    Action::Append => passed.contains(id),
                    _ => Some(*id) == above,
                };
                let after_above = || order.iter().rposition(is_above).map_or(0, |at| at + 1);
                let start = next_free.unwrap_or_else(after_above);
                let hidden = order[start..].iter().take_while(|(id, _)| !write.shows(*id));
                let replaces = added.get(&block.id).map_or(&[][..], |replaces| replaces);
                let successor_of =
                    if replaces.is_empty() { None } else { hidden.clone().position(|(id, _)| replaces.contains(id)) };
                // A new block goes below hidden ones of its section, but not below one whose successor is still to come.
                let passes = |(id, kind): &&(BlockId, BlockKind)| {
                    !awaiting_successor.contains(id)
                        && (*kind != BlockKind::Heading || block.kind == BlockKind::Heading)
                };
                let at = start + successor_of.map_or_else(|| hidden.take_while(passes).count(), |place| place + 1);
                order.insert(at, (block.id, block.kind));
                replaces.iter().for_each(|replaced| _ = awaiting_successor.remove(replaced));
                next_free = Some(at + 1);
            } else {
                next_free = None;
            }
            above = Some(block.id);
            passed.insert(block.id);
        }
    }
    order
}
