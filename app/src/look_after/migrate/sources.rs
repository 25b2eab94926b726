//! Lore's sources as events, with their ids, their times and the bytes of their records.

use lore_decide::sources::Text;
use lore_engine::events::{Capture, KeptRecord, Mark, VaultEvent};
use lore_engine::{Hash, Result, SourceId, VaultDraft, VaultLog, sha256};
use lore_projections::files::record_hashes;
use lore_projections::records::Manifest;

use super::old::{Old, OldSource, damaged, time};
use crate::collect::{self, Gates};

/// Adds a source to `draft`, and returns how many bytes that took.
pub(super) fn capture(old: &Old, source: &OldSource, gates: &Gates, draft: &mut VaultDraft) -> Result<usize> {
    let (OldSource { record, snapshots, latest }, mut size) = (source, 0);
    let mut captures = Vec::new();
    for Manifest { snapshot_id, captured_at, media_type, content_path, content_sha256, collector, .. } in
        snapshots.iter().cloned()
    {
        let path = format!("raw/sources/{}/snapshots/{snapshot_id}/{content_path}", record.source_id);
        old.disk.refuse_links(&path)?;
        let bytes = old.disk.read(&path)?.ok_or_else(|| damaged(&path, "is missing"))?;
        if sha256(&bytes) != content_sha256 {
            return Err(damaged(&path, "is not what its manifest says (git's core.autocrlf can do this)"));
        }
        let (text, pages) = match media_type.as_str() {
            // Lore could not quote these, so nothing rests on its rule for them.
            "application/octet-stream" => {
                collect::extract(&bytes, content_path.trim_start_matches("content."), None, &path, gates)
                    .map_or_else(|_| Default::default(), |read| (read.text, read.pages))
            }
            _ => (Text::Extracted(String::from_utf8_lossy(&bytes).replace("\r\n", "\n")), Vec::new()),
        };
        size += bytes.len();
        let content = draft.add_blob(bytes);
        captures.push(Capture {
            source: record.source_id.clone(),
            kind: record.kind.clone(),
            uri: record.canonical_uri.clone(),
            title: record.title.clone(),
            snapshot: snapshot_id,
            at: time(&captured_at),
            media_type,
            collector,
            content_path,
            content_sha256,
            content,
            text: text.stored(content, draft),
            pages,
        });
    }
    // Adding a source again moved only its pointer.
    let at = time(&latest.updated_at);
    let is_last = captures.last().is_some_and(|last| last.snapshot == latest.snapshot_id && last.at == at);
    let again = captures.iter().find(|capture| capture.snapshot == latest.snapshot_id).filter(|_| !is_last).cloned();
    captures.extend(again.map(|capture| Capture { at, ..capture }));
    draft.events.extend(captures.into_iter().map(VaultEvent::SourceCaptured));
    let mark = VaultEvent::SourceMarked { source: record.source_id.clone(), mark: Mark::Tombstoned };
    if record.status != "active" {
        draft.events.push(mark);
    }
    Ok(size)
}

/// The event that keeps a source's records as Lore wrote them. `log` must have all its runs.
pub(super) fn keep_records(old: &Old, log: &VaultLog, source: &SourceId) -> Result<VaultEvent> {
    let mut records = Vec::new();
    for (path, rendered) in record_hashes(log, source)? {
        let text = old.disk.read(&path)?.and_then(|bytes| String::from_utf8(bytes).ok());
        records.extend(text.filter(|text| Hash::of(text) != rendered).map(|text| KeptRecord { rendered, text }));
    }
    Ok(VaultEvent::RecordsKept { source: source.into(), records })
}
