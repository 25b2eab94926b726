//! Line ranges, counted as Lore counts them: text that ends in a newline has a last, empty line.

use std::fmt;
use std::ops::Range;

/// `line:A-B`, 1-based and inclusive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Locator {
    pub first: usize,
    pub last: usize,
}

impl Locator {
    pub fn parse(text: &str) -> Result<Self, String> {
        let number = |digits: &str| {
            let plain = !digits.starts_with('0') && digits.bytes().all(|byte| byte.is_ascii_digit());
            digits.parse().ok().filter(|_| plain)
        };
        let range = text.strip_prefix("line:").and_then(|range| range.split_once('-'));
        match range.and_then(|(first, last)| Some((number(first)?, number(last)?))) {
            Some((first, last)) if first <= last => Ok(Self { first, last }),
            _ => Err(format!("the locator `{}` is not of the form line:A-B with 1 ≤ A ≤ B", super::shorten(text, 40))),
        }
    }
}

impl fmt::Display for Locator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line:{}-{}", self.first, self.last)
    }
}

/// Where each line of a text starts.
pub struct Lines {
    starts: Vec<u32>,
    length: usize,
}

impl Lines {
    pub fn of(text: &str) -> Self {
        let starts = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at as u32 + 1)).collect();
        Self { starts, length: text.len() }
    }

    pub fn count(&self) -> usize {
        self.starts.len()
    }

    /// The bytes of those lines, without the last one's newline.
    pub fn span(&self, locator: Locator) -> Result<Range<usize>, String> {
        if locator.first == 0 || locator.last > self.count() {
            return Err(format!("{locator} is past the end of the source, which has {} lines", self.count()));
        }
        let end = self.starts.get(locator.last).map_or(self.length, |next| *next as usize - 1);
        Ok(self.start(locator.first)..end)
    }

    /// Where line `number` starts, or the end of the text if there is no such line.
    pub fn start(&self, number: usize) -> usize {
        self.starts.get(number.saturating_sub(1)).map_or(self.length, |start| *start as usize)
    }

    /// The lines that `span` touches.
    pub fn locate(&self, span: Range<usize>) -> Locator {
        let line = |at: usize| self.starts.partition_point(|start| *start as usize <= at);
        Locator { first: line(span.start), last: line(span.end.saturating_sub(1).max(span.start)) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_final_newline_starts_an_empty_line() {
        let quote = |locator| Lines::of("a\n").span(Locator::parse(locator)?).map(|span| &"a\n"[span]);
        assert_eq!([quote("line:1-1"), quote("line:1-2"), quote("line:2-2")], [Ok("a"), Ok("a\n"), Ok("")]);
        for bad in ["line:1-3", "line:2-1", "line:0-1", "line:01-1", "line:1", "line:+1-2", "1-1"] {
            assert!(quote(bad).is_err(), "{bad}");
        }
    }
}
