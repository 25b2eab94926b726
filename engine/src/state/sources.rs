//! Sources, their snapshots, and the runs that were applied from them.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use super::history::only_match;
use super::{Liveness, key};
use crate::events::{AppliedRun, Capture, KeptRecord, Mark, Part};
use crate::log::{Position, Store, Table};
use crate::{Code, Error, Result, RunId, SnapshotId, SourceId, Timestamp, VaultLog};

const SOURCES: Table<SourceFacts> = Table::new(b's');
const BY_CONTENT: Table<SourceId> = Table::new(b'S');
/// The sources that ever got a second snapshot, or were withdrawn, or that an undo reached.
const MOVED: Table<SourceId> = Table::new(b'O');
const EVER_WITHDRAWN: Table<SourceId> = Table::new(b'W');
const KEPT: Table<Vec<KeptRecord>> = Table::new(b'K');
const RUNS: Table<(Position, AppliedRun)> = Table::new(b'r');
/// In the order of their clocks.
const RUNS_BY_SOURCE: Table<RunId> = Table::new(b'R');

/// Everything ever said of a source, undone or not.
#[derive(Default, Serialize, Deserialize)]
pub struct SourceFacts {
    pub captures: Vec<(Position, Capture)>,
    pub marks: BTreeMap<Position, Mark>,
}

/// A source as it stands.
#[derive(Clone, Debug)]
pub struct Source {
    /// Each snapshot once, oldest first. Never empty.
    pub snapshots: Vec<Capture>,
    latest: usize,
    pub updated_at: Timestamp,
    /// The title of its last capture, which is its file's name if that was renamed.
    pub name: String,
    /// `Withdrawn` or `Tombstoned`, unless it is active.
    pub mark: Option<Mark>,
}

impl Source {
    /// The snapshot that made the source, and so holds its kind, URI and title.
    pub fn first(&self) -> &Capture {
        self.snapshots.iter().find(|capture| !capture.is_purged()).unwrap_or(&self.snapshots[0])
    }

    pub fn id(&self) -> &SourceId {
        &self.first().source
    }

    pub fn latest(&self) -> &Capture {
        &self.snapshots[self.latest]
    }

    pub fn snapshot(&self, id: &SnapshotId) -> Option<&Capture> {
        self.snapshots.iter().find(|capture| capture.snapshot == id)
    }

    pub fn find_snapshot(&self, prefix: &str) -> Result<&Capture> {
        let cause = format!("source {} has no snapshot `{prefix}`", self.id());
        let missing = Error::new(Code::SourceNotFound, cause, format!("Run `lore source history {}`", self.id()));
        only_match(
            prefix,
            self.snapshots.iter().filter(|capture| capture.snapshot.starts_with(prefix)).collect(),
            missing,
        )
    }

    pub fn is_active(&self) -> bool {
        self.mark.is_none()
    }

    pub fn is_withdrawn(&self) -> bool {
        self.mark == Some(Mark::Withdrawn)
    }

    pub fn status(&self) -> &'static str {
        if self.is_active() { "active" } else { "tombstoned" }
    }
}

/// A run that was applied, and whether it still counts.
#[derive(Clone, Debug)]
pub struct Compilation {
    pub position: Position,
    pub run: AppliedRun,
    pub rolled_back: bool,
}

impl Compilation {
    pub fn status(&self) -> &'static str {
        if self.rolled_back { "rolled_back" } else { "applied" }
    }
}

pub(super) fn captured(state: &mut Store, position: Position, capture: &Capture) -> Result<()> {
    state.put(&BY_CONTENT, key([capture.snapshot.as_bytes(), capture.source.as_bytes()]), &capture.source)?;
    let mut is_first = true;
    state.update(&SOURCES, &capture.source, |record| {
        is_first = record.captures.is_empty();
        record.captures.push((position, capture.clone()));
        record.captures.sort_by_key(|(position, _)| *position);
    })?;
    if is_first { Ok(()) } else { moved(state, &capture.source) }
}

pub(super) fn moved(state: &mut Store, source: &SourceId) -> Result<()> {
    state.put(&MOVED, source, source)
}

pub(super) fn marked(state: &mut Store, position: Position, source: &SourceId, mark: Mark) -> Result<()> {
    if mark == Mark::Withdrawn {
        moved(state, source)?;
        state.put(&EVER_WITHDRAWN, source, source)?;
    }
    state.update(&SOURCES, source, |record| _ = record.marks.insert(position, mark))
}

