//! `undo` and `rollback`.

use lore_decide::undo::{self, Options};
use lore_engine::provenance::PageChange;
use lore_engine::text::counted;
use lore_engine::{Hash, Result};
use serde::Serialize;

use crate::add::compile::{self, Applied};
use crate::add::packet::KnownRun;
use crate::context::Context;
use crate::reply::{Appended, Preview};
use crate::vault::{Snapshot, change_or_try};

#[derive(Serialize)]
pub struct Undone {
    /// Newest first.
    pub undone: Vec<Hash>,
    pub pages: Vec<String>,
    /// What each of them was, for people.
    #[serde(skip)]
    pub summaries: Vec<String>,
    #[serde(flatten)]
    pub preview: Preview,
}

#[derive(Serialize)]
pub struct RolledBack {
    #[serde(flatten)]
    pub applied: Applied,
    #[serde(flatten)]
    pub undone: Undone,
}

fn described(vault: &Snapshot, undone: Vec<Hash>, changes: &[PageChange], preview: Preview) -> Result<Undone> {
    let summaries = undone.iter().map(|id| Ok(vault.log.headline(*id)?.summary)).collect::<Result<_>>()?;
    Ok(Undone { undone, pages: changes.iter().map(|change| change.path().to_owned()).collect(), summaries, preview })
}

/// A command prints the id of its last transaction, and that id stands for them all.
fn named(vault: &Snapshot, name: &str) -> Result<Vec<Hash>> {
    let id = vault.log.find_transaction(name)?;
    let (last, open) = undo::command_of(&vault.log, id)?;
    let others = open.iter().filter(|other| **other != id).count();
    if id == last && others > 0 && !name.starts_with("run_") {
        return Ok(open);
    }
    if others > 0 {
        let (others, last) = (counted(others, "other transaction"), last.short());
        vault
            .context
            .notice(format!("That command also wrote {others}. `lore undo {last}` takes back the rest of it."));
    }
    Ok(vec![id])
}

pub fn undo(context: &Context, id: Option<&str>, cascade: bool, dry_run: bool) -> Result<Appended<Undone>> {
    change_or_try(context, dry_run, |vault| {
        let targets = match id {
            Some(id) => named(vault, id)?,
            None => undo::newest_of(&vault.log, vault.device_id)?,
        };
        let (draft, undone) =
            undo::undo(&vault.log, &targets, Options { cascade, is_rollback: false }, vault.stamp()?)?;
        vault.stage_and_describe(draft, dry_run, |vault, changes, preview| described(vault, undone, changes, preview))
    })
}

pub fn rollback(context: &Context, run: &str, cascade: bool, dry_run: bool) -> Result<Appended<RolledBack>> {
    change_or_try(context, dry_run, |vault| {
        let run = KnownRun::find(vault, run)?;
        let Some(applied) = run.applied.as_ref().filter(|applied| !applied.rolled_back) else {
            return Err(run.refusal("roll back", "Only an applied run can be rolled back; see `lore compile list`"));
        };
        let (mut draft, undone) =
            undo::undo(&vault.log, &[applied.position.id], Options { cascade, is_rollback: true }, vault.stamp()?)?;
        if undone.len() == 1 {
            draft.summary = format!("Rolled back {}", run.prepared.run);
        }
        vault.stage_and_describe(draft, dry_run, |vault, changes, preview| {
            Ok(RolledBack {
                applied: compile::applied(vault, &run.prepared.run)?.0,
                undone: described(vault, undone, changes, preview)?,
            })
        })
    })
}
