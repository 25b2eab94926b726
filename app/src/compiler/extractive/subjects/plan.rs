//! Decides, over all the sources of an ingest, which names get a page and what each source adds to which.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use lore_engine::state::Subject as Known;
use lore_engine::text::names::likeness;
use lore_engine::text::ordinary::{COMMON, rate};
use lore_engine::text::{Glossary, Term, is_capitalised};

use super::mentions::{self, Group, stands_alone};
use super::usage::Usage;
use super::{Notes, allot, naming};

/// A definition is worth more than any mention, and a section's first sentence less than any definition.
const DEFINITION_WORTH: u32 = 100;
const OPENING_WORTH: u32 = 60;
const TAG_WORTH: u32 = 50;
/// How many of one source's mentions of a name are weighed against those of other sources.
const OFFERS_OF_ONE_SOURCE: usize = 8;
/// How far into its section the sentence may stand that opens a topic.
const OPENING_SENTENCES: usize = 3;

/// One quote of one source for one page.
pub(crate) struct Gift {
    pub(super) subject: usize,
    pub(super) group: Group,
    pub(super) statement: usize,
    pub(super) aliases: Vec<String>,
}

pub(super) struct PlannedSubject {
    pub term: Term,
    pub is_topic: bool,
    pub is_new: bool,
    /// Whether it has a page, or may get one.
    pub is_kept: bool,
    pub gathers: bool,
    /// A law, a contract or a glossary gives it a meaning, which makes it a term however common its words are.
    pub is_stipulated: bool,
    /// If there are any, other sources mean it only where a capital shows that they do.
    private_to: HashSet<usize>,
    usage: Usage,
}

pub(crate) struct SubjectPlan {
    pub(super) subjects: Vec<PlannedSubject>,
    /// The names that have a page, or will have.
    pub glossary: Glossary,
    /// For each source.
    pub gifts: Vec<Vec<Gift>>,
}

/// A gift that a source could make. The greater its worth, the sooner it is taken.
pub(super) struct Offer {
    pub source: usize,
    pub worth: u32,
    pub gift: Gift,
}

#[derive(Default)]
struct SubjectPlanner {
    subjects: Vec<PlannedSubject>,
    by_likeness: HashMap<String, usize>,
    /// Every name, with its subject.
    terms: Vec<(Term, usize)>,
    offers: Vec<Offer>,
}

/// Each source comes with whether it is to be stored. One that the wiki has already is stored again if it has gifts.
pub(crate) fn plan(sources: &[(&Notes, bool)], known: Vec<Known>) -> SubjectPlan {
    let first = plan_once(sources, known.clone());
    let joined: Vec<_> =
        sources.iter().zip(&first.gifts).map(|((notes, is), gifts)| (*notes, *is || !gifts.is_empty())).collect();
    if joined.iter().zip(sources).all(|(now, before)| now.1 == before.1) {
        return first;
    }
    // Storing a source again replaces all that it gave, so it needs its gifts to older pages too.
    let mut second = plan_once(&joined, known);
    second.gifts.iter_mut().zip(joined).filter(|(_, (_, is_stored))| !is_stored).for_each(|(gifts, _)| gifts.clear());
    second
}

fn plan_once(sources: &[(&Notes, bool)], known: Vec<Known>) -> SubjectPlan {
    let mut planner = SubjectPlanner::default();
    for known in known {
        let (gathers, is_topic, mut terms) = (known.gathers, known.is_topic, known.terms());
        let Some(index) = terms.next().map(|title| planner.subject(&title, is_topic)) else { continue };
        let subject = &mut planner.subjects[index];
        (subject.is_new, subject.is_kept, subject.gathers) = (false, true, gathers);
        terms.for_each(|alias| planner.name(alias, index));
    }
    planner.offer_definitions(sources);
    planner.offer_topics(sources);
    planner.offer_mentions(sources);
    let words = sources.iter().map(|(notes, _)| notes.words).sum();
    for subject in planner.subjects.iter_mut().filter(|subject| subject.is_new && !subject.is_stipulated) {
        subject.is_kept &= subject.usage.shows_a_term(&subject.term, words);
    }
    let gifts = allot::allot(&planner.subjects, std::mem::take(&mut planner.offers), sources);
    let given: HashSet<usize> = gifts.iter().flatten().map(|gift| gift.subject).collect();
    let SubjectPlanner { subjects, mut terms, .. } = planner;
    terms.retain(|(_, subject)| !subjects[*subject].is_new || given.contains(subject));
    SubjectPlan { subjects, glossary: Glossary::new(terms.into_iter().map(|(term, _)| term).collect()), gifts }
}

