//! Where sentences end, so that a long paragraph can be quoted in part.
//!
//! Unicode's rules do not suit technical notes: they find no end before a word in lower case, such as a command's name,
//! and leave the `《` or `“` that opens a Chinese sentence with the one before.

const ABBREVIATIONS: [&str; 8] = ["e.g.", "i.e.", "etc.", "vs.", "cf.", "Mr.", "Dr.", "Fig."];

/// The offset just after each sentence of `text`.
pub(super) fn ends(text: &str) -> impl Iterator<Item = usize> {
    text.char_indices().filter_map(|(at, c)| {
        let end = at + c.len_utf8();
        let is_followed_by_space = text[end..].starts_with(char::is_whitespace);
        let is_abbreviation = || ABBREVIATIONS.iter().any(|short| text[..end].ends_with(short));
        (matches!(c, '。' | '！' | '？')
            || (matches!(c, '.' | '!' | '?') && is_followed_by_space && !is_abbreviation()))
        .then_some(end)
    })
}

pub(super) fn first_end(text: &str) -> usize {
    ends(text).find(|end| *end >= 20).unwrap_or(text.len())
}

/// How much of `text` to quote within `limit` bytes: whole sentences if any fit, and otherwise whole words.
/// `may_cut` can forbid a place.
pub(super) fn fitting(text: &str, limit: usize, may_cut: impl Fn(usize) -> bool) -> usize {
    if text.len() <= limit {
        return text.len();
    }
    let window = &text[..text.floor_char_boundary(limit)];
    let sentence = ends(window).filter(|end| *end >= limit / 6 && may_cut(*end)).last();
    let word =
        || window.rmatch_indices(char::is_whitespace).map(|(at, _)| at).find(|at| *at >= limit / 2 && may_cut(*at));
    sentence
        .or_else(word)
        .or_else(|| (1..=window.len()).rev().find(|at| window.is_char_boundary(*at) && may_cut(*at)))
        .unwrap_or(0)
}
