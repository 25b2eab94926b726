//! Gives pages that were written before an entity's page a link to it.

use std::collections::{BTreeMap, BTreeSet};

use lore_decide::weave::weave;
use lore_engine::log::{Draft, Stamp};
use lore_engine::text::{Glossary, counted};
use lore_engine::{Result, TransactionKind, VaultDraft};

use crate::vault::Snapshot;

/// The matches that are read for all new names together, and the fewest for each.
const MATCHES: usize = 200_000;
const MIN_MATCHES: usize = 200;

pub(super) struct Linker<'a> {
    pub glossary: &'a Glossary,
    /// For each term that has no page yet, the paths of the pages that may mention it.
    waiting: BTreeMap<usize, BTreeSet<String>>,
}

impl<'a> Linker<'a> {
    pub(super) fn new(vault: &Snapshot, glossary: &'a Glossary) -> Result<Self> {
        let mut new = Vec::new();
        if vault.log.totals()?.pages > 0 {
            for (index, term) in glossary.terms().iter().enumerate().filter(|(_, term)| !term.is_identifier) {
                if vault.log.page_about(&term.name)?.is_none() {
                    new.push((index, term.name.as_str()));
                }
            }
        }
        if new.is_empty() {
            return Ok(Self { glossary, waiting: BTreeMap::new() });
        }
        let limit = (MATCHES / new.len()).max(MIN_MATCHES);
        let (terms, names): (Vec<usize>, Vec<&str>) = new.into_iter().unzip();
        let waiting = terms.into_iter().zip(vault.find(|finder| finder.pages_mentioning(&names, limit))?).collect();
        Ok(Self { glossary, waiting })
    }

    pub(super) fn await_pages(&mut self, awaited: BTreeSet<(usize, String)>) {
        awaited.into_iter().for_each(|(term, path)| _ = self.waiting.entry(term).or_default().insert(path));
    }

    /// The links to the pages that have been made since the last call.
    pub(super) fn weave(&mut self, vault: &Snapshot, stamp: Stamp) -> Result<Option<VaultDraft>> {
        let (mut targets, mut paths) = (BTreeMap::new(), BTreeSet::new());
        for term in self.waiting.keys().copied().collect::<Vec<_>>() {
            if let Some(target) = vault.log.page_about(&self.glossary.terms()[term].name)? {
                targets.insert(term, target);
                paths.extend(self.waiting.remove(&term).unwrap_or_default());
            }
        }
        let mut draft = Draft::new(stamp, TransactionKind::Weave, "");
        for page in paths.iter().filter_map(|path| vault.log.page_at(path).transpose()) {
            let page = page?;
            if vault.obstacle_on_disk(&page.path)?.is_none() {
                weave(&vault.log, page, self.glossary, |term| targets.get(&term).cloned(), &mut draft)?;
            }
        }
        draft.summary = format!("Linked {} to new ones", counted(draft.events.len(), "page"));
        Ok((!draft.events.is_empty()).then_some(draft))
    }
}
