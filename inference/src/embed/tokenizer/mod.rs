//! The tokenizers of BERT and XLM-R, as a `tokenizer.json` describes them.
//!
//! Parsing that file takes many times as long as answering a question, so it is turned into a table once.

mod pieces;
mod steps;

use std::collections::HashMap;
use std::path::Path;

use lore_base::{Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::pieces::{Method, Pieces};
use self::steps::{Normalizer, Splitter};
use super::layout::{TOKENIZER, lacks, read_json};
use super::unsupported;

/// No token is this long on average, so the rest of a longer text would be cut off anyway.
const MAX_BYTES_PER_TOKEN: usize = 32;

/// All of the file but its pieces.
#[derive(Serialize, Deserialize)]
struct Rules {
    #[serde(default)]
    added_tokens: Vec<AddedToken>,
    normalizer: Option<Value>,
    pre_tokenizer: Option<Value>,
    post_processor: Value,
    model: Value,
}

/// It is found in the text as it is written, before anything else is done.
#[derive(Serialize, Deserialize)]
struct AddedToken {
    id: u32,
    content: String,
    #[serde(default)]
    lstrip: bool,
    #[serde(default)]
    rstrip: bool,
}

/// The rules as JSON, a map from each piece to its id, and the pieces' scores.
type Table = (Vec<u8>, Vec<u8>, Vec<f32>);

pub struct Tokenizer {
    added_tokens: Vec<AddedToken>,
    normalizer: Option<Normalizer>,
    splitter: Option<Splitter>,
    pieces: Pieces,
    /// The tokens that open and close a text.
    ends: [u32; 2],
}

fn unreadable(cause: impl std::fmt::Display) -> Error {
    unsupported(format!("its {TOKENIZER} is of a kind that lore cannot read: {cause}"))
}

impl Tokenizer {
    /// The table of the tokenizer in `folder`, for [`Self::from_table`].
    pub fn table_of(folder: &Path) -> Result<Vec<u8>> {
        let mut rules: Rules = read_json(folder, TOKENIZER)?.ok_or_else(|| lacks(TOKENIZER))?;
        let vocabulary = rules.model.get_mut("vocab").map(Value::take).unwrap_or_default();
        let (mut ids, mut scores) = (Vec::new(), Vec::new());
        match Method::deserialize(&rules.model).map_err(unreadable)? {
            Method::WordPiece { .. } => {
                ids.extend(HashMap::<String, u64>::deserialize(vocabulary).map_err(unreadable)?)
            }
            Method::Unigram { .. } => {
                for (piece, score) in Vec::<(String, f32)>::deserialize(vocabulary).map_err(unreadable)? {
                    ids.push((piece, scores.len() as u64));
                    scores.push(score);
                }
            }
        }
        // Of two equal pieces, the later counts.
        ids.sort_unstable_by(|(a, a_id), (b, b_id)| a.cmp(b).then(b_id.cmp(a_id)));
        ids.dedup_by(|(a, _), (b, _)| a == b);
        let map = fst::Map::from_iter(ids).map_err(unreadable)?.into_fst().into_inner();
        let table: Table = (serde_json::to_vec(&rules).map_err(Error::internal)?, map, scores);
        let mut bytes = bincode::encode_to_vec(table, bincode::config::legacy()).map_err(Error::internal)?;
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        Ok(bytes)
    }

    pub fn from_table(bytes: &[u8]) -> Result<Self> {
        let whole = bytes.split_last_chunk().filter(|(bytes, sum)| crc32fast::hash(bytes).to_le_bytes() == **sum);
        let (bytes, _) = whole.ok_or_else(|| unreadable("its table is damaged"))?;
        let ((rules, map, scores), _) =
            bincode::decode_from_slice::<Table, _>(bytes, bincode::config::legacy()).map_err(unreadable)?;
        let mut rules: Rules = serde_json::from_slice(&rules).map_err(unreadable)?;
        rules.added_tokens.retain(|token| !token.content.is_empty());
        let method = Method::deserialize(rules.model).map_err(unreadable)?;
        Ok(Self {
            added_tokens: rules.added_tokens,
            normalizer: rules.normalizer.map(Normalizer::deserialize).transpose().map_err(unreadable)?,
            splitter: rules.pre_tokenizer.map(Splitter::deserialize).transpose().map_err(unreadable)?,
            pieces: Pieces::new(method, fst::raw::Fst::new(map).map_err(unreadable)?, scores).map_err(unreadable)?,
            ends: ends_of(&rules.post_processor).ok_or_else(|| unreadable("no token opens and closes a text"))?,
        })
    }

    /// At most `limit` tokens, with those at the ends.
    pub(super) fn encode(&self, text: &str, limit: usize) -> Vec<u32> {
        let mut rest = &text[..text.floor_char_boundary(limit * MAX_BYTES_PER_TOKEN)];
        let mut tokens = vec![self.ends[0]];
        while tokens.len() < limit {
            let found = self.added_tokens.iter().filter_map(|token| Some((rest.find(&token.content)?, token)));
            let Some((at, added)) = found.min_by_key(|(at, token)| (*at, std::cmp::Reverse(token.content.len())))
            else {
                self.add_plain(rest, &mut tokens);
                break;
            };
            let (before, after) = (&rest[..at], &rest[at + added.content.len()..]);
            self.add_plain(if added.lstrip { before.trim_end() } else { before }, &mut tokens);
            tokens.push(added.id);
            rest = if added.rstrip { after.trim_start() } else { after };
        }
        tokens.truncate(limit - 1);
        tokens.push(self.ends[1]);
        tokens
    }

    fn add_plain(&self, text: &str, tokens: &mut Vec<u32>) {
        let normal = self.normalizer.iter().fold(text.to_owned(), |text, normalizer| normalizer.apply(text));
        if !normal.is_empty() {
            let words = self.splitter.iter().fold(vec![normal], |words, splitter| splitter.apply(words));
            words.iter().for_each(|word| self.pieces.cut(word, tokens));
        }
    }
}

fn ends_of(processor: &Value) -> Option<[u32; 2]> {
    let of_template =
        |item: &Value| processor["special_tokens"][item["SpecialToken"]["id"].as_str()?]["ids"][0].as_u64();
    let [first, last] = match processor["single"].as_array().map(Vec::as_slice) {
        Some([first, _, last]) => [of_template(first)?, of_template(last)?],
        Some(_) => return None,
        None => [processor["cls"][1].as_u64()?, processor["sep"][1].as_u64()?],
    };
    Some([first as u32, last as u32])
}
