//! Chooses among all that the sources could give, so that each page is short, varied and more than its definition.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use lore_engine::text::{is_a_near_repeat, words};

use super::Notes;
use super::mentions::Group;
use super::plan::{Gift, Offer, PlannedSubject};

/// What one ingest may add to one page.
const MAX_DEFINITIONS: usize = 2;
const MAX_MENTIONS: usize = 10;
const MAX_PASSING_MENTIONS: usize = 4;
const MAX_TAGGED_SOURCES: usize = 30;
/// How many sentences one source gives a page before the others have had their turn, and in all.
const FIRST_TURN: usize = 2;
const MAX_OF_ONE_SOURCE: usize = 5;
/// From this many files on, a mere mention is too little to add to a definition.
const MANY_FILES: usize = 12;
const MAX_PAGES_OF_ONE_SOURCE: usize = 200;

/// The gifts of each source. One that is not to be stored gives only to a page that the others make possible.
pub(super) fn allot(subjects: &[PlannedSubject], offers: Vec<Offer>, sources: &[(&Notes, bool)]) -> Vec<Vec<Gift>> {
    let mut by_subject: BTreeMap<usize, Vec<Offer>> = BTreeMap::new();
    let counts = |offer: &Offer| sources[offer.source].1 || subjects[offer.gift.subject].is_new;
    for offer in offers.into_iter().filter(|offer| subjects[offer.gift.subject].is_kept && counts(offer)) {
        by_subject.entry(offer.gift.subject).or_default().push(offer);
    }
    let mut gifts: Vec<Vec<Gift>> = sources.iter().map(|_| Vec::new()).collect();
    let mut pages = vec![0; sources.len()];
    for (subject, mut offers) in by_subject {
        offers.retain(|offer| pages[offer.source] < MAX_PAGES_OF_ONE_SOURCE);
        let chosen = choose(&subjects[subject], offers, sources);
        let is_news = chosen.iter().any(|offer| sources[offer.source].1);
        if is_news && is_worth_a_page(&subjects[subject], &chosen, sources.len()) {
            BTreeSet::from_iter(chosen.iter().map(|offer| offer.source)).into_iter().for_each(|at| pages[at] += 1);
            chosen.into_iter().for_each(|offer| gifts[offer.source].push(offer.gift));
        }
    }
    gifts
}

fn choose(subject: &PlannedSubject, mut offers: Vec<Offer>, sources: &[(&Notes, bool)]) -> Vec<Offer> {
    offers.retain(|offer| subject.gathers || offer.gift.group == Group::Opening);
    offers.sort_by_key(|offer| Reverse(offer.worth));
    let (mut chosen, mut said) = (Vec::<Offer>::new(), Vec::new());
    for most_of_one in [FIRST_TURN, MAX_OF_ONE_SOURCE] {
        for mut offer in std::mem::take(&mut offers) {
            let count = |group: Group| chosen.iter().filter(|other| other.gift.group == group).count();
            let openings = if subject.is_topic { 1 } else { MAX_DEFINITIONS };
            if offer.gift.group == Group::Opening && count(Group::Opening) == openings {
                offer.gift.group = Group::About;
            }
            let mentions = chosen.len() - count(Group::Opening) - count(Group::Tagged);
            let has_room = match offer.gift.group {
                Group::Opening => true,
                Group::Tagged => count(Group::Tagged) < MAX_TAGGED_SOURCES,
                Group::Elsewhere => mentions < MAX_MENTIONS && count(Group::Elsewhere) < MAX_PASSING_MENTIONS,
                Group::About | Group::Rule => mentions < MAX_MENTIONS,
            };
            if !has_room {
                continue;
            }
            if chosen.iter().filter(|other| other.source == offer.source).count() >= most_of_one {
                offers.push(offer);
                continue;
            }
            let own = words(&sources[offer.source].0.statements[offer.gift.statement].words);
            if !said.iter().any(|other| is_a_near_repeat(&own, other)) {
                said.push(own);
                chosen.push(offer);
            }
        }
    }
    chosen
}

/// A new entity needs its definition and one more passage. A topic, which nothing defines, needs several sources.
fn is_worth_a_page(subject: &PlannedSubject, chosen: &[Offer], files: usize) -> bool {
    let count = |group: Group| chosen.iter().filter(|offer| offer.gift.group == group).count();
    let sources = BTreeSet::from_iter(chosen.iter().map(|offer| offer.source)).len();
    match (subject.is_new, subject.is_topic) {
        (false, _) => true,
        (_, false) if files < MANY_FILES || subject.is_stipulated => count(Group::Opening) > 0 && chosen.len() > 1,
        (_, false) => {
            let says_more = chosen.len() > 2 && chosen.len() - count(Group::Elsewhere) > 1;
            count(Group::Opening) > 0 && (says_more || chosen.len() > 3)
        }
        (_, true) => count(Group::Tagged) > 1 || (count(Group::Opening) > 0 && sources > 1 && chosen.len() > 3),
    }
}
