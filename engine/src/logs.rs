//! The two logs, and what each needs to know of its events.

use std::collections::BTreeSet;

use crate::events::{Attachment, DeviceEvent, Outcome, PageId, VaultEvent, is_plain_name};
use crate::log::{Event, Layout, NEWEST_FORMAT, Purge, Role, Store, Transaction};
use crate::stored::{Classified, Shape, StoredEvent};
use crate::text::names;
use crate::{DeviceLog, Hash, PageType, Result, VaultLog};

impl Event for VaultEvent {
    type Stored = StoredEvent;
    const LAYOUT: Layout = StoredEvent::LAYOUT;
    const STATE_VERSION: u64 = 9;

    fn to_stored(&self, _: &VaultLog) -> Result<StoredEvent> {
        Ok(StoredEvent::store(self))
    }

    fn from_stored(stored: StoredEvent, _: &VaultLog) -> Result<Self> {
        Ok(stored.load())
    }

    fn format(&self) -> u32 {
        NEWEST_FORMAT
    }

    fn blobs(&self) -> Vec<Hash> {
        match (self, self.outcome().and_then(|outcome| outcome.revision.as_ref())) {
            (Self::SourceCaptured(capture), _) => [capture.content].into_iter().chain(capture.text).collect(),
            (Self::FileAttached(attachment), _) => attachment.content.into_iter().collect(),
            (_, Some(revision)) => vec![revision.content, revision.text],
            _ => Vec::new(),
        }
    }

    fn likes(log: &VaultLog, events: &[Self]) -> Result<Vec<(Hash, Option<Hash>)>> {
        let (mut likes, mut source_text) = (Vec::new(), None);
        for event in events {
            match (event, event.outcome()) {
                (Self::SourceCaptured(capture), _) => {
                    let earlier = log.source_facts(&capture.source)?.captures.pop().map(|(_, earlier)| earlier);
                    likes.push((capture.content, earlier.as_ref().map(|earlier| earlier.content)));
                    likes.extend(capture.text.map(|text| (text, earlier.and_then(|earlier| earlier.text))));
                    source_text = capture.text;
                }
                (Self::FileAttached(Attachment { path, content: Some(content), .. }), _) => {
                    likes.push((*content, log.attachment_history(path)?.into_iter().rev().find_map(|(_, had)| had)));
                }
                (_, Some(Outcome { page, revision: Some(revision), .. })) => {
                    let earlier = log.newest_revision(*page)?.and_then(|(_, newest)| newest.content);
                    // A source's own page is mostly its words.
                    let quoted = source_text.filter(|_| revision.fields.page_type == Some(PageType::Source));
                    likes.extend([(revision.content, earlier.or(quoted)), (revision.text, Some(revision.content))]);
                }
                _ => {}
            }
        }
        Ok(likes)
    }

    fn earlier_like(events: &[Self]) -> Option<Hash> {
        let size = |outcome: &&Outcome| outcome.revision.as_ref().map(|revision| revision.blocks.len());
        events.iter().filter_map(Self::outcome).max_by_key(size)?.base.last().copied()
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
        crate::purge::further(log, purge, from)
    }

    fn is_well_formed(&self) -> bool {
        match self {
            Self::SourceCaptured(capture) => {
                let named = capture.content_path.starts_with("content.") && is_plain_name(&capture.content_path);
                named && is_plain_name(&capture.source) && is_plain_name(&capture.snapshot)
            }
            Self::SourceMarked { .. }
            | Self::SourceAssigned { .. }
            | Self::SourceReplaced { .. }
            | Self::RecordsKept { .. } => self.sources().into_iter().all(|source| is_plain_name(source)),
            Self::FileAttached(Attachment { path, .. }) => names::stays_in_wiki(path) && !names::is_markdown(path),
            Self::RunApplied(run) => [&*run.run, &*run.source, &*run.snapshot].iter().all(|name| is_plain_name(name)),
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

/// These never travel, so they are stored as they are, and a purge writes their log again with every string masked.
impl Event for DeviceEvent {
    type Stored = Self;
    const LAYOUT: Layout = Layout::Text(Role::Other);
    const STATE_VERSION: u64 = 1;

    fn to_stored(&self, _: &DeviceLog) -> Result<Self> {
        Ok(self.clone())
    }

    fn from_stored(stored: Self, _: &DeviceLog) -> Result<Self> {
        Ok(stored)
    }

    fn blobs(&self) -> Vec<Hash> {
        match self {
            Self::RunSubmitted(submission) => submission.change_set.into_iter().chain(submission.diff).collect(),
            _ => Vec::new(),
        }
    }

    fn fold(state: &mut Store, transaction: &Transaction<Self>) -> Result<()> {
        crate::state::device::fold(state, transaction)
    }
}
