//! The function tag classifier: a sparse linear model over hashed features of a finished tree.
//!
//! It reads labels by name and does not use the span scorer, so it works with any grammar that has
//! the labels of its training trees.

mod features;
#[cfg(feature = "train")]
pub(crate) mod train;
pub(crate) mod weights;

use features::FeatureExtractor;
use weights::{Classifier, find_candidates};

use crate::Result;
use crate::tree::Tree;

/// The scratch memory for tagging.
#[derive(Default)]
pub(crate) struct FunctionTagger {
    extractor: FeatureExtractor,
}

impl FunctionTagger {
    /// Allocates for trees of `node_count` nodes over `token_count` tokens of `byte_count` bytes.
    pub fn reserve(
        &mut self,
        node_count: usize,
        token_count: usize,
        byte_count: usize,
    ) -> Result<()> {
        self.extractor.reserve(node_count, token_count, byte_count)
    }

    /// Sets the function tags of a tree whose heads are those of the English rules.
    pub fn assign_tags(&mut self, classifier: &Classifier, tree: &mut Tree) -> Result<()> {
        self.extractor.load(tree)?;
        tree.reset_function_tags()?;
        for index in 1..tree.nodes().len() {
            let candidates = &classifier.candidates
                [find_candidates(&classifier.candidates, self.extractor.get_label_hash(index))];
            if !candidates.is_empty() && !tree.nodes()[index].is_tag() {
                let features = self.extractor.extract_features(tree.nodes(), index);
                tree.function_tags[index] = classifier.select_tags(candidates, &features);
            }
        }
        Ok(())
    }
}
