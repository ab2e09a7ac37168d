//! A treebank as the trainers read it: binarised, with words and labels as numbers.

use std::mem::take;

use rustc_hash::{FxHashMap, FxHashSet};

use super::binarise::{Branching, Node, Symbols, binarise};
use crate::grammar::builder::{Binary, Entry, GrammarBuilder, Symbol, Unary, WordLookup};
use crate::text::{Conventions, Forms};
use crate::tree::{Sentence, Tree};
use crate::{Error, Result};

/// One tree in this many is held out, up to [`MAX_HELD_OUT`] trees.
const HELD_OUT_ONE_IN: usize = 25;
const MAX_HELD_OUT: usize = 700;
/// Fewer trees than this would say too little, so none is held out.
const MIN_HELD_OUT: usize = 10;

/// A tree that is kept from training, to evaluate its results.
pub(crate) struct HeldOut {
    /// Its index among the trees that the corpus was made from.
    pub source: usize,
    pub nodes: Vec<Node>,
}

/// A normal form, and how the training trees use it. One that is only held out has the count 0.
pub(crate) struct Word {
    pub form: String,
    pub count: u32,
    /// How many sentences it opens.
    pub openings: u32,
}

pub(crate) struct Corpus {
    pub symbols: Symbols,
    pub words: Vec<Word>,
    /// The trees to train on. There is at least one, and none is empty.
    pub trees: Vec<Vec<Node>>,
    /// The index of each gold tree among the trees that the corpus was made from.
    pub sources: Vec<usize>,
    /// Empty before [`Self::hold_out`], and for a small treebank.
    pub held_out: Vec<HeldOut>,
    /// How many trees were left out for their length.
    pub too_long: usize,
    pub conventions: Conventions,
    /// The lexicon keeps only this many of the most frequent words.
    pub max_lexicon_words: usize,
    max_length: Option<usize>,
    branching: Branching,
    word_ids: FxHashMap<String, u32>,
    forms: Forms,
}

impl Corpus {
    /// Takes the trees that have from 1 to `max_length` words.
    pub fn new(trees: &[Tree], max_length: Option<usize>, branching: Branching) -> Result<Self> {
        let mut corpus = Self {
            symbols: Symbols::new(),
            words: Vec::new(),
            trees: Vec::new(),
            sources: Vec::new(),
            held_out: Vec::new(),
            too_long: 0,
            conventions: Conventions::learn(trees.iter().flat_map(|tree| tree.sentence().words())),
            max_lexicon_words: usize::MAX,
            max_length,
            branching,
            word_ids: FxHashMap::default(),
            forms: Forms::default(),
        };
        for (index, tree) in trees.iter().enumerate() {
            let nodes = corpus.binarise(tree);
            if let Some(nodes) = nodes.map_err(|e| e.at(format_args!("tree {}", index + 1)))? {
                corpus.add_tree(nodes);
                corpus.sources.push(index);
            }
        }
        if corpus.trees.is_empty() {
            let cause = match max_length.filter(|_| corpus.too_long > 0) {
                Some(limit) => format!("every tree has more than {limit} words"),
                None => "there are no trees".to_owned(),
            };
            return Err(Error::input(format!("cannot train: {cause}")));
        }
        Ok(corpus)
    }

    /// Binarises a tree and interns its words and labels, without counting them. Returns `None` for
    /// a tree that is empty or above `max_length`.
    pub fn binarise(&mut self, tree: &Tree) -> Result<Option<Vec<Node>>> {
        let is_too_long = self.max_length.is_some_and(|limit| tree.sentence().len() > limit);
        self.too_long += usize::from(is_too_long);
        if is_too_long || tree.nodes().is_empty() {
            return Ok(None);
        }
        let word_ids = self.intern_words(tree.sentence())?;
        binarise(tree, &word_ids, &self.branching, &mut self.symbols).map(Some)
    }

    /// The ids of a sentence's normal forms. New ones are added with the count 0.
    pub fn intern_words(&mut self, sentence: &Sentence) -> Result<Vec<u32>> {
        self.forms.set(sentence)?;
        let intern = |form: &str| {
            self.word_ids.get(form).copied().unwrap_or_else(|| {
                let id = self.words.len() as u32;
                self.words.push(Word { form: form.to_owned(), count: 0, openings: 0 });
                self.word_ids.insert(form.to_owned(), id);
                id
            })
        };
        let forms = (0..self.forms.len()).map(|index| self.forms.get(index));
        Ok(forms.map(intern).collect())
    }

