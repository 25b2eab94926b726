//! The search box: the passages that answer what is typed, and the pages that match it.

use std::collections::BTreeSet;

use lore_engine::state::{Listing, PageHead};
use lore_engine::text::{Lines, Locator, names, one_line, shorten};
use lore_engine::{PageType, Result, SnapshotId, SourceId, Timestamp, VaultLog};
use lore_retrieval::OnPage;
use serde::Serialize;

use super::markup::{self, tags};
use super::{FirstOf, PageName, block_name};
use crate::add::projects;
use crate::context::Context;
use crate::find::context::{self, Confidence, ContextRequest};
use crate::find::filters::Filters;
use crate::find::passage::{FilePlace, PassageReply, Standing};
use crate::find::search::{SearchRequest, search_in};
use crate::vault::Snapshot;

const EXCERPT_CHARS: usize = 240;
/// So many pages are read for a tag that stands only in their text.
const MAX_TAGGED_IN_TEXT: usize = 500;

#[derive(Serialize)]
pub struct Answer {
    passages: Vec<PassageView>,
    confidence: Confidence,
    omitted: usize,
    budget: usize,
}

#[derive(Serialize)]
struct PassageView {
    #[serde(flatten)]
    passage: PassageReply,
    words: String,
    time: Timestamp,
    #[serde(flatten)]
    openings: Openings,
}

#[derive(Serialize)]
pub struct Found {
    #[serde(flatten)]
    pages: FirstOf<PageHit>,
    /// False if the search stopped at the limit, so that `total` says only that there are more.
    is_counted: bool,
    projects: Vec<String>,
}

#[derive(Serialize)]
struct PageHit {
    #[serde(flatten)]
    name: PageName,
    excerpt: String,
    place: Option<FilePlace>,
    #[serde(flatten)]
    openings: Openings,
}

/// Where a passage can be opened, and the words to mark there.
#[derive(Default, Serialize)]
struct Openings {
    on_page: Option<OnBlock>,
    in_source: Option<InSource>,
    is_of_source: bool,
    marks: BTreeSet<String>,
}

#[derive(Serialize)]
struct OnBlock {
    path: String,
    title: String,
    block: Option<String>,
}

#[derive(Serialize)]
struct InSource {
    source: SourceId,
    snapshot: SnapshotId,
    locator: String,
}

impl Openings {
    fn of(log: &VaultLog, standing: Option<Standing>, marks: BTreeSet<String>) -> Result<Self> {
        let Some(Standing { page, lines, is_of_source, .. }) = standing else { return Ok(Self::default()) };
        let in_source = lines.map(|(source, snapshot, at)| InSource { source, snapshot, locator: at.to_string() });
        Ok(Self {
            on_page: page.map(|page| best_block(log, page, &marks)).transpose()?,
            in_source,
            is_of_source,
            marks,
        })
    }
}

/// Of the blocks that a passage stands on, the first with the most of `marks`.
fn best_block(log: &VaultLog, page: OnPage, marks: &BTreeSet<String>) -> Result<OnBlock> {
    let OnPage { id, path, title, locator: Locator { first, last }, .. } = page;
    let Some(revision) = log.page(id)?.and_then(|page| page.revision) else {
        return Ok(OnBlock { path, title, block: None });
    };
    let text = log.text(revision.text)?;
    let lines = Lines::of(&text);
    let within = revision.blocks.iter().rev().filter(|block| {
        let own = lines.locate(block.span());
        own.first <= last && first <= own.last
    });
    let best = within.max_by_key(|block| marks.iter().filter(|word| text[block.span()].contains(*word)).count());
    Ok(OnBlock { path, title, block: best.map(|block| block_name(block.id)) })
}

/// What `lore context` gives, but for counting as a recall.
pub fn answer(context: &Context, question: &str, filters: Filters, budget: usize) -> Result<Answer> {
    let found =
        context::context(context, &ContextRequest { question: question.into(), budget, filters, track: false })?;
    let (vault, mut passages) = (Snapshot::as_committed(context, &context.find_vault()?)?, Vec::new());
    for mut passage in found.passages {
        let (standing, marks) = (passage.standing.take(), std::mem::take(&mut passage.matched));
        let (words, time) = (markup::lines_as_words(&passage.text), standing.as_ref().map(|it| it.time));
        let openings = Openings::of(&vault.log, standing, marks)?;
        passages.push(PassageView { passage, words, time: time.unwrap_or_default(), openings });
    }
    Ok(Answer { passages, confidence: found.confidence, omitted: found.omitted, budget })
}

