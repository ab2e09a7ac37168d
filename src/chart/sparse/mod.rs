//! The sparse chart: Viterbi inside scores of one sentence under a large grammar.
//!
//! A binarized grammar has thousands of intermediate symbols, of which few can start at a given
//! word. The dense chart's rows run across starts and sentences, so it computes nearly all. Here a
//! row is one symbol at one start, across all ends, and exists only if the symbol can begin with
//! that word and follow the previous one. No node of a complete derivation is omitted, so the best
//! trees are exact.
//!
//! Positions count the words to the end of the sentence, so rows are filled for `start` from 1 up,
//! and lane `end` of a row is below `start`. If the grammar's intermediate symbols are left
//! children, the sentence and the rules are mirrored.

mod filter;
mod index;
mod inside;

pub(crate) use index::SparseIndex;

use filter::{BOUNDARY, CHUNK_LEN, ChunkBits, TagSet, get_tag_bit};
use index::Edge;

use crate::Result;
use crate::memory::Grow;
use crate::simd::{AlignedBuffer, LANES};

/// With fewer symbols, a batch on the dense chart is faster.
pub(crate) const MIN_SYMBOLS: usize = 1024;

/// The longest sentence, so that a set of positions fits a `u64`.
pub(crate) const MAX_LENGTH: usize = 63;

/// The vectors of the longest row.
const MAX_WIDTH: usize = MAX_LENGTH.div_ceil(LANES);

/// A corner symbol and a first child, with a row of the best second children from some position.
#[derive(Clone, Copy, Default)]
struct Continuation {
    parent: u32,
    first_child: u32,
}

/// The continuations from one position.
#[derive(Clone, Copy, Default)]
struct Continuations {
    first_index: usize,
    count: usize,
    /// How many of them, the first ones, have a first child that can cover more than one word.
    phrasal_count: usize,
    /// The index of their first row in the chart's vectors.
    first_vector: usize,
}

/// A pass is [`Self::begin`], the words, and [`Self::run_inside`].
#[derive(Default)]
pub(crate) struct SparseChart {
    index: SparseIndex,
    length: usize,
    /// By start and preterminal.
    word_weights: Vec<f32>,
    /// By start, the tags of its word.
    word_tags: Vec<TagSet>,
    /// An empty row; the best splits of each pair at the current start; and then for each start the
    /// rows of its corners, of its other symbols and of its continuations.
    scores: AlignedBuffer,
    vector_count: usize,
    /// By symbol and start, the first vector of its row, or 0 for the empty row.
    rows: Vec<u32>,
    /// The same for the current start alone.
    current_rows: Vec<u32>,
    /// The symbols that have a row at the current start, in the order of the rows.
    current_symbols: Vec<u32>,
    current_count: usize,
    /// The corners' unary rules at the current start.
    unaries: Vec<Edge>,
    selection: Vec<ChunkBits>,
    continuations: Vec<Continuation>,
    continuations_by_start: Vec<Continuations>,
}

impl SparseChart {
    pub fn new(index: SparseIndex) -> Self {
        Self { index, ..Self::default() }
    }

    /// Whether most symbols are intermediate ones. Corners have a row at every start.
    pub fn has_few_corners(&self) -> bool {
        2 * self.index.corners.len() <= self.index.symbol_count()
    }

    /// The most bytes of scores for a sentence of `length` words.
    pub fn count_bytes(&self, length: usize) -> usize {
        let vector_count: usize = (1..=length).map(|start| start.div_ceil(LANES)).sum();
        let row_count = self.index.symbol_count() + self.index.group_count();
        let fixed_count = (1 + self.index.pair_count()) * MAX_WIDTH;
        (row_count.saturating_mul(vector_count).saturating_add(fixed_count))
            .saturating_mul(size_of::<[f32; LANES]>())
    }

    /// Allocates for sentences of up to `length` words, at most [`MAX_LENGTH`].
    pub fn reserve(&mut self, length: usize) -> Result<()> {
        self.scores.reserve(self.count_bytes(length) / size_of::<f32>())?;
        let index = &self.index;
        self.word_weights.try_reserve_total(length * index.tags.len())?;
        self.word_tags.try_reserve_total(length + 2)?;
        self.rows.try_reserve_total(index.symbol_count() * length)?;
        self.current_rows.try_grow(index.symbol_count(), 0)?;
        self.current_symbols.try_grow(index.symbol_count(), 0)?;
        self.continuations.try_reserve_total(length * index.group_count())?;
        self.continuations_by_start.try_reserve_total(length + 1)?;
        let unary_count = index.corner_unaries[0].len() + index.corner_unaries[1].len();
        self.unaries.try_reserve_total(unary_count)?;
        let item_count = unary_count
            + index.other_unaries.len()
            + index.other_binaries.len()
            + index.group_count();
        self.selection.try_grow(item_count.div_ceil(CHUNK_LEN), ChunkBits::default())
    }

    /// Starts a sentence of 1 to [`MAX_LENGTH`] words.
    pub fn begin(&mut self, length: usize) -> Result<()> {
        assert!((1..=MAX_LENGTH).contains(&length));
        self.reserve(length)?;
        self.length = length;
        self.word_weights.try_fill(length * self.index.tags.len(), 0.0)?;
        self.word_tags.try_fill(length + 1, 0)?;
        self.word_tags.try_push(BOUNDARY)?;
        self.rows.try_fill(self.index.symbol_count() * length, 0)
    }

    /// Adds to the weight of the word at `position` under one of the index's preterminals.
    pub fn add_word(&mut self, position: usize, symbol: u32, weight: f32) {
        let (start, _) = self.convert_span(position as u32, position as u32 + 1);
        let tag_index = self.index.tag_indices[symbol as usize] as usize;
        self.word_tags[start] |= get_tag_bit(tag_index);
        self.word_weights[(start - 1) * self.index.tags.len() + tag_index] += weight;
    }

    /// The chart's start and end for a span of the sentence.
    #[inline(always)]
    fn convert_span(&self, start: u32, end: u32) -> (usize, usize) {
        match self.index.is_mirrored {
            true => (end as usize, start as usize),
            false => (self.length - start as usize, self.length - end as usize),
        }
    }

    /// The log weight of a symbol's best derivation over a span of the sentence. If no complete
    /// tree has that node, the result may be lower.
    #[inline(always)]
    pub fn get_score(&self, symbol: u32, start: u32, end: u32) -> f32 {
        let (start, end) = self.convert_span(start, end);
        self.scores[self.rows[symbol as usize * self.length + start - 1] as usize * LANES + end]
    }
}
