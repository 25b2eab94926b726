//! `embed`: turns search by meaning on and off, and embeds what a command has written.

use std::path::{Path, PathBuf};
use std::time::Instant;

use lore_engine::{Error, Result};
use lore_inference::hub::{self, DEFAULT_MODEL, Watcher};
use lore_projections::disk::Disk;
use serde::Serialize;

use crate::context::Context;
use crate::vault::meaning::{self, Choice, Progress, embed_backlog};
use crate::vault::{Snapshot, check_format};

#[derive(Serialize)]
pub struct Embedded {
    /// `None` once it is off.
    pub model: Option<String>,
    /// How many passages have a vector. Equal ones count once.
    pub passages: usize,
    pub seconds: f64,
}

/// Search by meaning, as `status` gives it.
#[derive(Serialize)]
pub struct MeaningStatus {
    pub model: String,
    pub passages: usize,
    /// How many passages have no vector yet.
    pub backlog: usize,
}

pub enum Step {
    /// A sentence that says what, from where, and how large it is.
    WillFetch(String),
    Fetched {
        bytes: u64,
        of: u64,
    },
    Embedded {
        passages: usize,
        of: usize,
    },
}

struct Fetch<'a> {
    context: &'a Context,
    tell: &'a dyn Fn(Step),
}

fn megabytes(bytes: u64) -> String {
    format!("{} MB", bytes.div_ceil(100_000).div_euclid(10).max(1))
}

/// What a person is told before they agree to the usual model.
pub fn default_model() -> String {
    format!("{DEFAULT_MODEL}, {}", megabytes(hub::default_model_bytes()))
}

impl Watcher for Fetch<'_> {
    fn will_fetch(&self, model: &str, host: &str, bytes: u64) {
        (self.tell)(Step::WillFetch(format!("Fetching {model} from {host}: {}.", megabytes(bytes))));
    }

    fn has_fetched(&self, bytes: u64, of: u64) {
        (self.tell)(Step::Fetched { bytes, of });
    }

    fn notice(&self, notice: String) {
        self.context.notice(notice);
    }
}

/// With no `model`, it is the one that was chosen before, or else the usual one.
pub fn embed(context: &Context, model: Option<&str>, tell: &dyn Fn(Step)) -> Result<Embedded> {
    let (start, root) = (Instant::now(), context.find_vault()?);
    let disk = Disk::read_only(&root);
    check_format(&disk)?;
    let before = Choice::of(&disk).ok().flatten().filter(|_| model.is_none());
    let wanted = model.or(before.as_ref().map(|choice| &*choice.model)).unwrap_or(DEFAULT_MODEL);
    // Asking the hub again could bring a newer model, and with it all the work.
    let (model, folder) = match before.as_ref().and_then(Choice::checked) {
        Some(choice) if choice.model != DEFAULT_MODEL => (choice.model, choice.folder),
        _ => obtain(wanted, &Fetch { context, tell })?,
    };
    meaning::choose(context, &root, model.clone(), folder)?;
    let progress = embed_backlog(context, &root, None, &|passages, of| tell(Step::Embedded { passages, of }))?;
    let seconds = start.elapsed().as_millis() as f64 / 1000.0;
    Ok(Embedded { model: Some(model), passages: progress.embedded, seconds })
}

/// The model's name and its folder.
fn obtain(wanted: &str, fetch: &Fetch) -> Result<(String, PathBuf)> {
    let path = Path::new(wanted);
    if path.is_dir() && wanted != DEFAULT_MODEL {
        let folder = dunce::canonicalize(path).map_err(|error| Error::storage("find", path, &error))?;
        Ok((folder.display().to_string(), folder))
    } else if hub::is_model_id(wanted) && !path.is_file() {
        Ok((wanted.into(), hub::fetch(wanted, fetch.context.timeout, fetch)?))
    } else {
        let next_step = format!("Give --model the folder that holds config.json, or an id such as {DEFAULT_MODEL}");
        Err(Error::invalid(format!("`{wanted}` is neither a folder nor the id of a model on Hugging Face"), next_step))
    }
}

pub fn turn_off(context: &Context) -> Result<Embedded> {
    if meaning::turn_off(context, &context.find_vault()?)?.is_none() {
        context.notice("Search by meaning was not on.");
    }
    Ok(Embedded { model: None, passages: 0, seconds: 0.0 })
}

/// Whether search by meaning has never been turned on or off for this vault here.
pub fn is_untried(root: &Path) -> bool {
    matches!(Choice::of(&Disk::read_only(root)), Ok(None))
}

pub(crate) fn status(vault: &Snapshot) -> Result<Option<MeaningStatus>> {
    let Some(vectors) = vault.vectors() else { return Ok(None) };
    if vectors.choice.checked().is_none() {
        vault.context.notice(
            "The files of the model that searches by meaning are missing or have changed. `lore embed` mends it.",
        );
    }
    let Progress { embedded, waiting } = vault.find(|finder| vectors.progress(finder))?;
    Ok(Some(MeaningStatus { model: vectors.choice.model, passages: embedded, backlog: waiting }))
}

/// What a command has written. A front end embeds it once the command has let go of the vault's lock.
pub struct Written<'a> {
    context: &'a Context,
    root: PathBuf,
    from: u64,
}

impl<'a> Written<'a> {
    /// `None` if it only read, or if search by meaning is off.
    pub fn by(context: &'a Context) -> Option<Self> {
        let (root, from) = context.take_written()?;
        Choice::of(&Disk::read_only(&root)).ok()??.is_on.then_some(Self { context, root, from })
    }

    /// The write stands whatever happens here, so a failure is only a notice.
    pub fn embed(self, progress: &dyn Fn(usize, usize)) {
        if let Err(error) = embed_backlog(self.context, &self.root, Some(self.from), progress) {
            self.context
                .notice(format!("Until `lore embed` is run, what is new can be found by words only: {}.", error.cause));
        }
    }
}
