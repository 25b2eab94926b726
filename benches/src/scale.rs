//! Each job in a vault of 3,000 pages, in one with ten times the pages, and in one with a long history.

use std::fs;

use lore_engine::log::{Log, Store};
use lore_engine::{VaultLog, events::VaultEvent};
use lore_projections::disk::Disk;
use lore_projections::files::Files;
use lore_projections::links::Links;
use lore_projections::search::Index;
use lore_projections::segments::Segments;
use lore_projections::usage::UsageFigures;
use lore_projections::{Cache, Projection};
use lore_tests::{Lore, text};
use lore_world::World;

use crate::corpus::{self, with_notes};
use crate::jobs::{prepared_append, publish};
use crate::measure::{ROUNDS, bytes_under, median, milliseconds, timed};
use crate::plot;

const VAULTS: [(&str, usize, u64); 3] =
    [("3,000 pages", 3000, 0), ("30,000 pages", 30_000, 0), ("100,000 transactions", 3000, 100_000)];
/// Ten times as much may cost that, and half again for noise.
const IN_LINE: f64 = 15.0;
const NO_SLOWER: f64 = 1.5;
/// For jobs that take seconds.
const SLOW_ROUNDS: usize = 3;

struct Figure {
    job: &'static str,
    milliseconds: Vec<f64>,
    reads_history: bool,
}

fn open(lore: &Lore) -> VaultLog {
    Log::open(Store::open(&lore.root.join("log/events.redb")).unwrap()).unwrap()
}

/// Rewrites the last line of each page in turn. Through the engine, since a process for each would take an hour.
fn lengthen_history(lore: &Lore, transactions: u64) {
    let mut world = World::of(open(lore));
    let pages = world.pages();
    for (path, text) in pages.iter().cycle().take(transactions.saturating_sub(world.log.len()) as usize) {
        world.edit_by_hand(path, Some(&format!("{text}\n{}\n", corpus::sentence(world.log.len() as usize))));
        if world.log.len().is_multiple_of(2000) {
            world.log.commit().unwrap();
        }
    }
    world.log.commit().unwrap();
}

fn commands(lore: &Lore, note: &mut impl FnMut(&'static str, bool, f64)) {
    for _ in 0..ROUNDS {
        note("search", false, milliseconds(lore, &["search", "kalo dorfen"]));
        note("status", false, milliseconds(lore, &["status"]));
    }
    for round in 0..ROUNDS {
        let (source, run) = prepared_append(lore, round..round + 1, round);
        note("append", false, milliseconds(lore, &["apply", &run]));
        note("withdraw", true, milliseconds(lore, &["source", "withdraw", &source]));
    }
    for round in 0..ROUNDS {
        let file = lore.write(&format!("more/{round}.md"), corpus::note(900_000 + round));
        note("ingest one file", false, milliseconds(lore, &["ingest", "--apply", &file]));
    }
    let point = text(&lore.ok(&["log", "--limit", "10"])[9]["id"]);
    for round in 0..SLOW_ROUNDS {
        let output = format!("replayed-{round}");
        note("replay to a point", true, milliseconds(lore, &["replay", "--at", &point, "--output", &output]));
    }
    publish(lore);
    for round in 0..ROUNDS {
        lore.ok(&["remember", &format!("Herons wade, round {round}.")]);
        note("sync", false, milliseconds(lore, &["vault", "sync"]));
    }
}

/// Each from nothing, in a folder of its own.
fn projections(lore: &Lore, note: &mut impl FnMut(&'static str, bool, f64)) {
    for number in 0..100 {
        lore.ok(&["query", "prepare", &corpus::sentence(number)[..12]]);
    }
    let mut log = open(lore);
    let device = Log::open(Store::open(&lore.root.join(".lore/device.redb")).unwrap()).unwrap();
    for round in 0..SLOW_ROUNDS {
        note("fold", true, timed(|| log.refold().unwrap()));
        log.discard();
        let disk = Disk::new(&lore.home.join(format!("rebuilt-{round}")));
        let mut cache = Cache::empty(&disk.path("cache.redb"));
        let segments = || Projection::<VaultEvent>::rebuild(&mut Segments::new(&disk, &mut cache), &log).unwrap();
        note("rebuild segments", true, timed(segments));
        note("rebuild files", false, timed(|| Files::new(&disk, &mut cache).unwrap().rebuild(&log).unwrap()));
        note("rebuild links", false, timed(|| Links(&mut cache).rebuild(&log).unwrap()));
        note("rebuild usage", false, timed(|| UsageFigures(&mut cache).rebuild(&device).unwrap()));
        note("rebuild search", false, timed(|| Index::open(disk.path("search")).rebuild(&log).unwrap()));
    }
}

/// The size of `log/` over that of the notes, and of the sentence that each later transaction added.
fn log_over_given(lore: &Lore, pages: usize, transactions: u64) -> f64 {
    let added: usize = (pages..transactions as usize).map(|number| corpus::sentence(number).len()).sum();
    bytes_under(&lore.root.join("log")) / (bytes_under(&lore.home.join("notes")) + added as f64)
}

fn measure(binary: &str, (name, pages, transactions): (&str, usize, u64)) -> (Vec<Figure>, f64) {
    let (lore, mut figures) = (with_notes(binary, pages), Vec::<Figure>::new());
    println!("{name}: ingesting all took {:.1} s", milliseconds(&lore, &["ingest", "notes", "--apply"]) / 1000.0);
    lengthen_history(&lore, transactions);
    lore.hits("kalo");
    let mut note = |job, reads_history, sample| match figures.iter_mut().find(|figure| figure.job == job) {
        Some(figure) => figure.milliseconds.push(sample),
        None => figures.push(Figure { job, milliseconds: vec![sample], reads_history }),
    };
    commands(&lore, &mut note);
    projections(&lore, &mut note);
    (figures, log_over_given(&lore, pages, transactions))
}

/// With `LORE_PLOT` set, it also draws the figures in the SVG file that this names.
pub(crate) fn scale(binary: &str) -> bool {
    let [(small, small_log), (large, large_log), (long, long_log)] = VAULTS.map(|vault| measure(binary, vault));
    println!("| Job | {} |\n|---|--:|--:|--:|", VAULTS.map(|(name, ..)| name).join(" | "));
    let (mut rows, mut are_met) = (Vec::new(), true);
    for ((small, large), long) in small.iter().zip(&large).zip(&long) {
        let times = [small, large, long].map(|figure| median(figure.milliseconds.clone()));
        let [pages, history] = [times[1] / times[0], times[2] / times[0]];
        let is_met = pages <= IN_LINE && (small.reads_history || history <= NO_SLOWER);
        let verdict = if is_met { "" } else { " missed" };
        println!(
            "| {} | {:.0} ms | {:.0} ms, ×{pages:.1} | {:.0} ms, ×{history:.1} |{verdict}",
            small.job, times[0], times[1], times[2]
        );
        are_met &= is_met;
        rows.push((small.job, times));
    }
    println!("| `log/` over what was given | {small_log:.2} | {large_log:.2} | {long_log:.2} |");
    if let Some(path) = std::env::var_os("LORE_PLOT") {
        fs::write(path, plot::dots(VAULTS.map(|(name, ..)| name), &rows).unwrap()).unwrap();
    }
    are_met && large_log <= 1.5 * small_log
}
