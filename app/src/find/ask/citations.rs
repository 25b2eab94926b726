//! Follows each cited passage down to the lines of its sources.

use std::collections::BTreeMap;

use lore_engine::events::{Capture, Evidence, Ground, Support};
use lore_engine::page::{BLANK, evidence_uri};
use lore_engine::provenance::{CitedText, Reason, page_of_source};
use lore_engine::state::Source;
use lore_engine::text::{Lines, quote_at, shorten};
use lore_engine::{Result, SnapshotId, SourceId, VaultLog};
use lore_projections::search::searched_text_of_source;
use lore_retrieval::SourceLines;
use serde::Serialize;

use super::{Claim, Passage};
use crate::find::passage::{FilePlace, PassageReply};

const MAX_QUOTES_OF_A_PASSAGE: usize = 3;
const MAX_QUOTE_CHARS: usize = 2000;

#[derive(Serialize)]
pub struct AnswerCitation {
    pub number: usize,
    /// Absent only for lines of a source that has no page.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    pub title: String,
    /// The passage that was cited.
    text: String,
    /// Whether the passage is a source's own lines, which no page may say.
    pub raw: bool,
    /// Whether a person wrote the passage, which may then differ from its evidence.
    pub by_hand: bool,
    #[serde(flatten)]
    pub evidence: Option<QuotedEvidence>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review: Option<Reason>,
    file: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    anchor: Option<String>,
    pub date: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    /// As in a passage.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<String>,
    #[serde(skip)]
    pub place: FilePlace,
}

#[derive(Serialize)]
pub struct QuotedEvidence {
    source_id: SourceId,
    pub source_title: String,
    snapshot_id: SnapshotId,
    pub locator: String,
    quote: String,
    /// Of the whole lines, even if `quote` is cut short.
    quote_sha256: String,
    uri: String,
    #[serde(skip)]
    pub is_cited_code: bool,
}

pub(super) struct Cited {
    /// With its marks.
    pub answer: String,
    /// Each claim's.
    pub marks: Vec<String>,
    pub citations: Vec<AnswerCitation>,
}

/// `replies` are those of `passages`. `None` if a cited passage has gone since it was read.
pub(super) fn attach(
    log: &VaultLog,
    claims: &[Claim],
    passages: &[Passage],
    replies: &[PassageReply],
) -> Result<Option<Cited>> {
    let (mut paragraphs, mut all_marks, mut citations, mut marks_of) =
        (Vec::new(), Vec::new(), Vec::new(), BTreeMap::new());
    for claim in claims {
        let mut marks = String::new();
        for cited in &claim.cites {
            if !marks_of.contains_key(cited) {
                let (passage @ Passage { origin, review, .. }, PassageReply { text, place, date, project, state, .. }) =
                    (&passages[*cited], &replies[*cited]);
                let (path, title) = page_of(log, passage)?;
                let Some(mut supports) = origin.supports(log)? else { return Ok(None) };
                supports
                    .retain(|support| support.ground.source().is_none_or(|source| !passage.unseen.contains(source)));
                let mut quotes: Vec<_> = evidence_of(log, passage, &supports)?.into_iter().map(Some).collect();
                // Its lines hold more than may be served, such as a comment or words that a person has struck.
                for quote in quotes.iter_mut().flatten().filter(|quote| {
                    passage.is_partial
                        && passage.is_of_source()
                        && passage.lines.as_ref().is_some_and(|lines| lines.capture.source == quote.source_id)
                }) {
                    quote.quote = passage.body.clone();
                }
                quotes.resize_with(quotes.len().max(1), || None);
                let first = citations.len() + 1;
                citations.extend(quotes.into_iter().zip(first..).map(|(evidence, number)| {
                    let (path, title, text) = (path.clone(), title.clone(), text.clone());
                    AnswerCitation {
                        number,
                        path,
                        title,
                        text,
                        raw: matches!(origin, CitedText::Lines { .. }),
                        by_hand: supports.iter().any(|support| support.ground == Ground::Author),
                        evidence,
                        review: *review,
                        place: place.clone(),
                        file: place.file.clone(),
                        anchor: place.anchor.clone(),
                        date: date.clone(),
                        project: project.clone(),
                        state: state.clone(),
                    }
                }));
                marks_of
                    .insert(cited, (first..=citations.len()).map(|number| format!("[{number}]")).collect::<String>());
            }
            marks += &marks_of[cited];
        }
        let ends_a_block = claim.text.contains('\n') && claim.text.ends_with(['`', '~', '|']);
        paragraphs.push(format!("{}{}{marks}", claim.text, if ends_a_block { "\n\n" } else { " " }));
        all_marks.push(marks);
    }
    Ok(Some(Cited { answer: paragraphs.join("\n\n"), marks: all_marks, citations }))
}

