//! lore as the tests run it. With `LORE_TEST_TURNS` set, its clock and its ids are the same on every run.
//!
//! It then never sleeps, but adds the seconds to the file that `LORE_TEST_WAITS` names. It dies at the reading of the
//! clock that `LORE_TEST_DIES_AT` counts to.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use lore_engine::{Hash, Timestamp};

/// 2026-06-01, at noon.
const START: i64 = 1_780_315_200_000;

/// A folder that all the processes of one test device share. Its name is their seed.
static TURNS: LazyLock<Option<PathBuf>> = LazyLock::new(|| std::env::var_os("LORE_TEST_TURNS").map(PathBuf::from));

static DIES_AT: LazyLock<Option<AtomicUsize>> =
    LazyLock::new(|| std::env::var("LORE_TEST_DIES_AT").ok()?.parse().ok().map(AtomicUsize::new));

/// Each turn is taken by making a folder, which only one process can do, and which no limit on file size stops.
fn next_turn() -> (Timestamp, Hash) {
    static LAST: Mutex<usize> = Mutex::new(0);
    let (folder, mut turn) = (TURNS.as_ref().expect("it is set"), LAST.lock().expect("no thread panics with it"));
    if *turn == 0 {
        *turn = fs::read_dir(folder).map_or(0, Iterator::count);
    }
    *turn += 1;
    while fs::create_dir(folder.join(turn.to_string())).is_err_and(|error| error.kind() == ErrorKind::AlreadyExists) {
        *turn += 1;
    }
    if DIES_AT.as_ref().is_some_and(|last| last.fetch_sub(1, Ordering::Relaxed) == 1) {
        // As after a kill, nothing is dropped or flushed.
        std::process::exit(137);
    }
    let seed = folder.file_name().unwrap_or_default().display();
    (Timestamp(START + 10 * *turn as i64), Hash::of(format!("{seed} {turn}")))
}

fn note_wait(duration: Duration) {
    if let Some(path) = std::env::var_os("LORE_TEST_WAITS") {
        let file = fs::File::options().create(true).append(true).open(path);
        file.and_then(|mut file| writeln!(file, "{}", duration.as_secs_f64()))
            .expect("the file of waits can be written");
    }
}

fn main() -> ExitCode {
    if TURNS.is_some() {
        lore_wiki::fix_clock(lore_wiki::Clock { read: next_turn, sleep: note_wait });
    }
    lore_wiki::run()
}
