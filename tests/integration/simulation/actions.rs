//! The commands that a simulated device runs. Few names and sources, so that devices often collide.

use std::collections::BTreeSet;

use lore_engine::decide::compile::{self, Change, Run};
use lore_engine::decide::ingest::{self, Contribution};
use lore_engine::decide::purge::{self, Target};
use lore_engine::decide::{merge, restructure, sources, undo, weave};
use lore_engine::events::{Mark, VaultEvent};
use lore_engine::log::Draft;
use lore_engine::profile::Profile;
use lore_engine::state::{Page, Source};
use lore_engine::text::{Glossary, Term};
use lore_engine::{Code, Hash, VaultDraft};
use lore_tests::Dice;
use serde_json::json;

use super::oracle::{Deed, Oracle, SECRETS, shown_words, word, words_in};
use lore_world::{World, text_file};

const SOURCES: usize = 5;
const ENTITIES: [&str; 3] = ["Heron", "Osprey", "Plover"];
const PATHS: [&str; 4] = ["wiki/pages/a.md", "wiki/pages/b.md", "wiki/other/c.md", "wiki/entities/heron.md"];

pub struct Actor<'a> {
    pub world: &'a mut World,
    pub dice: &'a mut Dice,
    pub oracle: &'a mut Oracle,
}

