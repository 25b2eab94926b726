//! Works out which old block each new block is, or replaces.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::mem::discriminant;

use similar::{Algorithm, DiffOp};

use super::blocks::code_span_length;
use super::{Piece, citations};
use crate::events::BlockKind;
use crate::text::words;

/// Past this many pairs, a block is compared only with those that stood in the same place.
const MAX_COMPARISONS: usize = 250_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Match {
    Kept { old: usize, moved: bool },
    Replaces { old: usize, rewords: bool },
    New,
}

/// What a block says, without whitespace, citations, link markup or its list marker.
pub fn match_key(piece: &Piece) -> String {
    if piece.kind.is_front_matter() {
        return format!("{:?}:{}", piece.kind, piece.text);
    }
    let text = citations::rewrite(&piece.text, |_| None);
    let mut text = if piece.kind == BlockKind::Code { text } else { without_link_markup(&text) };
    if piece.kind == BlockKind::ListItem {
        let unnumbered = text.trim_start().trim_start_matches(|c: char| c.is_ascii_digit());
        text = unnumbered.strip_prefix(['-', '*', '+', '.', ')']).unwrap_or(&text).to_owned();
    }
    let lines = text.lines().map(|line| line.trim_start_matches(['>', ' ']));
    let mut key: String = lines.flat_map(str::chars).filter(|c| !c.is_whitespace()).collect();
    if piece.kind == BlockKind::TableHeader {
        key.retain(|c| !matches!(c, '-' | ':'));
    }
    key + if piece.kind.is_structure() { "\0" } else { "" }
}

/// Whether `new`, though it matches `old`, lacks one of its web addresses or indents its code otherwise.
pub fn loses_substance(old: &Piece, new: &Piece) -> bool {
    if old.kind == BlockKind::Code {
        let lines = |piece: &Piece| {
            citations::rewrite(&piece.text, |_| None)
                .lines()
                .map(|line| line.trim_end().to_owned())
                .filter(|line| !line.is_empty())
                .collect::<Vec<_>>()
        };
        return lines(old) != lines(new);
    }
    let addresses = |text: &'_ str| -> Vec<String> {
        let targets = text.split("](").skip(1).filter_map(|rest| rest.split([')', ' ']).next());
        targets.filter(|target| target.contains("://")).map(String::from).collect()
    };
    let kept = addresses(&new.text);
    addresses(&old.text).iter().any(|address| !kept.contains(address))
}

/// Whether two blocks that match also have the same web addresses and indents.
pub fn has_same_substance(one: &Piece, other: &Piece) -> bool {
    !loses_substance(one, other) && !loses_substance(other, one)
}

fn without_link_markup(text: &str) -> String {
    let (mut out, mut rest) = (String::new(), text);
    while let Some(open) = rest.find(['[', '`']) {
        out.push_str(&rest[..open]);
        // Links are short. Looking no further keeps a text full of brackets linear.
        let window = &rest[open..rest.floor_char_boundary(open + 2048)];
        let Some(near) = window.strip_prefix('[') else {
            let code = &window[..code_span_length(window)];
            out.push_str(code);
            rest = &rest[open + code.len()..];
            continue;
        };
        let wiki = near
            .strip_prefix('[')
            .and_then(|inner| inner.split_once("]]"))
            .map(|(inner, _)| (inner.split_once('|').map_or(inner, |(_, label)| label), inner.len() + 4));
        let inline = || {
            let (label, after) = near.split_once(']').filter(|(label, _)| !label.contains('['))?;
            Some((label, label.len() + after.strip_prefix('(')?.find(')')? + 4))
        };
        let (shown, length) = wiki.or_else(inline).unwrap_or(("[", 1));
        out.push_str(shown);
        rest = &rest[open + length..];
    }
    out + rest
}

/// One match for each new block. An old block that no match names was dropped.
pub fn align(old: &[Piece], new: &[Piece]) -> Vec<Match> {
    let keys = |pieces: &[Piece]| pieces.iter().map(match_key).collect::<Vec<_>>();
    let mut matches = match_equal(&keys(old), &keys(new));
    if matches.iter().filter(|found| matches!(found, Match::Kept { .. })).count() == old.len() {
        return matches;
    }

    // A gap is a stretch between two blocks that stayed put, named by how many such blocks come before it.
    let (mut kept, mut anchors, mut new_left) = (HashSet::new(), Vec::new(), Vec::new());
    for (n, found) in matches.iter().enumerate() {
        match *found {
            Match::Kept { old, moved } => {
                kept.insert(old);
                if !moved {
                    anchors.push(old);
                }
            }
            _ => new_left.push(Leftover::of(n, anchors.len(), new)),
        }
    }
    let gap = |o: usize| anchors.partition_point(|anchor| *anchor < o);
    let old_left: Vec<_> = (0..old.len()).filter(|o| !kept.contains(o)).map(|o| Leftover::of(o, gap(o), old)).collect();
    pair_leftovers(&old_left, &new_left, &mut matches);
    matches
}

