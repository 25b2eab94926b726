//! The link graph: all of it, or what is near one page.

use std::collections::{BTreeSet, HashMap};

use lore_engine::Result;
use lore_projections::reports::Survey;
use serde::Serialize;

use super::PageName;
use crate::context::Context;
use crate::find::wiki::find_page_by_name;
use crate::vault::Snapshot;

const MAX_NEIGHBOURS: usize = 300;
/// More than a browser can lay out. The most linked are kept.
const MAX_PAGES: usize = 6000;

#[derive(Serialize)]
pub struct Graph {
    /// In a neighbourhood the first is its centre, and nearer pages come first.
    pages: Vec<PageName>,
    /// From one place in `pages` to another.
    links: Vec<(usize, usize)>,
    /// How many pages it would have with no limit.
    total: usize,
    /// How many links the whole wiki has.
    all_links: usize,
}

pub fn graph(context: &Context, centre: Option<&str>, depth: usize) -> Result<Graph> {
    let vault = Snapshot::open(context)?;
    let centre = centre.map(|given| find_page_by_name(&vault, given)).transpose()?;
    let survey = vault.survey()?;
    let neighbours = neighbours(&survey);
    let (mut chosen, limit) =
        match centre.and_then(|centre| survey.pages.iter().position(|page| page.listing.id == centre.id)) {
            Some(centre) => (within(&neighbours, centre, depth), MAX_NEIGHBOURS),
            None => {
                let mut all = Vec::from_iter(0..neighbours.len());
                all.sort_by_key(|page| std::cmp::Reverse(neighbours[*page].len()));
                (all, MAX_PAGES)
            }
        };
    let total = chosen.len();
    chosen.truncate(limit);
    let places: HashMap<usize, usize> = chosen.iter().copied().zip(0..).collect();
    let mut links = Vec::new();
    for (from, page) in chosen.iter().enumerate() {
        links.extend(survey.pages[*page].targets.iter().filter_map(|target| Some((from, *places.get(target)?))));
    }
    let pages = chosen.iter().map(|page| survey.pages[*page].listing.clone().into()).collect();
    Ok(Graph { pages, links, total, all_links: survey.pages.iter().map(|page| page.targets.len()).sum() })
}

/// For each page, those that it links to or that link to it.
fn neighbours(survey: &Survey) -> Vec<Vec<usize>> {
    let mut all: Vec<_> = survey.pages.iter().map(|page| page.targets.clone()).collect();
    for (from, page) in survey.pages.iter().enumerate() {
        page.targets.iter().for_each(|target| all[*target].push(from));
    }
    all
}

/// Nearest first.
fn within(neighbours: &[Vec<usize>], centre: usize, depth: usize) -> Vec<usize> {
    let (mut found, mut seen, mut edge) = (vec![centre], BTreeSet::from([centre]), 0);
    for _ in 0..depth {
        let ring = found[edge..].iter().flat_map(|page| &neighbours[*page]).copied();
        let ring: Vec<_> = ring.filter(|page| seen.insert(*page)).collect();
        edge = found.len();
        found.extend(ring);
    }
    found
}
