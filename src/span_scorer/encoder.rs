//! The residual bidirectional LSTM over a batch of sentences, and its fencepost vectors.
//!
//! A *fencepost* is a position between words, or at either end of a sentence. It has the forward
//! state of the word before it and the backward state of the word after it.

use std::ops::Range;

use super::layout::{Layout, MAX_LAYERS};
use super::projection_cache::ProjectionCache;
use crate::Result;
use crate::chart::Stop;
use crate::memory::Grow;
use crate::nn::embedding::EmbeddingTable;
use crate::nn::lstm::LstmState;
use crate::nn::matrix::add_assign;
use crate::nn::packing::{Direction, PackedBatch};
use crate::nn::tensor::Parameters;
use crate::simd::{AlignedBuffer, Backend};

/// A network's dense parameters, and the back end that applies them.
#[derive(Clone, Copy)]
pub(super) struct DenseWeights<'a> {
    pub backend: Backend,
    pub layout: &'a Layout,
    pub parameters: Parameters<'a>,
}

/// Where the first layer's input comes from.
pub(super) enum EmbeddingSource<'a> {
    /// The caller has filled [`Encoder::tokens`].
    #[cfg(feature = "train")]
    Tokens,
    /// The cache has begun the same batch.
    Table(&'a EmbeddingTable<'a>, &'a mut ProjectionCache),
}

/// The values of one layer.
#[derive(Default)]
pub(super) struct LayerValues {
    /// Filled only in training.
    pub input: AlignedBuffer,
    /// By direction. Inference uses the first for both.
    pub states: [LstmState; 2],
    /// Before the residual connection.
    pub output: AlignedBuffer,
}

/// The values of a batch. A pass calls [`Self::begin`] and then [`Self::run`].
#[derive(Default)]
pub(super) struct Encoder {
    is_training: bool,
    pub batch: PackedBatch,
    /// The first fencepost of each sentence, and then the fencepost count.
    fencepost_offsets: Vec<usize>,
    /// A vector for each row of `batch`: its embedding in training, and then its value after each
    /// layer.
    pub tokens: AlignedBuffer,
    /// Inference uses the first for all layers.
    pub layers: [LayerValues; MAX_LAYERS],
    pub fenceposts: AlignedBuffer,
    /// For each fencepost, its vector as a span's start and its vector as a span's end.
    pub boundaries: AlignedBuffer,
}

impl Encoder {
    /// Makes later passes keep every layer's values for the backward pass.
    #[cfg(feature = "train")]
    pub fn enable_training(&mut self) {
        self.is_training = true;
        let states = self.layers.iter_mut().flat_map(|layer| &mut layer.states);
        states.for_each(|state| state.is_training = true);
    }

    /// Calls `resize` on each buffer, with the length that a batch of `row_count` tokens needs.
    fn resize_buffers(
        &mut self,
        layout: &Layout,
        row_count: usize,
        sentence_count: usize,
        resize: fn(&mut AlignedBuffer, usize) -> Result<()>,
    ) -> Result<()> {
        let (hidden, fencepost_count) = (layout.hidden, row_count + sentence_count);
        let (layer_count, state_count) = if self.is_training { (layout.layers, 2) } else { (1, 1) };
        resize(&mut self.tokens, row_count * layout.embedding.max(2 * hidden))?;
        for (index, layer) in self.layers[..layer_count].iter_mut().enumerate() {
            if self.is_training {
                resize(&mut layer.input, row_count * layout.get_input_size(index))?;
            }
            for state in &mut layer.states[..state_count] {
                state.resize_buffers(hidden, row_count, sentence_count, resize)?;
            }
            resize(&mut layer.output, row_count * 2 * hidden)?;
        }
        resize(&mut self.fenceposts, fencepost_count * 2 * hidden)?;
        resize(&mut self.boundaries, fencepost_count * 2 * layout.span)
    }

    /// Allocates for `sentence_count` sentences of up to `max_length` tokens.
    pub fn reserve(
        &mut self,
        layout: &Layout,
        max_length: usize,
        sentence_count: usize,
    ) -> Result<()> {
        self.batch.reserve(max_length, sentence_count)?;
        self.fencepost_offsets.try_reserve_total(sentence_count + 1)?;
        let row_count = max_length * sentence_count;
        self.resize_buffers(layout, row_count, sentence_count, AlignedBuffer::reserve)
    }

    /// Starts a batch of non-empty sentences, the longest first.
    pub fn begin(&mut self, layout: &Layout, lengths: impl Iterator<Item = usize>) -> Result<()> {
        self.batch.set_lengths(lengths)?;
        self.fencepost_offsets.try_fill(1, 0)?;
        for (sentence, length) in self.batch.lengths().iter().enumerate() {
            self.fencepost_offsets.try_push(self.fencepost_offsets[sentence] + length + 1)?;
        }
        let (row_count, sentence_count) = (self.batch.row_count(), self.batch.lengths().len());
        self.resize_buffers(layout, row_count, sentence_count, AlignedBuffer::grow)
    }

