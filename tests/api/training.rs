//! Training with silver trees, development trees, an initial model and checkpoints.

use std::ops::ControlFlow;

use pleach::eval::{self, Scorer};
use pleach::train::{self, Progress, Size, Trainer, TrainingData};
use pleach::tree::Tree;
use pleach::{ErrorKind, Grammar, Input, Options, Parse, Parser};

use crate::generated::{SCORED, trees};

fn create_options(epochs: usize) -> train::Options {
    let mut options = train::Options::default();
    (options.cycles, options.epochs) = (Some(1), Some(epochs));
    options
}

/// Generated trees with the replacements applied to their Penn strings.
fn create_altered_trees(seed: u64, count: usize, replacements: &[(&str, &str)]) -> Vec<Tree> {
    let alter = |tree: Tree| {
        let replace = |text: String, &(old, new): &(&str, &str)| text.replace(old, new);
        Tree::from_penn(&replacements.iter().fold(tree.to_string(), replace)).unwrap()
    };
    trees(seed, count).into_iter().map(alter).collect()
}

fn parse_all(grammar: &Grammar, gold: &[Tree]) -> Vec<Parse> {
    let mut options = Options::default();
    options.posteriors = true;
    let create_input =
        |tree: &Tree| Input { sentence: tree.sentence().clone(), ..Input::default() };
    let (inputs, mut parses) =
        (Vec::from_iter(gold.iter().map(create_input)), vec![Parse::default(); gold.len()]);
    Parser::new(grammar, &options).unwrap().parse_batch(&inputs, &mut parses).unwrap();
    parses
}

fn compute_f1(grammar: &Grammar, gold: &[Tree]) -> f64 {
    let mut scorer = Scorer::new(eval::Options::default());
    for (gold, parse) in gold.iter().zip(parse_all(grammar, gold)) {
        scorer.add(gold, parse.tree()).unwrap();
    }
    scorer.scores().f1()
}

fn train_with_silver(gold: &[Tree], silver: &[Tree], options: &train::Options) -> Grammar {
    let mut trainer = Trainer::new(TrainingData::new(gold), options).unwrap();
    silver.iter().for_each(|tree| trainer.add_silver_tree(tree).unwrap());
    trainer.train(|_| {}).unwrap()
}

#[test]
fn silver_trees_teach_words_and_labels_on_any_number_of_threads() {
    let replacements = [("(PP ", "(QP "), (" owl)", " hawk)")];
    let (gold, silver) = (trees(0, 5), create_altered_trees(1, 300, &replacements));
    let [single, several] = [1, 3].map(|thread_count| {
        let mut options = create_options(4);
        (options.size, options.threads) = (Some(Size::Small), thread_count.try_into().ok());
        train_with_silver(&gold, &silver, &options)
    });
    assert!(single.as_bytes() == several.as_bytes());
    assert!(compute_f1(&single, &create_altered_trees(2, 100, &replacements)) > 85.0);
}

#[test]
fn augmentation_teaches_sentences_without_punctuation() {
    let tree = |text| Tree::from_penn(text).unwrap();
    let gold = vec![tree("(S (NP (NNS Owls)) (VP (VBP hunt)) (. .))"); 100];
    let spoken = [tree("(S (NP (NNS owls)) (VP (VBP hunt)))")];
    let mut options = create_options(0);
    assert!(compute_f1(&train_with_silver(&gold, &[], &options), &spoken) < 100.0);
    options.augment = true;
    assert_eq!(compute_f1(&train_with_silver(&gold, &[], &options), &spoken), 100.0);
}

#[test]
fn fine_tuning_learns_new_labels_and_keeps_the_old_ones() {
    let replacements = [
        ("(PP ", "(QP "),
        ("(IN in)", "(TO to)"),
        ("(IN near)", "(TO towards)"),
        ("(IN that)", "(TO to)"),
        ("(IN after)", "(TO onto)"),
    ];
    let (domain, domain_test) =
        (create_altered_trees(3, 150, &replacements), create_altered_trees(4, 100, &replacements));
    let mut data = TrainingData::new(&domain);
    data.init = Some(&SCORED);
    let tuned = Trainer::new(data, &create_options(6)).unwrap().train(|_| {}).unwrap();
    assert!(compute_f1(&tuned, &domain_test) > compute_f1(&SCORED, &domain_test) + 5.0);
    let general_test = trees(5, 100);
    assert!(compute_f1(&tuned, &general_test) > compute_f1(&SCORED, &general_test) - 3.0);
}

