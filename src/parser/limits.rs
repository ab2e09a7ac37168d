//! The maximum sizes of a piece, a batch and a forest.

use std::fmt;
use std::ops::Range;

use super::Options;
use crate::chart::dense::{Dense, MANY_SYMBOLS, MAX_BATCH, MAX_FLOATS};
use crate::chart::forest::{Forest, ForestCapacity};
use crate::grammar::tables::Tables;
use crate::tree::Sentence;
use crate::{Error, Result};

/// The maximum bytes of a batch's dense values. A small grammar's stay in the caches. A large
/// grammar's cannot, so its batches are as large as still gains speed.
const PRUNING_BATCH_BYTES: usize = 12 << 20;
const EXACT_BATCH_BYTES: usize = 48 << 20;
const MANY_SYMBOLS_BATCH_BYTES: usize = 128 << 20;

/// A limit that makes the parser split a sentence. If several are reached, the last one listed has
/// decided the pieces.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Limit {
    MaxLength,
    Memory,
    WorkBudget,
}

impl Limit {
    /// The start of a message about a sentence of `length` tokens that reached this limit.
    pub fn describe(self, length: usize, options: &Options) -> impl fmt::Display {
        let Options { max_length, memory_limit, .. } = *options;
        fmt::from_fn(move |f| {
            write!(f, "sentence has {length} tokens, ")?;
            match self {
                Self::MaxLength => write!(f, "above max_length {max_length}"),
                Self::Memory => {
                    write!(f, "and its charts exceed memory_limit {memory_limit} bytes")
                }
                Self::WorkBudget => f.write_str("and exceeds the work budget for its length"),
            }
        })
    }
}

/// The sizes that follow from a grammar and the options. Half of the memory limit is for the
/// dense chart, and half for the forest.
pub(super) struct Limits {
    /// The maximum number of tokens of a piece, and the limit that sets it.
    pub max_piece_length: usize,
    pub piece_length_limit: Limit,
    /// The number of symbols of the dense chart, and whether it has outside values.
    pub symbol_count: usize,
    pub has_outside: bool,
    pub bytes_per_chart: usize,
}

impl Limits {
    pub fn new(
        tables: &Tables,
        options: &Options,
        symbol_count: usize,
        has_outside: bool,
    ) -> Result<Self> {
        let mut limits = Self {
            max_piece_length: 0,
            piece_length_limit: Limit::MaxLength,
            symbol_count,
            has_outside,
            bytes_per_chart: (options.memory_limit / 2).min(MAX_FLOATS.saturating_mul(4)),
        };
        let count_bytes = |length| {
            let has_forest = !tables.levels.is_empty();
            let index_bytes =
                if has_forest { Forest::index_bytes(&tables.base, length) } else { 0 };
            limits.count_dense_bytes(length, 1).saturating_add(index_bytes)
        };
        let mut length = 0;
        for step in (0..=Options::LONGEST.ilog2()).rev().map(|bit| 1 << bit) {
            let candidate = length + step;
            if candidate <= options.max_length && count_bytes(candidate) <= limits.bytes_per_chart {
                length = candidate;
            }
        }
        if length == 0 {
            return Err(Error::argument(format!(
                "memory_limit must be at least {} bytes for this grammar, got {}",
                2 * count_bytes(1),
                options.memory_limit
            )));
        }
        limits.max_piece_length = length;
        if length < options.max_length {
            limits.piece_length_limit = Limit::Memory;
        }
        Ok(limits)
    }

    fn count_dense_bytes(&self, length: usize, batch_size: usize) -> usize {
        Dense::bytes(self.symbol_count, length, batch_size)
            .saturating_mul(1 + usize::from(self.has_outside))
    }

    /// How many sentences of up to `length` tokens make a batch.
    pub fn get_batch_size(&self, length: usize) -> usize {
        let max_bytes = match self.has_outside {
            true => PRUNING_BATCH_BYTES,
            false if self.symbol_count < MANY_SYMBOLS => EXACT_BATCH_BYTES,
            false => MANY_SYMBOLS_BATCH_BYTES,
        };
        let max_bytes = max_bytes.min(self.bytes_per_chart);
        let mut sizes = (1..=MAX_BATCH.ilog2()).rev().map(|bit| 1 << bit);
        sizes.find(|&size| self.count_dense_bytes(length, size) <= max_bytes).unwrap_or(1)
    }

    /// The largest forest that the memory limit allows.
    pub fn get_full_capacity(&self) -> ForestCapacity {
        ForestCapacity::within(self.bytes_per_chart)
    }

    /// The capacity of a pruned forest: several times what real sentences need, and known in
    /// advance, so that a reserved parser need not allocate.
    pub fn get_pruned_capacity(&self, length: usize) -> ForestCapacity {
        let length = length + 8;
        self.get_full_capacity().min(ForestCapacity {
            nodes: 256 * length,
            edges: 4096 * length,
            subsymbols: 16384 * length,
        })
    }

    /// Whether the memory limit sets the node or edge count of `capacity`.
    pub fn is_memory_bound(&self, capacity: ForestCapacity) -> bool {
        let full = self.get_full_capacity();
        capacity.nodes == full.nodes || capacity.edges == full.edges
    }
}

/// Finds the end of the next piece of at most `max_length` tokens: in its second half, after the
/// strongest punctuation.
pub(crate) fn cut(sentence: &Sentence, remaining: Range<usize>, max_length: usize) -> usize {
    if remaining.len() <= max_length {
        return remaining.end;
    }
    let get_strength = |end: &usize| match sentence.word(end - 1) {
        "." | "!" | "?" | "。" | "！" | "？" => 3,
        ";" | ":" | "；" | "：" => 2,
        "," | "、" | "，" => 1,
        _ => 0,
    };
    let last = remaining.start + max_length;
    (remaining.start + max_length.div_ceil(2)..=last).max_by_key(get_strength).unwrap_or(last)
}