    /// Adds a training tree, and counts its words.
    pub fn add_tree(&mut self, nodes: Vec<Node>) {
        self.count_words(&nodes, 1);
        self.trees.push(nodes);
    }

    fn count_words(&mut self, nodes: &[Node], increment: i32) {
        // Preterminals are stored from right to left.
        let word_ids = nodes.iter().rev().filter_map(|node| node.tagged());
        for (position, (_, word_id)) in word_ids.enumerate() {
            let word = &mut self.words[word_id as usize];
            word.count = word.count.strict_add_signed(increment);
            if position == 0 {
                word.openings = word.openings.strict_add_signed(increment);
            }
        }
    }

    /// Holds out those development trees whose base rules all occur in the training trees.
    pub fn hold_out_dev_trees(&mut self, trees: &[Tree]) -> Result<()> {
        let known: FxHashSet<_> = self.trees.iter().flat_map(|nodes| base_rules(nodes)).collect();
        // A label that only development trees have must not become a symbol.
        let (symbols, too_long) = (self.symbols.clone(), self.too_long);
        for (source, tree) in trees.iter().enumerate() {
            let nodes = self.binarise(tree);
            let nodes = nodes.map_err(|error| error.at(format_args!("dev tree {}", source + 1)))?;
            let is_known = |nodes: &Vec<Node>| base_rules(nodes).all(|rule| known.contains(&rule));
            self.held_out.extend(nodes.filter(is_known).map(|nodes| HeldOut { source, nodes }));
        }
        (self.symbols, self.too_long) = (symbols, too_long);
        Ok(())
    }

    /// Moves evenly spaced trees to `held_out`, and takes their words off the counts. A tree stays
    /// if a label or a base rule would go with it.
    pub fn hold_out(&mut self) {
        let spacing = HELD_OUT_ONE_IN.max(self.trees.len().div_ceil(MAX_HELD_OUT));
        if self.trees.len() / spacing < MIN_HELD_OUT {
            return;
        }
        let is_candidate = |index: usize| index % spacing == spacing - 1;
        let others = self.trees.iter().enumerate().filter(|(index, _)| !is_candidate(*index));
        let known: FxHashSet<_> = others.flat_map(|(_, nodes)| base_rules(nodes)).collect();
        let all = take(&mut self.trees).into_iter().zip(take(&mut self.sources));
        for (index, (nodes, source)) in all.enumerate() {
            if !is_candidate(index) || !base_rules(&nodes).all(|rule| known.contains(&rule)) {
                self.trees.push(nodes);
                self.sources.push(source);
                continue;
            }
            self.count_words(&nodes, -1);
            self.held_out.push(HeldOut { source, nodes });
        }
    }

    /// The number of words in the trees to train on.
    pub fn tokens(&self) -> u64 {
        self.words.iter().map(|word| u64::from(word.count)).sum()
    }

    /// Puts together a grammar over this corpus's symbols. `subsymbols` names each symbol's subsymbols.
    pub fn build_grammar(
        &self,
        model: &str,
        subsymbols: Vec<Vec<String>>,
        binary: Vec<Binary>,
        unary: Vec<Unary>,
        lexicon: Vec<Entry>,
    ) -> GrammarBuilder {
        let symbol = |(symbol, subsymbols)| Symbol {
            name: self.symbols.name(symbol).to_owned(),
            generated: self.symbols.is_generated(symbol),
            subsymbols,
        };
        let tokens = self.tokens();
        GrammarBuilder {
            symbols: (0..).zip(subsymbols).map(symbol).collect(),
            start: Symbols::START,
            binary,
            unary,
            lexicon,
            spelling: WordLookup::Classes,
            conventions: self.conventions,
            latent: None,
            weighted: true,
            description: format!(
                "model: {model}\ntrained on: {} trees, {tokens} words",
                self.trees.len()
            ),
            ..GrammarBuilder::default()
        }
    }
}

/// The symbols of each node and of its children.
fn base_rules(tree: &[Node]) -> impl Iterator<Item = (u32, Option<u32>, Option<u32>)> {
    tree.iter().map(|node| {
        let mut children = node.children.nodes().map(|child| tree[child as usize].symbol);
        (node.symbol, children.next(), children.next())
    })
}
