//! Trains the sentence boundary classifier, by logistic regression with AdaGrad. Standard input has
//! one Penn-tokenized sentence per line, in random order. The weights go to standard output.

#[path = "../src/speech/boundary_features.rs"]
mod boundary_features;

use std::io::{self, Write};

use boundary_features::{WEIGHT_COUNT, WEIGHT_SCALE, WordKey, compute_features};

const LEARNING_RATE: f32 = 0.1;
const INITIAL_SQUARED_GRADIENT: f32 = 0.5;
/// The number of words that are joined into one sequence.
const SEQUENCE_LENGTH: usize = 1 << 12;

/// Returns the words of a sentence as a recognizer writes them: with clitics, without punctuation.
fn split_words(sentence: &str) -> Vec<WordKey> {
    let joined = sentence.replace('’', "'").replace(" n't", "n't").replace(" '", "'");
    joined
        .split(' ')
        .filter(|word| word.contains(char::is_alphanumeric))
        .map(WordKey::new)
        .collect()
}

fn main() -> io::Result<()> {
    // Each weight, and the sum of its squared gradients.
    let mut parameters = vec![(0.0f32, INITIAL_SQUARED_GRADIENT); WEIGHT_COUNT];
    let (mut words, mut starts_sentence) = (Vec::new(), Vec::new());
    let mut lines = io::stdin().lines().peekable();
    while let Some(line) = lines.next().transpose()? {
        // A line without a terminator may be a heading or a fragment.
        if line.trim_end_matches([' ', '"', '”', '\'', '’']).ends_with(['.', '?', '!']) {
            let sentence = split_words(&line);
            starts_sentence.extend((0..sentence.len()).map(|index| index == 0));
            words.extend(sentence);
        }
        if words.len() < SEQUENCE_LENGTH && lines.peek().is_some() {
            continue;
        }
        for (fencepost, is_boundary) in starts_sentence.drain(..).enumerate().skip(1) {
            let features = compute_features(&words, fencepost);
            let log_odds: f32 = features.clone().map(|index| parameters[index].0).sum();
            let gradient = 1.0 / (1.0 + (-log_odds).exp()) - f32::from(is_boundary);
            for index in features {
                let (weight, squared_gradient) = &mut parameters[index];
                *squared_gradient += gradient * gradient;
                *weight -= LEARNING_RATE * gradient / squared_gradient.sqrt();
            }
        }
        words.clear();
    }
    let quantize =
        |&(weight, _): &(f32, f32)| ((weight / WEIGHT_SCALE).round() as i8).cast_unsigned();
    io::stdout().write_all(&Vec::from_iter(parameters.iter().map(quantize)))
}
