//! A passage as every reply gives it.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use lore_convert::Format;
use lore_engine::events::Capture;
use lore_engine::text::Locator;
use lore_engine::{Result, SnapshotId, SourceId, Timestamp, VaultLog};
use lore_retrieval::{Finder, Measure, OnPage, Passage, Ranking, Room};
use serde::Serialize;

use crate::add::following::{self, Reach};
use crate::add::sightings::{Absence, Sightings};
use crate::collect::{is_gone, original_path};
use crate::reply::json_name;
use crate::vault::Snapshot;

#[derive(Serialize)]
pub struct PassageReply {
    pub text: String,
    pub heading: String,
    #[serde(flatten)]
    pub place: FilePlace,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source_id: Option<SourceId>,
    /// The page that shows it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    pub date: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    /// `replaced`, why it is flagged for review, or `missing`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<String>,
    /// The question's words as the text spells them, for a front end to mark.
    #[serde(skip)]
    pub matched: BTreeSet<String>,
    #[serde(skip)]
    pub(crate) standing: Option<Standing>,
}

/// Where a passage stands in the vault, for a front end that opens it there.
#[derive(Clone)]
pub(crate) struct Standing {
    pub page: Option<OnPage>,
    pub lines: Option<(SourceId, SnapshotId, Locator)>,
    /// Its words are those very lines.
    pub is_of_source: bool,
    pub time: Timestamp,
}

impl From<&Passage> for Standing {
    fn from(passage: &Passage) -> Self {
        let lines = passage.lines.as_ref();
        Self {
            page: passage.page.clone(),
            lines: lines.map(|it| (it.capture.source.clone(), it.capture.snapshot.clone(), it.locator)),
            is_of_source: passage.is_of_source(),
            time: passage.time,
        }
    }
}

/// Lines of a source's file or, where there is no source, of a page.
#[derive(Clone, Serialize)]
pub struct FilePlace {
    pub file: String,
    pub locator: String,
    /// Of a document that has pages.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub page: Option<usize>,
    /// Where it is in a document, such as `slide 3` or `sheet Costs, row 7`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub anchor: Option<String>,
    /// The file on this device and the first line, if an editor can open it there.
    #[serde(skip)]
    pub on_disk: Option<(PathBuf, usize)>,
}

/// Names the files that passages are in. It remembers each, since many passages share one.
pub(crate) struct Namer<'a> {
    vault: &'a Snapshot<'a>,
    finder: &'a Finder<'a>,
    files: RefCell<HashMap<SourceId, (String, Option<PathBuf>)>>,
    followed: OnceCell<Vec<Reach>>,
    sightings: OnceCell<Sightings>,
}

impl<'a> Namer<'a> {
    pub(crate) fn new(vault: &'a Snapshot<'a>, finder: &'a Finder<'a>) -> Self {
        Self { vault, finder, files: RefCell::default(), followed: OnceCell::new(), sightings: OnceCell::new() }
    }

    /// What a source is called now, and where this device has it.
    fn file_of(&self, capture: &Capture) -> Result<(String, Option<PathBuf>)> {
        if let Some(known) = self.files.borrow().get(&capture.source) {
            return Ok(known.clone());
        }
        let mut path = original_path(&capture.kind, &capture.uri);
        // Only a file that has left its place can be bound to another, and most need no look at the device's log.
        if path.as_ref().is_some_and(|path| dunce::canonicalize(path).ok().as_ref() != Some(path)) {
            path = self.vault.device()?.binding(&capture.source)?.map(|bound| bound.input.into()).or(path);
        }
        let uri = path.as_ref().and_then(|path| url::Url::from_file_path(path).ok());
        let name = match uri.map(|uri| self.finder.short_path(uri.as_str())).transpose()?.flatten() {
            Some(name) => name,
            None if capture.kind == Capture::FACT => "(text)".into(),
            None => capture.uri.clone(),
        };
        self.files.borrow_mut().insert(capture.source.clone(), (name.clone(), path.clone()));
        Ok((name, path))
    }

    pub(crate) fn lines_of(&self, capture: &Capture, locator: Locator) -> Result<FilePlace> {
        let (file, path) = self.file_of(capture)?;
        // The lines of a converted document, or of a folder, are not those of any file.
        let has_those_lines = capture.kind == "file"
            && capture.media_type != Capture::CONVERSATION
            && Format::with_media_type(&capture.media_type).is_none_or(Format::keeps_lines);
        let on_disk = path.filter(|path| has_those_lines && path.is_file()).map(|path| (path, locator.first));
        Ok(FilePlace {
            file,
            locator: locator.to_string(),
            page: capture.page_of(locator.first),
            anchor: anchor_of(&self.vault.log, capture, locator)?,
            on_disk,
        })
    }

