//! The keys of the front matter: which write's value shows, and which values lost to it unseen.

use std::collections::BTreeMap;

use serde_json::Value;

use super::History;
use crate::Result;
use crate::events::{Action, Ground, Support};
use crate::hash::small_id;
use crate::page::FrontMatter;

/// A compiled page keeps these from the first write that set them, even once that write is dead.
const IDENTITY: [&str; 3] = ["type", "lore.id", "lore.schema_version"];
/// A page keeps these from the write that made it, if no live write set them.
const DEFAULTS: [&str; 4] = ["lore.status", "status", "timestamp", "generated"];
/// These describe one page, and say nothing of another that it is merged into.
const ABOUT_THE_PAGE: [&str; 3] = ["resource", "sources", "generated"];
/// Programs set these at every save, so nobody chose the value that lost.
const BOOKKEEPING: [&str; 5] = ["timestamp", "updated", "modified", "generated", "sources"];

/// The writes that set each key and may speak for this page: those on merged pages first, and then its own.
fn setters<'a>(history: &'a History) -> BTreeMap<&'a str, Vec<usize>> {
    let mut setters: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for (index, write) in history.writes.iter().enumerate().filter(|(_, write)| !write.is_deletion()) {
        for key in &write.event.fields {
            let follows_ours = key == "status" && write.event.source.is_some();
            let travels = !(key.starts_with("lore.") || ABOUT_THE_PAGE.contains(&key.as_str()) || follows_ours);
            if write.page() == history.page || (travels && history.is_guest(write)) {
                setters.entry(key).or_default().push(index);
            } else if travels {
                // It may have come with a merge that is now undone, and must then go.
                setters.entry(key).or_default();
            }
        }
    }
    for setters in setters.values_mut() {
        setters.sort_by_key(|setter| history.writes[*setter].page() == history.page);
    }
    setters
}

/// Each key as the last live write to set it left it.
pub(super) fn front_matter(history: &History) -> Result<FrontMatter> {
    let own =
        || history.writes.iter().enumerate().filter(|(_, write)| write.page() == history.page && !write.is_deletion());
    let template = own().rfind(|(_, write)| write.live).or(own().next_back());
    let mut front = history.document(template.map_or(0, |(index, _)| index))?.front.clone();
    let is_compiled = own().any(|(_, write)| write.live && write.event.source.is_some());
    let maker = own().next().map(|(index, _)| index);
    for (key, setters) in setters(history) {
        let is_own = |setter: &usize| history.writes[*setter].page() == history.page;
        let first = setters.iter().copied().find(is_own).filter(|first| match IDENTITY.contains(&key) {
            true => is_compiled || Some(*first) == maker,
            false => DEFAULTS.contains(&key) && Some(*first) == maker,
        });
        let last = setters.iter().copied().rfind(|setter| history.writes[*setter].live);
        match last.filter(is_own).or(first).or(last) {
            Some(setter) => front.copy(key, &history.document(setter)?.front),
            None => front.set(key, None),
        }
    }
    Ok(front)
}

/// The values that someone chose, and that another hides without having seen them.
pub(super) fn lost_values(history: &History) -> Result<Vec<Support>> {
    let mut lost = Vec::new();
    for (key, mut setters) in setters(history).into_iter().filter(|(key, _)| !BOOKKEEPING.contains(key)) {
        setters.retain(|setter| history.writes[*setter].live);
        let Some((winner, others)) = setters.split_last() else { continue };
        for loser in others {
            let write = &history.writes[*loser];
            let is_chosen = write.event.is_by_hand() || write.event.action == Action::Import || key == "lore.status";
            if !is_chosen || setters.iter().rev().any(|later| history.saw_on_its_page(*later, *loser)) {
                continue;
            }
            let (front, shown) = (&history.document(*loser)?.front, &history.document(*winner)?.front);
            let text = match (front.get(key), front.string(key)) {
                (value, _) if value == shown.get(key) => continue,
                (None, _) if history.is_guest(write) => continue,
                (None, _) => format!("{key}: (removed)"),
                (Some(value), written) => format!("{key}: {}", written.unwrap_or_else(|| Value::to_string(value))),
            };
            let block = small_id(&[write.at.id.as_ref(), key.as_bytes()].concat());
            lost.push(Support { blocks: Vec::new(), ground: Ground::Rival { block, text }, outlived: Vec::new() });
        }
    }
    Ok(lost)
}
