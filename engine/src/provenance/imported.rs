//! Evidence that came in with another wiki.

use crate::events::{Evidence, Revision};
use crate::{Result, TransactionKind, VaultLog};

/// Whether some page cited the snapshot of `evidence` when it was imported. That then stayed behind in the other wiki.
pub fn came_with_import(log: &VaultLog, evidence: &Evidence) -> Result<bool> {
    for page in log.pages_ever_fed_by(&evidence.source_id)? {
        let Some(first) = log.revisions(page)?.into_iter().next() else { continue };
        let is_cited =
            |revision: Revision| revision.fields.evidence.iter().any(|it| it.snapshot_id == evidence.snapshot_id);
        if log.headline(first.at.id)?.kind == TransactionKind::Import
            && log.outcome(&first)?.revision.is_some_and(is_cited)
        {
            return Ok(true);
        }
    }
    Ok(false)
}
