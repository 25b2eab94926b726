//! Files under `wiki/` that are not pages. Each path holds what the last transaction that stands put there.

use std::collections::BTreeMap;

use super::Liveness;
use crate::events::Attachment;
use crate::log::{Position, Store, Table};
use crate::{Hash, Result, VaultLog};

const ATTACHMENTS: Table<BTreeMap<Position, Attachment>> = Table::new(b'a');

pub(super) fn attached(state: &mut Store, at: Position, attachment: &Attachment) -> Result<()> {
    state.update(&ATTACHMENTS, &attachment.path, |versions| _ = versions.insert(at, attachment.clone()))
}

fn standing(versions: BTreeMap<Position, Attachment>, liveness: &Liveness) -> Result<Option<Attachment>> {
    for (at, attachment) in versions.into_iter().rev() {
        if !liveness.is_undone(at.id)? {
            return Ok(attachment.content.map(|_| attachment));
        }
    }
    Ok(None)
}

impl VaultLog {
    pub fn attachment(&self, path: &str) -> Result<Option<Hash>> {
        self.attachment_without(path, &[])
    }

    /// What is at `path` in a copy that lacks `transactions`.
    pub fn attachment_without(&self, path: &str, transactions: &[Hash]) -> Result<Option<Hash>> {
        let versions = self.store.get(&ATTACHMENTS, path)?.unwrap_or_default();
        let liveness = Liveness::after_undoing(self, transactions, true);
        Ok(standing(versions, &liveness)?.and_then(|attachment| attachment.content))
    }

    /// The attachments that are there now, sorted by path.
    pub fn attachments(&self) -> Result<Vec<Attachment>> {
        let liveness = Liveness::now(self);
        self.store
            .scan(&ATTACHMENTS, [])?
            .into_iter()
            .filter_map(|versions| standing(versions, &liveness).transpose())
            .collect()
    }

    /// What each transaction put at `path`, oldest first.
    pub fn attachment_history(&self, path: &str) -> Result<Vec<(Hash, Option<Hash>)>> {
        let versions = self.store.get(&ATTACHMENTS, path)?.unwrap_or_default();
        Ok(versions.into_iter().map(|(at, version)| (at.id, version.content)).collect())
    }

    /// Whether the log has ever had these bytes at `path`, so that replacing them loses nothing.
    pub fn ever_attached(&self, path: &str, content: Hash) -> Result<bool> {
        Ok(self.attachment_history(path)?.iter().any(|(_, had)| *had == Some(content)))
    }
}
