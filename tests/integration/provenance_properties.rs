//! Random histories of several sources and a person on shared pages. Titles and headings are outside the promises.

use std::collections::{BTreeMap, BTreeSet};

use lore_decide::restructure;
use lore_engine::events::{BlockKind, Mark, PageId};
use lore_engine::page::{FrontMatter, prose};
use lore_engine::provenance::blame;
use lore_engine::{Code, Error, Hash, SourceId};
use lore_world::World;
use proptest::prelude::*;
use serde_json::json;

use crate::seeded;

const SOURCES: usize = 4;
const PATHS: [&str; 3] = ["wiki/pages/a.md", "wiki/pages/b.md", "wiki/other/c.md"];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Op {
    Append,
    Insert,
    Reword,
    Replace,
    Drop,
    Move,
    Cite,
    Tag,
    SetKey,
    SaveStale,
    Withdraw,
    Restore,
    UndoAny,
    Rename,
    Merge,
    Delete,
}

#[derive(Clone, Copy, Debug)]
struct Step {
    op: Op,
    /// `SOURCES` stands for a person.
    who: usize,
    page: usize,
    pick: usize,
}

const WRITES: [Op; 10] =
    [Op::Append, Op::Append, Op::Append, Op::Insert, Op::Reword, Op::Replace, Op::Drop, Op::Move, Op::Cite, Op::Tag];
const OTHERS: [Op; 10] = [
    Op::SetKey,
    Op::SaveStale,
    Op::Merge,
    Op::Withdraw,
    Op::Restore,
    Op::UndoAny,
    Op::UndoAny,
    Op::Rename,
    Op::Merge,
    Op::Delete,
];

fn steps(ops: Vec<Op>, people: bool) -> impl Strategy<Value = Vec<Step>> {
    let step = (prop::sample::select(ops), 0..SOURCES + usize::from(people), 0..2usize, 0..1000usize);
    prop::collection::vec(step.prop_map(|(op, who, page, pick)| Step { op, who, page, pick }), 1..24)
}

fn any_steps() -> impl Strategy<Value = Vec<Step>> {
    steps([&WRITES[..], &WRITES, &OTHERS].concat(), true)
}

/// A history, and who the test itself knows to have written or cited each block. Each has a word of its own.
struct Played {
    world: World,
    sources: Vec<SourceId>,
    authors: BTreeMap<String, BTreeSet<usize>>,
    transactions: Vec<Hash>,
    /// What each page was before its last write.
    buffers: BTreeMap<usize, (PageId, String)>,
}

/// The word that names a block: its last that starts with `w`.
fn name_of(block: &str) -> Option<String> {
    block.split(|c: char| !c.is_alphanumeric()).rfind(|word| word.starts_with('w')).map(String::from)
}

impl Played {
    fn new(steps: &[Step]) -> Self {
        let mut world = World::created();
        let text = |source| (0..32).map(|line| format!("Source {source} says thing {line}.\n")).collect::<String>();
        let sources = (0..SOURCES).map(|source| world.capture(&format!("s{source}"), &text(source))).collect();
        let mut played =
            Self { world, sources, authors: BTreeMap::new(), transactions: Vec::new(), buffers: BTreeMap::new() };
        steps.iter().enumerate().for_each(|(number, step)| _ = played.play(number, *step));
        played
    }

