//! Rewrites the pages that lore wrote in the long form, whose front matter has hashes and ids, in the short one.

use lore_engine::events::{Action, VaultEvent};
use lore_engine::log::{Draft, Stamp};
use lore_engine::page::{bookkeeping, footer};
use lore_engine::text::counted;
use lore_engine::{Result, TransactionKind, VaultDraft, VaultLog};

use super::edit::PageEdit;
use super::relink::aim_at_files;

/// Returns `None` if every page is tidy. Pages that people wrote or imported keep their bytes.
pub fn tidy(log: &VaultLog, stamp: Stamp) -> Result<Option<VaultDraft>> {
    let mut draft = Draft::new(stamp, TransactionKind::Tidy, "");
    for listing in log.listings()? {
        let page = log.known_page(listing.id)?;
        let first = log.revisions(page.id)?.first().map(|first| log.page_event(first)).transpose()?;
        let was_made_by_lore = matches!(first, Some(VaultEvent::PageWritten(write)) if !matches!(write.action, Action::Edit | Action::Import));
        if !was_made_by_lore && !page.supports.iter().any(|it| it.ground.keeps_alive() && it.ground.source().is_some())
        {
            continue;
        }
        let mut edit = PageEdit::open(log, &draft, page)?;
        let was_moved_by_hand = footer::moved_to(&edit.old_text, &edit.path) != edit.old_text;
        let mut is_untidy = was_moved_by_hand || bookkeeping::is_shown_in(&edit.old_text);
        for piece in &mut edit.new.pieces {
            is_untidy |= aim_at_files(log, &edit.path, piece, |_| None)?;
        }
        if is_untidy {
            edit.compose(log, &mut draft, Action::Tidy, &[])?;
        }
    }
    draft.summary = format!("Tidied {}", counted(draft.events.len(), "page"));
    Ok((!draft.events.is_empty()).then_some(draft))
}
