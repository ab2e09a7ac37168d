//! From a sentence's token vectors to its dependency tree.

use super::classes::{Classes, FALLBACK_RELATION, ROOT_RELATION, iterate_names};
use super::decoder::{TreeDecoder, find_best};
use super::forward::{HeadValues, HeadWeights, get_arc_stride};
use super::layout::HeadLayout;
use crate::Result;
use crate::memory::{Grow, try_collect};
use crate::simd::AlignedBuffer;
use crate::tree::{Dependency, Labels, NO_NODE};

/// The scratch memory for one dependency head.
pub(crate) struct Predictor {
    /// The label id of each output of the two classifiers.
    relation_labels: Vec<u32>,
    tag_labels: Vec<u32>,
    values: HeadValues,
    decoder: TreeDecoder,
}

impl Predictor {
    /// `labels` is the result of [`Classes::create_labels`].
    pub fn new(classes: &Classes, labels: &Labels) -> Result<Self> {
        let map_names =
            |names| try_collect(iterate_names(names).map(|name| labels.require_id(name)));
        Ok(Self {
            relation_labels: map_names(&classes.relations)?,
            tag_labels: map_names(&classes.tags)?,
            values: HeadValues::default(),
            decoder: TreeDecoder::default(),
        })
    }

    /// Allocates for sentences of up to `token_count` tokens.
    pub fn reserve(&mut self, layout: &HeadLayout, token_count: usize) -> Result<()> {
        self.values.resize_buffers(layout, token_count, AlignedBuffer::reserve)?;
        self.decoder.reserve(token_count)
    }

    /// Appends the tree of a non-empty sentence to `output`. Its heads are indices of `output`.
    pub fn append_tree<'a>(
        &mut self,
        weights: HeadWeights,
        token_vectors: impl ExactSizeIterator<Item = &'a [f32]>,
        output: &mut Vec<Dependency>,
    ) -> Result<()> {
        let Self { relation_labels, tag_labels, values, decoder } = self;
        values.score_arcs(weights, token_vectors)?;
        let (layout, stride) = (weights.layout, get_arc_stride(values.token_count));
        let heads =
            decoder.decode(&mut values.arc_scores[..values.token_count * stride], stride)?;
        values.classify(weights, heads.iter().copied());

        let relations =
            values.relation_logits.chunks_exact(layout.relation_classifier.bias.columns);
        let tags = values.tag_logits.chunks_exact(layout.tag_classifier.bias.columns);
        let offset = output.len();
        for ((&head, relation_logits), tag_logits) in heads.iter().zip(relations).zip(tags) {
            let tags = tag_labels.iter().copied().zip(tag_logits.iter().copied());
            let upos = find_best(tags).expect("a head has a UPOS tag");
            let relations = relation_labels.iter().copied().zip(relation_logits.iter().copied());
            let (head, relation) = match head {
                0 => (NO_NODE, Some(ROOT_RELATION)),
                _ => (
                    (offset + head - 1) as u32,
                    find_best(relations.filter(|&(label, _)| label != ROOT_RELATION)),
                ),
            };
            let relation = relation.unwrap_or(FALLBACK_RELATION);
            output.try_push(Dependency { head, relation, upos })?;
        }
        Ok(())
    }
}
