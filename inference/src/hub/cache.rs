//! The hub's cache on the disk: `blobs/` by hash, and `snapshots/<commit>/` of links to them.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use lore_base::{Code, Error, Result};
use ring::digest::{Context, SHA1_FOR_LEGACY_USE_ONLY, SHA256};

use super::client::Remote;
use super::{failed, variable};

/// The hub names a large file by its SHA-256, and a small one as git does.
#[derive(Clone, PartialEq, Eq)]
pub struct Digest(pub String);

impl Digest {
    pub(super) fn parse(text: &str) -> Option<Self> {
        let is_hash = [40, 64].contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_hash.then(|| Self(text.to_ascii_lowercase()))
    }

    pub fn sha256_of(path: &Path) -> Result<Self> {
        Self::of(path, false)
    }

    pub fn matches(&self, path: &Path) -> Result<bool> {
        Ok(Self::of(path, self.0.len() == 40)? == *self)
    }

    fn of(path: &Path, as_git: bool) -> Result<Self> {
        let read = || -> io::Result<Self> {
            let (mut file, mut buffer) = (File::open(path)?, vec![0; 1 << 18]);
            let mut hash = Context::new(if as_git { &SHA1_FOR_LEGACY_USE_ONLY } else { &SHA256 });
            if as_git {
                hash.update(format!("blob {}\0", file.metadata()?.len()).as_bytes());
            }
            while let count @ 1.. = file.read(&mut buffer)? {
                hash.update(&buffer[..count]);
            }
            Ok(Self(hex::encode(hash.finish())))
        };
        read().map_err(|error| Error::storage("read", path, &error))
    }
}

pub(super) fn hub_home() -> Option<PathBuf> {
    let caches = || folder_in("XDG_CACHE_HOME").or_else(|| Some(std::env::home_dir()?.join(".cache")));
    folder_in("HF_HOME").or_else(|| Some(caches()?.join("huggingface")))
}

fn folder_in(name: &str) -> Option<PathBuf> {
    let given = PathBuf::from(variable(name)?);
    given.strip_prefix("~").map_or(Some(given.clone()), |rest| Some(std::env::home_dir()?.join(rest)))
}

/// One model's part of the cache.
pub(super) struct Repository {
    folder: PathBuf,
    locks: PathBuf,
}

impl Repository {
    pub(super) fn of(model: &str) -> Result<Self> {
        let cache = folder_in("HF_HUB_CACHE").or_else(|| Some(hub_home()?.join("hub")));
        let nowhere =
            || Error::new(Code::InvalidUserConfig, "there is no home folder to keep a model in", "Set HF_HOME");
        let (cache, name) = (cache.ok_or_else(nowhere)?, format!("models--{}", model.replace('/', "--")));
        Ok(Self { folder: cache.join(&name), locks: cache.join(".locks").join(name) })
    }

    pub(super) fn snapshot(&self, commit: &str) -> PathBuf {
        self.folder.join("snapshots").join(commit)
    }

    pub(super) fn last_fetched(&self) -> Option<PathBuf> {
        Some(self.snapshot(fs::read_to_string(self.folder.join("refs/main")).ok()?.trim()))
    }

    pub(super) fn note_fetched(&self, commit: &str) -> Result<()> {
        let path = self.folder.join("refs/main");
        if self.last_fetched() == Some(self.snapshot(commit)) {
            return Ok(());
        }
        make_parent(&path)
            .and_then(|()| fs::write(&path, commit))
            .map_err(|error| Error::storage("write", &path, &error))
    }

    pub(super) fn has(&self, snapshot: &Path, file: &Remote) -> Result<bool> {
        let path = snapshot.join(file.name);
        let Ok(found) = fs::metadata(&path) else { return Ok(false) };
        file.digest.as_ref().map_or(Ok(file.size == Some(found.len())), |digest| digest.matches(&path))
    }

    /// `download` completes a partial file. That stays if it fails, so that the next fetch goes on from there.
    pub(super) fn store(&self, snapshot: &Path, file: &Remote, download: impl Fn(&Path) -> Result<()>) -> Result<()> {
        let name = file.digest.as_ref().map_or_else(|| file.name.replace('/', "-"), |digest| digest.0.clone());
        let (blobs, lock) = (self.folder.join("blobs"), self.locks.join(format!("{name}.lock")));
        let partial = blobs.join(format!("{name}.incomplete"));
        let locked = make_parent(&lock).and_then(|()| File::create(&lock)).and_then(|lock| lock.lock().map(|()| lock));
        let _lock = locked.map_err(|error| Error::storage("lock", &lock, &error))?;
        let cannot_write = |error| Error::storage("write", &self.folder, &error);
        make_parent(&partial).map_err(cannot_write)?;

        let blob = match &file.digest {
            Some(digest) if digest.matches(&blobs.join(&name)).unwrap_or(false) => name,
            Some(digest) => {
                // What an earlier fetch left may be the fault, so the whole file gets a try of its own.
                let mut tries = if partial.exists() { 2 } else { 1 };
                while !download(&partial).and_then(|()| digest.matches(&partial))? {
                    fs::remove_file(&partial).map_err(cannot_write)?;
                    tries -= 1;
                    if tries == 0 {
                        let cause = format!("{} did not arrive with the hash that it should have", file.name);
                        return Err(failed(cause, "Run it again. If it fails again, check HF_ENDPOINT and any proxy"));
                    }
                }
                fs::rename(&partial, blobs.join(&name)).map(|()| name).map_err(cannot_write)?
            }
            None => {
                // With no hash, nothing would show that an earlier part is of another version.
                let _ = fs::remove_file(&partial);
                let Digest(name) = download(&partial).and_then(|()| Digest::sha256_of(&partial))?;
                fs::rename(&partial, blobs.join(&name)).map(|()| name).map_err(cannot_write)?
            }
        };
        let path = snapshot.join(file.name);
        let up = "../".repeat(2 + file.name.matches('/').count());
        let _ = fs::remove_file(&path);
        make_parent(&path).and_then(|()| link(Path::new(&format!("{up}blobs/{blob}")), &path)).map_err(cannot_write)
    }
}

fn make_parent(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)
}

#[cfg(unix)]
fn link(target: &Path, path: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, path)
}

/// Windows lets few users make symbolic links.
#[cfg(not(unix))]
fn link(target: &Path, path: &Path) -> io::Result<()> {
    fs::hard_link(path.with_file_name(target), path)
}
