//! Matrix products with quantized weights and dynamically quantized activations.
//!
//! Weights have one scale for each output. Activations have one scale for each row and *block* of
//! [`BLOCK_SIZE`] inputs, so a row's result does not depend on the other rows.
//!
//! Besides the largest magnitude, each scale limits the L2 norm of each half of a block (see
//! [`Accumulator`]). By the Cauchy-Schwarz inequality, the dot product of a half is then at most
//! [`MAX_WEIGHT_NORM`] times [`MAX_ACTIVATION_NORM`], which fits an `i16`. So a back end without
//! 32-bit dot products accumulates a whole block in 16 bits, and still gets the exact sum.

mod limits;

use std::mem::MaybeUninit;

use crate::simd::math::{round, round_to_integer};
use crate::simd::{Accumulator, Backend, IntegerKernel, LANES, QUAD, Vector, WEIGHT_ZERO_POINT};

/// The inputs that share an activation scale.
const BLOCK_SIZE: usize = 128;

#[cfg(feature = "train")]
const MAX_WEIGHT: f32 = 63.0;
const MAX_ACTIVATION: f32 = 127.0;
const MAX_WEIGHT_NORM: f32 = 160.0;
const MAX_ACTIVATION_NORM: f32 = 204.0;
const _: () = assert!(MAX_WEIGHT_NORM * MAX_ACTIVATION_NORM < i16::MAX as f32);

/// The most that rounding adds to the norm of a half: 0.5 in each of its 64 components.
const ROUNDING_NORM: f32 = 4.0;

/// The smallest scale, which a block or an output of zeros gets.
const MIN_SCALE: f32 = 1e-12;

/// The blocks that are quantized together, on the stack, and the most rows among them.
const CHUNK_BLOCKS: usize = 192;
const CHUNK_ROWS: usize = 48;

/// The output vectors whose weights stay in the L1 cache while a chunk's rows are multiplied.
const GROUP_VECTORS: usize = 4;

/// A view of a quantized weight matrix. Its input and output sizes are multiples of [`LANES`].
#[derive(Clone, Copy)]
pub(crate) struct QuantizedMatrix<'a> {
    /// Indexed by `[output / 16][input / 4][output % 16][input % 4]`. Each is the weight divided by
    /// its output's scale, rounded, plus [`WEIGHT_ZERO_POINT`].
    pub values: &'a [u8],
    /// One for each output.
    pub scales: &'a [f32],
}

/// The index in [`QuantizedMatrix::values`] of a weight.
#[cfg(feature = "train")]
fn get_packed_index(input_size: usize, input: usize, output: usize) -> usize {
    let vector = output / LANES * (input_size / QUAD) + input / QUAD;
    (vector * LANES + output % LANES) * QUAD + input % QUAD
}

/// Quantizes a row-major matrix with a row for each input. Returns its values and its scales.
#[cfg(feature = "train")]
pub(crate) fn quantize_matrix(weights: &[f32], output_size: usize) -> (Vec<u8>, Vec<f32>) {
    let input_size = weights.len() / output_size;
    assert!(input_size.is_multiple_of(LANES) && output_size.is_multiple_of(LANES));
    let mut scales = vec![MIN_SCALE; output_size];
    for block in weights.chunks(BLOCK_SIZE * output_size) {
        for (output, scale) in scales.iter_mut().enumerate() {
            let mut squared_norms = [0.0; 2];
            for (input, weight) in block[output..].iter().step_by(output_size).enumerate() {
                squared_norms[input % QUAD / 2] += weight * weight;
                *scale = scale.max(weight.abs() / MAX_WEIGHT);
            }
            let norm = f32::max(squared_norms[0], squared_norms[1]).sqrt();
            *scale = scale.max(norm / (MAX_WEIGHT_NORM - ROUNDING_NORM));
        }
    }
    let mut values = vec![0; weights.len()];
    for (input, row) in weights.chunks_exact(output_size).enumerate() {
        for (output, (weight, scale)) in row.iter().zip(&scales).enumerate() {
            let level = (weight / scale).round_ties_even() as i32;
            values[get_packed_index(input_size, input, output)] = (level + WEIGHT_ZERO_POINT) as u8;
        }
    }
    (values, scales)
}

