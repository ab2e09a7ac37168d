//! Which nodes each span may hold.

use super::Mask;
use super::brackets::{Bracket, BracketPairs};
use crate::Result;
use crate::grammar::binarized::{BinarizedGrammar, NONE};
use crate::grammar::tables::ROOT;
use crate::memory::Grow;

/// The kind of a span constraint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum ConstraintKind {
    Forbidden,
    Required,
    /// The label is the span's highest, apart from the root's.
    Top,
}

/// A span that must, or must not, be a phrase.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct SpanRule {
    pub start: u32,
    pub end: u32,
    /// None for any phrase.
    pub label: Option<u32>,
    pub kind: ConstraintKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Cell {
    Open,
    Constrained,
    /// It crosses a required span, so not even a intermediate symbol may cover it.
    Crossing,
}

/// Whether `symbol` is a phrase over a span of `length` tokens. Over one token, an upper symbol is
/// not if it stands for one of the token's tags, which `is_tag` recognizes.
#[inline]
pub(super) fn is_phrase(
    grammar: &BinarizedGrammar,
    symbol: u32,
    length: usize,
    is_tag: impl FnOnce(u32) -> bool,
) -> bool {
    match (grammar.is_upper(symbol), length) {
        (true, 1) => !is_tag(grammar.lower_of(symbol)),
        (false, 1) => false,
        _ => grammar.label(grammar.lower_of(symbol)) != NONE,
    }
}

/// A sentence's span rules, and its pairs of brackets, in the form that the passes query.
#[derive(Default)]
pub(crate) struct ConstraintTable {
    /// Sorted.
    rules: Vec<SpanRule>,
    /// By `end * stride + start`; empty without rules.
    cells: Vec<Cell>,
    stride: usize,
    brackets: BracketPairs,
    /// The symbol that trees derive from, in place of the grammar's start symbol.
    pub root: Option<u32>,
}

impl ConstraintTable {
    /// Allocates for the brackets of a sentence of `length` tokens.
    pub fn reserve(&mut self, length: usize) -> Result<()> {
        self.brackets.reserve(length)
    }

    /// Takes the rules, all within a sentence of `words` words.
    pub fn set(&mut self, words: usize, rules: impl Iterator<Item = SpanRule>) -> Result<()> {
        self.rules.clear();
        self.cells.clear();
        self.brackets.clear();
        self.root = None;
        for rule in rules {
            self.rules.try_push(rule)?;
        }
        if self.rules.is_empty() {
            return Ok(());
        }
        self.rules.sort_unstable();
        self.rules.dedup();
        self.stride = words;
        self.cells.try_fill((words + 1) * words, Cell::Open)?;
        for rule in &self.rules {
            self.cells[rule.end as usize * words + rule.start as usize] = Cell::Constrained;
        }
        for rule in self.rules.iter().filter(|rule| rule.kind == ConstraintKind::Required) {
            let (start, end) = (rule.start as usize, rule.end as usize);
            for inner in start + 1..end {
                self.cells[inner * words..][..start].fill(Cell::Crossing);
                (end + 1..=words)
                    .for_each(|after| self.cells[after * words + inner] = Cell::Crossing);
            }
        }
        Ok(())
    }

    /// After [`Self::set`], forbids phrases that split a pair of brackets among `tokens`. A pair
    /// that a required span splits is exempt.
    pub fn set_brackets(
        &mut self,
        tokens: impl Iterator<Item = Option<Bracket>> + Clone,
    ) -> Result<()> {
        self.brackets.set(tokens)?;
        // A preterminal meets the requirement of any node over one token.
        let needs_phrase = |rule: &&SpanRule| {
            rule.kind == ConstraintKind::Required
                && (rule.end - rule.start > 1 || rule.label.is_some())
        };
        for rule in self.rules.iter().filter(needs_phrase) {
            self.brackets.remove_split_by(rule.start, rule.end);
        }
        Ok(())
    }

