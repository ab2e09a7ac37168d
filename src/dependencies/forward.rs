//! The dependency head's forward pass over one sentence, which training and inference share.

use super::layout::{HeadLayout, MAX_DISTANCE};
use crate::Result;
use crate::nn::matrix::{Product, Strided};
use crate::nn::tensor::Parameters;
use crate::simd::{AlignedBuffer, Backend, LANES};

/// The slope of the leaky ReLU below 0.
pub(super) const NEGATIVE_SLOPE: f32 = 0.125;

/// The head's parameters, and the back end that applies them.
#[derive(Clone, Copy)]
pub(crate) struct HeadWeights<'a> {
    pub backend: Backend,
    pub layout: &'a HeadLayout,
    pub parameters: Parameters<'a>,
}

/// The parts of a row of [`HeadValues::projected`], in order.
#[derive(Clone, Copy)]
pub(super) enum Role {
    ArcDependent,
    ArcHead,
    RelationDependent,
    RelationHead,
}

impl Role {
    /// The offset of this vector of `row` in [`HeadValues::projected`].
    pub fn get_offset(self, row: usize, hidden: usize) -> usize {
        (4 * row + self as usize) * hidden
    }
}

/// The floats in a row of arc scores: one for the root and for each token, and padding.
pub(super) fn get_arc_stride(token_count: usize) -> usize {
    (token_count + 1).next_multiple_of(LANES)
}

/// The index in the distance bias of the arc from `head` to `dependent`.
pub(super) fn get_distance_class(dependent: usize, head: usize) -> usize {
    (head + MAX_DISTANCE).saturating_sub(dependent).min(2 * MAX_DISTANCE)
}

/// The activations of one sentence. A pass calls [`Self::score_arcs`] and then [`Self::classify`].
#[derive(Default)]
pub(super) struct HeadValues {
    pub token_count: usize,
    /// The root's vector, and then each token's.
    pub input: AlignedBuffer,
    /// A row for each row of `input`.
    pub projected: AlignedBuffer,
    /// The scaled [`Role::ArcHead`] vectors as columns.
    transposed_heads: AlignedBuffer,
    /// A row for each token, with the logit of each head. A token's own is minus infinity.
    pub arc_scores: AlignedBuffer,
    /// These three have a row for each token.
    pub relation_features: AlignedBuffer,
    pub relation_logits: AlignedBuffer,
    pub tag_logits: AlignedBuffer,
}

impl HeadValues {
    /// Calls `resize` on each buffer, with the length that `token_count` tokens need.
    pub fn resize_buffers(
        &mut self,
        layout: &HeadLayout,
        token_count: usize,
        resize: fn(&mut AlignedBuffer, usize) -> Result<()>,
    ) -> Result<()> {
        let (hidden, stride) = (layout.shape.hidden, get_arc_stride(token_count));
        resize(&mut self.input, (token_count + 1) * layout.input_size())?;
        resize(&mut self.projected, (token_count + 1) * 4 * hidden)?;
        resize(&mut self.transposed_heads, hidden * stride)?;
        resize(&mut self.arc_scores, token_count * stride)?;
        resize(&mut self.relation_features, token_count * 2 * hidden)?;
        resize(&mut self.relation_logits, token_count * layout.relation_classifier.bias.columns)?;
        resize(&mut self.tag_logits, token_count * layout.tag_classifier.bias.columns)
    }

    /// Fills `arc_scores` for a non-empty sentence, given the encoder's vector of each token.
    pub fn score_arcs<'a>(
        &mut self,
        HeadWeights { backend, layout, parameters }: HeadWeights,
        token_vectors: impl ExactSizeIterator<Item = &'a [f32]>,
    ) -> Result<()> {
        let (token_count, input_size) = (token_vectors.len(), layout.input_size());
        self.token_count = token_count;
        self.resize_buffers(layout, token_count, AlignedBuffer::grow)?;
        let input = &mut self.input[..(token_count + 1) * input_size];
        input[..input_size].copy_from_slice(parameters.get_floats(layout.root));
        for (row, vector) in input.chunks_exact_mut(input_size).skip(1).zip(token_vectors) {
            row.copy_from_slice(vector);
        }
        let projected = &mut *self.projected;
        parameters.get_linear(layout.projection).forward(backend, input, projected);

        let (hidden, stride) = (layout.shape.hidden, get_arc_stride(token_count));
        let scale = (hidden as f32).sqrt().recip();
        let transposed_heads = &mut self.transposed_heads[..hidden * stride];
        transposed_heads.fill(0.0);
        for head in 0..=token_count {
            let vector = &projected[Role::ArcHead.get_offset(head, hidden)..][..hidden];
            for (row, value) in transposed_heads.chunks_exact_mut(stride).zip(vector) {
                row[head] = value * scale;
            }
        }
        let distance_bias = parameters.get_floats(layout.distance_bias);
        let scores = &mut self.arc_scores[..token_count * stride];
        for (row, dependent) in scores.chunks_exact_mut(stride).zip(1..) {
            for (head, score) in row.iter_mut().enumerate() {
                *score = distance_bias[get_distance_class(dependent, head)];
            }
            row[dependent] = f32::NEG_INFINITY;
        }
        Product {
            left: Strided::rows(&projected[Role::ArcDependent.get_offset(1, hidden)..], 4 * hidden),
            right: transposed_heads,
            bias: None,
            out: scores,
            size: [token_count, hidden, stride],
        }
        .compute(backend);
        Ok(())
    }

    /// Fills `relation_logits` for the arcs from `heads`, and `tag_logits`.
    pub fn classify(
        &mut self,
        HeadWeights { backend, layout, parameters }: HeadWeights,
        heads: impl Iterator<Item = usize>,
    ) {
        let (hidden, input_size) = (layout.shape.hidden, layout.input_size());
        let features = &mut self.relation_features[..self.token_count * 2 * hidden];
        let get_vector =
            |role: Role, row| &self.projected[role.get_offset(row, hidden)..][..hidden];
        for ((row, head), dependent) in features.chunks_exact_mut(2 * hidden).zip(heads).zip(1..) {
            let (sums, products) = row.split_at_mut(hidden);
            let dependent = get_vector(Role::RelationDependent, dependent);
            let inputs = dependent.iter().zip(get_vector(Role::RelationHead, head));
            for ((sum, product), (dependent, head)) in sums.iter_mut().zip(products).zip(inputs) {
                *sum = (dependent + head).max(NEGATIVE_SLOPE * (dependent + head));
                *product = dependent * head;
            }
        }
        let relation_classifier = parameters.get_linear(layout.relation_classifier);
        relation_classifier.forward(backend, features, &mut self.relation_logits);
        let tokens = &self.input[input_size..(self.token_count + 1) * input_size];
        parameters.get_linear(layout.tag_classifier).forward(backend, tokens, &mut self.tag_logits);
    }
}
