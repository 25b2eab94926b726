//! The writes of long pages without their revisions, so that a page's history is read at the cost of what changed.

use serde::{Deserialize, Serialize};

use super::{RevisionRef, key};
use crate::events::{Action, BlockId, BlockKind, PageId, PageWrite, Revision, VaultEvent};
use crate::log::{Position, Store, Table};
use crate::{Hash, Result, VaultLog};

const STEPS: Table<Step> = Table::new(b'y');
/// A page with fewer blocks is as quickly read from its events.
const MIN_BLOCKS: usize = 16;

/// One outcome in a page's history.
#[derive(Serialize, Deserialize)]
pub(crate) enum Step {
    /// It has the transactions that it follows.
    Settled(Vec<Hash>),
    Written {
        write: Box<PageWrite>,
        is_whole: bool,
        appended: Option<Appended>,
    },
}

/// All that a write did to the blocks, if it only added some at the end of the body.
#[derive(Serialize, Deserialize)]
pub(crate) struct Appended {
    pub below: BlockId,
    pub blocks: Vec<(BlockId, BlockKind)>,
}

impl Appended {
    fn by(write: &PageWrite) -> Option<Self> {
        let (blocks, added) = (&write.outcome.revision.as_ref()?.blocks, &write.added);
        let (old, new) = blocks.split_at_checked(blocks.len().checked_sub(added.len())?)?;
        let below = old.last().filter(|last| !last.kind.is_front_matter())?.id;
        let only_adds = write.removed().next().is_none() && write.moved.is_empty() && write.restated.is_empty();
        let is_at_the_end = new.iter().map(|block| block.id).eq(added.iter().map(|added| added.block));
        (only_adds && is_at_the_end && write.renamed_from.is_none())
            .then(|| Self { below, blocks: new.iter().map(|block| (block.id, block.kind)).collect() })
    }
}

pub(super) fn record(state: &mut Store, at: Position, event: &VaultEvent) -> Result<()> {
    let Some(outcome) = event.outcome().filter(|outcome| !outcome.base.is_empty()) else { return Ok(()) };
    let Some(revision) = outcome.revision.as_ref().filter(|it| it.blocks.len() >= MIN_BLOCKS) else { return Ok(()) };
    let step = match event {
        // A page is woven only a few times, and a write of most of its blocks is no larger as an event.
        VaultEvent::PageWritten(write) if write.action == Action::Weave => return Ok(()),
        VaultEvent::PageWritten(write) if 4 * write.supports.len() > revision.blocks.len() => return Ok(()),
        VaultEvent::PageWritten(write) => {
            let mut bare = write.clone();
            if let Some(Revision { fields, links, blocks, .. }) = &mut bare.outcome.revision {
                (*fields, *links, *blocks) = (fields.only_type(), Vec::new(), Vec::new());
            }
            Step::Written { write: bare, is_whole: false, appended: Appended::by(write) }
        }
        _ => Step::Settled(outcome.base.clone()),
    };
    state.put(&STEPS, key([&outcome.page.to_be_bytes(), &at.key()]), &step)
}

impl VaultLog {
    pub(crate) fn step(&self, page: PageId, revision: &RevisionRef) -> Result<Step> {
        if let Some(step) = self.store.get(&STEPS, key([&page.to_be_bytes(), &revision.at.key()]))? {
            return Ok(step);
        }
        Ok(match self.page_event(revision)? {
            VaultEvent::PageWritten(write) => Step::Written { appended: Appended::by(&write), write, is_whole: true },
            other => Step::Settled(other.outcome().map(|outcome| outcome.base.clone()).unwrap_or_default()),
        })
    }
}
