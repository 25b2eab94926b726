//! Page numbers, and headers and footers that recur on most pages.

use std::collections::HashMap;

use super::lines::Line;

/// How far the printed number in a header may be from the page's place in the file.
const MAX_NUMBERING_OFFSET: u64 = 40;

pub(super) fn remove(pages: &mut [Vec<Line>]) {
    let shapes: Vec<Vec<Vec<String>>> = (pages.iter().zip(1..))
        .map(|(page, number)| {
            let of = |line: &Line| {
                if line.cells.is_empty() && is_at_edge(line, page) {
                    shapes(line.text.trim(), number)
                } else {
                    Vec::new()
                }
            };
            page.iter().map(of).collect()
        })
        .collect();
    let mut counts: HashMap<&str, usize> = HashMap::new();
    shapes.iter().flatten().flatten().for_each(|shape| *counts.entry(shape).or_default() += 1);
    let most = (pages.len() / 2).max(2);
    // On a page of a line or two, the edge is all that there is.
    for (page, shapes) in pages.iter_mut().zip(&shapes).filter(|(page, _)| page.len() > 3) {
        let mut shapes = shapes.iter();
        page.retain(|_| shapes.next().into_iter().flatten().all(|shape| counts[shape.as_str()] <= most));
    }
}

fn is_at_edge(line: &Line, page: &[Line]) -> bool {
    page.iter().all(|other| other.y <= line.y + 2.0) || page.iter().all(|other| other.y >= line.y - 2.0)
}

/// What stays the same from page to page if `text` is furniture: all of it, or all but a number that counts pages.
/// A total or a reading differs in other ways, and is content.
fn shapes(text: &str, page: i64) -> Vec<String> {
    let runs: Vec<&[u8]> = text.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).collect();
    let counting = runs.iter().enumerate().filter_map(|(at, run)| {
        let offset = std::str::from_utf8(run).ok()?.parse::<i64>().ok()?.checked_sub(page)?;
        let is_plausible = offset.unsigned_abs() <= MAX_NUMBERING_OFFSET || !text.contains(char::is_alphabetic);
        is_plausible.then(|| format!("{:?} {offset} {:?}", &runs[..at], &runs[at + 1..]))
    });
    counting.take(8).chain([text.to_owned()]).collect()
}
