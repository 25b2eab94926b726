//! What a report on every page needs of each: no blocks, no supports, and its evidence in brief.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::Page;
use crate::events::{Fields, Link, PageId, Revision};
use crate::log::{Store, Table};
use crate::{Hash, Result, SnapshotId, SourceId, VaultLog};

const PAGE_HEADS: Table<PageHead> = Table::new(b'q');

#[derive(Serialize, Deserialize)]
pub struct PageHead {
    pub id: PageId,
    pub path: String,
    pub(super) imported_as: BTreeSet<String>,
    pub revision: Option<RevisionHead>,
}

#[derive(Serialize, Deserialize)]
pub struct RevisionHead {
    pub content: Hash,
    pub text: Hash,
    /// Without `evidence`.
    pub fields: Fields,
    pub links: Vec<Link>,
    pub cited: BTreeSet<(SourceId, SnapshotId)>,
    /// The ids of its evidence, with a line end between them.
    pub labels: String,
}

pub(super) fn record(state: &mut Store, page: &Page) -> Result<()> {
    let revision = page.revision.as_ref().map(|Revision { content, text, fields, links, .. }| {
        let mut fields = fields.clone();
        let evidence = std::mem::take(&mut fields.evidence);
        let labels = Vec::from_iter(evidence.iter().map(|item| item.id.as_str())).join("\n");
        let cited = evidence.into_iter().map(|item| (item.source_id, item.snapshot_id)).collect();
        RevisionHead { content: *content, text: *text, fields, links: links.clone(), cited, labels }
    });
    let head = PageHead { id: page.id, path: page.path.clone(), imported_as: page.imported_as.clone(), revision };
    state.put(&PAGE_HEADS, page.id.to_be_bytes(), &head)
}

impl VaultLog {
    pub fn page_head(&self, id: PageId) -> Result<Option<PageHead>> {
        self.store.get(&PAGE_HEADS, id.to_be_bytes())
    }

    /// Every page, even those that are gone, in no useful order.
    pub fn each_page(&self, mut visit: impl FnMut(PageHead)) -> Result<()> {
        self.store.each(&PAGE_HEADS, [], |_, page| visit(page))
    }
}
