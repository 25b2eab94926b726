//! A conversation as a source. Only its turns are stored, since the file also holds secrets and what tools printed.

use std::path::Path;

use lore_convert::conversations::{Kind, Transcript};
use lore_engine::events::Capture;
use lore_engine::text::counted;
use lore_engine::{Code, Error, Hash, Result, secrets};

use super::{Collection, LeftOut, file_uri, name_of};

pub(super) const UNNAMED: &str = "it is a conversation, which is private; name the file to read it";

/// `path` is real, and `name` is for messages.
pub(super) fn collect(kind: Kind, bytes: &[u8], path: &Path, name: &str) -> Result<Collection> {
    let mut secrets = 0;
    let mut blank = |text: &str| {
        let (text, count) = secrets::blanked(text);
        secrets += count;
        text
    };
    let Transcript { markdown, folder, gaps } = kind.read(bytes, &mut blank).map_err(|cause| {
        Error::new(
            Code::UnsupportedSourceKind,
            format!("{name} cannot be read: {cause}"),
            "Check it, or export it again",
        )
    })?;
    let left_out = (secrets > 0).then(|| format!("{}, for which it has a mark", counted(secrets, "secret")));
    let mut collection = Collection::of_text("file", file_uri(path)?, name_of(path), "md", markdown);
    collection.collected.media_type = Capture::CONVERSATION.into();
    let skipped = gaps.into_iter().map(|reason| LeftOut { input: name.into(), reason }).collect();
    Ok(Collection {
        skipped,
        left_out: left_out.into_iter().collect(),
        held_in: folder.map(Into::into),
        file_hash: Some(Hash::of(bytes)),
        ..collection
    })
}
