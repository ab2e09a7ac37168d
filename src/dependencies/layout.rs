//! The dependency head's sizes, and the names and positions of its tensors.

use crate::Result;
use crate::model_file::ensure;
use crate::nn::parameters::{LayoutBuilder, LinearLayout, TensorLayout};
use crate::simd::LANES;

/// Longer arcs share the bias of this distance.
pub(super) const MAX_DISTANCE: usize = 16;

const MAX_HIDDEN_SIZE: usize = 1024;
/// The limit of the relation count and of the UPOS tag count.
pub(crate) const MAX_CLASSES: usize = 1024;

/// The head's sizes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct HeadShape {
    /// The size of each of a token's four vectors, a multiple of 16.
    pub hidden: usize,
    pub relation_count: usize,
    pub tag_count: usize,
}

impl HeadShape {
    pub fn validate(self) -> Result<Self> {
        for (name, size, step, max) in [
            ("hidden_size", self.hidden, LANES, MAX_HIDDEN_SIZE),
            ("relation count", self.relation_count, 1, MAX_CLASSES),
            ("UPOS tag count", self.tag_count, 1, MAX_CLASSES),
        ] {
            ensure(
                (step..=max).contains(&size) && size.is_multiple_of(step),
                format_args!(
                    "the dependency head's {name} must be between {step} and {max} in steps of {step}, got {size}"
                ),
            )?;
        }
        Ok(self)
    }
}

/// The positions of the head's tensors. A classifier's outputs are padded to a multiple of 16.
#[derive(Clone, Copy, Debug)]
pub(crate) struct HeadLayout {
    pub shape: HeadShape,
    /// The vector that takes the place of a token's for the root.
    pub root: TensorLayout,
    /// Maps a token to its vectors as an arc's dependent, an arc's head, a relation's dependent
    /// and a relation's head.
    pub projection: LinearLayout,
    pub relation_classifier: LinearLayout,
    pub tag_classifier: LinearLayout,
    /// Indexed by the head's number minus the dependent's, clamped, plus [`MAX_DISTANCE`].
    pub distance_bias: TensorLayout,
}

impl HeadLayout {
    pub const TENSOR_COUNT: usize = 8;

    /// Appends the tensors of a head over token vectors of `input_size` floats.
    pub fn new(builder: &mut LayoutBuilder, input_size: usize, shape: HeadShape) -> Self {
        let [relation_outputs, tag_outputs] =
            [shape.relation_count, shape.tag_count].map(|count| count.next_multiple_of(LANES));
        Self {
            shape,
            root: builder.add_tensor(1, input_size),
            projection: builder.add_linear(input_size, 4 * shape.hidden),
            relation_classifier: builder.add_linear(2 * shape.hidden, relation_outputs),
            tag_classifier: builder.add_linear(input_size, tag_outputs),
            distance_bias: builder.add_tensor(1, 2 * MAX_DISTANCE + 1),
        }
    }

    pub fn input_size(&self) -> usize {
        self.root.columns
    }

    #[cfg(feature = "train")]
    pub fn list_weight_matrices(&self) -> [TensorLayout; 3] {
        [self.projection, self.relation_classifier, self.tag_classifier].map(|linear| linear.weight)
    }

    /// Every tensor in order of position, with its name, which is part of the file format.
    pub fn tensors(&self) -> [(&'static str, TensorLayout); Self::TENSOR_COUNT] {
        [
            ("dependency.root", self.root),
            ("dependency.projection.weight", self.projection.weight),
            ("dependency.projection.bias", self.projection.bias),
            ("dependency.relation_classifier.weight", self.relation_classifier.weight),
            ("dependency.relation_classifier.bias", self.relation_classifier.bias),
            ("dependency.tag_classifier.weight", self.tag_classifier.weight),
            ("dependency.tag_classifier.bias", self.tag_classifier.bias),
            ("dependency.distance_bias", self.distance_bias),
        ]
    }
}
