//! Decides, over all the sources of an ingest, which names get a page and what each source adds to which.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use lore_engine::Result;
use lore_engine::state::Subject as Known;
use lore_engine::text::names::likeness;
use lore_engine::text::{Glossary, Term, is_cjk};

use super::definitions::SURE;
use super::statements::SourceStatement;
use super::{Notes, naming};

/// What one ingest may add to one page, so that the page of a common name stays readable.
const MAX_DEFINITIONS: usize = 2;
const MAX_MENTIONS: usize = 12;
const MAX_TOPIC_SOURCES: usize = 30;
/// A source adds mentions until it has touched this many shared pages.
const PAGES_FOR_MENTIONS: usize = 14;
const MAX_PAGES: usize = 120;
/// In an ingest of this many files, a name that one alone uses is no topic.
const MANY_FILES: usize = 12;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum SubjectRole {
    Defines,
    /// The source, or a section of it, is about the subject.
    Covers,
    Mentions,
}

/// One quote of one source for one page.
pub(crate) struct Gift {
    pub(super) subject: usize,
    pub(super) role: SubjectRole,
    pub(super) statement: usize,
    pub(super) aliases: Vec<String>,
}

pub(super) struct PlannedSubject {
    pub term: Term,
    pub is_topic: bool,
    pub is_new: bool,
    /// Whether it has a page, or is to get one.
    is_kept: bool,
    gathers: bool,
    /// How many of the sources mention it.
    users: usize,
}

pub(crate) struct SubjectPlan {
    pub(super) subjects: Vec<PlannedSubject>,
    /// The names that have a page, or will have.
    pub glossary: Glossary,
    /// For each source.
    pub gifts: Vec<Vec<Gift>>,
}

/// A gift that a source could make. The greater its worth, the sooner it is taken.
struct Offer {
    source: usize,
    worth: u32,
    gift: Gift,
}

#[derive(Default)]
struct SubjectPlanner {
    subjects: Vec<PlannedSubject>,
    by_likeness: HashMap<String, usize>,
    /// Every name, with its subject.
    terms: Vec<(Term, usize)>,
    offers: Vec<Offer>,
}

/// Each source comes with whether it is to be stored. The others only show which names are in wide use.
pub(crate) fn plan(sources: &[(&Notes, bool)], known: Vec<Known>) -> Result<SubjectPlan> {
    let mut planner = SubjectPlanner::default();
    for known in known {
        let (gathers, is_topic, mut terms) = (known.gathers, known.is_topic, known.terms());
        let Some(index) = terms.next().map(|title| planner.subject(&title, is_topic)) else { continue };
        let subject = &mut planner.subjects[index];
        (subject.is_new, subject.is_kept, subject.gathers) = (false, true, gathers);
        terms.for_each(|alias| planner.name(alias, index));
    }
    planner.offer_definitions(sources);
    let themes = planner.offer_topics(sources);
    planner.offer_mentions(sources)?;
    planner.keep_those_in_use(sources.len(), themes);
    let gifts = planner.allot(sources);
    let given: HashSet<usize> = gifts.iter().flatten().map(|gift| gift.subject).collect();
    let SubjectPlanner { subjects, mut terms, .. } = planner;
    terms.retain(|(_, subject)| !subjects[*subject].is_new || given.contains(subject));
    Ok(SubjectPlan { subjects, glossary: Glossary::new(terms.into_iter().map(|(term, _)| term).collect())?, gifts })
}

impl SubjectPlan {
    /// How widely the things that a source defines are mentioned. Storing it first saves linking to them later.
    pub(crate) fn reach(&self, source: usize) -> usize {
        let defined = self.gifts[source]
            .iter()
            .filter(|gift| gift.role != SubjectRole::Mentions)
            .map(|gift| &self.subjects[gift.subject]);
        defined
            .filter(|subject| subject.is_new && !subject.term.is_identifier)
            .map(|subject| subject.users)
            .max()
            .unwrap_or(0)
    }
}

impl SubjectPlanner {
    fn subject(&mut self, term: &Term, is_topic: bool) -> usize {
        self.by_likeness.get(&likeness(&term.name)).copied().unwrap_or_else(|| {
            self.subjects.push(PlannedSubject {
                term: term.clone(),
                is_topic,
                is_new: true,
                is_kept: false,
                gathers: true,
                users: 0,
            });
            self.name(term.clone(), self.subjects.len() - 1);
            self.subjects.len() - 1
        })
    }

    fn name(&mut self, term: Term, subject: usize) {
        if *self.by_likeness.entry(likeness(&term.name)).or_insert(subject) == subject {
            self.terms.push((term, subject));
        }
    }

