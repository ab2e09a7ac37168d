//! The span scorer's input features and output classes, and trees as its training examples.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::store::ExampleStore;
use crate::dependencies::train::{ClassTable, Target};
use crate::grammar::lexicon::Keys;
use crate::span_scorer::features::{Features, WORD, for_each_feature};
use crate::span_scorer::layout::{CHAIN_CLASSES, HEADS};
use crate::train::corpus::Word;

/// A word needs this many occurrences for an embedding, and an affix this many distinct words.
const MIN_WORD_COUNT: u32 = 2;
const MIN_AFFIX_WORDS: u32 = 4;

/// The class of all chains without one of their own. Class 0 is the empty chain.
pub(super) const RARE_CHAIN_CLASS: usize = 1;

/// The spans of a tree that one head labels.
#[derive(Default)]
pub(super) struct Labelled {
    /// Start and length.
    pub spans: Vec<(u32, u32)>,
    /// The classes of each span's symbol and chain.
    pub classes: Vec<[u32; 2]>,
}

pub(super) struct Example {
    pub tokens: Vec<Features>,
    /// Empty for a CoNLL-U sentence.
    pub heads: [Labelled; 2],
    /// Empty, or one for each token.
    pub dependencies: Vec<Target>,
}

/// The features and the classes of the training trees.
pub(super) struct Vocabulary {
    pub features: Keys<'static>,
    /// How often each feature occurs if it is a whole word; 0 if it is not.
    pub word_counts: Vec<u32>,
    /// For each head, its symbols in order.
    pub symbols: [Vec<u32>; 2],
    /// For each head, its most frequent unary chains. Their classes follow [`RARE_CHAIN_CLASS`].
    pub chains: [Vec<Vec<u32>>; 2],
    /// The features of word `id` at index `2 * id`, and at `2 * id + 1` as a sentence's first word.
    pub token_features: Vec<Features>,
    pub dependency_classes: ClassTable,
    /// The symbol class and the chain class of each of the store's labels.
    label_classes: Vec<[u32; 2]>,
}

/// The index in [`Vocabulary::token_features`] of each token of a sentence.
pub(super) fn get_token_types(words: &[u32]) -> impl Iterator<Item = usize> {
    let get_type = |(position, &word)| 2 * word as usize + usize::from(position == 0);
    words.iter().enumerate().map(get_type)
}

/// Counts the occurrences of each whole-word feature, and the distinct words of each other one.
fn count_features(store: &ExampleStore, words: &[Word]) -> BTreeMap<Vec<u8>, u32> {
    let mut type_counts = vec![0_u32; 2 * words.len()];
    for index in 0..store.origins.len() {
        get_token_types(store.get_words(index)).for_each(|token| type_counts[token] += 1);
    }
    let mut counts = FxHashMap::<Vec<u8>, u32>::default();
    for (token, &count) in type_counts.iter().enumerate().filter(|(_, count)| **count > 0) {
        for_each_feature(&words[token / 2].form, token % 2 == 1, |key| {
            *counts.entry(key.to_vec()).or_default() += if key[0] == WORD { count } else { 1 };
        });
    }
    let get_minimum = |key: &[u8]| if key[0] == WORD { MIN_WORD_COUNT } else { MIN_AFFIX_WORDS };
    counts.into_iter().filter(|(key, count)| *count >= get_minimum(key)).collect()
}

/// Keeps the `max_count` most frequent features, of which at most a quarter are affixes.
fn retain_frequent_features(counts: &mut BTreeMap<Vec<u8>, u32>, max_count: usize) {
    if counts.len() <= max_count {
        return;
    }
    let mut by_frequency: Vec<_> = std::mem::take(counts).into_iter().collect();
    by_frequency.sort_by_key(|&(_, count)| Reverse(count));
    let (words, affixes): (Vec<_>, Vec<_>) =
        by_frequency.into_iter().partition(|(key, _)| key[0] == WORD);
    counts.extend(affixes.into_iter().take(max_count / 4).chain(words).take(max_count));
}

impl Vocabulary {
    /// Selects up to `max_features` features of the trees, and adds `initial_features`.
    pub fn new(
        store: &ExampleStore,
        words: &[Word],
        max_features: usize,
        initial_features: &[Vec<u8>],
    ) -> Self {
        let mut counts = count_features(store, words);
        retain_frequent_features(&mut counts, max_features);
        // A pretrained embedding needs no more dropout than that of a frequent word.
        counts.extend(initial_features.iter().map(|key| (key.clone(), u32::MAX)));
        let features = Keys::new(counts.keys());

        let get_labels = |head| store.labels.iter().filter(move |(label, _)| label.head == head);
        let list_symbols = |head| {
            Vec::from_iter(BTreeSet::from_iter(get_labels(head).map(|(label, _)| label.symbol)))
        };
        let list_frequent_chains = |head| {
            let mut counts = BTreeMap::<&[u32], u64>::new();
            for (label, count) in get_labels(head).filter(|(label, _)| !label.chain.is_empty()) {
                *counts.entry(&label.chain).or_default() += count;
            }
            let mut chains = Vec::from_iter(counts);
            chains.sort_by_key(|&(_, count)| Reverse(count));
            chains.iter().take(CHAIN_CLASSES - 2).map(|(chain, _)| chain.to_vec()).collect()
        };
        let token_features = words
            .iter()
            .flat_map(|word| [false, true].map(|first| Features::new(&features, &word.form, first)))
            .collect();
        let get_word_count =
            |(key, &count): (&Vec<u8>, &u32)| if key[0] == WORD { count } else { 0 };
        let mut vocabulary = Self {
            features,
            word_counts: counts.iter().map(get_word_count).collect(),
            symbols: HEADS.map(list_symbols),
            chains: HEADS.map(list_frequent_chains),
            token_features,
            dependency_classes: store.dependency_classes.clone(),
            label_classes: Vec::new(),
        };
        for (label, _) in &store.labels {
            let symbol = vocabulary.symbols[label.head].partition_point(|&s| s < label.symbol);
            let chain = vocabulary.chain_class(label.head, &label.chain, |symbol| symbol);
            vocabulary.label_classes.push([symbol as u32, chain as u32]);
        }
        vocabulary
    }

    /// The class of `chain` in `head`, where `name` gives each symbol the form it has in `chain`.
    pub fn chain_class(&self, head: usize, chain: &[u32], name: impl Fn(u32) -> u32) -> usize {
        let is_same =
            |known: &Vec<u32>| known.iter().map(|&symbol| name(symbol)).eq(chain.iter().copied());
        let known = self.chains[head].iter().position(is_same);
        known.map_or(usize::from(!chain.is_empty()), |index| RARE_CHAIN_CLASS + 1 + index)
    }

    /// Expands the tree at `index` of the store that the vocabulary was made from.
    pub fn build_example(&self, store: &ExampleStore, index: usize) -> Example {
        let mut heads = HEADS.map(|_| Labelled::default());
        for (start, length, label) in store.get_spans(index) {
            let head = &mut heads[store.labels[label as usize].0.head];
            head.spans.push((start, length));
            head.classes.push(self.label_classes[label as usize]);
        }
        let tokens = get_token_types(store.get_words(index));
        Example {
            tokens: tokens.map(|token| self.token_features[token]).collect(),
            heads,
            dependencies: store.get_dependencies(index).to_vec(),
        }
    }
}
