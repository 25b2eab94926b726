//! What a tokenizer does to a text before it looks up pieces. The names are those of `tokenizer.json`.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use regex::{NoExpand, Regex};
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use spm_precompiled::Precompiled;
use unicode_general_category::{GeneralCategory, get_general_category};
use unicode_normalization::UnicodeNormalization;

#[derive(Deserialize)]
#[serde(tag = "type")]
pub(super) enum Normalizer {
    Sequence {
        normalizers: Vec<Normalizer>,
    },
    Precompiled {
        #[serde(deserialize_with = "precompiled")]
        precompiled_charsmap: Precompiled,
    },
    Replace {
        #[serde(deserialize_with = "pattern")]
        pattern: Regex,
        content: String,
    },
    Strip {
        strip_left: bool,
        strip_right: bool,
    },
    Lowercase,
    #[serde(rename = "NFC")]
    Nfc,
    #[serde(rename = "NFKC")]
    Nfkc,
    #[serde(rename = "BertNormalizer")]
    Bert {
        clean_text: bool,
        handle_chinese_chars: bool,
        strip_accents: Option<bool>,
        lowercase: bool,
    },
}

#[derive(Deserialize)]
#[serde(tag = "type")]
pub(super) enum Splitter {
    Sequence {
        pretokenizers: Vec<Splitter>,
    },
    WhitespaceSplit,
    #[serde(rename = "BertPreTokenizer")]
    Bert,
    Metaspace {
        replacement: char,
        add_prefix_space: Option<bool>,
        prepend_scheme: Option<Prepend>,
        split: Option<bool>,
    },
}

#[derive(Deserialize, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
pub(super) enum Prepend {
    Always,
    Never,
}

fn precompiled<'de, D: Deserializer<'de>>(from: D) -> Result<Precompiled, D::Error> {
    Precompiled::from(&STANDARD.decode(String::deserialize(from)?).map_err(Error::custom)?).map_err(Error::custom)
}

fn pattern<'de, D: Deserializer<'de>>(from: D) -> Result<Regex, D::Error> {
    #[derive(Deserialize)]
    enum Pattern {
        String(String),
        Regex(String),
    }
    match Pattern::deserialize(from)? {
        Pattern::String(text) => Regex::new(&regex::escape(&text)),
        Pattern::Regex(pattern) => Regex::new(&pattern),
    }
    .map_err(Error::custom)
}

impl Normalizer {
    pub(super) fn apply(&self, text: String) -> String {
        match self {
            Self::Sequence { normalizers } => normalizers.iter().fold(text, |text, step| step.apply(text)),
            Self::Precompiled { precompiled_charsmap } => precompiled_charsmap.normalize_string(&text),
            Self::Replace { pattern, content } => pattern.replace_all(&text, NoExpand(content)).into(),
            Self::Strip { strip_left, strip_right } => {
                let text = if *strip_left { text.trim_start() } else { &text };
                if *strip_right { text.trim_end() } else { text }.into()
            }
            Self::Lowercase => text.chars().flat_map(char::to_lowercase).collect(),
            Self::Nfc => text.nfc().collect(),
            Self::Nfkc => text.nfkc().collect(),
            Self::Bert { clean_text, handle_chinese_chars, strip_accents, lowercase } => {
                let mut clean = String::with_capacity(text.len());
                for c in text.chars().filter(|c| !(*clean_text && is_control(*c))) {
                    match c {
                        c if *handle_chinese_chars && is_han(c) => clean.extend([' ', c, ' ']),
                        c => clean.push(c),
                    }
                }
                if strip_accents.unwrap_or(*lowercase) {
                    clean =
                        clean.nfd().filter(|c| get_general_category(*c) != GeneralCategory::NonspacingMark).collect();
                }
                if *lowercase { Self::Lowercase.apply(clean) } else { clean }
            }
        }
    }
}

impl Splitter {
    pub(super) fn apply(&self, texts: Vec<String>) -> Vec<String> {
        let between_spaces = || texts.iter().flat_map(|text| text.split_whitespace());
        match self {
            Self::Sequence { pretokenizers } => pretokenizers.iter().fold(texts, |texts, step| step.apply(texts)),
            Self::WhitespaceSplit => between_spaces().map(String::from).collect(),
            Self::Bert => between_spaces()
                .flat_map(|word| word.split_inclusive(is_punctuation))
                .flat_map(|run| {
                    let word = run.strip_suffix(is_punctuation).unwrap_or(run);
                    [word, &run[word.len()..]]
                })
                .filter(|word| !word.is_empty())
                .map(String::from)
                .collect(),
            Self::Metaspace { replacement, add_prefix_space, prepend_scheme, split } => {
                let opens_each = *add_prefix_space != Some(false) && *prepend_scheme != Some(Prepend::Never);
                let mut words = Vec::new();
                for text in &texts {
                    let mut word = String::new();
                    if opens_each && !text.starts_with([' ', *replacement]) {
                        word.push(*replacement);
                    }
                    for c in text.chars().map(|c| if c == ' ' { *replacement } else { c }) {
                        if c == *replacement && *split != Some(false) && !word.is_empty() {
                            words.push(std::mem::take(&mut word));
                        }
                        word.push(c);
                    }
                    words.push(word);
                }
                words
            }
        }
    }
}

fn is_control(c: char) -> bool {
    use GeneralCategory::{Control, Format, PrivateUse};
    c == '\u{fffd}' || (!"\t\n\r".contains(c) && matches!(get_general_category(c), Control | Format | PrivateUse))
}

fn is_punctuation(c: char) -> bool {
    c.is_ascii_punctuation() || get_general_category(c).abbreviation().starts_with('P')
}

/// The ranges that BERT was trained with, which are not all of Han.
fn is_han(c: char) -> bool {
    matches!(u32::from(c), 0x3400..=0x4dbf | 0x4e00..=0x9fff | 0xf900..=0xfaff | 0x20000..=0x2a6df | 0x2a700..=0x2b81f | 0x2b920..=0x2ceaf | 0x2f800..=0x2fa1f)
}
