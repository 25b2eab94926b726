//! Adding, assigning, replacing, tombstoning, restoring and withdrawing sources.

use lore_engine::events::{Capture, Mark, VaultEvent};
use lore_engine::log::{Draft, Stamp};
use lore_engine::settle::settle;
use lore_engine::state::{Liveness, Source};
use lore_engine::text::{one_line, shorten};
use lore_engine::{
    Code, Error, Hash, Result, SnapshotId, SourceId, TransactionKind, VaultDraft, VaultLog, lore_id, sha256,
};

const MAX_TITLE_CHARS: usize = 500;

/// What a collector read.
#[derive(Clone, Default)]
pub struct Collected {
    pub kind: String,
    pub uri: String,
    pub title: String,
    pub media_type: String,
    pub collector: String,
    pub content_path: String,
    pub bytes: Vec<u8>,
    pub text: Text,
    /// For a document with pages, the line of the text on which each starts.
    pub pages: Vec<u32>,
}

/// The text of a snapshot, which most often is its bytes.
#[derive(Clone, Default)]
pub enum Text {
    #[default]
    None,
    SameAsBytes,
    Extracted(String),
}

impl Text {
    /// Adds the text to `draft` and returns its blob. `content` is the blob of the original bytes.
    pub fn stored(self, content: Hash, draft: &mut VaultDraft) -> Option<Hash> {
        match self {
            Self::None => None,
            Self::SameAsBytes => Some(content),
            Self::Extracted(text) => Some(draft.add_blob(text)),
        }
    }
}

impl Collected {
    pub fn source_id(&self) -> SourceId {
        source_id(&self.kind, &self.uri)
    }

    pub fn refuse_if_purged(&self, log: &VaultLog) -> Result<()> {
        let extracted = if let Text::Extracted(text) = &self.text { text.as_bytes() } else { &[] };
        [&self.bytes, extracted].into_iter().try_for_each(|bytes| log.refuse_purged(bytes, "the source"))
    }

    pub fn text(&self) -> Option<&str> {
        match &self.text {
            Text::None => None,
            Text::SameAsBytes => std::str::from_utf8(&self.bytes).ok(),
            Text::Extracted(text) => Some(text),
        }
    }
}

pub fn source_id(kind: &str, uri: &str) -> SourceId {
    SourceId::new(lore_id("src", &[kind, uri]))
}

pub fn snapshot_id(content_sha256: &str) -> SnapshotId {
    SnapshotId::new(format!("snp_{}", &content_sha256[..12]))
}

pub struct Captured {
    pub capture: Capture,
    pub source_created: bool,
    pub snapshot_created: bool,
}

/// The snapshot that has these bytes and this very text. Where a better converter has read the same bytes anew, it
/// is another than the first, so that the first one's quotes stay true.
pub fn snapshot_as_read(known: Option<&Source>, collected: &Collected) -> SnapshotId {
    let (content_sha256, text) = (sha256(&collected.bytes), collected.text().map(Hash::of));
    let first = snapshot_id(&content_sha256);
    match known.and_then(|known| known.snapshot(&first)) {
        Some(same) if same.text != text => snapshot_id(&sha256(content_sha256 + collected.text().unwrap_or_default())),
        _ => first,
    }
}

/// Makes `collected` the latest snapshot of `source`, and keeps any text that its bytes already have.
pub fn capture(log: &VaultLog, source: &SourceId, collected: Collected, draft: &mut VaultDraft) -> Result<Captured> {
    let (known, content_sha256) = (log.source(source)?, sha256(&collected.bytes));
    let same = known
        .iter()
        .flat_map(|known| known.snapshots.iter().chain([known.latest()]))
        .rfind(|same| same.content_sha256 == content_sha256);
    let snapshot = same.map_or_else(|| snapshot_id(&content_sha256), |same| same.snapshot.clone());
    capture_as(log, source, snapshot, collected, draft)
}