/// The search's hits, after the titles that start with `text`: its last word may be half typed. All pages for none.
pub fn pages(context: &Context, text: &str, filters: Filters, limit: usize) -> Result<Found> {
    let (vault, typed) = (Snapshot::open(context)?, names::fold(text.trim()));
    let mut titled: Vec<_> =
        passing(&vault, &filters)?.into_iter().map(|page| (names::fold(&page.title), page)).collect();
    titled.retain(|(title, _)| title.contains(&typed));
    titled.sort_by(|(a, one), (b, other)| {
        (one.page_type == PageType::Source, a).cmp(&(other.page_type == PageType::Source, b))
    });
    let (starting, containing): (Vec<_>, Vec<_>) = titled.into_iter().partition(|(title, _)| title.starts_with(&typed));
    let listed = |(_, page): (String, Listing)| {
        let excerpt = page.description.clone().unwrap_or_default();
        PageHit { excerpt, name: page.into(), place: None, openings: Openings::default() }
    };
    let (mut found, mut is_counted) = (Vec::from_iter(starting.into_iter().map(listed)), true);
    if !typed.is_empty() {
        let filters = Filters { include_inactive: true, ..filters };
        let hits = search_in(
            &vault,
            &SearchRequest { words: text.into(), limit: limit + 1, filters, marks_words: true, ..Default::default() },
        )?;
        is_counted = hits.len() <= limit;
        for hit in hits {
            let Some(page) = vault.log.listing_at(&hit.path)? else { continue };
            let excerpt = shorten(&one_line(&markup::words(&hit.excerpt)), EXCERPT_CHARS);
            let openings = Openings::of(&vault.log, hit.standing, hit.matched)?;
            found.push(PageHit { name: page.into(), excerpt, place: hit.place, openings });
        }
    }
    found.extend(containing.into_iter().map(listed));
    let mut seen = BTreeSet::new();
    found.retain(|page| seen.insert(page.name.path.clone()));
    let projects = projects::of(&vault.log)?.into_iter().map(|project| project.name).collect();
    Ok(Found { pages: FirstOf::new(found, limit), is_counted, projects })
}

/// The pages that have the tag, and that cite the project or none.
fn passing(vault: &Snapshot, Filters { project, tag, .. }: &Filters) -> Result<Vec<Listing>> {
    let (log, mut pages) = (&vault.log, Vec::new());
    if project.is_none() && tag.is_none() {
        return log.listings();
    }
    let (projects, project) = (log.projects()?, project.as_deref().map(names::fold));
    let in_text = tag.as_deref().map(|tag| tagged_in_text(vault, tag)).transpose()?.unwrap_or_default();
    log.each_page(|PageHead { id, path, revision, .. }| {
        let Some(revision) = revision else { return };
        let cited = BTreeSet::from_iter(revision.cited.iter().filter_map(|(source, _)| projects.get(source)));
        let is_in = |asked: &String| cited.is_empty() || cited.iter().any(|own| names::fold(own) == *asked);
        let has = |asked: &String| {
            in_text.contains(&path) || revision.fields.tags.iter().any(|own| tags::is_under(own, asked))
        };
        if project.as_ref().is_none_or(is_in) && tag.as_ref().is_none_or(has) {
            pages.push(Listing::of(id, &path, revision.content, &revision.fields));
        }
    })?;
    Ok(pages)
}

/// The paths of the pages that have `#tag` among their words.
fn tagged_in_text(vault: &Snapshot, tag: &str) -> Result<BTreeSet<String>> {
    if !tag.contains(char::is_alphanumeric) {
        return Ok(BTreeSet::new());
    }
    let (words, filters) = (format!("#{tag}"), Filters { include_inactive: true, ..Filters::default() });
    let hits = search_in(
        vault,
        &SearchRequest { words, limit: MAX_TAGGED_IN_TEXT, filters, exact: true, ..Default::default() },
    )?;
    let has_it = |body: &str| tags::find(body).any(|span| tags::is_under(&body[span], tag));
    Ok(hits.into_iter().filter(|hit| has_it(&hit.body)).map(|hit| hit.path).collect())
}
