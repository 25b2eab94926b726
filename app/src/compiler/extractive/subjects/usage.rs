//! Whether a name is a term of these sources: one that they use far more than ordinary language does.

use lore_engine::text::Term;
use lore_engine::text::ordinary::{COMMON, rate};

/// For a word of at least this ordinary rate: how many times that rate the sources must have, and how many uses.
/// Short texts have every word more often than its rate, so the count matters too.
const BARS: [(f32, f32, usize); 2] = [(COMMON, 25.0, 30), (15.0, 10.0, 3)];
/// A word that is used this often is no term of any sources.
const EVERYDAY: f32 = 3.0 * COMMON;
/// Common words stand together by chance. So a phrase of them needs this many uses, and one more for so many words.
const PHRASE_USES: (usize, usize) = (3, 8000);
/// Code such as `input` names one thing here and another there, unless it is in wide use.
const COMMON_IDENTIFIER_USES: usize = 12;

#[derive(Default)]
pub(super) struct Usage {
    pub sources: usize,
    pub uses: usize,
    /// The uses within a sentence that have a capital, and the uses that have none.
    pub capitalised: usize,
    pub lower_case: usize,
    /// An author chose it for a subject.
    pub is_a_tag: bool,
}

impl Usage {
    /// `words` is how many the sources have in all.
    pub(super) fn shows_a_term(&self, term: &Term, words: usize) -> bool {
        if (!term.is_identifier && self.capitalised > 4 * self.lower_case)
            || (self.is_a_tag && rate(&term.name) < COMMON)
        {
            return true;
        }
        if term.name.contains([' ', '-']) {
            let is_plain = term.name.split([' ', '-']).all(|word| rate(word) >= COMMON);
            return term.is_identifier || !is_plain || self.uses >= (PHRASE_USES.0 + words / PHRASE_USES.1).min(12);
        }
        let (ordinary, here) = (rate(term.name.trim_start_matches('$')), self.uses as f32 * 1e6 / words.max(1) as f32);
        if term.is_identifier {
            let is_a_word = !term.name.starts_with('$');
            return ordinary < COMMON || (self.uses >= COMMON_IDENTIFIER_USES && !(is_a_word && ordinary >= EVERYDAY));
        }
        let bar = BARS.into_iter().find(|(least, ..)| ordinary >= *least);
        ordinary < EVERYDAY && bar.is_none_or(|(_, times, uses)| here >= times * ordinary && self.uses >= uses)
    }
}
