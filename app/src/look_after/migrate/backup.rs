//! A whole copy of the old vault, which Lore 0.6 can open as it is.

use std::fs;

use lore_engine::text::names;
use lore_engine::{Error, Result};
use lore_projections::disk::Disk;

use crate::vault::switch::Switch;

pub(super) const FOLDER: &str = ".lore/migrations";
const SETTINGS: [&str; 4] = ["lore.yaml", ".gitignore", ".gitattributes", ".loreignore"];
/// The device log takes over what these hold, so they move rather than being copied.
const RUNTIME: [&str; 6] = ["runs", "inbox", "usage", "source-transactions", "staging", "device-bindings.yaml"];

pub(super) fn make(disk: &Disk, backup: &str, switch: &mut Switch) -> Result<()> {
    let (staged, mut paths) = (switch.staged(backup)?, Vec::new());
    paths.extend(SETTINGS.into_iter().filter(|path| disk.path(path).is_file()).map(String::from));
    for folder in ["schema", "wiki", "raw"] {
        paths.extend(disk.walk(folder)?.into_iter().filter(|(_, found)| found.is_file()).map(|(path, _)| path));
    }
    let copies: Vec<String> = paths.iter().map(|path| format!("{staged}/{path}")).collect();
    for (path, copy) in paths.iter().zip(&copies) {
        disk.make_folder(names::folder(copy))?;
        let (from, to) = (disk.path(path), disk.path(copy));
        // Snapshots are large and never change, so a link will do. Editors change pages in place.
        let is_linked = path.starts_with("raw/") && fs::hard_link(&from, &to).is_ok();
        if !is_linked {
            fs::copy(&from, &to).map_err(|error| Error::storage("back up", &from, &error))?;
        }
    }
    disk.sync(&copies)?;
    RUNTIME.iter().try_for_each(|name| switch.will_move(&format!(".lore/{name}"), &format!("{backup}/.lore/{name}")))
}
