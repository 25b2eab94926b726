//! The stored form of each event kind, pinned to literal bytes. A change here is a change of format.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;
use std::fs;
use std::path::PathBuf;

use lore_decide::import::Importer;
use lore_decide::restructure;
use lore_engine::events::*;
use lore_engine::log::{Draft, Event, Log, Store};
use lore_engine::{Hash, RunId, SnapshotId, SourceId, Timestamp, TransactionKind, provenance};
use lore_tests::tree;
use lore_world::World;
use serde_json::json;

use crate::vault;

pub const PAGE: &str = "wiki/pages/heron.md";

pub fn fixture_path(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "integration", "fixtures", name].iter().collect()
}

fn fixture(name: &str) -> Vec<u8> {
    fs::read(fixture_path(name)).unwrap()
}

/// A short history with every kind of vault event of format 5.
fn history() -> World {
    let mut world = World::created();
    let [a, b] =
        [("a", "Herons wade in water.\n"), ("b", "Also at dusk.\n")].map(|(name, text)| world.capture(name, text));
    let mut create = world.change(PAGE, "# Heron\n\nHerons wade in [[water]].[^w]", "w", "Herons wade");
    (create["concept"]["title"], create["concept"]["tags"]) = ("Heron".into(), json!(["bird"]));
    world.compile(&a, create).unwrap();
    world.compile(&b, world.change(PAGE, "# Heron\n\nHerons wade in water at dusk.", "d", "at dusk")).unwrap();
    let edit = world.edit_by_hand(PAGE, Some(&(world.text(PAGE).unwrap() + "\nI saw one.\n")));
    world.mark(&a, Mark::Withdrawn);
    world.stage(provenance::resolve(&world.log, &world.page(PAGE).unwrap(), world.stamp()).unwrap().unwrap());
    world.undo(edit, false).unwrap();
    let mut draft = Draft::new(world.stamp(), TransactionKind::Import, "Imported 1 page");
    let mut importer = Importer::new(&world.log, []).unwrap();
    for (name, text) in [("Why?.md", "![[a?.svg]]\n"), ("a?.svg", "<svg/>\n")] {
        importer.add(name, text.into(), &mut draft).unwrap();
    }
    let records = vec![KeptRecord { rendered: Hash::of("version: 5\n"), text: "version: 4\n".into() }];
    draft.events.push(VaultEvent::RecordsKept { source: b.clone(), records });
    world.stage(draft);
    world
}

/// The same, and then every kind that came later.
pub fn newest_history() -> World {
    let mut world = history();
    world.edit_by_hand("wiki/pages/egret.md", Some("Egrets are white.\n"));
    let [egret, heron] = ["wiki/pages/egret.md", PAGE].map(|path| world.page(path).unwrap());
    world.stage(restructure::merge(&world.log, egret, heron, Vec::new(), world.stamp()).unwrap());
    let (old, _) = world.remember("The hide opens at six.", "wiki/pages/hide.md", None, Some("marsh")).unwrap();
    world.remember("The hide opens at five.", "wiki/pages/hide.md", Some(&old), None).unwrap();
    world
}

pub fn device_events() -> Vec<DeviceEvent> {
    let (run, hash) = (RunId::new("run_0123456789abcdef"), Hash::of("heron"));
    let candidates = vec![Candidate { path: PAGE.into(), content: hash, score: 9, reasons: vec!["title".into()] }];
    let (source, snapshot) = (SourceId::new("src_0123456789ab"), SnapshotId::new("snp_0123456789ab"));
    let (question_sha256, sources) = (lore_engine::sha256("heron"), vec![source.clone()]);
    vec![
        DeviceEvent::RunPrepared(PreparedRun {
            run: run.clone(),
            source,
            snapshot,
            part: None,
            wiki_revision: hash,
            review: None,
            candidates,
        }),
        DeviceEvent::RunSubmitted(Submission {
            run: run.clone(),
            verdict: Verdict::Validated,
            message: None,
            change_set: Some(hash),
            diff: Some(hash),
        }),
        DeviceEvent::RunConflicted { run: run.clone(), message: "The page changed".into() },
        DeviceEvent::RunCancelled { run },
        DeviceEvent::SourceBound(Binding {
            source: sources[0].clone(),
            input: "/notes/a.txt".into(),
            at: Timestamp(1_767_225_600_000),
        }),
        DeviceEvent::Followed(Follow {
            place: "/notes".into(),
            what: Followed::Folder { pattern: Some("*.txt".into()), identity: 7 },
            project: Belonging::In("marsh".into()),
            uses_model: false,
            allows_sensitive: false,
            since: None,
            is_on: true,
        }),
        DeviceEvent::Imported { transaction: hash, folder: "/birds".into() },
        DeviceEvent::LessonFiled(Box::new(InboxEntry {
            id: "cap_0123456789abcdef".into(),
            dedupe_key: question_sha256.clone(),
            lesson: Lesson {
                title: "Herons".into(),
                summary: "They wade.".into(),
                details: "At dusk.".into(),
                category: "domain_constraint".into(),
                confidence: 0.9,
                tags: vec!["bird".into()],
                questions: Vec::new(),
                origin: "git_diff".into(),
                repository: Some("/birds".into()),
                revision: None,
                changed_paths: vec!["heron.rs".into()],
            },
            status: InboxStatus::Pending,
            decision: Decision::Include,
            matched_rules: vec!["keep".into()],
            created_at: Timestamp(1_767_225_600_000),
            updated_at: Timestamp(1_767_225_600_000),
            source: None,
            snapshot: None,
            run: None,
            rejection_reason: None,
        })),
        DeviceEvent::Recalled(Recall {
            query: "qry_0123456789abcdef".into(),
            question_sha256,
            question: None,
            pages: vec![7],
            sources,
            fallback_used: true,
        }),
    ]
}

