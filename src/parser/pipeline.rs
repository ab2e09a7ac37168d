//! The stages of a parser, and the order in which one batch passes through them.

use std::ops::Range;

use super::batcher::Batcher;
use super::budget::{SHORT_PIECE_LENGTH, WorkBudget, estimate_dense_work, is_too_long_for_budget};
use super::cascade::{Cascade, get_first_capacity};
use super::config::Config;
use super::counting::TreeCounter;
use super::dense_chart::DenseChart;
use super::dense_decoder::DenseDecoder;
use super::dependency_decoder::DependencyDecoder;
use super::forest_decoder::{ForestDecoder, Outcome};
use super::limits::{Limit, cut};
use super::pruner::{Pruner, PruningPass};
use super::result_builder::{
    ResultBuilder, append_preterminals, append_unknown_words, begin_result,
};
use super::{Input, Parse, Status};
use crate::chart::dense::MAX_BATCH;
use crate::chart::{Stop, sparse};
use crate::memory::try_box;
use crate::{Count, Result};

/// A sentence that has an entry in the batch.
struct Job<'a> {
    entry_index: usize,
    input: &'a Input,
    parse: &'a mut Parse,
}

/// The stages. The dense chart, which is the largest buffer, is lent to those that use it.
pub(super) struct Pipeline {
    pub batcher: Batcher,
    pub chart: DenseChart,
    pruner: Pruner,
    forest_decoder: ForestDecoder,
    dense_decoder: DenseDecoder,
    dependency_decoder: Option<Box<DependencyDecoder>>,
    counter: TreeCounter,
    builder: ResultBuilder,
    /// The work of all pruned pieces so far, in the units of [`WorkBudget`].
    pub total_work: u64,
}

impl Pipeline {
    /// The steps are not inlined, so that only one of their large stack frames is live at a time.
    pub fn new(config: &Config) -> Result<Box<Self>> {
        let mut pipeline = Self::create_required_stages(config, Pruner::new(config)?)?;
        pipeline.add_optional_stages(config)?;
        Ok(pipeline)
    }

    #[inline(never)]
    fn add_optional_stages(&mut self, config: &Config) -> Result<()> {
        if config.options.dependencies {
            self.dependency_decoder = Some(try_box(DependencyDecoder::new(config)?)?);
        }
        self.chart.add_sparse_chart(config)
    }

    #[inline(never)]
    fn create_required_stages(config: &Config, pruner: Pruner) -> Result<Box<Self>> {
        try_box(Self {
            batcher: Batcher::new()?,
            chart: DenseChart::new(config)?,
            pruner,
            forest_decoder: ForestDecoder::default(),
            dense_decoder: DenseDecoder::default(),
            dependency_decoder: None,
            counter: TreeCounter::default(),
            builder: ResultBuilder::new(config)?,
            total_work: 0,
        })
    }

    /// Gives every stage the conditions on which it stops.
    pub fn set_stop(&mut self, stop: &Stop) {
        self.batcher.stop.clone_from(stop);
        self.chart.values.stop.clone_from(stop);
        self.pruner.set_stop(stop);
        self.forest_decoder.set_stop(stop);
        self.dense_decoder.set_stop(stop);
        self.counter.set_stop(stop);
        self.builder.set_stop(stop);
    }

    /// Allocates for sentences of up to `token_count` tokens, alone or in batches.
    pub fn reserve(&mut self, config: &Config, token_count: usize) -> Result<()> {
        let limits = &config.limits;
        let max_length = token_count.min(limits.max_piece_length);
        self.batcher.reserve(token_count, 1)?;
        for length in 1..=max_length {
            let batch_size = limits.get_batch_size(length);
            // One sentence fewer than a whole vector needs more padding.
            for size in [batch_size, batch_size.min(MAX_BATCH - 1)] {
                self.chart.values.reserve(limits.symbol_count, length, size, limits.has_outside)?;
            }
            self.batcher.reserve(length, batch_size)?;
            if !config.is_dense {
                self.pruner.reserve(config, length, batch_size)?;
            }
        }
        if let Some(sparse) = &mut self.chart.values.sparse {
            sparse.reserve(max_length.min(sparse::MAX_LENGTH))?;
        }
        self.dense_decoder.reserve(max_length)?;
        if let Some(decoder) = &mut self.dependency_decoder {
            decoder.reserve(token_count, max_length)?;
        }
        self.builder.reserve(config, token_count, max_length)?;
        if config.is_dense { Ok(()) } else { self.forest_decoder.reserve(config, max_length) }
    }

