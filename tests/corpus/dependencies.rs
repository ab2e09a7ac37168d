//! The bundled model's dependencies.

use serde_json::Value;

use crate::command::pleach;
use crate::markov::assert_f1;
use crate::shared;

#[test]
#[ignore = "needs the corpora"]
fn english_keeps_its_las_and_upos_accuracy() {
    let gold = shared("data/ud/dev.conllu");
    let gold = gold.to_str().unwrap();
    let parsed = pleach(&["parse", gold, "--format", "conllu"], "").success();
    let scores = pleach(&["eval", gold, "-", "--json"], parsed).success();
    let scores: Value = serde_json::from_str(&scores).unwrap();
    assert_eq!(scores["sentences"], 1758);
    assert_eq!(scores["metrics"]["Words"]["f1"], 100.0);
    assert_f1(scores["las"].as_f64().unwrap(), 83.62);
    assert_f1(scores["upos"].as_f64().unwrap(), 97.11);
}