impl SubjectPlan {
    /// How widely the things that a source defines are mentioned. Storing it first saves linking to them later.
    pub(crate) fn reach(&self, source: usize) -> usize {
        let defined = self.gifts[source]
            .iter()
            .filter(|gift| matches!(gift.group, Group::Opening | Group::Tagged))
            .map(|gift| &self.subjects[gift.subject]);
        defined
            .filter(|subject| subject.is_new && !subject.term.is_identifier)
            .map(|subject| subject.usage.sources)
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
                is_stipulated: false,
                private_to: HashSet::new(),
                usage: Usage::default(),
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

    fn offer(&mut self, source: usize, worth: u32, subject: usize, group: Group, statement: usize) {
        self.offers.push(Offer { source, worth, gift: Gift { subject, group, statement, aliases: Vec::new() } });
    }

    fn offer_definitions(&mut self, sources: &[(&Notes, bool)]) {
        let mut all = Vec::new();
        for (source, (notes, _)) in sources.iter().enumerate() {
            all.extend(notes.definitions.iter().map(|one| (source, *notes, one)));
        }
        // The best names the page. One with two names goes first, so that the other is known when it comes alone.
        all.sort_by_key(|(.., one)| (one.aliases.is_empty(), Reverse(one.trust)));
        for (source, notes, definition) in all {
            let key = likeness(&definition.term.name);
            let of_file = notes.aliases.iter().filter(|_| key == notes.headings[0]);
            let mut aliases: Vec<String> = definition.aliases.iter().chain(of_file).cloned().collect();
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
            self.subjects[subject].is_kept = true;
            self.subjects[subject].is_stipulated |= definition.is_stipulated;
            self.subjects[subject].private_to.extend(definition.is_private.then_some(source));
            let has_its_name = key == likeness(&self.subjects[subject].term.name);
            self.offers.push(Offer {
                source,
                worth: DEFINITION_WORTH + definition.trust + 4 * u32::from(has_its_name),
                gift: Gift { subject, group: Group::Opening, statement: definition.statement, aliases },
            });
        }
    }

    /// A tag, a title or a heading may be a topic, unless something defines it.
    fn offer_topics(&mut self, sources: &[(&Notes, bool)]) {
        for (source, (notes, _)) in sources.iter().enumerate() {
            let tags = notes.tags.iter().map(|tag| (tag, true));
            for (term, is_tag) in tags.chain(notes.themes.iter().map(|theme| (theme, false))) {
                let subject = self.subject(term, true);
                if self.subjects[subject].term.is_identifier {
                    continue;
                }
                self.subjects[subject].is_kept = true;
                self.subjects[subject].usage.is_a_tag |= is_tag;
                let lead = notes.statements.iter().take(6).position(stands_alone).unwrap_or(0);
                if is_tag && !notes.statements.is_empty() {
                    self.offer(source, TAG_WORTH, subject, Group::Tagged, lead);
                }
            }
        }
    }

    fn offer_mentions(&mut self, sources: &[(&Notes, bool)]) {
        let glossary = Glossary::new(self.terms.iter().map(|(term, _)| term.clone()).collect());
        let keys: Vec<String> = self.subjects.iter().map(|subject| likeness(&subject.term.name)).collect();
        let mentions = lore_projections::on_all_cores(sources, 16, |(notes, _)| {
            Vec::from_iter(notes.statements.iter().map(|statement| glossary.find(&statement.words)))
        });
        for (source, ((notes, _), mentions)) in sources.iter().zip(mentions).enumerate() {
            let mut found: BTreeMap<usize, Vec<(u32, Group, usize)>> = BTreeMap::new();
            for (index, (statement, mentions)) in notes.statements.iter().zip(mentions).enumerate() {
                let (words, mut is_whole) = (&statement.words, None);
                for (span, term) in mentions {
                    let (term, at) = &self.terms[term];
                    let is_code = words[..span.start].matches('`').count() % 2 == 1;
                    let is_a_name = words[..span.start].ends_with('`') && naming::looks_proper(&term.name);
                    let private_to = &self.subjects[*at].private_to;
                    let is_anothers =
                        !(private_to.is_empty() || private_to.contains(&source) || is_capitalised(words, &span));
                    if is_anothers || (is_code && !term.is_identifier && !is_a_name) {
                        continue;
                    }
                    let (subject, of_subject) = (&mut self.subjects[*at], found.entry(*at).or_default());
                    subject.usage.uses += 1;
                    subject.usage.capitalised += usize::from(is_capitalised(words, &span));
                    subject.usage.lower_case += usize::from(words[span.clone()].starts_with(char::is_lowercase));
                    let is_again = of_subject.last().is_some_and(|(.., last)| *last == index);
                    if is_again || !*is_whole.get_or_insert_with(|| stands_alone(statement)) {
                        continue;
                    }
                    let is_in_its_section = notes.headings[statement.section] == keys[*at];
                    let (worth, group) = mentions::judge(statement, &span, is_in_its_section);
                    // Under a mere heading, a common word may mean something else than it does in other sources.
                    let says_what_it_is = match statement.section {
                        0 => group == Group::About || statement.place == 0,
                        _ => group == Group::About && rate(&term.name) < COMMON,
                    };
                    let may_open = subject.is_topic && is_in_its_section && statement.place < OPENING_SENTENCES;
                    of_subject.push(match may_open && says_what_it_is {
                        true => (OPENING_WORTH + worth + 8 * u32::from(statement.section == 0), Group::Opening, index),
                        false => (worth, group, index),
                    });
                }
            }
            for (subject, mut mentions) in found {
                self.subjects[subject].usage.sources += 1;
                mentions.sort_by_key(|(worth, ..)| Reverse(*worth));
                for (worth, group, statement) in mentions.into_iter().take(OFFERS_OF_ONE_SOURCE) {
                    self.offer(source, worth, subject, group, statement);
                }
            }
        }
    }
}
