//! This copy's id, which tells its own commands from those of every other copy.

use lore_engine::text::decode;
use lore_engine::{Hash, Result};
use lore_projections::disk::Disk;

use super::privacy;
use crate::context::{Context, random_number};

/// Beside the log rather than in `.lore/`, so that `undo` still knows this device after `.lore/` is cleared.
const PATH: &str = "log/device";

/// The file holds an id and the place that it was made for. A copy of the vault has the file too, but is another place.
pub(super) fn id(context: &Context, disk: &Disk) -> Result<u64> {
    let text = disk.read(PATH)?.and_then(|bytes| decode(&bytes).map(String::from)).unwrap_or_default();
    let mut words = text.split_whitespace();
    let (id, made_for) = (words.next().and_then(|id| id.parse::<u64>().ok()), words.next());
    disk.make_folder("log")?;
    let here = place(disk)?;
    match id.zip(made_for) {
        Some((id, made_for)) if made_for == here => Ok(id),
        Some((id, _)) => {
            Ok(Hash::of(format!("{id} {here}")).0[..6].iter().fold(0, |id, byte| id << 8 | u64::from(*byte)))
        }
        None => {
            // It is a new clone, or a vault of a release that made its files for all to read.
            privacy::tighten(context, disk);
            let id = id.map_or_else(random_number, Ok)?;
            disk.write_durably(PATH, format!("{id} {here}\n").as_bytes()).map(|()| id)
        }
    }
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
