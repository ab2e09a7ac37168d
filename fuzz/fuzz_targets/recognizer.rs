//! Reads a lexicon and a text; and corrupts a recognizer's file, repairs its checksum, and decodes
//! with whatever still loads.
#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::fuzz_target;
use pleach::speech::recognizer::{
    Frames, Layer, Level, Lexicon, Model, Ngram, Parameters, Pronunciation, Recognizer, Text,
};

const DIMENSION: usize = 2;
const FRAME_COUNT: usize = 30;

static FILE: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let create_layer = |input_size: usize, output_size| Layer {
        weights: (0..input_size * output_size).map(|index| (index as f32).sin() * 3.0).collect(),
        biases: vec![0.1; output_size],
    };
    let ngrams = [(0, 0, 0), (0, 0, 1), (0, 0, 2), (1, 2, 1), (2, 3, 2), (4, 5, 2)].map(
        |(prefix, suffix, token)| Ngram {
            prefix,
            suffix,
            token,
            log_probability: -1.0,
            log_backoff: -0.5,
        },
    );
    let pronunciations = [(1, vec![1, 2]), (1, vec![1]), (2, vec![1, 2, 1])];
    let parameters = Parameters {
        frame_rate: 50,
        projection: create_layer(DIMENSION, 2),
        frame_offsets: vec![-1, 1],
        layers: vec![create_layer(4, 3), create_layer(3, 6)],
        phones: vec!["a".into(), "b".into()],
        words: vec!["ab".into(), "aba".into()],
        pronunciations: pronunciations.map(|(word, phones)| Pronunciation { word, phones }).into(),
        phone_model: ngrams.into(),
        word_model: ngrams.into(),
    };
    let model = Model { description: "test".into(), features: "frames".into(), parameters };
    let file = model.to_bytes().unwrap();
    assert_eq!(Model::from_bytes(&file).unwrap(), model);
    file
});

fn read_lexicon_and_text(data: &str) {
    let mut lexicon = Lexicon::default();
    let line_count = data.lines().filter(|line| lexicon.add_line(line).is_ok()).count();
    assert!(lexicon.word_count() <= line_count);
    for phones in data.split_whitespace().filter_map(|word| lexicon.get_phones(word)) {
        assert!(!phones.is_empty() && phones.iter().all(|phone| data.contains(phone)));
    }
    let mut text = Text::new(lexicon);
    data.lines().for_each(|line| text.add_sentence(line).unwrap());
    assert!(text.known_word_count() + text.unknown_word_count() <= data.len());
}

fn decode_frames(model: &Model, level: Level) -> pleach::Result<()> {
    let frames = Frames {
        values: (0..FRAME_COUNT * DIMENSION).map(|index| (index as f32 / 3.0).cos()).collect(),
        dimension: DIMENSION,
        layer_count: 1,
        frame_rate: 50,
        log_energies: None,
    };
    let words = Recognizer::new(&model.parameters, level)?.transcribe(&frames)?;
    assert!(
        words.iter().all(|word| word.start < word.end && word.end <= FRAME_COUNT as f64 / 50.0)
    );
    assert!(words.array_windows().all(|[first, second]| first.end <= second.start));
    Ok(())
}

fuzz_target!(|data: &[u8]| {
    read_lexicon_and_text(&String::from_utf8_lossy(data));
    // A few edits at a time, so that many of the files pass validation.
    for edits in data.chunks(9).take(8) {
        let Some(Ok(model)) =
            pleach_fuzz::corrupt_file(&[&FILE], edits).map(|file| Model::from_bytes(&file))
        else {
            continue;
        };
        assert!(!model.summary().to_string().is_empty());
        // Errors are allowed; panics and overlapping words are not.
        let _ =
            decode_frames(&model, Level::Words).and_then(|()| decode_frames(&model, Level::Phones));
    }
});
