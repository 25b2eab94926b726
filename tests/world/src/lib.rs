//! The engine alone, with a fixed clock and salt, for tests that need thousands of histories or exact bytes.

use std::collections::BTreeMap;
use std::path::Path;

use lore_decide::compile::{self, ChangeSet, Run};
use lore_decide::merge::after_intake;
use lore_decide::sources::{self, Collected, Text};
use lore_decide::{create_vault, hand_edits, relink, remember, undo};
use lore_engine::events::Mark;
use lore_engine::hand_edit::HandEdit;
use lore_engine::log::{Draft, Intake, Log, Pool, SegmentWriter, Stamp, Store};
use lore_engine::profile::Profile;
use lore_engine::state::Page;
use lore_engine::{Hash, Result, RunId, SourceId, Timestamp, TransactionKind, VaultDraft, VaultLog, sha256};
use serde_json::{Value, json};

pub struct World {
    pub log: VaultLog,
    pub device: u64,
}

const FIRST_DEVICE: u64 = 7;

pub fn text_file(name: &str, text: &str) -> Collected {
    Collected {
        kind: "file".into(),
        uri: format!("file:///{name}.txt"),
        title: format!("{name}.txt"),
        media_type: "text/plain".into(),
        collector: "lore-file@0.7.0".into(),
        content_path: "content.txt".into(),
        bytes: text.into(),
        text: Text::SameAsBytes,
        pages: Vec::new(),
    }
}

impl World {
    /// A vault that is never committed, and so lives in memory.
    pub fn created() -> Self {
        let mut world = Self::empty();
        world.stage(create_vault(world.stamp()));
        world
    }

    pub fn empty() -> Self {
        Self::of(Log::open(Store::replacing(Path::new("never-written"))).unwrap())
    }

    pub fn of(log: VaultLog) -> Self {
        Self { log, device: FIRST_DEVICE }
    }

    /// A number that no other transaction of any device gets.
    fn tick(&self) -> u64 {
        self.log.len() ^ (self.device ^ FIRST_DEVICE) << 32
    }

    pub fn run_id(&self) -> RunId {
        RunId::new(format!("run_{:016x}", self.tick()))
    }

    pub fn stamp(&self) -> Stamp {
        let time = Timestamp(1_767_225_600_000 + 1000 * self.log.len() as i64);
        Stamp {
            actor: "test/1".into(),
            device: self.device,
            time,
            salt: Hash::of(self.tick().to_le_bytes()),
            batch: None,
        }
    }

    pub fn stage(&mut self, draft: VaultDraft) -> Hash {
        self.log.stage(draft).unwrap()
    }

    /// Stages a change that may bring text back, whose links then follow the pages that moved meanwhile.
    pub fn conclude(&mut self, draft: VaultDraft) -> Hash {
        let id = self.stage(draft);
        relink::mend(&self.log, &[id], self.stamp()).unwrap().map(|draft| self.stage(draft));
        id
    }

    /// Adds `text` as the latest snapshot of the source `name`, and returns the source's id.
    pub fn capture(&mut self, name: &str, text: &str) -> SourceId {
        let collected = text_file(name, text);
        let (id, mut draft) =
            (collected.source_id(), Draft::new(self.stamp(), TransactionKind::Source, format!("Added {name}.txt")));
        sources::capture(&self.log, &id, collected, &mut draft).unwrap();
        self.stage(draft);
        id
    }

    /// The transaction, or why the change was refused.
    pub fn compile(&mut self, source: &str, change: Value) -> Result<Hash, Vec<String>> {
        let set = ChangeSet::parse(&json!({"summary": "A test", "changes": [change]}).to_string()).ok().unwrap();
        let mut draft = Draft::new(self.stamp(), TransactionKind::Compile, "");
        let run = Run {
            id: self.run_id(),
            source: SourceId::new(source),
            snapshot: self.log.find_source(source).unwrap().latest().snapshot.clone(),
            part: None,
            wiki_revision: Hash::default(),
            review: None,
            submitted_at: draft.stamp.time,
            submitted_by: draft.stamp.actor.clone(),
            only_quotes: false,
        };
        let errors = compile::compile(&self.log, &Profile::default(), &run, &set, &mut draft).unwrap().errors;
        if errors.is_empty() { Ok(self.stage(draft)) } else { Err(errors) }
    }