pub(super) fn kept(state: &mut Store, position: Position, source: &SourceId, records: &[KeptRecord]) -> Result<()> {
    state.put(&KEPT, key([source.as_bytes(), &position.key()]), &records.to_vec())
}

pub(super) fn compiled(state: &mut Store, position: Position, run: &AppliedRun) -> Result<()> {
    // A copied device can apply one run twice. The earlier is its record, whichever arrives first.
    let row =
        |at: Position, run: &AppliedRun| key([run.source.as_bytes(), &at.clock.to_be_bytes(), run.run.as_bytes()]);
    match state.get(&RUNS, &run.run)? {
        Some((earlier, _)) if earlier < position => return Ok(()),
        Some((later, copy)) => state.remove(&RUNS_BY_SOURCE, row(later, &copy)),
        None => {}
    }
    state.put(&RUNS_BY_SOURCE, row(position, run), &run.run)?;
    state.put(&RUNS, &run.run, &(position, run.clone()))
}

impl VaultLog {
    pub fn source_facts(&self, id: &SourceId) -> Result<SourceFacts> {
        Ok(self.store.get(&SOURCES, id)?.unwrap_or_default())
    }

    pub fn source(&self, id: &SourceId) -> Result<Option<Source>> {
        standing(self.source_facts(id)?, &Liveness::now(self))
    }

    /// Whether the snapshot was ever taken, even if that is undone.
    pub fn ever_captured(&self, source: &SourceId, snapshot: &SnapshotId) -> Result<bool> {
        Ok(self.source_facts(source)?.captures.iter().any(|(_, capture)| capture.snapshot == snapshot))
    }

    /// The records that Lore 0.6 wrote for `source`, oldest first.
    pub fn kept_records(&self, source: &SourceId) -> Result<Vec<KeptRecord>> {
        Ok(self.store.scan(&KEPT, key([source.as_bytes()]))?.concat())
    }

    /// Every source, by id.
    pub fn sources(&self) -> Result<Vec<Source>> {
        self.sources_starting("", &Liveness::now(self))
    }

    fn sources_starting(&self, prefix: &str, liveness: &Liveness) -> Result<Vec<Source>> {
        let records = self.store.scan(&SOURCES, prefix)?.into_iter();
        records.filter_map(|record| standing(record, liveness).transpose()).collect()
    }

    pub(crate) fn sources_that_moved(&self) -> Result<Vec<SourceId>> {
        self.store.scan(&MOVED, [])
    }

    pub(crate) fn was_ever_withdrawn(&self, source: &SourceId) -> Result<bool> {
        Ok(self.store.get(&EVER_WITHDRAWN, source)?.is_some())
    }

    pub(crate) fn sources_ever_withdrawn(&self) -> Result<Vec<SourceId>> {
        self.store.scan(&EVER_WITHDRAWN, [])
    }

    /// The source with this id, or unique prefix of one.
    pub fn find_source(&self, prefix: &str) -> Result<Source> {
        let matches = self.sources_starting(prefix, &Liveness::now(self))?;
        let meant = if matches.is_empty() { self.source_called(prefix)? } else { None };
        let next_step = meant.map_or("Run `lore source list` to see the ids".into(), |source| {
            format!("If you mean {}, give its id, {}", source.first().uri, source.id())
        });
        only_match(
            prefix,
            matches,
            Error::new(Code::SourceNotFound, format!("no source has the id `{prefix}`"), next_step),
        )
    }

    /// The one source that has `name` for its title, or for the end of its path.
    pub fn source_called(&self, name: &str) -> Result<Option<Source>> {
        let mut sources = self.sources()?;
        let ending = format!("/{}", name.trim_start_matches(['.', '/']));
        sources.retain(|source| {
            let Capture { title, uri, .. } = source.first();
            title == name || percent_encoding::percent_decode_str(uri).decode_utf8_lossy().ends_with(&ending)
        });
        Ok(sources.pop().filter(|_| sources.is_empty()))
    }

    /// The sources that have, or once had, a snapshot with this id.
    pub fn sources_with(&self, snapshot: &SnapshotId) -> Result<Vec<Source>> {
        let ids = self.store.scan(&BY_CONTENT, key([snapshot.as_bytes()]))?;
        ids.iter().filter_map(|id| self.source(id).transpose()).collect()
    }

