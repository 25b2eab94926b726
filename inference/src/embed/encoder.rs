//! The forward pass of a BERT encoder, from tokens to one vector for each text.

use std::path::Path;

use lore_base::{Error, Result};
use rayon::prelude::*;
use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions};
use rten_simd::{SimdOp, SimdUnaryOp};
use rten_tensor::Matrix;
use rten_vecmath::{Gelu, Normalize, NormalizeOptions, Softmax, Sum, SumSquare, SumSquareSub};

use super::layout::{Layout, Pooling};
use super::linear::{Linear, Scratch, widely};
use super::unsupported;
use super::weights::{Tensor, Weights};

pub(super) struct Encoder {
    weights: Weights,
    words: Tensor,
    positions: Tensor,
    first_position: usize,
    /// Every token is of the first type.
    token_type: Vec<f32>,
    norm: Norm,
    layers: Vec<Layer>,
    heads: usize,
    pooling: Pooling,
}

struct Layer {
    /// Gives each token's query, key and value, side by side.
    into_attention: Linear,
    out_of_attention: Linear,
    attention_norm: Norm,
    widening: Linear,
    narrowing: Linear,
    norm: Norm,
}

struct Norm {
    scale: Vec<f32>,
    bias: Vec<f32>,
    epsilon: f32,
}

impl Norm {
    fn load(weights: &Weights, layout: &Layout, name: &str) -> Result<Self> {
        let list = |part| weights.list(&format!("{name}.LayerNorm.{part}"), layout.config.hidden_size);
        Ok(Self { scale: list("weight")?, bias: list("bias")?, epsilon: layout.epsilon() })
    }

    /// Adds `change` to `states`, and normalises each token.
    fn add(&self, states: &mut [f32], change: &[f32]) {
        add(states, change);
        for row in states.chunks_mut(self.scale.len()) {
            let mean = Sum::new(row).dispatch() / row.len() as f32;
            let variance = SumSquareSub::new(row, mean).dispatch() / row.len() as f32;
            let options = NormalizeOptions {
                pre_scale_bias: mean,
                scale: 1.0 / (variance + self.epsilon).sqrt(),
                element_scale: Some(&self.scale),
                bias: 0.0,
                element_bias: Some(&self.bias),
            };
            Normalize::new_mut(row, options).dispatch();
        }
    }
}

fn add(sums: &mut [f32], more: &[f32]) {
    widely(
        #[inline(always)]
        || {
            for (sum, more) in sums.iter_mut().zip(more) {
                *sum += more;
            }
        },
    );
}

impl Layer {
    fn load(weights: &Weights, layout: &Layout, number: usize) -> Result<Self> {
        let (width, wide) = (layout.config.hidden_size, layout.config.intermediate_size);
        let name = |part: &str| format!("encoder.layer.{number}.{part}");
        let linear = |part, shape| Linear::load(weights, &[name(part)], shape);
        let attention = ["query", "key", "value"].map(|part| name(&format!("attention.self.{part}")));
        Ok(Self {
            into_attention: Linear::load(weights, &attention, [width, width])?,
            out_of_attention: linear("attention.output.dense", [width, width])?,
            attention_norm: Norm::load(weights, layout, &name("attention.output"))?,
            widening: linear("intermediate.dense", [width, wide])?,
            narrowing: linear("output.dense", [wide, width])?,
            norm: Norm::load(weights, layout, &name("output"))?,
        })
    }
}

impl Encoder {
    pub(super) fn load(folder: &Path, layout: &Layout) -> Result<Self> {
        let (weights, config) = (Weights::open(folder)?, &layout.config);
        let table = |name| weights.tensor(&format!("embeddings.{name}_embeddings.weight"), None, config.hidden_size);
        let mut token_type = Vec::new();
        weights.reader()?.read(&table("token_type")?, 0..1, &mut token_type)?;
        let layers = (0..config.num_hidden_layers).into_par_iter().map(|number| Layer::load(&weights, layout, number));
        Ok(Self {
            words: table("word")?,
            positions: table("position")?,
            first_position: layout.first_position,
            token_type,
            norm: Norm::load(&weights, layout, "embeddings")?,
            layers: layers.collect::<Result<_>>()?,
            heads: config.num_attention_heads,
            pooling: layout.pooling,
            weights,
        })
    }

