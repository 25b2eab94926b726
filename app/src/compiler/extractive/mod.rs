//! The built-in compiler. It needs no model, because it only quotes: key passages, definitions and mentions.

mod choose;
mod markdown;
mod plain;
mod sentences;
mod subjects;

use std::ops::Range;

use lore_decide::compile::{Change, ChangeAction, Citation, Concept, LoreBlock};
use lore_engine::events::Link;
use lore_engine::page::{BLANK, without_hidden};
use lore_engine::text::{
    Lines, Locator, as_paragraph, escape_markdown, names, one_line, shorten, without_colour_codes,
};
use lore_engine::{PageType, SnapshotId, secrets};

pub(crate) use self::subjects::{Notes, plan};

/// A syntax tree takes many times its text, so a larger file is read as plain text.
const MAX_MARKDOWN_BYTES: usize = 2 << 20;
const MAX_OUTLINE_ENTRIES: usize = 60;
/// On a page with more quotes than this, those that lie within so many lines share a footnote. The log has the very
/// bytes of each.
const MAX_OWN_FOOTNOTES: usize = 8;
const FOOTNOTE_LINES: usize = 24;
const MAX_TITLE_CHARS: usize = 150;

/// A source, read as sections of passages.
#[derive(Default)]
struct Outline {
    title: Option<String>,
    description: Option<String>,
    tags: Vec<String>,
    categories: Vec<String>,
    aliases: Vec<String>,
    links: Vec<Link>,
    /// The first is the text above any heading.
    sections: Vec<Section>,
}

#[derive(Default)]
struct Section {
    /// On one line, as Markdown.
    heading: String,
    level: u8,
    passages: Vec<KeyPassage>,
}

#[derive(Clone)]
struct KeyPassage {
    form: Form,
    /// The bytes of the source that it quotes.
    span: Range<usize>,
    /// Those bytes as safe Markdown.
    shown: String,
    /// Its words alone.
    words: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Prose,
    List,
    Table,
    Code,
}

/// What a source's page will hold.
pub(crate) struct Digest {
    pub title: String,
    description: Option<String>,
    tags: Vec<String>,
    aliases: Vec<String>,
    blocks: Vec<DigestBlock>,
    /// To other files, as its author wrote them.
    pub links: Vec<Link>,
    pub notes: Notes,
}

enum DigestBlock {
    Own(String),
    Quoted { passage: KeyPassage, quote: String, lines: Locator },
}

