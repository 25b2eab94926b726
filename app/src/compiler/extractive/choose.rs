//! Picks the passages that say most, spread over the whole source.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use lore_engine::text::is_cjk;

use super::{Form, KeyPassage, Section};

/// A source this short is quoted whole. A longer one gets a third of its length, within these bounds.
const MIN_BUDGET_BYTES: usize = 4500;
const MAX_BUDGET_BYTES: usize = 10_000;
const MAX_SCALE: usize = 3;
const MAX_PASSAGES: usize = 48;
/// Words that mark a sentence as saying what something is, or what must be done.
const TELLING: [&str; 14] = [
    " is a ",
    " is an ",
    " is the ",
    " are ",
    " means ",
    " allows ",
    " lets ",
    " can be ",
    " must ",
    " provides ",
    "是",
    "可以",
    "必须",
    "用于",
];

/// Passages that only make sense together: a paragraph, and the list, table or code that it introduces.
struct Unit<'a> {
    section: usize,
    passages: &'a [KeyPassage],
    worth: f64,
}

impl Unit<'_> {
    fn bytes(&self) -> usize {
        // Output drawn with box characters takes three bytes for each.
        self.passages
            .iter()
            .map(|passage| if passage.form == Form::Code { passage.shown.chars().count() } else { passage.shown.len() })
            .sum()
    }
}

/// The chosen passages of each section, in their own order.
pub(super) fn choose(sections: &[Section]) -> Vec<Vec<KeyPassage>> {
    let mut counts: HashMap<Cow<str>, usize> = HashMap::new();
    let passages = sections.iter().flat_map(|section| &section.passages);
    passages.clone().flat_map(|passage| terms(&passage.words)).for_each(|term| *counts.entry(term).or_default() += 1);
    let whole = passages.map(|passage| passage.shown.len()).sum::<usize>();
    // A book earns a longer page than a chapter does.
    let scale = (1 + whole / 50_000).min(MAX_SCALE);
    let mut budget = (whole / 3).clamp(MIN_BUDGET_BYTES, scale * MAX_BUDGET_BYTES);

    // Every section gets its best unit before any gets its second, and higher sections go first.
    let mut queue = Vec::new();
    for (index, section) in sections.iter().enumerate() {
        let mut units = units(index, section, &counts);
        units.sort_by(|a, b| b.worth.total_cmp(&a.worth));
        let turn = |rank: usize| if section.heading.is_empty() { rank / 2 } else { rank };
        queue.extend(units.into_iter().enumerate().map(|(rank, unit)| ((turn(rank), section.level), unit)));
    }
    queue.sort_by(|(a_turn, a), (b_turn, b)| a_turn.cmp(b_turn).then(b.worth.total_cmp(&a.worth)));

    let (mut chosen, mut count, mut seen) = (vec![Vec::new(); sections.len()], 0, HashSet::new());
    for (_, unit) in queue {
        let is_new = seen.insert(unit.passages.iter().map(|passage| passage.words.as_str()).collect::<Vec<_>>());
        if is_new
            && unit.bytes() <= budget
            && count + unit.passages.len() <= scale * MAX_PASSAGES
            && (unit.worth > 0.0 || count == 0)
        {
            budget -= unit.bytes();
            count += unit.passages.len();
            chosen[unit.section].extend_from_slice(unit.passages);
        }
    }
    chosen.iter_mut().for_each(|passages: &mut Vec<KeyPassage>| passages.sort_by_key(|passage| passage.span.start));
    chosen
}

fn units<'a>(index: usize, section: &'a Section, counts: &HashMap<Cow<str>, usize>) -> Vec<Unit<'a>> {
    let heading = terms(&section.heading);
    let together = section.passages.chunk_by(|above, below| above.form == Form::Prose && below.form != Form::Prose);
    let unit = |(place, passages): (usize, &'a [KeyPassage])| {
        let (first, terms) = (&passages[0], terms(&passages[0].words));
        // Whole millionths add up alike in any order, so a tie between two passages always ends the same way.
        let weight = |term| ((counts.get(term).copied().unwrap_or(1) as f64).ln().min(2.0) * 1e6) as u64;
        let recurring = terms.iter().map(weight).sum::<u64>() as f64 / 1e6;
        let signs = [
            (place == 0, 2.5),
            (place == 1, 0.5),
            (first.form == Form::Prose, 1.0),
            (passages.len() > 1, 0.5),
            (heading.iter().any(|term| terms.binary_search(term).is_ok()), 0.5),
            (TELLING.iter().any(|words| first.words.contains(words)), 0.7),
            (terms.len() < 4 && passages.len() == 1, -1.0),
            // A bare link, a page number or a label.
            (
                passages.len() == 1 && section.passages.len() > 3 && first.form == Form::Prose && is_fragment(first),
                -9.0,
            ),
            // It leads into something too long to quote, or carries on from something that may not be quoted.
            (
                passages.len() == 1 && first.form == Form::Prose && first.words.ends_with([':', '：']),
                if terms.len() < 10 { -9.0 } else { -2.0 },
            ),
            (place > 0 && first.form == Form::Prose && first.words.starts_with(|c: char| c.is_ascii_lowercase()), -1.0),
        ];
        let worth = 2.1
            + recurring / (terms.len() as f64 + 4.0)
            + signs.iter().filter(|(holds, _)| *holds).map(|(_, worth)| worth).sum::<f64>();
        Unit { section: index, passages, worth }
    };
    together.enumerate().map(unit).collect()
}

fn is_fragment(passage: &KeyPassage) -> bool {
    let is_only_a_link =
        passage.shown.starts_with('[') && passage.shown.ends_with(')') && passage.shown.matches("](").count() == 1;
    // Some PDFs space out the letters of code.
    let is_spaced_out = passage.words.split(' ').filter(|word| word.len() == 1).count() * 4 > passage.words.len();
    is_only_a_link || is_spaced_out || (passage.words.len() < 24 && !passage.words.ends_with(['.', '。', '!', '?']))
}

/// The distinct words long enough to carry meaning, sorted, with pairs of CJK characters standing in for words.
fn terms(text: &str) -> Vec<Cow<'_, str>> {
    let words = text.split(|c: char| !c.is_alphanumeric() || is_cjk(c)).filter(|word| word.len() > 3);
    let is_lower = |word: &str| word.bytes().all(|byte| byte.is_ascii_lowercase());
    let mut terms =
        Vec::from_iter(words.map(|word| if is_lower(word) { word.into() } else { word.to_lowercase().into() }));
    if !text.is_ascii() {
        let pairs = text.char_indices().zip(text.chars().skip(1)).filter(|((_, a), b)| is_cjk(*a) && is_cjk(*b));
        terms.extend(pairs.map(|((at, a), b)| Cow::from(&text[at..at + a.len_utf8() + b.len_utf8()])));
    }
    terms.sort_unstable();
    terms.dedup();
    terms
}
