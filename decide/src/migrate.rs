//! Records the pages of a vault that Lore 0.6 wrote, byte for byte, with as much as is known of who wrote each block.

use std::collections::BTreeSet;

use lore_engine::events::{Action, BlockId, Ground, Quote};
use lore_engine::page::{Document, FrontMatter, match_key};
use lore_engine::state::Liveness;
use lore_engine::text::{Lines, decode, quote_at};
use lore_engine::{Hash, Result, SnapshotId, SourceId, VaultDraft, VaultLog, sha256};
use serde_json::Value;

use super::edit::PageEdit;
use super::hand_edits::keep_listed_evidence;

/// The last format that Lore wrote.
pub const LORES_LAST_FORMAT: u32 = 4;

#[derive(Debug)]
pub enum Author {
    Run {
        source: SourceId,
        snapshot: SnapshotId,
        action: Action,
    },
    /// Some mix of people and of runs over these sources. Withdrawing one flags the text, and removes none.
    Unknown(BTreeSet<SourceId>),
}

/// Makes `bytes` the page at `path`. They must have passed `hand_edit::refusal`.
pub fn write_page(log: &VaultLog, path: &str, bytes: &[u8], writer: Author, draft: &mut VaultDraft) -> Result<()> {
    let text = decode(bytes).unwrap_or_default();
    let (document, mut revision) = Document::read(&text);
    (revision.content, revision.text) = (draft.add_blob(bytes), draft.add_blob(text.as_bytes()));
    let mut edit = match log.page_at(path)? {
        Some(page) => PageEdit::open(log, draft, page)?,
        None => PageEdit::create(log, draft, path)?,
    };
    edit.take_as_written(document, &mut revision);
    let is_added = edit.added_blocks();
    let added = revision.blocks.iter().filter(|block| is_added.contains(&block.id));
    let all: Vec<BlockId> = added.clone().map(|block| block.id).collect();
    let content: Vec<BlockId> = added.filter(|block| block.kind.is_content()).map(|block| block.id).collect();
    let support = |edit: &mut PageEdit, blocks: &[BlockId], ground| {
        if !blocks.is_empty() {
            edit.support(blocks.into(), ground, Vec::new());
        }
    };

    let action = match writer {
        Author::Run { source, snapshot, action } => {
            edit.source = Some((source.clone(), Vec::new()));
            support(&mut edit, &all, Ground::Snapshot { source, snapshot });
            // Lore's evidence belongs to the whole page, so it is listed for as long as the run's text shows.
            let listed_before =
                edit.before.revision.as_ref().map(|old| old.fields.evidence.clone()).unwrap_or_default();
            let in_body =
                |block: &BlockId| revision.blocks.iter().any(|one| one.id == *block && !one.kind.is_front_matter());
            let body: Vec<BlockId> = content.into_iter().filter(in_body).collect();
            for evidence in &revision.fields.evidence {
                let is_listed = edit
                    .standing()
                    .iter()
                    .any(|known| known.ground.quote().is_some_and(|quote| quote.evidence == *evidence));
                if !is_listed || !listed_before.contains(evidence) {
                    edit.support(
                        body.clone(),
                        Ground::Mention(Quote { evidence: evidence.clone(), span: None }),
                        Vec::new(),
                    );
                }
            }
            action
        }
        Author::Unknown(mut sources) => {
            support(&mut edit, &all, Ground::Import);
            sources.extend(
                evidence_of(&edit.new.front).iter().filter_map(|item| item["source_id"].as_str()).map(SourceId::new),
            );
            keep_listed_evidence(&Liveness::now(log), &mut edit, &revision)?;
            sources
                .into_iter()
                .for_each(|source| support(&mut edit, &content, Ground::Rewording { sources: vec![source] }));
            Action::Import
        }
    };
    edit.record(draft, action, Some(revision));
    Ok(())
}

/// Two migrations made apart do not know each other's blocks, so one can keep what the other had already replaced.
/// This drops from the page at `path` the blocks of `shared`, its text before they parted, that either side lacks.
pub fn drop_outgrown(log: &VaultLog, path: &str, shared: &str, sides: [&str; 2], draft: &mut VaultDraft) -> Result<()> {
    let Some(page) = log.page_at(path)? else { return Ok(()) };
    let keys = |text: &str| Document::read(text).0.pieces.iter().map(match_key).collect::<BTreeSet<_>>();
    let outgrown = &keys(shared) - &(&keys(sides[0]) & &keys(sides[1]));
    let mut edit = PageEdit::open(log, draft, page)?;
    let pieces = edit.old.pieces.iter().filter(|piece| !outgrown.contains(&match_key(piece)));
    edit.new.pieces = pieces.cloned().collect();
    edit.new.pieces.iter_mut().for_each(|piece| piece.gap = None);
    match edit.new.pieces.iter().any(|piece| piece.kind.is_content()) {
        _ if edit.new.pieces.len() == edit.old.pieces.len() => {}
        true => edit.compose(log, draft, Action::Edit, &[])?,
        false => edit.delete(draft, Action::Delete),
    }
    Ok(())
}

/// As written, since the items of format 1 lack fields.
fn evidence_of(front: &FrontMatter) -> Vec<Value> {
    front.get("lore.evidence").and_then(Value::as_array).cloned().unwrap_or_default()
}

/// The page as Lore's own migration leaves it, if that differs: with its schema version, and the hash of each quote.
pub fn upgraded(log: &VaultLog, text: Hash) -> Result<Option<String>> {
    let text = log.text(text)?;
    let (mut front, body) = FrontMatter::read(&text);
    if front.problem.is_some() || !front.get("lore").is_some_and(Value::is_object) {
        return Ok(None);
    }
    let mut evidence = evidence_of(&front);
    for item in evidence.iter_mut().filter(|item| item.is_object() && item["quote_sha256"].is_null()) {
        let [source, snapshot, locator] =
            ["source_id", "snapshot_id", "locator"].map(|key| item[key].as_str().unwrap_or_default());
        let Some(quoted) =
            log.source(&SourceId::new(source))?.and_then(|source| source.snapshot(&SnapshotId::new(snapshot))?.text)
        else {
            continue;
        };
        let quoted = log.text(quoted)?;
        if let Ok(quote) = quote_at(&quoted, &Lines::of(&quoted), locator) {
            item["quote_sha256"] = sha256(quote).into();
        }
    }
    if !evidence.is_empty() {
        front.set("lore.evidence", Some(evidence.into()));
    }
    front.set("lore.schema_version", Some(LORES_LAST_FORMAT.into()));
    Ok(Some(front.render() + body).filter(|new| *new != text))
}
