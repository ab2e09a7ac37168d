//! Compares the chart with an enumeration of all trees, and the gradient with finite differences.

use std::ops::Range;

use super::chart::Chart;
use super::counts::{Counter, Example};
use super::network::{Network, RuleValues};
use super::sentence::{Prior, Token, WordSequence};
use super::tables::{Pcfg, RuleLayout};
use crate::Backend;
use crate::arrays::Matrix;
use crate::random::Random;

const TERMINAL_COUNT: usize = 7;
const LOG_FREQUENCIES: [f32; TERMINAL_COUNT] = [0.0, 1.0, 2.0, 0.5, 0.0, 3.0, 1.0];

fn create_prior(branches_left: bool) -> Prior<'static> {
    Prior { branches_left, branching_bonus: 1.0, edge_scores: &[-0.5; 2 * TERMINAL_COUNT] }
}

fn generate_vectors() -> Matrix {
    let mut random = Random::new(1);
    Matrix::new((0..TERMINAL_COUNT * 5).map(|_| random.normal()).collect(), 5).unwrap()
}

/// A network, with random weights whose distributions are far from uniform.
fn create_network(backend: Backend, vectors: &Matrix) -> (Network<'_>, Vec<f32>) {
    let network = Network::new(backend, RuleLayout::new(16, 32), vectors, &LOG_FREQUENCIES);
    let mut random = Random::new(2);
    let mut weights = network.initialize_weights(&mut random).unwrap();
    weights.iter_mut().for_each(|weight| *weight += 0.1 * random.normal());
    (network, weights)
}

/// A tree's spans of two or more words, and its inside score for each symbol.
type ScoredTree = (Vec<Range<usize>>, Vec<f64>);

fn enumerate_trees(pcfg: &Pcfg, terminals: &[u32], span: Range<usize>) -> Vec<ScoredTree> {
    let (size, leaf_size) = (pcfg.nonterminal_count(), pcfg.preterminal_count());
    if span.len() == 1 {
        let emissions = &pcfg.emissions[terminals[span.start] as usize * leaf_size..][..leaf_size];
        let scores = vec![0.0; size].into_iter().chain(emissions.iter().map(|&p| f64::from(p)));
        return vec![(Vec::new(), scores.collect())];
    }
    let sum_children = |scores: &[f64], column: usize| -> f64 {
        let rules = pcfg.rules[column..].iter().step_by(2 * size);
        scores.iter().zip(rules).map(|(score, &rule)| score * f64::from(rule)).sum()
    };
    let mut trees = Vec::new();
    for middle in span.start + 1..span.end {
        for (left_spans, left) in enumerate_trees(pcfg, terminals, span.start..middle) {
            for (right_spans, right) in enumerate_trees(pcfg, terminals, middle..span.end) {
                let scores = (0..size).map(|parent| {
                    sum_children(&left, parent) * sum_children(&right, size + parent)
                });
                let spans = [std::slice::from_ref(&span), &left_spans, &right_spans].concat();
                trees.push((spans, scores.collect()));
            }
        }
    }
    trees
}

#[test]
fn the_partition_function_and_marginals_equal_sums_over_all_trees() {
    let (vectors, terminals) = (generate_vectors(), [3, 0, 6, 6, 1, 5]);
    // The span 2..5 has a weight but no split.
    let get_weight = |span: Range<usize>| match (span.start, span.end) {
        (2, 4) | (3, 5) => 0.0,
        (start, end) => 0.3 + ((3 * start + end) % 5) as f32,
    };
    for backend in Backend::list_testable() {
        let (network, weights) = create_network(backend, &vectors);
        let activations = network.run_forward(&weights).unwrap();
        let (pcfg, mut chart) = (activations.to_pcfg(), Chart::default());
        let trees = enumerate_trees(&pcfg, &terminals, 0..6).into_iter().map(|(spans, scores)| {
            let weight: f32 = spans.iter().cloned().map(get_weight).product();
            let products = scores.iter().zip(pcfg.root).map(|(score, &p)| score * f64::from(p));
            (spans, f64::from(weight) * products.sum::<f64>())
        });
        let trees = Vec::from_iter(trees);
        let total: f64 = trees.iter().map(|(_, score)| score).sum();
        let log_total = chart.run_inside(&pcfg, backend, &terminals, get_weight).unwrap();
        assert!(trees.len() == 42 && (log_total - total.ln()).abs() < 1e-4, "{backend:?}");

        chart.run_backward(&pcfg, backend).unwrap();
        for span in (1..=6).flat_map(|end| (0..end).map(move |start| start..end)) {
            let containing =
                trees.iter().filter(|(spans, _)| span.len() == 1 || spans.contains(&span));
            let expected = (containing.map(|(_, score)| score).sum::<f64>() / total) as f32;
            let posterior: f32 = chart.iterate_posteriors(&pcfg, &span).sum();
            assert!((posterior - expected).abs() < 1e-4, "{span:?}: {posterior}, {expected}");
            assert!(span.len() == 1 || (chart.get_marginal(&span) - expected).abs() < 1e-4);
        }
    }
}