fn match_equal(old: &[String], new: &[String]) -> Vec<Match> {
    // The diff sees only keys that both sides have, so a complete rewrite costs it nothing.
    let shared = |these: &[String], those: &[String]| {
        let those: HashSet<&String> = those.iter().collect();
        (0..these.len()).filter(|n| those.contains(&these[*n])).collect::<Vec<_>>()
    };
    let (old_shared, new_shared) = (shared(old, new), shared(new, old));
    let old_keys: Vec<_> = old_shared.iter().map(|o| &old[*o]).collect();
    let new_keys: Vec<_> = new_shared.iter().map(|n| &new[*n]).collect();
    let (mut matches, mut free) = (vec![Match::New; new.len()], BTreeSet::from_iter(old_shared.iter().copied()));
    for op in similar::capture_diff_slices(Algorithm::Myers, &old_keys, &new_keys) {
        if let DiffOp::Equal { old_index, new_index, len } = op {
            for (o, n) in old_shared[old_index..][..len].iter().zip(&new_shared[new_index..]) {
                matches[*n] = Match::Kept { old: *o, moved: false };
                free.remove(o);
            }
        }
    }
    let mut elsewhere: HashMap<&String, VecDeque<usize>> = HashMap::new();
    free.into_iter().for_each(|o| elsewhere.entry(&old[o]).or_default().push_back(o));
    for n in new_shared {
        if matches[n] == Match::New
            && let Some(old) = elsewhere.get_mut(&new[n]).and_then(VecDeque::pop_front)
        {
            matches[n] = Match::Kept { old, moved: true };
        }
    }
    matches
}

struct Leftover {
    index: usize,
    gap: usize,
    /// Only blocks of one family replace each other. Tags and aliases never do.
    family: Option<std::mem::Discriminant<BlockKind>>,
    words: BTreeSet<String>,
}

impl Leftover {
    fn of(index: usize, gap: usize, pieces: &[Piece]) -> Self {
        use BlockKind::{Alias, Code, Description, ListItem, Paragraph, TableRow, Tag, Title};
        let Piece { kind, text, .. } = &pieces[index];
        let (family, gap) = match kind {
            Tag | Alias => (None, gap),
            Title | Description => (Some(kind), 0),
            ListItem | TableRow | Code => (Some(&Paragraph), gap),
            _ => (Some(kind), gap),
        };
        let words = words(&without_link_markup(&citations::rewrite(text, |_| None)));
        Self { index, gap, family: family.map(discriminant), words }
    }

    /// How alike the two are, in thousandths, if this block rewords `old`: half its words come from there,
    /// or it holds nearly all of the old block's.
    fn rewording(&self, old: &Self) -> Option<usize> {
        let shared = self.words.intersection(&old.words).count();
        let rewords = shared > 0 && (shared * 2 >= self.words.len() || shared * 5 >= old.words.len() * 4);
        rewords.then(|| 2000 * shared / (self.words.len() + old.words.len()))
    }
}

fn pair_leftovers(old: &[Leftover], new: &[Leftover], matches: &mut [Match]) {
    let mut pairs = Vec::new();
    if old.len() * new.len() <= MAX_COMPARISONS {
        for n in new.iter().filter(|n| n.family.is_some()) {
            let alike = old.iter().filter(|o| o.family == n.family).filter_map(|o| Some((n.rewording(o)?, o)));
            pairs.extend(alike.map(|(score, o)| (std::cmp::Reverse(score), o.gap != n.gap, n.index, o.index)));
        }
    }
    pairs.sort();
    let mut taken = HashSet::new();
    for (_, _, n, old) in pairs {
        if matches[n] == Match::New && taken.insert(old) {
            matches[n] = Match::Replaces { old, rewords: true };
        }
    }
    let mut in_place: HashMap<_, VecDeque<&Leftover>> = HashMap::new();
    for o in old.iter().filter(|o| o.family.is_some() && !taken.contains(&o.index)) {
        in_place.entry((o.gap, o.family)).or_default().push_back(o);
    }
    for n in new {
        if matches[n.index] == Match::New
            && let Some(o) = in_place.get_mut(&(n.gap, n.family)).and_then(VecDeque::pop_front)
        {
            matches[n.index] = Match::Replaces { old: o.index, rewords: n.rewording(o).is_some() };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::page::Document;

    fn aligned(old: &str, new: &str) -> Vec<Match> {
        align(&Document::parse(old).pieces, &Document::parse(new).pieces)
    }

    #[test]
    fn whitespace_citations_and_link_markup_do_not_count() {
        let kept = |old| Match::Kept { old, moved: false };
        assert_eq!(
            aligned("Herons wade\nin water.\n\n1. Owls", "[[a|Herons]] wade in [water](w.md).[^e]\n\n- Owls"),
            [kept(0), kept(1)]
        );
    }

    #[test]
    fn what_looks_like_a_link_in_code_counts() {
        let found = aligned("Call `handlers[0](request)` now.", "Call `handlers[0](response)` now.");
        assert_eq!(found, [Match::Replaces { old: 0, rewords: true }]);
    }

    #[test]
    fn moves_rewordings_and_replacements_are_told_apart() {
        let found = aligned(
            "Moves.\n\nOne.\n\nTwo.\n\nThe port is 7000.\n\nOwls hoot.",
            "One.\n\nTwo.\n\nTrout swim.\n\nThe port is 7001.\n\nMoves.\n\n# New",
        );
        let expected = [
            Match::Replaces { old: 4, rewords: false },
            Match::Replaces { old: 3, rewords: true },
            Match::Kept { old: 0, moved: true },
            Match::New,
        ];
        assert_eq!(found[2..], expected);
    }
}
