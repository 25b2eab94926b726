//! Says each thing once. A block and the lines that it quotes become one passage.

use std::ops::Range;

use lore_engine::text::one_line;

use crate::Passage;

/// `passages` are in order, best first.
pub(crate) fn without_repeats(passages: Vec<Passage>) -> Vec<Passage> {
    let mut kept: Vec<(String, Passage)> = Vec::new();
    for passage in passages {
        let words = one_line(&passage.text());
        let is_repeated = |(known_words, known): &(String, Passage)| {
            overlap(known, &passage) || (*known_words == words && says_the_same(known, &passage))
        };
        let Some(place) = kept.iter().position(is_repeated) else {
            kept.push((words, passage));
            continue;
        };
        unite(&mut kept[place].1, passage);
        // It may have grown over others.
        while let Some(later) = (place + 1..kept.len()).find(|later| overlap(&kept[place].1, &kept[*later].1)) {
            let (_, other) = kept.remove(later);
            unite(&mut kept[place].1, other);
        }
    }
    kept.into_iter().map(|(_, passage)| passage).collect()
}

/// Their bytes, if both are the very words of one snapshot.
fn spans<'a>(a: &'a Passage, b: &'a Passage) -> Option<(&'a Range<usize>, &'a Range<usize>)> {
    let (a, b) = a.lines.as_ref().zip(b.lines.as_ref())?;
    let is_one_text = (&a.capture.source, &a.capture.snapshot) == (&b.capture.source, &b.capture.snapshot);
    a.span.as_ref().zip(b.span.as_ref()).filter(|_| is_one_text)
}

fn overlap(a: &Passage, b: &Passage) -> bool {
    spans(a, b).is_some_and(|(a, b)| a.start < b.end && b.start < a.end)
}

/// A few equal words, such as "The default is 5.", say different things under different headings.
fn says_the_same(a: &Passage, b: &Passage) -> bool {
    const ENOUGH_BYTES: usize = 80;
    a.heading == b.heading || a.body.len() >= ENOUGH_BYTES
}

/// The better one keeps its rank. It takes the source's own passage, and the page that shows them.
fn unite(known: &mut Passage, other: Passage) {
    if !overlap(known, &other) {
        // Of two files with the same words, the older may be a copy that was left behind.
        if other.time > known.time && other.is_of_source() && known.is_of_source() && !other.is_replaced {
            *known =
                Passage { score: known.score, coverage: known.coverage, stands_alone: known.stands_alone, ..other };
        }
        return;
    }
    let (score, coverage, stands_alone) =
        (known.score, known.coverage.max(other.coverage), known.stands_alone || other.stands_alone);
    let is_the_same = known.body.trim() == other.body.trim();
    // A source's own passages never overlap, so taking those loses no words.
    let takes_other = known.documents.is_none() && (other.documents.is_some() || other.body.len() > known.body.len());
    let (fuller, lesser) = if takes_other { (other, known.clone()) } else { (known.clone(), other) };
    *known = Passage { score, coverage, stands_alone, review: fuller.review.or(lesser.review), ..fuller };
    if is_the_same && known.page.is_none() && lesser.page.is_some() {
        // A fact has no title of its own, and takes its page's.
        if known.heading.is_empty() {
            known.heading = lesser.heading;
        }
        (known.origin, known.page, known.unseen) = (lesser.origin, lesser.page, lesser.unseen);
    }
}
