//! Reads a file that a person saved, with what its page has only in the log.

use std::collections::{HashMap, HashSet};

use lore_engine::events::{Evidence, Revision};
use lore_engine::page::{Document, bookkeeping, citations};
use lore_engine::text::{Lines, quote_at};
use lore_engine::{Result, VaultLog, sha256};

use super::edit::PageEdit;

/// `edit` is open on the revision that the file was made from.
pub(crate) fn read(log: &VaultLog, edit: &PageEdit, text: &str) -> Result<(Document, Revision)> {
    let (mut document, mut revision) = Document::read(text);
    let earlier = edit.before.revision.as_ref().map(|earlier| &earlier.fields);
    if let Some(earlier) = earlier {
        bookkeeping::inherit(&mut document.front, &mut revision.fields, earlier, &edit.old_text);
    }
    if document.front.get("lore.evidence").is_none() {
        let (known, listed) = (earlier.map_or(&[][..], |earlier| &earlier.evidence), &mut revision.fields.evidence);
        complete(log, listed, known)?;
        // A mark still cites when its footnote has been deleted.
        let cited: HashSet<&str> = document.pieces.iter().flat_map(|piece| citations::labels(&piece.text)).collect();
        let has: HashSet<String> = listed.iter().map(|item| item.id.clone()).collect();
        listed.extend(known.iter().filter(|item| cited.contains(&*item.id) && !has.contains(&item.id)).cloned());
    }
    Ok((document, revision))
}

/// Gives the items of a footer their hashes, and those that are only listed their ids.
fn complete(log: &VaultLog, listed: &mut [Evidence], known: &[Evidence]) -> Result<()> {
    let by_place: HashMap<_, _> = known.iter().map(|item| (item.place().map(String::from), item)).collect();
    let mut texts = HashMap::new();
    for item in listed {
        if let Some(known) = by_place.get(&item.place().map(String::from)) {
            *item = (*known).clone();
            continue;
        }
        let source = log.source(&item.source_id)?;
        let Some(hash) = source.and_then(|source| source.snapshot(&item.snapshot_id)?.text) else { continue };
        if let std::collections::hash_map::Entry::Vacant(unread) = texts.entry(hash) {
            let text = log.text(hash)?;
            unread.insert((Lines::of(&text), text));
        }
        let (lines, text) = &texts[&hash];
        item.quote_sha256 = quote_at(text, lines, &item.locator).map(sha256).unwrap_or_default();
    }
    Ok(())
}
