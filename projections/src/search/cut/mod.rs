//! The one cutter. It cuts a page or a source into passages that stand alone: a row has its header, a list its lead-in,
//! and code its caption.

mod blocks;

use std::ops::Range;

use lore_engine::page::{BLANK, FrontMatter, label_of as plain_text};
use lore_engine::text::{names, one_line, shorten};
use serde::{Deserialize, Serialize};

use self::blocks::{Part, is_blank};
use super::words::label_of;

/// A longer block is cut between sentences, and blocks are joined only while they fit in this.
const MAX_BYTES: usize = 1500;
const PIECE_BYTES: usize = 900;
const MAX_LEAD_BYTES: usize = 400;
const MAX_HEADING_CHARS: usize = 120;
/// Joins a heading to the one that it stands under.
pub const UNDER: &str = " > ";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum TextForm {
    Markdown,
    /// It is cut as Markdown is, but hides no comments.
    Prose,
    Rows,
    Code,
}

impl TextForm {
    pub(super) fn of(capture: &lore_engine::events::Capture) -> Self {
        let extension = capture.content_path.rsplit('.').next().unwrap_or_default();
        match extension {
            "md" | "markdown" | "mdx" if capture.kind == "file" => Self::Markdown,
            _ if capture.is_converted() => Self::Prose,
            "csv" | "tsv" => Self::Rows,
            "bin" | "pdf" | "docx" | "html" | "htm" | "xhtml" => Self::Prose,
            _ if capture.kind != "file" || names::is_prose(extension) => Self::Prose,
            _ => Self::Code,
        }
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Cut {
    pub span: Range<usize>,
    /// Its header, lead-in or caption, if that is not within `span`.
    pub lead: Option<Range<usize>>,
    /// The headings above it, as plain text. The one that is the text's title is left out.
    pub heading: String,
    /// It is code that has no fences around it.
    pub is_bare_code: bool,
    /// The numbers of its article, and of the sections that it is in.
    #[serde(skip)]
    pub labels: Vec<String>,
}

#[derive(Default)]
pub(super) struct Cuts {
    /// The first heading, if it opens the text and is of the first level.
    pub title: Option<String>,
    pub passages: Vec<Cut>,
}

/// `text` must have its hidden parts blanked. Two blocks are joined only if `may_join` the offsets at which they start.
pub(super) fn cut(text: &str, form: TextForm, may_join: impl Fn(usize, usize) -> bool) -> Cuts {
    let mut cutter = Cutter { text, ..Cutter::default() };
    let blocks = match form {
        TextForm::Code => {
            for item in blocks::of_code(text) {
                // The later pieces of a long item still say which it is.
                let (first, lead) = (cutter.cuts.passages.len(), blocks::signature_of(text, &item));
                cutter.add_pieces(item, None, true);
                cutter
                    .cuts
                    .passages
                    .iter_mut()
                    .skip(first)
                    .filter(|cut| cut.span.start >= lead.end)
                    .for_each(|cut| cut.lead = Some(lead.clone()));
            }
            Vec::new()
        }
        TextForm::Rows => blocks::of_rows(text),
        TextForm::Markdown | TextForm::Prose => {
            let start = text.len() - FrontMatter::skip(text).len();
            if let (Some(first), Some(last)) = (text[..start].find('\n'), text[..start].trim_end().rfind('\n')) {
                cutter.add_pieces(first + 1..last.max(first + 1), None, false);
            }
            blocks::of_markdown(text, start)
        }
    };
    for (number, (part, span)) in blocks.iter().enumerate() {
        let next = blocks.get(number + 1).map(|(part, _)| *part);
        match *part {
            Part::Heading(level) => {
                cutter.enter(level, span.clone(), number == 0);
                // A heading with nothing under it is a line of the text like any other, and so is one too long to name.
                if text[span.clone()].chars().count() > MAX_HEADING_CHARS
                    || next.is_none_or(|next| matches!(next, Part::Heading(other) if other <= level))
                {
                    cutter.add_pieces(span.clone(), None, false);
                }
            }
            Part::TableHeader if next == Some(Part::Row) => {
                cutter.lead = Some(span.start..text.floor_char_boundary(span.end.min(span.start + MAX_BYTES)))
            }
            Part::Row => cutter.add_pieces(span.clone(), cutter.lead.clone(), false),
            part => cutter.add(part, span.clone(), &may_join),
        }
        cutter.previous = Some((*part, span.clone()));
    }
    cutter.cuts
}

/// The offset just after each sentence or line of `text`, the last included.
pub fn sentence_ends(text: &str) -> Vec<usize> {
    let is_end = |(at, c): &(usize, char)| {
        let rest = &text[at + c.len_utf8()..];
        match c {
            '。' | '！' | '？' | '；' | '।' => !rest.starts_with(['”', '」', '）']),
            // An initial or an abbreviation is short, and seldom ends a sentence.
            '.' => {
                rest.starts_with(char::is_whitespace) && text[..*at].chars().rev().take(3).all(|c| !" .".contains(c))
            }
            '!' | '?' | '؟' => rest.starts_with(char::is_whitespace),
            // A line that only wraps goes on in lower case.
            '\n' => !rest.starts_with(char::is_lowercase),
            _ => false,
        }
    };
    let mut ends: Vec<usize> = text.char_indices().filter(is_end).map(|(at, c)| at + c.len_utf8()).collect();
    ends.retain(|end| !text[*end..].starts_with('\n') && *end < text.len());
    ends.push(text.len());
    ends
}

#[derive(Default)]
struct Cutter<'a> {
    text: &'a str,
    cuts: Cuts,
    /// Each one's level, words and number.
    headings: Vec<(usize, String, Option<String>)>,
    /// The number of the article that a paragraph has opened, and where that is written.
    article: Option<(String, Range<usize>)>,
    /// What introduces the list or the table that is being read.
    lead: Option<Range<usize>>,
    previous: Option<(Part, Range<usize>)>,
}

impl Cutter<'_> {
    fn enter(&mut self, level: usize, span: Range<usize>, is_first: bool) {
        let written = self.text[span].replace(BLANK, "");
        let words = match written.trim().trim_matches('#').trim() {
            tag if tag.starts_with('<') => tag.split('<').filter_map(|piece| Some(piece.split_once('>')?.1)).collect(),
            words if words.contains(['[', '*', '`', '\\', '<', '&']) => plain_text(&format!("# {words}")),
            _ => written.trim().trim_start_matches('#').trim_end_matches(" #").into(),
        };
        let words = shorten(&one_line(&words), MAX_HEADING_CHARS);
        (self.article, self.lead) = (None, None);
        self.headings.retain(|(above, ..)| *above < level);
        if is_first && level == 1 {
            self.cuts.title = Some(words);
        } else {
            let label = label_of(&words, true).map(|(label, _)| label);
            self.headings.push((level, words, label));
        }
    }

