//! The evidence footer: generated from a page's supports, and never one of its blocks.

use std::borrow::Cow;
use std::ops::Range;

use super::blocks::Fences;
use super::citations;
use crate::events::{Capture, Evidence};
use crate::log::FILLER;
use crate::text::{Locator, escape_markdown, names, shorten};
use crate::{SnapshotId, SourceId, lore_id};

/// Ours, and Lore 0.6's.
const HEADINGS: [&str; 2] = ["## Evidence", "## 证据"];
const URI_START: &str = "lore://source/";
const RAW_START: &str = "raw/sources/";

pub fn evidence_uri(source: &SourceId, snapshot: &SnapshotId, locator: &str) -> String {
    format!("{URI_START}{source}/snapshot/{snapshot}#{locator}")
}

impl Evidence {
    pub(crate) fn uri(&self) -> String {
        evidence_uri(&self.source_id, &self.snapshot_id, &self.locator)
    }
}

/// The way from the page at `path` up to the vault's root.
fn way_up(path: &str) -> String {
    "../".repeat(path.matches('/').count())
}

/// The footer of the page at `path`. Each item is evidence, its snapshot, and whether the body cites it. Viewers hide a
/// footnote that nothing cites, so those are listed instead.
pub(super) fn render(path: &str, items: &[(&Evidence, Option<&Capture>, bool)]) -> String {
    let (mut listed, mut cited) = (String::new(), String::new());
    for (evidence, snapshot, is_cited) in items {
        let link = match (snapshot, Locator::parse(&evidence.locator)) {
            (Some(snapshot), Ok(lines)) => link_to_snapshot(path, snapshot, lines),
            _ => {
                let uri = evidence.uri().replace(|c: char| c.is_whitespace() || "()".contains(c), "-");
                format!("[{}]({uri})", escape_markdown(&format!("{}, {}", evidence.source_id, evidence.locator)))
            }
        };
        match is_cited {
            true => cited.extend(["[^", &evidence.id, "]: ", &link, "\n"]),
            false => listed.extend(["- ", &link, "\n"]),
        }
    }
    let parts = [listed, cited].into_iter().filter(|part| !part.is_empty());
    parts.fold(format!("{}\n", HEADINGS[0]), |footer, part| footer + "\n" + &part)
}

fn link_to_snapshot(path: &str, capture: &Capture, Locator { first, last }: Locator) -> String {
    let Capture { source, snapshot, content_path, .. } = capture;
    let place = capture.anchor_of(first, None).map_or(String::new(), |place| format!("{place}, "));
    let lines = if first == last { format!("line {first}") } else { format!("lines {first}-{last}") };
    // Rendered Markdown has no anchors for lines, and a converted file has other lines than its text.
    let anchor = match capture.page_of(first) {
        Some(page) if content_path.ends_with(".pdf") => format!("#page={page}"),
        _ if names::is_markdown(content_path) || capture.is_converted() || last == 1 => String::new(),
        _ => format!("#L{first}-L{last}"),
    };
    let title =
        capture.given_title().map_or_else(|| format!("Fact of {}", capture.at.date()), |title| shorten(title, 60));
    let (title, up) = (escape_markdown(&title), way_up(path));
    format!("[{title}, {place}{lines}]({up}{RAW_START}{source}/snapshots/{snapshot}/{content_path}{anchor})")
}

/// A line of a footer that is one link to a source and nothing else, so that no words of a person's go with it.
pub(crate) struct FooterLink<'a> {
    /// The label of its footnote, unless it is only listed.
    id: Option<&'a str>,
    pub source: &'a str,
    snapshot: &'a str,
    /// `None` if a purge has masked the label.
    locator: Option<String>,
    /// Where these stand in the text that was read.
    pub label: Range<usize>,
    destination: Range<usize>,
}

impl<'a> FooterLink<'a> {
    /// `link` is a part of `text`.
    fn read(text: &str, id: Option<&'a str>, link: &'a str) -> Option<Self> {
        let (label, destination) = link.trim_start().strip_prefix('[')?.strip_suffix(')')?.rsplit_once("](")?;
        // A formatter may put an address in angle brackets.
        let destination = destination.strip_prefix('<').and_then(|it| it.strip_suffix('>')).unwrap_or(destination);
        if label.replace("\\]", "").contains(']') || destination.contains([')', ' ']) {
            return None;
        }
        let (source, snapshot, locator) = match destination.strip_prefix(URI_START) {
            Some(uri) => {
                let (source, rest) = uri.split_once("/snapshot/").unwrap_or((uri, ""));
                let (snapshot, locator) = rest.split_once('#').unzip();
                (source, snapshot.unwrap_or(rest), locator.map(String::from))
            }
            None => {
                let in_raw = destination.trim_start_matches(['.', '/']).strip_prefix(RAW_START)?;
                let ((source, rest), lines) = (in_raw.split_once("/snapshots/")?, lines_in(label));
                let is_masked = label.bytes().all(|byte| byte == FILLER);
                (source, rest.split_once('/').filter(|_| lines.is_some() || is_masked)?.0, lines)
            }
        };
        let span = |part: &str| {
            let start = part.as_ptr().addr() - text.as_ptr().addr();
            start..start + part.len()
        };
        Some(Self { id, source, snapshot, locator, label: span(label), destination: span(destination) })
    }

