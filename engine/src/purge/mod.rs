//! Finds the bytes that a purge takes: every form of a secret, or all that a source alone gave.
//!
//! This is no decision, since each device must also extend a purge to the transactions that its maker had not seen.

mod cuts;
mod files;
mod forms;
mod page;
mod secret;
mod source;

use std::collections::{BTreeSet, HashSet};

pub use files::Traces;
pub use forms::{Forms, MAX_SECRET_BYTES};
pub use secret::{Converter, Reach};

use crate::log::{Fingerprint, Purge};
use crate::{Hash, Result, SourceId, VaultLog};

/// The record that purges `secret`, whose forms these are. `announcement` is the transaction that tells of it.
pub fn of_secret(
    log: &VaultLog,
    secret: &str,
    forms: &mut Forms,
    convert: &Converter,
    announcement: Hash,
    salt: Hash,
) -> Result<(Purge, Reach)> {
    let (masks, reach) = secret::plan(log, forms, 0, convert)?;
    let mut purge = log.purge_of(masks)?;
    purge.secret = Some(Fingerprint::of(secret.trim().as_bytes(), salt));
    purge.letters = forms.letters_print(salt);
    purge.transaction = Some(announcement);
    Ok((purge, reach))
}

/// The record that purges `source`, which `announcement` withdrew.
pub fn of_source(log: &VaultLog, source: &SourceId, announcement: Hash) -> Result<(Purge, Reach)> {
    let (masks, pages) = source::plan(log, source, announcement)?;
    let mut purge = log.purge_of(masks)?;
    purge.source = Some(source.clone());
    purge.transaction = Some(announcement);
    Ok((purge, Reach { pages, attachments: BTreeSet::new(), sources: [source.clone()].into() }))
}

/// What `purge` also covers among the transactions that arrived at `from` or later.
pub(crate) fn further(log: &VaultLog, purge: &Purge, from: u64) -> Result<Option<Purge>> {
    let masks = match (&purge.secret, &purge.source, purge.transaction) {
        (Some(_), ..) => match secret::recover(log, purge, from)? {
            Some(mut forms) => secret::plan(log, &mut forms, from, &|_| None)?.0,
            None => return Ok(None),
        },
        (_, Some(id), Some(announcement)) if source::is_concerned(log, id, announcement, from)? => {
            source::plan(log, id, announcement)?.0
        }
        _ => return Ok(None),
    };
    log.purge_of(masks).map(Some)
}

impl Forms {
    /// Whether a file holds the secret in any form.
    pub fn are_in(&self, bytes: &[u8]) -> bool {
        !files::ranges_in(bytes, &|bytes| self.find(bytes)).is_empty()
    }

    /// The file without the secret. An archive is packed again, so that the rest of it still opens.
    pub fn out_of(&self, bytes: &[u8]) -> Vec<u8> {
        files::cleaned(bytes, &|bytes| self.find(bytes))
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
