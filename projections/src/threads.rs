//! Shares work among the cores. Where no thread can be had, the caller's does it all.

use std::panic::resume_unwind;
use std::sync::{LazyLock, Mutex};
use std::thread::{self, Scope, ScopedJoinHandle};

/// As much as the main thread has, since parsers recurse.
const STACK_BYTES: usize = 8 << 20;

/// Runs `aside` on another thread while `here` runs on this one.
pub fn both<A: Send, B>(aside: impl FnOnce() -> A + Send, here: impl FnOnce() -> B) -> (A, B) {
    let aside = Mutex::new(Some(aside));
    let run_aside = || aside.lock().ok().and_then(|mut aside| aside.take()).expect("it runs once")();
    thread::scope(|scope| {
        let (thread, here) = (start(scope, run_aside), here());
        (thread.map_or_else(run_aside, finish), here)
    })
}

pub(crate) fn cores() -> usize {
    // Asking reads several files.
    static CORES: LazyLock<usize> = LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));
    *CORES
}

/// What `work` makes of each item, in order. A thread takes `share` items at a time, and fewer are not worth one.
pub fn on_all_cores<T: Sync, U: Send>(items: &[T], share: usize, work: impl Fn(&T) -> U + Sync) -> Vec<U> {
    let helpers = if items.len() < 2 * share { 0 } else { cores().min(items.len() / share) - 1 };
    let open = Mutex::new(items.chunks(share).enumerate());
    let take_turns = || {
        let turns = std::iter::from_fn(|| open.lock().ok()?.next());
        Vec::from_iter(turns.map(|(place, items)| (place, Vec::from_iter(items.iter().map(&work)))))
    };
    let mut done = thread::scope(|scope| {
        let helpers = Vec::from_iter((0..helpers).filter_map(|_| start(scope, take_turns)));
        let mut done = take_turns();
        done.extend(helpers.into_iter().flat_map(finish));
        done
    });
    done.sort_by_key(|(place, _)| *place);
    done.into_iter().flat_map(|(_, made)| made).collect()
}

fn start<'s, T: Send + 's>(
    scope: &'s Scope<'s, '_>,
    work: impl FnOnce() -> T + Send + 's,
) -> Option<ScopedJoinHandle<'s, T>> {
    #[cfg(target_os = "linux")]
    let work = on_another_core(work);
    let thread = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work).ok();
    // If it was put on this core, it needs a turn to leave.
    #[cfg(target_os = "linux")]
    thread::yield_now();
    thread
}

fn finish<T>(thread: ScopedJoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| resume_unwind(panic))
}

/// Linux often starts a thread on its parent's core while another is idle, and takes up to 8 ms to part them.
/// That is half of a search. So such a thread moves at once, and is then free to run anywhere.
#[cfg(target_os = "linux")]
fn on_another_core<T>(work: impl FnOnce() -> T) -> impl FnOnce() -> T {
    use rustix::thread::{CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity};
    let parents = sched_getcpu();
    move || {
        if sched_getcpu() == parents
            && parents < CpuSet::MAX_CPU
            && let Ok(all) = sched_getaffinity(None)
        {
            let mut others = all;
            others.unset(parents);
            let _ = sched_setaffinity(None, &others).and_then(|()| sched_setaffinity(None, &all));
        }
        work()
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use rustix::thread::sched_getaffinity;

    use super::*;

    #[test]
    fn a_thread_that_has_moved_may_run_wherever_its_parent_may() {
        let before = sched_getaffinity(None).unwrap();
        assert!(on_another_core(|| sched_getaffinity(None).unwrap())() == before);
    }
}
