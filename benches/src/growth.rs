//! Ten times the input may cost about ten times as much, and no more.

use lore_tests::Lore;

use crate::corpus::{self, with_linked_pages, with_notes};
use crate::measure::{median, milliseconds, seconds_and_megabytes};

/// Ingests ten times as much. Time and memory may grow in line with that, with half again for noise.
fn growth(name: &str, sizes: [usize; 2], prepare: impl Fn(usize) -> Lore) -> bool {
    let [(small_time, small_memory), (large_time, large_memory)] = sizes.map(|size| {
        let (times, memories): (Vec<_>, Vec<_>) = (0..3).map(|_| ingest_cost(&prepare(size))).unzip();
        (median(times), median(memories))
    });
    let (time, memory) = (large_time / small_time, large_memory / small_memory);
    println!(
        "{name}: {small_time:.2} s, {small_memory:.0} MB, then {large_time:.2} s, {large_memory:.0} MB; ratios {time:.1} and {memory:.1} (target 15)"
    );
    time <= 15.0 && memory <= 15.0
}

fn ingest_cost(lore: &Lore) -> (f64, f64) {
    seconds_and_megabytes(lore, &["ingest", "notes", "--apply"])
}

fn with_one_file(binary: &str, bytes: usize) -> Lore {
    let (lore, mut text) = (Lore::bare(binary).init(), String::new());
    for number in 0.. {
        if text.len() + 2000 > bytes {
            break;
        }
        text += &corpus::note(number);
    }
    lore.write("notes/long.txt", text);
    lore
}

pub(crate) fn size(binary: &str) -> bool {
    let grows_in_line = growth("size, 1 MB and 10 MB", [1 << 20, 10 << 20], |bytes| with_one_file(binary, bytes));
    let (seconds, memory) = ingest_cost(&with_one_file(binary, 100 << 20));
    println!("size, 100 MiB: {seconds:.1} s, {memory:.0} MB (target 512)");
    grows_in_line && memory <= 512.0
}

pub(crate) fn files(binary: &str) -> bool {
    growth("files, 1,000 and 10,000", [1000, 10_000], |count| with_notes(binary, count))
}

/// Ten times the pages, each with 17 links. Lint may grow in line with that, and a packet not at all.
pub(crate) fn links(binary: &str) -> bool {
    let [(small_lint, small_packet), (large_lint, large_packet)] = [1200, 12_000].map(|pages| {
        let lore = with_linked_pages(binary, pages);
        let lint = median((0..3).map(|_| milliseconds(&lore, &["lint"])));
        (lint, lore.ok(&["query", "prepare", "the uses and limits of a note"]).to_string().len() as f64)
    });
    let (time, size) = (large_lint / small_lint, large_packet / small_packet);
    println!(
        "links, 1,200 and 12,000 pages: lint {small_lint:.0} ms, then {large_lint:.0} ms, ratio {time:.1} (target 15); \
        packet {small_packet} bytes, then {large_packet}, ratio {size:.2} (target 1.1)"
    );
    time <= 15.0 && size <= 1.1
}
