//! The commands that the dashboard offers for a source. Each must work on that source as it is now.

use lore_engine::state::Source;
use lore_engine::{Result, secrets};

use crate::add::bindings::whereabouts;
use crate::vault::Snapshot;

/// The words that follow `lore`.
pub(super) type Command = Vec<String>;

pub(super) fn command(words: &[&str]) -> Command {
    words.iter().map(|word| word.to_string()).collect()
}

/// `ingest` finishes the job by itself, where this device has the original. Otherwise an agent gets a packet.
pub(super) fn to_compile(vault: &Snapshot, source: &Source) -> Result<Option<Command>> {
    if !source.is_active() || source.latest().text.is_none() {
        return Ok(None);
    }
    let file = whereabouts(vault.device()?, source)?.filter(|path| path.is_file());
    let input = match &*source.first().kind {
        "file" => file.map(|path| path.to_string_lossy().into_owned()),
        "web" => Some(source.first().uri.clone()),
        _ => None,
    };
    match input {
        Some(input) => reading(vault, source, &["ingest", &input, "--apply"]).map(Some),
        None => Ok(Some(command(&["compile", "prepare", source.id()]))),
    }
}

/// A source whose original is gone cannot be read again, so all that is left is to stop keeping it up.
pub(super) fn to_freshen(vault: &Snapshot, source: &Source) -> Result<Command> {
    match whereabouts(vault.device()?, source)? {
        Some(path) if !path.exists() => Ok(command(&["source", "tombstone", source.id()])),
        _ => reading(vault, source, &["source", "sync", source.id()]),
    }
}

/// Whether `source sync --all` does all that this command does.
pub(super) fn is_a_plain_sync(command: &Command) -> bool {
    matches!(&command[..], [_, verb, _] if verb == "sync")
}

/// A source that was let in with a secret is refused when it is read again without that leave.
fn reading(vault: &Snapshot, source: &Source, words: &[&str]) -> Result<Command> {
    let text = source.latest().text.map(|hash| vault.log.text(hash)).transpose()?.unwrap_or_default();
    let leave = secrets::refuse(&text, "", "").is_err().then(|| "--allow-sensitive".to_owned());
    Ok(command(words).into_iter().chain(leave).collect())
}
