//! The network that computes the PCFG's probabilities from symbol embeddings, and its backward pass.
//!
//! With `f` a residual layer, each with its own weights, `e` a symbol's embedding and `x` a
//! terminal's fixed vector:
//!
//! - `P(child | parent, side)` is the softmax over children of `f(e_parent) · f_side(e_child)`.
//! - `P(terminal | preterminal)` is the softmax over terminals of
//!   `log frequency + f(f(e_preterminal)) · (u_terminal + Q x_terminal)`.

use rayon::prelude::*;

use super::tables::{PROBABILITY_RANGE, Pcfg, RuleLayout};
use crate::arrays::Matrix;
use crate::induce::network::add_rows;
use crate::induce::network::elementwise::{as_vectors, as_vectors_mut};
use crate::memory::Grow;
use crate::nn::matrix::{Product, Strided, add_assign, transpose};
use crate::nn::parameters::{LayoutBuilder, LinearLayout, TensorLayout};
use crate::random::Random;
use crate::simd::math::exp;
use crate::simd::{Kernel, LANES, Vector};
use crate::{Backend, Result};

/// The dimension of an embedding.
const EMBEDDING_SIZE: usize = 64;
/// The number of rows in one parallel task of a matrix product.
const BLOCK_ROWS: usize = 384;

/// `left * right`, where `right` has `column_count` columns.
fn multiply(backend: Backend, left: &[f32], right: &[f32], column_count: usize) -> Result<Matrix> {
    let depth = right.len() / column_count;
    let mut product = Matrix::zeros(left.len() / depth, column_count)?;
    let blocks = product.values.par_chunks_mut(BLOCK_ROWS * column_count);
    blocks.zip(left.par_chunks(BLOCK_ROWS * depth)).for_each(|(out, left)| {
        let size = [left.len() / depth, depth, column_count];
        Product { left: Strided::rows(left, depth), right, bias: None, out, size }.compute(backend);
    });
    Ok(product)
}

/// `left * transpose(right)`, where both have `depth` columns.
fn multiply_transposed(
    backend: Backend,
    left: &[f32],
    right: &[f32],
    depth: usize,
) -> Result<Matrix> {
    let mut transposed = Matrix::zeros(depth, right.len() / depth)?;
    transpose(right, depth, &mut transposed.values);
    multiply(backend, left, transposed.values(), transposed.columns())
}

/// Replaces each column of a matrix, whose rows have `.1` floats, by its softmax.
struct ColumnSoftmax<'a>(&'a mut [f32], usize);

impl Kernel for ColumnSoftmax<'_> {
    type Output = ();

    #[inline(always)]
    fn run<V: Vector>(self) {
        let Self(values, width) = self;
        let (mut maxima, mut totals) = (vec![f32::MIN; width], vec![0.0; width]);
        for row in values.chunks_exact(width) {
            for (max, lanes) in as_vectors_mut(&mut maxima).iter_mut().zip(as_vectors(row)) {
                *max = V::from_array(max).max(V::from_array(lanes)).to_array();
            }
        }
        for row in values.chunks_exact_mut(width) {
            let columns = as_vectors(&maxima).iter().zip(as_vectors_mut(&mut totals));
            for (lanes, (max, total)) in as_vectors_mut(row).iter_mut().zip(columns) {
                let power = exp(V::from_array(lanes).sub(V::from_array(max)));
                (*lanes, *total) = (power.to_array(), V::from_array(total).add(power).to_array());
            }
        }
        totals.iter_mut().for_each(|total| *total = total.recip());
        let (min, max) = (V::splat(*PROBABILITY_RANGE.start()), V::splat(*PROBABILITY_RANGE.end()));
        for row in values.chunks_exact_mut(width) {
            for (lanes, scale) in as_vectors_mut(row).iter_mut().zip(as_vectors(&totals)) {
                *lanes =
                    V::from_array(lanes).mul(V::from_array(scale)).max(min).min(max).to_array();
            }
        }
    }
}

