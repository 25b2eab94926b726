//! A passage as it is served: its exact words, and where they stand.

use std::collections::BTreeSet;
use std::ops::Range;
use std::rc::Rc;

use lore_engine::Timestamp;
use lore_engine::events::{Capture, PageId};
use lore_engine::provenance::{CitedText, Reason};
use lore_engine::text::Locator;
use lore_projections::search::sentence_ends;
use lore_projections::search::words::{Language, WordKind, split};

use crate::Ranking;

#[derive(Clone)]
pub struct Passage {
    /// Its header, lead-in or caption, if `body` does not begin with that.
    pub lead: String,
    pub body: String,
    /// The body is code, with no fences around it.
    pub is_bare_code: bool,
    /// The title, and then the headings above it.
    pub heading: String,
    /// The lines of the headings that stand right before it.
    pub(crate) heading_lines: String,
    /// What an answer that uses it cites.
    pub origin: CitedText,
    /// The page that shows it.
    pub page: Option<OnPage>,
    /// The lines that it is, or that it cites first.
    pub lines: Option<SourceLines>,
    /// Sources that give these words too, but that a filter leaves out.
    pub unseen: Vec<lore_engine::SourceId>,
    pub review: Option<Reason>,
    /// Its source's own date, or else when it was captured or written.
    pub time: Timestamp,
    /// Its page is stale or superseded, its source has been replaced, or the wiki has overruled its lines.
    pub is_replaced: bool,
    /// The body is not all of its lines, since some of them are hidden or were cut off.
    pub is_partial: bool,
    pub language: Language,
    pub score: f32,
    pub(crate) coverage: f32,
    /// How much of it is not overruled.
    pub(crate) share_left: f32,
    /// It has a word or the meaning of the question, or follows a passage that asks with one. Others are only near a match.
    pub stands_alone: bool,
    /// Of its page or source, in the index.
    pub(crate) head: (usize, usize),
    /// The documents that it is all of, by which neighbours are known.
    pub(crate) documents: Option<(usize, Range<usize>)>,
}

#[derive(Clone)]
pub struct OnPage {
    pub id: PageId,
    pub path: String,
    pub title: String,
    /// In the page's file.
    pub locator: Locator,
    /// From its front matter.
    pub project: Option<String>,
}

#[derive(Clone)]
pub struct SourceLines {
    pub capture: Rc<Capture>,
    /// What its text calls itself, or else the source's title.
    pub title: Rc<str>,
    pub locator: Locator,
    /// The bytes of the snapshot's text, if the passage is those very words.
    pub(crate) span: Option<Range<usize>>,
}

impl Passage {
    pub fn text(&self) -> String {
        match self.lead.as_str() {
            "" => self.body.clone(),
            lead => format!("{lead}\n{}", self.body),
        }
    }

    /// Whether its words are a source's own, whether or not a page shows them too.
    pub fn is_of_source(&self) -> bool {
        self.lines.as_ref().is_some_and(|lines| lines.span.is_some())
    }

    pub(crate) fn is_front_matter(&self) -> bool {
        matches!(&self.origin, CitedText::Blocks { blocks, .. } if blocks.is_empty())
    }

    pub(crate) fn is_a_match(&self) -> bool {
        self.stands_alone || self.coverage > 0.0
    }

    /// The lines that its body stands on.
    fn own_lines(&mut self) -> Option<&mut Locator> {
        match (&mut self.lines, &mut self.page) {
            (Some(lines), _) if lines.span.is_some() => Some(&mut lines.locator),
            (_, page) => page.as_mut().map(|page| &mut page.locator),
        }
    }

    /// Whether `next` goes on where this ends, so that the two can be one passage with one citation.
    pub(crate) fn runs_into(&self, next: &Self, may_cross_headings: bool) -> bool {
        let both = self.documents.as_ref().zip(next.documents.as_ref());
        both.is_some_and(|((segment, own), (other, theirs))| segment == other && own.end == theirs.start)
            && (self.heading == next.heading || (may_cross_headings && !next.heading_lines.is_empty()))
            && self.time.date() == next.time.date()
            && (self.is_bare_code, self.is_replaced, self.review) == (next.is_bare_code, next.is_replaced, next.review)
    }

