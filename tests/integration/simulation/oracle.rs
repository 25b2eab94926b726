//! What must show and what must not, worked out from the commands alone. Each block has a word of its own.

use std::collections::{BTreeMap, BTreeSet};

use lore_engine::Hash;
use lore_engine::events::{Link, PageId, Syntax};

use lore_engine::provenance::all_flags;
use lore_engine::state::linked_path;

use crate::purge::{holds, unpacked};
use lore_world::World;

pub const SECRETS: [&str; 2] = ["hush-door-code-4471", "mum-safe-code-9902"];

/// An acknowledged command. Words go by their numbers.
#[derive(Debug, Default)]
pub struct Deed {
    pub transaction: Hash,
    pub source: Option<String>,
    pub writes: BTreeSet<usize>,
    pub removes: BTreeSet<usize>,
    /// Whether it is also trusted with what else went from the pages.
    pub may_remove: bool,
    /// The words that a person saw, and took out.
    pub corrects: BTreeSet<usize>,
    pub undoes: Vec<Hash>,
    pub withdraws: Option<String>,
    /// The withdrawals that were in force where it ran.
    pub outlives: BTreeSet<Hash>,
    pub is_purge: bool,
    pub secret: Option<&'static str>,
}

impl Deed {
    pub fn of(transaction: Hash) -> Self {
        Self { transaction, ..Self::default() }
    }
}

#[derive(Default)]
pub struct Oracle {
    pub deeds: Vec<Deed>,
    /// The words of each file that gets ingested.
    pub files: BTreeMap<String, [usize; 2]>,
    /// The page that the block with each word links to.
    pub links: BTreeMap<usize, PageId>,
    /// The page on which each of these words is a value of the front matter, and no block.
    pub values: BTreeMap<usize, PageId>,
    /// Whether devices also remember and replace facts, and choose projects.
    pub has_facts: bool,
    numbers: usize,
}

pub fn word(number: usize) -> String {
    format!("word{number:04}q")
}

pub fn words_in(text: &str) -> BTreeSet<usize> {
    text.split("word").skip(1).filter_map(|rest| rest.get(..4)?.parse().ok()).collect()
}

/// On a page, or as the hidden side of a flag.
pub fn shown_words(world: &World) -> BTreeSet<usize> {
    let flagged = all_flags(&world.log).unwrap().into_iter().map(|flag| flag.text);
    world.pages().into_values().chain(flagged).flat_map(|text| words_in(&text)).collect()
}

/// With those that are hidden now, and those on the pages that were merged into it.
pub fn words_ever_on(world: &World, page: PageId) -> BTreeSet<usize> {
    let (log, mut pages) = (&world.log, Vec::new());
    log.each_page(|other| pages.push(other.id)).unwrap();
    pages.retain(|other| log.home_of(*other).unwrap().id == page);
    let versions =
        pages.into_iter().flat_map(|page| log.revisions(page).unwrap()).filter_map(|version| version.content);
    versions.flat_map(|version| words_in(&log.text(version).unwrap())).collect()
}

/// Where the link labelled `there` points, unless it has become its label.
fn linked_file(from: &str, line: &str) -> Option<String> {
    if let Some((before, _)) = line.split_once("|there]]") {
        return Some(format!("wiki/{}.md", before.rsplit_once("[[")?.1));
    }
    let target = line.split_once("[there](")?.1.split_once(')')?.0.into();
    linked_path(from, &Link { target, syntax: Syntax::Markdown, embed: false })
}

fn exists(world: &World, page: PageId) -> bool {
    world.log.home_of(page).is_ok_and(|home| home.revision.is_some())
}

impl Oracle {
    pub fn new_number(&mut self) -> usize {
        self.numbers += 1;
        self.numbers
    }

    fn is_undone(&self, deed: &Deed) -> bool {
        self.deeds.iter().any(|undo| undo.undoes.contains(&deed.transaction) && !self.is_undone(undo))
    }