/// `form` is the extension that says how to read `text`, and `pages` are the lines at which its pages start.
/// Returns `None` if the text is blank.
pub(crate) fn digest(file_name: &str, form: &str, text: &str, pages: &[u32]) -> Option<Digest> {
    let is_markdown = ["md", "markdown", "mdx"].contains(&form);
    // Comments and encoded data are read as spaces, so that none is quoted and every offset stays.
    let (written, shown) = (text, without_hidden(text, is_markdown));
    let visible_bytes = shown.len() - shown.matches(BLANK).count();
    let text = &*if *shown == *written { shown } else { shown.replace(BLANK, " ").into() };
    let mut reading =
        if is_markdown && visible_bytes <= MAX_MARKDOWN_BYTES { markdown::read(text) } else { plain::read(text, form) };
    if reading.sections.iter().all(|section| section.passages.is_empty()) {
        // Only headings, front matter or markup: quote what there is.
        reading.sections.splice(..1, plain::read(text, "txt").sections);
    }
    // With --allow-sensitive a source may hold a secret, but its page must not.
    let is_safe = |text: &str| secrets::refuse(text, "", "").is_ok();
    for section in &mut reading.sections {
        // A quote is of the source as it is written, so a passage with a hidden part cannot be one.
        section.passages.retain(|KeyPassage { span, shown, .. }| {
            written.get(span.clone()) == Some(&text[span.clone()]) && is_safe(&text[span.clone()]) && is_safe(shown)
        });
        for KeyPassage { shown, words, .. } in &mut section.passages {
            (*shown, *words) = (without_colour_codes(shown), without_colour_codes(words));
        }
    }
    reading.sections.retain(|section| is_safe(&section.heading));

    let chosen = choose::choose(&reading.sections);
    // A paper opens with its authors, and a law with its date. The first real sentence says more.
    let is_sentence = |passage: &&KeyPassage| {
        passage.form == Form::Prose && passage.words.ends_with(['.', '。', ':', '：', '!', '?'])
    };
    let lead = chosen.iter().flatten().take(5).find(is_sentence).or(chosen.iter().flatten().next())?;
    let fallback = without_prose_extension(file_name);
    let title = [reading.title.as_deref().unwrap_or_default(), fallback, "Untitled"]
        .map(one_line)
        .into_iter()
        .find(|title| !title.is_empty() && is_safe(title))?;
    let summary = (lead.form == Form::Prose).then(|| lead.words[..sentences::first_end(&lead.words)].to_owned());
    // A short lead-in, such as "For example:", says nothing of the source.
    let summary = summary.and_then(|sentence| match sentence.strip_suffix([':', '：']) {
        Some(lead_in) => (lead_in.len() >= 40).then(|| lead_in.to_owned()),
        None => Some(sentence),
    });
    let description =
        reading.description.take().filter(|text| is_safe(text)).or(summary).map(|text| shorten(&one_line(&text), 240));
    let title = shorten(&title, MAX_TITLE_CHARS);
    let mut blocks = lay_out(&title, &reading.sections, chosen, text);
    share_footnotes(&mut blocks, pages);
    for labels in [&mut reading.tags, &mut reading.categories, &mut reading.aliases] {
        labels.retain(|label| label.len() <= 100 && !label.is_empty() && one_line(label) == *label && is_safe(label));
        let mut seen = std::collections::HashSet::new();
        labels.retain(|label| seen.insert(label.clone()));
        labels.truncate(30);
    }
    let notes = Notes::take(&title, &reading, text);
    let Outline { tags, aliases, mut links, .. } = reading;
    links.retain(|link| is_safe(&link.target));
    Some(Digest {
        title,
        description: description.filter(|text| !text.is_empty()),
        tags,
        aliases,
        blocks,
        links,
        notes,
    })
}

pub(crate) fn without_prose_extension(name: &str) -> &str {
    name.rsplit_once('.')
        .filter(|(stem, extension)| !stem.is_empty() && names::is_prose(extension))
        .map_or(name, |(stem, _)| stem)
}

fn lay_out(title: &str, sections: &[Section], chosen: Vec<Vec<KeyPassage>>, text: &str) -> Vec<DigestBlock> {
    let lines = Lines::of(text);
    let quoted = |passage: KeyPassage| DigestBlock::Quoted {
        quote: text[passage.span.clone()].into(),
        lines: lines.locate(passage.span.clone()),
        passage,
    };
    // A final `#` would be taken for the heading's closing mark.
    let heading = |marks: &str, text: &str| {
        DigestBlock::Own(format!(
            "{marks} {}",
            text.strip_suffix(" #").map_or(text.into(), |rest| format!("{rest} \\#"))
        ))
    };
    let mut blocks = vec![heading("#", &escape_markdown(title))];
    let mut parts = sections.iter().zip(chosen).peekable();
    blocks.extend(
        parts.next_if(|(section, _)| section.heading.is_empty()).into_iter().flat_map(|(_, lead)| lead).map(quoted),
    );
    if let Some(outline) = outline(sections) {
        blocks.extend([heading("##", "Outline"), DigestBlock::Own(outline)]);
    }
    let mut parts = parts.filter(|(_, passages)| !passages.is_empty()).peekable();
    blocks.extend(parts.peek().map(|_| heading("##", "Key passages")));
    for (section, passages) in parts {
        blocks.push(heading("###", &section.heading));
        blocks.extend(passages.into_iter().map(quoted));
    }
    blocks
}

fn share_footnotes(blocks: &mut [DigestBlock], pages: &[u32]) {
    let mut quoted = Vec::new();
    for block in blocks {
        if let DigestBlock::Quoted { lines, .. } = block {
            quoted.push(lines);
        }
    }
    if quoted.len() <= MAX_OWN_FOOTNOTES {
        return;
    }
    quoted.sort_by_key(|lines| lines.first);
    let mut rest = &mut quoted[..];
    while let Some(first) = rest.first().map(|lines| lines.first) {
        let next_page = pages.iter().map(|start| *start as usize).find(|start| *start > first);
        let end = next_page.unwrap_or(usize::MAX).min(first + FOOTNOTE_LINES);
        let count = rest.iter().take_while(|lines| lines.last < end).count().max(1);
        let (near, after) = rest.split_at_mut(count);
        let last = near.iter().map(|lines| lines.last).max().unwrap_or(first);
        near.iter_mut().for_each(|lines| **lines = Locator { first, last });
        rest = after;
    }
}

