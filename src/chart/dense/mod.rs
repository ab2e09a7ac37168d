//! The dense chart: one row for each symbol and span length, vectorised across spans.
//!
//! A row is indexed by `start * batch + sentence`, so the children of all its spans at one split
//! are two runs of plain loads. Lanes past a sentence's end hold the semiring's zero. No lane
//! depends on another sentence's, which is why a batch gives the same bits as a sentence alone.
//!
//! A large grammar's chart is far larger than the caches, so a [`Best`] pass takes a band of lanes
//! through all lengths before the next band. One child of a span is in the span's own lane: the
//! left one, or the right one if rows are mirrored. That is chosen to be the side with more
//! symbols, whose values the band then reads again from the caches.

mod best;
mod graph;
mod inside;
mod outside;
mod pairs;
mod semiring;

pub(crate) use semiring::{Best, Semiring, Sum};

use std::ops::Range;

use super::sparse::SparseChart;
use super::stop::grow_cancellably;
use super::{ConstraintTable, Stop, log_scaled};
use crate::Result;
use crate::grammar::binarized::BinarizedGrammar;
use crate::memory::Grow;
use crate::simd::{AlignedBuffer, Backend, LANES};

/// The maximum number of sentences in a batch.
pub(crate) const MAX_BATCH: usize = 16;

/// The maximum number of inside values of a chart.
pub(crate) const MAX_FLOATS: usize = u32::MAX as usize;

/// With this many symbols a band of one length fills a megabyte, and passes wait for memory.
pub(crate) const MANY_SYMBOLS: usize = 2048;

/// The exponent of a cell that holds nothing.
const EMPTY: f32 = -1e6;

/// The rows of one span length.
#[derive(Clone, Copy, Default)]
struct Slab {
    /// The floats of one symbol's rows at all shorter lengths.
    before: usize,
    /// The floats of all of one symbol's rows.
    pitch: usize,
    /// The floats of a row, with the padding that shifted loads reach into.
    stride: usize,
    /// The vectors of a row that hold spans.
    vectors: usize,
}

impl Slab {
    #[inline(always)]
    fn row(&self, symbol: u32) -> usize {
        self.before + symbol as usize * self.pitch
    }

    #[inline(always)]
    fn range(&self, symbol: u32) -> Range<usize> {
        self.row(symbol)..self.row(symbol) + self.stride
    }
}

fn stride(spans: usize, batch: usize) -> usize {
    let reach = if batch.is_multiple_of(LANES) { 0 } else { LANES - 1 };
    (spans * batch + reach).next_multiple_of(LANES)
}

/// A bit set of span lengths for each symbol.
#[derive(Default)]
struct Lengths {
    bits: Vec<u64>,
    words: usize,
}

impl Lengths {
    fn words_for(longest: usize) -> usize {
        longest / 64 + 1
    }

    fn reset(&mut self, symbols: usize, longest: usize) -> Result<()> {
        self.words = Self::words_for(longest);
        self.bits.try_fill(symbols * self.words, 0)
    }

    #[inline(always)]
    fn of(&self, symbol: u32) -> &[u64] {
        &self.bits[symbol as usize * self.words..][..self.words]
    }

    #[inline(always)]
    fn has(&self, symbol: u32, length: usize) -> bool {
        self.bits[symbol as usize * self.words + length / 64] >> (length % 64) & 1 != 0
    }

    #[inline(always)]
    fn add(&mut self, symbol: u32, length: usize) {
        self.bits[symbol as usize * self.words + length / 64] |= 1 << (length % 64);
    }
}

/// A lower symbol's value that a constraint table keeps from binary parents, but not from unary
/// ones.
#[derive(Clone, Copy)]
struct Withheld {
    length: usize,
    index: usize,
    value: f32,
}

