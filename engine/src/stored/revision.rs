//! A revision as it is stored. Each block is told from the one before it, so an edit changes only the bytes of its own.

use serde::{Deserialize, Serialize};

use super::{Classified, Shape, StoredBlock, StoredFields, StoredLink};
use crate::Hash;
use crate::events::{Block, BlockId, BlockKind, Revision};
use crate::log::Layout;

#[derive(Serialize, Deserialize)]
pub struct StoredRevision {
    content: Hash,
    text: Hash,
    fields: StoredFields,
    links: Vec<StoredLink>,
    /// Format 5 gave each block whole.
    #[serde(default, skip_serializing)]
    blocks: Vec<StoredBlock>,
    #[serde(default)]
    outline: Vec<Step>,
}

/// A block: its id less that of the one before, its kind, its start less the end of that one, its length, and its twins.
#[derive(Serialize, Deserialize)]
struct Step(i64, BlockKind, i64, u32, Vec<BlockId>);

impl Shape for StoredRevision {
    type Working = Revision;

    fn store(Revision { content, text, fields, links, blocks }: &Revision) -> Self {
        let mut before = (0, 0);
        let step = |Block { id, kind, start, end, twins }: &Block| {
            let (its_id, its_end) = std::mem::replace(&mut before, (*id, *end));
            let gap = i64::from(*start) - i64::from(its_end);
            Step(id.wrapping_sub(its_id) as i64, *kind, gap, end.wrapping_sub(*start), twins.clone())
        };
        let (fields, links, outline) = (Shape::store(fields), Shape::store(links), blocks.iter().map(step).collect());
        Self { content: *content, text: *text, fields, links, blocks: Vec::new(), outline }
    }

    fn load(self) -> Revision {
        let (mut blocks, mut id, mut end) = (self.blocks.load(), 0u64, 0u32);
        for Step(further, kind, gap, length, twins) in self.outline {
            let start = end.wrapping_add(gap as u32);
            (id, end) = (id.wrapping_add_signed(further), start.wrapping_add(length));
            blocks.push(Block { id, kind, start, end, twins });
        }
        Revision {
            content: self.content,
            text: self.text,
            fields: self.fields.load(),
            links: self.links.load(),
            blocks,
        }
    }
}

impl Classified for StoredRevision {
    const LAYOUT: Layout = Layout::Fields(&[
        ("content", Layout::Fixed),
        ("text", Layout::Fixed),
        ("fields", StoredFields::LAYOUT),
        ("links", StoredLink::LAYOUT),
        ("blocks", StoredBlock::LAYOUT),
        ("outline", Layout::Fixed),
    ]);
}
