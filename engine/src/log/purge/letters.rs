//! Reads text as its letters alone, so that a secret is found whatever its case, escapes, markup and line breaks.

use std::ops::Range;

use caseless::Caseless;
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// Tags, addresses and escapes are short. Looking no further keeps a text full of brackets linear.
const MAX_MARKUP_BYTES: usize = 2048;
/// Letters that stand further apart than this are not parts of one thing.
const MAX_GAP_CHARS: u32 = 64;
const MIN_RUN_BYTES: usize = 6;

/// No one reading suits every text: `%41` may be a letter or three, and a secret may be inside a tag or around one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reading {
    AsWritten,
    Unescaped,
    Displayed,
}

pub(crate) const READINGS: [Reading; 3] = [Reading::AsWritten, Reading::Unescaped, Reading::Displayed];

/// Which characters count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Alphabet {
    Letters,
    /// For a secret that is mostly punctuation, and whose letters alone would match other text.
    Punctuation,
}

/// One folded character, and where it comes from.
pub(crate) struct Letter {
    pub folded: char,
    pub span: Range<usize>,
    /// How much stands before it that neither markup nor a line break would put there: a comma, or spaces alone.
    pub stops: u32,
}

impl Alphabet {
    pub(crate) fn each_letter(self, bytes: &[u8], reading: Reading, mut visit: impl FnMut(Letter)) {
        let (mut start, mut stops, mut gap, mut spaces) = (0, 0, 0, 0);
        for chunk in bytes.utf8_chunks() {
            // Bytes that are no text have a letter here and there by chance.
            let is_noise = !chunk.invalid().is_empty() && chunk.valid().len() < MIN_RUN_BYTES;
            let (text, mut at) = (chunk.valid(), if is_noise { chunk.valid().len() } else { 0 });
            while let Some((c, length)) = next_character(&text[at..], reading) {
                let span = start + at..start + at + length;
                at += length;
                let mut take = |c: char| {
                    if c.is_alphanumeric() || (self == Self::Punctuation && !is_layout(c)) {
                        visit(Letter {
                            folded: c,
                            span: span.clone(),
                            stops: stops + u32::from(gap > 0 && gap == spaces) + u32::from(gap > MAX_GAP_CHARS) * 100,
                        });
                        (stops, gap, spaces) = (0, 0, 0);
                    } else {
                        stops += u32::from(!is_layout(c) && !"-=+|>\"'’#&".contains(c));
                        gap += 1;
                        spaces += u32::from(c == ' ');
                    }
                };
                match c.is_ascii() {
                    true => take(c.to_ascii_lowercase()),
                    false => {
                        std::iter::once(c).nfkd().default_case_fold().filter(|c| !is_combining_mark(*c)).for_each(take)
                    }
                }
            }
            start += text.len() + chunk.invalid().len();
            stops += 100 * chunk.invalid().len() as u32;
            stops = stops.min(1 << 20);
        }
    }

    pub(crate) fn letters(self, bytes: &[u8], reading: Reading) -> String {
        let mut letters = String::new();
        self.each_letter(bytes, reading, |letter| letters.push(letter.folded));
        letters
    }

    /// The bytes to mask for what `search` finds among the letters, in any reading. With each find it says how
    /// many stops may stand within it.
    pub(crate) fn find(self, bytes: &[u8], search: impl Fn(&str) -> Vec<(Range<usize>, u32)>) -> Vec<Range<usize>> {
        let mut ranges = Vec::new();
        for reading in READINGS.into_iter().filter(|reading| reading.can_differ(bytes)) {
            let mut found = search(&self.letters(bytes, reading));
            if found.is_empty() {
                continue;
            }
            found.sort_by_key(|(span, _)| span.start);
            let (mut at, mut first, mut matches) = (0, 0, Vec::from_iter(found.iter().map(|_| Vec::new())));
            self.each_letter(bytes, reading, |letter| {
                first += found[first..].iter().take_while(|(span, _)| span.end <= at).count();
                let open =
                    found[first..].iter().zip(&mut matches[first..]).take_while(|((span, _), _)| span.start <= at);
                for (_, letters) in open.filter(|((span, _), _)| at < span.end) {
                    letters.push(Letter { span: letter.span.clone(), ..letter });
                }
                at += letter.folded.len_utf8();
            });
            for (letters, (_, max_stops)) in matches.iter().zip(found) {
                if letters.iter().skip(1).map(|letter| letter.stops).sum::<u32>() <= max_stops {
                    ranges.extend(to_mask(bytes, letters));
                }
            }
        }
        ranges
    }
}

