//! Times whole `lore` processes, and reports ratios within one run. Exits 1 if a ratio misses its target.
//!
//! Usage: `lore-bench <path to lore> [benchmark…]`

mod corpus;

use std::process::ExitCode;
use std::time::Instant;

use lore_tests::Lore;
use serde_json::json;

const ROUNDS: usize = 9;

/// Each prints its figures, and returns whether it met its target.
type Benchmark = fn(&str) -> bool;
const BENCHMARKS: [(&str, Benchmark); 1] = [("withdraw", withdraw)];

fn main() -> ExitCode {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let binary = args.first().and_then(|path| std::fs::canonicalize(path).ok());
    let is_known = |name: &String| BENCHMARKS.iter().any(|(known, _)| known == name);
    let Some(binary) = binary.filter(|_| args[1..].iter().all(is_known)) else {
        eprintln!("usage: lore-bench <path to lore> [{}]", BENCHMARKS.map(|(name, _)| name).join(" | "));
        return ExitCode::from(2);
    };
    let chosen = BENCHMARKS.iter().filter(|(name, _)| args.len() == 1 || args.iter().any(|arg| arg == name));
    let missed = chosen.filter(|(_, run)| !run(&binary.to_string_lossy())).count();
    if missed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn milliseconds(lore: &Lore, args: &[&str]) -> f64 {
    let start = Instant::now();
    lore.ok(args);
    start.elapsed().as_secs_f64() * 1000.0
}

fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

fn with_notes(binary: &str, count: usize) -> Lore {
    let lore = Lore::bare(binary).init();
    (0..count).for_each(|number| _ = lore.write(&format!("notes/{number}.md"), corpus::note(number)));
    lore
}

/// Withdrawing a source that touched 15 pages of 3,000, against applying it.
fn withdraw(binary: &str) -> bool {
    let lore = with_notes(binary, 3000);
    lore.ok(&["ingest", "notes", "--apply"]);
    let append_to_fifteen = |round: usize, seed: usize| {
        let fact = corpus::sentence(1_000_000 + seed);
        let source = lore.add(&fact);
        let change = |n: usize| {
            let concept = json!({"body": format!("{fact}[^e]"), "lore": {"evidence": [{"id": "e", "quote": fact}]}});
            json!({"action": "append", "target": {"path": format!("wiki/sources/{}.md", round * 15 + n)}, "concept": concept})
        };
        let run = lore.prepare(&source);
        lore.submit(&run, &(0..15).map(change).collect::<Vec<_>>());
        (milliseconds(&lore, &["apply", &run]), source)
    };
    let (applies, withdrawals) = (0..ROUNDS)
        .map(|round| {
            let (apply, source) = append_to_fifteen(round, 2 * round);
            // Later work on the same pages, so that the withdrawal cannot just take an earlier revision.
            append_to_fifteen(round, 2 * round + 1);
            (apply, milliseconds(&lore, &["source", "withdraw", &source]))
        })
        .unzip();
    let (apply, withdraw) = (median(applies), median(withdrawals));
    println!("withdraw: apply {apply:.1} ms, withdraw {withdraw:.1} ms, ratio {:.2} (target 3)", withdraw / apply);
    withdraw <= 3.0 * apply
}
