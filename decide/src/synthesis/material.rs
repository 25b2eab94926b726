//! What a model is given to write a page's summary, and to reword its flagged blocks: only what live sources say now.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::Range;

use lore_engine::events::{Action, BlockId, BlockKind, Capture, Ground, PageId};
use lore_engine::page::{Document, Piece, heading_level, prose, without_hidden};
use lore_engine::provenance::{Reason, flags_of};
use lore_engine::settle::History;
use lore_engine::state::{Liveness, Page};
use lore_engine::text::{Lines, find_whole, first_part, words};
use lore_engine::{Hash, PageType, Result, SourceId, VaultLog, secrets};

const EXCERPTS_FOR_A_BLOCK: usize = 3;
const MAX_EXCERPT_BYTES: usize = 1500;
/// More than this many flagged blocks of one page are left for the next run.
const MAX_FLAGGED: usize = 12;

/// The work on one page.
pub struct Assignment {
    pub page: PageId,
    pub path: String,
    pub title: String,
    /// The page's bytes that it was made from.
    pub(super) content: Hash,
    pub wants_summary: bool,
    /// The blocks of an earlier summary.
    pub(super) summary: Vec<BlockId>,
    /// Each block that is to be reworded, with its words.
    pub flagged: Vec<(BlockId, String)>,
    pub excerpts: Vec<Excerpt>,
}

pub struct Excerpt {
    pub capture: Capture,
    pub(super) start: usize,
    pub text: String,
}

/// The latest snapshots, with their texts.
type Texts = BTreeMap<SourceId, (Capture, String)>;

impl Assignment {
    /// Returns `None` if the page needs nothing. The excerpts take at most about `room` bytes.
    pub fn of(log: &VaultLog, page: &Page, may_get_a_summary: bool, mut room: usize) -> Result<Option<Self>> {
        let Some((listing, revision)) = page.listing().zip(page.revision.as_ref()) else { return Ok(None) };
        // Another ingest brings a source's own page up to date.
        if listing.page_type == PageType::Source || !listing.is_current() {
            return Ok(None);
        }
        let (history, pieces) = (
            History::load(log, &Liveness::now(log), page.id)?,
            Document::of(revision, &log.text(revision.text)?).pieces,
        );
        let is_a_models = |block: &BlockId| {
            history.adders.get(block).is_some_and(|adder| history.writes[*adder].event.action == Action::Synthesize)
        };
        let opening = pieces[body_start(&pieces)..].iter().take_while(|piece| piece.kind != BlockKind::Heading);
        let summary = Vec::from_iter(opening.map(|piece| piece.id).filter(|it| may_get_a_summary && is_a_models(it)));
        let mut flagged = to_reword(log, page, &pieces)?;
        let is_flagged = flagged.extract_if(.., |(block, _)| summary.contains(block)).count() > 0;
        let wants_summary = may_get_a_summary && (is_flagged || has_new_sources(page, &history));
        flagged.truncate(MAX_FLAGGED);
        if !wants_summary && flagged.is_empty() {
            return Ok(None);
        }

        let texts = live_texts(log, page)?;
        let mut spans = Vec::from_iter(flagged.iter().flat_map(|(_, said)| closest(&texts, said)));
        if wants_summary {
            spans.extend(quoted(log, page, &texts, is_a_models)?);
        }
        let (mut excerpts, mut seen) = (Vec::new(), HashSet::new());
        for (source, span) in spans.into_iter().filter(|(source, span)| seen.insert((*source, span.clone()))) {
            let (capture, text) = &texts[source];
            let text = first_part(&text[span.clone()], MAX_EXCERPT_BYTES);
            if let Some(left) = room.checked_sub(text.len()).filter(|_| secrets::refuse(text, "", "").is_ok()) {
                room = left;
                excerpts.push(Excerpt { capture: capture.clone(), start: span.start, text: text.into() });
            }
        }
        let (page, path, title, content) = (page.id, listing.path, listing.title, revision.content);
        let work = Self { page, path, title, content, wants_summary, summary, flagged, excerpts };
        Ok((!work.excerpts.is_empty()).then_some(work))
    }
}

/// Where a summary goes: below the front matter and the page's own heading.
pub(super) fn body_start(pieces: &[Piece]) -> usize {
    let front = pieces.iter().take_while(|piece| piece.kind.is_front_matter()).count();
    let is_title = |first: &Piece| first.kind == BlockKind::Heading && heading_level(&first.text) == 1;
    front + usize::from(pieces.get(front).is_some_and(is_title))
}

