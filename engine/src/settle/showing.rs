//! Which blocks show: those with a live support, that no live write dropped, and that no supported block replaces.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{History, fields, guests, order, tidy};
use crate::Result;
use crate::events::{BlockId, BlockKind, Ground, Revision, Support};
use crate::log::FILLER;
use crate::page::{Piece, heading_level, loses_substance, match_key};
use crate::state::standing_after;

pub(super) struct Shown {
    pub exists: bool,
    pub blocks: Vec<Showing>,
    /// The supports that are live and not cancelled, oldest first.
    pub supports: Vec<Support>,
}

pub(super) struct Showing {
    pub piece: Piece,
    /// The write that its text comes from.
    pub home: usize,
    /// The writes whose supports keep it alive.
    pub supporters: Vec<usize>,
    /// The key of the heading that it stands under, or its own if it is one.
    pub section: String,
}

impl Showing {
    /// A heading that was purged opens none.
    pub(super) fn opens_a_section(&self) -> bool {
        self.piece.kind == BlockKind::Heading && !self.piece.text.bytes().all(|byte| byte == FILLER)
    }
}

impl Shown {
    /// The supports of the blocks in `revision`, each twin's going to the block that it shows as.
    pub(super) fn supports_of(&self, revision: &Revision) -> Vec<Support> {
        self.supports_for(revision.blocks.iter().map(|block| (block.id, &block.twins[..])))
    }

    pub(super) fn supports_for<'a>(&self, blocks: impl Iterator<Item = (BlockId, &'a [BlockId])>) -> Vec<Support> {
        let mut shown_as = HashMap::new();
        for (id, twins) in blocks {
            shown_as.extend(twins.iter().chain([&id]).map(|block| (*block, id)));
        }
        let mut supports = self.supports.clone();
        for block in supports.iter_mut().flat_map(|support| &mut support.blocks) {
            *block = shown_as.get(block).copied().unwrap_or(*block);
        }
        standing_after(&[], shown_as.into_values(), &supports)
    }
}

/// What the live writes say about each block.
#[derive(Default)]
struct Facts {
    droppers: HashMap<BlockId, Vec<usize>>,
    deletions: Vec<usize>,
    /// Blocks with a live support, even a cancelled one, and those that such a block replaces through a chain.
    carried: HashSet<BlockId>,
    /// The blocks that directly replace each block, oldest first.
    successors: BTreeMap<BlockId, Vec<BlockId>>,
    successor_blocks: HashSet<BlockId>,
    restaters: HashMap<BlockId, usize>,
}

impl Facts {
    fn gather(history: &History) -> Self {
        let mut facts = Self::default();
        for (index, write) in history.writes.iter().enumerate() {
            let supported = write.live_supports().filter(|support| support.ground.keeps_alive());
            facts.carried.extend(supported.flat_map(|support| &support.blocks));
            if write.live {
                write.event.dropped.iter().for_each(|block| facts.droppers.entry(*block).or_default().push(index));
                if history.belongs(write) {
                    facts.restaters.extend(write.event.restated.iter().map(|block| (*block, index)));
                }
                if write.is_deletion() {
                    facts.deletions.push(index);
                }
            }
        }
        for added in history.writes.iter().rev().flat_map(|write| &write.event.added) {
            if !added.replaces.is_empty() {
                facts.successor_blocks.insert(added.block);
            }
            if facts.carried.contains(&added.block) {
                facts.carried.extend(&added.replaces);
                added.replaces.iter().for_each(|old| facts.successors.entry(*old).or_default().insert(0, added.block));
            }
        }
        facts
    }

    /// A removal cancels only what it saw. Deleting the page removes its hidden blocks too.
    fn cancels(&self, history: &History, block: Option<BlockId>, write: usize) -> bool {
        let mut droppers = block.and_then(|block| self.droppers.get(&block)).into_iter().flatten();
        droppers.any(|dropper| history.saw(*dropper, write))
            || self.deletions.iter().any(|deletion| history.saw_on_its_page(*deletion, write))
    }

    /// `block`, and all that replace it through a chain.
    fn lineage(&self, block: BlockId) -> HashSet<BlockId> {
        let (mut open, mut found) = (vec![block], HashSet::from([block]));
        while let Some(next) = open.pop() {
            open.extend(self.successors.get(&next).into_iter().flatten().filter(|block| found.insert(**block)));
        }
        found
    }
}

