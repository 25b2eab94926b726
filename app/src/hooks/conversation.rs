//! What a conversation has been told. It is kept beside the user's settings, since the vault may be read-only.

use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::io::{Read, Seek, Write};
use std::time::Duration;

use lore_engine::small_id;
use serde::{Deserialize, Serialize};

use super::task::Start;
use crate::context::Context;

const FOLDER: &str = "conversations";
const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 3600);

/// It holds no words of the vault or of the conversation.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Conversation {
    pub briefed_by: Option<String>,
    pub awaits_brief: bool,
    pub task: Option<Start>,
    pub was_asked: bool,
    given: BTreeSet<u64>,
    #[serde(skip)]
    file: Option<File>,
}

/// A page and its source may set the same words differently.
fn mark_of(text: &str) -> u64 {
    small_id(text.replace(|c: char| !c.is_alphanumeric(), "").as_bytes())
}

impl Conversation {
    /// `None` if another of our hooks is answering it just now. With no `id` or no place to write, nothing is kept.
    pub(super) fn open(context: &Context, id: Option<&str>) -> Option<Self> {
        let file = id.zip(context.own_place(FOLDER).ok()).and_then(|(id, folder)| {
            fs::create_dir_all(&folder).ok()?;
            let path = folder.join(format!("{:016x}.json", small_id(id.as_bytes())));
            File::options().read(true).write(true).create(true).truncate(false).open(path).ok()
        });
        let mut bytes = Vec::new();
        if let Some(mut file) = file.as_ref() {
            if matches!(file.try_lock(), Err(TryLockError::WouldBlock)) {
                return None;
            }
            file.read_to_end(&mut bytes).ok()?;
        }
        Some(Self { file, ..serde_json::from_slice(&bytes).unwrap_or_default() })
    }

    pub(super) fn has_given(&self, text: &str) -> bool {
        self.given.contains(&mark_of(text))
    }

    pub(super) fn note_given(&mut self, text: &str) {
        self.given.insert(mark_of(text));
    }

    /// Returns whether it could.
    pub(super) fn save(&self) -> bool {
        self.file.as_ref().zip(serde_json::to_vec(self).ok()).is_some_and(|(mut file, bytes)| {
            file.rewind().and_then(|()| file.write_all(&bytes)).and_then(|()| file.set_len(bytes.len() as u64)).is_ok()
        })
    }

    pub(super) fn forget_old(context: &Context) {
        let files = context.own_place(FOLDER).ok().and_then(|folder| fs::read_dir(folder).ok());
        for file in files.into_iter().flatten().flatten() {
            let age = file.metadata().and_then(|file| file.modified()).ok().and_then(|time| time.elapsed().ok());
            if age.is_some_and(|age| age > KEPT_FOR) {
                let _ = fs::remove_file(file.path());
            }
        }
    }
}
