//! Runs a model over many sentences, in groups of equal length.

use std::ops::Range;

use super::Features;
use super::model::Architecture;
use super::network::{Chart, Network};
use super::pcfg::PcfgRunner;
use crate::arrays::Matrix;
use crate::memory::Grow;
use crate::parser::limits::cut;
use crate::text::Forms;
use crate::tree::Sentence;
use crate::{Backend, Result};

/// The target number of chart cells in a group.
const GROUP_CELLS: usize = 2048;

/// A sentence, or a part of a long one.
#[derive(Clone, Debug)]
pub(super) struct Piece {
    pub sentence: usize,
    pub tokens: Range<usize>,
    /// The row of its first token among all the sentences' tokens.
    row: usize,
}

/// Splits sentences into pieces of at most `max_length` tokens, sorted by length.
pub(super) fn split_into_pieces(sentences: &[&Sentence], max_length: usize) -> Result<Vec<Piece>> {
    let (mut pieces, mut row) = (Vec::new(), 0);
    for (index, sentence) in sentences.iter().enumerate() {
        let mut rest = 0..sentence.len();
        while !rest.is_empty() {
            let tokens = rest.start..cut(sentence, rest.clone(), max_length);
            (rest.start, row) = (tokens.end, row + tokens.len());
            pieces.try_push(Piece { sentence: index, row: row - tokens.len(), tokens })?;
        }
    }
    pieces.sort_unstable_by_key(|piece| (piece.tokens.len(), piece.row));
    Ok(pieces)
}

/// The index of each sentence's first span among those of all binary trees, and then their total.
pub(super) fn compute_span_offsets(sentences: &[&Sentence]) -> Result<Vec<usize>> {
    let mut offsets = Vec::new();
    offsets.try_fill(sentences.len() + 1, 0)?;
    for (index, sentence) in sentences.iter().enumerate() {
        offsets[index + 1] = offsets[index] + sentence.len().saturating_sub(1);
    }
    Ok(offsets)
}

/// Groups sorted pieces into batches of equal length.
pub(super) fn group_pieces(pieces: &[Piece]) -> impl Iterator<Item = &[Piece]> {
    let lengths = pieces.chunk_by(|a, b| a.tokens.len() == b.tokens.len());
    lengths
        .flat_map(|same| same.chunks((2 * GROUP_CELLS).div_ceil(same[0].tokens.len().pow(2) + 16)))
}

#[derive(Default)]
pub(super) struct Runner {
    pub chart: Chart,
    pub pcfg: PcfgRunner,
    /// The normal forms of the tokens of the current piece.
    pub forms: Forms,
    leaves: Vec<f32>,
}

impl Runner {
    /// Runs a group's inside pass, given the vectors of all tokens.
    pub fn inside(&mut self, network: Network, vectors: &Matrix, group: &[Piece]) -> Result<()> {
        self.leaves.clear();
        for position in 0..group[0].tokens.len() {
            group
                .iter()
                .try_for_each(|piece| self.leaves.try_extend(vectors.row(piece.row + position)))?;
        }
        self.chart.inside(network, &self.leaves, group.len())
    }

    /// Sets [`Self::forms`].
    pub fn set_forms(&mut self, sentence: &Sentence, piece: &Piece) -> Result<()> {
        self.forms.set_words(piece.tokens.clone().map(|token| sentence.word(token)))
    }

    /// Writes a row of `vectors`, which must be zeros, for each of `spans`, which are relative to
    /// the piece at `batch_index` of its group. A DIORA model must have run the passes that
    /// `features` needs on that group, and a PCFG needs the piece's [forms](Self::set_forms).
    pub fn write_span_vectors(
        &mut self,
        model: &Architecture,
        backend: Backend,
        features: Features,
        batch_index: usize,
        spans: &[Range<usize>],
        vectors: &mut [f32],
    ) -> Result<()> {
        let network = match model {
            Architecture::Diora(network) => *network,
            Architecture::Pcfg(ensemble) => {
                self.chart.stop.check()?;
                self.pcfg.set_sentence(ensemble.tables, &self.forms)?;
                return self.pcfg.write_span_vectors(ensemble, backend, spans, vectors);
            }
        };
        let (chart, shape) = (&mut self.chart, network.layout.shape);
        let columns =
            if features == Features::InsideOutside { 2 * shape.size } else { shape.codes };
        for (span, row) in spans.iter().cloned().zip(vectors.chunks_mut(columns)) {
            match features {
                Features::Codes => chart.write_code_scores(batch_index, span, row),
                Features::CellCodes => {
                    chart.write_cell_code_scores(network, batch_index, span, row)
                }
                _ => {
                    for (half, is_outside) in row.chunks_mut(shape.size).zip([false, true]) {
                        let span = span.clone();
                        half.copy_from_slice(chart.vector(
                            network.layout,
                            is_outside,
                            batch_index,
                            span,
                        ));
                    }
                }
            }
        }
        Ok(())
    }
}