    /// The tokens of all the `sequences` go through the dense layers together, and attend only within their own.
    pub(super) fn encode(&self, sequences: &[Vec<u32>]) -> Result<Vec<Vec<f32>>> {
        let (width, mut states) = (self.token_type.len(), self.first_states(sequences)?);
        let (mut scratch, mut wide, mut attended, mut change) =
            (Scratch::default(), Vec::new(), Vec::new(), Vec::new());
        let mut lengths: Vec<usize> = sequences.iter().map(Vec::len).collect();
        for (number, layer) in self.layers.iter().enumerate() {
            layer.into_attention.apply(&states, &mut wide, &mut scratch)?;
            // After the last attention, the other tokens no longer bear on the first.
            let keeps_only_first = self.pooling == Pooling::FirstToken && number + 1 == self.layers.len();
            let mut start = 0;
            attended.clear();
            for (place, length) in lengths.iter_mut().enumerate() {
                let own = &wide[3 * start * width..3 * (start + *length) * width];
                if keeps_only_first {
                    states.copy_within(start * width..(start + 1) * width, place * width);
                }
                start += *length;
                *length = if keeps_only_first { 1 } else { *length };
                self.attend(own, *length, &mut attended)?;
            }
            states.truncate(attended.len());
            layer.out_of_attention.apply(&attended, &mut change, &mut scratch)?;
            layer.attention_norm.add(&mut states, &change);
            layer.widening.apply(&states, &mut wide, &mut scratch)?;
            Gelu {}.map_mut(&mut wide);
            layer.narrowing.apply(&wide, &mut change, &mut scratch)?;
            layer.norm.add(&mut states, &change);
        }
        let mut rows = states.chunks(width);
        lengths.into_iter().map(|length| direction_of(rows.by_ref().take(length), width)).collect()
    }

    fn first_states(&self, sequences: &[Vec<u32>]) -> Result<Vec<f32>> {
        let (mut reader, mut states, mut places) = (self.weights.reader()?, Vec::new(), Vec::new());
        for sequence in sequences {
            for token in sequence {
                reader.read(&self.words, *token as usize..*token as usize + 1, &mut states)?;
            }
            reader.read(&self.positions, self.first_position..self.first_position + sequence.len(), &mut places)?;
        }
        places.chunks_mut(self.token_type.len()).for_each(|place| add(place, &self.token_type));
        self.norm.add(&mut states, &places);
        Ok(states)
    }

    /// Adds to `attended` what the first `askers` tokens of one sequence take from all of it.
    fn attend(&self, sequence: &[f32], askers: usize, attended: &mut Vec<f32>) -> Result<()> {
        let (gemm, width) = (GemmExecutor::<f32>::new(), self.token_type.len());
        let (length, head_width, start) = (sequence.len() / (3 * width), width / self.heads, attended.len());
        let all = Matrix::from_data([length, 3 * width], sequence);
        let (mut shares, mut taken) = (vec![0.0; askers * length], vec![0.0; askers * head_width]);
        attended.resize(start + askers * width, 0.0);
        for at in (0..width).step_by(head_width) {
            let part =
                |number: usize, rows: usize| all.slice((..rows, number * width + at..number * width + at + head_width));
            let (queries, keys, values) = (part(0, askers), part(1, length).transposed(), part(2, length));
            let scaled = GemmOptions { alpha: 1.0 / (head_width as f32).sqrt(), ..GemmOptions::default() };
            gemm.gemm(&mut shares, GemmInputA::Unpacked(queries), GemmInputB::Unpacked(keys), scaled)
                .map_err(Error::internal)?;
            shares.chunks_mut(length).for_each(|row| _ = Softmax::new_mut(row).dispatch());
            let shares = GemmInputA::Unpacked(Matrix::from_data([askers, length], &shares[..]));
            gemm.gemm(&mut taken, shares, GemmInputB::Unpacked(values), GemmOptions::default())
                .map_err(Error::internal)?;
            for (row, taken) in attended[start..].chunks_mut(width).zip(taken.chunks(head_width)) {
                row[at..at + head_width].copy_from_slice(taken);
            }
        }
        Ok(())
    }
}

/// The mean of the rows, scaled to length 1.
fn direction_of<'a>(rows: impl Iterator<Item = &'a [f32]>, width: usize) -> Result<Vec<f32>> {
    let mut sum = vec![0.0; width];
    rows.for_each(|row| add(&mut sum, row));
    let length = SumSquare::new(&sum).dispatch().sqrt();
    if !length.is_normal() {
        return Err(unsupported("its weights give no numbers"));
    }
    Ok(sum.into_iter().map(|number| number / length).collect())
}
