//! Which strings of a transaction a purge masks. Devices on different releases extend the same purge, so this is pinned.

use std::fs;

use lore_decide::purge::{self, Target};
use lore_decide::restructure;
use lore_engine::events::*;
use lore_engine::log::{Draft, Event};
use lore_engine::{Hash, RunId, SnapshotId, SourceId, TransactionKind, VaultLog};
use lore_world::{World, text_file};
use serde_json::{Value, json};

use crate::format::fixture_path;

const SECRET: &str = "hush4471hush";

/// Every kind of event that has strings, with the secret in each of them.
fn events_full_of_the_secret(draft: &mut Draft<VaultEvent>) -> Vec<VaultEvent> {
    let text = || format!("a-{SECRET}-z");
    let path = || format!("wiki/{SECRET}/a-{SECRET}-z.md");
    let content = draft.add_blob("Plain words.\n");
    let evidence = Evidence {
        id: text(),
        source_id: SourceId::new(text()),
        snapshot_id: SnapshotId::new(text()),
        locator: text(),
        quote_sha256: text(),
    };
    let fields = Fields {
        page_type: Some(text().into()),
        title: Some(text()),
        heading: Some(text()),
        description: Some(text()),
        tags: vec![text()],
        aliases: vec![text()],
        timestamp: Some(text()),
        concept_id: Some(text()),
        status: Some(text()),
        confidence: Some(text()),
        merge_key: Some(text()),
        supersedes: vec![text()],
        superseded_by: Some(text()),
        evidence: vec![evidence.clone()],
        generated: Some(Generated { by: text(), at: text() }),
        has_front_matter: true,
        problem: Some(text()),
    };
    let links = vec![Link { target: text(), syntax: Syntax::Wiki, embed: false }];
    let revision = Some(Revision { content, text: content, fields, links, blocks: Vec::new() });
    let outcome = Outcome { page: 1, path: path(), base: Vec::new(), inputs: Hash::default(), revision };
    let quote = Quote { evidence, span: None };
    let grounds = [
        Ground::Quote(quote.clone()),
        Ground::Mention(quote),
        Ground::Snapshot { source: SourceId::new(text()), snapshot: SnapshotId::new(text()) },
        Ground::Rewording { sources: vec![SourceId::new(text())] },
        Ground::Rival { block: 2, text: text() },
    ];
    let supports = grounds.map(|ground| Support { blocks: Vec::new(), ground, outlived: Vec::new() }).to_vec();
    vec![
        VaultEvent::SourceCaptured(Capture {
            source: SourceId::new(text()),
            kind: text(),
            uri: text(),
            title: text(),
            snapshot: SnapshotId::new(text()),
            at: draft.stamp.time,
            media_type: text(),
            collector: text(),
            content_path: format!("content.{SECRET}"),
            content_sha256: text(),
            content,
            text: None,
            pages: Vec::new(),
        }),
        VaultEvent::SourceMarked { source: SourceId::new(text()), mark: Mark::Restored },
        VaultEvent::RunApplied(AppliedRun {
            run: RunId::new(text()),
            source: SourceId::new(text()),
            snapshot: SnapshotId::new(text()),
            part: None,
            at: draft.stamp.time,
            outlived: Vec::new(),
            wiki_before: Hash::default(),
            wiki_after: Hash::default(),
            changes: vec![AppliedChange { action: Action::Create, path: path(), content_sha256: text() }],
            model: Some(text()),
        }),
        VaultEvent::RecordsKept {
            source: SourceId::new(text()),
            records: vec![KeptRecord { rendered: content, text: text() }],
        },
        VaultEvent::PageWritten(Box::new(PageWrite {
            outcome: outcome.clone(),
            action: Action::Create,
            source: Some(SourceId::new(text())),
            outlived: Vec::new(),
            renamed_from: Some(path()),
            imported_as: Some(path()),
            added: Vec::new(),
            dropped: Vec::new(),
            moved: Vec::new(),
            restated: Vec::new(),
            fields: vec![text()],
            supports: supports.clone(),
            woven: Vec::new(),
        })),
        VaultEvent::PageSettled(Box::new(Settlement {
            outcome: Outcome { page: 3, path: format!("wiki/b-{SECRET}.md"), revision: None, ..outcome },
            supports,
        })),
        VaultEvent::FileAttached(Attachment {
            path: format!("wiki/{SECRET}.png"),
            content: Some(content),
            imported_as: Some(path()),
        }),
        VaultEvent::ReviewResolved { page: 1, flags: vec![FlagId { block: 2, cause: text() }] },
    ]
}

