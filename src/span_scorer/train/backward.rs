//! The encoder's backward pass.

use super::model::Model;
use crate::Result;
use crate::nn::lstm::{LstmBackward, LstmGradients, LstmValues};
use crate::nn::matrix::add_assign;
use crate::nn::packing::Direction;
use crate::simd::AlignedBuffer;
use crate::span_scorer::encoder::{Encoder, LayerValues};

/// The scratch memory for backpropagation from the boundary vectors to the tokens' embeddings.
#[derive(Default)]
pub(super) struct EncoderBackward {
    /// The gradient of the current layer's output; after [`Self::run`], of the tokens' embeddings.
    pub token_gradient: AlignedBuffer,
    input_gradient: AlignedBuffer,
    lstm: LstmBackward,
}

impl EncoderBackward {
    /// Adds to `gradient`, given the gradient of the encoder's `boundaries`, and the dependency
    /// head's gradient of its `tokens`, which may be empty. `apply_dropout` applies the masks of the forward pass.
    pub fn run(
        &mut self,
        model: &Model,
        encoder: &Encoder,
        boundary_gradient: &[f32],
        head_token_gradient: &[f32],
        gradient: &mut [f32],
        apply_dropout: impl Fn(usize, &mut [f32]),
    ) -> Result<()> {
        let Self { token_gradient, input_gradient, lstm: lstm_backward } = self;
        let (Model { backend, layout, transposed, .. }, batch) = (model, &encoder.batch);
        let (hidden, row_count) = (layout.hidden, batch.row_count());
        let output_len = row_count * 2 * hidden;
        let fenceposts = &encoder.fenceposts[..encoder.fencepost_count() * 2 * hidden];
        input_gradient.fill_zeros(fenceposts.len())?;
        layout.fenceposts.backward(
            *backend,
            transposed,
            fenceposts,
            boundary_gradient,
            gradient,
            input_gradient,
        );
        token_gradient.grow(output_len)?;
        encoder.state_offsets(hidden).for_each(|(token, fencepost)| {
            token_gradient[token..][..hidden]
                .copy_from_slice(&input_gradient[fencepost..][..hidden]);
        });
        add_assign(&mut token_gradient[..output_len], head_token_gradient);
        for layer in (0..layout.layers).rev() {
            apply_dropout(layer + 1, &mut token_gradient[..output_len]);
            input_gradient.fill_zeros(row_count * layout.get_input_size(layer))?;
            if layer > 0 {
                input_gradient[..output_len].copy_from_slice(&token_gradient[..output_len]);
            }
            let LayerValues { input, states, output } = &encoder.layers[layer];
            for ((lstm, state), direction) in
                layout.lstms[layer].iter().zip(states).zip(Direction::BOTH)
            {
                let values = LstmValues { batch, direction, input, state, output };
                let gradients = LstmGradients {
                    output: token_gradient,
                    input: input_gradient,
                    parameters: gradient,
                };
                lstm_backward.run(*backend, *lstm, transposed, values, gradients)?;
            }
            std::mem::swap(token_gradient, input_gradient);
        }
        apply_dropout(0, &mut token_gradient[..row_count * layout.embedding]);
        Ok(())
    }
}
