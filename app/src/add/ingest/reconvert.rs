//! Reads stored originals again. A new text is a new snapshot, so old citations stay valid and outdated quotes are flagged.

use lore_decide::sources::{self, Collected};
use lore_engine::events::Capture;
use lore_engine::log::Draft;
use lore_engine::state::Source;
use lore_engine::{Hash, Result, TransactionKind};

use super::store::Ingestion;
use crate::collect::{self, Gates, LeftOut};

pub(super) fn all(ingestion: &mut Ingestion, gates: &Gates) -> Result<()> {
    let has_original = |source: &Source| {
        let latest = source.latest();
        source.is_active() && ["file", "web"].contains(&&*latest.kind) && latest.media_type != Capture::CONVERSATION
    };
    for source in ingestion.read(|vault| vault.log.sources())?.into_iter().filter(has_original) {
        let (latest, name) = (source.latest(), source.name.clone());
        let extension = latest.content_path.trim_start_matches("content.");
        // Plain text has no converter, and its server may have named an encoding that was not kept.
        if !collect::may_be_converted(extension) && latest.text.is_some() {
            continue;
        }
        let bytes = ingestion.read(|vault| vault.log.blob(latest.content))?.to_vec();
        let read = collect::extract(&bytes, extension, None, &name, gates).and_then(|extracted| {
            let (kind, uri) = (latest.kind.clone(), latest.uri.clone());
            extracted.gathered(&kind, uri, name.clone(), latest.content_path.clone(), bytes).checked(&name, gates)
        });
        match read {
            Err(error) => ingestion
                .reply
                .skipped
                .push(LeftOut { input: name, reason: format!("it keeps its text, since {}", error.cause) }),
            Ok(read) if latest.kind == "web" && read.doubt(&name).is_some() => {
                let reason = "it keeps its text, since only its server says what its encoding is".into();
                ingestion.reply.skipped.push(LeftOut { input: name, reason })
            }
            Ok(read) if read.collected.text().is_none_or(|text| Some(Hash::of(text)) == latest.text) => {}
            Ok(read) => {
                ingestion
                    .reply
                    .left_out
                    .extend(read.left_out.into_iter().map(|reason| LeftOut { input: name.clone(), reason }));
                store(ingestion, &source, read.collected)?;
            }
        }
    }
    Ok(())
}

fn store(ingestion: &mut Ingestion, source: &Source, collected: Collected) -> Result<()> {
    ingestion.step(|ingestion, vault| {
        // Another writer may have taken a newer snapshot meanwhile.
        if vault.log.source(source.id())?.is_none_or(|now| now.latest().snapshot != source.latest().snapshot) {
            return Ok(());
        }
        let mut draft =
            Draft::new(ingestion.stamp(vault)?, TransactionKind::Source, format!("Read {} again", source.name));
        let snapshot = sources::snapshot_as_read(Some(source), &collected);
        sources::capture_as(&vault.log, source.id(), snapshot, collected, &mut draft)?;
        ingestion.reply.reconverted.push(source.id().clone());
        ingestion.stage(vault, draft).map(drop)
    })
}
