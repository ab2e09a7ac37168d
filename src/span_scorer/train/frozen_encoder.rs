//! Training only the dependency head, so that the model's constituency trees do not change.

use std::cmp::Reverse;

use super::model::convert_tensor;
use super::optimizer::{BETA2, compute_inverse_norm};
use super::pretrained::unpack_dependency_head;
use super::schedule::WARM_UP_STEPS;
use super::shard::{ApplyDropout, sample_dropout_mask};
use super::store::MAX_LENGTH;
use crate::chart::Stop;
use crate::dependencies::HeadWeights;
use crate::dependencies::layout::HeadLayout;
use crate::dependencies::train::{
    ClassTable, HeadBackward, Target, convert_sentences, select_hidden_size,
};
use crate::grammar::tables::Tables;
use crate::nn::adam::{Adam, StepOptions};
use crate::nn::parameters::LayoutBuilder;
use crate::nn::tensor::Parameters;
use crate::random::Random;
use crate::simd::LANES;
use crate::span_scorer::SpanScorer;
use crate::span_scorer::features::Features;
use crate::span_scorer::layout::NamedTensor;
use crate::span_scorer::weights::Network;
use crate::text::Forms;
use crate::train::{Options, Progress, Reporter};
use crate::tree::ConlluSentence;
use crate::{Backend, Result};

const BATCH_SENTENCES: usize = 16;
/// The dropout rate of the token vectors, in sixteenths.
const DROPOUT_RATE: u32 = 2;
const WEIGHT_DECAY: f32 = 0.02;
/// The peak learning rate, and the default number of epochs.
const NEW_HEAD_SCHEDULE: (f32, usize) = (4e-3, 20);
const PRETRAINED_HEAD_SCHEDULE: (f32, usize) = (5e-4, 5);

struct Example {
    tokens: Vec<Features>,
    targets: Vec<Target>,
}

/// A head in training, and the encoder that it reads.
struct HeadTrainer<'a> {
    backend: Backend,
    network: &'a Network<'a>,
    scorer: SpanScorer,
    layout: HeadLayout,
    parameters: Vec<f32>,
    transposed: Vec<f32>,
    gradient: Vec<f32>,
    adam: Adam,
    backward: HeadBackward,
    random: Random,
}

/// Returns `network` with a head that is trained on `sentences`. Training starts from the
/// network's own head, if it has one.
pub(crate) fn train_dependency_head<'a>(
    network: &Network<'a>,
    tables: &Tables,
    sentences: &[ConlluSentence],
    options: &Options,
    progress: Reporter,
) -> Result<Network<'a>> {
    let pretrained = unpack_dependency_head(network)?;
    let same_scheme = pretrained.as_ref().filter(|head| head.has_scheme_of(sentences));
    let mut classes = same_scheme.map(|head| head.classes.clone()).unwrap_or_default();
    let examples = create_examples(network, sentences, options, &mut classes)?;
    progress(Progress::Dependencies {
        sentences: examples.len(),
        skipped: sentences.len() - examples.len(),
    })?;

    let input_size = 2 * network.shape.hidden as usize;
    let hidden = pretrained.as_ref().map_or(select_hidden_size(input_size), |head| head.hidden);
    let (shape, mut builder) =
        (classes.to_classes().create_shape(hidden)?, LayoutBuilder::default());
    let layout = HeadLayout::new(&mut builder, input_size, shape);
    let (mut parameters, mut random) =
        (vec![0.0; builder.parameter_count], Random::new(options.seed));
    for matrix in layout.list_weight_matrices() {
        let bound = (matrix.rows as f32).sqrt().recip();
        parameters[matrix.range()].fill_with(|| (2.0 * random.fraction() as f32 - 1.0) * bound);
    }
    pretrained.iter().for_each(|head| head.initialize(&layout, &classes, &mut parameters));
    let backend = Backend::detect()?;
    let mut trainer = HeadTrainer {
        backend,
        network,
        scorer: SpanScorer::new(network, &tables.base, backend)?,
        layout,
        transposed: vec![0.0; parameters.len()],
        gradient: vec![0.0; parameters.len()],
        adam: Adam::new(parameters.len())?,
        parameters,
        backward: HeadBackward::default(),
        random,
    };
    let (rate, epochs) = same_scheme.map_or(NEW_HEAD_SCHEDULE, |_| PRETRAINED_HEAD_SCHEDULE);
    trainer.run_epochs(examples, rate, options.epochs.unwrap_or(epochs), progress)?;

    let mut result = network.clone();
    result.tensors.truncate(network.count_span_tensors());
    let convert =
        |(name, layout)| convert_tensor(NamedTensor { name, layout }, &trainer.parameters, true);
    result.tensors.extend(layout.tensors().map(convert));
    (result.shape.dependency_head, result.dependency_classes) =
        (Some(shape), Some(classes.to_classes()));
    Ok(result)
}

