//! A few pages that grow for years: the 1,000th change should cost about what the 20th did.

use lore_tests::{Lore, text};

use crate::corpus::sentence;
use crate::measure::{bytes_under, median, milliseconds};

const EARLY: usize = 20;
const LATE: usize = 1000;
/// How many changes are timed at each of those.
const SAMPLES: usize = 7;
const TARGET: f64 = 3.0;

/// `change` makes the n-th change, and gives its time and how many bytes of it the user wrote.
fn shape(name: &str, lore: &Lore, mut change: impl FnMut(usize) -> (f64, usize)) -> bool {
    let (times, given): (Vec<f64>, Vec<usize>) = (0..LATE + SAMPLES).map(&mut change).unzip();
    let [early, late] = [EARLY, LATE].map(|first| median(times[first..first + SAMPLES].iter().copied()));
    let each = bytes_under(&lore.root.join("log/segments")) / times.len() as f64;
    let given = given.iter().sum::<usize>() as f64 / times.len() as f64;
    println!(
        "aging, {name}: {early:.0} ms, then {late:.0} ms, ratio {:.1} (target {TARGET}); \
        {each:.0} bytes of segments for {given:.0} given",
        late / early
    );
    late <= TARGET * early
}

fn fact(number: usize) -> String {
    format!("Fact {number} says {}", sentence(number))
}

/// Forty sentences, of which each edition changes one.
fn edition(number: usize) -> String {
    (0..40).map(|line| fact(line + (number + line) / 40 * 40) + "\n\n").collect()
}

fn facts(binary: &str) -> bool {
    let (lore, mut withdrawals) = (Lore::bare(binary).init(), Vec::new());
    let is_quick = shape("remember on one page", &lore, |number| {
        if [EARLY, LATE].contains(&number) {
            let withdraw = |sample| {
                let source = text(
                    &lore.ok(&["remember", &fact(2 * LATE + number + sample), "--page", "Hot"])["source"]["source_id"],
                );
                lore.ok(&["remember", &fact(4 * LATE + number + sample), "--page", "Hot"]);
                milliseconds(&lore, &["source", "withdraw", &source])
            };
            withdrawals.push(median((0..3).map(withdraw)));
        }
        (milliseconds(&lore, &["remember", &fact(number), "--page", "Hot"]), fact(number).len())
    });
    let (early, late) = (withdrawals[0], withdrawals[1]);
    println!("aging, withdraw there: {early:.0} ms, then {late:.0} ms, ratio {:.1} (target {TARGET})", late / early);
    is_quick && late <= TARGET * early
}

/// Four times the links on one page, none of which leads anywhere.
fn links(binary: &str) -> bool {
    let [few, many] = [5000, 20_000].map(|count| {
        let lore = Lore::bare(binary).init();
        lore.write("vault/wiki/contents.md", (0..count).map(|n| format!("- [[Page {n}]]\n")).collect::<String>());
        median((0..SAMPLES).map(|_| milliseconds(&lore, &["status"])))
    });
    println!("aging, status with many links: {few:.0} ms, then {many:.0} ms, ratio {:.1} (target 6)", many / few);
    many <= 6.0 * few
}

pub(crate) fn aging(binary: &str) -> bool {
    let [edited, ingested] = [(); 2].map(|()| Lore::bare(binary).init());
    let by_hand = shape("hand edit", &edited, |number| {
        edited.write("vault/wiki/pages/notes.md", edition(number));
        (milliseconds(&edited, &["log", "--limit", "1"]), fact(number).len())
    });
    let by_ingest = shape("ingest of a changed file", &ingested, |number| {
        ingested.write("notes.md", edition(number));
        (milliseconds(&ingested, &["ingest", "notes.md", "--apply"]), fact(number).len())
    });
    facts(binary) & links(binary) && by_hand && by_ingest
}