/// A person's own words, and a choice between two writers, are left to a person.
fn to_reword(log: &VaultLog, page: &Page, pieces: &[Piece]) -> Result<Vec<(BlockId, String)>> {
    let flags = flags_of(log, page)?.into_iter().filter(|flag| flag.reason != Reason::Diverged);
    let mut blocks: HashSet<BlockId> = flags.map(|flag| flag.id.block).collect();
    let typed = page.supports.iter().filter(|support| matches!(support.ground, Ground::Author | Ground::Import));
    typed.flat_map(|support| &support.blocks).for_each(|block| _ = blocks.remove(block));
    let kinds = [BlockKind::Paragraph, BlockKind::ListItem, BlockKind::Description];
    let wanted = pieces.iter().filter(|piece| blocks.contains(&piece.id) && kinds.contains(&piece.kind));
    Ok(wanted.map(|piece| (piece.id, prose(&piece.text))).collect())
}

/// Whether the page rests on a source that it lacked when a model last wrote on it.
fn has_new_sources(page: &Page, history: &History) -> bool {
    let last = history.writes.iter().rposition(|write| write.live && write.event.action == Action::Synthesize);
    let earlier = history.writes[..last.unwrap_or(0)].iter().flat_map(|write| &write.event.supports);
    let known: HashSet<&SourceId> = earlier.filter_map(|support| support.ground.source()).collect();
    page.supports.iter().filter_map(|support| support.ground.source()).any(|source| !known.contains(source))
}

fn live_texts(log: &VaultLog, page: &Page) -> Result<Texts> {
    let mut texts = Texts::new();
    for id in BTreeSet::from_iter(page.supports.iter().filter_map(|support| support.ground.source())) {
        let id = log.successor_of(id)?.unwrap_or(id.clone());
        let Some(source) = log.source(&id)?.filter(|source| source.is_active()) else { continue };
        if let Some(text) = source.latest().text.filter(|_| log.successor_of(&id).is_ok_and(|later| later.is_none())) {
            texts.insert(id, (source.latest().clone(), log.text(text)?));
        }
    }
    Ok(texts)
}

/// The paragraphs that share the most words with `said`.
fn closest<'a>(texts: &'a Texts, said: &str) -> Vec<(&'a SourceId, Range<usize>)> {
    let (wanted, mut scored) = (words(said), Vec::new());
    for (source, (_, text)) in texts {
        let (shown, mut start) = (without_hidden(text, true), 0);
        while start < text.len() {
            let paragraph = text[start..].split_inclusive("\n\n").next().unwrap_or_default();
            let span = start..start + first_part(paragraph, MAX_EXCERPT_BYTES).len().max(1);
            start = text.ceil_char_boundary(span.end);
            let Some(own) = text.get(span.clone()).filter(|own| shown.get(span.clone()) == Some(own)) else { continue };
            let own = words(own);
            let shared = own.intersection(&wanted).count();
            scored.push((Reverse(1000 * shared / (own.len() + wanted.len()).max(1)), source, span.start, span.end));
        }
    }
    scored.sort();
    scored.into_iter().take(EXCERPTS_FOR_A_BLOCK).map(|(_, source, start, end)| (source, start..end)).collect()
}

/// Where the latest texts have what the page quotes.
fn quoted<'a>(
    log: &VaultLog,
    page: &Page,
    texts: &'a Texts,
    is_a_models: impl Fn(&BlockId) -> bool,
) -> Result<Vec<(&'a SourceId, Range<usize>)>> {
    let mut spans = Vec::new();
    for support in page.supports.iter().filter(|it| it.blocks.is_empty() || !it.blocks.iter().all(&is_a_models)) {
        let Some(quote) = support.ground.quote() else { continue };
        let Some((id, (_, latest))) = texts.get_key_value(&quote.evidence.source_id) else { continue };
        let then = log.source(id)?.and_then(|source| source.snapshot(&quote.evidence.snapshot_id)?.text);
        let then = then.map(|text| log.text(text)).transpose()?.unwrap_or_default();
        let found = quote.within(&then, &Lines::of(&then)).and_then(|said| find_whole(latest, said));
        spans.extend(found.map(|span| (id, span)));
    }
    Ok(spans)
}
