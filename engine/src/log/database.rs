//! The redb file, which one process may write while others read it. redb's panics become errors here.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::ops::Bound;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use redb::{ReadOnlyTable, ReadableDatabase, ReadableTable, ReadableTableMetadata, TableDefinition};

use super::overlay::Overlay;
use super::pack::{self, PACK, Packer};
use super::sharing::{self, Access};
use super::{NEWEST_FORMAT, OLDEST_FORMAT};
use crate::{Code, Error, Hash, Result};

type Bytes = &'static [u8];
const META: TableDefinition<&str, u64> = TableDefinition::new("meta");
const TRANSACTIONS: TableDefinition<u64, Bytes> = TableDefinition::new("transactions");
const BLOBS: TableDefinition<Bytes, Bytes> = TableDefinition::new("blobs");
const PURGES: TableDefinition<Bytes, Bytes> = TableDefinition::new("purges");
const STATE: TableDefinition<Bytes, Bytes> = TableDefinition::new("state");
const CACHE_BYTES: usize = 16 << 20;

/// What the next commit will write.
#[derive(Clone, Default)]
pub(super) struct Staged {
    pub transactions: Vec<Vec<u8>>,
    /// The newest among them.
    pub format: u32,
    pub blobs: BTreeMap<Hash, Vec<u8>>,
    /// `None` removes a row.
    pub rows: BTreeMap<Vec<u8>, Option<Vec<u8>>>,
    /// The stored rows are void, and only `rows` count.
    pub rows_replaced: bool,
    pub purges: BTreeMap<Hash, Vec<u8>>,
    /// After a purge, the only blobs that may stay. The commit then makes a new file, as freed pages keep their bytes.
    pub blobs_left: Option<HashSet<Hash>>,
}

impl Staged {
    pub(super) fn is_empty(&self) -> bool {
        self.rows.is_empty() && self.transactions.is_empty() && !self.rows_replaced
    }
}

enum Handle {
    /// There is no file yet. The first commit makes one.
    Absent,
    /// A writer opens the file for writing only at its first commit, since even opening writes to it.
    Reading(#[expect(dead_code, reason = "the tables need it open")] redb::ReadOnlyDatabase),
    Writing(redb::Database),
    /// A backend that is no file, and so cannot be replaced by one.
    Given(redb::Database),
}

struct Tables {
    transactions: ReadOnlyTable<u64, Bytes>,
    blobs: ReadOnlyTable<Bytes, Bytes>,
    /// Only a file that was compacted has one.
    pack: Option<ReadOnlyTable<u64, Bytes>>,
    purges: ReadOnlyTable<Bytes, Bytes>,
    state: ReadOnlyTable<Bytes, Bytes>,
    count: u64,
    format: u64,
    state_version: u64,
}

pub(super) struct Database {
    pub path: PathBuf,
    tables: Option<Tables>,
    handle: Handle,
    failure: Option<Error>,
    pub is_read_only: bool,
}

impl Database {
    pub(super) fn absent(path: &Path) -> Self {
        Self { path: path.to_owned(), tables: None, handle: Handle::Absent, failure: None, is_read_only: false }
    }

    fn opened(path: &Path, open: impl FnOnce() -> Result<(Option<Tables>, Handle), redb::Error>) -> Result<Self> {
        let mut database = Self::absent(path);
        (database.tables, database.handle) = guarded(path, open)?;
        if database.tables.as_ref().is_some_and(|tables| tables.format > u64::from(NEWEST_FORMAT)) {
            return Err(Error::newer_format(path.display()));
        }
        Ok(database)
    }

    /// The caller must be the file's only writer.
    pub(super) fn open(path: &Path) -> Result<Self> {
        Self::opened(path, || match shared_builder().open_read_only(path) {
            Ok(database) => Ok((Some(read_tables(&database)?), Handle::Reading(database))),
            // After a crash only a read-write open can repair the file.
            Err(redb::DatabaseError::RepairAborted) => {
                let database = shared_builder().open(path)?;
                Ok((Some(read_tables(&database)?), Handle::Writing(database)))
            }
            Err(error) => Err(error.into()),
        })
    }

    /// Opens the file's last commit, whatever its writer is doing.
    pub(super) fn open_read_only(path: &Path) -> Result<Self> {
        let in_place = |path: &Path| {
            let database = shared_builder().open_read_only(path)?;
            Ok((read_tables(&database)?, database))
        };
        Self::opened(path, || match sharing::view(path, in_place)? {
            Access::InPlace((tables, database)) => Ok((Some(tables), Handle::Reading(database))),
            Access::Copy(copy) => {
                let database = builder().create_with_backend(copy)?;
                Ok((Some(read_tables(&database)?), Handle::Given(database)))
            }
        })
    }

