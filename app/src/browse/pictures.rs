//! The pictures under `wiki/`.

use lore_engine::{Code, Error, MAX_SOURCE_BYTES, Result};
use lore_projections::disk::Disk;

use crate::context::Context;
use crate::find::wiki::vault_path;

const PICTURES: [(&str, &str); 7] = [
    ("png", "image/png"),
    ("jpg", "image/jpeg"),
    ("jpeg", "image/jpeg"),
    ("gif", "image/gif"),
    ("webp", "image/webp"),
    ("avif", "image/avif"),
    ("svg", "image/svg+xml"),
];

pub(super) fn media_type_of(path: &str) -> Option<&'static str> {
    let (_, extension) = path.rsplit_once('.')?;
    PICTURES.iter().find(|(known, _)| known.eq_ignore_ascii_case(extension)).map(|(_, media_type)| *media_type)
}

/// The media type and the bytes of a picture under `wiki/`.
pub fn picture(context: &Context, given: &str) -> Result<(&'static str, Vec<u8>)> {
    let disk = Disk::new(&context.find_vault()?);
    let path = vault_path(disk.root(), given)?;
    disk.refuse_links(&path)?;
    let is_file = disk.metadata(&path)?.is_some_and(|file| file.is_file() && file.len() <= MAX_SOURCE_BYTES as u64);
    let missing = || {
        let kinds = PICTURES.map(|(extension, _)| extension).join(", ");
        Error::new(
            Code::PageNotFound,
            format!("there is no picture `{given}`"),
            format!("Name a file in wiki/ that is one of {kinds}"),
        )
    };
    let media_type = media_type_of(&path).filter(|_| is_file).ok_or_else(missing)?;
    Ok((media_type, disk.read(&path)?.ok_or_else(missing)?))
}
