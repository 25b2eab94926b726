//! Events as the rest of lore works with them. `stored` has the shapes in which the vault's log keeps them.
//!
//! A struct here derives serde only for the state rows, which are disposable. The names in the enums that have no
//! fields, and all names in `device` and `inbox`, are part of the format: see `docs/format.md`.

mod device;
mod inbox;
mod page;
mod source;

use crate::log::{Draft, Log};
use crate::{Hash, SourceId};

pub use device::*;
pub use inbox::*;
pub use page::*;
pub use source::*;

/// The version of the generated files. In 2, which every vault has from its first write in format 6, the root index is
/// a front page.
pub const RENDERER: u32 = 2;

/// The log that holds the knowledge, and that travels between devices.
pub type VaultLog = Log<VaultEvent>;
/// The log of what happened only here: runs in progress, and recalls.
pub type DeviceLog = Log<DeviceEvent>;
pub type VaultDraft = Draft<VaultEvent>;

#[derive(Clone, Debug)]
pub enum VaultEvent {
    VaultCreated {
        renderer: u32,
    },
    SourceCaptured(Capture),
    SourceMarked {
        source: SourceId,
        mark: Mark,
    },
    /// From now on `source` belongs to `project`, or to none.
    SourceAssigned {
        source: SourceId,
        project: Option<String>,
    },
    /// `source` is out of use for as long as `by` is live. `outlived` are the earlier withdrawals of `by`.
    SourceReplaced {
        source: SourceId,
        by: SourceId,
        outlived: Vec<Hash>,
    },
    RunApplied(AppliedRun),
    RecordsKept {
        source: SourceId,
        records: Vec<KeptRecord>,
    },
    PageWritten(Box<PageWrite>),
    PageSettled(Box<Settlement>),
    /// From now on the writes of `page` count as writes of `into`.
    PagesMerged {
        page: PageId,
        into: PageId,
    },
    FileAttached(Attachment),
    /// With `keeps_sources`, the snapshots that those transactions took stay.
    Undone {
        transactions: Vec<Hash>,
        keeps_sources: bool,
    },
    ReviewResolved {
        page: PageId,
        flags: Vec<FlagId>,
    },
}

impl VaultEvent {
    /// What became of a page, if this event changes one.
    pub fn outcome(&self) -> Option<&Outcome> {
        match self {
            Self::PageWritten(write) => Some(&write.outcome),
            Self::PageSettled(settlement) => Some(&settlement.outcome),
            _ => None,
        }
    }

    /// The sources that this event names, perhaps more than once.
    pub fn sources(&self) -> Vec<&SourceId> {
        match self {
            Self::SourceCaptured(Capture { source, .. })
            | Self::SourceMarked { source, .. }
            | Self::SourceAssigned { source, .. }
            | Self::RecordsKept { source, .. }
            | Self::RunApplied(AppliedRun { source, .. }) => vec![source],
            Self::SourceReplaced { source, by, .. } => vec![source, by],
            Self::PageWritten(write) => {
                let cited = write.supports.iter().filter_map(|support| support.ground.source());
                write.source.as_ref().into_iter().chain(cited).collect()
            }
            _ => Vec::new(),
        }
    }
}

impl Draft<VaultEvent> {
    /// The snapshot of `source` that this draft itself takes.
    pub fn snapshot_of(&self, source: &SourceId) -> Option<&Capture> {
        self.events.iter().find_map(|event| match event {
            VaultEvent::SourceCaptured(capture) if capture.source == source => Some(capture),
            _ => None,
        })
    }
}

/// Whether `name` is safe as one part of a path.
pub fn is_plain_name(name: &str) -> bool {
    name.starts_with(char::is_alphanumeric)
        && name.len() <= 64
        && name.chars().all(|c| c.is_alphanumeric() || "._-".contains(c))
}
