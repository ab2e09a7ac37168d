//! The probabilities and the lexicon of a trained PCFG, as its model file stores them.

use std::ops::RangeInclusive;

use super::sentence::{Prior, Token};
use crate::Result;
use crate::induce::corpus::write_key;
use crate::induce::model::find_word;
use crate::induce::suffixes::find_by_suffix;
use crate::memory::Grow;
use crate::model_file::{Strings, Table, ensure, stored};
use crate::nn::parameters::{LayoutBuilder, TensorLayout};
use crate::simd::LANES;

/// The maximum number of nonterminals, and of preterminals.
pub(super) const MAX_NONTERMINALS: usize = 512;
/// The range of every probability. Its minimum keeps the products in a chart from underflowing, and
/// gives every sentence a tree.
pub(super) const PROBABILITY_RANGE: RangeInclusive<f32> = 1e-10..=1.0;

/// The maximum number of grammars in an ensemble.
const MAX_GRAMMARS: usize = 64;
/// The branching bonus of the prior in parsing.
const PARSING_BRANCHING_BONUS: f32 = 1.0;
/// The maximum magnitude of an edge score.
pub(super) const MAX_EDGE_SCORE: f32 = 8.0;

stored! {
    /// A map from sorted strings to terminals.
    struct TerminalMap {
        keys: Strings<'a>,
        terminals: Table<'a, u32>,
    }
}

stored! {
    /// The sections of an ensemble of PCFGs, whose symbols are the nonterminals and then the
    /// preterminals. `root`, `rules` and `emissions` have a block for each grammar.
    struct PcfgTables {
        grammar_count: u32,
        /// The probability of each nonterminal at the root.
        root: Table<'a, f32>,
        /// A row for each symbol: its probability as the left child of each nonterminal, and then
        /// as the right child.
        rules: Table<'a, f32>,
        /// A row for each terminal: its probability under each preterminal.
        emissions: Table<'a, f32>,
        /// A row for each terminal: the logarithms of how much likelier than the average word it is
        /// to start a segment, and to end one.
        edge_scores: Table<'a, f32>,
        words: TerminalMap<'a>,
        /// For unknown words. The first key is empty.
        suffixes: TerminalMap<'a>,
    }
}

impl TerminalMap<'_> {
    /// `entries` must be sorted by key.
    pub fn from_sorted(entries: impl IntoIterator<Item = (impl AsRef<[u8]>, u32)>) -> Self {
        let mut map = Self::default();
        for (key, terminal) in entries {
            map.keys.push(key);
            map.terminals.to_mut().push(terminal);
        }
        map
    }

    fn find_terminal(&self, key: &[u8]) -> Option<u32> {
        self.terminals.get(find_word(&self.keys, key)).copied()
    }

    fn validate(&self, terminal_count: usize) -> Result<()> {
        self.keys.validate()?;
        ensure(
            self.keys.len() == self.terminals.len()
                && self.terminals.iter().all(|&terminal| (terminal as usize) < terminal_count),
            "a terminal of its lexicon is out of range",
        )
    }
}

impl PcfgTables<'_> {
    /// Classifies a token by its normal form. `buffer` is scratch memory.
    pub(super) fn classify_token(&self, form: &str, buffer: &mut Vec<u8>) -> Result<Token> {
        if let Some(token) = Token::classify_punctuation(form) {
            return Ok(token);
        }
        let key = write_key(form, buffer)?;
        let find_suffix = || find_by_suffix(key, |suffix| self.suffixes.find_terminal(suffix));
        Ok(Token::Word(self.words.find_terminal(key).or_else(find_suffix).unwrap_or(0)))
    }

    /// The layout of one grammar's rules. The lengths of the tables must be valid.
    fn compute_layout(&self) -> RuleLayout {
        let nonterminal_count = self.root.len() / self.grammar_count as usize;
        RuleLayout::new(
            nonterminal_count,
            self.rules.len() / (2 * self.root.len()) - nonterminal_count,
        )
    }

    /// Validates the tables, and returns the transposed rules.
    pub fn load(&self) -> Result<Vec<f32>> {
        let grammar_count = self.grammar_count as usize;
        ensure((1..=MAX_GRAMMARS).contains(&grammar_count), "its grammar count is out of range")?;
        let is_valid_count =
            |count: usize| (1..=MAX_NONTERMINALS).contains(&count) && count.is_multiple_of(LANES);
        let nonterminal_count = self.root.len() / grammar_count;
        let symbol_count = self.rules.len() / (2 * self.root.len()).max(1);
        let preterminal_count = symbol_count.saturating_sub(nonterminal_count);
        ensure(
            is_valid_count(nonterminal_count)
                && is_valid_count(preterminal_count)
                && self.root.len() == grammar_count * nonterminal_count
                && self.rules.len() == 2 * self.root.len() * symbol_count
                && !self.emissions.is_empty()
                && self.emissions.len().is_multiple_of(grammar_count * preterminal_count),
            "its rules do not fit its symbols",
        )?;
        let mut probabilities = [&self.root, &self.rules, &self.emissions].into_iter();
        ensure(
            probabilities.all(|table| table.iter().all(|value| PROBABILITY_RANGE.contains(value))),
            "a probability is out of range",
        )?;
        let terminal_count = self.emissions.len() / (grammar_count * preterminal_count);
        ensure(
            self.edge_scores.len() == 2 * terminal_count
                && self.edge_scores.iter().all(|score| score.abs() <= MAX_EDGE_SCORE),
            "its edge scores do not fit its terminals, or are out of range",
        )?;
        self.words.validate(terminal_count)?;
        self.suffixes.validate(terminal_count)?;
        let mut transposed = Vec::new();
        for rules in self.rules.chunks(self.rules.len() / grammar_count) {
            transposed.try_extend(&self.compute_layout().transpose(rules)?)?;
        }
        Ok(transposed)
    }
}

