//! Training the dependency head, and parsing with it.

use std::time::Duration;

use pleach::train::{self, Trainer, TrainingData};
use pleach::tree::{ConlluSentence, Tree, read_conllu};
use pleach::{ErrorKind, Grammar, Input, Options, Parse, Parser, Status};
use proptest::prelude::*;

use crate::allocator::{run_with_memory_limits, with_budget};
use crate::generated::{
    ANNOTATED, SCORED, create_conllu, for_each_corrupt_copy, train_annotated, trees,
};

fn create_parser(grammar: &Grammar, configure: impl FnOnce(&mut Options)) -> Parser {
    let mut options = Options::default();
    (options.dependencies, options.function_tags) = (true, grammar.has_function_tags());
    configure(&mut options);
    Parser::new(grammar, &options).unwrap()
}

fn create_inputs(sentences: &[ConlluSentence]) -> Vec<Input> {
    let mut inputs = vec![Input::default(); sentences.len()];
    for (sentence, input) in sentences.iter().zip(&mut inputs) {
        sentence.copy_words_to(&mut input.sentence).unwrap();
    }
    inputs
}

/// Also checks that every tree of every result has a dependency tree.
fn parse_all(parser: &mut Parser, inputs: &[Input]) -> Vec<Parse> {
    let mut parses = vec![Parse::default(); inputs.len()];
    parser.parse_batch(inputs, &mut parses).unwrap();
    for parse in &parses {
        assert_has_dependency_tree(parse.tree());
        for other in parse.alternatives().chain(parse.samples()) {
            assert_eq!(other.tree.dependencies(), parse.tree().dependencies());
        }
    }
    parses
}

fn assert_has_dependency_tree(tree: &Tree) {
    let (tokens, token_count) = (tree.iter_dependencies(), tree.sentence().len());
    assert_eq!(tokens.len(), token_count);
    let roots = tree.dependencies().iter().filter(|token| token.head_index().is_none());
    assert_eq!(roots.count(), token_count.min(1), "{:?}", tree.dependencies());
    for token in tokens {
        assert_eq!(token.head().is_none(), token.relation() == "root", "{token:?}");
        let ancestors = std::iter::successors(Some(token), |token| token.head());
        assert!(ancestors.take(token_count + 1).count() <= token_count, "{token:?} is in a cycle");
    }
}

/// Asserts minimum percentages of correct labelled arcs and UPOS tags on unseen sentences. The
/// generated grammar is ambiguous, so no parser gets all attachments.
#[track_caller]
fn assert_accuracy(grammar: &Grammar, relation_prefix: &str) {
    let gold = create_conllu(9, 100, relation_prefix);
    let parses = parse_all(&mut create_parser(grammar, |_| {}), &create_inputs(&gold));
    let (mut token_count, mut correct_arcs, mut correct_tags) = (0, 0, 0);
    for (sentence, parse) in gold.iter().zip(&parses) {
        for (row, token) in sentence.words().zip(parse.tree().iter_dependencies()) {
            let head = token.head().map_or(0, |head| head.index() + 1);
            token_count += 1;
            correct_arcs += usize::from((row.head, row.deprel) == (Some(head), token.relation()));
            correct_tags += usize::from(row.upos == token.upos());
        }
    }
    let [las, upos] = [correct_arcs, correct_tags].map(|count| 100 * count / token_count);
    assert!(las >= 80 && upos >= 95, "LAS {las}, UPOS {upos}");
}

fn fine_tune(conllu: &[ConlluSentence], epochs: usize) -> Grammar {
    let mut options = train::Options::default();
    (options.cycles, options.epochs) = (Some(0), Some(epochs));
    let gold = trees(2, 60);
    let mut data = TrainingData::new(&gold);
    (data.init, data.conllu) = (Some(&*ANNOTATED), conllu);
    Trainer::new(data, &options).unwrap().train(|_| {}).unwrap()
}

#[test]
fn joint_training_learns_dependencies_on_any_number_of_threads() {
    assert_accuracy(&ANNOTATED, "");
    assert!(train_annotated(2, 1).as_bytes() == train_annotated(2, 3).as_bytes());
}

