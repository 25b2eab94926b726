//! A fact as a source and as a change to a page: only text, with each of its blocks citing its own lines.

use lore_engine::events::{Block, BlockKind, Evidence};
use lore_engine::page::{Document, citations, literal};
use lore_engine::profile::Profile;
use lore_engine::state::{Page, Source};
use lore_engine::text::{Lines, Locator, one_line, quote_at, shorten};
use lore_engine::{Error, PageType, Result, RunId, SnapshotId, SourceId, VaultDraft, VaultLog, sha256};

use super::compile::{self, Change, ChangeAction, ChangeSet, Citation, Concept, Fact, LoreBlock, Run};
use super::sources::{self, Collected};

const TITLE_CHARS: usize = 60;
/// Past this many blocks, each cites the whole text.
const MAX_QUOTES: usize = 100;

#[derive(Default)]
pub struct Statement {
    pub collected: Collected,
    pub path: String,
    /// Of the page, if it is new.
    pub title: Option<String>,
    /// Whatever looks like a secret in it may be stored.
    pub is_vouched: bool,
    pub project: Option<String>,
    pub replaces: Option<Source>,
    /// For each file, the lines that it rests on, and where they are.
    pub cited: Vec<(Collected, Vec<Locator>)>,
}

/// What a fact, and any page that it makes, is called if it is given no title.
pub fn first_words(text: &str) -> String {
    shorten(one_line(text).trim_end_matches(['.', '。']), TITLE_CHARS)
}

/// The page that a fact stands on.
pub fn page_of(log: &VaultLog, fact: &SourceId) -> Result<Option<Page>> {
    let mut pages = Vec::new();
    for id in log.pages_ever_fed_by(fact)? {
        let page = log.home_of(id)?;
        let is_knowledge = page.listing().is_some_and(|listing| listing.page_type != PageType::Analysis);
        if is_knowledge && page.supports.iter().any(|support| support.ground.source() == Some(fact)) {
            pages.push(page);
        }
    }
    Ok(pages.into_iter().max_by_key(|page| page.at))
}

/// Adds the fact to `draft`. If it returns errors, the draft must be dropped.
pub fn remember(
    log: &VaultLog,
    profile: &Profile,
    statement: Statement,
    run: RunId,
    draft: &mut VaultDraft,
) -> Result<Vec<String>> {
    let Statement { collected, path, title, is_vouched, project, replaces, cited } = statement;
    let (source, text) = (collected.source_id(), collected.text().unwrap_or_default().to_owned());
    let (snapshot, listing) =
        (sources::capture(log, &source, collected, draft)?.capture.snapshot, log.listing_at(&path)?);
    let mut fact = Fact { is_vouched, replaces: None, new_title: None, rests_on: Vec::new() };
    if let Some(old) = replaces.filter(|old| *old.id() != source) {
        sources::replace(log, old.id(), &source, draft)?;
        let (old_words, words) = (first_words(&log.text(old.latest().text.unwrap_or_default())?), first_words(&text));
        let is_named_after_it = listing.as_ref().is_some_and(|listing| listing.title == old_words);
        fact.new_title = (is_named_after_it && log.page_about(&words)?.is_none()).then_some(words);
        fact.replaces = Some(old.id().clone());
    }
    project.iter().try_for_each(|project| sources::assign(log, &source, Some(project), draft))?;
    for (lines, locators) in cited {
        fact.rests_on.extend(evidence_of(log, lines, &locators, draft)?);
    }
    let change = Change { fact: Some(fact), ..change(&text, &snapshot, &path, title.filter(|_| listing.is_none())) };
    let set = ChangeSet { summary: "Remembered a fact".into(), changes: vec![change], ..ChangeSet::default() };
    let run = Run::at_once(log, run, source, snapshot, draft)?;
    Ok(compile::compile(log, profile, &run, &set, draft)?.errors)
}

fn evidence_of(
    log: &VaultLog,
    lines: Collected,
    locators: &[Locator],
    draft: &mut VaultDraft,
) -> Result<Vec<Evidence>> {
    let (source_id, text) = (lines.source_id(), lines.text().unwrap_or_default().to_owned());
    let snapshot_id = sources::capture(log, &source_id, lines, draft)?.capture.snapshot;
    let evidence = |locator: String| {
        let quote_sha256 = sha256(quote_at(&text, &Lines::of(&text), &locator).map_err(Error::internal)?);
        let (id, source_id, snapshot_id) =
            (format!("code-{}", &quote_sha256[..6]), source_id.clone(), snapshot_id.clone());
        Ok(Evidence { id, source_id, snapshot_id, locator, quote_sha256 })
    };
    locators.iter().map(Locator::to_string).map(evidence).collect()
}

/// `text` is the snapshot's.
fn change(text: &str, snapshot: &SnapshotId, path: &str, title: Option<String>) -> Change {
    let words = text.trim().replace('\r', " ");
    let skipped_lines = text[..text.len() - text.trim_start().len()].matches('\n').count();
    let body = literal(&words);
    let (mut pieces, blocks) = (Document::parse_body(&body), Document::read(&body).1.blocks);
    let (lines, body_lines) = (Lines::of(text), Lines::of(&body));

    let id = snapshot.trim_start_matches("snp_").chars().take(6).collect::<String>();
    let whole = Citation { id: Some(id.clone()), quote: Some(text.into()), ..Citation::default() };
    let own_lines = |block: &Block, id: &str| {
        let Locator { first, last } = body_lines.locate(block.span());
        let locator = Locator { first: first + skipped_lines, last: (last + skipped_lines).min(lines.count()) };
        let quote_sha256 = Some(sha256(&text[lines.span(locator).ok()?]));
        Some(Citation { id: Some(id.into()), locator: Some(locator.to_string()), quote_sha256, ..Citation::default() })
    };
    let cites_whole = !(2..=MAX_QUOTES).contains(&pieces.len());
    let mut evidence = if cites_whole { vec![whole.clone()] } else { Vec::new() };
    for (piece, block) in pieces.iter_mut().zip(&blocks).filter(|(piece, _)| piece.kind != BlockKind::TableHeader) {
        let label = match evidence.len() {
            count if cites_whole || count == 0 => id.clone(),
            count => format!("{id}-{}", count + 1),
        };
        if !cites_whole {
            evidence.extend(own_lines(block, &label));
        }
        citations::add(&mut piece.text, piece.kind, &label);
    }
    let lore = LoreBlock { evidence: Some(evidence), ..LoreBlock::default() };
    let concept = Concept { title, body: Document::join(&pieces), lore, ..Concept::default() };
    Change::new(ChangeAction::Append, path, concept)
}
