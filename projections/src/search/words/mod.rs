//! Turns text into search terms. Pages, sources and questions all pass through here.
//!
//! [`split`] finds the words as they are written, and [`Stems`] gives the terms under which a word is indexed.

mod language;
mod references;
mod stems;

use std::borrow::Cow;

pub use language::Language;
use lore_engine::text::is_cjk;
pub use references::{label_of, references_in};
pub use stems::Stems;
use unicode_normalization::char::is_combining_mark;
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfkc_quick};

/// Longer runs are data, not words, and are known by their start.
const MAX_WORD_BYTES: usize = 64;
/// Characters that join words into an identifier, a version or a path.
const JOINERS: [char; 5] = ['_', '-', '.', ':', '/'];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum WordKind {
    /// The only kind that has stems.
    Plain,
    /// Words with their joiners, such as `max_retry_count` or `1.2.10`.
    Compound,
    /// Two characters of a script that has no spaces.
    Pair,
    /// One character of Chinese, Japanese or Korean.
    Character,
}

pub fn split(text: &str, emit: &mut impl FnMut(&str, WordKind)) {
    let is_normal = text.is_ascii() || (!text.contains(is_unseen) && is_nfkc_quick(text.chars()) == IsNormalized::Yes);
    let text: Cow<str> =
        if is_normal { text.into() } else { text.chars().filter(|c| !is_unseen(*c)).nfkc().collect::<String>().into() };
    let mut rest = &*text;
    while let Some(first) = rest.chars().next() {
        // Most of a text is words of small letters, each with a space after it.
        let letters = rest.bytes().take_while(u8::is_ascii_lowercase).count();
        if (1..=MAX_WORD_BYTES).contains(&letters) && rest.as_bytes().get(letters) == Some(&b' ') {
            emit(&rest[..letters], WordKind::Plain);
            rest = &rest[letters + 1..];
            continue;
        }
        let run = |is_within: fn(char) -> bool| &rest[..rest.find(|c| !is_within(c)).unwrap_or(rest.len())];
        let length = if is_letter(first) {
            let run = run(|c| is_letter(c) || JOINERS.contains(&c));
            words(run.trim_end_matches(JOINERS), &rest[run.len()..], emit);
            run.len()
        } else if is_cjk(first) {
            let run = run(is_cjk);
            pairs(run, true, emit);
            run.len()
        } else if is_unspaced(first) {
            let run = run(is_unspaced);
            pairs(run, false, emit);
            run.len()
        } else {
            if matches!(first, '\u{1f300}'..='\u{1faff}' | '\u{2600}'..='\u{27bf}') {
                emit(&rest[..first.len_utf8()], WordKind::Plain);
            }
            first.len_utf8()
        };
        rest = &rest[length..];
    }
}

fn words(run: &str, after: &str, emit: &mut impl FnMut(&str, WordKind)) {
    let mut plain = |word: &str| emit(&word[..word.floor_char_boundary(MAX_WORD_BYTES)], WordKind::Plain);
    // Most words need none of what follows.
    if run.len() > 2 && run.bytes().skip(1).all(|byte| byte.is_ascii_lowercase()) {
        return plain(run);
    }
    // `C++` and `C#` are words of their own, and not `C`.
    let is_next = |symbol: &&str| after.strip_prefix(symbol).is_some_and(|next| !next.starts_with(is_letter));
    if let Some(symbol) = ["++", "#"].into_iter().find(is_next).filter(|_| run.len() <= 2) {
        return plain(&format!("{run}{symbol}"));
    }
    for word in run.split(JOINERS).filter(|word| !word.is_empty()) {
        plain(word);
        let mut start = 0;
        for ((_, before), (at, c)) in word.char_indices().zip(word.char_indices().skip(1)) {
            if before.is_lowercase() && c.is_uppercase() && word.len() <= MAX_WORD_BYTES {
                plain(&word[start..at]);
                start = at;
            }
        }
        if start > 0 {
            plain(&word[start..]);
        }
    }
    if run.contains(JOINERS) && run.len() <= MAX_WORD_BYTES {
        let is_version = run.starts_with(['v', 'V']) && run[1..].starts_with(|c: char| c.is_ascii_digit());
        emit(&run[usize::from(is_version)..].to_lowercase().replace('_', "-"), WordKind::Compound);
    }
}

/// Without a dictionary, pairs stand in for words. Where one character can be a word, it is emitted too.
fn pairs(run: &str, has_short_words: bool, emit: &mut impl FnMut(&str, WordKind)) {
    let mut starts = run
        .char_indices()
        .filter(|(at, c)| *at == 0 || has_short_words || !is_combining_mark(*c))
        .map(|(at, _)| at)
        .peekable();
    let mut previous = None;
    while let Some(start) = starts.next() {
        let end = starts.peek().copied().unwrap_or(run.len());
        if has_short_words || end - start == run.len() {
            emit(&run[start..end], WordKind::Character);
        }
        if let Some(previous) = previous.replace(start) {
            emit(&run[previous..end], WordKind::Pair);
        }
    }
}

/// Soft hyphens, joiners, marks of direction and Arabic's stretch stand within a word and are no part of it.
fn is_unseen(c: char) -> bool {
    matches!(c, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}' | '\u{640}')
}

/// Thai, Lao, Burmese and Khmer, without their digits.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}')
        && (c.is_alphabetic() || is_combining_mark(c))
}

fn is_letter(c: char) -> bool {
    c.is_ascii_alphanumeric()
        || (!c.is_ascii() && !is_cjk(c) && !is_unspaced(c) && (c.is_alphanumeric() || is_combining_mark(c)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn terms(text: &str) -> String {
        let mut terms = Vec::new();
        Stems::default().of_text(text, Language::English, &mut |term| terms.push(term.to_owned()));
        terms.join(" ")
    }

    #[test]
    fn identifiers_give_their_parts_and_themselves() {
        assert_eq!(terms("--dry-run 1.2.10."), "dri run dry-run 1 2 10 1.2.10");
        assert_eq!(terms("maxRetry C++ C# C 🦀 Cafés"), "maxretri max retri c++ c# c 🦀 cafe");
    }

    #[test]
    fn scripts_without_spaces_give_pairs() {
        assert_eq!(terms("用Ｒｅｄｉｓ加锁"), "用 redi 加 锁 加锁");
        assert_eq!(terms("สินค้า"), "สิน นค้ ค้า");
    }
}
