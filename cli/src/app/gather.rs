//! Finds the pages, and the lines of sources, that bear on a question.

use std::collections::HashSet;

use lore_engine::Result;
use lore_engine::page::prose;
use lore_engine::state::{Listing, Page};
use lore_projections::search::{Among, PageMatch, Passage, Query, Subject};
use serde::Serialize;

use super::excerpts::{self, Backing, Excerpt};
use super::query::{Fallback, Policy};
use super::vault::Vault;
use super::wiki::Hit;

/// A page that has less of a question than this shares a word with it by chance.
const MIN_COVERAGE: f64 = 0.2;
/// Entity and topic pages gather what many sources say, so they win a close call.
const GATHERING_PAGE_BONUS: f64 = 1.2;
/// So does a page with a tag that the question names.
const TAG_BONUS: f64 = 1.5;
/// How many more matches are weighed than are kept, since a bonus can lift one from below.
const POOL: usize = 16;
const PAGES_TO_FOLLOW_FROM: usize = 3;
const MAX_LINKS_WEIGHED: usize = 64;
const MAX_LINKED_PAGES: usize = 5;
const MAX_SAVED_ANSWERS: usize = 2;

#[derive(Serialize)]
pub(crate) struct FallbackUse {
    pub used: bool,
    pub reason: &'static str,
}

pub(super) struct Found {
    pub page: Page,
    pub hit: Hit,
    pub via: &'static str,
}

pub(super) struct Gathered {
    /// The best matches, the pages that those link to, the weaker matches, saved answers, and last any placeholders.
    pub pages: Vec<Found>,
    pub passages: Vec<Passage>,
    pub fallback: FallbackUse,
    pub subject: Subject,
}

pub(super) fn matches(vault: &Vault, query: &Query, limit: usize, among: Among) -> Result<Vec<(Page, PageMatch)>> {
    let matches = vault.search(|search| search.pages_among(query, limit, among))?;
    let with_page = |found: PageMatch| Ok(vault.log.page_at(&found.path)?.map(|page| (page, found)));
    matches.into_iter().filter_map(|found| with_page(found).transpose()).collect()
}

pub(super) fn gather(vault: &mut Vault, query: &Query, policy: &Policy) -> Result<Gathered> {
    let limit = policy.max_wiki_results as usize;
    let mut knowledge = matches(vault, query, limit.saturating_add(POOL), Among::Knowledge)?;
    let answers = matches(vault, query, MAX_SAVED_ANSWERS, Among::SavedAnswers)?;
    let subject = vault.search(|search| search.subject(query))?;
    // In a wordy question even the best match covers little.
    let least = MIN_COVERAGE.min(knowledge.iter().map(|(_, found)| found.coverage).fold(0.0, f64::max) * 0.6);
    knowledge.retain(|(_, found)| found.coverage >= least);
    knowledge.iter_mut().for_each(|(page, found)| found.score = routed_score(page, found.score, &subject));
    knowledge.sort_by(|(_, a), (_, b)| b.score.total_cmp(&a.score));

    let mut is_in_wiki = false;
    for (page, found) in knowledge.iter().take(POOL) {
        is_in_wiki = is_in_wiki || found.is_named || bears_on(vault, page, &subject)?;
    }
    let is_enough =
        is_in_wiki && knowledge.first().is_some_and(|(_, best)| Some(best.score) >= policy.minimum_wiki_score.as_f64());
    let is_forced = policy.fallback_mode == Fallback::Always || !policy.wiki_first;
    let used = policy.fallback_mode != Fallback::Never && (is_forced || !is_enough);
    let raw_limit = policy.max_raw_results as usize;
    let mut passages =
        if used { vault.search(|search| search.passages(&vault.log, query, raw_limit))? } else { Vec::new() };
    // Weak matches are worth reading only beside a passage that shows the vault to know the subject.
    if is_in_wiki || passages.iter().any(|passage| subject.is_met_by(&[&passage.source_title], "", &passage.quote)) {
        passages.retain(|passage| subject.fit(&[&passage.source_title, &passage.quote]).share >= MIN_COVERAGE);
    } else {
        knowledge.clear();
        passages.clear();
    }
    let reason = match (used, is_forced) {
        _ if policy.fallback_mode == Fallback::Never => "disabled",
        (_, true) => "forced",
        (false, _) => "wiki_evidence_sufficient",
        _ if knowledge.is_empty() => "no_wiki_candidate",
        _ => "wiki_evidence_insufficient",
    };

    let mut relevant_answers = Vec::new();
    for (page, found) in answers {
        relevant_answers.extend(bears_on(vault, &page, &subject)?.then_some((page, found)));
    }
    knowledge.truncate(limit);
    let (placeholders, mut real): (Vec<_>, Vec<_>) = knowledge.into_iter().partition(|(page, _)| page.is_placeholder());
    let linked = linked_pages(vault, &real, &subject)?;
    let weaker = real.split_off(real.len().min(2 * PAGES_TO_FOLLOW_FROM));
    let matched = |pages: Vec<(Page, PageMatch)>| pages.into_iter().map(|(page, found)| (page, Some(found)));
    let linked = linked.into_iter().map(|page| (page, None));
    let all = matched(real).chain(linked).chain(matched(weaker)).chain(matched(relevant_answers));
    let mut pages = Vec::new();
    for (page, found) in all.chain(matched(placeholders)).take(limit) {
        let via = if found.is_some() { "match" } else { "link" };
        let hit = Hit::of(&vault.log, &page, found.as_ref().map(|found| (found, query)))?;
        pages.extend(hit.map(|hit| Found { page, hit, via }));
    }
    Ok(Gathered { pages, passages, fallback: FallbackUse { used, reason }, subject })
}