#[test]
fn silver_sentences_teach_dependencies_to_their_augmented_copies() {
    let mut options = train::Options::default();
    (options.cycles, options.epochs) = (Some(1), Some(50));
    (options.size, options.augment) = (Some(train::Size::Small), true);
    let mut trainer = Trainer::new(TrainingData::new(&trees(0, 5)), &options).unwrap();
    let (silver, conllu) = (trees(1, 200), create_conllu(1, 200, ""));
    let punctuated = Tree::from_penn("(S (`` ``) (N Bats) (, ,) (V fly) (. !))").unwrap();
    let rows = [
        ("``", 4, "punct"),
        ("Bats", 3, "nsubj"),
        (",", 4, "punct"),
        ("fly", 0, "root"),
        ("!", 4, "punct"),
    ];
    let format_row = |((word, head, relation), id)| {
        format!("{id}\t{word}\t_\tX\t_\t_\t{head}\t{relation}\t_\t_\n")
    };
    let text: String = rows.into_iter().zip(1..).map(format_row).collect();
    let sentence = read_conllu(text.as_bytes(), "test").unwrap().remove(0);
    for (tree, own_sentence) in silver.iter().zip(&conllu) {
        trainer.add_silver_pair(tree, own_sentence).unwrap();
        trainer.add_silver_pair(&punctuated, &sentence).unwrap();
    }
    let error =
        trainer.add_silver_pair(&Tree::from_penn("(S (N owls))").unwrap(), &sentence).unwrap_err();
    assert_eq!(error.to_string(), "silver tree 401: its CoNLL-U sentence must have 1 words, got 5");
    let grammar = trainer.train(|_| {}).unwrap();
    assert_accuracy(&grammar, "");
    let parse = create_parser(&grammar, |_| {}).parse_text("bats fly").unwrap();
    assert!(parse.tree().iter_dependencies().map(|token| token.relation()).eq(["nsubj", "root"]));
}

#[test]
fn fine_tuning_keeps_dependencies_and_function_tags() {
    let tuned = fine_tune(&[], 30);
    assert_accuracy(&tuned, "");
    let parse = create_parser(&tuned, |_| {}).parse_text("owls hid").unwrap();
    assert!(parse.tree().function_tags().iter().any(|tags| tags.contains("SBJ")));
}

#[test]
fn fine_tuning_on_another_annotation_scheme_replaces_the_relations() {
    let tuned = fine_tune(&create_conllu(3, 200, "new-"), 30);
    assert_accuracy(&tuned, "new-");
    assert_eq!(tuned.dependency_labels().unwrap().id("NP"), None);
}

#[test]
fn adding_a_head_keeps_the_constituency_trees() {
    let (conllu, options) = (create_conllu(1, 40, ""), train::Options::default());
    let extended = train::add_dependencies(&SCORED, &conllu, &options, |_| {}).unwrap();
    let inputs = create_inputs(&conllu);
    let mut plain_parser = Parser::new(&SCORED, &Options::default()).unwrap();
    let mut expected = Parse::default();
    for (input, parse) in
        inputs.iter().zip(parse_all(&mut create_parser(&extended, |_| {}), &inputs))
    {
        plain_parser.parse(input, &mut expected).unwrap();
        assert!(expected.tree().dependencies().is_empty());
        assert_eq!(
            (parse.tree().nodes(), parse.score()),
            (expected.tree().nodes(), expected.score())
        );
    }
}

#[test]
fn a_frozen_encoder_supports_a_head_for_another_annotation_scheme() {
    let (conllu, options) = (create_conllu(3, 200, "new-"), train::Options::default());
    let grammar = train::add_dependencies(&ANNOTATED, &conllu, &options, |_| {}).unwrap();
    assert_accuracy(&grammar, "new-");
}

#[test]
fn further_training_keeps_the_relations_that_its_sentences_lack() {
    let mut conllu = create_conllu(4, 100, "");
    conllu.retain(|sentence| sentence.words().all(|row| row.deprel != "JJ"));
    let options = train::Options::default();
    assert_accuracy(&train::add_dependencies(&ANNOTATED, &conllu, &options, |_| {}).unwrap(), "");
}

#[test]
fn a_spoken_model_learns_sentences_without_punctuation() {
    let text = "1\tOwls\t_\tNOUN\t_\t_\t2\tnsubj\t_\t_\n2\t-\t_\tPUNCT\t_\t_\t3\tpunct\t_\t_\n\
                3\thid\t_\tVERB\t_\t_\t0\troot\t_\t_\n\n";
    let conllu = read_conllu(text.repeat(200).as_bytes(), "test").unwrap();
    let mut conventions = SCORED.conventions();
    conventions.spoken = true;
    let (spoken, options) =
        (SCORED.with_conventions(conventions).unwrap(), train::Options::default());
    let grammar = train::add_dependencies(&spoken, &conllu, &options, |_| {}).unwrap();
    let parse = create_parser(&grammar, |_| {}).parse_text("owls hid").unwrap();
    assert!(parse.tree().iter_dependencies().map(|token| token.relation()).eq(["nsubj", "root"]));
}

