//! Events about sources and the runs that compile them.

use serde::{Deserialize, Serialize};

use super::Action;
pub use crate::text::Part;
use crate::{Hash, RunId, SnapshotId, SourceId, Timestamp};

/// A snapshot of a source. The first one also makes the source, and fixes its kind, URI and title.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Capture {
    pub source: SourceId,
    pub kind: String,
    pub uri: String,
    pub title: String,
    pub snapshot: SnapshotId,
    pub at: Timestamp,
    pub media_type: String,
    pub collector: String,
    pub content_path: String,
    pub content_sha256: String,
    /// The original bytes.
    pub content: Hash,
    /// The UTF-8 text that locators count in, if there is any.
    pub text: Option<Hash>,
    /// The line of `text` on which each page, slide, sheet, cell or minute starts. The media type says which.
    pub pages: Vec<u32>,
}

impl Capture {
    /// The kind of a source that is a person's own words.
    pub const FACT: &str = "text";
    /// The kind of a source that holds only the lines of a file which a fact rests on. It is evidence, and is not searched.
    pub const CITED_LINES: &str = "lines";
    /// The media type of a conversation. Its turns are stored, and the file that they came from is not.
    pub const CONVERSATION: &str = "text/markdown; variant=conversation";

    /// Its title, unless it is a fact that was given none and so is named by its hash.
    pub fn given_title(&self) -> Option<&str> {
        let is_hash =
            self.kind == Self::FACT && self.title.ends_with(self.content_sha256.get(..12).unwrap_or_default());
        (!is_hash).then_some(&self.title)
    }

    /// Whether its text is rows of values under a header.
    pub fn is_delimited(&self) -> bool {
        self.content_path.ends_with(".csv") || self.content_path.ends_with(".tsv")
    }

    /// Whether its source was purged, which leaves only filler of its URI.
    pub fn is_purged(&self) -> bool {
        self.uri.bytes().all(|byte| byte == crate::log::FILLER)
    }

    /// Whether its text is Markdown that a converter wrote.
    pub fn is_converted(&self) -> bool {
        let is_plain = [
            "text/plain",
            "text/markdown",
            "text/csv",
            "application/json",
            "application/yaml",
            "application/octet-stream",
        ];
        !is_plain.iter().any(|plain| self.media_type.starts_with(plain))
    }

    /// What `pages` counts.
    fn unit(&self) -> &'static str {
        let units = [
            ("presentation", "slide"),
            ("sheet", "sheet"),
            ("excel", "sheet"),
            ("ipynb", "cell"),
            ("subrip", "minute"),
        ];
        units.into_iter().find(|(sign, _)| self.media_type.contains(sign)).map_or("page", |(_, unit)| unit)
    }

    fn place_of(&self, line: usize) -> Option<usize> {
        Some(self.pages.partition_point(|first| *first as usize <= line)).filter(|place| *place > 0)
    }

    /// The page, counted from 1, that a line of the text is on.
    pub fn page_of(&self, line: usize) -> Option<usize> {
        self.place_of(line).filter(|_| self.unit() == "page")
    }

    /// Where a line of the text is in the original, such as `slide 3`. With the `text`, a sheet gives its name and
    /// its row, and a recording its very time.
    pub fn anchor_of(&self, line: usize, text: Option<&str>) -> Option<String> {
        let (place, lines) = (self.place_of(line)?, || text.unwrap_or_default().lines());
        let own = || lines().nth(line.checked_sub(1)?);
        let exact = match self.unit() {
            "sheet" => {
                lines().skip(self.pages[place - 1] as usize - 1).find_map(|line| line.strip_prefix("## ")).map(|name| {
                    let row = own()
                        .and_then(|line| line.trim_start_matches("| ").strip_prefix("Row ")?.split([' ', ':']).next());
                    format!(
                        "sheet {}{}",
                        name.replace('\\', ""),
                        row.map_or(String::new(), |row| format!(", row {row}"))
                    )
                })
            }
            "minute" => own()
                .and_then(|line| Some(line.strip_prefix('(')?.split_once(')')?.0.into()))
                .or(Some(format!("minute {}", place - 1))),
            _ => None,
        };
        Some(exact.unwrap_or_else(|| format!("{} {place}", self.unit())))
    }

    /// Whether [`Self::anchor_of`] says more with the text.
    pub fn has_anchors_in_text(&self) -> bool {
        matches!(self.unit(), "sheet" | "minute")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mark {
    Tombstoned,
    Restored,
    Withdrawn,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AppliedRun {
    pub run: RunId,
    pub source: SourceId,
    pub snapshot: SnapshotId,
    /// `None` if the run saw the whole snapshot.
    pub part: Option<Part>,
    pub at: Timestamp,
    /// The withdrawals of the source that came before this run, and so do not take it back.
    pub outlived: Vec<Hash>,
    pub wiki_before: Hash,
    pub wiki_after: Hash,
    pub changes: Vec<AppliedChange>,
    /// The model that `ingest` called for it, if it called one.
    pub model: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AppliedChange {
    pub action: Action,
    pub path: String,
    pub content_sha256: String,
}

/// A record under `raw/` as Lore 0.6 wrote it. It stands in for ours until what that says changes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KeptRecord {
    /// The hash of our rendering of the same record.
    pub rendered: Hash,
    pub text: String,
}
