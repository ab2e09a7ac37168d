//! One gradient step over the shards of a batch.
//!
//! The shards' gradients are added in order, so the thread count does not change the result.

use rayon::prelude::*;

use super::model::Model;
use super::shard::{DropoutConfig, Shard};
use super::store::ExampleStore;
use crate::Result;
use crate::nn::adam::{Adam, StepOptions};
use crate::nn::matrix::add_assign;
use crate::random::Random;
use crate::simd::LANES;

pub(super) const BETA2: f32 = 0.99;
const DENSE_WEIGHT_DECAY: f32 = 0.1;
const EMBEDDING_WEIGHT_DECAY: f32 = 0.05;
/// The floats of the gradient that one task adds up over all shards.
const REDUCTION_CHUNK: usize = 1 << 14;

/// The examples of one shard by store index, longest first, and the seed of its dropout.
pub(super) type ShardInput<'a> = (&'a [u32], u64);

/// The model, Adam's moments, and each shard's scratch memory.
pub(super) struct Optimizer {
    pub model: Model,
    pub dense: Adam,
    pub embeddings: Adam,
    dropout: DropoutConfig,
    shards: Vec<Shard>,
    embedding_gradient: Vec<f32>,
}

impl Optimizer {
    pub fn new(model: Model, dropout: DropoutConfig) -> Result<Self> {
        Ok(Self {
            dense: Adam::new(model.layout.len)?,
            embeddings: Adam::new(model.embeddings.len())?,
            dropout,
            shards: Vec::new(),
            embedding_gradient: vec![0.0; model.embeddings.len()],
            model,
        })
    }

    /// Updates the model from a non-empty batch on the current rayon pool, and returns the loss.
    pub fn take_step(
        &mut self,
        store: &ExampleStore,
        batch: &[ShardInput],
        rate: f32,
    ) -> Result<f64> {
        self.shards.resize_with(self.shards.len().max(batch.len()), Shard::default);
        let (model, shards) = (&mut self.model, &mut self.shards[..batch.len()]);
        shards.par_iter_mut().zip(batch).try_for_each(|(shard, &(indices, seed))| {
            let build = |&index: &u32| model.vocabulary.build_example(store, index as usize);
            let examples: Vec<_> = indices.iter().map(build).collect();
            shard.learn(model, &Vec::from_iter(&examples), self.dropout, Random::new(seed))
        })?;

        let (width, len) = (model.layout.embedding, model.layout.len);
        let mut used_features = Vec::new();
        for shard in shards.iter() {
            shard.add_to_embeddings(&mut self.embedding_gradient, width);
            used_features.extend(shard.uses.iter().map(|&(feature, _)| feature as usize));
        }
        used_features.sort_unstable();
        used_features.dedup();
        let loss = shards.iter().map(|shard| shard.loss).sum();
        let (first, others) = shards.split_first_mut().expect("a batch has a shard");
        let gradient = &mut first.gradient[..len];
        gradient.par_chunks_mut(REDUCTION_CHUNK).enumerate().for_each(|(index, sums)| {
            for other in others.iter() {
                add_assign(sums, &other.gradient[index * REDUCTION_CHUNK..][..sums.len()]);
            }
        });

        let step = StepOptions {
            learning_rate: rate,
            beta2: BETA2,
            weight_decay: 0.0,
            gradient_scale: compute_inverse_norm(gradient),
        };
        let update_dense = || {
            let step = StepOptions { weight_decay: DENSE_WEIGHT_DECAY, ..step };
            self.dense.step(&mut model.dense, gradient, 0..len, step);
        };
        let update_embeddings = || {
            let step = StepOptions { weight_decay: EMBEDDING_WEIGHT_DECAY, ..step };
            for feature in used_features {
                let row = feature * width..(feature + 1) * width;
                self.embeddings.step(
                    &mut model.embeddings,
                    &mut self.embedding_gradient,
                    row,
                    step,
                );
            }
        };
        rayon::join(update_dense, update_embeddings);
        model.transpose();
        Ok(loss)
    }
}

/// The factor that normalizes `gradient` to unit L2 norm.
pub(super) fn compute_inverse_norm(gradient: &[f32]) -> f32 {
    let mut squares = [0.0_f32; LANES];
    for vector in gradient.as_chunks::<LANES>().0 {
        squares.iter_mut().zip(vector).for_each(|(sum, value)| *sum += value * value);
    }
    squares.iter().sum::<f32>().max(1e-6).sqrt().recip()
}
