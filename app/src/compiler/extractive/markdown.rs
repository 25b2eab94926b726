//! Reads Markdown as sections of passages, each made safe to stand on another page.

use std::ops::Range;

use lore_engine::page::markdown::nodes::{NodeCodeBlock, NodeValue};
use lore_engine::page::markdown::{self, Arena, Node};
use lore_engine::page::{FrontMatter, links};
use lore_engine::text::{Lines, as_paragraph, escape_markdown, names, one_line, shorten};

use super::{Form, KeyPassage, Outline, Section, plain, sentences};

const MAX_PARAGRAPH_BYTES: usize = 700;
const MAX_LIST_BYTES: usize = 1200;
const MAX_TABLE_BYTES: usize = 3000;
const MAX_CODE_LINES: usize = 14;
const MAX_CODE_CHARS: usize = 900;
/// Tags that only dress text. Anything else in angle brackets may be a word, as in `list<string>`.
const DRESSING: &str = "a b br center code details div em font i img kbd p small span strong sub summary sup u";

struct Reader<'a> {
    body: &'a str,
    lines: Lines,
    /// Where the body starts in the source.
    offset: usize,
}

pub(super) fn read(text: &str) -> Outline {
    let (front, body) = FrontMatter::read(text);
    let front = &*front.with_logseq_properties(body);
    let (reader, arena) = (Reader { body, lines: Lines::of(body), offset: text.len() - body.len() }, Arena::new());
    let (title, description, tags) = (front.string("title"), front.string("description"), front.strings("tags"));
    let categories = ["categories", "category", "topics", "keywords"].iter().flat_map(|key| front.strings(key));
    let (categories, aliases) = (categories.map(|name| one_line(&name)).collect(), front.strings("aliases"));
    let root = markdown::parse(&arena, body);
    let (links, sections) = (links::collect(root, front), vec![Section::default()]);
    let mut reading = Outline { title, description, tags, categories, aliases, links, sections };
    if body.contains(" #") || body.contains("\n#") || body.starts_with('#') {
        reading.tags.extend(root.descendants().flat_map(tags_in));
    }
    let mut may_be_title = true;
    for node in root.children() {
        if let NodeValue::Heading(heading) = &node.data().value {
            let words = markdown::plain_text(node);
            let is_first =
                reading.sections.len() == 1 && (heading.level == 1 || reading.sections[0].passages.is_empty());
            if std::mem::take(&mut may_be_title)
                && is_first
                && (heading.level == 1 || reading.title.as_ref() == Some(&words))
            {
                reading.title.get_or_insert(words);
            } else if !words.is_empty() {
                reading.sections.push(Section {
                    heading: reader.heading(node, &words),
                    level: heading.level,
                    passages: Vec::new(),
                });
            }
        } else if let Some(section) = reading.sections.last_mut() {
            let passages =
                reader.passages(node, 0).into_iter().filter(|passage| passage.words.contains(char::is_alphanumeric));
            section.passages.extend(passages.map(|passage| KeyPassage {
                span: reader.offset + passage.span.start..reader.offset + passage.span.end,
                ..passage
            }));
        }
    }
    // Many notes are little but their properties.
    if reading.sections.iter().flat_map(|section| &section.passages).map(|passage| passage.words.len()).sum::<usize>()
        < 200
        && reader.offset > 0
    {
        reading.sections[0].passages.extend(properties(front, text[..reader.offset].trim_end().len()));
    }
    reading
}

/// The `#tags` of running text. A number or a colour, such as `#12` or `#fa0`, is none.
fn tags_in(node: Node) -> Vec<String> {
    let NodeValue::Text(text) = &node.data().value else { return Vec::new() };
    let is_in_prose = node.parent().is_some_and(|above| matches!(above.data().value, NodeValue::Paragraph));
    let marked =
        text.split(' ').filter_map(|word| word.trim_end_matches(['.', ',', ';', '。', '，']).strip_prefix('#'));
    let is_tag = |tag: &&str| {
        tag.starts_with(char::is_alphabetic)
            && tag.chars().all(|c| c.is_alphanumeric() || "_-/".contains(c))
            && !tag.chars().all(|c| c.is_ascii_hexdigit())
    };
    marked.filter(|_| is_in_prose).filter(is_tag).map(String::from).collect()
}

