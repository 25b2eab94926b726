//! A test device's folder. Its path is the same on every run, since the ids of file sources follow from their paths.

use std::cell::Cell;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use lore_engine::Hash;

thread_local! {
    /// Each test has a thread of its own, named after it.
    static DEVICES: Cell<usize> = const { Cell::new(0) };
}

pub(crate) struct Place {
    pub home: PathBuf,
    /// Where the binary under test keeps its clock.
    pub turns: PathBuf,
    top: PathBuf,
    _lock: File,
}

impl Place {
    pub(crate) fn under(folder: &Path) -> Self {
        let number = DEVICES.replace(DEVICES.get() + 1);
        let seed = Hash::of(format!("{} {number}", std::thread::current().name().unwrap_or_default())).short();
        // Only another run of the same test, at the same time, finds the first one taken.
        let claim = |attempt: usize| {
            let top = folder.join(format!("lore-test-{seed}-{attempt}"));
            let lock = fs::create_dir_all(&top).and_then(|()| File::create(top.join("lock"))).ok()?;
            lock.try_lock().is_ok().then_some((top, lock))
        };
        let (top, lock) = (0..1000).find_map(claim).expect("the folder for tests cannot be written to");
        let (home, turns) = (top.join("home"), top.join(seed));
        for folder in [&home, &turns] {
            let _ = fs::remove_dir_all(folder);
            fs::create_dir(folder).unwrap();
        }
        Self { home, turns, top, _lock: lock }
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.top);
    }
}
