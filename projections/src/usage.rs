//! How often pages and sources are recalled, by UTC day, from the device log.

use std::collections::BTreeMap;

use lore_engine::events::{DeviceEvent, PageId, Recall};
use lore_engine::log::{Cursor, Table};
use lore_engine::{DeviceLog, Result, SourceId, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{Cache, Projection};

pub const NAME: &str = "usage";
const RECENT_QUERIES: usize = 50;
const OVERALL: Table<Overall> = Table::new(b'U');
const OF_PAGE: Table<Recalls> = Table::new(b'P');
const OF_SOURCE: Table<Recalls> = Table::new(b'S');

#[derive(Default, Serialize, Deserialize)]
pub struct Overall {
    pub days: BTreeMap<String, Day>,
    pub first: Option<Timestamp>,
    /// Newest first.
    pub recent: Vec<(Timestamp, Recall)>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Day {
    pub queries: usize,
    pub fallbacks: usize,
    pub wiki_recalls: usize,
    pub raw_recalls: usize,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Recalls {
    pub days: BTreeMap<String, usize>,
    pub last: Option<Timestamp>,
}

pub struct UsageFigures<'a>(pub &'a mut Cache);

impl UsageFigures<'_> {
    pub fn overall(&self) -> Result<Overall> {
        Ok(self.0.rows.get(&OVERALL, [])?.unwrap_or_default())
    }

    pub fn of_pages(&self) -> Result<BTreeMap<PageId, Recalls>> {
        let mut pages = BTreeMap::new();
        self.0.rows.each(&OF_PAGE, [], |key, recalls| {
            pages.extend(key.first_chunk().map(|id| (PageId::from_be_bytes(*id), recalls)));
        })?;
        Ok(pages)
    }

    pub fn of_sources(&self) -> Result<BTreeMap<SourceId, Recalls>> {
        let mut sources = BTreeMap::new();
        self.0.rows.each(&OF_SOURCE, [], |id, recalls| {
            _ = sources.insert(SourceId::new(String::from_utf8_lossy(id)), recalls)
        })?;
        Ok(sources)
    }

    fn count(&mut self, overall: &mut Overall, time: Timestamp, recall: Recall) -> Result<()> {
        let day = overall.days.entry(time.date()).or_default();
        day.queries += 1;
        day.fallbacks += usize::from(recall.fallback_used);
        day.wiki_recalls += recall.pages.len();
        day.raw_recalls += recall.sources.len();
        let recalled = |recalls: &mut Recalls| {
            *recalls.days.entry(time.date()).or_default() += 1;
            recalls.last = recalls.last.max(Some(time));
        };
        recall.pages.iter().try_for_each(|page| self.0.rows.update(&OF_PAGE, page.to_be_bytes(), recalled))?;
        recall.sources.iter().try_for_each(|source| self.0.rows.update(&OF_SOURCE, source, recalled))?;
        overall.first.get_or_insert(time);
        overall.recent.insert(0, (time, recall));
        overall.recent.truncate(RECENT_QUERIES);
        Ok(())
    }
}

impl Projection<DeviceEvent> for UsageFigures<'_> {
    fn cursor(&self) -> Result<Option<Cursor>> {
        self.0.cursor(NAME)
    }

    fn advance(&mut self, log: &DeviceLog, from: u64) -> Result<()> {
        let mut overall = self.overall()?;
        for index in from..log.len() {
            let transaction = log.arrived(index)?;
            for event in transaction.body.events {
                if let DeviceEvent::Recalled(recall) = event {
                    self.count(&mut overall, transaction.header.time, recall)?;
                }
            }
        }
        self.0.rows.put(&OVERALL, [], &overall)?;
        self.0.set_cursor(NAME, log.cursor()?)
    }

    fn rebuild(&mut self, log: &DeviceLog) -> Result<()> {
        self.0.rows.remove(&OVERALL, []);
        self.0.rows.clear(&OF_PAGE)?;
        self.0.rows.clear(&OF_SOURCE)?;
        self.advance(log, 0)
    }
}
