//! The backups that this copy has written. It keeps a list of them, so that a purge can reach them.

use std::fs::{self, File};
use std::io::{BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use lore_engine::log::{Pool, SegmentWriter};
use lore_engine::purge::Traces;
use lore_engine::{Error, Result};

use super::Writer;

const LIST: &str = ".lore/backups.json";

/// Takes the next bytes of a file.
pub(crate) type Emit<'a> = &'a mut dyn FnMut(&[u8]) -> Result<()>;

/// Writes the whole log, and the settings, in the form that `log import` reads.
pub(crate) fn write_log(vault: &Writer, path: &Path) -> Result<()> {
    write_file(path, |emit| {
        // With no blocks, a copy that is cut short loses only what was cut.
        let mut writer = SegmentWriter::as_stored(emit);
        settings_files(vault)?.iter().try_for_each(|(path, bytes)| writer.add_settings(path, bytes))?;
        writer.add_all(&vault.log).and_then(|()| writer.flush())
    })
}

pub(crate) fn note(vault: &Writer, path: &Path) -> Result<()> {
    let (mut known, place) = (known(vault)?, dunce::canonicalize(path).unwrap_or(path.into()));
    known.retain(|other| *other != place && other.exists());
    known.push(place);
    // A name that is not Unicode cannot be listed, and is then one of the copies that a purge only warns of.
    serde_json::to_vec(&known).map_or(Ok(()), |list| vault.disk.write_durably(LIST, &list))
}

/// An earlier backup is replaced only by a whole one, which keeps its permissions.
pub(crate) fn write_file(path: &Path, fill: impl FnOnce(Emit) -> Result<()>) -> Result<()> {
    let (partial, failed) = (path.with_added_extension("partial"), |error| Error::storage("write", path, &error));
    let written = (|| {
        fs::create_dir_all(path.parent().unwrap_or(Path::new("."))).map_err(failed)?;
        let mut file = BufWriter::new(File::create(&partial).map_err(failed)?);
        // Not every file system has permissions.
        let _ = fs::metadata(path).and_then(|old| file.get_ref().set_permissions(old.permissions()));
        fill(&mut |bytes| file.write_all(bytes).map_err(failed))?;
        file.flush().and_then(|()| file.get_ref().sync_all()).and_then(|()| fs::rename(&partial, path)).map_err(failed)
    })();
    written.inspect_err(|_| _ = fs::remove_file(&partial))
}

pub(crate) fn known(vault: &Writer) -> Result<Vec<PathBuf>> {
    Ok(vault.disk.read(LIST)?.and_then(|list| serde_json::from_slice(&list).ok()).unwrap_or_default())
}

/// Writes again each backup that was made from here and holds what has been purged since. None loses anything else.
pub(super) fn renew(vault: &Writer, traces: &Traces) -> Result<()> {
    for path in known(vault)?.into_iter().filter(|path| may_be_replaced(path)) {
        let (Ok(bytes), mut pool) = (fs::read(&path), Pool::default()) else { continue };
        let renewed = if Pool::is_segment(&bytes) {
            pool.add(&bytes);
            if !(pool.is_within(&vault.log)? && pool.is_tainted(&vault.log)?) {
                continue;
            }
            write_log(vault, &path)
        } else {
            let clean = traces.out_of_copy(&bytes);
            if clean == bytes {
                continue;
            }
            fs::write(&path, clean).map_err(|error| Error::storage("write", &path, &error))
        };
        vault.context.notice(match renewed {
            Ok(()) => format!("The backup {} is written again, without what was purged.", path.display()),
            Err(error) => format!("A backup still holds what was purged: {}.", error.cause),
        });
    }
    Ok(())
}

/// Only a plain file is opened, since reading a pipe would wait for ever.
pub(crate) fn may_be_replaced(path: &Path) -> bool {
    let mut start = Vec::new();
    path.is_file()
        && File::open(path).and_then(|file| file.take(16).read_to_end(&mut start)).is_ok()
        && (start.is_empty() || Pool::is_segment(&start) || start.starts_with(b"{\"actor\":"))
}

/// The files of settings that a backup holds. The JSON schemas come with each release, and are nobody's choice.
fn settings_files(vault: &Writer) -> Result<Vec<(String, Vec<u8>)>> {
    let in_schema = vault.disk.walk("schema")?.into_iter().filter(|(_, file)| file.is_file()).map(|(path, _)| path);
    let mut files = Vec::new();
    for path in in_schema.filter(|path| !path.ends_with(".schema.json")).chain([".loreignore".into()]) {
        files.extend(vault.disk.read(&path)?.map(|bytes| (path, bytes)));
    }
    Ok(files)
}
