//! Cuts a long text into parts that a compiler can read one at a time. Together they are every byte of it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::Lines;

/// The most that one run compiles.
pub const MAX_PART_BYTES: usize = 100_000;

/// The stretch of a long snapshot that one run compiles. Parts and lines count from 1, bytes from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Part {
    pub index: usize,
    pub count: usize,
    pub first_line: usize,
    pub last_line: usize,
    pub first_byte: usize,
    pub end_byte: usize,
}

impl Part {
    pub fn span(&self) -> std::ops::Range<usize> {
        self.first_byte..self.end_byte
    }
}

/// Of at most `limit` bytes each. Empty if the text is short enough to read whole.
pub fn parts(text: &str, limit: usize) -> Vec<Part> {
    if text.len() <= limit { Vec::new() } else { parts_from(text, 0, 1, limit) }
}

fn parts_from(text: &str, mut first_byte: usize, first_index: usize, limit: usize) -> Vec<Part> {
    let (lines, mut parts) = (Lines::of(text), Vec::new());
    while first_byte < text.len() {
        let end_byte = first_byte + first_part(&text[first_byte..], limit).len();
        let (span, index) = (lines.locate(first_byte..end_byte), first_index + parts.len());
        parts.push(Part { index, count: 0, first_line: span.first, last_line: span.last, first_byte, end_byte });
        first_byte = end_byte;
    }
    let count = first_index + parts.len() - 1;
    parts.into_iter().map(|part| Part { count, ..part }).collect()
}

/// The first stretch that has been compiled least often, so that a recompile goes round again in order. `None` if
/// that is all of the text, and fits. Earlier parts may have had other limits.
pub fn next_part(text: &str, done: &[Part], limit: usize) -> Option<Part> {
    let times = |at: &usize| done.iter().filter(|part| part.span().contains(at)).count();
    let edges: BTreeSet<usize> = done.iter().flat_map(|part| [part.first_byte, part.end_byte]).chain([0]).collect();
    let edges = || edges.iter().copied().filter(|at| *at < text.len() && text.is_char_boundary(*at));
    let start = edges().min_by_key(times)?;
    let end = edges().find(|at| *at > start && times(at) > times(&start)).unwrap_or(text.len());
    if start == 0 && end == text.len() && end <= limit {
        return None;
    }
    let index = done.iter().rfind(|part| part.end_byte == start).map_or(1, |before| before.index + 1);
    let part = *parts_from(&text[..end], start, index, limit).first()?;
    let later = done.iter().filter(|part| part.first_byte >= end).map(|part| part.count).max();
    Some(Part { count: later.map_or(part.count, |count| count.max(part.count + 1)), ..part })
}

/// Whether these runs have seen all of a text between them. `None` is a run that saw it whole.
pub fn is_all(done: &[Option<Part>]) -> bool {
    let (mut parts, mut reached): (Vec<&Part>, _) = (done.iter().flatten().collect(), 0);
    parts.sort_by_key(|part| part.first_byte);
    let ends_it = |part: &Part| {
        let is_joined = part.first_byte <= reached;
        reached = if is_joined { reached.max(part.end_byte) } else { reached };
        is_joined && part.index == part.count
    };
    done.contains(&None) || parts.into_iter().any(ends_it)
}

/// The header of the table that goes on at `start`, without which its rows say little.
pub fn header_before(text: &str, start: usize, is_delimited: bool) -> Option<&str> {
    const MAX_BYTES: usize = 2000;
    let header = if is_delimited {
        text[..start].lines().find(|line| !line.trim().is_empty() && !line.starts_with("sep="))
    } else {
        let rows = text[..start].lines().rev().take_while(|line| line.starts_with('|'));
        rows.last().filter(|_| text[start..].starts_with('|'))
    };
    header.map(|header| &header[..header.floor_char_boundary(MAX_BYTES)])
}

/// The start of `text`, up to `limit` bytes. It ends best before a heading, then between paragraphs, lines or words;
/// but never so early that parts are small.
pub fn first_part(text: &str, limit: usize) -> &str {
    let window = &text[..text.floor_char_boundary(limit)];
    let late = |(mark, kept): (&str, usize)| window.rfind(mark).filter(|at| *at > limit * 3 / 4).map(|at| at + kept);
    let at_line_end = || window.rfind('\n').filter(|at| *at > limit / 4).map(|at| at + 1);
    let cut = [("\n#", 1), ("\n\n", 2)].into_iter().find_map(late).or_else(at_line_end).or_else(|| late((" ", 1)));
    &window[..cut.filter(|_| window.len() < text.len()).unwrap_or(window.len())]
}
