//! A file that a person changed, as the disk shows it, and the reasons for which the log cannot take one.

use crate::events::PageId;
use crate::page::{MAX_PAGE_BYTES, has_conflict_markers};
use crate::secrets;
use crate::state::RevisionRef;
use crate::text::decode;

#[derive(Clone)]
pub struct HandEdit {
    /// The page that the file was, and the revision last written there. `None` for a new page or an attachment.
    pub base: Option<(PageId, RevisionRef)>,
    pub path: String,
    /// `None` if the file was deleted. Otherwise a page must have passed [`refusal`].
    pub bytes: Option<Vec<u8>>,
    pub saved: Saved,
}

/// What the disk tells of when a file was saved.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Saved {
    /// The disk tells nothing, so the file may or may not have been read after lore last wrote the page.
    AnyTime,
    /// Its time is before that write, so a program has brought it from somewhere.
    BeforeOurs,
    /// A file syncer found it in conflict with another version.
    InConflict,
}

impl HandEdit {
    pub fn new(base: Option<(PageId, RevisionRef)>, path: String, bytes: Option<Vec<u8>>) -> Self {
        Self { base, path, bytes, saved: Saved::AnyTime }
    }
}

/// Why a file must stay on disk, unrecorded, until a person mends it. `known` is what the page says already.
pub fn refusal(bytes: &[u8], known: &str) -> Option<String> {
    if bytes.len() > MAX_PAGE_BYTES {
        return Some("it is larger than 16 MiB; split it".into());
    }
    let Some(text) = decode(bytes) else { return Some("it is not text; save it as UTF-8".into()) };
    if let Err(error) = secrets::refuse_new(&text, known, "it", "") {
        let way_past = format!("if it is none, put `<!-- {} -->` on that line", secrets::ALLOW_MARK);
        return Some(format!("{}; remove the secret or, {way_past}", error.cause));
    }
    has_conflict_markers(&text).then(|| "it holds conflict markers; resolve them".into())
}

/// The part of [`refusal`] that holds for attachments too.
pub fn secret_refusal(bytes: &[u8]) -> Option<String> {
    secrets::refuse_in_file(bytes, "it", "").err().map(|error| format!("{}; remove the secret", error.cause))
}
