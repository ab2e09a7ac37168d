//! Charts, and the passes and decoders over them.
//!
//! The [`dense`] chart holds every symbol over every span. Its outside pass leaves a [`Mask`] of
//! the items worth keeping, and the [`forest`] joins those items by edges for the finer grammars.
//! The [`sparse`] chart replaces the dense one for exact parsing with a large grammar.

mod brackets;
mod constraints;
pub(crate) mod count;
pub(crate) mod dense;
pub(crate) mod forest;
pub(crate) mod graph;
mod mask;
mod posteriors;
pub(crate) mod ranking;
mod rule_index;
pub(crate) mod sampler;
pub(crate) mod spans;
pub(crate) mod sparse;
mod stop;
pub(crate) mod tree_scorer;
mod weights;

pub(crate) use brackets::Bracket;
pub(crate) use constraints::{ConstraintKind, ConstraintTable, SpanRule};
pub(crate) use mask::{Item, Mask};
pub(crate) use posteriors::Posteriors;
pub use posteriors::SpanPosterior;
pub(crate) use rule_index::RulesByLeftChild;
pub use stop::Cancel;
pub(crate) use stop::Stop;

use crate::grammar::binarized::{BinarizedGrammar, NONE};

/// One node of a derivation. A derivation lists them in pre-order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Step {
    pub symbol: u32,
    /// None where the symbol is over a word.
    pub rule: u32,
    pub start: u32,
    pub end: u32,
}

impl Step {
    /// The labels of the nodes that the step adds over its span, from the top down.
    #[inline]
    pub fn iterate_labels<'a>(
        &self,
        grammar: &'a BinarizedGrammar,
    ) -> impl Iterator<Item = u32> + use<'a> {
        let chain = if grammar.is_upper(self.symbol) { grammar.chain(self.rule) } else { &[] };
        let own = (!grammar.is_upper(self.symbol)).then(|| grammar.label(self.symbol));
        chain.iter().copied().chain(own).filter(|&label| label != NONE)
    }
}

/// The natural logarithm of `value * 2^exponent`.
fn log_scaled(value: f32, exponent: f64) -> f64 {
    f64::from(value).ln() + exponent * std::f64::consts::LN_2
}
