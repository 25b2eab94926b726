//! The project that each source belongs to, and the source that has replaced it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Liveness, key};
use crate::log::{Position, Store, Table};
use crate::{Hash, Result, SourceId, VaultLog};

const ASSIGNMENTS: Table<Assignment> = Table::new(b'P');
const REPLACEMENTS: Table<Replacement> = Table::new(b'X');

#[derive(Serialize, Deserialize)]
struct Assignment {
    at: Position,
    source: SourceId,
    project: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Replacement {
    at: Position,
    source: SourceId,
    by: SourceId,
    outlived: Vec<Hash>,
}

pub(super) fn assigned(state: &mut Store, at: Position, source: &SourceId, project: &Option<String>) -> Result<()> {
    let row = Assignment { at, source: source.clone(), project: project.clone() };
    state.put(&ASSIGNMENTS, key([source.as_bytes(), &at.key()]), &row)
}

pub(super) fn replaced(state: &mut Store, at: Position, [source, by]: [&SourceId; 2], outlived: &[Hash]) -> Result<()> {
    let row = Replacement { at, source: source.clone(), by: by.clone(), outlived: outlived.into() };
    state.put(&REPLACEMENTS, key([source.as_bytes(), &at.key()]), &row)
}

impl VaultLog {
    /// For each source that was ever given a project or none, the last such choice that stands.
    fn assignments(&self, prefix: &[u8]) -> Result<BTreeMap<SourceId, Option<String>>> {
        let (liveness, mut standing) = (Liveness::now(self), BTreeMap::new());
        for Assignment { at, source, project } in self.store.scan(&ASSIGNMENTS, prefix)? {
            // A rollback keeps the source, and so its project.
            if liveness.keeps_captures(at.id)? {
                standing.insert(source, project);
            }
        }
        Ok(standing)
    }

    /// `None` if nobody has chosen, and `Some(None)` if it was chosen to belong to no project.
    pub fn assignment_of(&self, source: &SourceId) -> Result<Option<Option<String>>> {
        Ok(self.assignments(&key([source.as_bytes()]))?.into_values().next())
    }

    pub fn project_of(&self, source: &SourceId) -> Result<Option<String>> {
        Ok(self.assignment_of(source)?.flatten())
    }

    /// The project of each source that has one.
    pub fn projects(&self) -> Result<BTreeMap<SourceId, String>> {
        Ok(self.assignments(&[])?.into_iter().filter_map(|(source, project)| Some((source, project?))).collect())
    }

    /// The live source that has taken the place of `source`, directly or through others that have been withdrawn since.
    pub fn successor_of(&self, source: &SourceId) -> Result<Option<SourceId>> {
        let (liveness, mut open) = (Liveness::now(self), vec![(source.clone(), Position::default())]);
        while let Some((source, since)) = open.pop() {
            let links = self.store.scan(&REPLACEMENTS, key([source.as_bytes()]))?;
            let runs = if links.is_empty() { Vec::new() } else { self.compilations_of(&source)? };
            // To state a fact again puts it back in use, so a value can return to what it was.
            let stated = runs.iter().filter(|run| !run.rolled_back).map(|run| run.position).fold(since, Ord::max);
            for Replacement { at, by, outlived, .. } in links.into_iter().rev().filter(|link| link.at > stated) {
                if liveness.is_undone(at.id)? {
                    continue;
                }
                if !liveness.is_withdrawn(&by, &outlived)? {
                    return Ok(Some(by));
                }
                open.push((by, at));
            }
        }
        Ok(None)
    }

    pub(crate) fn sources_ever_replaced(&self) -> Result<BTreeSet<SourceId>> {
        Ok(self.store.scan(&REPLACEMENTS, [])?.into_iter().map(|link| link.source).collect())
    }
}
