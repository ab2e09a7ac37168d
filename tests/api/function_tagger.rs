//! Training the function tag classifier, and parsing with it.

use std::sync::Arc;

use pleach::tree::{HeadRules, Tree};
use pleach::{ErrorKind, Grammar, Options, Parser, train};

use crate::generated::{ANNOTATED, SCORED, create_tagged_trees, for_each_corrupt_copy, trees};

fn create_options() -> Options {
    let mut options = Options::default();
    options.function_tags = true;
    options
}

fn parse_words(parser: &mut Parser, gold: &Tree) -> Tree {
    parser.parse_tokens(&Vec::from_iter(gold.sentence().words())).unwrap().tree().clone()
}

/// Asserts that unseen sentences whose trees are right have the right function tags.
fn assert_tags_are_correct(grammar: &Grammar) {
    let mut parser = Parser::new(grammar, &create_options()).unwrap();
    let mut tagged_count = 0;
    for gold in create_tagged_trees(8, 100) {
        let tree = parse_words(&mut parser, &gold);
        let list_nodes = |tree: &Tree| {
            let nodes = tree.nodes().iter();
            Vec::from_iter(nodes.map(|node| (tree.label(node).to_owned(), node.parent)))
        };
        if list_nodes(&tree) == list_nodes(&gold) {
            assert_eq!(tree.function_tags(), gold.function_tags(), "{tree}");
            tagged_count += tree.function_tags().iter().filter(|tags| !tags.is_empty()).count();
        }
    }
    assert!(tagged_count > 40, "{tagged_count}");
}

#[test]
fn the_gold_trees_train_the_classifier() {
    assert_tags_are_correct(&ANNOTATED);
}

#[test]
fn a_classifier_can_be_added_to_a_markov_grammar() {
    let mut options = train::Options::default();
    options.model = train::Model::Markov;
    let plain = train::train(&trees(0, 200), &options, |_| {}).unwrap();
    assert!(!plain.has_function_tags());
    let tagged_trees = create_tagged_trees(1, 200);
    assert_tags_are_correct(
        &train::add_function_tags(&plain, &tagged_trees, &options, |_| {}).unwrap(),
    );

    let mut conventions = plain.conventions();
    conventions.spoken = true;
    let spoken = plain.with_conventions(conventions).unwrap();
    assert_tags_are_correct(
        &train::add_function_tags(&spoken, &tagged_trees, &options, |_| {}).unwrap(),
    );
}

#[test]
fn tags_change_no_node_and_do_not_depend_on_the_head_rules() {
    let (mut with_rules, mut rules_only) = (create_options(), Options::default());
    with_rules.heads = Some(Arc::new(HeadRules::parse("* left", "test").unwrap()));
    rules_only.heads = with_rules.heads.clone();
    let mut parsers = [create_options(), with_rules, rules_only]
        .map(|options| Parser::new(&ANNOTATED, &options).unwrap());
    for gold in trees(2, 30) {
        let [default, with_rules, rules_only] =
            parsers.each_mut().map(|parser| parse_words(parser, &gold));
        assert_eq!(with_rules.function_tags(), default.function_tags());
        assert_eq!(with_rules.nodes(), rules_only.nodes());
        assert_ne!(with_rules.nodes(), default.nodes());
        assert!(rules_only.function_tags().is_empty());
    }
}

#[test]
fn unusable_requests_name_their_cause() {
    let mut binarised = create_options();
    binarised.binarised = true;
    let without_tags = train::add_function_tags(&SCORED, &trees(0, 3), &Default::default(), |_| {});
    for (result, kind, expected) in [
        (
            Parser::new(&SCORED, &create_options()).map(drop),
            ErrorKind::Unsupported,
            "no function tag classifier",
        ),
        (
            Parser::new(&ANNOTATED, &binarised).map(drop),
            ErrorKind::InvalidArgument,
            "combined with binarised",
        ),
        (without_tags.map(drop), ErrorKind::InvalidInput, "got none in 3 trees"),
    ] {
        let error = result.unwrap_err();
        assert!(error.kind() == kind && error.to_string().contains(expected), "{error}");
    }
}

#[test]
fn a_corrupt_classifier_gives_an_error_or_tags() {
    for_each_corrupt_copy(&ANNOTATED, "function_tags.", |grammar| {
        let mut parser = Parser::new(grammar, &create_options()).unwrap();
        let parse = parser.parse_text("owls hid near the barn").unwrap();
        assert_eq!(parse.tree().function_tags().len(), parse.tree().nodes().len());
    });
}
