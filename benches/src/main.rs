//! Reports ratios within one run, and exits 1 if one misses its target.
//!
//! Usage: `lore-bench <path to lore> [benchmark…]`

mod aging;
mod corpus;
mod growth;
mod jobs;
mod meaning;
mod measure;
mod plot;
mod scale;
mod versus;

use std::process::ExitCode;

/// Each prints its figures, and returns whether it met its target.
type Benchmark = fn(&str) -> bool;

const BENCHMARKS: [(&str, Benchmark); 11] = [
    ("scale", scale::scale),
    ("aging", aging::aging),
    ("withdraw", versus::withdraw),
    ("sync", versus::sync),
    ("first-sync", versus::first_sync),
    ("dashboard", versus::dashboard),
    ("size", growth::size),
    ("files", growth::files),
    ("links", growth::links),
    ("meaning", meaning::reading),
    ("embedder", meaning::embedding),
];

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