    pub(super) fn is_a_copy(&self) -> bool {
        matches!(self.handle, Handle::Given(_))
    }

    pub(super) fn over(backend: impl redb::StorageBackend) -> Result<Self> {
        Self::opened(Path::new("the store"), || {
            let database = builder().create_with_backend(backend)?;
            let is_new = database.begin_read()?.list_tables()?.next().is_none();
            Ok((if is_new { None } else { Some(read_tables(&database)?) }, Handle::Given(database)))
        })
    }

    /// Checks every page. Whatever is written, a repair after a crash included, stays in memory.
    pub(super) fn open_unchanged(path: &Path) -> Result<Self> {
        let file = match File::open(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            opened => Some(opened.map_err(|error| Error::storage("read", path, &error))?),
        };
        let is_new = file.is_none();
        Self::opened(path, || {
            let database = builder().set_check_integrity_on_open(!is_new).create_with_backend(Overlay::over(file)?)?;
            Ok((if is_new { None } else { Some(read_tables(&database)?) }, Handle::Given(database)))
        })
    }

    pub(super) fn count(&self) -> u64 {
        self.tables.as_ref().map_or(0, |tables| tables.count)
    }

    /// That of its newest kind of transaction. A release that does not know it refuses the file.
    pub(super) fn format(&self) -> u32 {
        self.tables.as_ref().map_or(OLDEST_FORMAT, |tables| tables.format as u32)
    }

    pub(super) fn state_version(&self) -> Option<u64> {
        self.tables.as_ref().map(|tables| tables.state_version)
    }

    fn read<T: Default>(&self, read: impl FnOnce(&Tables) -> Result<T, redb::Error>) -> Result<T> {
        self.refuse_after_failure()?;
        self.tables.as_ref().map_or_else(|| Ok(T::default()), |tables| guarded(&self.path, || read(tables)))
    }

    /// A write that fails leaves no tables, and the store must not then pass for an empty one.
    fn refuse_after_failure(&self) -> Result<()> {
        self.failure.clone().map_or(Ok(()), Err)
    }

    pub(super) fn transaction(&self, arrival: u64) -> Result<Option<Vec<u8>>> {
        self.read(|tables| Ok(tables.transactions.get(arrival)?.map(|value| value.value().to_vec())))
    }

    pub(super) fn blob(&self, hash: Hash) -> Result<Option<Vec<u8>>> {
        self.read(|tables| {
            tables.blobs.get(hash.as_ref())?.map(|row| pack::follow(tables.pack.as_ref(), row.value())).transpose()
        })
    }

    pub(super) fn purges(&self) -> Result<Vec<Vec<u8>>> {
        self.read(|tables| tables.purges.iter()?.map(|row| Ok(row?.1.value().to_vec())).collect())
    }

    pub(super) fn row(&self, key: &[u8]) -> Result<Option<Vec<u8>>> {
        self.read(|tables| Ok(tables.state.get(key)?.map(|value| value.value().to_vec())))
    }

    /// The last `limit` rows in `range`, last first.
    pub(super) fn rows(&self, range: (Bound<&[u8]>, Bound<&[u8]>), limit: usize) -> Result<Vec<(Vec<u8>, Vec<u8>)>> {
        self.read(|tables| {
            let rows = tables.state.range(range)?.rev().take(limit);
            Ok(rows.map(|row| row.map(|(k, v)| (k.value().to_vec(), v.value().to_vec()))).collect::<Result<_, _>>()?)
        })
    }

    /// Visits the rows from `start` up to `end`. Returns whether `accept` takes the rows just outside, and none is below `start`.
    pub(super) fn each_row(
        &self,
        start: &[u8],
        end: Option<&[u8]>,
        accept: impl Fn(&[u8], &[u8]) -> bool,
        mut visit: impl FnMut(&[u8], &[u8]) -> Result<()>,
    ) -> Result<bool> {
        // It is `None` at the end of the table, or if there is none.
        let outcome = self.read(|tables| {
            let mut cursor = tables.state.lower_bound(Bound::Included(start))?;
            if cursor.peek_prev()?.is_some_and(|(key, row)| key.value() >= start || !accept(key.value(), row.value())) {
                return Ok(Some(Ok(false)));
            }
            while let Some((key, row)) = cursor.next()? {
                let (key, row) = (key.value(), row.value());
                if key < start || end.is_some_and(|end| key >= end) {
                    return Ok(Some(Ok(key >= start && accept(key, row))));
                }
                if let Err(error) = visit(key, row) {
                    return Ok(Some(Err(error)));
                }
            }
            Ok(None)
        })?;
        outcome.unwrap_or(Ok(true))
    }

