//! Compares exact parsing on the sparse chart with the dense chart, on small random grammars.

use std::fmt::Write;
use std::slice;

use super::config::Config;
use super::pipeline::Pipeline;
use super::{Input, Options, Parse, Status};
use crate::chart::sparse::MAX_LENGTH;
use crate::random::Random;
use crate::tree::Tree;
use crate::{Backend, Grammar, rules, train};

/// Asserts that both charts give the same three best scores, and returns how many of `sentences`
/// have a tree.
fn compare_charts(grammar: &Grammar, backends: &[Backend], sentences: &[Vec<String>]) -> usize {
    let parse_all = |backend, is_sparse| {
        let options = Options { exact: true, k_best: 3, backend, ..Options::default() };
        let config = Config::new(grammar, &options).unwrap();
        let mut pipeline = Pipeline::new(&config).unwrap();
        assert!(config.is_dense && pipeline.chart.values.sparse.is_none());
        if is_sparse {
            let chart = pipeline.chart.create_sparse_chart(&config).unwrap();
            pipeline.chart.values.sparse = Some(Box::new(chart));
        }
        Vec::from_iter(sentences.iter().map(|tokens| {
            let (mut input, mut parse) = (Input::default(), Parse::default());
            input.sentence.set_tokens(tokens).unwrap();
            let (inputs, parses) = (slice::from_ref(&input), slice::from_mut(&mut parse));
            pipeline.parse_batch(&config, &[0], inputs, parses).unwrap();
            (parse.status(), Vec::from_iter(parse.alternatives().map(|tree| tree.log_probability)))
        }))
    };
    let expected = parse_all(None, false);
    for &backend in backends {
        let actual = parse_all(Some(backend), true);
        for ((tokens, expected), actual) in sentences.iter().zip(&expected).zip(actual) {
            let is_close = |(a, b): (&f64, &f64)| a == b || (a - b).abs() < 1e-3;
            assert!(
                (actual.0, actual.1.len()) == (expected.0, expected.1.len())
                    && actual.1.iter().zip(&expected.1).all(is_close),
                "{backend:?}, {tokens:?}: expected {expected:?}, got {actual:?}"
            );
        }
    }
    expected.iter().filter(|(status, _)| *status == Status::Parsed).count()
}

/// A PCFG over the words `w0` and up, in which one child of each binary rule is among a few symbols.
fn generate_pcfg(random: &mut Random, word_count: usize, is_left_branching: bool) -> Grammar {
    const SYMBOL_COUNT: usize = 24;
    let mut text = String::new();
    for parent in 0..SYMBOL_COUNT {
        let mut generate_rule = |kind: usize| {
            let (other, word) = (random.below(SYMBOL_COUNT), random.below(word_count));
            let corner = match random.below(2) {
                0 => format!("N{}", random.below(4)),
                _ => format!("T{word}"),
            };
            match kind {
                0 => format!("T{word}"),
                1 if parent % 3 == 0 && other != parent => format!("N{other}"),
                _ if is_left_branching => format!("N{other} {corner}"),
                _ => format!("{corner} N{other}"),
            }
        };
        let mut alternatives =
            Vec::from_iter((parent % 2..3 * word_count.min(4)).map(&mut generate_rule));
        alternatives.sort();
        alternatives.dedup();
        let weights = Vec::from_iter(alternatives.iter().map(|_| 0.1 + random.fraction()));
        let total: f64 = weights.iter().sum();
        for (children, weight) in alternatives.iter().zip(weights) {
            writeln!(text, "N{parent} -> {children} [{}]", weight / total).unwrap();
        }
    }
    for word in 0..word_count {
        writeln!(text, "T{word} -> 'w{word}' [0.9] | 'w{}' [0.1]", (word + 1) % word_count)
            .unwrap();
    }
    rules::compile(text.as_bytes(), "random", drop).unwrap()
}

#[test]
fn rule_based_grammars_get_the_same_scores_in_both_directions() {
    let (mut random, backends) = (Random::new(1), Backend::list_testable());
    for is_left_branching in [false, true] {
        // Every row width, and one sentence that is too long for the sparse chart.
        let lengths = (1..=8).chain([16, 17, 33, 49, MAX_LENGTH, MAX_LENGTH + 1]);
        let sentences =
            Vec::from_iter(lengths.map(|length| {
                Vec::from_iter((0..length).map(|_| format!("w{}", random.below(4))))
            }));
        let grammar = generate_pcfg(&mut random, 4, is_left_branching);
        let tree_count = compare_charts(&grammar, &backends, &sentences);
        assert!(tree_count >= 10, "{tree_count} sentences have a tree");
    }
}

#[test]
fn preterminals_may_share_a_filter_bit() {
    let mut text = String::from("S -> T69 [0.3]");
    (0..70).for_each(|tag| write!(text, " | T{tag} X{tag} [0.01]").unwrap());
    for tag in 0..70 {
        write!(text, "\nX{tag} -> T{} S [1]\nT{tag} -> 'w{tag}' [1]", (tag + 1) % 70).unwrap();
    }
    let grammar = rules::compile(text.as_bytes(), "tags", drop).unwrap();
    let sentences = Vec::from_iter((0..70).flat_map(|tag| {
        [1, 64].map(|step| [tag, (tag + step) % 70, 69].map(|word| format!("w{word}")).to_vec())
    }));
    assert_eq!(compare_charts(&grammar, &Backend::list_testable(), &sentences), 70);
}

#[test]
fn markov_grammars_get_the_same_scores_with_brackets_and_unknown_words() {
    let trees = [
        "(ROOT (S (NP (N owls) (L -LRB-) (N birds)) (R -RRB-) (VP (V hunt))))",
        "(ROOT (S (NP (N owls) (PRN (L -LRB-) (N birds) (R -RRB-))) (VP (V hunt))))",
        "(ROOT (S (NP (NP (N birds)) (X (L -LRB-)) (NP (N owls)) (R -RRB-)) (VP (V hunt) (NP (N mice)))))",
        "(ROOT (S (NP (N mice) (N hunt) (N owls)) (VP (V owls) (S (NP (N owls)) (VP (V hunt))))))",
    ];
    let trees =
        Vec::from_iter(trees.repeat(20).into_iter().map(|tree| Tree::from_penn(tree).unwrap()));
    let mut random = Random::new(2);
    let subjects =
        ["owls", "owls ( birds )", "birds ( owls )", "voles ( mice hunt owls )", "owls ("];
    let verb_phrases = ["hunt", "hunt mice", "owls owls ( birds ) hunt", ") hunt"];
    let sentences = Vec::from_iter((0..30).map(|_| {
        let parts = [
            subjects[random.below(subjects.len())],
            verb_phrases[random.below(verb_phrases.len())],
        ];
        Vec::from_iter(parts.join(" ").split(' ').map(String::from))
    }));
    for pair_brackets in [false, true] {
        let options =
            train::Options { model: train::Model::Markov, pair_brackets, ..Default::default() };
        let grammar = train::train(&trees, &options, drop).unwrap();
        let tree_count = compare_charts(&grammar, &Backend::list_testable(), &sentences);
        assert!(tree_count >= 10, "{tree_count} sentences have a tree");
    }
}