/// Replaces the expected `counts` of a column softmax's outcomes, in rows of `width`, by the
/// gradient of the negative log-likelihood with respect to its logits.
fn backpropagate_softmax(counts: &mut [f32], probabilities: &[f32], width: usize) {
    let mut totals = vec![0.0; width];
    add_rows(&mut totals, counts);
    for (counts, probabilities) in counts.chunks_mut(width).zip(probabilities.chunks(width)) {
        for ((count, probability), total) in counts.iter_mut().zip(probabilities).zip(&totals) {
            *count = probability * total - *count;
        }
    }
}

/// The activations of a residual layer, `input + relu(input * weight + bias)`. If the layer has
/// several times as many outputs as inputs, each block of outputs adds the input.
struct Residual {
    layout: LinearLayout,
    pre_activations: Matrix,
    output: Vec<f32>,
}

impl Residual {
    fn new(backend: Backend, layout: LinearLayout, weights: &[f32], input: &[f32]) -> Result<Self> {
        let width = layout.weight.columns;
        let mut pre_activations = multiply(backend, input, &weights[layout.weight.range()], width)?;
        let mut output = Vec::new();
        output.try_reserve_total(pre_activations.values.len())?;
        for (row, input) in
            pre_activations.values.chunks_mut(width).zip(input.chunks(EMBEDDING_SIZE))
        {
            add_assign(row, &weights[layout.bias.range()]);
            for block in row.chunks(EMBEDDING_SIZE) {
                output.extend(block.iter().zip(input).map(|(value, input)| input + value.max(0.0)));
            }
        }
        Ok(Self { layout, pre_activations, output })
    }

    /// Adds to the parameters' `gradient`, and returns the gradient of `input`.
    fn backpropagate(
        &self,
        backend: Backend,
        weights: &[f32],
        input: &[f32],
        output_gradient: &[f32],
        gradient: &mut [f32],
    ) -> Result<Vec<f32>> {
        let LinearLayout { weight, bias } = self.layout;
        let mut hidden = Vec::new();
        hidden.try_extend(output_gradient)?;
        for (gradient, &value) in hidden.iter_mut().zip(self.pre_activations.values()) {
            *gradient = if value > 0.0 { *gradient } else { 0.0 };
        }
        weight.accumulate_gradient(backend, input, &hidden, gradient);
        add_rows(&mut gradient[bias.range()], &hidden);
        let mut input_gradient =
            multiply_transposed(backend, &hidden, &weights[weight.range()], weight.columns)?.values;
        let rows = input_gradient.chunks_mut(EMBEDDING_SIZE);
        rows.zip(output_gradient.chunks(weight.columns)).for_each(|(to, from)| add_rows(to, from));
        Ok(input_gradient)
    }
}

/// The gradients of the rows of `outcomes` and of `conditions`, given that of their dot products.
fn backpropagate_products(
    backend: Backend,
    outcomes: &[f32],
    conditions: &[f32],
    logit_gradient: &[f32],
) -> Result<[Vec<f32>; 2]> {
    let rows = conditions.len() / EMBEDDING_SIZE;
    let mut condition_gradient = Matrix::zeros(rows, EMBEDDING_SIZE)?.values;
    TensorLayout { rows, columns: EMBEDDING_SIZE, ..TensorLayout::default() }.accumulate_gradient(
        backend,
        logit_gradient,
        outcomes,
        &mut condition_gradient,
    );
    Ok([multiply(backend, logit_gradient, conditions, EMBEDDING_SIZE)?.values, condition_gradient])
}

/// A value for each probability of a PCFG, laid out as in its tables.
#[derive(Default)]
pub(super) struct RuleValues {
    pub root: Vec<f32>,
    pub rules: Vec<f32>,
    pub emissions: Vec<f32>,
}

