//! The counts of `status`, as a projection. Only what the log has touched since they were stored is looked at again.

mod rows;
mod totals;

use std::collections::BTreeSet;

use lore_engine::events::PageId;
use lore_engine::log::{Cursor, Table};
use lore_engine::{Result, SourceId};
use rustc_hash::FxHashSet;
pub use totals::{Problems, Totals};

use self::rows::{PageRow, SourceRow, key_of};
use super::Inspection;
use crate::{Cache, Touched};

const NAME: &str = "census";
const PAGES: Table<PageRow> = Table::new(b'c');
const SOURCES: Table<SourceRow> = Table::new(b'C');
/// The rules that were in force when the rows were made.
const RULES: Table<Vec<String>> = Table::new(b'R');
/// Making fewer rows again takes less time than a commit.
const ROWS_WORTH_STORING: usize = 64;

#[derive(Default)]
pub struct Census {
    pages: Vec<PageRow>,
    sources: Vec<SourceRow>,
    /// Where the stored rows stood, unless it started from nothing.
    base: Option<Cursor>,
    /// Those whose stored rows no longer hold.
    outdated_pages: BTreeSet<PageId>,
    outdated_sources: BTreeSet<SourceId>,
}

impl Census {
    pub fn take(cache: &Cache, vault: &Inspection) -> Result<Self> {
        let (log, mut census) = (vault.log, Self { base: base_in(cache, vault)?, ..Self::default() });
        let touched = match census.base {
            Some(base) => {
                (census.pages, census.sources) = (cache.rows.scan(&PAGES, [])?, cache.rows.scan(&SOURCES, [])?);
                census.with_dependents(vault, Touched::since(log, base.count)?)?
            }
            None => Touched::everything(log)?,
        };
        let mut again = touched.pages.clone();
        again.extend(census.pages.iter().filter(|row| row.is_volatile).map(|row| row.id));
        census.pages.retain(|row| !again.contains(&row.id));
        rows::add_page_rows(vault, &Vec::from_iter(again), &mut census.pages)?;
        census.sources.retain(|row| !touched.sources.contains(&row.id));
        for id in &touched.sources {
            census.sources.extend(SourceRow::of(log, id)?);
        }
        Ok(Self { outdated_pages: touched.pages, outdated_sources: touched.sources, ..census })
    }

    /// Adds the pages that link to a touched page, or now might, and those that cite a touched source.
    fn with_dependents(&self, vault: &Inspection, mut touched: Touched) -> Result<Touched> {
        let mut keys = FxHashSet::from_iter(touched.sources.iter().map(|id| key_of(id)));
        touched.pages = vault.log.with_kin(touched.pages)?;
        for id in &touched.pages {
            let page = vault.log.page(*id)?.unwrap_or_default();
            keys.extend(page.link_names().into_iter().chain(page.names_once_gone()).map(|name| key_of(&name)));
        }
        let paths =
            FxHashSet::from_iter(self.pages.iter().filter(|row| touched.pages.contains(&row.id)).map(|row| row.path));
        let depends = |row: &&PageRow| {
            row.watched.iter().any(|key| keys.contains(key)) || row.targets.iter().any(|path| paths.contains(path))
        };
        touched.pages.extend(self.pages.iter().filter(depends).map(|row| row.id));
        Ok(touched)
    }

    pub fn is_worth_storing(&self) -> bool {
        self.outdated_pages.len() + self.outdated_sources.len() >= ROWS_WORTH_STORING
    }

    /// Another reader may have stored its own since this one was taken, and then nothing is written.
    pub fn store(&self, cache: &mut Cache, vault: &Inspection) -> Result<()> {
        match self.base {
            Some(_) if base_in(cache, vault)? != self.base => return Ok(()),
            Some(_) => {
                self.outdated_pages.iter().for_each(|id| cache.rows.remove(&PAGES, id.to_be_bytes()));
                self.outdated_sources.iter().for_each(|id| cache.rows.remove(&SOURCES, id));
            }
            None => Self::forget(cache)?,
        }
        for row in self.pages.iter().filter(|row| self.outdated_pages.contains(&row.id)) {
            cache.rows.put(&PAGES, row.id.to_be_bytes(), row)?;
        }
        for row in self.sources.iter().filter(|row| self.outdated_sources.contains(&row.id)) {
            cache.rows.put(&SOURCES, &row.id, row)?;
        }
        cache.rows.put(&RULES, [], &vault.rules_in_force())?;
        cache.set_cursor(NAME, vault.log.cursor()?)
    }

    /// The next census starts from nothing.
    pub fn forget(cache: &mut Cache) -> Result<()> {
        cache.rows.clear(&RULES)?;
        cache.rows.clear(&PAGES)?;
        cache.rows.clear(&SOURCES)
    }
}

/// Where the stored rows stand, if they are of this log and these rules.
fn base_in(cache: &Cache, vault: &Inspection) -> Result<Option<Cursor>> {
    let Some(cursor) = cache.cursor(NAME)? else { return Ok(None) };
    let holds = vault.log.has_passed(cursor)? && cache.rows.get(&RULES, [])? == Some(vault.rules_in_force());
    Ok(holds.then_some(cursor))
}
