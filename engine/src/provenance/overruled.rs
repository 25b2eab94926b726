//! The wiki overrules its sources: lines whose block was deleted, reworded or replaced are no longer an answer.

use std::collections::HashSet;

use crate::events::{Action, BlockId, Ground, PageWrite, Quote};
use crate::settle::History;
use crate::state::{Liveness, Page};
use crate::{PageType, Result, TransactionKind, VaultLog};

/// The quotes that `page` once gave, and that a later write took off it. A source's own next edition does not count.
pub fn overruled_by(log: &VaultLog, page: &Page) -> Result<Vec<Quote>> {
    let is_current = page.listing().is_some_and(|listing| listing.is_current());
    if !may_have_lost_blocks(log, page, is_current)? {
        return Ok(Vec::new());
    }
    let history = History::load(log, &Liveness::now(log), page.id)?;
    let live = || history.writes.iter().filter(|write| write.live).map(|write| &write.event);
    let content = |blocks: &[crate::events::Block]| {
        blocks
            .iter()
            .filter(|block| block.kind.is_content() && !block.kind.is_front_matter())
            .map(|block| block.id)
            .collect::<Vec<_>>()
    };
    if !live().flat_map(|write| &write.supports).any(|support| support.ground.quote().is_some()) {
        return Ok(Vec::new());
    }
    let mut ever_shown = HashSet::new();
    for write in &history.writes {
        let added = write.added_blocks()?.into_iter();
        ever_shown.extend(added.filter(|(_, kind)| kind.is_content() && !kind.is_front_matter()).map(|(id, _)| id));
    }
    let mut removals: Vec<(&PageWrite, HashSet<BlockId>)> =
        live().map(|write| (write, write.removed().collect())).collect();
    // To delete a page that only gathers quotes says that the page is not wanted, and nothing of the quotes.
    let gathers = |write: &PageWrite| {
        let page_type = write.outcome.revision.as_ref().and_then(|revision| revision.fields.page_type.as_ref());
        matches!(page_type, Some(PageType::Entity | PageType::Topic))
    };
    if !is_current && !history.family.merges.contains_key(&page.id) {
        match removals.pop() {
            Some((last, _)) if last.outcome.revision.is_none() && live().any(gathers) => {}
            Some((last, _)) if last.outcome.revision.is_none() || page.revision.is_some() => {
                removals.push((last, ever_shown.clone()))
            }
            last => removals.extend(last),
        }
    }

    let shown: HashSet<BlockId> =
        page.revision.iter().filter(|_| is_current).flat_map(|revision| content(&revision.blocks)).collect();
    let still_given: Vec<&Quote> =
        (page.supports.iter().filter(|support| support.blocks.iter().any(|block| shown.contains(block))))
            .filter_map(|support| support.ground.quote().filter(|_| support.ground.keeps_alive()))
            .collect();
    let mut overruled = Vec::new();
    // A saved answer or a summary only repeats what stands elsewhere, and a model overrules nothing.
    removals.retain(|(write, _)| write.action != Action::Synthesize);
    for support in live()
        .filter(|write| !matches!(write.action, Action::Answer | Action::Synthesize))
        .flat_map(|write| &write.supports)
    {
        let Ground::Quote(quote) = &support.ground else { continue };
        let takes_it_off = |(write, removed): &(&PageWrite, HashSet<BlockId>)| {
            let is_own_edition = write.source.as_ref() == Some(&quote.evidence.source_id)
                && !matches!(write.action, Action::Retire | Action::Supersede);
            !is_own_edition && support.blocks.iter().any(|block| removed.contains(block) && ever_shown.contains(block))
        };
        let is_given = || {
            still_given.iter().any(|given| given.evidence.place() == quote.evidence.place() && given.span == quote.span)
        };
        if removals.iter().filter(|(_, removed)| !removed.is_empty()).any(takes_it_off)
            && !is_given()
            && !overruled.contains(quote)
        {
            overruled.push(quote.clone());
        }
    }
    Ok(overruled)
}

/// Most pages have only been added to, and their history need not be read.
fn may_have_lost_blocks(log: &VaultLog, page: &Page, is_current: bool) -> Result<bool> {
    let has_kin = log.with_kin([page.id])?.len() > 1;
    for revision in log.revisions(page.id)?.iter().skip(1).filter(|it| it.removes || !is_current || has_kin) {
        let kind = log.headline(revision.at.id)?.kind;
        if !matches!(
            kind,
            TransactionKind::Ingest
                | TransactionKind::Weave
                | TransactionKind::Remember
                | TransactionKind::Ask
                | TransactionKind::Tidy
                | TransactionKind::Grow
        ) {
            return Ok(true);
        }
    }
    Ok(false)
}
