//! A source's prose as sentences, each of which can be quoted alone on another page.

use std::ops::Range;

use lore_engine::text::one_line;

use super::naming::is_listed;
use crate::compiler::extractive::{Form, KeyPassage, Section, sentences};

const MAX_STATEMENTS: usize = 20_000;
const MAX_STATEMENT_BYTES: usize = 700;

pub(super) struct SourceStatement {
    /// The bytes of the source that it quotes.
    pub span: Range<usize>,
    /// On one line, as safe Markdown.
    pub shown: String,
    /// Without emphasis and links, but with code still in backticks.
    pub words: String,
    pub section: usize,
    /// How many sentences of its section come before it.
    pub place: usize,
    pub is_item: bool,
    /// It is a row of a table of terms, written as `term: meaning`.
    pub is_glossary_row: bool,
}

impl SourceStatement {
    /// Its words without the number of its article or its clause, such as `第十条`, `(三)` or `1.2`.
    pub(super) fn without_number(&self) -> &str {
        let is_number = |text: &str| {
            !text.is_empty()
                && text.chars().all(|c| c.is_ascii_digit() || ".零〇一二三四五六七八九十百千条之".contains(c))
        };
        let words = &*self.words;
        let of_article = words.strip_prefix('第').and_then(|rest| rest.split_once(char::is_whitespace));
        let of_item = || words.strip_prefix(['(', '（'])?.split_once([')', '）']);
        let of_clause = || words.split_once(' ').filter(|(number, _)| number.contains('.'));
        let is_letter = |text: &str| text.len() == 1 && !words.starts_with('第');
        let number = of_article.or_else(of_item).or_else(of_clause);
        number.filter(|(number, _)| is_number(number) || is_letter(number)).map_or(words, |(_, rest)| rest.trim_start())
    }

    pub(super) fn has_a_number(&self) -> bool {
        self.without_number().len() < self.words.len()
    }
}

pub(super) fn read(sections: &[Section], text: &str) -> Vec<SourceStatement> {
    let mut all = Vec::new();
    for (section, Section { passages, .. }) in sections.iter().enumerate() {
        let pieces =
            passages.iter().flat_map(|passage| pieces(passage, text).into_iter().map(|piece| (piece, passage.form)));
        for (place, ((span, shown), form)) in pieces.enumerate().take(MAX_STATEMENTS.saturating_sub(all.len())) {
            if shown.len() <= MAX_STATEMENT_BYTES && is_balanced(&shown) {
                all.push(SourceStatement {
                    span,
                    words: words_of(&shown),
                    shown,
                    section,
                    place,
                    is_item: form != Form::Prose,
                    is_glossary_row: form == Form::Table,
                });
            }
        }
    }
    all
}

/// A paragraph's sentences or a list's items. If the source is cut otherwise than what is shown, each quotes it all.
fn pieces(passage: &KeyPassage, text: &str) -> Vec<(Range<usize>, String)> {
    let cut = match passage.form {
        Form::Prose => by_sentence,
        Form::List if !passage.shown.contains("```") => by_item,
        Form::Table => return glossary_rows(passage, text),
        _ => return Vec::new(),
    };
    let (source, shown) = (cut(&text[passage.span.clone()]), cut(&passage.shown));
    let span = |n: usize| match source.len() == shown.len() {
        true => passage.span.start + source[n].start..passage.span.start + source[n].end,
        false => passage.span.clone(),
    };
    shown.iter().enumerate().map(|(n, piece)| (span(n), one_line(&passage.shown[piece.clone()]))).collect()
}

/// The rows of a table whose first column has terms, and whose second says what they mean.
fn glossary_rows(passage: &KeyPassage, text: &str) -> Vec<(Range<usize>, String)> {
    const TERMS: &str = "term word concept 术语 名词 概念";
    const MEANINGS: &str = "means meaning definition description explanation 含义 定义 说明 解释";
    fn cells(row: &str) -> Option<(&str, &str)> {
        let mut cells = row.trim().trim_start_matches('|').split('|').map(str::trim);
        cells.next().zip(cells.next()).filter(|(_, meaning)| !meaning.ends_with('\\'))
    }
    let is_header = |(term, meaning): (&str, &str)| {
        is_listed(TERMS, &term.to_lowercase()) && is_listed(MEANINGS, &meaning.to_lowercase())
    };
    let (mut rows, mut start) = (Vec::new(), passage.span.start);
    if passage.shown.lines().next().and_then(cells).is_some_and(is_header) {
        for (written, shown) in text[passage.span.clone()].split_inclusive('\n').zip(passage.shown.lines()) {
            let entry = cells(shown).map(|(term, meaning)| format!("{term}: {meaning}"));
            rows.extend(trimmed(text, start..start + written.len()).zip(entry));
            start += written.len();
        }
    }
    rows.into_iter().skip(2).collect()
}

fn trimmed(text: &str, span: Range<usize>) -> Option<Range<usize>> {
    let start = span.end - text[span.clone()].trim_start().len();
    Some(start..span.start + text[span].trim_end().len()).filter(|span| !span.is_empty())
}

fn by_sentence(text: &str) -> Vec<Range<usize>> {
    let (mut spans, mut start) = (Vec::new(), 0);
    for end in sentences::ends(text).chain([text.len()]) {
        if end == text.len() || is_balanced(&text[start..end]) {
            spans.extend(trimmed(text, start..end));
            start = end;
        }
    }
    spans
}

fn by_item(text: &str) -> Vec<Range<usize>> {
    let (mut spans, mut start) = (Vec::<Range<usize>>::new(), 0);
    for line in text.split_inclusive('\n') {
        let rest = line.trim_start_matches(['>', ' ', '\t']).trim_start_matches(|c: char| c.is_ascii_digit());
        let end = start + line.len();
        match (["- ", "* ", "+ ", ". ", ") "].iter().find_map(|marker| rest.strip_prefix(marker)), spans.last_mut()) {
            (Some(item), _) => spans.push(end - item.len()..end),
            (None, Some(last)) => last.end = end,
            (None, None) => {}
        }
        start = end;
    }
    spans.into_iter().filter_map(|span| trimmed(text, span)).collect()
}

/// Whether `text` leaves no code, emphasis or bracket open.
fn is_balanced(text: &str) -> bool {
    let outside_code: String = text.split('`').step_by(2).collect();
    let count = |mark: &str| outside_code.matches(mark).count();
    text.matches('`').count().is_multiple_of(2)
        && count("**").is_multiple_of(2)
        && [("(", ")"), ("[", "]"), ("（", "）")].iter().all(|(open, close)| count(open) <= count(close))
}

pub(super) fn words_of(shown: &str) -> String {
    let plain = |text: &str| {
        let mut pieces = text.split("](");
        let first = pieces.next().unwrap_or_default();
        let unlinked: String = [first]
            .into_iter()
            .chain(pieces.map(|rest| rest.split_once(')').map_or(rest, |(_, after)| after)))
            .collect();
        let chars: Vec<char> = unlinked.chars().collect();
        let is_inside = |n: usize| {
            n > 0 && chars[n - 1].is_ascii_alphanumeric() && chars.get(n + 1).is_some_and(char::is_ascii_alphanumeric)
        };
        let is_markup = |n: usize| "*[\\".contains(chars[n]) || (chars[n] == '_' && !is_inside(n));
        (0..chars.len()).filter(|n| !is_markup(*n)).map(|n| chars[n]).collect::<String>()
    };
    shown
        .split('`')
        .enumerate()
        .map(|(n, piece)| if n % 2 == 0 { plain(piece) } else { format!("`{piece}`") })
        .collect()
}
