//! Putting a Skill in place, whole or not at all.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use crate::state::RECEIPT;
use crate::{Skill, State};

/// Beside the Skills, so that a rename can finish the work. The next install clears what a crash left in it.
const WORKSHOP: &str = ".lore-partial";

/// A failure to `verb` a path.
#[derive(Debug)]
pub struct Error {
    pub verb: &'static str,
    pub path: PathBuf,
    pub cause: io::Error,
}

fn failed(verb: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |cause| Error { verb, path: path.to_owned(), cause }
}

pub enum Outcome {
    Added,
    /// With the place of the copy, if what was there may have held the user's work.
    Replaced(Option<PathBuf>),
    Left,
}

/// A folder of Skills, which other installs wait for while this is open.
pub struct Folder {
    path: PathBuf,
    _lock: Option<File>,
}

impl Folder {
    /// Makes it if it is missing.
    pub fn open(path: &Path) -> Result<Self, Error> {
        fs::create_dir_all(path).map_err(failed("create", path))?;
        // Locking the folder itself leaves no file among the user's. Not every system can.
        let lock = File::open(path).ok().filter(|folder| folder.lock().is_ok());
        clear(&path.join(WORKSHOP))?;
        Ok(Self { path: path.to_owned(), _lock: lock })
    }

    /// What may hold the user's work is replaced only if there is a folder to `keep_in`, and is copied there first.
    pub fn install(&self, skill: &Skill, keep_in: Option<&Path>) -> Result<Outcome, Error> {
        let (state, mut place) = (skill.state_in(&self.path), self.path.join(skill.name));
        let outcome = match (state, keep_in) {
            (State::Missing, _) => Outcome::Added,
            (State::Untouched, _) => Outcome::Replaced(None),
            (State::Edited | State::Unknown, Some(store)) => Outcome::Replaced(Some(keep(&place, store, skill.name)?)),
            _ => return Ok(Outcome::Left),
        };
        // A link to a folder that we installed stays a link. What any other leads to is not ours to change.
        if matches!(state, State::Untouched | State::Edited) {
            place = place.canonicalize().map_err(failed("read", &place))?;
        }
        let workshop = place.with_file_name(WORKSHOP);
        clear(&workshop)?;
        let swapped = swap_in(skill, &place, &workshop).map_err(failed("write", &place));
        // The Skill is whole either way, and the next install tries this again.
        let _ = clear(&workshop);
        swapped.map(|()| outcome)
    }

    /// Returns whether it was removed, which it is only if it is just as we installed it.
    pub fn remove(&self, skill: &Skill) -> Result<bool, Error> {
        let (place, workshop) = (self.path.join(skill.name), self.path.join(WORKSHOP));
        let is_ours = matches!(skill.state_in(&self.path), State::Current | State::Untouched);
        if !is_ours || place.is_symlink() || !place.join(RECEIPT).is_file() {
            return Ok(false);
        }
        fs::rename(&place, &workshop).map_err(failed("remove", &place))?;
        clear(&workshop).map(|()| true)
    }
}

fn clear(workshop: &Path) -> Result<(), Error> {
    match fs::remove_dir_all(workshop) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(failed("remove", workshop)(error)),
        _ => Ok(()),
    }
}

fn swap_in(skill: &Skill, place: &Path, workshop: &Path) -> io::Result<()> {
    let (new, old, receipt) = (workshop.join("new"), workshop.join("old"), skill.digest() + "\n");
    for (name, bytes) in [(RECEIPT, receipt.as_bytes())].iter().chain(skill.files) {
        let path = new.join(name);
        path.parent().map(fs::create_dir_all).transpose()?;
        let mut file = File::create_new(path)?;
        file.write_all(bytes).and_then(|()| file.sync_all())?;
    }
    if place.symlink_metadata().is_ok() {
        fs::rename(place, &old)?;
    }
    fs::rename(&new, place).inspect_err(|_| _ = fs::rename(&old, place))
}

/// Copies what is at `place` into `store`, never over an earlier copy.
fn keep(place: &Path, store: &Path, name: &str) -> Result<PathBuf, Error> {
    fs::create_dir_all(store).map_err(failed("create", store))?;
    let mut number = 1;
    let kept = loop {
        let kept = store.join(format!("{name}-{number}"));
        match fs::create_dir(&kept) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => number += 1,
            made => break made.map_err(failed("create", &kept)).map(|()| kept)?,
        }
    };
    let copied = if place.is_dir() { copy_folder(place, &kept) } else { copy(place, &kept.join(name)) };
    copied.inspect_err(|_| _ = fs::remove_dir_all(&kept)).map(|()| kept)
}

fn copy_folder(from: &Path, to: &Path) -> Result<(), Error> {
    fs::create_dir_all(to).map_err(failed("create", to))?;
    // Listed first, since `to` may be inside it.
    let entries = fs::read_dir(from).and_then(Iterator::collect::<io::Result<Vec<_>>>).map_err(failed("list", from))?;
    let mut outside = entries.iter().filter(|entry| !to.starts_with(entry.path()));
    outside.try_for_each(|entry| copy(&entry.path(), &to.join(entry.file_name())))
}

fn copy(from: &Path, to: &Path) -> Result<(), Error> {
    if from.is_dir() && !from.is_symlink() {
        return copy_folder(from, to);
    }
    let copied = match from.is_file() {
        true => copy_file(from, to),
        false => copy_link(from, to),
    };
    copied.map_err(failed("keep a copy of", from))
}

/// The copy is on the disk before the original goes.
fn copy_file(from: &Path, to: &Path) -> io::Result<()> {
    let (mut original, mut copy) = (File::open(from)?, File::create_new(to)?);
    io::copy(&mut original, &mut copy)?;
    // Not every file system has them.
    let _ = copy.set_permissions(original.metadata()?.permissions());
    copy.sync_all()
}

fn copy_link(from: &Path, to: &Path) -> io::Result<()> {
    let target = from.with_file_name("").join(fs::read_link(from)?);
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, to);
    #[cfg(windows)]
    return std::os::windows::fs::symlink_dir(target, to);
}
