//! Which recorded facts still count: those that are neither undone nor withdrawn.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::merges::Merge;
use crate::events::{Mark, PageId, Support};
use crate::log::{Position, Store, Table};
use crate::{Error, Hash, Result, SourceId, VaultLog};

const UNDOS: Table<BTreeSet<Undo>> = Table::new(b'u');
/// Past this many lookups, one scan of a short table costs less than the rest would.
const MANY: usize = 64;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Undo {
    by: Position,
    keeps_sources: bool,
}

pub(super) fn undone(state: &mut Store, by: Position, transactions: &[Hash], keeps_sources: bool) -> Result<()> {
    for id in transactions {
        state.update(&UNDOS, id, |undos| _ = undos.insert(Undo { by, keeps_sources }))?;
    }
    Ok(())
}

/// Liveness as it stands, or as it will once a decision's own undo, withdrawal or merge is appended.
pub struct Liveness<'a> {
    log: &'a VaultLog,
    /// These two are read once [`MANY`] have been asked for.
    all_undos: OnceCell<HashMap<Hash, BTreeSet<Undo>>>,
    ever_withdrawn: OnceCell<HashSet<SourceId>>,
    lookups: Cell<usize>,
    undone: RefCell<HashMap<Hash, bool>>,
    uncapturing: BTreeSet<Hash>,
    withdrawing: Option<&'a str>,
    merging: Option<Merge>,
    withdrawals: RefCell<HashMap<SourceId, Vec<Hash>>>,
    showing: RefCell<HashMap<PageId, bool>>,
}

impl<'a> Liveness<'a> {
    pub fn now(log: &'a VaultLog) -> Self {
        let (undone, uncapturing, withdrawing, withdrawals, showing) = Default::default();
        let (all_undos, ever_withdrawn, lookups) = Default::default();
        Self {
            log,
            all_undos,
            ever_withdrawn,
            lookups,
            merging: None,
            undone,
            uncapturing,
            withdrawing,
            withdrawals,
            showing,
        }
    }

    fn undos(&self, id: Hash) -> Result<BTreeSet<Undo>> {
        if self.lookups.replace(self.lookups.get() + 1) == MANY {
            let mut all = HashMap::new();
            self.log.store.each(&UNDOS, [], |id, undos| all.extend(Hash::from_slice(id).map(|id| (id, undos))))?;
            _ = self.all_undos.set(all);
        }
        let undos =
            self.all_undos.get().map_or_else(|| self.log.store.get(&UNDOS, id), |all| Ok(all.get(&id).cloned()));
        Ok(undos?.unwrap_or_default())
    }

    pub fn after_undoing(log: &'a VaultLog, transactions: &[Hash], keeps_sources: bool) -> Self {
        let undone = RefCell::new(transactions.iter().map(|id| (*id, true)).collect());
        let uncapturing = transactions.iter().copied().filter(|_| !keeps_sources).collect();
        Self { undone, uncapturing, ..Self::now(log) }
    }

    pub fn after_withdrawing(log: &'a VaultLog, source: &'a SourceId) -> Self {
        Self { withdrawing: Some(source), ..Self::now(log) }
    }

    pub fn after_merging(log: &'a VaultLog, page: PageId, into: PageId) -> Self {
        let liveness = Self { merging: Some(Merge::coming(page, into)), ..Self::now(log) };
        liveness.foresee(page, false);
        liveness
    }

    pub(super) fn coming_merge(&self) -> Option<Merge> {
        self.merging
    }

    /// A transaction is undone while an undo that is not itself undone names it.
    pub fn is_undone(&self, id: Hash) -> Result<bool> {
        // Undos of undos can run deep, so this keeps its own stack.
        let mut open = vec![id];
        while let Some(&next) = open.last() {
            if self.undone.borrow().contains_key(&next) {
                open.pop();
                continue;
            }
            let undos = self.undos(next)?;
            let mut known = self.undone.borrow_mut();
            match undos.iter().find(|undo| !known.contains_key(&undo.by.id)) {
                Some(unknown) => open.push(unknown.by.id),
                None => {
                    let undone = undos.iter().any(|undo| !known[&undo.by.id]);
                    known.insert(next, undone);
                }
            }
        }
        Ok(self.undone.borrow()[&id])
    }

