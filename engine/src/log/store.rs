//! Typed, checked state rows over a database, with the changes of the next commit laid on top.
//!
//! Reads see staged changes, so a dry run, a replay and a group commit are all "stage, then drop or commit".
//! Rows are disposable, and this is the only module that names bincode.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::{BTreeMap, HashSet};
use std::marker::PhantomData;
use std::ops::Bound;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::blob;
use super::database::{Database, Staged};
use crate::{Error, Result};

/// A bad length in a row would otherwise abort the process.
const MAX_ROW_BYTES: usize = 1 << 30;
const LARGE_ROW_BYTES: usize = 4096;

/// Rows of one type, kept under a one-byte key prefix.
pub struct Table<V> {
    prefix: u8,
    is_compressed: bool,
    rows: PhantomData<fn() -> V>,
}

impl<V> Table<V> {
    pub const fn new(prefix: u8) -> Self {
        Self { prefix, is_compressed: false, rows: PhantomData }
    }

    /// For large rows that are read one at a time.
    pub const fn compressed(prefix: u8) -> Self {
        Self { prefix, is_compressed: true, rows: PhantomData }
    }

    fn key(&self, key: impl AsRef<[u8]>) -> Vec<u8> {
        [&[self.prefix], key.as_ref()].concat()
    }
}

pub struct Store {
    pub(super) database: Database,
    pub(super) staged: Staged,
    /// What a reader keeps in memory in place of a commit. Discarding goes back to it.
    kept: Staged,
    /// The keys of large rows that have passed their checksum. Many searches in a row may end beside the same one.
    sound_keys: RefCell<HashSet<Vec<u8>>>,
}

impl Store {
    fn of(database: Database) -> Self {
        Self { database, staged: Staged::default(), kept: Staged::default(), sound_keys: RefCell::default() }
    }

    /// Opens the file at `path` as its only writer. If there is none, the first commit makes it.
    pub fn open(path: &Path) -> Result<Self> {
        Ok(if exists(path)? { Self::of(Database::open(path)?) } else { Self::replacing(path) })
    }

    /// Opens the last commit of the file at `path`, with no write access and no waiting. Changes can only be staged.
    pub fn read(path: &Path) -> Result<Self> {
        let store = if exists(path)? { Self::of(Database::open_read_only(path)?) } else { Self::replacing(path) };
        Ok(store.read_only())
    }

    pub fn read_only(mut self) -> Self {
        self.database.is_read_only = true;
        self
    }

    /// Opens the file at `path` with every page checked. All that is committed stays in memory.
    pub fn open_unchanged(path: &Path) -> Result<Self> {
        Database::open_unchanged(path).map(Self::of)
    }

    /// An empty store whose first commit takes the place of whatever is at `path`.
    pub fn replacing(path: &Path) -> Self {
        Self::of(Database::absent(path))
    }

    /// A store over any redb backend, such as one that injects faults.
    pub fn over(backend: impl redb::StorageBackend) -> Result<Self> {
        Database::over(backend).map(Self::of)
    }

    pub fn has_staged(&self) -> bool {
        !self.staged.is_empty()
    }

    /// Whether a reader had to copy the file, as it must after a crash until a writer has repaired it.
    pub fn is_a_copy(&self) -> bool {
        self.database.is_a_copy()
    }

    pub(super) fn keep_staged(&mut self) {
        self.kept = self.staged.clone();
    }

    /// Whether the rows were written for another `version`, and so must be made again.
    pub fn is_outdated(&self, version: u64) -> bool {
        self.database.state_version().is_some_and(|stored| stored != version)
    }

    pub(crate) fn damaged(&self, cause: impl std::fmt::Display) -> Error {
        Error::damaged(&self.database.path, cause)
    }

    pub fn get<V: DeserializeOwned>(&self, table: &Table<V>, key: impl AsRef<[u8]>) -> Result<Option<V>> {
        let key = table.key(key);
        match self.staged.rows.get(&key) {
            Some(row) => row.as_ref().map(|row| self.decode(table, &key, row)).transpose(),
            None if self.staged.rows_replaced => Ok(None),
            None => match self.database.row(&key)? {
                Some(row) => self.decode(table, &key, &row).map(Some),
                None => self.check_gap(&key).map(|()| None),
            },
        }
    }