    /// The rows of a sentence's fenceposts.
    pub fn get_fencepost_rows(&self, sentence: usize) -> Range<usize> {
        self.fencepost_offsets[sentence]..self.fencepost_offsets[sentence + 1]
    }

    /// The last layer's vectors of a sentence's tokens, after [`Self::run`].
    pub fn iterate_token_vectors(
        &self,
        layout: &Layout,
        sentence: usize,
    ) -> impl ExactSizeIterator<Item = &[f32]> + use<'_> {
        let (tokens, size) = (&*self.tokens, 2 * layout.hidden);
        (0..self.batch.lengths()[sentence])
            .map(move |position| &tokens[self.batch.get_row(sentence, position) * size..][..size])
    }

    pub fn fencepost_count(&self) -> usize {
        self.fencepost_offsets[self.batch.lengths().len()]
    }

    /// For each token and direction, the offset of its state in `tokens` and in `fenceposts`.
    pub fn state_offsets(&self, hidden: usize) -> impl Iterator<Item = (usize, usize)> {
        self.batch.lengths().iter().enumerate().flat_map(move |(sentence, &length)| {
            (0..length).flat_map(move |position| {
                let token = self.batch.get_row(sentence, position);
                let before = self.fencepost_offsets[sentence] + position;
                [(2 * token, 2 * before + 2), (2 * token + 1, 2 * before + 1)]
                    .map(|(source, target)| (source * hidden, target * hidden))
            })
        })
    }

    /// Fills `boundaries`. `apply_dropout` is called with the index and the input of each layer,
    /// and then with the layer count and the last layer's output.
    pub fn run(
        &mut self,
        weights: DenseWeights,
        mut source: EmbeddingSource,
        stop: &Stop,
        mut apply_dropout: impl FnMut(usize, &mut [f32]),
    ) -> Result<()> {
        let DenseWeights { backend, layout, parameters } = weights;
        let Self { is_training, batch, tokens, layers, .. } = self;
        let output_len = batch.row_count() * 2 * layout.hidden;
        let get_index = |index: usize| if *is_training { index } else { 0 };
        for (index, lstms) in layout.lstms[..layout.layers].iter().enumerate() {
            let LayerValues { input: saved_input, states, output } = &mut layers[get_index(index)];
            let input_size = layout.get_input_size(index);
            let input = &mut tokens[..batch.row_count() * input_size];
            apply_dropout(index, input);
            if *is_training {
                saved_input[..input.len()].copy_from_slice(input);
            }
            for (lstm, direction) in lstms.iter().zip(Direction::BOTH) {
                let projection = parameters.get_linear(lstm.input);
                let project_inputs = |rows: Range<usize>, gates: &mut [f32]| {
                    stop.check()?;
                    match (index, &mut source) {
                        (0, EmbeddingSource::Table(table, cache)) => {
                            cache.project_tokens(backend, table, projection, direction, rows, gates)
                        }
                        _ => {
                            let input = &input[rows.start * input_size..rows.end * input_size];
                            projection.forward(backend, input, gates);
                            Ok(())
                        }
                    }
                };
                let state = &mut states[get_index(direction as usize)];
                lstm.forward(backend, parameters, batch, direction, state, output, project_inputs)?;
            }
            match index {
                0 => tokens[..output_len].copy_from_slice(&output[..output_len]),
                _ => add_assign(tokens, &output[..output_len]),
            }
        }
        apply_dropout(layout.layers, &mut tokens[..output_len]);
        self.gather_fenceposts(layout.hidden);
        let fenceposts = &self.fenceposts[..self.fencepost_count() * 2 * layout.hidden];
        parameters.get_linear(layout.fenceposts).forward(backend, fenceposts, &mut self.boundaries);
        Ok(())
    }

    fn gather_fenceposts(&mut self, hidden: usize) {
        let mut fenceposts = std::mem::take(&mut self.fenceposts);
        for rows in (0..self.batch.lengths().len()).map(|index| self.get_fencepost_rows(index)) {
            fenceposts[2 * hidden * rows.start..][..hidden].fill(0.0);
            fenceposts[2 * hidden * rows.end - hidden..][..hidden].fill(0.0);
        }
        self.state_offsets(hidden).for_each(|(token, fencepost)| {
            fenceposts[fencepost..][..hidden].copy_from_slice(&self.tokens[token..][..hidden]);
        });
        self.fenceposts = fenceposts;
    }
}
