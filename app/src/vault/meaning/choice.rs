//! The model that this device has chosen for the vault, and how its files were then.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use lore_engine::{Error, Hash, Result};
use lore_inference::embed::{Embedder, LARGE_FILES, Layout, SMALL_FILES, Scale, Tokenizer};
use lore_inference::hub::Digest;
use lore_projections::disk::Disk;
use lore_projections::vectors::VectorFile;
use serde::{Deserialize, Serialize};

pub(super) const CHOICE: &str = ".lore/meaning/model.json";
pub(super) const TOKENS: &str = ".lore/meaning/tokens";
pub(super) const VECTORS: &str = ".lore/meaning/vectors";

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Choice {
    /// Its id on the hub, or its folder.
    pub model: String,
    pub folder: PathBuf,
    pub is_on: bool,
    pub scale: Scale,
    /// Of the bytes of all its files.
    pub(super) fingerprint: u32,
    pub(super) width: u16,
    /// The size and time of each file. While they are the same, the bytes are not read again.
    pub(super) stamps: Vec<Option<(u64, SystemTime)>>,
}

fn files_in(folder: &Path) -> impl Iterator<Item = PathBuf> {
    SMALL_FILES.into_iter().chain(LARGE_FILES).map(|name| folder.join(name))
}

fn stamps_in(folder: &Path) -> Vec<Option<(u64, SystemTime)>> {
    files_in(folder).map(|path| fs::metadata(path).and_then(|file| Ok((file.len(), file.modified()?))).ok()).collect()
}

fn fingerprint_of(folder: &Path) -> Result<u32> {
    let digests =
        files_in(folder).filter(|path| path.exists()).map(|path| Digest::sha256_of(&path).map(|digest| digest.0));
    let Hash([a, b, c, d, ..]) = Hash::of(digests.collect::<Result<String>>()?);
    Ok(u32::from_le_bytes([a, b, c, d]))
}

impl Choice {
    /// `None` if `lore embed` was never run here.
    pub(crate) fn of(disk: &Disk) -> Result<Option<Self>> {
        let parse =
            |bytes: Vec<u8>| serde_json::from_slice(&bytes).map_err(|error| Error::damaged(&disk.path(CHOICE), error));
        disk.read(CHOICE)?.map(parse).transpose()
    }

    /// Tries the model in `folder`. Also returns its tokenizer's table.
    pub(super) fn make(model: String, folder: PathBuf) -> Result<(Self, Vec<u8>)> {
        Layout::read(&folder)?;
        let stamps = stamps_in(&folder);
        let (fingerprint, table) = lore_projections::both(|| fingerprint_of(&folder), || Tokenizer::table_of(&folder));
        let (fingerprint, table) = (fingerprint?, table?);
        let embedder = Embedder::open(&folder, Tokenizer::from_table(&table)?)?;
        let (scale, width) = (Scale::of(&embedder)?, u16::try_from(embedder.width()).map_err(Error::internal)?);
        Ok((Self { model, folder, is_on: true, scale, fingerprint, width, stamps }, table))
    }

    pub(super) fn write(&self, disk: &Disk) -> Result<()> {
        disk.write_durably(CHOICE, &serde_json::to_vec_pretty(self).map_err(Error::internal)?)
    }

    /// The same choice with its files' present stamps. `None` if their bytes are no longer those that were chosen.
    pub(crate) fn checked(&self) -> Option<Self> {
        let stamps = stamps_in(&self.folder);
        let is_same = stamps == self.stamps || fingerprint_of(&self.folder).ok() == Some(self.fingerprint);
        is_same.then(|| Self { stamps, ..self.clone() })
    }

    pub(super) fn vectors(&self, disk: &Disk) -> VectorFile {
        VectorFile { path: disk.path(VECTORS), width: self.width.into(), model: self.fingerprint }
    }
}