/// A chart for a batch of sentences. A pass is [`Self::begin`], the words, and [`Self::inside`].
#[derive(Default)]
pub(crate) struct Dense {
    pub stop: Stop,
    symbols: usize,
    batch: usize,
    /// The length of each sentence.
    words: [usize; MAX_BATCH],
    /// Whether rows run backwards, so that a span shares its lane with its right child.
    is_mirrored: bool,
    /// The vectors of each row that the pass is working on.
    band: Range<usize>,
    /// By length; slab 0 is unused.
    slabs: Vec<Slab>,
    inside: AlignedBuffer,
    /// Scaled so that `inside * outside` is a posterior.
    outside: AlignedBuffer,
    /// One row per length: the power of two by which each cell's inside values are multiplied.
    exponents: AlignedBuffer,
    /// One row per split: the factor that converts the children's product to the parent's scale.
    factors: AlignedBuffer,
    /// The lengths at which a symbol's row has been written. All other rows are stale.
    live: Lengths,
    /// Bit `k` is set if the symbol is live at the current length less `k`.
    reversed: Lengths,
    /// The symbols that are live at the current length.
    current: Vec<u32>,
    /// For each symbol, the last length at which the inside pass opened its row, or at which the
    /// outside pass kept some of it.
    stamps: Vec<u32>,
    splits: Vec<pairs::Split>,
    withheld: Vec<Withheld>,
    stack: Vec<super::Step>,
    /// Present for a large grammar.
    pub sparse: Option<Box<SparseChart>>,
    /// Whether the last pass filled `sparse`, from which values are then read.
    is_sparse: bool,
}

impl Dense {
    /// The floats of one symbol's rows.
    fn count_floats_per_symbol(longest: usize, batch: usize) -> usize {
        // An odd number of cache lines spreads the symbols over the cache's sets.
        (1..=longest).map(|spans| stride(spans, batch)).sum::<usize>() | LANES
    }

    /// The bytes of the inside values for a batch. The outside values take as many.
    pub fn bytes(symbols: usize, longest: usize, batch: usize) -> usize {
        Self::count_floats_per_symbol(longest, batch).saturating_mul(symbols * size_of::<f32>())
    }

    /// Allocates for a batch, with or without its outside pass.
    pub fn reserve(
        &mut self,
        symbols: usize,
        longest: usize,
        batch: usize,
        outside: bool,
    ) -> Result<()> {
        let floats = Self::count_floats_per_symbol(longest, batch);
        self.inside.reserve(floats * symbols)?;
        self.outside.reserve(if outside { floats * symbols } else { 0 })?;
        self.exponents.reserve(floats)?;
        self.factors.reserve(2 * floats)?;
        self.slabs.try_reserve_total(longest + 1)?;
        self.live.bits.try_reserve_total(symbols * Lengths::words_for(longest))?;
        self.reversed.bits.try_reserve_total(symbols * Lengths::words_for(longest))?;
        self.current.try_reserve_total(symbols)?;
        self.stamps.try_reserve_total(symbols)?;
        self.splits.try_reserve_total(longest)?;
        self.stack.try_reserve_total(longest + 1)
    }

    /// Starts a batch of non-empty sentences of the given lengths.
    pub fn begin(
        &mut self,
        grammar: &BinarizedGrammar,
        words: impl Iterator<Item = usize>,
    ) -> Result<()> {
        self.batch = self.words.iter_mut().zip(words).map(|(slot, words)| *slot = words).count();
        (self.symbols, self.is_sparse) = (grammar.symbols.len(), false);
        let longest = self.words[..self.batch].iter().copied().max().unwrap_or(0);
        self.reserve(self.symbols, longest, self.batch, false)?;
        self.slabs.try_fill(1, Slab::default())?;
        let (mut before, pitch) = (0, Self::count_floats_per_symbol(longest, self.batch));
        for spans in (1..=longest).rev() {
            let (stride, vectors) =
                (stride(spans, self.batch), (spans * self.batch).div_ceil(LANES));
            self.slabs.push(Slab { before, pitch, stride, vectors });
            before += stride;
        }
        assert!(pitch * self.symbols <= MAX_FLOATS, "the limits keep offsets within 32 bits");
        grow_cancellably(&mut self.inside, pitch * self.symbols, &self.stop)?;
        self.exponents.grow(before)?;
        self.factors.grow(2 * before)?;
        self.live.reset(self.symbols, longest)?;
        self.reversed.reset(self.symbols, longest)?;
        self.stamps.try_fill(self.symbols, 0)?;
        self.current.clear();
        (self.is_mirrored, self.band) = (false, 0..usize::MAX);
        self.withheld.clear();
        Ok(())
    }

