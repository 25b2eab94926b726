//! The texts of pages and sources, read from the log once for each question, with the lines that the wiki overrules.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::rc::Rc;

use lore_engine::events::{Capture, Quote};
use lore_engine::page::{BLANK, FrontMatter, blanked};
use lore_engine::provenance::{Reason, doubt_about};
use lore_engine::state::{Listing, Page};
use lore_engine::text::{Lines, Locator};
use lore_engine::{Error, Hash, Result, SnapshotId, SourceId};
use lore_projections::search::{Key, project_of_page, searched_text_of_page, searched_text_of_source};

use crate::rank::Address;
use crate::{Ranking, SourceLines};

#[derive(Default)]
pub(crate) struct Texts {
    /// By the address of their heads.
    pages: HashMap<Address, Rc<PageText>>,
    sources: HashMap<(SourceId, Option<SnapshotId>), Option<Rc<SourceText>>>,
    passed_over: HashSet<Hash>,
}

pub(crate) struct PageText {
    pub page: Page,
    pub listing: Listing,
    pub searched: String,
    pub lines: Lines,
    pub project: Option<String>,
}

pub(crate) struct SourceText {
    pub capture: Rc<Capture>,
    pub is_latest: bool,
    /// Why a remembered fact is flagged.
    pub doubt: Option<Reason>,
    pub title: Rc<str>,
    /// With what is hidden blanked.
    pub searched: String,
    pub lines: Lines,
    overruled: Vec<Range<usize>>,
}

impl SourceText {
    /// The words of `span` without those that are overruled, and whether there were any such.
    pub(crate) fn current(&self, span: &Range<usize>) -> (String, bool) {
        let text = self.searched.get(span.clone()).unwrap_or_default();
        let overlaps = self.overruled.iter().filter(|gone| gone.start < span.end && span.start < gone.end);
        let gone: Vec<_> =
            overlaps.map(|gone| gone.start.max(span.start) - span.start..gone.end.min(span.end) - span.start).collect();
        (if gone.is_empty() { text.into() } else { blanked(text, &gone) }, !gone.is_empty())
    }

    pub(crate) fn hides_any_of(&self, span: &Range<usize>) -> bool {
        self.searched[span.clone()].contains(BLANK)
            || self.overruled.iter().any(|gone| gone.start < span.end && span.start < gone.end)
    }

    /// Whether `words` are from what is overruled, whatever their markup.
    pub(crate) fn has_overruled(&self, words: &str) -> bool {
        let (words, letters) =
            (words.trim_end_matches('…'), |text: &str| text.replace(|c: char| !c.is_alphanumeric(), ""));
        self.overruled.iter().any(|gone| letters(&self.searched[gone.clone()]).contains(&letters(words)))
    }

    pub(crate) fn span_of(&self, quote: &Quote) -> Option<Range<usize>> {
        let whole_lines = || self.lines.span(Locator::parse(&quote.evidence.locator).ok()?).ok();
        quote
            .span
            .map(|(start, end)| start as usize..end as usize)
            .or_else(whole_lines)
            .filter(|span| self.searched.get(span.clone()).is_some())
    }

    pub(crate) fn at(&self, locator: Locator, span: Option<Range<usize>>) -> SourceLines {
        SourceLines { capture: self.capture.clone(), title: self.title.clone(), locator, span }
    }
}

