//! The forms that a secret takes on its way into paths, links, titles and other encodings.

use std::collections::BTreeSet;
use std::ops::Range;

use aho_corasick::AhoCorasick;
use base64::prelude::{BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD, Engine};
use encoding_rs::{BIG5, EUC_KR, GB18030, SHIFT_JIS, WINDOWS_1251, WINDOWS_1252};
use percent_encoding::{AsciiSet, CONTROLS, NON_ALPHANUMERIC, utf8_percent_encode};

use super::cuts::Cuts;
use crate::log::letters::{Alphabet, READINGS, Reading};
use crate::log::{FILLER, Fingerprint, LettersPrint};
use crate::text::{escape_markdown, names, one_line};
use crate::{Error, Hash, Result};

pub const MAX_SECRET_BYTES: usize = 64 << 10;
/// Anything shorter turns up by chance in ids and in ordinary words.
const MIN_BYTES: usize = 8;
/// A shorter secret will do where punctuation counts, since that is rarer than letters are.
const MIN_BYTES_WITH_PUNCTUATION: usize = 6;
/// A line of a longer secret, such as a key, is one itself from this length on.
const MIN_LINE_BYTES: usize = 20;
/// Fewer letters than this may be an ordinary word or two.
const MAX_PROSE_BYTES: usize = 18;
/// A line break in a secret becomes a space where the lines are joined, as in a title.
const REFLOWED_BREAKS: u32 = 2;
/// What every compiled page says. Purging it would stop them from being written.
const OWN_WORDS: &str = "schema_version quote_sha256 snapshot_id source_id lore://source/src_ /snapshot/snp_ timestamp \
    ../../raw/sources/src_ /snapshots/snp_ /content.md /content.txt \
    generated resource description ## evidence confidence superseded_by supersedes merge_key synthesis playbook decision analysis";
const COMPONENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
const PATH: &AsciiSet =
    &CONTROLS.add(b' ').add(b'"').add(b'#').add(b'%').add(b'<').add(b'>').add(b'?').add(b'`').add(b'{').add(b'}');

/// The secret, without the whitespace around it.
fn checked(given: &str) -> Result<&str> {
    let (secret, lower) = (given.trim(), given.trim().to_lowercase());
    let problem = match secret.len() {
        ..MIN_BYTES => "is shorter than 8 bytes, and would match other text",
        length if length > MAX_SECRET_BYTES => "is longer than 64 KiB",
        _ if OWN_WORDS.contains(&lower) => "is a word that lore itself writes",
        _ if lower.bytes().all(|byte| byte == FILLER || !byte.is_ascii_alphanumeric() && byte.is_ascii()) => {
            "is only punctuation, or the filler that a purge leaves"
        }
        _ => return Ok(secret),
    };
    Err(Error::invalid(
        format!("the text to purge {problem}"),
        "Give the whole secret, or purge its source with --source",
    ))
}

/// A secret, ready to be looked for.
pub struct Forms {
    /// This matches the secret's exact spellings, in UTF-8 and in every other encoding.
    spellings: AhoCorasick,
    alphabet: Alphabet,
    /// Its letters as it is written come first, if they are enough to tell it by.
    letters: Vec<String>,
    among_letters: AhoCorasick,
    /// How many commas, slashes and the like may stand between its letters.
    pub(super) stops: u32,
    pub(super) cuts: Cuts,
}

impl Forms {
    /// Refuses a secret that would match other text too.
    pub fn of_given(secret: &str) -> Result<Self> {
        Self::of(checked(secret)?)
    }

    pub(super) fn of(secret: &str) -> Result<Self> {
        let plain = Alphabet::Letters.letters(secret.as_bytes(), Reading::AsWritten);
        let (alphabet, min_bytes) = match plain.len() < MIN_BYTES || is_a_word(&plain) {
            true => (Alphabet::Punctuation, MIN_BYTES_WITH_PUNCTUATION),
            false => (Alphabet::Letters, MIN_BYTES),
        };
        let mut letters = Vec::from(READINGS.map(|reading| alphabet.letters(secret.as_bytes(), reading)));
        let others = long_lines(secret).map(String::from).chain([names::slug(secret).replace('-', "")]);
        // A slug that was cut short is only the start of the secret, which other names may share.
        let whole_slug = |form: &String| secret.contains(form.as_str()) || secret.contains(['+', '#']);
        letters.extend(others.filter(whole_slug).map(|form| alphabet.letters(form.as_bytes(), Reading::AsWritten)));
        let own_words = alphabet.letters(OWN_WORDS.as_bytes(), Reading::AsWritten);
        letters.retain(|form| {
            form.len() >= min_bytes && !own_words.contains(form) && form.bytes().any(|byte| byte != FILLER)
        });

        let mut stops = if could_be_prose(&plain) { 0 } else { REFLOWED_BREAKS };
        alphabet.each_letter(secret.as_bytes(), Reading::AsWritten, |letter| stops += letter.stops);
        Ok(Self {
            spellings: in_any_encoding(&spellings(secret))?,
            among_letters: AhoCorasick::new(&letters).map_err(Error::internal)?,
            cuts: Cuts::new(alphabet, letters.clone()),
            alphabet,
            letters,
            stops,
        })
    }

