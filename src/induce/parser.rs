//! Parsing with one model, or with the votes of several.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use super::binary::{build_tree, sort_in_preorder};
use super::decode::{attach_last_to_root, decode_tree, decode_votes, is_trailing_punctuation};
use super::model::Architecture;
use super::runner::{Piece, Runner, compute_span_offsets, group_pieces, split_into_pieces};
use super::{Decoding, Features, Model, prior};
use crate::arrays::Matrix;
use crate::chart::Stop;
use crate::chart::spans::SpanChart;
use crate::memory::{Grow, probe_allocation, try_collect};
use crate::tree::{Labels, ROOT, Sentence, Tree};
use crate::{Backend, Cancel, Error, Result, Status};

/// The preterminal of words that have no part-of-speech tag.
pub(super) const TAG: &str = "T";

/// The options of a [`Parser`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ParseOptions {
    /// How each DIORA model's tree is decoded from its chart.
    pub decoding: Decoding,
    /// Whether sentence-final punctuation attaches to the top phrase; on by default.
    pub trailing_punctuation: bool,
    /// Whether to penalize spans that cross punctuation, and to favour the branching direction of
    /// the first model's training text. It is off by default, and much more accurate on text with
    /// punctuation. It affects only DIORA models: a PCFG always has such a prior.
    pub prior: bool,
    /// A call that takes longer fails with [`TimedOut`](crate::ErrorKind::TimedOut). None by default.
    pub time_limit: Option<Duration>,
    /// Cancels calls from another thread. None by default.
    pub cancel: Option<Cancel>,
}

impl Default for ParseOptions {
    fn default() -> Self {
        Self {
            decoding: Decoding::default(),
            trailing_punctuation: true,
            prior: false,
            time_limit: None,
            cancel: None,
        }
    }
}

/// Finds binary trees, whose phrases are labelled `X` and whose words are tagged `T`. It keeps its
/// memory between calls, and serves one thread at a time.
pub struct Parser {
    models: Vec<Model>,
    pub(crate) options: ParseOptions,
    backend: Backend,
    labels: Arc<Labels>,
    runner: Runner,
    decoder: SpanChart,
    votes: Vec<f32>,
    spans: Vec<Range<usize>>,
}

impl Parser {
    /// A sentence of more tokens is parsed in pieces, which branch to the right.
    pub const LONGEST: usize = 100;

    /// Creates a parser. With several models it returns the tree that shares the most spans with
    /// theirs, which is minimum-risk decoding. A PCFG votes with its span posteriors.
    pub fn new(models: &[Model], options: &ParseOptions) -> Result<Self> {
        if models.is_empty() {
            return Err(Error::argument("models must contain at least 1 model, got 0"));
        }
        probe_allocation(size_of_val(models))?;
        let mut labels = Labels::default();
        for name in [ROOT, "X", TAG] {
            labels.intern(name);
        }
        Ok(Self {
            models: models.to_vec(),
            options: options.clone(),
            backend: Backend::detect()?,
            labels: Arc::new(labels),
            runner: Runner::default(),
            decoder: SpanChart::default(),
            votes: Vec::new(),
            spans: Vec::new(),
        })
    }

    /// The status of a tree that it returned.
    pub(crate) fn status(tree: &Tree) -> Status {
        match tree.sentence().len() {
            0 => Status::Empty,
            1..=Self::LONGEST => Status::Parsed,
            _ => Status::Pieces,
        }
    }

    /// The models.
    pub fn models(&self) -> &[Model] {
        &self.models
    }

