//! Knows a text again after small changes: most of its sentences are the same.

use std::collections::{HashMap, HashSet};

use lore_projections::search::sentence_ends;

/// A sentence that more of the texts have is from a template, and tells nothing.
const MAX_HOLDERS: usize = 16;
const LEAST_PERCENT: usize = 50;

fn sentences(text: &str) -> HashSet<&str> {
    let mut start = 0;
    let all = sentence_ends(text).into_iter().flat_map(|end| text[std::mem::replace(&mut start, end)..end].lines());
    all.map(str::trim).filter(|sentence| !sentence.is_empty()).collect()
}

fn bytes(sentences: &HashSet<&str>) -> usize {
    sentences.iter().map(|sentence| sentence.len()).sum()
}

/// Some texts, by their sentences.
#[derive(Default)]
pub(super) struct Texts<'a> {
    holders: HashMap<&'a str, Vec<usize>>,
    sizes: Vec<usize>,
}

impl<'a> Texts<'a> {
    pub(super) fn of(texts: impl IntoIterator<Item = &'a str>) -> Self {
        let mut all = Self::default();
        for (number, own) in texts.into_iter().map(sentences).enumerate() {
            all.sizes.push(bytes(&own));
            own.into_iter().for_each(|sentence| all.holders.entry(sentence).or_default().push(number));
        }
        all
    }

    /// Each that is like `text`: the percentage that they share, and its number.
    pub(super) fn like(&self, text: &str) -> Vec<(usize, usize)> {
        let (own, mut shared) = (sentences(text), HashMap::<usize, usize>::new());
        for sentence in &own {
            let holders = self.holders.get(sentence).filter(|holders| holders.len() <= MAX_HOLDERS);
            holders.into_iter().flatten().for_each(|number| *shared.entry(*number).or_default() += sentence.len());
        }
        let shares =
            shared.into_iter().map(|(number, shared)| (100 * shared / self.sizes[number].max(bytes(&own)), number));
        shares.filter(|(percent, _)| *percent > LEAST_PERCENT).collect()
    }
}

/// For each of `count` new texts, the old one that it was. `pairs` are a likeness, a new one and an old one.
pub(super) fn best_pairs<T: Clone + Ord + std::hash::Hash>(
    count: usize,
    mut pairs: Vec<(usize, usize, T)>,
) -> Vec<Option<T>> {
    pairs.sort_by(|(a, a_new, a_old), (b, b_new, b_old)| b.cmp(a).then((a_new, a_old).cmp(&(b_new, b_old))));
    let (mut found, mut taken) = (vec![None; count], HashSet::new());
    for (_, new, old) in pairs {
        if found[new].is_none() && taken.insert(old.clone()) {
            found[new] = Some(old);
        }
    }
    found
}
