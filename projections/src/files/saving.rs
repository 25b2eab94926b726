//! Tells a save that is still under way, and bytes that no save leaves, from an edit.

use std::cell::{OnceCell, RefCell};
use std::collections::{HashMap, HashSet};
use std::fs::{self, Metadata};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use lore_engine::page::FrontMatter;
use lore_engine::text::{decode, names};

use crate::disk::Disk;

/// How long an editor may take between emptying or removing a file and writing it.
const MOMENT: Duration = Duration::from_millis(250);
/// How long a save that shows signs of being unfinished is waited for.
const PATIENCE: Duration = Duration::from_secs(30);
/// An editor keeps these beside a file for as long as it is open, or for good.
const LASTING_ENDINGS: [&str; 5] = [".swp", ".swo", ".un~", ".kate-swp", "#"];

pub(super) struct Saving<'a> {
    disk: &'a Disk,
    being_written: OnceCell<HashSet<PathBuf>>,
    /// For each folder, the names in it that are no pages and have just been made.
    fresh_names: RefCell<HashMap<String, Vec<String>>>,
}

fn age(time: std::io::Result<SystemTime>) -> Duration {
    time.ok().and_then(|time| time.elapsed().ok()).unwrap_or(Duration::MAX)
}

/// Since it was written or renamed.
fn age_of_name(metadata: &Metadata) -> Duration {
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        age(Ok(SystemTime::UNIX_EPOCH + Duration::from_secs(metadata.ctime().max(0) as u64)))
    }
    #[cfg(not(unix))]
    age(metadata.modified())
}

impl<'a> Saving<'a> {
    pub(super) fn new(disk: &'a Disk) -> Self {
        Self { disk, being_written: OnceCell::new(), fresh_names: RefCell::default() }
    }

    fn age_of(&self, path: &str) -> Duration {
        age(fs::metadata(self.disk.path(path)).and_then(|file| file.modified()))
    }

    /// Waits out the rest of the moment in which a file or a folder changed. Returns whether there was any.
    pub(super) fn pause_for(&self, path: &str) -> bool {
        let left = MOMENT.saturating_sub(self.age_of(path));
        std::thread::sleep(left);
        !left.is_zero()
    }

    /// Whether a program that has just written to the file still has it open.
    pub(super) fn is_being_written(&self, path: &str) -> bool {
        self.age_of(path) < PATIENCE && self.being_written.get_or_init(open_for_writing).contains(&self.disk.path(path))
    }

    /// Whether an editor or a syncer has just put a missing file under a name of its own, such as `page.md~`.
    pub(super) fn has_stand_in(&self, path: &str) -> bool {
        let (folder, name) = (names::folder(path), names::file_name(path));
        let list = || {
            let entries = fs::read_dir(self.disk.path(folder)).into_iter().flatten().flatten();
            let others = entries.filter(|entry| !names::is_markdown(&entry.file_name().to_string_lossy()));
            let fresh = others.filter(|entry| entry.metadata().is_ok_and(|file| age_of_name(&file) < PATIENCE));
            fresh.filter_map(|entry| entry.file_name().into_string().ok()).collect()
        };
        let stands_in =
            |other: &String| other.contains(name) && !LASTING_ENDINGS.iter().any(|end| other.ends_with(end));
        self.fresh_names.borrow_mut().entry(folder.into()).or_insert_with(list).iter().any(stands_in)
    }

    /// Whether the file is the start of a page that lore wrote, and the rest may still come.
    pub(super) fn is_half_written(&self, path: &str, bytes: &[u8], old: &[u8]) -> bool {
        is_cut_in_a_line(bytes, old) && old.ends_with(b")\n") && self.age_of(path) < PATIENCE
    }
}

fn is_cut_in_a_line(bytes: &[u8], old: &[u8]) -> bool {
    let rest = old.strip_prefix(bytes).unwrap_or(b"\n");
    !(bytes.ends_with(b"\n") || rest.is_empty() || rest.starts_with(b"\n") || rest.starts_with(b"\r"))
}

/// Whether `bytes` are what a crash or a bad disk makes of `old`, and no editor does.
pub(super) fn is_damage(bytes: &[u8], old: &[u8]) -> bool {
    let (Some(text), old_text) = (decode(bytes), decode(old).unwrap_or_default()) else { return true };
    let gained = |is_odd: fn(char) -> bool| text.contains(is_odd) && !old_text.contains(is_odd);
    let lost_its_front =
        || FrontMatter::skip(&text).len() == text.len() && FrontMatter::skip(&old_text).len() < old_text.len();
    gained(|c| c == '\0')
        || (str::from_utf8(bytes).is_err() && gained(|c| c == char::REPLACEMENT_CHARACTER))
        || is_broken_utf8(bytes, old)
        // Text that is pasted may bring a control character, but it also changes the length.
        || (bytes.len() == old.len() && gained(|c| c.is_control() && !c.is_whitespace()))
        || (is_cut_in_a_line(bytes, old) && lost_its_front())
}

/// An editor that saves in an older encoding does so for the whole file, and changes more than one bit.
fn is_broken_utf8(bytes: &[u8], old: &[u8]) -> bool {
    let Ok(old_text) = str::from_utf8(old) else { return false };
    let is_kept = |line: &str| bytes.windows(line.len()).any(|window| window == line.as_bytes());
    let flipped = || bytes.iter().zip(old).map(|(new, old)| (new ^ old).count_ones()).sum::<u32>();
    str::from_utf8(bytes).is_err()
        && ((bytes.len() == old.len() && flipped() == 1)
            || old_text.lines().filter(|line| !line.is_ascii()).take(8).any(is_kept))
}

/// Only Linux tells. Windows refuses to replace such a file, which comes to the same.
fn open_for_writing() -> HashSet<PathBuf> {
    let processes = fs::read_dir("/proc").into_iter().flatten().flatten();
    let handles = processes.flat_map(|process| fs::read_dir(process.path().join("fd")).into_iter().flatten().flatten());
    let writing = handles.filter(|handle| handle.metadata().is_ok_and(|link| !link.permissions().readonly()));
    writing.filter_map(|handle| fs::read_link(handle.path()).ok()).collect()
}

/// The page that a file is a conflicted copy of, going by the names that file syncers give those.
pub(super) fn original_of(path: &str) -> Option<String> {
    const CONFLICT_WORDS: [&str; 7] = [
        "conflicted copy",
        "konflikt stehende kopie",
        "copie en conflit",
        "copia en conflicto",
        "cópia em conflito",
        "冲突副本",
        "競合コピー",
    ];
    let stem = names::stem(path);
    let in_brackets = || {
        let has_words = |at: &usize| CONFLICT_WORDS.iter().any(|words| stem[*at..].to_lowercase().contains(words));
        stem.strip_suffix(')')?.rmatch_indices(" (").map(|(at, _)| at).find(has_words).map(|at| &stem[..at])
    };
    let name = stem.split_once(".sync-conflict-").map(|(name, _)| name).or_else(in_brackets)?;
    (!name.is_empty()).then(|| format!("{}/{name}.md", names::folder(path)))
}
