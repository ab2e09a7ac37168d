//! The span scorer's sizes and training schedules.

use super::model::Quantization;
use super::shard::DropoutConfig;
use super::store::ExampleStore;
use crate::span_scorer::layout::Shape;

/// A network's size, and how it is trained.
#[derive(Clone, Copy)]
pub(crate) struct Hyperparameters {
    pub(super) shape: Shape,
    pub(super) quantization: Quantization,
    pub(super) max_features: usize,
    pub(super) dropout: DropoutConfig,
    /// The peak of the learning rate, which warms up and then decays linearly to 0.
    pub(super) learning_rate: f32,
    /// The default number of epochs reads about this many tokens, within `epoch_range`.
    pub(super) total_tokens: usize,
    pub(super) epoch_range: (usize, usize),
    /// A step has this many shards, which is the most threads that it can use.
    pub(super) shard_count: usize,
    pub(super) shard_tokens: usize,
    /// An epoch has each gold tree this many times.
    pub(super) gold_repeats: usize,
    /// An epoch has each CoNLL-U sentence this many times, or `gold_repeats` if that is more.
    pub(super) conllu_repeats: usize,
    /// The factor of the dependency head's loss.
    pub(super) dependency_loss_weight: f32,
    /// An epoch has every `silver_stride`-th silver tree, starting at the epoch's index.
    pub(super) silver_stride: usize,
}

const fn create_shape(embedding: u32, hidden: u32, layers: u32, span: u32) -> Shape {
    Shape { embedding, hidden, layers, span, symbols: [0; 2], dependency_head: None }
}

impl Hyperparameters {
    pub const SMALL: Self = Self {
        shape: create_shape(64, 64, 2, 192),
        quantization: Quantization { int8_weights: true, embedding_steps: 15 },
        max_features: usize::MAX,
        dropout: DropoutConfig { input: 4, output: 3, word: 1.0, any: 0.05 },
        learning_rate: 5e-3,
        total_tokens: 20_000_000,
        epoch_range: (12, 60),
        shard_count: 4,
        shard_tokens: 200,
        gold_repeats: 1,
        conllu_repeats: 1,
        dependency_loss_weight: 0.5,
        silver_stride: 1,
    };
    pub const MEDIUM: Self =
        Self { shape: create_shape(128, 112, 3, 256), learning_rate: 4e-3, ..Self::SMALL };
    pub const LARGE: Self =
        Self { shape: create_shape(192, 320, 4, 512), learning_rate: 2e-3, ..Self::SMALL };

    /// For a scorer that only prunes, and that is trained in a second or two.
    pub const PRUNER: Self = Self {
        shape: create_shape(32, 32, 1, 64),
        dropout: DropoutConfig { input: 0, output: 0, word: 1.0, any: 0.05 },
        learning_rate: 2e-2,
        total_tokens: 1_000_000,
        epoch_range: (1, 8),
        ..Self::SMALL
    };

    /// For a scorer that was trained elsewhere, with embeddings rounded to 4 bits.
    pub const IMPORTED: Self = Self {
        quantization: Quantization { int8_weights: true, embedding_steps: 7 },
        max_features: 0,
        epoch_range: (0, 0),
        ..Self::SMALL
    };

    /// For fine-tuning. Each epoch has as many rehearsal tokens as gold ones.
    pub fn for_fine_tuning(store: &ExampleStore, has_silver: bool) -> Self {
        let hyperparameters = Self {
            // A multiple of 7 and 15, so that the embeddings of unseen features stay exact.
            quantization: Quantization { int8_weights: true, embedding_steps: 105 },
            dropout: DropoutConfig { input: 2, output: 2, word: 1.0, any: 0.05 },
            learning_rate: 2e-3,
            total_tokens: 800_000,
            epoch_range: (4, 30),
            ..Self::SMALL
        };
        let (gold_tokens, other_tokens) = (store.count_tokens(true), store.count_tokens(false));
        match has_silver {
            true => hyperparameters.adapt_to_silver(store),
            false => Self {
                silver_stride: (other_tokens / gold_tokens.max(1)).max(1),
                ..hyperparameters
            },
        }
    }

    /// More data allows larger batches and fewer epochs, and needs less dropout.
    pub fn adapt_to_silver(self, store: &ExampleStore) -> Self {
        let (gold_tokens, silver_tokens) = (store.count_tokens(true), store.count_tokens(false));
        let dropout = match silver_tokens {
            ..1_000_000 => self.dropout,
            1_000_000..8_000_000 => DropoutConfig { input: 2, output: 1, word: 1.0, any: 0.03 },
            _ => DropoutConfig { input: 1, output: 1, word: 1.0, any: 0.02 },
        };
        let (gold_arcs, silver_arcs) =
            (store.count_dependencies(true), store.count_dependencies(false));
        Self {
            conllu_repeats: (silver_arcs / (5 * gold_arcs).max(1)).clamp(1, 3),
            dependency_loss_weight: if silver_arcs > gold_tokens {
                0.3
            } else {
                self.dependency_loss_weight
            },
            max_features: 64_000,
            dropout,
            total_tokens: 40_000_000,
            epoch_range: (3, 30),
            shard_count: (silver_tokens / 250_000).clamp(self.shard_count, 32),
            gold_repeats: (silver_tokens / (20 * gold_tokens).max(1)).clamp(1, 4),
            ..self
        }
    }
}
