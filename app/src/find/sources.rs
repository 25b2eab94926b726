//! Looking at sources.

use std::collections::BTreeSet;

use lore_engine::events::Capture;
use lore_engine::provenance::flags_of;
use lore_engine::state::Source;
use lore_engine::text::{Lines, Locator, Part, counted, is_all, parts, quote_at, shorten};
use lore_engine::{Code, Error, Result, RunId, SnapshotId, SourceId, VaultLog};
use lore_projections::records::{Latest, Manifest, RunRecord, SourceRecord};
use serde::Serialize;

use super::passage::{FilePlace, Namer};
use super::review::ReviewItem;
use crate::add::packet_budget::Budget;
use crate::context::Context;
use crate::vault::Snapshot;

#[derive(Serialize)]
pub struct SourceReply {
    pub source: SourceRecord,
    pub latest: Latest,
    pub withdrawn: bool,
    pub coverage: CompiledShare,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replaced_by: Option<SourceId>,
}

/// How much of the latest snapshot is compiled.
#[derive(Serialize)]
pub struct CompiledShare {
    pub parts: usize,
    pub compiled_parts: usize,
    lines: usize,
    compiled_lines: usize,
    complete: bool,
}

#[derive(Serialize)]
pub struct SourceText {
    source: SourceRecord,
    snapshot_id: SnapshotId,
    withdrawn: bool,
    content: String,
}

#[derive(Serialize)]
pub struct LinesRead {
    pub text: String,
    #[serde(flatten)]
    pub place: FilePlace,
    source_id: SourceId,
    snapshot_id: SnapshotId,
    /// How many the whole text has.
    pub lines: usize,
}

#[derive(Serialize)]
pub struct SourceHistory {
    #[serde(flatten)]
    pub shown: SourceReply,
    pub snapshots: Vec<Manifest>,
    pub compilations: Vec<RunRecord>,
}

#[derive(Serialize)]
pub struct Impact {
    pub source_id: SourceId,
    pub wiki_pages: Vec<FedPage>,
    pub compilation_runs: Vec<RunId>,
}

#[derive(Serialize)]
pub struct FedPage {
    pub path: String,
    pub evidence_ids: Vec<String>,
    /// How many of its blocks the source supports.
    pub blocks: usize,
}

pub fn list(context: &Context) -> Result<Vec<SourceRecord>> {
    Ok(Snapshot::open(context)?.log.sources()?.iter().map(Into::into).collect())
}

fn shown(log: &VaultLog, source: &Source) -> Result<SourceReply> {
    let text = source.latest().text.map(|text| log.text(text)).transpose()?.unwrap_or_default();
    let done = log.compiled_parts(source.id(), &source.latest().snapshot)?;
    let (complete, lines, done) = (is_all(&done), text.lines().count(), Vec::from_iter(done.into_iter().flatten()));
    let parts =
        done.last().map_or_else(|| parts(&text, Budget::DEFAULT.for_text(&text, 0)).len().max(1), |part| part.count);
    // A very long line spans parts, and is compiled only when the last of them is.
    let whole_lines = |part: &Part| {
        part.first_line..part.last_line + usize::from(text.as_bytes().get(part.end_byte - 1) == Some(&b'\n'))
    };
    let (compiled_parts, compiled_lines) = match complete {
        true => (parts, lines),
        false => (
            done.iter().map(|part| part.first_byte).collect::<BTreeSet<_>>().len(),
            done.iter().flat_map(whole_lines).collect::<BTreeSet<_>>().len(),
        ),
    };
    let coverage = CompiledShare { parts, compiled_parts, lines, compiled_lines, complete };
    Ok(SourceReply {
        source: source.into(),
        latest: source.into(),
        withdrawn: source.is_withdrawn(),
        coverage,
        project: log.project_of(source.id())?,
        replaced_by: log.successor_of(source.id())?,
    })
}

pub fn show(context: &Context, id: &str) -> Result<SourceReply> {
    let vault = Snapshot::open(context)?;
    shown(&vault.log, &vault.log.find_source(id)?)
}

/// `given` is a source's id, or a `lore://` citation, which also names a snapshot and lines.
pub fn read_lines(context: &Context, given: &str, lines: Option<&str>) -> Result<LinesRead> {
    let vault = Snapshot::open(context)?;
    let citation = given.trim().trim_matches(['<', '>']).strip_prefix("lore://source/");
    let (place, cited) = citation
        .map_or((given, None), |rest| rest.split_once('#').map_or((rest, None), |(place, lines)| (place, Some(lines))));
    let (id, snapshot) = place
        .split_once("/snapshot/")
        .filter(|_| citation.is_some())
        .map_or((place, None), |(id, snapshot)| (id, Some(snapshot)));
    let source = vault.log.find_source(id)?;
    let capture = snapshot.map_or(Ok(source.latest()), |snapshot| source.find_snapshot(snapshot))?;
    let text = text_of(&vault.log, capture)?;
    let (all, count) = (Lines::of(&text), text.lines().count().max(1));
    let locator =
        lines.or(cited).map_or(Ok(Locator { first: 1, last: count }), |wanted| lines_wanted(wanted, count))?;
    if source.is_withdrawn() {
        context.notice("This source is withdrawn, and no answer draws on it.");
    } else if let Some(successor) = vault.log.successor_of(source.id())? {
        context.notice(format!("This source has been replaced by {successor}."));
    } else if capture.snapshot != source.latest().snapshot {
        context.notice(format!("This is an earlier snapshot. `lore source read {}` gives the latest.", source.id()));
    }
    Ok(LinesRead {
        text: all.span(locator).map_or("", |span| &text[span]).into(),
        place: vault.find(|finder| Namer::new(&vault, finder).lines_of(capture, locator))?,
        source_id: source.id().clone(),
        snapshot_id: capture.snapshot.clone(),
        lines: count,
    })
}

