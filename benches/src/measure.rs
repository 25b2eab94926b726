//! Clocks and scales.

use std::path::Path;
use std::time::Instant;

use lore_tests::Lore;

pub(crate) const ROUNDS: usize = 9;

pub(crate) fn timed<T>(work: impl FnOnce() -> T) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64() * 1000.0
}

/// A whole process, which must succeed.
pub(crate) fn milliseconds(lore: &Lore, args: &[&str]) -> f64 {
    let mut command = lore.command(args);
    timed(|| {
        let output = command.output().unwrap();
        assert!(output.status.success(), "{args:?}: {}", String::from_utf8_lossy(&output.stderr));
    })
}

pub(crate) fn median(samples: impl IntoIterator<Item = f64>) -> f64 {
    let mut samples = Vec::from_iter(samples);
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// The lengths of all the files at or under `path`.
pub(crate) fn bytes_under(path: &Path) -> f64 {
    match path.read_dir() {
        Ok(entries) => entries.map(|entry| bytes_under(&entry.unwrap().path())).sum(),
        Err(_) => path.metadata().unwrap().len() as f64,
    }
}

/// Seconds, and peak megabytes as GNU `time` reports them.
pub(crate) fn seconds_and_megabytes(lore: &Lore, args: &[&str]) -> (f64, f64) {
    let (inner, start) = (lore.command(args), Instant::now());
    let output = lore
        .sealed("time")
        .args(["-f", "%M"])
        .arg(inner.get_program())
        .args(inner.get_args())
        .output()
        .expect("GNU time is installed");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    (
        start.elapsed().as_secs_f64(),
        String::from_utf8_lossy(&output.stderr).trim().parse::<f64>().expect("kilobytes") / 1024.0,
    )
}
