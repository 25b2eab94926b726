//! The rows that projections keep for themselves. Losing them loses nothing.

use std::path::Path;

use lore_engine::Result;
use lore_engine::log::{Cursor, Store, Table};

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

    fn usable(opened: Result<Store>, path: &Path) -> Result<Self> {
        match opened {
            Ok(rows) if !rows.is_outdated(VERSION) => Ok(Self { rows }),
            Err(error) if error.damaged_file.is_none() && error.code != lore_engine::Code::UnsupportedVaultVersion => {
                Err(error)
            }
            _ => Ok(Self::empty(path)),
        }
    }

    /// The same, but nothing is written to the file.
    pub fn open_unchanged(path: &Path) -> Result<Self> {
        Self::usable(Store::open_unchanged(path), path)
    }

    pub fn empty(path: &Path) -> Self {
        Self { rows: Store::replacing(path) }
    }

    pub fn commit(&mut self) -> Result<()> {
        self.rows.commit(VERSION)
    }

    pub fn discard(&mut self) {
        self.rows.discard();
    }

    pub(crate) fn cursor(&self, projection: &str) -> Result<Option<Cursor>> {
        self.rows.get(&CURSORS, projection)
    }

    pub(crate) fn set_cursor(&mut self, projection: &str, cursor: Cursor) -> Result<()> {
        if self.cursor(projection)? == Some(cursor) { Ok(()) } else { self.rows.put(&CURSORS, projection, &cursor) }
    }
}
