//! Events as they are stored. Every name here is part of the format: see `docs/format.md`.

mod device;
mod inbox;
mod page;
mod source;

use std::collections::BTreeSet;

pub use device::*;
pub use inbox::*;
pub use page::*;
use serde::{Deserialize, Serialize};
pub use source::*;

use crate::log::{Event, FORMAT, NEWEST_FORMAT, Purge, Store, Transaction};
use crate::text::names;
use crate::{Hash, Result, VaultDraft, VaultLog};

/// The version of the renderers of `index.md`, `log.md` and the records under `raw/`.
pub const RENDERER: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum VaultEvent {
    VaultCreated {
        renderer: u32,
    },
    SourceCaptured(Capture),
    SourceMarked {
        source: String,
        mark: Mark,
    },
    RunApplied(AppliedRun),
    RecordsKept {
        source: String,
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
    /// With `keeps_sources`, what those transactions captured stays.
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
    pub fn sources(&self) -> Vec<&str> {
        match self {
            Self::SourceCaptured(Capture { source, .. })
            | Self::SourceMarked { source, .. }
            | Self::RecordsKept { source, .. }
            | Self::RunApplied(AppliedRun { source, .. }) => vec![source],
            Self::PageWritten(write) => {
                let cited = write.supports.iter().filter_map(|support| support.ground.source());
                write.source.as_deref().into_iter().chain(cited).collect()
            }
            _ => Vec::new(),
        }
    }
}

impl Event for VaultEvent {
    const STATE_VERSION: u64 = 4;

    fn format(&self) -> u32 {
        if matches!(self, Self::PagesMerged { .. }) { NEWEST_FORMAT } else { FORMAT }
    }

    fn blobs(&self) -> Vec<Hash> {
        match (self, self.outcome().and_then(|outcome| outcome.revision.as_ref())) {
            (Self::SourceCaptured(capture), _) => [capture.content].into_iter().chain(capture.text).collect(),
            (Self::FileAttached(attachment), _) => attachment.content.into_iter().collect(),
            (_, Some(revision)) => vec![revision.content, revision.text],
            _ => Vec::new(),
        }
    }

    fn blobs_mut(&mut self) -> Vec<&mut Hash> {
        let outcome = match self {
            Self::SourceCaptured(capture) => {
                return [&mut capture.content].into_iter().chain(&mut capture.text).collect();
            }
            Self::FileAttached(attachment) => return attachment.content.iter_mut().collect(),
            Self::PageWritten(write) => &mut write.outcome,
            Self::PageSettled(settlement) => &mut settlement.outcome,
            _ => return Vec::new(),
        };
        outcome.revision.iter_mut().flat_map(|revision| [&mut revision.content, &mut revision.text]).collect()
    }

    fn purge_further(log: &VaultLog, purge: &Purge, from: u64) -> Result<Option<Purge>> {
        crate::decide::purge::further(log, purge, from)
    }

    fn is_well_formed(&self) -> bool {
        match self {
            Self::SourceCaptured(capture) => {
                let named = capture.content_path.starts_with("content.") && is_plain_name(&capture.content_path);
                named && is_plain_name(&capture.source) && is_plain_name(&capture.snapshot)
            }
            Self::SourceMarked { source, .. } | Self::RecordsKept { source, .. } => is_plain_name(source),
            Self::FileAttached(Attachment { path, .. }) => names::stays_in_wiki(path) && !names::is_markdown(path),
            Self::RunApplied(run) => [&run.run, &run.source, &run.snapshot].iter().all(|name| is_plain_name(name)),
            _ => self.outcome().is_none_or(|Outcome { path, .. }| {
                names::stays_in_wiki(path) && names::is_markdown(path) && !names::is_generated(path)
            }),
        }
    }

    fn is_grounded(log: &VaultLog, events: &[Self]) -> Result<bool> {
        let pages: BTreeSet<PageId> = events.iter().filter_map(Self::outcome).map(|outcome| outcome.page).collect();
        for event in events {
            let (transactions, named): (&[Hash], &[PageId]) = match event {
                Self::Undone { transactions, .. } => (transactions, &[]),
                Self::PageWritten(write) => (&write.outcome.base, &write.woven),
                Self::PageSettled(settlement) => (&settlement.outcome.base, &[]),
                Self::PagesMerged { page, into } => (&[], &[*page, *into]),
                _ => continue,
            };
            for id in transactions {
                if log.position(*id)?.is_none() {
                    return Ok(false);
                }
            }
            for page in named.iter().filter(|page| !pages.contains(page)) {
                if !log.has_had_page(*page)? {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    fn fold(state: &mut Store, transaction: &Transaction<Self>) -> Result<()> {
        crate::state::fold(state, transaction)
    }
}

/// Whether `name` is safe as one part of a path.
pub fn is_plain_name(name: &str) -> bool {
    name.starts_with(char::is_alphanumeric)
        && name.len() <= 64
        && name.chars().all(|c| c.is_alphanumeric() || "._-".contains(c))
}

/// The snapshot of `source` that `draft` itself captures.
pub(crate) fn drafted<'a>(draft: &'a VaultDraft, source: &str) -> Option<&'a Capture> {
    draft.events.iter().find_map(|event| match event {
        VaultEvent::SourceCaptured(capture) if capture.source == source => Some(capture),
        _ => None,
    })
}
