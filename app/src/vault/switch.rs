//! The moves that put a migration's files in place. They are listed before the switch, so any command can finish them.

use std::fs;
use std::path::PathBuf;

use lore_engine::text::names;
use lore_engine::{Error, Result};
use lore_projections::disk::Disk;

const FOLDER: &str = ".lore/migrating";
const MOVES: &str = ".lore/migrating/moves.json";
const SETTINGS: &str = "lore.yaml";
const NEW_SETTINGS: &str = ".lore/migrating/lore.yaml";

pub(crate) struct Switch<'a> {
    disk: &'a Disk,
    moves: Vec<(String, String)>,
    is_committed: bool,
}

impl<'a> Switch<'a> {
    /// Clears what a killed attempt left.
    pub(crate) fn begin(disk: &'a Disk) -> Result<Self> {
        disk.refuse_links(FOLDER)?;
        let _ = fs::remove_dir_all(disk.path(FOLDER));
        Ok(Self { disk, moves: Vec::new(), is_committed: false })
    }

    /// Where to make the file or folder that is to become `path`.
    pub(crate) fn staged(&mut self, path: &str) -> Result<String> {
        let staged = format!("{FOLDER}/{}", self.moves.len());
        self.disk.make_folder(FOLDER)?;
        self.will_move(&staged, path)?;
        Ok(staged)
    }

    pub(crate) fn place_for(&mut self, path: &str) -> Result<PathBuf> {
        self.staged(path).map(|staged| self.disk.path(&staged))
    }

    pub(crate) fn write(&mut self, path: &str, bytes: &[u8]) -> Result<()> {
        let staged = self.staged(path)?;
        self.disk.write_durably(&staged, bytes)
    }

    /// A move that could not be made must be known now, while nothing has changed.
    pub(crate) fn will_move(&mut self, from: &str, to: &str) -> Result<()> {
        self.disk.refuse_links(to)?;
        if self.disk.metadata(names::folder(to))?.is_some_and(|found| !found.is_dir()) || self.disk.path(to).is_dir() {
            return Err(Error::invalid(
                format!("something is in the way of {to}"),
                "Move it elsewhere, and migrate again",
            ));
        }
        self.moves.push((from.into(), to.into()));
        Ok(())
    }

    /// The new settings are staged too, so that a kill leaves no half-written file in the old vault.
    pub(crate) fn commit(mut self, settings: &str) -> Result<()> {
        let (old, new) = (self.disk.path(SETTINGS), self.disk.path(NEW_SETTINGS));
        self.disk.refuse_links(SETTINGS)?;
        self.disk.write_durably(MOVES, &serde_json::to_vec(&self.moves).map_err(Error::internal)?)?;
        // The copy is for its permissions.
        fs::copy(&old, &new).map_err(|error| Error::storage("copy", &old, &error))?;
        self.disk.write_durably(NEW_SETTINGS, settings.as_bytes())?;
        fs::rename(&new, &old).map_err(|error| Error::storage("replace", &old, &error))?;
        self.is_committed = true;
        self.disk.sync(&[SETTINGS.into()])
    }
}

impl Drop for Switch<'_> {
    fn drop(&mut self) {
        if !self.is_committed {
            let _ = fs::remove_dir_all(self.disk.path(FOLDER));
        }
    }
}

pub(crate) fn is_unfinished(disk: &Disk) -> Result<bool> {
    Ok(disk.metadata(MOVES)?.is_some())
}

/// Makes any moves that are left. The vault must be locked, and of the current format.
pub(crate) fn finish(disk: &Disk) -> Result<()> {
    let Some(listed) = disk.read(MOVES)? else { return Ok(()) };
    let moves: Vec<(String, String)> =
        serde_json::from_slice(&listed).map_err(|error| Error::damaged(&disk.path(MOVES), error))?;
    for (from, to) in moves.iter().filter(|(from, to)| is_inside(from) && is_inside(to)) {
        if disk.metadata(from)?.is_some() {
            disk.make_folder(names::folder(to))?;
            fs::rename(disk.path(from), disk.path(to))
                .map_err(|error| Error::storage("move", &disk.path(from), &error))?;
        }
    }
    disk.sync(&moves.into_iter().map(|(_, to)| to).filter(|to| disk.path(to).is_file()).collect::<Vec<_>>())?;
    fs::remove_dir_all(disk.path(FOLDER)).map_err(|error| Error::storage("remove", &disk.path(FOLDER), &error))
}

/// Whether a path that one of Lore's files names stays within the vault.
pub(crate) fn is_inside(path: &str) -> bool {
    path.split('/').all(|part| {
        !(matches!(part, "" | "." | ".." | ".git")
            || part.contains(['\0', '\\'])
            || cfg!(windows) && part.contains(':'))
    })
}
