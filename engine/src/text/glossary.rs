//! Finds many names in a text at once, as words of their own and whatever their case or plural.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::names::likeness;
use super::{is_cjk, ordinary};

const MAX_NAME_BYTES: usize = 120;

#[derive(Clone, Debug)]
pub struct Term {
    pub name: String,
    /// It is meant only where it is written as code.
    pub is_identifier: bool,
}

/// Every ingest makes one of all the wiki's names. Sorting them takes a fraction of what building an automaton would.
pub struct Glossary {
    terms: Vec<Term>,
    /// In the order of their lower case.
    spellings: Vec<Spelling>,
    /// The spellings that open with each two bytes.
    openings: FxHashMap<[u8; 2], Range<usize>>,
}

/// One way to write a term.
struct Spelling {
    lower: Vec<u8>,
    written: String,
    term: usize,
}

impl Glossary {
    pub fn new(terms: Vec<Term>) -> Self {
        let mut spellings = Vec::new();
        for (term, named) in terms.iter().enumerate().filter(|(_, term)| can_be_found(&term.name)) {
            let spell = |written: String| Spelling { lower: written.as_bytes().to_ascii_lowercase(), written, term };
            spellings.extend(named.spellings().into_iter().filter(|one| one.len() >= 2).map(spell));
        }
        spellings.sort_unstable_by(|a, b| (&a.lower, &a.written, a.term).cmp(&(&b.lower, &b.written, b.term)));
        spellings.dedup_by(|later, first| later.written == first.written);
        let mut openings = FxHashMap::default();
        for (at, Spelling { lower, .. }) in spellings.iter().enumerate() {
            openings.entry([lower[0], lower[1]]).or_insert(at..at).end = at + 1;
        }
        Self { terms, spellings, openings }
    }

    /// Visits each spelling that `text`, which is in lower case, starts with.
    fn each_opening(&self, text: &[u8], mut visit: impl FnMut(&Spelling)) {
        let Some(range) = text.first_chunk().and_then(|opening| self.openings.get(opening)) else { return };
        let (mut open, mut length) = (&self.spellings[range.clone()], 2);
        while !open.is_empty() {
            let (whole, longer) = open.split_at(open.iter().take_while(|one| one.lower.len() == length).count());
            whole.iter().for_each(&mut visit);
            let Some(byte) = text.get(length) else { return };
            open = &longer[longer.partition_point(|one| one.lower[length] < *byte)..];
            open = &open[..open.partition_point(|one| one.lower[length] == *byte)];
            length += 1;
        }
    }

    pub fn terms(&self) -> &[Term] {
        &self.terms
    }

    /// Each mention's span and the index of its term, in order. Of two that overlap, the first and longest is kept.
    pub fn find(&self, text: &str) -> Vec<(Range<usize>, usize)> {
        let (lower, mut found) = (text.as_bytes().to_ascii_lowercase(), Vec::new());
        let is_inside_a_word = |at: usize| at > 0 && lower[at - 1].is_ascii_alphanumeric() && lower[at].is_ascii();
        for start in (0..lower.len()).filter(|at| text.is_char_boundary(*at) && !is_inside_a_word(*at)) {
            self.each_opening(&lower[start..], |Spelling { written, term, .. }| {
                let span = start..start + written.len();
                if self.terms[*term].is_meant(written, text, span.clone()) {
                    found.push((span, *term));
                }
            });
        }
        found.sort_by_key(|(span, index)| (span.start, std::cmp::Reverse(span.end), *index));
        let mut end = 0;
        found.retain(|(span, _)| {
            span.start >= end && {
                end = span.end;
                true
            }
        });
        found
    }
}

/// Whether the capital at `span` shows a name, as it does not at the start of a sentence.
pub fn is_capitalised(text: &str, span: &Range<usize>) -> bool {
    let before = text[..span.start].trim_end_matches([' ', '*', '_', '"', '“']);
    text[span.clone()].starts_with(char::is_uppercase)
        && before.ends_with(|c: char| c.is_alphanumeric() || ",(".contains(c))
}

fn can_be_found(name: &str) -> bool {
    (2..=MAX_NAME_BYTES).contains(&name.len())
        && name.chars().nth(1).is_some()
        && name.contains(char::is_alphabetic)
        && !name.contains(['[', ']', '|', '\n'])
}

impl Term {
    fn spellings(&self) -> Vec<String> {
        let name = &self.name;
        if self.is_identifier {
            return vec![name.clone()];
        }
        let mut all = vec![name.clone(), format!("{name}s"), format!("{name}es")];
        all.extend(name.strip_suffix('y').map(|stem| format!("{stem}ies")));
        // One word may only look like a plural, as `Windows` does.
        if name.contains([' ', '-']) {
            all.extend(
                [("s", ""), ("es", ""), ("ies", "y")]
                    .iter()
                    .filter_map(|(end, new)| Some(name.strip_suffix(end)?.to_owned() + new)),
            );
        }
        let key = likeness(name);
        all.retain(|spelling| likeness(spelling) == key);
        let others =
            |one: &String| [one.replace('-', " "), if one.is_ascii() { one.clone() } else { one.to_lowercase() }];
        all.extend(all.iter().flat_map(others).collect::<Vec<_>>());
        all
    }

    fn is_meant(&self, spelling: &str, text: &str, span: Range<usize>) -> bool {
        let (before, written, after) = (&text[..span.start], &text[span.clone()], &text[span.end..]);
        if self.is_identifier {
            return written == spelling && before.ends_with('`') && after.starts_with('`');
        }
        // `Go` and `REST` are not `go` and `rest`.
        let is_short = self.name.len() <= if self.name.contains(char::is_lowercase) { 2 } else { 5 };
        let joins = |c: char| (c.is_alphanumeric() && !is_cjk(c)) || "-/\\@^#$+".contains(c);
        // An underscore beside a word joins it to another, or else is emphasis.
        let is_joined_before = before.trim_end_matches(['_', '.']).ends_with(joins);
        let is_joined_after = after.trim_start_matches(['_', '.']).starts_with(joins);
        (written == spelling || !is_short)
            && (written.starts_with(is_cjk) || !is_joined_before)
            && (written.ends_with(is_cjk) || !is_joined_after)
            && (!written.chars().all(is_cjk) || ordinary::is_a_whole_word(text, span))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_found_as_whole_words_in_any_case_or_plural() {
        let terms = ["Retry policy", "Retry", "Go", "API", "缓存", "where"];
        let glossary =
            Glossary::new(terms.map(|name| Term { name: name.into(), is_identifier: name == "where" }).into());
        let text = "_retry policies_ go where APIs do, not api, max_retry, retry.rs or retrying. 用Go做缓存 `where`";
        let found: Vec<_> = glossary.find(text).into_iter().map(|(span, _)| &text[span]).collect();
        assert_eq!(found, ["retry policies", "APIs", "Go", "缓存", "where"]);
    }
}
