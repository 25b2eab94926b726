//! Reads a text line by line into blocks. It builds no syntax tree, so it takes any size, and text that is not Markdown.

use std::ops::Range;

use lore_engine::page::{BLANK, Fences};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Part {
    Heading(usize),
    Paragraph,
    /// It is indented by this many bytes.
    Item(usize),
    TableHeader,
    Row,
    /// With its fences.
    Fenced,
}

pub(super) fn is_blank(c: char) -> bool {
    c.is_whitespace() || c == BLANK
}

/// The blocks of `text` from `start` on. Each ends with its last visible character.
pub(super) fn of_markdown(text: &str, mut start: usize) -> Vec<(Part, Range<usize>)> {
    let (mut blocks, mut fences) = (Vec::<(Part, Range<usize>)>::new(), Fences::default());
    let mut follows_blank = true;
    for line in text[start..].split_inclusive('\n') {
        let span = start..start + line.trim_end_matches(is_blank).len();
        start += line.len();
        let (words, was_in_code) = (line.trim_matches(is_blank), fences.is_open());
        let is_code = (was_in_code || words.contains("``") || words.contains("~~")) && fences.is_code(line);
        if words.is_empty() {
            follows_blank = true;
            continue;
        }
        let (indent, is_apart) =
            (line.len() - line.trim_start_matches([' ', '\t']).len(), std::mem::take(&mut follows_blank));
        let above = blocks.last().map(|(part, _)| *part);
        let open = above.filter(|part| !is_apart && matches!(part, Part::Paragraph | Part::Item(_)));
        let is_in_item = matches!(above, Some(Part::Item(outer)) if indent > outer + 1);
        let last_line =
            || blocks.last().and_then(|(_, span)| text[span.clone()].rsplit('\n').next()).unwrap_or_default();
        let new = if is_code {
            let goes_on =
                was_in_code && fences_go_on(above, line) || is_in_item || (open.is_some() && words.starts_with('>'));
            (!goes_on).then_some(if words.starts_with('>') { Part::Paragraph } else { Part::Fenced })
        } else if let Some(level) = heading_level(words).filter(|_| indent < 4) {
            Some(Part::Heading(level))
        } else if matches!(above, Some(Part::Heading(_)))
            && !is_apart
            && is_open_tag(&text[blocks[blocks.len() - 1].1.clone()])
        {
            None
        } else if open == Some(Part::Paragraph) && is_table_rule(words) && last_line().contains('|') {
            let length = last_line().len();
            let Some((_, paragraph)) = blocks.pop() else { continue };
            if length < paragraph.len() {
                blocks.push((Part::Paragraph, paragraph.start..paragraph.end - length - 1));
            }
            blocks.push((Part::TableHeader, paragraph.end - length..span.end));
            continue;
        } else if is_rule(words) {
            match blocks.last_mut() {
                Some((part, title))
                    if open == Some(Part::Paragraph) && title.len() <= 200 && !text[title.clone()].contains('\n') =>
                {
                    *part = Part::Heading(if words.starts_with('=') { 1 } else { 2 })
                }
                _ => {}
            }
            follows_blank = true;
            continue;
        } else if matches!(above, Some(Part::TableHeader | Part::Row)) && !is_apart && words.contains('|') {
            Some(Part::Row)
        } else if is_item(words) {
            Some(Part::Item(indent))
        } else {
            (open.is_none() && !is_in_item).then_some(Part::Paragraph)
        };
        match (new, blocks.last_mut()) {
            (None, Some((_, last))) => last.end = span.end,
            (new, _) => blocks.push((new.unwrap_or(Part::Paragraph), span)),
        }
    }
    blocks.retain(|(part, span)| *part == Part::Fenced || !only_points(*part, &text[span.clone()]));
    let pages = |(_, span): &(Part, Range<usize>)| {
        text[span.clone()].lines().map(page_after_leader).collect::<Option<Vec<_>>>()
    };
    let runs = blocks.chunk_by(|a, b| pages(a).is_some() && pages(b).is_some());
    let is_contents = |run: &&[(Part, Range<usize>)]| {
        let pages: Vec<u32> = run.iter().filter_map(pages).flatten().collect();
        pages.len() >= 3 && pages.is_sorted()
    };
    runs.filter(|run| !is_contents(run)).flatten().cloned().collect()
}

/// The number in such a line as `Tides ........ 12`.
fn page_after_leader(line: &str) -> Option<u32> {
    let before = line.trim_end().trim_end_matches(|c: char| c.is_ascii_digit());
    line[before.len()..].trim_end().parse().ok().filter(|_| before.trim_end().ends_with("...."))
}

/// A fence inside a quote ends with the quote, and the next line may open another.
fn fences_go_on(above: Option<Part>, line: &str) -> bool {
    above != Some(Part::Paragraph) || line.trim_start().starts_with('>')
}

