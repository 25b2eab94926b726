//! `watch`: refreshes whenever the followed folders change. It never prunes, and has nothing of the vault open while it waits.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant, SystemTime};

use lore_engine::{Error, Result};
use notify::{Event, EventKind, RecommendedWatcher, RecursiveMode, Watcher};

use super::refresh::{self, RefreshRequest, Round};
use super::{Ingested, stamps};
use crate::add::following::identity_of;
use crate::context::Context;
use crate::git;
use crate::reply::Appended;
use crate::vault::vouch_for_wiki;

/// An editor saves in several steps, so a round waits for this much quiet.
const QUIET: Duration = Duration::from_millis(300);
/// A file that never rests, or a lock that git has left behind, delays a round by no more than this.
const MAX_DELAY: Duration = Duration::from_secs(20);
/// How often it looks whether another command has ingested something.
const GLANCE: Duration = Duration::from_secs(2);
/// Network drives, and drives that are mounted later, send no events.
const PATROL: Duration = Duration::from_secs(60);

/// Runs until the process is stopped. `tell` gets the first round, and each later one that has news.
pub fn watch(
    context: &Context,
    may_call_model: bool,
    tell: &dyn Fn(Result<Appended<Ingested>>) -> Result<()>,
) -> Result<()> {
    let request = RefreshRequest { only_files: true, spares_model: !may_call_model, ..RefreshRequest::default() };
    let root = context.find_vault()?;
    let stamps = root.join(stamps::PATH);
    std::thread::spawn(move || vouch_for_wiki(&root));
    let (mut watching, mut last_troubles) = (Watching::start()?, None);
    loop {
        let (outcome, has_new_folders) = match refresh::round(context, &request, &|_, _| {}) {
            Ok(Round { done, folders }) => (Ok(done), watching.watch_only(folders.into_iter().collect(), context)),
            Err(error) => (Err(error), false),
        };
        let written = modified(&stamps);
        let troubles = Some(troubles_of(&outcome));
        let has_changed = outcome.as_ref().is_ok_and(|done| done.transaction.is_some() || !done.reply.moved.is_empty());
        if has_changed || troubles != last_troubles {
            tell(outcome)?;
        }
        context.take_notices();
        last_troubles = troubles;
        // What happened in a folder before it was watched is seen by another round.
        if !has_new_folders {
            watching.wait(|| modified(&stamps) != written);
        }
    }
}

fn modified(path: &Path) -> Option<SystemTime> {
    fs::metadata(path).and_then(|file| file.modified()).ok()
}

fn troubles_of(outcome: &Result<Appended<Ingested>>) -> Vec<String> {
    match outcome {
        Ok(Appended { reply, .. }) => reply
            .failed
            .iter()
            .map(|file| file.input.clone())
            .chain(reply.missing.iter().map(|file| file.input.clone()))
            .collect(),
        Err(error) => vec![error.cause.clone()],
    }
}

struct Watching {
    watcher: RecommendedWatcher,
    /// The folder of each change.
    changes: Receiver<PathBuf>,
    /// Each with what tells it from a later folder of the same name, which would need a watch of its own.
    folders: BTreeSet<(u64, PathBuf)>,
}

impl Watching {
    fn start() -> Result<Self> {
        let (sender, changes) = mpsc::channel();
        let watcher = notify::recommended_watcher(move |event: notify::Result<Event>| match event {
            // Our own reading is no change.
            Ok(Event { kind: EventKind::Access(_), .. }) => {}
            event => {
                _ = sender
                    .send(event.ok().and_then(|event| Some(event.paths.first()?.parent()?.into())).unwrap_or_default())
            }
        });
        let cannot = |error| {
            Error::invalid(
                format!("folders cannot be watched: {error}"),
                "Run `lore refresh --apply` from a timer instead",
            )
        };
        Ok(Self { watcher: watcher.map_err(cannot)?, changes, folders: BTreeSet::new() })
    }

    /// Each folder is watched alone, so that what is ignored, and the vault itself, send nothing. Returns whether any is new.
    fn watch_only(&mut self, folders: BTreeSet<PathBuf>, context: &Context) -> bool {
        let folders: BTreeSet<_> = folders.into_iter().map(|folder| (identity_of(&folder), folder)).collect();
        self.folders.difference(&folders).for_each(|(_, gone)| _ = self.watcher.unwatch(gone));
        for (_, folder) in folders.difference(&self.folders) {
            if self.watcher.watch(folder, RecursiveMode::NonRecursive).is_err() && folder.is_dir() {
                context.notice("The system will not watch all the folders, so some are looked at only once a minute.");
            }
        }
        let has_new = !folders.is_subset(&self.folders);
        self.folders = folders;
        has_new
    }

    /// Returns once something has changed and then come to rest.
    fn wait(&self, has_news: impl Fn() -> bool) {
        let start = Instant::now();
        let first = loop {
            match self.changes.recv_timeout(GLANCE) {
                Ok(folder) => break folder,
                Err(_) if has_news() || start.elapsed() >= PATROL => return,
                Err(_) => {}
            }
        };
        let (start, mut changed) = (Instant::now(), BTreeSet::from([first]));
        while start.elapsed() < MAX_DELAY {
            match self.changes.recv_timeout(QUIET) {
                Ok(folder) => _ = changed.insert(folder),
                Err(_) if changed.iter().any(|folder| git::is_at_work(folder)) => {}
                Err(_) => return,
            }
        }
    }
}