#[cfg(feature = "train")]
impl QuantizedMatrix<'_> {
    /// The weights as a row-major matrix with a row for each input.
    pub fn dequantize(self) -> Vec<f32> {
        let mut weights = vec![0.0; self.values.len()];
        let input_size = self.values.len() / self.scales.len();
        for (input, row) in weights.chunks_exact_mut(self.scales.len()).enumerate() {
            for (output, (weight, scale)) in row.iter_mut().zip(self.scales).enumerate() {
                let value = self.values[get_packed_index(input_size, input, output)];
                *weight = (i32::from(value) - WEIGHT_ZERO_POINT) as f32 * scale;
            }
        }
        weights
    }
}

/// `output = input * weights + bias`, or without a bias `output += input * weights`.
pub(super) struct QuantizedProduct<'a> {
    pub input: &'a [f32],
    /// The floats from one row of `input` to the next.
    pub input_stride: usize,
    pub weights: QuantizedMatrix<'a>,
    pub bias: Option<&'a [f32]>,
    /// Its rows are contiguous.
    pub output: &'a mut [f32],
    /// The row count, the input size and the output size.
    pub size: [usize; 3],
}

impl QuantizedProduct<'_> {
    pub fn compute(self, backend: Backend) {
        let [row_count, input_size, output_size] = self.size;
        assert!(input_size.is_multiple_of(LANES) && output_size.is_multiple_of(LANES));
        assert!((1..=CHUNK_BLOCKS * BLOCK_SIZE).contains(&input_size));
        assert!(self.weights.values.len() == input_size * output_size);
        assert!(self.weights.scales.len() == output_size);
        assert!(self.bias.is_none_or(|bias| output_size <= bias.len()));
        assert!(row_count * output_size <= self.output.len());
        if row_count > 0 {
            backend.run_integer(CheckedProduct(self));
        }
    }
}

/// One row's quantized activations for up to [`BLOCK_SIZE`] inputs.
#[derive(Default)]
#[repr(C, align(16))]
struct Block {
    values: [[i8; LANES]; BLOCK_SIZE / LANES],
    scale: f32,
    inverse_scale: f32,
    /// The accumulator's initial value, which cancels the weights' zero point.
    initial_sum: i32,
}

#[inline(always)]
fn sum_halves<V: Vector>(values: V) -> [f32; 2] {
    let [a, b, c, d] = values.sum_quads();
    [a + b, c + d]
}

/// The smallest scale that keeps a block within [`MAX_ACTIVATION`] and [`MAX_ACTIVATION_NORM`].
#[inline(always)]
fn compute_activation_scale<V: Vector>(activations: &[f32]) -> f32 {
    let (mut max_square, mut square_sum) = (V::splat(0.0), V::splat(0.0));
    for vector in activations.as_chunks().0 {
        let square = V::from_array(vector).mul(V::from_array(vector));
        (max_square, square_sum) = (max_square.max(square), square_sum.add(square));
    }
    let [first, second] = sum_halves(square_sum);
    let norm_limit = MAX_ACTIVATION_NORM - ROUNDING_NORM;
    let by_norm = first.max(second) * norm_limit.powi(-2);
    let by_magnitude = max_square.reduce_max() * MAX_ACTIVATION.powi(-2);
    (by_norm.max(by_magnitude) + MIN_SCALE * MIN_SCALE).sqrt()
}

