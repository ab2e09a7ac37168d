//! A tree as one array of nodes.

use std::sync::Arc;

use super::{Dependency, FunctionTags, Labels, Sentence};
use crate::Result;
use crate::memory::Grow;

/// The sentinel index for an absent node.
pub const NO_NODE: u32 = u32::MAX;

/// A phrase, or a preterminal: a part-of-speech tag over one token. Ranges are half-open.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct Node {
    /// The id of the label.
    pub label: u32,
    /// The index of the parent; none for the root.
    pub parent: u32,
    /// The index of the first child; none for a preterminal.
    pub first_child: u32,
    /// The index of the parent's next child, if any.
    pub next_sibling: u32,
    /// The first token.
    pub token_start: u32,
    /// One past the last token.
    pub token_end: u32,
    /// The first byte.
    pub byte_start: usize,
    /// One past the last byte.
    pub byte_end: usize,
    /// The probability that the sentence has this label over these tokens, if the parser was asked
    /// for posteriors; -1 if not.
    pub posterior: f32,
    /// The index of the child that heads the phrase; none for a preterminal, or if a bare word
    /// heads it.
    pub head_child: u32,
    /// The token of the head word. A treebank's tree has none before [`Tree::find_heads`].
    pub head_token: u32,
}

impl Node {
    /// Whether it is a preterminal: a node over one token, without children.
    pub fn is_tag(&self) -> bool {
        self.first_child == NO_NODE && self.token_end - self.token_start == 1
    }
}

/// A tree over a sentence. Its nodes are in pre-order, so the root is node 0.
///
/// Words are not nodes. A preterminal is a node without children over one token. A token that a
/// node covers and none of its children does is a bare word of that node, which only rule-based
/// grammars produce. The tree of an empty sentence has no node.
#[derive(Clone, Debug, Default)]
pub struct Tree {
    pub(crate) sentence: Sentence,
    pub(crate) nodes: Vec<Node>,
    pub(super) labels: Option<Arc<Labels>>,
    /// Empty, or one set for each node.
    pub(crate) function_tags: Vec<FunctionTags>,
    /// Empty, or one entry for each token.
    pub(crate) dependencies: Vec<Dependency>,
    pub(super) dependency_labels: Option<Arc<Labels>>,
}

impl Tree {
    /// The text and tokens.
    pub fn sentence(&self) -> &Sentence {
        &self.sentence
    }

    /// The nodes, in pre-order.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// The table that names the nodes' labels. A tree without nodes may have none.
    pub fn labels(&self) -> Option<&Arc<Labels>> {
        self.labels.as_ref()
    }

    /// The name of a node's label.
    ///
    /// # Panics
    /// If the node is not of this tree.
    pub fn label(&self, node: &Node) -> &str {
        self.label_name(node.label)
    }

    pub(crate) fn label_name(&self, label: u32) -> &str {
        self.labels.as_ref().expect("a tree with nodes has labels").name(label)
    }

    /// The text that a node covers.
    pub fn text(&self, node: &Node) -> &str {
        self.sentence.slice(node.byte_start, node.byte_end)
    }

    /// The indices of the children of node `index`.
    pub fn children(&self, index: usize) -> impl Iterator<Item = usize> + Clone + '_ {
        let to_index = |index: u32| (index != NO_NODE).then_some(index as usize);
        let first = to_index(self.nodes[index].first_child);
        std::iter::successors(first, move |&child| to_index(self.nodes[child].next_sibling))
    }

    /// Sets the table that names the nodes' labels.
    pub(crate) fn set_labels(&mut self, labels: &Arc<Labels>) {
        if !self.labels.as_ref().is_some_and(|current| Arc::ptr_eq(current, labels)) {
            self.labels = Some(Arc::clone(labels));
        }
    }

    /// Removes all nodes and dependencies, and sets the sentence and the label table. It reuses the tree's memory.
    pub(crate) fn reset(&mut self, sentence: &Sentence, labels: &Arc<Labels>) -> Result<()> {
        self.nodes.clear();
        self.function_tags.clear();
        self.dependencies.clear();
        self.set_labels(labels);
        self.sentence.copy_from(sentence)
    }

    /// A copy, unless memory runs out.
    pub(crate) fn try_clone(&self) -> Result<Self> {
        let mut tree = Self { labels: self.labels.clone(), ..Self::default() };
        tree.sentence.copy_from(&self.sentence)?;
        tree.function_tags.try_extend(&self.function_tags)?;
        tree.dependencies.try_extend(&self.dependencies)?;
        tree.dependency_labels.clone_from(&self.dependency_labels);
        tree.nodes.try_extend(&self.nodes).map(|()| tree)
    }

    /// Replaces the sentence with one that has the same number of tokens, and updates byte ranges.
    pub(crate) fn replace_sentence(&mut self, sentence: &Sentence) -> Result<()> {
        self.sentence.copy_from(sentence)?;
        for node in &mut self.nodes {
            node.byte_start = sentence.tokens()[node.token_start as usize].byte_start;
            node.byte_end = sentence.tokens()[node.token_end as usize - 1].byte_end;
        }
        Ok(())
    }
}