    fn offer(&mut self, source: usize, worth: u32, subject: usize, role: SubjectRole, statement: usize) {
        self.offers.push(Offer { source, worth, gift: Gift { subject, role, statement, aliases: Vec::new() } });
    }

    fn offer_definitions(&mut self, sources: &[(&Notes, bool)]) {
        let stored = sources.iter().enumerate().filter(|(_, (_, is_stored))| *is_stored);
        let mut all: Vec<_> = stored
            .flat_map(|(source, (notes, _))| notes.definitions.iter().map(move |one| (source, *notes, one)))
            .collect();
        // The best names the page. One with two names goes first, so that the other is known when it comes alone.
        all.sort_by_key(|(.., one)| (one.trust < SURE, one.aliases.is_empty(), Reverse(one.trust)));
        for (source, notes, definition) in all {
            let key = likeness(&definition.term.name);
            let is_sure = definition.trust >= SURE;
            let of_file = notes.aliases.iter().filter(|_| key == notes.headings[0]);
            let mut aliases: Vec<String> =
                definition.aliases.iter().chain(of_file).filter(|_| is_sure).cloned().collect();
            let by_alias = aliases
                .iter()
                .find_map(|alias| self.by_likeness.get(&likeness(alias)).copied())
                .filter(|_| !self.by_likeness.contains_key(&key));
            aliases.extend(by_alias.map(|_| definition.term.name.clone()));
            let subject = by_alias.unwrap_or_else(|| self.subject(&definition.term, false));
            // The command `table` is not a table.
            if self.subjects[subject].term.is_identifier != definition.term.is_identifier
                && self.subjects[subject].is_kept
            {
                continue;
            }
            aliases.iter().for_each(|alias| {
                self.name(Term { name: alias.clone(), is_identifier: definition.term.is_identifier }, subject)
            });
            self.subjects[subject].is_kept |= is_sure;
            let role = if is_sure { SubjectRole::Defines } else { SubjectRole::Mentions };
            self.offers.push(Offer {
                source,
                worth: 100 + definition.trust + 4 * u32::from(key == likeness(&self.subjects[subject].term.name)),
                gift: Gift { subject, role, statement: definition.statement, aliases },
            });
        }
    }

    /// Returns, for each subject, how many sources have it as a tag, as their title and as a heading.
    fn offer_topics(&mut self, sources: &[(&Notes, bool)]) -> HashMap<usize, [usize; 3]> {
        let mut counts: HashMap<usize, [usize; 3]> = HashMap::new();
        for (source, (notes, _)) in sources.iter().enumerate() {
            let tags = notes.tags.iter().map(|tag| (tag, 0, None));
            let themes = notes.themes.iter().map(|(term, section)| {
                (term, 1 + usize::from(*section > 0), Some(*section).filter(|section| *section > 0))
            });
            let mut seen = HashSet::new();
            for (term, sort, section) in tags.chain(themes) {
                let subject = self.subject(term, true);
                if self.subjects[subject].term.is_identifier && self.subjects[subject].is_kept || !seen.insert(subject)
                {
                    continue;
                }
                counts.entry(subject).or_default()[sort] += 1;
                let mut within = notes
                    .statements
                    .iter()
                    .enumerate()
                    .filter(|(_, one)| section.is_none_or(|section| one.section == section));
                let lead =
                    within.clone().take(6).find(|(_, one)| stands_alone(one)).or(within.next().filter(|_| sort == 0));
                lead.into_iter().for_each(|(statement, _)| {
                    self.offer(source, [50, 60, 40][sort], subject, SubjectRole::Covers, statement)
                });
            }
        }
        counts
    }

    fn offer_mentions(&mut self, sources: &[(&Notes, bool)]) -> Result<()> {
        let glossary = Glossary::new(self.terms.iter().map(|(term, _)| term.clone()).collect())?;
        let mut found = Vec::new();
        for (source, (notes, _)) in sources.iter().enumerate() {
            let mut best: BTreeMap<usize, (u32, u32, usize)> = BTreeMap::new();
            for (index, statement) in notes.statements.iter().enumerate() {
                let outside_code = |at: usize| statement.words[..at].matches('`').count() % 2 == 0;
                for (span, term) in glossary.find(&statement.words) {
                    let (term, subject) = &self.terms[term];
                    if term.is_identifier
                        || outside_code(span.start)
                        || statement.words[..span.start].ends_with('`') && naming::looks_proper(&term.name)
                    {
                        let (count, fit, chosen) = best.entry(*subject).or_insert((0, 0, index));
                        let own = 4 * u32::from(stands_alone(statement))
                            + 2 * u32::from(span.start < 24)
                            + u32::from(statement.place < 2)
                            + u32::from(!statement.is_item);
                        *count += 1;
                        (*fit, *chosen) = if own > *fit { (own, index) } else { (*fit, *chosen) };
                    }
                }
            }
            best.keys().for_each(|subject| self.subjects[*subject].users += 1);
            found.extend(best.into_iter().map(|mention| (source, mention)));
        }
        for (source, (subject, (count, fit, statement))) in found {
            let rarity = (sources.len() / self.subjects[subject].users).max(1).ilog2().min(6);
            // In a large ingest there is better to quote than a fragment.
            if fit >= 4 || sources.len() < MANY_FILES {
                self.offer(
                    source,
                    3 * count.ilog2().min(4) + 2 * rarity + fit,
                    subject,
                    SubjectRole::Mentions,
                    statement,
                );
            }
        }
        Ok(())
    }

