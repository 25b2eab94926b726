//! The vault's folder. Paths are relative to its root, with forward slashes.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashSet};
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use lore_engine::text::names;
use lore_engine::{Code, Error, Result};

use crate::walk::Walk;

pub const ASIDE: &str = ".lore/aside";

/// One name for every write, so that the next write in a folder clears away what a crash left.
const PARTIAL: &str = ".lore-partial";
/// The coarsest clock of any file system in use, which is FAT's.
pub(crate) const CLOCK_TICK: Duration = Duration::from_secs(2);
/// With more than this many, a sync is long. It is then made in one call, and is worth a thread.
pub(crate) const MANY_FILES: usize = 64;
const FOLDERS_THAT_STAY: [&str; 5] = ["wiki", "wiki/pages", "raw", "raw/sources", "log/segments"];

pub struct Disk {
    root: PathBuf,
    plain_folders: RefCell<HashSet<String>>,
    is_read_only: bool,
}

impl Disk {
    pub fn new(root: &Path) -> Self {
        Self { root: root.to_owned(), plain_folders: RefCell::default(), is_read_only: false }
    }

    /// One that refuses every write.
    pub fn read_only(root: &Path) -> Self {
        Self { is_read_only: true, ..Self::new(root) }
    }

    /// Returns what is at `path` now.
    fn prepare_to_write(&self, path: &str) -> Result<Option<Metadata>> {
        if self.is_read_only {
            return Err(Error::internal(format!("a reader tried to write {path}")));
        }
        self.metadata_unless_linked(path)
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.root.join(path)
    }

    fn failed(&self, verb: &str, path: &str) -> impl Fn(io::Error) -> Error {
        move |error| Error::storage(verb, &self.path(path), &error)
    }