/// The result of a forward pass.
pub(super) struct Activations {
    pub probabilities: RuleValues,
    layout: RuleLayout,
    transposed: Vec<f32>,
    parents: Residual,
    children: Residual,
    preterminals: [Residual; 2],
    terminals: Vec<f32>,
}

impl Activations {
    pub fn to_pcfg(&self) -> Pcfg<'_> {
        let RuleValues { root, rules, emissions } = &self.probabilities;
        Pcfg { layout: self.layout, root, rules, transposed: &self.transposed, emissions }
    }
}

/// The positions of the parameters, and the fixed inputs.
pub(super) struct Network<'a> {
    backend: Backend,
    layout: RuleLayout,
    terminal_vectors: &'a Matrix,
    log_frequencies: &'a [f32],
    root_logits: TensorLayout,
    symbol_embeddings: TensorLayout,
    parent_layer: LinearLayout,
    /// The layers of both sides.
    child_layer: LinearLayout,
    preterminal_layers: [LinearLayout; 2],
    /// `u` and `Q`.
    terminal_embeddings: TensorLayout,
    terminal_projection: TensorLayout,
    /// The positions of all parameters.
    pub tensors: Vec<TensorLayout>,
}

impl<'a> Network<'a> {
    /// `terminal_vectors` and `log_frequencies` have a row for each terminal.
    pub fn new(
        backend: Backend,
        layout: RuleLayout,
        terminal_vectors: &'a Matrix,
        log_frequencies: &'a [f32],
    ) -> Self {
        let (mut builder, mut tensors) = (LayoutBuilder::default(), Vec::new());
        let mut add = |rows, columns| *tensors.push_mut(builder.add_tensor(rows, columns));
        let [parent_layer, child_layer, first_layer, second_layer] =
            [1, 2, 1, 1].map(|block_count| LinearLayout {
                weight: add(EMBEDDING_SIZE, block_count * EMBEDDING_SIZE),
                bias: add(1, block_count * EMBEDDING_SIZE),
            });
        Self {
            backend,
            layout,
            terminal_vectors,
            log_frequencies,
            root_logits: add(1, layout.nonterminals.rows),
            symbol_embeddings: add(
                layout.nonterminals.rows + layout.preterminals.rows,
                EMBEDDING_SIZE,
            ),
            parent_layer,
            child_layer,
            preterminal_layers: [first_layer, second_layer],
            terminal_embeddings: add(terminal_vectors.rows(), EMBEDDING_SIZE),
            terminal_projection: add(terminal_vectors.columns(), EMBEDDING_SIZE),
            tensors,
        }
    }

    /// Matrices are Xavier-uniform. Biases and terminal embeddings are 0.
    pub fn initialize_weights(&self, random: &mut Random) -> Result<Vec<f32>> {
        let mut weights = Vec::new();
        weights.try_fill(self.tensors.iter().map(|tensor| tensor.range().len()).sum(), 0.0)?;
        let layers =
            [self.parent_layer, self.child_layer].into_iter().chain(self.preterminal_layers);
        let matrices = layers.map(|layer| (layer.weight, 1.0));
        for (tensor, gain) in
            matrices.chain([(self.symbol_embeddings, 1.0), (self.terminal_projection, 0.3)])
        {
            let bound = gain * (6.0 / (tensor.rows + tensor.columns) as f32).sqrt();
            weights[tensor.range()].fill_with(|| bound * (2.0 * random.fraction() as f32 - 1.0));
        }
        Ok(weights)
    }