    /// It has no hash, which only the log knows.
    fn evidence(&self) -> Option<Evidence> {
        let locator = self.locator.clone()?;
        let unnamed = || lore_id("ev", &[self.source, self.snapshot, &locator])[..11].into();
        let (source_id, snapshot_id) = (SourceId::new(self.source), SnapshotId::new(self.snapshot));
        let id = self.id.map_or_else(unnamed, String::from);
        Some(Evidence { id, source_id, snapshot_id, locator, quote_sha256: String::new() })
    }
}

/// The locator that a label such as `notes.md, lines 3-5` ends in.
fn lines_in(label: &str) -> Option<String> {
    let lines = label.rsplit_once(", line")?.1.trim_start_matches('s').trim();
    let (first, last) = lines.split_once('-').unwrap_or((lines, lines));
    Locator::parse(&format!("line:{first}-{last}")).ok().map(|locator| locator.to_string())
}

/// The links of the footer in `text`, and the span of each of its lines. People write below it, so it may be anywhere.
pub(crate) fn find(text: &str) -> (Vec<FooterLink<'_>>, Vec<Range<usize>>) {
    let (mut links, mut spans) = (Vec::new(), Vec::new());
    if !text.contains(URI_START) && !text.contains(RAW_START) {
        return (links, spans);
    }
    let (mut fences, mut is_under_heading, mut heading, mut start) = (Fences::default(), false, None, 0);
    for line in text.split_inclusive('\n') {
        let (is_code, words, span) = (fences.is_code(line), line.trim_end(), start..start + line.len());
        start = span.end;
        let link = match citations::defined(words) {
            _ if is_code => None,
            Some(id) => FooterLink::read(text, Some(id), &words.trim_start()[id.len() + "[^]:".len()..]),
            None if is_under_heading => {
                words.strip_prefix(['-', '*']).and_then(|link| FooterLink::read(text, None, link))
            }
            None => None,
        };
        if let Some(link) = link {
            links.push(link);
            spans.extend(heading.take().into_iter().chain([span]));
        } else if !words.is_empty() {
            is_under_heading = !is_code && HEADINGS.contains(&words);
            heading = is_under_heading.then_some(span);
        }
    }
    (links, spans)
}

/// The evidence that the footer in `text` lists, with no hashes.
pub fn evidence_in(text: &str) -> Vec<Evidence> {
    find(text).0.iter().filter_map(FooterLink::evidence).collect()
}

/// `body` with each footer line turned to spaces.
pub fn blank_out(body: &str) -> Cow<'_, str> {
    let blank = |span: Range<usize>| {
        (span.clone(), body[span].bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }).collect())
    };
    replaced(body, find(body).1.into_iter().map(blank).collect())
}

/// `text` with its footer's links leading from the page at `path`.
pub fn moved_to<'a>(text: &'a str, path: &str) -> Cow<'a, str> {
    let moved = |FooterLink { destination, .. }: FooterLink| {
        let in_vault = text[destination.clone()].trim_start_matches(['.', '/']);
        in_vault.starts_with(RAW_START).then(|| (destination, way_up(path) + in_vault))
    };
    replaced(text, find(text).0.into_iter().filter_map(moved).collect())
}

/// `text` with its footer's links as `lore://` addresses, for a copy that has no `raw/` beside it.
pub(super) fn with_uris(text: &str) -> Cow<'_, str> {
    let uri = |link: FooterLink| Some((link.destination.clone(), link.evidence()?.uri()));
    replaced(text, find(text).0.into_iter().filter_map(uri).collect())
}

fn replaced(text: &str, edits: Vec<(Range<usize>, String)>) -> Cow<'_, str> {
    if edits.is_empty() {
        return text.into();
    }
    let (mut out, mut done) = (String::with_capacity(text.len()), 0);
    for (span, new) in edits {
        out.extend([&text[done..span.start], &new]);
        done = span.end;
    }
    (out + &text[done..]).into()
}
