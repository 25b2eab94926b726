//! The evidence footer: generated from a page's supports, and never one of its blocks.

use std::borrow::Cow;

use super::blocks::Fences;
use super::citations;
use crate::events::{Capture, Evidence};
use crate::text::{Locator, escape_markdown, shorten};
use crate::{SnapshotId, SourceId};

/// Ours, and Lore 0.6's.
const HEADINGS: [&str; 2] = ["## Evidence", "## 证据"];
const URI_START: &str = "lore://source/";

pub fn evidence_uri(source: &SourceId, snapshot: &SnapshotId, locator: &str) -> String {
    format!("{URI_START}{source}/snapshot/{snapshot}#{locator}")
}

impl Evidence {
    pub(crate) fn uri(&self) -> String {
        evidence_uri(&self.source_id, &self.snapshot_id, &self.locator)
    }
}

/// Each item is evidence, its snapshot, and whether the body cites it. Viewers hide a footnote that
/// nothing cites, so those are listed instead.
pub(super) fn render(items: &[(&Evidence, Option<&Capture>, bool)]) -> String {
    let (mut listed, mut cited) = (String::new(), String::new());
    for (evidence, snapshot, is_cited) in items {
        let title = snapshot.map_or(&*evidence.source_id, |snapshot| &snapshot.title);
        let page = snapshot
            .zip(Locator::parse(&evidence.locator).ok())
            .and_then(|(snapshot, lines)| snapshot.anchor_of(lines.first, None));
        let page = page.map_or(String::new(), |page| format!("{page}, "));
        let lines = match Locator::parse(&evidence.locator) {
            Ok(Locator { first, last }) if first == last => format!("line {first}"),
            Ok(Locator { first, last }) => format!("lines {first}-{last}"),
            Err(_) => escape_markdown(&evidence.locator),
        };
        let uri = evidence.uri().replace(|c: char| c.is_whitespace() || "()".contains(c), "-");
        let link = format!("[{}, {page}{lines}]({uri})\n", escape_markdown(&shorten(title, 60)));
        match is_cited {
            true => cited.extend(["[^", &evidence.id, "]: ", &link]),
            false => listed.extend(["- ", &link]),
        }
    }
    let parts = [listed, cited].into_iter().filter(|part| !part.is_empty());
    parts.fold(format!("{}\n", HEADINGS[0]), |footer, part| footer + "\n" + &part)
}

/// `body` with each footer line turned to spaces. People write below the footer, so it may be anywhere.
pub fn blank_out(body: &str) -> Cow<'_, str> {
    if !body.contains(URI_START) {
        return body.into();
    }
    let mut lines: Vec<(&str, bool)> = Vec::new();
    let (mut fences, mut heading) = (Fences::default(), None::<usize>);
    for line in body.split_inclusive('\n') {
        let (is_code, text) = (fences.is_code(line), line.trim_end());
        let is_footer = !is_code
            && match citations::defined(text) {
                Some(label) => is_evidence_link(&text.trim_start()[label.len() + 4..]),
                None => heading.is_some() && text.strip_prefix(['-', '*']).is_some_and(is_evidence_link),
            };
        match heading {
            Some(at) if is_footer => lines[at].1 = true,
            _ if !is_code && HEADINGS.contains(&text) => heading = Some(lines.len()),
            _ if !text.is_empty() => heading = None,
            _ => {}
        }
        lines.push((line, is_footer));
    }
    let blank = |line: &str| line.bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }).collect::<String>();
    lines.into_iter().map(|(line, is_footer)| if is_footer { blank(line) } else { line.to_owned() }).collect()
}

/// Whether `text` is one link to a source and nothing else, so that no words of a person's go with it.
fn is_evidence_link(text: &str) -> bool {
    let Some((label, uri)) = text.trim_start().strip_prefix('[').and_then(|link| link.rsplit_once("](")) else {
        return false;
    };
    !label.replace("\\]", "").contains(']') && uri.starts_with(URI_START) && uri.find([')', ' ']) == Some(uri.len() - 1)
}
