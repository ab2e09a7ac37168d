//! The loss and its gradient over a few sentences.

use super::backward::EncoderBackward;
use super::examples::Example;
use super::model::Model;
use crate::Result;
use crate::chart::Stop;
use crate::chart::spans::SpanChart;
use crate::dependencies::HeadWeights;
use crate::dependencies::train::HeadBackward;
use crate::nn::matrix::add_assign;
use crate::random::Random;
use crate::simd::math::exp;
use crate::simd::{AlignedBuffer, Kernel, LANES, Vector};
use crate::span_scorer::encoder::{EmbeddingSource, Encoder};
use crate::span_scorer::heads::{SentenceSpans, compute_hidden, differentiate_hidden};
use crate::span_scorer::layout::{CHAIN_CLASSES, HEADS, MAX_LAYERS};

/// A span whose marginal is within this of its target is left out of the gradient.
const MIN_SPAN_GRADIENT: f32 = 1e-3;

/// The dropout rates.
#[derive(Clone, Copy)]
pub(super) struct DropoutConfig {
    /// The rates, in sixteenths, for the tokens' embeddings and for each layer's output.
    pub input: u32,
    pub output: u32,
    /// Word dropout: the feature of a word seen `n` times is dropped with probability
    /// `word / (word + n) + any`.
    pub word: f32,
    /// The probability that any other feature is dropped.
    pub any: f32,
}

/// One worker's part of a training step.
#[derive(Default)]
pub(super) struct Shard {
    pub loss: f64,
    /// The gradient of the dense parameters.
    pub gradient: AlignedBuffer,
    /// The features that were not dropped, each with its token's row.
    pub uses: Vec<(u32, u32)>,
    encoder: Encoder,
    backward: EncoderBackward,
    chart: SpanChart,
    /// For each layer's input and the last output, a bit for each component that was kept.
    dropout_masks: [Vec<u16>; MAX_LAYERS + 1],
    boundary_gradient: AlignedBuffer,
    hidden: AlignedBuffer,
    hidden_gradient: AlignedBuffer,
    /// A head's log probabilities, and then the gradient of its logits.
    logits: AlignedBuffer,
    /// The start, the length and the gradient of the score of each span that has one.
    score_gradients: Vec<(u32, u32, f32)>,
    dependency_backward: HeadBackward,
    /// The dependency loss's gradient of the encoder's token vectors. Empty without that head.
    token_gradient: AlignedBuffer,
}

impl Shard {
    /// Computes the loss of `examples`, the longest first, and its gradient.
    pub fn learn(
        &mut self,
        model: &Model,
        examples: &[&Example],
        dropout: DropoutConfig,
        mut random: Random,
    ) -> Result<()> {
        let (backend, layout) = (model.backend, &model.layout);
        self.encoder.enable_training();
        self.encoder.begin(layout, examples.iter().map(|example| example.tokens.len()))?;
        self.embed_tokens(model, examples, dropout, &mut random);
        let get_rate = |layer: usize| if layer == 0 { dropout.input } else { dropout.output };
        self.encoder.run(
            model.weights(),
            EmbeddingSource::Tokens,
            &Stop::default(),
            |layer, values| {
                let (masks, rate) = (&mut self.dropout_masks[layer], get_rate(layer));
                masks.clear();
                masks.extend(
                    (0..values.len() / LANES).map(|_| sample_dropout_mask(rate, &mut random)),
                );
                backend.run(ApplyDropout { values, masks, rate });
            },
        )?;

        self.loss = 0.0;
        self.gradient.fill_zeros(layout.len)?;
        self.boundary_gradient.fill_zeros(self.encoder.fencepost_count() * 2 * layout.span)?;
        if let Some(head) = &layout.dependency_head {
            self.token_gradient.fill_zeros(self.encoder.batch.row_count() * head.input_size())?;
        }
        for (sentence, example) in examples.iter().enumerate() {
            self.add_dependency_loss(model, sentence, example)?;
            if example.heads[0].spans.is_empty() {
                continue;
            }
            self.add_crf_loss(model, sentence, example)?;
            for head in HEADS {
                self.add_label_loss(model, sentence, example, head)?;
            }
        }
        let Self { encoder, boundary_gradient, token_gradient, gradient, dropout_masks, .. } = self;
        self.backward.run(
            model,
            encoder,
            boundary_gradient,
            token_gradient,
            gradient,
            |layer, values| {
                backend.run(ApplyDropout {
                    values,
                    masks: &dropout_masks[layer],
                    rate: get_rate(layer),
                });
            },
        )
    }

    /// Adds the gradient of the features' embeddings, which have `size` floats each.
    pub fn add_to_embeddings(&self, gradient: &mut [f32], size: usize) {
        for &(feature, row) in &self.uses {
            let token_gradient = &self.backward.token_gradient[row as usize * size..][..size];
            add_assign(&mut gradient[feature as usize * size..], token_gradient);
        }
    }

