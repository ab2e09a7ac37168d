//! Span posteriors and span vectors from a trained PCFG.

use std::ops::Range;

use super::chart::Chart;
use super::sentence::{CrossingTest, Token, WordSequence};
use super::tables::{Ensemble, PcfgTables};
use crate::memory::Grow;
use crate::text::Forms;
use crate::{Backend, Result};

/// Runs a PCFG on one sentence at a time. Its memory is reused between sentences.
#[derive(Default)]
pub(crate) struct PcfgRunner {
    chart: Chart,
    sentence: WordSequence,
    tokens: Vec<Token>,
    key_buffer: Vec<u8>,
    tree: CrossingTest,
}

impl PcfgRunner {
    /// Starts a sentence whose tokens have the normal forms `forms`.
    pub fn set_sentence(&mut self, tables: &PcfgTables, forms: &Forms) -> Result<()> {
        self.tokens.clear();
        for index in 0..forms.len() {
            self.tokens.try_push(tables.classify_token(forms.get(index), &mut self.key_buffer)?)?;
        }
        self.sentence.set_tokens(&self.tokens)
    }

    /// Adds the mean posterior probability of each span of words to the votes of its shortest span of
    /// tokens, and a vote to each pair of brackets. `votes` is indexed by first token and then by
    /// last token. With `attaches_last_token`, that token is a child of the root unless it closes
    /// a bracket.
    pub fn add_votes(
        &mut self,
        ensemble: &Ensemble,
        backend: Backend,
        attaches_last_token: bool,
        votes: &mut [f32],
    ) -> Result<()> {
        let Self { chart, sentence, tokens, .. } = self;
        let (word_count, brackets) = (sentence.terminals.len(), &sentence.bracket_spans);
        brackets.iter().for_each(|span| votes[span.start * tokens.len() + span.end - 1] += 1.0);
        if attaches_last_token && brackets.last().is_none_or(|span| span.end < tokens.len()) {
            // This exceeds the sum of the votes of any tree's spans.
            votes[tokens.len() - 2] += 2.0 * tokens.len() as f32;
        }
        if word_count < 2 {
            return Ok(());
        }
        let (prior, grammar_count) = (ensemble.get_prior(), ensemble.grammar_count());
        for pcfg in (0..grammar_count).map(|index| ensemble.get_grammar(index)) {
            let get_weight = |span| sentence.compute_weight(&span, prior);
            chart.run_inside(&pcfg, backend, &sentence.terminals, get_weight)?;
            chart.run_backward(&pcfg, backend)?;
            for span in (2..=word_count).flat_map(|end| (0..end - 1).map(move |start| start..end)) {
                let Range { start, end } = sentence.get_token_span(&span);
                votes[start * tokens.len() + end - 1] +=
                    chart.get_marginal(&span) / grammar_count as f32;
            }
        }
        Ok(())
    }

    /// Writes a row of `vectors`, which must be zeros, for each of `spans`: spans of tokens that do
    /// not cross each other. The row of a span of fewer than two words stays 0.
    pub fn write_span_vectors(
        &mut self,
        ensemble: &Ensemble,
        backend: Backend,
        spans: &[Range<usize>],
        vectors: &mut [f32],
    ) -> Result<()> {
        let Self { chart, sentence, tree, .. } = self;
        if sentence.terminals.len() < 2 {
            return Ok(());
        }
        tree.reset(sentence.terminals.len())?;
        spans.iter().for_each(|span| tree.add_span(sentence.get_word_span(span)));
        for index in 0..ensemble.grammar_count() {
            let pcfg = ensemble.get_grammar(index);
            let get_weight = |span| f32::from(!tree.crosses(&span));
            chart.run_inside(&pcfg, backend, &sentence.terminals, get_weight)?;
            chart.run_backward(&pcfg, backend)?;
            let write_posteriors = |span: &Range<usize>, output: &mut [f32]| {
                let posteriors = chart.iterate_posteriors(&pcfg, span);
                output
                    .iter_mut()
                    .zip(posteriors)
                    .for_each(|(to, posterior)| *to = posterior.sqrt());
            };
            for (span, vector) in spans.iter().zip(vectors.chunks_mut(ensemble.span_vector_size()))
            {
                let span = sentence.get_word_span(span);
                if span.len() < 2 {
                    continue;
                }
                let (of_span, of_first_word) = vector.split_at_mut(ensemble.tables.root.len());
                write_posteriors(&span, &mut of_span[index * pcfg.nonterminal_count()..]);
                if index == 0 {
                    write_posteriors(&(span.start..span.start + 1), of_first_word);
                }
            }
        }
        Ok(())
    }
}
