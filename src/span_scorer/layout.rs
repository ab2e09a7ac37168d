//! The span scorer's sizes, and the names and positions of its dense tensors.

use crate::dependencies::layout::{HeadLayout, HeadShape};
use crate::nn::lstm::Lstm;
use crate::nn::parameters::{LayoutBuilder, LinearLayout, TensorLayout};

pub(crate) const MAX_LAYERS: usize = 4;

/// The classes of unary chains that each head distinguishes. Class 0 is the empty chain, and class
/// 1 stands for all rare chains.
pub(crate) const CHAIN_CLASSES: usize = 32;

/// The classes of span lengths.
pub(crate) const LENGTH_CLASSES: usize = 16;

/// The label heads: 0 classifies single words, and 1 longer spans.
pub(crate) const HEADS: [usize; 2] = [0, 1];

/// The head that classifies spans of `length` words.
#[inline(always)]
pub(crate) fn head_of(length: usize) -> usize {
    usize::from(length > 1)
}

/// The network's sizes. All but `layers` are multiples of 16.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Shape {
    pub embedding: u32,
    /// Of one direction.
    pub hidden: u32,
    pub layers: u32,
    pub span: u32,
    /// Each head's outputs for symbols. Its outputs for chains follow them.
    pub symbols: [u32; 2],
    pub dependency_head: Option<HeadShape>,
}

/// The positions of the dense tensors, in the order of format version 1.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Layout {
    pub embedding: usize,
    pub hidden: usize,
    pub layers: usize,
    pub span: usize,
    /// By layer and direction.
    pub lstms: [[Lstm; 2]; MAX_LAYERS],
    /// Projects a fencepost to its vectors as a span's start and as a span's end.
    pub fenceposts: LinearLayout,
    /// An embedding for each class of span lengths.
    pub lengths: TensorLayout,
    pub span_score: TensorLayout,
    pub heads: [LinearLayout; 2],
    pub dependency_head: Option<HeadLayout>,
    /// The number of dense parameters.
    pub len: usize,
}

/// A dense tensor with its name, which is part of the file format.
#[derive(Clone, Copy, Debug)]
pub(crate) struct NamedTensor {
    pub name: &'static str,
    pub layout: TensorLayout,
}

impl NamedTensor {
    /// Whether the tensor is the weight matrix of a linear layer, and so may be quantized.
    pub fn is_weight_matrix(self) -> bool {
        self.name.ends_with(".weight")
    }
}

macro_rules! lstm_tensor_names {
    ($($layer:literal)*) => {[$(
        concat!("lstm.", $layer, ".forward.input.weight"),
        concat!("lstm.", $layer, ".forward.input.bias"),
        concat!("lstm.", $layer, ".forward.recurrent.weight"),
        concat!("lstm.", $layer, ".backward.input.weight"),
        concat!("lstm.", $layer, ".backward.input.bias"),
        concat!("lstm.", $layer, ".backward.recurrent.weight"),
    )*]};
}
const LSTM_TENSOR_NAMES: [&str; 6 * MAX_LAYERS] = lstm_tensor_names!(0 1 2 3);

impl Layout {
    pub fn new(shape: &Shape) -> Self {
        let [embedding, hidden, layers, span] =
            [shape.embedding, shape.hidden, shape.layers, shape.span].map(|size| size as usize);
        let mut layout = Self { embedding, hidden, layers, span, ..Self::default() };
        let mut builder = LayoutBuilder::default();
        for layer in 0..layers {
            let input_size = layout.get_input_size(layer);
            layout.lstms[layer] = [(); 2].map(|()| Lstm::new(&mut builder, input_size, hidden));
        }
        layout.fenceposts = builder.add_linear(2 * hidden, 2 * span);
        layout.lengths = builder.add_tensor(LENGTH_CLASSES, span);
        layout.span_score = builder.add_tensor(1, span);
        layout.heads =
            shape.symbols.map(|symbols| builder.add_linear(span, symbols as usize + CHAIN_CLASSES));
        layout.dependency_head =
            shape.dependency_head.map(|shape| HeadLayout::new(&mut builder, 2 * hidden, shape));
        Self { len: builder.parameter_count, ..layout }
    }

    /// The size of a token's vector at the input of `layer`, or at the output of the last layer.
    pub fn get_input_size(&self, layer: usize) -> usize {
        if layer == 0 { self.embedding } else { 2 * self.hidden }
    }

    /// The outputs of `head`, for symbols and chains together.
    pub fn get_output_size(&self, head: usize) -> usize {
        self.heads[head].weight.columns
    }

    /// Every dense tensor, in order of position.
    pub fn tensors(&self) -> impl Iterator<Item = NamedTensor> {
        let lstms = self.lstms[..self.layers].as_flattened().iter();
        let lstms = lstms.flat_map(|lstm| [lstm.input.weight, lstm.input.bias, lstm.recurrent]);
        let classifiers = [
            ("fenceposts.weight", self.fenceposts.weight),
            ("fenceposts.bias", self.fenceposts.bias),
            ("lengths", self.lengths),
            ("span_score", self.span_score),
            ("word_head.weight", self.heads[0].weight),
            ("word_head.bias", self.heads[0].bias),
            ("phrase_head.weight", self.heads[1].weight),
            ("phrase_head.bias", self.heads[1].bias),
        ];
        let tensors = LSTM_TENSOR_NAMES.into_iter().zip(lstms).chain(classifiers);
        let tensors = tensors.chain(self.dependency_head.iter().flat_map(HeadLayout::tensors));
        tensors.map(|(name, layout)| NamedTensor { name, layout })
    }
}
