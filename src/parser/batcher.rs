//! The first stage: it groups sentences of similar length, and looks up their words.

use std::cmp::Reverse;
use std::ops::Range;

use super::batch_entry::{Batch, BatchEntry, Piece, is_omitted};
use super::config::Config;
use super::limits::Limit;
use super::token_cache::TokenCache;
use super::{Input, Parse};
use crate::Result;
use crate::chart::dense::MAX_BATCH;
use crate::chart::{ConstraintTable, Stop};
use crate::memory::try_create_defaults;
use crate::text::Forms;

/// Sentences are sorted by length within windows of this many.
pub(super) const WINDOW_SIZE: usize = 256;

/// The bytes of an average token that [`Batcher::reserve`] allows for.
pub(super) const BYTES_PER_TOKEN: usize = 64;

/// The sentences of one window, the longest first.
pub(super) struct Window {
    indices: [usize; WINDOW_SIZE],
    /// By index, the number of tokens that take part in the parse.
    lengths: [u32; WINDOW_SIZE],
    remaining: Range<usize>,
}

impl Window {
    /// Sorts at most [`WINDOW_SIZE`] inputs.
    pub fn new(config: &Config, inputs: &[Input]) -> Self {
        let mut lengths = [0; WINDOW_SIZE];
        for (length, input) in lengths.iter_mut().zip(inputs) {
            let tokens = input.sentence.words();
            *length = tokens.filter(|token| !is_omitted(config.tables(), token)).count() as u32;
        }
        let mut indices = std::array::from_fn(|index| index);
        indices[..inputs.len()].sort_unstable_by_key(|&index| Reverse(lengths[index]));
        Self { indices, lengths, remaining: 0..inputs.len() }
    }

    /// Returns the input indices of the next batch.
    pub fn take_batch(&mut self, config: &Config) -> Option<&[usize]> {
        let indices = &self.indices[self.remaining.clone()];
        let max_length = self.lengths[*indices.first()?] as usize;
        let is_split = max_length > config.limits.max_piece_length;
        let max_size = if is_split { 1 } else { config.limits.get_batch_size(max_length.max(1)) };
        // A batch computes the spans of its longest sentence for every entry.
        let is_similar =
            |&&index: &&usize| 4 * (self.lengths[index] as usize + 2) >= 3 * max_length;
        let size = indices.iter().take(max_size).take_while(is_similar).count();
        self.remaining.start += size;
        Some(&indices[..size])
    }
}

/// The entries of the current batch, and their constraint tables.
pub(super) struct Batcher {
    pub stop: Stop,
    forms: Forms,
    cache: TokenCache,
    entries: Vec<BatchEntry>,
    constraints: Vec<ConstraintTable>,
}

impl Batcher {
    pub fn new() -> Result<Self> {
        let (stop, forms, cache) = Default::default();
        let (entries, constraints) =
            (try_create_defaults(MAX_BATCH)?, try_create_defaults(MAX_BATCH)?);
        Ok(Self { stop, forms, cache, entries, constraints })
    }

    /// Allocates for `batch_size` sentences of `length` tokens.
    pub fn reserve(&mut self, length: usize, batch_size: usize) -> Result<()> {
        self.cache.reserve()?;
        self.forms.reserve(length, length.saturating_mul(BYTES_PER_TOKEN))?;
        self.constraints[..batch_size].iter_mut().try_for_each(|table| table.reserve(length))?;
        self.entries[..batch_size].iter_mut().try_for_each(|entry| entry.reserve(length))
    }

    /// Loads `input` into an entry, and returns the number of tokens to parse.
    pub fn load(
        &mut self,
        config: &Config,
        entry_index: usize,
        input: &Input,
        parse: &mut Parse,
    ) -> Result<usize> {
        let entry = &mut self.entries[entry_index];
        entry
            .load(config, input, &mut self.forms, &mut self.cache, &self.stop, parse)
            .map(|()| entry.len())
    }

    /// Makes the positions `piece` of an entry current.
    pub fn select_piece(
        &mut self,
        config: &Config,
        entry_index: usize,
        piece: Range<usize>,
        input: &Input,
        parse: &mut Parse,
    ) -> Result<()> {
        let table = &mut self.constraints[entry_index];
        self.entries[entry_index].select_piece(config.tables(), piece, input, table, parse)
    }

    /// Records that `limit` has replaced one piece of an entry by `piece_count` pieces.
    pub fn record_split(&mut self, entry_index: usize, limit: Limit, piece_count: usize) {
        let entry = &mut self.entries[entry_index];
        entry.split_limit = entry.split_limit.max(Some(limit));
        entry.piece_count = entry.piece_count.max(1) + piece_count - 1;
    }

    /// Lets the phrases of an entry's current piece split pairs of brackets. False if it has none.
    pub fn clear_brackets(&mut self, entry_index: usize) -> bool {
        self.constraints[entry_index].clear_brackets()
    }

    pub fn get_piece<'a>(&'a self, config: &'a Config, entry_index: usize) -> Piece<'a> {
        let (entry, constraints) = (&self.entries[entry_index], &self.constraints[entry_index]);
        Piece { config, entry, constraints, entry_index }
    }

    pub fn get_batch<'a>(&'a self, config: &'a Config, entry_indices: Range<usize>) -> Batch<'a> {
        Batch {
            config,
            first_index: entry_indices.start,
            entries: &self.entries[entry_indices.clone()],
            constraints: &self.constraints[entry_indices],
        }
    }
}
