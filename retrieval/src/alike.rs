//! Finds, for each of many short texts, the others that speak of the same thing. Its cost is in line with their number.

use std::collections::{BTreeSet, HashMap};

use lore_projections::search::words::{Language, Stems, WordKind, split};

use crate::query::importance;

/// A text is compared with those that share one of this many of its rarest terms.
const RAREST_TERMS: usize = 5;
/// Of the texts that share a term, only this many on either side of it, so that a common term costs no more.
const REACH: usize = 8;
const MIN_SHARED_TERMS: usize = 2;
const MAX_ALIKE: usize = 3;

fn terms_with(stems: &mut Stems, text: &str) -> BTreeSet<String> {
    let (language, mut telling) = (Language::of(text), BTreeSet::new());
    split(text, &mut |word, kind| {
        if matches!(kind, WordKind::Plain | WordKind::Pair) && importance(word, kind, language) > 0.0 {
            stems.of_word(word, kind, Language::English, &mut |term| _ = telling.insert(term.to_owned()));
        }
    });
    telling
}

pub(crate) fn telling_terms(text: &str) -> BTreeSet<String> {
    terms_with(&mut Stems::default(), text)
}

/// Whether half of the shorter text's terms are in the other, and make a fair part of that too.
pub(crate) fn share_a_subject(a: &BTreeSet<String>, b: &BTreeSet<String>) -> bool {
    let shared = a.intersection(b).count();
    shared > 0 && 2 * shared >= a.len().min(b.len()) && 4 * shared >= a.len().max(b.len())
}

/// For each text, the most alike of those that `may_pair` allows, each with a cosine from 0 to 1.
pub fn most_alike(
    texts: impl Iterator<Item = String>,
    may_pair: impl Fn(usize, usize) -> bool,
) -> Vec<Vec<(usize, f64)>> {
    let (mut stems, mut ids) = (Stems::default(), HashMap::new());
    let (mut terms_of, mut holders) = (Vec::<Vec<usize>>::new(), Vec::<Vec<usize>>::new());
    for (text_number, text) in texts.enumerate() {
        let mut terms = Vec::new();
        for term in terms_with(&mut stems, &text) {
            let id = *ids.entry(term).or_insert(holders.len());
            holders.resize_with(holders.len().max(id + 1), Vec::new);
            holders[id].push(text_number);
            terms.push(id);
        }
        terms.sort_unstable();
        terms_of.push(terms);
    }
    let weights: Vec<f64> = holders.iter().map(|all| (1.0 + terms_of.len() as f64 / all.len() as f64).ln()).collect();
    let totals: Vec<f64> = terms_of.iter().map(|terms| terms.iter().map(|term| weights[*term]).sum()).collect();

    let alike = |(text, terms): (usize, &Vec<usize>)| {
        let mut rarest: Vec<&Vec<usize>> = terms.iter().map(|term| &holders[*term]).collect();
        rarest.sort_by_key(|all| all.len());
        let near = rarest.into_iter().filter(|all| all.len() > 1).take(RAREST_TERMS).flat_map(|all| {
            let at = all.partition_point(|other| *other < text);
            &all[at.saturating_sub(REACH)..all.len().min(at + REACH + 1)]
        });
        let others: BTreeSet<usize> = near.copied().filter(|other| *other != text && may_pair(text, *other)).collect();
        let cosine = |other: usize| {
            let shared = terms.iter().filter(|term| terms_of[other].binary_search(term).is_ok());
            let (count, weight) = shared.fold((0, 0.0), |(count, weight), term| (count + 1, weight + weights[*term]));
            (count >= MIN_SHARED_TERMS).then(|| (other, weight / (totals[text] * totals[other]).sqrt()))
        };
        let mut found: Vec<(usize, f64)> = others.into_iter().filter_map(cosine).collect();
        found.sort_by(|(_, a), (_, b)| b.total_cmp(a));
        found.into_iter().take(MAX_ALIKE).collect()
    };
    terms_of.iter().enumerate().map(alike).collect()
}