    fn add(&mut self, part: Part, span: Range<usize>, may_join: impl Fn(usize, usize) -> bool) {
        let text = self.text;
        let label = if part == Part::Fenced { None } else { label_of(&text[span.clone()], false) };
        let opens_article = label.is_some();
        if let Some((label, length)) = label {
            self.article = Some((label, span.start..span.start + length));
        }
        let (above, above_span) = self.previous.clone().unwrap_or((Part::Row, 0..0));
        let is_under_prose = matches!(above, Part::Paragraph | Part::Item(_));
        let is_introduced =
            is_under_prose && text[above_span.clone()].trim_end_matches(['*', '_']).ends_with([':', '：']);
        let is_captioned = part == Part::Fenced && above == Part::Paragraph;
        let continues_list = matches!((above, part), (Part::Item(_), Part::Item(_)));
        let is_nested = matches!(part, Part::Item(indent) if indent > 1) && continues_list;
        if opens_article || !continues_list {
            self.lead = None;
        }
        if self.lead.is_none() && !opens_article && (is_introduced || is_captioned) {
            self.lead = Some(self.last_words(above_span.clone()));
        }
        let belongs_above = !opens_article && (self.lead.is_some() || is_nested || self.article.is_some());
        if let Some(last) = self.cuts.passages.last_mut()
            && belongs_above
            && last.span.end == above_span.end
            && !matches!(above, Part::Heading(_) | Part::Row)
            && !last.is_bare_code
            && span.end - last.span.start <= MAX_BYTES
            && may_join(last.span.start, span.start)
        {
            last.span.end = span.end;
            return;
        }
        let number = self.article.as_ref().filter(|_| !opens_article).map(|(_, written)| written.clone());
        let lead = self.lead.clone().or(number).filter(|lead| may_join(lead.start, span.start));
        if part == Part::Fenced && span.len() > MAX_BYTES {
            let code = &text[span.clone()];
            let (first, last) = (code.find('\n').map_or(0, |at| at + 1), code.rfind('\n').unwrap_or(0));
            let is_closed = code[last..].trim_start().starts_with(['`', '~']);
            self.add_pieces(
                span.start + first..if is_closed { span.start + last.max(first) } else { span.end },
                lead,
                true,
            );
        } else {
            self.add_pieces(span, lead, false);
        }
    }