fn create_examples(
    network: &Network,
    sentences: &[ConlluSentence],
    options: &Options,
    classes: &mut ClassTable,
) -> Result<Vec<Example>> {
    let max_length = options.max_length.unwrap_or(MAX_LENGTH).min(MAX_LENGTH);
    let (mut forms, mut examples) = (Forms::default(), Vec::new());
    for example in convert_sentences(sentences, options.spoken, max_length, classes)? {
        forms.set(&example.sentence)?;
        let get_features = |index| Features::new(&network.features, forms.get(index), index == 0);
        let tokens = (0..forms.len()).map(get_features).collect();
        examples.push(Example { tokens, targets: example.targets });
    }
    Ok(examples)
}

impl HeadTrainer<'_> {
    fn run_epochs(
        &mut self,
        mut examples: Vec<Example>,
        peak_rate: f32,
        epochs: usize,
        progress: Reporter,
    ) -> Result<()> {
        let token_count: usize = examples.iter().map(|example| example.tokens.len()).sum();
        let step_count = epochs as f32 * examples.len().div_ceil(BATCH_SENTENCES) as f32;
        let mut step = 0_u64;
        for epoch in 1..=epochs {
            self.random.shuffle(&mut examples);
            let mut loss = 0.0;
            for batch in examples.chunks_mut(BATCH_SENTENCES) {
                let fraction = step as f32 / step_count;
                step += 1;
                let warm_up = (step as f32 / WARM_UP_STEPS.min(0.1 * step_count)).min(1.0);
                loss += self.take_step(batch, peak_rate * warm_up * (1.0 - fraction))?;
                progress(Progress::Step { fraction: fraction.into() })?;
            }
            progress(Progress::Epoch { epoch, epochs, loss: loss / token_count as f64 })?;
        }
        Ok(())
    }

    /// Updates the head from `batch`, and returns the loss.
    fn take_step(&mut self, batch: &mut [Example], learning_rate: f32) -> Result<f64> {
        let Self { backend, ref layout, .. } = *self;
        for matrix in layout.list_weight_matrices() {
            matrix.transpose(&self.parameters, &mut self.transposed);
        }
        batch.sort_by_key(|example| Reverse(example.tokens.len()));
        let sentences = batch.iter().map(|example| &example.tokens[..]);
        self.scorer.encode(self.network, sentences, &Stop::default())?;
        let (mut loss, mut vectors, mut masks) = (0.0, Vec::new(), Vec::new());
        for (index, example) in batch.iter().enumerate() {
            vectors.clear();
            self.scorer.iterate_token_vectors(index).for_each(|vector| vectors.extend(vector));
            masks.clear();
            masks.resize_with(vectors.len() / LANES, || {
                sample_dropout_mask(DROPOUT_RATE, &mut self.random)
            });
            backend.run(ApplyDropout { values: &mut vectors, masks: &masks, rate: DROPOUT_RATE });
            loss += self.backward.run(
                HeadWeights { backend, layout, parameters: Parameters::Flat(&self.parameters) },
                &self.transposed,
                vectors.chunks_exact(layout.input_size()),
                &example.targets,
                1.0,
                &mut self.gradient,
            )?;
        }
        let gradient_scale = compute_inverse_norm(&self.gradient);
        let options =
            StepOptions { learning_rate, beta2: BETA2, weight_decay: WEIGHT_DECAY, gradient_scale };
        let range = 0..self.parameters.len();
        self.adam.step(&mut self.parameters, &mut self.gradient, range, options);
        Ok(loss)
    }
}
