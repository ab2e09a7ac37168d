//! Small random grammars, treebanks and sentences for the property tests.

use std::collections::BTreeMap;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::reference::{Item, Pcfg, Rule};

pub const WORDS: &[&str] = &["a", "b", "c"];
const SYMBOLS: usize = 4;

pub type Words = Vec<&'static str>;

/// The same cases on every run.
pub fn config(cases: u32) -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(1);
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}

/// Grammars with long rules, words among symbols, and unary cycles. Each symbol has a word, and its
/// rules sum to 1.
fn pcfg() -> impl Strategy<Value = Pcfg> {
    let word = || select(WORDS).prop_map(|word| Item::Word(word.to_owned()));
    let item = prop_oneof![4 => (0..SYMBOLS).prop_map(Item::Symbol), 1 => word()];
    let children =
        prop_oneof![2 => vec(item.clone(), 1), 3 => vec(item.clone(), 2), 1 => vec(item, 3..=4)];
    let expansions = (vec((vec(word(), 1), 1..20_u32), 1..=3), vec((children, 1..20_u32), 1..=5));
    vec(expansions, SYMBOLS).prop_map(|symbols| {
        let mut rules = Vec::new();
        for (parent, (words, others)) in symbols.into_iter().enumerate() {
            let distinct: BTreeMap<_, _> = words.into_iter().chain(others).collect();
            let total = f64::from(distinct.values().sum::<u32>());
            rules.extend(distinct.into_iter().map(|(children, count)| Rule {
                parent,
                children,
                probability: f64::from(count) / total,
            }));
        }
        Pcfg { names: (0..SYMBOLS).map(|symbol| format!("N{symbol}")).collect(), rules }
    })
}

/// Enough sentences to fill more than one batch, at times.
pub fn sentences(longest: usize) -> impl Strategy<Value = Vec<Words>> {
    vec(vec(select(WORDS), 1..=longest), 1..=20)
}

pub fn pcfg_and_sentences(longest: usize) -> impl Strategy<Value = (Pcfg, Vec<Words>)> {
    (pcfg(), sentences(longest))
}

/// Trees in Penn format over the words of [`sentences`]. `B` is both a tag and a phrase, and `@A` is
/// spelled like a generated symbol.
pub fn treebank() -> impl Strategy<Value = Vec<String>> {
    let tag = (select(&["T", "U", "B"][..]), select(WORDS))
        .prop_map(|(tag, word)| format!("({tag} {word})"));
    let tree = tag.prop_recursive(3, 12, 3, |child| {
        (select(&["A", "B", "@A"][..]), vec(child, 1..=4))
            .prop_map(|(label, children)| format!("({label} {})", children.join(" ")))
    });
    vec(tree.prop_map(|tree| format!("(ROOT {tree})")), 1..=12)
}
