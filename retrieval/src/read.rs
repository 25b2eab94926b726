//! Turns a document of the index into a passage, with its exact words from the log. Overruled lines are left out here.

use std::collections::HashSet;
use std::ops::Range;

use lore_engine::events::{Ground, Quote};
use lore_engine::page::{BLANK, as_read};
use lore_engine::provenance::{CitedText, doubt_about_blocks};
use lore_engine::{Result, SourceId, Timestamp};
use lore_projections::search::words::Language;
use lore_projections::search::{Class, Cut, UNDER, blocks_in};

use crate::newer::newer_first;
use crate::rank::Address;
use crate::repeats::without_repeats;
use crate::texts::{PageText, SourceText};
use crate::weights::WEIGHTS;
use crate::{OnPage, Passage, Ranking};

/// A mark shows where something is left out in the middle of a line.
fn visible(text: &str) -> String {
    let line = |line: &str| line.split(BLANK).filter(|piece| !piece.trim().is_empty()).collect::<Vec<_>>().join("…");
    let lines = text.split('\n').map(|own| if own.contains(BLANK) { line(own) } else { own.into() });
    lines.collect::<Vec<_>>().join("\n").trim_start_matches('\n').trim_end().into()
}

fn heading_lines(searched: &str, cut: &Cut) -> String {
    let lead_start =
        cut.lead.as_ref().filter(|lead| searched[lead.end..cut.span.start].trim().is_empty()).map(|lead| lead.start);
    let above = searched[..lead_start.unwrap_or(cut.span.start)].lines().rev().filter(|line| !line.trim().is_empty());
    let lines: Vec<&str> = above.take_while(|line| !cut.is_bare_code && line.starts_with('#')).take(6).collect();
    lines.into_iter().rev().map(|line| visible(line) + "\n\n").collect()
}

fn heading(title: &str, headings: &str) -> String {
    [title, headings].into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(UNDER)
}