    /// Lets phrases split pairs of brackets. False if there was no pair.
    pub fn clear_brackets(&mut self) -> bool {
        let had_pairs = self.has_brackets();
        self.brackets.clear();
        had_pairs
    }

    #[inline(always)]
    pub fn has_brackets(&self) -> bool {
        !self.brackets.is_empty()
    }

    /// Whether the span holds exactly one bracket of a pair, so that it may have a preterminal or
    /// an intermediate symbol, but no phrase.
    #[inline(always)]
    pub fn splits_brackets(&self, start: u32, end: u32) -> bool {
        self.brackets.is_split_by(start, end)
    }

    /// Removes the items of phrases that split a pair of brackets.
    pub fn remove_bracket_splits(&self, grammar: &BinarizedGrammar, mask: &mut Mask) {
        if !self.has_brackets() {
            return;
        }
        // The lower items of a span follow its upper ones.
        mask.retain(|item, following| {
            let is_listed = |symbol| {
                let same_span = following.iter().take_while(|other| other.start == item.start);
                same_span.map(|other| other.symbol).any(|other| other == symbol)
            };
            !self.splits_brackets(item.start, item.end)
                || !is_phrase(grammar, item.symbol, (item.end - item.start) as usize, is_listed)
        });
    }

    /// The span rules, sorted.
    pub fn rules(&self) -> &[SpanRule] {
        &self.rules
    }

    /// The symbol that trees derive from.
    #[inline(always)]
    pub fn start(&self, grammar: &BinarizedGrammar) -> u32 {
        self.root.unwrap_or(grammar.start)
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.cells.is_empty()
    }

    #[inline(always)]
    fn cell(&self, start: u32, end: u32) -> Cell {
        *self.cells.get(end as usize * self.stride + start as usize).unwrap_or(&Cell::Open)
    }

    /// Whether anything may stand over the span.
    #[inline(always)]
    pub fn is_open(&self, start: u32, end: u32) -> bool {
        self.cell(start, end) == Cell::Open
    }

    /// Whether nothing may stand over the span.
    pub fn is_crossing(&self, start: u32, end: u32) -> bool {
        self.cell(start, end) == Cell::Crossing
    }

    /// Whether a symbol may be a child of a binary rule, or the root. An upper symbol always may:
    /// its rules are checked instead.
    #[inline(always)]
    pub fn allows_child(
        &self,
        grammar: &BinarizedGrammar,
        symbol: u32,
        start: u32,
        end: u32,
    ) -> bool {
        self.is_open(start, end)
            || grammar.is_upper(symbol)
            || self.allows(&[], grammar.label(symbol), start, end)
    }

    /// Whether the unary rule `rule` may stand over the lower symbol `child`.
    #[inline(always)]
    pub fn allows_unary(
        &self,
        grammar: &BinarizedGrammar,
        rule: u32,
        child: u32,
        start: u32,
        end: u32,
    ) -> bool {
        self.is_open(start, end)
            || self.allows(grammar.chain(rule), grammar.label(child), start, end)
    }

    /// Whether the span's nodes may be exactly `above`, and then `own` if that is a label.
    fn allows(&self, above: &[u32], own: u32, start: u32, end: u32) -> bool {
        if self.is_crossing(start, end) {
            return false;
        }
        let is_tag = end - start == 1;
        let has_phrase =
            above.iter().any(|&label| label != ROOT) || !(is_tag || own == NONE || own == ROOT);
        let first = self.rules.partition_point(|rule| (rule.start, rule.end) < (start, end));
        let mut rules =
            self.rules[first..].iter().take_while(|rule| (rule.start, rule.end) == (start, end));
        rules.all(|rule| match (rule.kind, rule.label) {
            (ConstraintKind::Top, label) => {
                above.iter().chain([&own]).copied().find(|&top| top != ROOT) == label
            }
            (kind, Some(label)) => {
                (kind == ConstraintKind::Required) == (own == label || above.contains(&label))
            }
            (ConstraintKind::Required, None) => has_phrase || is_tag || own == ROOT,
            (ConstraintKind::Forbidden, None) => !has_phrase,
        })
    }
}
