//! Fetches a model from Hugging Face into the hub's usual cache, which other programs share.

mod cache;
mod client;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use lore_base::{Error, Result};

pub use self::cache::Digest;
use self::cache::Repository;
use self::client::{Client, Remote};
use crate::embed::{LARGE_FILES, Layout, SMALL_FILES};

pub const DEFAULT_MODEL: &str = "ibm-granite/granite-embedding-107m-multilingual";
const DEFAULT_COMMIT: &str = "d6cffd338414d6a1c1f5decfad5fec62eebc90d5";
/// Each file's name, size and hash, so that no server is trusted for them.
const DEFAULT_FILES: [(&str, u64, &str); 6] = [
    ("config.json", 697, "316e1fe1b5cefd086bc1920e910fb5f9e6a79fed"),
    ("modules.json", 350, "a32b46a13926a0aeb8367448eef21d776acd09b9"),
    ("1_Pooling/config.json", 191, "7bee187588eb931bb73f2ccf257e06f09d52a8a4"),
    ("sentence_bert_config.json", 54, "42d076262fe42eec1f923135b424c5a2bada7931"),
    ("tokenizer.json", 9_081_382, "7fc9e475f2ac473f070052d92b0c46ec2b91d9cd672935feb6fd837a65d33f78"),
    ("model.safetensors", 214_000_232, "ae6f20cc5dc433041118c900b652d87532e1335dade78c37765f0b94d1161283"),
];

/// Is told what a fetch does.
pub trait Watcher {
    fn will_fetch(&self, model: &str, host: &str, bytes: u64);
    fn has_fetched(&self, bytes: u64, of: u64);
    fn notice(&self, notice: String);
}

pub fn default_model_bytes() -> u64 {
    DEFAULT_FILES.iter().map(|(_, size, _)| size).sum()
}

/// Such as `org/name`. Nothing else can become part of a path or an address.
pub fn is_model_id(id: &str) -> bool {
    let is_name = |name: &str| {
        name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
            && !name.contains("--")
            && name.len() <= 96
    };
    id.splitn(2, '/').all(is_name)
}

/// The folder of a model whose files are all there and sound. It fetches those that are not.
pub fn fetch(model: &str, timeout: Option<Duration>, watcher: &dyn Watcher) -> Result<PathBuf> {
    let (repository, client) = (Repository::of(model)?, Client::new(model, timeout)?);
    let (commit, files) = if model == DEFAULT_MODEL {
        let file = |(name, size, hash)| Remote { name, size: Some(size), digest: Digest::parse(hash) };
        (DEFAULT_COMMIT.into(), DEFAULT_FILES.map(file).into())
    } else {
        match (client.list(), repository.last_fetched()) {
            (Ok(listed), _) => listed,
            (Err(error), Some(folder)) if LARGE_FILES.iter().all(|name| is_sound(&folder.join(name))) => {
                if !client.is_offline {
                    watcher.notice(format!("The copy that was fetched earlier is used, since {}.", error.cause));
                }
                return Ok(folder);
            }
            (Err(error), _) => return Err(error),
        }
    };
    let (folder, mut wanted) = (repository.snapshot(&commit), Vec::new());
    for file in &files {
        if !repository.has(&folder, file)? {
            wanted.push(file);
        }
    }
    let (total, mut done) = (wanted.iter().filter_map(|file| file.size).sum(), 0);
    if !wanted.is_empty() {
        client.refuse_if_offline()?;
        watcher.will_fetch(model, client.host(), total);
    }
    for file in wanted {
        // A model that cannot be run is refused before its weights are fetched.
        if !SMALL_FILES.contains(&file.name) {
            Layout::read(&folder)?;
        }
        if file.digest.is_none() {
            watcher.notice(format!("{} gave no hash for {}, so it was not checked.", client.host(), file.name));
        }
        let progress = |bytes| watcher.has_fetched(done + bytes, total.max(done + bytes));
        repository.store(&folder, file, |partial| client.download(&commit, file, partial, &progress))?;
        done += file.size.unwrap_or(0);
    }
    if model != DEFAULT_MODEL {
        repository.note_fetched(&commit)?;
    }
    Ok(folder)
}

/// A file of the cache is a link to one that is named by its hash.
fn is_sound(path: &Path) -> bool {
    let named = fs::read_link(path).ok().and_then(|blob| Digest::parse(blob.file_name()?.to_str()?));
    path.is_file() && named.is_none_or(|digest| digest.matches(path).unwrap_or(false))
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

fn failed(cause: String, next_step: &str) -> Error {
    Error::new(lore_base::Code::ModelFailed, cause, next_step)
}
