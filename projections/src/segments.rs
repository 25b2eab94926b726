//! `log/segments/`: a second copy of every transaction, and the way that others' transactions come in.

use std::collections::{BTreeMap, HashSet};

use lore_engine::events::VaultEvent;
use lore_engine::log::{Cursor, Intake, MAX_SEGMENT_BYTES, Pool, SegmentWriter, Table};
use lore_engine::text::names;
use lore_engine::{Hash, Result, VaultLog};
use serde::{Deserialize, Serialize};

use crate::disk::Disk;
use crate::{Cache, Projection};

pub const FOLDER: &str = "log/segments";
const NAME: &str = "segments";
const KNOWN: Table<Known> = Table::new(b'g');
/// Once this device has this many segments below this size that it has not shared, they become one.
const PACK_COUNT: usize = 32;
const PACK_COUNT_BEFORE_SHARING: usize = 4;
const PACK_BELOW_BYTES: u64 = 256 << 10;

/// A segment that is wholly in the log.
#[derive(Clone, Serialize, Deserialize)]
struct Known {
    path: String,
    bytes: u64,
    is_unshared: bool,
}

#[derive(Default)]
pub struct Arrivals {
    pub intake: Intake,
    /// Files that fail a check. Whatever was whole in them has been taken in.
    pub damaged: Vec<String>,
    /// Files that hold purged bytes, and nothing that the log lacks.
    pub tainted: Vec<String>,
}

/// Which segments to read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Which {
    /// Those that are not known. It suits a reader, since a writer may be packing the others.
    Unknown,
    /// The unknown ones, or all if a known one has changed.
    Changed,
    All,
}

pub struct Segments<'a> {
    disk: &'a Disk,
    cache: &'a mut Cache,
    /// Transactions that were found in segments, and so need no new one.
    held: HashSet<Hash>,
    /// Every file was read, so `held` is complete.
    has_read_all: bool,
}

pub fn is_segment(path: &str) -> bool {
    names::folder(path) == FOLDER && path.ends_with(".seg")
}

/// Each segment's path and size.
pub fn list(disk: &Disk) -> Result<BTreeMap<String, u64>> {
    let files = disk.walk(FOLDER)?.into_iter().filter(|(path, metadata)| metadata.is_file() && path.ends_with(".seg"));
    Ok(files.map(|(path, metadata)| (path, metadata.len())).collect())
}

/// Adds a file to `pool`, and says whether it passed every check.
pub fn read_into(pool: &mut Pool, disk: &Disk, path: &str) -> Result<bool> {
    if disk.metadata(path)?.is_none_or(|metadata| metadata.len() > MAX_SEGMENT_BYTES as u64) {
        return Ok(false);
    }
    Ok(add_to(pool, path, &disk.read(path)?.unwrap_or_default()))
}

/// Like [`read_into`], for a file that is not on the disk.
pub fn add_to(pool: &mut Pool, path: &str, bytes: &[u8]) -> bool {
    // A folder-syncing program may add words to the name of a copy.
    let is_named_right = names::file_name(path).starts_with(&Hash::of(bytes).to_string());
    pool.add(bytes) && is_named_right
}

impl<'a> Segments<'a> {
    pub fn new(disk: &'a Disk, cache: &'a mut Cache) -> Self {
        Self { disk, cache, held: HashSet::new(), has_read_all: false }
    }

    fn known(&self) -> Result<BTreeMap<String, Known>> {
        Ok(self.cache.rows.scan(&KNOWN, [])?.into_iter().map(|known| (known.path.clone(), known)).collect())
    }

    /// Whether the files are the known ones, and hold all of `log`.
    pub fn are_in_step(&self, log: &VaultLog) -> Result<bool> {
        Ok(self.are_all_known()? && self.progress(log)? == Some(log.len()))
    }

    /// Whether no file has come, gone or changed.
    pub fn are_all_known(&self) -> Result<bool> {
        let (files, known) = (list(self.disk)?, self.known()?);
        let is_known = |(path, bytes)| known.get(path).is_some_and(|known: &Known| known.bytes == bytes);
        Ok(files.len() == known.len() && files.iter().map(|(path, bytes)| (path, *bytes)).all(is_known))
    }

    /// Stages in `log` what the segments hold that it lacks.
    pub fn take_in(&mut self, log: &mut VaultLog, which: Which) -> Result<Arrivals> {
        let (files, known) = (list(self.disk)?, self.known()?);
        let any_changed = known.values().any(|known| files.get(&known.path) != Some(&known.bytes));
        let read_all = which == Which::All || (which == Which::Changed && any_changed) || self.progress(log)?.is_none();
        let read = |mut pool: Pool| -> Result<_> {
            let (mut damaged, mut whole) = (Vec::new(), Vec::new());
            for (path, bytes) in files.iter().filter(|(path, _)| read_all || !known.contains_key(*path)) {
                let is_unshared = known.get(path).is_some_and(|known| known.is_unshared);
                match read_into(&mut pool, self.disk, path)? {
                    true => whole.push(Known { path: path.clone(), bytes: *bytes, is_unshared }),
                    false => damaged.push(path.clone()),
                }
            }
            Ok((pool, damaged, whole))
        };
        // A check of them all seldom finds news, and then need not hold the whole log in memory.
        let (pool, damaged, whole) =
            match (read_all && !log.is_empty()).then(|| read(Pool::without_contents())).transpose()? {
                Some(checked) if checked.0.is_within(log)? => checked,
                _ => read(Pool::default())?,
            };
        let intake = log.take_in(&pool)?;
        if (intake.incomplete > 0 || intake.has_purged) && !read_all {
            // A large transaction's blobs may be in a segment that came earlier, and so may what a purge covers.
            let mut arrivals = self.take_in(log, Which::All)?;
            arrivals.intake.has_purged |= intake.has_purged;
            arrivals.intake.added.extend(intake.added);
            return Ok(arrivals);
        }
        if read_all {
            self.cache.rows.clear(&KNOWN)?;
        }
        // Until all that they hold is in the log, they are read again at each command.
        let is_settled = intake.incomplete + intake.newer + intake.unrelated + intake.ill_formed == 0;
        for segment in whole.iter().filter(|segment| is_settled || known.contains_key(&segment.path)) {
            self.cache.rows.put(&KNOWN, &segment.path, segment)?;
        }
        self.held.extend(intake.held.iter().chain(&intake.held_purges));
        self.has_read_all |= read_all;
        let mut tainted = Vec::new();
        for Known { path, .. } in whole.into_iter().take_while(|_| log.has_purges()) {
            let mut pool = Pool::default();
            read_into(&mut pool, self.disk, &path)?;
            if pool.is_tainted(log)? && pool.is_within(log)? {
                tainted.push(path);
            }
        }
        Ok(Arrivals { intake, damaged, tainted })
    }

