//! Reads and writes the files of an agent's settings, and our receipts for what we added to them.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use lore_engine::{Code, Error, Result};
use lore_skills::{Agent, Home, Launch, Receipt, SettingsFile, find_program};

use super::shown;
use crate::context::{Context, write_settings};

const RECEIPTS: &str = "agent-settings.json";

/// By the path of each file.
type Receipts = BTreeMap<String, Receipt>;

pub(super) struct Edit {
    path: PathBuf,
    before: Option<String>,
    /// `None` if the file goes.
    after: Option<String>,
    receipt: Option<Receipt>,
}

fn unusable(path: &Path, cause: impl std::fmt::Display) -> Error {
    let cause = format!("{} cannot be edited: {cause}", path.display());
    Error::new(Code::InvalidUserConfig, cause, "Nothing was changed. Mend it, then run the command again")
}

fn read(path: &Path) -> Result<Option<String>> {
    match fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound && !path.is_symlink() => Ok(None),
        read => read.map(Some).map_err(|error| unusable(path, error)),
    }
}

fn receipts(context: &Context) -> Result<Receipts> {
    let path = context.own_place(RECEIPTS)?;
    read(&path)?.map_or(Ok(Receipts::new()), |text| serde_json::from_str(&text).map_err(|error| unusable(&path, error)))
}

pub(super) fn is_set_up(file: &SettingsFile, home: &Home) -> bool {
    fs::read_to_string(home.place_of(file.path)).is_ok_and(|text| file.is_set_up(&text))
}

/// An agent that a desktop starts may have another `PATH`, so the path is whole. A link on it outlives upgrades.
fn launch(context: &Context, agent: &Agent) -> Result<Launch> {
    let this = std::env::current_exe().and_then(dunce::canonicalize).map_err(Error::internal)?;
    let is_this = |found: &PathBuf| found.is_absolute() && dunce::canonicalize(found).is_ok_and(|real| real == this);
    let program = shown(&find_program("lore", &context.search_path).filter(is_this).unwrap_or(this));
    if Path::new(&program).iter().any(|part| ["_npx", "archive-v0"].map(Some).contains(&part.to_str())) {
        let cause = format!("this lore is in the cache of npx or uvx, at {program}, where agents would soon miss it");
        let next_step =
            "Run `npm install --global lore-wiki` or `uv tool install lore-wiki`, and then `lore agent install`";
        return Err(Error::invalid(cause, next_step));
    }
    let mut flags = Vec::new();
    if context.names_a_root() {
        let root = context.place_for_new_vault()?;
        let whole = std::path::absolute(&root).map_err(|error| Error::storage("find", &root, &error))?;
        flags = vec!["--root".into(), shown(&whole)];
    }
    Ok(Launch { program, flags, agent: agent.kind })
}

pub(super) fn to_add(context: &Context, agent: &Agent) -> Result<Vec<Edit>> {
    let (home, launch, mut receipts) = (context.agents_home()?, launch(context, agent)?, receipts(context)?);
    let edit = |file: &SettingsFile| {
        let path = home.place_of(file.path);
        let (before, mut receipt) = (read(&path)?, receipts.remove(&shown(&path)).unwrap_or_default());
        let after = file.with_ours(before.as_deref(), &launch, &mut receipt).map_err(|cause| unusable(&path, cause))?;
        Ok(Edit { path, before, after: Some(after), receipt: Some(receipt) })
    };
    agent.settings.iter().map(edit).collect()
}

pub(super) fn to_remove(context: &Context, agent: &Agent) -> Result<Vec<Edit>> {
    let (home, mut receipts) = (context.agents_home()?, receipts(context)?);
    let edit = |file: &SettingsFile| {
        let path = home.place_of(file.path);
        let (before, receipt) = (read(&path)?, receipts.remove(&shown(&path)).unwrap_or_default());
        let after = before.as_ref().map(|text| file.without_ours(text, &receipt)).transpose();
        let after = after.map_err(|cause| unusable(&path, cause))?.flatten();
        if after.as_ref().is_some_and(|left| file.is_set_up(left)) {
            context.notice(format!("`lore` is still set up in {}, since you added or changed that.", path.display()));
        }
        Ok(Edit { path, before, after, receipt: None })
    };
    agent.settings.iter().map(edit).collect()
}

/// Returns the files that it changed.
pub(super) fn add(context: &Context, agent: &Agent) -> Result<Vec<String>> {
    let edits = to_add(context, agent)?;
    // A receipt is there before what it is for, so that a crash leaves nothing that cannot be taken out.
    keep_receipts(context, &edits)?;
    let changed = write(&edits)?;
    if agent.kind == "codex" && !changed.is_empty() {
        context.notice("Codex runs a hook only once you trust it. Type /hooks there.");
    }
    Ok(changed)
}

pub(super) fn remove(context: &Context, edits: &[Edit]) -> Result<Vec<String>> {
    let changed = write(edits)?;
    keep_receipts(context, edits).map(|()| changed)
}

fn write(edits: &[Edit]) -> Result<Vec<String>> {
    let changed = || edits.iter().filter(|edit| edit.before != edit.after);
    changed().try_for_each(|edit| put(&edit.path, edit.after.as_deref()))?;
    Ok(changed().map(|edit| shown(&edit.path)).collect())
}

fn keep_receipts(context: &Context, edits: &[Edit]) -> Result<()> {
    let mut receipts = receipts(context)?;
    for Edit { path, receipt, .. } in edits {
        match receipt {
            Some(receipt) => receipts.insert(shown(path), receipt.clone()),
            None => receipts.remove(&shown(path)),
        };
    }
    let text = serde_json::to_string_pretty(&receipts).map_err(Error::internal)?;
    put(&context.own_place(RECEIPTS)?, Some(&*text).filter(|_| !receipts.is_empty()))
}

fn put(path: &Path, text: Option<&str>) -> Result<()> {
    match text {
        Some(text) => write_settings(path, text.as_bytes()),
        None if path.exists() => fs::remove_file(path).map_err(|error| Error::storage("remove", path, &error)),
        None => Ok(()),
    }
}
