//! Checks of the scorer's gradient.

use super::examples::Vocabulary;
use super::model::Model;
use super::shard::{DropoutConfig, Shard};
use super::*;
use crate::Backend;
use crate::dependencies::train::{ClassTable, Target};
use crate::nn::matrix::add_assign;
use crate::nn::parameters::TensorLayout;
use crate::random::Random;
use crate::span_scorer::layout::Layout;
use crate::train::corpus::Corpus;
use crate::tree::Tree;

const TREES: [&str; 4] = [
    "(ROOT (S (NP (DT the) (JJ old) (NN owl)) (VP (VBD caught) (NP (DT the) (NN mouse))) (. .)))",
    "(ROOT (S (NP (NNS owls)) (VP (VBP hunt) (NP (NNS mice))) (. .)))",
    "(ROOT (S (VP (VB hunt) (NP (DT the) (NN owl)))))",
    "(ROOT (NP (NNS owls)))",
];

#[test]
fn the_gradient_matches_finite_differences() {
    let trees = TREES.map(|text| Tree::from_penn(text).unwrap());
    let corpus = Corpus::new(&trees, None, Default::default()).unwrap();
    let mut store = ExampleStore::default();
    // The first tree also has dependencies, and one example has nothing else.
    let names = [["root", "det", "nsubj"], ["NOUN", "VERB", "DET"]].map(|names| names.into_iter());
    let [relations, tags] = names;
    store.dependency_classes = ClassTable::from_names(relations, tags).unwrap();
    let create_targets = |heads: &[u16]| {
        let create =
            |(&head, index): (&u16, u16)| Target { head, relation: index % 3, tag: head % 3 };
        Vec::from_iter(heads.iter().zip(0..).map(create))
    };
    store.add(&corpus.trees[0], &create_targets(&[3, 3, 4, 0, 6, 4, 4]), Origin::Gold).unwrap();
    corpus.trees[1..3].iter().for_each(|nodes| store.add(nodes, &[], Origin::Gold).unwrap());
    store.add_dependencies(&[2, 0], &create_targets(&[2, 0])).unwrap();
    store.add(&corpus.trees[3], &[], Origin::Gold).unwrap();
    let dropout = DropoutConfig { input: 3, output: 2, word: 0.5, any: 0.05 };
    for backend in Backend::list_testable() {
        let vocabulary = Vocabulary::new(&store, &corpus.words, usize::MAX, &[]);
        let examples: Vec<_> =
            (0..store.origins.len()).map(|index| vocabulary.build_example(&store, index)).collect();
        let examples: Vec<_> = examples.iter().collect();
        let mut model = Model::new(
            Hyperparameters::SMALL.shape,
            None,
            vocabulary,
            backend,
            &mut Random::new(1),
        )
        .unwrap();
        let compute_gradient = |model: &Model| {
            let mut shard = Shard::default();
            shard.learn(model, &examples, dropout, Random::new(2)).unwrap();
            shard
        };
        let shard = compute_gradient(&model);

        // Each tensor is moved along its own gradient, by a small step either way.
        let Layout { fenceposts, lengths, span_score, heads, lstms, .. } = model.layout;
        let dependency_head = model.layout.dependency_head.unwrap();
        let vectors = [
            dependency_head.root,
            dependency_head.distance_bias,
            dependency_head.projection.bias,
            dependency_head.relation_classifier.bias,
            dependency_head.tag_classifier.bias,
            fenceposts.bias,
            lengths,
            span_score,
            heads[0].bias,
            heads[1].bias,
            lstms[0][1].input.bias,
        ];
        for range in
            model.list_weight_matrices().into_iter().chain(vectors).map(TensorLayout::range)
        {
            assert_matches_finite_difference(&shard.gradient[range.clone()], |change| {
                add_assign(&mut model.dense[range.clone()], change);
                compute_gradient(&model).loss
            });
        }
        let size = model.layout.embedding;
        let mut gradient = vec![0.0; model.embeddings.len()];
        shard.add_to_embeddings(&mut gradient, size);
        assert_matches_finite_difference(&gradient, |change| {
            add_assign(&mut model.embeddings, change);
            compute_gradient(&model).loss
        });
    }
}

/// `add_to_weights` adds to the weights and returns the loss.
fn assert_matches_finite_difference(
    gradient: &[f32],
    mut add_to_weights: impl FnMut(&[f32]) -> f64,
) {
    let norm = gradient.iter().map(|value| value * value).sum::<f32>().sqrt();
    let mut step_by = |step: f32| {
        add_to_weights(&gradient.iter().map(|value| value * step / norm).collect::<Vec<_>>())
    };
    let derivative = (step_by(0.005) - step_by(-0.01)) / 0.01;
    step_by(0.005);
    assert!(
        norm > 0.01 && (derivative / f64::from(norm) - 1.0).abs() < 0.05,
        "{derivative} against {norm}"
    );
}