    /// Parses the inputs at `indices`, which are of similar length and the longest first.
    pub fn parse_batch(
        &mut self,
        config: &Config,
        indices: &[usize],
        inputs: &[Input],
        parses: &mut [Parse],
    ) -> Result<()> {
        let (mut batched_indices, mut batch_size) = ([0; MAX_BATCH], 0);
        for &index in indices {
            let job = &mut Job {
                entry_index: batch_size,
                input: &inputs[index],
                parse: &mut parses[index],
            };
            if self.begin_sentence(config, job)? {
                batched_indices[batch_size] = index;
                batch_size += 1;
            } else {
                self.finish_sentence(config, job)?;
            }
        }
        if batch_size == 0 {
            return Ok(());
        }
        self.run_first_pass(config, 0..batch_size)?;
        // Later steps overwrite the dense chart, so the exact trees are read from it first.
        let (batched_indices, mut has_tree) = (&batched_indices[..batch_size], [false; MAX_BATCH]);
        for (entry_index, &index) in batched_indices.iter().enumerate() {
            has_tree[entry_index] =
                self.decode_exact(config, entry_index, entry_index, &mut parses[index])?;
        }
        for (entry_index, &index) in batched_indices.iter().enumerate() {
            let job = &mut Job { entry_index, input: &inputs[index], parse: &mut parses[index] };
            self.finish_piece(config, has_tree[entry_index], job)?;
            self.finish_sentence(config, job)?;
        }
        Ok(())
    }

    /// Replaces `parse` with the tagged words of `input` and the status [`Status::TimedOut`].
    pub fn build_timeout_result(
        &mut self,
        config: &Config,
        input: &Input,
        parse: &mut Parse,
    ) -> Result<()> {
        begin_result(config, &input.sentence, parse)?;
        if self.batcher.load(config, 0, input, parse)? > 0 {
            parse.report_timeout(&config.options)?;
            append_preterminals(self.batcher.get_piece(config, 0), parse)?;
        }
        self.finish_sentence(config, &mut Job { entry_index: 0, input, parse })
    }

    /// Sets the count of a sentence that has been loaded into an entry.
    pub fn count_trees(
        &mut self,
        config: &Config,
        entry_index: usize,
        input: &Input,
        parse: &mut Parse,
    ) -> Result<()> {
        let length = self.batcher.get_piece(config, entry_index).entry.len();
        parse.count = if parse.status == Status::UnknownWord {
            Some(Count::ZERO)
        } else if length > config.options.max_length {
            None
        } else {
            self.batcher.select_piece(config, entry_index, 0..length, input, parse)?;
            self.counter.count(self.batcher.get_piece(config, entry_index))?
        };
        Ok(())
    }

    /// Loads a sentence. True if it joins the batch as one piece; otherwise its tree is built.
    fn begin_sentence(&mut self, config: &Config, job: &mut Job) -> Result<bool> {
        let (entry_index, input, limits) = (job.entry_index, job.input, &config.limits);
        begin_result(config, &input.sentence, job.parse)?;
        if let Some(decoder) = &mut self.dependency_decoder {
            decoder.begin_sentence(entry_index);
        }
        let length = self.batcher.load(config, entry_index, input, job.parse)?;
        if length == 0 {
            // An empty sentence has nothing for a constraint to be wrong about.
            return begin_result(config, &input.sentence, job.parse).map(|()| false);
        }
        if job.parse.status == Status::InvalidConstraint {
            return append_unknown_words(0..length as u32, job.parse).map(|()| false);
        }
        if config.options.count {
            self.count_trees(config, entry_index, input, job.parse)?;
        }
        if length > limits.max_piece_length {
            self.split(config, 0..length, limits.max_piece_length, limits.piece_length_limit, job)?;
            return Ok(false);
        }
        if !self.begin_piece(config, 0..length, job)? {
            return Ok(false);
        }
        if self.chart.is_sparse(self.batcher.get_piece(config, entry_index)) {
            return self.parse_piece_alone(config, job).map(|()| false);
        }
        Ok(true)
    }

    fn finish_sentence(&mut self, config: &Config, job: &mut Job) -> Result<()> {
        let piece = self.batcher.get_piece(config, job.entry_index);
        self.builder.finish(piece, &job.input.sentence, job.parse)?;
        self.dependency_decoder.as_ref().map_or(Ok(()), |decoder| decoder.finish(piece, job.parse))
    }

    /// Makes `positions` the current piece. False if it had to be split, and so has its tree.
    fn begin_piece(
        &mut self,
        config: &Config,
        positions: Range<usize>,
        job: &mut Job,
    ) -> Result<bool> {
        self.batcher.select_piece(
            config,
            job.entry_index,
            positions.clone(),
            job.input,
            job.parse,
        )?;
        if !is_too_long_for_budget(self.batcher.get_piece(config, job.entry_index)) {
            return Ok(true);
        }
        self.split(config, positions, SHORT_PIECE_LENGTH, Limit::WorkBudget, job).map(|()| false)
    }