#[test]
fn a_sentence_of_the_maximum_length_does_not_underflow() {
    let (vectors, backend) = (generate_vectors(), Backend::Portable);
    let (network, mut weights) = create_network(backend, &vectors);
    // Most probabilities are then at their minimum.
    weights.iter_mut().for_each(|weight| *weight *= 5.0);
    let activations = network.run_forward(&weights).unwrap();
    let (pcfg, mut chart) = (activations.to_pcfg(), Chart::default());
    let terminals = Vec::from_iter((0..100).map(|index| index * index % TERMINAL_COUNT as u32));
    let log_total = chart.run_inside(&pcfg, backend, &terminals, |_| 1e-3).unwrap();
    assert!(log_total.is_finite() && log_total < -500.0, "{log_total}");
    chart.run_backward(&pcfg, backend).unwrap();
    let spans = (2..=100).flat_map(|end| (0..end - 1).map(move |start| start..end));
    let span_count: f32 = spans.map(|span| chart.get_marginal(&span)).sum();
    assert!((span_count - 99.0).abs() < 0.05, "{span_count}");
}

#[test]
fn the_gradient_of_every_tensor_equals_finite_differences() {
    let (vectors, backend) = (generate_vectors(), Backend::detect().unwrap());
    let (network, weights) = create_network(backend, &vectors);
    let mut tokens = Vec::from_iter((0..TERMINAL_COUNT as u32).map(Token::Word));
    tokens.extend(Token::classify_punctuation(","));
    let word_ids = &[0, 1, 7, 2, 3, 1, 4, 5, 6];
    let examples = [
        Example { tokens: 0..6, word_count: 5, votes: vec![[2, 4], [2, 4], [3, 5]] },
        Example { tokens: 6..9, word_count: 3, votes: vec![[0, 2]] },
    ];
    let counter = Counter {
        backend,
        word_ids,
        tokens: &tokens,
        prior: create_prior(false),
        teacher_count: 2,
    };
    let compute_loss = |weights: &[f32], gradient: Option<&mut [f32]>| {
        let (activations, mut counts) =
            (network.run_forward(weights).unwrap(), RuleValues::default());
        let log_likelihood = counter.count_batch(
            &activations.to_pcfg(),
            &examples.each_ref(),
            &mut Vec::new(),
            &mut counts,
        );
        if let Some(gradient) = gradient {
            network.run_backward(weights, &activations, &mut counts, gradient).unwrap();
        }
        -log_likelihood.unwrap()
    };
    let (mut gradient, mut random) = (vec![0.0; weights.len()], Random::new(3));
    compute_loss(&weights, Some(&mut gradient));
    for tensor in &network.tensors {
        let own = &gradient[tensor.range()];
        let norm = own.iter().map(|value| value * value).sum::<f32>().sqrt();
        assert!(norm > 0.01, "{tensor:?}: {norm}");
        // The first direction is the gradient's own. The others have random signs.
        for trial in 0..6 {
            let mut get_sign = || if trial > 0 && random.below(2) == 0 { -1.0 } else { 1.0 };
            let direction = Vec::from_iter(own.iter().map(|value| get_sign() * value / norm));
            let [above, below] = [2e-3, -2e-3].map(|step| {
                let mut moved = weights.clone();
                let pairs = moved[tensor.range()].iter_mut().zip(&direction);
                pairs.for_each(|(weight, component)| *weight += step * component);
                compute_loss(&moved, None)
            });
            let expected: f32 = own.iter().zip(&direction).map(|(a, b)| a * b).sum();
            let actual = ((above - below) / 4e-3) as f32;
            assert!((actual - expected).abs() < 0.01 * norm, "{tensor:?}: {actual}, {expected}");
        }
    }
}

fn create_sequence<'a>(forms: impl IntoIterator<Item = &'a str>) -> WordSequence {
    let classify = |form| Token::classify_punctuation(form).unwrap_or(Token::Word(0));
    let mut sequence = WordSequence::default();
    sequence.set_tokens(&Vec::from_iter(forms.into_iter().map(classify))).unwrap();
    sequence
}

#[test]
fn spans_do_not_cross_brackets_or_hyphenated_words() {
    let sequence = create_sequence("the ice - cold water ( see below ) froze .".split(' '));
    assert_eq!(sequence.get_token_span(&(1..4)), 1..5);
    assert_eq!([4..6, 3..6].map(|span| sequence.get_token_span(&span)), [6..8, 4..9]);
    assert_eq!(sequence.get_word_span(&(5..9)), 4..6);
    let get_weight = |span| sequence.compute_weight(&span, create_prior(false));
    for span in [0..2, 2..4, 3..5, 5..7] {
        assert_eq!(get_weight(span.clone()), 0.0, "{span:?}");
    }
    assert!(get_weight(1..3) > 0.0 && get_weight(4..6) > 0.0 && get_weight(0..6) > 0.0);
    assert!(get_weight(1..4) > get_weight(0..3));
    assert!(
        sequence.compute_weight(&(1..4), create_prior(true))
            < sequence.compute_weight(&(0..3), create_prior(true))
    );
}

#[test]
fn any_punctuation_allows_a_tree() {
    let forms = ["a", "a", "a", "-", ",", "(", ")", "\"", "[", "]"];
    let (vectors, mut random, mut chart) = (generate_vectors(), Random::new(4), Chart::default());
    let (network, weights) = create_network(Backend::Portable, &vectors);
    let activations = network.run_forward(&weights).unwrap();
    for _ in 0..2000 {
        let sentence = [(); 14].map(|()| forms[random.below(forms.len())]);
        let (sequence, branches_left) = (create_sequence(sentence), random.below(2) == 0);
        if sequence.terminals.len() >= 2 {
            let get_weight = |span| sequence.compute_weight(&span, create_prior(branches_left));
            let total = chart.run_inside(
                &activations.to_pcfg(),
                Backend::Portable,
                &sequence.terminals,
                get_weight,
            );
            assert!(total.unwrap().is_finite(), "{sentence:?}");
        }
    }
}