/// The letters and what stands between them, but for line breaks and tags, which hold a file together.
pub(crate) fn to_mask(bytes: &[u8], letters: &[Letter]) -> Vec<Range<usize>> {
    let mut ranges: Vec<Range<usize>> = Vec::new();
    for Letter { span, .. } in letters {
        let is_joined = |last: &&mut Range<usize>| {
            !bytes.get(last.end..span.start).unwrap_or_default().iter().any(|byte| b"\n<".contains(byte))
        };
        match ranges.last_mut().filter(is_joined) {
            Some(last) => last.end = span.end,
            None => ranges.push(span.clone()),
        }
    }
    ranges
}

fn is_layout(c: char) -> bool {
    c.is_whitespace() || "\\*_`~[]\u{ad}\u{200b}\u{200c}\u{200d}\u{2060}\u{feff}".contains(c)
}

impl Reading {
    fn can_differ(self, bytes: &[u8]) -> bool {
        let marks: &[u8] = match self {
            Self::AsWritten => return true,
            Self::Unescaped => b"\\%&",
            Self::Displayed => b"<[]",
        };
        marks.iter().any(|mark| bytes.contains(mark))
    }
}

/// The character that `text` starts with, and how many bytes write it. Markup reads as a line break.
fn next_character(text: &str, reading: Reading) -> Option<(char, usize)> {
    let first = text.chars().next()?;
    let near = || &text[..text.floor_char_boundary(MAX_MARKUP_BYTES)];
    let special = match first {
        '\\' | '%' | '&' if reading != Reading::AsWritten => unescaped(near()),
        '<' | '[' | ']' if reading == Reading::Displayed => markup(near()).map(|length| ('\n', length)),
        _ => None,
    };
    special.or(Some((first, first.len_utf8())))
}

fn unescaped(text: &str) -> Option<(char, usize)> {
    let hex = |digits: Range<usize>| u32::from_str_radix(text.get(digits)?, 16).ok();
    match text.as_bytes() {
        [b'\\', b'n' | b'r' | b't', ..] => Some(('\n', 2)),
        // What was escaped is escaped again when it is quoted, put in another address, or shown on a web page.
        [b'\\', b'\\', b'n' | b'u' | b'x', ..] => unescaped(&text[1..]).map(|(c, length)| (c, length + 1)),
        [b'%', b'2', b'5', ..] if hex(3..5).is_some_and(|code| code < 128) => Some((char::from_u32(hex(3..5)?)?, 5)),
        [b'&', b'a', b'm', b'p', b';', rest @ ..] if rest.iter().take(8).any(|byte| *byte == b';') => {
            let inner = unescaped(&format!("&{}", &text[5..text.floor_char_boundary(13)]));
            inner.map(|(c, length)| (c, length + 4)).or(Some(('&', 5)))
        }
        [b'\\', b'\\', ..] => Some(('\\', 2)),
        [b'\\', b'x', ..] => Some((char::from_u32(hex(2..4)?)?, 4)),
        [b'\\', b'u', ..] => {
            let units = [hex(2..6)?, hex(8..12).unwrap_or_default()].map(|unit| unit as u16);
            char::decode_utf16(units).next()?.ok().map(|c| (c, 6 * c.len_utf16()))
        }
        [b'%', ..] => {
            let escapes = (0..4).map_while(|n| text[3 * n..].starts_with('%').then(|| hex(3 * n + 1..3 * n + 3))?);
            let bytes: Vec<u8> = escapes.map(|byte| byte as u8).collect();
            bytes.utf8_chunks().next()?.valid().chars().next().map(|c| (c, 3 * c.len_utf8()))
        }
        [b'&', ..] => {
            let entity = &text[..=text.bytes().take(34).position(|byte| byte == b';')?];
            let decoded = html_escape::decode_html_entities(entity);
            decoded.chars().next().filter(|_| decoded.chars().count() == 1).map(|c| (c, entity.len()))
        }
        _ => None,
    }
}

/// The length of the tag, citation or address of a link that `text` starts with.
fn markup(text: &str) -> Option<usize> {
    let (closing, stoppers): (char, &[char]) = match text.as_bytes() {
        [b'<', next, ..] if next.is_ascii_alphabetic() || b"/!?".contains(next) => ('>', &['<']),
        [b'[', b'[', ..] => ('|', &[']', '\n']),
        [b'[', b'^', ..] => (']', &[' ', '\n']),
        [b']', b'(', ..] => (')', &['\n']),
        _ => return None,
    };
    let end = 1 + text[1..].find(|c| c == closing || stoppers.contains(&c))?;
    text[end..].starts_with(closing).then_some(end + 1)
}