    pub(super) fn letters_print(&self, salt: Hash) -> Option<LettersPrint> {
        let print = Fingerprint::of(self.letters.first()?.as_bytes(), salt);
        Some(LettersPrint { print, alphabet: self.alphabet, stops: self.stops })
    }

    /// Where the whole of it is, in any form.
    pub(super) fn whole_in(&self, bytes: &[u8]) -> Vec<Range<usize>> {
        let search = |letters: &str| {
            self.among_letters.find_overlapping_iter(letters).map(|found| (found.range(), self.stops)).collect()
        };
        let mut found = self.alphabet.find(bytes, search);
        let text = str::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
        // An exact spelling has the punctuation at its ends too.
        let spelled = self.spellings.find_overlapping_iter(bytes).map(|found| found.range());
        found.extend(spelled.filter(|span| text.is_none_or(|text| text.get(span.clone()).is_some())));
        found
    }

    /// Finds the whole secret, and what is left of it where a title or a name was cut short.
    pub(super) fn find(&self, bytes: &[u8]) -> Vec<Range<usize>> {
        [self.whole_in(bytes), self.cuts.find(bytes)].concat()
    }
}

/// `Production!!` is a secret, and `production` is not.
fn is_a_word(letters: &str) -> bool {
    letters.len() < MAX_PROSE_BYTES && letters.bytes().all(|byte| byte.is_ascii_alphabetic())
}

/// So is `Summer2024`, and `summer 2024` is not.
fn could_be_prose(letters: &str) -> bool {
    let runs = letters.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    letters.len() < MAX_PROSE_BYTES && runs.count() <= 2
}

fn long_lines(secret: &str) -> impl Iterator<Item = &str> {
    secret.lines().map(str::trim).filter(|line| line.len() >= MIN_LINE_BYTES)
}

fn spellings(secret: &str) -> BTreeSet<String> {
    let quoted = serde_json::json!(secret).to_string();
    let component = utf8_percent_encode(secret, COMPONENT).to_string();
    let mut texts = BTreeSet::from([
        secret.into(),
        secret.to_lowercase(),
        secret.replace('\n', "\r\n"),
        secret.replace('\'', "''"),
        quoted[1..quoted.len() - 1].into(),
        one_line(secret),
        escape_markdown(secret),
        html_escape::encode_quoted_attribute(secret).into(),
        hex::encode(secret),
        names::as_destination(secret),
        utf8_percent_encode(secret, PATH).to_string(),
        component.replace("%20", "+"),
        component,
    ]);
    let slug = names::slug(secret);
    if !is_a_word(&slug) {
        texts.insert(slug);
    }
    texts.extend(long_lines(secret).map(String::from));
    // Base64 takes three bytes at a time, so the secret has a form for each place that it can start at.
    for skipped in 0..3 {
        let rest = secret.as_bytes().get(skipped..).unwrap_or_default();
        let groups = &rest[..rest.len() / 3 * 3];
        texts.extend([BASE64_STANDARD_NO_PAD.encode(groups), BASE64_URL_SAFE_NO_PAD.encode(groups)]);
    }
    texts.insert(BASE64_STANDARD_NO_PAD.encode(secret));
    texts.retain(|form| checked(form).is_ok());
    texts
}

pub(super) fn in_any_encoding(texts: &BTreeSet<String>) -> Result<AhoCorasick> {
    let mut encoded = BTreeSet::from_iter(texts.iter().map(|form| form.as_bytes().to_vec()));
    for form in texts {
        encoded.extend([u16::to_le_bytes, u16::to_be_bytes].map(|pack| form.encode_utf16().flat_map(pack).collect()));
        let legacy =
            [GB18030, BIG5, SHIFT_JIS, EUC_KR, WINDOWS_1251, WINDOWS_1252].map(|encoding| encoding.encode(form));
        encoded.extend(legacy.into_iter().filter(|(.., is_lossy)| !is_lossy).map(|(bytes, ..)| bytes.into_owned()));
    }
    AhoCorasick::builder().ascii_case_insensitive(true).build(encoded).map_err(Error::internal)
}
