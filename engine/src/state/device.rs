//! What the device log folds to: the runs that were prepared here, where sources are found here, what is followed, and the inbox.

use serde::{Deserialize, Serialize};

use super::history::only_match;
use crate::events::{Binding, DeviceEvent, Follow, InboxEntry, PreparedRun, Verdict};
use crate::log::{Store, Table, Transaction};
use crate::{Code, DeviceLog, Error, Hash, Result, RunId, SourceId, Timestamp, VaultLog};

const RUNS: Table<DeviceRun> = Table::new(b'r');
const BINDINGS: Table<Binding> = Table::new(b'b');
const BOUND_AT: Table<SourceId> = Table::new(b'B');
const FOLLOWS: Table<Follow> = Table::new(b'f');
const IMPORTS: Table<String> = Table::new(b'm');
const INBOX: Table<InboxEntry> = Table::new(b'i');

/// How far a run got on this device. Only the vault log says whether it was applied.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DeviceRun {
    pub prepared: PreparedRun,
    pub stage: Stage,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    /// Who last changed it.
    pub actor: String,
    pub message: Option<String>,
    pub change_set: Option<Hash>,
    pub diff: Option<Hash>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stage {
    Prepared,
    Submitted(Verdict),
    Conflict,
    Cancelled,
}

impl Stage {
    pub fn status(self) -> &'static str {
        match self {
            Self::Prepared => "prepared",
            Self::Submitted(Verdict::Validated) => "validated",
            Self::Submitted(Verdict::Rejected) => "rejected",
            Self::Submitted(Verdict::NeedsInput) => "needs_input",
            Self::Conflict => "conflict",
            Self::Cancelled => "cancelled",
        }
    }
}

pub(crate) fn fold(state: &mut Store, transaction: &Transaction<DeviceEvent>) -> Result<()> {
    let (time, actor) = (transaction.header.time, &transaction.body.actor);
    for event in &transaction.body.events {
        let (id, stage, message, change_set, diff) = match event {
            DeviceEvent::RunPrepared(prepared) => {
                let (message, change_set, diff) = Default::default();
                let (prepared, stage) = (prepared.clone(), Stage::Prepared);
                let run = DeviceRun {
                    prepared,
                    stage,
                    created_at: time,
                    updated_at: time,
                    actor: actor.clone(),
                    message,
                    change_set,
                    diff,
                };
                state.put(&RUNS, &run.prepared.run, &run)?;
                continue;
            }
            DeviceEvent::RunSubmitted(sent) => {
                (&sent.run, Stage::Submitted(sent.verdict), sent.message.clone(), sent.change_set, sent.diff)
            }
            DeviceEvent::RunCancelled { run } => (run, Stage::Cancelled, None, None, None),
            DeviceEvent::RunConflicted { run, message } => (run, Stage::Conflict, Some(message.clone()), None, None),
            DeviceEvent::SourceBound(binding) => {
                state.get(&BINDINGS, &binding.source)?.into_iter().for_each(|old| state.remove(&BOUND_AT, old.input));
                state.put(&BINDINGS, &binding.source, binding)?;
                state.put(&BOUND_AT, &binding.input, &binding.source)?;
                continue;
            }
            DeviceEvent::Followed(follow) => {
                state.put(&FOLLOWS, follow.key(), follow)?;
                continue;
            }
            DeviceEvent::Imported { transaction, folder } => {
                state.put(&IMPORTS, transaction, folder)?;
                continue;
            }
            DeviceEvent::LessonFiled(entry) => {
                state.put(&INBOX, &entry.id, entry)?;
                continue;
            }
            DeviceEvent::Recalled(_) => continue,
        };
        if let Some(run) = state.get(&RUNS, id)? {
            state.put(
                &RUNS,
                id,
                &DeviceRun { stage, updated_at: time, actor: actor.clone(), message, change_set, diff, ..run },
            )?;
        }
    }
    Ok(())
}

impl DeviceLog {
    pub fn binding(&self, source: &SourceId) -> Result<Option<Binding>> {
        self.store.get(&BINDINGS, source)
    }

    /// Every binding, sorted by the id of its source.
    pub fn bindings(&self) -> Result<Vec<Binding>> {
        self.store.scan(&BINDINGS, [])
    }

    pub fn source_bound_at(&self, input: &str) -> Result<Option<SourceId>> {
        self.store.get(&BOUND_AT, input)
    }

    /// With those that are forgotten.
    pub fn followed(&self) -> Result<Vec<Follow>> {
        self.store.scan(&FOLLOWS, [])
    }

    pub fn follow(&self, key: &str) -> Result<Option<Follow>> {
        self.store.get(&FOLLOWS, key)
    }

    pub fn folder_imported_by(&self, transaction: Hash) -> Result<Option<String>> {
        self.store.get(&IMPORTS, transaction)
    }

    /// The entries whose ids start with `prefix`.
    pub fn inbox(&self, prefix: &str) -> Result<Vec<InboxEntry>> {
        self.store.scan(&INBOX, prefix)
    }

    pub fn find_in_inbox(&self, prefix: &str) -> Result<InboxEntry> {
        let cause = format!("no candidate has the id `{prefix}`");
        let none = Error::new(Code::CaptureCandidateNotFound, cause, "Run `lore inbox list` to see the ids");
        let id = only_match(prefix, self.inbox(prefix)?.into_iter().map(|entry| entry.id).collect(), none.clone())?;
        self.store.get(&INBOX, id)?.ok_or(none)
    }

    pub fn run(&self, id: &RunId) -> Result<Option<DeviceRun>> {
        self.store.get(&RUNS, id)
    }

    pub fn runs(&self) -> Result<Vec<DeviceRun>> {
        self.store.scan(&RUNS, [])
    }

    /// The full id of the run, prepared here or applied anywhere, whose id starts with `prefix`.
    pub fn find_run(&self, vault: &VaultLog, prefix: &str) -> Result<RunId> {
        let mut ids: Vec<RunId> = self.store.scan(&RUNS, prefix)?.into_iter().map(|run| run.prepared.run).collect();
        ids.extend(vault.compilations_starting(prefix)?.into_iter().map(|compilation| compilation.run.run));
        ids.sort();
        ids.dedup();
        let cause = format!("no compile run has the id `{prefix}`");
        only_match(prefix, ids, Error::new(Code::CompileRunNotFound, cause, "Run `lore compile list` to see the ids"))
    }
}
