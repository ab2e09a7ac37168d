//! The accuracy and coverage of latent grammars with a span scorer.

use pleach::{Backend, Options, train};

use crate::markov::{assert_f1, evaluate, markov, trees};

#[test]
#[cfg(feature = "english")]
#[ignore = "needs the corpora"]
fn the_bundled_grammar_keeps_its_f1_on_masc_and_gives_every_sentence_a_tree() {
    let (grammar, mut gold) = (pleach::Grammar::english().unwrap(), trees("masc", "dev"));
    let (f1, fallbacks) = evaluate(&grammar, &Options::default(), &gold);
    println!("masc, all lengths: F1 {f1:.2}, {fallbacks} of {} by fallback", gold.len());
    assert_f1(f1, 87.22);
    assert!(fallbacks * 500 <= gold.len());

    gold.retain(|tree| tree.sentence().len() <= 40);
    let (f1, _) = evaluate(&grammar, &Options::default(), &gold);
    println!("masc, up to 40 words: F1 {f1:.2}");
    assert_f1(f1, 88.16);
}

#[test]
#[ignore = "needs the corpora"]
fn on_keyaki_a_briefly_trained_latent_grammar_beats_a_markov_one_by_3_f1() {
    let mut options = train::Options::default();
    options.epochs = Some(10);
    let latent = train::train(&trees("keyaki", "train"), &options, |_| {}).unwrap();
    let mut gold = trees("keyaki", "dev");
    gold.retain(|tree| tree.sentence().len() <= 40);
    let [latent, markov] =
        [latent, markov("keyaki")].map(|grammar| evaluate(&grammar, &Options::default(), &gold).0);
    println!("keyaki, up to 40 words: F1 {latent:.2} latent, {markov:.2} Markov");
    assert!(latent >= markov + 3.0);
    // The figure is that of AVX2. Another back end rounds differently, which acts as another seed.
    let seed_noise = if Backend::detect().unwrap() == Backend::Avx2 { 0.0 } else { 0.3 };
    assert_f1(latent, 85.95 - seed_noise);
}
