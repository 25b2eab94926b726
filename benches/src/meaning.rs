//! Search by meaning, with the usual model: against search by words, and against sentence-transformers.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use lore_engine::log::{Log, Store};
use lore_projections::search::{Index, NO_KEY};
use lore_projections::vectors::VectorFile;
use lore_tests::{Lore, text, tree};
use serde_json::Value;

use crate::corpus::sentence;
use crate::measure::{ROUNDS, median, milliseconds, seconds_and_megabytes, timed};

const PARAGRAPHS_IN_A_NOTE: usize = 30;

fn embed(lore: &Lore) -> Value {
    let mut reply = Lore::reply(&mut lore.online(&["embed"]));
    assert_eq!(reply.exit, 0, "{}", reply.json);
    reply.json["data"].take()
}

fn choice(lore: &Lore) -> Value {
    serde_json::from_slice(&fs::read(lore.root.join(".lore/meaning/model.json")).unwrap()).unwrap()
}

fn ingest(lore: &Lore, notes: std::ops::Range<usize>) {
    for note in notes {
        let seeds = note * PARAGRAPHS_IN_A_NOTE..(note + 1) * PARAGRAPHS_IN_A_NOTE;
        let body: String = seeds.map(|seed| format!("{} {}\n\n", sentence(2 * seed), sentence(2 * seed + 1))).collect();
        lore.write(&format!("notes/{note}.md"), format!("# Note {note}\n\n{body}"));
    }
    lore.ok(&["ingest", "notes", "--apply"]);
}

/// Embedding them all would take most of an hour, and a read costs the same whatever the numbers are.
fn lend_vectors_to_the_rest(lore: &Lore) {
    let number = |key| choice(lore)[key].as_u64().unwrap();
    let path = lore.root.join(".lore/meaning/vectors");
    let file = VectorFile { path, width: number("width") as usize, model: number("fingerprint") as u32 };
    let (mut real, mut known) = (Vec::<Vec<f32>>::new(), BTreeSet::from([NO_KEY]));
    file.read(|vector| {
        known.insert(vector.key);
        real.push(vector.numbers().collect());
    });
    let mut index = Index::open(lore.root.join(".lore/search"));
    let log = Log::open(Store::read(&lore.root.join("log/events.redb")).unwrap()).unwrap();
    let keys: Vec<Vec<u64>> = index
        .with(&log, || None::<()>, |segments| segments.iter().map(|segment| segment.vector_keys()).collect())
        .unwrap();
    let lent = keys.into_iter().flatten().filter(|key| known.insert(*key)).zip(real.iter().cycle());
    file.append(&lent.flat_map(|(key, numbers)| file.record(key, numbers)).collect::<Vec<u8>>()).unwrap();
}

pub(crate) fn reading(binary: &str) -> bool {
    let (lore, mut is_met) = (Lore::bare(binary).init(), true);
    ingest(&lore, 0..30);
    embed(&lore);
    for (notes, target, most_memory) in [(30..1000, 4.0, 128.0), (1000..10_000, 8.0, f64::INFINITY)] {
        lore.ok(&["embed", "--off"]);
        ingest(&lore, notes);
        lend_vectors_to_the_rest(&lore);
        let time = |round: usize| milliseconds(&lore, &["context", "--no-track", &sentence(round << 32)]);
        let by_words = median((0..ROUNDS).map(time));
        let passages = embed(&lore)["passages"].take();
        let by_meaning = median((0..ROUNDS).map(time));
        let (ratio, (_, memory)) =
            (by_meaning / by_words, seconds_and_megabytes(&lore, &["context", &sentence(1 << 32)]));
        println!(
            "meaning, {passages} passages: {by_meaning:.0} ms against {by_words:.0} ms, ratio {ratio:.1} (target {target}); {memory:.0} MB"
        );
        is_met &= ratio <= target && memory <= most_memory;
    }
    is_met
}

/// Both embed the paragraphs of the manual. Our time is a whole process's, and theirs leaves out loading.
pub(crate) fn embedding(binary: &str) -> bool {
    let Some(python) = std::env::var_os("LORE_BENCH_PYTHON") else {
        println!("embedder: set LORE_BENCH_PYTHON to a Python that has sentence-transformers");
        return false;
    };
    let (lore, here) = (Lore::bare(binary).init(), Path::new(env!("CARGO_MANIFEST_DIR")));
    let manual = tree(&here.join(".."), &["docs"]).into_iter().filter(|(path, _)| path.ends_with(".md"));
    let manual: String = manual.map(|(_, bytes)| String::from_utf8(bytes).unwrap()).collect();
    let is_prose = |text: &&str| text.starts_with(char::is_alphabetic) && text.len() < 1400 && text.ends_with('.');
    let paragraphs: BTreeSet<String> =
        manual.split("\n\n").filter(is_prose).map(|text| text.replace('\n', " ")).collect();
    let copies = (0..4).flat_map(|copy| paragraphs.iter().map(move |text| format!("{copy}, {text}")));
    let paragraphs: Vec<String> = copies.collect();
    embed(&lore);
    let ours = timed(|| lore.ok(&["source", "add", &lore.write("a.md", paragraphs.join("\n\n"))]));
    assert_eq!(lore.ok(&["status"])["meaning"]["passages"], paragraphs.len());
    let ours = paragraphs.len() as f64 / (ours / 1000.0);

    let reference = |lines: String| {
        let (folder, file) = (text(&choice(&lore)["folder"]), lore.write("lines.txt", lines));
        let output =
            Command::new(&python).arg(here.join("reference.py")).args(["time", &folder, &file]).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).trim().parse::<f64>().unwrap()
    };
    let (theirs, question) = (reference(paragraphs.join("\n")), "how big can a file be?");
    let their_start = median((0..3).map(|_| timed(|| reference(question.into()))));
    let our_start = median((0..ROUNDS).map(|_| milliseconds(&lore, &["context", question])));
    let (speed, start) = (ours / theirs, their_start / our_start);
    println!(
        "embedder, {} passages: {ours:.0} a second against {theirs:.0}, ratio {speed:.2} (target 1); \
        a first answer in {our_start:.0} ms against {their_start:.0} ms, {start:.0} times as fast (target 20)",
        paragraphs.len()
    );
    speed >= 1.0 && start >= 20.0
}