fn properties(front: &FrontMatter, end: usize) -> Option<KeyPassage> {
    let own = front.values().keys().filter(|key| !["title", "description", "tags", "lore"].contains(&key.as_str()));
    let lines = own.filter_map(|key| {
        let values =
            if front.values()[key].is_array() { front.strings(key) } else { front.string(key).into_iter().collect() };
        let line = format!("{key}: {}", values.join(", ").replace("[[", "").replace("]]", ""));
        (!values.is_empty()).then(|| format!("- {}", as_paragraph(&escape_markdown(&shorten(&line, 200)))))
    });
    let lines: Vec<String> = lines.take(20).collect();
    (!lines.is_empty()).then(|| passage(Form::List, 0..end, lines.join("\n")))
}

fn is_picture(value: &NodeValue) -> bool {
    matches!(value, NodeValue::Image(_)) || matches!(value, NodeValue::WikiLink(link) if link.embed)
}

impl Reader<'_> {
    fn span(&self, node: Node) -> Range<usize> {
        let span = markdown::span(node, self.body, &self.lines);
        span.start..span.start + self.body[span].trim_end().len()
    }

    fn heading(&self, node: Node, words: &str) -> String {
        let inner =
            node.first_child().zip(node.last_child()).map(|(first, last)| self.span(first).start..self.span(last).end);
        let shown = inner.filter(|span| span.len() <= 200).map(|span| one_line(&self.safe(node, span)));
        shown.filter(|shown| !shown.is_empty()).unwrap_or_else(|| escape_markdown(&shorten(words, 120)))
    }

    fn passages(&self, node: Node, depth: usize) -> Vec<KeyPassage> {
        let span = self.span(node);
        let passage = match &node.data().value {
            NodeValue::Paragraph => self.paragraph(node, span),
            NodeValue::List(_) => self.leading_parts(node, Form::List, 1).or_else(|| {
                let first = node.first_child()?.first_child()?;
                self.passages(first, depth + 1).pop()
            }),
            NodeValue::Table(_) => self.leading_parts(node, Form::Table, 2),
            NodeValue::BlockQuote if depth < 3 => {
                return node.children().flat_map(|child| self.passages(child, depth + 1)).collect();
            }
            NodeValue::CodeBlock(code) => self.code(span, code),
            NodeValue::HtmlBlock(html) if span.len() <= MAX_LIST_BYTES => {
                text_of_html(&html.literal).map(|text| plain::prose(span, &text))
            }
            _ => None,
        };
        passage.into_iter().collect()
    }

    fn paragraph(&self, node: Node, mut span: Range<usize>) -> Option<KeyPassage> {
        // Lines such as `::: tip` and `[!NOTE]` frame a paragraph in some dialects, and are no part of it.
        let is_frame = |line: &str| {
            line.trim_start_matches(['>', ' ']).starts_with(":::")
                || (line.starts_with("[!") && !line.starts_with("[!["))
        };
        while is_frame(&self.body[span.clone()]) {
            let rest = self.body[span.clone()].split_once('\n')?.1.trim_start_matches(['>', ' ']);
            span.start = span.end - rest.len();
        }
        let lines = self.body[span.clone()].split_inclusive('\n').take_while(|line| !is_frame(line));
        let text = self.body[span.start..][..lines.map(str::len).sum()].trim_end();
        let inlines: Vec<_> = node
            .children()
            .filter(|child| !matches!(child.data().value, NodeValue::Text(_) | NodeValue::SoftBreak))
            .map(|child| self.span(child))
            .take_while(|inline| inline.start < span.start + MAX_PARAGRAPH_BYTES)
            .collect();
        let length = sentences::fitting(text, MAX_PARAGRAPH_BYTES, |at| {
            inlines.iter().all(|inline| !(inline.start < span.start + at && span.start + at < inline.end))
        });
        // A paragraph of pictures and badges says nothing.
        let is_in_picture = |inner: Node| inner.ancestors().take(4).any(|above| is_picture(&above.data().value));
        let has_words = node.descendants().any(|inner| {
            matches!(&inner.data().value, NodeValue::Text(text) if !text.trim().is_empty()) && !is_in_picture(inner)
                || matches!(inner.data().value, NodeValue::Code(_))
        });
        let span = span.start..span.start + text[..length].trim_end().len();
        let unquoted = self
            .safe(node, span.clone())
            .lines()
            .map(|line| line.trim_start_matches(['>', ' ']).to_owned())
            .collect::<Vec<_>>();
        has_words.then(|| passage(Form::Prose, span, unquoted.join("\n")))
    }

    /// A long block is quoted as far as it fits, and ends in an ellipsis.
    fn code(&self, span: Range<usize>, code: &NodeCodeBlock) -> Option<KeyPassage> {
        let mut room = MAX_CODE_CHARS;
        let fits = |line: &&str| room.checked_sub(line.chars().count()).inspect(|left| room = *left).is_some();
        let lines: Vec<&str> = code.literal.lines().take(MAX_CODE_LINES).take_while(fits).collect();
        if lines.len() == code.literal.lines().count() {
            return Some(KeyPassage::code(span, &code.literal, &code.info));
        }
        let quoted = self.body[span.clone()].split_inclusive('\n').take(lines.len() + usize::from(code.fenced));
        let span = span.start..span.start + quoted.collect::<String>().trim_end().len();
        (!lines.is_empty()).then(|| KeyPassage::code(span, &(lines.join("\n") + "\n…"), &code.info))
    }

    /// As many of a list's items, or a table's rows, as fit. `None` if fewer than `at_least` do.
    fn leading_parts(&self, node: Node, form: Form, at_least: usize) -> Option<KeyPassage> {
        let start = self.span(node).start;
        // Tables are often padded to many times what they say.
        let mut room = if form == Form::Table { MAX_TABLE_BYTES } else { MAX_LIST_BYTES };
        let fits = |part: &Range<usize>| {
            let size = self.body[part.clone()].split_whitespace().map(|word| word.len() + 1).sum();
            room.checked_sub(size).inspect(|left| room = *left).is_some()
        };
        let ends: Vec<usize> =
            node.children().map(|child| self.span(child)).take_while(fits).map(|part| part.end).collect();
        let span = start..*ends.last().filter(|end| ends.len() >= at_least && **end > start)?;
        // The first line starts at the marker, so the others lose what stood before it.
        let margin = start - self.lines.start(node.data().sourcepos.start.line).min(start);
        let shown = self.safe(node, span.clone());
        let outdented = shown.lines().enumerate().filter(|(_, line)| line.trim() != ":::").map(|(n, line)| {
            let before =
                line.bytes().take(if n == 0 { 0 } else { margin }).take_while(|byte| b"> ".contains(byte)).count();
            match (form, n) {
                (Form::Table, 1) => {
                    "|---".repeat(node.first_child().map_or(1, |header| header.children().count())) + "|"
                }
                (Form::Table, _) => one_line(&line[before..]),
                _ => line[before..].to_owned(),
            }
        });
        Some(passage(form, span, outdented.collect::<Vec<_>>().join("\n")))
    }

    /// The text of `span`, without what would break or act on another page: local links, pictures, marks and tags.
    fn safe(&self, node: Node, span: Range<usize>) -> String {
        let mut edits: Vec<(Range<usize>, String)> = Vec::new();
        for inner in node.descendants().take_while(|inner| self.span(inner).start <= span.end) {
            let at = self.span(inner);
            let label = inner
                .first_child()
                .zip(inner.last_child())
                .map(|(first, last)| self.span(first).start..self.span(last).end);
            match &inner.data().value {
                NodeValue::Link(link)
                    if link.reference.is_none()
                        && (link.url.starts_with("https://") || link.url.starts_with("http://")) => {}
                NodeValue::Link(_) => match label.filter(|label| at.start <= label.start && label.end <= at.end) {
                    Some(label) => {
                        edits.extend([at.start..label.start, label.end..at.end].map(|cut| (cut, String::new())))
                    }
                    None => edits.push((at, String::new())),
                },
                // With no label of its own, a link shows its page's name, not its path.
                NodeValue::WikiLink(link) if markdown::plain_text(inner) == link.url => {
                    edits.push((at, escape_markdown(names::stem(&link.url))))
                }
                NodeValue::Image(_) | NodeValue::WikiLink(_) => {
                    edits.push((at, escape_markdown(&markdown::plain_text(inner))))
                }
                NodeValue::FootnoteReference(_)
                | NodeValue::FootnoteDefinition(_)
                | NodeValue::LinkReferenceDefinition(_) => edits.push((at, String::new())),
                NodeValue::HtmlInline(tag) if !is_dressing(tag) => edits.push((at, escape_markdown(tag))),
                NodeValue::HtmlInline(tag) => edits.push((at, if tag.starts_with("<br") { " " } else { "" }.into())),
                NodeValue::HtmlBlock(html) => {
                    edits.push((at, escape_markdown(&text_of_html(&html.literal).unwrap_or_default())))
                }
                NodeValue::Text(_) => {
                    let marks = self.body[at.clone()].match_indices("[^").map(|(found, _)| at.start + found);
                    edits.extend(
                        marks.filter(|mark| !self.body[..*mark].ends_with('\\')).map(|mark| (mark..mark, "\\".into())),
                    );
                }
                _ => {}
            }
        }
        edits.sort_by_key(|(at, _)| at.start);
        let (mut shown, mut done) = (String::new(), span.start);
        for (at, new) in edits {
            if done <= at.start && at.start < span.end {
                shown.extend([&self.body[done..at.start], &new]);
                done = at.end.clamp(at.start, span.end);
            }
        }
        (shown + &self.body[done..span.end]).trim().replace('\r', " ")
    }
}

