//! What the logs fold to, and the questions that it answers.
//!
//! Concurrent transactions fold to the same rows in either order. Nothing here judges an old event again:
//! whether a fact still counts is worked out when it is read, by [`Liveness`].

mod attachments;
pub mod device;
mod following;
mod heads;
mod history;
mod liveness;
mod merges;
mod names;
mod pages;
mod resolver;
mod sources;
mod standing;
pub(crate) mod steps;
mod subjects;
mod wanted;

pub use following::rebased;
pub use heads::{PageHead, RevisionHead};
pub use history::{Entry, Headline};
pub use liveness::Liveness;
pub use merges::Family;
pub use names::{Rank, bare, link_keys, linked_path};
pub use pages::{Listing, Page, RevisionRef, Totals, standing_after, wiki_share};
pub use resolver::Resolver;
pub use sources::{Compilation, Source};
pub use subjects::{IDENTIFIER_TAG, Subject};
pub use wanted::Wanted;

use crate::Result;
use crate::events::{RENDERER, VaultEvent};
use crate::log::{OLDEST_FORMAT, Store, Transaction};

pub(crate) fn fold(state: &mut Store, transaction: &Transaction<VaultEvent>) -> Result<()> {
    let position = transaction.position();
    if transaction.header.format > OLDEST_FORMAT {
        pages::select_renderer(state, RENDERER)?;
    }
    for (index, event) in transaction.body.events.iter().enumerate() {
        match event {
            VaultEvent::VaultCreated { renderer } => pages::select_renderer(state, *renderer)?,
            VaultEvent::SourceCaptured(capture) => sources::captured(state, position, capture)?,
            VaultEvent::SourceMarked { source, mark } => sources::marked(state, position, source, *mark)?,
            VaultEvent::SourceAssigned { source, project } => standing::assigned(state, position, source, project)?,
            VaultEvent::SourceReplaced { source, by, outlived } => {
                standing::replaced(state, position, [source, by], outlived)?
            }
            VaultEvent::RunApplied(run) => sources::compiled(state, position, run)?,
            VaultEvent::RecordsKept { source, records } => sources::kept(state, position, source, records)?,
            VaultEvent::PageWritten(_) | VaultEvent::PageSettled(_) => pages::changed(state, position, index, event)?,
            VaultEvent::PagesMerged { page, into } => merges::merged(state, position, *page, *into)?,
            VaultEvent::FileAttached(attachment) => attachments::attached(state, position, attachment)?,
            VaultEvent::Undone { transactions, keeps_sources } => {
                liveness::undone(state, position, transactions, *keeps_sources)?;
            }
            VaultEvent::ReviewResolved { page, flags } => pages::resolved(state, position, *page, flags)?,
        }
    }
    history::record(state, transaction)
}

/// A row key: each part followed by a NUL, so that a prefix of whole parts matches only those.
pub fn key<const N: usize>(parts: [&[u8]; N]) -> Vec<u8> {
    parts.iter().flat_map(|part| part.iter().chain(&[0])).copied().collect()
}