    /// The rows whose keys start with `prefix`, in key order.
    pub fn scan<V: DeserializeOwned>(&self, table: &Table<V>, prefix: impl AsRef<[u8]>) -> Result<Vec<V>> {
        let mut rows = Vec::new();
        self.each(table, prefix, |_, row| rows.push(row)).map(|()| rows)
    }

    /// Visits the rows of a scan one at a time, each with its key, so that they need not all be in memory.
    pub fn each<V: DeserializeOwned>(
        &self,
        table: &Table<V>,
        prefix: impl AsRef<[u8]>,
        mut visit: impl FnMut(&[u8], V),
    ) -> Result<()> {
        self.each_raw(&table.key(prefix), |key, row| self.decode(table, key, row).map(|row| visit(&key[1..], row)))
    }

    fn each_raw(&self, prefix: &[u8], mut visit: impl FnMut(&[u8], &[u8]) -> Result<()>) -> Result<()> {
        let end = end_of(prefix);
        let range = (Bound::Included(prefix), end.as_deref().map_or(Bound::Unbounded, Bound::Excluded));
        let mut staged = self.staged.rows.range::<[u8], _>(range).peekable();
        if !self.staged.rows_replaced {
            self.each_stored(prefix, end.as_deref(), |key, row| {
                let mut is_replaced = false;
                while let Some((staged_key, new)) = staged.next_if(|(staged_key, _)| staged_key.as_slice() <= key) {
                    is_replaced = staged_key == key;
                    new.iter().try_for_each(|new| visit(staged_key, new))?;
                }
                if is_replaced { Ok(()) } else { visit(key, row) }
            })?;
        }
        staged.try_for_each(|(key, new)| new.iter().try_for_each(|new| visit(key, new)))
    }

    /// The last `limit` rows whose keys start with `prefix`, in key order.
    pub fn last<V: DeserializeOwned>(
        &self,
        table: &Table<V>,
        prefix: impl AsRef<[u8]>,
        limit: usize,
    ) -> Result<Vec<V>> {
        let rows = self.raw_rows(&table.key(prefix), limit)?;
        rows.iter().skip(rows.len().saturating_sub(limit)).map(|(key, row)| self.decode(table, key, row)).collect()
    }

    pub fn put<V: Serialize>(&mut self, table: &Table<V>, key: impl AsRef<[u8]>, value: &V) -> Result<()> {
        let key = table.key(key);
        let mut row = bincode::serde::encode_to_vec(value, bincode::config::standard()).map_err(Error::internal)?;
        if table.is_compressed {
            row = blob::compress(&row)?;
        }
        row.extend(checksum(&key, &row));
        self.staged.rows.insert(key, Some(row));
        Ok(())
    }

    /// Changes a row in place, starting from the default if there is none.
    pub fn update<V>(&mut self, table: &Table<V>, key: impl AsRef<[u8]>, change: impl FnOnce(&mut V)) -> Result<()>
    where
        V: Serialize + DeserializeOwned + Default,
    {
        let mut value = self.get(table, &key)?.unwrap_or_default();
        change(&mut value);
        self.put(table, key, &value)
    }

    pub fn remove<V>(&mut self, table: &Table<V>, key: impl AsRef<[u8]>) {
        self.staged.rows.insert(table.key(key), None);
    }

    pub fn clear<V>(&mut self, table: &Table<V>) -> Result<()> {
        let mut keys = Vec::new();
        self.each_raw(&table.key([]), |key, _| {
            keys.push((key.to_vec(), None));
            Ok(())
        })?;
        self.staged.rows.extend(keys);
        Ok(())
    }

    /// Makes everything staged durable, all or nothing. After an error the store must be opened again.
    pub fn commit(&mut self, version: u64) -> Result<()> {
        let staged = std::mem::take(&mut self.staged);
        if staged.is_empty() {
            return Ok(());
        }
        self.database.commit(&staged, version)
    }

