//! Reads word vectors, and matrices in both formats.
#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::fuzz_target;
use pleach::arrays::Matrix;
use pleach::induce::{Corpus, WordVectors};
use pleach::tree::Sentence;

static CORPUS: LazyLock<Corpus> = LazyLock::new(|| {
    let (mut corpus, mut sentence) = (Corpus::default(), Sentence::default());
    sentence.set_tokens(["owls", "hunt", "mice"]).and_then(|()| corpus.add(&sentence)).unwrap();
    corpus
});

fuzz_target!(|data: &[u8]| {
    if let Ok(vectors) = WordVectors::read(data, "input", &CORPUS, 2) {
        assert!((0.3..=1.0).contains(&vectors.coverage(&CORPUS)));
    }
    for matrix in [Matrix::from_npy(data), Matrix::from_safetensors(data)].into_iter().flatten() {
        assert_eq!(matrix.rows() * matrix.columns(), matrix.values().len());
        assert!(
            matrix.values().len() <= data.len()
                && matrix.values().iter().all(|value| value.is_finite())
        );
    }
});