    /// The embeddings of the nonterminals, and those of the preterminals.
    fn split_embeddings<'w>(&self, weights: &'w [f32]) -> (&'w [f32], &'w [f32]) {
        weights[self.symbol_embeddings.range()]
            .split_at(self.layout.nonterminals.rows * EMBEDDING_SIZE)
    }

    pub fn run_forward(&self, weights: &[f32]) -> Result<Activations> {
        let Self { backend, layout, .. } = *self;
        let (nonterminals, preterminals) = self.split_embeddings(weights);
        let apply_layer = |layer, input: &[f32]| Residual::new(backend, layer, weights, input);

        // The root's softmax is over the rows of one column, which is padded to a SIMD vector.
        let logits = weights[self.root_logits.range()].iter();
        let mut padded_root = Vec::from_iter(logits.flat_map(|&logit| [logit; LANES]));
        backend.run(ColumnSoftmax(&mut padded_root, LANES));
        let root = padded_root.into_iter().step_by(LANES).collect();

        let parents = apply_layer(self.parent_layer, nonterminals)?;
        let children = apply_layer(self.child_layer, &weights[self.symbol_embeddings.range()])?;
        let mut rules =
            multiply_transposed(backend, &children.output, &parents.output, EMBEDDING_SIZE)?.values;
        backend.run(ColumnSoftmax(&mut rules, layout.nonterminals.columns));

        let first = apply_layer(self.preterminal_layers[0], preterminals)?;
        let second = apply_layer(self.preterminal_layers[1], &first.output)?;
        let projection = &weights[self.terminal_projection.range()];
        let mut terminals =
            multiply(backend, self.terminal_vectors.values(), projection, EMBEDDING_SIZE)?.values;
        add_assign(&mut terminals, &weights[self.terminal_embeddings.range()]);
        let mut emissions =
            multiply_transposed(backend, &terminals, &second.output, EMBEDDING_SIZE)?.values;
        for (row, bias) in emissions.chunks_mut(layout.preterminals.rows).zip(self.log_frequencies)
        {
            row.iter_mut().for_each(|logit| *logit += bias);
        }
        backend.run(ColumnSoftmax(&mut emissions, layout.preterminals.rows));

        Ok(Activations {
            layout,
            transposed: layout.transpose(&rules)?,
            probabilities: RuleValues { root, rules, emissions },
            parents,
            children,
            preterminals: [first, second],
            terminals,
        })
    }

    /// Adds the gradient of the negative log-likelihood to `gradient`, given the expected `counts`
    /// of the rules, which it overwrites.
    pub fn run_backward(
        &self,
        weights: &[f32],
        activations: &Activations,
        counts: &mut RuleValues,
        gradient: &mut [f32],
    ) -> Result<()> {
        let Self { backend, layout, .. } = *self;
        let Activations { probabilities, parents, children, terminals, .. } = activations;
        let [first, second] = &activations.preterminals;
        let (nonterminals, preterminals) = self.split_embeddings(weights);
        let RuleValues { root, rules, emissions } = counts;
        backpropagate_softmax(root, &probabilities.root, 1);
        backpropagate_softmax(rules, &probabilities.rules, layout.nonterminals.columns);
        backpropagate_softmax(emissions, &probabilities.emissions, layout.preterminals.rows);
        add_assign(&mut gradient[self.root_logits.range()], root);

        let [of_children, of_parents] =
            backpropagate_products(backend, &children.output, &parents.output, rules)?;
        let [of_terminals, of_second] =
            backpropagate_products(backend, terminals, &second.output, emissions)?;
        add_assign(&mut gradient[self.terminal_embeddings.range()], &of_terminals);
        let vectors = self.terminal_vectors.values();
        self.terminal_projection.accumulate_gradient(backend, vectors, &of_terminals, gradient);

        let of_first =
            second.backpropagate(backend, weights, &first.output, &of_second, gradient)?;
        let embeddings = &weights[self.symbol_embeddings.range()];
        for (layer, input, output_gradient, offset) in [
            (children, embeddings, of_children, 0),
            (parents, nonterminals, of_parents, 0),
            (first, preterminals, of_first, nonterminals.len()),
        ] {
            let of_input =
                layer.backpropagate(backend, weights, input, &output_gradient, gradient)?;
            add_assign(&mut gradient[self.symbol_embeddings.range()][offset..], &of_input);
        }
        Ok(())
    }
}
