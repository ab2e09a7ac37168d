//! A node of a match.

use std::borrow::Cow;
use std::fmt::{self, Write};
use std::ops::Range;

use super::navigation::{Navigator, NodeId};
use crate::tree::{NodeRef, PennWord, Tree};

/// A node as patterns see it: a phrase, a preterminal or a word.
#[derive(Clone, Copy)]
pub struct QueryNode<'t> {
    pub(super) tree: &'t Tree,
    pub(super) id: NodeId,
}

impl<'t> QueryNode<'t> {
    /// The root of `tree`, unless that is empty.
    pub fn from_root(tree: &'t Tree) -> Option<Self> {
        tree.root().map(|_| Self { tree, id: NodeId::ROOT })
    }

    /// Whether it is a word, which has no entry in [`Tree::nodes`].
    pub fn is_word(self) -> bool {
        self.id.is_word()
    }

    /// The node in the tree. For a word, it is the word's parent.
    pub fn node(self) -> NodeRef<'t> {
        self.tree.get_node(self.id.index as usize).expect("the id is of this tree")
    }

    /// The node's label, or the word.
    pub fn label(self) -> &'t str {
        match self.is_word() {
            true => self.tree.sentence().word(self.id.token as usize),
            false => self.node().label(),
        }
    }

    /// [`Self::label`] followed by the node's function tags, as patterns see it.
    #[inline]
    pub fn label_with_function_tags(self) -> Cow<'t, str> {
        if self.is_word() { self.label().into() } else { self.node().label_with_function_tags() }
    }

    /// The half-open range of tokens.
    pub fn token_range(self) -> Range<usize> {
        let span = Navigator(self.tree.nodes()).get_span(self.id);
        span.start as usize..span.end as usize
    }

    /// The half-open range of bytes in the sentence's source.
    pub fn byte_range(self) -> Range<usize> {
        let (tokens, range) = (self.tree.sentence().tokens(), self.token_range());
        tokens[range.start].byte_start..tokens[range.end - 1].byte_end
    }

    /// The text that it covers.
    pub fn text(self) -> &'t str {
        let range = self.byte_range();
        self.tree.sentence().slice(range.start, range.end)
    }

    /// The words that it covers.
    pub fn words(self) -> impl ExactSizeIterator<Item = &'t str> {
        self.token_range().map(move |index| self.tree.sentence().word(index))
    }

    /// Tregex's node number: the position in pre-order, from 1, with words included.
    pub fn number(self) -> usize {
        let node_count = match self.is_word() {
            true => Navigator(self.tree.nodes()).count_nodes_before(self.id.token + 1),
            false => self.id.index,
        };
        node_count as usize + self.token_range().start + 1
    }

    /// Writes the subtree as [`Tree::write_indented`] does.
    pub fn write_indented(self, output: &mut impl Write) -> fmt::Result {
        if self.is_word() { write!(output, "{self}") } else { self.node().write_indented(output) }
    }
}

impl PartialEq for QueryNode<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.tree, other.tree) && self.id == other.id
    }
}

impl Eq for QueryNode<'_> {}

/// The subtree in Penn brackets on one line, or the word with Penn escapes.
impl fmt::Display for QueryNode<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_word() { PennWord(self.label()).fmt(f) } else { self.node().write_penn(f) }
    }
}

impl fmt::Debug for QueryNode<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "QueryNode({}: {self})", self.number())
    }
}