    /// Each sentence's tree. The trees equal those of single calls, but batches are faster.
    pub fn parse_batch<'a>(
        &mut self,
        sentences: impl IntoIterator<Item = &'a Sentence>,
    ) -> Result<Vec<Tree>> {
        self.start_timer();
        self.continue_with(sentences)
    }

    /// The trees of [`Self::parse_batch`], and their [`span_vectors`](super::span_vectors) from the
    /// first model with [`Features::InsideOutside`]. A DIORA model runs one inside pass for both.
    pub fn parse_with_span_vectors<'a>(
        &mut self,
        sentences: impl IntoIterator<Item = &'a Sentence>,
    ) -> Result<(Vec<Tree>, Matrix)> {
        self.start_timer();
        let sentences = try_collect(sentences.into_iter().map(Ok))?;
        let mut span_vectors = Matrix::zeros(0, self.models[0].span_vector_size())?;
        let vectors = self.embed_sentences(&sentences)?;
        Ok((self.parse_groups(&sentences, &vectors, Some(&mut span_vectors))?, span_vectors))
    }

    /// Each model's input vectors for all tokens.
    fn embed_sentences(&self, sentences: &[&Sentence]) -> Result<Vec<Matrix>> {
        try_collect(self.models.iter().map(|model| model.embed(sentences)))
    }

    /// Starts the time limit of a call.
    pub(crate) fn start_timer(&mut self) {
        self.runner.chart.stop = Stop::start(self.options.time_limit, self.options.cancel.as_ref());
    }

    /// Parses one batch of a longer call, whose clock has been started.
    pub(crate) fn continue_with<'a>(
        &mut self,
        sentences: impl IntoIterator<Item = &'a Sentence>,
    ) -> Result<Vec<Tree>> {
        let sentences = try_collect(sentences.into_iter().map(Ok))?;
        self.parse_vectors(&sentences, &self.embed_sentences(&sentences)?)
    }

    /// Parses one batch, given each model's input vectors for all its tokens.
    pub(crate) fn parse_vectors(
        &mut self,
        sentences: &[&Sentence],
        vectors: &[Matrix],
    ) -> Result<Vec<Tree>> {
        self.parse_groups(sentences, vectors, None)
    }

    /// [`Self::parse_vectors`], which also fills `span_vectors` if that is given.
    fn parse_groups(
        &mut self,
        sentences: &[&Sentence],
        vectors: &[Matrix],
        mut span_vectors: Option<&mut Matrix>,
    ) -> Result<Vec<Tree>> {
        let (mut phrases, offsets) = (Vec::new(), compute_span_offsets(sentences)?);
        phrases.try_fill(sentences.len(), Vec::new())?;
        if let Some(matrix) = &mut span_vectors {
            **matrix = Matrix::zeros(offsets[sentences.len()], matrix.columns())?;
        }
        for group in group_pieces(&split_into_pieces(sentences, Self::LONGEST)?) {
            self.count_votes(group, sentences, vectors)?;
            let Self { models, backend, runner, decoder, votes, spans, .. } = self;
            let (words, model) = (group[0].tokens.len(), models[0].get_architecture(*backend));
            if let (Some(_), Architecture::Diora(network)) = (&span_vectors, &model) {
                runner.chart.outside(*network)?;
            }
            for (batch_index, (piece, votes)) in
                group.iter().zip(votes.chunks(words * words)).enumerate()
            {
                decode_votes(decoder, *backend, words, votes, spans)?;
                spans.retain(|span| span.len() > 1);
                let (sentence, start) = (sentences[piece.sentence], piece.tokens.start);
                let phrases = &mut phrases[piece.sentence];
                spans
                    .iter()
                    .try_for_each(|span| phrases.try_push(span.start + start..span.end + start))?;
                // The phrase that joins a piece to the next ones has the vector of the whole piece.
                if piece.tokens.end < sentence.len() {
                    phrases.try_push(start..sentence.len())?;
                    spans.try_push(0..words)?;
                    spans.rotate_right(1);
                }
                if let Some(matrix) = &mut span_vectors {
                    let first_value = (offsets[piece.sentence] + start) * matrix.columns();
                    let (rows, features) =
                        (&mut matrix.values[first_value..], Features::InsideOutside);
                    runner.set_forms(sentence, piece)?;
                    runner.write_span_vectors(
                        &model,
                        *backend,
                        features,
                        batch_index,
                        spans,
                        rows,
                    )?;
                }
            }
        }
        let trees = sentences.iter().zip(phrases).map(|(sentence, mut phrases)| {
            sort_in_preorder(&mut phrases);
            build_tree(sentence, &self.labels, phrases.into_iter().map(|span| (span, 1)), |_| 2)
        });
        try_collect(trees)
    }

    /// Fills the vote table of each piece in `group`. If the first model is a DIORA model, the
    /// runner is left with its inside chart.
    fn count_votes(
        &mut self,
        group: &[Piece],
        sentences: &[&Sentence],
        vectors: &[Matrix],
    ) -> Result<()> {
        let Self { models, options, backend, runner, decoder, spans, .. } = self;
        let (words, mut has_trailing_punctuation) = (group[0].tokens.len(), Vec::new());
        let diora_count = models.iter().filter(|model| !model.is_pcfg()).count();
        self.votes.try_fill(group.len() * words * words, 0.0)?;
        for (piece, votes) in group.iter().zip(self.votes.chunks_mut(words * words)) {
            let sentence = sentences[piece.sentence];
            runner.set_forms(sentence, piece)?;
            let (forms, is_last) = (&runner.forms, words > 1 && piece.tokens.end == sentence.len());
            let is_trailing = options.trailing_punctuation
                && is_last
                && is_trailing_punctuation(forms.get(words - 1));
            has_trailing_punctuation.try_push(is_trailing)?;
            if options.prior && diora_count > 0 {
                let separators =
                    try_collect((0..words).map(|token| Ok(prior::is_separator(forms.get(token)))))?;
                let branches_left = models[0].contents().branches_left != 0;
                for (start, last) in
                    (0..words).flat_map(|start| (start..words).map(move |last| (start, last)))
                {
                    votes[start * words + last] = diora_count as f32
                        * prior::compute_votes(&separators, start..last + 1, branches_left);
                }
            }
            for model in &*models {
                if let Architecture::Pcfg(ensemble) = model.get_architecture(*backend) {
                    runner.chart.stop.check()?;
                    runner.pcfg.set_sentence(ensemble.tables, forms)?;
                    runner.pcfg.add_votes(&ensemble, *backend, is_trailing, votes)?;
                }
            }
        }
        for (model, vectors) in models.iter().zip(vectors).rev() {
            let Architecture::Diora(network) = model.get_architecture(*backend) else { continue };
            runner.inside(network, vectors, group)?;
            for (batch_index, votes) in self.votes.chunks_mut(words * words).enumerate() {
                let splits = |start, width| runner.chart.split_scores(batch_index, start, width);
                decode_tree(decoder, *backend, words, options.decoding, splits, spans)?;
                if has_trailing_punctuation[batch_index] {
                    attach_last_to_root(spans);
                }
                spans.iter().for_each(|span| votes[span.start * words + span.end - 1] += 1.0);
            }
        }
        Ok(())
    }
}
