//! A question as words, and as the numbers of any articles or versions that it names.

use std::collections::HashMap;

use lore_engine::{Error, Result};
use lore_projections::search::words::{Language, WordKind, references_in, split};
use regex::{Regex, RegexBuilder};

use crate::weights::WEIGHTS;

const MAX_WORDS: usize = 256;
const FEW_WORDS: usize = 4;
const MAX_NAMED: usize = 32;
/// How many of a text's commonest words stand for it.
const WORDS_OF_A_TEXT: usize = 96;
const OPENING_BYTES: usize = 1500;

const FRAMING: &str = "after again all also anyone anything before both come describe doesn don each else ever exactly \
    explain find get give go going happen here isn just kind know like likely make many mean more most much must need no not now \
    often other out over please really said say see show someone something still such summarize suppose take tell thing think \
    type up use used usual very want way while during";
const FRAMING_CHINESE: &str = "为什么 什么时候 什么意思 怎么样 怎么办 有没有 是不是 能不能 请问 什么 怎么 怎样 如何 多少 多久 哪些 哪里 哪个 一下 是否 我们";
const FILLER_CHARACTERS: &str = "的了是吗呢吧啊哪在和我你谁のはをがにと";

pub struct Query {
    pub(crate) text: String,
    /// In the order in which they first stand.
    pub(crate) words: Vec<Word>,
    pub(crate) references: Vec<String>,
    /// If there is one, only a passage that holds it is a match.
    pub(crate) exact: Option<Regex>,
    /// What is compared by meaning.
    pub(crate) sense: Option<String>,
}

pub(crate) struct Word {
    pub text: String,
    pub kind: WordKind,
    pub importance: f32,
    /// It only spells one of the references.
    pub is_of_reference: bool,
}

impl Query {
    /// Any text is a query: nothing in it is syntax.
    pub fn new(text: &str) -> Self {
        let (language, references) = (Language::of(text), references_in(text));
        let (mut words, mut done) = (Vec::new(), 0);
        for span in references.iter().map(|(_, span)| span.clone()).chain(std::iter::once(text.len()..text.len())) {
            add_words(&mut words, &text[done..span.start], language, false);
            add_words(&mut words, &text[span.clone()], language, true);
            done = span.end;
        }
        if words.iter().all(|word| word.importance == 0.0) {
            words.clear();
            split(text, &mut |text, kind| {
                words.push(Word { text: text.into(), kind, importance: 1.0, is_of_reference: false })
            });
        }
        let mut seen = std::collections::HashSet::new();
        words.retain(|word| word.importance > 0.0 && seen.insert(word.text.to_lowercase()));
        words.truncate(MAX_WORDS);
        let references = references.into_iter().map(|(label, _)| label).take(MAX_NAMED).collect();
        let sense = text.split_whitespace().any(|word| !word.starts_with('#')).then(|| text.into());
        Self { text: text.into(), words, references, exact: None, sense }
    }

    pub fn by_words_alone(text: &str) -> Self {
        Self { sense: None, ..Self::new(text) }
    }

    /// A query for the string itself. A line may break at any of its spaces, and case counts only if it has a capital.
    pub fn exactly(text: &str) -> Result<Self> {
        let pattern = text.split_whitespace().map(regex::escape).collect::<Vec<_>>().join(r"\s+");
        let exact = RegexBuilder::new(&pattern).case_insensitive(!text.contains(char::is_uppercase)).build();
        let exact = exact.map_err(|_| Error::invalid("the string is too long to look for", "Give a part of it"))?;
        Ok(Self { exact: Some(exact), ..Self::by_words_alone(text) })
    }

    /// A query for pages on the same subject as a whole text: its title, its most frequent words, and its opening.
    pub fn like(title: &str, text: &str) -> Self {
        let (text, mut counts) = (&text[..text.floor_char_boundary(1 << 20)], HashMap::<String, usize>::new());
        let language = Language::of(text);
        split(text, &mut |word, kind| {
            if matches!(kind, WordKind::Plain | WordKind::Pair) && importance(word, kind, language) == 1.0 {
                *counts.entry(word.to_lowercase()).or_default() += 1;
            }
        });
        let mut frequent = Vec::from_iter(counts);
        frequent.sort_by(|(a, a_count), (b, b_count)| b_count.cmp(a_count).then(a.cmp(b)));
        let words: Vec<&str> = frequent.iter().take(WORDS_OF_A_TEXT).map(|(word, _)| &**word).collect();
        let sense = Some(format!("{title} {}", &text[..text.floor_char_boundary(OPENING_BYTES)]));
        Self { text: title.into(), references: Vec::new(), sense, ..Self::new(&format!("{title} {}", words.join(" "))) }
    }

    pub(crate) fn is_short(&self) -> bool {
        self.words.len() <= FEW_WORDS
    }

    /// Whether a word is a number, or has a capital where no sentence opens. German gives every noun one.
    pub(crate) fn is_name(&self, word: &str) -> bool {
        let words = || self.text.split_whitespace();
        let has_capital = |word: &str| word.starts_with(char::is_uppercase);
        let capitals_tell = words().any(|word| word.len() > 1 && word.starts_with(char::is_lowercase))
            && Language::of(&self.text) != Language::German;
        let is_within = |(before, own): (&str, &str)| own.contains(word) && !before.ends_with(['.', '?', '!', ':']);
        word.starts_with(|c: char| c.is_ascii_digit())
            || (has_capital(word) && capitals_tell && words().zip(words().skip(1)).any(is_within))
    }

    /// The tags that it names as `#tag`.
    pub(crate) fn tags(&self) -> impl Iterator<Item = &str> {
        let words = self.text.split_whitespace().filter_map(|word| word.strip_prefix('#'));
        words.map(|tag| tag.trim_end_matches(['?', '？', ',', '，', '.', '。', ':', '!'])).take(MAX_NAMED)
    }
}

fn add_words(words: &mut Vec<Word>, text: &str, language: Language, is_of_reference: bool) {
    let mut text = text.to_owned();
    if !text.is_ascii() {
        text = FRAMING_CHINESE.split(' ').fold(text, |text, framing| text.replace(framing, " "));
    }
    split(&text, &mut |text, kind| {
        words.push(Word { text: text.into(), kind, importance: importance(text, kind, language), is_of_reference })
    });
}

pub(crate) fn importance(word: &str, kind: WordKind, language: Language) -> f32 {
    let fillers = word.chars().filter(|c| !c.is_ascii() && FILLER_CHARACTERS.contains(*c)).count();
    match kind {
        WordKind::Compound => WEIGHTS.compound,
        WordKind::Character => WEIGHTS.character * (1 - fillers.min(1)) as f32,
        WordKind::Pair => 1.0 - fillers as f32 / 2.0,
        // `IT` and `WHO` are names.
        WordKind::Plain if word.len() > 1 && word.bytes().all(|byte| byte.is_ascii_uppercase()) => 1.0,
        WordKind::Plain => match &*word.to_lowercase() {
            word if language.is_filler(word) => 0.0,
            word if FRAMING.split_ascii_whitespace().any(|framing| framing == word) => WEIGHTS.framing,
            _ => 1.0,
        },
    }
}
