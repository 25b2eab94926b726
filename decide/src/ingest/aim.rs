//! Aims each change at the one page for its subject: one that exists, one that an earlier change makes, or a new one.

use std::collections::HashMap;

use lore_engine::events::VaultEvent;
use lore_engine::text::names::{self, fold, likeness};
use lore_engine::{PageType, Result, VaultLog};

use super::join::join;
use crate::compile::{Change, ChangeAction, LoreBlock, unused_path};

pub(super) struct Aimed {
    /// The source's own page first. No two have one path.
    pub changes: Vec<Change>,
    /// Where each path that the compiler named, and the likeness of each name, now leads.
    pub moved: HashMap<String, String>,
}

pub(super) fn aim(
    log: &VaultLog,
    own: Change,
    shared: Vec<Change>,
    is_blocked: impl Fn(&str) -> bool,
) -> Result<Aimed> {
    let mut aimed = Aimed { changes: vec![own], moved: HashMap::new() };
    for mut change in shared {
        let asked = change.target.path.clone();
        let Some(path) = aimed.path_for(log, &change, &is_blocked)? else { continue };
        change.target.path.clone_from(&path);
        if path != aimed.changes[0].target.path {
            aimed.fit(log, &mut change)?;
        }
        aimed.moved.entry(asked).or_insert(path.clone());
        match aimed.changes.iter_mut().find(|earlier| earlier.target.path == path) {
            Some(earlier) => join(earlier, change),
            None => aimed.changes.push(change),
        }
    }
    Ok(aimed)
}

impl Aimed {
    fn page_about(&self, log: &VaultLog, name: &str) -> Result<Option<String>> {
        Ok(log.page_about(name)?.map(|(_, path)| path).or_else(|| self.moved.get(&likeness(name)).cloned()))
    }

    /// Returns `None` if a person deleted the page that the change would make.
    fn path_for(&self, log: &VaultLog, change: &Change, is_blocked: impl Fn(&str) -> bool) -> Result<Option<String>> {
        let (asked, concept) = (&change.target.path, &change.concept);
        let is_aimed = change.action != ChangeAction::Create || concept.title.is_none();
        if *asked == self.changes[0].target.path || (is_aimed && log.listing_at(asked)?.is_some()) {
            return Ok(Some(asked.clone()));
        }
        if let Some(moved) = self.moved.get(asked).filter(|_| is_aimed) {
            return Ok(Some(moved.clone()));
        }
        let title = concept.title.as_deref().unwrap_or(names::stem(asked));
        for name in [title].into_iter().chain(concept.aliases.iter().flatten().map(String::as_str)) {
            if let Some(path) = self.page_about(log, name)? {
                return Ok(Some(path));
            }
        }
        if names::check_new_page_path(asked).is_err() {
            // The check of the Change Set says what is wrong with it.
            return Ok(Some(asked.clone()));
        }
        let is_claimed =
            |path: &str| is_blocked(path) || self.changes.iter().any(|other| fold(&other.target.path) == fold(path));
        let path = unused_path(log, std::slice::from_ref(asked), is_claimed)?;
        Ok((!was_deleted(log, &path)?).then_some(path))
    }

    /// Makes the change's action and fields suit the page as it is now.
    fn fit(&mut self, log: &VaultLog, change: &mut Change) -> Result<()> {
        let Change { action, target, concept, replace_hand_edits, .. } = change;
        *replace_hand_edits = false;
        let known = log.listing_at(&target.path)?;
        target.expected_sha256 = None;
        concept.lore = LoreBlock {
            evidence: concept.lore.evidence.take(),
            confidence: concept.lore.confidence.take(),
            ..LoreBlock::default()
        };
        let earlier = self
            .changes
            .iter()
            .find(|earlier| earlier.target.path == target.path)
            .and_then(|earlier| earlier.concept.title.clone());
        let title = known.as_ref().map(|page| page.title.clone()).or(earlier);
        // An append loses nothing that was written since the compiler saw the page.
        *action = if known.is_some() { ChangeAction::Append } else { ChangeAction::Create };
        match &title {
            None => {
                concept.page_type.get_or_insert(PageType::Entity);
                concept.title.get_or_insert_with(|| names::stem(&target.path).into());
            }
            Some(title) => {
                let other = concept.title.take().filter(|other| likeness(other) != likeness(title));
                concept.aliases.get_or_insert_default().extend(other);
                concept.page_type = None;
            }
        }
        let mut aliases: Vec<String> = Vec::new();
        for alias in concept.aliases.take().into_iter().flatten() {
            let is_title = concept.title.iter().chain(&title).any(|title| fold(title) == fold(&alias));
            let is_free = self.page_about(log, &alias)?.is_none_or(|holder| holder == target.path);
            if is_free && !is_title && aliases.iter().all(|known| fold(known) != fold(&alias)) {
                aliases.push(alias);
            }
        }
        self.moved.extend(concept.title.iter().chain(&aliases).map(|name| (likeness(name), target.path.clone())));
        concept.aliases = (!aliases.is_empty()).then_some(aliases);
        Ok(())
    }
}

/// Whether a person deleted the page at `path`, or merged it into another.
fn was_deleted(log: &VaultLog, path: &str) -> Result<bool> {
    for id in log.pages_ever_at(path)? {
        if log.home_of(id)?.id != id {
            return Ok(true);
        }
        if let Some(last) = log.revisions(id)?.last().filter(|last| last.content.is_none())
            && matches!(log.page_event(last)?, VaultEvent::PageWritten(write) if write.source.is_none())
        {
            return Ok(true);
        }
    }
    Ok(false)
}
