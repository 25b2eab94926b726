//! The order of every block that a page has ever had.

use std::collections::{HashMap, HashSet};

use super::History;
use crate::Result;
use crate::events::{Action, BlockId, BlockKind};
use crate::log::Position;

/// Replays where each write put its blocks. Hidden blocks keep their places, so that they can come back.
pub(super) fn all_blocks(history: &History) -> Result<Vec<(BlockId, BlockKind)>> {
    Ok([ordered(history, true)?, ordered(history, false)?].concat())
}

/// The front matter and the body are ordered apart.
fn ordered(history: &History, front_matter: bool) -> Result<Vec<(BlockId, BlockKind)>> {
    let mut order: Vec<(BlockId, BlockKind)> = Vec::new();
    let mut placed = HashSet::new();
    let mut merges = Vec::from_iter(history.family.merges.values());
    merges.sort_by_key(|merge| std::cmp::Reverse(merge.at));
    // What a merge brings goes below all that the other page had.
    let mut merge_until = |at: Option<Position>, order: &mut Vec<(BlockId, BlockKind)>| {
        while let Some(merge) = merges.pop_if(|merge| at.is_none_or(|at| merge.at < at)) {
            let arrives =
                |page| history.family.way_home(page).take_while(|step| step.at <= merge.at).any(|step| step == merge);
            order.sort_by_cached_key(|(id, _)| arrives(history.birthplace(*id)));
        }
    };
    for write in &history.writes {
        merge_until(Some(write.at), &mut order);
        // Most writes of a long page need not have their revisions read.
        match &write.appended {
            None if write.event.added.is_empty() && write.event.moved.is_empty() => continue,
            Some(_) if front_matter => continue,
            Some(appended) if order.last().is_some_and(|(last, _)| *last == appended.below) => {
                order.extend(&appended.blocks);
                placed.extend(appended.blocks.iter().map(|(id, _)| *id));
                continue;
            }
            _ => {}
        }
        let shown = write.shown()?;
        let added: HashMap<_, _> = write.event.added.iter().map(|added| (added.block, &added.replaces)).collect();
        let moved: HashSet<_> = write.event.moved.iter().filter(|_| write.live).collect();
        let mut awaiting_successor: HashSet<BlockId> = added.values().copied().flatten().copied().collect();
        order.retain(|(id, _)| !moved.contains(id));

        let is_on_its_page =
            |(id, _): &(BlockId, BlockKind)| history.birthplace(*id) == write.page() || shown.contains(id);
        let top = order.iter().position(is_on_its_page).unwrap_or(order.len());
        let (mut above, mut next_free) = (None, Some(top));
        let mut passed = HashSet::new();
        for block in write.blocks()?.iter().filter(|block| block.kind.is_front_matter() == front_matter) {
            if added.contains_key(&block.id) || moved.contains(&block.id) {
                // An append belongs below all that stood above it, even once a reordering of those is taken back.
                let is_above = |(id, _): &(BlockId, BlockKind)| match write.event.action {
                    Action::Append => passed.contains(id),
                    _ => Some(*id) == above,
                };
                let after_above = || order.iter().rposition(is_above).map_or(top, |at| at + 1);
                let start = next_free.unwrap_or_else(after_above);
                let hidden = order[start..].iter().take_while(|(id, _)| !shown.contains(id));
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
                placed.insert(block.id);
            } else if placed.contains(&block.id) {
                next_free = None;
            } else {
                // It is a merged page's description, which shows in the body and is ordered with the front matter.
                continue;
            }
            above = Some(block.id);
            passed.insert(block.id);
        }
    }
    merge_until(None, &mut order);
    Ok(order)
}
