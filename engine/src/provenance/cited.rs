//! The text that an answer cites, and what stands behind it.

use std::collections::HashSet;

use crate::events::{Action, BlockId, Evidence, Ground, PageId, Quote, Support, by_block};
use crate::settle::History;
use crate::state::{Liveness, Page};
use crate::text::{Lines, Locator, quote_at};
use crate::{PageType, Result, SnapshotId, SourceId, VaultLog, sha256};

/// Where some text that an answer cites stands.
#[derive(Clone, Debug)]
pub enum CitedText {
    Blocks { page: PageId, blocks: Vec<BlockId> },
    Lines { source: SourceId, snapshot: SnapshotId, locator: Locator },
}

impl CitedText {
    /// What stands behind the text now, naming no blocks. `None` if the text has gone, or its source has.
    pub fn supports(&self, log: &VaultLog) -> Result<Option<Vec<Support>>> {
        match self {
            Self::Blocks { page, blocks } => {
                let page = log.page(*page)?.unwrap_or_default();
                let supports = by_block(&page.supports);
                let of_each: Option<Vec<_>> = blocks.iter().map(|block| supports.get(block)).collect();
                Ok(of_each.map(|of_each| {
                    let mut found = Vec::new();
                    for support in of_each.into_iter().flatten() {
                        let support = Support { blocks: Vec::new(), ..(*support).clone() };
                        if !matches!(support.ground, Ground::Rival { .. }) && !found.contains(&support) {
                            found.push(support);
                        }
                    }
                    found
                }))
            }
            Self::Lines { source, snapshot, locator } => {
                let active = log.source(source)?.filter(|source| source.is_active());
                let Some(text) = active.and_then(|source| source.snapshot(snapshot)?.text) else { return Ok(None) };
                let (text, locator) = (log.text(text)?, locator.to_string());
                let Ok(quote) = quote_at(&text, &Lines::of(&text), &locator) else { return Ok(None) };
                let quote_sha256 = sha256(quote);
                let (id, source_id, snapshot_id) = (quote_sha256[..6].into(), source.clone(), snapshot.clone());
                let evidence = Evidence { id, source_id, snapshot_id, locator, quote_sha256 };
                let (ground, outlived) =
                    (Ground::Quote(Quote { evidence, span: None }), Liveness::now(log).withdrawals(source)?);
                Ok(Some(vec![Support { blocks: Vec::new(), ground, outlived }]))
            }
        }
    }
}

/// The blocks of `page` that an answer wrote. They only repeat others, and so are never cited.
pub fn answering_blocks(log: &VaultLog, page: &Page) -> Result<HashSet<BlockId>> {
    let history = History::load(log, &Liveness::now(log), page.id)?;
    let answered = history.adders.iter().filter(|(_, write)| history.writes[**write].event.action == Action::Answer);
    Ok(answered.map(|(block, _)| *block).collect())
}

/// The source page that an earlier run made for `source`, wherever it has moved to.
pub fn page_of_source(log: &VaultLog, source: &SourceId) -> Result<Option<Page>> {
    for id in log.pages_ever_fed_by(source)? {
        let Some(first) = log.revisions(id)?.into_iter().next().filter(|first| first.is_by(source)) else { continue };
        let page = log.known_page(id)?;
        let Some(now) = &page.revision else { continue };
        // Only for a page that has been moved or given another type need its first write be read.
        let is_plainly_so = now.fields.page_type == Some(PageType::Source) && page.path.starts_with("wiki/sources/");
        if is_plainly_so
            || log.outcome(&first)?.revision.is_some_and(|made| made.fields.page_type == Some(PageType::Source))
        {
            return Ok(Some(page));
        }
    }
    Ok(None)
}