    /// Forgets what is staged.
    pub fn discard(&mut self) {
        self.staged = self.kept.clone();
    }

    /// Whether the staged rows, which replace the stored ones, are the same as those.
    pub(super) fn stages_what_it_stores(&self) -> Result<bool> {
        let (mut staged, mut is_same) =
            (self.staged.rows.iter().filter_map(|(key, row)| Some((&key[..], &row.as_ref()?[..]))), true);
        self.each_stored(&[], None, |key, row| {
            is_same &= staged.next() == Some((key, row));
            Ok(())
        })?;
        Ok(is_same && staged.next().is_none())
    }

    /// At least the last `limit` rows under `prefix`.
    fn raw_rows(&self, prefix: &[u8], limit: usize) -> Result<BTreeMap<Vec<u8>, Vec<u8>>> {
        let end = end_of(prefix);
        let range = (Bound::Included(prefix), end.as_deref().map_or(Bound::Unbounded, Bound::Excluded));
        let staged = self.staged.rows.range::<[u8], _>(range);
        let mut rows = BTreeMap::new();
        if !self.staged.rows_replaced {
            [prefix].into_iter().chain(end.as_deref()).try_for_each(|edge| self.check_gap(edge))?;
            rows = self.database.rows(range, limit.saturating_add(staged.clone().count()))?.into_iter().collect();
        }
        for (key, row) in staged {
            match row {
                Some(row) => rows.insert(key.clone(), row.clone()),
                None => rows.remove(key),
            };
        }
        Ok(rows)
    }

    /// A damaged key hides its row from a search, which then ends right beside it. So absence is checked too.
    fn each_stored(
        &self,
        start: &[u8],
        end: Option<&[u8]>,
        visit: impl FnMut(&[u8], &[u8]) -> Result<()>,
    ) -> Result<()> {
        match self.database.each_row(start, end, |key, row| self.has_sound_key(key, row), visit)? {
            true => Ok(()),
            false => Err(self.damaged("a state row fails its checksum")),
        }
    }

    /// Checks the rows on both sides of the place where a search for `key` ends.
    fn check_gap(&self, key: &[u8]) -> Result<()> {
        self.each_stored(key, Some(key), |_, _| Ok(()))
    }

    fn has_sound_key(&self, key: &[u8], row: &[u8]) -> bool {
        if row.len() < LARGE_ROW_BYTES {
            return checked(key, row).is_some();
        }
        let mut sound = self.sound_keys.borrow_mut();
        sound.contains(key) || (checked(key, row).is_some() && sound.insert(key.to_vec()))
    }

    fn decode<V: DeserializeOwned>(&self, table: &Table<V>, key: &[u8], row: &[u8]) -> Result<V> {
        let config = bincode::config::standard().with_limit::<MAX_ROW_BYTES>();
        let decoded = checked(key, row).and_then(|value| {
            let value =
                if table.is_compressed { Cow::Owned(blob::decompress(value, MAX_ROW_BYTES)?) } else { value.into() };
            bincode::serde::decode_from_slice(&value, config).ok()
        });
        decoded.map(|(value, _)| value).ok_or_else(|| self.damaged("a state row fails its checksum"))
    }
}

fn exists(path: &Path) -> Result<bool> {
    path.try_exists().map_err(|error| Error::storage("read", path, &error))
}

/// The first key past all that start with `prefix`, if there is one.
fn end_of(prefix: &[u8]) -> Option<Vec<u8>> {
    prefix.iter().rposition(|byte| *byte < u8::MAX).map(|at| [&prefix[..at], &[prefix[at] + 1]].concat())
}

fn checked<'a>(key: &[u8], row: &'a [u8]) -> Option<&'a [u8]> {
    row.split_last_chunk().filter(|(value, crc)| checksum(key, value) == **crc).map(|(value, _)| value)
}

fn checksum(key: &[u8], value: &[u8]) -> [u8; 4] {
    let mut crc = crc32fast::Hasher::new();
    crc.update(key);
    crc.update(value);
    crc.finalize().to_le_bytes()
}
