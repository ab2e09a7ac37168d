//! The dependency head's initial parameters.

use super::ClassTable;
use crate::Result;
use crate::dependencies::classes::{Classes, iterate_names};
use crate::dependencies::layout::HeadLayout;
use crate::nn::tensor::Tensor;
use crate::tree::ConlluSentence;

/// The initial bias of a class that the pretrained head lacks.
const NEW_CLASS_BIAS: f32 = -3.0;

/// Sentences follow a head's annotation scheme if it knows this fraction of their relations.
const MIN_KNOWN_FRACTION: f64 = 0.95;

/// The hidden size of a new head over token vectors of `input_size` floats.
pub(crate) fn select_hidden_size(input_size: usize) -> usize {
    if input_size > 256 { 128 } else { 64 }
}

/// A trained head whose outputs are identified by name.
pub(crate) struct PretrainedHead {
    pub hidden: usize,
    pub classes: ClassTable,
    /// In the order of [`HeadLayout::tensors`]. A classifier's columns need not be padded.
    pub tensors: Vec<Vec<f32>>,
}

impl PretrainedHead {
    /// Dequantizes the head that `layout` locates in `tensors`.
    pub fn from_stored(layout: &HeadLayout, classes: &Classes, tensors: &[Tensor]) -> Result<Self> {
        let dequantize =
            layout.tensors().map(|(_, tensor)| tensors[tensor.index].dequantize().to_vec());
        Ok(Self {
            hidden: layout.shape.hidden,
            classes: ClassTable::from_names(
                iterate_names(&classes.relations),
                iterate_names(&classes.tags),
            )?,
            tensors: dequantize.into(),
        })
    }

    /// Whether `sentences` follow the head's annotation scheme. Subtypes are not compared.
    pub fn has_scheme_of(&self, sentences: &[ConlluSentence]) -> bool {
        let known = self.classes.relations.iter().filter_map(|name| name.split(':').next());
        let known = rustc_hash::FxHashSet::from_iter(known);
        let rows =
            sentences.iter().flat_map(ConlluSentence::words).filter(|row| row.head != Some(0));
        let known_count =
            rows.clone().filter(|row| known.contains(row.universal_relation())).count();
        known_count as f64 >= MIN_KNOWN_FRACTION * rows.count() as f64
    }

    /// Copies the head to `layout` in `parameters`, where its outputs are `classes`.
    pub fn initialize(&self, layout: &HeadLayout, classes: &ClassTable, parameters: &mut [f32]) {
        let classifiers = [
            (layout.relation_classifier, &classes.relations, &self.classes.relations),
            (layout.tag_classifier, &classes.tags, &self.classes.tags),
        ];
        for ((_, tensor), source) in layout.tensors().into_iter().zip(&self.tensors) {
            let target = &mut parameters[tensor.range()];
            let classifier = classifiers.iter().find(|(linear, ..)| {
                [linear.weight.index, linear.bias.index].contains(&tensor.index)
            });
            let Some((linear, names, source_names)) = classifier else {
                target.copy_from_slice(source);
                continue;
            };
            target.fill(if tensor.index == linear.bias.index { NEW_CLASS_BIAS } else { 0.0 });
            for (column, name) in names.iter().enumerate() {
                let Some(source_column) = source_names.id(name) else { continue };
                let source_rows = source.chunks_exact(source.len() / tensor.rows);
                for (row, source_row) in target.chunks_exact_mut(tensor.columns).zip(source_rows) {
                    row[column] = source_row[source_column as usize];
                }
            }
        }
    }
}
