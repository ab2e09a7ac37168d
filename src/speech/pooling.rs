//! Attention pooling: a segment's vector is the weighted mean of its frames.
//!
//! A frame's logit is `a · relu(A f + b)`. A bias on the logit would cancel in the softmax.

use std::ops::Range;

use rayon::prelude::*;
use xxhash_rust::xxh3::Xxh3;

use crate::induce::model::pooling_len;
use crate::induce::network::add_rows;
use crate::induce::trainer::Leaves;
use crate::memory::Grow;
use crate::nn::matrix::{Product, Strided};
use crate::nn::parameters::TensorLayout;
use crate::random::Random;
use crate::{Backend, Result};

/// The number of frames in one forward product, and of gradient rows in one backward product.
const FRAMES_PER_BLOCK: usize = 512;
const ROWS_PER_BLOCK: usize = 128;

pub(super) struct Pooling<'a> {
    layer: TensorLayout,
    backend: Backend,
    /// The frames of each leaf.
    leaves: Vec<&'a [f32]>,
    /// The sentences that negative samples are drawn from.
    sentences: Vec<Range<usize>>,
    /// Whether to use the threads of the pool that it runs in.
    is_training: bool,
    /// The direction of the prior, if training uses one.
    branches_left: Option<bool>,
    /// For the leaves that were last embedded: the frames, their hidden activations, and their
    /// attention weights.
    frames: Vec<f32>,
    hidden: Vec<f32>,
    attention: Vec<f32>,
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    let mut sums = [0.0; 16];
    for (a, b) in a.chunks(16).zip(b.chunks(16)) {
        sums.iter_mut().zip(a.iter().zip(b)).for_each(|(sum, (a, b))| *sum += a * b);
    }
    sums.iter().sum()
}

impl<'a> Pooling<'a> {
    pub fn new(size: usize, leaves: Vec<&'a [f32]>) -> Result<Self> {
        let layer = TensorLayout { rows: size, columns: size, ..TensorLayout::default() };
        let (backend, (sentences, frames, hidden, attention)) =
            (Backend::detect()?, Default::default());
        Ok(Self {
            layer,
            backend,
            leaves,
            sentences,
            is_training: false,
            branches_left: None,
            frames,
            hidden,
            attention,
        })
    }

    /// Enables threads, and draws negative samples from `sentences`.
    pub fn prepare_training(&mut self, sentences: &[Range<usize>], branches_left: Option<bool>) {
        self.branches_left = branches_left;
        (self.sentences, self.is_training) = (sentences.to_vec(), true);
    }

    /// The rows of `frames` that belong to each of `leaves`.
    fn compute_frame_rows(&self, leaves: &[u32]) -> Vec<Range<usize>> {
        let lengths =
            leaves.iter().map(|&leaf| self.leaves[leaf as usize].len() / self.dimension());
        lengths.scan(0, |end, length| Some(std::mem::replace(end, *end + length)..*end)).collect()
    }
}

