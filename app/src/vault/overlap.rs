//! Deciding takes one core. So in a job of many commits, the others write the files and the index of the commits before.
//!
//! Between two such commits the vault is as a crash would leave it, and whoever gets the lock brings the files up.

use std::cell::Cell;
use std::path::Path;
use std::sync::mpsc::{self, TryRecvError};
use std::thread;

use lore_engine::Result;
use lore_engine::log::Cursor;
use lore_projections::disk::Disk;
use lore_projections::files::{Files, Glance, Report};
use lore_projections::segments::Segments;
use lore_projections::{Cache, Projection, both};

use super::catch_up::read_log;
use super::{CACHE, Snapshot, Writer, open_log};
use crate::context::Context;

/// Where the log stood after a commit whose files are still to be written.
pub(crate) struct Unwritten(Cursor);

impl<'a> Writer<'a> {
    /// Like [`Self::commit`], but it leaves the segments and the files to [`Self::open_while_writing`].
    pub(crate) fn commit_only_the_log(mut self) -> Result<Unwritten> {
        self.commit_logs()?;
        self.log.cursor().map(Unwritten)
    }

    /// Like [`Self::open_at`] and then `work`, which runs while the files are written. They are written first if there
    /// has been another commit, a new segment or a hand edit, or if a page's file is to go.
    pub(crate) fn open_while_writing<T>(
        context: &'a Context,
        root: &Path,
        Unwritten(cursor): Unwritten,
        work: impl FnOnce(&mut Snapshot) -> Result<T>,
    ) -> Result<(Self, T)> {
        let (disk, lock) = Self::lock(context, root)?;
        let log = open_log(&disk)?;
        let mut writer = Self::assemble(context, disk, log, lock)?;
        if writer.log.cursor()? != cursor || !writer.only_lacks_files().unwrap_or(false) {
            writer.refresh()?;
            return work(&mut writer).map(|done| (writer, done));
        }
        let mut cache = writer.cache.replace(Cache::empty(&writer.disk.path(CACHE)));
        let (written, done) = both(|| write_files(root, &mut cache), || work(&mut writer));
        writer.cache = cache.into();
        match written {
            Ok(report) => writer.tell(report),
            // Alone it can mend a damaged cache, and says why a write failed.
            Err(_) if done.is_ok() => {
                writer.cache.get_mut().discard();
                writer.commit()?;
            }
            Err(_) => {}
        }
        Ok((writer, done?))
    }

    /// A decision avoids the paths that files have, so none may be about to go.
    fn only_lacks_files(&mut self) -> Result<bool> {
        let Self { disk, snapshot: Snapshot { log, cache, .. }, .. } = self;
        Ok(Segments::new(disk, cache.get_mut()).are_all_known()?
            && Files::new(disk, cache.get_mut())?.only_gain(log)?
            && self.has_no_edits(&Glance::take(&self.disk)?)?)
    }
}

fn write_files(root: &Path, cache: &mut Cache) -> Result<Report> {
    let disk = Disk::new(root);
    let log = read_log(&disk)?;
    Segments::new(&disk, cache).catch_up(&log)?;
    let mut files = Files::new(&disk, cache)?;
    files.catch_up(&log)?;
    let report = files.report;
    cache.commit().map(|()| report)
}

/// Runs `job`, and has the index catch up on the side whenever that calls the function that it is given.
/// What fails there is left to the next reader of the index.
pub(crate) fn indexing_alongside<T>(context: &Context, root: &Path, job: impl FnOnce(&dyn Fn()) -> T) -> T {
    let (ask, asked) = mpsc::channel();
    let index = move || {
        // It fills the gaps that deciding and writing leave. Only on Linux does a thread have a priority of its own.
        #[cfg(target_os = "linux")]
        let _ = rustix::process::nice(10);
        while asked.recv().is_ok() {
            // Once the job has ended, what is left is not worth waiting for here.
            if std::iter::repeat_with(|| asked.try_recv()).find(|asked| asked.is_err())
                == Some(Err(TryRecvError::Disconnected))
            {
                break;
            }
            let _ = Snapshot::catch_up_index(context, root);
        }
    };
    thread::scope(move |scope| {
        let unstarted = Cell::new(Some(index));
        job(&move || {
            let _ = unstarted.take().map(|index| thread::Builder::new().spawn_scoped(scope, index));
            let _ = ask.send(());
        })
    })
}
