//! The span scorer's trainable `f32` parameters, and their conversion to and from a stored network.

use super::examples::Vocabulary;
use crate::dependencies::train::select_hidden_size;
use crate::grammar::binarized::BinarizedGrammar;
use crate::nn::embedding::EmbeddingTable;
use crate::nn::parameters::TensorLayout;
use crate::nn::tensor::{Parameters, Tensor};
use crate::random::Random;
use crate::simd::{AlignedBuffer, LANES, from_bf16, to_bf16};
use crate::span_scorer::encoder::DenseWeights;
use crate::span_scorer::layout::{HEADS, Layout, NamedTensor, Shape};
use crate::span_scorer::weights::Network;
use crate::{Backend, Result};

/// How a stored network's parameters are quantized.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Quantization {
    /// Whether the weight matrices are int8 rather than `f32`.
    pub int8_weights: bool,
    /// The largest magnitude of an embedding's integer components, between 1 and 127. Smaller
    /// values compress better, and up to 7 a component takes 4 bits.
    pub embedding_steps: u8,
}

impl Default for Quantization {
    fn default() -> Self {
        Self { int8_weights: true, embedding_steps: 15 }
    }
}

/// A tensor of `parameters` as it is stored.
pub(super) fn convert_tensor(
    tensor: NamedTensor,
    parameters: &[f32],
    int8_weights: bool,
) -> Tensor<'static> {
    let values = &parameters[tensor.layout.range()];
    if int8_weights && tensor.is_weight_matrix() {
        return Tensor::quantize(values, tensor.layout.columns);
    }
    // bfloat16 precision is enough, and halves the compressed size.
    Tensor::F32(values.iter().map(|&value| from_bf16(to_bf16(value))).collect())
}

/// A scorer in training.
pub(crate) struct Model {
    pub(super) backend: Backend,
    pub(super) vocabulary: Vocabulary,
    pub(super) shape: Shape,
    pub(super) layout: Layout,
    /// The dense parameters, whose names and shapes [`Layout::tensors`] gives. Call
    /// [`Self::transpose`] after changing them.
    pub(super) dense: AlignedBuffer,
    /// The dense parameters with each weight matrix transposed.
    pub(super) transposed: AlignedBuffer,
    /// A row of `layout.embedding` floats for each feature.
    pub(super) embeddings: Vec<f32>,
    /// The factor of the dependency head's loss.
    pub(super) dependency_loss_weight: f32,
}

impl Model {
    /// Initializes the parameters randomly. The output counts are taken from `vocabulary`.
    /// `dependency_size` replaces the default hidden size of the dependency head.
    pub(super) fn new(
        shape: Shape,
        dependency_size: Option<usize>,
        vocabulary: Vocabulary,
        backend: Backend,
        random: &mut Random,
    ) -> Result<Self> {
        let symbols =
            HEADS.map(|head| vocabulary.symbols[head].len().max(1).next_multiple_of(LANES) as u32);
        let classes = vocabulary.dependency_classes.to_classes();
        let head_size = dependency_size.unwrap_or(select_hidden_size(2 * shape.hidden as usize));
        let dependency_head =
            (classes.relations.len() > 0).then(|| classes.create_shape(head_size)).transpose()?;
        let shape = Shape { symbols, dependency_head, ..shape };
        let layout = Layout::new(&shape);
        let mut uniform = |bound: f32| (2.0 * random.fraction() as f32 - 1.0) * bound;
        let embeddings =
            (0..vocabulary.word_counts.len() * layout.embedding).map(|_| uniform(0.2)).collect();
        let (dense, transposed) = (AlignedBuffer::default(), AlignedBuffer::default());
        let mut model = Self {
            backend,
            vocabulary,
            shape,
            layout,
            dense,
            transposed,
            embeddings,
            dependency_loss_weight: 1.0,
        };
        model.dense.grow(layout.len)?;
        model.transposed.grow(layout.len)?;
        for matrix in model.list_weight_matrices() {
            model.dense[matrix.range()].fill_with(|| uniform((matrix.rows as f32).sqrt().recip()));
        }
        model.dense[layout.span_score.range()]
            .fill_with(|| uniform((layout.span as f32).sqrt().recip()));
        model.transpose();
        Ok(model)
    }

    pub(super) fn weights(&self) -> DenseWeights<'_> {
        let parameters = Parameters::Flat(&self.dense);
        DenseWeights { backend: self.backend, layout: &self.layout, parameters }
    }

    /// The weight matrices of the linear layers.
    pub(super) fn list_weight_matrices(&self) -> Vec<TensorLayout> {
        let matrices = self.layout.tensors().filter(|tensor| tensor.is_weight_matrix());
        matrices.map(|tensor| tensor.layout).collect()
    }

    /// Updates the transposed weight matrices, which the backward pass reads.
    pub(super) fn transpose(&mut self) {
        for matrix in self.list_weight_matrices() {
            matrix.transpose(&self.dense, &mut self.transposed);
        }
    }

    /// The scorer as it is stored with `base`, a grammar over the same symbols.
    pub fn to_network(
        &self,
        base: &BinarizedGrammar,
        quantization: Quantization,
    ) -> Network<'static> {
        let Quantization { int8_weights, embedding_steps } = quantization;
        let convert = |tensor| convert_tensor(tensor, &self.dense, int8_weights);
        let unary_rules = base.rules.len() - base.unaries.len()..base.rules.len();
        let get_classes = |rule: usize| {
            let chain = base.chain(rule as u32);
            HEADS.map(|head| self.vocabulary.chain_class(head, chain, |s| base.label(s)) as u8)
        };
        Network {
            shape: self.shape,
            features: self.vocabulary.features.clone(),
            embeddings: EmbeddingTable::quantize(
                &self.embeddings,
                self.layout.embedding,
                embedding_steps,
            ),
            tensors: self.layout.tensors().map(convert).collect(),
            symbols: self.vocabulary.symbols.iter().map(|symbols| symbols.clone().into()).collect(),
            chains: unary_rules.map(get_classes).collect(),
            dependency_classes: self
                .shape
                .dependency_head
                .map(|_| self.vocabulary.dependency_classes.to_classes()),
        }
    }
}
