//! The terms under which a word is indexed, so that its other spellings and inflections find it.

use std::sync::LazyLock;

use arrayvec::ArrayString;
use frostem::{Algorithm, Stemmer};
use lore_engine::text::names;
use rustc_hash::FxHashMap;
use unicode_normalization::UnicodeNormalization;

use super::{Language, WordKind, split};

const MAX_REMEMBERED: usize = 100_000;

/// A stemmer knows only endings. In each row, the first word stands for the others.
const IRREGULAR_ENGLISH: &str = "become became,begin began begun,break broke broken,bring brought,build built,buy bought,\
    catch caught,child children,choose chose chosen,come came,deal dealt,draw drew drawn,drive drove driven,eat ate eaten,\
    fall fell fallen,feel felt,fight fought,find found,fly flew flown,foot feet,forget forgot forgotten,freeze froze frozen,\
    get got gotten,give gave given,go went gone goes,grow grew grown,hear heard,hide hid hidden,hold held,index indices,keep kept,\
    know knew known,lead led,learn learnt,lose lost,make made,man men,mean meant,meet met,mouse mice,pay paid,person people,\
    ride rode ridden,run ran,say said,see saw seen,seek sought,sell sold,send sent,show shown,sing sang sung,sit sat,\
    sleep slept,speak spoke spoken,spend spent,stand stood,steal stole stolen,swim swam,take took taken,teach taught,\
    tell told,think thought,throw threw thrown,understand understood,wear wore worn,win won,woman women,write wrote written";

/// Held in place, since following a pointer for each word was much of the cost of indexing.
type ShortText = ArrayString<24>;

/// It remembers the words that it has seen.
#[derive(Default)]
pub struct Stems([FxHashMap<ShortText, ShortText>; Language::ALL.len()]);

impl Stems {
    pub fn of_text(&mut self, text: &str, language: Language, emit: &mut impl FnMut(&str)) {
        split(text, &mut |word, kind| self.of_word(word, kind, language, emit));
    }

    /// Like [`Self::of_text`], but it may pass over words whose terms start with none of `initials`.
    pub fn of_some(&mut self, text: &str, language: Language, initials: &str, emit: &mut impl FnMut(&str)) {
        const CHANGE_THEIR_INITIAL: [&str; 2] = ["ate", "went"];
        split(text, &mut |word, kind| {
            let keeps_initial = language == Language::English
                && word.is_ascii()
                && !CHANGE_THEIR_INITIAL.iter().any(|form| word.eq_ignore_ascii_case(form));
            if !keeps_initial
                || word.starts_with(|c: char| initials.contains(c) || initials.contains(c.to_ascii_lowercase()))
            {
                self.of_word(word, kind, language, emit);
            }
        });
    }

    pub fn of_word(&mut self, word: &str, kind: WordKind, language: Language, emit: &mut impl FnMut(&str)) {
        if kind != WordKind::Plain {
            return emit(word);
        }
        let known = &mut self.0[language as usize];
        if let Some(term) = known.get(word) {
            return emit(term);
        }
        let terms = terms_of(word, language);
        terms.iter().for_each(|term| emit(term));
        if let [term] = &terms[..]
            && let (Ok(word), Ok(term)) = (ShortText::from(word), ShortText::from(term))
        {
            if known.len() >= MAX_REMEMBERED {
                known.clear();
            }
            known.insert(word, term);
        }
    }
}