    fn embed_tokens(
        &mut self,
        model: &Model,
        examples: &[&Example],
        dropout: DropoutConfig,
        random: &mut Random,
    ) {
        let size = model.layout.embedding;
        self.uses.clear();
        for (sentence, example) in examples.iter().enumerate() {
            for (position, token) in example.tokens.iter().enumerate() {
                let row = self.encoder.batch.get_row(sentence, position);
                let sum = &mut self.encoder.tokens[row * size..][..size];
                sum.fill(0.0);
                for &feature in token.indices() {
                    let count = model.vocabulary.word_counts[feature as usize] as f32;
                    let word_rate =
                        if count > 0.0 { dropout.word / (dropout.word + count) } else { 0.0 };
                    if random.fraction() as f32 >= word_rate + dropout.any {
                        add_assign(sum, &model.embeddings[feature as usize * size..][..size]);
                        self.uses.push((feature, row as u32));
                    }
                }
            }
        }
    }

    /// Adds the dependency head's loss, if the example has dependencies.
    fn add_dependency_loss(
        &mut self,
        model: &Model,
        sentence: usize,
        example: &Example,
    ) -> Result<()> {
        let layout = model.layout.dependency_head.as_ref();
        let Some(layout) = layout.filter(|_| !example.dependencies.is_empty()) else {
            return Ok(());
        };
        self.loss += self.dependency_backward.run(
            HeadWeights { backend: model.backend, layout, parameters: model.weights().parameters },
            &model.transposed,
            self.encoder.iterate_token_vectors(&model.layout, sentence),
            &example.dependencies,
            model.dependency_loss_weight,
            &mut self.gradient,
        )?;
        let size = layout.input_size();
        for position in 0..example.tokens.len() {
            let row = self.encoder.batch.get_row(sentence, position);
            self.token_gradient[row * size..][..size]
                .copy_from_slice(self.dependency_backward.get_token_gradient(position, size));
        }
        Ok(())
    }

    /// Adds the CRF loss of the gold tree among all binary trees over its sentence.
    fn add_crf_loss(&mut self, model: &Model, sentence: usize, example: &Example) -> Result<()> {
        let spans = SentenceSpans::new(model.weights(), &self.encoder, sentence);
        spans.score_spans(&mut self.chart, &Stop::default())?;
        self.loss += f64::from(self.chart.sum(model.backend));
        self.score_gradients.clear();
        let gold = &example.heads[1].spans;
        for length in 2..spans.word_count {
            let marginals = self.chart.marginals(length).iter().zip(0..);
            let incorrect = marginals.filter(|&(&marginal, start)| {
                marginal > MIN_SPAN_GRADIENT && !gold.contains(&(start, length as u32))
            });
            self.score_gradients
                .extend(incorrect.map(|(&marginal, start)| (start, length as u32, marginal)));
        }
        for &(start, length) in gold {
            self.loss -= f64::from(self.chart.score(start as usize, length as usize));
            let gradient = self.chart.marginals(length as usize)[start as usize] - 1.0;
            self.score_gradients
                .extend((gradient < -MIN_SPAN_GRADIENT).then_some((start, length, gradient)));
        }
        model.backend.run(HiddenBackward {
            spans,
            source: GradientSource::Scores(&self.score_gradients),
            boundary_gradient: &mut self.boundary_gradient,
            gradient: &mut self.gradient,
        });
        Ok(())
    }

    /// Adds the cross-entropy of the symbols and chains of the gold tree's spans.
    fn add_label_loss(
        &mut self,
        model: &Model,
        sentence: usize,
        example: &Example,
        head: usize,
    ) -> Result<()> {
        let spans = SentenceSpans::new(model.weights(), &self.encoder, sentence);
        let (gold, output_size) = (&example.heads[head], model.layout.get_output_size(head));
        let hidden_len = gold.spans.len() * model.layout.span;
        self.logits.grow(gold.spans.len() * output_size)?;
        let logits = &mut self.logits[..gold.spans.len() * output_size];
        spans.classify_spans(head, &gold.spans, &mut self.hidden, logits)?;
        let targets = gold.classes.iter().enumerate().flat_map(|(row, &[symbol, chain])| {
            let first_chain = (row + 1) * output_size - CHAIN_CLASSES;
            [row * output_size + symbol as usize, first_chain + chain as usize]
        });
        self.loss -= targets.clone().map(|index| f64::from(logits[index])).sum::<f64>();
        model.backend.run(Exponentiate(logits));
        targets.for_each(|index| logits[index] -= 1.0);
        self.hidden_gradient.fill_zeros(hidden_len)?;
        model.layout.heads[head].backward(
            model.backend,
            &model.transposed,
            &self.hidden[..hidden_len],
            logits,
            &mut self.gradient,
            &mut self.hidden_gradient,
        );
        model.backend.run(HiddenBackward {
            spans,
            source: GradientSource::Labels(&gold.spans, &self.hidden_gradient),
            boundary_gradient: &mut self.boundary_gradient,
            gradient: &mut self.gradient,
        });
        Ok(())
    }
}