    /// The undos that name each of `transactions`, and those that name these in turn, in force or not.
    pub(crate) fn undos_ever(&self, mut transactions: Vec<Hash>) -> Result<HashMap<Hash, Vec<Hash>>> {
        let mut all = HashMap::new();
        while let Some(id) = transactions.pop() {
            if let Entry::Vacant(unknown) = all.entry(id) {
                let undos: &Vec<Hash> = unknown.insert(self.undos(id)?.iter().map(|undo| undo.by.id).collect());
                transactions.extend(undos);
            }
        }
        Ok(all)
    }

    /// The undos in force against `id`, each with whether it keeps the snapshots that `id` took.
    pub fn undos_of(&self, id: Hash) -> Result<Vec<(Hash, bool)>> {
        let mut in_force = Vec::new();
        for undo in self.undos(id)? {
            if !self.is_undone(undo.by.id)? {
                in_force.push((undo.by.id, undo.keeps_sources));
            }
        }
        Ok(in_force)
    }

    /// Whether the snapshots that `id` took still exist.
    pub fn keeps_captures(&self, id: Hash) -> Result<bool> {
        Ok(!self.uncapturing.contains(&id) && self.undos_of(id)?.iter().all(|(_, keeps_sources)| *keeps_sources))
    }

    /// The withdrawals of `source` that are in force.
    pub fn withdrawals(&self, source: &SourceId) -> Result<Vec<Hash>> {
        if let Some(known) = self.withdrawals.borrow().get(source) {
            return Ok(known.clone());
        }
        if self.withdrawals.borrow().len() >= MANY && self.ever_withdrawn.get().is_none() {
            _ = self.ever_withdrawn.set(self.log.sources_ever_withdrawn()?.into_iter().collect());
        }
        if self.ever_withdrawn.get().is_some_and(|all| !all.contains(source)) {
            return Ok(Vec::new());
        }
        // A source's own row is far larger than the one that says this.
        if !self.log.was_ever_withdrawn(source)? {
            return Ok(self.withdrawals.borrow_mut().entry(source.clone()).or_default().clone());
        }
        let mut in_force = Vec::new();
        for (position, mark) in self.log.source_facts(source)?.marks {
            if mark == Mark::Withdrawn && !self.is_undone(position.id)? {
                in_force.push(position.id);
            }
        }
        self.withdrawals.borrow_mut().insert(source.to_owned(), in_force.clone());
        Ok(in_force)
    }

    /// Whether `source` was withdrawn after, or concurrently with, a fact that outlived those withdrawals.
    pub(crate) fn is_withdrawn(&self, source: &SourceId, outlived: &[Hash]) -> Result<bool> {
        Ok(self.withdrawing == Some(source) || self.withdrawals(source)?.iter().any(|id| !outlived.contains(id)))
    }

    /// Whether `page` shows, and so whether the links woven to it do.
    pub(crate) fn shows(&self, page: PageId) -> Result<bool> {
        let known = self.showing.borrow().get(&page).copied();
        let shows = known
            .map_or_else(|| Ok(self.log.page(page)?.is_some_and(|page| page.revision.is_some())), Ok::<_, Error>)?;
        self.foresee(page, shows);
        Ok(shows)
    }

    /// Notes whether `page` will show once the decision's settlements are appended.
    pub(crate) fn foresee(&self, page: PageId, shows: bool) {
        self.showing.borrow_mut().insert(page, shows);
    }

    pub fn has_ended(&self, support: &Support) -> Result<bool> {
        support.ground.source().map_or(Ok(false), |source| self.is_withdrawn(source, &support.outlived))
    }
}

impl VaultLog {
    pub fn is_undone(&self, id: Hash) -> Result<bool> {
        Liveness::now(self).is_undone(id)
    }
}
