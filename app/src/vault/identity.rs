//! This copy's id, which tells its own commands from those of every other copy.

use lore_engine::text::decode;
use lore_engine::{Hash, Result};
use lore_projections::disk::Disk;

use super::privacy;
use crate::context::Context;
use crate::context::clock::random_number;

/// Beside the log rather than in `.lore/`, so that `undo` still knows this device after `.lore/` is cleared.
const PATH: &str = "log/device";

/// The file holds an id and the place that it was made for. A copy of the vault has the file too, but is another place.
fn stored(disk: &Disk) -> Result<(Option<u64>, Option<String>)> {
    let text = disk.read(PATH)?.and_then(|bytes| decode(&bytes).map(String::from)).unwrap_or_default();
    let mut words = text.split_whitespace();
    Ok((words.next().and_then(|id| id.parse().ok()), words.next().map(String::from)))
}

/// `None` until a writer has opened this copy.
pub(super) fn read(disk: &Disk) -> Result<Option<u64>> {
    let (Some(id), Some(made_for)) = stored(disk)? else { return Ok(None) };
    let here = place(disk)?;
    if made_for == here {
        return Ok(Some(id));
    }
    Ok(Some(Hash::of(format!("{id} {here}")).0[..6].iter().fold(0, |id, byte| id << 8 | u64::from(*byte))))
}

pub(super) fn provide(context: &Context, disk: &Disk) -> Result<u64> {
    if let Some(id) = read(disk)? {
        return Ok(id);
    }
    // It is a new clone, or a vault of a release that made its files for all to read.
    disk.make_folder("log")?;
    privacy::tighten(context, disk);
    let id = stored(disk)?.0.map_or_else(random_number, Ok)?;
    disk.write_durably(PATH, format!("{id} {}\n", place(disk)?).as_bytes()).map(|()| id)
}

/// What a folder keeps when it is moved, and a copy of it does not get.
fn place(disk: &Disk) -> Result<String> {
    let folder = disk.metadata("log")?;
    #[cfg(unix)]
    let number = folder.as_ref().map(std::os::unix::fs::MetadataExt::ino);
    #[cfg(not(unix))]
    let number = None::<u64>;
    let born = folder.and_then(|folder| folder.created().ok()?.duration_since(std::time::UNIX_EPOCH).ok());
    Ok(Hash::of(format!("{} {}", number.unwrap_or(0), born.unwrap_or_default().as_nanos())).short())
}