    /// Writes everything in one durable redb commit.
    pub(super) fn commit(&mut self, staged: &Staged, state_version: u64) -> Result<()> {
        if self.is_read_only {
            return Err(Error::internal("a store that was opened for reading was committed"));
        }
        self.refuse_after_failure()?;
        self.write_all(staged, state_version).inspect_err(|error| self.failure = Some(error.clone()))
    }

    fn write_all(&mut self, staged: &Staged, state_version: u64) -> Result<()> {
        let (path, first) = (self.path.clone(), self.count());
        let versions = [self.format().max(staged.format).into(), state_version];
        let old = self.tables.take();
        if matches!(self.handle, Handle::Absent)
            || staged.blobs_left.is_some() && !matches!(self.handle, Handle::Given(_))
        {
            self.replace_file(|partial| {
                let database = builder().create(partial)?;
                old.map_or(Ok(()), |old| carry_over(&old, &database, Some(staged)))?;
                write(&database, staged, first, versions)?;
                Ok(database.close()?)
            })?;
            *self = Self::open(&path)?;
            return Ok(());
        }
        // An open read transaction would stop redb from reusing space.
        drop(old);
        let database = self.writable()?;
        self.tables =
            Some(guarded(&path, || write(database, staged, first, versions).and_then(|()| read_tables(database)))?);
        Ok(())
    }

    /// The new file is built beside the old and then renamed. So a crash leaves no half of it, and whoever is reading
    /// the old one reads on.
    fn replace_file(&mut self, build: impl FnOnce(&Path) -> Result<(), redb::Error>) -> Result<()> {
        let (path, partial) = (&self.path, self.path.with_extension("redb.partial"));
        let _ = fs::remove_file(&partial);
        guarded(path, || build(&partial)).inspect_err(|_| _ = fs::remove_file(&partial))?;
        self.handle = Handle::Absent;
        // Not every file system has permissions.
        let _ = fs::metadata(path).and_then(|old| fs::set_permissions(&partial, old.permissions()));
        rename_durably(&partial, path).map_err(|error| Error::storage("write", path, &error))
    }

    /// The tables must be let go first.
    fn writable(&mut self) -> Result<&redb::Database> {
        if matches!(self.handle, Handle::Reading(_)) {
            self.handle = Handle::Absent;
            self.handle = Handle::Writing(guarded(&self.path, || Ok(shared_builder().open(&self.path)?))?);
        }
        match &self.handle {
            Handle::Writing(database) | Handle::Given(database) => Ok(database),
            _ => Err(Error::internal("a store that is not open for writing was written to")),
        }
    }

