//! The first layer's input projections of a batch's tokens, with a cache for frequent tokens.
//!
//! A projection depends only on its token's features, so results are the same with any contents of
//! the cache.

use std::ops::Range;

use super::features::Features;
use super::layout::Layout;
use crate::Result;
use crate::memory::Grow;
use crate::nn::embedding::EmbeddingTable;
use crate::nn::linear::Linear;
use crate::nn::packing::{Direction, PackedBatch};
use crate::simd::{AlignedBuffer, Backend, Kernel, Vector};

/// The slots for each direction. They answer about two thirds of the tokens of English text.
const SLOT_COUNT: usize = 512;

/// The most misses that a token with repeated hits survives in its slot.
const MAX_CREDIT: u8 = 3;

/// One slot of a direct-mapped table.
#[derive(Clone, Copy, Default)]
struct Slot {
    features: Features,
    /// The slot's row in [`ProjectionCache::projections`], once it has been filled.
    row: Option<u16>,
    /// A hit adds 1 and a miss subtracts 1. At 0, a miss replaces the token.
    credit: u8,
}

/// The cache for one network.
#[derive(Default)]
pub(super) struct ProjectionCache {
    /// By direction.
    slots: Vec<Slot>,
    /// Rows are appended as slots are first filled, so that unused memory stays untouched.
    projections: AlignedBuffer,
    filled_count: u16,
    /// The features of each row of the batch.
    tokens: Vec<Features>,
    /// The indices in the current window of the tokens that were not found, and their embeddings.
    misses: Vec<usize>,
    embeddings: AlignedBuffer,
}

fn get_slot_index(direction: Direction, features: &Features) -> usize {
    let mix = |hash: u32, &index: &u32| (hash.rotate_left(5) ^ index).wrapping_mul(0x9e37_79b9);
    let hash = features.indices().iter().fold(0, mix);
    direction as usize * SLOT_COUNT + (hash >> (u32::BITS - SLOT_COUNT.ilog2())) as usize
}

impl ProjectionCache {
    pub fn new(layout: &Layout) -> Result<Self> {
        let mut cache = Self::default();
        cache.slots.try_fill(Direction::BOTH.len() * SLOT_COUNT, Slot::default())?;
        cache.projections.reserve(cache.slots.len() * layout.lstms[0][0].input.weight.columns)?;
        Ok(cache)
    }

    /// Allocates for batches of up to `row_count` tokens.
    pub fn reserve(&mut self, layout: &Layout, row_count: usize) -> Result<()> {
        self.tokens.try_reserve_total(row_count)?;
        self.misses.try_reserve_total(row_count)?;
        self.embeddings.reserve(row_count * layout.embedding)
    }

    /// Starts `batch`, whose sequences are `sentences`.
    pub fn begin<'a>(
        &mut self,
        layout: &Layout,
        batch: &PackedBatch,
        sentences: impl Iterator<Item = &'a [Features]>,
    ) -> Result<()> {
        // The number of misses varies between calls, and the allocations must not.
        self.reserve(layout, batch.row_count())?;
        self.tokens.try_fill(batch.row_count(), Features::default())?;
        for (sentence, tokens) in sentences.enumerate() {
            for (position, &features) in tokens.iter().enumerate() {
                self.tokens[batch.get_row(sentence, position)] = features;
            }
        }
        Ok(())
    }

    /// Writes to `output` the `projection` of the embedding of each token of `rows`.
    pub fn project_tokens(
        &mut self,
        backend: Backend,
        table: &EmbeddingTable,
        projection: Linear,
        direction: Direction,
        rows: Range<usize>,
        output: &mut [f32],
    ) -> Result<()> {
        let Self { slots, projections, filled_count, tokens, misses, embeddings } = self;
        let (tokens, size) = (&tokens[rows], projection.output_size);
        let get_range = |row: usize| row * size..(row + 1) * size;
        misses.clear();
        for (index, features) in tokens.iter().enumerate() {
            let slot = &slots[get_slot_index(direction, features)];
            if slot.row.is_none() || slot.features != *features {
                table.prefetch_rows(features.indices());
                misses.try_push(index)?;
            }
        }

        let embeddings_len = misses.len() * table.size;
        embeddings.grow(embeddings_len)?;
        backend.run(EmbedTokens { table, tokens, indices: misses, output: embeddings });
        projection.forward(backend, &embeddings[..embeddings_len], output);
        // Each result moves to a later row, so the last moves first.
        for (source, &target) in misses.iter().enumerate().rev() {
            output.copy_within(get_range(source), target * size);
        }

        // Hits are copied before any miss can evict them.
        for (index, features) in tokens.iter().enumerate() {
            let slot = &mut slots[get_slot_index(direction, features)];
            if let Some(row) = slot.row.filter(|_| slot.features == *features) {
                output[get_range(index)].copy_from_slice(&projections[get_range(row.into())]);
                slot.credit = MAX_CREDIT.min(slot.credit + 1);
            }
        }
        for &index in &*misses {
            let features = tokens[index];
            let slot = &mut slots[get_slot_index(direction, &features)];
            if slot.credit > 0 {
                slot.credit -= u8::from(slot.features != features);
                continue;
            }
            let row = slot.row.unwrap_or(*filled_count);
            projections.grow(get_range(row.into()).end)?;
            projections[get_range(row.into())].copy_from_slice(&output[get_range(index)]);
            *filled_count += u16::from(slot.row.is_none());
            *slot = Slot { features, row: Some(row), credit: 1 };
        }
        Ok(())
    }
}