/// The headings as a nested list, down to the deepest level that fits.
fn outline(sections: &[Section]) -> Option<String> {
    let headed = || sections.iter().filter(|section| !section.heading.is_empty());
    let fits = |level: &u8| headed().filter(|section| section.level <= *level).count() <= MAX_OUTLINE_ENTRIES;
    let deepest = (1..=6).rev().find(fits).max(headed().map(|section| section.level).min())?;
    let (mut above, mut lines) = (Vec::new(), Vec::new());
    for section in headed().filter(|section| section.level <= deepest).take(MAX_OUTLINE_ENTRIES) {
        above.retain(|level| *level < section.level);
        lines.push(format!("{}- {}", "  ".repeat(above.len()), as_paragraph(&section.heading)));
        above.push(section.level);
    }
    let left_out = headed().count() - lines.len();
    if left_out > 0 {
        lines.push(format!("- and {left_out} more headings"));
    }
    (!lines.is_empty()).then(|| lines.join("\n"))
}

/// An evidence id. It names the snapshot, so that those of a later one never clash with it.
fn evidence_id(snapshot: &SnapshotId, number: usize) -> String {
    format!("{}-{number}", &snapshot[4..8])
}

/// `text` with a citation mark after it.
fn with_mark(text: &str, id: &str) -> String {
    // A mark would join a bare address, and `![` or `\[` would not be one.
    let would_join = text.ends_with(['!', '\\', ']'])
        || text.rsplit(char::is_whitespace).next().is_some_and(|word| word.starts_with("http"));
    format!("{text}{}[^{id}]", if would_join { " " } else { "" })
}

impl Digest {
    /// The `create` of the source's own page.
    pub(crate) fn change(&self, path: &str, snapshot: &SnapshotId) -> Change {
        let (mut body, mut evidence) = (Vec::new(), Vec::<Citation>::new());
        for block in &self.blocks {
            body.push(match block {
                DigestBlock::Own(text) => text.clone(),
                DigestBlock::Quoted { passage, quote, lines } => {
                    let id = evidence_id(snapshot, evidence.len() + 1);
                    let text = passage.cited_as(&id);
                    let (locator, quote) = (Some(lines.to_string()), Some(quote.clone()));
                    evidence.push(Citation { id: Some(id), locator, quote, ..Citation::default() });
                    text
                }
            });
        }
        let concept = Concept {
            page_type: Some(PageType::Source),
            title: Some(self.title.clone()),
            description: self.description.clone(),
            tags: Some(self.tags.clone()),
            aliases: Some(self.aliases.clone()),
            lore: LoreBlock { evidence: Some(evidence), ..LoreBlock::default() },
            body: body.join("\n\n"),
            ..Concept::default()
        };
        Change::new(ChangeAction::Create, path, concept)
    }
}

impl KeyPassage {
    /// Fences `code` with more backticks than it holds in a row.
    fn code(span: Range<usize>, code: &str, language: &str) -> Self {
        let fence = "`".repeat(code.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
        let language: String =
            language.chars().take_while(|c| c.is_ascii_alphanumeric() || "+#-".contains(*c)).take(20).collect();
        let code = code.trim_matches('\n').trim_end().replace('\r', " ");
        Self { form: Form::Code, span, shown: format!("{fence}{language}\n{code}\n{fence}"), words: code }
    }

    fn cited_as(&self, id: &str) -> String {
        let quoted =
            || self.shown.lines().map(|line| format!("> {line}").trim_end().to_owned()).collect::<Vec<_>>().join("\n");
        let last = self.shown.lines().last().unwrap_or_default().trim();
        match self.form {
            Form::Code => format!("{}\n\n[^{id}]", self.shown),
            _ if self.form == Form::Table || last.starts_with("```") || last.starts_with("~~~") => {
                format!("{}\n\n[^{id}]", quoted())
            }
            _ => with_mark(&quoted(), id),
        }
    }
}
