//! What is left of a secret where a title, a quote or a file's name was cut short in the middle of it.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::log::letters::{Alphabet, Letter, Reading, to_mask};

/// The letters before a secret that show a shorter start of it to be the secret's, and not another word's.
const LEAD_LETTERS: usize = 8;
/// Without those, this much of it must stand at an ellipsis, and this much at the end of a name.
const MIN_BYTES_AT_ELLIPSIS: usize = 12;
const MIN_BYTES_IN_NAME: usize = 24;
/// No shorter name was cut.
const MIN_NAME_BYTES: usize = 36;
const WINDOW_BYTES: usize = 600;

pub(super) struct Cuts {
    alphabet: Alphabet,
    forms: Vec<String>,
    leads: BTreeSet<String>,
}

impl Cuts {
    pub(super) fn new(alphabet: Alphabet, forms: Vec<String>) -> Self {
        Self { alphabet, forms, leads: BTreeSet::new() }
    }

    /// Notes what stands before each place where `bytes` hold the whole secret.
    pub(super) fn learn(&mut self, bytes: &[u8], places: &[Range<usize>]) {
        for place in places {
            let before = self.letters(bytes, place.start.saturating_sub(WINDOW_BYTES)..place.start);
            if let Some(lead) = before.last_chunk::<LEAD_LETTERS>() {
                self.leads.insert(lead.iter().map(|letter| letter.folded).collect());
            }
        }
    }

    fn letters(&self, bytes: &[u8], within: Range<usize>) -> Vec<Letter> {
        let mut letters = Vec::new();
        self.alphabet.each_letter(&bytes[within.clone()], Reading::Unescaped, |letter| {
            letters.push(Letter { span: within.start + letter.span.start..within.start + letter.span.end, ..letter })
        });
        letters
    }

    pub(super) fn find(&self, bytes: &[u8]) -> Vec<Range<usize>> {
        let (Ok(text), mut found) = (str::from_utf8(bytes), Vec::new()) else { return Vec::new() };
        for (at, ellipsis) in text.match_indices('…') {
            found.extend(self.start_before(bytes, at, MIN_BYTES_AT_ELLIPSIS));
            found.extend(self.end_after(bytes, at + ellipsis.len()));
        }
        let mut start = 0;
        for piece in text.split_inclusive(|c: char| !(c.is_alphanumeric() || "-%".contains(c))) {
            let name = piece.trim_end_matches(|c: char| !c.is_alphanumeric());
            if name.len() >= MIN_NAME_BYTES && !name.bytes().all(|byte| byte.is_ascii_hexdigit()) {
                // A name that was taken has a number after it.
                let unnumbered = name.rsplit_once('-').filter(|(_, number)| number.parse::<u8>().is_ok());
                for end in [name.len()].into_iter().chain(unnumbered.map(|(name, _)| name.len())) {
                    found.extend(self.start_before(bytes, start + end, MIN_BYTES_IN_NAME));
                }
            }
            start += piece.len();
        }
        found
    }

    /// The start of the secret, if that is what ends at `end`.
    fn start_before(&self, bytes: &[u8], end: usize, min_bytes: usize) -> Vec<Range<usize>> {
        let letters = self.letters(bytes, end.saturating_sub(WINDOW_BYTES)..end);
        let text: String = letters.iter().map(|letter| letter.folded).collect();
        for (index, (at, _)) in text.char_indices().enumerate() {
            let (lead, start) = text.split_at(at);
            let is_sure = || start.len() >= min_bytes || self.leads.iter().any(|known| lead.ends_with(known));
            if self.forms.iter().any(|form| form.starts_with(start)) && is_sure() {
                return to_mask(bytes, &letters[index..]);
            }
        }
        Vec::new()
    }

    /// The end of the secret, if that is what starts at `start`.
    fn end_after(&self, bytes: &[u8], start: usize) -> Vec<Range<usize>> {
        let letters = self.letters(bytes, start..bytes.len().min(start + WINDOW_BYTES));
        let mut text: String = letters.iter().map(|letter| letter.folded).collect();
        while text.len() >= MIN_BYTES_AT_ELLIPSIS {
            if self.forms.iter().any(|form| form.ends_with(&text)) {
                return to_mask(bytes, &letters[..text.chars().count()]);
            }
            text.pop();
        }
        Vec::new()
    }
}
