//! Text as people save it, and the ways that lore points into it.

mod dates;
mod figures;
mod glossary;
mod lines;
pub mod names;
pub mod ordinary;
mod parts;
mod quotes;

pub use dates::{dated_headings, own_date};
pub use figures::{figures_lacking, numeral};
pub use glossary::{Glossary, Term, is_capitalised};
pub use lines::{Lines, Locator};
pub use lore_base::text::*;
pub use parts::{MAX_PART_BYTES, Part, first_part, header_before, is_all, next_part, parts};
pub use quotes::{find_quote, find_whole, quote_at};

/// The distinct lowercase words of `text`, each CJK character counting as one.
pub fn words(text: &str) -> std::collections::BTreeSet<String> {
    let mut words = std::collections::BTreeSet::new();
    for run in text.split(|c: char| !c.is_alphanumeric()) {
        words.extend(run.chars().filter(|c| is_cjk(*c)).map(String::from));
        words.extend(run.split(is_cjk).filter(|word| !word.is_empty()).map(str::to_lowercase));
    }
    words
}

/// Whether two sentences say the same in nearly the same words. A figure or a denial is never a small difference.
pub fn is_a_near_repeat(a: &std::collections::BTreeSet<String>, b: &std::collections::BTreeSet<String>) -> bool {
    let matters = |word: &String| {
        word.contains(char::is_numeric)
            || ["no", "not", "never", "t", "cannot"].contains(&word.as_str())
            || "不未无非一二三四五六七八九十百千万".contains(word.as_str())
    };
    4 * a.intersection(b).count() >= 3 * a.len().max(b.len()) && !a.symmetric_difference(b).any(matters)
}