    /// Parses `positions`, which have reached `limit`, in pieces of at most `max_length` tokens.
    fn split(
        &mut self,
        config: &Config,
        mut positions: Range<usize>,
        max_length: usize,
        limit: Limit,
        job: &mut Job,
    ) -> Result<()> {
        // `ResultBuilder::finish` writes the message, once the number of pieces is known.
        job.parse.report(Status::Pieces, format_args!(""))?;
        let mut piece_count = 0;
        while !positions.is_empty() {
            let end = cut(job.parse.tree.sentence(), positions.clone(), max_length);
            if self.begin_piece(config, positions.start..end, job)? {
                self.parse_piece_alone(config, job)?;
            }
            (positions.start, piece_count) = (end, piece_count + 1);
        }
        self.batcher.record_split(job.entry_index, limit, piece_count);
        Ok(())
    }

    fn parse_piece_alone(&mut self, config: &Config, job: &mut Job) -> Result<()> {
        self.run_first_pass(config, job.entry_index..job.entry_index + 1)?;
        let has_tree = self.decode_exact(config, job.entry_index, 0, job.parse)?;
        self.finish_piece(config, has_tree, job)
    }

    /// Runs the pass that entries share: pruning and dependencies, or the exact inside pass.
    fn run_first_pass(&mut self, config: &Config, entry_indices: Range<usize>) -> Result<()> {
        self.batcher.stop.check()?;
        let batch = self.batcher.get_batch(config, entry_indices);
        if config.is_dense {
            return self.chart.run_exact_inside(batch);
        }
        self.pruner.prune(
            batch,
            PruningPass::create_first(config),
            get_first_capacity,
            &mut self.chart,
        )?;
        match self.dependency_decoder.as_mut().zip(self.pruner.get_scorer()) {
            Some((decoder, scorer)) => decoder.decode(batch, scorer, &self.batcher.stop),
            None => Ok(()),
        }
    }

    /// True if the first pass was exact and has a tree for the entry, which is then appended.
    fn decode_exact(
        &mut self,
        config: &Config,
        entry_index: usize,
        sentence_index: usize,
        parse: &mut Parse,
    ) -> Result<bool> {
        let Self { batcher, chart, dense_decoder, builder, .. } = self;
        let piece = batcher.get_piece(config, entry_index);
        Ok(config.is_dense && dense_decoder.decode(piece, sentence_index, chart, builder, parse)?)
    }

    /// Completes the current piece after its first pass, in which it may have got an exact tree.
    fn finish_piece(&mut self, config: &Config, has_tree: bool, job: &mut Job) -> Result<()> {
        let Self { batcher, chart, pruner, forest_decoder: decoder, builder, .. } = self;
        batcher.stop.check()?;
        let (piece, parse) = (batcher.get_piece(config, job.entry_index), &mut *job.parse);
        if has_tree {
            return self.dense_decoder.add_sums(piece, chart, builder, parse);
        }
        let budget = &mut WorkBudget::new(piece);
        let outcome = match config.is_dense {
            true => Outcome::NoTree,
            false => Cascade { piece, budget, chart, pruner, decoder, builder, parse }.run()?,
        };
        self.total_work = self.total_work.saturating_add(budget.spent());
        match outcome {
            Outcome::Parsed => Ok(()),
            failure => self.recover(config, failure, budget, job),
        }
    }

    /// Builds a tree for a piece that the finest grammar gave none, from smaller pieces or from the
    /// X-bar grammar. A piece that exceeds its budget is split once, so it costs at most three.
    fn recover(
        &mut self,
        config: &Config,
        failure: Outcome,
        budget: &WorkBudget,
        job: &mut Job,
    ) -> Result<()> {
        let piece = self.batcher.get_piece(config, job.entry_index);
        let (positions, length) = (piece.entry.piece.clone(), piece.len());
        let is_too_large = failure == Outcome::TooLarge && length > 1;
        if is_too_large && config.limits.is_memory_bound(get_first_capacity(piece)) {
            return self.split(config, positions, length * 2 / 3, Limit::Memory, job);
        }
        if is_too_large && config.network().is_none() {
            return self.split(config, positions, length * 2 / 3, Limit::WorkBudget, job);
        }
        let fallback_work = estimate_dense_work(&config.tables().base, length);
        if length > SHORT_PIECE_LENGTH && (is_too_large || !budget.can_afford(fallback_work)) {
            return self.split(config, positions, SHORT_PIECE_LENGTH, Limit::WorkBudget, job);
        }
        // The caller's constraints take precedence over pairs of brackets.
        if piece.entry.is_constrained && self.batcher.clear_brackets(job.entry_index) {
            return self.parse_piece_alone(config, job);
        }
        self.total_work = self.total_work.saturating_add(fallback_work);
        let piece = self.batcher.get_piece(config, job.entry_index);
        self.dense_decoder.decode_fallback(piece, &mut self.chart, &mut self.builder, job.parse)
    }
}
