//! The span scorer: a recurrent network that gives probabilities to a sentence's spans, labels and
//! tags. They make the first pruning mask, and are multiplied into the forest as potentials.

mod encoder;
pub(crate) mod features;
mod heads;
pub(crate) mod layout;
mod projection_cache;
mod pruner;
#[cfg(feature = "train")]
pub(crate) mod train;
pub(crate) mod weights;

use encoder::{DenseWeights, EmbeddingSource, Encoder};
use features::Features;
use heads::SentenceSpans;
use layout::Layout;
use projection_cache::ProjectionCache;
use pruner::SpanPruner;
pub(crate) use pruner::{PruningRequest, SpanScores};
use weights::Network;

use crate::Result;
use crate::chart::{ConstraintTable, Stop};
use crate::grammar::binarized::BinarizedGrammar;
use crate::simd::Backend;

/// The scratch memory for one network, which every call must pass.
#[derive(Default)]
pub(crate) struct SpanScorer {
    backend: Backend,
    layout: Layout,
    cache: ProjectionCache,
    encoder: Encoder,
    pruner: SpanPruner,
}

impl SpanScorer {
    pub fn new(network: &Network, base: &BinarizedGrammar, backend: Backend) -> Result<Self> {
        let layout = network.layout();
        let (cache, pruner) = (ProjectionCache::new(&layout)?, SpanPruner::new(network, base)?);
        Ok(Self { backend, layout, cache, encoder: Encoder::default(), pruner })
    }

    /// Allocates for a batch of `sentence_count` sentences of up to `max_length` words.
    pub fn reserve(&mut self, max_length: usize, sentence_count: usize) -> Result<()> {
        self.cache.reserve(&self.layout, max_length * sentence_count)?;
        self.encoder.reserve(&self.layout, max_length, sentence_count)?;
        self.pruner.reserve(&self.layout, max_length)
    }

    /// Allocates `scores` for a sentence of up to `max_length` words and `max_spans` longer spans.
    pub fn reserve_scores(
        &self,
        scores: &mut SpanScores,
        max_length: usize,
        max_spans: usize,
    ) -> Result<()> {
        scores.reserve(&self.layout, max_length, max_spans)
    }

    /// Runs the encoder on a batch of non-empty sentences, the longest first.
    pub fn encode<'a>(
        &mut self,
        network: &Network,
        sentences: impl Iterator<Item = &'a [Features]> + Clone,
        stop: &Stop,
    ) -> Result<()> {
        let Self { backend, ref layout, ref mut encoder, ref mut cache, .. } = *self;
        encoder.begin(layout, sentences.clone().map(<[_]>::len))?;
        cache.begin(layout, &encoder.batch, sentences)?;
        let weights = DenseWeights { backend, layout, parameters: network.parameters() };
        encoder.run(weights, EmbeddingSource::Table(&network.embeddings, cache), stop, |_, _| {})
    }

    /// The encoder's vectors of the tokens of one sentence of the encoded batch.
    pub fn iterate_token_vectors(&self, sentence: usize) -> impl ExactSizeIterator<Item = &[f32]> {
        self.encoder.iterate_token_vectors(&self.layout, sentence)
    }

    /// The probability that the labels of one sentence of the encoded batch meet its span rules
    /// without a unary chain, given that its required spans are in the tree. It is 0 if a rule is
    /// not a requirement.
    pub fn estimate_constraint_probability(
        &mut self,
        sentence: usize,
        network: &Network,
        base: &BinarizedGrammar,
        constraints: &ConstraintTable,
    ) -> Result<f32> {
        let weights = DenseWeights {
            backend: self.backend,
            layout: &self.layout,
            parameters: network.parameters(),
        };
        let spans = SentenceSpans::new(weights, &self.encoder, sentence);
        self.pruner.estimate_constraint_probability(spans, network, base, constraints)
    }

    /// Computes the span marginals of one sentence of the encoded batch, and builds its mask.
    pub fn prune_spans(&mut self, sentence: usize, request: PruningRequest) -> Result<()> {
        let parameters = request.network.parameters();
        let weights = DenseWeights { backend: self.backend, layout: &self.layout, parameters };
        self.pruner.prune_spans(SentenceSpans::new(weights, &self.encoder, sentence), request)
    }

    /// Returns the function from a hyperedge's parent symbol, start, end and rule to its potential,
    /// raised to `power`. It must be called in the order of the mask.
    ///
    /// A lower symbol gets its span's score, its own probability and that of the empty chain. A
    /// unary rule replaces the last by the probability of its own chain.
    pub fn create_potentials<'a>(
        &'a self,
        scores: &'a SpanScores,
        network: &'a Network,
        base: &'a BinarizedGrammar,
        power: f32,
    ) -> impl FnMut(u32, u32, u32, u32) -> f32 + 'a {
        self.pruner.create_potentials(scores, network, base, power)
    }
}
