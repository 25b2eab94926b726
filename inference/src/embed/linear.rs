//! A dense layer in 8-bit numbers, which a processor multiplies up to four times as fast as floats.
//!
//! Each row of the weights and each token has a scale of its own, so a token's result does not depend on its batch.

use lore_base::{Error, Result};
use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix, QuantParams};
use rten_simd::{Isa, SimdOp};
use rten_tensor::Matrix;
use rten_vecmath::{ExtendInit, MinMax, Quantize};

use super::weights::Weights;

/// So many rows of weights are read at a time, which keeps them in the cache.
const ROWS_READ: usize = 32;
/// Adding this to a small float leaves its nearest whole number in the lowest bits.
const ROUNDER: f32 = 12_582_912.0;

type Gemm = GemmExecutor<u8, i8, i32>;

/// Runs `work` with the widest vector instructions that this processor has. It must be marked `#[inline(always)]`.
pub(super) fn widely<T>(work: impl FnOnce() -> T) -> T {
    struct Work<F>(F);
    impl<T, F: FnOnce() -> T> SimdOp for Work<F> {
        type Output = T;

        #[inline(always)]
        fn eval<I: Isa>(self, _: I) -> T {
            self.0()
        }
    }
    Work(work).dispatch()
}

pub(super) struct Linear {
    weights: PackedBMatrix<i8>,
    scales: Vec<f32>,
    bias: Vec<f32>,
    inputs: usize,
}

/// Kept from one layer to the next, since fresh memory is slow to get.
#[derive(Default)]
pub(super) struct Scratch {
    bytes: Vec<u8>,
    zeros: Vec<u8>,
    scales: Vec<f32>,
    sums: Vec<i32>,
}

impl Linear {
    /// The outputs of all the `names` stand side by side.
    pub(super) fn load(weights: &Weights, names: &[String], [inputs, outputs]: [usize; 2]) -> Result<Self> {
        let gemm = Gemm::new();
        // Older processors add pairs of products in 16 bits, which whole bytes would overflow.
        let largest = if gemm.may_saturate() { 63.0 } else { 127.0 };
        let (mut reader, mut rows) = (weights.reader()?, Vec::new());
        let (mut bytes, mut scales, mut bias) = (Vec::new(), Vec::new(), Vec::new());
        for name in names {
            let tensor = weights.tensor(&format!("{name}.weight"), Some(outputs), inputs)?;
            bytes.reserve(inputs * outputs);
            for first in (0..outputs).step_by(ROWS_READ) {
                rows.clear();
                reader.read(&tensor, first..outputs.min(first + ROWS_READ), &mut rows)?;
                for row in rows.chunks(inputs) {
                    let (least, most) = MinMax::new(row).dispatch();
                    let factor = largest / most.max(-least).max(1e-20);
                    widely(
                        #[inline(always)]
                        || bytes.extend(row.iter().map(|weight| (weight * factor + ROUNDER).to_bits() as i8)),
                    );
                    scales.push(1.0 / factor);
                }
            }
            bias.extend(weights.list(&format!("{name}.bias"), outputs)?);
        }
        let weights = gemm.prepack_b(Matrix::from_data([scales.len(), inputs], &bytes[..]).transposed());
        Ok(Self { weights, scales, bias, inputs })
    }

    /// `input` and `output` have a row for each token.
    pub(super) fn apply(&self, input: &[f32], output: &mut Vec<f32>, scratch: &mut Scratch) -> Result<()> {
        let (tokens, outputs) = (input.len() / self.inputs, self.bias.len());
        scratch.quantise(input, self.inputs);
        if scratch.sums.len() < tokens * outputs {
            scratch.sums.resize(tokens * outputs, 0);
        }
        let sums = &mut scratch.sums[..tokens * outputs];
        let bytes = GemmInputA::Unpacked(Matrix::from_data([tokens, self.inputs], &scratch.bytes[..]));
        let options =
            GemmOptions { a_quant: Some(QuantParams { zero_point: &scratch.zeros }), ..GemmOptions::default() };
        Gemm::new().gemm(sums, bytes, GemmInputB::Packed(&self.weights), options).map_err(Error::internal)?;
        output.resize(tokens * outputs, 0.0);
        widely(
            #[inline(always)]
            || {
                for ((row, sums), token_scale) in
                    output.chunks_mut(outputs).zip(sums.chunks(outputs)).zip(&scratch.scales)
                {
                    for (((number, sum), scale), bias) in row.iter_mut().zip(sums).zip(&self.scales).zip(&self.bias) {
                        *number = *sum as f32 * token_scale * scale + bias;
                    }
                }
            },
        );
        Ok(())
    }
}

impl Scratch {
    fn quantise(&mut self, input: &[f32], width: usize) {
        self.bytes.clear();
        self.zeros.clear();
        self.scales.clear();
        self.bytes.reserve(input.len());
        for row in input.chunks(width) {
            let (least, most) = MinMax::new(row).dispatch();
            let scale = (most.max(0.0) - least.min(0.0)).max(1e-20) / 255.0;
            let zero = (-least.min(0.0) / scale).round() as u8;
            self.bytes.extend_init(|room| Quantize::new(row, &mut room[..width], 1.0 / scale, zero).dispatch());
            self.zeros.push(zero);
            self.scales.push(scale);
        }
    }
}