/// Sixteen bits, each clear with probability `rate / 16`.
pub(super) fn sample_dropout_mask(rate: u32, random: &mut Random) -> u16 {
    let random_bits = random.bits();
    let add_bit = |dropped: u16, bit: u32| match (random_bits >> (16 * bit)) as u16 {
        bits if rate >> bit & 1 == 1 => dropped | bits,
        bits => dropped & bits,
    };
    !(0..4).fold(0, add_bit)
}

/// Clears the components whose bit in `masks` is clear, and rescales the rest.
pub(super) struct ApplyDropout<'a> {
    pub values: &'a mut [f32],
    pub masks: &'a [u16],
    /// In sixteenths.
    pub rate: u32,
}

impl Kernel for ApplyDropout<'_> {
    type Output = ();

    #[inline(always)]
    fn run<V: Vector>(self) {
        let scale = V::splat(16.0 / (16 - self.rate) as f32);
        for (vector, &mask) in self.values.as_chunks_mut().0.iter_mut().zip(self.masks) {
            *vector = V::from_array(vector).mul(scale).select(mask, V::splat(0.0)).to_array();
        }
    }
}

struct Exponentiate<'a>(&'a mut [f32]);

impl Kernel for Exponentiate<'_> {
    type Output = ();

    #[inline(always)]
    fn run<V: Vector>(self) {
        for vector in self.0.as_chunks_mut().0 {
            *vector = exp(V::from_array(vector)).keep_above(V::splat(1e-9)).to_array();
        }
    }
}

/// What the gradients of spans' hidden vectors come from.
enum GradientSource<'a> {
    /// The start, the length and the gradient of the score of each span.
    Scores(&'a [(u32, u32, f32)]),
    /// The start and the length of each span, and a row of gradients for each.
    Labels(&'a [(u32, u32)], &'a [f32]),
}

/// Backpropagates from spans' hidden vectors to their boundary vectors and to the parameters.
struct HiddenBackward<'a> {
    spans: SentenceSpans<'a>,
    source: GradientSource<'a>,
    boundary_gradient: &'a mut [f32],
    gradient: &'a mut [f32],
}

#[inline(always)]
fn add_vector<V: Vector>(sums: &mut [f32], vector: V) {
    V::read(sums).add(vector).write(sums);
}

impl Kernel for HiddenBackward<'_> {
    type Output = ();

    #[inline(always)]
    fn run<V: Vector>(mut self) {
        let (spans, layout) = (self.spans, self.spans.weights.layout);
        match self.source {
            GradientSource::Scores(gradients) => {
                for &(start, length, gradient) in gradients {
                    let (start, length) = (start as usize, length as usize);
                    let sums = self.gradient[layout.span_score.range()].as_chunks_mut::<LANES>().0;
                    for (index, (inputs, sums)) in spans.inputs(start, length).zip(sums).enumerate()
                    {
                        add_vector(
                            sums,
                            compute_hidden::<V>(inputs, index).mul(V::splat(gradient)),
                        );
                    }
                    self.backpropagate_span::<V>(start, length, spans.score_weights, gradient);
                }
            }
            GradientSource::Labels(list, rows) => {
                for (&(start, length), row) in list.iter().zip(rows.chunks_exact(layout.span)) {
                    self.backpropagate_span::<V>(start as usize, length as usize, row, 1.0);
                }
            }
        }
    }
}

impl HiddenBackward<'_> {
    /// The gradient of the span's hidden vector is `hidden_gradient` times `factor`.
    #[inline(always)]
    fn backpropagate_span<V: Vector>(
        &mut self,
        start: usize,
        length: usize,
        hidden_gradient: &[f32],
        factor: f32,
    ) {
        let [start_range, end_range, length_range] = self.spans.get_ranges(start, length);
        let length_offset = self.spans.weights.layout.lengths.offset + length_range.start;
        for (inputs, offset) in self.spans.inputs(start, length).zip((0..).step_by(LANES)) {
            let gradient = V::read(&hidden_gradient[offset..]).mul(V::splat(factor));
            let [by_start, by_end] = differentiate_hidden::<V>(inputs, offset / LANES);
            let (start_gradient, end_gradient) = (gradient.mul(by_start), gradient.mul(by_end));
            add_vector(&mut self.gradient[length_offset + offset..], start_gradient);
            add_vector(&mut self.boundary_gradient[start_range.start + offset..], start_gradient);
            add_vector(&mut self.boundary_gradient[end_range.start + offset..], end_gradient);
        }
    }
}
