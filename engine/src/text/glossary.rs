//! Finds many names in a text at once, as words of their own and whatever their case or plural.

use std::collections::HashSet;
use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use super::names::likeness;
use super::{is_cjk, ordinary};
use crate::{Error, Result};

const MAX_NAME_BYTES: usize = 120;

#[derive(Clone, Debug)]
pub struct Term {
    pub name: String,
    /// It is meant only where it is written as code.
    pub is_identifier: bool,
}

pub struct Glossary {
    terms: Vec<Term>,
    /// Each way to write a term, with the term's index.
    spellings: Vec<(String, usize)>,
    matcher: AhoCorasick,
}

impl Glossary {
    pub fn new(terms: Vec<Term>) -> Result<Self> {
        let (mut spellings, mut seen) = (Vec::new(), HashSet::new());
        for (index, term) in terms.iter().enumerate().filter(|(_, term)| can_be_found(&term.name)) {
            spellings
                .extend(term.spellings().into_iter().filter(|one| seen.insert(one.clone())).map(|one| (one, index)));
        }
        let mut builder = AhoCorasick::builder();
        builder.ascii_case_insensitive(true).kind(Some(AhoCorasickKind::ContiguousNFA));
        let matcher = builder.build(spellings.iter().map(|(spelling, _)| spelling)).map_err(Error::internal)?;
        Ok(Self { terms, spellings, matcher })
    }

    pub fn terms(&self) -> &[Term] {
        &self.terms
    }

    /// Each mention's span and the index of its term, in order. Of two that overlap, the first and longest is kept.
    pub fn find(&self, text: &str) -> Vec<(Range<usize>, usize)> {
        let mut found = Vec::new();
        for hit in self.matcher.find_overlapping_iter(text) {
            let (spelling, index) = &self.spellings[hit.pattern()];
            if self.terms[*index].is_meant(spelling, text, hit.range()) {
                found.push((hit.range(), *index));
            }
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
        let found: Vec<_> = glossary.unwrap().find(text).into_iter().map(|(span, _)| &text[span]).collect();
        assert_eq!(found, ["retry policies", "APIs", "Go", "缓存", "where"]);
    }
}
