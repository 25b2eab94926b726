//! Chooses what to compare: for each page, the few others that speak most nearly of the same things.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use lore_engine::page::answer::is_saved;
use lore_engine::page::{BLANK, Fences, portable};
use lore_engine::state::Page;
use lore_engine::text::one_line;
use lore_engine::{Hash, Result, SourceId, VaultLog, secrets};
use lore_projections::search::{Whole, blocks_in, cut_page, grounds_of, searched_text_of_page};
use lore_retrieval::{most_alike, nearest};

use crate::vault::Snapshot;

/// With its own comparison, a page costs at most one call more than this.
const PARTNERS: usize = 2;
/// Statements less alike than this share words by chance.
const MIN_LIKENESS: f64 = 0.15;

/// What one page says.
pub(super) struct Statements {
    pub path: String,
    pub title: String,
    pub statements: Vec<PageClaim>,
    /// Of all that a model would be shown of it.
    digest: Hash,
}

pub(super) struct PageClaim {
    pub heading: String,
    /// On one line, with links as their labels.
    pub text: String,
    sources: BTreeSet<Option<SourceId>>,
    vector_key: u64,
}

pub(super) struct Comparison<'a> {
    /// Two pages, or one that has several sources.
    pub pages: Vec<&'a Statements>,
    /// Statements that speak of the same thing, most alike first: whether on the second page, and which there.
    pub closest: Vec<[(bool, usize); 2]>,
}

impl Statements {
    /// `None` for a page that holds no knowledge of its own.
    pub(super) fn of(log: &VaultLog, page: &Page) -> Result<Option<Self>> {
        let listing = page.listing().filter(|listing| listing.is_current() && !page.is_placeholder());
        let Some((listing, revision)) = listing.zip(page.revision.as_ref()) else { return Ok(None) };
        let text = log.text(revision.text)?;
        if is_saved(&text) {
            return Ok(None);
        }
        let (searched, grounds, mut statements) = (searched_text_of_page(&text), grounds_of(page), Vec::new());
        for cut in cut_page(page, revision, &searched).into_iter().filter(|cut| !cut.is_bare_code) {
            let vector_key = Whole::page(&listing.title, &searched, revision).key_of(&cut);
            let written = [cut.lead.map_or("", |lead| &searched[lead]), &searched[cut.span.clone()]]
                .join("\n")
                .replace(BLANK, "");
            let mut fences = Fences::default();
            let prose: Vec<&str> = written.lines().filter(|line| !fences.is_code(line)).collect();
            let text = one_line(&portable(&prose.join("\n")));
            let grounds = blocks_in(revision, &cut.span).filter_map(|block| grounds.get(&block)).flatten();
            let sources = grounds.map(|ground| ground.source().cloned()).collect();
            if !text.is_empty() && secrets::refuse(&text, "", "").is_ok() {
                statements.push(PageClaim { heading: cut.heading, text, sources, vector_key });
            }
        }
        let shown = statements.iter().flat_map(|statement| [statement.heading.as_str(), &statement.text]);
        let digest = Hash::of([listing.title.as_str()].into_iter().chain(shown).collect::<Vec<_>>().join("\n"));
        Ok(Some(Self { path: listing.path, title: listing.title, statements, digest }))
    }
}

pub(super) fn read_all(log: &VaultLog) -> Result<Vec<Statements>> {
    let mut pages = Vec::new();
    for listing in log.listings()? {
        pages.extend(log.page(listing.id)?.map(|page| Statements::of(log, &page)).transpose()?.flatten());
    }
    Ok(pages)
}

pub(super) fn choose<'a>(vault: &Snapshot, pages: &'a [Statements]) -> Result<Vec<Comparison<'a>>> {
    // What several pages quote is placed once, or each page's nearest would be its own copies.
    let (mut seen, mut places) = (HashSet::new(), Vec::new());
    for (p, page) in pages.iter().enumerate() {
        let new = page.statements.iter().enumerate().filter(|(_, statement)| seen.insert(&statement.text));
        places.extend(new.map(|(s, _)| (p, s)));
    }
    let statement = |(p, s): (usize, usize)| &pages[p].statements[s];
    let texts = places.iter().map(|place| format!("{} {}", pages[place.0].title, statement(*place).text));
    let may_pair =
        |a: usize, b: usize| places[a].0 != places[b].0 || statement(places[a]).sources != statement(places[b]).sources;

    let mut alike = most_alike(texts, may_pair);
    if let Some(vectors) = vault.vectors() {
        let (by_key, _) = vault.find(|finder| vectors.read(finder, |vector| vector.into_owned()))?;
        let numbers =
            |place| by_key.get(&statement(place).vector_key).map_or(Vec::new(), |vector| vector.numbers().collect());
        let least = vectors.choice.scale.towards_same(0.0);
        let near = nearest(&places.iter().copied().map(numbers).collect::<Vec<_>>(), least, may_pair);
        for (alike, near) in alike.iter_mut().zip(near) {
            for (other, cosine) in near {
                let likeness = MIN_LIKENESS + (1.0 - MIN_LIKENESS) * f64::from((cosine - least) / (1.0 - least));
                match alike.iter_mut().find(|(known, _)| *known == other) {
                    Some((_, by_words)) => *by_words = by_words.max(likeness),
                    None => alike.push((other, likeness)),
                }
            }
        }
    }

    let mut pairs: BTreeMap<[usize; 2], Vec<(f64, [usize; 2])>> = BTreeMap::new();
    for (place, alike) in places.iter().zip(alike) {
        for (other, likeness) in alike.into_iter().filter(|(_, likeness)| *likeness >= MIN_LIKENESS) {
            let (first, second) = ((*place).min(places[other]), (*place).max(places[other]));
            pairs.entry([first.0, second.0]).or_default().push((likeness, [first.1, second.1]));
        }
    }
    pairs.values_mut().for_each(|closest| closest.sort_by(|(a, _), (b, _)| b.total_cmp(a)));
    let mut by_likeness = Vec::from_iter(pairs);
    by_likeness.sort_by(|(_, a), (_, b)| b[0].0.total_cmp(&a[0].0));

    let (mut partners, mut comparisons) = (vec![0; pages.len()], Vec::new());
    for ([first, second], closest) in by_likeness {
        let is_pair = first != second;
        if is_pair && partners[first].min(partners[second]) >= PARTNERS {
            continue;
        }
        [first, second].into_iter().for_each(|page| partners[page] += usize::from(is_pair));
        comparisons.push(Comparison {
            pages: [&pages[first]].into_iter().chain(is_pair.then_some(&pages[second])).collect(),
            closest: closest.into_iter().map(|(_, [a, b])| [(false, a), (is_pair, b)]).collect(),
        });
    }
    Ok(comparisons)
}

impl Comparison<'_> {
    pub(super) fn page(&self, is_second: bool) -> &Statements {
        self.pages[usize::from(is_second).min(self.pages.len() - 1)]
    }

    /// Changes only with what the pages say.
    pub(super) fn digest(&self) -> Hash {
        Hash::of(self.pages.iter().flat_map(|page| page.digest.0).collect::<Vec<u8>>())
    }
}
