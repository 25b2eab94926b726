//! Puts a page's runs of text in the order that they are read, where that is not the order that they were drawn in.

use pdf_oxide::PdfDocument;
use pdf_oxide::extractors::SpanMergingConfig;
use pdf_oxide::layout::TextSpan;

use super::glyphs::{LEAST_SPACE, true_runs};
use super::lines::Line;

/// A run that was drawn late is looked for among so many before it.
const MAX_DELAY: usize = 64;

/// The pieces of the page's text, and those that are set sideways, such as a stamp in the margin.
pub(super) fn pieces_of(document: &PdfDocument, page: usize) -> [Vec<Line>; 2] {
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
    let is_turned = |span: &TextSpan| span.rotation_degrees.abs() > 20.0 && span.page_rotation_applied == 0;
    let (turned, upright): (Vec<_>, Vec<_>) = spans.into_iter().partition(is_turned);
    let glyphs = document.extract_chars(page).unwrap_or_default();
    let upright = with_holes_filled(upright.into_iter().flat_map(|span| true_runs(span, &glyphs)).collect());
    [in_reading_order(upright.into_iter().map(Line::of).collect()), sideways(turned)]
}

/// One piece for each line, whose place across the page says little.
fn sideways(spans: Vec<TextSpan>) -> Vec<Line> {
    let line = |runs: &[TextSpan]| {
        let text = runs.iter().map(|run| run.text.trim()).collect::<Vec<_>>().join(" ");
        Line { text, size: 0.0, y: 0.0, ..Line::of(runs[0].clone()) }
    };
    spans.chunk_by(|a, b| (a.bbox.x - b.bbox.x).abs() < 0.5 * a.font_size).map(line).collect()
}

/// LibreOffice draws a sign that the font lacks, such as a minus, after the words around it.
fn with_holes_filled(spans: Vec<TextSpan>) -> Vec<TextSpan> {
    let mut placed: Vec<TextSpan> = Vec::new();
    for span in spans {
        let (left, right, slack) = (span.bbox.x, span.bbox.x + span.bbox.width, 0.2 * span.font_size);
        let is_beside = |other: &&TextSpan| (other.bbox.y - span.bbox.y).abs() < slack;
        let line = placed.len() - placed.iter().rev().take(MAX_DELAY).take_while(is_beside).count();
        let next = (line..placed.len()).find(|at| placed[*at].bbox.x + placed[*at].bbox.width > left + slack);
        placed.insert(next.filter(|at| placed[*at].bbox.x > right - slack).unwrap_or(placed.len()), span);
    }
    placed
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
                text.extend([if gap > LEAST_SPACE * piece.size { " " } else { "" }, &piece.text]);
            }
            lines.push(Line { text, left, right, ..near[0].clone() });
        }
    }
    lines
}