    /// The ids of the other active sources whose content is, or was, that of one of `source`'s snapshots.
    pub fn twins_of(&self, source: &Source) -> Result<Vec<SourceId>> {
        let mut twins = BTreeSet::new();
        for Capture { snapshot, .. } in &source.snapshots {
            for id in self.store.scan(&BY_CONTENT, key([snapshot.as_bytes()]))?.iter().filter(|id| *id != source.id()) {
                let other = self.source(id)?.filter(|other| other.is_active() && other.snapshot(snapshot).is_some());
                twins.extend(other.map(|_| id.clone()));
            }
        }
        Ok(twins.into_iter().collect())
    }

    pub fn compilation(&self, run: &RunId) -> Result<Option<Compilation>> {
        self.store.get(&RUNS, run)?.map(|row| judged(row, &Liveness::now(self))).transpose()
    }

    /// The applied runs whose ids start with `prefix`.
    pub fn compilations_starting(&self, prefix: &str) -> Result<Vec<Compilation>> {
        let liveness = Liveness::now(self);
        self.store.scan(&RUNS, prefix)?.into_iter().map(|row| judged(row, &liveness)).collect()
    }

    /// The runs applied from `source`, oldest first.
    pub fn compilations_of(&self, source: &SourceId) -> Result<Vec<Compilation>> {
        self.last_compilations_of(source, usize::MAX)
    }

    /// The last `limit` of those.
    pub fn last_compilations_of(&self, source: &SourceId, limit: usize) -> Result<Vec<Compilation>> {
        let (liveness, mut found) = (Liveness::now(self), Vec::new());
        for run in self.store.last(&RUNS_BY_SOURCE, key([source.as_bytes()]), limit)? {
            found.extend(self.store.get(&RUNS, run)?.map(|row| judged(row, &liveness)).transpose()?);
        }
        found.sort_by_key(|compilation| compilation.position);
        Ok(found)
    }

    /// What each run that stands compiled of a snapshot: a part, or `None` for all of it.
    pub fn compiled_parts(&self, source: &SourceId, snapshot: &SnapshotId) -> Result<Vec<Option<Part>>> {
        let runs =
            self.compilations_of(source)?.into_iter().filter(|done| !done.rolled_back && done.run.snapshot == snapshot);
        Ok(runs.map(|done| done.run.part).collect())
    }

    pub fn is_compiled(&self, source: &SourceId, snapshot: &SnapshotId) -> Result<bool> {
        Ok(crate::text::is_all(&self.compiled_parts(source, snapshot)?))
    }

    /// Each source and snapshot for which [`Self::is_compiled`] holds.
    pub fn all_compiled(&self) -> Result<BTreeSet<(SourceId, SnapshotId)>> {
        let (liveness, mut parts) = (Liveness::now(self), BTreeMap::<_, Vec<_>>::new());
        for row in self.store.scan(&RUNS, [])? {
            let Compilation { run, rolled_back, .. } = judged(row, &liveness)?;
            if !rolled_back {
                parts.entry((run.source, run.snapshot)).or_default().push(run.part);
            }
        }
        Ok(parts.into_iter().filter(|(_, done)| crate::text::is_all(done)).map(|(snapshot, _)| snapshot).collect())
    }
}

fn judged((position, run): (Position, AppliedRun), liveness: &Liveness) -> Result<Compilation> {
    let rolled_back = liveness.is_undone(position.id)? || liveness.is_withdrawn(&run.source, &run.outlived)?;
    Ok(Compilation { position, run, rolled_back })
}

fn standing(record: SourceFacts, liveness: &Liveness) -> Result<Option<Source>> {
    let mut source =
        Source { snapshots: Vec::new(), latest: 0, updated_at: Timestamp::default(), name: String::new(), mark: None };
    let mut places = HashMap::new();
    for (position, capture) in record.captures {
        if liveness.keeps_captures(position.id)? {
            source.latest = *places.entry(capture.snapshot.clone()).or_insert(source.snapshots.len());
            (source.updated_at, source.name) = (capture.at, capture.title.clone());
            if source.latest == source.snapshots.len() {
                source.snapshots.push(capture);
            }
        }
    }
    for (position, mark) in record.marks {
        source.mark = match mark {
            _ if liveness.is_undone(position.id)? => source.mark,
            Mark::Restored => None,
            Mark::Tombstoned => source.mark.or(Some(mark)),
            Mark::Withdrawn => Some(mark),
        };
    }
    Ok((!source.snapshots.is_empty()).then_some(source))
}
