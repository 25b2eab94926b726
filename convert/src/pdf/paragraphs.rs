//! Joins a document's lines into paragraphs and headings, as Markdown.

use std::collections::BTreeMap;

use lore_base::text::{as_paragraph, escape_markdown, one_line};

use super::lines::{Line, is_wide};
use super::order::is_right_to_left;
use crate::Converted;
use crate::markdown::table_row;

const SENTENCE_ENDS: [char; 10] = ['.', '!', '?', ':', ';', '。', '！', '？', '：', '；'];
const BULLETS: [char; 5] = ['•', '◦', '▪', '‣', '\u{f0b7}'];

/// What most of the document's text looks like.
struct Body {
    font: String,
    size: f32,
    /// From one line to the next.
    pitch: f32,
}

/// A paragraph's lines, each with its page.
type Paragraph<'a> = Vec<(usize, &'a Line)>;

fn commonest<K: Ord + Default>(weighted: impl Iterator<Item = (K, usize)>) -> K {
    let mut totals = BTreeMap::new();
    weighted.for_each(|(key, weight)| *totals.entry(key).or_insert(0) += weight);
    totals.into_iter().max_by_key(|(_, total)| *total).map(|(key, _)| key).unwrap_or_default()
}

pub(super) fn write(mut pages: Vec<Vec<Line>>) -> Converted {
    super::furniture::remove(&mut pages);
    let lines = || pages.iter().flatten();
    let steps = lines().zip(lines().skip(1)).filter(|(above, below)| above.y > below.y);
    let body = Body {
        font: commonest(lines().flat_map(|line| line.fonts.clone())),
        size: commonest(lines().map(|line| ((line.size * 10.0).round() as i32, line.text.len()))) as f32 / 10.0,
        pitch: commonest(steps.map(|(above, below)| ((above.y - below.y).round() as i32, above.text.len()))) as f32,
    };
    let mut paragraphs: Vec<Paragraph> = Vec::new();
    for (page, line) in pages.iter().enumerate().flat_map(|(page, lines)| lines.iter().map(move |line| (page, line))) {
        match paragraphs.last_mut() {
            Some(paragraph) if paragraph.last().is_some_and(|(_, above)| body.runs_on(above, line)) => {
                paragraph.push((page, line))
            }
            _ => paragraphs.push(vec![(page, line)]),
        }
    }

    let mut levels: Vec<Option<usize>> =
        paragraphs.iter().enumerate().map(|(n, paragraph)| body.heading_level(paragraph, n == 0)).collect();
    // Headings with nothing between them are a table of contents, and the first heading after it.
    levels.chunk_by_mut(|a, b| a.is_some() && b.is_some()).filter(|run| run.len() > 4).for_each(|run| {
        let last = run.len() - 1;
        run[1..last].fill(None);
    });
    let (mut converted, mut line_number) = (Converted::default(), 1);
    for (paragraph, level) in paragraphs.iter().zip(levels) {
        if let [(_, Line { cells, .. }), ..] = &paragraph[..]
            && !cells.is_empty()
        {
            for (row, (page, line)) in paragraph.iter().enumerate() {
                converted.pages.resize(page + 1, line_number);
                let rule = if row == 0 { "|---".repeat(cells.len()) + "|\n" } else { String::new() };
                line_number += 1 + u32::from(row == 0);
                converted.text.extend([&*table_row(&line.cells, cells.len()), "\n", &rule]);
            }
        }
        // A paragraph that runs over a page's end gets a new line there, so that each line has one page.
        for on_page in paragraph.chunk_by(|(a, _), (b, _)| a == b).filter(|lines| lines[0].1.cells.is_empty()) {
            converted.pages.resize(on_page[0].0 + 1, line_number);
            let text = escape_markdown(&unwrapped(on_page));
            converted.text += &match (level, text.strip_prefix(BULLETS)) {
                (Some(level), _) => format!("{} {text}\n", "#".repeat(level)),
                (None, Some(item)) => format!("- {}\n", item.trim_start()),
                (None, None) => as_paragraph(&text) + "\n",
            };
            line_number += 1;
        }
        converted.text.push('\n');
        line_number += 1;
    }
    converted.pages.resize(pages.len(), line_number);
    converted
}

impl Body {
    fn stands_out(&self, line: &Line) -> bool {
        line.size > 1.08 * self.size
            || (line.size > 0.95 * self.size && line.fonts.iter().all(|(font, _)| *font != self.font))
    }

    fn runs_on(&self, above: &Line, below: &Line) -> bool {
        if !(above.cells.is_empty() && below.cells.is_empty()) {
            return above.cells.len() == below.cells.len() && above.y - below.y < 8.0 * above.size;
        }
        let (step, ends_sentence) = (above.y - below.y, above.text.trim_end().ends_with(SENTENCE_ENDS));
        let goes_left = above.text.trim_start().starts_with(is_right_to_left);
        let room = if goes_left { above.left - above.margins.0 } else { above.margins.1 - above.right };
        let is_full = room < if ends_sentence { 2.0 } else { 8.0 } * above.size;
        let is_large = above.size > 1.2 * self.size;
        let is_alike = (above.size - below.size).abs() < 0.06 * above.size
            && (above.is_bold == below.is_bold || !self.stands_out(above));
        let is_next = match step > 0.0 {
            true => {
                step < 1.3 * self.pitch.min(2.5 * self.size).max(above.size) * (above.size / self.size).max(1.0)
                    && !(ends_sentence && below.left - below.margins.0 > 0.8 * above.size)
            }
            // The top of the next column or page.
            false => !ends_sentence && !self.stands_out(below),
        };
        is_alike && is_next && (is_full || is_large) && !below.text.trim_start().starts_with(BULLETS)
    }

    fn heading_level(&self, paragraph: &Paragraph, is_first: bool) -> Option<usize> {
        let (text, first) = (unwrapped(paragraph), paragraph[0].1);
        let (length, letters) = (text.chars().count(), text.chars().filter(|c| c.is_alphabetic()).count());
        let is_large = first.size > 1.4 * self.size || (is_first && first.size > 1.08 * self.size);
        let is_name = letters >= 2
            && letters * 3 >= length * 2
            && length <= 150
            && !text.ends_with(SENTENCE_ENDS)
            && (is_large || first.is_bold || !text.contains([',', '，']));
        let number =
            text.split(' ').next().filter(|word| word.starts_with(|c: char| c.is_ascii_digit())).unwrap_or_default();
        let is_marked = is_large
            || first.is_bold
            || !number.is_empty()
            || text.starts_with(is_wide)
            || first.size > 1.08 * self.size;
        let fits =
            paragraph.len() <= if is_large { 3 } else { 2 } && paragraph.iter().all(|(_, line)| self.stands_out(line));
        (is_name && is_marked && fits).then(|| {
            if is_first && is_large { 1 } else { 2 + number.trim_end_matches('.').matches('.').count().min(3) }
        })
    }
}

fn unwrapped(lines: &[(usize, &Line)]) -> String {
    let mut text = String::new();
    for next in lines.iter().map(|(_, line)| line.text.trim()) {
        let is_hyphenated = text.strip_suffix(['-', '\u{ad}']).is_some_and(|word| word.ends_with(char::is_alphabetic));
        if is_hyphenated && next.starts_with(char::is_lowercase) {
            text.pop();
        } else if !(is_hyphenated || text.ends_with(is_wide) || next.starts_with(is_wide)) {
            text.push(' ');
        }
        text += next;
    }
    one_line(&text)
}