fn terms_of(word: &str, language: Language) -> Vec<String> {
    static IRREGULAR: LazyLock<FxHashMap<&str, &str>> = LazyLock::new(|| {
        let forms = |row: &'static str| row.split(' ').map(move |form| (form, row.split(' ').next().unwrap_or(form)));
        IRREGULAR_ENGLISH.split(',').flat_map(forms).collect()
    });
    let stem = |algorithm, word: &str| Stemmer::new(algorithm).stem(word).into_owned();
    let word = names::fold(word);
    let bare = without_marks(&word);
    let mut terms = match bare.chars().next().unwrap_or_default() {
        '\u{370}'..='\u{3ff}' => vec![stem(Algorithm::Greek, &bare)],
        '\u{400}'..='\u{4ff}' => vec![without_marks(&stem(Algorithm::Russian, &word.replace('\u{301}', "")))],
        '\u{5d0}'..='\u{5ea}' => hebrew(&bare),
        '\u{620}'..='\u{6d3}' => arabic(&bare),
        first if language == Language::English || !first.is_alphabetic() || first > '\u{24f}' => {
            vec![stem(Algorithm::English, IRREGULAR.get(&*bare).unwrap_or(&&*bare))]
        }
        // The stemmers need the accents, which people often leave out. The code keeps these stems from English ones.
        _ => [&word, &bare]
            .map(|word| format!("{}@{}", without_marks(&stem(language.algorithm(), word)), language.code()))
            .into(),
    };
    terms.dedup();
    terms
}

/// Takes off accents, and the vowel marks of Hebrew and Arabic. The digits of Arabic and Thai become ours.
fn without_marks(word: &str) -> String {
    if word.is_ascii() {
        return word.into();
    }
    let plain = |c: char| match c {
        '\u{300}'..='\u{36f}' | '\u{591}'..='\u{5c7}' | '\u{610}'..='\u{61a}' | '\u{64b}'..='\u{65f}' | '\u{670}' => {
            None
        }
        '\u{660}'..='\u{669}' | '\u{6f0}'..='\u{6f9}' | '\u{e50}'..='\u{e59}' => {
            char::from_digit(u32::from(c) % 16, 10)
        }
        'ł' => Some('l'),
        'ø' => Some('o'),
        'đ' => Some('d'),
        'ı' => Some('i'),
        'ٱ' => Some('ا'),
        'ى' | 'ی' => Some('ي'),
        'ة' => Some('ه'),
        'ک' => Some('ك'),
        c => Some(c),
    };
    word.nfd().filter_map(plain).nfc().collect::<String>().replace('œ', "oe").replace('æ', "ae")
}

/// A word's first letters may be "and", "the" or "in", or its own. So it is indexed both with them and without.
fn hebrew(word: &str) -> Vec<String> {
    let word = without_ending(word, &["ים", "ות"]);
    let medial = |c| "ךםןףץ".chars().zip("כמנפצ".chars()).find(|(last, _)| *last == c).map_or(c, |(_, medial)| medial);
    let word: String = word.chars().map(medial).collect();
    let prefixes = word.char_indices().take(3).take_while(|(_, c)| "והבלמשכ".contains(*c));
    let rests = prefixes.map(|(at, c)| &word[at + c.len_utf8()..]).filter(|rest| rest.chars().count() >= 3);
    [&*word].into_iter().chain(rests).map(String::from).collect()
}

fn arabic(word: &str) -> Vec<String> {
    const PREFIXES: [&str; 15] =
        ["ال", "لل", "وال", "بال", "كال", "فال", "ولل", "وبال", "و", "ف", "ب", "ك", "ل", "وب", "ول"];
    let is_word = |prefix: &str, rest: &str| {
        rest.chars().count() >= if prefix.ends_with('ل') && prefix.len() > 2 { 2 } else { 3 }
    };
    let rests = PREFIXES.iter().filter_map(|prefix| word.strip_prefix(prefix).filter(|rest| is_word(prefix, rest)));
    let stem = |word| without_ending(word, &["ات", "ون", "ين", "ان", "ها", "هم", "يه", "ه", "ي"]).to_owned();
    [word].into_iter().chain(rests).map(stem).collect()
}

fn without_ending<'a>(word: &'a str, endings: &[&str]) -> &'a str {
    endings.iter().filter_map(|ending| word.strip_suffix(ending)).find(|rest| rest.chars().count() >= 3).unwrap_or(word)
}
