//! The languages in Latin letters that have stems of their own. A text's is known by its commonest words.

use std::sync::LazyLock;

use frostem::Algorithm;
use lore_engine::text::is_cjk;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

const WORDS_SAMPLED: usize = 120;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Language {
    #[default]
    English,
    German,
    French,
    Spanish,
    Italian,
    Portuguese,
    Dutch,
    Swedish,
    /// Its stems serve for Norwegian too.
    Danish,
    Polish,
}

/// In the order of the variants: each one's code, its stemmer, and the words too common to say what a text is about.
const TABLE: [(&str, Algorithm, &str); 10] = [
    (
        "en",
        Algorithm::English,
        "a about am an and any are as at be been being but by can could d did do does for from had has have he her him his \
        how i if in into is it its ll m may me might my of on or our re s shall she should so some t than that the their them then \
        there these they this those to us ve was we were what when where which who whom whose why will with would you your",
    ),
    (
        "de",
        Algorithm::German,
        "aber als am an auch auf aus bei das dass dem den der des die ein eine einem einen einer es für hat ich im in ist kann \
        man mit nach nicht oder sich sie sind und vom von wann warum was welche wer werden wie wir wird wo zu zum zur",
    ),
    (
        "fr",
        Algorithm::French,
        "a à au aux avec ce ces comment d dans de des du elle en est et il je l la le les ne nous on ont ou où par pas pour \
        pourquoi qu quand que quel quelle quelles quels qui se sont sur un une",
    ),
    (
        "es",
        Algorithm::Spanish,
        "a al como cómo con cuál cuándo cuánto de del dónde el en es está están hay la las lo los más para pero por que qué \
        quién se son su sus un una y",
    ),
    (
        "it",
        Algorithm::Italian,
        "a al alla che chi come con cosa da dei del della delle di dove e è gli ha i il in l la le lo nel nella non per perché \
        più quale quando si sono un una",
    ),
    (
        "pt",
        Algorithm::Portuguese,
        "a ao as com como da das de do dos e é em está foi mais na não no o onde os para por qual quando que quem são se um uma",
    ),
    (
        "nl",
        Algorithm::Dutch,
        "aan als bij dat de die een en er heeft het hoe ik in is met naar niet om ook op te van voor waar wanneer wat welke wie \
        worden wordt zijn",
    ),
    (
        "sv",
        Algorithm::Swedish,
        "att av de den det en ett från för har hur i inte jag kan med när och om på som till vad var vem vi vilken är",
    ),
    (
        "da",
        Algorithm::Danish,
        "af at av de den der det en er et for fra har hva hvad hvem hvor hvordan i ikke jeg kan med når og om på som til vi",
    ),
    (
        "pl",
        Algorithm::Polish,
        "ale co czy dla do gdzie i jak jaki jest kiedy kto która które który na nie o od oraz po przez są się to w z za że",
    ),
];

/// A bit for each language that has the word.
static FILLERS: LazyLock<FxHashMap<&str, u16>> = LazyLock::new(|| {
    let mut fillers = FxHashMap::default();
    for (bit, (.., words)) in TABLE.iter().enumerate() {
        words.split(' ').for_each(|word| *fillers.entry(word).or_default() |= 1 << bit);
    }
    fillers
});

impl Language {
    pub const ALL: [Self; 10] = [
        Self::English,
        Self::German,
        Self::French,
        Self::Spanish,
        Self::Italian,
        Self::Portuguese,
        Self::Dutch,
        Self::Swedish,
        Self::Danish,
        Self::Polish,
    ];

    /// A wrong guess costs little: a word is still found as it is written, since a question is stemmed in every language.
    pub fn of(text: &str) -> Self {
        let sample = &text[..text.floor_char_boundary(16 * WORDS_SAMPLED)];
        let words = sample.split(|c: char| !c.is_alphabetic() || is_cjk(c)).filter(|word| word.len() > 1);
        let mut counts = [0; TABLE.len()];
        for word in words.take(WORDS_SAMPLED) {
            let has_capital = word.starts_with(char::is_uppercase);
            let bits = if has_capital { FILLERS.get(&*word.to_lowercase()) } else { FILLERS.get(word) };
            for (bit, count) in counts.iter_mut().enumerate() {
                *count += bits.map_or(0, |bits| bits >> bit & 1);
            }
        }
        Self::ALL.into_iter().rev().max_by_key(|language| counts[*language as usize]).unwrap_or_default()
    }

    pub fn code(self) -> &'static str {
        TABLE[self as usize].0
    }

    pub(super) fn algorithm(self) -> Algorithm {
        TABLE[self as usize].1
    }

    /// `word` must be in lower case.
    pub fn is_filler(self, word: &str) -> bool {
        FILLERS.get(word).is_some_and(|bits| bits >> self as usize & 1 == 1)
    }
}
