//! Reads plain text and source code as runs of lines between blank ones.

use std::ops::Range;

use lore_engine::text::{as_paragraph, escape_markdown, names, one_line};

use super::{Form, KeyPassage, Outline, Section, sentences};

const MAX_PASSAGE_BYTES: usize = 700;
/// A very long text is sampled evenly, in about this many places.
const MAX_CANDIDATES: usize = 2000;

pub(super) fn read(text: &str, extension: &str) -> Outline {
    let is_prose = names::is_prose(extension) || (extension.is_empty() && reads_as_prose(text));
    let stride = text.len() / MAX_CANDIDATES;
    let (mut passages, mut next) = (Vec::new(), 0);
    for span in runs(text).filter(|span| !text[span.clone()].trim().is_empty()) {
        if span.start >= next || stride < MAX_PASSAGE_BYTES || span.end >= text.trim_end().len() {
            next = span.start + stride;
            passages.push(if is_prose {
                prose(span.clone(), &text[span])
            } else {
                KeyPassage::code(span.clone(), &text[span], extension)
            });
        }
    }
    passages.retain(|passage| !passage.words.is_empty());
    // A short first line that stands alone, and is no sentence, is a title.
    let is_title = |first: &KeyPassage| {
        let line = &text[first.span.clone()];
        first.form == Form::Prose
            && line.chars().count() <= 80
            && !line.contains('\n')
            && !line.ends_with(['.', ',', ':', '。', '，', '：', '!', '！'])
    };
    let title = (passages.len() > 1 && is_title(&passages[0]))
        .then(|| passages.remove(0).words.trim_start_matches(['#', ' ']).to_owned());
    Outline { title, sections: vec![Section { passages, ..Section::default() }], ..Outline::default() }
}

/// `README` and `LICENSE` have sentences; `Dockerfile` and `Makefile` do not.
fn reads_as_prose(text: &str) -> bool {
    let sample = &text[..text.floor_char_boundary(4000)];
    !sample.starts_with("#!") && sentences::ends(&format!("{sample} ")).count() * 400 >= sample.len()
}

/// Paragraphs, with long ones cut into several at the end of a sentence or a line.
fn runs(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let blank = &text[start..text.len() - text[start..].trim_start().len()];
        start += blank.rfind('\n').map_or(if blank.len() > 80 { blank.len() } else { 0 }, |at| at + 1);
        let window = &text[start..text.floor_char_boundary(start + MAX_PASSAGE_BYTES + 4)];
        let lines = window.split_inclusive('\n').take_while(|line| !line.trim().is_empty());
        let paragraph = &window[..lines.map(str::len).sum()];
        let at_line_end = paragraph[..paragraph.floor_char_boundary(MAX_PASSAGE_BYTES)].rfind('\n');
        let has_sentences = sentences::ends(paragraph).next().is_some();
        let length = match at_line_end.filter(|_| paragraph.len() > MAX_PASSAGE_BYTES && !has_sentences) {
            Some(at) => at,
            None => sentences::fitting(paragraph, MAX_PASSAGE_BYTES, |_| true),
        };
        let span = start..start + paragraph[..length].trim_end().len();
        start += if length == 0 { window.len() } else { length };
        (!window.is_empty()).then_some(span)
    })
}

pub(super) fn prose(span: Range<usize>, text: &str) -> KeyPassage {
    let lines: Vec<String> = text.lines().map(|line| as_paragraph(&escape_markdown(line))).collect();
    KeyPassage { form: Form::Prose, span, shown: lines.join("\n"), words: one_line(text) }
}