#[inline(always)]
fn quantize_block<A: Accumulator>(activations: &[f32], block: &mut Block) {
    let (factor, mut sum) = (A::Float::splat(block.inverse_scale), A::Float::splat(0.0));
    for (vector, values) in activations.as_chunks().0.iter().zip(&mut block.values) {
        let levels = round(A::Float::from_array(vector).mul(factor));
        sum = sum.add(levels);
        *values = A::narrow(levels);
    }
    let cancel = |sum: f32| round_to_integer(sum).wrapping_mul(-WEIGHT_ZERO_POINT);
    block.initial_sum = A::encode_halves(sum_halves(sum).map(cancel));
}

/// A product whose sizes fit its slices.
struct CheckedProduct<'a>(QuantizedProduct<'a>);

/// Consecutive quantized rows.
#[derive(Clone, Copy)]
struct Chunk<'a> {
    /// Indexed by block and then by row.
    blocks: &'a [Block],
    first_row: usize,
    row_count: usize,
}

impl IntegerKernel for CheckedProduct<'_> {
    #[inline(always)]
    fn run<A: Accumulator>(mut self) {
        let [total_rows, input_size, output_size] = self.0.size;
        let (block_count, vector_count) = (input_size.div_ceil(BLOCK_SIZE), output_size / LANES);
        let chunk_count = total_rows.div_ceil(CHUNK_ROWS.min(CHUNK_BLOCKS / block_count));
        let chunk_rows = total_rows.div_ceil(chunk_count);
        let mut buffer = [const { MaybeUninit::uninit() }; CHUNK_BLOCKS];
        for first_row in (0..total_rows).step_by(chunk_rows) {
            let row_count = chunk_rows.min(total_rows - first_row);
            let buffer = &mut buffer[..block_count * row_count];
            let blocks = self.quantize_rows::<A>(first_row, row_count, buffer);
            let chunk = Chunk { blocks, first_row, row_count };
            for first in (0..vector_count).step_by(GROUP_VECTORS) {
                let end = vector_count.min(first + GROUP_VECTORS);
                if A::TILE_VECTORS >= GROUP_VECTORS && end - first == GROUP_VECTORS {
                    self.multiply_group::<A, GROUP_VECTORS>(chunk, first, end);
                } else {
                    self.multiply_group::<A, 1>(chunk, first, end);
                }
            }
        }
    }
}