/// The path and the title of the page that shows a passage, or else of its source's own page.
fn page_of(log: &VaultLog, passage: &Passage) -> Result<(Option<String>, String)> {
    match (&passage.page, &passage.lines) {
        (Some(page), _) => Ok((Some(page.path.clone()), page.title.clone())),
        (None, Some(lines)) => Ok(match page_of_source(log, &lines.capture.source)?.and_then(|page| page.listing()) {
            Some(page) => (Some(page.path), page.title),
            None => (None, lines.capture.title.clone()),
        }),
        (None, None) => Ok(Default::default()),
    }
}

/// A page may quote one passage of a source in several blocks, which are then cited as one.
fn evidence_of(log: &VaultLog, passage: &Passage, supports: &[Support]) -> Result<Vec<QuotedEvidence>> {
    let each = quotes(log, supports)?;
    let Some(SourceLines { capture, locator, .. }) = passage.lines.as_ref().filter(|_| passage.is_of_source()) else {
        return Ok(each);
    };
    if each.len() < 2 || each.iter().any(|quote| quote.source_id != capture.source) {
        return Ok(each);
    }
    let whole =
        CitedText::Lines { source: capture.source.clone(), snapshot: capture.snapshot.clone(), locator: *locator };
    whole.supports(log)?.map_or(Ok(each), |supports| quotes(log, &supports))
}

/// The newest quotes that a passage cites or, if it cites none, that its page lists for it, and the lines of code that it rests on.
fn quotes(log: &VaultLog, supports: &[Support]) -> Result<Vec<QuotedEvidence>> {
    let cites_any = supports.iter().any(|support| matches!(support.ground, Ground::Quote(_)));
    let grounds = supports.iter().rev().map(|support| &support.ground);
    let mut found: Vec<QuotedEvidence> = Vec::new();
    for (quote, is_alive) in grounds.filter_map(|ground| Some((ground.quote()?, ground.keeps_alive()))) {
        let Evidence { source_id, snapshot_id, .. } = quote.evidence.clone();
        let is_superseded = |known: &QuotedEvidence| known.source_id == source_id && known.snapshot_id != snapshot_id;
        if found.len() == MAX_QUOTES_OF_A_PASSAGE || found.iter().any(is_superseded) {
            continue;
        }
        let is_wanted = |source: &Source| is_alive == cites_any || source.first().kind == Capture::CITED_LINES;
        let Some(source) = log.source(&source_id)?.filter(is_wanted) else { continue };
        let Some((capture, text)) = source.snapshot(&snapshot_id).and_then(|capture| Some((capture, capture.text?)))
        else {
            continue;
        };
        let text = log.text(text)?;
        let all_lines = Lines::of(&text);
        let Evidence { locator, quote_sha256, .. } = quote.narrowed(&text, &all_lines);
        if found.iter().any(|known| known.source_id == source_id && known.locator == locator) {
            continue;
        }
        let text = searched_text_of_source(capture, &text);
        let Ok(lines) = quote_at(&text, &all_lines, &locator) else { continue };
        let exact = quote.span.and_then(|(start, end)| text.get(start as usize..end as usize));
        let quote = shorten(
            &exact.filter(|_| lines.len() > MAX_QUOTE_CHARS).unwrap_or(lines).replace(BLANK, ""),
            MAX_QUOTE_CHARS,
        );
        let (uri, source_title) = (evidence_uri(&source_id, &snapshot_id, &locator), source.name.clone());
        found.push(QuotedEvidence {
            source_id,
            source_title,
            snapshot_id,
            locator,
            quote,
            quote_sha256,
            uri,
            is_cited_code: source.first().kind == Capture::CITED_LINES,
        });
    }
    found.reverse();
    Ok(found)
}