/// The first line is the header. A line break between quotation marks is part of its row.
pub(super) fn of_rows(text: &str) -> Vec<(Part, Range<usize>)> {
    let (mut rows, mut start, mut is_quoted) = (Vec::<(Part, Range<usize>)>::new(), 0, false);
    for line in text.split_inclusive('\n') {
        let end = start + line.trim_end_matches(is_blank).len();
        let part = if rows.is_empty() { Part::TableHeader } else { Part::Row };
        match rows.last_mut() {
            _ if end == start => {}
            // A stray quotation mark must not take in the rest of the file.
            Some((_, row)) if is_quoted && row.len() < super::MAX_BYTES => row.end = end,
            _ => {
                is_quoted = false;
                rows.push((part, start..end));
            }
        }
        is_quoted ^= line.matches('"').count() % 2 == 1;
        start += line.len();
    }
    rows
}

fn heading_level(line: &str) -> Option<usize> {
    match line.as_bytes() {
        [b'<', b'h' | b'H', level @ b'1'..=b'6', b' ' | b'>', ..] => Some(usize::from(level - b'0')),
        bytes => {
            let level = bytes.iter().take_while(|byte| **byte == b'#').count();
            ((1..=6).contains(&level) && matches!(bytes.get(level), Some(b' ' | b'\t'))).then_some(level)
        }
    }
}

fn is_open_tag(heading: &str) -> bool {
    heading.starts_with('<') && heading.len() < 400 && !heading.to_ascii_lowercase().contains("</h")
}

fn is_rule(line: &str) -> bool {
    line.len() >= 3 && ['-', '=', '*', '_'].iter().any(|mark| line.chars().all(|c| c == *mark || c == ' '))
}

fn is_table_rule(line: &str) -> bool {
    line.chars().all(|c| "|-: ".contains(c)) && line.contains('|') && line.contains('-')
}

/// Such as `- `, `1. `, `(a) `, `（三）` or `二、`.
fn is_item(line: &str) -> bool {
    let is_number = |c: char| c.is_ascii_digit() || "一二三四五六七八九十".contains(c);
    if let Some(rest) = line.strip_prefix(['(', '（']) {
        let after = rest.trim_start_matches(|c: char| is_number(c) || c.is_ascii_lowercase());
        return (1..=9).contains(&(rest.len() - after.len())) && after.starts_with([')', '）']);
    }
    let after = line.trim_start_matches(is_number);
    let marks: &[&str] =
        if after.len() == line.len() { &["- ", "* ", "+ ", "• "] } else { &[". ", ") ", "、", "．"] };
    marks.iter().any(|mark| after.starts_with(mark))
}

/// An entry of a table of contents, a link's definition, or a lone tag says nothing itself.
fn only_points(part: Part, block: &str) -> bool {
    let block = block.trim_matches(is_blank);
    let entry =
        if matches!(part, Part::Item(_)) { block.split_once(' ').map_or("", |(_, entry)| entry.trim()) } else { block };
    let is_anchor =
        (entry.starts_with('[') && entry.ends_with(')') && entry.matches("](").count() == 1 && entry.contains("](#"))
            || (entry.starts_with("[[#") && entry.ends_with("]]"));
    let is_address = |target: &str| {
        target.contains("://")
            || target.starts_with(['#', '<', '.'])
            || target.contains(".md")
            || target.contains(".htm")
    };
    let is_definition = |line: &str| {
        line.starts_with('[')
            && !line.starts_with("[^")
            && line.split_once("]: ").is_some_and(|(_, target)| is_address(target) && !target.trim().contains(' '))
    };
    let is_tag = |line: &str| {
        line.starts_with('<')
            && line.find('>') == Some(line.len() - 1)
            && !line.contains("://")
            && (line.contains('=') || !line.trim_end_matches(" />").contains(' '))
    };
    (is_anchor && !matches!(part, Part::Heading(_))) || block.lines().all(|line| is_definition(line) || is_tag(line))
}

/// The top-level items of source code, each with the comments above it. Very short ones stay together.
pub(super) fn of_code(text: &str) -> Vec<Range<usize>> {
    const SHORT_BYTES: usize = 80;
    let (mut items, mut start, mut is_apart) = (Vec::<Range<usize>>::new(), 0, false);
    for line in text.split_inclusive('\n') {
        let opens_one =
            is_apart && !line.starts_with(|c: char| is_blank(c) || "})]".contains(c)) && line.trim_end() != "end";
        match items
            .last_mut()
            .filter(|item| !opens_one || item.len() < SHORT_BYTES && text[(*item).clone()].trim().lines().count() < 2)
        {
            Some(item) => item.end = start + line.len(),
            None => items.push(start..start + line.len()),
        }
        (start, is_apart) = (start + line.len(), line.trim().is_empty() || line.trim_end() == "}");
    }
    items
}

/// The first line of an item that is no comment and no attribute.
pub(super) fn signature_of(text: &str, item: &Range<usize>) -> Range<usize> {
    const MAX_BYTES: usize = 160;
    let lines = text[item.clone()].split_inclusive('\n');
    let start =
        item.start + lines.take_while(|line| !line.starts_with(char::is_alphabetic)).map(str::len).sum::<usize>();
    let line = text[start..item.end].lines().next().unwrap_or_default();
    start..start + line.floor_char_boundary(MAX_BYTES)
}
