//! Numbers that name an article, a section or a version, in digits or in Chinese numerals.

use std::ops::Range;

use lore_engine::text::numeral;

/// What may stand before a number, with the mark of what is numbered. Articles and sections are not told apart.
const BEFORE: [(&str, &str); 18] = [
    ("article", ""),
    ("articolo", ""),
    ("artículo", ""),
    ("artigo", ""),
    ("artikel", ""),
    ("art.", ""),
    ("art", ""),
    ("section", ""),
    ("sec.", ""),
    ("clause", ""),
    ("rule", ""),
    ("§", ""),
    ("version", ""),
    ("release", ""),
    ("v", ""),
    ("chapter", "chapter "),
    ("step", "step "),
    ("part", "part "),
];
const AFTER: [(char, &str); 8] = [
    ('条', ""),
    ('條', ""),
    ('조', ""),
    ('章', "chapter "),
    ('节', "节"),
    ('節', "节"),
    ('编', "part "),
    ('步', "step "),
];

/// The reference that a heading or a paragraph opens with, and its length. A plain number counts only in a heading.
pub fn label_of(text: &str, is_heading: bool) -> Option<(String, usize)> {
    let rest = text.trim_start_matches(['*', '_', '[', '【', '>', ' ', '\u{3000}']);
    let bare = || digits(rest).filter(|_| is_heading).map(|number| (number.to_owned(), number.len()));
    let (label, length) = reference_at(rest).or_else(bare)?;
    let after = &rest[length..];
    // "Section 4 says" and "1.5 litres" speak of a number, and are not numbered.
    let goes_on = after.trim_start().starts_with(|c: char| c.is_lowercase() || "的规、和至".contains(c));
    (is_heading || !goes_on).then_some((label, text.len() - after.len()))
}

pub fn references_in(text: &str) -> Vec<(String, Range<usize>)> {
    let mut found: Vec<(String, Range<usize>)> = Vec::new();
    for (at, _) in text.char_indices() {
        let is_within =
            text[..at].ends_with(|c: char| c.is_ascii_alphanumeric() || c == '.') && text.as_bytes()[at].is_ascii();
        if !is_within && found.last().is_none_or(|(_, last)| last.end <= at) {
            found.extend(reference_at(&text[at..]).map(|(label, length)| (label, at..at + length)));
        }
    }
    found
}

fn reference_at(text: &str) -> Option<(String, usize)> {
    let named = BEFORE.iter().find_map(|(word, mark)| {
        text.get(..word.len()).filter(|start| start.eq_ignore_ascii_case(word))?;
        let rest = text[word.len()..].trim_start_matches([' ', '\u{a0}']);
        digits(rest).map(|number| (format!("{mark}{number}"), text.len() - rest.len() + number.len()))
    });
    let dotted = || digits(text).filter(|number| number.contains('.')).map(|number| (number.to_owned(), number.len()));
    named.or_else(|| with_counter(text)).or_else(dotted)
}

/// Such as `12`, `4.2.1` or `5a`.
fn digits(text: &str) -> Option<&str> {
    let run = &text[..text.find(|c: char| !c.is_ascii_alphanumeric() && c != '.').unwrap_or(text.len())];
    let number = run.trim_end_matches('.');
    let is_number =
        number.starts_with(|c: char| c.is_ascii_digit()) && number.bytes().filter(u8::is_ascii_alphabetic).count() <= 1;
    (is_number && number.len() <= 16).then_some(number)
}

/// Such as `第一百一十条之一`, `第 110 条` or `110条`.
fn with_counter(text: &str) -> Option<(String, usize)> {
    let start = text.strip_prefix(['第', '제']).map_or(text, str::trim_start);
    let (number, rest) =
        numeral(start).filter(|_| start.len() < text.len() || start.starts_with(|c: char| c.is_ascii_digit()))?;
    let (rest, mark) =
        AFTER.iter().find_map(|(counter, mark)| Some((rest.trim_start().strip_prefix(*counter)?, mark)))?;
    Some(match rest.strip_prefix(['之', 'の']).and_then(numeral) {
        Some((inserted, rest)) => (format!("{mark}{number}-{inserted}"), text.len() - rest.len()),
        None => (format!("{mark}{number}"), text.len() - rest.len()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_is_the_same_however_it_is_written() {
        let labels = |text| references_in(text).into_iter().map(|(label, _)| label).collect::<Vec<_>>();
        assert_eq!(
            labels("民法典第一千零一十条、第 12 条、15条，第十章第二十条之一"),
            ["1010", "12", "15", "chapter 10", "20-1"]
        );
        assert_eq!(labels("Art. 5a, §7, section 4.2. or v1.2.10 and 0.7"), ["5a", "7", "4.2", "1.2.10", "0.7"]);
        assert!(labels("start 5 of 12 vans, 一条路").is_empty());
    }
}
