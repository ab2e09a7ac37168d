//! Damages a DIORA model, a PCFG or a file of clusters, repairs its checksum, and uses whatever still loads.
#![no_main]

use libfuzzer_sys::fuzz_target;
use pleach::arrays::Matrix;
use pleach::induce::{
    Clusters, Decoding, Features, Model, ParseOptions, Parser, Source, span_vectors,
};
use pleach::speech::direct;
use pleach::tree::{Sentence, Tree};

const FILES: [&[u8]; 5] = [
    include_bytes!("../../tests/fixtures/v1/text.diora"),
    include_bytes!("../../tests/fixtures/v1/speech.diora"),
    include_bytes!("../../tests/fixtures/v1/text.clusters"),
    include_bytes!("../../tests/fixtures/v2/text.diora"),
    include_bytes!("../../tests/fixtures/v2/text.pcfg"),
];

fn use_model(model: Model) -> pleach::Result<()> {
    assert!(!model.summary().to_string().is_empty());
    let models = [model];
    if models[0].takes_speech() {
        let utterance = direct::Utterance::with_fixed_segments(Matrix::new(
            (0..400u16).map(f32::from).collect(),
            4,
        )?);
        let speech = direct::Parser::new(&models)?.parse(&utterance)?;
        speech.sentences().iter().for_each(|sentence| pleach_fuzz::check_tree(sentence.tree()));
        return Ok(());
    }
    let (mut sentence, mut options) = (Sentence::default(), ParseOptions::default());
    sentence.set_tokens(["the", "owls", ",", "zorp", "."])?;
    for (decoding, prior) in [(Decoding::Greedy, true), (Decoding::Cky, false)] {
        (options.decoding, options.prior) = (decoding, prior);
        let trees = Parser::new(&models, &options)?.parse_batch([&sentence])?;
        pleach_fuzz::check_tree(&trees[0]);
        assert_eq!(trees[0].nodes().len(), 10);
        span_vectors(
            &trees,
            Source::Model(&models[0]),
            if prior { Features::InsideOutside } else { Features::Codes },
        )?;
    }
    Ok(())
}

fn use_clusters(clusters: Clusters) -> pleach::Result<()> {
    let assigned = clusters.assign(&Matrix::new(vec![0.5; 16], 16)?)?;
    let trees = clusters.label(&[Tree::from_penn("(S (A a) (B b))")?], &assigned)?;
    assert!(!trees[0].to_string().is_empty());
    Ok(())
}

fuzz_target!(|data: &[u8]| {
    let Some(file) = pleach_fuzz::corrupt_file(&FILES, data) else { return };
    // Errors are allowed; panics and malformed trees are not.
    let _ = Model::from_bytes(&file).and_then(use_model);
    let _ = Clusters::from_bytes(&file).and_then(use_clusters);
});