    /// The transaction, unless the step had nothing to do, or was refused as it had to be.
    fn play(&mut self, number: usize, step: Step) -> Option<Hash> {
        let (world, source) = (&mut self.world, self.sources[step.who % SOURCES].clone());
        let (page, other) = (world.page(PATHS[step.page]), PATHS[(step.page + 1 + step.pick % 2) % 3]);
        let id = match step.op {
            Op::Withdraw => world.mark(&source, Mark::Withdrawn)?,
            Op::Restore => world.mark(&source, Mark::Restored)?,
            Op::UndoAny => {
                let (target, cascade) =
                    (*self.transactions.get(step.pick % self.transactions.len().max(1))?, step.pick.is_multiple_of(2));
                let is_undone = world.log.is_undone(target).unwrap();
                let is_due = |error: &Error| {
                    error.code == Code::Conflict && (is_undone || !cascade && error.cause.contains("builds on it"))
                };
                world.undo(target, cascade).inspect_err(|error| assert!(is_due(error), "{error}")).ok()?
            }
            Op::Rename => {
                let draft = restructure::rename(&world.log, page?, other, Vec::new(), world.stamp());
                assert_eq!(draft.is_ok(), world.page(other).is_none());
                world.stage(draft.ok()?)
            }
            Op::Merge => {
                let draft = restructure::merge(&world.log, page?, world.page(other)?, Vec::new(), world.stamp());
                let before = self.names();
                let id = self.world.stage(draft.unwrap());
                assert_eq!(self.names(), before);
                id
            }
            Op::Delete => world.stage(restructure::delete(&world.log, page?, Vec::new(), world.stamp()).unwrap()),
            Op::SetKey => {
                let text = world.text(PATHS[step.page])?;
                let rest = text.strip_prefix("---\n")?;
                let rest = if rest.starts_with("kind:") { rest.split_once('\n')?.1 } else { rest };
                world.edit_by_hand(PATHS[step.page], Some(&format!("---\nkind: k{number}\n{rest}")))
            }
            Op::SaveStale => {
                let (_, text) =
                    self.buffers.remove(&step.page).filter(|(id, _)| page.is_some_and(|page| page.id == *id))?;
                let mut expected = self.names();
                let id =
                    *self.world.save(PATHS[step.page], &format!("{text}\nOwn{number} w{number}.\n")).last().unwrap();
                expected.insert(format!("w{number}"));
                assert_eq!(self.names(), expected);
                self.authors.insert(format!("w{number}"), [SOURCES].into());
                id
            }
            _ => {
                let before = page.map(|page| page.id).zip(world.text(PATHS[step.page]));
                let id = self.write(number, step)?;
                self.buffers.remove(&step.page);
                self.buffers.extend(before.filter(|_| step.who < SOURCES).map(|before| (step.page, before)));
                id
            }
        };
        let shown: Vec<_> = self.blocks().into_values().flatten().collect();
        assert_eq!(shown.len(), BTreeSet::from_iter(&shown).len(), "a block shows twice: {:#?}", self.world.pages());
        self.transactions.push(id);
        Some(id)
    }

