//! What is under `wiki/`, in brief. With the manifest's tally, that is nearly always enough to say what has changed.

use std::cmp::Reverse;
use std::fs::Metadata;
use std::path::Path;

use lore_engine::Result;
use lore_engine::text::names;
use serde::{Deserialize, Serialize};

use super::manifest::FileStat;
use super::tally::share_of;
use super::vouching;
use crate::both;
use crate::disk::Disk;
use crate::walk::Walk;

/// People seldom edit more pages than this between two commands.
const NEWEST: usize = 32;
const CORES_FOR_AN_ANSWER: usize = 1;

/// A path, its stamp, and whether it is a plain file.
pub(super) type Found = (String, Option<FileStat>, bool);

pub(super) fn found(path: &str, file: &Metadata) -> Found {
    (path.into(), FileStat::of(file), file.is_file())
}

#[derive(Default, Serialize, Deserialize)]
pub struct Glance {
    /// As in a tally.
    pub(super) sum: u64,
    pub(super) not_markdown: Vec<Found>,
    /// The Markdown that was changed last, newest first.
    pub(super) newest: Vec<Found>,
    /// Whether some file can change with no word to a watcher.
    pub(super) has_hard_links: bool,
}

impl Glance {
    /// A running `watch` spares the look.
    pub fn take(disk: &Disk) -> Result<Self> {
        vouching::ask(disk).map_or_else(|| Self::look(disk), Ok)
    }

    /// Like [`Self::take`], while `answer` runs on this thread. This thread then helps if a look is under way.
    pub fn take_beside<T>(root: &Path, answer: impl FnOnce() -> T) -> (Result<Self>, T) {
        let walk = Walk::new(root);
        let look = || {
            let disk = Disk::read_only(root);
            if let Some(vouched) = vouching::ask(&disk) {
                return Ok(vec![vouched]);
            }
            walk.begin(&disk, "wiki")?;
            walk.gather(CORES_FOR_AN_ANSWER, Self::add)
        };
        let (parts, (answered, own)) = both(look, || (answer(), walk.help(Self::add)));
        (parts.and_then(|parts| Ok(Self::of_parts(parts.into_iter().chain([own?])))), answered)
    }

    pub(super) fn look(disk: &Disk) -> Result<Self> {
        disk.gather("wiki", Self::add).map(Self::of_parts)
    }

    fn of_parts(parts: impl IntoIterator<Item = Self>) -> Self {
        let mut whole = Self::default();
        for part in parts {
            whole.sum = whole.sum.wrapping_add(part.sum);
            whole.not_markdown.extend(part.not_markdown);
            whole.newest.extend(part.newest);
            whole.has_hard_links |= part.has_hard_links;
        }
        whole.newest.sort_by_key(|(_, stamp, _)| age(*stamp));
        whole.newest.truncate(NEWEST);
        whole
    }

    fn add(&mut self, path: &str, file: Metadata) {
        self.has_hard_links |= !has_one_name(&file);
        if !names::is_markdown(path) {
            return self.not_markdown.push(found(path, &file));
        }
        let stamp = FileStat::of(&file);
        self.sum = self.sum.wrapping_add(share_of(path, stamp));
        let place = self.newest.partition_point(|(_, other, _)| age(*other) <= age(stamp));
        if place < NEWEST {
            self.newest.truncate(NEWEST - 1);
            self.newest.insert(place, found(path, &file));
        }
    }
}

fn age(stamp: Option<FileStat>) -> impl Ord {
    Reverse(stamp.map(|stamp| stamp.last_change()))
}

fn has_one_name(file: &Metadata) -> bool {
    #[cfg(unix)]
    return std::os::unix::fs::MetadataExt::nlink(file) == 1;
    #[cfg(not(unix))]
    return file.is_file();
}
