//! Announces a purge and stages it. The engine finds the bytes that it takes.

mod device;

pub use device::carry_over;

use lore_engine::events::{Attachment, Mark, VaultEvent};
use lore_engine::log::{Draft, Stamp};
use lore_engine::purge::{self, Converter, Forms, Reach};
use lore_engine::state::Source;
use lore_engine::{Hash, Result, TransactionKind, VaultDraft, VaultLog, packed};

use super::{merge, sources};

#[derive(Clone, Copy)]
pub enum Target<'a> {
    Secret(&'a str, &'a Converter<'a>),
    Source(&'a Source),
}

pub struct StagedPurge {
    pub transaction: Hash,
    /// How many blobs lose bytes.
    pub blobs: usize,
    pub reach: Reach,
    pub secret: Option<Forms>,
}

/// Stages the purge, its announcement, and the settling of any paths that masking makes equal.
pub fn stage(log: &mut VaultLog, target: Target, stamp: Stamp) -> Result<StagedPurge> {
    let (transaction, (record, reach), secret) = match target {
        Target::Secret(secret, convert) => {
            let mut forms = Forms::of_given(secret)?;
            let mut draft = Draft::new(stamp.clone(), TransactionKind::Purge, "Purged a secret");
            repack_attachments(log, &forms, &mut draft)?;
            let transaction = log.stage(draft)?;
            (transaction, purge::of_secret(log, secret, &mut forms, convert, transaction, stamp.salt)?, Some(forms))
        }
        Target::Source(source) => {
            let transaction = log.stage(withdrawal(log, source, stamp.clone())?)?;
            (transaction, purge::of_source(log, source.id(), transaction)?, None)
        }
    };
    log.purge(&record)?;
    if let Some(draft) = merge::merge_after_purge(log, stamp)? {
        log.stage(draft)?;
    }
    Ok(StagedPurge { transaction, blobs: record.blobs(), reach, secret })
}

/// An attachment may be someone's only copy, and a mask would break a zipped one. So a clean one takes its place.
fn repack_attachments(log: &VaultLog, forms: &Forms, draft: &mut VaultDraft) -> Result<()> {
    for file in log.attachments()? {
        let bytes = file.content.map(|content| log.blob(content)).transpose()?.unwrap_or_default();
        if packed::is_archive(&bytes) && forms.are_in(&bytes) {
            let content = Some(draft.add_blob(forms.out_of(&bytes)));
            draft.events.push(VaultEvent::FileAttached(Attachment { content, ..file }));
        }
    }
    Ok(())
}

/// A withdrawal of its own even if there is one already, since that one could be undone.
fn withdrawal(log: &VaultLog, source: &Source, stamp: Stamp) -> Result<VaultDraft> {
    let mut draft = Draft::new(stamp, TransactionKind::Purge, format!("Purged {}", source.id()));
    sources::add_mark(log, source.id(), Mark::Withdrawn, &mut draft).map(|()| draft)
}
