//! Finds quoted words in a text.

use std::ops::Range;

use super::{Lines, Locator};

/// The lines of `text` at `locator`, or why there are none.
pub fn quote_at<'a>(text: &'a str, lines: &Lines, locator: &str) -> Result<&'a str, String> {
    Ok(&text[lines.span(Locator::parse(locator)?)?])
}

/// Where `quote` is in `text`, preferring a place where it cuts no word.
pub fn find_quote(text: &str, quote: &str) -> Option<Range<usize>> {
    find_whole(text, quote).or_else(|| occurrences(text, quote).next())
}

/// Where `quote` is in `text` without cutting a word or a number: `port 700` is not in `port 7000`.
pub fn find_whole(text: &str, quote: &str) -> Option<Range<usize>> {
    let cuts = |at: usize| {
        let is_word = |offset: isize| {
            at.checked_add_signed(offset).and_then(|at| text.as_bytes().get(at)).is_some_and(u8::is_ascii_alphanumeric)
        };
        let is_decimal_point = |at: usize| {
            let near = text.as_bytes().get(at.wrapping_sub(1)..at.wrapping_add(2));
            matches!(near, Some([b'0'..=b'9', b'.', b'0'..=b'9']))
        };
        is_word(-1) && is_word(0) || is_decimal_point(at) || is_decimal_point(at.wrapping_sub(1))
    };
    occurrences(text, quote).find(|span| !cuts(span.start) && !cuts(span.end))
}

/// Any run of whitespace matches any other, since quoting often rewraps a line.
fn occurrences<'a>(text: &'a str, quote: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
    // A text of one repeated word could otherwise cost its length times the quote's.
    let mut steps_left = 50_000_000usize;
    let quote = quote.trim();
    let first = quote.split_whitespace().next();
    let exact = first.into_iter().flat_map(move |_| text.match_indices(quote)).map(|(at, found)| at..at + found.len());
    let rewrapped = first.into_iter().flat_map(|first| text.match_indices(first)).filter_map(move |(start, first)| {
        let mut rest = &text[start + first.len()..];
        for word in quote.split_whitespace().skip(1) {
            steps_left = steps_left.checked_sub(1)?;
            rest = rest.strip_prefix(char::is_whitespace)?.trim_start().strip_prefix(word)?;
        }
        Some(start..text.len() - rest.len())
    });
    exact.chain(rewrapped)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_part_of_a_number_is_not_the_number() {
        for (text, quote) in [("2.5 seconds", "5 seconds"), ("in 2.5", "in 2"), ("port 7000", "port 700")] {
            assert_eq!(find_whole(text, quote), None, "{quote}");
        }
        assert_eq!(find_whole("Wait. 5 seconds.", "5 seconds"), Some(6..15));
    }
}
