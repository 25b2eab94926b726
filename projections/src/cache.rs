//! The rows that projections keep for themselves. Losing them loses nothing.

use std::path::Path;

use lore_engine::log::{Cursor, Store, Table};
use lore_engine::{Code, Result};

/// Raise it whenever a projection's rows change shape or meaning.
const VERSION: u64 = 1;
const CURSORS: Table<Cursor> = Table::new(0);

pub struct Cache {
    pub(crate) rows: Store,
}

impl Cache {
    /// A cache that is damaged, or of another release, starts again empty.
    pub fn open(path: &Path) -> Result<Self> {
        Self::usable(Store::open(path), path)
    }

    /// Opens it for a reader, whose rows stay in memory.
    pub fn read(path: &Path) -> Result<Self> {
        Self::usable(Store::read(path), path).map(|cache| Self { rows: cache.rows.read_only() })
    }

    /// Checks every page as it opens, and writes nothing to the file.
    pub fn open_unchanged(path: &Path) -> Result<Self> {
        Self::usable(Store::open_unchanged(path), path)
    }

    fn usable(opened: Result<Store>, path: &Path) -> Result<Self> {
        match opened {
            Ok(rows) if !rows.is_outdated(VERSION) => Ok(Self { rows }),
            Err(error) if error.damaged_file.is_none() && error.code != Code::UnsupportedVaultVersion => Err(error),
            _ => Ok(Self::empty(path)),
        }
    }

    pub fn empty(path: &Path) -> Self {
        Self { rows: Store::replacing(path) }
    }

    /// Whether a writer would have nothing to commit or repair.
    pub fn is_as_stored(&self) -> bool {
        !(self.rows.has_staged() || self.rows.is_a_copy())
    }

    pub fn commit(&mut self) -> Result<()> {
        self.rows.commit(VERSION)
    }

    pub fn discard(&mut self) {
        self.rows.discard();
    }

    pub fn cursor(&self, projection: &str) -> Result<Option<Cursor>> {
        self.rows.get(&CURSORS, projection)
    }

    pub(crate) fn set_cursor(&mut self, projection: &str, cursor: Cursor) -> Result<()> {
        if self.cursor(projection)? == Some(cursor) { Ok(()) } else { self.rows.put(&CURSORS, projection, &cursor) }
    }
}
