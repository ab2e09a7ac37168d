//! The transformer over the convolutions' output.

use candle_core::{Result, Tensor};

use crate::config::Config;
use crate::kernels::{softmax, update_rows};
use crate::layers::{LayerNorm, Linear, extract_patches, flatten_kernel};
use crate::weights::Weights;

/// The grouped convolution that computes positional embeddings.
struct PositionalConvolution {
    groups: Vec<Linear>,
    kernel_size: usize,
}

impl PositionalConvolution {
    fn load(weights: &Weights, config: &Config) -> Result<Self> {
        let name = |part| format!("encoder.pos_conv_embed.conv.{part}");
        let (size, kernel_size) = (config.hidden_size, config.num_conv_pos_embeddings);
        let width = size / config.num_conv_pos_embedding_groups;
        let [length, direction] = if weights.has(&name("weight_g")) {
            ["weight_g", "weight_v"]
        } else {
            ["parametrizations.weight.original0", "parametrizations.weight.original1"]
        };
        let length = weights.tensor(&name(length), &[1, 1, kernel_size])?;
        let direction = weights.tensor(&name(direction), &[size, width, kernel_size])?;
        let mut squares = vec![0.0; kernel_size];
        for row in direction.flatten_to(1)?.to_vec2::<f32>()? {
            squares.iter_mut().zip(row).for_each(|(sum, x)| *sum += f64::from(x).powi(2));
        }
        let norms = squares.iter().map(|sum| sum.sqrt() as f32);
        let norms = Tensor::from_iter(norms, length.device())?;
        let weight = direction.broadcast_mul(&length.broadcast_div(&norms)?)?;
        let bias = weights.vector(&name("bias"), size)?;
        let groups = bias.chunks(width).enumerate().map(|(group, bias)| {
            let weight = flatten_kernel(&weight.narrow(0, group * width, width)?)?;
            Ok(Linear { weight, bias: bias.to_vec() })
        });
        Ok(Self { groups: groups.collect::<Result<_>>()?, kernel_size })
    }

    fn apply_with_residual(&self, input: &Tensor) -> Result<Tensor> {
        let padded = input.pad_with_zeros(0, self.kernel_size / 2, (self.kernel_size - 1) / 2)?;
        let width = input.dim(1)? / self.groups.len();
        let parts = self.groups.iter().enumerate().map(|(group, linear)| {
            let channels = padded.narrow(1, group * width, width)?.contiguous()?;
            linear.apply_with_gelu(&extract_patches(&channels, self.kernel_size, 1)?, None)
        });
        input + Tensor::cat(&parts.collect::<Result<Vec<_>>>()?, 1)?
    }
}

struct Block {
    query: Linear,
    key: Linear,
    value: Linear,
    output_projection: Linear,
    attention_norm: LayerNorm,
    feed_forward_in: Linear,
    feed_forward_out: Linear,
    feed_forward_norm: LayerNorm,
    heads: usize,
}

impl Block {
    fn load(weights: &Weights, config: &Config, index: usize) -> Result<Self> {
        let (size, intermediate_size) = (config.hidden_size, config.intermediate_size);
        let name = |part| format!("encoder.layers.{index}.{part}");
        let linear = |part, inputs, outputs| Linear::load(weights, &name(part), inputs, outputs);
        let norm = |part| LayerNorm::load(weights, &name(part), size, config.layer_norm_eps);
        Ok(Self {
            query: linear("attention.q_proj", size, size)?,
            key: linear("attention.k_proj", size, size)?,
            value: linear("attention.v_proj", size, size)?,
            output_projection: linear("attention.out_proj", size, size)?,
            attention_norm: norm("layer_norm")?,
            feed_forward_in: linear("feed_forward.intermediate_dense", size, intermediate_size)?,
            feed_forward_out: linear("feed_forward.output_dense", intermediate_size, size)?,
            feed_forward_norm: norm("final_layer_norm")?,
            heads: config.num_attention_heads,
        })
    }

