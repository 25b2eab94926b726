//! Joins a page's runs of text into lines, in the order that they are read.

use std::ops::Range;

use lore_base::text::is_cjk;
use pdf_oxide::layout::TextSpan;

use super::glyphs::LEAST_SPACE;
use crate::is_power;

/// Positions are in points, with `y` rising up the page.
#[derive(Clone)]
pub(super) struct Line {
    pub text: String,
    pub left: f32,
    pub right: f32,
    pub y: f32,
    pub size: f32,
    /// The font of each run, with how many characters it has.
    pub fonts: Vec<(String, usize)>,
    pub is_bold: bool,
    /// Where most lines of its column start, and where the long ones end.
    pub margins: (f32, f32),
    /// Empty unless it is a row of a table.
    pub cells: Vec<String>,
    /// Gaps that may be between two cells: where each is in the text, and on the page.
    pub seams: Vec<(usize, Range<f32>)>,
}

impl Line {
    pub(super) fn of(span: TextSpan) -> Self {
        // Ligatures would hide `fi` from a search. The standard fonts keep a bullet at DEL.
        let glyphs = [("ﬀ", "ff"), ("ﬁ", "fi"), ("ﬂ", "fl"), ("ﬃ", "ffi"), ("ﬄ", "ffl"), ("\u{7f}", "•")];
        let text = glyphs.iter().fold(span.text, |text, (joined, apart)| text.replace(joined, apart));
        let (left, right, y) = (span.bbox.x, span.bbox.x + span.bbox.width, span.bbox.y);
        let fonts = vec![(span.font_name, text.chars().count())];
        Self {
            text,
            left,
            right,
            y,
            size: span.font_size,
            fonts,
            is_bold: span.font_weight.is_bold(),
            margins: (left, right),
            cells: Vec::new(),
            seams: Vec::new(),
        }
    }

    fn continues_with(&self, next: &Self, widest_gap: f32) -> bool {
        let size = self.size.max(next.size);
        self.cells.is_empty()
            && next.cells.is_empty()
            && (self.y - next.y).abs() < 0.6 * size
            && next.left >= self.left
            && next.left - self.right < widest_gap * size
    }

    fn extend(&mut self, next: Self) {
        let space = if self.text.ends_with(is_wide) || next.text.starts_with(is_wide) { 0.6 } else { LEAST_SPACE };
        // The lower part of a fraction starts back under the upper one.
        let is_under = self.right - next.left > 0.5 * next.size
            && next.text.starts_with(char::is_alphanumeric)
            && self.text.ends_with(char::is_alphanumeric);
        if next.left - self.right > space * self.size || is_under {
            self.text.push(' ');
        }
        let are_figures = self.text.trim_end().ends_with(char::is_numeric) && next.text.starts_with(char::is_numeric);
        if next.left - self.right > if are_figures { 0.35 } else { 0.6 } * self.size {
            self.seams.push((self.text.len(), self.right..next.left));
        }
        // pdf_oxide moves a superscript down to the baseline, so only its size tells.
        let is_raised = !is_under && next.size < 0.9 * self.size && next.y >= self.y;
        if is_raised && is_power(&self.text, &next.text) {
            self.text.push('^');
        }
        // Neither a superscript nor a bullet is the line's size.
        if (next.size > self.size && next.text.len() > self.text.len()) || !self.text.contains(char::is_alphanumeric) {
            (self.size, self.y) = (next.size, next.y);
        }
        self.text += &next.text;
        self.right = self.right.max(next.right);
        self.is_bold &= next.is_bold;
        self.fonts.extend(next.fonts);
    }
}

/// Whether `c` belongs to a script that puts no spaces between words, or is its punctuation.
pub(super) fn is_wide(c: char) -> bool {
    (is_cjk(c) && !matches!(c, '\u{ac00}'..='\u{d7af}'))
        || matches!(c, '\u{3000}'..='\u{303f}' | '\u{ff00}'..='\u{ffef}')
}

