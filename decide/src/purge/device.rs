//! What a device log keeps after a purge. It never travels, so it is simply written again.

use std::collections::HashSet;

use lore_engine::events::{DeviceEvent, Submission, Verdict};
use lore_engine::log::{Body, Draft, Event, Stamp};
use lore_engine::purge::Traces;
use lore_engine::{DeviceLog, Error, Result, SourceId, VaultLog};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

const CLEARED: &str = "A purge cleared its Change Set";

/// Stages in the empty `new` all of `old`, with what was purged masked. A Change Set that held any is dropped,
/// since its quotes would no longer be true. So is that of an applied run, which nothing reads again.
pub fn carry_over(old: &DeviceLog, vault: &VaultLog, traces: &Traces, new: &mut DeviceLog) -> Result<()> {
    let (mut lessons, mut runs) = (HashSet::new(), HashSet::new());
    for entry in old.inbox("")? {
        if entry.source.as_ref().is_some_and(|source| traces.is_purged(source)) {
            lessons.insert(entry.id);
        }
    }
    for index in 0..old.len() {
        let transaction = old.arrived(index)?;
        let (Body { actor, salt, batch, kind, summary, events, .. }, header) = (transaction.body, transaction.header);
        let stamp = Stamp { actor: masked(&actor, traces)?, device: header.device, time: header.time, salt, batch };
        let mut draft = Draft::new(stamp, kind, masked(&summary, traces)?);
        for event in events {
            let blobs = event.blobs().into_iter().map(|blob| old.blob(blob)).collect::<Result<Vec<_>>>()?;
            let event = match masked(&event, traces)? {
                DeviceEvent::RunPrepared(mut run) => {
                    if traces.is_purged(&run.source) {
                        runs.insert(run.run.clone());
                    }
                    run.candidates.retain(|page| vault.holds_blob(page.content).unwrap_or(false));
                    DeviceEvent::RunPrepared(run)
                }
                DeviceEvent::RunSubmitted(sent)
                    if runs.contains(&sent.run)
                        || vault.compilation(&sent.run)?.is_some()
                        || blobs.iter().any(|blob| traces.are_in(blob)) =>
                {
                    match sent.verdict {
                        Verdict::Validated => DeviceEvent::RunConflicted { run: sent.run, message: CLEARED.into() },
                        _ => DeviceEvent::RunSubmitted(Submission {
                            message: None,
                            change_set: None,
                            diff: None,
                            ..sent
                        }),
                    }
                }
                DeviceEvent::SourceBound(binding) if traces.is_purged(&binding.source) => continue,
                DeviceEvent::Followed(follow) if follow.source().is_some_and(|source| traces.is_purged(source)) => {
                    continue;
                }
                DeviceEvent::LessonFiled(entry) if lessons.contains(&entry.id) => continue,
                event => event,
            };
            blobs.into_iter().take(event.blobs().len()).for_each(|blob| _ = draft.add_blob(blob));
            draft.events.push(event);
        }
        if !draft.events.is_empty() {
            new.stage(draft)?;
        }
    }
    Ok(())
}

/// `value` with each of its strings masked.
fn masked<T: Serialize + DeserializeOwned>(value: &T, traces: &Traces) -> Result<T> {
    fn mask(value: &mut Value, traces: &Traces) {
        match value {
            // An id names a source without saying anything of it.
            Value::String(text) if traces.is_purged(&SourceId::new(&*text)) => {}
            Value::String(text) => *text = String::from_utf8_lossy(&traces.out_of_copy(text.as_bytes())).into(),
            Value::Array(items) => items.iter_mut().for_each(|item| mask(item, traces)),
            Value::Object(fields) => fields.values_mut().for_each(|field| mask(field, traces)),
            _ => {}
        }
    }
    let mut json = serde_json::to_value(value).map_err(Error::internal)?;
    mask(&mut json, traces);
    serde_json::from_value(json).map_err(Error::internal)
}