/// `A-B`, `A-`, `A` or a locator. An end past the last of `count` lines is that line.
fn lines_wanted(wanted: &str, count: usize) -> Result<Locator> {
    let range = wanted.trim().trim_start_matches("line:");
    let (first, last) = range.split_once(['-', '–', ':', ',']).unwrap_or((range, range));
    let last = if last.trim().is_empty() { Ok(usize::MAX) } else { last.trim().parse() };
    match (first.trim().parse::<usize>(), last) {
        (Ok(first @ 1..), Ok(last)) if first <= last && first <= count => Ok(Locator { first, last: last.min(count) }),
        (Ok(first @ 1..), Ok(last)) if first <= last => Err(Error::invalid(
            format!("the source has {}, and so no line {first}", counted(count, "line")),
            format!("Give lines within 1-{count}"),
        )),
        _ => Err(Error::invalid(
            format!("`{}` is not a range of lines", shorten(wanted, 40)),
            "Give the first and the last, counted from 1, such as --lines 10-40",
        )),
    }
}

/// The text of a snapshot, the latest by default, or the lines of it that `locator` names.
pub fn read(context: &Context, id: &str, snapshot: Option<&str>, locator: Option<&str>) -> Result<SourceText> {
    let vault = Snapshot::open(context)?;
    let source = vault.log.find_source(id)?;
    let capture = snapshot.map_or(Ok(source.latest()), |snapshot| source.find_snapshot(snapshot))?;
    let text = crate::find::sources::text_of(&vault.log, capture)?;
    let content = match locator {
        None => text,
        Some(locator) => quote_at(&text, &Lines::of(&text), locator)
            .map_err(|cause| Error::invalid(cause, "Give lines that the source has, such as line:1-1"))?
            .into(),
    };
    let (snapshot_id, withdrawn) = (capture.snapshot.clone(), source.is_withdrawn());
    Ok(SourceText { source: (&source).into(), snapshot_id, withdrawn, content })
}

pub fn history(context: &Context, id: &str) -> Result<SourceHistory> {
    let vault = Snapshot::open(context)?;
    history_of(&vault.log, &vault.log.find_source(id)?)
}

pub(crate) fn history_of(log: &VaultLog, source: &Source) -> Result<SourceHistory> {
    let compilations = log.compilations_of(source.id())?.iter().map(Into::into).collect();
    Ok(SourceHistory {
        shown: shown(log, source)?,
        snapshots: source.snapshots.iter().map(Into::into).collect(),
        compilations,
    })
}

pub fn impact(context: &Context, id: &str) -> Result<Impact> {
    let vault = Snapshot::open(context)?;
    impact_of(&vault.log, vault.log.find_source(id)?.id())
}

pub(crate) fn impact_of(log: &VaultLog, source: &SourceId) -> Result<Impact> {
    let mut wiki_pages = Vec::new();
    for page in log.pages_ever_fed_by(source)?.into_iter().filter_map(|id| log.page(id).transpose()) {
        let page = page?;
        let own = page
            .supports
            .iter()
            .filter(|support| support.ground.keeps_alive() && support.ground.source() == Some(source));
        let blocks = own.flat_map(|support| &support.blocks).collect::<BTreeSet<_>>().len();
        let evidence = page.revision.into_iter().flat_map(|revision| revision.fields.evidence);
        let evidence_ids: Vec<String> = evidence.filter(|item| item.source_id == source).map(|item| item.id).collect();
        if blocks > 0 || !evidence_ids.is_empty() {
            wiki_pages.push(FedPage { path: page.path, evidence_ids, blocks });
        }
    }
    wiki_pages.sort_by(|a, b| a.path.cmp(&b.path));
    let applied = log.compilations_of(source)?.into_iter().filter(|compilation| !compilation.rolled_back);
    Ok(Impact {
        source_id: source.into(),
        wiki_pages,
        compilation_runs: applied.map(|compilation| compilation.run.run).collect(),
    })
}

/// The open flags on every page that `source` has fed.
pub(crate) fn flags_on_pages_of(log: &VaultLog, source: &SourceId) -> Result<Vec<ReviewItem>> {
    let mut review = Vec::new();
    for page in log.pages_ever_fed_by(source)?.into_iter().filter_map(|page| log.page(page).transpose()) {
        review.extend(flags_of(log, &page?)?.into_iter().map(ReviewItem::from));
    }
    review.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(review)
}

pub(crate) fn text_of(log: &VaultLog, capture: &Capture) -> Result<String> {
    let cause = format!("source {} ({}) has no text to compile", capture.source, capture.title);
    log.text(
        capture
            .text
            .ok_or_else(|| Error::new(Code::UnsupportedSourceKind, cause, "Convert it to text, and add that"))?,
    )
}
