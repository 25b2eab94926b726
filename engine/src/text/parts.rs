//! Cuts a long text into parts that a compiler can read one at a time. Together they are every byte of it.

use super::Lines;
use crate::events::Part;

const PART_BYTES: usize = 100_000;

/// Empty if the text is short enough to read whole.
pub fn parts(text: &str) -> Vec<Part> {
    if text.len() <= PART_BYTES {
        return Vec::new();
    }
    let (lines, mut parts, mut first_byte) = (Lines::of(text), Vec::new(), 0);
    while first_byte < text.len() {
        let window = &text[first_byte..text.floor_char_boundary(first_byte + PART_BYTES)];
        // Best before a heading, then between paragraphs, lines or words; but never so early that parts are small.
        let late =
            |(mark, kept): (&str, usize)| window.rfind(mark).filter(|at| *at > PART_BYTES * 3 / 4).map(|at| at + kept);
        let cut = || {
            [("\n#", 1), ("\n\n", 2)]
                .into_iter()
                .find_map(late)
                .or(window.rfind('\n').map(|at| at + 1))
                .or(late((" ", 1)))
        };
        let end_byte = first_byte
            + if first_byte + window.len() == text.len() { window.len() } else { cut().unwrap_or(window.len()) };
        let span = lines.locate(first_byte..end_byte);
        parts.push(Part {
            index: parts.len() + 1,
            count: 0,
            first_line: span.first,
            last_line: span.last,
            first_byte,
            end_byte,
        });
        first_byte = end_byte;
    }
    let count = parts.len();
    parts.into_iter().map(|part| Part { count, ..part }).collect()
}
