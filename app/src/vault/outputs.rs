//! Where a command may put what it writes outside the vault.

use std::path::Path;

use lore_engine::{Error, Result};

use super::Snapshot;

/// Output must not land among the vault's own files, where it would be taken for pages or overwrite the log.
pub(crate) fn refuse_inside_vault(vault: &Snapshot, output: &Path) -> Result<()> {
    let absolute = std::path::absolute(output).unwrap_or_default();
    let real = absolute
        .ancestors()
        .find_map(|known| Some(dunce::canonicalize(known).ok()?.join(absolute.strip_prefix(known).ok()?)));
    let is_ours = |real: &Path| {
        ["wiki", "raw", "log", "schema", ".lore"].iter().any(|own| real.starts_with(vault.disk.path(own)))
    };
    match real.filter(|real| is_ours(real)) {
        Some(_) => Err(Error::invalid(
            format!("{} is among the vault's own files", output.display()),
            "Choose a place outside them",
        )),
        None => Ok(()),
    }
}

pub(crate) fn refuse_unless_new_folder(vault: &Snapshot, output: &Path) -> Result<()> {
    refuse_inside_vault(vault, output)?;
    match output.exists() && output.read_dir().map_or(true, |mut entries| entries.next().is_some()) {
        true => {
            Err(Error::invalid(format!("{} exists and is not an empty folder", output.display()), "Name a new folder"))
        }
        false => Ok(()),
    }
}