pub(super) fn show(history: &History) -> Result<Shown> {
    if history.is_merged_away() {
        return Ok(Shown { exists: false, blocks: Vec::new(), supports: Vec::new() });
    }
    let facts = Facts::gather(history);
    let (mut supports, mut supporters) = (Vec::new(), HashMap::<BlockId, Vec<usize>>::new());
    for (index, write) in history.writes.iter().enumerate() {
        // What a block rewords stays true of it, whatever became of the write that says so.
        let is_rewording = |support: &&Support| matches!(support.ground, Ground::Rewording { .. });
        let rewordings = write.event.supports.iter().filter(is_rewording);
        for support in write.live_supports().filter(|support| !is_rewording(support)).chain(rewordings) {
            if matches!(support.ground, Ground::Mention(_)) && is_unlisted(history, index, support)? {
                continue;
            }
            let mut blocks = support.blocks.clone();
            blocks.retain(|block| !facts.cancels(history, Some(*block), index));
            if support.ground.keeps_alive() {
                blocks.iter().for_each(|block| supporters.entry(*block).or_default().push(index));
            }
            let is_the_pages = support.blocks.is_empty() && history.belongs(write);
            if !blocks.is_empty() || (is_the_pages && !facts.cancels(history, None, index)) {
                supports.push(Support { blocks, ..support.clone() });
            }
        }
    }

    let mut blocks = Vec::new();
    for (id, kind) in order::all_blocks(history)? {
        let Some(&adder) = history.adders.get(&id).filter(|adder| history.belongs(&history.writes[**adder])) else {
            continue;
        };
        let supporters = supporters.remove(&id).unwrap_or_default();
        // An unsupported heading or link definition may yet stay for others, unless what it replaced comes back.
        let may_stay = (kind.is_structure() || kind == BlockKind::Accessory)
            && !facts.successor_blocks.contains(&id)
            && !facts.cancels(history, Some(id), adder);
        if (may_stay || !supporters.is_empty()) && !facts.successors.contains_key(&id) {
            let home = facts.restaters.get(&id).copied().unwrap_or(adder);
            let piece = history.piece(home, id)?.map(|piece| Piece { twins: Vec::new(), ..piece.clone() });
            blocks.extend(piece.map(|piece| Showing { piece, home, supporters, section: String::new() }));
        }
    }
    if history.has_guests() {
        blocks = guests::take_in(history, blocks)?;
    } else {
        name_sections(&mut blocks);
    }
    let mut blocks = join_twins(history, blocks)?;
    supports.extend(hide_rivals(history, &facts, &mut blocks));
    supports.extend(fields::lost_values(history)?);
    let blocks = tidy::structure(history, blocks)?;

    // A page that someone left with no content on purpose is still a page.
    let last = history.writes.iter().rfind(|write| write.live && write.page() == history.page);
    let left_bare = match last.filter(|last| !last.is_deletion() && last.event.source.is_none()) {
        Some(last) => !last.blocks()?.iter().any(|block| block.kind.is_content()),
        None => false,
    };
    Ok(Shown { exists: left_bare || blocks.iter().any(|block| block.piece.kind.is_content()), blocks, supports })
}

