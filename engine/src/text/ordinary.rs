//! How often ordinary English and Chinese use a word, and where Chinese words begin and end.

use std::ops::Range;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::is_cjk;

/// Rates are uses in a million words. A word at this one is common: its use says little of what a text is about.
pub const COMMON: f32 = 50.0;
const MAX_WORD_CHARS: usize = 6;
const UNLISTED_CHARACTER: f32 = 0.1;
/// A name that a text has a page for is likelier there than in ordinary language.
const KNOWN_NAME: f32 = 20.0;

type Rates = FxHashMap<&'static str, f32>;
static ENGLISH: LazyLock<Rates> = LazyLock::new(|| read(include_str!("../../words/english.txt")));
static CHINESE: LazyLock<Rates> = LazyLock::new(|| read(include_str!("../../words/chinese.txt")));

fn read(lines: &'static str) -> Rates {
    let rated = lines.lines().filter_map(|line| line.split_once(' '));
    let words = |(rate, words): (&str, &'static str)| {
        let rate = rate.parse().unwrap_or_default();
        words.split(' ').map(move |word| (word, rate))
    };
    rated.flat_map(words).collect()
}

/// The rate of `name`, or of its singular if that is higher. It is 0 for a rare word and for a phrase.
pub fn rate(name: &str) -> f32 {
    if name.starts_with(is_cjk) {
        return CHINESE.get(name).copied().unwrap_or_default();
    }
    let word = name.to_lowercase();
    let singulars = [("", ""), ("s", ""), ("es", ""), ("ies", "y")];
    let forms = singulars.into_iter().filter_map(|(end, new)| Some(word.strip_suffix(end)?.to_owned() + new));
    forms
        .filter(|form| form.len() > 2 || *form == word)
        .filter_map(|form| ENGLISH.get(&*form).copied())
        .fold(0.0, f32::max)
}

fn cost_of(rate: f32) -> f32 {
    -(rate / 1e6).ln()
}

/// The likeliest way to cut Chinese into words, after how unlikely it is.
fn likeliest(text: &str) -> (f32, Vec<&str>) {
    let edges: Vec<usize> = text.char_indices().map(|(at, _)| at).chain([text.len()]).collect();
    // For each edge, the least cost of the text before it, and the edge at which its last word starts.
    let mut best = vec![(0.0, 0)];
    for end in 1..edges.len() {
        let ending_here = (end.saturating_sub(MAX_WORD_CHARS)..end).filter_map(|start| {
            let listed = CHINESE.get(&text[edges[start]..edges[end]]).copied();
            Some((best[start].0 + cost_of(listed.or((start + 1 == end).then_some(UNLISTED_CHARACTER))?), start))
        });
        best.extend(ending_here.min_by(|a: &(f32, usize), b| a.0.total_cmp(&b.0)));
    }
    let (mut words, mut end) = (Vec::new(), edges.len() - 1);
    while end > 0 {
        words.insert(0, &text[edges[best[end].1]..edges[end]]);
        end = best[end].1;
    }
    (best[edges.len() - 1].0, words)
}

pub fn chinese_words(text: &str) -> Vec<&str> {
    likeliest(text).1
}

/// Whether the Chinese name at `span` of `text` is a word there, and no piece of a longer one or of two.
pub(super) fn is_a_whole_word(text: &str, span: Range<usize>) -> bool {
    let reach = |letters: &mut dyn Iterator<Item = char>| -> usize {
        letters.take_while(|c| is_cjk(*c)).take(MAX_WORD_CHARS - 2).map(char::len_utf8).sum()
    };
    let start = span.start - reach(&mut text[..span.start].chars().rev());
    let end = span.end + reach(&mut text[span.end..].chars());
    let (together, words) = likeliest(&text[start..end]);
    let mut at = start;
    for word in words {
        if at <= span.start && span.end <= at + word.len() {
            return word.len() == span.len();
        }
        at += word.len();
    }
    let name = likeliest(&text[span.clone()]).0.min(cost_of(KNOWN_NAME));
    likeliest(&text[start..span.start]).0 + name + likeliest(&text[span.end..end]).0 <= together + 1e-3
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn everyday_words_are_common_in_any_case_or_plural() {
        assert!(["state", "Failure", "inputs", "policies", "问题"].iter().all(|word| rate(word) >= COMMON));
        assert!(["closure", "Kafka", "retry policy", "缓存", "货站"].iter().all(|word| rate(word) < COMMON));
    }

    #[test]
    fn a_chinese_name_is_not_found_inside_or_across_other_words() {
        let is_whole = |text: &str, name: &str| {
            let at = text.find(name).unwrap();
            is_a_whole_word(text, at..at + name.len())
        };
        assert!(is_whole("劳动合同期限届满", "劳动合同") && is_whole("应当在货站办理", "货站"));
        assert!(!is_whole("被保险人要求赔偿", "保险人") && !is_whole("行政执法人员到场", "法人"));
    }
}
