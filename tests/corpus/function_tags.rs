//! The accuracy of the function tag classifier on held-out documents.
#![cfg(feature = "english")]

use std::collections::BTreeMap;

use pleach::tree::{ReadOptions, list_treebank_files, read_treebanks};
use pleach::{Grammar, Input, Options, Parse, Parser, train};

use crate::markov::assert_f1;
use crate::shared;

/// The numbers of correct, predicted and gold tags.
type Counts = [usize; 3];

fn compute_f1([correct, predicted, gold]: Counts) -> f64 {
    200.0 * correct as f64 / (predicted + gold) as f64
}

/// Only the classifier has not seen the held-out documents: they are among the parser's training data.
#[test]
#[ignore = "needs the corpora"]
fn the_classifier_keeps_its_f1_on_every_fifth_masc_document() {
    let files = list_treebank_files(&shared("data/raw/masc")).unwrap();
    let read_options = ReadOptions { store_function_tags: true, ..ReadOptions::default() };
    let [training, held_out] = [false, true].map(|is_held_out| {
        let selected = files.iter().zip(1..).filter(|(_, number)| (number % 5 == 0) == is_held_out);
        read_treebanks(selected.map(|(file, _)| file), read_options, drop).unwrap()
    });
    let english = Grammar::english().unwrap();
    let grammar =
        train::add_function_tags(&english, &training, &Default::default(), |_| {}).unwrap();
    let mut options = Options::default();
    options.function_tags = true;
    let inputs =
        held_out.iter().map(|tree| Input { sentence: tree.sentence().clone(), ..Input::default() });
    let mut parses = vec![Parse::default(); held_out.len()];
    Parser::new(&grammar, &options)
        .unwrap()
        .parse_batch(&Vec::from_iter(inputs), &mut parses)
        .unwrap();

    let mut counts = BTreeMap::<&str, Counts>::new();
    for (gold, tree) in held_out.iter().zip(parses.iter().map(Parse::tree)) {
        for (node, &tags) in
            tree.nodes().iter().zip(tree.function_tags()).filter(|(node, _)| !node.is_tag())
        {
            let key = (node.token_start, node.token_end, tree.label(node));
            let index = gold
                .nodes()
                .iter()
                .position(|n| (n.token_start, n.token_end, gold.label(n)) == key);
            let Some(gold_tags) = index.map(|index| gold.get_function_tags(index)) else {
                continue;
            };
            for name in (tags | gold_tags).iter() {
                let (is_predicted, is_gold) = (tags.contains(name), gold_tags.contains(name));
                for key in [name, "all"] {
                    let increments = [is_predicted && is_gold, is_predicted, is_gold];
                    let sums = counts.entry(key).or_default().iter_mut();
                    sums.zip(increments)
                        .for_each(|(sum, increment)| *sum += usize::from(increment));
                }
            }
        }
    }
    for (name, &counts) in &counts {
        println!("{name}: F1 {:.2} on {} gold tags", compute_f1(counts), counts[2]);
    }
    assert_f1(compute_f1(counts["all"]), 86.29);
    assert_f1(compute_f1(counts["SBJ"]), 97.64);
}