fn passage(form: Form, span: Range<usize>, shown: String) -> KeyPassage {
    let arena = Arena::new();
    let root = markdown::parse(&arena, &shown);
    let words = markdown::plain_text(root);
    // Edits can join into new markup. If anything live is left, the passage is shown as its words.
    let is_live = |node: Node| match &node.data().value {
        NodeValue::Link(link) => !link.url.starts_with("http"),
        other => matches!(
            other,
            NodeValue::HtmlInline(_) | NodeValue::HtmlBlock(_) | NodeValue::Image(_) | NodeValue::WikiLink(_)
        ),
    };
    if root.descendants().any(is_live) { plain::prose(span, &words) } else { KeyPassage { form, span, shown, words } }
}

fn is_dressing(tag: &str) -> bool {
    let name: String = tag.trim_start_matches(['<', '/']).chars().take_while(char::is_ascii_alphanumeric).collect();
    tag.starts_with("<!--") || DRESSING.split(' ').any(|known| name.eq_ignore_ascii_case(known))
}

/// The words of a small piece of HTML, unless it is a comment or holds code.
fn text_of_html(html: &str) -> Option<String> {
    let lower = html.to_ascii_lowercase();
    if ["<!--", "<script", "<style", "<svg", "<table", "{{"].iter().any(|sign| lower.contains(sign)) {
        return None;
    }
    let outside_tags = html
        .split('<')
        .enumerate()
        .map(|(n, piece)| if n == 0 { piece } else { piece.split_once('>').map_or("", |(_, after)| after) });
    let entities = [
        ("&lt;", "<"),
        ("&gt;", ">"),
        ("&quot;", "\""),
        ("&#x27;", "'"),
        ("&#39;", "'"),
        ("&#x2f;", "/"),
        ("&#x60;", "`"),
        ("&#x3d;", "="),
        ("&nbsp;", " "),
        ("&amp;", "&"),
    ];
    Some(one_line(
        &entities.iter().fold(outside_tags.collect::<String>(), |text, (entity, plain)| text.replace(entity, plain)),
    ))
}