impl Ranking<'_> {
    /// The passages at these addresses, best first, each thing said once.
    pub(crate) fn read_all(&self, candidates: impl IntoIterator<Item = Address>) -> Result<Vec<Passage>> {
        let mut read = Vec::new();
        for address in candidates {
            read.extend(self.read(address)?.filter(|passage| passage.score > 0.0 || self.query.exact.is_some()));
        }
        // One that only stands near a match goes with it, if that is overruled.
        let matched: HashSet<Address> =
            read.iter().filter(|passage| passage.is_a_match()).map(|passage| passage.head).collect();
        read.retain(|passage| matched.contains(&passage.head) || self.query.exact.is_some());
        read.sort_by(|a, b| b.score.total_cmp(&a.score));
        Ok(newer_first(without_repeats(read)))
    }

    pub(crate) fn read(&self, (number, doc): Address) -> Result<Option<Passage>> {
        let (tallies, segment) = (&self.segments[number], &self.finder.segments[number]);
        if segment.class(doc) == Class::Gone {
            return Ok(None);
        }
        let head = segment.group(segment.group_of(doc)).start;
        let (cut, record, tally) = (segment.cut(doc)?, segment.head(head)?, tallies.of_passage(doc));
        let has_own_word = |doc| tallies.of_passage(doc).is_some_and(|tally| tally.has_own_word);
        let read = match segment.class(head) {
            Class::Source => {
                self.source_text(&SourceId::new(self.finder.place_of((number, head))?), None)?.and_then(|text| {
                    let title = record.title.as_deref().unwrap_or_default();
                    self.lines_of(&text, &cut, heading(title, &cut.heading), record.language)
                })
            }
            _ => self.blocks_of(&*self.page_text((number, head))?, &cut, segment.class(doc), record.language)?,
        };
        let Some(mut passage) = read else { return Ok(None) };
        let [by_words, by_meaning] = tally.map_or([0.0; 2], |tally| self.parts_of_score(number, tally));
        let (coverage, closeness) = (self.coverage_of((number, doc)), tallies.closeness_of(doc));
        // It was ranked by all its words, and some of them may be overruled.
        let left = passage.coverage.min(coverage);
        let by_words = by_words * if coverage > 0.0 { left / coverage } else { 1.0 };
        passage.score =
            (by_words + by_meaning * passage.share_left) * if passage.review.is_some() { WEIGHTS.flagged } else { 1.0 };
        // One word of several is met by chance, however rare it is.
        let is_chance = tally.is_some_and(|tally| tally.words <= 1)
            && left < WEIGHTS.high
            && !self.labelled.contains_key(&(number, doc));
        let most_by_chance = if self.query.is_short() { WEIGHTS.low } else { WEIGHTS.low / 2.0 };
        let left = if is_chance { left.min(most_by_chance) } else { left };
        passage.coverage =
            left.max(closeness.map_or(0.0, |closeness| self.as_coverage(closeness * passage.share_left)));
        passage.head = (number, head);
        let opens_its_file = doc <= head + 2 && coverage >= WEIGHTS.high;
        passage.stands_alone = has_own_word(doc)
            || opens_its_file
            || (segment.asks(doc - 1) && has_own_word(doc - 1))
            || closeness.is_some_and(|closeness| closeness > 0.0);
        let has_own_citation = passage.lines.is_some() && segment.class(head) != Class::Source;
        passage.documents = (!has_own_citation).then_some((number, doc..doc + 1));
        passage.time = segment.time(doc)?;
        Ok(Some(passage))
    }

    /// `None` if nothing of them is left.
    fn lines_of(&self, text: &SourceText, cut: &Cut, heading: String, language: Language) -> Option<Passage> {
        let (current, is_overruled) = text.current(&cut.span);
        let is_replaced = is_overruled && self.scope.includes_inactive;
        let written = if is_replaced { &text.searched[cut.span.clone()] } else { &current };
        let (body, lead) =
            (visible(written), cut.lead.as_ref().map_or(String::new(), |lead| visible(&text.current(lead).0)));
        let coverage = if is_overruled { self.share_in(&format!("{heading} {lead} {body}"), language) } else { 1.0 };
        let share_left = body.len() as f32 / visible(&text.searched[cut.span.clone()]).len().max(1) as f32;
        let locator = text.lines.locate(cut.span.clone());
        let (source, snapshot) = (text.capture.source.clone(), text.capture.snapshot.clone());
        body.contains(|c: char| !c.is_whitespace() && !c.is_ascii_punctuation()).then(|| Passage {
            lead,
            body,
            is_bare_code: cut.is_bare_code,
            heading,
            heading_lines: if is_overruled { String::new() } else { heading_lines(&text.searched, cut) },
            origin: CitedText::Lines { source, snapshot, locator },
            page: None,
            lines: Some(text.at(locator, Some(cut.span.clone()))),
            unseen: Vec::new(),
            review: text.doubt,
            time: Timestamp::default(),
            is_replaced,
            is_partial: !is_replaced && text.lines.span(locator).is_ok_and(|lines| text.hides_any_of(&lines)),
            language,
            score: 0.0,
            coverage,
            share_left,
            stands_alone: false,
            head: (0, 0),
            documents: None,
        })
    }

    fn blocks_of(&self, text: &PageText, cut: &Cut, class: Class, language: Language) -> Result<Option<Passage>> {
        let PageText { page, listing, searched, .. } = text;
        let Some(revision) = &page.revision else { return Ok(None) };
        let blocks: Vec<_> = blocks_in(revision, &cut.span).collect();
        let words = |span: &Range<usize>| visible(&as_read(&searched[span.clone()], &revision.fields.evidence));
        let supports =
            || page.supports.iter().filter(|support| support.blocks.iter().any(|block| blocks.contains(block)));
        let is_by_hand = supports().any(|support| support.ground == Ground::Author);
        let mut successors = Vec::new();
        for ground in supports().map(|support| &support.ground).filter(|ground| ground.keeps_alive()) {
            successors.push(ground.source().map(|source| self.finder.log.successor_of(source)).transpose()?.flatten());
        }
        let rests_on_replaced = !successors.is_empty() && successors.iter().all(Option::is_some);
        if rests_on_replaced && !self.scope.includes_inactive {
            return Ok(None);
        }
        let mut quotes: Vec<&Quote> = supports()
            .filter(|support| support.ground.keeps_alive())
            .zip(&successors)
            .filter_map(|(support, successor)| {
                support.ground.quote().filter(|_| successor.is_none() || rests_on_replaced)
            })
            .collect();
        let unseen = self.unseen_sources_of(
            supports().filter(|support| support.ground.keeps_alive()).filter_map(|support| support.ground.source()),
        )?;
        // The only source of these words that the filter lets through has been replaced.
        if !is_by_hand && !quotes.is_empty() && quotes.iter().all(|quote| unseen.contains(&quote.evidence.source_id)) {
            return Ok(None);
        }
        quotes.retain(|quote| !unseen.contains(&quote.evidence.source_id));
        let (path, title, locator) = (listing.path.clone(), listing.title.clone(), text.lines.locate(cut.span.clone()));
        let mut passage = Passage {
            lead: cut.lead.as_ref().map_or(String::new(), words),
            body: words(&cut.span),
            is_bare_code: cut.is_bare_code,
            heading: heading(&listing.title, &cut.heading),
            heading_lines: heading_lines(searched, cut),
            review: doubt_about_blocks(self.finder.log, page, &blocks)?,
            origin: CitedText::Blocks { page: page.id, blocks: blocks.clone() },
            page: Some(OnPage { id: page.id, path, title, locator, project: text.project.clone() }),
            lines: None,
            unseen,
            time: Timestamp::default(),
            is_replaced: !listing.is_current() || rests_on_replaced,
            is_partial: false,
            language,
            score: 0.0,
            coverage: 1.0,
            share_left: 1.0,
            stands_alone: false,
            head: (0, 0),
            documents: None,
        };
        let Some(newest) = quotes.last().filter(|_| !is_by_hand) else { return Ok(Some(passage)) };
        let Some(source) = self.source_text(&newest.evidence.source_id, Some(&newest.evidence.snapshot_id))? else {
            return Ok(Some(passage));
        };
        let of_that_text = quotes.iter().filter(|quote| quote.evidence.place()[..2] == newest.evidence.place()[..2]);
        let Some(span) = of_that_text
            .filter_map(|quote| source.span_of(quote))
            .reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))
        else {
            return Ok(Some(passage));
        };
        let (said, locator) = (&source.searched[span.clone()], source.lines.locate(span.clone()));
        if class == Class::Quotation
            && said.len() <= 4 * cut.span.len()
            && only_quotes(&searched[cut.span.clone()], said, &revision.fields.evidence)
        {
            // A quotation is the source's words, and so goes with them when they are overruled.
            let as_lines = Cut { span, ..Cut::default() };
            let Some(lines) = self.lines_of(&source, &as_lines, source.title.to_string(), language) else {
                return Ok(None);
            };
            let is_bare_code = passage.body.starts_with("```") && !lines.body.contains("```");
            let origin = if lines.is_partial { lines.origin.clone() } else { passage.origin };
            return Ok(Some(Passage {
                origin,
                page: passage.page,
                unseen: passage.unseen,
                review: passage.review,
                is_bare_code,
                is_replaced: passage.is_replaced || lines.is_replaced,
                ..lines
            }));
        }
        // A page escapes what would be markup there, and the source has it as it was given.
        let unescaped = |text: &str| text.replace(|c: char| c == '\\' || c.is_whitespace(), "");
        let is_verbatim = unescaped(&passage.body) == unescaped(said);
        if is_verbatim {
            passage.body = visible(said.trim_start());
        }
        passage.lines = Some(source.at(locator, (is_verbatim && source.is_latest).then_some(span)));
        Ok(Some(passage))
    }
}

/// Whether a block has no word that `said` lacks, but for the link that names its source.
fn only_quotes(block: &str, said: &str, evidence: &[lore_engine::events::Evidence]) -> bool {
    let block = block.strip_prefix("- [[").and_then(|item| item.split_once("]]: ")).map_or(block, |(_, quote)| quote);
    let is_quoted = |line: &&str| !line.starts_with("> — [[") && !line.starts_with("```");
    let block = as_read(&block.lines().filter(is_quoted).collect::<Vec<_>>().join("\n"), evidence);
    let mut letters = said.chars();
    block.chars().filter(|c| c.is_alphanumeric()).all(|c| letters.any(|letter| letter == c))
}