    /// Runs the [`Best`] pass of one sentence of `length` words on the sparse chart, which must be
    /// present. `add_words` gives it the words.
    pub fn run_sparse_inside(
        &mut self,
        backend: Backend,
        grammar: &BinarizedGrammar,
        constraints: &ConstraintTable,
        length: usize,
        add_words: impl FnOnce(&mut SparseChart),
    ) -> Result<()> {
        let sparse = self.sparse.as_mut().expect("the grammar has a sparse chart");
        (self.words[0], self.is_sparse) = (length, true);
        sparse.begin(length)?;
        add_words(sparse);
        sparse.run_inside(backend, grammar, constraints, &self.stop)
    }

    /// Adds to the weight of a word under a lower symbol.
    #[inline(always)]
    pub fn add_word(&mut self, sentence: usize, position: usize, symbol: u32, weight: f32) {
        let row = self.open_row(symbol, 1, 0.0);
        self.inside[row + position * self.batch + sentence] += weight;
    }

    /// Where a row starts, after filling it with `zero` from the band on if it is not yet live.
    #[inline(always)]
    fn open_row(&mut self, symbol: u32, length: usize, zero: f32) -> usize {
        let slab = self.slabs[length];
        if !self.live.has(symbol, length) {
            self.live.add(symbol, length);
            self.current.push(symbol);
            for vector in &mut self.inside[slab.range(symbol)].as_chunks_mut().0[self.band.start..]
            {
                *vector = [zero; LANES];
            }
        }
        slab.row(symbol)
    }

    fn longest(&self) -> usize {
        self.slabs.len() - 1
    }

    /// The index of a span in a row.
    #[inline(always)]
    fn lane(&self, sentence: usize, start: u32, length: usize) -> usize {
        let lane = start as usize * self.batch + sentence;
        if self.is_mirrored { (self.slabs.len() - length) * self.batch - 1 - lane } else { lane }
    }

    /// The floats of a row that are in the band and hold spans.
    #[inline(always)]
    fn in_band(&self, length: usize) -> Range<usize> {
        self.band.start * LANES..self.band.end.min(self.slabs[length].vectors) * LANES
    }

    /// A symbol's stored inside value over a span.
    #[inline(always)]
    fn value<S: Semiring>(&self, sentence: usize, symbol: u32, start: u32, end: u32) -> f32 {
        if !S::SCALED
            && self.is_sparse
            && let Some(sparse) = &self.sparse
        {
            return sparse.get_score(symbol, start, end);
        }
        let length = (end - start) as usize;
        if !self.live.has(symbol, length) {
            return S::ZERO;
        }
        self.inside[self.slabs[length].row(symbol) + self.lane(sentence, start, length)]
    }

    /// The stored inside value of the start symbol over a whole sentence.
    fn root<S: Semiring>(
        &self,
        grammar: &BinarizedGrammar,
        sentence: usize,
        constraints: &ConstraintTable,
    ) -> f32 {
        let end = self.words[sentence] as u32;
        match constraints.allows_child(grammar, constraints.start(grammar), 0, end) {
            true => self.value::<S>(sentence, constraints.start(grammar), 0, end),
            false => S::ZERO,
        }
    }

    /// After a [`Sum`] pass, the logarithm of the total weight of a sentence's trees.
    pub fn log_total(
        &self,
        grammar: &BinarizedGrammar,
        sentence: usize,
        constraints: &ConstraintTable,
    ) -> f64 {
        let exponent = self.exponents[self.slabs[self.words[sentence]].before + sentence];
        log_scaled(self.root::<Sum>(grammar, sentence, constraints), exponent.into())
    }

    /// Puts back the values withheld at `length` and above.
    fn restore_withheld(&mut self, length: usize) {
        while let Some(withheld) = self.withheld.pop_if(|withheld| withheld.length >= length) {
            self.inside[withheld.index] = withheld.value;
        }
    }
}