    fn attend(&self, input: &Tensor) -> Result<Tensor> {
        let queries = self.query.apply(input)?;
        let keys = self.key.apply(input)?;
        let values = self.value.apply(input)?;
        let width = input.dim(1)? / self.heads;
        let scale = 1.0 / (width as f32).sqrt();
        let heads = (0..self.heads).map(|head| {
            let part = |all: &Tensor| all.narrow(1, head * width, width)?.contiguous();
            let scores = part(&queries)?.matmul(&part(&keys)?.t()?)?;
            update_rows(
                &scores,
                #[inline(always)]
                |_, row| softmax(row, scale),
            )?;
            scores.matmul(&part(&values)?)
        });
        Tensor::cat(&heads.collect::<Result<Vec<_>>>()?, 1)
    }

    fn apply(&self, input: &Tensor, norm_first: bool) -> Result<Tensor> {
        if norm_first {
            let attended = self.attend(&self.attention_norm.apply(input)?)?;
            let middle = self.output_projection.apply_with_residual(&attended, input, None)?;
            let hidden = self
                .feed_forward_in
                .apply_with_gelu(&self.feed_forward_norm.apply(&middle)?, None)?;
            self.feed_forward_out.apply_with_residual(&hidden, &middle, None)
        } else {
            let middle = self.output_projection.apply_with_residual(
                &self.attend(input)?,
                input,
                Some(&self.attention_norm),
            )?;
            let hidden = self.feed_forward_in.apply_with_gelu(&middle, None)?;
            self.feed_forward_out.apply_with_residual(
                &hidden,
                &middle,
                Some(&self.feed_forward_norm),
            )
        }
    }
}

pub struct Transformer {
    feature_norm: LayerNorm,
    projection: Linear,
    positions: PositionalConvolution,
    /// After the last block if `norm_first`, and otherwise before the first.
    norm: LayerNorm,
    blocks: Vec<Block>,
    /// Whether a block normalizes the input of each half, as in XLSR-53, or its output.
    norm_first: bool,
}

impl Transformer {
    pub fn load(weights: &Weights, config: &Config) -> Result<Self> {
        let (size, features) = (config.hidden_size, config.conv_dim[config.conv_dim.len() - 1]);
        let norm = |name, size| LayerNorm::load(weights, name, size, config.layer_norm_eps);
        let blocks = (0..config.num_hidden_layers).map(|index| Block::load(weights, config, index));
        Ok(Self {
            feature_norm: norm("feature_projection.layer_norm", features)?,
            projection: Linear::load(weights, "feature_projection.projection", features, size)?,
            positions: PositionalConvolution::load(weights, config)?,
            norm: norm("encoder.layer_norm", size)?,
            blocks: blocks.collect::<Result<_>>()?,
            norm_first: config.do_stable_layer_norm,
        })
    }

    pub fn layers(&self) -> usize {
        self.blocks.len()
    }

    pub fn size(&self) -> usize {
        self.norm.gain.len()
    }

    /// The frames after each number of blocks in `layers`, concatenated by column.
    pub fn apply(&self, features: &Tensor, layers: &[usize]) -> Result<Tensor> {
        let projected = self.projection.apply(&self.feature_norm.apply(features)?)?;
        let mut frames = self.positions.apply_with_residual(&projected)?;
        if !self.norm_first {
            frames = self.norm.apply(&frames)?;
        }
        let mut outputs = vec![frames.clone(); layers.len()];
        let depth = layers.iter().copied().max().unwrap_or(0);
        for (depth, block) in (1..).zip(&self.blocks[..depth]) {
            frames = block.apply(&frames, self.norm_first)?;
            for (output, _) in outputs.iter_mut().zip(layers).filter(|(_, layer)| **layer == depth)
            {
                *output = frames.clone();
            }
        }
        Tensor::cat(&outputs, 1)?.contiguous()
    }

    /// Turns the last layer's frames into the input of a head.
    pub fn apply_final_norm(&self, frames: Tensor) -> Result<Tensor> {
        if self.norm_first { self.norm.apply(&frames) } else { Ok(frames) }
    }
}