impl Leaves for Pooling<'_> {
    const VALIDATION_STEPS: usize = 100;

    fn dimension(&self) -> usize {
        self.layer.rows
    }

    /// Small weights, so that the attention starts nearly uniform.
    fn initialize_weights(&self, random: &mut Random) -> Vec<f32> {
        let std_dev = 0.3 / (self.dimension() as f32).sqrt();
        (0..pooling_len(self.dimension())).map(|_| std_dev * random.normal()).collect()
    }

    fn branches_left(&self) -> Option<bool> {
        self.branches_left
    }

    fn hash_data(&self, hash: &mut Xxh3) {
        hash.update(self.branches_left.map(u8::from).as_slice());
        self.leaves.iter().for_each(|frames| hash.update(bytemuck::cast_slice(frames)));
    }

    fn sample_negatives(&self, count: usize, random: &mut Random) -> Vec<u32> {
        let leaf = |_| {
            let sentence = &self.sentences[random.below(self.sentences.len())];
            (sentence.start + random.below(sentence.len())) as u32
        };
        (0..count).map(leaf).collect()
    }

    fn embed(&mut self, weights: &[f32], leaves: &[u32], vectors: &mut [f32]) -> Result<()> {
        let (layer, backend, size) = (self.layer, self.backend, self.dimension());
        let (bias, output_vector) = weights[layer.range().end..].split_at(size);
        self.frames.clear();
        leaves.iter().try_for_each(|&leaf| self.frames.try_extend(self.leaves[leaf as usize]))?;
        self.hidden.try_fill(self.frames.len(), 0.0)?;
        self.attention.try_fill(self.frames.len() / size, 0.0)?;
        let attend = |((frames, hidden), logits): ((&[f32], &mut [f32]), &mut [f32])| {
            layer.to_linear(weights).accumulate(backend, frames, hidden);
            for (row, logit) in hidden.chunks_mut(size).zip(logits) {
                row.iter_mut()
                    .zip(bias)
                    .for_each(|(value, bias)| *value = (*value + bias).max(0.0));
                *logit = dot(row, output_vector);
            }
        };
        let (Self { frames, hidden, attention, is_training, .. }, step) =
            (&mut *self, FRAMES_PER_BLOCK * size);
        match is_training {
            true => frames
                .par_chunks(step)
                .zip(hidden.par_chunks_mut(step))
                .zip(attention.par_chunks_mut(FRAMES_PER_BLOCK))
                .for_each(attend),
            false => frames
                .chunks(step)
                .zip(hidden.chunks_mut(step))
                .zip(attention.chunks_mut(FRAMES_PER_BLOCK))
                .for_each(attend),
        }
        for (rows, vector) in
            self.compute_frame_rows(leaves).into_iter().zip(vectors.chunks_mut(size))
        {
            let (frames, attention) =
                (&self.frames[rows.start * size..], &mut self.attention[rows]);
            let max_logit = attention.iter().copied().fold(f32::MIN, f32::max);
            attention
                .iter_mut()
                .for_each(|weight| *weight = (*weight - max_logit).max(-30.0).exp());
            let total: f32 = attention.iter().sum();
            attention.iter_mut().for_each(|weight| *weight /= total);
            TensorLayout { rows: attention.len(), ..layer }
                .to_linear(frames)
                .forward(backend, attention, vector);
        }
        Ok(())
    }

    fn backward(&mut self, weights: &[f32], leaves: &[u32], grads: &[f32], gradient: &mut [f32]) {
        let (size, matrix) = (self.dimension(), self.layer.range().end);
        let (matrix_grad, rest) = gradient.split_at_mut(matrix);
        let ((bias_grad, output_vector_grad), output_vector) =
            (rest.split_at_mut(size), &weights[matrix + size..]);
        for (rows, grad) in self.compute_frame_rows(leaves).into_iter().zip(grads.chunks(size)) {
            let attention_grads: Vec<_> =
                rows.clone().map(|row| dot(&self.frames[row * size..][..size], grad)).collect();
            let mean = dot(&attention_grads, &self.attention[rows.clone()]);
            for (row, derivative) in rows.zip(attention_grads) {
                // The hidden activations are replaced by their gradients.
                let (logit_grad, hidden) = (
                    self.attention[row] * (derivative - mean),
                    &mut self.hidden[row * size..][..size],
                );
                for (value, (total, weight)) in
                    hidden.iter_mut().zip(output_vector_grad.iter_mut().zip(output_vector))
                {
                    *total += logit_grad * *value;
                    *value = if *value > 0.0 { logit_grad * weight } else { 0.0 };
                }
            }
        }
        add_rows(bias_grad, &self.hidden);
        matrix_grad.par_chunks_mut(ROWS_PER_BLOCK * size).enumerate().for_each(|(block, out)| {
            let left = Strided::rows(&self.frames[block * ROWS_PER_BLOCK..], size).transposed();
            let size = [out.len() / size, self.attention.len(), size];
            Product { left, right: &self.hidden, bias: None, out, size }.compute(self.backend);
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_gradient_equals_finite_differences() {
        let (size, mut random) = (5, Random::new(3));
        let mut sample_normal =
            |count: usize| (0..count).map(|_| random.normal()).collect::<Vec<_>>();
        let (frames, weights, grads) =
            (sample_normal(9 * size), sample_normal(pooling_len(size)), sample_normal(3 * size));
        let mut pooling =
            Pooling::new(size, vec![&frames[..4 * size], &frames[3 * size..], &frames[..size]])
                .unwrap();
        let (leaves, mut gradient) = ([1, 0, 2], vec![0.0; weights.len()]);
        let loss = |pooling: &mut Pooling, weights: &[f32]| {
            let mut vectors = vec![0.0; grads.len()];
            pooling.embed(weights, &leaves, &mut vectors).unwrap();
            dot(&vectors, &grads)
        };
        loss(&mut pooling, &weights);
        pooling.backward(&weights, &leaves, &grads, &mut gradient);
        assert!(gradient.iter().filter(|derivative| derivative.abs() > 0.05).count() > 10);
        for (index, derivative) in gradient.iter().enumerate() {
            let [above, below] = [1e-3, -1e-3].map(|step| {
                let mut moved = weights.clone();
                moved[index] += step;
                loss(&mut pooling, &moved)
            });
            assert!(((above - below) / 2e-3 - derivative).abs() < 5e-3, "weight {index}");
        }
    }
}