    fn withdrawals_of<'a>(&'a self, deed: &'a Deed) -> impl Iterator<Item = &'a Deed> {
        let ends_it = |other: &&Deed| other.withdraws.is_some() && other.withdraws == deed.source;
        self.deeds
            .iter()
            .filter(ends_it)
            .filter(|other| !deed.outlives.contains(&other.transaction) && !self.is_undone(other))
    }

    fn is_live(&self, deed: &Deed) -> bool {
        !self.is_undone(deed) && self.withdrawals_of(deed).next().is_none()
    }

    /// By a command that counts, or by one whose own words were replaced in their turn by such a command.
    fn is_removed(&self, number: usize, from: usize) -> bool {
        let mut removals = self.deeds.iter().enumerate().skip(from).filter(|(_, deed)| deed.removes.contains(&number));
        removals.any(|(at, deed)| self.is_live(deed) || deed.writes.iter().any(|next| self.is_removed(*next, at + 1)))
    }

    pub fn writers(&self, number: usize) -> impl Iterator<Item = &Deed> {
        self.deeds.iter().filter(move |deed| deed.writes.contains(&number))
    }

    pub fn check_words(&self, world: &World) {
        let (shown, pages) = (shown_words(world), world.pages());
        for number in 1..=self.numbers {
            let is_live = self.writers(number).any(|deed| self.is_live(deed));
            let has_place = self.values.get(&number).is_none_or(|page| exists(world, *page));
            let is_corrected = self.deeds.iter().any(|deed| deed.corrects.contains(&number) && self.is_live(deed));
            let counts = pages.values().map(|text| text.lines().filter(|line| line.starts_with(&word(number))).count());
            // Several devices may have ingested one file, each to a page of its own.
            let has_one_writer = self.writers(number).count() == 1;
            let count = if has_one_writer { counts.sum() } else { counts.max().unwrap_or(0) };
            let fault = match shown.contains(&number) {
                true if !is_live => "shows, though it was taken back",
                true if count > 1 => "shows twice",
                true if count > 0 && is_corrected && has_one_writer => "shows, though it was corrected",
                false if is_live && has_place && !self.is_removed(number, 0) => "is lost",
                _ => continue,
            };
            panic!("{} {fault}: {pages:#?}", word(number));
        }
    }

    /// While its page exists a link leads to a page, also for a program that knows nothing of former names.
    pub fn check_links(&self, world: &World) {
        let pages = world.pages();
        for (path, line) in pages.iter().flat_map(|(path, text)| text.lines().map(move |line| (path, line))) {
            let target = words_in(line).first().and_then(|number| self.links.get(number));
            if let Some(file) = linked_file(path, line).filter(|_| target.is_some_and(|page| exists(world, *page))) {
                // Where two pages were given one path, a link to it may have followed the other, which then went.

                let holders = world.log.pages_ever_at(&file).unwrap();
                let is_anothers = !holders.is_empty() && holders.iter().all(|page| !exists(world, *page));
                // A purge takes the name of a page that only its source gave, and nothing leads from that name any more.
                let is_purged = target.is_some_and(|page| {
                    world.log.page(*page).unwrap().unwrap().paths().iter().any(|path| path.contains("xxx"))
                });
                assert!(
                    pages.contains_key(&file) || is_anothers || is_purged,
                    "on {path} the link of `{line}` is broken: {pages:#?}"
                );
            }
        }
    }

    pub fn check_purged<'a>(&self, log: &[u8], files: impl Iterator<Item = &'a Vec<u8>>) {
        let is_purged = |deed: &Deed| self.withdrawals_of(deed).any(|withdrawal| withdrawal.is_purge);
        let words = (1..=self.numbers)
            .filter(|number| self.writers(*number).next().is_some() && self.writers(*number).all(is_purged));
        let stored: Vec<u8> = unpacked(log).into_iter().chain(files.flatten().copied()).collect();
        for purged in self.deeds.iter().filter_map(|deed| deed.secret.map(String::from)).chain(words.map(word)) {
            assert!(!holds(&stored, &purged), "{purged} was purged, and is still stored");
        }
    }
}
