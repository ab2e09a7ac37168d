//! Checking that a stored matrix keeps the limits under which all back ends agree.

use super::{BLOCK_SIZE, MAX_WEIGHT_NORM, QuantizedMatrix};
use crate::simd::{LANES, QUAD, WEIGHT_ZERO_POINT};

impl QuantizedMatrix<'_> {
    /// Whether every value is below 128, and each half of each output's blocks has a norm of at
    /// most [`MAX_WEIGHT_NORM`]. The matrix must have an input and an output.
    pub fn is_within_limits(self) -> bool {
        let vector_len = self.values.len() / self.scales.len() * LANES;
        let vectors = self.values.chunks(vector_len);
        vectors.flat_map(|vector| vector.chunks(BLOCK_SIZE * LANES)).all(is_block_within_limits)
    }
}

/// `block` has up to [`BLOCK_SIZE`] inputs of sixteen outputs.
fn is_block_within_limits(block: &[u8]) -> bool {
    // A saturated sum is above the limit, and 16-bit lanes vectorize on every processor.
    let (mut squares, mut used_bits) = ([0_u16; QUAD * LANES], [0_u8; QUAD * LANES]);
    for values in block.as_chunks::<{ QUAD * LANES }>().0 {
        for ((sum, bits), &value) in squares.iter_mut().zip(&mut used_bits).zip(values) {
            let weight = u16::from(value.abs_diff(WEIGHT_ZERO_POINT as u8));
            (*sum, *bits) = (sum.saturating_add(weight * weight), *bits | value);
        }
    }
    let max_square = (MAX_WEIGHT_NORM * MAX_WEIGHT_NORM) as u16;
    used_bits.iter().all(|&bits| bits < 128)
        && squares
            .as_chunks()
            .0
            .iter()
            .all(|&[first, second]| first.saturating_add(second) <= max_square)
}
