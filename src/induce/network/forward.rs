//! The order of operations in the inside and outside passes.

use std::ops::Range;

use super::chart::{Chart, flat_range, pairs_per_chunk};
use super::elementwise::row;
use super::forward_kernels::{Compose, L2Norm, LeafForward, ScorePairs};
use super::geometry::{Geometry, Level};
use super::weights::Network;
use crate::Result;

impl Chart {
    /// Runs the inside pass. `leaves` has a vector for each word of each of `batch` sentences, by
    /// position and then by sentence.
    pub fn inside(&mut self, network: Network, leaves: &[f32], batch: usize) -> Result<()> {
        let Network { layout, backend, .. } = network;
        let count = leaves.len() / layout.shape.input;
        self.geometry = Geometry { word_count: count / batch, batch_size: batch };
        self.stop.check()?;
        self.grow(layout, 1)?;
        self.projected.grow(count * layout.width)?;
        self.leaf_pre_activations.grow(count * layout.leaf.columns)?;
        network.apply(layout.input_projection, leaves, &mut self.projected);
        network.apply(
            layout.leaf,
            &self.projected[..count * layout.width],
            &mut self.leaf_pre_activations,
        );
        backend.run(LeafForward(self, network));
        self.finish_level(network, &self.geometry.level(false, 1));
        (2..=self.geometry.word_count)
            .try_for_each(|width| self.compute_level(network, false, width))
    }

    /// Runs the outside pass, after the inside one.
    pub fn outside(&mut self, network: Network) -> Result<()> {
        let (Network { layout, weights, .. }, words) = (network, self.geometry.word_count);
        self.grow(layout, 2)?;
        if !layout.is_shared() {
            let (siblings, first) = (self.siblings(), layout.passes[1].first);
            let out = &mut self.cells.first[self.geometry.cell_count() * first.columns..];
            network.apply(first, &self.cells.h[flat_range(&siblings, layout.width)], out);
        }
        let (level, root) = (self.geometry.level(true, words), &weights[layout.root.range()]);
        for index in level.rows.clone() {
            let (h, c) = root.split_at(layout.width);
            self.cells.h[index * h.len()..][..h.len()].copy_from_slice(h);
            self.cells.c[index * c.len()..][..c.len()].copy_from_slice(c);
            self.cells.s[index] = 0.0;
        }
        self.finish_level(network, &level);
        (1..words).rev().try_for_each(|width| self.compute_level(network, true, width))
    }

    /// Writes the code scores of a span to `out`: those of the sum of its composed pairs, before
    /// the codebook's term is added (equation 2 of the paper). A single word has zeros.
    pub fn write_code_scores(&self, sentence: usize, span: Range<usize>, out: &mut [f32]) {
        let index = self.geometry.row(false, span.start, span.len()) + sentence;
        match span.len() {
            1 => out.fill(0.0),
            _ => out.copy_from_slice(row(&self.code_scores, index, out.len())),
        }
    }

    /// Writes the code scores of a span's finished inside vector to `out`.
    pub fn write_cell_code_scores(
        &mut self,
        network: Network,
        sentence: usize,
        span: Range<usize>,
        out: &mut [f32],
    ) {
        let layout = network.layout;
        let index = self.geometry.row(false, span.start, span.len()) + sentence;
        let query = &mut self.queries[..layout.width];
        network.apply(layout.query, row(&self.cells.h, index, layout.width), query);
        network.apply(layout.codes, query, out);
    }

    /// Computes the cells of span length `width` from their pairs.
    fn compute_level(&mut self, network: Network, is_outside: bool, width: usize) -> Result<()> {
        let Network { layout, backend, .. } = network;
        let (level, output_layer) = (
            self.geometry.level(is_outside, width),
            layout.passes[usize::from(is_outside)].output_layer,
        );
        for chunk in level.chunks(pairs_per_chunk(layout)) {
            self.stop.check()?;
            self.prepare_chunk(layout, &chunk)?;
            backend.run(ScorePairs(self, network, &chunk));
            if output_layer.columns > 0 {
                let range = self.composed_range(layout, &chunk);
                self.composed.grow(range.end)?;
                network.apply(output_layer, &self.hidden[..range.len()], &mut self.composed[range]);
                backend.run(Compose(self, network, &chunk));
            }
        }
        if layout.shape.codes > 0 {
            let cells = flat_range(&level.rows, layout.width);
            let (h, queries) = (&mut self.cells.h[cells.clone()], &mut self.queries[cells.clone()]);
            let scores = &mut self.code_scores[flat_range(&level.rows, layout.shape.codes)];
            self.mixtures[cells].copy_from_slice(h);
            network.apply(layout.query, h, queries);
            network.apply(layout.codes, queries, scores);
            network.accumulate_transposed(layout.codes, scores, h);
        }
        self.finish_level(network, &level);
        Ok(())
    }

    /// Normalizes a level's cells, and computes their projections for later pairs.
    fn finish_level(&mut self, network: Network, level: &Level) {
        let Network { layout, backend, .. } = network;
        backend.run(L2Norm(self, network, level));
        if level.span_length == if level.is_outside { 1 } else { self.geometry.word_count } {
            return;
        }
        let pass = layout.passes[usize::from(level.is_outside)];
        let h = &self.cells.h[flat_range(&level.rows, layout.width)];
        let second = &mut self.cells.second[flat_range(&level.rows, layout.gates)];
        network.accumulate(pass.second, h, second);
        if !level.is_outside {
            network.apply(
                pass.first,
                h,
                &mut self.cells.first[flat_range(&level.rows, pass.first.columns)],
            );
        }
    }
}