/// A line for each string in the log that was masked, or that still holds the secret.
fn listing(log: &VaultLog) -> String {
    fn list(place: &str, value: &Value, lines: &mut String) {
        match value {
            Value::String(text) if text.contains("xxx") || text.contains(SECRET) => {
                *lines += &format!("{place} {text:?}\n");
            }
            Value::Array(items) => items.iter().for_each(|item| list(place, item, lines)),
            Value::Object(fields) => {
                fields.iter().for_each(|(key, field)| list(&format!("{place}.{key}"), field, lines))
            }
            _ => {}
        }
    }
    let mut lines = String::new();
    for index in 0..log.len() {
        let body = log.arrived(index).unwrap().body;
        list(&index.to_string(), &json!({"actor": body.actor, "kind": body.kind, "summary": body.summary}), &mut lines);
        for event in &body.events {
            list(&index.to_string(), &json!(event.to_stored(log).unwrap()), &mut lines);
        }
    }
    lines
}

#[test]
fn a_secret_goes_from_all_free_text_and_from_nothing_that_holds_an_event_together() {
    let mut world = World::created();
    let mut draft = Draft::new(world.stamp(), TransactionKind::Other(SECRET.into()), format!("Told {SECRET}"));
    draft.stamp.actor = format!("human:{SECRET}");
    draft.events = events_full_of_the_secret(&mut draft);
    world.stage(draft);
    let stamp = world.stamp();
    purge::stage(&mut world.log, Target::Secret(SECRET, &|_| None), stamp).unwrap();
    assert_eq!(listing(&world.log), fs::read_to_string(fixture_path("purged_secret.txt")).unwrap());
}

#[test]
fn a_source_takes_its_names_and_the_strings_of_its_pages() {
    let mut world = World::created();
    let source = world.capture("marsh", "Herons wade in water.\n");
    let mut create =
        world.change("wiki/pages/heron.md", "# Heron\n\nHerons wade in [[water]].[^w]", "w", "Herons wade");
    let concept = &mut create["concept"];
    (concept["title"], concept["description"]) = ("Grey heron".into(), "A wading bird".into());
    (concept["tags"], concept["aliases"]) = (json!(["bird"]), json!(["Ardea"]));
    world.compile(&source, create).unwrap();
    let page = world.page("wiki/pages/heron.md").unwrap();
    world.stage(restructure::rename(&world.log, page, "wiki/birds/ardea.md", Vec::new(), world.stamp()).unwrap());
    let mut draft = Draft::new(world.stamp(), TransactionKind::Migrate, "Kept the records");
    let texts = [format!("canonical_uri: {}", text_file("marsh", "").uri), "version: 4".into()];
    let records = texts.map(|text| KeptRecord { rendered: Hash::of(&text), text }).to_vec();
    draft.events.push(VaultEvent::RecordsKept { source: source.clone(), records });
    world.stage(draft);

    let (source, stamp) = (world.log.find_source(&source).unwrap(), world.stamp());
    purge::stage(&mut world.log, Target::Source(&source), stamp).unwrap();
    assert_eq!(listing(&world.log), fs::read_to_string(fixture_path("purged_source.txt")).unwrap());
}
