//! Holds each run of text against the glyphs that the page really draws.
//!
//! pdf_oxide runs cells together that one operator draws, puts a point between two figures that stand close, and turns
//! Arabic's lam-alef round.

use pdf_oxide::geometry::Rect;
use pdf_oxide::layout::{TextChar, TextSpan};

use super::lines::is_wide;

/// In sizes of the type.
pub(super) const LEAST_SPACE: f32 = 0.15;
const LAM: char = '\u{644}';
const ALEFS: [char; 4] = ['\u{622}', '\u{623}', '\u{625}', '\u{627}'];

/// `glyphs` are from the top down, and then from the left.
pub(super) fn true_runs(mut span: TextSpan, glyphs: &[TextChar]) -> Vec<TextSpan> {
    let (left, right, slack) = (span.bbox.x, span.bbox.x + span.bbox.width, 0.1 * span.font_size);
    let line = &glyphs[glyphs.partition_point(|glyph| glyph.bbox.y > span.bbox.y + slack)..];
    let mut own: Vec<&TextChar> = line[..line.partition_point(|glyph| glyph.bbox.y > span.bbox.y - slack)]
        .iter()
        .filter(|glyph| (left - slack..right).contains(&glyph.origin_x))
        .collect();
    own.sort_by(|a, b| a.origin_x.total_cmp(&b.origin_x));
    // Letters that are only set loosely, as in TeX's listings, get spaces between them.
    let (letters, shown) =
        (span.text.split_whitespace().flat_map(str::chars).count(), |at: &usize| own[*at].char != ' ');
    let after = (0..own.len()).filter(shown).take(letters).last().and_then(|last| own.get(last + 1));
    if after.is_some_and(|after| after.char == ' ' && after.advance_width < LEAST_SPACE * span.font_size) {
        span.text.truncate(span.text.trim_end().len());
    }
    own.retain(|glyph| !glyph.char.is_whitespace());
    if span.text.contains(LAM) {
        span.text = with_ligatures_mended(&span.text, &own, glyphs).unwrap_or(span.text);
    }
    cut_at_gaps(&span, &own).unwrap_or_else(|| vec![span])
}

/// `None` if its text is not those glyphs. Another run's glyph may stand in a hole of this one.
fn cut_at_gaps(span: &TextSpan, glyphs: &[&TextChar]) -> Option<Vec<TextSpan>> {
    let has_no_point = glyphs.iter().all(|glyph| glyph.char != '.')
        && span.text.chars().all(|c| c.is_ascii_digit() || ". ".contains(c));
    let blank = TextSpan { text: String::new(), char_widths: Vec::new(), char_x_offsets: Vec::new(), ..span.clone() };
    let (mut runs, mut glyphs, mut is_spaced) = (Vec::<TextSpan>::new(), glyphs.iter(), false);
    for c in span.text.chars().filter(|c| !(has_no_point && *c == '.')) {
        if c.is_whitespace() {
            is_spaced = true;
            continue;
        }
        let (before, glyph) = (glyphs.len(), glyphs.find(|glyph| glyph.char == c)?);
        let (widest_gap, space) = match std::mem::take(&mut is_spaced) {
            true if span.is_monospace => (f32::INFINITY, " "),
            true => (0.9, " "),
            false => (if is_wide(c) { 1.2 } else { 0.39 }, ""),
        };
        let goes_on = |run: &&mut TextSpan| {
            before == glyphs.len() + 1 && glyph.origin_x - run.bbox.x - run.bbox.width < widest_gap * span.font_size
        };
        match runs.last_mut().filter(goes_on) {
            Some(run) => run.text.push_str(space),
            None => runs.push(TextSpan { bbox: Rect { x: glyph.origin_x, ..span.bbox }, ..blank.clone() }),
        }
        let run = runs.last_mut()?;
        run.text.push(c);
        run.bbox.width = glyph.origin_x + glyph.advance_width - run.bbox.x;
    }
    // A space at an end may be all that parts two words.
    runs.first_mut()?.text.insert_str(0, if span.text.starts_with(' ') { " " } else { "" });
    runs.last_mut()?.text.push_str(if is_spaced { " " } else { "" });
    Some(runs)
}

/// The two letters of one glyph share its width evenly, so neither is as wide as it is elsewhere on the page.
fn with_ligatures_mended(text: &str, glyphs: &[&TextChar], page: &[TextChar]) -> Option<String> {
    let is_arabic = |c: char| matches!(c, '\u{621}'..='\u{64a}');
    let (mut letters, drawn) =
        (Vec::from_iter(text.chars()), Vec::from_iter(glyphs.iter().rev().filter(|glyph| is_arabic(glyph.char))));
    let places: Vec<usize> = (0..letters.len()).filter(|at| is_arabic(letters[*at])).collect();
    if !places.iter().map(|at| letters[*at]).eq(drawn.iter().map(|glyph| glyph.char)) {
        return None;
    }
    let are_alike = |a: &TextChar, b: &TextChar| (a.advance_width - b.advance_width).abs() < 1e-3;
    let stands_alone = |alef: &TextChar| {
        page.windows(2).any(|pair| pair[0].char != LAM && pair[1].char == alef.char && are_alike(&pair[1], alef))
    };
    for (pair, places) in drawn.windows(2).zip(places.windows(2)) {
        if ALEFS.contains(&pair[0].char) && pair[1].char == LAM && are_alike(pair[0], pair[1]) && !stands_alone(pair[0])
        {
            letters.swap(places[0], places[1]);
        }
    }
    Some(letters.into_iter().collect())
}
