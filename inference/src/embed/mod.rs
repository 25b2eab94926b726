//! Turns texts into vectors with a BERT or XLM-R sentence model, on this machine.
//!
//! `lore` is a short-lived process, so loading is much of the cost. Only the rows of the tokens in hand are read from the
//! largest table of weights, and the tokenizer's pieces come from a table that is built once.

mod encoder;
mod layout;
mod linear;
mod scale;
mod tokenizer;
mod weights;

use std::path::Path;

use lore_base::{Error, Result};
use rayon::prelude::*;

use self::encoder::Encoder;
pub(crate) use self::layout::lacks;
pub use self::layout::{LARGE_FILES, Layout, SMALL_FILES};
pub use self::scale::Scale;
pub use self::tokenizer::Tokenizer;

/// Texts are joined into batches of about this many tokens, with no padding. Such a batch stays in a core's cache.
const BATCH_TOKENS: usize = 256;

#[derive(Clone, Copy)]
pub enum Role {
    Question,
    Passage,
}

pub struct Embedder {
    layout: Layout,
    tokenizer: Tokenizer,
    encoder: Encoder,
}

fn unsupported(cause: impl std::fmt::Display) -> Error {
    Error::invalid(
        format!("this is not a model that lore can run: {cause}"),
        "Give a BERT or XLM-R sentence model with model.safetensors and tokenizer.json, or leave out --model",
    )
}

impl Embedder {
    pub fn open(folder: &Path, tokenizer: Tokenizer) -> Result<Self> {
        let layout = Layout::read(folder)?;
        Ok(Self { encoder: Encoder::load(folder, &layout)?, layout, tokenizer })
    }

    /// How many numbers a vector has.
    pub fn width(&self) -> usize {
        self.layout.config.hidden_size
    }

    /// A long text is known by its start.
    pub fn tokens(&self, text: &str, role: Role) -> Vec<u32> {
        let text = format!("{}{}", self.layout.prompt(role), text.trim());
        let text = if self.layout.lowers_case { text.to_lowercase() } else { text };
        self.tokenizer.encode(&text, self.layout.max_tokens)
    }

    /// Each vector has length 1, and does not depend on the other texts.
    pub fn embed(&self, texts: &[impl AsRef<str> + Sync], role: Role) -> Result<Vec<Vec<f32>>> {
        let sequences: Vec<Vec<u32>> = texts.par_iter().map(|text| self.tokens(text.as_ref(), role)).collect();
        let mut tokens = 0;
        let batches: Vec<&[Vec<u32>]> = sequences
            .split_inclusive(|sequence| {
                tokens += sequence.len();
                let is_full = tokens >= BATCH_TOKENS;
                if is_full {
                    tokens = 0;
                }
                is_full
            })
            .collect();
        let vectors = batches.into_par_iter().with_max_len(1).map(|batch| self.encoder.encode(batch));
        Ok(vectors.collect::<Result<Vec<_>>>()?.concat())
    }
}
