//! `pleach eval`.

use crate::{Scratch, pleach};

const GOLD: &str = "(S (NP (N owls)) (VP (V hunt)))\n(S (NP (N mice)) (VP (V hide) (R well)))\n";
const TEST: &str = "(S (N owls) (V hunt))\n(())\n";

#[test]
fn reports_json_and_tables() {
    let scratch = Scratch::new();
    let gold = scratch.file("gold", GOLD);
    let json = pleach(&["eval", &gold, "-", "--json", "--max-length", "2"], TEST).success();
    let json: serde_json::Value = serde_json::from_str(&json).unwrap();
    assert_eq!([&json["precision"], &json["f1"]], [100.0, 50.0]);
    assert_eq!(json["labels"]["NP"]["recall"], 0.0);

    let tables = pleach(&["eval", &gold, &scratch.file("test", TEST)], "").success();
    let words = tables.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(words.contains("Failed parses 1 Precision 100.00 Recall 16.67 F1 28.57"), "{tables}");
    assert!(words.contains("S 2 1 1 100.00 50.00 66.67"), "{tables}");
}

#[test]
fn refuses_files_that_do_not_pair() {
    let scratch = Scratch::new();
    let message =
        pleach(&["eval", &scratch.file("gold", GOLD), "-"], "(S (N owls) (V hunt))").failure();
    assert!(message.contains("gold:2:1: no test tree"), "{message}");
    assert!(pleach(&["eval", "-", "-"], GOLD).usage_error().contains("standard input"));
}

#[test]
fn ignored_labels_and_punctuation_tags_are_not_scored() {
    let scratch = Scratch::new();
    let gold = scratch.file("gold", "(S (NP (NML (N a) (N b)) (N c) (PU x)) (NX (V d)) ($, y))");
    let count_brackets = |options: &[&str]| {
        let test = "(S (NP (N a) (N b) (N c)) (PU x) (V d) ($, y))";
        let json = pleach(&[&["eval", &gold, "-", "--json"], options].concat(), test).success();
        let scores: serde_json::Value = serde_json::from_str(&json).unwrap();
        ["gold", "test", "matched"].map(|key| scores[key].as_u64().unwrap())
    };
    assert_eq!(count_brackets(&[]), [4, 2, 1]);
    assert_eq!(count_brackets(&["--ignore-labels", "NML,NX"]), [2, 2, 1]);
    assert_eq!(count_brackets(&["--punctuation-tags", "PU $,"]), [4, 2, 2]);
}

#[test]
fn a_malformed_tree_gives_exit_status_1_with_the_scores() {
    let scratch = Scratch::new();
    let gold = scratch.file("gold", format!("{GOLD}(NP -NONE- *-1)\n"));
    assert!(pleach(&["eval", &gold, "-"], GOLD).partial_output().contains("100.00"));
}

#[test]
fn conllu_files_get_the_metrics_of_conll_2018() {
    let scratch = Scratch::new();
    let conllu = include_str!("../../fuzz/seeds/conllu/owls.conllu");
    let gold = scratch.file("gold.conllu", conllu);
    let test = conllu.replace("4\tnsubj", "4\tobj").replace("4\tadvmod", "2\tadvmod");
    let json = pleach(&["eval", &gold, "-", "--json"], &test).success();
    let json: serde_json::Value = serde_json::from_str(&json).unwrap();
    assert_eq!([&json["upos"], &json["uas"], &json["las"]], [100.0, 80.0, 60.0]);
    let table =
        pleach(&["eval", &scratch.file("gold", conllu), "-", "--protocol", "conll18"], &test);
    let words = table.success().split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(words.contains("LAS 5 5 3 60.00 60.00 60.00 CLAS 3 3 1"), "{words}");

    let message = pleach(&["eval", &gold, "-"], conllu.replace("0\troot", "1\troot")).failure();
    assert!(message.contains("standard input:1: a sentence must have one root"), "{message}");
    let message = pleach(&["eval", &gold, "-", "--max-length", "9"], conllu).usage_error();
    assert!(message.contains("--max-length cannot be used with CoNLL-U"), "{message}");
}
