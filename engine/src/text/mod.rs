//! Text as people save it, and the ways that lore points into it.

mod dates;
mod figures;
mod glossary;
mod lines;
pub mod names;
mod parts;
mod quotes;

pub use dates::{dated_headings, own_date};
pub use figures::{figures_lacking, numeral};
pub use glossary::{Glossary, Term};
pub use lines::{Lines, Locator};
pub use lore_base::text::*;
pub use parts::{MAX_PART_BYTES, Part, first_part, header_before, is_all, next_part, parts};
pub(crate) use quotes::find_whole;
pub use quotes::{find_quote, quote_at};

/// The distinct lowercase words of `text`, each CJK character counting as one.
pub fn words(text: &str) -> std::collections::BTreeSet<String> {
    let mut words = std::collections::BTreeSet::new();
    for run in text.split(|c: char| !c.is_alphanumeric()) {
        words.extend(run.chars().filter(|c| is_cjk(*c)).map(String::from));
        words.extend(run.split(is_cjk).filter(|word| !word.is_empty()).map(str::to_lowercase));
    }
    words
}
