//! One integration binary, so that the tests link once.

mod agent_settings;
mod ask;
mod backend;
mod bad_input;
mod bundles;
mod capture;
mod catching_up;
mod changing_facts;
mod compile_loop;
mod conversations;
mod counts;
mod dashboard;
mod deep_lint;
mod deltas;
mod documents;
mod durability;
mod exchange;
mod facts;
mod faults;
mod following;
mod format;
mod formats;
mod garden;
mod hand_edits;
mod help;
mod hooks;
mod ingest;
mod interface;
mod links;
mod long_sources;
mod manual;
mod manual_questions;
mod mcp;
mod meaning;
mod migrate;
mod model_hub;
mod models;
mod passages;
mod privacy;
mod properties;
mod protocol;
mod provenance_properties;
mod proxies;
mod purge;
mod purged_strings;
mod query;
mod readers;
mod real_agents;
mod real_models;
mod release;
mod replacement_properties;
mod reply_length;
mod restructure;
mod review;
mod saves;
mod search;
mod setup;
mod short_pages;
mod simulation;
mod skills;
mod source_kinds;
mod spellings;
mod sync;
mod synthesis;
mod terminal;
mod undo;
mod web;
mod withdrawal;

use lore_tests::Lore;
use proptest::test_runner::{Config, RngSeed};

fn bare() -> Lore {
    Lore::bare(env!("CARGO_BIN_EXE_lore-under-test"))
}

fn vault() -> Lore {
    bare().init()
}

/// The same cases on every run. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` ask for more, or for others.
fn seeded(cases: u32) -> Config {
    let asked = |name| std::env::var(name).ok().and_then(|number| number.parse::<u32>().ok());
    let rng_seed = RngSeed::Fixed(asked("PROPTEST_RNG_SEED").unwrap_or(1).into());
    Config { cases: asked("PROPTEST_CASES").unwrap_or(cases), rng_seed, failure_persistence: None, ..Config::default() }
}
