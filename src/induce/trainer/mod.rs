//! The training loop, for leaves of any kind.

mod batch;
mod examples;
mod leaves;
mod options;
mod state;

use std::ops::Range;

use xxhash_rust::xxh3::Xxh3;

pub(crate) use examples::Examples;
pub(crate) use leaves::Leaves;
pub use options::{Options, Progress};

use super::model::Contents;
use super::network::{Layout, Network, Shape};
use crate::memory::Grow;
use crate::nn::adam::{Adam, BETA1, StepOptions};
use crate::random::Random;
use crate::simd::{AlignedBuffer, LANES};
use crate::training::{CallbackOutput, check_cancelled, create_thread_pool};
use crate::{Backend, Error, Result};
use batch::{Batch, Batcher};
use examples::create_batches;
use state::{AlignedWeights, State};

/// The maximum L2 norm of a step's gradient.
const MAX_GRADIENT_NORM: f32 = 5.0;
/// Adam's decay rate of the second moment.
const BETA2: f32 = 0.999;
/// With the prior: the initial bias towards the language's branching direction, and the number of
/// steps over which it decays to 0.
const SPLIT_BIAS: f32 = 4.0;
const SPLIT_BIAS_STEPS: f32 = 600.0;

/// The random streams of a seed. An epoch or a step adds its index.
mod stream {
    pub const INITIALIZATION: u64 = 0;
    pub const VALIDATION: u64 = 1;
    pub const EPOCH: u64 = 1 << 32;
    pub const STEP: u64 = 1 << 48;
}

struct Trainer<'a, L> {
    examples: &'a Examples,
    leaves: &'a mut L,
    options: &'a Options,
    layout: Layout,
    backend: Backend,
    state: State,
    transposed: AlignedBuffer,
    gradient: Vec<f32>,
    batcher: Batcher,
}

/// Trains a network. Returns the contents of a model file without the input layer, and that layer's
/// parameters.
pub(crate) fn train<L: Leaves, Output: CallbackOutput>(
    examples: &Examples,
    leaves: &mut L,
    options: &Options,
    mut callback: impl FnMut(Progress) -> Output + Send,
) -> Result<(Contents<'static>, Vec<f32>)> {
    let progress = &mut |progress| check_cancelled(callback(progress));
    let Examples { training, validation, left_out, .. } = examples;
    progress(Progress::Selected {
        training: training.len(),
        validation: validation.len(),
        left_out: *left_out,
    })?;
    let mut trainer = Trainer::new(examples, leaves, options)?;
    if let Some(path) = options.checkpoint.as_deref().filter(|path| path.exists()) {
        trainer.state.resume(path).map_err(|error| error.at(path.display()))?;
        progress(Progress::Resumed { steps: trainer.state.steps })?;
    }
    create_thread_pool(options.threads)?.install(|| trainer.run(progress))?;

    let Trainer { layout, state: State { mut best_weights, steps, .. }, .. } = trainer;
    let description = format!(
        "DIORA, trained for {steps} steps on {} sentences, with seed {}",
        training.len(),
        options.seed
    );
    let leaf_weights = best_weights.split_off(layout.parameter_count);
    let mut contents = Contents {
        description: description.into_bytes().into(),
        weights: best_weights.into(),
        ..Contents::default()
    };
    contents.set_shape(layout.shape);
    Ok((contents, leaf_weights))
}

/// Applies Adam's update number `step`, from 1, with the gradient's L2 norm clipped at `max_norm`.
/// It sets `gradient` to 0.
pub(super) fn apply_clipped_step(
    adam: &mut Adam,
    weights: &mut [f32],
    gradient: &mut [f32],
    step: usize,
    rate: f32,
    max_norm: f32,
) -> Result<()> {
    let mut squares = [0.0f32; LANES];
    let (vectors, rest) = gradient.as_chunks::<LANES>();
    for vector in vectors.iter().map(|vector| &vector[..]).chain([rest]) {
        squares.iter_mut().zip(vector).for_each(|(sum, value)| *sum += value * value);
    }
    let norm = squares.iter().sum::<f32>().sqrt();
    if !norm.is_finite() {
        return Err(Error::input(format!(
            "training diverged at step {step}; lower the rate, or scale the input vectors down"
        )));
    }
    let bias_correction = |beta: f32| 1.0 - beta.powf(step as f32);
    let options = StepOptions {
        learning_rate: rate * bias_correction(BETA2).sqrt() / bias_correction(BETA1),
        beta2: BETA2,
        weight_decay: 0.0,
        gradient_scale: (max_norm / (norm + 1e-6)).min(1.0),
    };
    adam.step(weights, gradient, 0..weights.len(), options);
    Ok(())
}