#[test]
fn cancelled_training_resumes_to_the_same_file() {
    let (gold, directory) = (trees(0, 300), tempfile::tempdir().unwrap());
    let mut options = create_options(2);
    let expected = train::train(&gold, &options, |_| {}).unwrap();

    options.checkpoint = Some(directory.path().join("checkpoint"));
    let cancel_late = |progress| match progress {
        Progress::Step { fraction } if fraction > 0.6 => ControlFlow::Break(()),
        _ => ControlFlow::Continue(()),
    };
    let error = train::train(&gold, &options, cancel_late).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Cancelled);
    let error = train::train(&gold[1..], &options, |_| {}).unwrap_err();
    assert!(error.to_string().contains("the checkpoint has other trees or options"), "{error}");

    let check_skips_steps = |progress| {
        assert!(!matches!(progress, Progress::Step { fraction } if fraction <= 0.6));
    };
    let resumed = train::train(&gold, &options, check_skips_steps).unwrap();
    assert!(resumed.as_bytes() == expected.as_bytes());
}

#[test]
fn dev_trees_calibrate_phrases_and_add_no_labels() {
    // The dev trees relabel some phrases, so the chart's posteriors are too high.
    let replacements = [("(PP (IN near)", "(QP (IN near)"), ("(NP (NNS", "(QP (NNS")];
    let (gold, dev) = (trees(0, 200), create_altered_trees(1, 400, &replacements));
    let mut data = TrainingData::new(&gold);
    data.dev = &dev;
    let grammar = Trainer::new(data, &create_options(3)).unwrap().train(|_| {}).unwrap();
    assert!(grammar.labels().iter().all(|label| label != "QP"));

    let test = create_altered_trees(2, 300, &replacements);
    let (mut posterior_sum, mut correct_count) = (0.0, 0.0);
    for (gold, parse) in test.iter().zip(parse_all(&grammar, &test)) {
        for node in parse.tree().nodes()[1..].iter().filter(|node| !node.is_tag()) {
            let key = (node.token_start, node.token_end, parse.tree().label(node));
            let is_correct =
                gold.nodes().iter().any(|n| (n.token_start, n.token_end, gold.label(n)) == key);
            posterior_sum += node.posterior;
            correct_count += f32::from(u8::from(is_correct));
        }
    }
    assert!((posterior_sum / correct_count - 1.0).abs() < 0.04, "{posterior_sum} {correct_count}");
}

#[test]
fn word_vectors_give_the_tags_of_words_that_no_tree_has() {
    // Only its vector tells whether a word is a noun or a verb.
    let spell = |index: usize| {
        format!("q{}{}", char::from(b'a' + index as u8 / 26), char::from(b'a' + index as u8 % 26))
    };
    let get_tag = |index: usize| if (index * index / 7).is_multiple_of(2) { "N" } else { "V" };
    let create_tree = |index| {
        Tree::from_penn(&format!("(S (D the) (X ({} {}) (D the)))", get_tag(index), spell(index)))
            .unwrap()
    };
    let format_vector = |index| {
        format!("{} {} 0.5 {}\n", spell(index), u8::from(get_tag(index) == "N"), index % 3 / 2)
    };
    let vectors: String = (0..240).map(format_vector).collect();
    let (gold, unseen): (Vec<_>, Vec<_>) =
        ((0..200).map(create_tree).collect(), (200..240).map(create_tree).collect());
    let mut data = TrainingData::new(&gold);
    data.dev = &gold[..20];
    let mut trainer = Trainer::new(data, &create_options(200)).unwrap();
    let error = trainer.read_word_vectors(&b"owl 1 2\nvole 1 x\n"[..], "bad.txt").unwrap_err();
    assert!(error.to_string().contains("bad.txt:2"), "{error}");
    trainer.read_word_vectors(vectors.as_bytes(), "vectors.txt").unwrap();
    let grammar = trainer.train(|_| {}).unwrap();
    for (parse, expected) in parse_all(&grammar, &unseen).iter().zip(&unseen) {
        assert_eq!(parse.tree().to_string(), expected.to_string());
    }
}

#[test]
fn a_markov_grammar_gives_the_same_trees_without_log_probabilities() {
    let (mut training_options, mut options) = (train::Options::default(), Options::default());
    training_options.model = train::Model::Markov;
    let grammar = train::train(&trees(0, 100), &training_options, |_| {}).unwrap();
    let [expected, parse] = [true, false].map(|log_probabilities| {
        options.log_probabilities = log_probabilities;
        Parser::new(&grammar, &options).unwrap().parse_text("the owl saw mice in a barn").unwrap()
    });
    assert_eq!((parse.tree().nodes(), parse.score()), (expected.tree().nodes(), expected.score()));
    assert!(expected.log_probability().is_finite() && parse.log_probability().is_nan());
}