    /// Removes segments, which must be in the committed log. The next catch-up writes again what only they held.
    pub fn remove(&mut self, log: &mut VaultLog, paths: &[String]) -> Result<()> {
        if !paths.is_empty() {
            paths.iter().try_for_each(|path| self.disk.remove(path))?;
            self.held.clear();
            self.take_in(log, Which::All)?;
        }
        Ok(())
    }

    /// Whether all that the segment holds is in the log.
    pub fn is_known(&self, path: &str) -> Result<bool> {
        Ok(self.cache.rows.get(&KNOWN, path)?.is_some())
    }

    /// Packs the small segments a last time. Others will have them from now on, and so they stay as they are.
    pub fn share(&mut self) -> Result<()> {
        self.pack(PACK_COUNT_BEFORE_SHARING)?;
        for known in self.known()?.into_values().filter(|known| known.is_unshared) {
            self.cache.rows.put(&KNOWN, known.path.clone(), &Known { is_unshared: false, ..known })?;
        }
        Ok(())
    }

    /// Moves segments to `.lore/aside/`. What the log holds of them is written again by the next catch-up.
    pub fn set_aside(&mut self, log: &mut VaultLog, paths: &[String]) -> Result<Vec<String>> {
        let moved = paths.iter().map(|path| self.disk.copy_aside(path)).collect::<Result<Vec<_>>>()?;
        self.remove(log, paths)?;
        Ok(moved)
    }

    fn write(
        &mut self,
        fill: impl FnOnce(&mut SegmentWriter<&mut dyn FnMut(&[u8]) -> Result<()>>) -> Result<()>,
    ) -> Result<Vec<String>> {
        let mut written = Vec::new();
        let mut emit = |segment: &[u8]| {
            let path = format!("{FOLDER}/{}.seg", Hash::of(segment));
            self.disk.write_durably(&path, segment)?;
            written.push(path.clone());
            self.cache.rows.put(&KNOWN, path.clone(), &Known { path, bytes: segment.len() as u64, is_unshared: true })
        };
        let mut writer = SegmentWriter::new(&mut emit as &mut dyn FnMut(&[u8]) -> Result<()>);
        fill(&mut writer)?;
        writer.flush()?;
        Ok(written)
    }

    fn pack(&mut self, at_least: usize) -> Result<()> {
        let mut small = self.known()?;
        small.retain(|_, known| known.is_unshared && known.bytes < PACK_BELOW_BYTES);
        if small.len() < at_least {
            return Ok(());
        }
        let (disk, mut packed) = (self.disk, Vec::new());
        let written = self.write(|writer| {
            for path in small.into_keys() {
                // A damaged one stays as it is, for `verify` to find and `rebuild` to replace.
                if read_into(&mut Pool::default(), disk, &path)?
                    && writer.add_segment(&disk.read(&path)?.unwrap_or_default())?
                {
                    packed.push(path);
                }
            }
            Ok(())
        })?;
        for path in packed.iter().filter(|path| !written.contains(path)) {
            self.disk.remove(path)?;
            self.cache.rows.remove(&KNOWN, path);
        }
        Ok(())
    }
}

impl Projection<VaultEvent> for Segments<'_> {
    fn cursor(&self) -> Result<Option<Cursor>> {
        self.cache.cursor(NAME)
    }

    fn has_pending_work(&self) -> bool {
        self.has_read_all
    }

    fn advance(&mut self, log: &VaultLog, from: u64) -> Result<()> {
        let mut missing = Vec::new();
        for index in if self.has_read_all { 0 } else { from }..log.len() {
            if self.held.insert(log.header(index)?.0) {
                missing.push(index);
            }
        }
        let purges: Vec<Hash> = log.purge_ids().filter(|id| self.has_read_all && self.held.insert(*id)).collect();
        self.write(|writer| {
            writer.add_purges(log, |id| purges.contains(&id))?;
            missing.into_iter().try_for_each(|index| writer.add(log, index))
        })?;
        self.has_read_all = false;
        self.pack(PACK_COUNT)?;
        self.cache.set_cursor(NAME, log.cursor()?)
    }

    /// Writes what [`Segments::take_in`] did not find. Segments are immutable, so those that are there stay.
    fn rebuild(&mut self, log: &VaultLog) -> Result<()> {
        self.advance(log, 0)
    }
}
