//! Checks each quote against its snapshot before it is stored.

use std::collections::HashMap;
use std::ops::Range;

use lore_engine::events::{Evidence, Quote};
use lore_engine::state::Source;
use lore_engine::text::{Lines, Locator, find_quote, one_line, shorten, words};
use lore_engine::{Result, SnapshotId, SourceId, VaultDraft, VaultLog, lore_id, secrets, sha256};

use super::{Citation, Run};

/// The texts that one Change Set cites, each read once.
#[derive(Default)]
pub(super) struct SnapshotTexts {
    texts: HashMap<(SourceId, SnapshotId), (String, Lines)>,
    sources: HashMap<SourceId, Option<Source>>,
}

impl SnapshotTexts {
    /// The words of a quote that has been checked.
    pub(super) fn words_of(&self, quote: &Quote) -> Option<&str> {
        let (text, lines) = self.texts.get(&(quote.evidence.source_id.clone(), quote.evidence.snapshot_id.clone()))?;
        let whole = || lines.span(Locator::parse(&quote.evidence.locator).ok()?).ok();
        text.get(quote.span.map(|(start, end)| start as usize..end as usize).or_else(whole)?)
    }

    /// The checked quote, or why it is refused.
    pub(super) fn check(
        &mut self,
        log: &VaultLog,
        draft: &VaultDraft,
        run: &Run,
        citation: &Citation,
    ) -> Result<Result<Quote, String>> {
        let source_id = citation.source_id.as_ref().unwrap_or(&run.source);
        if !self.sources.contains_key(source_id) {
            self.sources.insert(source_id.clone(), log.source(source_id)?);
        }
        let source = &self.sources[source_id];
        if source.as_ref().is_some_and(|source| source.is_withdrawn()) {
            return Ok(Err(format!("source {source_id} was withdrawn, and cannot be cited")));
        }
        let own = (*source_id == run.source).then_some(&run.snapshot);
        let Some(snapshot_id) =
            citation.snapshot_id.as_ref().or(own).or(source.as_ref().map(|source| &source.latest().snapshot))
        else {
            return Ok(Err(format!("there is no source `{}`", shorten(source_id, 40))));
        };
        let key = (source_id.clone(), snapshot_id.clone());
        if !self.texts.contains_key(&key) {
            let known = source.as_ref().and_then(|source| source.snapshot(snapshot_id));
            let Some(capture) =
                known.or(draft.snapshot_of(source_id).filter(|capture| capture.snapshot == *snapshot_id))
            else {
                return Ok(Err(format!(
                    "there is no source `{}` with a snapshot `{}`",
                    shorten(source_id, 40),
                    shorten(snapshot_id, 40)
                )));
            };
            let text = match capture.text.map(|text| (text, draft.blobs.get(&text))) {
                Some((_, Some(bytes))) => String::from_utf8_lossy(bytes).into_owned(),
                Some((text, None)) => log.text(text)?,
                None => return Ok(Err(format!("source {source_id} has no text to quote"))),
            };
            let lines = Lines::of(&text);
            self.texts.insert(key.clone(), (text, lines));
        }
        let (text, lines) = &self.texts[&key];
        // Words that recur in a long source are taken from the part that the run was shown.
        let part = run.part.filter(|_| own == Some(&key.1)).map(|part| part.span());
        Ok(locate(text, lines, citation, part).map(|(locator, quoted)| {
            let whole = lines.span(locator).unwrap_or_default();
            let (locator, (source_id, snapshot_id)) = (locator.to_string(), key);
            let id = citation
                .id
                .clone()
                .unwrap_or_else(|| lore_id("ev", &[&source_id, &snapshot_id, &locator])[..11].into());
            let span = (quoted != whole).then_some((quoted.start as u32, quoted.end as u32));
            Quote {
                evidence: Evidence { id, source_id, snapshot_id, locator, quote_sha256: sha256(&text[whole]) },
                span,
            }
        }))
    }
}

/// The lines that a citation names, and the bytes within them that it quotes.
fn locate(
    text: &str,
    lines: &Lines,
    citation: &Citation,
    part: Option<Range<usize>>,
) -> Result<(Locator, Range<usize>), String> {
    let given = citation.locator.as_deref().map(Locator::parse).transpose()?;
    let holds_it = |part: &Range<usize>| {
        text.get(part.clone())
            .zip(citation.quote.as_ref())
            .is_some_and(|(part, quote)| find_quote(part, quote).is_some())
    };
    let within =
        given.map_or_else(|| Ok(part.filter(holds_it).unwrap_or(0..text.len())), |locator| lines.span(locator))?;
    let (locator, quoted) = match (&citation.quote, given) {
        // `compile evidence` can return an empty line as a quote.
        (Some(quote), Some(locator)) if text[within.clone()] == **quote => (locator, within),
        (Some(quote), _) => {
            let found = find_quote(&text[within.clone()], quote).ok_or_else(|| not_found(text, quote, given))?;
            let quoted = within.start + found.start..within.start + found.end;
            (given.unwrap_or_else(|| lines.locate(quoted.clone())), quoted)
        }
        (None, Some(locator)) if citation.quote_sha256.is_some() => (locator, within),
        (None, _) => return Err("give either quote, or locator with quote_sha256".into()),
    };
    match &citation.quote_sha256 {
        Some(hash) if !hash.eq_ignore_ascii_case(&sha256(&text[lines.span(locator)?])) => {
            Err(format!("quote_sha256 is not the hash of {locator}; `lore compile evidence` gives the right one"))
        }
        _ => Ok((locator, quoted)),
    }
}

fn not_found(text: &str, quote: &str, given: Option<Locator>) -> String {
    let wanted = words(&shorten(quote, 2000));
    let shared = |line: &str| words(&line[..line.floor_char_boundary(20_000)]).intersection(&wanted).count();
    let mut scored: Vec<_> = text
        .split('\n')
        .zip(1..)
        .map(|(line, number)| (shared(line), number, line))
        .filter(|(shared, ..)| *shared > 0)
        .collect();
    scored.sort_by_key(|(shared, number, _): &(usize, usize, &str)| (std::cmp::Reverse(*shared), *number));
    let shown = scored.iter().filter(|(.., line)| secrets::refuse(line, "", "").is_ok()).take(3);
    let nearest: Vec<_> =
        shown.map(|(_, number, line)| format!("line {number}: {}", shorten(&one_line(line), 200))).collect();
    let place = given.map_or("in the source".into(), |locator| format!("at {locator}"));
    match nearest.is_empty() {
        true => format!("the quote is not {place}; copy it exactly"),
        false => format!("the quote is not {place}; copy it exactly. Nearest: {}", nearest.join(" | ")),
    }
}
