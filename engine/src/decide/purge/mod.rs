//! Decides which bytes a purge takes: every form of a secret, or all that a source alone gave.

mod cuts;
mod device;
mod files;
mod forms;
mod page;
mod secret;
mod source;

use std::collections::{BTreeSet, HashSet};

pub use device::carry_over;
pub use files::Traces;
pub use forms::Forms;
pub use secret::Converter;

use super::{merge, sources};
use crate::events::{Attachment, Mark, PageId, VaultEvent};
use crate::log::{Draft, Fingerprint, Purge, Stamp};
use crate::state::Source;
use crate::{Hash, Result, VaultDraft, VaultLog, packed};

/// The kind of the transaction that announces a purge. It cannot be undone.
pub const KIND: &str = "purge";
pub const MAX_SECRET_BYTES: usize = 64 << 10;

#[derive(Clone, Copy)]
pub enum Target<'a> {
    Secret(&'a str, &'a Converter<'a>),
    Source(&'a Source),
}

pub struct Staged {
    pub transaction: Hash,
    /// How many blobs lose bytes.
    pub blobs: usize,
    /// The pages that lose any, now or in their history.
    pub pages: BTreeSet<PageId>,
    /// The same for attachments, by their paths before the purge, and for sources.
    pub attachments: BTreeSet<String>,
    pub sources: BTreeSet<String>,
    pub secret: Option<Forms>,
}

/// Stages the purge, its announcement, and the settling of any paths that masking makes equal.
pub fn stage(log: &mut VaultLog, target: Target, stamp: Stamp) -> Result<Staged> {
    let (transaction, mut plan, secret) = match target {
        Target::Secret(secret, convert) => {
            let mut forms = Forms::of(forms::checked(secret)?)?;
            let mut draft = Draft::new(stamp.clone(), KIND, "Purged a secret");
            repack_attachments(log, &forms, &mut draft)?;
            (log.stage(draft)?, secret::plan(log, &mut forms, 0, convert)?, Some(forms))
        }
        Target::Source(source) => {
            let transaction = log.stage(withdrawal(log, source, stamp.clone())?)?;
            let (masks, pages) = source::plan(log, source.id(), transaction)?;
            (
                transaction,
                secret::Plan { masks, pages, sources: [source.id().into()].into(), ..Default::default() },
                None,
            )
        }
    };
    let mut purge = log.purge_of(std::mem::take(&mut plan.masks))?;
    match target {
        Target::Secret(secret, _) => purge.secret = Some(Fingerprint::of(secret.trim().as_bytes(), stamp.salt)),
        Target::Source(source) => purge.source = Some(source.id().into()),
    }
    (purge.letters, purge.transaction) =
        (secret.as_ref().and_then(|forms| forms.letters_print(stamp.salt)), Some(transaction));
    log.purge(&purge)?;
    merge::merge_after_purge(log, stamp)?.map(|draft| log.stage(draft)).transpose()?;
    let secret::Plan { pages, attachments, sources, .. } = plan;
    Ok(Staged { transaction, blobs: purge.blobs(), pages, attachments, sources, secret })
}

/// An attachment may be someone's only copy, and a mask would break a zipped one. So a clean one takes its place.
fn repack_attachments(log: &VaultLog, forms: &Forms, draft: &mut VaultDraft) -> Result<()> {
    let find = |bytes: &[u8]| forms.find(bytes);
    for file in log.attachments()? {
        let bytes = file.content.map(|content| log.blob(content)).transpose()?.unwrap_or_default();
        if packed::is_archive(&bytes) && !files::ranges_in(&bytes, &find).is_empty() {
            let content = Some(draft.add_blob(files::cleaned(&bytes, &find)));
            draft.events.push(VaultEvent::FileAttached(Attachment { content, ..file }));
        }
    }
    Ok(())
}

impl Forms {
    /// Whether a file holds the secret in any form.
    pub fn are_in(&self, bytes: &[u8]) -> bool {
        !files::ranges_in(bytes, &|bytes| self.find(bytes)).is_empty()
    }

    /// The transactions that still hold it, in any string or blob.
    pub fn left_in(&self, log: &VaultLog) -> Result<Vec<Hash>> {
        let (mut left, mut seen) = (Vec::new(), HashSet::new());
        for index in 0..log.len() {
            let transaction = log.arrived(index)?;
            let mut is_left = false;
            for name in transaction.content_blobs().into_iter().chain([transaction.header.body]) {
                is_left |= seen.insert(name) && self.are_in(&log.blob(name)?);
            }
            if is_left {
                left.push(transaction.id);
            }
        }
        Ok(left)
    }
}

/// A withdrawal of its own even if there is one already, since that one could be undone.
fn withdrawal(log: &VaultLog, source: &Source, stamp: Stamp) -> Result<VaultDraft> {
    let mut draft = Draft::new(stamp, KIND, format!("Purged {}", source.id()));
    sources::add_mark(log, source.id(), Mark::Withdrawn, &mut draft).map(|()| draft)
}

/// What `purge` also covers among the transactions that arrived at `from` or later.
pub(crate) fn further(log: &VaultLog, purge: &Purge, from: u64) -> Result<Option<Purge>> {
    let masks = match (&purge.secret, &purge.source, purge.transaction) {
        (Some(_), ..) => match secret::recover(log, purge, from)? {
            Some(mut forms) => secret::plan(log, &mut forms, from, &|_| None)?.masks,
            None => return Ok(None),
        },
        (_, Some(id), Some(announcement)) if source::is_concerned(log, id, announcement, from)? => {
            source::plan(log, id, announcement)?.0
        }
        _ => return Ok(None),
    };
    log.purge_of(masks).map(Some)
}