impl Ranking<'_> {
    pub(crate) fn page_text(&self, head: Address) -> Result<Rc<PageText>> {
        if let Some(known) = self.texts.borrow().pages.get(&head) {
            return Ok(known.clone());
        }
        let log = self.finder.log;
        let page = log.page_at(&self.finder.place_of(head)?)?.unwrap_or_default();
        let (listing, revision) =
            page.listing().zip(page.revision.as_ref()).ok_or_else(|| Error::internal("an indexed page is gone"))?;
        let text = log.text(revision.text)?;
        let (searched, project) = (searched_text_of_page(&text), project_of_page(&text));
        let read = Rc::new(PageText { lines: Lines::of(&searched), searched, listing, project, page });
        self.texts.borrow_mut().pages.insert(head, read.clone());
        Ok(read)
    }

    /// Of the latest snapshot, unless another is named.
    pub(crate) fn source_text(&self, id: &SourceId, snapshot: Option<&SnapshotId>) -> Result<Option<Rc<SourceText>>> {
        let key = (id.clone(), snapshot.cloned());
        if let Some(known) = self.texts.borrow().sources.get(&key) {
            return Ok(known.clone());
        }
        let Some(source) = self.finder.log.source(id)? else { return Ok(None) };
        let read = match snapshot {
            Some(snapshot) if *snapshot == source.latest().snapshot => self.source_text(id, None)?,
            Some(snapshot) => {
                source.snapshot(snapshot).map(|capture| self.read_source(capture, false)).transpose()?.flatten()
            }
            None => self.read_source(source.latest(), true)?,
        };
        self.texts.borrow_mut().sources.insert(key, read.clone());
        Ok(read)
    }

    fn read_source(&self, capture: &Capture, is_latest: bool) -> Result<Option<Rc<SourceText>>> {
        let Some(text) = capture.text.map(|text| self.finder.log.text(text)).transpose()? else { return Ok(None) };
        let searched = searched_text_of_source(capture, &text).into_owned();
        let opening = FrontMatter::skip(&searched).trim_start().lines().next().and_then(|line| line.strip_prefix("# "));
        let title = opening.map_or(capture.title.as_str(), str::trim).into();
        let mut read = SourceText {
            capture: capture.clone().into(),
            is_latest,
            doubt: if capture.kind == Capture::FACT {
                doubt_about(self.finder.log, &capture.source, &mut self.texts.borrow_mut().passed_over)?
            } else {
                None
            },
            title,
            lines: Lines::of(&searched),
            searched,
            overruled: Vec::new(),
        };
        if self.finder.log.successor_of(&capture.source)?.is_some() {
            read.overruled.push(0..read.searched.len());
        }
        for quote in self.overruled_quotes(&capture.source)? {
            if quote.evidence.snapshot_id == capture.snapshot {
                read.overruled.extend(read.span_of(&quote));
            } else if is_latest
                && let Some(old) = self.source_text(&capture.source, Some(&quote.evidence.snapshot_id))?
            {
                // What was taken off a page stays off when the file is saved again.
                let words = old.span_of(&quote).map_or("", |span| old.searched[span].trim());
                let places = read.searched.match_indices(words).take_while(|_| !words.is_empty());
                let whole = places.map(|(at, _)| at..at + words.len()).filter(|span| is_whole(&read.searched, span));
                read.overruled.extend(whole);
            }
        }
        Ok(Some(read.into()))
    }

    fn overruled_quotes(&self, source: &SourceId) -> Result<Vec<Quote>> {
        let mut quotes = Vec::new();
        for (segment, head) in self.finder.holders_of(&Key::Overrules(source))? {
            let of_page = self.finder.segments[segment].head(head)?.overrules;
            quotes.extend(of_page.into_iter().filter(|quote| quote.evidence.source_id == *source));
        }
        Ok(quotes)
    }
}

/// Whether `span` is whole lines or sentences. "Port 80" is not the same statement in "Port 8080 since March".
fn is_whole(text: &str, span: &Range<usize>) -> bool {
    let ends_a_sentence = |text: &str| text.trim_end().ends_with(['.', '!', '?', '。', '！', '？']);
    let before = text[..span.start].rsplit('\n').next().unwrap_or_default();
    let after = text[span.end..].split('\n').next().unwrap_or_default();
    (!before.contains(char::is_alphabetic) || ends_a_sentence(before))
        && (!after.contains(char::is_alphanumeric)
            || ends_a_sentence(&text[span.clone()]) && !after.starts_with(|c: char| c.is_ascii_alphanumeric()))
}
