//! Runs slow calls side by side, and hands each result back to the calling thread.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, mpsc};

use lore_base::Result;

use super::locked;

/// `done` gets each result as it arrives. After its first error no work starts, and work under way is waited for
/// and dropped.
pub fn in_parallel<T: Send, R: Send>(
    items: Vec<T>,
    limit: usize,
    work: impl Fn(T) -> R + Sync,
    mut done: impl FnMut(R) -> Result<()>,
) -> Result<()> {
    let workers = limit.max(1).min(items.len());
    let (waiting, is_stopped) = (Mutex::new(items.into_iter()), AtomicBool::new(false));
    let next = || locked(&waiting).next().filter(|_| !is_stopped.load(Ordering::Relaxed));
    std::thread::scope(|scope| {
        // No buffer, so that results which an interruption would lose do not pile up behind a slow `done`.
        let (sender, results) = mpsc::sync_channel(0);
        for sender in std::iter::repeat_n(sender, workers) {
            let (next, work) = (&next, &work);
            scope.spawn(move || while next().is_some_and(|item| sender.send(work(item)).is_ok()) {});
        }
        results
            .into_iter()
            .try_for_each(|result| done(result).inspect_err(|_| is_stopped.store(true, Ordering::Relaxed)))
    })
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicUsize;

    use lore_base::Error;

    use super::*;

    #[test]
    fn an_error_stops_new_work() {
        let started = AtomicUsize::new(0);
        let work = |_| started.fetch_add(1, Ordering::Relaxed);
        assert!(in_parallel(vec![(); 100], 3, work, |_| Err(Error::internal("stop"))).is_err());
        assert!(started.into_inner() <= 4);
        assert!(in_parallel(Vec::<()>::new(), 3, |()| (), |()| Err(Error::internal("no work"))).is_ok());
    }
}
