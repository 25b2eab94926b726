//! Looks whether the lines that a fact cites are still in their file.

use std::path::{Path, PathBuf};

use lore_decide::sources::{self, Collected, Text};
use lore_engine::events::{Capture, Quote};
use lore_engine::log::Draft;
use lore_engine::text::Lines;
use lore_engine::{Result, SourceId, Timestamp, TransactionKind};

use super::store::Ingestion;
use crate::add::bindings::{self, MissingSource};
use crate::collect::{self, Gates, copies_of, extension_of, is_gone, lines_of_file};
use crate::git;
use crate::vault::Snapshot;

/// The snapshot that says that the lines are no longer there. It stores nothing of what has taken their place.
const NO_LINES: &str = "\n";

/// What some fact cites from one file.
struct Cited {
    /// The text of the snapshot that it was checked against.
    text: String,
    quotes: Vec<String>,
    /// How often the file had them then, if that was more than once each.
    copies: usize,
    cited_at: Timestamp,
}

fn cited_from(vault: &Snapshot, lines: &SourceId) -> Result<Option<Cited>> {
    let (log, mut quotes) = (&vault.log, Vec::<Quote>::new());
    for page in log.pages_ever_fed_by(lines)? {
        let supports = log.known_page(page)?.supports.into_iter().filter(|support| !support.blocks.is_empty());
        quotes.extend(
            supports
                .filter_map(|support| support.ground.quote().cloned())
                .filter(|quote| quote.evidence.source_id == *lines),
        );
    }
    let (Some(last), Some(source)) = (quotes.last(), log.source(lines)?) else { return Ok(None) };
    let Some(text) = source.snapshot(&last.evidence.snapshot_id).and_then(|capture| capture.text) else {
        return Ok(None);
    };
    let text = log.text(text)?;
    let of_it = quotes.iter().filter(|quote| quote.evidence.snapshot_id == last.evidence.snapshot_id);
    let quotes = of_it.filter_map(|quote| quote.within(&text, &Lines::of(&text)).map(String::from)).collect();
    let copies = source.first().uri.split_once("?copies=").and_then(|(_, rest)| rest.split('#').next()?.parse().ok());
    Ok(Some(Cited { text, quotes, copies: copies.unwrap_or(0), cited_at: source.first().at }))
}

impl Cited {
    /// They may be anywhere in it.
    fn is_in(&self, file: &str) -> bool {
        let copies: Vec<usize> = self.quotes.iter().map(|quote| copies_of(quote, file)).collect();
        !copies.contains(&0) && copies.iter().sum::<usize>() >= self.copies
    }

    /// Where a file that has gone from `path` is now, within its repository or its folder.
    fn new_place(&self, path: &Path, gates: &Gates) -> Option<PathBuf> {
        let folder = path.parent()?;
        let top = git::repository_of(folder).map_or(folder, |(top, _)| top);
        let files =
            collect::expand_again(top.to_string_lossy().into(), gates).found.into_iter().filter_map(|found| found.path);
        files
            .filter(|other| extension_of(other) == extension_of(path))
            .filter(|other| other.file_name() == path.file_name() || may_have_moved_since(other, self.cited_at))
            .find(|other| lines_of_file(other).is_ok_and(|text| self.is_in(&text)))
    }
}

/// A file that has not been touched since then had the same lines all along, by chance.
fn may_have_moved_since(path: &Path, time: Timestamp) -> bool {
    #[cfg(unix)]
    return path.metadata().is_ok_and(|file| {
        use std::os::unix::fs::MetadataExt;
        file.ctime() * 1000 + file.ctime_nsec() / 1_000_000 >= time.0
    });
    #[cfg(not(unix))]
    return path.exists() && time.0 > 0;
}

/// Whether a fact still rests on them.
pub(super) fn is_in_use(vault: &Snapshot, lines: &SourceId) -> Result<bool> {
    Ok(cited_from(vault, lines)?.is_some())
}

/// Takes a snapshot of `lines` that says whether they are still there. The blocks that rest on them are flagged by it.
pub(super) fn check(
    lines: &SourceId,
    path: &Path,
    gates: &Gates,
    ingestion: &mut Ingestion,
    vault: &mut Snapshot,
) -> Result<()> {
    let Some(cited) = cited_from(vault, lines)? else { return Ok(()) };
    let are_there = if !is_gone(path) {
        cited.is_in(&lines_of_file(path)?)
    } else if let Some(place) = cited.new_place(path, gates) {
        bindings::stage(vault, lines, &place).map(|_| true)?
    } else {
        false
    };
    let Capture { kind, uri, title, media_type, collector, content_path, .. } =
        vault.log.find_source(lines)?.first().clone();
    let fact = SourceId::new(uri.rsplit('#').next().unwrap_or_default());
    let bytes = if are_there { cited.text } else { NO_LINES.into() }.into_bytes();
    let now = Collected {
        kind,
        uri,
        title,
        media_type,
        collector,
        content_path,
        bytes,
        text: Text::SameAsBytes,
        pages: Vec::new(),
    };
    let summary = format!("The lines that {fact} cites {}", if are_there { "are back" } else { "have changed" });
    let mut draft = Draft::new(ingestion.stamp(vault)?, TransactionKind::Source, summary);
    sources::capture(&vault.log, lines, now, &mut draft)?;
    if !draft.events.is_empty() {
        ingestion.stage(vault, draft)?;
        ingestion
            .reply
            .outdated
            .extend((!are_there).then(|| MissingSource { source_id: fact, input: path.display().to_string() }));
    }
    Ok(())
}
