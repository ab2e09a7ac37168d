//! Vectors for the spans of trees.

use std::ops::Range;

use super::binary::try_binary_spans;
use super::model::Architecture;
use super::runner::{Runner, compute_span_offsets, group_pieces, split_into_pieces};
use super::{Model, Parser};
use crate::arrays::Matrix;
use crate::memory::{Grow, try_collect};
use crate::tree::Tree;
use crate::{Backend, Error, Result};

/// What a span's vector is made of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Features {
    /// A DIORA model's inside vector, and then its outside one. For a PCFG, the square roots of
    /// the posteriors, given the tree, of the span's nonterminals and its first word's preterminals.
    #[default]
    InsideOutside,
    /// The scores of a DIORA model's codes, before the codebook's term is added to the inside vector.
    Codes,
    /// With `f` and `l` the vectors of the first and last token: `f`, `l`, their product, and `f - l`.
    Ends,
    /// The mean of the tokens' vectors, and then their maximum.
    MeanMax,
    /// Their mean alone.
    Mean,
    /// Their maximum alone.
    Max,
    /// The scores that the codes give to the finished inside vector. Only cluster files of format
    /// version 1 have these features.
    CellCodes,
}

impl Features {
    /// The variants that new clusters are made of.
    pub const ALL: [Self; 6] =
        [Self::InsideOutside, Self::Codes, Self::Ends, Self::MeanMax, Self::Mean, Self::Max];

    /// The name on the command line.
    pub fn name(self) -> &'static str {
        ["inside-outside", "codes", "ends", "mean-max", "mean", "max", "cell-codes"][self as usize]
    }

    /// All variants, in the order of their indices in a file.
    pub(super) const STORED: [Self; 7] = [
        Self::InsideOutside,
        Self::CellCodes,
        Self::Ends,
        Self::MeanMax,
        Self::Mean,
        Self::Max,
        Self::Codes,
    ];
}

/// What span vectors are made from.
#[derive(Clone, Copy, Debug)]
pub enum Source<'a> {
    /// A model, for [`Features::InsideOutside`] and [`Features::Codes`].
    Model(&'a Model),
    /// A row for each token of the trees, for the other features.
    Tokens(&'a Matrix),
}

/// A row for each of the [`binary_spans`](super::binary_spans) of each tree.
///
/// A model encodes a sentence of more than [`Parser::LONGEST`] tokens in pieces. A span that
/// extends past its piece has the vector of the part within that piece.
pub fn span_vectors(trees: &[Tree], source: Source, features: Features) -> Result<Matrix> {
    let spans = try_collect(trees.iter().map(try_binary_spans))?;
    let needs_model =
        matches!(features, Features::InsideOutside | Features::Codes | Features::CellCodes);
    match source {
        Source::Model(model) if needs_model => from_model(trees, &spans, model, features),
        Source::Tokens(tokens) if !needs_model => from_tokens(trees, &spans, tokens, features),
        _ => Err(Error::argument(format!(
            "the features `{}` need {}",
            features.name(),
            if needs_model { "a model" } else { "token vectors" }
        ))),
    }
}

fn from_model(
    trees: &[Tree],
    spans: &[Vec<Range<usize>>],
    model: &Model,
    features: Features,
) -> Result<Matrix> {
    let uses_codes = features != Features::InsideOutside;
    if uses_codes {
        model.require_codebook()?;
    }
    let (backend, mut runner, mut piece_spans) =
        (Backend::detect()?, Runner::default(), Vec::new());
    let architecture = model.get_architecture(backend);
    let sentences = try_collect(trees.iter().map(Tree::sentence).map(Ok))?;
    let (offsets, vectors) = (compute_span_offsets(&sentences)?, model.embed(&sentences)?);
    let columns = if uses_codes { model.codes() } else { model.span_vector_size() };
    let mut out = Matrix::zeros(offsets[trees.len()], columns)?;
    for group in group_pieces(&split_into_pieces(&sentences, Parser::LONGEST)?) {
        if let Architecture::Diora(network) = architecture {
            runner.inside(network, &vectors, group)?;
            if !uses_codes {
                runner.chart.outside(network)?;
            }
        }
        for (batch_index, piece) in group.iter().enumerate() {
            let (tokens, spans) = (&piece.tokens, &spans[piece.sentence]);
            let [first, end] = [tokens.start, tokens.end]
                .map(|token| spans.partition_point(|span| span.start < token));
            piece_spans.clear();
            for span in &spans[first..end] {
                piece_spans
                    .try_push(span.start - tokens.start..span.end.min(tokens.end) - tokens.start)?;
            }
            if model.is_pcfg() {
                runner.set_forms(sentences[piece.sentence], piece)?;
            }
            let rows = &mut out.values[(offsets[piece.sentence] + first) * columns..];
            runner.write_span_vectors(
                &architecture,
                backend,
                features,
                batch_index,
                &piece_spans,
                rows,
            )?;
        }
    }
    Ok(out)
}

fn from_tokens(
    trees: &[Tree],
    spans: &[Vec<Range<usize>>],
    tokens: &Matrix,
    features: Features,
) -> Result<Matrix> {
    let (count, size) =
        (trees.iter().map(|tree| tree.sentence().len()).sum::<usize>(), tokens.columns());
    if tokens.rows() != count {
        return Err(Error::argument(format!(
            "there are {} token vectors, but the trees have {count} tokens",
            tokens.rows()
        )));
    }
    let parts = match features {
        Features::Ends => 4,
        Features::MeanMax => 2,
        _ => 1,
    };
    let mut out = Matrix::zeros(spans.iter().map(Vec::len).sum(), parts * size)?;
    let (mut rows, mut first) = (out.values.chunks_exact_mut(parts * size), 0);
    for (tree, spans) in trees.iter().zip(spans) {
        for (span, row) in spans.iter().zip(&mut rows) {
            let span_tokens =
                &tokens.values()[(first + span.start) * size..(first + span.end) * size];
            if features == Features::Ends {
                for (index, (f, l)) in
                    span_tokens.iter().zip(&span_tokens[span_tokens.len() - size..]).enumerate()
                {
                    (row[index], row[size + index], row[2 * size + index], row[3 * size + index]) =
                        (*f, *l, f * l, f - l);
                }
                continue;
            }
            for (part, row) in row.chunks_mut(size).enumerate() {
                let is_max = part == 1 || features == Features::Max;
                row.fill(if is_max { f32::MIN } else { 0.0 });
                for token in span_tokens.chunks(size) {
                    for (total, &value) in row.iter_mut().zip(token) {
                        *total = if is_max {
                            total.max(value)
                        } else {
                            *total + value / span.len() as f32
                        };
                    }
                }
            }
        }
        first += tree.sentence().len();
    }
    Ok(out)
}