impl<'a, L: Leaves> Trainer<'a, L> {
    fn new(examples: &'a Examples, leaves: &'a mut L, options: &'a Options) -> Result<Self> {
        let Options { composition, size, codes, loss, negatives, batch, rate, seed, .. } = *options;
        let layout = Layout::new(Shape { composition, size, input: leaves.dimension(), codes })?;
        let (mut weights, mut random) = (Vec::new(), Random::stream(seed, stream::INITIALIZATION));
        weights.try_fill(layout.parameter_count, 0.0)?;
        layout.initialize(&mut weights, &mut random);
        weights.try_extend(&leaves.initialize_weights(&mut random))?;

        let mut hash = Xxh3::new();
        let settings =
            [composition as usize, size, codes, loss as usize, negatives, batch, weights.len()];
        hash.update(bytemuck::cast_slice(&settings.map(|value| value as u64)));
        hash.update(bytemuck::cast_slice(&[seed, rate.to_bits().into(), options.prior.into()]));
        leaves.hash_data(&mut hash);
        for sentence in examples.training.iter().chain(&examples.validation) {
            hash.update(bytemuck::cast_slice(&examples.leaves[sentence.clone()]));
            hash.update(&[0xff; 4]);
        }

        let (mut transposed, mut gradient) = (AlignedBuffer::default(), Vec::new());
        transposed.grow(layout.parameter_count)?;
        gradient.try_fill(weights.len(), 0.0)?;
        let adam = Adam::new(weights.len())?;
        let state = State {
            fingerprint: hash.digest(),
            steps: 0,
            weights: AlignedWeights::copy_from(&weights)?,
            adam,
            best_weights: weights,
            lowest_loss: f64::INFINITY,
            unknown_sections: Default::default(),
        };
        let (backend, batcher) = (Backend::detect()?, Batcher::default());
        Ok(Self {
            examples,
            leaves,
            options,
            layout,
            backend,
            state,
            transposed,
            gradient,
            batcher,
        })
    }

    fn run(&mut self, progress: &mut dyn FnMut(Progress) -> Result<()>) -> Result<()> {
        let (&Options { batch, seed, epochs, .. }, examples) = (self.options, self.examples);
        let create_epoch_batches = |epoch: usize| {
            create_batches(
                &examples.training,
                batch,
                &mut Random::stream(seed, stream::EPOCH + epoch as u64),
            )
        };
        let (steps_per_epoch, mut losses, mut words) = (create_epoch_batches(0).len(), 0.0, 0);
        self.layout.transpose(&self.state.weights, &mut self.transposed);
        for epoch in self.state.steps / steps_per_epoch..epochs {
            for sentences in &create_epoch_batches(epoch)[self.state.steps % steps_per_epoch..] {
                let mut random = Random::stream(seed, stream::STEP + self.state.steps as u64);
                losses += self.compute_loss(sentences, &mut random, true)?;
                words += sentences.len() * sentences[0].len();
                self.update_weights()?;
                let steps = self.state.steps;
                progress(Progress::Step { done: steps, total: steps_per_epoch * epochs })?;
                if (steps % steps_per_epoch).is_multiple_of(L::VALIDATION_STEPS) {
                    let training = std::mem::take(&mut losses) / std::mem::take(&mut words) as f64;
                    progress(Progress::Validated {
                        steps,
                        training,
                        validation: self.validate()?,
                    })?;
                }
            }
        }
        Ok(())
    }

    /// The sum of a batch's losses. With `computes_gradient`, the gradient is accumulated too.
    fn compute_loss(
        &mut self,
        sentences: &[Range<usize>],
        random: &mut Random,
        computes_gradient: bool,
    ) -> Result<f64> {
        let strength = SPLIT_BIAS * (1.0 - self.state.steps as f32 / SPLIT_BIAS_STEPS).max(0.0);
        let branches_left =
            self.leaves.branches_left().filter(|_| computes_gradient && self.options.prior);
        let split_bias = [false, true]
            .map(|is_left| if branches_left == Some(is_left) { strength } else { 0.0 });
        let Self { layout, transposed, backend, .. } = self;
        let network = Network {
            layout,
            weights: &self.state.weights,
            transposed,
            backend: *backend,
            split_bias,
        };
        let negatives = &self.leaves.sample_negatives(self.options.negatives, random);
        let batch =
            Batch { leaves: &self.examples.leaves, sentences, negatives, loss: self.options.loss };
        self.batcher.run(
            network,
            self.leaves,
            &batch,
            computes_gradient.then_some(&mut self.gradient),
        )
    }

    fn update_weights(&mut self) -> Result<()> {
        let State { steps, weights, adam, .. } = &mut self.state;
        *steps += 1;
        let rate = self.options.rate;
        apply_clipped_step(adam, weights, &mut self.gradient, *steps, rate, MAX_GRADIENT_NORM)?;
        self.layout.transpose(weights, &mut self.transposed);
        Ok(())
    }

    /// Computes the validation loss, keeps the weights unless an earlier loss was lower, and saves
    /// the checkpoint.
    fn validate(&mut self) -> Result<Option<f64>> {
        let (held_out, mut random) =
            (&self.examples.validation, Random::stream(self.options.seed, stream::VALIDATION));
        let (words, mut total) = (held_out.iter().map(Range::len).sum::<usize>(), 0.0);
        for sentences in create_batches(held_out, self.options.batch, &mut random) {
            total += self.compute_loss(&sentences, &mut random, false)? / words as f64;
        }
        if total <= self.state.lowest_loss {
            self.state.lowest_loss = total;
            self.state.best_weights.copy_from_slice(&self.state.weights);
        }
        self.options.checkpoint.iter().try_for_each(|path| self.state.save(path))?;
        Ok((words > 0).then_some(total))
    }
}