    fn write(&mut self, number: usize, Step { op, who, page, pick }: Step) -> Option<Hash> {
        let (path, word, mark) = (PATHS[page], format!("w{number}"), format!("[^e{number}]"));
        let shown = self.world.page(path).map(|page| blame(&self.world.log, &page).unwrap()).unwrap_or_default();
        let mut blocks: Vec<_> = shown
            .iter()
            .filter(|block| !block.kind.is_front_matter())
            .map(|block| (block.kind, block.text.clone()))
            .collect();
        let cites = if who < SOURCES && pick % 3 == 0 { mark.as_str() } else { "" };
        let new = match pick % 6 {
            0 | 1 => format!("Own{number} {word}.{cites}"),
            2 | 3 => format!("- own{number} {word}{cites}"),
            4 => format!("## Part {number}\n\n```\n{word}\n```"),
            _ => format!("| Column{number} |\n|---|\n| {word} |"),
        };
        let is_prose = |kind: &BlockKind| matches!(kind, BlockKind::Paragraph | BlockKind::ListItem);
        let prose: Vec<usize> = (0..blocks.len()).filter(|at| is_prose(&blocks[*at].0)).collect();
        let (at, mut credited) = (prose.get(pick % prose.len().max(1)).copied(), Some(word.clone()));
        match (op, at) {
            (Op::Append | Op::Tag, _) | (Op::Insert, None) => blocks.push((BlockKind::Paragraph, new.clone())),
            (Op::Insert, Some(at)) => blocks.insert(at, (BlockKind::Paragraph, new.clone())),
            (Op::Replace, _) => blocks[at?].1 = new.clone(),
            (Op::Reword, _) => blocks[at?].1 = format!("{} {word}{cites}", prose_of(&blocks[at?].1)),
            (Op::Drop, _) => credited = Some(blocks.remove(at?)).and(None),
            (Op::Move, _) => {
                let block = blocks.remove(at?);
                blocks.push(block);
                credited = None;
            }
            _ => {
                credited = name_of(&blocks[at.filter(|_| who < SOURCES)?].1);
                blocks[at?].1 += &mark;
            }
        }
        let gap = |kind: &BlockKind| if *kind == BlockKind::TableRow { "\n" } else { "\n\n" };
        let body = blocks
            .iter()
            .map(|(kind, text)| format!("{}{text}", gap(kind)))
            .collect::<String>()
            .trim_start()
            .to_owned();

        let id = if who == SOURCES {
            let old = self.world.text(path).unwrap_or_default();
            let (front, footer) = (
                old.strip_suffix(FrontMatter::read(&old).1).unwrap(),
                old.find("\n## Evidence\n").map_or("", |at| &old[at..]),
            );
            let edited = format!("{front}\n{body}\n{footer}");
            (edited != old && !body.is_empty()).then(|| self.world.edit_by_hand(path, Some(&edited)))?
        } else {
            let mut change =
                self.world.change(path, &body, &format!("e{number}"), &format!("Source {who} says thing {number}."));
            change["replace_hand_edits"] = true.into();
            if matches!(op, Op::Append | Op::Tag) {
                (change["action"], change["concept"]["body"]) = ("append".into(), new.into());
            }
            if op == Op::Tag {
                change["concept"]["tags"] = json!([format!("{word}t")]);
                self.authors.insert(format!("{word}t"), [who].into());
            }
            let is_active = self.world.log.find_source(&self.sources[who]).unwrap().is_active();
            let is_due = |errors: &[String]| {
                !is_active || body.is_empty() || errors.iter().all(|error| error.contains("changes nothing"))
            };
            self.world
                .compile(&self.sources[who], change)
                .inspect_err(|errors| assert!(is_due(errors), "{errors:?}"))
                .ok()?
        };
        credited.into_iter().for_each(|name| _ = self.authors.entry(name).or_default().insert(who));
        Some(id)
    }

    /// The names of each page's blocks in order, read from its text rather than from the engine's records.
    fn blocks(&self) -> BTreeMap<String, Vec<String>> {
        let names = |text: &str| {
            FrontMatter::read(text)
                .0
                .strings("tags")
                .into_iter()
                .chain(prose(text).lines().filter_map(name_of))
                .collect::<Vec<_>>()
        };
        self.world
            .pages()
            .iter()
            .map(|(path, text)| (path.clone(), names(text)))
            .filter(|(_, names)| !names.is_empty())
            .collect()
    }

    fn names(&self) -> BTreeSet<String> {
        self.blocks().into_values().flatten().collect()
    }

    fn withdraw(&mut self, source: usize) {
        self.world.mark(&self.sources[source], Mark::Withdrawn);
    }

    /// No dangling or unused footnote, and no row without its header.
    fn assert_tidy(&self) {
        for text in self.world.pages().values() {
            let marks = |suffix: &str| -> BTreeSet<&str> {
                text.split("[^")
                    .skip(1)
                    .filter_map(|rest| rest.split_once(']'))
                    .filter(|(_, after)| after.starts_with(':') == (suffix == ":"))
                    .map(|(label, _)| label)
                    .collect()
            };
            assert!(marks("").is_subset(&marks(":")), "{text}");
            for table in text.split("\n\n").filter(|part| part.starts_with('|')) {
                assert!(table.starts_with("| Column") && table.contains("| w"), "{text}");
            }
        }
    }
}

fn prose_of(block: &str) -> String {
    prose(block).trim().to_owned()
}

