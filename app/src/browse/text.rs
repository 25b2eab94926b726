//! The lines of a snapshot: a few around a quote, or a part at a time up to its end.

use lore_engine::text::{Locator, shorten};
use lore_engine::{Error, Result, SnapshotId};
use serde::Serialize;

use super::titles::{self, Titled};
use crate::context::Context;
use crate::find::passage::anchor_of;
use crate::find::sources::text_of;
use crate::vault::Snapshot;

const LINES_AROUND: usize = 2;
const MAX_QUOTED_LINES: usize = 40;
const MAX_QUOTED_CHARS: usize = 2000;
const PART_LINES: usize = 500;
/// A part that is opened at a citation starts this far above it.
const LINES_ABOVE: usize = 100;
/// A part ends with the line that takes it past this.
const PART_BYTES: usize = 1 << 20;

pub struct TextRequest<'a> {
    pub source: &'a str,
    /// The latest, if none is named.
    pub snapshot: Option<&'a str>,
    pub locator: Option<&'a str>,
    pub extent: Extent,
}

pub enum Extent {
    Quote,
    /// From this line, or else from above the locator.
    Part(Option<usize>),
}

#[derive(Serialize)]
pub struct TextView {
    source: Titled,
    snapshot: SnapshotId,
    is_latest: bool,
    captured_at: String,
    /// Each line's number, its text, and whether the locator names it.
    lines: Vec<(usize, String, bool)>,
    total: usize,
    /// Where the part before this one starts.
    earlier: Option<usize>,
    /// Where the locator is in the original, such as `page 3`.
    anchor: Option<String>,
    /// The lines at which a page, a slide or the like starts, each with its name.
    starts: Vec<(usize, String)>,
}

pub fn text(context: &Context, request: &TextRequest) -> Result<TextView> {
    let vault = Snapshot::open(context)?;
    let (log, source) = (&vault.log, vault.log.find_source(request.source)?);
    let capture = request.snapshot.map_or(Ok(source.latest()), |snapshot| source.find_snapshot(snapshot))?;
    let text = text_of(log, capture)?;
    let all = Vec::from_iter(text.lines());
    let quoted = request.locator.map(Locator::parse).transpose();
    let quoted = quoted.map_err(|cause| Error::invalid(cause, "Give one such as line:1-2"))?;
    let Locator { first, last } = quoted.unwrap_or(Locator { first: 1, last: 1 });
    let (from, count) = match request.extent {
        Extent::Quote => {
            let from = first.saturating_sub(LINES_AROUND).max(1);
            (from, (last.saturating_add(LINES_AROUND + 1) - from).min(MAX_QUOTED_LINES))
        }
        Extent::Part(from) => {
            let above = || first - fitting(all.iter().take(first - 1).rev().take(LINES_ABOVE), PART_BYTES / 2);
            let from = from.unwrap_or_else(above).clamp(1, all.len().max(1));
            (from, fitting(all.iter().skip(from - 1).take(PART_LINES), PART_BYTES) + 1)
        }
    };
    let shown = |line: &str| match request.extent {
        Extent::Quote if line.chars().nth(MAX_QUOTED_CHARS).is_some() => shorten(line, MAX_QUOTED_CHARS),
        _ => line.into(),
    };
    let numbered = (1..).zip(&all).skip(from - 1).take(count.min(PART_LINES));
    let lines: Vec<_> =
        numbered.map(|(at, line)| (at, shown(line), quoted.is_some() && (first..=last).contains(&at))).collect();
    let starts =
        capture.pages.iter().map(|line| *line as usize).filter(|line| (from..from + lines.len()).contains(line));
    let earlier = fitting(all.iter().take(from - 1).rev().take(PART_LINES), PART_BYTES).max(1);
    Ok(TextView {
        source: titles::of_source(log, &source)?,
        snapshot: capture.snapshot.clone(),
        is_latest: capture.snapshot == source.latest().snapshot,
        captured_at: capture.at.to_string(),
        total: all.len(),
        earlier: (from > 1).then(|| from - earlier),
        anchor: quoted.map(|quoted| anchor_of(log, capture, quoted)).transpose()?.flatten(),
        starts: starts.filter_map(|line| Some((line, capture.anchor_of(line, None)?))).collect(),
        lines,
    })
}

/// How many of `lines` fit in `room` bytes.
fn fitting<'a>(lines: impl Iterator<Item = &'a &'a str>, room: usize) -> usize {
    lines.scan(room, |left, line| left.checked_sub(line.len()).map(|rest| *left = rest)).count()
}
