//! What was recalled since some moment. Only the browser knows where its reader's days begin, so nothing here is by day.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use lore_engine::events::{DeviceEvent, Recall};
use lore_engine::{Result, Timestamp};
use serde::Serialize;

use super::titles::{self, Titled};
use super::{FirstOf, PageName};
use crate::vault::Snapshot;

/// Midnight falls on a quarter of an hour in every time zone.
const QUARTER_MS: i64 = 15 * 60_000;

#[derive(Serialize)]
pub(super) struct Recalls {
    /// Each quarter of an hour that had any, with its queries, recalls of pages and recalls of sources.
    quarters: Vec<(Timestamp, [usize; 3])>,
    hot: FirstOf<Hot>,
    recent: FirstOf<Asked>,
}

#[derive(Serialize)]
struct Hot {
    page: Option<PageName>,
    source: Option<Titled>,
    count: usize,
}

#[derive(Serialize)]
struct Asked {
    time: Timestamp,
    question: Option<String>,
    pages: usize,
    sources: usize,
}

pub(super) fn since(vault: &Snapshot, start: Timestamp, limit: usize) -> Result<Recalls> {
    let (log, device, mut asked) = (&vault.log, vault.device()?, Vec::new());
    for index in (0..device.len()).rev() {
        if device.header(index)?.1.time >= start {
            let transaction = device.arrived(index)?;
            for event in transaction.body.events {
                if let DeviceEvent::Recalled(recall) = event {
                    asked.push((transaction.header.time, recall));
                }
            }
        }
    }
    asked.sort_by_key(|(time, _)| Reverse(*time));
    let (mut quarters, mut pages, mut sources) = (BTreeMap::<_, [usize; 3]>::new(), BTreeMap::new(), BTreeMap::new());
    for (time, recall) in &asked {
        let [queries, of_pages, of_sources] = quarters.entry(Timestamp(time.0 - time.0 % QUARTER_MS)).or_default();
        (*queries, *of_pages, *of_sources) =
            (*queries + 1, *of_pages + recall.pages.len(), *of_sources + recall.sources.len());
        recall.pages.iter().for_each(|page| *pages.entry(*page).or_insert(0) += 1);
        recall.sources.iter().for_each(|source| *sources.entry(source).or_insert(0) += 1);
    }
    let mut hot = Vec::new();
    for (id, count) in pages {
        let page = log.page(id)?.and_then(|page| page.listing());
        hot.extend(page.map(|page| Hot { page: Some(page.into()), source: None, count }));
    }
    for (id, count) in sources {
        let source = log.source(id)?.map(|source| titles::of_source(log, &source)).transpose()?;
        hot.extend(source.map(|source| Hot { page: None, source: Some(source), count }));
    }
    hot.sort_by_key(|hot| Reverse(hot.count));
    let shown = |(time, Recall { question, pages, sources, .. })| {
        Ok(Asked { time, question, pages: pages.len(), sources: sources.len() })
    };
    let (quarters, hot) = (quarters.into_iter().collect(), FirstOf::new(hot, limit));
    Ok(Recalls { quarters, hot, recent: FirstOf::shown(asked, limit, shown)? })
}
