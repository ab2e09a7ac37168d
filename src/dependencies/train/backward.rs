//! The dependency head's loss and its gradient: the cross-entropy of each token's head, of its
//! relation to the gold head, and of its UPOS tag.

use super::Target;
use crate::Result;
use crate::dependencies::forward::{
    HeadValues, HeadWeights, NEGATIVE_SLOPE, Role, get_arc_stride, get_distance_class,
};
use crate::nn::matrix::add_assign;
use crate::simd::AlignedBuffer;

/// An arc whose probability is within this of its target is left out of the gradient.
const MIN_ARC_GRADIENT: f32 = 1e-4;
/// Logits are raised to at most this far below the maximum, so that no gradient is denormal.
const MAX_LOGIT_GAP: f32 = 25.0;

/// Replaces each row of logits, of which the first `class_count` are used, with the gradient of
/// `weight` times its cross-entropy. Returns the weighted sum of the cross-entropies.
fn differentiate_cross_entropy<'a>(
    rows: impl Iterator<Item = &'a mut [f32]>,
    targets: impl Iterator<Item = u16>,
    class_count: usize,
    weight: f32,
) -> f64 {
    let mut loss = 0.0;
    for (row, target) in rows.zip(targets.map(usize::from)) {
        let (logits, padding) = row.split_at_mut(class_count);
        padding.fill(0.0);
        let max = logits.iter().copied().fold(f32::MIN, f32::max);
        loss += f64::from(max - logits[target]);
        logits.iter_mut().for_each(|logit| *logit = (*logit - max).max(-MAX_LOGIT_GAP).exp());
        let sum: f32 = logits.iter().sum();
        loss += f64::from(sum.ln());
        logits.iter_mut().for_each(|value| *value *= weight / sum);
        logits[target] -= weight;
    }
    loss * f64::from(weight)
}

/// Adds `factor` times `values` to the first elements of `sums`.
fn add_scaled(sums: &mut [f32], values: &[f32], factor: f32) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += factor * value);
}

/// The scratch memory for one sentence's forward and backward pass.
#[derive(Default)]
pub(crate) struct HeadBackward {
    values: HeadValues,
    feature_gradient: AlignedBuffer,
    projected_gradient: AlignedBuffer,
    input_gradient: AlignedBuffer,
}

impl HeadBackward {
    /// Returns `loss_weight` times the loss of a non-empty sentence, and adds its gradient to
    /// `gradient`. `transposed` has the transposed weight matrices.
    pub fn run<'a>(
        &mut self,
        weights: HeadWeights,
        transposed: &[f32],
        token_vectors: impl ExactSizeIterator<Item = &'a [f32]>,
        targets: &[Target],
        loss_weight: f32,
        gradient: &mut [f32],
    ) -> Result<f64> {
        let HeadWeights { backend, layout, .. } = weights;
        let (token_count, hidden, input_size) =
            (targets.len(), layout.shape.hidden, layout.input_size());
        let values = &mut self.values;
        values.score_arcs(weights, token_vectors)?;
        values.classify(weights, targets.iter().map(|target| target.head.into()));
        let loss = differentiate_cross_entropy(
            values.arc_scores.chunks_exact_mut(get_arc_stride(token_count)),
            targets.iter().map(|target| target.head),
            token_count + 1,
            loss_weight,
        ) + differentiate_cross_entropy(
            values.relation_logits.chunks_exact_mut(layout.relation_classifier.bias.columns),
            targets.iter().map(|target| target.relation),
            layout.shape.relation_count,
            loss_weight,
        ) + differentiate_cross_entropy(
            values.tag_logits.chunks_exact_mut(layout.tag_classifier.bias.columns),
            targets.iter().map(|target| target.tag),
            layout.shape.tag_count,
            loss_weight,
        );

        self.feature_gradient.fill_zeros(token_count * 2 * hidden)?;
        self.projected_gradient.fill_zeros((token_count + 1) * 4 * hidden)?;
        self.input_gradient.fill_zeros((token_count + 1) * input_size)?;
        layout.relation_classifier.backward(
            backend,
            transposed,
            &values.relation_features[..token_count * 2 * hidden],
            &values.relation_logits,
            gradient,
            &mut self.feature_gradient,
        );
        self.backpropagate_relation_features(targets, hidden);
        self.backpropagate_arcs(hidden, &mut gradient[layout.distance_bias.range()]);
        let input = &self.values.input[..(token_count + 1) * input_size];
        layout.projection.backward(
            backend,
            transposed,
            input,
            &self.projected_gradient,
            gradient,
            &mut self.input_gradient,
        );
        layout.tag_classifier.backward(
            backend,
            transposed,
            &input[input_size..],
            &self.values.tag_logits,
            gradient,
            &mut self.input_gradient[input_size..],
        );
        add_assign(&mut gradient[layout.root.range()], &self.input_gradient);
        Ok(loss)
    }

    /// The gradient of the vector of token `index` in the last pass.
    pub fn get_token_gradient(&self, index: usize, input_size: usize) -> &[f32] {
        &self.input_gradient[(index + 1) * input_size..][..input_size]
    }

    fn backpropagate_relation_features(&mut self, targets: &[Target], hidden: usize) {
        let (projected, gradient) = (&*self.values.projected, &mut *self.projected_gradient);
        let rows = self.feature_gradient.chunks_exact(2 * hidden);
        for ((row, target), dependent) in rows.zip(targets).zip(1..) {
            let dependent = Role::RelationDependent.get_offset(dependent, hidden);
            let head = Role::RelationHead.get_offset(target.head.into(), hidden);
            let (by_sums, by_products) = row.split_at(hidden);
            for (own, other) in [(dependent, head), (head, dependent)] {
                let inputs = projected[own..].iter().zip(&projected[other..]);
                let outputs = gradient[own..].iter_mut().zip(by_sums.iter().zip(by_products));
                for ((sum, (by_sum, by_product)), (own, other)) in outputs.zip(inputs) {
                    let slope = if own + other > 0.0 { 1.0 } else { NEGATIVE_SLOPE };
                    *sum += slope * by_sum + other * by_product;
                }
            }
        }
    }

    fn backpropagate_arcs(&mut self, hidden: usize, distance_gradient: &mut [f32]) {
        let HeadValues { token_count, ref projected, ref arc_scores, .. } = self.values;
        let scale = (hidden as f32).sqrt().recip();
        let rows = arc_scores.chunks_exact(get_arc_stride(token_count));
        for (row, dependent) in rows.zip(1..=token_count) {
            let arcs = row.iter().enumerate().filter(|(_, value)| value.abs() > MIN_ARC_GRADIENT);
            for (head, &arc_gradient) in arcs {
                distance_gradient[get_distance_class(dependent, head)] += arc_gradient;
                let dependent = Role::ArcDependent.get_offset(dependent, hidden);
                let head = Role::ArcHead.get_offset(head, hidden);
                for (own, other) in [(dependent, head), (head, dependent)] {
                    let sums = &mut self.projected_gradient[own..];
                    add_scaled(sums, &projected[other..][..hidden], scale * arc_gradient);
                }
            }
        }
    }
}
