//! The commands that a simulated device runs. Few names and sources, so that devices often collide.

use std::collections::BTreeSet;

use lore_decide::compile::{self, Change, Run};
use lore_decide::ingest::{self, Contribution};
use lore_decide::purge::{self, Target};
use lore_decide::{merge, relink, restructure, sources, undo, weave};
use lore_engine::events::Mark;
use lore_engine::log::Draft;
use lore_engine::profile::Profile;
use lore_engine::state::{Page, Source};
use lore_engine::text::{Glossary, Term, names};
use lore_engine::{Code, Hash, TransactionKind, VaultDraft};
use lore_tests::Dice;
use lore_world::{World, text_file};
use serde_json::json;

use super::editing::Buffer;
use super::oracle::{Deed, Oracle, SECRETS, shown_words, word, words_ever_on};

const SOURCES: usize = 5;
const ENTITIES: [&str; 3] = ["Heron", "Osprey", "Plover"];
const PROJECTS: [Option<&str>; 3] = [None, Some("coast"), Some("marsh")];
const PATHS: [&str; 4] = ["wiki/pages/a.md", "wiki/pages/b.md", "wiki/other/c.md", "wiki/entities/heron.md"];

pub struct Actor<'a> {
    pub world: &'a mut World,
    pub dice: &'a mut Dice,
    pub oracle: &'a mut Oracle,
    pub editor: &'a mut Option<Buffer>,
}

