//! The expected rule counts of a batch, on all threads.
//!
//! The batch is split into shards by its size alone, and their counts are added in order, so the
//! result does not depend on the number of threads.

use std::ops::Range;

use rayon::prelude::*;

use super::chart::Chart;
use super::network::RuleValues;
use super::sentence::{Prior, Token, WordSequence};
use super::tables::Pcfg;
use crate::memory::Grow;
use crate::nn::matrix::add_assign;
use crate::{Backend, Result};

/// The maximum number of shards in a batch.
const MAX_SHARDS: usize = 8;
/// The logarithm of the factor of a span that is in every teacher's tree.
const VOTE_WEIGHT: f32 = 3.0;

/// A training sentence.
pub(super) struct Example {
    /// Its range of the corpus's tokens.
    pub tokens: Range<usize>,
    pub word_count: usize,
    /// The start and end, in words, of each span of each teacher's tree.
    pub votes: Vec<[u8; 2]>,
}

/// The working memory of a part of a batch, and its results.
#[derive(Default)]
pub(super) struct Shard {
    chart: Chart,
    sentence: WordSequence,
    tokens: Vec<Token>,
    vote_counts: Vec<u8>,
    log_likelihood: f64,
    root_counts: Vec<f32>,
    rule_gradient: Vec<f32>,
    /// The terminal of each word, and the posteriors of its preterminals.
    terminals: Vec<u32>,
    posteriors: Vec<f32>,
}

/// Computes the expected rule counts of batches.
pub(super) struct Counter<'a> {
    pub backend: Backend,
    /// The word ids of the corpus's tokens, and the token of each word id.
    pub word_ids: &'a [u32],
    pub tokens: &'a [Token],
    pub prior: Prior<'a>,
    pub teacher_count: usize,
}

impl Counter<'_> {
    fn count_example(&self, pcfg: &Pcfg, example: &Example, shard: &mut Shard) -> Result<()> {
        let Shard { chart, sentence, tokens, vote_counts, .. } = shard;
        tokens.clear();
        for &word in &self.word_ids[example.tokens.clone()] {
            tokens.try_push(self.tokens[word as usize])?;
        }
        sentence.set_tokens(tokens)?;
        let stride = example.word_count + 1;
        vote_counts.try_fill(stride * stride, 0)?;
        for &[start, end] in &example.votes {
            vote_counts[usize::from(start) * stride + usize::from(end)] += 1;
        }
        let vote_weight = VOTE_WEIGHT / self.teacher_count.max(1) as f32;
        let get_weight = |span: Range<usize>| {
            let weight = sentence.compute_weight(&span, self.prior);
            match vote_counts[span.start * stride + span.end] {
                0 => weight,
                votes => weight * (vote_weight * f32::from(votes)).exp(),
            }
        };
        shard.log_likelihood +=
            chart.run_inside(pcfg, self.backend, &sentence.terminals, get_weight)?;
        chart.run_backward(pcfg, self.backend)?;
        chart.accumulate_rule_gradient(pcfg, self.backend, &mut shard.rule_gradient);
        let root_posteriors = chart.iterate_posteriors(pcfg, &(0..example.word_count));
        shard.root_counts.iter_mut().zip(root_posteriors).for_each(|(sum, value)| *sum += value);
        shard.terminals.try_extend(&sentence.terminals)?;
        shard.posteriors.try_reserve(example.word_count * pcfg.preterminal_count())?;
        for word in 0..example.word_count {
            shard.posteriors.extend(chart.iterate_posteriors(pcfg, &(word..word + 1)));
        }
        Ok(())
    }

    /// Sets `counts` to the expected counts of the rules in `batch`, and returns the logarithm of
    /// its likelihood, which includes the span weights.
    pub fn count_batch(
        &self,
        pcfg: &Pcfg,
        batch: &[&Example],
        shards: &mut Vec<Shard>,
        counts: &mut RuleValues,
    ) -> Result<f64> {
        let parts = batch.par_chunks(batch.len().div_ceil(MAX_SHARDS));
        shards.resize_with(parts.len(), Shard::default);
        parts.zip(&mut *shards).with_max_len(1).try_for_each(|(examples, shard)| {
            shard.log_likelihood = 0.0;
            shard.terminals.clear();
            shard.posteriors.clear();
            shard.root_counts.try_fill(pcfg.root.len(), 0.0)?;
            shard.rule_gradient.try_fill(pcfg.rules.len(), 0.0)?;
            examples.iter().try_for_each(|example| self.count_example(pcfg, example, shard))
        })?;
        counts.root.try_fill(pcfg.root.len(), 0.0)?;
        counts.rules.try_fill(pcfg.rules.len(), 0.0)?;
        counts.emissions.try_fill(pcfg.emissions.len(), 0.0)?;
        let width = pcfg.preterminal_count();
        for shard in &*shards {
            add_assign(&mut counts.root, &shard.root_counts);
            add_assign(&mut counts.rules, &shard.rule_gradient);
            for (&terminal, posteriors) in
                shard.terminals.iter().zip(shard.posteriors.chunks(width))
            {
                add_assign(&mut counts.emissions[terminal as usize * width..], posteriors);
            }
        }
        counts
            .rules
            .iter_mut()
            .zip(pcfg.rules)
            .for_each(|(count, probability)| *count *= probability);
        Ok(shards.iter().map(|shard| shard.log_likelihood).sum())
    }
}