/// Sums the embeddings of the features of the tokens at `indices`.
struct EmbedTokens<'a> {
    table: &'a EmbeddingTable<'a>,
    tokens: &'a [Features],
    indices: &'a [usize],
    output: &'a mut [f32],
}

impl Kernel for EmbedTokens<'_> {
    type Output = ();

    #[inline(always)]
    fn run<V: Vector>(self) {
        let Self { table, tokens, indices, output } = self;
        for (&index, row) in indices.iter().zip(output.chunks_exact_mut(table.size)) {
            table.sum_rows::<V>(tokens[index].indices(), row);
        }
    }
}

#[cfg(all(test, feature = "train"))]
mod tests {
    use super::*;
    use crate::grammar::lexicon::Keys;
    use crate::nn::tensor::Tensor;
    use crate::random::Random;
    use crate::span_scorer::layout::Shape;

    #[test]
    fn frequent_tokens_hit_and_evictions_change_no_projection() {
        const WORD_COUNT: usize = 8 * SLOT_COUNT;
        const WINDOW_ROWS: usize = 40;
        let format_word = |index: usize| {
            String::from_iter([0, 4, 8].map(|shift| char::from(b'a' + (index >> shift & 15) as u8)))
        };
        let keys = Keys::new((0..WORD_COUNT).map(|index| format!("w{}", format_word(index))));
        let mut random = Random::new(1);
        let values = Vec::from_iter((0..16 * WORD_COUNT).map(|_| random.fraction() as f32 - 0.5));
        let table = EmbeddingTable::quantize(&values, 16, 127);
        let weights = Tensor::quantize(&values[..16 * 64], 64);
        let linear = Linear {
            input_size: 16,
            output_size: 64,
            weights: weights.as_weights(),
            bias: Some(&values[..64]),
        };
        let shape = Shape {
            embedding: 16,
            hidden: 16,
            layers: 1,
            span: 16,
            symbols: [16; 2],
            dependency_head: None,
        };
        let (layout, backend) = (Layout::new(&shape), Backend::detect().unwrap());
        let (mut cache, mut batch) =
            (ProjectionCache::new(&layout).unwrap(), PackedBatch::default());
        batch.set_lengths([WINDOW_ROWS].into_iter()).unwrap();
        let mut miss_count = 0;
        for _ in 0..250 {
            // Word ranks follow Zipf's law.
            let ranks = [(); WINDOW_ROWS].map(|()| (WORD_COUNT as f64).powf(random.fraction()));
            let tokens = ranks.map(|rank| Features::new(&keys, &format_word(rank as usize), false));
            let (indices, mut embeddings) =
                (Vec::from_iter(0..WINDOW_ROWS), [0.0; WINDOW_ROWS * 16]);
            let output = &mut embeddings;
            backend.run(EmbedTokens { table: &table, tokens: &tokens, indices: &indices, output });
            let (mut expected, mut actual) = ([0.0; WINDOW_ROWS * 64], [0.0; WINDOW_ROWS * 64]);
            linear.forward(backend, &embeddings, &mut expected);
            cache.begin(&layout, &batch, [&tokens[..]].into_iter()).unwrap();
            let (direction, rows) = (Direction::Backward, 0..WINDOW_ROWS);
            cache.project_tokens(backend, &table, linear, direction, rows, &mut actual).unwrap();
            assert!(actual == expected);
            miss_count += cache.misses.len();
        }
        assert!(
            (4 * SLOT_COUNT..4000).contains(&miss_count),
            "{miss_count} of 10000 tokens missed"
        );
    }
}
