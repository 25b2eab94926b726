//! Turns what people did to `wiki/` into events, byte for byte.
//!
//! A file says what an editor held, and not what its user did. `base` finds the revision that it was read from,
//! `lapses` takes back what only looked like an edit, and `returning` knows the blocks that were cut and pasted.

mod base;
mod lapses;
mod purged;
mod returning;
mod write;

pub use lapses::take_back_echoes;
pub(super) use write::{keep_listed_evidence, supports_then};

use lore_engine::hand_edit::{HandEdit, Saved};
use lore_engine::log::Stamp;
use lore_engine::text::names;
use lore_engine::{Hash, Result, VaultDraft, VaultLog};

use self::base::Base;
use self::returning::PastBlocks;
use super::{merge, relink};

#[derive(Default)]
pub struct Recorded {
    /// One for each edit that changed anything. The settlements that follow from them are not listed.
    pub transactions: Vec<Hash>,
    /// Why a page will not be as it was saved.
    pub notices: Vec<String>,
}

/// Stages each edit as a transaction of its own, so that taking one back leaves the others, and settles their pages.
/// `stamp` is lore's own, and `person` is who edited.
pub fn record(log: &mut VaultLog, edits: &[HandEdit], person: &str, mut stamp: Stamp) -> Result<Recorded> {
    let (mut recorded, mut known) = (Recorded::default(), PastBlocks::around(log, edits)?);
    let device = stamp.device;
    let mut own = move || {
        let next = stamp.next();
        std::mem::replace(&mut stamp, next)
    };
    let (mut unsettled, mut merged) = (Vec::new(), Vec::new());
    for edit in edits {
        let (mut edit, mut base) = (edit.clone(), Base::AsGiven);
        if names::is_markdown(&edit.path) && edit.bytes.is_some() {
            if purged::mask(log, &mut edit)? {
                recorded
                    .notices
                    .push(format!("{} was saved with text that had been purged. That stays out.", edit.path));
            }
            if edit.saved == Saved::InConflict {
                if let Some(page) = log.listing_at(&edit.path)? {
                    edit.base = log.newest_revision(page.id)?;
                }
            } else if let Some((undo, page)) = lapses::take_back(log, &edit, Stamp { actor: person.into(), ..own() })? {
                recorded.transactions.push(log.stage(undo)?);
                edit.base = log.newest_revision(page)?;
            }
            base = base::of(log, &edit, device)?;
        }
        let is_stale = matches!(base, Base::Earlier(..) | Base::Apart(_));
        let draft = write::draft(log, &edit, base, &mut known, Stamp { actor: person.into(), ..own() })?;
        // Masking can arrive at a revision from between two purges, which has nothing new.
        let is_purged = |draft: &VaultDraft| draft.blobs.values().any(|blob| log.refuse_purged(blob, "").is_err());
        let id = draft.filter(|draft| !is_purged(draft)).map(|draft| log.stage(draft)).transpose()?;
        recorded.transactions.extend(id);
        unsettled.extend(id);

        if is_stale || edit.saved == Saved::InConflict {
            recorded.notices.push(stale_notice(&edit, id.is_some()));
            merged.extend(id);
            // The next file may be another version of the same page, and must find it settled.
            if let Some(draft) = merge::merge(log, &std::mem::take(&mut unsettled), own())? {
                log.stage(draft)?;
            }
        }
    }
    if let Some(draft) = merge::merge(log, &unsettled, own())? {
        log.stage(draft)?;
    }
    for edit in
        edits.iter().filter(|edit| edit.base.is_none() && edit.bytes.is_some() && names::is_markdown(&edit.path))
    {
        if !recorded.notices.iter().any(|notice| notice.contains(&edit.path)) && log.listing_at(&edit.path)?.is_none() {
            let path = &edit.path;
            recorded
                .notices
                .push(format!("{path} had only headings and withdrawn text, so it is gone. `lore log` has it."));
        }
    }
    if let Some(draft) = relink::mend(log, &merged, own())? {
        log.stage(draft)?;
    }
    Ok(recorded)
}

/// An edit that is known to have been made from its base. `None` if it changes nothing.
pub fn as_saved(log: &VaultLog, edit: &HandEdit, stamp: Stamp) -> Result<Option<VaultDraft>> {
    write::draft(log, edit, Base::AsGiven, &mut PastBlocks::default(), stamp)
}

fn stale_notice(HandEdit { path, saved, .. }: &HandEdit, has_news: bool) -> String {
    match (saved, has_news) {
        (Saved::InConflict, _) => {
            format!("A file syncer left two versions of {path}. The page has the changes of both.")
        }
        (_, true) => format!(
            "{path} was saved from an earlier version. Your changes are merged with what was written since; \
            if you meant to remove any of that, reload the page and do so in a save of its own."
        ),
        (_, false) => format!(
            "{path} was an earlier version of its page, and is brought up to date. To go back, use `lore undo`."
        ),
    }
}