/// A view of the grammars of a model.
#[derive(Clone, Copy)]
pub(crate) struct Ensemble<'a> {
    pub tables: &'a PcfgTables<'a>,
    /// The result of [`PcfgTables::load`].
    pub transposed: &'a [f32],
    pub branches_left: bool,
}

impl<'a> Ensemble<'a> {
    pub fn grammar_count(&self) -> usize {
        self.tables.grammar_count as usize
    }

    /// All grammars have the same numbers of symbols and terminals.
    pub fn get_grammar(&self, index: usize) -> Pcfg<'a> {
        let PcfgTables { root, rules, emissions, .. } = self.tables;
        let tables: [&'a [f32]; 4] = [root, rules, self.transposed, emissions];
        let [root, rules, transposed, emissions] = tables.map(|table| {
            let len = table.len() / self.grammar_count();
            &table[index * len..][..len]
        });
        Pcfg { layout: self.tables.compute_layout(), root, rules, transposed, emissions }
    }

    pub(super) fn get_prior(&self) -> Prior<'a> {
        let (branches_left, edge_scores) = (self.branches_left, &self.tables.edge_scores);
        Prior { branches_left, edge_scores, branching_bonus: PARSING_BRANCHING_BONUS }
    }

    /// The dimension of a span vector: the nonterminals of every grammar, and the preterminals of
    /// the first.
    pub fn span_vector_size(&self) -> usize {
        self.tables.root.len() + self.get_grammar(0).preterminal_count()
    }
}

/// The two blocks of rows in [`PcfgTables::rules`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct RuleLayout {
    pub nonterminals: TensorLayout,
    pub preterminals: TensorLayout,
}

impl RuleLayout {
    pub fn new(nonterminal_count: usize, preterminal_count: usize) -> Self {
        let mut builder = LayoutBuilder::default();
        let [nonterminals, preterminals] = [nonterminal_count, preterminal_count]
            .map(|rows| builder.add_tensor(rows, 2 * nonterminal_count));
        Self { nonterminals, preterminals }
    }

    /// Transposes each block of `rules`.
    pub fn transpose(self, rules: &[f32]) -> Result<Vec<f32>> {
        let mut transposed = Vec::new();
        transposed.try_fill(rules.len(), 0.0)?;
        self.nonterminals.transpose(rules, &mut transposed);
        self.preterminals.transpose(rules, &mut transposed);
        Ok(transposed)
    }
}

/// A view of a PCFG's probabilities, laid out as in [`PcfgTables`].
#[derive(Clone, Copy)]
pub(crate) struct Pcfg<'a> {
    pub layout: RuleLayout,
    pub root: &'a [f32],
    pub rules: &'a [f32],
    pub transposed: &'a [f32],
    pub emissions: &'a [f32],
}

impl Pcfg<'_> {
    pub fn nonterminal_count(&self) -> usize {
        self.layout.nonterminals.rows
    }

    pub fn preterminal_count(&self) -> usize {
        self.layout.preterminals.rows
    }

    pub fn terminal_count(&self) -> usize {
        self.emissions.len() / self.preterminal_count()
    }
}
