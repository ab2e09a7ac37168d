//! The dependency tree over a sentence's tokens.

use std::sync::Arc;

use super::{ConlluSentence, Labels, NO_NODE, Tree};
use crate::memory::{Grow, try_collect};
use crate::{Error, Result};

/// A token's arc to its head, and its universal part-of-speech tag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Dependency {
    /// The index of the head token, counted from 0; none for the root.
    pub head: u32,
    /// The id of the relation to the head, among the dependency labels.
    pub relation: u32,
    /// The id of the universal part-of-speech tag, among the dependency labels.
    pub upos: u32,
}

impl Dependency {
    /// The index of the head token. The root has none.
    pub fn head_index(self) -> Option<usize> {
        (self.head != NO_NODE).then_some(self.head as usize)
    }
}

/// A token of a dependency tree. No method allocates.
#[derive(Clone, Copy)]
pub struct DependencyRef<'a> {
    tree: &'a Tree,
    index: usize,
}

impl Tree {
    /// One entry for each token, or none if the parser was not asked for dependencies.
    pub fn dependencies(&self) -> &[Dependency] {
        &self.dependencies
    }

    /// The table that names the relations and the UPOS tags of [`Self::dependencies`].
    pub fn dependency_labels(&self) -> Option<&Arc<Labels>> {
        self.dependency_labels.as_ref().filter(|_| !self.dependencies.is_empty())
    }

    /// The token at `index` in [`Self::dependencies`], if there is one.
    pub fn get_dependency(&self, index: usize) -> Option<DependencyRef<'_>> {
        (index < self.dependencies.len()).then_some(DependencyRef { tree: self, index })
    }

    /// A handle for each entry of [`Self::dependencies`].
    pub fn iter_dependencies(&self) -> impl ExactSizeIterator<Item = DependencyRef<'_>> + Clone {
        (0..self.dependencies.len()).map(|index| DependencyRef { tree: self, index })
    }

    /// Replaces the dependencies with those of `sentence`. It fails unless that has as many words
    /// as the tree, and its heads form a tree.
    pub fn set_dependencies(&mut self, sentence: &ConlluSentence) -> Result<()> {
        let (expected, word_count) = (self.sentence.len(), sentence.word_count());
        if word_count != expected {
            let message = format!("sentence must have {expected} words, got {word_count}");
            return Err(Error::argument(message));
        }
        sentence.validate_tree()?;
        let mut labels = Labels::default();
        let dependencies = try_collect(sentence.words().map(|word| {
            let head = word.head.map_or(NO_NODE, |id| (id as u32).wrapping_sub(1));
            Ok(Dependency {
                head,
                relation: labels.intern(word.deprel),
                upos: labels.intern(word.upos),
            })
        }))?;
        (self.dependencies, self.dependency_labels) = (dependencies, Some(Arc::new(labels)));
        Ok(())
    }

    /// Reserves capacity for [`Self::reset_dependencies`].
    pub(crate) fn reserve_dependencies(&mut self, token_count: usize) -> Result<()> {
        self.dependencies.try_reserve_total(token_count)
    }

    /// Creates one entry for each token, for the caller to fill. `labels` names both the relations
    /// and the UPOS tags.
    pub(crate) fn reset_dependencies(&mut self, labels: &Arc<Labels>) -> Result<&mut [Dependency]> {
        if !self.dependency_labels.as_ref().is_some_and(|current| Arc::ptr_eq(current, labels)) {
            self.dependency_labels = Some(Arc::clone(labels));
        }
        let entry = Dependency { head: NO_NODE, relation: 0, upos: 0 };
        self.dependencies.try_fill(self.sentence.len(), entry)?;
        Ok(&mut self.dependencies)
    }
}

impl<'a> DependencyRef<'a> {
    /// The index of the token.
    pub fn index(self) -> usize {
        self.index
    }

    /// The token's word.
    pub fn word(self) -> &'a str {
        self.tree.sentence.word(self.index)
    }

    /// The head. The root has none.
    pub fn head(self) -> Option<Self> {
        self.tree.get_dependency(self.tree.dependencies[self.index].head_index()?)
    }

    /// The relation to the head, such as `nsubj`. The root's is `root`.
    pub fn relation(self) -> &'a str {
        self.get_label_name(self.tree.dependencies[self.index].relation)
    }

    /// The universal part-of-speech tag, such as `NOUN`.
    pub fn upos(self) -> &'a str {
        self.get_label_name(self.tree.dependencies[self.index].upos)
    }

    /// The tokens whose head is this one, from left to right.
    pub fn dependents(self) -> impl Iterator<Item = Self> + Clone {
        let has_this_head = move |token: &Self| {
            self.tree.dependencies[token.index].head_index() == Some(self.index)
        };
        self.tree.iter_dependencies().filter(has_this_head)
    }

    fn get_label_name(self, id: u32) -> &'a str {
        self.tree.dependency_labels.as_ref().expect("dependencies have labels").name(id)
    }
}

impl std::fmt::Debug for DependencyRef<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("DependencyRef")
            .field("index", &self.index)
            .field("word", &self.word())
            .field("upos", &self.upos())
            .field("head", &self.head().map(Self::index))
            .field("relation", &self.relation())
            .finish()
    }
}

/// Fails unless the heads of `token_count` tokens form a tree with one root. `get_head` maps a
/// token's index to its head's. Messages count tokens from 1, as CoNLL-U does.
pub(super) fn validate_arcs(
    token_count: usize,
    get_head: impl Fn(usize) -> Option<usize>,
) -> Result<()> {
    let root_count = (0..token_count).filter(|&index| get_head(index).is_none()).count();
    if root_count != token_count.min(1) {
        return Err(Error::input(format!("a sentence must have one root, got {root_count}")));
    }
    // For each token, the first token from which a path to the root has visited it.
    let mut path_starts = Vec::new();
    path_starts.try_fill(token_count, usize::MAX)?;
    for start in 0..token_count {
        let mut current = Some(start);
        while let Some(index) = current {
            let id = index + 1;
            match path_starts.get_mut(index) {
                None => {
                    let message = format!("HEAD must be between 0 and {token_count}, got {id}");
                    return Err(Error::input(message));
                }
                Some(path_start) if *path_start == start => {
                    return Err(Error::input(format!("the heads form a cycle at word {id}")));
                }
                Some(path_start) if *path_start < start => break,
                Some(path_start) => *path_start = start,
            }
            current = get_head(index);
        }
    }
    Ok(())
}
