//! Merges the vault's settings by key or by line. They are no knowledge, and so are not in the log.

use std::collections::BTreeMap;

use lore_engine::text::decode;
use lore_engine::{Result, yaml};
use serde_json::Value;

use super::Owner;
use crate::git::{FileChange, Git};
use crate::settings;
use crate::vault::Writer;

/// The format that the bytes of a `lore.yaml` give.
pub(super) fn format_in(settings: Option<&[u8]>) -> Option<u64> {
    yaml::parse::<serde_json::Value>(&decode(settings?)?).ok()?["version"].as_u64()
}

/// Brings in the remote's `changes`, and returns whether any file changed. Where both sides changed one thing the remote's
/// stands, and ours is kept aside.
pub(super) fn merge(vault: &Writer, git: &Git, changes: &[FileChange], has_base: bool) -> Result<bool> {
    let changes: Vec<_> = changes.iter().filter(|change| Owner::of(&change.path) == Owner::Settings).collect();
    let contents = git.contents(changes.iter().flat_map(|change| [change.old.as_ref(), change.new.as_ref()]))?;
    let text = |bytes: &Option<Vec<u8>>| bytes.as_deref().map(|bytes| decode(bytes).unwrap_or_default().into_owned());
    let defaults = if has_base { Vec::new() } else { settings::defaults()? };
    let mut has_changed = false;
    for (FileChange { path, .. }, versions) in changes.into_iter().zip(contents.chunks(2)) {
        vault.disk.refuse_links(path)?;
        let on_disk = vault.disk.read(path)?;
        let (ours, theirs) = (text(&on_disk), text(&versions[1]));
        // With no shared commit, what differs from a new vault's is what was changed.
        let base = match defaults.iter().find(|(known, _)| known == path) {
            Some((_, default)) => Some(default.clone()),
            None if !has_base && path == "lore.yaml" => ours.clone(),
            None => text(&versions[0]),
        };
        let mut merger = Merger { prefers_ours: false, has_conflict: false };
        let merged = match (base == ours, base == theirs || ours == theirs) {
            (_, true) => continue,
            (true, _) => versions[1].clone(),
            (false, false) => {
                merger.file(path, base.as_deref(), ours.as_deref(), theirs.as_deref()).map(String::into_bytes)
            }
        };
        if merged == on_disk || merged.is_none() && path == "lore.yaml" {
            continue;
        }
        if merger.has_conflict && on_disk.is_some() {
            let aside = vault.disk.copy_aside(path)?;
            vault.context.notice(format!(
                "{path} was changed on both sides. Where they differ the remote's stands; yours is in {aside}."
            ));
        }
        merged.map_or_else(|| vault.disk.remove(path), |bytes| vault.disk.write_durably(path, &bytes))?;
        has_changed = true;
    }
    Ok(has_changed)
}

/// Brings in the settings of a backup. Where this vault has changed the same setting, its own stands.
pub(crate) fn restore(vault: &Writer, files: &BTreeMap<String, Vec<u8>>) -> Result<()> {
    let (defaults, text) = (settings::defaults()?, |bytes: &[u8]| decode(bytes).unwrap_or_default().into_owned());
    for (path, bytes) in files.iter().filter(|(path, _)| path.starts_with("schema/") || *path == ".loreignore") {
        let ours = (Owner::of(path) == Owner::Settings).then(|| vault.disk.read(path)).transpose()?;
        let Some(ours) = ours.map(|ours| ours.as_deref().map(text)) else { continue };
        let default = defaults.iter().find(|(known, _)| known == path).map(|(_, default)| default.as_str());
        let mut merger = Merger { prefers_ours: true, has_conflict: false };
        let merged = match ours.as_deref() {
            Some(own) if Some(own) != default => {
                merger.file(path, default, Some(own), Some(&text(bytes))).map(String::into_bytes)
            }
            _ => Some(bytes.clone()),
        };
        if let Some(merged) = merged.filter(|merged| Some(text(merged)) != ours) {
            vault.disk.write_durably(path, &merged)?;
            vault.context.notice(format!("{path} has the settings of the backup."));
        }
    }
    Ok(())
}

struct Merger {
    prefers_ours: bool,
    has_conflict: bool,
}

impl Merger {
    fn choose<T>(&mut self, ours: T, theirs: T) -> T {
        self.has_conflict = true;
        if self.prefers_ours { ours } else { theirs }
    }

    fn file(&mut self, path: &str, base: Option<&str>, ours: Option<&str>, theirs: Option<&str>) -> Option<String> {
        let (Some(ours), Some(theirs)) = (ours, theirs) else { return ours.or(theirs).map(String::from) };
        let texts = [base.unwrap_or_default(), ours, theirs];
        if !path.contains('/') && path.starts_with('.') {
            let [base, ours, theirs] = texts.map(|text| Value::from_iter(text.lines()));
            let lines = self.value(Some(&base), Some(&ours), Some(&theirs))?;
            return Some(lines.as_array()?.iter().filter_map(Value::as_str).map(|line| format!("{line}\n")).collect());
        }
        match texts
            .map(|text| yaml::parse::<Value>(text).ok().filter(|value| value.is_object() && path.ends_with(".yaml")))
        {
            [base, Some(our_value), Some(their_value)] => {
                let merged = self.value(base.as_ref(), Some(&our_value), Some(&their_value))?;
                // Writing it again drops its comments.
                let unchanged =
                    [(theirs, their_value), (ours, our_value)].into_iter().find(|(_, value)| *value == merged);
                self.has_conflict |= ours.lines().any(|line| line.contains('#') && !theirs.contains(line));
                Some(unchanged.map_or_else(|| yaml::write(&merged), |(text, _)| text.into()))
            }
            _ => Some(self.choose(ours, theirs).into()),
        }
    }

    fn value(&mut self, base: Option<&Value>, ours: Option<&Value>, theirs: Option<&Value>) -> Option<Value> {
        match (ours, theirs) {
            _ if ours == base || ours == theirs => theirs.cloned(),
            _ if theirs == base => ours.cloned(),
            (Some(Value::Object(ours)), Some(Value::Object(theirs))) => {
                let keys = theirs.keys().chain(ours.keys().filter(|key| !theirs.contains_key(*key)));
                let merged = |key: &String| {
                    Some((
                        key.clone(),
                        self.value(base.and_then(|base| base.get(key)), ours.get(key), theirs.get(key))?,
                    ))
                };
                Some(Value::Object(keys.filter_map(merged).collect()))
            }
            (Some(Value::Array(ours)), Some(Value::Array(theirs))) => {
                // A rule for lessons is the same rule while it has the same id.
                fn find<'a>(list: &'a [Value], item: &Value) -> Option<&'a Value> {
                    list.iter().find(|other| other.get("id").unwrap_or(other) == item.get("id").unwrap_or(item))
                }
                let base = base.and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
                let items = theirs.iter().chain(ours.iter().filter(|item| find(theirs, item).is_none()));
                Some(
                    items
                        .filter_map(|item| self.value(find(base, item), find(ours, item), find(theirs, item)))
                        .collect(),
                )
            }
            _ => self.choose(ours, theirs).cloned(),
        }
    }
}