fn assert_each_step_can_be_undone(steps: Vec<Step>) {
    let mut played = Played::new(&[]);
    for (number, step) in steps.into_iter().enumerate() {
        let before = played.world.pages();
        let Some(id) = played.play(number, step) else { continue };
        let after = played.world.pages();
        let undo = played.world.undo(id, false).unwrap();
        assert_eq!(played.world.pages(), before);
        played.world.undo(undo, false).unwrap();
        assert_eq!(played.world.pages(), after);
    }
}

#[test]
fn an_undo_leaves_a_page_where_it_made_way_for_another() {
    let steps = [(Op::Tag, 0), (Op::Withdraw, 0), (Op::Append, 1), (Op::UndoAny, 0), (Op::Delete, 0), (Op::Tag, 0)];
    let pick = |op| if op == Op::UndoAny { 904 } else { 0 };
    assert_each_step_can_be_undone(steps.map(|(op, who)| Step { op, who, page: 1, pick: pick(op) }).into());
}

#[test]
fn work_done_while_a_write_was_undone_does_not_block_undoing_it_again() {
    use Op::{Append, Merge, Tag, UndoAny};
    let before = [
        (Tag, 0, 0, 268),
        (Append, 0, 0, 0),
        (Append, 0, 0, 0),
        (Append, 1, 0, 384),
        (Append, 0, 0, 0),
        (Tag, 0, 0, 0),
    ];
    let undone = [
        (UndoAny, 0, 0, 240),
        (Append, 0, 1, 0),
        (Tag, 0, 0, 0),
        (Merge, 0, 0, 338),
        (Tag, 0, 0, 0),
        (Append, 0, 0, 0),
    ];
    let steps = before.into_iter().chain(undone).chain([(UndoAny, 0, 0, 654)]);
    assert_each_step_can_be_undone(steps.map(|(op, who, page, pick)| Step { op, who, page, pick }).collect());
}

proptest! {
    #![proptest_config(seeded(120))]

    #[test]
    fn a_withdrawal_removes_what_only_its_source_supported(steps in steps(WRITES.into(), true), order in Just([0, 1, 2, 3]).prop_shuffle()) {
        let mut played = Played::new(&steps);
        for (count, source) in order.into_iter().enumerate() {
            let before = played.names();
            played.withdraw(source);
            let is_supported = |name: &&String| played.authors[*name].iter().any(|author| !order[..=count].contains(author));
            let after = played.names();
            prop_assert!(played.world.pages().values().all(|text| !text.contains(&*played.sources[source])));
            prop_assert!(after.iter().all(|name| is_supported(&name)), "{after:?} of {:?}", played.authors);
            prop_assert!(before.iter().filter(is_supported).all(|name| after.contains(name)), "{before:?} became {after:?}");
            played.assert_tidy();
        }
    }

    #[test]
    fn with_only_appends_a_withdrawal_is_as_if_the_source_never_was(steps in steps(vec![Op::Append], false), source in 0..SOURCES) {
        let (mut withdrawn, mut never) = (Played::new(&steps), Played::new(&[]));
        withdrawn.withdraw(source);
        steps.iter().enumerate().filter(|(_, step)| step.who != source).for_each(|(number, step)| _ = never.play(number, *step));
        prop_assert_eq!(withdrawn.blocks(), never.blocks());
    }

    #[test]
    fn withdrawals_commute(steps in any_steps(), a in 0..SOURCES, b in 0..SOURCES) {
        let [first, second] = [[a, b], [b, a]].map(|order| {
            let mut played = Played::new(&steps);
            order.into_iter().for_each(|source| played.withdraw(source));
            prop_assert!(played.world.pages().values().all(|text| order.iter().all(|source| !text.contains(&*played.sources[*source]))));
            Ok(played.blocks())
        });
        prop_assert_eq!(first?, second?);
    }

    #[test]
    fn any_command_and_its_undo_restore_every_byte(steps in any_steps()) {
        assert_each_step_can_be_undone(steps);
    }
}