/// Whether a person has taken a mention, which the write at `index` gave, off the page.
fn is_unlisted(history: &History, index: usize, mention: &Support) -> Result<bool> {
    let later = history.writes.iter().enumerate().skip(index + 1);
    for (at, later) in later.filter(|(_, later)| later.live && later.event.is_by_hand()) {
        if later.event.unlists(later.revision()?, mention) && history.saw_on_its_page(at, index) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// What stands under the page's own heading is in no section, like what stands above it.
fn name_sections(blocks: &mut [Showing]) {
    let (mut section, mut top) = (String::new(), None);
    for block in blocks {
        if block.opens_a_section() {
            section = match_key(&block.piece);
            if heading_level(&block.piece.text) == 1 && *top.get_or_insert_with(|| section.clone()) == section {
                section.clear();
            }
        }
        block.section.clone_from(&section);
    }
}

/// The lines that a paragraph or an item was written from, if it cites any.
fn quoted_place<'a>(history: &'a History, block: &Showing) -> Option<[&'a str; 3]> {
    let supports = &history.writes[history.adders[&block.piece.id]].event.supports;
    let is_prose = matches!(block.piece.kind, BlockKind::Paragraph | BlockKind::ListItem);
    supports.iter().filter(|support| is_prose && support.blocks.contains(&block.piece.id)).find_map(|support| {
        match &support.ground {
            Ground::Quote(quote) => Some(quote.evidence.place()),
            _ => None,
        }
    })
}

/// Equal blocks that were written apart show as one, if they are in one section or quote the same lines. Equal blocks
/// written together stay two.
fn join_twins(history: &History, blocks: Vec<Showing>) -> Result<Vec<Showing>> {
    let (mut joined, mut firsts, mut heading) = (Vec::<Showing>::new(), HashMap::new(), String::new());
    let mut quoted = HashMap::new();
    for block in blocks {
        let key = match_key(&block.piece);
        let joins = match block.piece.kind {
            BlockKind::Heading => std::mem::replace(&mut heading, key.clone()) == key,
            kind => kind != BlockKind::TableHeader,
        };
        // A row means what its own table says, however it reads.
        let table = (block.piece.kind == BlockKind::TableRow).then(|| history.birthplace(block.piece.id));
        let same_quote =
            quoted_place(history, &block).map(|place| *quoted.entry((place, key.clone())).or_insert(joined.len()));
        let in_section =
            *firsts.entry((block.section.clone(), key.clone(), table)).or_insert(same_quote.unwrap_or(joined.len()));
        let first = same_quote.map_or(in_section, |at| at.min(in_section));
        quoted.extend(quoted_place(history, &block).map(|place| ((place, key), first)));
        let apart =
            |a: BlockId, b: BlockId| history.writes[history.adders[&a]].shown().map(|shown| !shown.contains(&b));
        match joined.get_mut(first) {
            Some(first)
                if joins
                    && !loses_substance(&block.piece, &first.piece)
                    && apart(first.piece.id, block.piece.id)?
                    && apart(block.piece.id, first.piece.id)? =>
            {
                first.piece.twins.push(block.piece.id);
                first.supporters.extend(block.supporters);
            }
            _ => joined.push(block),
        }
    }
    Ok(joined)
}

/// Where two blocks replace the same one, the later shows and keeps the other on record.
fn hide_rivals(history: &History, facts: &Facts, blocks: &mut Vec<Showing>) -> Vec<Support> {
    let mut rivals = Vec::new();
    let among = |lineage: &HashSet<BlockId>, block: &Showing| {
        block.piece.twins.iter().chain([&block.piece.id]).any(|id| lineage.contains(id))
    };
    for (latest, earlier) in facts.successors.values().filter_map(|successors| successors.split_last()) {
        let winners = if earlier.is_empty() { continue } else { facts.lineage(*latest) };
        let Some(winner) = blocks.iter().find(|block| among(&winners, block)).map(|block| block.piece.id) else {
            continue;
        };
        let losers: HashSet<BlockId> = earlier.iter().flat_map(|block| facts.lineage(*block)).collect();
        for loser in blocks.extract_if(.., |block| among(&losers, block) && !among(&winners, block)) {
            hide(loser, winner, &mut rivals);
        }
    }
    // A page has one title and one description, even when two writes each gave it its first.
    for kind in [BlockKind::Title, BlockKind::Description] {
        let candidates = blocks.iter().filter(|block| block.piece.kind == kind);
        let best = candidates
            .map(|block| (!block.supporters.is_empty(), history.adders[&block.piece.id], block.piece.id))
            .max();
        let Some((.., winner)) = best else { continue };
        for loser in blocks.extract_if(.., |block| block.piece.kind == kind && block.piece.id != winner) {
            if loser.supporters.iter().any(|write| history.writes[*write].event.is_by_hand()) {
                hide(loser, winner, &mut rivals);
            }
        }
    }
    rivals
}

/// The winner also takes over whatever the loser had hidden.
fn hide(loser: Showing, winner: BlockId, rivals: &mut Vec<Support>) {
    rivals.iter_mut().filter(|rival| rival.blocks == [loser.piece.id]).for_each(|rival| rival.blocks = vec![winner]);
    let ground = Ground::Rival { block: loser.piece.id, text: loser.piece.text };
    rivals.push(Support { blocks: vec![winner], ground, outlived: Vec::new() });
}