    pub(crate) fn append(&mut self, mut next: Self) {
        let last_line = self.body.lines().next_back().unwrap_or_default().to_owned();
        // A table's header stands between the two, and a list's lead-in is in the first already.
        let words = if self.text().contains(&next.lead) && next.heading_lines.is_empty() {
            next.body.clone()
        } else {
            next.text()
        };
        if let Some((own, theirs)) = self.own_lines().zip(next.own_lines()) {
            let gap = [" ", "\n", "\n\n"][theirs.first.saturating_sub(own.last).min(2)];
            own.last = theirs.last;
            self.body += gap;
        }
        // A heading with nothing under it is a passage itself.
        self.body += next.heading_lines.strip_prefix(&format!("{last_line}\n\n")).unwrap_or(&next.heading_lines);
        self.body += &words;
        if self.is_of_source() && self.page.as_ref().map(|page| page.id) != next.page.as_ref().map(|page| page.id) {
            self.page = None;
        }
        self.documents = self
            .documents
            .take()
            .zip(next.documents)
            .map(|((segment, own), (_, theirs))| (segment, own.start..theirs.end));
        (self.score, self.is_partial) = (self.score.max(next.score), self.is_partial || next.is_partial);
    }
}

impl Ranking<'_> {
    /// Cuts a passage whose text is longer than `room` down to the run of sentences that has most of the question.
    pub fn narrowed(&self, mut passage: Passage, room: usize) -> Passage {
        const MARK: &str = "…";
        if passage.lead.len() + 1 + passage.body.len() <= room {
            return passage;
        }
        if 2 * passage.lead.len() > room {
            passage.lead.clear();
        }
        let (body, room) = (&passage.body, room.saturating_sub(passage.lead.len() + 1 + 2 * MARK.len()).max(16));
        let mut edges = vec![0];
        for end in sentence_ends(body) {
            // A sentence that is too long is cut between words, or anywhere.
            while let Some(start) = edges.last().copied().filter(|start| end - start > room) {
                let half = &body[start..body.floor_char_boundary(start + room / 2)];
                edges.push(start + half.rfind(' ').filter(|at| *at > 0).unwrap_or(half.len()));
            }
            edges.push(end);
        }
        let worth = |span: Range<usize>| {
            let is_exact = self.query.exact.as_ref().is_some_and(|exact| exact.is_match(&body[span.clone()]));
            self.share_in(&body[span], passage.language) + if is_exact { 4.0 } else { 0.0 }
        };
        let own: Vec<f32> = edges.windows(2).map(|edge| worth(edge[0]..edge[1])).collect();
        let mut best = (f32::MIN, 0..0);
        for (first, start) in edges[..own.len()].iter().enumerate() {
            let count = edges[first + 1..].iter().take_while(|end| **end - start <= room).count();
            let span = *start..edges[first + count];
            // Words that stand in one sentence say more than the same words spread over several.
            let worth = worth(span.clone()) + own[first..first + count].iter().copied().fold(0.0, f32::max);
            if worth > best.0 {
                best = (worth, span);
            }
        }
        let (before, kept, after) = (&body[..best.1.start], &body[best.1.clone()], &body[best.1.end..]);
        let skipped = before.matches('\n').count() + kept[..kept.len() - kept.trim_start().len()].matches('\n').count();
        let mark = |left_out: &str| if left_out.is_empty() { "" } else { MARK };
        let (count, body) =
            (kept.trim().matches('\n').count(), format!("{}{}{}", mark(before), kept.trim(), mark(after)));
        if !passage.is_partial
            && let Some(lines) = passage.own_lines()
        {
            lines.first = (lines.first + skipped).min(lines.last);
            lines.last = lines.last.min(lines.first + count);
        }
        Passage { body, is_partial: true, documents: None, ..passage }
    }

    /// The words of a passage, as it spells them, that are the question's.
    pub fn words_matched(&self, passage: &Passage) -> BTreeSet<String> {
        let (text, mut words) = (passage.text(), BTreeSet::new());
        if let Some(exact) = &self.query.exact {
            return exact.find_iter(&text).map(|found| found.as_str().into()).collect();
        }
        let is_one_character = self.query.words.len() == 1;
        split(&text, &mut |word, kind| {
            if (kind != WordKind::Character || is_one_character) && self.is_asked_for(word, kind, passage.language) {
                words.insert(word.to_owned());
            }
        });
        words
    }
}