impl CheckedProduct<'_> {
    /// Fills `buffer`, whose length is a multiple of `row_count`, with the blocks of a [`Chunk`].
    #[inline(always)]
    fn quantize_rows<'b, A: Accumulator>(
        &self,
        first_row: usize,
        row_count: usize,
        buffer: &'b mut [MaybeUninit<Block>],
    ) -> &'b [Block] {
        let QuantizedProduct { input, input_stride, size: [_, input_size, _], .. } = self.0;
        let get_activations = |block: usize, row: usize| {
            let activations = &input[(first_row + row) * input_stride..][..input_size];
            &activations[block * BLOCK_SIZE..input_size.min((block + 1) * BLOCK_SIZE)]
        };
        // Two passes, so that the long latencies of the scales overlap.
        for (index, slots) in buffer.chunks_mut(row_count).enumerate() {
            for (row, slot) in slots.iter_mut().enumerate() {
                let scale = compute_activation_scale::<A::Float>(get_activations(index, row));
                slot.write(Block { scale, inverse_scale: scale.recip(), ..Block::default() });
            }
        }
        // SAFETY: the loop above wrote every element.
        let blocks = unsafe { buffer.assume_init_mut() };
        for (index, blocks) in blocks.chunks_mut(row_count).enumerate() {
            for (row, block) in blocks.iter_mut().enumerate() {
                quantize_block::<A>(get_activations(index, row), block);
            }
        }
        blocks
    }

    /// Computes the output vectors `first..end` of every row of `chunk`, `W` at a time.
    #[inline(always)]
    fn multiply_group<A: Accumulator, const W: usize>(
        &mut self,
        chunk: Chunk,
        first: usize,
        end: usize,
    ) {
        let mut row = 0;
        while row < chunk.row_count {
            let remaining = chunk.row_count - row;
            // The last two tiles share their rows evenly.
            let height = match remaining.div_ceil(A::TILE_ROWS) {
                1 => remaining,
                2 => remaining.div_ceil(2),
                _ => A::TILE_ROWS,
            };
            for vector in (first..end).step_by(W) {
                match height {
                    6 if A::TILE_ROWS >= 6 => self.multiply_tile::<A, 6, W>(chunk, row, vector),
                    5 if A::TILE_ROWS >= 5 => self.multiply_tile::<A, 5, W>(chunk, row, vector),
                    4 if A::TILE_ROWS >= 4 => self.multiply_tile::<A, 4, W>(chunk, row, vector),
                    3 if A::TILE_ROWS >= 3 => self.multiply_tile::<A, 3, W>(chunk, row, vector),
                    2 => self.multiply_tile::<A, 2, W>(chunk, row, vector),
                    _ => self.multiply_tile::<A, 1, W>(chunk, row, vector),
                }
            }
            row += height;
        }
    }

    /// Computes `H` rows of `W` output vectors in registers.
    #[inline(always)]
    fn multiply_tile<A: Accumulator, const H: usize, const W: usize>(
        &mut self,
        chunk: Chunk,
        row: usize,
        vector: usize,
    ) {
        let QuantizedProduct { weights, bias, output, size, .. } = &mut self.0;
        let ([_, input_size, output_size], column) = (*size, vector * LANES);
        // SAFETY: `compute` checked the slices against the sizes, the callers keep the tile within
        // the chunk's rows and the output vectors, and the chunk has a block for every row and
        // every `BLOCK_SIZE` inputs.
        unsafe {
            let output = output.as_mut_ptr().add((chunk.first_row + row) * output_size + column);
            let (mut addend, mut addend_stride) = match bias {
                Some(bias) => (bias.as_ptr().add(column), 0),
                None => (output.cast_const(), output_size),
            };
            let mut values = weights.values.as_ptr().add(column * input_size);
            for index in 0..input_size.div_ceil(BLOCK_SIZE) {
                let blocks: &[Block; H] =
                    &*chunk.blocks.as_ptr().add(index * chunk.row_count + row).cast();
                let mut sums = [[A::splat(0); W]; H];
                for i in 0..H {
                    sums[i] = [A::splat(blocks[i].initial_sum); W];
                }
                #[expect(
                    clippy::needless_range_loop,
                    reason = "`part` indexes the block of every row"
                )]
                for part in 0..BLOCK_SIZE.min(input_size - index * BLOCK_SIZE) / LANES {
                    for quad in 0..LANES / QUAD {
                        let mut factors = [A::load_weights(&*values.cast()); W];
                        for (j, factor) in factors.iter_mut().enumerate() {
                            *factor = A::load_weights(&*values.add(j * LANES * input_size).cast());
                        }
                        values = values.add(QUAD * LANES);
                        for i in 0..H {
                            let inputs =
                                A::splat_inputs(blocks[i].values[part].as_chunks().0[quad]);
                            for (sum, &factor) in sums[i].iter_mut().zip(&factors) {
                                *sum = sum.dot_add(factor, inputs);
                            }
                        }
                    }
                }
                for i in 0..H {
                    for (j, sum) in sums[i].iter().enumerate() {
                        let scale = A::Float::load(weights.scales.as_ptr().add(column + j * LANES));
                        let previous = A::Float::load(addend.add(i * addend_stride + j * LANES));
                        let product = sum.to_float().mul(scale);
                        let result = product.mul_add(A::Float::splat(blocks[i].scale), previous);
                        result.store(output.add(i * output_size + j * LANES));
                    }
                }
                (addend, addend_stride) = (output.cast_const(), output_size);
            }
        }
    }
}

#[cfg(all(test, feature = "train"))]
mod tests;