fn joined(pieces: impl IntoIterator<Item = Line>, widest_gap: f32) -> Vec<Line> {
    let mut lines: Vec<Line> = Vec::new();
    for piece in pieces {
        match lines.last_mut() {
            Some(line) if line.continues_with(&piece, widest_gap) => line.extend(piece),
            _ => lines.push(piece),
        }
    }
    lines
}

/// Programs mostly draw text in reading order. The exception is two columns drawn row by row.
pub(super) fn of(pieces: Vec<Line>) -> Vec<Line> {
    let mut pieces = joined(pieces, 1.2);
    let gutter = gutter(&pieces);
    let side = |line: &Line| {
        gutter.and_then(|gutter| (line.left >= gutter || line.right <= gutter).then_some(line.left >= gutter))
    };
    if gutter.is_some() {
        // A line across both columns, such as a title, ends the columns above it and starts new ones.
        let across: Vec<f32> = pieces.iter().filter(|line| side(line).is_none()).map(|line| line.y).collect();
        pieces.sort_by_cached_key(|line| {
            (across.iter().filter(|y| **y > line.y + line.size / 2.0).count(), side(line).map_or(2, u8::from))
        });
    }
    let mut columns: Vec<Vec<Line>> = Vec::new();
    for piece in pieces {
        match columns.last_mut() {
            Some(column) if side(&column[0]) == side(&piece) => column.push(piece),
            _ => columns.push(vec![piece]),
        }
    }
    let mut lines: Vec<Line> =
        columns.into_iter().flat_map(|column| joined(super::tables::gather(column), f32::INFINITY)).collect();
    let stays_in_its_column =
        |above: &Line, below: &Line| side(above) == side(below) && !(below.y > above.y && below.left > above.right);
    lines.chunk_by_mut(stays_in_its_column).for_each(set_margins);
    lines
}

fn set_margins(column: &mut [Line]) {
    let fifth = |edge: fn(&Line) -> f32, which: usize| {
        let mut edges: Vec<f32> = column.iter().map(edge).collect();
        edges.sort_by(f32::total_cmp);
        edges[edges.len() * which / 5]
    };
    let margins = (fifth(|line| line.left, 1), fifth(|line| line.right, 4));
    column.iter_mut().for_each(|line| line.margins = margins);
}

/// Where the gap between two columns of running text is, if there is one.
fn gutter(lines: &[Line]) -> Option<f32> {
    let left = lines.iter().map(|line| line.left).reduce(f32::min)?;
    let width = lines.iter().map(|line| line.right).reduce(f32::max)? - left;
    let long = || lines.iter().filter(|line| line.right - line.left > width / 4.0);
    let crossing = |at: f32| lines.iter().filter(|line| line.left < at && at < line.right).count();
    let at = (40u8..=60)
        .map(|percent| (percent.abs_diff(50), left + width * f32::from(percent) / 100.0))
        .min_by_key(|(off, at)| (crossing(*at), *off))?
        .1;
    let first: Vec<&Line> = long().filter(|line| line.right <= at).collect();
    let second: Vec<&Line> = long().filter(|line| line.left >= at).collect();
    let (before, after) = (first.len(), second.len());
    // The cells of a table stand well apart, and end no sentence.
    let gap =
        second.iter().map(|line| line.left).reduce(f32::min)? - first.iter().map(|line| line.right).reduce(f32::max)?;
    let opens_cells = |lines: &[&Line]| {
        10 * lines.iter().filter(|line| line.text.starts_with(char::is_uppercase)).count() > 9 * lines.len()
    };
    let is_table = opens_cells(&first)
        || gap > width / 8.0 && !first.iter().any(|line| line.text.contains(['.', ',', '。', '，']));
    let has_a_middle_column =
        2 * long().filter(|line| line.left < at && at < line.right && line.right - line.left < width / 2.5).count()
            > before;
    (before.min(after) >= 5 && crossing(at) < before + after && !is_table && !has_a_middle_column).then_some(at)
}