    /// Writes a new file with the rows in order, which fills its pages. redb's own compaction only closes gaps between them.
    pub(super) fn compact(mut self) -> Result<()> {
        let Some(old) = self.tables.take() else { return Ok(()) };
        self.replace_file(|partial| {
            let mut database = builder().create(partial)?;
            carry_over(&old, &database, None)?;
            write(&database, &Staged::default(), old.count, [old.format, old.state_version])?;
            drop(old);
            database.compact(redb::CompactionMode::Maximum)?;
            Ok(database.close()?)
        })
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        // Closing writes too, and so can panic on a damaged file.
        let open = (self.tables.take(), std::mem::replace(&mut self.handle, Handle::Absent));
        let _ = catch_unwind(AssertUnwindSafe(|| drop(open)));
    }
}

fn builder() -> redb::Builder {
    let mut builder = redb::Builder::new();
    builder.set_cache_size(CACHE_BYTES);
    builder
}

/// For a file that other processes may have open.
fn shared_builder() -> redb::Builder {
    let mut builder = builder();
    builder.set_concurrency_mode(redb::ConcurrencyMode::SingleWriter);
    builder
}

fn read_tables(database: &impl ReadableDatabase) -> Result<Tables, redb::Error> {
    let read = database.begin_read()?;
    let (meta, transactions) = (read.open_table(META)?, read.open_table(TRANSACTIONS)?);
    let number = |key| Ok::<_, redb::Error>(meta.get(key)?.map_or(0, |value| value.value()));
    Ok(Tables {
        count: transactions.len()?,
        format: number("format")?,
        state_version: number("state_version")?,
        blobs: read.open_table(BLOBS)?,
        pack: match read.open_table(PACK) {
            Err(redb::TableError::TableDoesNotExist(_)) => None,
            opened => Some(opened?),
        },
        purges: read.open_table(PURGES)?,
        state: read.open_table(STATE)?,
        transactions,
    })
}

/// Copies everything, or what `purge` leaves as it is. After a purge the state is folded again, and so is all in `purge`.
fn carry_over(old: &Tables, database: &redb::Database, purge: Option<&Staged>) -> Result<(), redb::Error> {
    let write = database.begin_write()?;
    {
        let mut transactions = write.open_table(TRANSACTIONS)?;
        for row in old.transactions.iter()? {
            let (arrival, frame) = row?;
            transactions.insert(arrival.value(), frame.value())?;
        }
        let copy = |from: &ReadOnlyTable<Bytes, Bytes>, to| {
            let mut to = write.open_table::<Bytes, Bytes>(to)?;
            for row in from.iter()? {
                let (key, value) = row?;
                to.insert(key.value(), value.value())?;
            }
            Ok::<_, redb::Error>(())
        };
        let is_left = |staged: &Staged, hash| {
            staged.blobs_left.iter().any(|left| left.contains(&hash)) && !staged.blobs.contains_key(&hash)
        };
        copy(&old.purges, PURGES)?;
        // An older release must still be able to read a file of its format.
        let packs = purge.is_none() && old.format > u64::from(OLDEST_FORMAT);
        let mut packer = packs.then(|| write.open_table(PACK)).transpose()?.map(Packer::new);
        let mut blobs = write.open_table(BLOBS)?;
        for row in old.blobs.iter()? {
            let (key, row) = row?;
            if purge.is_none_or(|it| Hash::from_slice(key.value()).is_some_and(|hash| is_left(it, hash))) {
                let stored = pack::follow(old.pack.as_ref(), row.value())?;
                let row = if let Some(packer) = &mut packer { packer.add(stored)? } else { stored };
                blobs.insert(key.value(), row.as_slice())?;
            }
        }
        packer.map(Packer::finish).transpose()?;
        if purge.is_none() {
            copy(&old.state, STATE)?;
        }
    }
    Ok(write.commit()?)
}

fn write(
    database: &redb::Database,
    staged: &Staged,
    first: u64,
    [format, state_version]: [u64; 2],
) -> Result<(), redb::Error> {
    let write = database.begin_write()?;
    if staged.rows_replaced {
        write.delete_table(STATE)?;
    }
    {
        let mut meta = write.open_table(META)?;
        meta.insert("format", format)?;
        meta.insert("state_version", state_version)?;
        let mut transactions = write.open_table(TRANSACTIONS)?;
        for (arrival, frame) in (first..).zip(&staged.transactions) {
            transactions.insert(arrival, frame.as_slice())?;
        }
        let mut blobs = write.open_table(BLOBS)?;
        for (hash, frames) in &staged.blobs {
            blobs.insert(hash.as_ref(), frames.as_slice())?;
        }
        if let Some(left) = &staged.blobs_left {
            blobs.retain(|hash, _| Hash::from_slice(hash).is_some_and(|hash| left.contains(&hash)))?;
        }
        let mut purges = write.open_table(PURGES)?;
        for (id, frame) in &staged.purges {
            purges.insert(id.as_ref(), frame.as_slice())?;
        }
        let mut state = write.open_table(STATE)?;
        for (key, row) in &staged.rows {
            match row {
                Some(row) => state.insert(key.as_slice(), row.as_slice())?,
                None => state.remove(key.as_slice())?,
            };
        }
    }
    Ok(write.commit()?)
}

fn rename_durably(from: &Path, to: &Path) -> io::Result<()> {
    fs::rename(from, to)?;
    match to.parent() {
        Some(folder) if cfg!(unix) => File::open(folder)?.sync_all(),
        _ => Ok(()),
    }
}

/// redb trusts what it reads, so damage can surface as any error, or as a panic.
fn guarded<T>(path: &Path, action: impl FnOnce() -> Result<T, redb::Error>) -> Result<T> {
    let outcome =
        catch_unwind(AssertUnwindSafe(action)).map_err(|_| Error::damaged(path, "its pages make no sense"))?;
    outcome.map_err(|error| match error {
        redb::Error::Io(error) if error.kind() == ErrorKind::OutOfMemory => Error::out_of_memory(),
        redb::Error::Io(error)
            if !matches!(error.kind(), ErrorKind::InvalidData | ErrorKind::InvalidInput | ErrorKind::UnexpectedEof) =>
        {
            Error::storage("use", path, &error)
        }
        redb::Error::PreviousIo => Error::storage("write", path, &io::Error::other("an earlier write failed")),
        redb::Error::DatabaseAlreadyOpen | redb::Error::LockProtocolMismatch => Error::new(
            Code::MutationLockHeld,
            format!("another program has {} open", path.display()),
            "Close it, then run the command again",
        ),
        other => Error::damaged(path, other),
    })
}