    /// What is at `path`, without following a link. `None` only if nothing is.
    pub fn metadata(&self, path: &str) -> Result<Option<Metadata>> {
        match fs::symlink_metadata(self.path(path)) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
            other => other.map(Some).map_err(self.failed("read", path)),
        }
    }

    /// Refuses a path that is, or passes through, a symbolic link, or that Windows would read as another path.
    pub fn refuse_links(&self, path: &str) -> Result<()> {
        self.metadata_unless_linked(path).map(drop)
    }

    /// [`Self::refuse_links`] and [`Self::metadata`] in one look.
    pub(crate) fn metadata_unless_linked(&self, path: &str) -> Result<Option<Metadata>> {
        if cfg!(windows) && path.contains(['\\', ':']) {
            let cause = format!("Windows cannot have a file named {path}");
            return Err(Error::new(Code::PathEscapesVault, cause, "Rename it with `lore wiki rename`"));
        }
        let plain = |part: &str| match self.metadata(part)? {
            Some(found) if found.is_symlink() => {
                let cause =
                    format!("{} is a symbolic link, which could lead out of the vault", self.path(part).display());
                Err(Error::new(Code::PathEscapesVault, cause, "Put the real file or folder in its place"))
            }
            found => Ok(found),
        };
        // The root itself may be reached through a link.
        let found = if path.is_empty() { self.metadata(path)? } else { plain(path)? };
        let mut folder = names::folder(path);
        while !folder.is_empty() && !self.plain_folders.borrow().contains(folder) {
            plain(folder)?;
            folder = names::folder(folder);
        }
        self.plain_folders.borrow_mut().insert(names::folder(path).to_owned());
        Ok(found)
    }

    pub fn read(&self, path: &str) -> Result<Option<Vec<u8>>> {
        match fs::read(self.path(path)) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
            other => other.map(Some).map_err(self.failed("read", path)),
        }
    }

    /// Everything under `folder` that is not a folder, by path. Dot names are not ours.
    pub fn walk(&self, folder: &str) -> Result<Vec<(String, Metadata)>> {
        let add = |found: &mut Vec<_>, path: &str, metadata| found.push((path.to_owned(), metadata));
        let mut found: Vec<_> = self.gather(folder, add)?.into_iter().flatten().collect();
        found.sort_unstable_by(|(a, _), (b, _)| a.cmp(b));
        Ok(found)
    }

    /// Adds each thing that [`Self::walk`] lists to one of several `T`, in no order. Each core has one of its own.
    pub fn gather<T: Default + Send>(
        &self,
        folder: &str,
        add: impl Fn(&mut T, &str, Metadata) + Sync,
    ) -> Result<Vec<T>> {
        let walk = Walk::new(&self.root);
        walk.begin(self, folder).and_then(|()| walk.gather(0, add))
    }

    /// Every plain file under `folder`, hidden ones too, but for those of a git repository.
    pub fn every_file(&self, folder: &str) -> Result<Vec<String>> {
        let is_folder = self.metadata(folder)?.is_some_and(|found| found.is_dir());
        let (mut open, mut files) = (Vec::from_iter(is_folder.then(|| folder.to_owned())), Vec::new());
        while let Some(folder) = open.pop() {
            for entry in fs::read_dir(self.path(&folder)).map_err(self.failed("list", &folder))?.flatten() {
                let path = format!("{folder}/{}", entry.file_name().display());
                match entry.file_type() {
                    Ok(kind) if kind.is_dir() && entry.file_name() != ".git" => open.push(path),
                    Ok(kind) if kind.is_file() => files.push(path),
                    _ => {}
                }
            }
        }
        files.sort();
        Ok(files)
    }

    pub fn make_folder(&self, folder: &str) -> Result<()> {
        self.prepare_to_write(folder)?;
        fs::create_dir_all(self.path(folder)).map_err(self.failed("create", folder))
    }

    /// Replaces a file in one step, and keeps its permissions. Its time is set a tick back, so that any later edit gives it another.
    pub fn write(&self, path: &str, bytes: &[u8]) -> Result<()> {
        self.replace(path, bytes, |file| file.set_modified(SystemTime::now() - CLOCK_TICK))
    }

    /// Like [`Self::write`], and the file is on the disk when this returns.
    pub fn write_durably(&self, path: &str, bytes: &[u8]) -> Result<()> {
        self.replace(path, bytes, File::sync_all)?;
        self.sync_folder(names::folder(path))
    }

    fn replace(&self, path: &str, bytes: &[u8], finish: impl Fn(&File) -> io::Result<()>) -> Result<()> {
        let old = self.prepare_to_write(path)?;
        let (folder, target) = (self.path(names::folder(path)), self.path(path));
        let partial = folder.join(PARTIAL);
        let written = (|| {
            let mut file = File::create_new(&partial).or_else(|_| {
                let _ = fs::remove_file(&partial);
                fs::create_dir_all(&folder).and_then(|()| File::create_new(&partial))
            })?;
            if let Some(old) = old.filter(|_| cfg!(unix)) {
                // Not every file system has permissions.
                let _ = file.set_permissions(old.permissions());
            }
            file.write_all(bytes)?;
            finish(&file)?;
            drop(file);
            fs::rename(&partial, &target)
        })();
        written.inspect_err(|_| _ = fs::remove_file(&partial)).map_err(self.failed("write", path))
    }

    /// Removes a file, and the folders that this leaves empty.
    pub fn remove(&self, path: &str) -> Result<()> {
        self.prepare_to_write(path)?;
        match fs::remove_file(self.path(path)) {
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(self.failed("remove", path)(error)),
            _ => {}
        }
        let mut folder = names::folder(path);
        while folder.contains('/') && !FOLDERS_THAT_STAY.contains(&folder) && fs::remove_dir(self.path(folder)).is_ok()
        {
            folder = names::folder(folder);
        }
        Ok(())
    }

    /// Puts a copy of a file under `.lore/aside/`, never over an earlier one, and says where.
    pub fn copy_aside(&self, path: &str) -> Result<String> {
        let mut aside = format!("{ASIDE}/{}", path.trim_start_matches(".lore/"));
        for number in 2.. {
            if self.metadata(&aside)?.is_none() {
                break;
            }
            aside = format!("{ASIDE}/{}.{number}", path.trim_start_matches(".lore/"));
        }
        self.make_folder(names::folder(&aside))?;
        let (from, to) = (self.path(path), self.path(&aside));
        // A link takes no space, which a full disk may lack. The original is only ever replaced, not changed.
        fs::hard_link(&from, &to)
            .or_else(|_| fs::copy(&from, &to).map(drop))
            .map_err(self.failed("set aside", path))?;
        Ok(aside)
    }

    /// Moves a file to `wanted`, or to that with a number if something is there.
    pub fn rename_beside(&self, path: &str, wanted: &str) -> Result<()> {
        let (mut place, mut number) = (wanted.to_owned(), 1);
        while self.metadata(&place)?.is_some() {
            number += 1;
            place = names::numbered(wanted, number);
        }
        self.make_folder(names::folder(&place))?;
        fs::rename(self.path(path), self.path(&place)).map_err(self.failed("move", path))?;
        self.remove(path)
    }

    pub fn move_aside(&self, path: &str) -> Result<String> {
        let aside = self.copy_aside(path)?;
        self.remove(path).map(|()| aside)
    }

    /// Waits until the writes and removals of `paths` are on the disk.
    pub fn sync(&self, paths: &[String]) -> Result<()> {
        #[cfg(target_os = "linux")]
        if paths.len() > MANY_FILES {
            let top = paths[0].split('/').next().unwrap_or_default();
            let whole = File::open(self.path(top)).and_then(|folder| Ok(rustix::fs::syncfs(folder)?));
            return whole.map_err(self.failed("sync", top));
        }
        for path in paths {
            // Only Windows needs to write to a file to sync it, and elsewhere a page may be read-only.
            match File::options().read(true).write(cfg!(windows)).open(self.path(path)) {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                file => file.and_then(|file| file.sync_all()).map_err(self.failed("sync", path))?,
            }
        }
        let folders = paths.iter().flat_map(|path| names::folders_above(path));
        folders.collect::<BTreeSet<_>>().into_iter().try_for_each(|folder| self.sync_folder(folder))
    }

    fn sync_folder(&self, folder: &str) -> Result<()> {
        match File::open(self.path(folder)) {
            Ok(opened) if cfg!(unix) => opened.sync_all().map_err(self.failed("sync", folder)),
            // Windows cannot open a folder this way, and a folder that was removed has nothing to sync.
            _ => Ok(()),
        }
    }
}