impl Actor<'_> {
    /// Stages one command. `None` if it had nothing to do or was refused.
    pub fn act(mut self) -> Option<Deed> {
        let before = shown_words(self.world);
        let mut deed = match self.dice.below(36) {
            0..6 => self.ingest(),
            6..13 => self.append(),
            13..22 => self.edit(),
            22..27 => self.restructure(),
            27..31 => self.undo(),
            31..35 => self.mark(),
            _ => self.purge(),
        }?;
        let (log, after) = (&self.world.log, shown_words(self.world));
        if deed.undoes.is_empty() && deed.withdraws.is_none() {
            deed.removes = &before - &after;
        }
        // Deleting a page also removes what was hidden on it.
        for event in &log.transaction(deed.transaction).unwrap().body.events {
            if let VaultEvent::PageWritten(write) = event
                && write.outcome.revision.is_none()
            {
                let versions =
                    log.revisions(write.outcome.page).unwrap().into_iter().filter_map(|version| version.content);
                let known: BTreeSet<_> = versions.flat_map(|version| words_in(&log.text(version).unwrap())).collect();
                deed.removes.extend(&known - &after);
                deed.copies.extend(&known & &after);
            }
        }
        let withdrawals =
            self.oracle.deeds.iter().filter(|other| other.withdraws.is_some()).map(|other| other.transaction);
        deed.outlives =
            withdrawals.filter(|id| log.position(*id).unwrap().is_some() && !log.is_undone(*id).unwrap()).collect();
        Some(deed)
    }

    /// `None` if it holds bytes that this device knows to be purged.
    fn stage(&mut self, draft: VaultDraft) -> Option<Hash> {
        self.world
            .log
            .stage(draft)
            .inspect_err(|error| assert_eq!(error.code, Code::SensitiveContentDetected, "{error}"))
            .ok()
    }

    /// A sentence with `word`, which may name an entity, and now and then gives a secret away.
    fn sentence(&mut self, number: usize) -> String {
        let secret = SECRETS.get(number % 16).filter(|secret| !self.world.log.holds_purged_secret(secret.as_bytes()));
        format!("{} {} {}", word(number), ENTITIES.get(number % 5).unwrap_or(&"sings"), secret.unwrap_or(&"here"))
    }

    fn page(&mut self) -> Option<Page> {
        self.world.page(&self.dice.pick(self.world.log.listings().unwrap())?.path)
    }

    fn source(&mut self) -> Option<Source> {
        self.dice.pick(self.world.log.sources().unwrap())
    }

    fn ingest(&mut self) -> Option<Deed> {
        let name = format!("note{}", self.dice.below(SOURCES));
        // Half the time it is the file as another device last saw it.
        let known = self.oracle.files.get(&name).copied().filter(|_| self.dice.one_in(2));
        let numbers = known.unwrap_or_else(|| [self.oracle.new_number(), self.oracle.new_number()]);
        self.oracle.files.insert(name.clone(), numbers);
        let [own, shared] = numbers.map(|number| self.sentence(number));
        let (file, log) = (text_file(&name, &format!("{own}\n{shared}\n")), &self.world.log);
        let (source, mut draft) = (file.source_id(), Draft::new(self.world.stamp(), ingest::KIND, ""));
        let capture = sources::capture(log, &source, file, &mut draft).ok()?.capture;
        if draft.events.is_empty() || log.source(&source).unwrap().is_some_and(|source| !source.is_active()) {
            return None;
        }
        let change = |kind: &str, path: String, title: &str, sentence: &str| -> Change {
            let lore = json!({"evidence": [{"id": "e", "quote": sentence}]});
            let concept = json!({"type": kind, "title": title, "body": format!("{sentence}[^e]"), "lore": lore});
            serde_json::from_value(json!({"action": "create", "target": {"path": path}, "concept": concept})).unwrap()
        };
        let (own_page, entity) = (compile::page_of_source(log, &source).unwrap(), ENTITIES[numbers[0] % 3]);
        let unused = || compile::unused_path(log, &[format!("wiki/sources/{name}.md")], |_| false).unwrap();
        let mut own = change("source", own_page.as_ref().map_or_else(unused, |page| page.path.clone()), &name, &own);
        own.concept.resource = Some(capture.uri);
        let shared = vec![change("entity", format!("wiki/entities/{}.md", entity.to_lowercase()), entity, &shared)];
        let contribution = Contribution { summary: "Ingested a note".into(), own, own_page, shared, model: None };
        let run = Run::at_once(log, self.world.run_id(), source.clone(), capture.snapshot, &draft).unwrap();
        let glossary =
            Glossary::new(ENTITIES.map(|name| Term { name: name.into(), is_identifier: false }).into()).unwrap();
        let contributed =
            ingest::contribute(log, &Profile::default(), &run, contribution, &glossary, |_| false, &mut draft);
        contributed.unwrap().errors.is_empty().then_some(())?;
        let id = self.stage(draft)?;
        ingest::unlink_gone(&self.world.log, id, self.world.stamp()).unwrap().and_then(|draft| self.stage(draft));
        self.weave(&glossary);
        // What a person took out of a page is not written again.
        let writes = &BTreeSet::from(numbers) & &shown_words(self.world);
        Some(Deed { writes, source: Some(source), ..Deed::of(id) })
    }

    fn weave(&mut self, glossary: &Glossary) -> Option<Hash> {
        let (page, log) = (self.page()?, &self.world.log);
        let mut draft = Draft::new(self.world.stamp(), "weave", "Linked a page");
        let is_woven =
            weave::weave(log, page, glossary, |term| log.page_about(ENTITIES[term]).unwrap(), &mut draft).unwrap();
        is_woven.then(|| self.stage(draft))?
    }

    fn append(&mut self) -> Option<Deed> {
        let (number, path) = (self.oracle.new_number(), self.dice.pick(PATHS)?);
        let sentence = self.sentence(number);
        let source = self.world.capture(&format!("remark{number}"), &format!("{sentence}\n"));
        let mut change = self.world.change(path, &format!("{sentence}[^e]"), "e", &sentence);
        if self.world.page(path).is_some() {
            change["action"] = "append".into();
        }
        let id = self.world.compile(&source, change).ok()?;
        Some(Deed { writes: [number].into(), source: Some(source), ..Deed::of(id) })
    }

    fn edit(&mut self) -> Option<Deed> {
        let (page, number) = (self.page()?, self.oracle.new_number());
        let (text, sentence) = (self.world.text(&page.path)?, self.sentence(number));
        let line = self.dice.pick(text.lines().filter(|line| line.starts_with("word")))?;
        let (new, writes) = match self.dice.below(5) {
            0 => (String::new(), None),
            1 => (format!("{line}\n\n{sentence}"), Some(number)),
            _ => (sentence, Some(number)),
        };
        let id = self.world.edit_by_hand(&page.path, Some(&text.replacen(line, &new, 1)));
        merge::merge(&self.world.log, &[id], self.world.stamp()).unwrap().and_then(|draft| self.stage(draft));
        Some(Deed { writes: writes.into_iter().collect(), ..Deed::of(id) })
    }

    fn restructure(&mut self) -> Option<Deed> {
        let (page, other, path) = (self.page()?, self.page()?, self.dice.pick(PATHS)?);
        let (log, stamp) = (&self.world.log, self.world.stamp());
        let others = log.listings().unwrap().into_iter().filter(|listing| listing.id != page.id);
        let linking = others.filter_map(|listing| self.world.page(&listing.path)).collect();
        let draft = match self.dice.below(5) {
            0 => restructure::delete(log, page, linking, stamp),
            1 => restructure::merge(log, page, other, linking, stamp),
            _ => restructure::rename(log, page, path, linking, stamp),
        };
        let id = self.stage(draft.inspect_err(|error| assert_ne!(error.code, Code::Internal, "{error}")).ok()?)?;
        merge::merge(&self.world.log, &[id], self.world.stamp()).unwrap().and_then(|draft| self.stage(draft));
        Some(Deed::of(id))
    }

    fn undo(&mut self) -> Option<Deed> {
        let log = &self.world.log;
        let known =
            self.oracle.deeds.iter().map(|deed| deed.transaction).filter(|id| log.position(*id).unwrap().is_some());
        let (target, options) =
            (self.dice.pick(known)?, undo::Options { cascade: self.dice.one_in(2), is_rollback: false });
        let undone = undo::undo(log, &[target], options, self.world.stamp());
        let (draft, undoes) = undone.inspect_err(|error| assert_ne!(error.code, Code::Internal, "{error}")).ok()?;
        let id = self.stage(draft)?;
        Some(Deed { undoes, ..Deed::of(id) })
    }

    fn mark(&mut self) -> Option<Deed> {
        let source = self.source()?;
        let withdraws = source.is_active().then(|| source.id().to_owned());
        let id = self.world.mark(source.id(), if withdraws.is_some() { Mark::Withdrawn } else { Mark::Restored })?;
        Some(Deed { withdraws, ..Deed::of(id) })
    }

    fn purge(&mut self) -> Option<Deed> {
        let (source, secret, stamp) =
            (self.source()?, self.dice.pick(SECRETS).filter(|_| self.dice.one_in(2)), self.world.stamp());
        let target = secret.map_or(Target::Source(&source), |secret| Target::Secret(secret, &|_| None));
        let id = purge::stage(&mut self.world.log, target, stamp).unwrap().transaction;
        Some(Deed { is_purge: true, secret, withdraws: secret.is_none().then(|| source.id().into()), ..Deed::of(id) })
    }
}