fn kind_of<E: Event>(event: &E, log: &Log<E>) -> String {
    json!(event.to_stored(log).unwrap()).as_object().unwrap().keys().next().unwrap().clone()
}

pub fn kinds_in<E: Event>(log: &Log<E>) -> Vec<String> {
    let events = (0..log.len()).flat_map(|index| log.arrived(index).unwrap().body.events);
    events.map(|event| kind_of(&event, log)).collect::<BTreeSet<_>>().into_iter().collect()
}

/// Checks the first event of each kind against its fixture, both ways, and returns the kinds.
fn check<E: Event + Debug>(events: Vec<E>, log: &Log<E>) -> Vec<String> {
    let mut firsts = BTreeMap::new();
    for event in events {
        firsts.entry(kind_of(&event, log)).or_insert(event);
    }
    for (kind, event) in &firsts {
        let encoded = rmp_serde::to_vec_named(&event.to_stored(log).unwrap()).unwrap();
        if std::env::var_os("LORE_UPDATE_FORMAT").is_some() {
            let lines: String = encoded.chunks(48).map(|line| hex::encode(line) + "\n").collect();
            fs::write(fixture_path(&format!("{kind}.hex")), lines).unwrap();
        }
        let mut digits = fixture(&format!("{kind}.hex"));
        digits.retain(u8::is_ascii_hexdigit);
        let stored = hex::decode(digits).unwrap();
        let read = E::from_stored(rmp_serde::from_slice(&stored).unwrap(), log).unwrap();
        assert_eq!(format!("{read:?}"), format!("{event:?}"), "{kind} reads differently");
        assert!(stored == encoded, "{kind} is written differently");
    }
    firsts.into_keys().collect()
}

/// The kinds that exist, as serde lists them when it meets an unknown one.
pub fn all_kinds<E: Event>() -> Vec<String> {
    let error = serde_json::from_value::<E::Stored>(json!({"?": {}})).err().unwrap().to_string();
    let mut kinds: Vec<String> = error.split('`').skip(3).step_by(2).map(String::from).collect();
    kinds.sort();
    kinds
}

#[test]
fn each_event_kind_has_its_literal_bytes() {
    let log = newest_history().log;
    let events = (0..log.len()).flat_map(|index| log.arrived(index).unwrap().body.events).collect();
    assert_eq!(check(events, &log), all_kinds::<VaultEvent>());
    let device = Log::open(Store::replacing("never-written".as_ref())).unwrap();
    assert_eq!(check(device_events(), &device), all_kinds::<DeviceEvent>());
}

#[test]
fn a_segment_of_format_5_replays_to_the_same_ids_and_files() {
    let lore = vault();
    lore.ok(&["log", "import", fixture_path("history.seg").to_str().unwrap()]);
    assert_eq!(lore.ok(&["verify"])["head"], "eb391383944b92b240b4441df6b8903ecbae01de9083ad28b75904420b470385");
    let files = tree(&lore.root, &["wiki", "raw"]).into_iter();
    let listing: String =
        files.map(|(path, bytes)| format!("==> {path}\n{}\n", String::from_utf8(bytes).unwrap())).collect();
    assert_eq!(listing, String::from_utf8(fixture("history.txt")).unwrap());
}

#[test]
fn an_event_that_other_devices_would_refuse_is_never_written() {
    let mut world = World::created();
    let mut draft = Draft::new(world.stamp(), TransactionKind::Edit, "");
    draft.events.push(VaultEvent::FileAttached(Attachment {
        path: "wiki/../picture.png".into(),
        content: None,
        imported_as: None,
    }));
    assert!(world.log.stage(draft).unwrap_err().cause.contains("ill-formed"));
    assert_eq!(world.log.len(), 1);
}