impl Actor<'_> {
    /// Stages one command. `None` if it had nothing to do or was refused.
    pub fn act(mut self) -> Option<Deed> {
        let before = shown_words(self.world);
        let mut deed = match self.dice.below(48) {
            0..6 => self.ingest(),
            6..10 if self.oracle.has_facts => self.remember(),
            43 if self.oracle.has_facts => self.assign(),
            6..13 => self.append(),
            13..20 => self.edit(),
            20..23 => self.set_key(),
            23..31 => self.use_editor(),
            31..39 => self.restructure(),
            39..43 => self.undo(),
            43..47 => self.mark(),
            _ => self.purge(),
        }?;
        let (log, after) = (&self.world.log, shown_words(self.world));
        if deed.may_remove {
            deed.removes.extend(&before - &after);
        }
        let withdrawals =
            self.oracle.deeds.iter().filter(|other| other.withdraws.is_some()).map(|other| other.transaction);
        deed.outlives =
            withdrawals.filter(|id| log.position(*id).unwrap().is_some() && !log.is_undone(*id).unwrap()).collect();
        Some(deed)
    }

    /// `None` if it holds bytes that this device knows to be purged.
    fn stage(&mut self, draft: VaultDraft) -> Option<Hash> {
        let staged = self.world.log.stage(draft);
        staged.inspect_err(|error| assert_eq!(error.code, Code::SensitiveContentDetected, "{error}")).ok()
    }

    fn conclude(&mut self, draft: VaultDraft) -> Option<Hash> {
        let id = self.stage(draft)?;
        relink::mend(&self.world.log, &[id], self.world.stamp()).unwrap().and_then(|draft| self.stage(draft));
        Some(id)
    }

    /// A sentence with `word`, which may name an entity, and now and then gives a secret away.
    pub(super) fn sentence(&mut self, number: usize) -> String {
        let secret = SECRETS.get(number % 16).filter(|secret| !self.world.log.holds_purged_secret(secret.as_bytes()));
        format!("{} {} {}", word(number), ENTITIES.get(number % 5).unwrap_or(&"sings"), secret.unwrap_or(&"here"))
    }

    pub(super) fn page(&mut self) -> Option<Page> {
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
        // Once its secret is purged, a file cannot be the same as it was.
        let is_purged = |number: &usize| {
            SECRETS.get(number % 16).is_some_and(|secret| self.world.log.holds_purged_secret(secret.as_bytes()))
        };
        if numbers.iter().any(is_purged) {
            return None;
        }
        let [own, shared] = numbers.map(|number| self.sentence(number));
        let (file, log) = (text_file(&name, &format!("{own}\n{shared}\n")), &self.world.log);
        let (source, mut draft) = (file.source_id(), Draft::new(self.world.stamp(), TransactionKind::Ingest, ""));
        let capture = sources::capture(log, &source, file, &mut draft).ok()?.capture;
        if draft.events.is_empty() || log.source(&source).unwrap().is_some_and(|source| !source.is_active()) {
            return None;
        }
        let change = |kind: &str, path: String, title: &str, sentence: &str| -> Change {
            let lore = json!({"evidence": [{"id": "e", "quote": sentence}]});
            let concept = json!({"type": kind, "title": title, "body": format!("{sentence}[^e]"), "lore": lore});
            serde_json::from_value(json!({"action": "create", "target": {"path": path}, "concept": concept})).unwrap()
        };
        let (own_page, entity) =
            (lore_engine::provenance::page_of_source(log, &source).unwrap(), ENTITIES[numbers[0] % 3]);
        let unused = || compile::unused_path(log, &[format!("wiki/sources/{name}.md")], |_| false).unwrap();
        let mut own = change("source", own_page.as_ref().map_or_else(unused, |page| page.path.clone()), &name, &own);
        own.concept.resource = Some(capture.uri);
        let shared = vec![change("entity", format!("wiki/entities/{}.md", entity.to_lowercase()), entity, &shared)];
        let contribution =
            Contribution { summary: "Ingested a note".into(), own, own_page, shared, model: None, replaces: None };
        let run = Run::at_once(log, self.world.run_id(), source.clone(), capture.snapshot, &draft).unwrap();
        let glossary = Glossary::new(ENTITIES.map(|name| Term { name: name.into(), is_identifier: false }).into());
        let contributed =
            ingest::contribute(log, &Profile::default(), &run, contribution, &glossary, |_| false, &mut draft);
        contributed.unwrap().errors.is_empty().then_some(())?;
        let id = self.stage(draft)?;
        ingest::unlink_gone(&self.world.log, id, self.world.stamp()).unwrap().and_then(|draft| self.stage(draft));
        self.weave(&glossary);
        // What a person took out of a page is not written again.
        let writes = &BTreeSet::from(numbers) & &shown_words(self.world);
        Some(Deed { writes, source: Some(source.to_string()), may_remove: true, ..Deed::of(id) })
    }

    fn weave(&mut self, glossary: &Glossary) -> Option<Hash> {
        let (page, log) = (self.page()?, &self.world.log);
        let mut draft = Draft::new(self.world.stamp(), TransactionKind::Weave, "Linked a page");
        let is_woven =
            weave::weave(log, page, glossary, |term| log.page_about(ENTITIES[term]).unwrap(), &mut draft).unwrap();
        is_woven.then(|| self.stage(draft))?
    }

    fn append(&mut self) -> Option<Deed> {
        let (number, path) = (self.oracle.new_number(), self.dice.pick(PATHS)?);
        let sentence = self.sentence(number);
        let source = self.world.capture(&format!("remark{number}"), &format!("{sentence}\n"));
        let link = self.link(number, path);
        let mut change = self.world.change(path, &format!("{sentence}{link}[^e]"), "e", &sentence);
        if self.world.page(path).is_some() {
            change["action"] = "append".into();
        }
        let id = self.world.compile(&source, change).ok()?;
        Some(Deed { writes: [number].into(), source: Some(source.to_string()), ..Deed::of(id) })
    }

    /// Most facts replace one of the first few, so that devices often replace the same.
    fn remember(&mut self) -> Option<Deed> {
        let (number, path, project) = (self.oracle.new_number(), self.dice.pick(PATHS)?, self.dice.pick(PROJECTS)?);
        let facts = self.world.log.sources().unwrap().into_iter().filter(|source| source.first().kind == "text");
        let in_use = facts.filter(|fact| sources::replaceable(&self.world.log, fact.id()).is_ok()).take(2);
        let (old, sentence) = (self.dice.pick(in_use).filter(|_| !self.dice.one_in(4)), self.sentence(number));
        let (source, id) = self.world.remember(&sentence, path, old.as_ref().map(Source::id), project)?;
        Some(Deed {
            writes: [number].into(),
            source: Some(source.to_string()),
            may_remove: old.is_some(),
            ..Deed::of(id)
        })
    }

    fn assign(&mut self) -> Option<Deed> {
        let (source, project) = (self.source()?, self.dice.pick(PROJECTS)?);
        self.world.assign(source.id(), project).map(Deed::of)
    }

    /// Now and then a link to another page, for the block with this word on the page at `from`.
    pub(super) fn link(&mut self, number: usize, from: &str) -> String {
        let Some(target) = self.page().filter(|page| page.path != from && self.dice.one_in(2)) else {
            return String::new();
        };
        self.oracle.links.insert(number, target.id);
        match self.dice.one_in(2) {
            true => format!(" [[{}|there]]", target.path["wiki/".len()..].trim_end_matches(".md")),
            false => format!(" [there]({})", names::relative(names::folder(from), &target.path)),
        }
    }

    fn restructure(&mut self) -> Option<Deed> {
        let (page, other, path) = (self.page()?, self.page()?, self.dice.pick(PATHS)?);
        let (log, stamp) = (&self.world.log, self.world.stamp());
        let others = log.listings().unwrap().into_iter().filter(|listing| listing.id != page.id);
        let linking = others.filter_map(|listing| self.world.page(&listing.path)).collect();
        let (draft, is_possible, removes) = match self.dice.below(7) {
            0 => (restructure::delete(log, page.clone(), linking, stamp), true, words_ever_on(self.world, page.id)),
            1..4 => {
                (restructure::merge(log, page.clone(), other.clone(), linking, stamp), page.id != other.id, [].into())
            }
            _ => (restructure::rename(log, page, path, linking, stamp), self.world.page(path).is_none(), [].into()),
        };
        assert_eq!(draft.is_ok(), is_possible, "{:?}", draft.err());
        let id = self.conclude(draft.ok()?)?;
        merge::merge(&self.world.log, &[id], self.world.stamp()).unwrap().and_then(|draft| self.stage(draft));
        Some(Deed { removes: &removes - &shown_words(self.world), ..Deed::of(id) })
    }

    fn undo(&mut self) -> Option<Deed> {
        let log = &self.world.log;
        let known =
            self.oracle.deeds.iter().map(|deed| deed.transaction).filter(|id| log.position(*id).unwrap().is_some());
        let (target, options) =
            (self.dice.pick(known)?, undo::Options { cascade: self.dice.one_in(2), is_rollback: false });
        let undone = undo::undo(log, &[target], options, self.world.stamp());
        let (draft, undoes) = undone.inspect_err(|error| assert_ne!(error.code, Code::Internal, "{error}")).ok()?;
        let id = self.conclude(draft)?;
        Some(Deed { undoes, ..Deed::of(id) })
    }

    fn mark(&mut self) -> Option<Deed> {
        let source = self.source()?;
        let withdraws = source.is_active().then(|| source.id().to_owned());
        let id = self.world.mark(source.id(), if withdraws.is_some() { Mark::Withdrawn } else { Mark::Restored })?;
        Some(Deed { withdraws: withdraws.map(|id| id.to_string()), ..Deed::of(id) })
    }

    fn purge(&mut self) -> Option<Deed> {
        let (source, secret, stamp) =
            (self.source()?, self.dice.pick(SECRETS).filter(|_| self.dice.one_in(2)), self.world.stamp());
        let target = secret.map_or(Target::Source(&source), |secret| Target::Secret(secret, &|_| None));
        let id = purge::stage(&mut self.world.log, target, stamp).unwrap().transaction;
        Some(Deed {
            is_purge: true,
            may_remove: secret.is_some(),
            secret,
            withdraws: secret.is_none().then(|| source.id().to_string()),
            ..Deed::of(id)
        })
    }
}