    /// Remembers `text` on the page at `path`, or on that of the fact which it replaces. `None` if that is refused.
    pub fn remember(
        &mut self,
        text: &str,
        path: &str,
        replaces: Option<&SourceId>,
        project: Option<&str>,
    ) -> Option<(SourceId, Hash)> {
        let collected = Collected {
            kind: "text".into(),
            uri: format!("lore+text://sha256/{}", sha256(text)),
            ..text_file("fact", text)
        };
        let replaces = replaces.map(|old| sources::replaceable(&self.log, old)).transpose().ok()?;
        let page = replaces.as_ref().and_then(|old| remember::page_of(&self.log, old.id()).unwrap());
        let (source, path, project) =
            (collected.source_id(), page.map_or(path.into(), |page| page.path), project.map(String::from));
        let statement = remember::Statement { collected, path, project, replaces, ..Default::default() };
        let mut draft = Draft::new(self.stamp(), TransactionKind::Remember, "");
        let errors = remember::remember(&self.log, &Profile::default(), statement, self.run_id(), &mut draft).ok()?;
        errors.is_empty().then(|| self.log.stage(draft).ok().map(|id| (source, id)))?
    }

    /// `None` if it is so already.
    pub fn assign(&mut self, source: &SourceId, project: Option<&str>) -> Option<Hash> {
        let mut draft = Draft::new(self.stamp(), TransactionKind::Assign, "Chose the project of 1 source");
        sources::assign(&self.log, source, project, &mut draft).unwrap();
        (!draft.events.is_empty()).then(|| self.stage(draft))
    }

    /// A create or an update, as the page calls for, that lists `quote` as evidence `id`.
    pub fn change(&self, path: &str, body: &str, id: &str, quote: &str) -> Value {
        let current = self.text(path).map(sha256);
        json!({
            "action": if current.is_some() { "update" } else { "create" },
            "target": {"path": path, "expected_sha256": current},
            "concept": {"type": "concept", "body": body, "lore": {"evidence": [{"id": id, "quote": quote}]}},
        })
    }

    /// `None` deletes the page.
    pub fn edit_by_hand(&mut self, path: &str, text: Option<&str>) -> Hash {
        let base = self.page(path).and_then(|page| self.log.newest_revision(page.id).unwrap());
        let stamp = Stamp { actor: "human:test".into(), ..self.stamp() };
        let draft = hand_edits::as_saved(&self.log, &HandEdit::new(base, path.into(), text.map(Into::into)), stamp);
        self.stage(draft.unwrap().unwrap())
    }

    /// As an editor saves a buffer, however long ago it read it. Returns the transactions that are the person's.
    pub fn save(&mut self, path: &str, text: &str) -> Vec<Hash> {
        let base = self.page(path).and_then(|page| self.log.newest_revision(page.id).unwrap());
        let (edit, stamp) = (HandEdit::new(base, path.into(), Some(text.into())), self.stamp());
        hand_edits::record(&mut self.log, &[edit], "human:test", stamp).unwrap().transactions
    }

    pub fn mark(&mut self, source: &str, mark: Mark) -> Option<Hash> {
        let draft = sources::mark(&self.log, &self.log.find_source(source).unwrap(), mark, self.stamp()).unwrap();
        draft.map(|draft| self.conclude(draft))
    }

    pub fn undo(&mut self, id: Hash, cascade: bool) -> Result<Hash> {
        let (draft, _) = undo::undo(&self.log, &[id], undo::Options { cascade, is_rollback: false }, self.stamp())?;
        Ok(self.conclude(draft))
    }

    /// The whole log, as `log export` writes it.
    pub fn exported(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        let mut writer = SegmentWriter::new(|segment: &[u8]| {
            bytes.extend(segment);
            Ok(())
        });
        writer.add_all(&self.log).and_then(|()| writer.flush()).unwrap();
        bytes
    }

    /// Takes in what `segments` hold, and settles the pages that it reaches.
    pub fn receive(&mut self, segments: &[Vec<u8>]) -> Intake {
        let mut pool = Pool::default();
        segments.iter().for_each(|segment| _ = pool.add(segment));
        let intake = self.log.take_in(&pool).unwrap();
        let stamp = self.stamp();
        after_intake(&mut self.log, &intake, stamp).unwrap();
        intake
    }

    pub fn page(&self, path: &str) -> Option<Page> {
        self.log.page_at(path).unwrap()
    }

    pub fn text(&self, path: &str) -> Option<String> {
        self.log.listing_at(path).unwrap().map(|listing| self.log.text(listing.content).unwrap())
    }

    pub fn pages(&self) -> BTreeMap<String, String> {
        let listings = self.log.listings().unwrap().into_iter();
        listings.map(|listing| (listing.path, self.log.text(listing.content).unwrap())).collect()
    }
}
