//! The watcher's side of [`vouching`]: it follows `wiki/`, and answers commands that ask whether that has changed.

use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use lore_projections::disk::Disk;
use lore_projections::files::vouching::{self, LOCK, QUESTIONS, Voucher};
use notify::event::{AccessKind, AccessMode};
use notify::{Event, EventKind, RecursiveMode, Watcher};

use super::Lock;

/// It looks at the files again once they have rested this long.
const QUIET: Duration = Duration::from_millis(200);
/// And this often in any case, since nothing tells it of a hard link that is made elsewhere.
const PATROL: Duration = Duration::from_secs(10);

/// Runs for as long as it can vouch. Commands do as well without it, so it reports no failure.
pub(crate) fn vouch_for_wiki(root: &Path) -> Option<()> {
    let (disk, (sender, events)) = (Disk::new(root), mpsc::channel());
    let (wiki, questions) = (disk.path("wiki"), disk.path(QUESTIONS));
    let _lock = vouching::is_possible(&disk).then(|| Lock::try_at(&disk, LOCK, "watch"))??;
    disk.make_folder(QUESTIONS).ok()?;
    let mut watcher = notify::recommended_watcher(sender).ok()?;
    watcher.watch(&questions, RecursiveMode::NonRecursive).ok()?;
    let (mut voucher, mut looked): (Option<Voucher>, _) = (None, Instant::now());
    loop {
        voucher.take_if(|_| looked.elapsed() > PATROL);
        match events.recv_timeout(if voucher.is_some() { PATROL } else { QUIET }) {
            Ok(Ok(Event { kind, paths, .. })) if paths.first().is_some_and(|it| it.parent() == Some(&questions)) => {
                if kind.is_create() {
                    voucher.as_ref().unwrap_or(&Voucher::none()).answer(&paths[0]);
                }
            }
            Ok(Ok(Event { kind: EventKind::Access(how), .. })) if how != AccessKind::Close(AccessMode::Write) => {}
            // A change, an error, or word that events were lost.
            Ok(_) => voucher = None,
            Err(RecvTimeoutError::Timeout) => {
                // Asking again covers new folders, and a `wiki/` that was replaced.
                if wiki.is_dir() {
                    watcher.watch(&wiki, RecursiveMode::Recursive).ok()?;
                    (voucher, looked) = (Some(Voucher::of(&Disk::new(root))), Instant::now());
                }
            }
            Err(RecvTimeoutError::Disconnected) => return None,
        }
    }
}