#[test]
fn a_grammar_without_a_head_is_refused() {
    let mut options = Options::default();
    options.dependencies = true;
    let error = Parser::new(&SCORED, &options).map(drop).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    assert!(error.to_string().contains("no dependency head"), "{error}");
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(48))]

    #[test]
    fn every_result_is_a_tree_that_does_not_depend_on_the_batch(
        sentences in prop::collection::vec(
            prop::collection::vec("the|owl|mice|saw|that|in|and|old|,| |[a-z]{1,5}", 0..40),
            1..6,
        ),
        max_length in prop::sample::select(&[1, 7, 500][..]),
        k_best in 1..3_usize,
    ) {
        let mut inputs = vec![Input::default(); sentences.len()];
        for (input, words) in inputs.iter_mut().zip(&sentences) {
            input.sentence.set_tokens(words).unwrap();
        }
        let configure = |options: &mut Options| {
            (options.max_length, options.k_best, options.samples) = (max_length, k_best, k_best - 1);
        };
        let mut parser = create_parser(&ANNOTATED, configure);
        for (input, parse) in inputs.iter().zip(parse_all(&mut parser, &inputs)) {
            let alone = parse_all(&mut parser, std::slice::from_ref(input)).remove(0);
            prop_assert_eq!(alone.tree().dependencies(), parse.tree().dependencies());
            prop_assert_eq!(alone.tree().function_tags(), parse.tree().function_tags());
        }
    }
}

#[test]
fn sentences_without_a_full_parse_get_a_tree() {
    let mut inputs = create_inputs(&create_conllu(5, 3, ""));
    inputs[0].constraints.tag(999, "NN").unwrap();
    inputs[1].constraints.tag(0, "UNKNOWN").unwrap();
    inputs[2].sentence.set_tokens("owls saw that".split(' ').cycle().take(1200)).unwrap();
    let parses =
        parse_all(&mut create_parser(&ANNOTATED, |options| options.max_length = 50), &inputs);
    let statuses = Vec::from_iter(parses.iter().map(Parse::status));
    assert_eq!(statuses[..2], [Status::InvalidConstraint, Status::UnknownTag]);
    assert!(matches!(statuses[2], Status::Pieces | Status::Fragments));
    // Only the roots of the later pieces have the unspecified relation.
    let unspecified =
        parses[2].tree().iter_dependencies().filter(|token| token.relation() == "dep");
    assert!((23..100).contains(&unspecified.count()));

    let configure =
        |options: &mut Options| options.sentence_timeout = Some(Duration::from_nanos(1));
    let parses = parse_all(&mut create_parser(&ANNOTATED, configure), &inputs[2..]);
    assert_eq!(parses[0].status(), Status::TimedOut);
}

#[test]
fn white_space_does_not_change_the_other_arcs() {
    let mut parser = create_parser(&ANNOTATED, |_| {});
    let mut list_arcs = |tokens: &[&str]| {
        let parse = parser.parse_tokens(tokens).unwrap();
        let words = parse.tree().iter_dependencies().filter(|token| token.word() != " ");
        Vec::from_iter(words.map(|token| {
            format!(
                "{} {} {:?}",
                token.word(),
                token.relation(),
                token.head().map(|head| head.word())
            )
        }))
    };
    let expected = list_arcs(&["the", "owl", "caught", "mice"]);
    assert_eq!(expected[1], "owl NP Some(\"caught\")");
    assert_eq!(list_arcs(&[" ", "the", " ", "owl", "caught", " ", "mice", " "]), expected);
}

#[test]
fn a_reserved_parser_allocates_nothing() {
    let mut inputs = create_inputs(&create_conllu(6, 40, ""));
    inputs[0].sentence.set_tokens("in the and owls saw".split(' ').cycle().take(100)).unwrap();
    let mut parser = create_parser(&ANNOTATED, |options| options.max_length = 30);
    parser.reserve(100).unwrap();
    let mut parses = vec![Parse::default(); inputs.len()];
    parses.iter_mut().for_each(|parse| parse.reserve(100, 1000).unwrap());
    assert_eq!(with_budget(usize::MAX, || parser.parse_batch(&inputs, &mut parses)), (Ok(()), 0));
    parses.iter().for_each(|parse| assert_has_dependency_tree(parse.tree()));
}

#[test]
fn running_out_of_memory_is_an_error() {
    let (file, mut options) = (ANNOTATED.as_bytes(), Options::default());
    (options.dependencies, options.function_tags) = (true, true);
    let results = run_with_memory_limits(|| {
        Parser::new(&Grammar::from_bytes(file)?, &options)?.parse_text("in and the the").map(drop)
    });
    let (last, earlier) = results.split_last().unwrap();
    assert_eq!(*last, Ok(()));
    assert!(
        earlier
            .iter()
            .all(|result| result.as_ref().is_err_and(|e| e.kind() == ErrorKind::OutOfMemory))
    );
}

#[test]
fn a_corrupt_head_gives_an_error_or_a_tree() {
    let inputs = create_inputs(&create_conllu(7, 2, ""));
    for_each_corrupt_copy(&ANNOTATED, "scorer.dependency.", |grammar| {
        parse_all(&mut create_parser(grammar, |_| {}), &inputs);
    });
}