    /// A tag, a title or a heading is a topic if other sources share it, and is no part of a template.
    fn keep_those_in_use(&mut self, files: usize, themes: HashMap<usize, [usize; 3]>) {
        let least = if files < MANY_FILES { 1 } else { 2 };
        for (index, [tags, titles, headings]) in themes {
            let subject = &mut self.subjects[index];
            let is_phrase =
                subject.term.name.contains(' ') || subject.term.name.chars().filter(|c| is_cjk(*c)).count() >= 3;
            let is_template = headings > 3 && headings * 2 > subject.users;
            let is_topic = tags >= least
                || (titles > 0 && subject.users > least)
                || (is_phrase && !is_template && subject.users > least + 1);
            if is_topic && !subject.is_kept && !subject.term.is_identifier {
                (subject.is_kept, subject.is_topic) = (true, true);
            }
            if is_template && tags + titles == 0 {
                self.offers.retain(|offer| offer.gift.subject != index || offer.gift.role != SubjectRole::Covers);
            }
        }
    }

    fn allot(&mut self, sources: &[(&Notes, bool)]) -> Vec<Vec<Gift>> {
        let mut gifts: Vec<Vec<Gift>> = sources.iter().map(|_| Vec::new()).collect();
        let (mut counts, mut quoted, mut begun) =
            (HashMap::<(usize, SubjectRole), usize>::new(), HashSet::new(), HashSet::new());
        self.offers.sort_by_key(|offer| (offer.gift.role, Reverse(offer.worth)));
        for Offer { source, mut gift, .. } in std::mem::take(&mut self.offers) {
            let (subject, (notes, is_stored), given) =
                (&self.subjects[gift.subject], sources[source], &mut gifts[source]);
            if gift.role == SubjectRole::Defines && counts.get(&(gift.subject, gift.role)) == Some(&MAX_DEFINITIONS) {
                gift.role = SubjectRole::Mentions;
            }
            let (most, most_pages) = match gift.role {
                SubjectRole::Defines => (MAX_DEFINITIONS, MAX_PAGES),
                SubjectRole::Covers => (MAX_TOPIC_SOURCES, MAX_PAGES),
                SubjectRole::Mentions => (MAX_MENTIONS, PAGES_FOR_MENTIONS),
            };
            let count = counts.entry((gift.subject, gift.role)).or_default();
            // A new page opens with what it is about, so a mention alone makes none.
            let is_open = match gift.role {
                SubjectRole::Defines => true,
                SubjectRole::Covers => {
                    subject.gathers && (subject.is_topic || !subject.is_new || begun.contains(&gift.subject))
                }
                SubjectRole::Mentions => subject.gathers && (!subject.is_new || begun.contains(&gift.subject)),
            };
            let has_room = *count < most
                && given.len() < most_pages
                && given.iter().all(|other| other.subject != gift.subject || gift.role == SubjectRole::Defines);
            if is_stored
                && subject.is_kept
                && is_open
                && has_room
                && quoted.insert((gift.subject, &notes.statements[gift.statement].words))
            {
                *count += 1;
                begun.insert(gift.subject);
                given.push(gift);
            }
        }
        gifts
    }
}

/// Whether it is a whole sentence that makes sense away from the one before it.
fn stands_alone(statement: &SourceStatement) -> bool {
    const BACKWARD: [&str; 24] = [
        "This ",
        "These ",
        "That ",
        "Those ",
        "It ",
        "It's ",
        "They ",
        "Here",
        "For example",
        "However",
        "But ",
        "And ",
        "So ",
        "Also",
        "Then ",
        "Now",
        "Instead",
        "Let's",
        "这",
        "它",
        "例如",
        "但",
        "因此",
        "然后",
    ];
    let words = &statement.words;
    (words.ends_with(['.', '。', '!']) || (statement.is_item && !words.ends_with([':', '：'])))
        && words.len() >= 30
        && !words.starts_with(|c: char| c.is_ascii_lowercase())
        && !BACKWARD.iter().any(|start| words.starts_with(start))
        && ![" above", " below", "the following"].iter().any(|pointer| words.contains(pointer))
}
