//! LLM-wiki v2's figures for how rich a wiki has grown, and its health score.

use std::collections::BTreeMap;

use lore_engine::PageType;
use lore_engine::state::Listing;
use lore_engine::text::names;
use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize)]
pub struct Growth {
    pub pages_by_type: BTreeMap<String, usize>,
    pub bytes: u64,
    /// For each page, the other pages that it links to. These are the edges of the dashboard's graph.
    pub links: usize,
    pub links_per_page: f64,
    pub entities_per_source: f64,
    pub topics_per_source: f64,
    /// From 0 to 100.
    pub health: u32,
    /// What the score lacks, each with the points that it costs.
    #[serde(skip)]
    pub shortfalls: Vec<(&'static str, u32)>,
}

/// An imported LLM wiki tells the kind of a page by its folder, so a page can be of two kinds.
#[derive(Serialize, Deserialize)]
pub(super) struct Kind {
    by_type: PageType,
    by_folder: Option<PageType>,
}

impl Kind {
    pub(super) fn of(page: &Listing) -> Self {
        let by_folder = match names::folder(&page.path) {
            "wiki/sources" => Some(PageType::Source),
            "wiki/entities" => Some(PageType::Entity),
            "wiki/topics" => Some(PageType::Topic),
            _ => None,
        };
        Self { by_type: page.page_type.clone(), by_folder }
    }
}

pub(super) fn growth<'a>(
    kinds: impl Iterator<Item = &'a Kind> + Clone,
    links: usize,
    sources: usize,
    bytes: u64,
) -> Growth {
    let (mut pages_by_type, pages) = (BTreeMap::new(), kinds.clone().count());
    kinds.clone().for_each(|kind| *pages_by_type.entry(kind.by_type.to_string()).or_insert(0) += 1);
    let count = |wanted: PageType| {
        kinds.clone().filter(|kind| kind.by_type == wanted || kind.by_folder.as_ref() == Some(&wanted)).count()
    };
    // Such a wiki also has source pages but no sources.
    let sources = sources.max(count(PageType::Source));
    let (entities, topics) = (count(PageType::Entity), count(PageType::Topic));
    let shortfalls = [
        (links < pages, "fewer links than pages", 20),
        (topics == 0, "no topic page", 15),
        (entities < sources.max(1), "fewer entity pages than sources", 10),
    ];
    let shortfalls = match pages == 0 {
        true => vec![("no page", 100)],
        false => shortfalls.into_iter().filter(|(falls, ..)| *falls).map(|(_, what, cost)| (what, cost)).collect(),
    };
    let per = |part: usize, whole: usize| (part as f64 / whole.max(1) as f64 * 100.0).round() / 100.0;
    Growth {
        bytes,
        links,
        links_per_page: per(links, pages),
        entities_per_source: per(entities, sources),
        topics_per_source: per(topics, sources),
        health: 100 - shortfalls.iter().map(|(_, cost)| cost).sum::<u32>(),
        shortfalls,
        pages_by_type,
    }
}