    pub(crate) fn place_of(&self, passage: &Passage) -> Result<FilePlace> {
        let on_page = passage.page.as_ref().map(|page| FilePlace {
            file: page.path.clone(),
            locator: page.locator.to_string(),
            page: None,
            anchor: None,
            on_disk: Some((self.vault.disk.path(&page.path), page.locator.first)),
        });
        match (&passage.lines, on_page) {
            (Some(lines), on_page) => {
                let place = self.lines_of(&lines.capture, lines.locator)?;
                Ok(FilePlace { on_disk: place.on_disk.or(on_page.and_then(|page| page.on_disk)), ..place })
            }
            (None, Some(on_page)) => Ok(on_page),
            (None, None) => Err(lore_engine::Error::internal("a passage stands nowhere")),
        }
    }

    pub(crate) fn state_of(&self, passage: &Passage) -> Result<Option<String>> {
        if let Some(state) = passage.is_replaced.then(|| "replaced".into()).or(passage.review.map(json_name)) {
            return Ok(Some(state));
        }
        let Some(file) = passage
            .lines
            .as_ref()
            .map(|lines| &lines.capture)
            .filter(|capture| capture.kind == "file" && capture.media_type != Capture::CONVERSATION)
        else {
            return Ok(None);
        };
        let Some(path) = self.file_of(file)?.1.filter(|path| is_gone(path)) else { return Ok(None) };
        let sightings = self.sightings.get_or_init(|| Sightings::read(&self.vault.disk));
        let is_missing = self.followed()?.iter().any(|reach| reach.has_lost(&path))
            && sightings.absence(self.vault, &file.source, &path)? == Absence::Deleted;
        Ok(is_missing.then(|| "missing".into()))
    }

    fn followed(&self) -> Result<&[Reach]> {
        if let Some(known) = self.followed.get() {
            return Ok(known);
        }
        let reaches = following::reaches(self.vault)?;
        Ok(self.followed.get_or_init(|| reaches))
    }

    fn without_words(&self, passage: &Passage) -> Result<PassageReply> {
        let of_source =
            passage.lines.as_ref().map(|lines| self.vault.log.project_of(&lines.capture.source)).transpose()?;
        Ok(PassageReply {
            text: String::new(),
            heading: passage.heading.clone(),
            place: self.place_of(passage)?,
            source_id: passage.lines.as_ref().map(|lines| lines.capture.source.clone()),
            path: passage.page.as_ref().map(|page| page.path.clone()),
            date: passage.time.date(),
            project: of_source.flatten().or_else(|| passage.page.as_ref()?.project.clone()),
            state: self.state_of(passage)?,
            matched: BTreeSet::new(),
            standing: None,
        })
    }

    pub(crate) fn reply(&self, ranking: &Ranking, passage: &Passage) -> Result<PassageReply> {
        Ok(PassageReply {
            text: passage.text(),
            matched: ranking.words_matched(passage),
            standing: Some(passage.into()),
            ..self.without_words(passage)?
        })
    }
}

pub(crate) fn anchor_of(log: &VaultLog, capture: &Capture, lines: Locator) -> Result<Option<String>> {
    let text = capture.text.filter(|_| capture.has_anchors_in_text()).map(|text| log.text(text)).transpose()?;
    let [first, last] = [lines.first, lines.last].map(|line| capture.anchor_of(line, text.as_deref()));
    Ok(first.zip(last).map(|(first, last)| match last.rsplit_once(' ') {
        _ if first == last => first,
        Some((unit, number)) if first.starts_with(unit) => format!("{first} to {number}"),
        _ => format!("{first} to {last}"),
    }))
}

impl Measure for Namer<'_> {
    fn frame(&self, passage: &Passage) -> Result<usize> {
        Ok(json_bytes(&self.without_words(passage)?) + ",".len())
    }

    fn text(&self, text: &str) -> usize {
        json_bytes(text) - r#""""#.len()
    }
}

/// `bytes` are left of a reply of `whole` bytes, two thirds of which are kept for the passages' words.
pub(super) fn room_in(whole: usize, bytes: usize) -> Room {
    Room { bytes, for_frames: (whole * 3 / 10).saturating_sub(whole - bytes) }
}

pub(crate) fn json_bytes(value: &(impl Serialize + ?Sized)) -> usize {
    serde_json::to_vec(value).map_or(usize::MAX, |json| json.len())
}

/// `{"ok":true,"data":…,"notices":…}`, the line's end, and a byte in case a `true` turns false.
pub(super) fn envelope_bytes(vault: &Snapshot) -> usize {
    33 + vault.context.notice_bytes()
}

/// How many passages to read for a budget. Few replies can hold more.
pub(super) fn enough_for(budget: usize) -> usize {
    (budget / 120).clamp(8, 2000)
}
