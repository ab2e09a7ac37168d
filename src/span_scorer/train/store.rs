//! Binarized training trees and dependency trees in a compact form: about 12 bytes per token.

use std::ops::Range;

use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::Result;
use crate::dependencies::train::{ClassTable, Target};
use crate::memory::Grow;
use crate::train::binarise::{Children, Node};

/// Longer sentences are not trained on, since their spans would take most of the time.
pub(crate) const MAX_LENGTH: usize = 120;

/// Where a training tree comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    /// A gold tree, an augmented copy of one, or a CoNLL-U sentence.
    Gold,
    /// The silver tree of this index.
    Silver(u32),
    /// A silver tree with changed tokens.
    AlteredSilver,
}

/// All symbols over one span.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct SpanLabel {
    /// 0 for a single word, and 1 for a longer span.
    pub head: usize,
    pub symbol: u32,
    /// The unary chain above `symbol`, from the top.
    pub chain: Vec<u32>,
}

/// The offsets of an example in the three arrays of a store.
#[derive(Clone, Copy, Default)]
struct Offsets {
    words: usize,
    spans: usize,
    dependencies: usize,
}

/// A sequence of examples. One of `n` words has `2n - 1` spans, or `n` dependencies, or both.
#[derive(Default)]
pub(crate) struct ExampleStore {
    pub(super) origins: Vec<Origin>,
    ends: Vec<Offsets>,
    words: Vec<u32>,
    /// The label index of each span, in pre-order. The labels' heads give the tree's shape.
    spans: Vec<u32>,
    dependencies: Vec<Target>,
    /// The classes of `dependencies`. The scorer gets a dependency head unless they are empty.
    pub dependency_classes: ClassTable,
    /// The distinct labels, each with its number of occurrences.
    pub(super) labels: Vec<(SpanLabel, u64)>,
    label_indices: FxHashMap<SpanLabel, u32>,
}

impl ExampleStore {
    /// Appends a non-empty binarized tree, with no `dependencies` or one for each word.
    pub fn add(&mut self, tree: &[Node], dependencies: &[Target], origin: Origin) -> Result<()> {
        let mut label = SpanLabel { head: 0, symbol: 0, chain: Vec::new() };
        let mut stack = vec![tree.len() as u32 - 1];
        while let Some(index) = stack.pop() {
            let Node { symbol, children } = tree[index as usize];
            match children {
                Children::One(child) => {
                    label.chain.push(symbol);
                    stack.push(child);
                    continue;
                }
                Children::Two(left, right) => stack.extend([right, left]),
                Children::Word(word) => self.words.try_push(word)?,
            }
            (label.head, label.symbol) =
                (usize::from(matches!(children, Children::Two(..))), symbol);
            let label_index = self.label_indices.get(&label).copied().unwrap_or_else(|| {
                self.label_indices.insert(label.clone(), self.labels.len() as u32);
                self.labels.push((label.clone(), 0));
                self.labels.len() as u32 - 1
            });
            self.labels[label_index as usize].1 += 1;
            self.spans.try_push(label_index)?;
            label.chain.clear();
        }
        self.finish_example(dependencies, origin)
    }

    /// Appends a non-empty gold sentence that has dependencies and no spans.
    pub fn add_dependencies(&mut self, words: &[u32], dependencies: &[Target]) -> Result<()> {
        self.words.try_extend(words)?;
        self.finish_example(dependencies, Origin::Gold)
    }

    fn finish_example(&mut self, dependencies: &[Target], origin: Origin) -> Result<()> {
        self.dependencies.try_extend(dependencies)?;
        self.ends.try_push(Offsets {
            words: self.words.len(),
            spans: self.spans.len(),
            dependencies: self.dependencies.len(),
        })?;
        self.origins.try_push(origin)
    }

    fn get_range(&self, index: usize, select: impl Fn(Offsets) -> usize) -> Range<usize> {
        let start = index.checked_sub(1).map_or(0, |previous| select(self.ends[previous]));
        start..select(self.ends[index])
    }

    pub(super) fn get_dependencies(&self, index: usize) -> &[Target] {
        &self.dependencies[self.get_range(index, |offsets| offsets.dependencies)]
    }

    /// The word ids of the tree at `index`.
    pub(super) fn get_words(&self, index: usize) -> &[u32] {
        &self.words[self.get_range(index, |offsets| offsets.words)]
    }

    /// The start, length and label index of each span of the tree at `index`, in pre-order.
    pub(super) fn get_spans(&self, index: usize) -> Vec<(u32, u32, u32)> {
        let labels = &self.spans[self.get_range(index, |offsets| offsets.spans)];
        let (mut start, mut lengths) = (self.get_words(index).len() as u32, Vec::new());
        let mut spans = vec![(0, 0, 0); labels.len()];
        for (span, &label) in spans.iter_mut().zip(labels).rev() {
            let length = if self.labels[label as usize].0.head == 0 {
                start -= 1;
                1
            } else {
                lengths.drain(lengths.len() - 2..).sum()
            };
            lengths.push(length);
            *span = (start, length, label);
        }
        spans
    }

    /// The indices of the trees of at most [`MAX_LENGTH`] words that are gold, or that are not.
    pub(super) fn select(&self, is_gold: bool) -> impl Iterator<Item = usize> {
        (0..self.origins.len()).filter(move |&index| {
            (self.origins[index] == Origin::Gold) == is_gold
                && self.get_words(index).len() <= MAX_LENGTH
        })
    }

    /// The number of tokens in the trees that [`Self::select`] gives.
    pub(super) fn count_tokens(&self, is_gold: bool) -> usize {
        self.select(is_gold).map(|index| self.get_words(index).len()).sum()
    }

    /// The number of tokens with dependencies in the examples that [`Self::select`] gives.
    pub(super) fn count_dependencies(&self, is_gold: bool) -> usize {
        self.select(is_gold).map(|index| self.get_dependencies(index).len()).sum()
    }

    /// Whether the example at `index` is a CoNLL-U sentence, which has no spans.
    pub(super) fn is_conllu(&self, index: usize) -> bool {
        self.get_range(index, |offsets| offsets.spans).is_empty()
    }

    /// A hash of the trees' words, spans and dependencies.
    pub(super) fn compute_fingerprint(&self) -> [u64; 2] {
        let seed = xxh3_64_with_seed(bytemuck::cast_slice(&self.dependencies), 0);
        [&self.words, &self.spans].map(|ids| xxh3_64_with_seed(bytemuck::cast_slice(ids), seed))
    }
}
