//! LLM-wiki v2's figures for how rich a wiki has grown, and its health score.

use std::collections::BTreeMap;

use lore_engine::PageType;
use lore_engine::text::names;
use serde::Serialize;

use super::Survey;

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

pub fn growth(survey: &Survey) -> Growth {
    let listings: Vec<_> = survey.pages.iter().map(|page| &page.listing).collect();
    let (mut pages_by_type, links) = (BTreeMap::new(), survey.pages.iter().map(|page| page.targets.len()).sum());
    listings.iter().for_each(|listing| *pages_by_type.entry(listing.page_type.to_string()).or_insert(0) += 1);
    // An imported LLM wiki tells the kind of a page by its folder, and has source pages but no sources.
    let count = |kind: PageType, folder: &str| {
        listings.iter().filter(|page| page.page_type == kind || names::folder(&page.path) == folder).count()
    };
    let sources =
        survey.sources.iter().filter(|source| source.is_active()).count().max(count(PageType::Source, "wiki/sources"));
    let (entities, topics) = (count(PageType::Entity, "wiki/entities"), count(PageType::Topic, "wiki/topics"));
    let shortfalls = [
        (links < listings.len(), "fewer links than pages", 20),
        (topics == 0, "no topic page", 15),
        (entities < sources.max(1), "fewer entity pages than sources", 10),
    ];
    let shortfalls = match listings.is_empty() {
        true => vec![("no page", 100)],
        false => shortfalls.into_iter().filter(|(falls, ..)| *falls).map(|(_, what, cost)| (what, cost)).collect(),
    };
    let per = |part: usize, whole: usize| (part as f64 / whole.max(1) as f64 * 100.0).round() / 100.0;
    Growth {
        bytes: survey.bytes,
        links,
        links_per_page: per(links, listings.len()),
        entities_per_source: per(entities, sources),
        topics_per_source: per(topics, sources),
        health: 100 - shortfalls.iter().map(|(_, cost)| cost).sum::<u32>(),
        shortfalls,
        pages_by_type,
    }
}