    /// All of a short paragraph, or the end of a long one.
    fn last_words(&self, span: Range<usize>) -> Range<usize> {
        let from = self.text.ceil_char_boundary(span.end.saturating_sub(MAX_LEAD_BYTES).max(span.start));
        if from == span.start {
            return span;
        }
        let start = from + sentence_ends(&self.text[from..span.end])[0];
        (if start < span.end { start } else { from })..span.end
    }

    fn add_pieces(&mut self, Range { mut start, end }: Range<usize>, lead: Option<Range<usize>>, is_bare_code: bool) {
        let text = self.text;
        loop {
            let blank = &text[start..end - text[start..end].trim_start_matches(is_blank).len()];
            // Code keeps its indent.
            start +=
                if is_bare_code && blank.len() < 80 { blank.rfind('\n').map_or(0, |at| at + 1) } else { blank.len() };
            if text[start..end].chars().all(is_blank) {
                return;
            }
            let length =
                if end - start <= MAX_BYTES { end - start } else { piece_length(&text[start..end], is_bare_code) };
            let headings = self.headings.iter();
            self.cuts.passages.push(Cut {
                span: start..start + text[start..start + length].trim_end_matches(is_blank).len(),
                lead: lead.clone(),
                heading: headings.clone().map(|(_, words, _)| &**words).collect::<Vec<_>>().join(UNDER),
                is_bare_code,
                labels: headings
                    .filter_map(|(.., label)| label.clone())
                    .chain(self.article.clone().map(|(label, _)| label))
                    .collect(),
            });
            start += length;
        }
    }
}

/// How much of a long text makes its next piece.
fn piece_length(text: &str, is_code: bool) -> usize {
    let window = &text[..text.floor_char_boundary(PIECE_BYTES)];
    let after = |mark: &str| window.rfind(mark).map(|at| at + mark.len());
    // What is not indented begins a definition.
    let at_margin = || {
        window
            .rmatch_indices("\n\n")
            .map(|(at, _)| at + 2)
            .find(|at| text[*at..].starts_with(|c: char| !c.is_whitespace()))
    };
    let best = if is_code { at_margin() } else { sentence_ends(window).into_iter().nth_back(1) };
    [best, after("\n\n"), after("\n"), after(" ")]
        .into_iter()
        .flatten()
        .find(|length| *length >= PIECE_BYTES / 4)
        .unwrap_or(window.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passages(text: &str, form: TextForm) -> Vec<String> {
        let shown =
            |cut: Cut| format!("{}|{}|{}", cut.heading, cut.lead.map_or("", |lead| &text[lead]), &text[cut.span]);
        cut(text, form, |_, _| true).passages.into_iter().map(shown).collect()
    }

    #[test]
    fn each_passage_stands_alone() {
        let text = "# Yard\n\n- [Gates](#gates)\n\n## Gates\n\nThey are:\n\n- north\n- south\n\nRun this.\n\n```sh\n# open\n\ngate\n```\n\
            Tolls\n---\na | b\n--|--\n1 | 2\n3 | 4\n\n<h3>\nEmpty\n</h3>\n";
        assert_eq!(
            passages(text, TextForm::Markdown),
            [
                "Gates||They are:\n\n- north\n- south",
                "Gates||Run this.\n\n```sh\n# open\n\ngate\n```",
                "Tolls|a | b\n--|--|1 | 2",
                "Tolls|a | b\n--|--|3 | 4",
                "Tolls > Empty||<h3>\nEmpty\n</h3>"
            ]
        );
        assert_eq!(passages("a,b\n1,\"x\ny\"\n2,z\n", TextForm::Rows), ["|a,b|1,\"x\ny\"", "|a,b|2,z"]);
    }

    #[test]
    fn an_article_keeps_its_paragraphs_and_a_long_list_its_lead_in() {
        let law = passages("第一条 甲。\n\n乙：\n\n（一）丙；\n\n第二条 丁。\n", TextForm::Prose);
        assert_eq!(law, ["||第一条 甲。\n\n乙：\n\n（一）丙；", "||第二条 丁。"]);
        let list = passages(&format!("Bring:\n\n{}", "- a rope of twenty metres\n".repeat(100)), TextForm::Prose);
        assert!(list.len() == 2 && list[1].starts_with("|Bring:|- a rope"), "{list:?}");
    }
}
