//! Puts a page's runs of text in the order that they are read, where that is not the order that they were drawn in.

use pdf_oxide::PdfDocument;
use pdf_oxide::extractors::SpanMergingConfig;
use pdf_oxide::layout::TextSpan;

use super::lines::Line;

/// A run that was drawn late is looked for among so many before it.
const MAX_DELAY: usize = 64;

pub(super) fn pieces_of(document: &PdfDocument, page: usize) -> Vec<Line> {
    let mut spans = document.extract_spans(page).unwrap_or_default();
    if spans.iter().any(|span| span.text.contains(is_right_to_left)) {
        // pdf_oxide would join the runs from the left, whichever way they are read. No gap is within these limits.
        let unjoined = SpanMergingConfig {
            merge_tm_tj_runs: false,
            severe_overlap_threshold_pt: f32::MAX,
            column_boundary_threshold_pt: f32::MIN,
            ..SpanMergingConfig::default()
        };
        spans = document.extract_spans_with_config(page, unjoined).unwrap_or(spans);
    }
    spans.retain(|span| !span.text.trim().is_empty());
    spans.sort_by_key(|span| span.sequence);
    in_reading_order(with_holes_filled(spans).into_iter().map(Line::of).collect())
}

/// LibreOffice draws a sign that the font lacks, such as a minus, after the words around it.
fn with_holes_filled(spans: Vec<TextSpan>) -> Vec<TextSpan> {
    let mut placed: Vec<TextSpan> = Vec::new();
    for span in spans {
        let (left, right, slack) = (span.bbox.x, span.bbox.x + span.bbox.width, 0.2 * span.font_size);
        let is_beside = |other: &&TextSpan| (other.bbox.y - span.bbox.y).abs() < slack;
        let line = placed.len() - placed.iter().rev().take(MAX_DELAY).take_while(is_beside).count();
        let next = (line..placed.len()).find(|at| placed[*at].bbox.x + placed[*at].bbox.width > left + slack);
        let place = next.and_then(|at| {
            if placed[at].bbox.x > right - slack {
                return Some(at);
            }
            let rest = split_around(&mut placed[at], left + slack, right - slack)?;
            placed.insert(at + 1, rest);
            Some(at + 1)
        });
        placed.insert(place.unwrap_or(placed.len()), span);
    }
    placed
}

/// If `span` shows nothing from `left` to `right`, it ends there, and the rest of it is returned.
fn split_around(span: &mut TextSpan, left: f32, right: f32) -> Option<TextSpan> {
    let glyphs: Vec<_> = span.text.char_indices().zip(span.char_x_offsets.iter().zip(&span.char_widths)).collect();
    let shown = || glyphs.iter().enumerate().filter(|(_, ((_, c), _))| !c.is_whitespace());
    let (first, ((byte, _), (start, _))) = shown().find(|(_, (_, (x, _)))| **x > left)?;
    let (_, (_, (last, width))) = shown().take_while(|(at, _)| *at < first).last()?;
    let (byte, start, end) = (*byte, **start, **last + **width);
    if glyphs.len() != span.text.chars().count() || start < right || **last + **width / 2.0 > left {
        return None;
    }
    let mut rest = TextSpan { text: span.text.split_off(byte), ..span.clone() };
    (rest.char_x_offsets, rest.char_widths) = (span.char_x_offsets.split_off(first), span.char_widths.split_off(first));
    (rest.bbox.x, rest.bbox.width) = (start, span.bbox.x + span.bbox.width - start);
    span.text.truncate(span.text.trim_end().len());
    span.bbox.width = end.min(left) - span.bbox.x;
    Some(rest)
}

pub(super) fn is_right_to_left(c: char) -> bool {
    matches!(c, '\u{590}'..='\u{8ff}' | '\u{fb1d}'..='\u{fefc}') && c.is_alphabetic()
}

/// Makes one piece of each line that has Hebrew or Arabic. pdf_oxide turns the letters of each run round, and not the runs.
fn in_reading_order(pieces: Vec<Line>) -> Vec<Line> {
    let mut lines = Vec::new();
    for line in pieces.chunk_by(|a, b| (a.y - b.y).abs() < 0.6 * a.size.max(b.size)) {
        let mut line = line.to_vec();
        if !line.iter().any(|piece| piece.text.contains(is_right_to_left)) {
            lines.extend(line);
            continue;
        }
        line.sort_by(|a, b| a.left.total_cmp(&b.left));
        for near in line.chunk_by(|a, b| b.left - a.right < 1.2 * a.size) {
            let letters = |goes_left| {
                near.iter()
                    .flat_map(|piece| piece.text.chars())
                    .filter(|c| c.is_alphabetic() && is_right_to_left(*c) == goes_left)
                    .count()
            };
            let (is_leftward, left, right) =
                (letters(true) >= letters(false), near[0].left, near[near.len() - 1].right);
            let goes_left = |piece: &Line| {
                piece.text.contains(is_right_to_left) || (is_leftward && !piece.text.contains(char::is_alphanumeric))
            };
            let runs = near.chunk_by(|a, b| goes_left(a) == goes_left(b));
            let mut runs: Vec<Vec<&Line>> = runs
                .map(|run| if goes_left(&run[0]) { run.iter().rev().collect() } else { run.iter().collect() })
                .collect();
            if is_leftward {
                runs.reverse();
            }
            let (read, mut text) = (runs.concat(), String::new());
            for (at, piece) in read.iter().enumerate() {
                let gap = at
                    .checked_sub(1)
                    .map_or(0.0, |before| (piece.left - read[before].right).max(read[before].left - piece.right));
                text.extend([if gap > 0.15 * piece.size { " " } else { "" }, &piece.text]);
            }
            lines.push(Line { text, left, right, ..near[0].clone() });
        }
    }
    lines
}