/// If that snapshot is the latest already, adds no event.
pub fn capture_as(
    log: &VaultLog,
    source: &SourceId,
    snapshot: SnapshotId,
    collected: Collected,
    draft: &mut VaultDraft,
) -> Result<Captured> {
    let (known, content_sha256) = (log.source(source)?, sha256(&collected.bytes));
    let same = known.as_ref().and_then(|known| known.snapshot(&snapshot));
    let (source_created, snapshot_created) = (known.is_none(), same.is_none());
    if let Some(latest) = known.as_ref().map(Source::latest).filter(|latest| latest.snapshot == snapshot) {
        return Ok(Captured { capture: latest.clone(), source_created, snapshot_created });
    }
    collected.refuse_if_purged(log)?;
    let Collected { kind, uri, title, media_type, collector, content_path, bytes, text, pages } = collected;
    let (kind, uri, title) = match known.as_ref().filter(|known| !known.first().is_purged()) {
        Some(known) => (known.first().kind.clone(), known.first().uri.clone(), known.name.clone()),
        None => (kind, uri, shorten(&one_line(&title), MAX_TITLE_CHARS)),
    };
    let content = draft.add_blob(bytes);
    let text = text.stored(content, draft);
    let (source, at) = (source.to_owned(), draft.stamp.time);
    let new = Capture {
        source,
        kind,
        uri,
        title,
        snapshot,
        at,
        media_type,
        collector,
        content_path,
        content_sha256,
        content,
        text,
        pages,
    };
    // A snapshot that comes round again keeps its text, so that its quotes stay true.
    let capture = Capture { title: new.title.clone(), ..same.cloned().unwrap_or(new) };
    draft.events.push(VaultEvent::SourceCaptured(Capture { at, ..capture.clone() }));
    Ok(Captured { capture, source_created, snapshot_created })
}

/// Tombstones, restores or withdraws a source. `None` if that would change nothing.
pub fn mark(log: &VaultLog, source: &Source, mark: Mark, stamp: Stamp) -> Result<Option<VaultDraft>> {
    let (kind, verb, changes) = match mark {
        Mark::Tombstoned => (TransactionKind::Tombstone, "Tombstoned", source.is_active()),
        Mark::Restored => (TransactionKind::Restore, "Restored", !source.is_active()),
        Mark::Withdrawn => (TransactionKind::Withdraw, "Withdrew", !source.is_withdrawn()),
    };
    // The summary goes into `wiki/log.md`, where a title could keep withdrawn words.
    let mut draft = Draft::new(stamp, kind, format!("{verb} {}", source.id()));
    add_mark(log, source.id(), mark, &mut draft)?;
    // A hand edit can cite a source after its withdrawal; withdrawing again removes that too.
    Ok((changes || draft.events.len() > 1).then_some(draft))
}

pub(super) fn add_mark(log: &VaultLog, source: &SourceId, mark: Mark, draft: &mut VaultDraft) -> Result<()> {
    draft.events.push(VaultEvent::SourceMarked { source: source.into(), mark });
    if mark == Mark::Withdrawn {
        let pages = log.pages_ever_fed_by(source)?.into_iter().collect();
        settle(log, &Liveness::after_withdrawing(log, source), pages, draft)?;
    }
    Ok(())
}

/// Captures the latest snapshot again under its file's new name, so that it is found by that.
pub fn rename(source: &Source, name: &str, draft: &mut VaultDraft) {
    let (title, at) = (shorten(&one_line(name), MAX_TITLE_CHARS), source.updated_at);
    draft.events.push(VaultEvent::SourceCaptured(Capture { title, at, ..source.latest().clone() }));
}

/// Puts `source` in `project`, or in none. If that is so already, it adds no event.
pub fn assign(log: &VaultLog, source: &SourceId, project: Option<&str>, draft: &mut VaultDraft) -> Result<()> {
    if log.assignment_of(source)?.as_ref().map(Option::as_deref) != Some(project) {
        draft.events.push(VaultEvent::SourceAssigned { source: source.clone(), project: project.map(Into::into) });
    }
    Ok(())
}

/// The source with this id, if another may take its place.
pub fn replaceable(log: &VaultLog, id: &str) -> Result<Source> {
    let old = log.find_source(id)?;
    let (cause, next_step) = match log.successor_of(old.id())? {
        Some(next) => (format!("has been replaced by {next}"), format!("Give --replaces {next}")),
        None if old.is_withdrawn() => ("is withdrawn".into(), "Leave out --replaces".into()),
        None => return Ok(old),
    };
    Err(Error::new(Code::Conflict, format!("source {} {cause}", old.id()), next_step))
}

pub(super) fn replace(log: &VaultLog, old: &SourceId, by: &SourceId, draft: &mut VaultDraft) -> Result<()> {
    let outlived = Liveness::now(log).withdrawals(by)?;
    draft.events.push(VaultEvent::SourceReplaced { source: old.clone(), by: by.clone(), outlived });
    Ok(())
}