fn gathers(page: &Page) -> bool {
    page.listing().is_some_and(|listing| matches!(listing.page_type.as_str(), "entity" | "topic"))
}

fn routed_score(page: &Page, score: f64, subject: &Subject) -> f64 {
    let mut tags = page.revision.iter().flat_map(|revision| &revision.fields.tags).flat_map(|tag| tag.split('/'));
    let bonuses =
        [(gathers(page), GATHERING_PAGE_BONUS), (tags.any(|tag| subject.share_of_name(tag) == 1.0), TAG_BONUS)];
    let earned = bonuses.into_iter().filter(|(is_earned, _)| *is_earned && !page.is_placeholder());
    (earned.fold(score, |score, (_, bonus)| score * bonus) * 1e4).round() / 1e4
}

/// Whether any one passage of `page` is about the question.
fn bears_on(vault: &Vault, page: &Page, subject: &Subject) -> Result<bool> {
    let Some((listing, revision)) = page.listing().zip(page.revision.as_ref()) else { return Ok(false) };
    let fields = &revision.fields;
    let names: Vec<&str> =
        [&listing.title].into_iter().chain(&fields.aliases).chain(&fields.tags).map(|name| &**name).collect();
    if subject.is_met_by(&names, "", listing.description.as_deref().unwrap_or_default()) {
        return Ok(true);
    }
    let text = vault.log.text(revision.text)?;
    let passages = excerpts::with_examples(&text, &revision.blocks, &Backing::default());
    let is_met = |passage: &Excerpt| subject.is_met_by(&names, &passage.heading, &prose(&text[passage.span.clone()]));
    Ok(!page.is_placeholder() && passages.iter().any(is_met))
}

/// The pages that the best matches link to: first those whose titles the question touches, then entities and topics.
fn linked_pages(vault: &mut Vault, matches: &[(Page, PageMatch)], subject: &Subject) -> Result<Vec<Page>> {
    let mut seen: HashSet<String> = matches.iter().map(|(page, _)| page.path.clone()).collect();
    let mut targets = Vec::new();
    for (page, _) in matches.iter().take(PAGES_TO_FOLLOW_FROM) {
        for link in page.revision.iter().flat_map(|revision| &revision.links).take(MAX_LINKS_WEIGHED) {
            targets.extend(vault.log.resolve(&page.path, link)?.filter(|target| seen.insert(target.clone())));
        }
    }
    let mut linked = Vec::new();
    for page in targets.iter().filter_map(|path| vault.log.page_at(path).transpose()) {
        let page = page?;
        let is_knowledge = |listing: &Listing| listing.is_current() && listing.page_type != "analysis";
        if let Some(listing) = page.listing().filter(is_knowledge).filter(|_| !page.is_placeholder()) {
            linked.push((subject.fit(&[&listing.title]).share, gathers(&page), page));
        }
    }
    linked.sort_by(|(a, a_gathers, _), (b, b_gathers, _)| b.total_cmp(a).then(b_gathers.cmp(a_gathers)));
    Ok(linked.into_iter().take(MAX_LINKED_PAGES).map(|(.., page)| page).collect())
}
