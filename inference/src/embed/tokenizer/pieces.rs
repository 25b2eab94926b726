//! Cuts a word into the pieces of a vocabulary.

use fst::raw::{Fst, Output};
use serde::Deserialize;

/// How much less likely than the rarest piece a character is that has none.
const UNKNOWN_PENALTY: f64 = 10.0;

#[derive(Deserialize)]
#[serde(tag = "type")]
pub(super) enum Method {
    /// The likeliest way to cut the whole word.
    Unigram {
        unk_id: u32,
        #[serde(default)]
        byte_fallback: bool,
    },
    /// The longest piece that fits, again and again.
    WordPiece { unk_token: String, continuing_subword_prefix: String, max_input_chars_per_word: usize },
}

pub(super) struct Pieces {
    method: Method,
    ids: Fst<Vec<u8>>,
    scores: Vec<f32>,
    unknown: u32,
    unknown_score: f64,
}

/// The best way so far to reach a place in a word: its score, and where its last piece starts and which that is.
#[derive(Clone, Copy)]
struct Way {
    score: f64,
    start: usize,
    token: u32,
}

impl Pieces {
    pub(super) fn new(method: Method, ids: Fst<Vec<u8>>, scores: Vec<f32>) -> Result<Self, &'static str> {
        let unknown = match &method {
            Method::Unigram { byte_fallback: true, .. } => return Err("it falls back on bytes"),
            Method::Unigram { unk_id, .. } => *unk_id,
            Method::WordPiece { unk_token, .. } => ids.get(unk_token).ok_or("it has no unknown token")?.value() as u32,
        };
        let unknown_score = f64::from(scores.iter().copied().fold(0.0, f32::min)) - UNKNOWN_PENALTY;
        Ok(Self { method, ids, scores, unknown, unknown_score })
    }

    pub(super) fn cut(&self, word: &str, tokens: &mut Vec<u32>) {
        match &self.method {
            Method::Unigram { .. } => tokens.extend(self.likeliest(word)),
            Method::WordPiece { continuing_subword_prefix, max_input_chars_per_word, .. } => {
                let is_short = word.chars().count() <= *max_input_chars_per_word;
                let pieces = is_short.then(|| self.longest_first(word, continuing_subword_prefix)).flatten();
                tokens.extend(pieces.unwrap_or_else(|| vec![self.unknown]));
            }
        }
    }

    /// Visits the length and the id of each start of `text` that is a piece with `prefix` before it, shortest first.
    fn each_start(&self, prefix: &str, text: &str, mut visit: impl FnMut(usize, u32)) {
        let (mut node, mut id) = (self.ids.root(), Output::zero());
        for (length, byte) in (1..).zip(prefix.bytes().chain(text.bytes())) {
            let Some(step) = node.find_input(byte).map(|place| node.transition(place)) else { return };
            (node, id) = (self.ids.node(step.addr), id.cat(step.out));
            if node.is_final() && length > prefix.len() {
                visit(length - prefix.len(), id.cat(node.final_output()).value() as u32);
            }
        }
    }

    fn longest_first(&self, word: &str, prefix: &str) -> Option<Vec<u32>> {
        let (mut tokens, mut rest) = (Vec::new(), word);
        while !rest.is_empty() {
            let mut longest = None;
            self.each_start(if tokens.is_empty() { "" } else { prefix }, rest, |length, id| {
                longest = Some((length, id))
            });
            let (length, id) = longest?;
            tokens.push(id);
            rest = &rest[length..];
        }
        Some(tokens)
    }

    fn likeliest(&self, word: &str) -> Vec<u32> {
        let mut ways = vec![Way { score: f64::NEG_INFINITY, start: 0, token: self.unknown }; word.len() + 1];
        ways[0].score = 0.0;
        for (start, c) in word.char_indices() {
            let (so_far, mut is_known) = (ways[start].score, false);
            let mut offer = |length: usize, token, score: f64| {
                if so_far + score > ways[start + length].score {
                    ways[start + length] = Way { score: so_far + score, start, token };
                }
            };
            self.each_start("", &word[start..], |length, id| {
                is_known |= length == c.len_utf8();
                offer(length, id, self.scores[id as usize].into());
            });
            if !is_known {
                offer(c.len_utf8(), self.unknown, self.unknown_score);
            }
        }
        let (mut tokens, mut end) = (Vec::new(), word.len());
        while end > 0 {
            tokens.push(ways[end].token);
            end = ways[end].start;
        }
        tokens.dedup_by(|a, b| *a == self.unknown && *b == self.unknown);
        tokens.reverse();
        tokens
    }
}
